"""The requests and replies that the benchmarks use, and the server that plays them from another process."""

import json
import random
import struct
import subprocess
import sys
from contextlib import contextmanager
from functools import cache, lru_cache

import attrs

from weft_codec import (
    FilePart,
    Message,
    ModelRequest,
    Options,
    ReasoningPart,
    Tool,
    ToolCallPart,
    assistant,
    decode_message,
    dump_messages,
    encode,
    load_messages,
    tool_results,
    user,
)

MODEL = "claude-sonnet-5"
BINDING = "claude-fable-5-2"
SENTENCE = "The quick brown fox jumps over the lazy dog, and then it does so once more. "


def _events(block, deltas, stop_reason):
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": MODEL, "content": []}
    return [
        {"type": "message_start", "message": {**message, "usage": {"input_tokens": 10, "output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": len(deltas)}},
        {"type": "message_stop"},
    ]


def text_events(count):
    return _events({"type": "text", "text": ""}, [{"type": "text_delta", "text": " word"}] * count, "end_turn")


def argument_events(size):
    text = json.dumps({"rows": [{"id": 10_000 + row % 90_000, "name": "a row"} for row in range(size // 32)]})
    deltas = [{"type": "input_json_delta", "partial_json": text[at : at + 20]} for at in range(0, len(text), 20)]
    return _events({"type": "tool_use", "id": "toolu_1", "name": "tool_0", "input": {}}, deltas, "tool_use")


def request(messages=1, tools=0):
    """An agent's history: a question, a call, its result and an answer, over and over, ending in a question."""
    schema = {
        "type": "object",
        "properties": {name: {"type": "string", "description": SENTENCE} for name in ("path", "query", "mode")},
        "required": ["path"],
    }
    history = []
    for turn in range(messages // 4):
        call = ToolCallPart(f"toolu_{turn}", f"tool_{turn % tools}", {"path": f"src/{turn}.py", "query": "fox"})
        history += [
            user(SENTENCE),
            assistant(SENTENCE, call),
            tool_results(call.result(SENTENCE * 5)),
            assistant(SENTENCE * 3),
        ]
    offered = [Tool(f"tool_{number}", SENTENCE, schema) for number in range(tools)]
    return ModelRequest([*history[1:], user(SENTENCE)], tools=offered)


def thinking_events(count):
    """A reply that begins with thinking, so that the client must fingerprint it."""
    start, *rest = text_events(count)
    block = {"type": "thinking", "thinking": SENTENCE * 3, "signature": "c2ln" * 100}
    thought = [
        {"type": "content_block_start", "index": 1, "content_block": block},
        {"type": "content_block_stop", "index": 1},
    ]
    return [start, *thought, *rest]


def screenshot(number):
    header = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 1280, 800)
    return FilePart("image/png", data=header + random.Random(number).randbytes(1_000_000))


@lru_cache(maxsize=1)
def growing(start, turns, *, thinks=False, screenshots=False):
    """The requests of an agent's successive turns, from the one with `start` messages. Thinking is truly bound."""
    first, options = request(tools=30), Options(BINDING if thinks else MODEL)
    messages, requests, encoded = list(first.messages), [], None
    for turn in range(start // 2 + turns):
        requests.append(attrs.evolve(first, messages=messages))
        encoded = encode(requests[-1], options, previous=encoded)
        content = [{"type": "thinking", "thinking": SENTENCE * 3, "signature": f"{turn:04}" * 100}] * thinks
        call = {"type": "tool_use", "id": f"toolu_{turn}", "name": "tool_0", "input": {"path": f"src/{turn}.py"}}
        reply = {"content": [*content, {"type": "text", "text": SENTENCE}, call], "stop_reason": "tool_use"}
        finish = decode_message(reply, encoded)
        messages += [
            finish.message,
            tool_results(finish.tool_calls[0].result(screenshot(turn) if screenshots else SENTENCE * 5)),
        ]
    return requests[start // 2 :]


def afresh(given, turns):
    """Equal requests that share no message, as when each turn loads the conversation from a store."""
    return [attrs.evolve(given, messages=load_messages(dump_messages(given.messages))) for _ in range(turns)]


def _stale(*parts):
    return Message("assistant", [ReasoningPart(SENTENCE * 3, "signature"), *parts], fingerprint="of.another")


def damaged(messages):
    """An agent's history in which each exchange has stale thinking and one more fault."""
    history = []
    for turn in range(messages // 4):
        fault = ("foreign id", "lost result", "orphan", "half an emoji", "blank reply")[turn % 5]
        call = ToolCallPart(f"call:{turn}" if fault == "foreign id" else f"toolu_{turn}", "read", {"path": "a.py"})
        output = SENTENCE * 5 + ("\ud83d" if fault == "half an emoji" else "")
        history += [
            _stale(SENTENCE) if fault == "orphan" else _stale(SENTENCE, call),
            user("Stop.") if fault == "lost result" else tool_results(call.result(output)),
            assistant(" " if fault == "blank reply" else SENTENCE * 3),
            user(SENTENCE),
        ]
    return ModelRequest(history)


def wrecked(messages):
    """Faults and next to nothing else: thirteen notes for each five messages."""
    call = ToolCallPart("call:1", "files.read", {"path": "a"})
    exchange = [
        _stale("", call, call),
        user("Wait \ud83d"),
        tool_results(call.result("")),
        assistant(" "),
        tool_results(call.result("Late")),
    ]
    return ModelRequest(exchange * (messages // 5))


@contextmanager
def server():
    """Yields a URL. Under it, /text/N and /paced/N stream N deltas, /arguments/N N bytes; /cut/N breaks after N."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", __name__], **pipes) as process:
        yield process.stdout.readline().strip()


if __name__ == "__main__":
    from weft_anthropic.testing._server import Server
    from weft_anthropic.testing._wire import Answer, Pause, Reset, frame

    @cache
    def answer(path):
        _, kind, size, *_ = path.split("/")
        make = {"arguments": argument_events, "thinking": thinking_events}.get(kind, text_events)
        steps = [frame(event, "sse") for event in make(int(size))]
        if kind == "paced":
            steps = [step for event in steps for step in (Pause(0.001), event)]
        return Answer(200, {"content-type": "text/event-stream"}, [*steps[:-3], Reset()] if kind == "cut" else steps)

    def respond(path, headers, body):
        if "x-rejects-blanks" in headers and b'"text":""' in body:
            error = {"type": "invalid_request_error", "message": "messages: text content blocks must be non-empty"}
            return Answer(400, {"content-type": "application/json"}, [json.dumps({"error": error}).encode()])
        return answer(path)

    with Server(respond).running() as url:
        print(url, flush=True)
        sys.stdin.read()
