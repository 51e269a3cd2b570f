"""Every use of a private member of the SDK or its HTTP stack. adr/0005 says why each is needed."""

import asyncio
import sys
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from contextvars import copy_context
from functools import lru_cache, partial
from typing import Any

import anthropic
import attrs
import httpx2
from anthropic._streaming import ServerSentEvent, SSEDecoder
from anthropic.types import RawMessageStartEvent

from weft_anthropic._call import CURRENT, Call, working_for
from weft_anthropic._line import LINE
from weft_codec._for_shell import untouched_source

_LONGEST_MESSAGE = 2000
_PLAIN = (anthropic.Anthropic, anthropic.AsyncAnthropic)


def own_headers(client: Any) -> dict[str, str]:
    return {name.lower(): value for name, value in client._custom_headers.items() if isinstance(value, str)}


def adapt(original: Any, wire: Callable[[Any], object]) -> Any:
    """A copy of the client that shares its connections, and works for the `CURRENT` call."""

    # The hooks call a second copy: on the first they would make a cycle, and the caller may change the original.
    copy = original.copy(middleware=[_InCall(entry) if _falls_back(entry) else entry for entry in original.middleware])
    client = original.copy()
    client._prepare_url = lru_cache(maxsize=4)(client._prepare_url)

    def pause(*, retries_taken: int, max_retries: int, options: Any, response: httpx2.Response | None) -> float:
        headers = response.headers if response else None
        sleep: float = client._calculate_retry_timeout(max_retries - retries_taken, options, headers)
        error = _shortened(client._make_status_error_from_response(response)) if response else sys.exception()
        CURRENT.get().retrying(error, sleep)
        return sleep

    async def prepare_async(options: Any) -> Any:
        return _with_body(options, client) or await client._copy_and_prepare(options)

    copy._client = wire(client._client)
    copy._make_status_error = lambda *args, **keywords: _shortened(client._make_status_error(*args, **keywords))
    if type(client) in _PLAIN:
        copy._build_request = partial(_build_request, client)
    if isinstance(client._client, httpx2.AsyncClient):
        copy._sleep_for_retry = lambda **retry: asyncio.sleep(pause(**retry))
        copy._copy_and_prepare = prepare_async
    else:
        copy._sleep_for_retry = lambda **retry: LINE.get().sleep(pause(**retry))
        copy._copy_and_prepare = lambda options: _with_body(options, client) or client._copy_and_prepare(options)
    return copy


def _falls_back(middleware: object) -> bool:
    return isinstance(middleware, anthropic.BetaRefusalFallbackMiddleware)


@attrs.frozen
class _InCall(anthropic.Middleware):
    """A fallback is sent while the stream is read, and must still know which call it works for."""

    _inner: anthropic.Middleware

    def handle(self, request: anthropic.APIRequest, call_next: anthropic.CallNext) -> Any:
        context = copy_context()
        return self._inner.handle(request, lambda hop: context.copy().run(call_next, hop))

    async def handle_async(self, request: anthropic.APIRequest, call_next: anthropic.AsyncCallNext) -> Any:
        return await self._inner.handle_async(request, partial(working_for, CURRENT.get(), call_next))


def _shortened(error: anthropic.APIStatusError) -> anthropic.APIStatusError:
    error.message = error.message[:_LONGEST_MESSAGE]
    error.args = (error.message,)
    return error


def _with_body(options: Any, client: Any) -> Any:
    """The SDK was given a stub, which saves it from copying and walking the real body in Python."""
    if (call := CURRENT.get()).streams:
        # Cloud clients, middleware and a span that records content read the messages. Nothing else does.
        is_plain = type(client) in _PLAIN and not client.middleware
        source = untouched_source(call.encoded)
        if source and is_plain and client.open_telemetry["traces"]["content_mode"] != "content":
            options.json_data, options.content = {**source.outline, "stream": True}, source.streaming_content()
        else:
            options.json_data = {**call.encoded.body, "stream": True}
        if any(map(_falls_back, client.middleware)):
            # It acts only on what `client.beta.messages` sends.
            options.qualifiers = {**(options.qualifiers or {}), "beta": "true"}
        return options
    return None


def _build_request(client: Any, options: Any, **keywords: Any) -> Any:
    if options.content is not None:
        options.json_data = None
    return client._build_request(options, **keywords)


def replace_body(response: Any, **body: Any) -> None:
    """Give the SDK's response another `content` or `stream`, which is not compressed."""
    original = response.http_response
    headers = [pair for pair in original.headers.raw if pair[0].lower() not in (b"content-encoding", b"content-length")]
    response.http_response = new = httpx2.Response(
        original.status_code,
        headers=headers,
        request=original.request,
        extensions=original.extensions,
        history=original.history,
        **body,
    )
    response._parsed_by_type.clear()
    with suppress(RuntimeError):
        new.elapsed = original.elapsed


def has_idle_socket(http: Any, url: httpx2.URL) -> bool:
    with suppress(AttributeError):
        return any(
            connection.is_idle() and not connection.has_expired() and _own_stream(connection)
            for connection in http._transport_for_url(url)._pool.connections
        )
    return False


def stream_of(http: Any, url: httpx2.URL, body: object) -> Any:
    """The network stream on which a body is being sent, unless other calls share it, as under HTTP/2."""
    with suppress(AttributeError, StopIteration):
        entries = list(http._transport_for_url(url)._pool._requests)
        return _own_stream(next(entry.connection for entry in entries if entry.request.stream is body))
    return None


def _own_stream(connection: Any) -> Any:
    if hasattr(connection, "_h11_state"):
        return connection._network_stream
    if hasattr(connection, "_h2_state") and not isinstance(connection._read_lock, _Turns):
        connection._read_lock = _Turns(connection._read_lock)
    # A proxy adds layers. Under the last there is nothing, and so an AttributeError.
    return _own_stream(connection._connection)


class _Turns:
    """Makes a lock fair. The reader of a silent HTTP/2 stream would starve a live one, which then seems idle."""

    def __init__(self, lock: Any) -> None:
        self._lock, self._queue = lock, threading.Lock()

    def __enter__(self) -> None:
        with self._queue:
            self._lock.__enter__()

    def __exit__(self, *exc_info: object) -> None:
        self._lock.__exit__(*exc_info)


def events(stream: Any, call: Call) -> Iterator[object]:
    """The JSON of each event, of which the SDK builds no model."""
    stream._cast_to, stream._decoder._iter_chunks = object, _Lines().of
    _skip_empty_events(stream._decoder)
    observer = _observer(stream, call)
    return iter(stream._iterator) if observer is None else (_observed(observer, event) for event in stream._iterator)


def async_events(stream: Any, call: Call) -> AsyncIterator[object]:
    stream._cast_to, stream._decoder._aiter_chunks = object, _Lines().of_async
    _skip_empty_events(stream._decoder)
    observer, source = _observer(stream, call), stream._iterator
    return aiter(source) if observer is None else (_observed(observer, event) async for event in source)


def _skip_empty_events(decoder: Any) -> None:
    """As the standard of server-sent events has it. The SDK would try to parse the data that such an event lacks."""
    if isinstance(decoder, SSEDecoder):
        decoder.__class__ = _Events


class _Events(SSEDecoder):
    def decode(self, line: str) -> ServerSentEvent | None:
        if not line and not any(self._data) and self._event != "error":
            self._event = None
        return SSEDecoder.decode(self, line)


def _observer(stream: Any, call: Call) -> Any:
    """What fills in the SDK's span, if there is one."""
    if (observer := stream._observer) is not None:
        call.report = lambda error: observer.end("failed", error)
    return observer


def _observed(observer: Any, event: Any) -> object:
    kind = event.get("type") if isinstance(event, dict) else None
    # The observer takes plain JSON, but only after a typed start.
    observer.item(RawMessageStartEvent.construct(**event) if kind == "message_start" else event)
    if kind == "message_stop":
        observer.end("read")
    return event


class _Lines:
    """Passes chunks on as whole lines. The SDK's own reader copies a long line again for each chunk of it."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def _add(self, chunk: bytes) -> bytes:
        # A last CR may be half of a CRLF.
        end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r", 0, -1)) + 1
        if not end:
            self._pieces.append(chunk)
            return b""
        lines, self._pieces = b"".join([*self._pieces, chunk[:end]]), [chunk[end:]] if chunk[end:] else []
        return lines

    def of(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            yield self._add(chunk) if self._pieces or chunk[-1:] != b"\n" else chunk
        yield b"".join(self._pieces)

    async def of_async(self, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        async for chunk in chunks:
            yield self._add(chunk) if self._pieces or chunk[-1:] != b"\n" else chunk
        yield b"".join(self._pieces)
