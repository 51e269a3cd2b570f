"""What stands between the SDK and its HTTP client: it sees signs of life, counts bytes, and bounds each wait."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator, Iterator
from contextlib import closing, suppress
from time import monotonic
from typing import Any

import httpx2

from weft_anthropic import _sdk
from weft_anthropic._call import CURRENT, Call, HaltError, OutOfTimeError
from weft_anthropic._line import LINE, Line
from weft_codec import decode_error

_SLICE = 128 * 1024
_MB = 1_000_000


class _Upload(httpx2.ByteStream):
    """A request's body in slices. The time that a slice took was no silence."""

    def __init__(self, content: bytes, call: Call, begin: Callable[[object], None] = lambda body: None) -> None:
        super().__init__(content)
        self._content, self._call, self._begin = content, call, begin

    def __iter__(self) -> Iterator[bytes]:
        self._begin(self)
        for at in range(0, len(self._content), _SLICE):
            began = monotonic()
            yield self._content[at : at + _SLICE]
            self._call.heard += monotonic() - began

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for piece in self:
            yield piece


class _Reply(httpx2.Response):
    """Counts its body once decompressed. An error's body ends where it grows long or breaks: its status says enough."""

    @classmethod
    def adopt(cls, response: httpx2.Response, call: Call, line: Line | None = None) -> None:
        response.__class__ = cls
        response.extensions = {**response.extensions, "weft": (call, line)}
        call.answered = response.is_success

    def _meter(self) -> tuple[Callable[[bytes], bytes], suppress]:
        call, succeeded, size = self.extensions["weft"][0], self.is_success, 0
        limit = 128 * _MB if succeeded and call.streams else _MB

        def counted(chunk: bytes) -> bytes:
            nonlocal size
            if size > limit:
                raise HaltError(f"The reply is larger than the limit of {limit // _MB} MB")
            if succeeded:
                call.heard = monotonic()
            size += len(chunk)
            return chunk

        return counted, suppress(*() if succeeded else (HaltError, httpx2.RequestError))

    def iter_bytes(self, chunk_size: int | None = None) -> Iterator[bytes]:
        counted, tolerance = self._meter()
        with tolerance:
            # With nothing to decompress, a layer can be spared.
            is_plain = not self.is_stream_consumed and "content-encoding" not in self.headers
            yield from map(counted, (self.iter_raw if is_plain else super().iter_bytes)(chunk_size))

    async def aiter_bytes(self, chunk_size: int | None = None) -> AsyncGenerator[bytes]:
        counted, tolerance = self._meter()
        with tolerance:
            chunks = super().aiter_bytes(chunk_size)
            try:
                async for chunk in chunks:
                    yield counted(chunk)
            except HaltError:
                await chunks.aclose()
                raise

    def close(self) -> None:
        line = self.extensions["weft"][1]
        if not self.is_closed and not line.is_inherited:
            line.hold(None)
            super().close()


class _Relayed(httpx2.SyncByteStream):
    """A body with no socket of its own. The thread that reads it closes it."""

    def __init__(self, body: Any, line: Line) -> None:
        self._body, self._line = body, line
        self._closable = body

    def __iter__(self) -> Iterator[bytes]:
        self._closable = chunks = self._line.relay(_read(self._body))
        return chunks

    def close(self) -> None:
        self._closable.close()


def _read(body: Any) -> Generator[bytes]:
    with closing(body):
        yield from body


def _advise(response: httpx2.Response, body: bytes) -> None:
    """The SDK would retry any 429, a spend cap too."""
    if response.status_code == 429 and not decode_error(429, body, response.headers).retryable:
        response.headers["x-should-retry"] = "false"


class _Proxy:
    def __init__(self, http: Any) -> None:
        self._http = http

    def __getattr__(self, name: str) -> Any:
        return getattr(self._http, name)


class AsyncWire(_Proxy):
    async def send(self, request: httpx2.Request, **keywords: Any) -> httpx2.Response:
        call = CURRENT.get()
        request.stream = _Upload(request.content, call)
        try:
            response: httpx2.Response = await self._http.send(request, **keywords)
        except asyncio.CancelledError:
            # To the SDK's span, a cancellation is no error.
            if call.is_late:
                raise OutOfTimeError("The call ran out of time") from None
            raise
        _Reply.adopt(response, call)
        request.extensions["timeout"]["read"] = None
        if not response.is_success:
            _advise(response, await response.aread())
        return response


class Wire(_Proxy):
    def send(self, request: httpx2.Request, **keywords: Any) -> httpx2.Response:
        line, http = LINE.get(), self._http
        line.check()
        url = request.url
        request.stream = _Upload(request.content, line.call, lambda body: line.hold(_sdk.stream_of(http, url, body)))
        request.extensions["sleep"] = line.sleep  # For the fake API's transport, which has no socket to shut.
        sending = self._sending(request, line, keywords)
        # Nothing can end a wait for a name, a connection or another transport, so those are left to a thread.
        [response] = sending if _sdk.has_idle_socket(http, url) else line.relay(sending)
        if not response.is_success:
            _advise(response, response.read())
        return response

    def _sending(self, request: httpx2.Request, line: Line, keywords: dict[str, Any]) -> Generator[httpx2.Response]:
        response = self._http.send(request, **keywords)
        _Reply.adopt(response, line.call, line)
        try:
            stream = response.extensions.get("network_stream")
            # Under HTTP/2 the socket carries other calls too.
            if hasattr(stream, "__dict__") and response.http_version.startswith("HTTP/1") and not response.is_closed:
                line.hold(stream)
            else:
                line.hold(None)
                response.stream = _Relayed(response.stream, line)
            yield response
        except GeneratorExit:
            response.close()
            raise
