"""The files that the commands take: JSON, JSON lines and saved event streams."""

import codecs
import json
import re
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import chain
from typing import Any

from weft_codec._for_shell import MAX_BODY_DEPTH, MAX_MESSAGES, is_deeper, is_error

_MAX_BYTES = 128_000_000
_TOO_DEEP = "nests deeper than the limit of 128 levels"

_VALUE = re.compile(r"\S")
_LINE = re.compile(r"(?=.)(?P<label>[^\S\n]*+data:)?(?P<data>.+|)")
_scan = json.JSONDecoder().raw_decode


class UnreadableError(Exception):
    """A file is not what a command needs."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(f"{label(name)}: {cause}")
        self.cause = cause


class BadJsonError(UnreadableError):
    """A file's text is not JSON. At the end of a saved stream, that means the stream broke off."""

    def __init__(self, name: str, cause: str, start: int) -> None:
        super().__init__(name, cause)
        self.start = start
        """Where in the text the broken value begins."""


def label(name: str) -> str:
    return "standard input" if name == "-" else name


def read_text(name: str) -> str:
    if name == "-" and sys.stdin is None:
        raise UnreadableError(name, "is closed")
    try:
        with nullcontext(sys.stdin.buffer) if name == "-" else open(name, "rb") as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise UnreadableError(name, "is larger than the limit of 128 MB")
        # This leaves out a last character that was cut in two, as it is in a log that is still being written.
        text = codecs.getincrementaldecoder(json.detect_encoding(data))().decode(data)
    except OSError as error:
        raise UnreadableError(name, error.strerror or "cannot be read") from None
    except UnicodeDecodeError as error:
        raise UnreadableError(name, f"is not {error.encoding} text, at byte {error.start}; save it as UTF-8") from None
    if not text.strip():
        raise UnreadableError(name, "is empty")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def documents(text: str, name: str, offset: int = 0) -> Iterator[tuple[int, Any]]:
    """Each JSON value in the text from `offset` on, with the line that it starts on."""
    line, counted, end = 1, 0, offset
    while found := _VALUE.search(text, end):
        start = found.start()
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, end = _scan(text, start)
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            raise BadJsonError(name, f"is not JSON: {error.msg.removesuffix(' at')} at {place}", start) from None
        except RecursionError:
            raise UnreadableError(name, _TOO_DEEP) from None
        except ValueError:
            raise UnreadableError(name, f"holds a number with too many digits, from line {line}") from None
        _check_limits(value, name)
        yield line, value


def _check_limits(value: Any, name: str) -> None:
    check_count(value.get("messages") if isinstance(value, dict) else None, name)
    if is_deeper(value, MAX_BODY_DEPTH):
        raise UnreadableError(name, _TOO_DEEP)


def check_count(messages: object, name: str) -> None:
    if isinstance(messages, list) and len(messages) > MAX_MESSAGES:
        raise UnreadableError(name, f"holds more than the limit of {MAX_MESSAGES:,} messages")


def read_document(name: str) -> Any:
    values = documents(read_text(name), name)
    _, value = next(values)
    for line, _ in values:
        raise UnreadableError(name, f"must hold one JSON value, and another starts on line {line}")
    return value


def read_events(name: str) -> Iterator[Any]:
    """The events in a saved stream, in JSON lines or in a JSON list, or the one event that holds a plain reply."""
    text = read_text(name)
    values = documents(text if text.lstrip().startswith(("{", "[")) else _stream_data(text), name)
    try:
        _, first = next(values, (0, None))
    except BadJsonError as error:
        raise UnreadableError(name, error.cause) from None
    events = first if isinstance(first, list) and first else [first]
    if not isinstance(events[0], dict) or not (
        "type" in events[0] or "stop_reason" in events[0] or is_error(events[0])
    ):
        raise UnreadableError(name, "is no event stream and no reply")
    for event in chain(events, (value for _, value in values)):
        is_reply = isinstance(event, dict) and event.get("type", "message") == "message" and not is_error(event)
        yield {"type": "message_start", "message": event} if is_reply else event


def _stream_data(text: str) -> str:
    """A saved stream with all but its data blanked, so that an error's line and column are the file's."""
    return _LINE.sub(lambda line: " " * len(line["label"]) + line["data"] if line["label"] else "", text)
