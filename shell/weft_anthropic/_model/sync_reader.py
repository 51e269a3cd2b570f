"""Runs the SDK for a sync call, on the thread that reads the reply."""

import threading
from collections.abc import Callable, Generator
from typing import Any

from weft_anthropic._model.call import CURRENT, Call
from weft_anthropic._model.error_origin import is_of_the_exchange


class SyncReader:
    """An iterator over `work`. Only the holder of its lock touches the call's connection.

    To close a socket under another thread's read frees its descriptor, which the app's next file may then get.
    """

    def __init__(self, call: Call, work: Generator[object], on_close: Callable[["SyncReader"], None]) -> None:
        self.call, self._work, self._on_close = call, work, on_close
        self._lock = threading.Lock()

    def __iter__(self) -> "SyncReader":
        return self

    def __next__(self) -> Any:
        call = self.call
        token = CURRENT.set(call)
        try:
            with self._lock:
                call.listen()
                call.check()
                return next(self._work)
        finally:
            CURRENT.reset(token)
            if call.is_model_closed:
                self.close()

    def drain(self) -> None:
        """The reply is complete, so a failure here costs only the connection."""
        self.call.finished()
        try:
            for _ in self:
                pass
        except Exception as error:
            if not is_of_the_exchange(error):
                raise

    def stop(self) -> None:
        """Ends the call because its model is being closed. Any thread may call it."""
        self.call.is_model_closed = True
        self.close()

    def close(self) -> None:
        """Whoever holds the lock now is closing the call, or will once its read has ended."""
        if self._lock.acquire(blocking=False):
            try:
                self._release()
            finally:
                self._lock.release()

    def _release(self) -> None:
        try:
            self._work.close()
            # A middleware may have opened more than the one that was read.
            for response in self.call.responses:
                response.close()
        finally:
            self._on_close(self)
