"""Sees from its bytes whether a stream came whole, without parsing its events."""

import re

STREAM_CUT = "stream-cut"
"""The id of this check."""

_MARKS = re.compile(
    rb"""
    event: [ ]? (?P<name> message_start | message_delta | error ) (?= [\r\n] )
    | (?P<stop> "stop_reason" \s{0,9} : \s{0,9} " )
    | \n \r? \n | \r \r
    """,
    re.VERBOSE,
)
"""Inside a JSON string, a line break and a quotation mark are escaped, so no text can pass for one of these."""
_LONGEST_MARK = 40


class CutDetector:
    def __init__(self) -> None:
        self._seen: set[bytes] = set()
        self._open: list[bytes] = []
        """The marks of the event that is still to end. The SDK drops an event that no blank line follows."""
        self._tail = b""

    @property
    def is_whole(self) -> bool:
        """An `error` event counts, since the SDK raises for it."""
        has_ended = b"message_delta" in self._seen or b"stop_reason" in self._seen
        return b"error" in self._seen or (b"message_start" in self._seen and has_ended)

    def feed(self, chunk: bytes) -> None:
        data, end = self._tail + chunk, 0
        if self._open or b"message_" in data or b"error" in data:
            for mark in _MARKS.finditer(data):
                end = mark.end()
                if mark["name"]:
                    self._open.append(mark["name"])
                elif not mark["stop"]:
                    self._seen.update(self._open)
                    self._open = []
                elif b"message_start" in self._open:
                    self._open.append(b"stop_reason")
        self._tail = data[max(end, len(data) - _LONGEST_MARK) :]
