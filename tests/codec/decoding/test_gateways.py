"""What gateways and compatible servers send."""

import json

import pytest

import weft_codec as w
from tests.codec.decoding.wire import (
    TEXT,
    USE,
    argues,
    begin,
    block,
    decoded,
    delta,
    facts,
    failure,
    reply,
    says,
    start,
    stop,
)


def test_a_repeated_start_and_a_text_without_its_key_are_harmless():
    events = [begin(), *reply(*block(0, {"type": "text"}, says("Hi.")), *block(1, {"type": "text"}))]
    assert decoded(events)[-1].text == "Hi."


def test_one_call_stopped_twice_and_one_never_are_both_whole():
    first = start(0, USE), delta(0, argues('{"q": "a\nb"}'))
    finish = decoded(reply(*first, *block(1, USE | {"id": "toolu_2"}, argues("{}")), stop(1), reason="tool_use"))[-1]
    assert [call.args for call in finish.tool_calls] == [{"q": "a\nb"}, {}]


def test_stopping_for_a_call_that_never_came_is_broken():
    error = failure(reply(*block(0, TEXT, says("Let me look.")), reason="tool_use"))
    assert facts(error) == ("The reply stopped to call a tool, and holds no call", True, None)
    assert error.partial.text == "Let me look."


@pytest.mark.parametrize(
    ("message", "tokens", "limit"),
    [
        ("prompt is too long: 1200 tokens > 1000 maximum", 1200, 1000),
        ("input length and `max_tokens` exceed context limit: 900 + 300 > 1000", 1200, 1000),
        ("Request size exceeds model context window", None, None),
        ("too many total text bytes: 10000002 > 9000000", None, None),
        ("Your request exceeded model token limit: 1000 (requested: 1200)", 1200, 1000),
        ("This model's maximum context length is 1,000 tokens. However, you requested 1,200 tokens.", 1200, 1000),
        ("request (1200 tokens) exceeds the available context size (1000 tokens)", 1200, 1000),
        (json.dumps({"error": {"message": "prompt token count of 1200 exceeds the limit of 1000"}}), 1200, 1000),
        ("Prompt too long: 1200 tokens exceeds max context window of 1000 tokens", 1200, 1000),
        ("litellm.ContextWindowExceededError: the request is too big", None, None),
    ],
)
def test_an_overflow_is_known_in_each_servers_words_with_its_figures(message, tokens, limit):
    error = w.decode_error(400, {"error": {"message": message}})
    assert (type(error), error.retryable, error.tokens, error.limit) == (w.ContextOverflowError, False, tokens, limit)


@pytest.mark.parametrize(
    ("code", "passes"),
    [("enforced_spend_limit_reached", False), ("contract_spend_limit_reached", False), ("ramp_limit_exceeded", True)],
)
def test_a_spend_cap_is_no_rate_limit(code, passes):
    body = {"type": "error", "error": {"type": "rate_limit_error", "message": "No.", "details": {"error_code": code}}}
    error = w.decode_error(429, body)
    assert (error.code, error.retryable, failure([begin(), body]).retryable) == (code, passes, passes)
