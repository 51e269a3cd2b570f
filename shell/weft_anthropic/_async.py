"""The asynchronous loop, for asyncio."""

import asyncio
import os
import weakref
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, suppress
from time import monotonic
from typing import Any, Self

import anthropic

from weft_anthropic import _sdk
from weft_anthropic._alarm import Alarm
from weft_anthropic._base import ModelBase
from weft_anthropic._call import Call, working_for
from weft_anthropic._clients import AsyncClient, Pool
from weft_anthropic._streams import AsyncModelStream
from weft_codec import ModelEvent, ModelFinish, ModelRequest


class AsyncModel(ModelBase[AsyncClient]):
    """`Model` for asyncio. Safe to share between tasks and between event loops, each of which gets its own pool."""

    __slots__ = ()
    _client_types = AsyncClient

    def stream(self, request: ModelRequest, *, timeout: float | None = None) -> AsyncModelStream:
        """The reply's events, as they come. Use it with `async with`; it is never awaited."""
        call, alarm = self._call(request, timeout, streams=True), Alarm()
        return AsyncModelStream._of_call(self._events(call, alarm), call.decoder, alarm)

    async def generate(self, request: ModelRequest, *, timeout: float | None = None) -> ModelFinish:
        """The complete reply."""
        async with self.stream(request, timeout=timeout) as stream:
            async for _ in stream:
                pass
        return stream.finish

    async def count_tokens(self, request: ModelRequest, *, timeout: float | None = None) -> int:
        """The API's count of the input tokens in what `stream` would send."""
        call, alarm, client = self._call(request, timeout, streams=False), Alarm(), await self._client()
        with _Timer(call, alarm, client) as timer, call.failures(), alarm:
            return call.token_count(await working_for(call, client.messages.count_tokens, **timer.keywords))

    async def close(self) -> None:
        """Release the running loop's connections; a later call opens new ones. An injected client stays open."""
        if entry := self._pools.get((os.getpid(), asyncio.get_running_loop())):
            await entry[1].aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()

    async def _client(self) -> Any:
        if self._injected is not None:
            return self._injected
        keywords, key = self._credentials.read(), (os.getpid(), asyncio.get_running_loop())
        if key not in self._pools:
            # A loop that was closed by hand never finished its keeper.
            for closed in [other for other in list(self._pools) if other[1].is_closed()]:
                self._pools.pop(closed, None)
            pool = Pool(anthropic.AsyncAnthropic, keywords)
            self._pools[key] = (pool, keeper := _keep(weakref.ref(self), key, pool))
            await anext(keeper)
        return self._pools[key][0].client(keywords)

    async def _events(self, call: Call, alarm: Alarm) -> AsyncIterator[ModelEvent | None]:
        client = await self._client()
        # To encode many files and to send them both take long, so other tasks get a turn in between.
        await asyncio.sleep(0)
        async with AsyncExitStack() as stack:
            with _Timer(call, alarm, client) as timer, call.failures():
                stream = await working_for(call, client.messages.create, **timer.keywords)
                call.opened(stream.response)
                stack.push_async_callback(_abandon, stream, call, events := _sdk.async_events(stream, call))
                yield None
                call.listen()
                async for event in events:
                    decoded = call.decoder.feed(event)
                    if decoded and isinstance(decoded[-1], ModelFinish):
                        break
                    for item in decoded:
                        yield item
                    call.listen()
                else:
                    decoded = call.decoder.end()
            call.finished()
            await _drain(events, call, call.left())
        for item in decoded:
            yield item


class _Timer:
    """Starts a call's clocks, and watches them with one timer: one for each event would cost a third more CPU."""

    def __init__(self, call: Call, alarm: Alarm, client: Any) -> None:
        self._call, self._alarm, self.keywords = call, alarm, call.start(client)

    def __enter__(self) -> Self:
        self._handle = asyncio.get_running_loop().call_later(self._call.left(), self._look)
        return self

    def _look(self) -> None:
        if not self._alarm.is_waiting:
            self._call.heard = monotonic()
        if self._call.left() > 0:
            self.__enter__()
        else:
            self._alarm.ring(self._call.timed_out())

    def __exit__(self, *exc_info: object) -> None:
        self._handle.cancel()


async def _keep(owner: weakref.ref[AsyncModel], key: tuple[int, object], pool: Pool) -> AsyncGenerator[None]:
    """Closes a pool when its loop ends or its model is dropped: asyncio then finishes a suspended async generator."""
    try:
        yield
    finally:
        if (model := owner()) is not None:
            del model._pools[key]
        if key[0] == os.getpid():  # pragma: no branch - coverage does not follow a fork
            await pool.owner.close()


async def _drain(events: AsyncIterator[object], call: Call, patience: float) -> None:
    # The reply is complete or abandoned, so a failure here costs only the connection.
    with suppress(Exception):
        async with asyncio.timeout(patience):
            async for _ in events:
                call.listen()


async def _abandon(stream: Any, call: Call, events: AsyncIterator[object]) -> None:
    """Run the SDK's nested generators to their end. Dropped while suspended, each would cost the loop a task."""
    if not stream.response.is_closed:
        await stream.close()
        call.finished()
        await _drain(events, call, 0)
