"""What `recover` does about a request that was too large. Each function gives no note if it could not help."""

from collections.abc import Callable, Collection, Sequence
from typing import TypeAlias

import attrs

from weft_codec._api.kinds import ATTACHMENTS, MEDIA
from weft_codec._api.to_wire import to_block, to_definition
from weft_codec._history.clip import Measure, clipped, results_in, shortened, with_clipped
from weft_codec._history.cuts import Cuts
from weft_codec._history.gaps import is_gap
from weft_codec._history.parts import (
    Location,
    kind_of_part,
    last_reply,
    parts_of,
    path_of,
    placeholder_for,
    replaced,
    without_stale_citations,
)
from weft_codec._history.tokens import estimate, is_unmeasured, part_tokens
from weft_codec._history.trim import LEAST_CLIPPED, trim
from weft_codec._history.turns import exchanges_of, is_written, newest_words, results_of
from weft_codec._json import canonical, levels
from weft_codec._values.media import is_text
from weft_codec._values.messages import Message, tool_results
from weft_codec._values.notes import Note
from weft_codec._values.parts import FilePart, OpaquePart, Part, TextPart, ToolResultPart
from weft_codec._values.request import ModelRequest

Outcome: TypeAlias = tuple[list[Message], list[Note]]

_TOO_LARGE = "it did not fit"
_FEWER_IMAGES = Note("history-trimmed", "messages", "a placeholder stands in for each of the oldest images")
_MARGIN = 0.9
"""The share of the room that a shortened history may take."""
_DOUBT = 0.95
"""If the prompt takes more than this share of the limit, it is the cause. The share allows for the estimate's error."""
_OVERESTIMATE = 2
"""How many tokens of the estimate are taken to free one of the API's."""


def without_files(messages: Sequence[Message], locations: Collection[Location], why: str) -> Outcome:
    gone = set(locations)
    changes: dict[Location, Part] = {
        location: placeholder_for(part, why) for location, part in parts_of(messages) if location in gone
    }
    notes = [Note("file-rejected", path_of(location), "a placeholder stands in for the file") for location in changes]
    return replaced(messages, changes | without_stale_citations(messages, gone)), notes


def trimmed(messages: list[Message], budget: float, count: Callable[[Message], float]) -> Outcome:
    kept = trim(messages, max_tokens=max(int(budget), 0), count=count)
    if kept == messages:
        return messages, []
    removed = sum(not is_gap(m) for m in messages) - sum(not is_gap(m) for m in kept)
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

    @property
    def stub(self) -> float:
        """The most that is left of a part which gives way."""
        return self.least_clipped / 5

    def prompt(self, request: ModelRequest) -> float:
        """The size of the system prompt and the tools."""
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
    size = _size(messages, _TOKENS)
    excess = max(tokens - limit, 0) if tokens and limit is not None else 0
    share = 1 - excess / tokens if tokens and excess else 0.5
    reply_at = last_reply(messages)
    unknown = {
        location: part for location, part in parts_of(messages) if location.message > reply_at and is_unmeasured(part)
    }
    if not unknown:
        return _shrunk(request, _TOKENS, (prompt + size) * share)
    # The estimate errs high, so what the API counted beyond it is in the documents that could not be measured.
    room = max((prompt + size - sum(map(part_tokens, unknown.values()))) * share, limit or 0)
    if prompt > room * _DOUBT:
        return messages, []
    shorter, notes = _without_giants(messages, _TOKENS, room - prompt)
    if notes:
        return shorter, notes
    if excess and excess * _OVERESTIMATE <= size - _least_size(messages, _TOKENS):
        return trimmed(messages, (size - excess * _OVERESTIMATE) * _MARGIN, estimate)
    if prompt + _least_size(without_files(messages, unknown, _TOO_LARGE)[0], _TOKENS) <= room * _DOUBT:
        return without_files(messages, list(unknown)[:1], _TOO_LARGE)
    return _shrunk(request, _TOKENS, room)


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
    return sum(unit.message(messages[at]) for at in cuts.kept(cuts.allowed[0]) if at != cuts.gap)


def _least_size(messages: list[Message], unit: _Unit) -> float:
    """The size of what `trim` always keeps."""
    return _size(trim(messages, max_tokens=0, count=unit.message), unit)


def _shrunk(request: ModelRequest, unit: _Unit, limit: float) -> Outcome:
    """History is given up last, and only if the request will then fit."""
    given, prompt = list(request.messages), unit.prompt(request)
    if prompt > limit * _DOUBT:
        return given, []
    room = limit - prompt
    messages, notes = _without_giants(given, unit, room)
    if notes and _size(messages, unit) <= room:
        return messages, notes
    most = max(room * _MARGIN, limit * _DOUBT - prompt)
    shorter, more = _fitted(messages, unit, room, most)
    if _size(shorter, unit) > most:
        messages = _with_results_apart(messages)
        shorter, more = _fitted(messages, unit, room, most)
    if _size(shorter, unit) > most and messages and messages[-1].role != "assistant":
        # The last reply is too large itself. `trim` may drop it once another reply follows.
        (*shorter, _), more = _fitted([*messages, Message("assistant", ())], unit, room, most)
    return (shorter, notes + more) if _size(shorter, unit) <= most else (given, [])


def _with_results_apart(messages: list[Message]) -> list[Message]:
    """`trim` keeps the user's recent words. In one message with results, those words would keep the whole exchange."""
    apart = []
    for message in messages:
        results = results_of(message)
        if results and is_written(message):
            apart.append(tool_results(*results))
            message = attrs.evolve(message, content=[part for part in message.content if part not in results])
        apart.append(message)
    return apart


def _fitted(messages: list[Message], unit: _Unit, room: float, most: float) -> Outcome:
    """Trimmed to the room. If what `trim` always keeps is over `most`, its oldest large parts give way first."""
    cuts = Cuts(messages)
    kept = set(cuts.kept(cuts.last))
    spare = _spare_parts(messages, unit)
    sizes = {location: size for location, size in spare.items() if location.message in kept and size <= room}
    excess, chosen = _least_size(messages, unit) - most, []
    while excess > 0 and sizes:
        large = max(sizes.values()) / 4
        chosen.append(next(location for location, size in sizes.items() if size >= large))
        excess -= sizes.pop(chosen[-1]) - unit.stub
    messages, notes = _without_parts(messages, chosen, unit)
    messages, more = trimmed(messages, room * _MARGIN, unit.message)
    return messages, notes + more


def _spare_parts(messages: list[Message], unit: _Unit) -> dict[Location, float]:
    """The sizes of the user's files and pasted texts. The user's newest words are never spare."""
    newest = newest_words(messages)
    sizes = {
        location: unit.part(part)
        for location, part in parts_of(messages)
        if messages[location.message].role == "user" and location.inner < 0
        if kind_of_part(part) in ATTACHMENTS or (isinstance(part, TextPart) and location.message not in newest)
    }
    return {location: size for location, size in sizes.items() if size > unit.stub}


def _without_parts(messages: list[Message], locations: list[Location], unit: _Unit) -> Outcome:
    """A file gets a placeholder. A text keeps its two ends around one, since the question is usually there."""
    texts = {
        location: shortened(part, unit.stub, unit.part)
        for location, part in parts_of(messages)
        if location in locations and isinstance(part, TextPart)
    }
    messages, notes = without_files(replaced(messages, texts), set(locations) - texts.keys(), _TOO_LARGE)
    return messages, notes + [Note("history-trimmed", path_of(at), "a long text was cut short") for at in texts]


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
    """Shortens or replaces each result, file and older text that could not fit even alone."""
    messages, notes = _with_short_results(messages, unit, room)
    spare = _spare_parts(messages, unit)
    # The API shrinks an image, so none has too many tokens.
    kinds = MEDIA - {"image"} if unit is _TOKENS else MEDIA
    giants = [
        location
        for location, part in parts_of(messages)
        if kind_of_part(part) in kinds or (isinstance(part, TextPart) and location in spare)
        if unit.part(part) > room
    ]
    messages, more = _without_parts(messages, giants, unit)
    return messages, notes + more
