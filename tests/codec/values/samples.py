"""For each kind of value: the keywords that it needs, and a second choice for every keyword that it takes."""

import pytest

import weft_codec as w

CALL = w.ToolCallPart("toolu_1", "echo", {"message": "hi"})
EXTRA = {"extra": {"new": [1]}}
CACHE = {"cache": "1h"}
SAMPLING = {"temperature": 0.5, "top_p": 0.9, "max_tokens": 7, "stop": ("END",)}

SAMPLES = {
    w.TextPart: ({"text": "a"}, {"text": "b", "citations": [{"cited_text": "c"}], **CACHE, **EXTRA}),
    w.ReasoningPart: ({"text": "a"}, {"text": "b", "signature": "s", **EXTRA}),
    w.RedactedReasoningPart: ({"data": "a"}, {"data": "b", **EXTRA}),
    w.ToolCallPart: (
        {"id": "a", "name": "n", "args": {}},
        {"id": "b", "name": "m", "args": {"x": [1]}, "signature": "s", **CACHE, **EXTRA},
    ),
    w.ToolResultPart: (
        {"call_id": "a", "content": "x"},
        {"call_id": "b", "content": (w.TextPart("x"),), "is_error": True, "name": "n", **CACHE, **EXTRA},
    ),
    w.FilePart: (
        {"media_type": "image/png", "data": b"a"},
        {"media_type": "text/plain", "data": b"b", "title": "t", "context": "c", "citations": False, **CACHE, **EXTRA},
    ),
    w.SearchResultPart: (
        {"source": "a", "title": "t", "content": ()},
        {"source": "b", "title": "u", "content": (w.TextPart("x"),), "citations": True, **CACHE, **EXTRA},
    ),
    w.OpaquePart: ({"block": {"type": "a"}}, {"block": {"type": "b", "x": [1]}, **CACHE}),
    w.Message: ({"role": "user", "content": ()}, {"role": "assistant", "content": (CALL,), "paused": True, **EXTRA}),
    w.Tool: (
        {"name": "a"},
        {"name": "b", "description": "d", "input_schema": {"required": ["x"]}, "strict": True, "defer_loading": True}
        | {"eager_input_streaming": False, "input_examples": [{"x": 1}], "allowed_callers": ("direct",)}
        | CACHE
        | EXTRA,
    ),
    w.ServerTool: ({"definition": {"type": "a"}}, {"definition": {"type": "b", "x": [1]}, **CACHE}),
    w.ToolChoice: ({"mode": "tool", "name": "a"}, {"name": "b"}),
    w.Thinking: ({}, {"level": "low", "budget": 2000, "display": "omitted"}),
    w.RequestParams: ({}, {**SAMPLING, "seed": -1}),
    w.ModelRequest: (
        {"messages": ()},
        {"messages": (w.user("a"),), "system": "s", "tools": (w.Tool("t"),), "thinking": w.Thinking(), "effort": "low"}
        | {"tool_choice": w.ToolChoice(), "sequential_tools": True, "params": w.RequestParams(seed=1)}
        | {"output_schema": {"required": ["x"]}, "container": {"skills": [{}]}},
    ),
    w.Options: (
        {"model": "a"},
        {"model": "b", **SAMPLING, "thinking": False, "effort": "max", "prompt_cache": "5m", "platform": "vertex"}
        | {"context_management": {"edits": [{}]}, "extra_body": {"x": [1]}, "extra_headers": {"x-a": "b"}}
        | {"repair": "off", "profile": w.ModelProfile()},
    ),
    w.ModelProfile: (
        {},
        {"thinking_types": ("enabled",), "efforts": (), "high_effort_needs_thinking": True, "thinking_limits": True}
        | {"binds_thinking": True, "forced_tool": False, "prefill": False, "sampling": "one", "system_role": None}
        | {"bedrock_needs_pin": False, "max_output": 1, "context_window": 2},
    ),
    w.Note: ({"rule": "text-empty", "path": "a", "detail": "b"}, {"rule": "seed-dropped", "path": "c", "detail": "d"}),
    w.Usage: (
        {},
        {"input_tokens": 1, "output_tokens": 2, "cached_input_tokens": 3, "cache_write_tokens": 4}
        | {"cache_write_1h_tokens": 5, "reasoning_tokens": 6, "web_search_requests": 7},
    ),
    w.ModelTextDelta: ({"text": "a"}, {"text": "b", "index": 1}),
    w.ModelReasoningDelta: ({"text": "a"}, {"text": "b", "signature": "s", "index": 1}),
    w.ModelToolCallDelta: (
        {"index": 0, "id": "a", "name": "n", "args": ""},
        {"index": 1, "id": "b", "name": "m", "args": "{"},
    ),
    w.ModelServerBlock: ({"index": 0, "block": {"type": "a"}}, {"index": 1, "block": {"type": "b", "x": [1]}}),
    w.ModelToolCall: ({"call": CALL}, {"call": w.ToolCallPart("b", "m", {})}),
    w.CutCall: ({"id": "a", "name": "n", "args": ""}, {"id": "b", "name": "m", "args": "{"}),
    w.PartialReply: ({}, {"message": w.assistant("a"), "usage": w.Usage(1)}),
    w.ModelFinish: (
        {"reason": "stop", "raw": "end_turn", "text": ""},
        {"reason": "other", "raw": "new", "usage": w.Usage(1), "message": w.assistant("a"), "text": "b", **EXTRA}
        | {"cut_calls": (w.CutCall("a", "n", "{"),), "notes": (w.Note("seed-dropped", "a", "b"),), "id": "msg_1"}
        | {"raw_usage": {"iterations": [{}]}, "request_id": "req_1", "model": "m", "stop_details": {"x": [1]}}
        | {"container": "container_1"},
    ),
}


def build(kind, **keywords):
    return kind(**SAMPLES[kind][0] | keywords)


def nested(depth):
    value = {}
    for _ in range(depth - 1):
        value = {"a": value}
    return value


def raised(kind, function, *args, **keywords):
    """The error that the call raises, which must be of exactly this class."""
    with pytest.raises(kind) as caught:
        function(*args, **keywords)
    assert type(caught.value) is kind
    return caught.value


def label(value):
    """A short test id."""
    return getattr(value, "__name__", None)
