"""The asynchronous loop, for asyncio."""

import asyncio
import weakref
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, suppress
from time import monotonic
from typing import Any, Self

import anthropic

from weft_anthropic._alarm import Alarm
from weft_anthropic._base import ModelBase
from weft_anthropic._call import DRAIN, Call, token_count
from weft_anthropic._clients import AsyncClient, Pool
from weft_anthropic._streams import AsyncModelStream
from weft_codec import ModelEvent, ModelFinish, ModelRequest, StreamError


class AsyncModel(ModelBase[AsyncClient]):
    """`Model` for asyncio. Safe to share between tasks and between event loops, each of which gets its own pool."""

    __slots__ = ()
    _client_types = AsyncClient

    def stream(self, request: ModelRequest, *, timeout: float | None = None) -> AsyncModelStream:
        """The reply's events, as they come. Use it with `async with`; it is never awaited."""
        call = self._call(request, timeout)
        return AsyncModelStream._of_call(self._events(call), call.decoder)

    async def generate(self, request: ModelRequest, *, timeout: float | None = None) -> ModelFinish:
        """The complete reply."""
        async with self.stream(request, timeout=timeout) as stream:
            async for _ in stream:
                pass
        return stream.finish

    async def count_tokens(self, request: ModelRequest, *, timeout: float | None = None) -> int:
        """The API's count of the input tokens in what `stream` would send."""
        call, client = self._call(request, timeout), await self._client()
        with call.opening(client) as first_gap:
            async with asyncio.timeout(first_gap):
                return token_count(await client.messages.count_tokens(**call.encoded.count_kwargs()))

    async def close(self) -> None:
        """Release the running loop's connections; a later call opens new ones. An injected client stays open."""
        if entry := self._pools.get(asyncio.get_running_loop()):
            await entry[1].aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()

    async def _client(self) -> Any:
        if self._injected is not None:
            return self._injected
        keywords, loop = self._credentials.read(), asyncio.get_running_loop()
        if loop not in self._pools:
            # A loop that was closed by hand never finished its keeper.
            for closed in [other for other in list(self._pools) if other.is_closed()]:
                self._pools.pop(closed, None)
            pool = Pool(anthropic.AsyncAnthropic, keywords)
            self._pools[loop] = (pool, keeper := _keep(weakref.ref(self), loop, pool))
            await anext(keeper)
        return self._pools[loop][0].client(keywords)

    async def _events(self, call: Call) -> AsyncIterator[ModelEvent | None]:
        client = await self._client()
        async with AsyncExitStack() as stack:
            with call.opening(client) as first_gap:
                async with asyncio.timeout(first_gap):
                    opening = client.messages.with_streaming_response.create(**call.stream_kwargs(client))
                    raw = await stack.enter_async_context(opening)
            call.opened(raw.http_response)
            events = aiter(await raw.parse(to=anthropic.AsyncStream[object]))
            stack.push_async_callback(_abandon, raw, events)
            alarmed = (
                events if call.timeout is None else stack.enter_context(Alarm(events, call.deadline - monotonic()))
            )
            yield None
            try:
                async for event in alarmed:
                    call.check_deadline()
                    decoded = call.decoder.feed(event)
                    if decoded and isinstance(decoded[-1], ModelFinish):
                        await _drain(events, call.drain_ends() - monotonic())
                        break
                    for item in decoded:
                        yield item
                else:
                    decoded = call.decoder.end()
            except StreamError:
                raise
            except Exception as error:
                raise call.broken(error) from error
        for item in decoded:
            yield item


async def _keep(owner: weakref.ref[AsyncModel], loop: object, pool: Pool) -> AsyncGenerator[None]:
    """Closes a pool when its loop ends or its model is dropped: asyncio then finishes a suspended async generator."""
    try:
        yield
    finally:
        if (model := owner()) is not None:
            del model._pools[loop]
        await pool.owner.close()


async def _drain(events: AsyncIterator[object], patience: float) -> None:
    give_up = monotonic() + DRAIN
    # The reply is complete or abandoned, so a failure here costs only the connection.
    with suppress(Exception):
        async with asyncio.timeout(patience):
            while monotonic() < give_up:
                await anext(events)


async def _abandon(raw: Any, events: AsyncIterator[object]) -> None:
    """Run the SDK's nested generators to their end. Dropped while suspended, each would cost the loop a task."""
    await raw.close()
    await _drain(events, 0)
