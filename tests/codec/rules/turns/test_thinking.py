"""Where thinking may stand in a turn."""

from collections import Counter

import pytest

from tests.codec.bodies import ADAPTIVE, BUDGET, DISABLED, UNKNOWN_MODEL, body, error, redacted, thinking, warning
from tests.codec.rules.support import (
    HAIKU_4_5,
    HI,
    HI_JSON,
    ask,
    assert_in_every_mode,
    assert_repaired,
    assistant_json,
    at,
    blank,
    call,
    call_json,
    result,
    result_block,
    result_json,
    sends,
    sent,
    skipped,
    thought,
    thought_json,
    user_json,
)
from weft_codec import Message, RedactedReasoningPart, Thinking, assistant, lint, tool_results

REDACTED = {"type": "redacted_thinking", "data": "d"}
S1, S2, S3 = thought_json("s1"), thought_json("s2"), thought_json("s3")


def last(path):
    return "thinking-last-block", path, "thinking was left out: a turn cannot end in it"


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


def joined(path):
    return "thinking-separator", path, "thinking was left out: what parted it from the thinking before it is gone"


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


def test_no_thinking_is_invented_for_an_open_tool_turn():
    request = ask(HI, assistant(call("a")), tool_results(result("a")), thinking=Thinking(budget=2000))
    thinking = {"type": "enabled", "budget_tokens": 2000}
    assert_in_every_mode(
        request, sends(HI_JSON, assistant_json(call_json("a")), user_json(result_json("a")), thinking=thinking)
    )


def test_thinking_in_the_last_turn_is_sent_though_thinking_is_off():
    expected = sends(HI_JSON, assistant_json(S1, "a"), thinking={"type": "disabled"})
    assert_in_every_mode(ask(HI, assistant(thought("s1"), "a")), expected, HAIKU_4_5, thinking=False)


def test_a_turn_that_ends_in_thinking_is_a_warning():
    detail = "a turn may not end in thinking; drop the block"
    turns = (
        [assistant_json("A", "B", thinking())],
        [assistant_json(redacted())],
        [assistant_json(thinking()), assistant_json("A")],
    )
    assert lint(body(*(message for turn in turns for message in (*turn, user_json("Hi"))))) == [
        warning("thinking-last-block", "messages[0].content[2]", detail),
        warning("thinking-last-block", "messages[2].content[0]", detail),
    ]


EMPTY_TEXT = "a text block cannot be empty; drop it"


def test_empty_text_between_two_runs_of_thinking_cannot_just_be_dropped():
    detail = "when you drop this, drop the thinking after it too"
    others = assistant_json("A", "", thinking(), "B", thinking(), {"type": "caption"}, thinking(), "", "C")
    assert Counter(
        lint(
            body(
                assistant_json(thinking(), ""),
                assistant_json(redacted(), "A"),
                user_json("Hi"),
                others,
                user_json("Hi"),
            )
        )
    ) == Counter(
        [
            warning("thinking-separator", "messages[0].content[1]", detail),
            error("text-empty", "messages[0].content[1]", EMPTY_TEXT),
            error("text-empty", "messages[3].content[1]", EMPTY_TEXT),
            error("text-empty", "messages[3].content[7]", EMPTY_TEXT),
        ]
    )


PLAIN_STEP = assistant_json("A", call_json("a")), user_json(result_block("a"))
THINKING_STEP = assistant_json(thinking(), call_json("b")), user_json(result_block("b"))


def test_with_a_budget_the_open_turn_should_begin_with_thinking():
    detail = "with a budget, the open turn may have to begin with thinking"
    open_turn = user_json("Hi"), assistant_json(thinking(), "A"), user_json("Hi"), *PLAIN_STEP, *THINKING_STEP
    assert lint(body(*open_turn, thinking=BUDGET)) == [warning("thinking-must-lead", "messages[3].content[0]", detail)]
    assert lint(body(*PLAIN_STEP, thinking=BUDGET)) == [warning("thinking-must-lead", "messages[0].content[0]", detail)]
    assert lint(body(*open_turn, thinking=ADAPTIVE)) == []
    assert lint(body(*open_turn, thinking=BUDGET, model=UNKNOWN_MODEL)) == []
    assert lint(body(user_json("Hi"), *THINKING_STEP, *PLAIN_STEP, thinking=BUDGET)) == []
    assert lint(body(*open_turn, assistant_json("A"), user_json("Hi"), thinking=BUDGET)) == []


HAIKU, OPUS = "claude-haiku-4-5", "claude-opus-5"


@pytest.mark.parametrize("off", [None, DISABLED])
def test_with_thinking_off_the_open_turn_should_hold_none(off):
    open_turn = user_json("Hi"), *PLAIN_STEP, *THINKING_STEP
    assert lint(body(*open_turn, thinking=off)) == [
        warning("thinking-while-disabled", "thinking", "the open turn holds thinking, so it may have to stay on")
    ]
    assert lint(body(*open_turn, thinking=off, model=OPUS)) == []
    assert lint(body(*open_turn, assistant_json("A"), user_json("Hi"), thinking=off)) == []
