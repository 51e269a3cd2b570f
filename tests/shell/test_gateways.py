"""Spend caps, empty events, and what the SDK's own settings and middleware add."""

import anthropic
import httpx2
import pytest

from tests.shell.support import HELLO, KEY, SHORT, needs_sdk, spoiled
from weft_anthropic import StreamIdleError, retryable
from weft_anthropic.testing import Fault
from weft_codec import ContextOverflowError, ModelFinish, ModelRequest, Thinking, assistant, user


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


@needs_sdk(2, 25, "this middleware")
def test_the_sdks_resuming_middleware_resumes(drive):
    paused = ModelFinish(
        "paused", message=assistant("One. "), stop_details={"resumption": {"type": "available", "token": "t"}}
    )
    api = drive.serve(paused, "Two.")
    middleware = [anthropic.BetaAutoResumeMiddleware(max_resumes=1)]
    finish = drive.bare(client=drive.client(api_key=KEY, base_url=api.url, middleware=middleware)).generate(HELLO)
    assert (finish.reason, finish.text, len(api.requests)) == ("stop", "One. Two.", 2)


def test_a_timeout_names_the_last_status_though_a_later_attempt_got_none(drive):
    def respond(request):
        if not answers:
            raise httpx2.ConnectError("Refused")
        return answers.pop()

    answers = [httpx2.Response(529, headers={"retry-after-ms": "1"})]
    http = (httpx2.AsyncClient if drive.is_async else httpx2.Client)(transport=httpx2.MockTransport(respond))
    client = drive.client(api_key=KEY, base_url="http://127.0.0.1", http_client=http, max_retries=3)
    with pytest.raises(StreamIdleError) as caught:
        drive.bare(client=client, idle_timeout=SHORT).generate(HELLO)
    assert isinstance(caught.value.__cause__, anthropic.OverloadedError)
