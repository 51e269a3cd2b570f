"""`trim`: a shorter transcript that is still sound. adr/0017 has the reasons."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import accumulate, pairwise
from numbers import Real

from weft_codec._errors import EncodeError
from weft_codec._history.cuts import Cuts
from weft_codec._history.parts import kind_of_part, parts_of, replaced, stand_in, without_stale_citations
from weft_codec._history.tokens import estimate
from weft_codec._values.fields import tuple_of
from weft_codec._values.messages import Message

_STEPS = (3, 6, 12, 24)
"""The budget is cut into so many steps: the fewest of these that leave something that fits."""


def trim(
    messages: Iterable[Message],
    *,
    max_tokens: int | None = None,
    max_images: int | None = None,
    count: Callable[[Message], float] | None = None,
) -> list[Message]:
    """The transcript less its oldest exchanges and images, cut at places that stay the same as it grows.

    The leading system messages, the user's first and newest messages, the newest compaction and the last exchange stay,
    even if they do not fit. `count` gives a message's tokens; the default is an estimate that errs high.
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
    sizes = [_checked((count or estimate)(message), at) for at, message in enumerate(result)]
    if sum(sizes) <= max_tokens:
        return result
    kept = _kept(Cuts(result), sizes, max_tokens)
    gone = {(at,) for at in set(range(len(result))).difference(kept)}
    result = replaced(result, without_stale_citations(result, set(gone)))
    return [result[at] for at in kept]


def _check_limit(value: object, name: str) -> None:
    if value is not None and type(value) is not int:
        raise TypeError(f"{name}: must be int or None, not {type(value).__name__}")
    if isinstance(value, int) and value < 0:
        raise EncodeError("must not be negative", path=name)


def _checked(size: float, at: int) -> float:
    if not isinstance(size, Real):
        raise TypeError(f"count: must return a number, and returned {type(size).__name__} for messages[{at}]")
    if not 0 <= size < 2**63:
        raise EncodeError(f"must return a number of tokens, and returned {size} for messages[{at}]", path="count")
    return size


def _kept(cuts: Cuts, sizes: list[float], budget: int) -> list[int]:
    """Cuts lie on a grid of tokens that is counted from the start, so that new messages do not move them."""
    before = list(accumulate(sizes, initial=0))

    @cache
    def fits(cut: int) -> bool:
        return before[-1] - before[cut] <= budget and sum(sizes[at] for at in cuts.kept(cut)) <= budget

    first = cuts.places[0]
    if fits(first) or not fits(cuts.last):
        return cuts.kept(first if fits(first) else cuts.last)
    for steps in _STEPS:
        lines = [(before[cut] - before[first]) * steps // max(budget, 1) for cut in cuts.places]
        for cut, (line, next_line) in zip(cuts.places, pairwise(lines), strict=False):
            if line < next_line and fits(cut):
                return cuts.kept(cut)
    return cuts.kept(next(cut for cut in cuts.places[-2:] if fits(cut)))


def _with_fewer_images(messages: Sequence[Message], most: int) -> list[Message]:
    images = [(place, part) for place, part in parts_of(messages) if kind_of_part(part) == "image"]
    excess, step = len(images) - most, max((most + 1) // 2, 1)
    if excess <= 0:
        return list(messages)
    # A step does not take an image that the model has yet to see.
    last_reply = max((at for at, message in enumerate(messages) if message.role == "assistant"), default=0)
    seen = sum(place[0] < last_reply for place, _ in images)
    going = max(min(excess + -excess % step, seen), excess)
    return replaced(messages, {place: stand_in(part, "too many images") for place, part in images[:going]})
