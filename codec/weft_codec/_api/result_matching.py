"""Which call each tool result belongs to, wherever it stands. Both the repairs and `trim` ask."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import groupby, pairwise
from typing import Generic, NamedTuple, TypeVar

import attrs

T = TypeVar("T")


@attrs.define(eq=False)
class CallMention:
    id: str
    exchange: int
    ends_transcript: bool
    is_answered: bool = False


@attrs.define(eq=False)
class ResultMention(Generic[T]):
    id: str
    exchange: int
    is_running: bool
    source: T
    """The caller's own handle on it."""
    home: int | None = None
    """The exchange in which it must be sent. None if it has no call, or only repeats an earlier result."""
    is_repeat: bool = False


def match_results(mentions: Iterable[CallMention | ResultMention[T]], content: Callable[[T], Hashable]) -> None:
    """Sets the `home` of each result. `mentions` are in the transcript's order, and `content` tells a repeat."""
    by_id: defaultdict[str, list[CallMention | ResultMention[T]]] = defaultdict(list)
    for mention in mentions:
        by_id[mention.id].append(mention)
    for timeline in by_id.values():
        if spare := _answer_earlier_calls(timeline, content):
            spare = _without_repeats(timeline, spare, content)
            _answer_later_calls(timeline, spare)


def _answer_earlier_calls(
    timeline: list[CallMention | ResultMention[T]], content: Callable[[T], Hashable]
) -> set[ResultMention[T]]:
    """Gives the spare results, which no call was waiting for. Each gets the home of the result before it.

    An exchange's own calls come first, and only the results that it has too many of go to calls that are overdue. So in
    "call 1, call 2, result x" in two exchanges, x answers call 2. With a further result y, x answers 1 and y answers 2.
    """
    spare: set[ResultMention[T]] = set()
    overdue: deque[CallMention] = deque()
    last_home, is_running = None, False
    for exchange, group in groupby(timeline, lambda mention: mention.exchange):
        mentions = list(group)
        repeats = _stored_twice(mentions, content) if overdue else set()
        own: deque[CallMention] = deque()
        results_left = sum(isinstance(mention, ResultMention) for mention in mentions) - len(repeats)
        for mention in mentions:
            if isinstance(mention, CallMention):
                own.append(mention)
                is_running = False
                continue
            waiting = overdue if overdue and results_left > len(own) else own
            if is_running and not own:
                last_home = exchange
            elif waiting and mention not in repeats:
                call = waiting.popleft()
                call.is_answered, last_home = True, call.exchange
            else:
                spare.add(mention)
            mention.home = last_home
            is_running = mention.is_running and mention not in spare
            if mention not in repeats:
                results_left -= 1
        overdue += own
    return spare


def _stored_twice(
    mentions: list[CallMention | ResultMention[T]], content: Callable[[T], Hashable]
) -> set[ResultMention[T]]:
    """In an exchange with one call, the results that repeat the result just before. They answer no older call."""
    results = [mention for mention in mentions if isinstance(mention, ResultMention)]
    if len(mentions) - len(results) != 1:
        return set()
    return {result for before, result in pairwise(results) if content(before.source) == content(result.source)}


def _without_repeats(
    timeline: list[CallMention | ResultMention[T]], spare: set[ResultMention[T]], content: Callable[[T], Hashable]
) -> set[ResultMention[T]]:
    """Gives the spare results that say something new, and stand away from their home."""
    seen, others = set(), set()
    for result in timeline:
        if isinstance(result, CallMention):
            continue
        said = (result.home, content(result.source))
        if result in spare and result.home != result.exchange:
            if said in seen:
                result.home, result.is_repeat = None, result.home is not None
            else:
                others.add(result)
        seen.add(said)
    return others


def _answer_later_calls(timeline: list[CallMention | ResultMention[T]], spare: set[ResultMention[T]]) -> None:
    """Many vendors use one id on every turn, so a result never passes a call that has another, or is still to run."""
    early: deque[ResultMention[T]] = deque()
    homeless: list[ResultMention[T]] = []
    for mention in timeline:
        if isinstance(mention, ResultMention):
            if mention in spare:
                early.append(mention)
                if mention.home is None:
                    homeless.append(mention)
        elif mention.is_answered or mention.ends_transcript:
            early.clear()
            homeless.clear()
        elif early:
            # Those that no further call takes are further results of this one.
            for result in (*homeless, early.popleft()):
                result.home = mention.exchange
            homeless.clear()


class ReplyMention(NamedTuple):
    """One exchange: the ids of its calls, and those of its results."""

    content: object
    """Equal for a reply and its copy."""
    calls: list[str]
    answered: list[str]
    ends_transcript: bool


def find_copies(replies: Sequence[ReplyMention]) -> dict[int, int]:
    """The index of each reply that is only a copy, with that of its original.

    Some loops store a reply again for each of its calls. A reply was really made twice if a call is answered twice,
    or if the first time got no result at all.
    """
    copies: dict[int, int] = {}
    original, answered = 0, set[str]()
    for at, reply in enumerate(replies):
        is_same = at > 0 and len(set(reply.calls)) > 1 and reply.content == replies[original].content
        is_still_to_run = reply.ends_transcript and answered.issuperset(reply.calls)
        if is_same and answered and answered.isdisjoint(reply.answered) and not is_still_to_run:
            copies[at] = original
            answered.update(reply.answered)
        else:
            original, answered = at, set(reply.answered)
    return copies
