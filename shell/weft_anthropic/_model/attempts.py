"""The innermost middleware of a model's client. It sees each attempt and each byte, for the clocks and the limits."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Any

import anthropic
import httpx2

from weft_anthropic._bodies import EventResponse, replace_body
from weft_anthropic._model.call import MARGIN, Call, HaltError, current_call
from weft_anthropic._model.delays import shortest_delay
from weft_anthropic._model.error_origin import is_of_the_exchange
from weft_anthropic._model.waits import WAITING, watch_connection
from weft_anthropic._retries import retryable
from weft_anthropic._sdk import ModelMiddleware, is_opaque

_MB = 1_000_000
_ERRORS: dict[int, type[anthropic.APIStatusError]] = {429: anthropic.RateLimitError, 529: anthropic.OverloadedError}


class Attempts(ModelMiddleware):
    def __init__(self, max_retries: int) -> None:
        self._max_retries = max_retries

    def handle(self, request: anthropic.APIRequest, call_next: anthropic.CallNext) -> Any:
        with _attempt() as call:
            call.limit_the_sdks_waits()
            token = WAITING.set(call)
            try:
                response = call_next(request)
            finally:
                WAITING.reset(token)
        original = response.http_response
        call.responses.append(original)
        watch_connection(original)
        # The transport looks this up again for the body, whose silences have a limit of their own.
        original.request.extensions["timeout"]["read"] = call.longest_silence()
        metered = replace_body(response, _response_class(original, call), stream=_SyncBody(original, call))
        if metered.is_success:
            call.answered(metered)
        else:
            metered.read()
            self._failed(metered, request.retries_taken, call)
        return response

    async def handle_async(self, request: anthropic.APIRequest, call_next: anthropic.AsyncCallNext) -> Any:
        with _attempt() as call:
            response = await call_next(request)
        original = response.http_response
        metered = replace_body(response, _response_class(original, call), stream=_AsyncBody(original, call))
        if metered.is_success:
            call.answered(metered)
        else:
            await metered.aread()
            self._failed(metered, request.retries_taken, call)
        return response

    def _failed(self, response: httpx2.Response, retries_taken: int, call: Call) -> None:
        """The SDK would retry a spend cap, and would sleep past a clock. This header makes it raise at once."""
        call.last_error = _error_for(response)
        if not retryable(call.last_error):
            response.headers["x-should-retry"] = "false"
        elif retries_taken < self._max_retries and shortest_delay(response, retries_taken) + MARGIN >= call.left():
            response.headers["x-should-retry"] = "false"
            call.not_retried = response


def _response_class(original: httpx2.Response, call: Call) -> type[httpx2.Response]:
    """The class of the new response. The fast one suits only the SDK: a watcher may read a body in other ways."""
    return EventResponse if original.is_success and call.streams and not call.is_watched else httpx2.Response


@contextmanager
def _attempt() -> Iterator[Call]:
    call = current_call()
    call.attempting()
    try:
        yield call
    except asyncio.CancelledError:
        # To the SDK's span a cancellation is no error, but a timeout is one.
        call.check()
        raise
    except anthropic.APIConnectionError as error:
        if error.__cause__ is not None and not is_of_the_exchange(error.__cause__):
            # The SDK has wrapped an exception of the app's, and would send the request again.
            raise error.__cause__ from error.__cause__.__cause__
        if not isinstance(call.last_error, anthropic.APIStatusError):
            call.last_error = error
        raise


def _error_for(response: httpx2.Response) -> anthropic.APIStatusError:
    """The SDK raises nothing for an attempt that it retries, yet a later timeout must be able to name it."""
    general = anthropic.InternalServerError if response.status_code >= 500 else anthropic.APIStatusError
    body: object = response.text
    with suppress(ValueError, RecursionError):
        body = response.json()
    kind = _ERRORS.get(response.status_code, general)
    return kind(f"Error code: {response.status_code}", response=response, body=body)


class _Meter:
    """Takes each chunk of a body once it is decompressed: it ends a silence, and counts towards the limit."""

    def __init__(self, original: httpx2.Response, call: Call) -> None:
        self._original, self._call, self._is_success = original, call, original.is_success
        self._limit = 128 * _MB if self._is_success and call.streams else _MB
        self._size, self._has_lines = 0, not is_opaque(original)
        self._held: list[bytes] = []

    def _take(self, chunk: bytes) -> bytes:
        """What to pass on. Chunks with no line break wait, or the SDK would copy a long line again for each."""
        if self._is_success:
            self._call.heard = monotonic()
        self._size += len(chunk)
        if self._size > self._limit:
            self._held.append(chunk[: self._limit - self._size])
            raise HaltError(f"The reply is larger than the limit of {self._limit // _MB} MB")
        if not self._held and (chunk.endswith(b"\n") or not self._has_lines):
            return chunk
        self._held.append(chunk)
        return self._rest() if b"\n" in chunk or b"\r" in chunk else b""

    def _rest(self) -> bytes:
        rest, self._held = b"".join(self._held), []
        return rest

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (Exception, asyncio.CancelledError) as error:
            if isinstance(error, asyncio.CancelledError) or is_of_the_exchange(error):
                self._call.check()
            # An error's body ends where it grows long or breaks, since its status says enough.
            if self._is_success or not isinstance(error, (HaltError, httpx2.RequestError)):
                raise


class _SyncBody(_Meter, httpx2.SyncByteStream):
    def __iter__(self) -> Iterator[bytes]:
        chunks = self._chunks()
        with self._reading():
            while (chunk := self._next(chunks)) is not None:
                yield self._take(chunk)
        yield self._rest()

    def _next(self, chunks: Iterator[bytes]) -> bytes | None:
        self._call.look()
        token = WAITING.set(self._call)
        try:
            return next(chunks, None)
        finally:
            WAITING.reset(token)

    def _chunks(self) -> Iterator[bytes]:
        if self._original.is_stream_consumed or "content-encoding" in self._original.headers:
            return self._original.iter_bytes()
        assert isinstance(self._original.stream, httpx2.SyncByteStream)
        return iter(self._original.stream)

    def close(self) -> None:
        self._original.close()


class _AsyncBody(_Meter, httpx2.AsyncByteStream):
    async def __aiter__(self) -> AsyncIterator[bytes]:
        chunks = self._chunks()
        try:
            with self._reading():
                async for chunk in chunks:
                    yield self._take(chunk)
        finally:
            if isinstance(chunks, AsyncGenerator):  # pragma: no branch - httpx2 promises only an iterator
                await chunks.aclose()
        yield self._rest()

    def _chunks(self) -> AsyncIterator[bytes]:
        if self._original.is_stream_consumed or "content-encoding" in self._original.headers:
            return self._original.aiter_bytes()
        assert isinstance(self._original.stream, httpx2.AsyncByteStream)
        return aiter(self._original.stream)

    async def aclose(self) -> None:
        await self._original.aclose()
