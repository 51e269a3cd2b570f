"""`open_calls` and `without_refused`."""

import pytest
from hypothesis import given

from weft_codec import (
    FilePart,
    Message,
    ModelRequest,
    OpaquePart,
    Options,
    TextPart,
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
from weft_codec._history.gaps import GAP_MESSAGE
from weft_codec._values.placeholders import REFUSED_MESSAGE as WORDS
from weft_codec._values.placeholders import REFUSED_REPLY
from weft_codec._values.placeholders import REFUSED_RESULT as RESULT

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
        ([assistant(A), assistant("Paying.")], [A]),
        ([assistant(A), assistant(B), tool_results(B.result("Paid"))], [A]),
        ([assistant(A), assistant(A)], [A]),
    ],
)
def test_open_calls_are_those_of_the_last_reply_without_a_result(messages, waiting):
    assert open_calls(messages) == waiting


def test_a_refusal_takes_the_newest_words_and_each_further_one_takes_one_more_message():
    answered, rule = [user("Hi"), assistant("Hello.")], Message("system", "Be brief.")
    earlier = [user("Earlier."), GAP_MESSAGE, assistant(A), user(A.result("Paid", is_error=True), "More.")]
    once = without_refused(
        [*answered, *earlier, user("Bad."), rule, assistant(B), tool_results(B.result("Bad."), "Too")]
    )
    lines = [user(WORDS), rule, assistant(B), tool_results(B.result(RESULT))]
    assert once == [*answered, *earlier, *lines]
    twice = without_refused([*once, user("Next.")])
    rest = [GAP_MESSAGE, assistant(A), tool_results(A.result(RESULT, is_error=True)), user(WORDS), *lines, user(WORDS)]
    assert twice == [*answered, user("Earlier."), *rest]
    assert without_refused(twice) == without_refused(without_refused(twice)) == [*answered, user(WORDS), *rest]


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
    kept = without_refused([user("Bad."), GAP_MESSAGE, assistant(A), tool_results(A.result("Paid"))])
    assert kept == [user(WORDS), GAP_MESSAGE, assistant(A), tool_results(A.result(RESULT))]


def test_a_stopped_reply_is_no_answer_and_loses_its_text():
    summary = OpaquePart({"type": "compaction", "content": "So far."})
    stopped = Message("assistant", [summary, "Step one of the bad thing", A], interrupted=True)
    once = without_refused([user("Bad."), stopped, tool_results(A.result("Paid")), user("Hi")])
    assert once[:2] == [user("Bad."), stopped]
    assert without_refused([*once, user("Hello?")]) == [
        *(user(WORDS), assistant(summary, REFUSED_REPLY, A), tool_results(A.result(RESULT)), user(WORDS), user(WORDS))
    ]


def test_a_whole_call_ends_a_row_of_refusals():
    turn = [user("Pay."), assistant(A), tool_results(A.result("Paid"))]
    history = [*without_refused([*turn, user("Bad.")]), *turn * 20]
    assert without_refused([*history, user("Bad again.")]) == [*history, user(WORDS)]


def test_a_citation_of_a_refused_document_goes_with_it():
    cited = TextPart("So.", citations=[{"type": "page_location", "document_index": 0}])
    kept = without_refused([user(FilePart("application/pdf", data=b"%PDF-")), assistant(cited, A)])
    assert kept == [user(WORDS), assistant("So.", A)]
