"""The stream of an `AsyncModel`, or of a wrapper around one."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Coroutine
from contextlib import suppress
from typing import Any, Protocol, Self, runtime_checkable

from weft_anthropic._stream.alarm import Alarm
from weft_anthropic._stream.base import DELTAS, END, StreamBase
from weft_codec import (
    Decoder,
    ModelEvent,
    ModelRequest,
    StreamError,
)


def _running_task() -> asyncio.Task[Any] | None:
    with suppress(RuntimeError):
        return asyncio.current_task()
    return None


def _is_another(task: asyncio.Task[Any] | None) -> bool:
    return task is not None and task is not asyncio.current_task() and not task.done()


class AsyncModelStream(StreamBase):
    """`ModelStream` for `async with` and `async for`."""

    def __init__(self, events: AsyncIterable[ModelEvent]) -> None:
        super().__init__()
        self._model_events: Any = aiter(events)
        self._alarm = Alarm()
        self._first_task = _running_task()
        """The task that opened it, or that closed it before any read."""

    @classmethod
    def _of_call(cls, events: AsyncIterator[Any], decoder: Decoder, alarm: Alarm) -> Self:
        stream = cls(events)
        stream._reply_decoder, stream._alarm, stream._unrecorded = decoder, alarm, DELTAS
        return stream

    def __aiter__(self) -> Self:
        return self

    def __anext__(self) -> Coroutine[Any, Any, ModelEvent]:
        return self._read(entering=False)

    async def _read(self, *, entering: bool) -> Any:
        if self._closed and not self._started and _is_another(self._first_task):
            self._stopped = True
        self._started = True
        try:
            with self._alarm:
                outcome = END if self._closed else await anext(self._model_events)
                if outcome is None and not entering:
                    outcome = await anext(self._model_events)
        except StopAsyncIteration:
            outcome = END
        except Exception as error:
            if not (self._stopped and isinstance(error, StreamError)):
                self._failed(error)
                raise
            outcome = END
        if self._stopped:
            await self.close()
        elif type(outcome) in self._unrecorded:
            return outcome
        if self._settle(outcome) is END and not entering:
            raise StopAsyncIteration
        return outcome

    async def __aenter__(self) -> Self:
        if self._reply_decoder is not None and not self._started:
            await self._read(entering=True)
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Stop reading and release the response. From another task, it gives the reader a StreamError."""
        if _is_another(self._alarm.task or self._first_task) and not (self._finish or self._closed):
            self._stopped = True
        self._closed, self._first_task = True, asyncio.current_task()
        if self._alarm.is_waiting:
            self._alarm.ring(self._stop_error())
            return
        events, self._model_events = self._model_events, None
        if isinstance(events, AsyncModelStream):
            await events.close()
        elif hasattr(events, "aclose"):
            await events.aclose()


@runtime_checkable
class AsyncModelLike(Protocol):
    """`ModelLike` for async code. `stream` is never awaited."""

    @property
    def name(self) -> str:
        """The model's id."""

    def stream(self, request: ModelRequest, *, timeout: float | None = None) -> AsyncModelStream:
        """The reply's events, as they come."""
