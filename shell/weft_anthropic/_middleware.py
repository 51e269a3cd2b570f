"""The repairs as a middleware of the SDK's. adr/0016 has the reasons."""

import copy
import json
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from datetime import timedelta
from typing import Any, TypeVar, get_args

import anthropic
import httpx2

from weft_anthropic import _sdk
from weft_anthropic._clients import Platform
from weft_anthropic._logs import NoteLog
from weft_codec import EncodeError, Note
from weft_codec._for_shell import Alias, Restorer, mend, mend_batch

_CREATE, _COUNT, _BATCH = "/v1/messages", "/v1/messages/count_tokens", "/v1/messages/batches"
_MOST_THREADS = 10_000

ResponseT = TypeVar("ResponseT", bound=anthropic.APIResponse[Any] | anthropic.AsyncAPIResponse[Any])


class Repair(anthropic.Middleware):
    """Mends each request that the API would reject, and raises for a stream that ends early. Safe to share.

    `platform` is that of the client. `dry_run` only reports. `on_notes` gets the notes of each request that has any.
    """

    def __init__(
        self,
        *,
        platform: Platform = "anthropic",
        dry_run: bool = False,
        on_notes: Callable[[tuple[Note, ...]], object] | None = None,
    ) -> None:
        if not isinstance(dry_run, bool):
            raise TypeError(f"dry_run: must be bool, not {type(dry_run).__name__}")
        if on_notes is not None and not callable(on_notes):
            raise TypeError(f"on_notes: must be a function or None, not {type(on_notes).__name__}")
        if platform not in get_args(Platform):
            raise EncodeError(f"must be one of {', '.join(get_args(Platform))}, not {platform!r}", path="platform")
        self._platform = platform
        self._dry_run, self._on_notes, self._log = dry_run, on_notes, NoteLog(warns_of_all=True)
        self._threads: OrderedDict[str, tuple[Alias, ...]] = OrderedDict()
        """The renamings behind each recent reply on a thread."""

    def __repr__(self) -> str:
        return "Repair(dry_run=True)" if self._dry_run else "Repair()"

    def handle(self, request: anthropic.APIRequest, call_next: anthropic.CallNext) -> anthropic.APIResponse[Any]:
        """What a sync client calls for each attempt."""
        request, reply = self._mended(request)
        response = call_next(request)
        if reply and reply.needs_body(response):
            response.read()
        return reply.restored(response, _SyncEvents) if reply else response

    async def handle_async(
        self, request: anthropic.APIRequest, call_next: anthropic.AsyncCallNext
    ) -> anthropic.AsyncAPIResponse[Any]:
        """What an async client calls for each attempt."""
        request, reply = self._mended(request)
        response = await call_next(request)
        if reply and reply.needs_body(response):
            await response.read()
        return reply.restored(response, _AsyncEvents) if reply else response

    def _mended(self, request: anthropic.APIRequest) -> "tuple[anthropic.APIRequest, _Reply | None]":
        path, body = request.url.partition("?")[0], request.json
        if path not in (_CREATE, _COUNT, _BATCH) or not isinstance(body, dict):
            return request, None
        headers = {name: value for name, value in request.headers.items() if isinstance(value, str)}
        thread = body.get("thread")
        inherited = self._threads.get(str(thread.get("previous_message_id")), ()) if isinstance(thread, dict) else ()
        mended = (
            mend_batch(body, headers, self._platform)
            if path == _BATCH
            else mend(body, headers, self._platform, inherited)
        )
        if mended.notes and not request.retries_taken:
            self._log.notes(self, mended.notes)
            if self._on_notes:
                self._on_notes(mended.notes)
        if self._dry_run:
            return request, None
        if mended.body is not body or mended.headers:
            # `copy` would first copy the old body, all the way down.
            request = copy.copy(request)
            request.options = request.options.model_copy(update={"json_data": None})
            request = request.copy(body=mended.body, headers={**request.headers, **mended.headers})
        is_watched = path == _CREATE and (request.stream or mended.aliases)
        threads = self._threads if thread and mended.aliases else None
        return request, _Reply(mended.aliases, request.stream, threads) if is_watched else None


class _Reply:
    """One reply on its way back."""

    def __init__(
        self, aliases: tuple[Alias, ...], streams: bool, threads: OrderedDict[str, tuple[Alias, ...]] | None
    ) -> None:
        self._aliases, self._streams, self._threads, self.restorer = aliases, streams, threads, Restorer(aliases)

    def needs_body(self, response: object) -> bool:
        return not self._streams and _succeeded(response)

    def restored(self, response: ResponseT, events: "type[_SyncEvents | _AsyncEvents]") -> ResponseT:
        if not _succeeded(response):
            return response
        original: httpx2.Response = response.http_response
        if self._streams:
            _sdk.replace_body(response, stream=events(original, self))
        else:
            with suppress(ValueError, AttributeError):
                _sdk.replace_body(response, content=json.dumps(self.restorer.message(original.json())).encode())
            self._remember()
        return response

    def frames(self, event: Any) -> bytes:
        events = self.restorer.feed(event.event, event.data)
        if event.event == "message_start":
            self._remember()
        if events is None:
            return "\n".join([*event.raw, "\n"]).encode()
        return "".join(f"event: {item['type']}\ndata: {json.dumps(item)}\n\n" for item in events).encode()

    def _remember(self) -> None:
        # Each of these steps is atomic, so there is no lock for a fork or a copy to trip on.
        if self._threads is not None:
            self._threads[self.restorer.id] = self._aliases
            if len(self._threads) > _MOST_THREADS:
                self._threads.popitem(last=False)


def _succeeded(response: object) -> bool:
    """Another middleware may answer with a ready value, such as a cached message."""
    return (
        isinstance(response, (anthropic.APIResponse, anthropic.AsyncAPIResponse)) and response.http_response.is_success
    )


class _Events:
    def __init__(self, original: httpx2.Response, reply: _Reply) -> None:
        self._original, self._reply = original, reply

    @property
    def elapsed(self) -> timedelta:
        return self._original.elapsed

    def _check_end(self) -> None:
        if not self._reply.restorer.has_ended:
            message = "The reply ended before its stop reason."
            raise anthropic.APIConnectionError(message=message, request=self._original.request)


class _SyncEvents(_Events, httpx2.SyncByteStream):
    def __iter__(self) -> Iterator[bytes]:
        yield from map(self._reply.frames, anthropic.Stream.raw_events(self._original))
        self._check_end()

    def close(self) -> None:
        self._original.close()


class _AsyncEvents(_Events, httpx2.AsyncByteStream):
    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for event in anthropic.AsyncStream.raw_events(self._original):
            yield self._reply.frames(event)
        self._check_end()

    async def aclose(self) -> None:
        await self._original.aclose()
