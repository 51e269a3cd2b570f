"""Makes a sync call look at its clocks and at Stop while it waits for its socket.

To replace `read` and `write` of a connection is the one place where we change an object of another library's.
adr/0005 has the reasons, and `tests/shell/test_waits.py` pins what this relies on.
"""

import selectors
import weakref
from contextvars import ContextVar
from functools import partial
from time import get_clock_info, monotonic
from typing import Any

import httpcore2
import httpx2

from weft_anthropic._model.call import GLANCE, MARGIN, Call

WAITING: ContextVar[Call | None] = ContextVar("weft_anthropic.waiting", default=None)
"""Set only around a call's own IO, so that other requests on the same connections are left alone."""

_SLICE = 65_536
_LAST_CHANCE = 0.01
_SLACK = get_clock_info("monotonic").resolution + 0.002
"""How early a socket's own timeout may seem to come."""


def watch_new_connections(request: httpx2.Request) -> None:
    """The request hook of a model's own pool, which speaks only HTTP/1.1."""
    request.extensions["trace"] = _trace


def _trace(event: str, info: dict[str, Any]) -> None:
    if event.endswith(("connect_tcp.complete", "start_tls.complete")):
        _wrap(info["return_value"])


def watch_connection(response: httpx2.Response) -> None:
    """On HTTP/2 the socket carries other calls too, and an error in one read would end them all."""
    if response.http_version.startswith("HTTP/1"):
        _wrap(response.extensions.get("network_stream"))


def _wrap(stream: Any) -> None:
    if isinstance(stream, httpcore2.NetworkStream) and "read" not in vars(stream):
        # Weak, or a cycle would keep the socket of a dropped connection open.
        weak = weakref.ref(stream)
        vars(stream).update(read=partial(_read, weak), write=partial(_write, weak))


def _waiting_call() -> Call | None:
    call = WAITING.get()
    return None if call is None or call.has_ended else call


def _read(weak: Any, max_bytes: int, timeout: float | None = None) -> Any:
    stream = weak()
    read = type(stream).read
    if (call := _waiting_call()) is None:
        return read(stream, max_bytes, timeout)
    call.look()
    first = monotonic()
    while True:
        # If other green threads kept us from running, bytes may be waiting. So a clock ends only after one more read.
        left, began = call.left(), monotonic()
        wait = min(max(left, _LAST_CHANCE), GLANCE)
        try:
            return read(stream, max_bytes, wait)
        except httpcore2.ReadTimeout:
            # One that comes early is not ours: a signal handler raised it, or the system gave the connection up.
            is_early = monotonic() - began < wait - _SLACK
            if is_early or (timeout is not None and began - first >= timeout):
                raise
        if left <= 0:
            call.look()
        call.check()


def _write(weak: Any, buffer: bytes, timeout: float | None = None) -> None:
    stream = weak()
    write = type(stream).write
    if (call := _waiting_call()) is None or len(buffer) <= _SLICE:
        write(stream, buffer, timeout)
        return
    view = memoryview(buffer)
    # A write that has timed out cannot be resumed, so the waiting is done before each slice.
    with selectors.DefaultSelector() as selector:
        if (socket := stream.get_extra_info("socket")) is not None:
            selector.register(socket, selectors.EVENT_WRITE)
        for at in range(0, len(view), _SLICE):
            call.look()
            while socket is not None and not selector.select(GLANCE):
                call.look()
            write(stream, view[at : at + _SLICE], max(call.left(), 0) + MARGIN)
