"""The pool: calls share it, threads and tasks share it, and closing releases it."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import httpx2
import pytest

from tests.shell.support import HELLO, KEY, PATIENCE, SHORT, followed_by, with_and_without_tls  # noqa: F401
from weft_anthropic.testing import FakeAPI, Fault
from weft_anthropic.testing._wire import Pause
from weft_codec import ModelRequest, StreamError, user

PING = b'event: ping\ndata: {"type": "ping"}\n\n'
STOP = b'event: message_stop\ndata: {"type": "message_stop"}\n\n'


def at_once(drive, model, requests, **keywords):
    """The finish or the error of each request."""
    if not drive.is_async:
        with ThreadPoolExecutor(len(requests)) as pool:
            futures = [pool.submit(model.generate, request, **keywords) for request in requests]
        return [future.exception() or future.result() for future in futures]

    async def gather():
        calls = [model.target.generate(request, **keywords) for request in requests]
        return await asyncio.gather(*calls, return_exceptions=True)

    return drive.runner.run(gather())


@pytest.mark.parametrize("timeout", [None, 600])
def test_ten_calls_use_one_connection(drive, timeout, monkeypatch):
    monkeypatch.setattr("weft_anthropic._model.call.DRAIN", PATIENCE)
    api = drive.serve(lambda request: followed_by([Pause(0.005), PING, STOP]))
    model = drive.model(api)
    assert [model.generate(HELLO, timeout=timeout).text for _ in range(10)] == ["Hi"] * 10
    assert api.server.accepted == 1


def test_leaving_at_the_finish_keeps_the_connection(drive):
    api = drive.serve("Hi", "Again")
    model = drive.model(api)
    with model.stream(HELLO) as stream:
        next(event for event in stream if hasattr(event, "reason"))
    assert model.generate(HELLO).text == "Again"
    assert api.server.accepted == 1


@pytest.mark.parametrize(
    "tail", [[Pause(600)], cycle([PING, Pause(0.01)]), cycle([STOP])], ids=["silence", "pings", "flood"]
)
def test_a_body_that_goes_on_after_message_stop_is_given_up(drive, tail):
    api = drive.serve(followed_by(tail))
    assert drive.model(api, idle_timeout=0).generate(HELLO).text == "Hi"
    assert api.is_left()


@pytest.mark.parametrize("tail", [[Pause(600)], cycle([STOP])], ids=["silence", "flood"])
def test_such_a_body_is_given_up_in_process_too(drive, tail):
    assert drive.in_process(FakeAPI(followed_by(tail)), idle_timeout=2).generate(HELLO).text == "Hi"


def test_the_drain_does_not_outlast_the_deadline(drive, monkeypatch):
    monkeypatch.setattr("weft_anthropic._model.call.DRAIN", 600)
    model = drive.model(drive.serve("Warm", followed_by(cycle([PING, Pause(0.01)]))))
    model.generate(HELLO)
    assert model.generate(HELLO, timeout=2 * SHORT).text == "Hi"


def test_stopping_a_stream_does_not_cut_a_connection_that_another_call_has_taken(sync):
    api = sync.serve("Hi", Fault.stall("Again", seconds=SHORT))
    model = sync.model(api)
    first = model.stream(HELLO)
    list(first)
    with model.stream(HELLO) as second, ThreadPoolExecutor(1) as other:
        other.submit(first.close).result()
        assert list(second)[-1].text == "Again"
    assert api.server.accepted == 1


def test_a_signal_handler_may_close_a_stream_in_the_middle_of_its_read(sync):
    closers = []

    class Body(httpx2.SyncByteStream):
        def __iter__(self):
            yield PING
            stream.close()
            closers.append(threading.current_thread())
            yield PING

    transport = httpx2.MockTransport(lambda request: httpx2.Response(200, stream=Body()))
    client = sync.client(api_key=KEY, base_url="http://127.0.0.1", http_client=httpx2.Client(transport=transport))
    stream = sync.bare(client=client).stream(HELLO)
    with pytest.raises(StreamError, match="closed"):
        next(stream)
    assert closers == [threading.current_thread()]


def test_a_hundred_calls_at_once_each_get_their_own_reply(drive):
    everyone = threading.Barrier(100)

    def echo(request):
        everyone.wait(6 * PATIENCE)
        return request.messages[0].text

    texts = [f"Call number {number}" for number in range(100)]
    finishes = at_once(drive, drive.model(drive.serve(echo)), [ModelRequest([user(text)]) for text in texts])
    assert [finish.text for finish in finishes] == texts


@pytest.mark.parametrize("after", [0, 3])
def test_many_deadlines_at_once_leave_no_connection(drive, after):
    api = drive.serve(lambda request: Fault.stall(after=after))
    errors = at_once(drive, drive.model(api), [HELLO] * 30, timeout=SHORT)
    assert {type(error).__name__ for error in errors} == {"StreamDeadlineError"}
    assert api.is_left()


def test_closing_releases_the_pool_and_a_later_call_opens_another(drive):
    api = drive.serve("One", "Two")
    with drive.model(api) as model:
        model.generate(HELLO)
        assert len(api.server.connections) == 1
    assert api.is_left()
    model.close()
    assert model.generate(HELLO).text == "Two"


def test_closing_the_model_under_a_stream_fails_the_stream(drive):
    model = drive.model(drive.serve(Fault.stall()))
    with model.stream(HELLO) as stream:
        next(stream)
        model.close()
        with pytest.raises(StreamError):
            list(stream)


def test_a_trace_hook_of_the_callers_still_sees_the_end_of_the_response(sync):
    api, traced = sync.serve("Hi"), []
    hooks = {"request": [lambda request: request.extensions.update(trace=lambda event, info: traced.append(event))]}
    client = sync.client(api_key=KEY, base_url=api.url, http_client=httpx2.Client(event_hooks=hooks))
    sync.bare(client=client).generate(HELLO)
    assert traced[-1] == "http11.response_closed.complete"
