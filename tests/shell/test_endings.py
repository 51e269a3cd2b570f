"""Nothing of a call outlives it: no thread, no read of its socket, and no copy of its body."""

import gc
import signal
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import anthropic
import pytest

from tests.shell.support import HELLO, HTTPX2, KEY, PATIENCE, SHORT, eventually, followed_by
from weft_anthropic import StreamDeadlineError
from weft_anthropic.testing import FakeAPI, Fault
from weft_anthropic.testing._faults import play
from weft_anthropic.testing._server import _Handler
from weft_anthropic.testing._wire import Answer, Pause
from weft_codec import ModelFinish, ModelRequest, StreamError, assistant, encode_reply, user

needs_timer = pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
over_tls = pytest.mark.parametrize("scheme", ["https"])


class SoftTimeLimitError(Exception):
    pass


class JobError(ValueError):
    pass


@contextmanager
def interrupted(kind, after=SHORT):
    def handler(*_):
        raise kind

    before = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, after)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


def time_out(model):
    with pytest.raises(StreamDeadlineError):
        model.generate(HELLO, timeout=SHORT)


def press_stop(model):
    stream = model.stream(HELLO)
    threading.Timer(SHORT, stream.close).start()
    with pytest.raises(StreamError, match="closed"):
        list(stream)


def press_ctrl_c(model):
    with pytest.raises(KeyboardInterrupt), interrupted(KeyboardInterrupt):
        model.generate(HELLO)


@over_tls
@needs_timer
@pytest.mark.parametrize("is_injected", [False, True])
@pytest.mark.parametrize("end", [time_out, press_stop, press_ctrl_c])
def test_files_that_are_opened_after_a_close_are_left_alone(sync, tmp_path, end, is_injected):
    api = sync.serve(Fault.stall(after=0, seconds=2 * SHORT))
    client = sync.client(api_key=KEY, base_url=api.url)
    with client, sync.model(api, client=client if is_injected else None) as model:
        end(model)
    # One of these gets the descriptor that the socket had.
    paths = [tmp_path / str(number) for number in range(8)]
    for path in paths:
        path.write_bytes(b"Mine. " * 9)
    files = [path.open("r+b", buffering=0) for path in paths]
    time.sleep(2 * SHORT)
    assert [(file.tell(), file.close()) for file in files] == [(0, None)] * 8
    assert {path.read_bytes() for path in paths} == {b"Mine. " * 9}


def test_the_sdk_runs_on_the_callers_thread(sync):
    threads = []

    def middleware(request, call_next):
        threads.append(threading.current_thread())
        return call_next(request)

    sync.bare(client=FakeAPI("Hi").client().with_options(middleware=[middleware])).generate(HELLO)
    assert threads == [threading.current_thread()]


@over_tls
@pytest.mark.parametrize("after", [0, 3])
def test_closing_a_model_leaves_a_socket_to_the_thread_that_reads_it(sync, after, monkeypatch):
    api, closers = sync.serve(Fault.stall(after=after)), []
    model, close = sync.model(api, idle_timeout=0), anthropic.Anthropic.close
    monkeypatch.setattr(
        anthropic.Anthropic, "close", lambda client: (closers.append(threading.current_thread()), close(client))
    )
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(model.generate, HELLO)
        assert eventually(lambda: api.requests)
        time.sleep(0.03)
        model.close()
    assert str(call.exception()) == "The model was closed during the call"
    assert closers
    assert api.is_left()


@over_tls
@pytest.mark.parametrize("is_injected", [False, True])
def test_closing_a_model_closes_the_streams_that_nobody_reads(sync, is_injected):
    api = sync.serve(Fault.stall(), Fault.stall())
    model = sync.model(api, client=sync.client(api_key=KEY, base_url=api.url) if is_injected else None)
    streams = [model.stream(HELLO).__enter__() for _ in range(2)]
    model.close()
    assert api.is_left()
    for stream in streams:
        with pytest.raises(StreamError, match="model was closed"):
            list(stream)


def test_a_call_that_begins_as_its_model_is_closed_sends_nothing(sync, monkeypatch):
    api = sync.serve()
    model = sync.model(api)
    monkeypatch.setattr("weft_anthropic._model.call.Call.listen", lambda call: model.close())
    with pytest.raises(StreamError, match="model was closed"):
        model.generate(HELLO)
    assert api.server.accepted == 0


@needs_timer
@pytest.mark.parametrize("kind", [SoftTimeLimitError, JobError, ValueError, RuntimeError])
@pytest.mark.parametrize(
    "step",
    [Fault.stall(after=0), Fault.rate_limit(PATIENCE), Fault.stall(), followed_by([Pause(600)])],
    ids=["before the headers", "in a retry's delay", "in the reply", "after the reply"],
)
def test_an_exception_of_the_apps_passes_through_and_nothing_is_sent_again(sync, step, kind, monkeypatch):
    monkeypatch.setattr("weft_anthropic._model.call.DRAIN", PATIENCE)
    api = sync.serve("Warm", step)
    model = sync.model(api, max_retries=2)
    model.generate(HELLO)
    with pytest.raises(kind) as caught, interrupted(kind, 0.15):
        model.generate(HELLO)
    assert type(caught.value) is kind
    assert len(api.requests) == 2


def test_an_exception_of_the_apps_after_the_reply_passes_through_in_process_too(drive):
    def tail():
        raise SoftTimeLimitError
        yield

    with pytest.raises(SoftTimeLimitError):
        drive.in_process(FakeAPI(followed_by(tail()))).generate(HELLO)


WHOLE = play(encode_reply(ModelFinish("stop", message=assistant("Hi"))), "sse")
ANSWERS = {
    "whole": WHOLE,
    "cut": WHOLE._replace(steps=WHOLE.steps[:3]),
    "garbled": WHOLE._replace(steps=[b"event: message_start\ndata: {\n\n"]),
    "silent": WHOLE._replace(steps=[*WHOLE.steps[:3], Pause(600)]),
    "rejected": Answer(400, {}, [b"No"]),
    "limited": Answer(429, {"retry-after": "900"}, [b"No"]),
}


@pytest.mark.skipif(HTTPX2 < (2, 4), reason="each response of this httpx2 is a cycle of its own")
@pytest.mark.parametrize("answer", ANSWERS)
def test_no_cycle_keeps_a_requests_body(drive, answer, monkeypatch):
    monkeypatch.setattr(
        _Handler, "_body", lambda handler: handler.rfile.read(int(handler.headers["content-length"]))[:0]
    )
    model = drive.model(drive.serve(respond=lambda *_: ANSWERS[answer]), idle_timeout=SHORT, max_retries=1)
    request = ModelRequest([user("x" * 2_000_000)])

    async def call():
        with suppress(StreamError, anthropic.BadRequestError):
            await model.target.generate(request) if drive.is_async else model.generate(request)

    drive.runner.run(call())
    gc.disable()
    tracemalloc.start()
    try:
        for _ in range(3):
            drive.runner.run(call())
        drive.sleep(0.05)
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert kept < 2_000_000
