"""A rule as a value, and the checks that look for its fault."""

from collections.abc import Callable, Iterable, Set
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import attrs

from weft_codec._api.kinds import KNOWN_KINDS
from weft_codec._draft.nodes import Block, Exchange
from weft_codec._draft.traits import Trait
from weft_codec._errors import EncodeError
from weft_codec._values import notes

if TYPE_CHECKING:
    from weft_codec._rules.review import Review

Severity: TypeAlias = Literal["error", "warning"]
WITHOUT_A_NOTE = ""
"""The `fix` of a rule whose repair changes nothing that the caller could care about."""


@attrs.frozen
class Finding:
    """A rule that a body breaks. An error is known to be rejected; a warning may be."""

    rule: notes.RuleId
    severity: Severity
    path: str
    detail: str

    def __str__(self) -> str:
        return f"{self.severity}: {self.path}: {self.detail} [{self.rule}]"


@attrs.frozen
class Rule:
    """What is done about a fault. A text may name facts in braces. With no `fix` or `refusal`, it is sent."""

    id: notes.RuleId
    problem: str | None = None
    """What `lint` says, unless it is silent."""
    severity: Severity | Literal["by version"] = "error"
    """`by version` is for what only the newer API version rejects."""
    fix: str | None = attrs.field(default=None, kw_only=True)
    """The note of its repair, or `WITHOUT_A_NOTE`."""
    refusal: str | bool = attrs.field(default=False, kw_only=True)
    """What `encode` raises. True says the same as `problem`."""
    error: type[EncodeError] = attrs.field(default=EncodeError, kw_only=True)
    always: bool = attrs.field(default=False, kw_only=True)
    """Whether it holds under `repair="off"` too, and so is no repair to `repair="strict"`."""
    awaits_rejection: bool = attrs.field(default=False, kw_only=True)
    """Whether `encode` sends the fault as it is, since the API often takes it and stored conversations hold it."""
    is_bad_file: bool = attrs.field(default=False, kw_only=True)
    """Whether the fault is a file that cannot be sent at all, which `recover` may therefore give up."""
    loses: bool = attrs.field(default=False, kw_only=True)
    """Whether its repair keeps from the model something that the caller or a tool wrote. Its note is then a warning."""

    def but(self, **changes: Any) -> "Rule":
        return attrs.evolve(self, **changes)

    def unlinted(self) -> "Rule":
        """The same rule, of which `lint` says nothing: the API accepts the place, or another finding covers it."""
        return self.but(problem=None)


@attrs.frozen
class BlockCheck:
    """Returns the block, another in its place, or None to leave it out."""

    run: "Callable[[Block, Review], Block | None]"
    applies: Callable[[str, str], bool]
    """Whether the check applies to a block of this place and kind."""


@attrs.frozen
class ExchangeCheck:
    run: "Callable[[Exchange, Review], None]"
    needs: Set[str]
    """The kinds of block and the traits of which a request must have one for there to be anything to find."""

    def is_due(self, met: Set[str]) -> bool:
        return not self.needs or not met.isdisjoint(self.needs)


def on_blocks(*kinds: str) -> "Callable[[Callable[[Block, Review], Block | None]], BlockCheck]":
    """A check for each block of these kinds: in a message, inside a result, or in the system prompt."""
    known = _known(kinds)
    return on_blocks_where(lambda place, kind: kind in known)


def on_blocks_where(
    applies: Callable[[str, str], bool],
) -> "Callable[[Callable[[Block, Review], Block | None]], BlockCheck]":
    """A check for each block whose place and kind pass this test."""
    return lambda run: BlockCheck(run, applies)


def on_exchanges(*needs: str | Trait) -> "Callable[[Callable[[Exchange, Review], None]], ExchangeCheck]":
    """A check for each exchange of a request that has one of these kinds or traits. With none, of every request."""
    known = _known(needs)
    return lambda run: ExchangeCheck(run, known)


def _known(names: Iterable[str | Trait]) -> frozenset[str]:
    """A misspelled name would turn its check off in silence, so it stops the import."""
    for name in names:
        if not isinstance(name, Trait) and name not in KNOWN_KINDS:
            raise ValueError(f"{name!r} is no Trait, and is not in KNOWN_KINDS")
    return frozenset(names)
