"""A Stop button, Ctrl-C and fork: a call ended from outside."""

import asyncio
import subprocess
import sys
import threading
import time

import pytest

from tests.shell.support import HELLO, KEY, PATIENCE, SHORT, with_and_without_tls  # noqa: F401
from weft_anthropic import AsyncModelStream, ModelStream, retryable
from weft_anthropic.testing import FakeAPI, Fault
from weft_anthropic.testing._server import _Handler
from weft_codec import ModelRequest, ModelTextDelta, StreamError, user

STALLS = [
    pytest.param(Fault.stall(after=0), "", id="before the headers"),
    pytest.param(Fault.rate_limit(1.5), "", id="in a retry's sleep"),
    pytest.param(Fault.stall("So far", after=-3), "So far", id="in silence"),
    pytest.param(Fault.stall("So far", after=-3, ping_every=0.01), "So far", id="among pings"),
]


def stopped(drive, stream, is_ready):
    """The error of a reader whose stream another thread or task closes."""
    stream = getattr(stream, "target", stream)

    async def press():
        while not is_ready():
            await asyncio.sleep(0.005)
        await asyncio.sleep(0.05)
        await stream.close() if drive.is_async else stream.close()

    async def read():
        button = asyncio.create_task(press())
        try:
            async with stream:
                return [event async for event in stream]
        finally:
            await button
            assert not asyncio.current_task().cancelling()

    button = threading.Thread(target=lambda: drive.is_async or asyncio.run(press()))
    button.start()
    with pytest.raises(StreamError, match="closed") as caught:
        if drive.is_async:
            drive.runner.run(read())
        with stream:
            list(stream)
    button.join()
    assert not retryable(caught.value)
    return caught.value


def wrapped(drive, model):
    def events():
        with model.stream(HELLO) as stream:
            yield from stream

    async def async_events():
        async with model.target.stream(HELLO) as stream:
            async for event in stream:
                yield event

    return AsyncModelStream(async_events()) if drive.is_async else ModelStream(events())


@pytest.mark.parametrize("how", ["cold", "warm", "wrapped"])
@pytest.mark.parametrize(("fault", "said"), STALLS)
def test_close_from_elsewhere_ends_the_read(drive, fault, said, how):
    api = drive.serve(*["Warm"] * (how == "warm"), fault, "Again")
    model = drive.model(api, max_retries=1, idle_timeout=0)
    if how == "warm":
        model.generate(HELLO)
    stream = wrapped(drive, model) if how == "wrapped" else model.stream(HELLO)
    error = stopped(drive, stream, lambda: len(api.requests) > (how == "warm") and stream.partial.text == said)
    assert error.partial.text == said
    assert model.generate(HELLO).text == "Again"


@pytest.mark.parametrize(("fault", "said"), [STALLS[0], *STALLS[2:]])
def test_close_ends_a_read_that_has_no_socket_by_the_next_chunk_or_the_idle_timeout(drive, fault, said):
    api = FakeAPI(fault)
    stream = drive.in_process(api, idle_timeout=1).stream(HELLO)
    assert stopped(drive, stream, lambda: api.requests and stream.partial.text == said).partial.text == said


def test_close_ends_a_read_on_an_injected_clients_connection_once_it_has_answered(drive):
    api = drive.serve("Warm", Fault.stall(after=0))
    model = drive.bare(client=drive.client(api_key=KEY, base_url=api.url), idle_timeout=0)
    model.generate(HELLO)
    stopped(drive, model.stream(HELLO), lambda: len(api.requests) == 2)


def test_close_ends_an_upload_that_the_server_does_not_take(sync, monkeypatch):
    began, over = threading.Event(), threading.Event()
    monkeypatch.setattr(_Handler, "do_POST", lambda handler: (began.set(), over.wait(9 * PATIENCE)))
    stream = sync.model(sync.serve(), idle_timeout=0).stream(ModelRequest([user("x" * 30_000_000)]))
    started = time.monotonic()
    stopped(sync, stream, lambda: began.is_set() and time.monotonic() > started + SHORT)
    over.set()


def test_close_between_two_reads_is_no_quiet_end(drive):
    stream = drive.model(drive.serve(Fault.stall("So far", after=-3))).stream(HELLO)

    async def read():
        await anext(stream.target)
        await asyncio.create_task(stream.target.close())
        await anext(stream.target)

    with pytest.raises(StreamError, match="closed") as caught:
        if drive.is_async:
            drive.runner.run(read())
        next(stream)
        (button := threading.Thread(target=stream.close)).start()
        button.join()
        next(stream)
    assert caught.value.request_id == "req_fake_1"


def test_a_stopped_wrapper_starts_no_further_call(sync):
    api = sync.serve()

    def events():
        stream.close()
        yield from sync.model(api).stream(HELLO)

    with pytest.raises(StreamError, match="closed"):
        list(stream := ModelStream(events()))
    assert api.server.accepted == 0


def test_close_ends_an_async_wrappers_own_wait(aio):
    async def events():
        yield ModelTextDelta("So far")
        await asyncio.sleep(600)

    stream = AsyncModelStream(events())
    assert stopped(aio, stream, lambda: stream.partial.text).partial.text == "So far"


def test_a_cancellation_that_comes_with_a_close_stays_a_cancellation(aio):
    async def main():
        stream = AsyncModelStream(await asyncio.sleep(600) async for _ in endless())
        reader = asyncio.ensure_future(anext(stream))
        await asyncio.sleep(0)
        await stream.close()
        await stream.close()
        reader.cancel()
        await asyncio.wait([reader])
        return reader.cancelled()

    async def endless():
        yield

    assert aio.runner.run(main())


def run(program, api):
    start = f"from tests.shell.support import *; ARGS = dict(api_key={KEY!r}, base_url={api.url!r}, max_retries=0)\n"
    done = subprocess.run([sys.executable, "-c", start + program], capture_output=True, text=True, timeout=9 * PATIENCE)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


FORKS = """
import gc, multiprocessing
loop = asyncio.new_event_loop()
model = {kind}(NAME, **ARGS)

def ask(text, run=asyncio.run):
    finish = model.generate(ModelRequest([user(text)]))
    return (run(finish) if inspect.iscoroutine(finish) else finish).text

def drop(_):
    globals().pop("model", None), globals().pop("stream", None), gc.collect()

ask("first", loop.run_until_complete)
stream = isinstance(model, Model) and model.stream(ModelRequest([user("open")])).__enter__()
ask("second", loop.run_until_complete)
with multiprocessing.get_context("fork").Pool(4) as pool:
    print(*pool.map(ask, map(str, range(40)), 1))
    pool.map(drop, range(20), 1)
print(ask("last", loop.run_until_complete), list(stream)[-1].text if stream else "open")
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_forked_child_neither_uses_nor_closes_its_parents_connections(drive):
    ports = {}

    def echo(request):
        ports[request.messages[0].text] = threading.current_thread()
        return request.messages[0].text

    said = run(FORKS.format(kind="AsyncModel" if drive.is_async else "Model"), drive.serve(echo))
    assert said == [*map(str, range(40)), "last", "open"]
    parents = {ports.pop(text, None) for text in ("first", "open", "second", "last")}
    assert parents.isdisjoint(ports.values())


CTRL_C = """
import random, signal, threading
random.seed(0)

def interrupt(number, frame):
    # Inside httpcore's lock, an exception leaves the lock held, under the bare SDK too.
    if state == ["armed"] and frame.f_globals["__name__"] != "httpcore2._synchronization":
        state[0] = "raised"
        raise KeyboardInterrupt

signal.signal(signal.SIGALRM, interrupt)
model, ends = Model(NAME, **ARGS), set()
model.generate(HELLO)
for _ in range(300):
    try:
        try:
            state = ["armed"]
            signal.setitimer(signal.ITIMER_REAL, random.uniform(0.0001, 0.006))
            model.generate(HELLO, timeout=600)
            time.sleep(0.05)
        finally:
            state.append("over")
    except BaseException as error:
        # An earlier interrupt may have left httpcore a connection that fails once.
        ends |= {type(error).__name__} if "raised" in state else set()
print(*ends, model.generate(HELLO).text, eventually(lambda: threading.active_count() == 1))
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs an interval timer")
def test_ctrl_c_stays_ctrl_c_and_leaves_no_thread(sync):
    assert run(CTRL_C, sync.serve(lambda request: "Hi")) == ["KeyboardInterrupt", "Hi", "True"]
