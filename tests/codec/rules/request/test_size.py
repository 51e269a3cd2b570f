"""The limits on a request's size, which must not exhaust the memory."""

import tracemalloc

import pytest

from tests.codec.bodies import BEDROCK, VERTEX, body
from tests.codec.rules.support import HI_JSON, ask, assert_kept, refusal, refused, result, sent, user_json
from weft_codec import EncodeError, Message, SearchResultPart, ServerTool, TextPart, Tool, lint, tool_results, user

BIG = {"type": "x", "a": "x" * 1_000_000}


def peak(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "build",
    [
        lambda: ask(user(*[TextPart("A", citations=[BIG])] * 2000)),
        lambda: ask(user(*[TextPart("A", extra=BIG)] * 2000)),
        lambda: ask(user(*[SearchResultPart("s", "t", BIG["a"])] * 2000)),
        lambda: ask(tool_results(result("a", [SearchResultPart(BIG["a"], "t", "p")] * 2000))),
        lambda: ask(*[Message("user", "A", extra=BIG)] * 2000),
        lambda: ask(tools=[Tool("a", "", BIG)] * 2000),
        lambda: ask(tools=[ServerTool(BIG)] * 2000),
    ],
)
def test_one_large_value_many_times_over_is_refused_before_it_fills_the_memory(build):
    request = build()
    error, used = peak(lambda: refusal(request))
    assert (error[1], used < 150_000_000) == ("request-too-large", True)


def test_a_long_key_over_many_children_is_linted_in_little_memory():
    schema = {"type": "object", "properties": {"k" * 40_000: {"anyOf": [True] * 5000}}}
    body = {"max_tokens": 1, "messages": [HI_JSON], "tools": [{"name": "a", "strict": True, "input_schema": schema}]}
    findings, used = peak(lambda: lint(body))
    assert (len(findings) > 5000, used < 20_000_000) == (True, True)


LIMIT = 128 * 1024 * 1024
TOO_LARGE = (
    EncodeError,
    "request-too-large",
    "request",
    "a request may take at most 128 MB; trim the transcript, or send files by id",
)
FRAME = len(
    '{"model":"claude-sonnet-4-6","max_tokens":4096,"messages":[{"role":"user","content":[{"type":"text","text":""}]}]}'
)


@pytest.mark.slow
def test_a_body_may_take_128_mb_of_utf_8():
    words = "é" + "a" * (LIMIT - FRAME - 2)
    assert sent(ask(user(words)))[2] == []
    assert refusal(ask(user(words + "a"))) == TOO_LARGE


def test_parts_that_add_up_past_the_limit_are_refused_though_one_needs_repairing():
    assert refusal(ask(user("\ud800", *["a" * 2**20] * 128)), repair="off") == TOO_LARGE


@pytest.mark.slow
def test_early_parts_of_a_long_transcript_count_toward_the_limit():
    assert refusal(ask(user("é" * (LIMIT // 2 - 1000), *["a"] * 600))) == TOO_LARGE


@pytest.mark.slow
def test_a_transcript_that_was_repaired_is_still_measured_in_bytes():
    assert refusal(ask(user("\ud800", "é" * (LIMIT // 2)))) == TOO_LARGE


@pytest.mark.slow
def test_settings_count_toward_the_limit():
    half = "a" * (LIMIT // 2)
    assert refusal(ask(), stop=half, extra_body={"new": half}) == TOO_LARGE


@pytest.mark.parametrize(("cloud", "limit"), [(BEDROCK, 25_000_000), (VERTEX, 30 * 2**20)])
def test_a_cloud_has_a_smaller_limit_on_the_body(cloud, limit):
    refused(body(user_json("a" * limit), **cloud), "request-too-large")
    assert_kept(body(user_json("a" * (limit - 200)), **cloud), *["request-too-large"] * (cloud is BEDROCK))
