"""`AsyncModel`: opens the SDK's stream, and feeds it through the codec."""

import asyncio
import os
import weakref
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any, NamedTuple, Self

from weft_anthropic._model.async_reader import AsyncReader
from weft_anthropic._model.base import ModelBase
from weft_anthropic._model.call import Call
from weft_anthropic._model.clients import AsyncClient
from weft_anthropic._model.pools import AsyncPool
from weft_anthropic._model.sending import open_count, open_stream, token_count
from weft_anthropic._stream.aio import AsyncModelStream
from weft_anthropic._stream.alarm import Alarm
from weft_codec import ModelEvent, ModelFinish, ModelRequest


class AsyncModel(ModelBase[AsyncClient]):
    """`Model` for asyncio. Safe to share between tasks and between event loops, each of which gets its own pool."""

    __slots__ = ()
    _client_types = AsyncClient

    def stream(self, request: ModelRequest, *, timeout: float | None = None) -> AsyncModelStream:
        """The reply's events, as they come. Use it with `async with`; it is never awaited."""
        call, alarm = self._call(request, timeout, streams=True), Alarm()
        return AsyncModelStream._of_call(self._decoded_events(call, alarm), call.decoder, alarm)

    async def generate(self, request: ModelRequest, *, timeout: float | None = None) -> ModelFinish:
        """The complete reply."""
        async with self.stream(request, timeout=timeout) as stream:
            async for _ in stream:
                pass
        return stream.finish

    async def count_tokens(self, request: ModelRequest, *, timeout: float | None = None) -> int:
        """The API's count of the input tokens in what `stream` would send."""
        call, alarm = self._call(request, timeout, streams=False), Alarm()
        client = await self._client(call)
        with call.failures():
            async with AsyncReader(call, alarm) as reader:
                with alarm:
                    return token_count(await reader.run(_count(client, call)))

    async def close(self) -> None:
        """Release the running loop's connections; a later call opens new ones. An injected client stays open."""
        self._conversations.clear()
        if entry := self._pools.get(_Home(os.getpid(), asyncio.get_running_loop())):
            for call in entry.pool.calls:
                call.is_model_closed = True
            await entry.keeper.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()

    async def _decoded_events(self, call: Call, alarm: Alarm) -> AsyncIterator[ModelEvent | None]:
        """The first is None, and says that the response has begun."""
        client = await self._client(call)
        # To encode many files and to send them both take long, so other tasks get a turn in between.
        await asyncio.sleep(0)
        with call.failures():
            async with AsyncReader(call, alarm) as events:
                await events.open(open_stream(client, call))
                yield None
                async for event in events:
                    decoded = call.decoder.feed(event)
                    if decoded and isinstance(decoded[-1], ModelFinish):
                        await events.drain()
                        break
                    for item in decoded:
                        yield item
                else:
                    decoded = call.decoder.end()
        for item in decoded:
            yield item

    async def _client(self, call: Call) -> Any:
        if self._injected is not None:
            return self._injected
        keywords, key = self._credentials.read(), _Home(os.getpid(), asyncio.get_running_loop())
        if key not in self._pools:
            # A loop that was closed by hand never finished its keeper.
            for closed in [other for other in list(self._pools) if other.loop.is_closed()]:
                self._pools.pop(closed, None)
            pool = AsyncPool(keywords)
            self._pools[key] = _KeptPool(pool, _keep(weakref.ref(self), key, pool))
            await anext(self._pools[key].keeper)
        pool = self._pools[key].pool
        pool.calls.add(call)
        return pool.client(keywords)


async def _count(client: Any, call: Call) -> object:
    async with open_count(client, call) as response:
        return await response.parse()


class _Home(NamedTuple):
    """Connections belong to one process and one event loop."""

    pid: int
    loop: asyncio.AbstractEventLoop


class _KeptPool(NamedTuple):
    pool: AsyncPool
    keeper: AsyncGenerator[None]


async def _keep(owner: weakref.ref[AsyncModel], key: _Home, pool: AsyncPool) -> AsyncGenerator[None]:
    """Closes a pool when its loop ends or its model is dropped: asyncio then finishes a suspended async generator."""
    try:
        yield
    finally:
        if (model := owner()) is not None:
            del model._pools[key]
        if key.pid == os.getpid():  # pragma: no branch - coverage does not follow a fork
            await pool.owner.close()
