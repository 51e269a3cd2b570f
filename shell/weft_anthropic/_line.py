"""How a sync call waits: never longer than its clocks allow, and not at all once it is cut."""

import _thread
import os
import socket
import sys
import threading
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from contextvars import ContextVar, copy_context
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from weft_anthropic._call import Call, HaltError, OutOfTimeError

T = TypeVar("T")

LINE: ContextVar["Line"] = ContextVar("weft_anthropic.line")
_END = object()


class Line:
    """Waits on the call's own socket where it has one, and otherwise on a queue that a thread fills."""

    def __init__(self, call: Call) -> None:
        self.call, self.is_cut = call, False
        self._stream: Any = None
        self._lock = threading.RLock()
        self._bell: SimpleQueue[None] = SimpleQueue()
        self._answers: SimpleQueue[Any] = SimpleQueue()
        self._pid = os.getpid()

    @property
    def is_inherited(self) -> bool:
        return self._pid != os.getpid()

    def check(self) -> float:
        """The seconds that the next wait may take."""
        if self.is_cut:
            raise HaltError("The model was closed during the call")
        if (left := self.call.left()) <= 0:
            raise OutOfTimeError("The call ran out of time")
        return left

    def hold(self, stream: Any) -> None:
        """Take charge of a network stream, or with None give it up before another call can take it."""
        with self._lock:
            if self._stream is not None:
                for name in ("read", "write"):
                    vars(self._stream).pop(name, None)
            self._stream = stream
            if stream is not None:
                stream.read, stream.write = partial(self._timed, stream.read), partial(self._timed, stream.write)

    def _timed(self, operation: Callable[[Any, float], T], data: object, timeout: float | None = None) -> T:
        try:
            return operation(data, self.check() + 0.002)
        except Exception:
            self.check()
            raise

    def cut(self) -> None:
        """From any thread. Closing a response would not end a blocked read; shutting its socket does."""
        self.is_cut = True
        self._bell.put(None)
        self._answers.put(None)
        with self._lock, suppress(OSError, TypeError):
            if self._stream is not None and not self.is_inherited:
                # SSLSocket's own method would drop the TLS state from under the reader.
                socket.socket.shutdown(self._stream.get_extra_info("socket"), socket.SHUT_RDWR)

    def sleep(self, seconds: float) -> None:
        with suppress(Empty):
            self._bell.get(timeout=0 if self.is_cut else seconds)
        self.check()

    def relay(self, work: Generator[T]) -> Generator[T]:
        """Runs `work` on a thread, one item for each that is asked for."""
        asks: SimpleQueue[bool] = SimpleQueue()
        self._answers = SimpleQueue()
        arguments = (_serve, work, asks, self._answers)
        thread = threading.Thread(target=copy_context().run, args=arguments, name="weft-relay", daemon=True)
        try:
            # Ctrl-C can break the locks inside `Thread.start`, so that is called where no signal arrives.
            _thread.start_new_thread(thread.start, ())
            while (answer := self._answer()) is not _END:
                if isinstance(answer, BaseException):
                    raise answer
                yield answer
                asks.put(True)
        finally:
            asks.put(False)
            # It may not have started yet, or be the very thread on which the collector closes a dropped stream.
            with suppress(RuntimeError):
                thread.join(0 if sys.is_finalizing() else 0.1)

    def _answer(self) -> Any:
        answer = None
        try:
            while answer is None:
                with suppress(Empty):
                    answer = self._answers.get(timeout=self.check())
        except BaseException:
            self.cut()
            raise
        return answer


def _serve(work: Generator[object], asks: SimpleQueue[bool], answers: SimpleQueue[object]) -> None:
    try:
        with closing(work):
            for item in work:
                answers.put(item)
                if not asks.get():
                    break
        answers.put(_END)
    except BaseException as error:
        answers.put(error)
