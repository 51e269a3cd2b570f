"""What `recover` does about a request that was too large. Each function gives no note if it could not help."""

from collections.abc import Callable, Collection, Sequence
from typing import TypeAlias

import attrs

from weft_codec._api.kinds import MEDIA
from weft_codec._api.to_wire import to_block, to_definition
from weft_codec._history.clip import Measure, clipped, results_in, with_clipped
from weft_codec._history.cuts import Cuts, exchanges_of
from weft_codec._history.gaps import is_gap_line
from weft_codec._history.parts import (
    Location,
    kind_of_part,
    last_reply,
    line_for,
    parts_of,
    path_of,
    replaced,
    without_stale_citations,
)
from weft_codec._history.tokens import estimate, is_unmeasured, part_tokens
from weft_codec._history.trim import LEAST_CLIPPED, trim
from weft_codec._json import canonical, levels
from weft_codec._values.media import is_text
from weft_codec._values.messages import Message
from weft_codec._values.notes import Note
from weft_codec._values.parts import FilePart, OpaquePart, Part, TextPart, ToolResultPart
from weft_codec._values.request import ModelRequest

Outcome: TypeAlias = tuple[list[Message], list[Note]]

_TOO_LARGE = "it did not fit"
_FEWER_IMAGES = Note("history-trimmed", "messages", "a line of text stands in for each of the oldest images")
_MARGIN = 0.9
"""Of the room, what a shortened history may take."""
_DOUBT = 0.95
"""Of the limit, the share past which the prompt is taken for the cause. Shares come from an estimate."""


def without_files(messages: Sequence[Message], locations: Collection[Location], why: str) -> Outcome:
    gone = set(locations)
    changes: dict[Location, Part] = {
        location: line_for(part, why) for location, part in parts_of(messages) if location in gone
    }
    notes = [Note("file-rejected", path_of(location), "a line of text stands in for the file") for location in changes]
    return replaced(messages, changes | without_stale_citations(messages, gone)), notes


def trimmed(messages: list[Message], budget: float, count: Callable[[Message], float]) -> Outcome:
    kept = trim(messages, max_tokens=max(int(budget), 0), count=count)
    if kept == messages:
        return messages, []
    removed = sum(not is_gap_line(m) for m in messages) - sum(not is_gap_line(m) for m in kept)
    detail = f"{removed} of the oldest messages were removed" if removed else "a tool's output was cut short"
    return kept, [Note("history-trimmed", "messages", detail)]


def to_images(messages: list[Message], limit: int | None) -> Outcome:
    """The API counts documents with images, so they go too where images alone cannot make room."""
    files = [(location, kind) for location, part in parts_of(messages) if (kind := kind_of_part(part)) in MEDIA]
    images = sum(kind == "image" for _, kind in files)
    # Where the limit is not exceeded by our count, the API counted something else, such as the pages of a PDF.
    most = limit if limit is not None and limit < len(files) else len(files) // 2
    if (room := most - (len(files) - images)) < 0:
        return without_files(messages, [location for location, _ in files[: len(files) - most]], "too many files")
    if room >= images:
        return messages, []
    return trim(messages, max_images=room), [_FEWER_IMAGES]


def to_pages(messages: list[Message], pages: int, limit: int) -> Outcome:
    """Each page of a PDF counts as an image. If the pages alone are too many, no image is at fault."""
    if pages <= limit:
        return messages, []
    pdfs = [
        location for location, part in parts_of(messages) if kind_of_part(part) == "document" and not _is_text(part)
    ]
    reply_at = last_reply(messages)
    unseen = [location for location in pdfs if location.message > reply_at]
    return without_files(messages, unseen or pdfs[:1], "too many pages")


def _is_text(part: Part) -> bool:
    return isinstance(part, FilePart) and is_text(part.media_type)


@attrs.frozen
class _Unit:
    """Tokens, bytes or JSON values."""

    part: Measure
    message: Callable[[Message], float]
    least_clipped: int

    def prompt(self, request: ModelRequest) -> float:
        """Of the system prompt and the tools."""
        system = [TextPart(request.system)] if isinstance(request.system, str) else request.system
        tools = [OpaquePart({**to_definition(tool), "type": "tool"}) for tool in request.tools]
        return sum(map(self.part, [*system, *tools]))


def _bytes(part: Part) -> int:
    if isinstance(part, FilePart):
        return len(part.data or b"") * 4 // 3
    if isinstance(part, ToolResultPart) and not isinstance(part.content, str):
        return sum(map(_bytes, part.content))
    return len(canonical(to_block(part)))


def _values(json: object) -> int:
    return sum(len(level.values) for level in levels(json))


def _part_values(part: Part) -> int:
    return _values(to_block(part))


_TOKENS = _Unit(part_tokens, estimate, LEAST_CLIPPED)
_BYTES = _Unit(_bytes, lambda message: sum(map(_bytes, message.content)), 4 * LEAST_CLIPPED)
_VALUES = _Unit(_part_values, lambda message: 3 + sum(map(_part_values, message.content)), LEAST_CLIPPED)


def to_tokens(request: ModelRequest, tokens: int | None, limit: int | None) -> Outcome:
    """The API's figures show how far off the estimate is. Without them, what is most of the request is the cause."""
    messages, prompt = list(request.messages), _TOKENS.prompt(request)
    estimated = prompt + _size(messages, _TOKENS)
    share = limit / tokens if tokens and limit is not None and tokens > limit else 0.5
    reply_at = last_reply(messages)
    unknown = {
        location: part for location, part in parts_of(messages) if location.message > reply_at and is_unmeasured(part)
    }
    if not unknown:
        return _shrunk(request, _TOKENS, estimated * share)
    # The estimate errs high, so what the API counted beyond it is in the documents that could not be measured.
    room = max((estimated - sum(map(part_tokens, unknown.values()))) * share, limit or 0)
    if prompt > room * _DOUBT:
        return messages, []
    shorter, notes = _without_giants(messages, _TOKENS, room - prompt)
    if notes:
        return shorter, notes
    shorter, notes = without_files(messages, unknown, _TOO_LARGE)
    could_fit = prompt + _size(trim(shorter, max_tokens=0), _TOKENS) <= room * _DOUBT
    return (shorter, notes) if could_fit else (messages, [])


def to_bytes(request: ModelRequest, limit: int | None) -> Outcome:
    size = _BYTES.prompt(request) + sum(map(_BYTES.message, request.messages))
    return _shrunk(request, _BYTES, size / 2 if limit is None else min(limit, size * _DOUBT))


def to_json_values(request: ModelRequest) -> Outcome:
    return _shrunk(request, _VALUES, (_VALUES.prompt(request) + sum(map(_VALUES.message, request.messages))) / 2)


def _size(messages: list[Message], unit: _Unit) -> float:
    """What precedes a compaction is sent, but the model does not read it."""
    if unit is not _TOKENS:
        return sum(map(unit.message, messages))
    cuts = Cuts(messages)
    return sum(unit.message(messages[at]) for at in cuts.kept(cuts.allowed[0]) if at != cuts.line)


def _shrunk(request: ModelRequest, unit: _Unit, limit: float) -> Outcome:
    """History is given up last, and only if the request will then fit."""
    given, prompt = list(request.messages), unit.prompt(request)
    if prompt > limit * _DOUBT:
        return given, []
    room = limit - prompt
    messages, notes = _without_giants(given, unit, room)
    if notes and _size(messages, unit) <= room:
        return messages, notes
    messages, more = trimmed(messages, room * _MARGIN, unit.message)
    size = _size(messages, unit)
    fits = size <= room * _MARGIN or prompt + size <= limit * _DOUBT
    return (messages, notes + more) if fits else (given, [])


def _with_short_results(messages: list[Message], unit: _Unit, room: float) -> Outcome:
    """The results of an exchange that could never fit are clipped to a quarter of the room."""
    short: dict[Location, ToolResultPart] = {}
    for indexes in exchanges_of(messages):
        results = results_in(messages, indexes)
        if sum(map(unit.part, results.values())) > max(room, unit.least_clipped):
            short |= clipped(results, max(room / 4, unit.least_clipped), unit.part)
    notes = [Note("history-trimmed", path_of(location), "a tool's output was cut short") for location in short]
    return with_clipped(messages, short), notes


def _without_giants(messages: list[Message], unit: _Unit, room: float) -> Outcome:
    """Without the results and the files that could never fit."""
    messages, notes = _with_short_results(messages, unit, room)
    # The API shrinks an image, so none has too many tokens.
    kinds = {"document"} if unit is _TOKENS else MEDIA
    files = [
        location for location, part in parts_of(messages) if kind_of_part(part) in kinds and unit.part(part) > room
    ]
    messages, more = without_files(messages, files, _TOO_LARGE)
    return messages, notes + more
