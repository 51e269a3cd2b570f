"""Requests and options, sound on every model or wrong for some."""

import math
from typing import Any

from hypothesis import strategies as st

from weft_codec._api.versions import NEW_VERSION, OLD_VERSION
from weft_codec._json import Object
from weft_codec._values.fields import Cache
from weft_codec._values.messages import Message, assistant, user
from weft_codec._values.options import Options
from weft_codec._values.parts import FilePart, TextPart
from weft_codec._values.profiles import EFFORTS, ModelProfile
from weft_codec._values.request import ModelRequest, RequestParams, Thinking
from weft_codec._values.tools import ServerTool, Tool, ToolChoice
from weft_codec.strategies._basics import PDF, TOOL_NAMES, closed, names, words
from weft_codec.strategies._transcripts import LIFETIMES, ON_NEWEST_API, transcripts

_STRING = {"type": "string"}
_MODELS = [
    *("claude-sonnet-5", "claude-sonnet-4-6", "claude-haiku-4-5", "claude-fable-5-2", "claude-sonnet-5-5"),
    *("claude-opus-5", "claude-opus-4-5", "claude-3-5-haiku-latest", "a-gateway's-model"),
]
_SOUND_TOOLS: list[Tool | ServerTool] = [
    Tool(TOOL_NAMES[0], "Look something up.", {"type": "object", "properties": {"z": _STRING, "a": _STRING}}),
    Tool(TOOL_NAMES[1], "Run code.", closed(code=_STRING), strict=True, input_examples=[{"code": "1"}]),
    Tool(TOOL_NAMES[2], eager_input_streaming=True, allowed_callers=["direct"]),
    ServerTool({"type": "web_search_20250305", "name": "web_search"}),
]
_REPAIRABLE_TOOLS: list[Tool | ServerTool] = [
    Tool("files.read", "Half an emoji \ud83d", {"properties": {"path": _STRING}}, cache="1h"),
    Tool("either", "", {"anyOf": [closed(path=_STRING), closed(url=_STRING)]}, input_examples=[{"path": "a"}]),
    Tool("referred", "", {"$ref": "#/$defs/a", "$defs": {"a": closed(path=_STRING)}}),
    Tool("open", "", {"type": "object", "properties": {"path": _STRING}}, strict=True),
    Tool("dialect", "", {"type": "OBJECT", "properties": {"path": {"type": "str", "required": True}}}),
    Tool("odata", "", closed(**{"$filter": _STRING}), input_examples=[{"$filter": "a"}]),
    Tool("sized", "", closed(size={"type": ["string", "null"], "enum": ["s", None]}), strict=True),
    Tool("implied", "", closed(inner={"properties": {}}), strict=True),
    ServerTool({"type": "web_fetch_20250910", "name": "web_fetch", "allowed_domains": ["a"], "blocked_domains": ["b"]}),
    Tool("later", defer_loading=True, cache=True),
]
_CITED = FilePart("application/pdf", data=PDF, citations=True)
_REFUSED: list[Object] = [
    {"messages": []},
    {"messages": [user(_CITED, FilePart("application/pdf", data=PDF))]},
    {"messages": [user(_CITED)], "output_schema": closed()},
    {"messages": [user("Hi"), assistant("{")], "output_schema": closed()},
    {
        "messages": [user("Hi"), Message("system", [], extra={"output_config": {"effort": "low"}})],
        "thinking": Thinking(level="off"),
    },
    {"tools": [Tool("twice"), Tool("twice")]},
    {"tools": [Tool("scalar", "", _STRING)]},
    {"tools": [Tool("invalid", "", closed(a={"minimum": "none"}))]},
    {"tools": [Tool("infinite", "", closed(n={"maximum": math.inf}))]},
    {"tools": [Tool(f"strict_{number}", "", closed(), strict=True) for number in range(21)]},
    {"output_schema": closed(age={"type": "integer", "minimum": 0})},
    {"output_schema": closed(next={"$ref": "#"})},
    {"tool_choice": ToolChoice("tool", "absent")},
    {"params": RequestParams(stop=" ")},
    {"params": RequestParams(temperature=2), "thinking": Thinking(level="off")},
]

_any_thinking = st.builds(
    Thinking,
    level=st.sampled_from([None, "off", *EFFORTS]),
    budget=st.sampled_from([None, None, 10, 2048, 200_000]),
    display=st.sampled_from([None, "summarized"]),
)
_any_sampling = st.sampled_from([None, None, 0, 0.5, 0.99, 1])


@st.composite
def _requests(draw: st.DrawFn, damaged: bool) -> ModelRequest:
    on_offer = _SOUND_TOOLS + _REPAIRABLE_TOOLS if damaged else _SOUND_TOOLS
    tools = draw(st.lists(st.sampled_from(on_offer), unique=True, max_size=4))
    choices: list[ToolChoice | None] = [None, None, None]
    if tools or damaged:
        choices += [ToolChoice("none"), ToolChoice("auto")]
    if tools and damaged:
        choices.append(ToolChoice("any"))
    fields: Object = {
        "messages": draw(transcripts(damaged=damaged)),
        "system": draw(st.just("") | words | st.lists(words.map(TextPart), max_size=2)),
        "tools": tools,
        "tool_choice": draw(st.sampled_from(choices)),
        "sequential_tools": draw(st.booleans()),
        "params": RequestParams(max_tokens=draw(st.sampled_from([None, 8192])), stop=draw(st.none() | names)),
        "output_schema": draw(st.sampled_from([None, None, closed(answer=_STRING)])),
        "container": draw(st.sampled_from([None, None, "container_1"])),
    }
    if damaged:
        fields |= draw(st.fixed_dictionaries({}, optional=_DAMAGED_FIELDS))
        fields |= draw(st.sampled_from(_REFUSED)) if draw(st.integers(0, 4)) == 4 else {}
    return ModelRequest(**fields)


_DAMAGED_FIELDS: dict[str, st.SearchStrategy[Any]] = {
    "system": st.sampled_from([" ", ["", TextPart("Marked", cache="1h")]]),
    "thinking": _any_thinking,
    "params": st.builds(
        RequestParams,
        temperature=_any_sampling,
        top_p=_any_sampling,
        seed=st.none() | st.just(7),
        max_tokens=st.just(0),
    ),
}


def requests(*, damaged: bool = False) -> st.SearchStrategy[ModelRequest]:
    """A transcript with a system prompt, tools and settings."""
    return _requests(damaged)


def _prompt_caches(lifetimes: list[Cache]) -> list[Cache]:
    """The values of `prompt_cache` that suit. It takes three markers, and a long one cannot follow a short one."""
    if len(lifetimes) > 1:
        return [False]
    return [False, *lifetimes] if lifetimes else [False, True, "1h"]


@st.composite
def _options(draw: st.DrawFn, damaged: bool) -> Options:
    is_newest = not damaged and draw(ON_NEWEST_API)
    model = draw(st.sampled_from([m for m in _MODELS if not is_newest or ModelProfile.for_model(m).system_role]))
    clouds = [] if is_newest else ["bedrock", "bedrock-mantle", "vertex"]
    profile = ModelProfile.for_model(model)
    thinking = True if "adaptive" in profile.thinking_types else Thinking(budget=2048, display="summarized")
    fields: Object = {
        "model": model,
        "thinking": draw(st.sampled_from([None, thinking])),
        "effort": draw(st.sampled_from([None, *profile.efforts])),
        "temperature": draw(st.sampled_from([None, 1])),
        "prompt_cache": draw(st.sampled_from(_prompt_caches(draw(LIFETIMES)))),
        "context_management": draw(st.sampled_from([None, None, {"edits": [{"type": "compact_20260112"}]}])),
        "platform": draw(st.sampled_from(["anthropic", *clouds])),
    }
    if damaged:
        fields |= draw(st.fixed_dictionaries({}, optional=_DAMAGED_OPTIONS))
        fields |= draw(st.sampled_from(_CLASHES)) if draw(st.integers(0, 2)) == 2 else {}
    return Options(**fields)


# These are wrong only together, so separate draws would seldom meet them.
_CLASHES: list[Object] = [
    {"model": "claude-sonnet-5-5", "thinking": False, "effort": "max"},
    {"model": "claude-fable-5-2", "thinking": False},
    {"model": "claude-haiku-4-5", "thinking": None, "temperature": 0.5, "top_p": 0.5},
]
_DAMAGED_OPTIONS: dict[str, st.SearchStrategy[Any]] = {
    "thinking": st.booleans() | _any_thinking,
    "effort": st.sampled_from(EFFORTS),
    "temperature": _any_sampling,
    "top_p": _any_sampling,
    "context_management": st.just({"edits": [{"type": "clear_thinking_20251015"}]}),
    "max_tokens": st.sampled_from([20_000, 2000, 1_000_000]),
    "extra_headers": st.sampled_from(
        [
            {"Anthropic-Version": NEW_VERSION},
            {"anthropic-version": OLD_VERSION},
            {"anthropic-beta": "interleaved-thinking-2025-05-14"},
        ]
    ),
}


def options(*, damaged: bool = False) -> st.SearchStrategy[Options]:
    """A model of any generation, on any platform. Damaged options ask for what the model may not take."""
    return _options(damaged)
