"""The inverse of `encode`. What the values cannot say goes into `extra_body`, so that nothing is lost."""

from collections.abc import Mapping
from itertools import takewhile
from typing import Any, get_args

import attrs

from weft_codec._api.from_wire import from_content, keywords
from weft_codec._api.kinds import blocks_of, may_be_paused
from weft_codec._api.versions import header, platform_of
from weft_codec._errors import LoadError
from weft_codec._json import Object, as_count, as_object, as_text, kind_of, without
from weft_codec._toolkit.bodies import checked_body
from weft_codec._values.messages import Message
from weft_codec._values.options import Options
from weft_codec._values.parts import ToolResultPart
from weft_codec._values.request import Display, Effort, ModelRequest, Thinking
from weft_codec._values.storage import loading, objects_in
from weft_codec._values.tools import Mode, ServerTool, Tool, ToolChoice

_TOOL_OPTIONS = ("description", "strict", "defer_loading", "eager_input_streaming", "input_examples", "allowed_callers")
_SAME_NAME = ("temperature", "top_p", "context_management")
_MODELLED = (
    *("model", "messages", "system", "tools", "stream", "container", "stop_sequences", *_SAME_NAME),
    *("max_tokens", "thinking", "tool_choice", "output_config"),
)


def parse_request(
    body: object, *, headers: Mapping[str, str] | None = None, model: str | None = None
) -> tuple[ModelRequest, Options]:
    """The values that `encode` turns back into this body, however damaged its history is.

    `model` is for a body that names none. Of the headers, only the API version and the betas are kept, never a key.
    Raises LoadError for what is no request at all.
    """
    wire = checked_body(body, "body")
    name = wire.get("model") or model
    if not name:
        raise LoadError("the body names no model; give one", path="model")
    tools = [_tool(item, path) for path, item in objects_in(wire.get("tools"), "tools")]
    choice, other_choice = _tool_choice(wire.get("tool_choice"))
    thinking, other_thinking = _thinking(wire.get("thinking"))
    effort, schema, other_config = _output_config(wire.get("output_config"))
    max_tokens = wire.get("max_tokens")
    leftovers = {
        "tool_choice": other_choice,
        "thinking": other_thinking,
        "output_config": other_config,
        "max_tokens": 0 if max_tokens == 0 else None,
    }
    extra_body = without(wire, *_MODELLED) | {key: value for key, value in leftovers.items() if value not in (None, {})}
    kept = {key: header(headers or {}, key) for key in ("anthropic-version", "anthropic-beta")}
    messages, system = _messages(wire), from_content(wire.get("system"), "system")
    with loading("body"):
        request = ModelRequest(
            messages, system=system or "", tools=tools, output_schema=schema, container=wire.get("container"), **choice
        )
        return request, Options(
            name,
            max_tokens=max_tokens,
            stop=wire.get("stop_sequences"),
            thinking=thinking,
            effort=effort,
            extra_body=extra_body or None,
            extra_headers={key: value.strip() for key, value in kept.items() if value} or None,
            platform=platform_of(wire),
            **{key: wire[key] for key in _SAME_NAME if key in wire},
        )


def _messages(wire: Object) -> list[Message]:
    messages = [_message(item, path) for path, item in objects_in(wire["messages"], "messages")]
    turn = takewhile(lambda item: item["role"] == "assistant", reversed(wire["messages"]))
    last_turn = [block for item in turn for block in blocks_of(item.get("content"))]
    if last_turn and may_be_paused(last_turn, wire.get("tools")):
        messages[-1] = attrs.evolve(messages[-1], paused=True)
    return messages


def _message(item: Object, path: str) -> Message:
    role = item.get("role")
    if role not in ("user", "assistant", "system"):
        raise LoadError("must be 'user', 'assistant' or 'system'", path=f"{path}.role")
    content = from_content(item.get("content"), f"{path}.content")
    only_results = role == "user" and content and all(isinstance(part, ToolResultPart) for part in content)
    with loading(path):
        return Message("tool" if only_results else role, content, extra=without(item, "role", "content"))


def _tool(item: Object, path: str) -> Tool | ServerTool:
    with loading(path):
        if kind_of(item) not in ("", "custom"):
            return ServerTool(item)
        name: Any = item.get("name")
        rest = keywords(item, "name", "input_schema", optional=_TOOL_OPTIONS)
        return Tool(name, input_schema=item.get("input_schema"), **rest)


def _tool_choice(given: Any) -> tuple[Object, object]:
    """Keywords of the request, and what they do not cover. So too for the readers below."""
    mode, sequential = kind_of(given), as_object(given).get("disable_parallel_tool_use") is True
    if mode not in get_args(Mode):
        return {}, given
    with loading("tool_choice"):
        choice = ToolChoice(given["type"], given.get("name") if mode == "tool" else None)
    rest = without(given, "type", "name", "disable_parallel_tool_use")
    return {"tool_choice": choice, "sequential_tools": sequential}, rest and {"type": mode, **rest}


def _thinking(given: Any) -> tuple[Thinking | bool | None, object]:
    kind, budget = kind_of(given), as_count(as_object(given).get("budget_tokens"))
    if kind not in ("adaptive", "disabled") and not (kind == "enabled" and 0 < budget < 2**63):
        return None, given
    display = given["display"] if given.get("display") in get_args(Display) else None
    if kind == "disabled":
        # Nothing may go with it, so there is nothing to pass through.
        return Thinking(level="off", display=display, budget=budget if 0 < budget < 2**63 else None), None
    rest = without(given, "type", *(["budget_tokens"] if kind == "enabled" else []), *(["display"] if display else []))
    if kind == "enabled":
        return Thinking(budget=budget, display=display), rest
    return Thinking(display=display) if display else True, rest


def _output_config(given: Any) -> tuple[Effort | None, Object | None, object]:
    if not isinstance(given, dict):
        return None, None, given
    effort = given["effort"] if as_text(given.get("effort")) in get_args(Effort) else None
    schema = None
    match given.get("format"):
        case {"type": "json_schema", "schema": dict(found), **more} if not more:
            schema = found
    return effort, schema, without(given, *(["effort"] if effort else []), *([] if schema is None else ["format"]))
