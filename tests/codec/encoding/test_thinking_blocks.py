"""Replayed thinking is kept whole or left out, never edited."""

import pytest

from tests.codec.encoding.support import (
    HAIKU_4_5,
    HI,
    HI_JSON,
    SEARCH,
    ask,
    assert_in_every_mode,
    assert_repaired,
    assistant_json,
    at,
    blank,
    call,
    call_json,
    call_line,
    opaque,
    result,
    result_json,
    sends,
    sent,
    skipped,
    thought,
    thought_json,
    user_json,
)
from weft_codec import Message, ReasoningPart, RedactedReasoningPart, Thinking, assistant, tool_results

REDACTED = {"type": "redacted_thinking", "data": "d"}
S1, S2, S3 = thought_json("s1"), thought_json("s2"), thought_json("s3")


def last(path):
    return "thinking-last-block", path, "thinking was left out: a turn cannot end in it"


def joined(path):
    return "thinking-separator", path, "thinking was left out: what parted it from the thinking before it is gone"


def test_signed_and_redacted_thinking_go_back_untouched_and_in_order():
    reply = assistant(ReasoningPart(" \n", "s"), RedactedReasoningPart("d"), thought("s1"), "a", thought("s2"), "b")
    expected = assistant_json({"type": "thinking", "thinking": " \n", "signature": "s"}, REDACTED, S1, "a", S2, "b")
    assert_in_every_mode(ask(HI, reply, HI), sends(HI_JSON, expected, HI_JSON))


def test_unsigned_reasoning_is_left_out_and_never_becomes_text():
    detail = "reasoning without a signature was left out"
    notes = [
        ("thinking-signature-invalid", at(1, 0), detail),
        ("thinking-empty-unsigned", at(3, 0), detail),
        skipped(3),
    ]
    request = ask(HI, assistant(ReasoningPart("Theirs."), "a"), HI, assistant(ReasoningPart("")), HI)
    assert_in_every_mode(request, sends(HI_JSON, assistant_json("a"), HI_JSON, HI_JSON, notes=notes))


def test_a_signed_block_without_text_gets_an_empty_one():
    whole = {"type": "thinking", "thinking": "", "signature": "s"}
    request = ask(HI, assistant(opaque({"type": "thinking", "signature": "s"}), opaque(whole), "a"), HI)
    note = "thinking-key-missing", at(1, 0), "thinking without text was given an empty one"
    assert_in_every_mode(request, sends(HI_JSON, assistant_json(whole, whole, "a"), HI_JSON, notes=[note]))


@pytest.mark.parametrize("part", [RedactedReasoningPart(""), opaque({"type": "redacted_thinking"})])
def test_redacted_thinking_without_data_is_left_out(part):
    note = "redacted-data-invalid", at(1, 0), "redacted reasoning without data was left out"
    assert_repaired(
        ask(HI, assistant(part, "a"), HI),
        auto=sends(HI_JSON, assistant_json("a"), HI_JSON, notes=[note]),
        off=sends(HI_JSON, assistant_json({**REDACTED, "data": ""}, "a"), HI_JSON),
    )


def test_a_trailing_run_of_thinking_is_left_out_of_every_turn():
    notes = [last(at(1, 2)), last(at(1, 3)), last(at(5, 0)), skipped(5)]
    assert_repaired(
        ask(
            HI,
            assistant(thought("s1"), "a", thought("s2"), RedactedReasoningPart("d")),
            HI,
            assistant("b"),
            HI,
            assistant(thought("s3")),
        ),
        auto=sends(HI_JSON, assistant_json(S1, "a"), HI_JSON, assistant_json("b"), HI_JSON, notes=notes),
        off=sends(
            HI_JSON, assistant_json(S1, "a", S2, REDACTED), HI_JSON, assistant_json("b"), HI_JSON, assistant_json(S3)
        ),
    )


def test_thinking_with_only_whitespace_after_it_is_trailing():
    notes = [last(at(1, 0)), last(at(2, 0)), blank("text-whitespace", at(1, 1)), skipped(1), skipped(2)]
    assert sent(ask(HI, assistant(thought("s1"), " "), assistant(thought("s2")), HI)) == sends(
        HI_JSON, HI_JSON, notes=notes
    )


def test_thinking_may_end_a_message_in_the_middle_of_a_turn():
    request = ask(HI, assistant(thought("s1")), assistant(thought("s2"), "a"), HI)
    assert_in_every_mode(request, sends(HI_JSON, assistant_json(S1), assistant_json(S2, "a"), HI_JSON))


@pytest.mark.parametrize("mark", [{"paused": True}, {"fingerprint": "x.y"}])
def test_a_decoded_reply_loses_its_trailing_thinking_though_the_turn_goes_on(mark):
    request = ask(HI, Message("assistant", ["a", thought("s1")], **mark), assistant("b"), HI)
    assert sent(request) == sends(HI_JSON, assistant_json("a"), assistant_json("b"), HI_JSON, notes=[last(at(1, 1))])


def test_a_run_that_lost_its_separator_is_left_out_whole():
    reply = assistant(thought("s1"), "", thought("s2"), RedactedReasoningPart("d"), "a", thought("s3"), "b")
    dropped = blank("text-empty", at(1, 1))
    assert_repaired(
        ask(HI, reply, HI),
        auto=sends(
            HI_JSON, assistant_json(S1, "a", S3, "b"), HI_JSON, notes=[dropped, joined(at(1, 2)), joined(at(1, 3))]
        ),
        off=sends(HI_JSON, assistant_json(S1, S2, REDACTED, "a", S3, "b"), HI_JSON, notes=[dropped]),
    )


def test_a_lost_separator_is_seen_across_the_messages_of_a_turn():
    request = ask(HI, assistant(thought("s1"), " "), assistant(thought("s2"), "a"), HI)
    notes = [blank("text-whitespace", at(1, 1)), joined(at(2, 0))]
    assert sent(request) == sends(HI_JSON, assistant_json(S1), assistant_json("a"), HI_JSON, notes=notes)


def test_a_block_dropped_between_text_and_thinking_parts_nothing():
    request = ask(HI, assistant("a", "", thought("s1"), "", "b"), HI)
    notes = [blank("text-empty", at(1, 1)), blank("text-empty", at(1, 3))]
    assert_in_every_mode(request, sends(HI_JSON, assistant_json("a", S1, "b"), HI_JSON, notes=notes))


@pytest.mark.parametrize(("rest", "kept"), [([thought("s2"), "a"], [thought_json("s2"), "a"]), ([], [])])
def test_the_line_for_an_abandoned_server_call_parts_thinking_and_ends_the_turn(rest, kept):
    gone = "server-call-unpaired", at(1, 2), "left out: the conversation moved on without its result"
    request = ask(HI, assistant("x", thought("s1"), opaque(SEARCH), *rest), HI)
    assert sent(request) == sends(HI_JSON, assistant_json("x", S1, call_line(), *kept), HI_JSON, notes=[gone])


def test_no_thinking_is_invented_for_an_open_tool_turn():
    request = ask(HI, assistant(call("a")), tool_results(result("a")), thinking=Thinking(budget=2000))
    thinking = {"type": "enabled", "budget_tokens": 2000}
    assert_in_every_mode(
        request, sends(HI_JSON, assistant_json(call_json("a")), user_json(result_json("a")), thinking=thinking)
    )


def test_thinking_in_the_last_turn_is_sent_though_thinking_is_off():
    expected = sends(HI_JSON, assistant_json(S1, "a"), thinking={"type": "disabled"})
    assert_in_every_mode(ask(HI, assistant(thought("s1"), "a")), expected, HAIKU_4_5, thinking=False)
