"""What a tool returns, as the content of a result."""

import dataclasses
import json
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any, get_args

from weft_codec._errors import EncodeError
from weft_codec._json import Object, as_object, lenient_base64
from weft_codec._values.parts import FilePart, Part, TextPart

_AS_THEY_ARE: tuple[type, ...] = (str, *get_args(Part))
_MCP_KINDS = ("text", "image", "audio", "resource", "resource_link")


def read_result(value: Any) -> tuple[Any, bool]:
    """The content, and whether the value itself says that the call failed."""
    if isinstance(value, _AS_THEY_ARE):
        return value, False
    if _is_mcp_result(value):
        result = _dumped(value)
        parts = [_from_mcp(item, f"content.content[{at}]") for at, item in enumerate(result["content"])]
        only_data = not parts and "structuredContent" in result
        return _as_json(result["structuredContent"]) if only_data else parts, bool(result.get("isError"))
    if isinstance(value, Iterable) and not (_is_model(value) or isinstance(value, (Mapping, bytes, bytearray, set))):
        value = [_from_mcp(_dumped(v), f"content[{at}]") if _is_mcp_content(v) else v for at, v in enumerate(value)]
        if all(isinstance(item, str) for item in value) or any(isinstance(item, _AS_THEY_ARE[1:]) for item in value):
            return [item if isinstance(item, _AS_THEY_ARE) else _as_json(item) for item in value], False
    return _as_json(value), False


def _is_model(value: object) -> bool:
    return hasattr(type(value), "model_dump")


def _is_mcp_content(value: object) -> bool:
    return (
        _is_model(value)
        and getattr(value, "type", None) in _MCP_KINDS
        and hasattr(value, "annotations")
        and hasattr(value, "meta")
    )


def _is_mcp_result(value: Any) -> bool:
    """The names are those of version 2 of the `mcp` package, and of version 1."""
    spellings = (("is_error", "structured_content"), ("isError", "structuredContent"))
    has_fields = _is_model(value) and any(all(hasattr(value, name) for name in names) for names in spellings)
    return has_fields and isinstance(getattr(value, "content", None), list) and all(map(_is_mcp_content, value.content))


def _dumped(value: Any) -> Any:
    return value.model_dump(mode="json", by_alias=True, exclude_none=True)


def _as_json(value: object) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, default=_plain)
    except TypeError as error:
        raise TypeError(f"content: {error}") from None
    except (ValueError, RecursionError) as error:
        raise EncodeError(f"cannot be written as JSON: {error}", rule="json-limits", path="content") from None


def _plain(value: Any) -> object:
    if _is_model(value):
        return value.model_dump(mode="json")
    if isinstance(value, Mapping):
        return dict(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Decimal) or hasattr(value, "isoformat"):
        return str(value)
    raise TypeError(f"must be a string, parts, JSON data or a pydantic object, not {type(value).__name__}")


def _from_mcp(item: Object, path: str) -> TextPart | FilePart:
    """Bytes become a file, and a resource keeps its address."""
    resource = as_object(item.get("resource"))
    if item["type"] == "text":
        return TextPart(item["text"])
    if "text" in resource:
        return TextPart(f"{resource['uri']}:\n{resource['text']}")
    if "data" not in item and "blob" not in resource:
        return TextPart(_as_json(item))
    media_type = (resource or item).get("mimeType", "application/octet-stream")
    try:
        data = lenient_base64((resource["blob"] if resource else item["data"]).encode())
    except ValueError:
        raise EncodeError("the data is not base64", rule="media-base64", path=path) from None
    return FilePart(media_type, data=data, title=None if media_type.startswith("image/") else resource.get("uri"))
