"""What `repair` is to fix in one body."""

from collections.abc import Hashable, Iterable, Mapping
from enum import Enum, auto
from typing import NamedTuple

import attrs


class FixKind(Enum):
    ALL_ERRORS = auto()
    """Every rule whose fault `lint` calls an error."""
    RULE = auto()
    """Named by its id."""
    BETA = auto()
    OLDER_VERSION = auto()
    FACT = auto()
    """A correction of the model's profile."""
    KEY = auto()
    """Named by the type of the block or the tool that holds it, and the keys that lead to it."""
    DROP_BLOCK = auto()
    """The API is asked to leave out stale thinking itself."""
    THINKING = auto()
    """A block that is left out. It is named by its path, as are the next two."""
    FILE = auto()
    """A file that a placeholder replaces."""
    PLAIN = auto()
    """A block of a reply that goes in its plain form."""


class Fix(NamedTuple):
    kind: FixKind
    name: Hashable = ""


@attrs.frozen
class Plan:
    fixes: Mapping[Fix, str] = attrs.Factory(dict)
    """Each fix, with the reason that its placeholder gives, if it has one."""
    skipped: frozenset[str] = frozenset()
    """The ids of the rules that are left to the API."""
    is_unattended: bool = True
    """False only for `repair` without a rejection, whose caller asked for all that `encode` would do."""

    def adding(self, fixes: Iterable[Fix], reason: str = "") -> "Plan":
        return attrs.evolve(self, fixes={**self.fixes, **{fix: reason for fix in fixes if fix not in self.fixes}})

    def adding_rules(self, ids: Iterable[str]) -> "Plan":
        return self.adding(Fix(FixKind.RULE, rule_id) for rule_id in ids)

    def without(self, *fixes: Fix) -> "Plan":
        return attrs.evolve(self, fixes={fix: reason for fix, reason in self.fixes.items() if fix not in fixes})

    def has_any(self, *kinds: FixKind) -> bool:
        return any(fix.kind in kinds for fix in self.fixes)


RENAMING = frozenset({"tool-name-pattern", "schema-root-combinator", "schema-property-key"})
"""The rules whose fixes must be undone in the reply."""
ALL_ERRORS = Fix(FixKind.ALL_ERRORS)
DROP_BLOCK = Fix(FixKind.DROP_BLOCK)
OLDER_VERSION = Fix(FixKind.OLDER_VERSION)
EVERY_ERROR = Plan({ALL_ERRORS: ""}, is_unattended=False)
