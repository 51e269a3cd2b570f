"""One of the API's blocks as a part. What a part has no name for goes into its `extra`, so nothing is lost."""

import base64
from typing import Any

from weft_codec._api.kinds import FILE_TYPES, MEDIA, block_type
from weft_codec._json import Object, as_list, as_object, freeze, kind_of, without
from weft_codec._values.fields import keywords
from weft_codec._values.media import ANY_IMAGE, PLAIN_TEXT, essence
from weft_codec._values.parts import (
    FilePart,
    OpaquePart,
    Part,
    ReasoningPart,
    RedactedReasoningPart,
    SearchResultPart,
    TextPart,
    ToolCallPart,
    ToolResultPart,
)
from weft_codec._values.storage import loading, objects_in


def from_block(block: Object, path: str) -> Part:
    """Raises LoadError for a malformed block of a kind that has a part. `block` must be within the depth limit."""
    get: Any = block.get
    with loading(path):
        match kind_of(block):
            case "text":
                # The SDK adds `parsed_output` to its own objects, and the API would reject it.
                return TextPart(
                    _or_empty(get("text")), **keywords(block, "type", "text", "parsed_output", optional=("citations",))
                )
            case "thinking":
                rest = without(block, "type", "thinking", "signature")
                return ReasoningPart(_or_empty(get("thinking")), _or_empty(get("signature")), extra=rest)
            case "redacted_thinking":
                return RedactedReasoningPart(_or_empty(get("data")), extra=without(block, "type", "data"))
            case "tool_use":
                rest = keywords(block, "type", "id", "name", "input")
                return ToolCallPart(_or_empty(get("id")), _or_empty(get("name")), get("input"), **rest)
            case "tool_result":
                content = from_content(_as_blocks(get("content")), f"{path}.content", within_result=True)
                rest = keywords(block, "type", "tool_use_id", "content", "is_error")
                return ToolResultPart(_or_empty(get("tool_use_id")), content, get("is_error") or False, **rest)
            case "search_result":
                passages = from_content(get("content"), f"{path}.content")
                rest = _citable(block, "type", "source", "title", "content")
                return SearchResultPart(get("source"), get("title"), passages, **rest)
            case kind if kind in MEDIA and (file := _file(block)) is not None:
                return file
            case _:
                return OpaquePart(block)


def from_content(content: object, path: str, *, within_result: bool = False) -> Any:
    """A string as it is, or the parts of a list of blocks."""
    if isinstance(content, str):
        return content
    parts = []
    for place, block in objects_in(content, path):
        part = from_block(block, place)
        misplaced = isinstance(part, (ReasoningPart, RedactedReasoningPart, ToolCallPart, ToolResultPart))
        parts.append(OpaquePart(block) if within_result and misplaced else part)
    return parts


def _as_blocks(content: object) -> object:
    """A result's content, with whatever is no block as text."""
    if content is None or isinstance(content, str) or content == []:
        return content
    items = as_list(content) if any(map(kind_of, as_list(content))) else [content]
    return [item if kind_of(item) and items is content else _as_text_block(item) for item in items]


def _as_text_block(value: object) -> Object:
    return {"type": "text", "text": value if isinstance(value, str) else freeze(value, "content").text}


def _or_empty(value: Any) -> Any:
    """A missing string is damage that `encode` repairs."""
    return "" if value is None else value


def _citable(block: Object, *named: str, optional: tuple[str, ...] = ()) -> Object:
    setting = block.get("citations")
    if setting in ({"enabled": True}, {"enabled": False}):
        return {"citations": as_object(setting)["enabled"], **keywords(block, *named, "citations", optional=optional)}
    return keywords(block, *named, optional=optional)


def _file(block: Object) -> FilePart | None:
    """None where a `FilePart` would not give the same source back."""
    rest = _citable(block, "type", "source", optional=("title", "context"))
    unstated = ANY_IMAGE if block["type"] == "image" else min(FILE_TYPES[block["type"]])
    match block.get("source"):
        case {"type": "url", "url": str(url), **more} if url and not more:
            return FilePart(unstated, url=url, **rest)
        case {"type": "file", "file_id": str(file_id), **more} if file_id and not more:
            return FilePart(unstated, file_id=file_id, **rest)
        case {"type": str(form), "media_type": str(media_type), "data": str(text), **more} if not more:
            usual = (block_type(media_type), "text" if media_type == PLAIN_TEXT else "base64", essence(media_type))
            data = _bytes(form, text) if (block["type"], form, media_type) == usual else None
            return None if data is None else FilePart(media_type, data=data, **rest)
    return None


def _bytes(form: str, text: str) -> bytes | None:
    try:
        if form == "text":
            return text.encode("utf-8-sig" if text.startswith("\ufeff") else "utf-8")
        return base64.b64decode(text, validate=True)
    except ValueError:
        return None
