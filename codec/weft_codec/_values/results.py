"""What a tool returns, as the content of a result."""

import base64
import json
from collections.abc import Iterable, Mapping
from typing import Any, get_args

from weft_codec._errors import EncodeError
from weft_codec._json import Object, as_object
from weft_codec._values.parts import FilePart, Part, TextPart

_AS_THEY_ARE: tuple[type, ...] = (str, *get_args(Part))


def read_result(value: Any) -> tuple[Any, bool]:
    """The content, and whether the value itself says that the call failed."""
    if isinstance(value, _AS_THEY_ARE):
        return value, False
    if _is_model(value) and any(hasattr(value, name) for name in ("structured_content", "structuredContent")):
        result = value.model_dump(mode="json", by_alias=True, exclude_none=True)
        parts = [_from_mcp(item, f"content.content[{at}]") for at, item in enumerate(result.get("content", ()))]
        only_data = not parts and "structuredContent" in result
        return _as_json(result["structuredContent"]) if only_data else parts, bool(result.get("isError"))
    if isinstance(value, Iterable) and not (_is_model(value) or isinstance(value, (Mapping, bytes, bytearray, set))):
        value = list(value)
        if all(isinstance(item, str) for item in value) or any(isinstance(item, _AS_THEY_ARE[1:]) for item in value):
            return [item if isinstance(item, _AS_THEY_ARE) else _as_json(item) for item in value], False
    return _as_json(value), False


def _is_model(value: object) -> bool:
    return hasattr(type(value), "model_dump")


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
        data = base64.b64decode(resource["blob"] if resource else item["data"])
    except ValueError:
        raise EncodeError("the data is not base64", rule="media-base64", path=path) from None
    return FilePart(media_type, data=data, title=None if media_type.startswith("image/") else resource.get("uri"))
