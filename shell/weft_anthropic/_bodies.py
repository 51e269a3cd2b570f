"""Lets a middleware stand between a response's body and the SDK."""

from collections.abc import Iterator
from typing import Any

from weft_anthropic._sdk import http

_OF_THE_OLD_BODY = ("content-encoding", "content-length")


class EventResponse(http.Response):
    """Hands its stream straight to the SDK, which closes it. The usual way costs each event three more layers."""

    def iter_bytes(self, chunk_size: int | None = None) -> Iterator[bytes]:
        if chunk_size or self.is_stream_consumed or not isinstance(self.stream, http.SyncByteStream):
            return super().iter_bytes(chunk_size)
        self.is_stream_consumed = True
        return iter(self.stream)

    def aiter_bytes(self, chunk_size: int | None = None) -> Any:
        if chunk_size or self.is_stream_consumed or not isinstance(self.stream, http.AsyncByteStream):
            return super().aiter_bytes(chunk_size)
        self.is_stream_consumed = True
        return aiter(self.stream)


def replace_body(response: Any, kind: type[http.Response] = http.Response, **body: Any) -> http.Response:
    """Give the SDK's response another `content` or `stream`, which is not compressed."""
    old: http.Response = response.http_response
    headers = old.headers.copy()
    for name in _OF_THE_OLD_BODY:
        headers.pop(name, None)
    new = kind(
        old.status_code, headers=headers, request=old.request, extensions=old.extensions, history=old.history, **body
    )
    response.http_response = new
    return new
