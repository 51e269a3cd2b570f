"""`trim`: a shorter transcript that is still sound. adr/0017 has the reasons."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise
from numbers import Real

from weft_codec._api.images import images_to_drop
from weft_codec._errors import EncodeError
from weft_codec._history.clip import clipped, results_in, with_clipped
from weft_codec._history.cuts import Cuts
from weft_codec._history.gaps import GAP_MESSAGE
from weft_codec._history.parts import (
    Location,
    kind_of_part,
    last_reply,
    parts_of,
    placeholder_for,
    replaced,
    without_stale_citations,
)
from weft_codec._history.tokens import estimate, part_tokens
from weft_codec._history.turns import exchanges_of
from weft_codec._values.fields import require, tuple_of
from weft_codec._values.messages import Message, tool_results
from weft_codec._values.parts import ToolResultPart

_STEPS = (3, 6, 12, 24)
"""The budget is cut into so many steps: the fewest of these that leave something that fits."""
LEAST_CLIPPED = 1000
"""The tokens that the results of an exchange may always take."""


def trim(
    messages: Iterable[Message],
    *,
    max_tokens: int | None = None,
    max_images: int | None = None,
    count: Callable[[Message], float] | None = None,
) -> list[Message]:
    """The transcript less its oldest exchanges and images, cut at places that stay the same as it grows.

    A user's message at each gap says that messages were left out. Results that take over half the budget are clipped
    first. The leading system messages, the user's first message, the task in hand, the newest compaction and the last
    exchange stay, even if they do not fit. `count` gives a message's tokens; the default is an estimate that errs high.
    """
    result = list(tuple_of(messages, "messages", Message))
    _check_limit(max_tokens, "max_tokens")
    _check_limit(max_images, "max_images")
    if count is not None and not callable(count):
        raise TypeError(f"count: must be a function from a message to its tokens, not {type(count).__name__}")
    if max_images is not None:
        result = _with_fewer_images(result, max_images)
    if max_tokens is None:
        return result
    count = count or estimate
    sizes = [_checked(count(message), at) for at, message in enumerate(result)]
    if sum(sizes) <= max_tokens:
        return result
    room = max(max_tokens / 2, LEAST_CLIPPED)
    last_sizes, gap_size = None, _checked(count(GAP_MESSAGE), len(result))
    while True:
        shorter, shorter_sizes = _with_short_results(result, sizes, room, count)
        shorter_sizes.append(gap_size)
        if shorter_sizes != last_sizes:
            kept, last_sizes = _Budget(Cuts(shorter), shorter_sizes, max_tokens).kept(), shorter_sizes
        if room == LEAST_CLIPPED or sum(shorter_sizes[at] for at in kept) <= max_tokens:
            break
        # What must be kept leaves less than half the budget for the results.
        room = max(room / 2, LEAST_CLIPPED)
    gone = {Location(at) for at in set(range(len(shorter))).difference(kept)}
    shorter = [*replaced(shorter, without_stale_citations(shorter, gone)), GAP_MESSAGE]
    return [shorter[at] for at in kept]


def _check_limit(value: object, name: str) -> None:
    require(value, name, int, type(None))
    if isinstance(value, int) and value < 0:
        raise EncodeError("must not be negative", path=name)


def _checked(size: float, at: int) -> float:
    if not isinstance(size, Real):
        raise TypeError(f"count: must return a number, and returned {type(size).__name__} for messages[{at}]")
    if not 0 <= size < 2**63:
        raise EncodeError(f"must return a number of tokens, and returned {size} for messages[{at}]", path="count")
    return size


def _with_short_results(
    messages: list[Message], sizes: list[float], room: float, count: Callable[[Message], float]
) -> tuple[list[Message], list[float]]:
    """The transcript in which no exchange's results take more than `room`, and the sizes of its messages."""
    changes: dict[Location, ToolResultPart] = {}
    for indexes in exchanges_of(messages):
        if sum(sizes[at] for at in indexes) > room and (results := results_in(messages, indexes)):
            changes |= _clipped_to_fit(results, room, count)
    shorter, sizes = with_clipped(messages, changes), list(sizes)
    for at in {location.message for location in changes}:
        sizes[at] = _checked(count(shorter[at]), at)
    return shorter, sizes


def _clipped_to_fit(
    results: dict[Location, ToolResultPart], room: float, count: Callable[[Message], float]
) -> dict[Location, ToolResultPart]:
    """`count` knows only whole messages, so the estimate says where to cut, and `count` whether that was enough."""
    changes: dict[Location, ToolResultPart] = {}
    while (size := count(together := tool_results(*(results | changes).values()))) > room:
        shorter = clipped(results, 0.98 * sum(map(part_tokens, together.content)) * room / size, part_tokens)
        if sum(map(part_tokens, (results | shorter).values())) >= sum(map(part_tokens, together.content)):
            break
        changes = shorter
    return changes


class _Budget:
    """Chooses the cut. Cuts lie on a grid of tokens, counted from the start, so new messages do not move them."""

    def __init__(self, cuts: Cuts, sizes: list[float], budget: int) -> None:
        """`sizes` are those of the messages, and then that of the placeholder at a gap."""
        self._cuts, self._sizes, self._budget = cuts, sizes, budget
        self._before = list(accumulate(sizes[: cuts.gap], initial=0))
        least = sum(sizes[at] for at in cuts.kept(cuts.last))
        self._for_instructions = min(budget / 3, budget - least + self._newest_instruction())

    def _newest_instruction(self) -> float:
        instructions = self._cuts.instructions
        return self._sizes[instructions[-1]] if instructions and instructions[-1] < self._cuts.last else 0

    def kept(self) -> list[int]:
        if self._before[-1] <= self._budget:
            return list(range(self._cuts.gap))
        allowed = self._cuts.allowed
        if self._fits(allowed[0]):
            return self._kept(allowed[0])
        if not self._fits(self._cuts.last):
            return self._cuts.kept(self._cuts.last)
        at = self._first_on_grid()
        # Past one large exchange, the next line of the grid may be far off.
        if at is None or self._fits(allowed[at - 1], share=0.5):
            at = self._first_that_fits(allowed.index(self._cuts.last) if at is None else at)
        return self._kept(allowed[at])

    def _first_that_fits(self, latest: int) -> int:
        """The position of the first allowed cut that fits. The cut at `latest` is known to fit."""
        return bisect_left(self._cuts.allowed, True, hi=latest, key=self._fits)

    def _first_on_grid(self) -> int | None:
        """The position of the first allowed cut that fits and lies just before a line of the grid."""
        allowed = self._cuts.allowed
        for steps in _STEPS:
            lines = [(self._before[cut] - self._before[allowed[0]]) * steps // max(self._budget, 1) for cut in allowed]
            for at, (line, next_line) in enumerate(pairwise(lines)):
                if line < next_line and self._fits(allowed[at]):
                    return at
        return None

    def _fits(self, cut: int, share: float = 1) -> bool:
        room = self._budget * share
        return self._before[-1] - self._before[cut] <= room and sum(self._sizes[at] for at in self._kept(cut)) <= room

    def _kept(self, cut: int) -> list[int]:
        older = [at for at in self._cuts.instructions if at < cut]
        before = list(accumulate((self._sizes[at] for at in older), initial=0))
        excess = before[-1] - self._for_instructions
        if excess > 0:
            # The oldest go, half their room at a time, so that the cache seldom misses.
            step = max(self._for_instructions / 2, 1)
            older = older[bisect_left(before, math.ceil(excess / step) * step) :]
        return self._cuts.kept(cut, older)


def _with_fewer_images(messages: Sequence[Message], most: int) -> list[Message]:
    images = [(location, part) for location, part in parts_of(messages) if kind_of_part(part) == "image"]
    reply_at = last_reply(messages)
    going = images_to_drop(len(images), sum(location.message < reply_at for location, _ in images), most)
    return replaced(messages, {location: placeholder_for(part, "too many images") for location, part in images[:going]})
