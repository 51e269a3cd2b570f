"""A reply on its way back through `Repair`. It passes byte for byte, unless a tool was renamed."""

import json
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from datetime import timedelta
from typing import Any, TypeAlias

import anthropic

from weft_anthropic._bodies import replace_body
from weft_anthropic._repair.reports import Subject, record
from weft_anthropic._sdk import http, is_opaque
from weft_codec import Encoded, Restorer, decode_error
from weft_codec._for_repair import STREAM_CUT, Alias, CutDetector
from weft_codec._for_shell import as_object, as_text

Remember: TypeAlias = Callable[[str, tuple[Alias, ...]], None] | None
"""Takes the id of a reply on a thread, and the aliases that hold for that thread."""


def http_of(response: object) -> http.Response | None:
    """Another middleware may answer with a ready value, such as a cached message."""
    is_response = isinstance(response, (anthropic.APIResponse, anthropic.AsyncAPIResponse))
    return getattr(response, "http_response", None) if is_response else None


def request_id_of(response: http.Response) -> str | None:
    return decode_error(response.status_code, None, response.headers).request_id


def is_failure(response: object) -> bool:
    return (answer := http_of(response)) is not None and not answer.is_success


def _success(response: object) -> http.Response | None:
    return None if is_failure(response) else http_of(response)


def needs_body(response: object, aliases: tuple[Alias, ...], *, streams: bool) -> bool:
    return bool(aliases) and not streams and _success(response) is not None


def restore_message(response: object, aliases: tuple[Alias, ...], remember: Remember) -> None:
    if aliases and (original := _success(response)):
        if not (body := _parsed(original.content)):
            return
        if remember:
            remember(as_text(body.get("id")), aliases)
        restored = replace_body(response, content=json.dumps(_restorer(aliases).message(body)).encode())
        # A response from memory has no `elapsed`.
        with suppress(RuntimeError):
            restored.elapsed = original.elapsed


def _restorer(aliases: tuple[Alias, ...]) -> Restorer:
    return Restorer(Encoded({}, {}, (), _aliases=aliases))


def _parsed(text: str | bytes) -> dict[str, Any]:
    """Empty for what is no JSON object, which passes as it is."""
    with suppress(ValueError, RecursionError):
        return as_object(json.loads(text))
    return {}


def check_stream(response: object, model: object, *, raises: bool) -> None:
    if (original := _success(response)) and not original.is_closed and not is_opaque(original):
        replace_body(response, stream=_CheckedBody(original, model, raises=raises))


def restore_stream(response: object, aliases: tuple[Alias, ...], remember: Remember) -> None:
    if aliases and (original := _success(response)):
        replace_body(response, stream=_RestoredBody(original, aliases, remember))


class _Front(http.SyncByteStream, http.AsyncByteStream):
    """Stands in front of a response's own body, sync or async."""

    def __init__(self, original: http.Response) -> None:
        self._original, self._is_closed = original, False

    @property
    def elapsed(self) -> timedelta:
        return self._original.elapsed

    def close(self) -> None:
        self._is_closed = True
        self._original.close()

    async def aclose(self) -> None:
        self._is_closed = True
        await self._original.aclose()


class _CheckedBody(_Front):
    def __init__(self, original: http.Response, model: object, *, raises: bool) -> None:
        super().__init__(original)
        self._model, self._raises, self._detector = model, raises, CutDetector()
        self._raw: Any = None if "content-encoding" in original.headers else original.stream
        """With nothing to decompress, two layers are spared for each chunk."""

    def _end(self) -> None:
        if self._detector.is_whole or self._is_closed:
            return
        subject = Subject("a stream", self._model, request_id_of(self._original), 200)
        record(subject, "cut" if self._raises else "would-raise", [STREAM_CUT])
        if self._raises:
            message = "The reply ended before its stop reason."
            raise anthropic.APIConnectionError(message=message, request=self._original.request)

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._raw or self._original.iter_bytes():
            self._detector.feed(chunk)
            yield chunk
        self._end()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._raw or self._original.aiter_bytes():
            self._detector.feed(chunk)
            yield chunk
        self._end()


class _RestoredBody(_Front):
    def __init__(self, original: http.Response, aliases: tuple[Alias, ...], remember: Remember) -> None:
        super().__init__(original)
        self._aliases, self._remember, self._restorer = aliases, remember, _restorer(aliases)

    def _frames(self, event: Any) -> bytes:
        wire = _parsed(event.data)
        if self._remember and event.event == "message_start":
            self._remember(as_text(as_object(wire.get("message")).get("id")), self._aliases)
        events = self._restorer.feed(wire)
        if events == [wire]:
            return "\n".join([*event.raw, "\n"]).encode()
        return "".join(f"event: {item['type']}\ndata: {json.dumps(item)}\n\n" for item in events).encode()

    def __iter__(self) -> Iterator[bytes]:
        yield from map(self._frames, anthropic.Stream.raw_events(self._original))

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for event in anthropic.AsyncStream.raw_events(self._original):
            yield self._frames(event)
