"""The fake as an in-process transport under the real SDK, sync and async."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from typing import TypeAlias

from weft_anthropic._sdk import http
from weft_anthropic.testing._wire import Answer, Pause, Reset, Step

Respond: TypeAlias = Callable[[str, Mapping[str, str], bytes], Answer]


def _as_read(steps: Iterable[Step], request: http.Request) -> Iterator[bytes | float]:
    """Bytes and seconds to sleep, with the errors that reading them from a socket would raise."""
    for step in steps:
        if isinstance(step, Reset):
            raise http.ReadError("The connection was reset", request=request)
        if isinstance(step, Pause):
            patience = request.extensions.get("timeout", {}).get("read") or step.seconds
            yield min(step.seconds, patience)
            if patience < step.seconds:
                raise http.ReadTimeout("The read timed out", request=request)
        else:
            yield step


class _Body(http.SyncByteStream, http.AsyncByteStream):
    def __init__(self, steps: Iterable[Step], request: http.Request) -> None:
        self._items = _as_read(steps, request)

    def __iter__(self) -> Iterator[bytes]:
        for item in self._items:
            if isinstance(item, bytes):
                yield item
            else:
                time.sleep(item)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for item in self._items:
            if isinstance(item, bytes):
                yield item
            else:
                await asyncio.sleep(item)


class Transport(http.BaseTransport, http.AsyncBaseTransport):
    def __init__(self, respond: Respond) -> None:
        self._respond = respond

    def handle_request(self, request: http.Request) -> http.Response:
        answer = self._respond(request.url.path, request.headers, request.read())
        list(_Body([Pause(answer.delay)], request))
        return http.Response(answer.status, headers=answer.headers, stream=_Body(answer.steps, request))

    async def handle_async_request(self, request: http.Request) -> http.Response:
        answer = self._respond(request.url.path, request.headers, await request.aread())
        await anext(aiter(_Body([Pause(answer.delay)], request)), None)
        return http.Response(answer.status, headers=answer.headers, stream=_Body(answer.steps, request))
