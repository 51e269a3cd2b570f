"""The ways in which `recover` makes a transcript smaller. Each gives no note if it could not."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import attrs

from weft_codec._api.kinds import MEDIA
from weft_codec._api.to_wire import to_block, to_definition
from weft_codec._history.cuts import Cuts
from weft_codec._history.parts import (
    Place,
    kind_of_part,
    parts_of,
    path_of,
    replaced,
    stand_in,
    without_stale_citations,
)
from weft_codec._history.tokens import estimate, part_tokens, text_tokens
from weft_codec._history.trim import trim
from weft_codec._json import canonical
from weft_codec._values.messages import Message
from weft_codec._values.notes import Note
from weft_codec._values.parts import FilePart, Part, TextPart, ToolResultPart, joined_text
from weft_codec._values.request import ModelRequest

Outcome: TypeAlias = tuple[list[Message], list[Note]]

_MARGIN = 0.9
_LONGEST_REASON = 200
_LEAST_BYTE_LIMIT = 20_000_000
"""Of any platform."""


def without_files(messages: Sequence[Message], places: list[Place], why: str) -> Outcome:
    gone, why = set(places), why[:_LONGEST_REASON]
    changes: dict[Place, Part] = {place: stand_in(part, why) for place, part in parts_of(messages) if place in gone}
    notes = [Note("file-rejected", path_of(place), "a line of text stands in for the file") for place in changes]
    return replaced(messages, changes | without_stale_citations(messages, gone)), notes


def trimmed(messages: list[Message], budget: float, count: Callable[[Message], int]) -> Outcome:
    kept = trim(messages, max_tokens=max(int(budget), 0), count=count)
    detail = f"{len(messages) - len(kept)} of the oldest messages were removed"
    return kept, [Note("history-trimmed", "messages", detail)] * (len(kept) < len(messages))


def to_images(messages: list[Message], limit: int | None) -> Outcome:
    """The API counts documents with images, so they go too where images alone cannot make room."""
    files = [(place, kind) for place, part in parts_of(messages) if (kind := kind_of_part(part)) in MEDIA]
    images = sum(kind == "image" for _, kind in files)
    # Where the limit is not exceeded by our count, the API counted something else, such as the pages of a PDF.
    most = limit if limit is not None and limit < len(files) else len(files) // 2
    if (room := most - (len(files) - images)) < 0:
        return without_files(messages, [place for place, _ in files[: len(files) - most]], "too many files")
    detail = "a line of text stands in for each of the oldest images"
    return trim(messages, max_images=room), [Note("history-trimmed", "messages", detail)] * (room < images)


def to_tokens(request: ModelRequest, window: int | None, tokens: int | None, limit: int | None) -> Outcome:
    """The error's figures show how far off the estimate is. Without them, half goes."""
    messages, gauge = list(request.messages), _Gauge(part_tokens, estimate, 2000, limit or window or math.inf)
    cuts = Cuts(messages)
    # The API does not read what precedes a compaction.
    size = sum(estimate(messages[at]) for at in cuts.kept(cuts.places[0]))
    if not tokens or not limit or tokens <= limit:
        return _fitted(messages, gauge, gauge.limit, size / 2)
    system = request.system if isinstance(request.system, str) else joined_text(request.system)
    fixed = text_tokens(system + canonical(list(map(to_definition, request.tools))))
    room = (size + fixed) * limit / tokens
    return _fitted(messages, gauge, room - fixed, room * _MARGIN - fixed)


def to_bytes(messages: list[Message], limit: int | None) -> Outcome:
    def size(message: Message) -> int:
        return sum(map(_bytes, message.content))

    total = sum(map(size, messages))
    gauge = _Gauge(_bytes, size, 1_000_000, limit or _LEAST_BYTE_LIMIT)
    return _fitted(messages, gauge, gauge.limit, min(limit, total) * _MARGIN if limit else total / 2)


def _bytes(part: Part) -> int:
    if isinstance(part, FilePart):
        return len(part.data or b"") * 4 // 3
    if isinstance(part, ToolResultPart) and not isinstance(part.content, str):
        return sum(map(_bytes, part.content))
    return len(canonical(to_block(part)))


class _Gauge(NamedTuple):
    """Tokens or bytes."""

    part: Callable[[Part], int]
    message: Callable[[Message], int]
    large: int
    """No smaller result is cut."""
    limit: float
    """The API's."""


def _fitted(messages: list[Message], gauge: _Gauge, room: float, budget: float) -> Outcome:
    """`room` is what would just fit. What `trim` must keep is made to fit first, or no history is given up for it."""
    kept = set((cuts := Cuts(messages)).kept(cuts.last))
    notes: list[Note] = []

    def least() -> int:
        return sum(gauge.message(messages[at]) for at in kept)

    if least() > room:
        parts = [(place, part) for place, part in parts_of(messages) if place[0] in kept and len(place) == 2]
        messages, notes = _without_giants(messages, parts, gauge, max(room, 0))
        if least() > max(room, gauge.limit):
            return messages, []
    messages, more = trimmed(messages, budget, gauge.message)
    return messages, notes + more


def _without_giants(
    messages: list[Message], parts: Sequence[tuple[Place, Part]], gauge: _Gauge, room: float
) -> Outcome:
    """The large results share a quarter of the room. A user's file goes only if it could never fit."""
    results = [(at, part) for at, part in parts if isinstance(part, ToolResultPart) and gauge.part(part) > gauge.large]
    shares = ((at, _shortened(part, gauge, max(room / 4 / len(results), gauge.large))) for at, part in results)
    cuts: dict[Place, Part] = {at: short for at, short in shares if short}
    inside = {place for place, _ in parts_of(messages) if place[:2] in cuts}
    messages = replaced(messages, without_stale_citations(messages, inside) | cuts)
    files = [at for at, part in parts if kind_of_part(part) in MEDIA and gauge.part(part) > max(room, gauge.limit)]
    messages, notes = without_files(messages, files, "it did not fit")
    return messages, notes + [
        Note("history-trimmed", path_of(place), "a tool's output was cut short") for place in cuts
    ]


def _shortened(result: ToolResultPart, gauge: _Gauge, most: float) -> ToolResultPart | None:
    """The start of its text. None unless that is much less than it was."""
    text = result.content if isinstance(result.content, str) else joined_text(result.content)
    start = text[: int(len(text) * most / max(gauge.part(TextPart(text)), 1))]
    short = attrs.evolve(result, content=f"{start}\n(the rest was left out: it did not fit)".lstrip())
    return short if gauge.part(result) - gauge.part(short) > gauge.large else None
