"""Small valid inputs for each command."""

import json

REQUEST = {"model": "claude-sonnet-5", "max_tokens": 100, "messages": [{"role": "user", "content": "Héllo"}]}
CALL = {"type": "tool_use", "id": "toolu_1", "name": "echo", "input": {"message": "hé"}}
UNANSWERED = {
    **REQUEST,
    "tools": [{"name": "echo", "input_schema": {"type": "object"}}],
    "messages": [*REQUEST["messages"], {"role": "assistant", "content": [CALL]}, {"role": "user", "content": "Stop"}],
}
BATCH = [{"custom_id": "good", "params": REQUEST}, {"custom_id": "bad", "params": UNANSWERED}]
TRANSCRIPT = [
    {"role": "user", "content": [{"type": "text", "text": "Héllo"}]},
    {"role": "assistant", "content": [{"type": "tool_call", "id": "toolu_1", "name": "echo", "args": {"a": 1}}]},
    {"role": "tool", "content": [{"type": "tool_result", "call_id": "toolu_1", "name": "echo", "content": "1"}]},
]
REPLY = {
    "id": "msg_1",
    "type": "message",
    "role": "assistant",
    "model": "claude-sonnet-5",
    "content": [{"type": "text", "text": "Héllo"}, CALL],
    "stop_reason": "tool_use",
    "usage": {"input_tokens": 5, "output_tokens": 9},
}
EVENTS = [
    {"type": "message_start", "message": {**REPLY, "content": [], "stop_reason": None}},
    {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Hé"}},
    {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "llo"}},
    {"type": "content_block_stop", "index": 0},
    {"type": "content_block_start", "index": 1, "content_block": {**CALL, "input": {}}},
    {
        "type": "content_block_delta",
        "index": 1,
        "delta": {"type": "input_json_delta", "partial_json": '{"message":"hé"}'},
    },
    {"type": "content_block_stop", "index": 1},
    {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 9}},
    {"type": "message_stop"},
]


def pretty(value):
    return json.dumps(value, ensure_ascii=False, indent=2) + "\n"


def lines(values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)


def sse(events):
    return "".join(f"event: {event['type']}\ndata: {lines([event])}\n" for event in events)


def saying(text):
    return {**REQUEST, "messages": [{"role": "user", "content": text}]}


COMMANDS = {
    "encode": (["encode", "--model", "claude-sonnet-5"], pretty(TRANSCRIPT)),
    "decode-stream": (["decode"], sse(EVENTS)),
    "decode-lines": (["decode", "--events"], lines(EVENTS)),
    "decode-reply": (["decode"], pretty(REPLY)),
    "lint": (["lint"], pretty(UNANSWERED)),
    "lint-batch": (["lint", "--json"], lines(BATCH)),
    "fix": (["fix"], pretty(UNANSWERED)),
    "diff": (["diff", "request.json"], pretty(saying("Other"))),
}
"""The arguments that go before a file's name, and the text of a file that suits them."""
