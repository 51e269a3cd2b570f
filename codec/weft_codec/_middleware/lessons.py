"""What a `Repair` has learned from the API. It only saves calls, so any of it may be lost at any time.

Each change is one assignment to a dict, so there is no lock for a fork or a copy to trip on.
"""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar, assert_never

import attrs

from weft_codec._api.names import Alias
from weft_codec._middleware.prefixes import Conversation, Prefix
from weft_codec._rejections.case import Scope
from weft_codec._rules.plan import Fix
from weft_codec._values.profiles import Platform

K = TypeVar("K")
V = TypeVar("V")

MOST_LESSONS = 2000
MOST_CONVERSATIONS = 10_000
PASSING_SECONDS = 600


def keep(entries: dict[K, V], key: K, value: V, most: int) -> None:
    """Add an entry, and forget the oldest if there are too many."""
    entries.pop(key, None)
    entries[key] = value
    if len(entries) > most:
        for old in list(entries)[: len(entries) - most + most // 10]:
            entries.pop(old, None)


class Endpoint(NamedTuple):
    """As much as a request shows before it is sent. Its URL, and so its platform, shows only in the response."""

    model: str
    version: str
    betas: frozenset[str]


@attrs.frozen
class Lesson:
    """Fixes, and the requests that they hold for. With neither a prefix nor signatures, that is all to its endpoint."""

    endpoint: Endpoint
    platform: Platform
    fixes: tuple[tuple[Fix, str], ...]
    prefix: Prefix | None = None
    signatures: frozenset[int] | None = None
    head: bytes | None = None
    """Where a guess changed a setting or a tool, it holds only with the same ones."""
    until: float = attrs.field(default=math.inf, eq=False)

    def holds_for(self, conversation: Conversation, now: float) -> bool:
        if self.signatures is not None:
            return not self.signatures.isdisjoint(conversation.signatures)
        if self.prefix is None:
            return True
        is_current = conversation.begins_with(self.prefix) and now < self.until
        return is_current and (self.head is None or self.head == conversation.head)


def lessons_from(
    whole: Lesson, scopes: Mapping[Fix, Scope], conversation: Conversation, changed: list[int | None], now: float
) -> Iterable[Lesson]:
    """`whole` cut up by how far each fix may go. `changed` has the message of each change, or None for the head."""
    reach = 1 + max((at or 0 for at in changed), default=0)
    head = conversation.head if None in changed or not changed else None
    for scope in Scope:
        if not (fixes := tuple(entry for entry in whole.fixes if scopes[entry[0]] is scope)):
            continue
        lesson = attrs.evolve(whole, fixes=fixes)
        match scope:
            case Scope.MODEL:
                yield lesson
            case Scope.THINKING:
                yield attrs.evolve(lesson, signatures=conversation.signatures)
            case Scope.CONVERSATION:
                yield attrs.evolve(lesson, prefix=conversation.prefix(reach), head=head)
            case Scope.PASSING:
                yield attrs.evolve(lesson, prefix=conversation.prefix(reach), until=now + PASSING_SECONDS)
            case Scope.LENGTH:
                yield attrs.evolve(lesson, prefix=conversation.prefix(len(conversation.messages)))
            case _:
                assert_never(scope)


class Lessons:
    def __init__(self) -> None:
        self._lessons: dict[Lesson, None] = {}
        self.waiting: dict[bytes, int] = {}
        """The files whose errors the app has been given. See `Case.waiting`."""
        self.threads: dict[str, tuple[Alias, ...]] = {}
        """The aliases behind each recent reply on a thread."""

    def about(self, endpoint: Endpoint, conversation: Conversation, now: float) -> list[Lesson]:
        """Oldest first."""
        return [each for each in list(self._lessons) if each.endpoint == endpoint and each.holds_for(conversation, now)]

    def learn(self, lesson: Lesson) -> None:
        """What was learned on another platform under the same name is dropped."""
        same_name = (other for other in list(self._lessons) if other.endpoint == lesson.endpoint)
        self.forget(other for other in same_name if other.platform != lesson.platform)
        keep(self._lessons, lesson, None, MOST_LESSONS)

    def forget(self, lessons: Iterable[Lesson]) -> None:
        for lesson in lessons:
            self._lessons.pop(lesson, None)

    def remember_thread(self, reply_id: str, aliases: tuple[Alias, ...]) -> None:
        keep(self.threads, reply_id, aliases, MOST_CONVERSATIONS)
