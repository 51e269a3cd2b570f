"""The inverse of `encode`. What the values cannot say goes into `extra_body`, so that nothing is lost."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from types import MappingProxyType
from typing import Any, NamedTuple, TypeVar, get_args

import attrs

from weft_codec._api.bodies import checked_body
from weft_codec._api.kinds import blocks_of, may_be_paused
from weft_codec._api.versions import header, platform_of
from weft_codec._errors import LoadError
from weft_codec._json import Object, as_count, as_list, as_object, from_sdk, is_whole, kind_of, without
from weft_codec._values.borrowed import tool_fields
from weft_codec._values.from_wire import from_content
from weft_codec._values.messages import Message
from weft_codec._values.openai_shape import FROM_OPENAI, is_openai_message
from weft_codec._values.options import Options
from weft_codec._values.parts import ToolResultPart
from weft_codec._values.request import Display, Effort, ModelRequest, Thinking
from weft_codec._values.storage import loading, objects_in
from weft_codec._values.tools import ChoiceMode, ServerTool, Tool, ToolChoice

_Value = TypeVar("_Value", ModelRequest, Options)

_KEPT_HEADERS = ("anthropic-version", "anthropic-beta")
_OPTION_NAMES = MappingProxyType(
    {
        "max_tokens": "max_tokens",
        "temperature": "temperature",
        "top_p": "top_p",
        "stop_sequences": "stop",
        "context_management": "context_management",
    }
)
"""The keys of a body that are one option each."""
_READ_WHOLE = ("model", "messages", "system", "tools", "container", "stream", *_OPTION_NAMES)


class _Reading(NamedTuple):
    """One setting of a body as keywords of the request and of the options, and what of it they do not cover."""

    request: Object
    options: Object
    rest: object


def parse_request(
    body: object, *, headers: Mapping[str, str | Sequence[str]] | None = None, model: str | None = None
) -> tuple[ModelRequest, Options]:
    """The values that `encode` turns back into this body, however damaged its history is.

    `model` is for a body that names none. Of the headers, only the API version and the betas are kept, never a key.
    Raises LoadError for what is no request at all.
    """
    wire, _ = checked_body(_with_plain_blocks(body))
    options, request = _options(wire, headers or {}, model), _request(wire)
    extra_body = without(wire, *_READ_WHOLE, *_READERS)
    if wire.get("max_tokens") == 0 or is_whole(wire.get("max_tokens")):
        # As an option, zero is unset; on the wire it only fills the cache. A float is for `encode` to repair.
        extra_body["max_tokens"] = wire["max_tokens"]
    for key, read in _READERS.items():
        with loading(key):
            reading = read(wire)
        request, options = _with(request, key, **reading.request), _with(options, key, **reading.options)
        if reading.rest not in (None, {}):
            extra_body[key] = reading.rest
    return request, _with(options, "body", extra_body=extra_body)


def _with_plain_blocks(body: object) -> object:
    """A history that was kept for the SDK holds each reply's blocks as the SDK's objects."""

    def plain(message: object) -> object:
        blocks = as_list(as_object(message).get("content"))
        with loading("messages"):
            return {**as_object(message), "content": list(map(from_sdk, blocks))} if blocks else message

    messages = as_list(as_object(body).get("messages"))
    return {**as_object(body), "messages": list(map(plain, messages))} if messages else body


def _with(value: _Value, path: str, **changes: Any) -> _Value:
    """Fields are set a key of the body at a time, so that an error names its key."""
    with loading(path):
        return attrs.evolve(value, **changes)


def _options(wire: Object, headers: Mapping[str, object], model: str | None) -> Options:
    name = wire.get("model") or model
    if not name:
        raise LoadError("the body names no model; give one", path="model")
    with loading("model"):
        options = Options(name, platform=platform_of(wire))
    for key, option in _OPTION_NAMES.items():
        value = wire.get(key)
        options = _with(options, key, **{option: int(value) if key == "max_tokens" and is_whole(value) else value})
    kept = {key: value for key in _KEPT_HEADERS if (value := header(headers, key).strip())}
    return _with(options, "headers", extra_headers=kept)


def _request(wire: Object) -> ModelRequest:
    tools = [_tool(item, path) for path, item in objects_in(wire.get("tools"), "tools")]
    request = ModelRequest(_messages(wire), tools=tools)
    request = _with(request, "system", system=from_content(wire.get("system"), "system") or None)
    return _with(request, "container", container=wire.get("container"))


def _messages(wire: Object) -> list[Message]:
    messages = [_message(item, path) for path, item in objects_in(wire["messages"], "messages")]
    # A body has no mark for a paused turn, so a final turn that could be one is taken for one.
    turn = takewhile(lambda item: item["role"] == "assistant", reversed(wire["messages"]))
    last_turn = [block for item in turn for block in blocks_of(item.get("content"))]
    if last_turn and may_be_paused(last_turn, wire.get("tools")):
        messages[-1] = attrs.evolve(messages[-1], paused=True)
    return messages


def _message(item: Object, path: str) -> Message:
    role = item.get("role")
    if is_openai_message(item) or role == "tool":
        raise LoadError(FROM_OPENAI, path=path)
    if role not in ("user", "assistant", "system"):
        raise LoadError("must be 'user', 'assistant' or 'system'", path=f"{path}.role")
    content = from_content(item.get("content"), f"{path}.content")
    only_results = role == "user" and content and all(isinstance(part, ToolResultPart) for part in content)
    with loading(path):
        return Message(
            "tool" if only_results and not item.get("name") else role, content, extra=without(item, "role", "content")
        )


def _tool(item: Object, path: str) -> Tool | ServerTool:
    with loading(path):
        if kind_of(item) not in ("", "custom"):
            return ServerTool(item)
        return Tool(**tool_fields(item))


def _tool_choice(wire: Object) -> _Reading:
    given: Any = wire.get("tool_choice")
    mode = kind_of(given)
    # `encode` would take a choice among the tools of an MCP server for one without tools.
    if mode not in get_args(ChoiceMode) or (wire.get("mcp_servers") and not wire.get("tools")):
        return _Reading({}, {}, given)
    rest = _fields(given)
    choice = ToolChoice(given["type"], rest.pop("name", None) if mode == "tool" else None)
    sequential = rest.get("disable_parallel_tool_use") is True and mode != "none"
    if sequential or rest.get("disable_parallel_tool_use") is False:
        del rest["disable_parallel_tool_use"]
    # A plain `auto` is not sent, so the rest needs its own type.
    return _Reading({"tool_choice": choice, "sequential_tools": sequential}, {}, rest and {"type": mode, **rest})


def _thinking(wire: Object) -> _Reading:
    given = wire.get("thinking")
    kind, rest = kind_of(given), _fields(given)
    display = rest.pop("display") if rest.get("display") in get_args(Display) else None
    has_budget = kind != "adaptive" and as_count(rest.get("budget_tokens")) > 0
    budget = rest.pop("budget_tokens") if has_budget else None
    thinking: Thinking | bool
    if kind == "adaptive":
        thinking = Thinking(display=display) if display else True
    elif kind == "enabled" and budget:
        thinking = Thinking(budget=budget, display=display)
    elif kind == "disabled" and not rest:
        # With a rest it travels whole, since some models are sent no `thinking` for the rest to join.
        thinking = Thinking(level="off", budget=budget, display=display)
    else:
        return _Reading({}, {}, given)
    return _Reading({}, {"thinking": thinking}, rest)


def _output_config(wire: Object) -> _Reading:
    given = wire.get("output_config")
    if not isinstance(given, dict):
        return _Reading({}, {}, given)
    rest = {key: value for key, value in given.items() if value is not None}
    effort = rest.pop("effort") if rest.get("effort") in get_args(Effort) else None
    match rest.get("format"):
        case {"type": "json_schema", "schema": dict(schema), **more} if not more:
            return _Reading({"output_schema": schema}, {"effort": effort}, without(rest, "format"))
    return _Reading({}, {"effort": effort}, rest)


def _fields(setting: object) -> Object:
    """What a setting holds beside its type. A null is as good as absent."""
    return {key: value for key, value in as_object(setting).items() if key != "type" and value is not None}


_READERS = MappingProxyType({"tool_choice": _tool_choice, "thinking": _thinking, "output_config": _output_config})
