"""A deadline on an async iterator, with one timer. `asyncio.timeout` around each event costs a third more CPU."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any, Self


class Alarm:
    """Raises TimeoutError from a read that is waiting when the time is up. The consumer's own awaits are left alone."""

    def __init__(self, events: AsyncIterator[object], seconds: float) -> None:
        self._events = events
        self._reader: asyncio.Task[Any] | None = None
        self._rang = False
        self._timer = asyncio.get_running_loop().call_later(seconds, self._ring)

    def _ring(self) -> None:
        self._rang = True
        if self._reader is not None:
            self._reader.cancel()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> object:
        if self._rang:
            raise TimeoutError
        reader = self._reader = asyncio.current_task()
        assert reader is not None
        cancellations = reader.cancelling()
        try:
            return await anext(self._events)
        except asyncio.CancelledError:
            if self._rang and reader.uncancel() <= cancellations:
                raise TimeoutError from None
            raise
        finally:
            self._reader = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._timer.cancel()
