"""What a remedy is given, and what it may answer."""

from collections.abc import Mapping
from enum import Enum, auto
from functools import cached_property

import attrs

from weft_codec._draft.nodes import Block, DraftMessage
from weft_codec._rejections.mending import Mended, Outgoing, findings_in, mend_and_review
from weft_codec._rejections.paths import blocks_at
from weft_codec._rejections.reading import Rejection
from weft_codec._rules.plan import Plan
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Finding


class Scope(Enum):
    """How far a fix may be remembered, once a request has passed with it."""

    MODEL = auto()
    """The API named it, and it is true of any request."""
    THINKING = auto()
    """For requests that hold a signature of this one's."""
    CONVERSATION = auto()
    """For requests that begin as this one does, up to the last message that was changed."""
    PASSING = auto()
    """The same for a while, since the cause may pass."""
    LENGTH = auto()
    """For requests that begin with the whole of this one, since a shorter one may not need it."""


@attrs.frozen
class Proposal:
    plan: Plan
    scope: Scope
    is_named: bool = True
    """Whether the error said what to mend."""
    guess: int | None = None
    """Its number, if it is a guess that the next one is to replace."""


@attrs.frozen
class Left:
    """The error is left to the request's owner. `why` holds no content."""

    why: str
    must_be_seen: bool = False
    """Whether the owner needs this very error, and not the one that their own request got."""
    waiting: Mapping[bytes, int] = attrs.Factory(dict)
    """What is to be added to `Case.waiting`."""


@attrs.frozen(slots=False)
class Case:
    """One rejection of the request that `plan` made of `outgoing`."""

    outgoing: Outgoing
    plan: Plan
    rejection: Rejection
    sends_left: int = 9
    next_guess: int = 1
    """Guess 0 is the same request once more, which only a caller that sends it can make."""
    waiting: Mapping[bytes, int] = attrs.Factory(dict)
    """For each file whose error the app has been given, how many blocks of the user's the conversation then had."""
    credential: str = attrs.field(default="", repr=False)
    """What waits under one API key is nothing to another."""
    is_for_good: bool = False
    """Whether the result is to be stored, as by `recover`. It can take no guess back, and changes no setting."""

    @cached_property
    def _mending(self) -> tuple[Mended, Review]:
        return mend_and_review(self.outgoing, self.plan)

    @property
    def sent(self) -> Mended:
        """Raises LoadError for what is no request."""
        return self._mending[0]

    @property
    def review(self) -> Review:
        return self._mending[1]

    @property
    def messages(self) -> list[DraftMessage]:
        """As they were sent. Each block has its path in the owner's request."""
        return self.review.carry.sent

    @property
    def is_last_send(self) -> bool:
        return self.sends_left == 1

    @cached_property
    def findings(self) -> list[Finding]:
        return findings_in(self.sent, self.outgoing, self.plan)

    def named(self, kinds: frozenset[str] | None = None) -> list[Block]:
        return blocks_at(self.rejection.paths, self.messages, kinds)
