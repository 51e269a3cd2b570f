"""An HTTP answer as steps that either the transport or the server can play, and the framing of events."""

import base64
import json
import struct
import zlib
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

Framing: TypeAlias = Literal["json", "sse", "bedrock"]

CONTENT_TYPES = {
    "json": "application/json",
    "sse": "text/event-stream",
    "bedrock": "application/vnd.amazon.eventstream",
}


class Pause(NamedTuple):
    seconds: float


class Reset:
    """The connection breaks."""


Step: TypeAlias = bytes | Pause | Reset


class Answer(NamedTuple):
    status: int
    headers: Mapping[str, str]
    steps: Iterable[Step]
    delay: float = 0
    """The silence before the headers."""


def json_answer(status: int, body: object, headers: Mapping[str, str] | None = None) -> Answer:
    return Answer(status, {"content-type": "application/json", **(headers or {})}, [json.dumps(body).encode()])


def error_body(kind: str, message: str) -> dict[str, Any]:
    return {"type": "error", "error": {"type": kind, "message": message}}


def rejection(message: str) -> Answer:
    return json_answer(400, error_body("invalid_request_error", message))


def frame(event: Mapping[str, Any], framing: Framing) -> bytes:
    data = json.dumps(event)
    if framing != "bedrock":
        return f"event: {event['type']}\ndata: {data}\n\n".encode()
    if event["type"] == "error":
        return _aws_frame("exception", event["error"]["type"], {"message": event["error"]["message"]})
    return _aws_frame("event", "chunk", {"bytes": base64.b64encode(data.encode()).decode()})


def _aws_frame(message_type: str, name: str, payload: object) -> bytes:
    """AWS's event stream: two lengths and their checksum, string headers, the payload, and a checksum of it all."""
    fields = {":message-type": message_type, f":{message_type}-type": name, ":content-type": "application/json"}
    headers = b"".join(
        struct.pack(f">B{len(key)}sBH{len(value)}s", len(key), key.encode(), 7, len(value), value.encode())
        for key, value in fields.items()
    )
    body = json.dumps(payload).encode()
    lengths = struct.pack(">II", len(headers) + len(body) + 16, len(headers))
    message = lengths + struct.pack(">I", zlib.crc32(lengths)) + headers + body
    return message + struct.pack(">I", zlib.crc32(message))
