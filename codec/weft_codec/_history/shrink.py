"""The ways in which `recover` makes a transcript smaller. Each gives no note if it could not."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import attrs

from weft_codec._api.kinds import MEDIA
from weft_codec._api.to_wire import to_block, to_definition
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
_LEAST_GIANT = 1_000_000
_CUT = "\n(the rest was left out: it did not fit)"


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


def to_tokens(request: ModelRequest, tokens: int | None, limit: int | None) -> Outcome:
    """The error's count shows how far off the estimate is. Without one, half goes."""
    messages = list(request.messages)
    if limit and (outcome := _without_giants(messages, part_tokens, limit))[1]:
        return outcome
    size = sum(map(estimate, messages))
    if not tokens or not limit or tokens <= limit:
        return trimmed(messages, size / 2, estimate)
    system = request.system if isinstance(request.system, str) else joined_text(request.system)
    fixed = text_tokens(system + canonical(list(map(to_definition, request.tools))))
    return trimmed(messages, (size + fixed) * limit / tokens * _MARGIN - fixed, estimate)


def to_bytes(messages: list[Message], limit: int | None) -> Outcome:
    def size(message: Message) -> int:
        return sum(map(_bytes, message.content))

    total = sum(map(size, messages))
    budget = min(limit, total) * _MARGIN if limit else total / 2
    outcome = _without_giants(messages, _bytes, max(budget, _LEAST_GIANT))
    return outcome if outcome[1] else trimmed(messages, budget, size)


def _bytes(part: Part) -> int:
    if isinstance(part, FilePart):
        return len(part.data or b"") * 4 // 3
    if isinstance(part, ToolResultPart) and not isinstance(part.content, str):
        return sum(map(_bytes, part.content))
    return len(canonical(to_block(part)))


def _without_giants(messages: list[Message], measure: Callable[[Part], int], most: float) -> Outcome:
    """A file or a tool's output that is too large by itself would stay in the way, however much history went."""
    files: list[Place] = []
    cuts: dict[Place, Part] = {}
    for place, part in parts_of(messages):
        if kind_of_part(part) in MEDIA and measure(part) > most:
            files.append(place)
        elif (text := _output(part, place)) and (size := measure(part)) > most:
            start = text[: int(len(text) * most / size / 4)] + _CUT
            if len(start) < len(text):
                cuts[place] = attrs.evolve(part, content=start) if isinstance(part, ToolResultPart) else TextPart(start)
    messages, notes = without_files(replaced(messages, cuts), files, "it did not fit")
    return messages, notes + [
        Note("history-trimmed", path_of(place), "a tool's output was cut short") for place in cuts
    ]


def _output(part: Part, place: Place) -> str:
    if isinstance(part, ToolResultPart) and isinstance(part.content, str):
        return part.content
    return part.text if isinstance(part, TextPart) and len(place) == 3 else ""
