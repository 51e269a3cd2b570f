"""How an error reply is classified."""

import json

import pytest

from weft_codec import ContextOverflowError, StatusError, decode_error

OVERFLOWS = [
    "prompt is too long: 210000 tokens > 200000 maximum",
    "Input is too long for requested model.",
    "input length and `max_tokens` exceed context limit: 199000 + 4096 > 200000",
    "too many total text bytes: 9000001 > 9000000",
]


def api_error(message, kind="invalid_request_error"):
    return {"type": "error", "error": {"type": kind, "message": message}}


@pytest.mark.parametrize(
    "form", [dict, json.dumps, lambda body: json.dumps(body).encode()], ids=["json", "str", "bytes"]
)
def test_an_error_reply_gives_every_fact(form):
    error = decode_error(429, form(api_error("Slow", "rate_limit_error")), {"Retry-After": "3", "Request-Id": "req_1"})
    assert (type(error), str(error)) == (StatusError, "The API answered 429: 'Slow'")
    fields = {"status": 429, "type": "rate_limit_error", "retryable": True, "retry_after": 3.0, "request_id": "req_1"}
    assert vars(error).items() >= fields.items()


@pytest.mark.parametrize("message", OVERFLOWS)
def test_a_prompt_too_long_is_an_overflow_with_status_400_or_413_only(message):
    error = decode_error(400, api_error(message))
    assert (type(error), str(error)) == (ContextOverflowError, f"The API answered 400: '{message}'")
    fields = {"status": 400, "type": "invalid_request_error", "retryable": False, "retry_after": None}
    assert vars(error).items() >= (fields | {"request_id": None, "code": None}).items()
    assert type(decode_error(413, api_error(message))) is ContextOverflowError
    assert type(decode_error(413, api_error(message, "request_too_large"))) is StatusError
    assert {type(decode_error(status, api_error(message))) for status in (399, 401, 429, 500)} == {StatusError}


@pytest.mark.parametrize("message", ["tools.0.name is too long", "max_tokens: 200000 > 128000", ""])
def test_another_400_is_no_overflow(message):
    assert type(decode_error(400, api_error(message))) is StatusError


def test_timeouts_conflicts_rate_limits_and_server_errors_are_retryable():
    retryable = [status for status in range(200, 600) if decode_error(status, {}).retryable]
    assert retryable == [408, 409, 429, *range(500, 600)]


@pytest.mark.parametrize(
    ("status", "advice", "retryable"),
    [(400, "true", True), (529, "false", False), (529, "true", True), (400, "maybe", False), (529, "maybe", True)],
)
def test_the_advice_of_the_server_on_retrying_wins(status, advice, retryable):
    assert decode_error(status, {}, {"X-Should-Retry": advice}).retryable is retryable


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "0"}, 0),
        ({"retry-after-ms": "0", "retry-after": "1"}, 0),
        ({"retry-after": "0.5"}, 0.5),
        ({"retry-after-ms": "250", "retry-after": "1"}, 0.25),
        ({"retry-after-ms": "soon", "retry-after": "2"}, 2),
        *(({"retry-after": text}, None) for text in ("", "-0.1", "inf", "nan", "Fri, 31 Dec 1999 23:59:59 GMT")),
    ],
)
def test_retry_after_is_a_finite_number_of_seconds_or_none(headers, seconds):
    assert decode_error(429, {}, headers).retry_after == seconds


@pytest.mark.parametrize(
    ("headers", "request_id"),
    [({"x-amzn-RequestId": "aws"}, "aws"), ({"x-amzn-requestid": "aws", "request-id": "a"}, "a"), ({}, None)],
)
def test_the_request_id_is_anthropics_or_else_bedrocks(headers, request_id):
    assert decode_error(500, {}, headers).request_id == request_id


@pytest.mark.parametrize(
    ("body", "kind", "message"),
    [
        pytest.param({"message": "a"}, None, "'a'", id="bedrock"),
        pytest.param({"type": "throttlingException", "message": "a"}, "throttlingException", "'a'", id="aws-code"),
        pytest.param([{"error": {"code": 502, "message": "a"}}, {}], None, "'a'", id="vertex"),
        pytest.param({"Message": "a"}, None, "'a'", id="aws"),
        pytest.param({"detail": "a"}, None, "'a'", id="gateway"),
        pytest.param('"a"', None, "'a'", id="json-string"),
        pytest.param({"error": "Bad Gateway", "message": "a"}, None, "'a'", id="proxy-with-message"),
        pytest.param({"error": "a"}, None, "'a'", id="proxy"),
        pytest.param("<h1>Bad Gateway</h1>\r\n", None, r"'<h1>Bad Gateway</h1>\r\n'", id="html"),
        pytest.param(b"a\xff\x1b", None, "'a\ufffd\\x1b'", id="binary"),
        pytest.param("a" * 500 + "b", None, repr("a" * 500), id="long-text"),
        pytest.param(api_error("a" * 500 + "b", "api_error"), "api_error", repr("a" * 500), id="long-message"),
        pytest.param("[" * 1_000_000, None, repr("[" * 500), id="endless-nesting"),
        pytest.param("", None, "''", id="empty"),
        pytest.param(None, None, "''", id="none"),
    ],
)
def test_a_body_of_any_shape_gives_a_short_printable_message(body, kind, message):
    error = decode_error(502, body)
    assert (error.type, str(error)) == (kind, f"The API answered 502: {message}")


@pytest.mark.parametrize("body", [[], [1], 1, {"error": {"type": 1, "message": []}}])
def test_a_body_that_says_nothing_still_gives_the_status(body):
    error = decode_error(502, body)
    assert (error.status, error.type, error.retryable) == (502, None, True)


def test_the_request_id_of_the_body_stands_in_for_the_header():
    body = api_error("a") | {"request_id": "body"}
    assert decode_error(500, body).request_id == "body"
    assert decode_error(500, body, {"request-id": "header"}).request_id == "header"
