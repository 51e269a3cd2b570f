"""The API's events, and the finish that a reply made of them is expected to come to."""

import weft_codec as w
from tests.codec.values.samples import raised

HEAD = {"id": "msg_1", "type": "message", "role": "assistant", "model": "claude-sonnet-5"}
COUNTS = {"input_tokens": 10, "output_tokens": 5}
STOP = {"type": "message_stop"}

TEXT = {"type": "text", "text": ""}
THINKING = {"type": "thinking", "thinking": "", "signature": ""}
USE = {"type": "tool_use", "id": "toolu_1", "name": "echo", "input": {}}
SEARCH = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []}
FALLBACK = {"type": "fallback", "from": {"model": "claude-sonnet-5"}, "to": {"model": "claude-opus-5"}}


def body(*content, reason="end_turn", **fields):
    return {**HEAD, "content": list(content), "stop_reason": reason, "stop_sequence": None, "usage": COUNTS, **fields}


def begin(*content, reason=None, **fields):
    return {"type": "message_start", "message": body(*content, reason=reason, **fields)}


def start(index, content):
    return {"type": "content_block_start", "index": index, "content_block": content}


def delta(index, change):
    return {"type": "content_block_delta", "index": index, "delta": change}


def stop(index, **fields):
    return {"type": "content_block_stop", "index": index, **fields}


def block(index, content, *changes, **stop_fields):
    return [start(index, content), *(delta(index, change) for change in changes), stop(index, **stop_fields)]


def ending(reason="end_turn", **fields):
    return {"type": "message_delta", "delta": {"stop_reason": reason, "stop_sequence": None}, **fields}


def reply(*events, reason="end_turn"):
    return [begin(), *events, ending(reason), STOP]


def says(text):
    return {"type": "text_delta", "text": text}


def thinks(text):
    return {"type": "thinking_delta", "thinking": text}


def signs(signature):
    return {"type": "signature_delta", "signature": signature}


def argues(fragment):
    return {"type": "input_json_delta", "partial_json": fragment}


def call(args, id="toolu_1"):
    return w.ToolCallPart(id, "echo", args)


def fragment(index, args, id="toolu_1"):
    return w.ModelToolCallDelta(index, id, "echo", args)


def finish(*parts, reason="stop", **fields):
    message = w.Message("assistant", parts, paused=reason == "paused")
    usual = {"usage": w.Usage(10, 5), "raw_usage": COUNTS, "id": "msg_1", "model": "claude-sonnet-5"}
    return w.ModelFinish(reason, message=message, **usual | fields)


def decoded(events, encoded=None):
    return list(w.decode(events, encoded))


def failure(events):
    return raised(w.StreamError, decoded, events)


def facts(error):
    return str(error), error.retryable, error.type
