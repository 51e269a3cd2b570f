"""Ends a blocked read from another thread. Closing the response would not; shutting its socket down does."""

import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from time import monotonic
from typing import Any, Self

import httpx2


class Watchdog:
    """Holds the body of a response to a deadline, if there is one. Build it before the first read."""

    def __init__(self, response: httpx2.Response, deadline: float | None) -> None:
        stream = response.extensions.get("network_stream")
        # Under HTTP/2 the socket carries other calls too.
        owns_socket = stream is not None and response.http_version.startswith("HTTP/1")
        self._socket: socket.socket | None = stream.get_extra_info("socket") if stream and owns_socket else None
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()
        self._next_trace = response.request.extensions.get("trace") or (lambda event, info: None)
        response.request.extensions["trace"] = self._trace
        if deadline is not None and not self.cut_at(deadline):
            response.stream = _Limited(response.stream, deadline)

    def _trace(self, event: str, info: object) -> None:
        # The connection is about to return to the pool, where another call may take it.
        if event.endswith("response_closed.started"):
            with self._lock:
                self._socket = None
        self._next_trace(event, info)

    def cut_at(self, deadline: float) -> bool:
        """False where there is no socket to cut."""
        self._stop()
        if self._socket is not None:
            self._timer = threading.Timer(deadline - monotonic(), self._cut)
            self._timer.daemon = True
            self._timer.start()
        return self._timer is not None

    def _cut(self) -> None:
        with self._lock, suppress(OSError):
            if self._socket is not None:
                # SSLSocket's own method would drop the TLS state from under the reader.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def _stop(self) -> None:
        timer, self._timer = self._timer, None
        if timer is not None:
            timer.cancel()
            # The collector may close a dropped stream at exit, or on the timer's own thread.
            if not sys.is_finalizing() and timer is not threading.current_thread():
                timer.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._stop()


class _Limited(httpx2.SyncByteStream):
    """Looks at the clock after each chunk, since the SDK swallows pings and they would go on for ever."""

    def __init__(self, body: Any, deadline: float) -> None:
        self._body = body
        self._deadline = deadline

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._body:
            if monotonic() >= self._deadline:
                raise TimeoutError
            yield chunk

    def close(self) -> None:
        self._body.close()

    def __getattr__(self, name: str) -> object:
        # The SDK's tracing finds its observer on the body.
        return getattr(self._body, name)
