"""Ends a blocked read from another thread. Closing the response would not; shutting its socket down does."""

import socket
import sys
import threading
from contextlib import suppress

import httpx2


class Watchdog:
    def __init__(self, response: httpx2.Response) -> None:
        stream = response.extensions.get("network_stream")
        # Under HTTP/2 the socket carries other calls too.
        owns_socket = stream is not None and response.http_version.startswith("HTTP/1")
        self._socket: socket.socket | None = stream.get_extra_info("socket") if stream and owns_socket else None
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()
        self._next_trace = response.request.extensions.get("trace") or (lambda event, info: None)
        response.request.extensions["trace"] = self._trace

    def _trace(self, event: str, info: object) -> None:
        # The connection is about to return to the pool, where another call may take it.
        if event.endswith("response_closed.started"):
            with self._lock:
                self._socket = None
        self._next_trace(event, info)

    def cut_after(self, seconds: float) -> bool:
        """False where there is no socket to cut."""
        self.stop()
        if self._socket is not None:
            self._timer = threading.Timer(seconds, self._cut)
            self._timer.daemon = True
            self._timer.start()
        return self._timer is not None

    def _cut(self) -> None:
        with self._lock, suppress(OSError):
            if self._socket is not None:
                # SSLSocket's own method would drop the TLS state from under the reader.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def stop(self) -> None:
        timer, self._timer = self._timer, None
        if timer is not None:
            timer.cancel()
            if not sys.is_finalizing():
                timer.join()
