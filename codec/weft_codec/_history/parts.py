"""Finding and replacing the parts of a transcript, those inside results too."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import attrs

from weft_codec._api.citations import SEARCH, Sources
from weft_codec._api.kinds import block_type
from weft_codec._api.to_wire import to_block
from weft_codec._json import kind_of
from weft_codec._values.media import essence, is_text, text_of
from weft_codec._values.messages import Message
from weft_codec._values.parts import FilePart, OpaquePart, Part, SearchResultPart, TextPart, ToolResultPart
from weft_codec._values.placeholders import missing, missing_file


class Location(NamedTuple):
    """Indexes into a transcript: of a message, of a part in it, and of a part inside that result."""

    message: int
    part: int = -1
    inner: int = -1


def path_of(location: Location) -> str:
    inside = "".join(f".content[{index}]" for index in (location.part, location.inner) if index >= 0)
    return f"messages[{location.message}]{inside}"


def parts_of(messages: Sequence[Message]) -> Iterator[tuple[Location, Part]]:
    for at, message in enumerate(messages):
        for index, part in enumerate(message.content):
            yield Location(at, index), part
            if type(part) is ToolResultPart and not isinstance(part.content, str):
                for inner, item in enumerate(part.content):
                    yield Location(at, index, inner), item


def kind_of_part(part: Part) -> str:
    """The kind of block that a file, a search result or an opaque part is sent as. Empty for any other."""
    if isinstance(part, FilePart):
        return "document" if is_text(part.media_type) else block_type(essence(part.media_type))
    if isinstance(part, OpaquePart):
        kind = kind_of(part.block)
        return "image" if kind in ("image_url", "input_image") else kind
    return "search_result" if isinstance(part, SearchResultPart) else ""


def last_reply(messages: Sequence[Message]) -> int:
    """The index of the last reply, or -1. A prefill or an empty message is no reply."""
    replies = [at for at, message in enumerate(messages) if message.role == "assistant" and message.content]
    if replies and replies[-1] == len(messages) - 1 and not messages[-1].paused:
        replies.pop()
    return replies[-1] if replies else -1


def placeholder_for(part: Part, why: str) -> TextPart:
    """The text that is sent in its place."""
    if isinstance(part, FilePart):
        text = missing_file(kind_of_part(part), part.url or part.file_id or "", part.title or "", why)
    elif isinstance(part, OpaquePart):
        text = missing(part.block | {"type": kind_of_part(part)}, why)
    else:
        text = missing(to_block(part), why)
    return TextPart(text, cache=getattr(part, "cache", False))


def replaced(messages: Sequence[Message], changes: Mapping[Location, Part]) -> list[Message]:
    """A message with no change stays the same object."""
    result = list(messages)
    for at in {location.message for location in changes}:
        parts = [changes.get(Location(at, index), part) for index, part in enumerate(messages[at].content)]
        for index, part in enumerate(parts):
            if isinstance(part, ToolResultPart) and not isinstance(part.content, str):
                inner = [changes.get(Location(at, index, n), item) for n, item in enumerate(part.content)]
                parts[index] = attrs.evolve(part, content=inner)  # type: ignore[arg-type]
        result[at] = attrs.evolve(messages[at], content=parts)
    return result


def without_stale_citations(messages: Sequence[Message], gone: set[Location]) -> dict[Location, Part]:
    """The changes that strip each citation whose source goes or moves up. `gone` names parts, or whole messages."""
    if not gone:
        return {}
    sources = Sources()
    changes: dict[Location, Part] = {}
    for location, part in parts_of(messages):
        kind = kind_of_part(part)
        if location in gone or Location(location.message) in gone:
            sources.lose(kind)
        elif kind:
            sources.keep(kind, part.block if isinstance(part, OpaquePart) and kind == SEARCH else {})
        elif sources.has_lost_any and type(part) is TextPart:
            if (kept := list(filter(sources.holds, part.citations))) != part.citations:
                changes[location] = attrs.evolve(part, citations=kept)
    return changes


def document_text(file: FilePart) -> str | None:
    """A text document under its title and its context. None for any other file."""
    text = None if file.data is None else text_of(file.media_type, file.data)
    return None if text is None else "\n".join(filter(None, (file.title, file.context, text)))
