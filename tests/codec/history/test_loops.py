"""`open_calls` and `without_refused`."""

import pytest
from hypothesis import given

from weft_codec import (
    Message,
    ModelRequest,
    Options,
    ToolCallPart,
    assistant,
    encode,
    lint,
    open_calls,
    strategies,
    tool_results,
    user,
    without_refused,
)
from weft_codec._history.gaps import GAP_LINE
from weft_codec._history.loops import RESULT, WORDS

A, B = ToolCallPart("a", "pay", {}), ToolCallPart("b", "pay", {})


@pytest.mark.parametrize(
    ("messages", "waiting"),
    [
        ([], []),
        ([user("Hi"), assistant(A, B)], [A, B]),
        ([assistant(A, B), tool_results(B.result("Paid")), user("And?")], [A]),
        ([assistant(A, B), user(A.result("Paid")), tool_results(B.result("Paid"))], []),
        ([assistant(A), tool_results(A.result("Paid")), assistant(A)], [A]),
        ([assistant(A), user("No."), assistant("Fine.")], []),
    ],
)
def test_open_calls_are_those_of_the_last_reply_without_a_result(messages, waiting):
    assert open_calls(messages) == waiting


def test_lines_stand_for_the_newest_words_and_after_a_second_refusal_for_all_since_the_last_answer():
    answered, rule = [user("Hi"), assistant("Hello.")], Message("system", "Be brief.")
    earlier = [user("Earlier."), GAP_LINE, assistant(A), user(A.result("Paid", is_error=True), "More.")]
    once = without_refused(
        [*answered, *earlier, user("Bad."), rule, assistant(B), tool_results(B.result("Bad."), "Too")]
    )
    lines = [user(WORDS), rule, assistant(B), tool_results(B.result(RESULT))]
    assert once == [*answered, *earlier, *lines]
    assert without_refused([*once, user("Next.")]) == [
        *(*answered, user(WORDS), GAP_LINE, assistant(A), tool_results(A.result(RESULT, is_error=True)), user(WORDS)),
        *(*lines, user(WORDS)),
    ]


@given(strategies.transcripts())
def test_what_is_left_can_be_sent(messages):
    kept = without_refused(messages)
    encoded = encode(ModelRequest([*kept, user("Next.")]), Options("claude-opus-5"))
    assert [finding for finding in lint(encoded.body, headers=encoded.headers) if finding.severity == "error"] == []


@pytest.mark.parametrize("function", [open_calls, without_refused])
def test_what_is_no_message_is_named(function):
    with pytest.raises(TypeError, match=r"messages\[0\]"):
        function([{"role": "user"}])


def test_trims_line_is_not_taken_for_the_users_newest_words():
    kept = without_refused([user("Bad."), GAP_LINE, assistant(A), tool_results(A.result("Paid"))])
    assert kept == [user(WORDS), GAP_LINE, assistant(A), tool_results(A.result(RESULT))]
