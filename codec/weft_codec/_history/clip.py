"""Shortens the results of one exchange. Each keeps its start and its end, and says how much is missing."""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import TypeAlias

import attrs

from weft_codec._history.parts import (
    Location,
    document_text,
    parts_of,
    placeholder_for,
    replaced,
    without_stale_citations,
)
from weft_codec._values.messages import Message
from weft_codec._values.parts import FilePart, Part, ResultPart, SearchResultPart, TextPart, ToolResultPart

Measure: TypeAlias = Callable[[Part], float]
"""The size of a part, in tokens or in any other unit."""

_SHORTEST = 100
"""The fewest characters that are worth cutting, since the placeholder takes room too."""


def results_in(messages: Sequence[Message], indexes: range) -> dict[Location, ToolResultPart]:
    parts = ((Location(at, index), part) for at in indexes for index, part in enumerate(messages[at].content))
    return {location: part for location, part in parts if isinstance(part, ToolResultPart)}


def with_clipped(messages: Sequence[Message], results: Mapping[Location, ToolResultPart]) -> list[Message]:
    """The transcript with these results in their places. A citation of what they held is stripped."""
    if not results:
        return list(messages)
    inside = {location for location, _ in parts_of(messages) if Location(location.message, location.part) in results}
    return replaced(messages, {**without_stale_citations(messages, inside), **results})


def clipped(results: Mapping[Location, ToolResultPart], room: float, size: Measure) -> dict[Location, ToolResultPart]:
    """Shorter forms of the large results, so that all of the results fit in `room`."""
    pieces = {location: _pieces(result) for location, result in results.items()}
    texts = [piece for each in pieces.values() for piece in each if isinstance(piece, TextPart)]
    room -= sum(size(attrs.evolve(result, content="")) for result in results.values())
    for_text = min(sum(map(size, texts)), room / 4)

    # A picture or a PDF cannot be cut, so the newest of those that fit stay whole.
    for each in reversed(pieces.values()):
        for at, piece in reversed(list(enumerate(each))):
            if not isinstance(piece, TextPart):
                placeholder = placeholder_for(piece, "it did not fit")
                if size(piece) > max(room - for_text, size(placeholder)):
                    each[at] = placeholder
                room -= size(each[at])

    share = _fair_share(list(map(size, texts)), room)
    changed = {}
    for location, result in results.items():
        content = [
            shortened(piece, share, size) if isinstance(piece, TextPart) else piece for piece in pieces[location]
        ]
        only = content[0] if isinstance(result.content, str) else None
        short = attrs.evolve(result, content=only.text if isinstance(only, TextPart) else content)
        if size(short) < size(result):
            changed[location] = short
    return changed


def _pieces(result: ToolResultPart) -> list[ResultPart]:
    """A result's content, with each run of text, search results and text files joined into one text."""
    if isinstance(result.content, str):
        return [TextPart(result.content)]
    pieces: list[ResultPart] = []
    for is_readable, run in groupby(result.content, lambda part: _text_of(part) is not None):
        if is_readable:
            pieces.append(TextPart("\n".join(_text_of(part) or "" for part in run)))
        else:
            pieces += run
    return pieces


def _text_of(part: ResultPart) -> str | None:
    if isinstance(part, TextPart):
        return part.text
    if isinstance(part, SearchResultPart):
        return "\n".join([part.title, part.source, *(passage.text for passage in part.content)])
    return document_text(part) if isinstance(part, FilePart) else None


def _fair_share(sizes: list[float], room: float) -> float:
    """The most that any one may take, once the smaller ones have all that they need."""
    for taken, size in enumerate(sorted(sizes)):
        share = room / (len(sizes) - taken)
        if size > share:
            return share
        room -= size
    return max(sizes, default=0)


def shortened(part: TextPart, most: float, size: Measure) -> TextPart:
    text, kept = part.text, len(part.text)
    while kept and len(text) > _SHORTEST and size(part) > most:
        # The ends may be denser than the middle, so one step is not always enough.
        kept = max(int(kept * 0.98 * most / size(part)), 0)
        start, end = text[: kept - kept // 2], text[len(text) - kept // 2 :]
        # "At least", since the part that goes may hold the placeholder of an earlier clipping.
        part = TextPart(f"{start}\n(at least {len(text) - kept:,} characters left out here: they did not fit)\n{end}")
    return part
