"""A server that rejects in the API's words and knows nothing of `lint`, and `Repair`'s loop without the SDK."""

import base64
import json
import struct
from typing import NamedTuple

import pytest

from weft_codec import StatusError, decode_error
from weft_codec._for_repair import Endpoint, Memory, Tries, read_rejection

MODEL = "claude-sonnet-4-6"
ASK = {"role": "user", "content": "Hi"}
CALL = {"role": "assistant", "content": [{"type": "tool_use", "id": "toolu_1", "name": "look", "input": {}}]}
CLEAN = {"model": MODEL, "max_tokens": 100, "messages": [ASK]}
DAMAGED = {**CLEAN, "messages": [ASK, CALL, {"role": "user", "content": "No, wait!"}]}


class Answer(NamedTuple):
    status: int
    body: object


class Server:
    """Each judge takes a body and its headers, and yields the API's message, or a whole `Answer`, for each fault."""

    error = StatusError

    def __init__(self, *judges, skip=()):
        self.judges, self.bodies, self.headers, self.notes = list(judges), [], [], []
        self.skip, self.memory, self.key, self.now = frozenset(skip), Memory(), "a key", 0
        self.reason = None

    def judge(self, body, headers):
        """None for a request that passes."""
        self.bodies.append(body)
        self.headers.append(headers)
        for fault in (fault for judge in self.judges for fault in judge(body, headers)):
            return fault if isinstance(fault, Answer) else Answer(400, error_body(fault))
        return None

    def call(self, body, is_count):
        tries = Tries(body, self.memory, self.now, skipped=self.skip, is_count=is_count)
        while answer := self.judge(json.loads(json.dumps(tries.sending.body)), tries.sending.headers):
            error = decode_error(*answer)
            if (rejection := read_rejection(error)) is None:
                raise error
            give_up = tries.rejected(rejection, Endpoint(), self.key)
            if not tries.caused_error:
                apps_error = error
            if give_up:
                self.reason = give_up.reason
                raise apps_error
        tries.passed()
        self.notes += tries.sending.notes

    def send(self, *messages, is_count=False, **settings):
        """The number of sends that it took."""
        before = len(self.bodies)
        self.call({**CLEAN, "messages": list(messages) or [ASK], **settings}, is_count)
        return len(self.bodies) - before

    def fails(self, *messages, **settings):
        """The words of the error that the app gets."""
        with pytest.raises(StatusError) as caught:
            self.send(*messages, **settings)
        return caught.value._wording

    @property
    def sent(self):
        return [block for _, block in blocks(self.bodies[-1])]


def error_body(message):
    return {"type": "error", "error": {"type": "invalid_request_error", "message": message}}


def blocks(body):
    """Each block with its path, as the API spells it."""
    for at, message in enumerate(body["messages"]):
        for index, block in enumerate([] if isinstance(message["content"], str) else message["content"]):
            yield f"messages.{at}.content.{index}", block
            for inner, item in enumerate(block["content"] if isinstance(block.get("content"), list) else []):
                yield f"messages.{at}.content.{index}.tool_result.content.{inner}", item


def unanswered(body, headers):
    answered = [block.get("tool_use_id") for _, block in blocks(body)]
    for path, block in blocks(body):
        if block["type"] == "tool_use" and block["id"] not in answered:
            yield f"{path[:10]}: `tool_use` ids were found without `tool_result` blocks immediately after: toolu_1."


def unsigned(body, headers):
    for path, block in blocks(body):
        if block["type"] == "thinking" and block.get("signature") not in ("good", "stale"):
            yield f"{path}: Invalid `signature` in `thinking` block"


def bad_pdfs(body, headers):
    for path, block in blocks(body):
        if block["type"] == "document" and b"bad" in base64.b64decode(block["source"]["data"]):
            yield f"{path}.pdf.source.base64.data: The PDF specified was not valid."


def always(*faults):
    return lambda body, headers: faults


def said(role, *content):
    return {"role": role, "content": [{"type": "text", "text": c} if isinstance(c, str) else c for c in content]}


def thinking(signature):
    return {"type": "thinking", "thinking": "Hm.", "signature": signature}


def file(kind, media_type, data):
    return {
        "type": kind,
        "source": {"type": "base64", "media_type": media_type, "data": base64.b64encode(data).decode()},
    }


def pdf(text):
    return file("document", "application/pdf", b"%PDF-1.7 " + text.encode())


def png(text="", media_type="image/png"):
    return file("image", media_type, b"\x89PNG\r\n\x1a\n" + text.encode())


def result(*content, **fields):
    return said("user", {"type": "tool_result", "tool_use_id": "toolu_1", "content": list(content), **fields})


def line(reason, kind="document"):
    return {"type": "text", "text": f"({kind} left out: {reason})"}


YES = said("assistant", "Yes.")


def stale(body, headers):
    drops = body.get("thinking", {}).get("block_binding") == {"prefix_mismatch_behavior": "drop_block"}
    if not (drops and "thinking-binding-controls" in headers.get("anthropic-beta", "")):
        for path, block in blocks(body):
            if block.get("signature") == "stale":
                yield f"{path}: Invalid `signature` in `thinking` block. The block is bound to a different conversation"


def extra(path, key):
    return lambda body, headers: [f"{path}: Extra inputs are not permitted"] if f'"{key}"' in json.dumps(body) else []


TOOL = {"name": "look", "input_schema": {"type": "object"}}


HI, OK = said("user", "Hi"), {"type": "text", "text": "ok"}


USE = CALL["content"][0]


SEARCH = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}


FOUND = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": [{"url": "https://a"}]}


CITED = {"type": "text", "text": "So.", "citations": [{"type": "web_search_result_location", "url": "https://a"}]}


MARKER = {"cache_control": {"type": "ephemeral"}}


def by(form, address):
    return {"type": "image", "source": {"type": form, "url" if form == "url" else "file_id": address}}


def shot(number, end=b"IEND"):
    header = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 2500, 9)
    return file("image", "image/png", header + str(number).encode() + end)


def replied(*content):
    return [HI, said("assistant", *content), HI]


def seen(*files):
    return [said("user", *files), YES, HI]


def corrupt(body, headers):
    return ["Could not process image" for _, block in blocks(body) if block in (shot("bad"), shot("bad", b""))]


UNREADABLE = "the API could not read it"
