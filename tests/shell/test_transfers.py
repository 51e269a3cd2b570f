"""Slow uploads, shared connections, and bodies that are huge or corrupt."""

import asyncio
import gzip
import socket
import threading
import time
from contextlib import contextmanager, suppress
from itertools import chain, repeat

import anthropic
import h2.config
import h2.connection
import h2.events
import httpx2
import pytest

from tests.shell.support import HELLO, KEY, SHORT, spoiled
from weft_anthropic import StreamDeadlineError, StreamIdleError, retry_after
from weft_anthropic.testing import Fault
from weft_anthropic.testing._server import _Handler
from weft_anthropic.testing._wire import Answer, Pause, frame
from weft_codec import ModelRequest, StreamError, user

GZIP = {"content-encoding": "gzip", "content-type": "application/json"}
MEGABYTE = b"x" * 1_000_000


def reading_slowly(monkeypatch, pause):
    def body(handler):
        handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 200_000)
        left, pieces = int(handler.headers["content-length"]), []
        while left and (piece := handler.rfile.read(min(left, 500_000))):
            left -= len(piece)
            pieces.append(piece)
            time.sleep(pause * bool(left))
        return b"".join(pieces)

    monkeypatch.setattr(_Handler, "_body", body)


@pytest.mark.parametrize("warm", [False, True])
def test_the_deadline_covers_the_upload(drive, monkeypatch, warm):
    api = drive.serve(lambda request: "Hi")
    model = drive.model(api)
    if warm:
        model.generate(HELLO)
    reading_slowly(monkeypatch, 0.1)
    with pytest.raises(StreamDeadlineError):
        model.generate(ModelRequest([user("x" * 20_000_000)]), timeout=SHORT)
    assert len(api.requests) <= warm + drive.is_async


def test_a_large_upload_is_not_idle(drive, monkeypatch):
    reading_slowly(monkeypatch, 0.04)
    api = drive.serve(respond=lambda *_: Answer(401, {}, []))
    with pytest.raises(anthropic.AuthenticationError):
        drive.model(api, idle_timeout=SHORT).generate(ModelRequest([user("x" * 20_000_000)]))


def test_the_allowance_for_an_upload_ends_with_the_headers(drive):
    model = drive.model(drive.serve(Fault.stall(after=3, seconds=5 * SHORT)), idle_timeout=SHORT)
    with pytest.raises(StreamIdleError):
        model.generate(ModelRequest([user("x" * 5_000_000)]))


def test_headers_that_trickle_do_not_outlast_the_deadline(drive, monkeypatch):
    def trickle(handler):
        while True:
            handler.wfile.write(b"x")
            time.sleep(0.01)

    monkeypatch.setattr(_Handler, "end_headers", trickle)
    api = drive.serve("Hi")
    with pytest.raises(StreamDeadlineError):
        drive.model(api).generate(HELLO, timeout=SHORT)


@contextmanager
def http2_server():
    """Answers the first request with pings without end, and any other with headers and then silence."""

    def serve():
        peer, state = listener.accept()[0], h2.connection.H2Connection(h2.config.H2Configuration(client_side=False))
        state.initiate_connection()
        peer.settimeout(0.02)
        began = False
        with peer, suppress(OSError):
            while not over.is_set():
                with suppress(TimeoutError):
                    for event in state.receive_data(peer.recv(65536)):
                        if isinstance(event, h2.events.StreamEnded):
                            state.send_headers(event.stream_id, [(":status", "200")])
                            began = True
                if began and state.streams.get(1) and state.streams[1].open:
                    state.send_data(1, frame({"type": "ping"}, "sse"))
                peer.sendall(state.data_to_send())

    over = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=serve)).start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            over.set()
            thread.join()


def test_silence_on_a_shared_http2_connection_is_idle(aio):
    http = httpx2.AsyncClient(http1=False, http2=True)
    with http2_server() as url:
        model = aio.bare(client=aio.client(api_key=KEY, base_url=url, http_client=http), idle_timeout=SHORT)
        with model.stream(HELLO, timeout=5 * SHORT) as busy:

            async def both():
                return await asyncio.gather(anext(busy.target), model.target.generate(HELLO), return_exceptions=True)

            errors = aio.runner.run(both())
    assert list(map(type, errors)) == [StreamDeadlineError, StreamIdleError]


def test_on_http2_the_deadline_ends_a_call_at_its_next_chunk(sync):
    http = httpx2.Client(http1=False, http2=True)
    with http2_server() as url, pytest.raises(StreamDeadlineError):
        sync.bare(client=sync.client(api_key=KEY, base_url=url, http_client=http)).generate(HELLO, timeout=SHORT)


def test_a_429_that_cannot_be_waited_out_is_named(drive):
    with pytest.raises(StreamIdleError, match=r"429.*rate limit was reached") as caught:
        drive.model(drive.serve(Fault.rate_limit(60)), max_retries=2).generate(HELLO)
    error = caught.value
    assert (error.type, error.request_id, retry_after(error)) == ("rate_limit_error", "req_fake_1", 60)


@pytest.mark.parametrize("method", ["generate", "count_tokens"])
@pytest.mark.parametrize(
    ("headers", "steps"),
    [({}, repeat(MEGABYTE)), (GZIP, [gzip.compress(MEGABYTE * 30)]), (GZIP, [b"not gzip"])],
    ids=["endless", "expanding", "corrupt"],
)
def test_an_error_keeps_its_class_and_is_short_whatever_its_body(drive, method, headers, steps):
    model = drive.model(drive.serve(respond=lambda *_: Answer(529, headers, steps)))
    with pytest.raises(anthropic.OverloadedError) as caught:
        getattr(model, method)(HELLO)
    assert len(str(caught.value)) <= 2000
    assert len(caught.value.response.content) < 3_000_000


@pytest.mark.parametrize(
    ("headers", "steps"),
    [
        ({}, repeat(MEGABYTE)),
        (GZIP, [gzip.compress(MEGABYTE * 30)]),
        (GZIP, [b"not gzip"]),
        *(({"content-type": "application/json"}, [body]) for body in (b'{"input', b"\xff", b"[" * 100_000, b"[1]")),
    ],
    ids=["endless", "expanding", "corrupt", "cut", "not text", "deep", "a list"],
)
def test_a_bad_count_is_one_of_the_documented_errors(drive, headers, steps):
    with pytest.raises((StreamError, anthropic.APIConnectionError)) as caught:
        drive.model(drive.serve(respond=lambda *_: Answer(200, headers, steps))).count_tokens(HELLO)
    assert len(str(caught.value)) < 200


def test_one_endless_event_is_refused_at_the_limit(drive):
    api = drive.serve(spoiled(lambda steps: chain(steps[:-3], [b"data: "], repeat(MEGABYTE))))
    with pytest.raises(StreamError, match="limit of 128 MB") as caught:
        drive.model(api).generate(HELLO)
    assert (caught.value.partial.text, caught.value.retryable) == ("Hi", False)


@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("size", [1, 7])
def test_lines_may_end_in_any_way_and_be_cut_anywhere(drive, newline, size):
    def recut(steps):
        whole = b"".join(steps).replace(b"\n", newline)
        return [whole[at : at + size] for at in range(0, len(whole), size)]

    assert drive.model(drive.serve(spoiled(recut, "Grüß 🙂"))).generate(HELLO).text == "Grüß 🙂"


def test_a_compressed_stream_is_read(drive):
    def compressed(answer, framing):
        return Answer(200, {"content-encoding": "gzip"}, [gzip.compress(b"".join(answer.steps)), Pause(0)])

    assert drive.model(drive.serve(Fault("Hi", compressed))).generate(HELLO).text == "Hi"
