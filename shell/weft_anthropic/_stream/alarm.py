"""Ends a task's wait from outside, for a clock or for `close`."""

import asyncio
from typing import Any


class Alarm:
    """Cancels only inside its `with` block, so the consumer's own awaits are left alone."""

    def __init__(self) -> None:
        self.task: asyncio.Task[Any] | None = None
        self.is_waiting = False
        self._error: Exception | None = None

    def __enter__(self) -> None:
        self.task = asyncio.current_task()
        self._cancellations, self.is_waiting = self.task.cancelling() if self.task else 0, True

    def __exit__(self, *exc_info: object) -> None:
        self.is_waiting = False
        if self._error is not None:
            error, self._error = self._error, None
            if self.task and self.task.uncancel() <= self._cancellations:
                try:
                    raise error from error.__cause__
                finally:
                    # Its traceback holds this frame, and the cycle would keep the request's body.
                    del error

    def ring(self, error: Exception) -> None:
        if self.task and self.is_waiting and self._error is None:
            self._error = error
            self.task.cancel()
