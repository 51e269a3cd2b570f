"""Cache markers."""

import pytest

from tests.codec.toolkit.support import (
    FIVE_MINUTES,
    FROM_CODE,
    MARKER,
    ONE_HOUR,
    UNKNOWN_MODEL,
    answered,
    assistant,
    body,
    call,
    error,
    redacted,
    result,
    server_call,
    server_result,
    system,
    text,
    thinking,
    tool,
    user,
    warning,
)
from weft_codec import lint

MOVE = "this cannot carry a cache marker; move it to an earlier block"
TOO_MANY = "a request may have 4 markers; drop the oldest"
ORDER = "a 1h marker cannot follow a 5m one; lower it"
MARKED = text("Hi", cache_control=MARKER)


def test_markers_are_counted_over_tools_system_and_messages():
    head = {"tools": [tool(cache_control=MARKER)], "system": [MARKED]}
    assert lint(body(user(MARKED, MARKED), **head)) == []
    assert lint(body(user(MARKED, MARKED, MARKED, "Hi"), **head)) == [
        error("cache-too-many", "messages[0].content[2]", TOO_MANY)
    ]


def test_the_top_level_marker_takes_a_slot():
    assert lint(body(user(*[MARKED] * 3), cache_control=MARKER)) == []
    assert lint(body(user(*[MARKED] * 4), cache_control=MARKER)) == [
        error("cache-too-many", "messages[0].content[3]", TOO_MANY)
    ]


@pytest.mark.parametrize("short", [MARKER, FIVE_MINUTES])
def test_long_lifetimes_come_first(short):
    long = text("Hi", cache_control=ONE_HOUR)
    assert lint(body(user(text("Hi", cache_control=short)), tools=[tool(cache_control=ONE_HOUR)], system=[long])) == []
    assert lint(body(user(MARKED, long), tools=[tool(cache_control=short)], system=[long])) == [
        error("cache-ttl-order", "system[0]", ORDER),
        error("cache-ttl-order", "messages[0].content[1]", ORDER),
    ]


def test_the_top_level_marker_comes_last():
    assert lint(body(user(text("Hi", cache_control=ONE_HOUR), "Hi"), cache_control=MARKER)) == []
    assert lint(body(user(MARKED, "Hi"), cache_control=ONE_HOUR)) == [error("cache-ttl-order", "cache_control", ORDER)]


@pytest.mark.parametrize(
    ("automatic", "on_last", "agree"),
    [(MARKER, FIVE_MINUTES, True), (ONE_HOUR, ONE_HOUR, True), (MARKER, ONE_HOUR, False), (ONE_HOUR, MARKER, False)],
)
def test_the_top_level_marker_agrees_with_that_on_the_last_block(automatic, on_last, agree):
    detail = "its lifetime differs from that of the last block's marker; make them the same"
    messages = user("A"), assistant("B"), user("C", "D", text("E", cache_control=on_last)), assistant()
    findings = lint(body(*messages, cache_control=automatic, model=UNKNOWN_MODEL))
    assert findings == ([] if agree else [warning("cache-auto-ttl-clash", "cache_control", detail)])


def test_thinking_and_empty_text_carry_no_marker():
    blocks = thinking(cache_control=MARKER), redacted(cache_control=MARKER), MARKED, text("", cache_control=MARKER)
    assert lint(body(assistant(*blocks), user("Hi"))) == [
        error("text-empty", "messages[0].content[3]", "a text block cannot be empty; drop it"),
        error("cache-on-thinking", "messages[0].content[0]", MOVE),
        error("cache-on-thinking", "messages[0].content[1]", MOVE),
        error("cache-on-empty-text", "messages[0].content[3]", MOVE),
    ]


def test_a_marker_inside_a_result_is_a_warning():
    assert lint(body(*answered(text("A"), MARKED, cache_control=MARKER))) == [
        warning(
            "cache-inside-result",
            "messages[2].content[0].content[1]",
            "a marker here may be rejected; put it on the result",
        )
    ]


def test_a_deferred_tool_carries_no_marker():
    tools = [tool("a", cache_control=MARKER, defer_loading=False), tool("b", cache_control=MARKER, defer_loading=True)]
    assert lint(body(tools=tools)) == [error("cache-ineligible", "tools[1]", MOVE)]


def test_what_code_execution_called_carries_no_marker():
    calls = assistant(
        call("a", cache_control=MARKER), call("b", caller={"type": FROM_CODE["type"]}, cache_control=MARKER)
    )
    assert lint(body(calls, user(result("a", cache_control=MARKER), result("b", cache_control=MARKER)))) == [
        error("cache-ineligible", "messages[0].content[1]", MOVE),
        error("cache-ineligible", "messages[1].content[1]", MOVE),
    ]


def test_a_server_result_from_code_execution_does_not_bar_other_blocks():
    searched = assistant(
        server_call(),
        server_call("srvtoolu_b", caller=FROM_CODE),
        server_result("srvtoolu_b", caller=FROM_CODE),
        server_result(),
    )
    assert lint(body(searched, user(MARKED))) == []


@pytest.mark.parametrize("kind", ["fallback", "mcp_tool_listing"])
def test_blocks_that_have_no_such_field_carry_no_marker(kind):
    assert lint(
        body(assistant({"type": kind, "cache_control": MARKER}), user("Hi")),
        headers={"anthropic-beta": "server-side-fallback-2026-06-01"},
    ) == [error("cache-ineligible", "messages[0].content[0]", MOVE)]


def test_a_system_message_for_one_turn_carries_no_marker():
    scoped = {"clear_at": "next_user_message"}
    messages = user("Hi"), system("A", **scoped), system(MARKED, clear_at="never"), system("A", MARKED, **scoped)
    assert lint(body(*messages, model="claude-opus-5")) == [
        error("system-role-content", "messages[3]", "a system message with clear_at cannot carry a cache marker")
    ]
