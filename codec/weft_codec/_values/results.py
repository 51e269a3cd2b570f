"""What a tool returns, as the content of a result."""

import dataclasses
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from types import NoneType
from typing import Any, get_args

import attrs

from weft_codec._api.kinds import BLOCK_KEYS, MEDIA
from weft_codec._errors import EncodeError, LoadError
from weft_codec._json import Object, as_list, as_object, canonical, freeze, kind_of, lenient_base64
from weft_codec._values.from_wire import from_block
from weft_codec._values.media import PLAIN_TEXT, sniffed_type
from weft_codec._values.parts import FilePart, Part, TextPart, ToolResultPart

_PARTS: tuple[type, ...] = get_args(Part)
_SCALARS = (str, int, float, NoneType)
_WRITTEN_AS_TEXT = ("isoformat", "total_seconds", "as_posix", "urn")
"""The marks of a date or a time, a duration, a path and a UUID. The codec imports none of their modules."""
_MCP_KINDS = ("text", "image", "audio", "resource", "resource_link")
_MCP_KEYS = frozenset({"type", "annotations", "meta", "_meta", "data", "mimeType", "mime_type", "resource"})
_MCP_ALIASES = {
    "is_error": "isError",
    "structured_content": "structuredContent",
    "result_type": "resultType",
    "meta": "_meta",
}
"""The keys of a `CallToolResult`, as `model_dump` spells them without `by_alias` and with it."""
_SOURCE_KEYS = {"base64": "data", "text": "data", "url": "url", "file": "file_id", "content": "content"}
"""For each type of a file's source, the key that it cannot be without."""


def read_result(value: Any) -> ToolResultPart:
    """A result that is still without its call's id and name. The value itself may say that the call failed."""
    if (whole := _as_whole_result(value)) is not None:
        return whole
    if result := _as_mcp_result(value):
        return ToolResultPart("", _mcp_content(result), bool(result.get("isError")))
    return ToolResultPart("", _content(value))


def from_foreign_block(block: Object, path: str) -> TextPart | FilePart | None:
    """A block of JSON, or MCP's content other than text. None for anything else."""
    if kind_of(block) == "json":
        return TextPart(_as_json(block["json"] if block.keys() == {"type", "json"} else block))
    is_resource = kind_of(block).startswith("resource") and _is_mcp_text(block)
    return _from_mcp(block, path) if is_resource or _is_mcp_file(block) else None


def _content(value: Any) -> Any:
    if isinstance(value, (str, *_PARTS)):
        return value
    if _is_list(value):
        return _from_items(list(value))
    part = _as_part(value, "content")
    return _as_json(value) if part is None or _is_text_block(value) else part


def _as_whole_result(value: object) -> ToolResultPart | None:
    """The SDK's toolsets return a whole `tool_result` block."""
    block = as_object(value)
    if kind_of(block) == "tool_result" and "tool_use_id" in block and BLOCK_KEYS["tool_result"].issuperset(block):
        with suppress(LoadError, TypeError):
            value = from_block(freeze(block, "content").thaw(), "content")
    return value if isinstance(value, ToolResultPart) else None


def _mcp_content(result: Object) -> str | list[TextPart | FilePart]:
    parts = [_from_mcp(item, f"content.content[{at}]") for at, item in enumerate(result["content"])]
    structured = result.get("structuredContent")
    if structured is None or any(_repeats(item["text"], structured) for item in result["content"] if "text" in item):
        return parts
    return [*parts, TextPart(_as_json(structured))] if parts else _as_json(structured)


def _repeats(text: str, structured: object) -> bool:
    """Whether the text is that same JSON, or the one value that MCP has wrapped in an object."""
    if text.strip() and structured == {"result": text}:
        return True
    try:
        value = json.loads(text)
        return canonical(_plain_data(structured)) in (canonical(value), canonical({"result": value}))
    except (ValueError, TypeError, RecursionError):
        return False


def _is_list(value: object) -> bool:
    """To iterate over what has keys or fields, such as a data frame or a dataclass, would give only half of it."""
    has_fields = _is_model(value) or dataclasses.is_dataclass(value) or attrs.has(type(value))
    has_names = has_fields or _is_named_tuple(value) or hasattr(value, "keys")
    return isinstance(value, Iterable) and not has_names and not isinstance(value, (Enum, bytes, bytearray, set))


def _is_named_tuple(value: object) -> bool:
    return hasattr(type(value), "_asdict")


def _from_items(items: list[Any]) -> str | list[Any]:
    if len(items) > 1 and all(isinstance(item, str) for item in items):
        # As several texts, a row would lose its empty cells and its edges.
        return _as_json(items)
    parts = [_as_part(item, f"content[{at}]") for at, item in enumerate(items)]
    read = [item if part is None else part for item, part in zip(items, parts, strict=True)]
    # Among other data, a dict that looks like a text block is data too.
    holds_part = any(part is not None and not _is_text_block(item) for item, part in zip(items, parts, strict=True))
    if holds_part or all(isinstance(item, (str, TextPart)) for item in read):
        return [item if isinstance(item, (str, *_PARTS)) else _as_json(item) for item in read]
    return _as_json(items)


def _as_part(value: Any, path: str) -> Any:
    """The part that a value stands for. None for plain data, even if it has a `type`."""
    if isinstance(value, _PARTS):
        return value
    if _is_mcp_content(value):
        return _from_mcp(_dumped(value), path)
    if _is_mcp_file(value):
        return _from_mcp(value, path)
    if not _is_block(value):
        return None
    try:
        return from_block(freeze(value, path).thaw(), path)
    except LoadError:
        return None


def _is_text_block(value: object) -> bool:
    return kind_of(value) == "text"


def _is_block(value: object) -> bool:
    """Whether it is one of the API's blocks, with the keys that such a block needs and no others."""
    block, kind = as_object(value), kind_of(value)
    if kind not in BLOCK_KEYS or not BLOCK_KEYS[kind].issuperset(block):
        return False
    if kind in MEDIA:
        return _SOURCE_KEYS.get(kind_of(block.get("source"))) in as_object(block.get("source"))
    if kind == "search_result":
        return bool(as_list(block.get("content"))) and all(map(_is_text_block, block["content"]))
    if kind == "browser_state":
        return isinstance(block.get("tabs"), list)
    return kind in ("text", "tool_reference") and isinstance(block.get("text", block.get("tool_name")), str)


def _is_model(value: object) -> bool:
    return hasattr(type(value), "model_dump")


def _is_mcp_content(value: object) -> bool:
    return (
        _is_model(value)
        and getattr(value, "type", None) in _MCP_KINDS
        and hasattr(value, "annotations")
        and hasattr(value, "meta")
    )


def _is_mcp_file(value: object) -> bool:
    """Whether it is MCP's content with bytes in it, as a dict."""
    item = as_object(value)
    if kind_of(item) not in _MCP_KINDS or not _MCP_KEYS.issuperset(item):
        return False
    if kind_of(item) == "resource":
        resource = as_object(item.get("resource"))
        return isinstance(resource.get("blob"), str) and "uri" in resource
    return kind_of(item) in ("image", "audio") and isinstance(item.get("data"), str) and bool(_media_type(item))


def _is_mcp_text(item: Object) -> bool:
    """Whether it is MCP's content without bytes in it, as a dict: a text, a link or a text resource."""
    if kind_of(item) == "resource":
        resource = as_object(item.get("resource"))
        return isinstance(resource.get("text"), str) and "uri" in resource
    return isinstance(item.get("text"), str) or (kind_of(item) == "resource_link" and "text" not in item)


def _as_mcp_result(value: Any) -> Object | None:
    """A `CallToolResult` as a dict. The names are those of version 2 of the `mcp` package, and of version 1."""
    if isinstance(value, dict):
        content = as_list(value.get("content"))
        is_content = all(_is_mcp_file(item) or _is_mcp_text(as_object(item)) for item in content)
        result = {_MCP_ALIASES.get(key, key): item for key, item in as_object(value).items()}
        is_result = result.keys() <= {"content", *_MCP_ALIASES.values()}
        return result if is_result and is_content and any(map(_is_mcp_file, content)) else None
    spellings = (("is_error", "structured_content"), ("isError", "structuredContent"))
    has_fields = _is_model(value) and any(all(hasattr(value, name) for name in names) for names in spellings)
    if has_fields and isinstance(getattr(value, "content", None), list) and all(map(_is_mcp_content, value.content)):
        return _dumped(value)
    return None


def _dumped(value: Any) -> Object:
    return dict(value.model_dump(mode="json", by_alias=True, exclude_none=True))


def _media_type(holder: Object) -> Any:
    return holder.get("mimeType") or holder.get("mime_type")


def _from_mcp(item: Object, path: str) -> TextPart | FilePart:
    """Bytes become a file, and a resource keeps its address."""
    resource = as_object(item.get("resource"))
    if "text" in item:
        return TextPart(item["text"])
    if isinstance(resource.get("text"), str):
        return TextPart(f"{resource['uri']}:\n{resource['text']}")
    if "data" not in item and "blob" not in resource:
        return TextPart(_as_json(item))
    try:
        data = lenient_base64((resource["blob"] if resource else item["data"]).encode())
    except ValueError:
        raise EncodeError("the data is not base64", rule="media-base64", path=path) from None
    # The SDK, too, reads a blob of no type as text.
    media_type = _media_type(resource or item) or sniffed_type(data) or PLAIN_TEXT
    title = None if media_type.startswith("image/") or not resource else str(resource["uri"])
    return FilePart(media_type, data=data, title=title)


def _as_json(value: object) -> str:
    try:
        return json.dumps(_plain_data(value), ensure_ascii=False)
    except TypeError as error:
        raise TypeError(f"content: {error}") from None
    except (ValueError, RecursionError) as error:
        raise EncodeError(f"cannot be written as JSON: {error}", rule="json-limits", path="content") from None


def _plain_data(value: Any) -> object:
    """JSON data. The `default` of `json.dumps` would not do, since it never sees a key."""
    if isinstance(value, dict):
        return {key if isinstance(key, _SCALARS) else _plain(key): _plain_data(item) for key, item in value.items()}
    if _is_named_tuple(value):
        return _plain_data(value._asdict())
    if isinstance(value, (list, tuple)):
        return [_plain_data(item) for item in value]
    return value if isinstance(value, _SCALARS) else _plain_data(_plain(value))


def _plain(value: Any) -> object:
    if _is_model(value):
        return value.model_dump(mode="json")
    if isinstance(value, Mapping):
        return dict(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Decimal) or any(hasattr(value, mark) for mark in _WRITTEN_AS_TEXT):
        return str(value)
    raise TypeError(f"must be a string, parts, JSON data or a pydantic object, not {type(value).__name__}")
