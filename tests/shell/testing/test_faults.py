"""Each fault, as the bare SDK meets it."""

import math

import anthropic
import pytest

from tests.shell.testing.support import ASK, every_way
from weft_anthropic._sdk import http as httpx
from weft_anthropic.testing import FakeAPI, Fault

EVENTS = [
    "message_start",
    "content_block_start",
    "content_block_delta",
    "content_block_stop",
    "message_delta",
    "message_stop",
]
"""Of the reply "Hi"."""
BROKEN = (anthropic.APIConnectionError, httpx.ReadError, httpx.RemoteProtocolError)


@every_way
def test_a_rate_limit_is_a_429_with_its_wait(way):
    with pytest.raises(anthropic.RateLimitError) as caught:
        way.final_message(FakeAPI(Fault.rate_limit(30)))
    assert caught.value.response.headers["retry-after"] == "30"
    assert caught.value.body["error"]["type"] == "rate_limit_error"


@every_way
def test_the_sdks_retry_gets_the_next_step(way):
    fake = FakeAPI(Fault.rate_limit(0.01), "Hi")
    assert way.final_message(fake, max_retries=1).content[0].text == "Hi"
    assert len(fake.requests) == 2


@every_way
def test_an_overload_is_a_529(way):
    with pytest.raises(anthropic.APIStatusError) as caught:
        way.create(FakeAPI(Fault.overloaded()))
    assert (caught.value.status_code, caught.value.body["error"]["type"]) == (529, "overloaded_error")


@every_way
@pytest.mark.parametrize(
    ("body", "text"), [("<h1>Bad gateway</h1>", "<h1>Bad gateway</h1>"), ("", ""), ({"a": 1}, '{"a": 1}')]
)
def test_any_status_comes_with_its_body_and_headers(way, body, text):
    with pytest.raises(anthropic.APIStatusError) as caught:
        way.create(FakeAPI(Fault.status(502, body, headers={"Content-Type": "text/html", "Request-Id": "req_mine"})))
    response = caught.value.response
    assert (response.status_code, response.text) == (502, text)
    assert (response.headers["content-type"], response.headers["request-id"]) == ("text/html", "req_mine")


@every_way
def test_an_error_event_ends_the_stream(way):
    seen = []
    with pytest.raises(anthropic.APIStatusError) as caught:
        way.event_types(FakeAPI(Fault.error_event("Hi", after=2, type="api_error")), seen)
    assert (seen, caught.value.body["error"]["type"]) == (EVENTS[:2], "api_error")


@every_way
def test_an_error_event_is_a_500_for_a_plain_request(way):
    with pytest.raises(anthropic.InternalServerError, match="overloaded_error"):
        way.create(FakeAPI(Fault.error_event()))


@every_way
@pytest.mark.parametrize(("after", "count"), [(None, 3), (0, 0), (1, 1), (-2, 4), (99, 6)])
def test_a_clean_cut_ends_the_stream_after_so_many_events(way, after, count):
    assert way.event_types(FakeAPI(Fault.cut("Hi", after=after)), []) == EVENTS[:count]


@every_way
def test_a_reset_breaks_the_connection_after_its_events(way):
    seen = []
    with pytest.raises(BROKEN):
        way.event_types(FakeAPI(Fault.cut("Hi", after=2, reset=True)), seen)
    assert seen == EVENTS[:2]


@every_way
def test_a_cut_breaks_the_connection_of_a_plain_request(way):
    with pytest.raises(anthropic.APIConnectionError):
        way.create(FakeAPI(Fault.cut()))


@every_way
@pytest.mark.parametrize("after", [0, 2])
def test_a_long_stall_times_the_read_out(way, after):
    seen = []
    with pytest.raises((anthropic.APITimeoutError, httpx.ReadTimeout)):
        way.event_types(FakeAPI(Fault.stall("Hi", after=after, seconds=math.inf)), seen, timeout=0.3)
    # On a busy machine the time may run out before the stall.
    assert seen == EVENTS[: len(seen) if way.loopback else after]
    assert len(seen) <= after


@every_way
def test_a_long_stall_times_a_plain_request_out_pings_or_not(way):
    with pytest.raises(anthropic.APITimeoutError):
        way.create(FakeAPI(Fault.stall(ping_every=0.01)), timeout=0.1)


@every_way
@pytest.mark.parametrize(
    "stall", [{"after": 0, "seconds": 0.01}, {"seconds": 0.01}, {"seconds": 0}, {"seconds": 0.01, "ping_every": 600}]
)
def test_the_rest_of_the_reply_follows_a_short_stall(way, stall):
    assert way.event_types(FakeAPI(Fault.stall("Hi", **stall)), [], timeout=30) == EVENTS


def test_a_stall_is_filled_with_pings_if_asked():
    with httpx.Client(transport=FakeAPI(Fault.stall("Hi", after=1, seconds=0.02, ping_every=0.01)).transport()) as http:
        lines = http.post("http://127.0.0.1/v1/messages", json=ASK | {"stream": True}).text.splitlines()
    names = [line.removeprefix("event: ") for line in lines if line.startswith("event: ")]
    assert names == [EVENTS[0], "ping", "ping", *EVENTS[1:]]


def test_an_endless_stall_of_pings_can_be_left():
    fake = FakeAPI(Fault.stall(after=0, seconds=math.inf, ping_every=0.01))
    with (
        fake.serve() as url,
        httpx.stream("POST", f"{url}/v1/messages", json=ASK | {"stream": True}, timeout=30) as response,
    ):
        assert next(response.iter_bytes()).startswith(b"event: ping\n")


@every_way
def test_one_fault_can_be_played_twice(way):
    fault = Fault.stall("Hi", seconds=0.01, ping_every=0.01)
    fake = FakeAPI(fault, fault)
    assert way.event_types(fake, []) == way.event_types(fake, []) == EVENTS


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: Fault.cut(3), TypeError, "reply: must be a string, .* not int"),
        (lambda: Fault.error_event(after="2"), TypeError, "after: must be a number of events, not str"),
        (lambda: Fault.stall(5), TypeError, "reply: "),
        (lambda: Fault.stall(seconds="1"), TypeError, "seconds: must be a number of seconds, not str"),
        (lambda: Fault.stall(seconds=-1), ValueError, "seconds: must not be negative"),
        (lambda: Fault.stall(ping_every=math.nan), ValueError, "ping_every: "),
        (lambda: Fault.rate_limit(-1), ValueError, "retry_after: "),
        (lambda: Fault.status("500"), TypeError, "status: must be an HTTP status, not str"),
        (lambda: Fault.status(500, b"x"), TypeError, "body: must be a string or a mapping, not bytes"),
        (lambda: Fault.status(429, headers={"retry-after": 1}), TypeError, r"headers\['retry-after'\]: "),
    ],
)
def test_a_wrong_argument_is_named_when_the_fault_is_built(build, error, message):
    with pytest.raises(error, match=message):
        build()
