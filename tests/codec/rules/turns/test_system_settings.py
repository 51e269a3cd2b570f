"""System messages that carry settings: an effort, or `clear_at`."""

import pytest

from tests.codec.bodies import (
    DISABLED,
    MARKER,
    body,
    error,
)
from tests.codec.rules.support import (
    HI,
    HI_JSON,
    OPUS_5,
    UNKNOWN,
    ask,
    assert_in_every_mode,
    assert_kept,
    assert_refused,
    assistant_json,
    at,
    cached,
    call,
    call_json,
    found,
    refusal,
    refused,
    repaired,
    result,
    result_block,
    result_json,
    sends,
    sent,
    skipped,
    system,
    system_json,
    text,
    user_json,
)
from weft_codec import EncodeError, Message, assistant, lint, tool_results

LOW = {"output_config": {"effort": "low"}}
LOW_BETA = {"anthropic-beta": "mid-conversation-output-config-2026-07-01"}
REPLY = assistant("a")
REPLY_JSON = assistant_json("a")
PLAIN = {"cache_control": {"type": "ephemeral"}}


LOW_EFFORT = system_json(output_config={"effort": "low"})
MARKED_TEXT = text("Hi", cache_control=MARKER)
HAIKU, OPUS = "claude-haiku-4-5", "claude-opus-5"


@pytest.mark.parametrize("place", range(6))
def test_a_system_message_with_settings_alone_may_stand_anywhere(place):
    messages = [HI, assistant(call("a")), tool_results(result("a")), REPLY, HI]
    expected = [HI_JSON, assistant_json(call_json("a")), user_json(result_json("a")), REPLY_JSON, HI_JSON]
    messages.insert(place, system(**LOW))
    expected.insert(place, system_json(**LOW))
    assert_in_every_mode(ask(*messages), sends(*expected, headers=LOW_BETA), OPUS_5)


def test_a_system_message_with_settings_alone_may_part_two_assistant_messages():
    expected = sends(HI_JSON, REPLY_JSON, system_json(**LOW), REPLY_JSON, HI_JSON, headers=LOW_BETA)
    assert_in_every_mode(ask(HI, REPLY, system(**LOW), REPLY, HI), expected, OPUS_5)


@pytest.mark.parametrize(
    ("messages", "rule", "path"),
    [
        ([], "messages-count", "messages"),
        ([HI, REPLY], "prefill-unsupported", at(1)),
        ([HI, assistant(call("a"))], "tool-use-unanswered", at(1, 0)),
    ],
)
def test_a_system_message_with_settings_alone_does_not_hide_a_bad_ending(messages, rule, path):
    assert refusal(ask(*messages, system(**LOW)), OPUS_5)[1:3] == (rule, path)


def test_a_prefill_before_settings_alone_loses_its_trailing_whitespace():
    note = "prefill-trailing-space", at(1, 0), "trailing whitespace was removed"
    expected = sends(HI_JSON, REPLY_JSON, system_json(**LOW), headers=LOW_BETA, notes=[note])
    assert sent(ask(HI, assistant("a "), system(**LOW)), UNKNOWN) == expected


def test_settings_do_not_keep_an_empty_assistant_message():
    assert_in_every_mode(ask(HI, Message("assistant", [], extra=LOW)), sends(notes=[skipped(1)]), OPUS_5)


def test_a_system_message_stays_ahead_of_one_that_only_sets_the_effort():
    effort = {"output_config": {"effort": "low"}}
    expected = sends(
        HI_JSON,
        system_json("Rule."),
        system_json(**effort),
        headers={"anthropic-beta": "mid-conversation-output-config-2026-07-01"},
    )
    assert_in_every_mode(ask(HI, system("Rule."), system(**effort)), expected, OPUS_5)


def test_a_system_message_keeps_its_settings_when_a_block_of_it_is_left_out():
    body, _, _ = sent(ask(HI, system("", "Rule.", clear_at="never")), OPUS_5)
    assert body["messages"] == [HI_JSON, system_json("Rule.", clear_at="never")]


def test_a_marker_on_a_turn_scoped_message_is_refused():
    detail = "a system message with clear_at cannot carry a cache marker; remove one of them"
    off = sends(
        HI_JSON,
        system_json(text("a", **PLAIN), clear_at="next_user_message"),
        headers={"anthropic-beta": "mid-conversation-system-clear-at-2026-08-21"},
    )
    request = ask(HI, system(cached("a"), clear_at="next_user_message"))
    assert_refused(request, (EncodeError, "system-role-content", at(1, 0), detail), off, OPUS_5)


def test_a_messages_effort_is_left_out_where_the_model_takes_none():
    old = {"model": "claude-opus-4-8"}
    assert repaired(body(HI_JSON, LOW_EFFORT, **old), "message-effort-unsupported", "message-empty") == body(
        HI_JSON, **old
    )
    assert repaired(body(HI_JSON, {**LOW_EFFORT, "content": [text("A")]}, **old), "message-effort-unsupported") == body(
        HI_JSON, system_json("A"), **old
    )
    assert_kept(body(HI_JSON, LOW_EFFORT, model="claude-opus-5"))
    assert found(body(HI_JSON, LOW_EFFORT, model="claude-opus-5"), platform="bedrock") == [
        ("error", "message-effort-unsupported")
    ]


def test_a_message_cannot_change_the_effort_while_thinking_is_off():
    off = {"model": "claude-haiku-5-5", "thinking": DISABLED}
    assert "adaptive" in refused(body(HI_JSON, LOW_EFFORT, **off), "message-effort-thinking-off").detail
    assert_kept(body(HI_JSON, LOW_EFFORT, output_config={"effort": "low"}, **off))
    assert_kept(body(HI_JSON, system_json(output_config={"effort": "medium"}), **off))


def test_a_system_message_for_one_turn_carries_no_marker():
    scoped = {"clear_at": "next_user_message"}
    messages = (
        user_json("Hi"),
        system_json("A", **scoped),
        system_json(MARKED_TEXT, clear_at="never"),
        system_json("A", MARKED_TEXT, **scoped),
    )
    assert lint(body(*messages, model="claude-opus-5")) == [
        error("system-role-content", "messages[3]", "a system message with clear_at cannot carry a cache marker")
    ]


def test_a_message_that_only_sets_the_effort_may_stand_anywhere():
    without_content = {"role": "system", "output_config": {"effort": "max"}}
    messages = (
        LOW_EFFORT,
        user_json("A"),
        assistant_json(call_json()),
        without_content,
        user_json(result_block()),
        LOW_EFFORT,
    )
    assert lint(body(*messages, model=OPUS)) == []
