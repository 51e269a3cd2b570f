"""Spend caps, empty events, and what the SDK's own settings and middleware add."""

from unittest.mock import Mock

import anthropic
import httpx2
import pytest

from tests.shell.support import HELLO, KEY, spoiled
from weft_anthropic import retryable
from weft_anthropic._call import Call
from weft_anthropic._line import Line
from weft_anthropic.testing import FakeAPI, Fault
from weft_codec import ContextOverflowError, ModelFinish, ModelRequest, Options, Thinking, encode, user


def test_a_spend_cap_is_raised_at_once(drive):
    details = {"error_code": "enforced_spend_limit_reached"}
    api = drive.serve(Fault.status(429, {"error": {"type": "rate_limit_error", "message": "No.", "details": details}}))
    with pytest.raises(anthropic.RateLimitError) as caught:
        drive.model(api, max_retries=2).generate(HELLO)
    assert (len(api.requests), retryable(caught.value)) == (1, False)


def test_an_overflow_may_be_a_413(drive):
    api = drive.serve(Fault.status(413, {"error": {"type": "invalid_request_error", "message": "Prompt is too long"}}))
    with pytest.raises(ContextOverflowError):
        drive.model(api).generate(HELLO)


@pytest.mark.parametrize("frame", [b"event: content_block_delta\n\n", b"event: content_block_delta\ndata:\n\n"])
def test_an_event_without_data_is_skipped(drive, frame):
    api = drive.serve(spoiled(lambda steps: [*steps[:2], frame, *steps[2:]]))
    assert drive.model(api).generate(HELLO).text == "Hi"


def test_betas_from_the_environment_are_joined_to_ours(drive, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "Anthropic-Beta: theirs")
    api = drive.serve("Hi")
    drive.model(api).generate(ModelRequest([user("Hi")], thinking=Thinking(display="titles")))
    assert api.requests[0].headers["anthropic-beta"] == "thinking-display-titles-2026-12-01,theirs"


def test_the_sdks_fallback_middleware_falls_back(drive):
    api = drive.serve(ModelFinish("refusal"), "From the other.")
    middleware = [anthropic.BetaRefusalFallbackMiddleware([{"model": "claude-opus-4-8"}])]
    model = drive.bare(client=drive.client(api_key=KEY, base_url=api.url, middleware=middleware))
    finish = model.generate(HELLO)
    assert (finish.text, finish.model) == ("From the other.", "claude-opus-4-8")


def test_a_timeout_names_the_last_status_though_a_later_attempt_got_none():
    call, request = Call("m", encode(HELLO, Options("m")), 0, None, streams=True), httpx2.Request("POST", "http://a")
    overloaded = anthropic.APIStatusError("No.", response=httpx2.Response(529, request=request), body=None)
    call.start(FakeAPI().client())
    for error in (overloaded, anthropic.APIConnectionError(request=request)):
        call.retrying(error, 0)
    assert call.timed_out().__cause__ is overloaded


def test_a_sockets_own_failure_passes_through_the_line():
    call = Call("m", encode(HELLO, Options("m")), 0, None, streams=True)
    call.start(FakeAPI().client())
    stream = Mock(**{"read.side_effect": ConnectionResetError})
    Line(call).hold(stream)
    with pytest.raises(ConnectionResetError):
        stream.read(1)
