"""A server that answers with an error, or breaks off."""

import pickle
import socket
import time
from email.utils import formatdate

import anthropic
import httpx2
import pytest
import tenacity

from tests.shell.support import HELLO, KEY, SDK, error_status, followed_by, spoiled
from weft_anthropic import RequestsDeniedError, StreamDeadlineError, StreamIdleError, retry_after, retryable
from weft_anthropic.testing import Fault
from weft_anthropic.testing._wire import Reset
from weft_codec import (
    ContextOverflowError,
    ModelFinish,
    ModelToolCall,
    PartialReply,
    StatusError,
    StreamError,
    ToolCallPart,
    Usage,
    WeftError,
    assistant,
)

SSE = {"content-type": "text/event-stream"}
SOON = {"retry-after-ms": "1"}
WITH_CALL = assistant("Let me look.", ToolCallPart("toolu_1", "look", {"at": "this"}))


def failure(model, kind):
    with pytest.raises(kind) as caught:
        model.generate(HELLO)
    return caught.value


BROKEN_OFF = anthropic.APIConnectionError if SDK >= (2, 25) else (anthropic.APIConnectionError, httpx2.TransportError)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        pytest.param(Fault.cut(WITH_CALL, after=-2, reset=True), BROKEN_OFF, id="reset"),
        pytest.param(Fault.cut(WITH_CALL, after=-2), type(None), id="clean early end"),
        pytest.param(Fault.error_event(WITH_CALL, after=-2), anthropic.APIStatusError, id="error event"),
    ],
)
def test_a_broken_stream_gives_its_text_but_no_call_and_is_not_retried(drive, fault, cause):
    api, seen = drive.serve(fault, "Again"), []
    model = drive.model(api, max_retries=2)
    with pytest.raises(StreamError) as caught, model.stream(HELLO) as stream:
        seen.extend(stream)
    error = caught.value
    assert seen
    assert not any(isinstance(event, (ModelToolCall, ModelFinish)) for event in seen)
    assert type(error) is StreamError
    assert isinstance(error.__cause__, cause)
    assert error.partial.message == stream.partial.message == assistant("Let me look.")
    assert (retryable(error), retry_after(error), error.request_id) == (True, None, "req_fake_1")
    assert len(api.requests) == 1
    assert model.generate(HELLO).text == "Again"


@pytest.mark.parametrize(("kind", "passes"), [("overloaded_error", True), ("invalid_request_error", False)])
def test_an_error_event_is_retryable_by_its_type(drive, kind, passes):
    error = failure(drive.model(drive.serve(Fault.error_event(type=kind))), StreamError)
    assert (error.type, retryable(error)) == (kind, passes)


@pytest.mark.parametrize(
    "fault",
    [Fault.status(200, headers=SSE), Fault.status(200, "<html>Sign in</html>"), Fault.status(200, {"ok": True})],
    ids=["empty", "html", "json"],
)
def test_a_200_without_events_is_no_reply(drive, fault):
    error = failure(drive.model(drive.serve(fault)), StreamError)
    assert error.partial.message.content == ()
    assert "before its stop reason" in str(error)


@pytest.mark.parametrize("data", [b"{not json", b"[1]", b'"\xff"', b'{"type": "content_block_delta", "index": 9}'])
def test_a_garbled_event_is_not_retryable(drive, data):
    fault = spoiled(lambda steps: [*steps[:2], b"event: content_block_delta\ndata: %b\n\n" % data, *steps[2:]])
    assert not retryable(failure(drive.model(drive.serve(fault)), StreamError))


def test_the_end_of_the_body_completes_a_reply_that_has_its_stop_reason(drive):
    finish = drive.model(drive.serve(Fault.cut(WITH_CALL, after=-1))).generate(HELLO)
    assert finish.message == WITH_CALL


def test_a_reset_in_place_of_message_stop_is_a_failure(drive):
    assert retryable(failure(drive.model(drive.serve(Fault.cut(after=-1, reset=True))), StreamError))


@pytest.mark.parametrize("tail", [Reset(), b"event: error\ndata: {}\n\n", b"event: message_start\ndata: {\n\n"])
def test_nothing_after_message_stop_spoils_the_reply(drive, tail):
    assert drive.model(drive.serve(followed_by([tail]))).generate(HELLO).text == "Hi"


def test_an_html_502_is_the_sdks_error(drive):
    api = drive.serve(Fault.status(502, "<html>Bad Gateway</html>", headers={"content-type": "text/html"}))
    error = failure(drive.model(api), anthropic.InternalServerError)
    assert (error.status_code, error.body, retryable(error)) == (502, "<html>Bad Gateway</html>", True)


@pytest.mark.parametrize(
    ("status", "headers", "kind", "passes"),
    [
        (400, {}, anthropic.BadRequestError, False),
        (401, {}, anthropic.AuthenticationError, False),
        (429, {}, anthropic.RateLimitError, True),
        (529, {}, anthropic.APIStatusError, True),
        (500, {"x-should-retry": "false"}, anthropic.InternalServerError, False),
        (400, {"x-should-retry": "true"}, anthropic.BadRequestError, True),
    ],
)
def test_an_error_status_is_the_sdks_error(drive, status, headers, kind, passes):
    error = failure(drive.model(drive.serve(error_status(status, "No", headers))), kind)
    assert (error.status_code, retryable(error), retry_after(error)) == (status, passes, None)


def test_a_refused_connection_is_the_sdks_error(drive):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        model = drive.bare(api_key=KEY, base_url=f"http://127.0.0.1:{unheard.getsockname()[1]}", max_retries=0)
        error = failure(model, anthropic.APIConnectionError)
    assert (retryable(error), retry_after(error)) == (True, None)


@pytest.mark.parametrize("message", ["prompt is too long: 250000 tokens > 200000 maximum", "Input is too long."])
def test_a_prompt_too_long_is_an_overflow(drive, message):
    error = failure(drive.model(drive.serve(error_status(400, message))), ContextOverflowError)
    assert isinstance(error.__cause__, anthropic.BadRequestError)
    assert (error.status, error.request_id, retryable(error)) == (400, "req_fake_1", False)


def test_a_429_is_never_an_overflow(drive):
    assert retryable(
        failure(drive.model(drive.serve(error_status(429, "prompt is too long"))), anthropic.RateLimitError)
    )


@pytest.mark.parametrize(("max_retries", "attempts"), [(None, 3), (0, 1), (-3, 1), (1, 2), (4, 5)])
def test_retries_are_the_sdks(drive, max_retries, attempts):
    api = drive.serve(lambda request: error_status(529, "Overloaded", SOON))
    failure(drive.model(api, max_retries=max_retries), anthropic.APIStatusError)
    assert [sent.headers["x-stainless-retry-count"] for sent in api.requests] == list(map(str, range(attempts)))
    assert api.server.accepted == 1


def test_each_attempt_sends_the_whole_body(drive):
    api = drive.serve(error_status(429, "Slow down", SOON), "Hi")
    assert drive.model(api, max_retries=1).generate(HELLO).request_id == "req_fake_2"
    assert [sent.request.messages for sent in api.requests] == [HELLO.messages] * 2


@pytest.mark.parametrize(
    ("headers", "wait"),
    [
        ({"retry-after": "7"}, 7),
        ({"retry-after-ms": "1500", "retry-after": "7"}, 1.5),
        ({"retry-after-ms": "1500", "retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, 1.5),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"retry-after": "Wed, 21 Oct 99999 07:28:00 GMT"}, None),
        ({"retry-after": "soon"}, None),
    ],
)
def test_retry_after_is_in_seconds(sync, headers, wait):
    error = failure(sync.model(sync.serve(error_status(429, "Slow down", headers))), anthropic.RateLimitError)
    assert retry_after(error) == wait


def test_retry_after_counts_down_to_a_date(sync):
    api = sync.serve(error_status(429, "Slow down", {"retry-after": formatdate(time.time() + 3600, usegmt=True)}))
    assert 3500 < retry_after(failure(sync.model(api), anthropic.RateLimitError)) <= 3600


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (StatusError("Slow down", status=429, retryable=True, retry_after=3), (True, 3)),
        (RequestsDeniedError("No"), (False, None)),
        (TimeoutError(), (False, None)),
        (KeyboardInterrupt(), (False, None)),
    ],
)
def test_any_error_can_be_asked_about(error, advice):
    assert (retryable(error), retry_after(error)) == advice


def test_tenacity_can_own_the_retries(drive):
    api, slept = drive.serve(Fault.rate_limit(7), Fault.cut(), "Hi"), []
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(retryable),
        wait=lambda state: retry_after(state.outcome.exception()) or 1,
        sleep=slept.append,
    )
    assert retrying(drive.model(api).generate, HELLO).text == "Hi"
    assert slept == [7, 1]


@pytest.mark.parametrize("kind", [StreamIdleError, StreamDeadlineError])
def test_a_timeout_pickles_with_its_facts(kind):
    partial = PartialReply(assistant("So far"), Usage(1, 2))
    copy = pickle.loads(pickle.dumps(kind("Too slow", partial=partial, retryable=True, request_id="req_1")))
    assert (type(copy), str(copy)) == (kind, "Too slow")
    assert (copy.partial, copy.retryable, copy.request_id) == (partial, True, "req_1")
    assert all(isinstance(copy, base) for base in (StreamError, TimeoutError, WeftError))


@pytest.mark.parametrize("fault", [Fault.error_event(), Fault.cut(reset=True), error_status(400, "prompt is too long")])
def test_an_error_with_the_sdks_as_its_cause_pickles(drive, fault):
    error = failure(drive.model(drive.serve(fault)), WeftError)
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))


def test_a_denial_pickles():
    copy = pickle.loads(pickle.dumps(RequestsDeniedError("No")))
    assert (type(copy), str(copy)) == (RequestsDeniedError, "No")
