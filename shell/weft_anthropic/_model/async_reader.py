"""Reads the SDK's async stream under the call's clocks."""

import asyncio
from collections.abc import Awaitable
from time import monotonic
from typing import Any, Self, TypeVar

from weft_anthropic._model.call import CURRENT, Call
from weft_anthropic._model.error_origin import is_of_the_exchange
from weft_anthropic._stream.alarm import Alarm

T = TypeVar("T")
_TIME_TO_READ = 0.01


class AsyncReader:
    """Entering it starts the clocks. One timer watches them, since one for each event would cost a third more CPU."""

    def __init__(self, call: Call, alarm: Alarm) -> None:
        self._call, self._alarm = call, alarm
        self._stream: Any = None
        self._sdk_events: Any = None

    async def __aenter__(self) -> Self:
        self._call.start()
        self._set_timer()
        return self

    def _set_timer(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(self._call.next_look(), self._look)

    def _look(self, is_second_look: bool = False) -> None:
        if not self._alarm.is_waiting:
            self._call.heard = monotonic()
        if self._call.left() > 0:
            self._set_timer()
        elif is_second_look:
            self._alarm.ring(self._call.expire())
        else:
            # If another task kept the loop busy, bytes may be waiting that the reader has had no turn to take.
            self._timer = asyncio.get_running_loop().call_later(_TIME_TO_READ, self._look, True)

    async def run(self, work: Awaitable[T]) -> T:
        """Tells our middleware which call the SDK is working for."""
        token = CURRENT.set(self._call)
        try:
            return await work
        finally:
            CURRENT.reset(token)

    async def open(self, opening: Awaitable[Any]) -> None:
        self._stream = await self.run(opening)
        self._sdk_events = aiter(self._stream)
        self._call.opened(self._stream)

    def __aiter__(self) -> Self:
        return self

    def __anext__(self) -> Awaitable[object]:
        self._call.listen()
        # A middleware may send another request while the stream is read.
        return self.run(anext(self._sdk_events)) if self._call.is_watched else anext(self._sdk_events)

    async def drain(self, patience: float | None = None) -> None:
        """The reply is complete or abandoned, so a failure here costs only the connection."""
        self._timer.cancel()
        self._call.finished()
        try:
            async with asyncio.timeout(self._call.left() if patience is None else patience):
                async for _ in self:
                    pass
        except Exception as error:
            if not is_of_the_exchange(error):
                raise

    async def __aexit__(self, *exc_info: object) -> None:
        self._timer.cancel()
        if self._stream is None:
            return
        # A tracing library may have returned a generator in the stream's place.
        await (self._stream.close() if hasattr(self._stream, "close") else self._stream.aclose())
        if self._call.response is not None:
            await self._call.response.aclose()
        # Dropped while they are suspended, each of the SDK's nested generators would cost the loop a task.
        # One more read of the closed response ends them all.
        await self.drain(patience=0)
