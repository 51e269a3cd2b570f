"""Plain lists of messages, as people save them."""

from typing import Any

from weft_codec._api.kinds import blocks_of, referenced_tools
from weft_codec._json import Object, as_object, kind_of

_ONLY_STORED = ("tool_call", "reasoning", "redacted_reasoning", "file", "opaque")


def _blocks(messages: list[Any]) -> list[Object]:
    return [block for message in messages for block in blocks_of(as_object(message).get("content"))]


def is_message_list(value: object) -> bool:
    return isinstance(value, list) and any({"role", "content"} <= as_object(item).keys() for item in value)


def is_stored_format(messages: list[Any]) -> bool:
    """Whether it holds a part that `dump_messages` writes and the API does not. OpenAI's `file` has no media type."""
    return any(kind_of(block) in _ONLY_STORED and "file" not in block for block in _blocks(messages))


def has_api_keys(messages: list[Any]) -> bool:
    """Whether it holds a key that the API reads and `load_messages` would pass over."""
    is_marked = any("cache_control" in block for block in _blocks(messages))
    return is_marked or any(as_object(item).keys() & {"name", "clear_at", "output_config"} for item in messages)


def body_around(messages: list[Any]) -> Object:
    """A request for them, in which nothing but the messages can be at fault."""
    names = dict.fromkeys(name for block in _blocks(messages) for name in referenced_tools(block))
    tools = [{"name": name, "input_schema": {"type": "object"}} for name in names]
    return {"max_tokens": 1, "container": "any", "tools": tools, "messages": messages}
