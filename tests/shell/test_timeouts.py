"""`idle_timeout` and `timeout`. Each stall lasts minutes, so a limit that does not hold shows as a hang."""

import time
from itertools import chain, cycle

import anthropic
import httpx2
import pytest

from tests.shell.middleware.test_requests import CLOUDS
from tests.shell.support import HELLO, KEY, PATIENCE, SHORT, error_status, needs_sdk, spoiled, with_and_without_tls  # noqa: F401
from weft_anthropic import StreamDeadlineError, StreamIdleError, retry_after, retryable
from weft_anthropic.testing import FakeAPI, Fault
from weft_anthropic.testing._wire import Answer, Pause
from weft_codec import StreamError

LONG = "Many words come one after another. " * 20


def warm(drive, *script, **keywords):
    """A model whose first call has paid for the SDK's lazy imports, which a short limit would count."""
    drive.model(drive.serve("Hi")).generate(HELLO)
    api = drive.serve(*script)
    return api, drive.model(api, **keywords)


def test_silence_before_the_headers_is_one_gap_for_all_attempts(drive):
    api, model = warm(drive, lambda request: Fault.stall(after=0), idle_timeout=SHORT, max_retries=5)
    with pytest.raises(StreamIdleError, match=rf"idle_timeout={SHORT}") as caught:
        model.generate(HELLO, timeout=600)
    assert retryable(caught.value)
    assert api.is_left()
    assert len(api.requests) == 1


def test_silence_before_the_headers_is_idle_without_retries_too(drive):
    with pytest.raises(StreamIdleError):
        drive.model(drive.serve(Fault.stall(after=0)), idle_timeout=0.1).generate(HELLO)


@pytest.mark.parametrize("timeout", [None, 600])
def test_silence_in_mid_stream_keeps_what_had_come(drive, timeout):
    api, model = warm(drive, Fault.stall("So far", after=-3), idle_timeout=SHORT, max_retries=2)
    with pytest.raises(StreamIdleError) as caught:
        model.generate(HELLO, timeout=timeout)
    error = caught.value
    assert (error.partial.message.text, error.request_id, retryable(error)) == ("So far", "req_fake_1", True)
    assert isinstance(error.__cause__, anthropic.APITimeoutError)
    assert api.is_left()
    assert len(api.requests) == 1


@pytest.mark.parametrize(
    ("idle_timeout", "timeout", "kind"), [(60, None, StreamIdleError), (0, 60, StreamDeadlineError)]
)
def test_a_429_that_outlasts_the_limit_fails_at_once_and_stays_reachable(drive, idle_timeout, timeout, kind):
    api = drive.serve(Fault.rate_limit(900), "Never asked for")
    with pytest.raises(kind) as caught:
        drive.model(api, idle_timeout=idle_timeout, max_retries=2).generate(HELLO, timeout=timeout)
    assert isinstance(caught.value.__cause__, anthropic.RateLimitError)
    assert retry_after(caught.value) == 900
    assert len(api.requests) == 1


def test_a_wait_without_end_fails_at_once(drive):
    api = drive.serve(error_status(429, "Slow down", {"retry-after": "inf"}))
    with pytest.raises(StreamIdleError):
        drive.model(api, max_retries=2).generate(HELLO)


def test_a_429_on_the_last_attempt_is_the_sdks_however_long_it_asks_to_wait(drive):
    with pytest.raises(anthropic.RateLimitError):
        drive.model(drive.serve(Fault.rate_limit(900))).generate(HELLO)


def test_the_sdks_own_backoff_counts_towards_the_first_gap(drive):
    api, model = warm(drive, lambda request: Fault.overloaded(), idle_timeout=SHORT, max_retries=9)
    with pytest.raises(StreamIdleError) as caught:
        model.generate(HELLO)
    assert caught.value.__cause__.status_code == 529
    assert len(api.requests) == 1


def test_the_providers_error_stays_reachable_after_a_silent_attempt(drive):
    script = Fault.rate_limit(0.001), Fault.stall(after=0)
    api, model = warm(drive, *script, idle_timeout=2 * SHORT, max_retries=5)
    with pytest.raises(StreamIdleError) as caught:
        model.generate(HELLO)
    assert isinstance(caught.value.__cause__, anthropic.RateLimitError)
    assert len(api.requests) == 2


@pytest.mark.parametrize("steps", [[Pause(600)], cycle([b" ", Pause(0.02)])], ids=["silent", "trickling"])
def test_an_error_body_that_never_ends_is_part_of_the_first_gap(drive, steps):
    api, model = warm(drive, Fault("", lambda *_: Answer(503, {}, steps)), idle_timeout=SHORT, max_retries=2)
    with pytest.raises(StreamIdleError):
        model.generate(HELLO)
    assert api.is_left()


def test_a_ping_is_a_sign_of_life(drive):
    _, model = warm(drive, Fault.stall("Hi", seconds=3 * SHORT, ping_every=0.02), idle_timeout=2 * SHORT)
    assert model.generate(HELLO).text == "Hi"


def test_time_spent_by_the_consumer_is_no_gap(drive):
    _, model = warm(drive, Fault.stall(LONG, seconds=0.05), idle_timeout=SHORT)
    with model.stream(HELLO) as stream:
        drive.sleep(1.2 * SHORT)
        next(stream)
        drive.sleep(1.2 * SHORT)
        assert list(stream)[-1].text == LONG


def test_an_idle_timeout_of_zero_is_none_and_overrides_the_clients(drive):
    api = drive.serve(Fault.stall("Hi", seconds=2 * SHORT))
    client = drive.client(api_key=KEY, base_url=api.url, timeout=httpx2.Timeout(SHORT, connect=None))
    assert drive.bare(client=client, idle_timeout=0).generate(HELLO).text == "Hi"


@pytest.mark.parametrize("idle_timeout", [0, 60])
@pytest.mark.parametrize(
    ("fault", "said"),
    [
        pytest.param(lambda: Fault.stall(after=0), "", id="before the headers"),
        pytest.param(lambda: Fault.stall("So far", after=-3), "So far", id="silence"),
        pytest.param(lambda: Fault.stall("So far", after=-3, ping_every=0.02), "So far", id="pings only"),
    ],
)
def test_the_deadline_ends_the_call(drive, fault, said, idle_timeout):
    api, model = warm(drive, fault(), "Again", idle_timeout=idle_timeout)
    with pytest.raises(StreamDeadlineError, match=rf"timeout={SHORT}") as caught:
        model.generate(HELLO, timeout=SHORT)
    assert (caught.value.partial.message.text, retryable(caught.value)) == (said, False)
    assert api.is_left()
    assert model.generate(HELLO).text == "Again"


@pytest.mark.parametrize("ping_every", [None, 0.02])
def test_the_deadline_holds_where_there_is_no_socket_to_cut(drive, ping_every):
    model = drive.in_process(FakeAPI(Fault.stall(ping_every=ping_every)))
    with pytest.raises(StreamDeadlineError):
        model.generate(HELLO, timeout=SHORT)


def test_the_deadline_ends_a_reply_that_never_stops(drive):
    _, model = warm(drive, spoiled(lambda steps: chain(steps[:2], cycle([steps[-4], Pause(0.001)]))))
    with pytest.raises(StreamDeadlineError):
        model.generate(HELLO, timeout=SHORT)


@pytest.mark.parametrize("wait", ["sleep", "block"])
def test_the_deadline_counts_the_consumers_time_but_does_not_interrupt_it(drive, wait):
    _, model = warm(drive, LONG)
    with model.stream(HELLO, timeout=SHORT) as stream:
        next(stream)
        (drive.sleep if wait == "sleep" else time.sleep)(SHORT)
        with pytest.raises(StreamDeadlineError):
            list(stream)


def test_a_timeout_of_zero_sends_nothing(drive):
    api = drive.serve("Hi")
    with pytest.raises(StreamDeadlineError):
        drive.model(api).generate(HELLO, timeout=0)
    assert api.server.accepted == 0


def test_the_clock_starts_with_the_io(drive):
    stream = warm(drive, "Hi")[1].stream(HELLO, timeout=2 * SHORT)
    drive.sleep(2 * SHORT)
    assert list(stream)[-1].text == "Hi"


@pytest.mark.parametrize("timeout", [PATIENCE, 10**400, float("inf")], ids=["ample", "huge", "infinite"])
def test_a_call_within_its_limits_is_left_alone(drive, timeout):
    assert drive.model(drive.serve("Hi"), idle_timeout=timeout).generate(HELLO, timeout=timeout).text == "Hi"
    assert drive.in_process(FakeAPI("Hi")).generate(HELLO, timeout=timeout).text == "Hi"


def test_a_transports_own_timeout_error_is_not_taken_for_the_deadline(drive):
    def steps(sound):
        yield from sound[:2]
        raise TimeoutError

    with pytest.raises(StreamError) as caught:
        drive.in_process(FakeAPI(spoiled(steps))).generate(HELLO)
    assert not isinstance(caught.value, StreamDeadlineError)
    assert retryable(caught.value)


@needs_sdk(2, 6, "a Bedrock client that can be copied")
@pytest.mark.parametrize(("platform", "seconds"), [("anthropic", 60), ("vertex", 60), ("bedrock", 600)])
def test_the_default_silence_is_longer_where_no_ping_comes(sync, platform, seconds):
    api = sync.serve(Fault.rate_limit(3600))
    kind, keywords = CLOUDS[platform]
    model = sync.bare(client=sync.client(kind, base_url=api.url, max_retries=1, **keywords))
    with pytest.raises(StreamIdleError, match=f"idle_timeout={seconds} "):
        model.generate(HELLO)
