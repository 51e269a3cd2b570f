"""What a remedy is given, and what it may answer."""

from collections.abc import Mapping
from functools import cached_property
from typing import Literal, TypeAlias

import attrs

from weft_codec._draft.nodes import Block, DraftMessage
from weft_codec._rejections.applying import Outgoing, Repaired, apply_and_review, findings_in
from weft_codec._rejections.paths import blocks_at
from weft_codec._rejections.reading import Rejection
from weft_codec._rules.plan import Fix, Plan
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Finding

SENDS_FOR_A_CAUSE = 10

Reason: TypeAlias = Literal[
    "no-remedy", "too-large", "new-file", "error-requested", "skipped", "too-many-sends", "not-a-request"
]
"""Why `Repair` gives up, as its log shows it. docs/existing-app.md explains each."""


@attrs.frozen
class Guess:
    """Fixes to add to the plan, and to take back if the same error returns. With none, the request is sent again."""

    fixes: Mapping[Fix, str] = attrs.Factory(dict)


@attrs.frozen
class GiveUp:
    """The error goes to the request's owner."""

    reason: Reason
    new_files: frozenset[str] = frozenset()
    """The paths of the files that the error may mean, and that stayed because the user has just sent them."""


@attrs.frozen(slots=False)
class Case:
    """One rejection of the request that `plan` made of `outgoing`. The defaults suit a caller that keeps no state."""

    outgoing: Outgoing
    plan: Plan
    rejection: Rejection
    times: int = 1
    """How often the rejection's cause has come in this call, this time included."""
    tried: tuple[Guess, ...] = ()
    """The guesses after which this same error came back."""
    may_resend: bool = False
    """Whether the caller can send the same request again, to see if the error passes."""
    known_bad: tuple[Mapping[str, str], ...] = ()
    """Sets of files without which an earlier request passed, smallest first. Each maps a path to its reason."""
    moved_on: frozenset[str] = frozenset()
    """The paths of the user's unanswered files whose error the app was given, and that the user has written past."""
    will_be_stored: bool = False
    """Whether the result is a transcript, as from `recover`. Such a caller can take no guess back."""

    @cached_property
    def _applied(self) -> tuple[Repaired, Review]:
        return apply_and_review(self.outgoing, self.plan)

    @property
    def sent(self) -> Repaired:
        """Raises LoadError if the body is no request."""
        return self._applied[0]

    @property
    def review(self) -> Review:
        return self._applied[1]

    @property
    def messages(self) -> list[DraftMessage]:
        """The messages as they were sent. Each block has its path in the owner's request."""
        return self.review.carry.sent

    @cached_property
    def findings(self) -> list[Finding]:
        return findings_in(self.sent, self.outgoing, self.plan)

    @property
    def is_persistent(self) -> bool:
        """Whether one block at a time has failed twice."""
        return self.times >= 3

    @property
    def is_last_chance(self) -> bool:
        """Whether the next send is the last that this cause gets."""
        return self.times == SENDS_FOR_A_CAUSE - 1

    def named(self, kinds: frozenset[str] | None = None) -> list[Block]:
        """The blocks at the error's paths."""
        return blocks_at(self.rejection.paths, self.messages, kinds)
