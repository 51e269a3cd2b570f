"""The stream of a `Model`, or of a wrapper around one."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any, Protocol, Self, runtime_checkable

from weft_anthropic._stream.base import DELTAS, END, StreamBase
from weft_codec import (
    Decoder,
    ModelEvent,
    ModelRequest,
    StreamError,
)

_WRAPPER: ContextVar["ModelStream | None"] = ContextVar("weft_anthropic.wrapper", default=None)
"""The stream whose generator is running. To stop it is to stop the stream that it waits for."""


class ModelStream(StreamBase):
    """The events of one reply. A wrapper builds one over its own generator, which is closed with the stream."""

    def __init__(self, events: Iterable[ModelEvent]) -> None:
        super().__init__()
        self._model_events: Iterator[ModelEvent | None] = iter(events)
        self._wake: Callable[[], None] = lambda: None
        self._reading = threading.Lock()
        self._thread: int | None = None
        """The thread that last read it, or that closed it before any read."""

    @classmethod
    def _of_call(cls, events: Iterator[ModelEvent | None], decoder: Decoder, wake: Callable[[], None]) -> Self:
        """The first of `events` is None, and says that the response has begun."""
        stream = cls(())
        stream._model_events, stream._reply_decoder, stream._wake, stream._unrecorded = events, decoder, wake, DELTAS
        return stream

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> ModelEvent:
        event: ModelEvent | None = self._read()
        while event is None:
            event = self._read()
        if event is END:
            raise StopIteration
        return event

    def _read(self) -> Any:
        if self._closed and not self._started and self._thread != threading.get_ident():
            self._stopped = True
        self._started, self._thread = True, threading.get_ident()
        if (wrapper := _WRAPPER.get()) is not None:
            self._stop_with(wrapper)
        token = _WRAPPER.set(self) if self._reply_decoder is None else None
        try:
            with self._reading:
                outcome: object = END if self._closed or self._stopped else next(self._model_events, END)
        except Exception as error:
            if not (self._stopped and isinstance(error, StreamError)):
                self._failed(error)
                raise
            outcome = END
        finally:
            if token:
                _WRAPPER.reset(token)
        if self._stopped:
            self.close()
        return outcome if type(outcome) in self._unrecorded and not self._stopped else self._settle(outcome)

    def _stop_with(self, wrapper: "ModelStream") -> None:
        """A wrapper's generator is reading this stream, so to stop the wrapper must end this read."""
        wrapper._wake = self._stop
        if wrapper._stopped:
            self._stop()

    def __enter__(self) -> Self:
        if self._reply_decoder is not None and not self._started:
            self._read()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def _stop(self) -> None:
        if self._finish is None and not self._closed:
            self._stopped = True
        self._wake()

    def close(self) -> None:
        """Stop reading and release the response. From another thread, it gives the reader a StreamError."""
        if self._reading.locked() or self._thread not in (None, threading.get_ident()):
            self._stop()
        self._closed, self._thread = True, self._thread or threading.get_ident()
        # Otherwise the read that is under way comes back here.
        if self._reading.acquire(blocking=False):
            events, self._model_events = self._model_events, iter(())
            self._reading.release()
            if hasattr(events, "close"):
                events.close()


@runtime_checkable
class ModelLike(Protocol):
    """What agent code should ask for, so that a retrying, logging or fake model can stand in."""

    @property
    def name(self) -> str:
        """The model's id."""

    def stream(self, request: ModelRequest, *, timeout: float | None = None) -> ModelStream:
        """The reply's events, as they come."""
