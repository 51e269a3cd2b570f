"""Each call has one result, at the head of the next user turn."""

import pytest

from tests.codec.bodies import UNKNOWN_MODEL, answered, body, document, error, image
from tests.codec.rules.support import (
    HI,
    HI_JSON,
    OPUS_5,
    PDF,
    PDF_BLOCK,
    PNG,
    PNG_BLOCK,
    UNRECORDED,
    ask,
    assert_in_every_mode,
    assert_refused,
    assert_repaired,
    assistant_json,
    at,
    call,
    call_json,
    found_orphan,
    found_unanswered,
    opaque,
    orphan_placeholder,
    repeated,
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
from weft_codec import EncodeError, FilePart, assistant, lint, tool_results, user

ONE_CALL_JSON = HI_JSON, assistant_json(call_json("a"))


def test_results_may_come_in_any_order_and_in_several_messages():
    request = ask(
        HI, assistant(call("a")), assistant(call("b")), tool_results(result("b")), user(result("a"), "Go."), HI
    )
    expected = sends(
        *ONE_CALL_JSON,
        assistant_json(call_json("b")),
        user_json(result_json("b")),
        user_json(result_json("a"), "Go."),
        HI_JSON,
    )
    assert_in_every_mode(request, expected)


def missing(id, **fields):
    return result_json(
        id,
        UNRECORDED,
        is_error=True,
        **fields,
    )


def unanswered(path):
    return "tool-use-unanswered", path, "an error result was added, saying that none came"


def test_unanswered_calls_get_error_results_after_the_real_ones():
    calls = assistant_json(call_json("z"), call_json("b"), call_json("a"))
    head = user_json(result_json("b"), missing("z"), missing("a"))
    assert_repaired(
        ask(HI, assistant(call("z"), call("b"), call("a")), user(result("b"), "Stop."), HI),
        auto=sends(
            HI_JSON, calls, head, user_json("Stop."), HI_JSON, notes=[unanswered(at(1, 0)), unanswered(at(1, 2))]
        ),
        off=sends(HI_JSON, calls, user_json(result_json("b"), "Stop."), HI_JSON),
    )


def test_results_are_added_in_the_order_of_the_calls_though_an_id_repeats():
    calls = assistant_json(call_json("c1"), call_json("b"), call_json("c1_b32a2bd4"))
    notes = [repeated(at(1, 2)), *(unanswered(at(1, part)) for part in range(3))]
    expected = sends(
        HI_JSON, calls, user_json(missing("c1"), missing("b"), missing("c1_b32a2bd4")), HI_JSON, notes=notes
    )
    assert sent(ask(HI, assistant(call("c1"), call("b"), call("c1")), HI)) == expected


TWO_CALLS = HI, assistant(call("a"), call("b"))
TWO_CALLS_JSON = HI_JSON, assistant_json(call_json("a"), call_json("b"))


@pytest.mark.parametrize(("after", "notes"), [([], []), ([assistant()], [skipped(2)]), ([system()], [skipped(2)])])
def test_a_transcript_that_ends_in_calls_is_refused(after, notes):
    detail = "the transcript ends in a tool call; run it and append tool_results(...) first"
    error = EncodeError, "tool-use-unanswered", at(1, 0), detail
    assert_refused(ask(*TWO_CALLS, *after), error, off=sends(*TWO_CALLS_JSON, notes=notes))


ONE_CALL = HI, assistant(call("a"))


def test_calls_followed_by_an_empty_message_and_then_a_turn_are_answered():
    expected = sends(
        *ONE_CALL_JSON, user_json(missing("a")), assistant_json("b"), HI_JSON, notes=[unanswered(at(1, 0)), skipped(2)]
    )
    assert sent(ask(*ONE_CALL, system(), assistant("b"), HI)) == expected


def orphan(path):
    return "tool-result-orphan", path, "left out: the turn before has no such call"


X_LINE = orphan_placeholder("tool result x")


def test_an_orphan_gets_a_placeholder_and_never_becomes_text():
    assert_repaired(
        ask(user(result("x"), "Hi"), assistant(call("a")), tool_results(result("y"), result("a"))),
        auto=sends(
            user_json(X_LINE, "Hi"),
            ONE_CALL_JSON[1],
            user_json(result_json("a"), orphan_placeholder("tool result y")),
            notes=[orphan(at(0, 0)), orphan(at(2, 0))],
        ),
        off=sends(user_json(result_json("x"), "Hi"), ONE_CALL_JSON[1], user_json(result_json("y"), result_json("a"))),
    )


def test_a_message_of_orphans_is_a_placeholder_beside_another_user_message():
    assert sent(ask(tool_results(result("x")), HI)) == sends(user_json(X_LINE), HI_JSON, notes=[orphan(at(0, 0))])


def test_orphans_before_a_native_system_message_leave_a_user_message_for_it_to_follow():
    expected = sends(
        HI_JSON,
        assistant_json("a"),
        user_json(X_LINE),
        system_json("Rule."),
        assistant_json("b"),
        user_json("c"),
        notes=[orphan(at(2, 0))],
    )
    request = ask(HI, assistant("a"), tool_results(result("x")), system("Rule."), assistant("b"), user("c"))
    assert sent(request, OPUS_5) == expected


def moved(path):
    return "tool-result-not-first", path, "moved to the head of the user's turn"


def test_results_are_gathered_ahead_of_all_else_in_the_turn():
    head = user_json(result_json("a"), result_json("b"))
    assert_repaired(
        ask(*TWO_CALLS, user("One.", result("a"), "Two."), tool_results(result("b")), HI),
        auto=sends(*TWO_CALLS_JSON, head, user_json("One.", "Two."), HI_JSON, notes=[moved(at(2, 1)), moved(at(3, 0))]),
        off=sends(*TWO_CALLS_JSON, user_json("One.", result_json("a"), "Two."), user_json(result_json("b")), HI_JSON),
    )


def test_results_move_ahead_of_a_system_message():
    expected = sends(*ONE_CALL_JSON, user_json(result_json("a")), system_json("Rule."), notes=[moved(at(3, 0))])
    assert sent(ask(*ONE_CALL, system("Rule."), tool_results(result("a"))), OPUS_5) == expected


def test_an_empty_system_message_does_not_displace_results():
    expected = sends(*ONE_CALL_JSON, user_json(result_json("a")), notes=[skipped(2)])
    assert_in_every_mode(ask(*ONE_CALL, system(), tool_results(result("a"))), expected, OPUS_5)


def test_a_running_result_leaves_its_call_open_until_a_final_one():
    running = tool_results(result("a", extra={"status": "running"}))
    running_json, wait = user_json(result_json("a", status="running")), assistant("Wait.")
    messages = *ONE_CALL, running, wait, running, wait, tool_results(result("a"))
    expected = (
        *ONE_CALL_JSON,
        running_json,
        assistant_json("Wait."),
        running_json,
        assistant_json("Wait."),
        user_json(result_json("a")),
    )
    assert_in_every_mode(ask(*messages), sends(*expected))
    once_more = ask(*messages, wait, user(result("a"), "Hi"))
    assert sent(once_more) == sends(*expected, assistant_json("Wait."), HI_JSON, notes=[orphan(at(8, 0))])


IMAGE = FilePart("image/png", data=PNG)


def test_an_error_result_keeps_its_text_and_its_media_follow_all_the_results():
    answers = (
        result("a", [IMAGE, "Failed.", opaque({"type": "new"})], True),
        result("b", FilePart("application/pdf", data=PDF), True),
    )
    outcomes = {at(2, 0, 0): "sent after the results", at(2, 0, 2): "left out", at(2, 1, 0): "sent after the results"}
    notes = [
        ("error-result-non-text", path, f"{what}: an error result holds only text") for path, what in outcomes.items()
    ]
    calls = HI_JSON, assistant_json(*map(call_json, "abc"))
    line = "(new left out: an error result holds only text)"
    texts = result_json("a", "Failed.", line, is_error=True), result_json("b", "(empty tool output)", is_error=True)
    given = (
        result_json("a", PNG_BLOCK, "Failed.", {"type": "new"}, is_error=True),
        result_json("b", PDF_BLOCK, is_error=True),
    )
    assert_repaired(
        ask(HI, assistant(*map(call, "abc")), tool_results(*answers)),
        auto=sends(*calls, user_json(*texts, missing("c"), PNG_BLOCK, PDF_BLOCK), notes=[*notes, unanswered(at(1, 2))]),
        off=sends(*calls, user_json(*given)),
    )


TOOLSET = {"toolset_name": "computer"}


def test_every_result_echoes_the_toolset_of_its_call():
    calls = [call(id, extra=TOOLSET) for id in "abc"]
    start = HI_JSON, assistant_json(*(call_json(id, **TOOLSET) for id in "abc"))
    notes = [("toolset-name-missing", at(2, 1), "toolset_name was copied from the call"), unanswered(at(1, 2))]
    assert_repaired(
        ask(HI, assistant(*calls), tool_results(calls[0].result("ok"), result("b"))),
        auto=sends(
            *start,
            user_json(result_json("a", **TOOLSET), result_json("b", **TOOLSET), missing("c", **TOOLSET)),
            notes=notes,
        ),
        off=sends(*start, user_json(result_json("a", **TOOLSET), result_json("b"))),
    )


def test_a_repair_in_one_turn_leaves_the_messages_of_a_later_turn_apart():
    request = ask(user(result("x"), "Hi"), TWO_CALLS[1], tool_results(result("a")), tool_results(result("b")))
    assert sent(request) == sends(
        user_json(X_LINE, "Hi"),
        TWO_CALLS_JSON[1],
        user_json(result_json("a")),
        user_json(result_json("b")),
        notes=[orphan(at(0, 0))],
    )


def test_each_call_without_a_result_is_named():
    assert lint(body(assistant_json(call_json("a"), call_json("b"), call_json("c")), user_json(result_block("b")))) == [
        found_unanswered("messages[0].content[0]"),
        found_unanswered("messages[0].content[2]"),
    ]


def test_a_call_at_the_very_end_is_unanswered():
    assert lint(body(user_json("Hi"), assistant_json(call_json()), model=UNKNOWN_MODEL)) == [
        found_unanswered("messages[1].content[0]")
    ]


def test_each_result_without_a_call_is_an_orphan():
    assert lint(
        body(
            user_json(result_block("x")),
            assistant_json(call_json("a")),
            user_json(result_block("y"), result_block("a"), result_block("y")),
        )
    ) == [
        found_orphan("messages[0].content[0]"),
        found_orphan("messages[2].content[0]"),
        found_orphan("messages[2].content[2]"),
    ]


def test_a_continued_thread_may_open_with_results():
    messages = user_json(result_block("a")), assistant_json("So"), user_json(result_block("b"))
    later = found_orphan("messages[2].content[0]")
    assert lint(body(*messages, thread={"type": "continue", "previous_message_id": "msg_1"})) == [later]
    assert lint(body(*messages, thread={"type": "create"})) == [found_orphan("messages[0].content[0]"), later]


def not_first(path):
    return error("tool-result-not-first", path, "results must come before all else in their turn")


def test_each_result_behind_another_block_is_named():
    calls = assistant_json(call_json("a"), call_json("b"), call_json("c"))
    assert lint(
        body(calls, user_json(result_block("a"), "Here:", result_block("b")), user_json(result_block("c"), "Go on"))
    ) == [
        not_first("messages[1].content[2]"),
        not_first("messages[2].content[0]"),
    ]


def found_repeated(path):
    return error("tool-result-duplicate", path, "the call has a result already; keep one")


def test_a_call_has_one_result():
    assert lint(body(assistant_json(call_json()), user_json(result_block(), result_block(), result_block()))) == [
        found_repeated("messages[1].content[1]"),
        found_repeated("messages[1].content[2]"),
    ]


def test_a_call_that_takes_a_running_calls_id_takes_only_one_result():
    opening = assistant_json(call_json()), user_json(result_block(status="running")), assistant_json(call_json())
    assert "tool-result-duplicate" in [
        finding.rule for finding in lint(body(*opening, user_json(result_block(), result_block())))
    ]


def test_a_running_call_takes_results_until_one_ends_it():
    running = result_block(status="running")
    opening = assistant_json(call_json()), user_json(running, running), assistant_json("Waiting.")
    assert (
        lint(body(*opening, user_json(running), assistant_json("Still."), user_json(result_block(status="completed"))))
        == []
    )
    assert lint(body(*opening, user_json(result_block(), result_block()))) == [found_repeated("messages[3].content[1]")]


def test_an_error_result_holds_only_text():
    detail = "an error result holds only text; put this after the results"
    assert lint(body(*answered(image(), text("Failed"), document()))) == []
    assert lint(body(*answered(image(), text("Failed"), document(), is_error=True))) == [
        error("error-result-non-text", "messages[2].content[0].content[0]", detail),
        error("error-result-non-text", "messages[2].content[0].content[2]", detail),
    ]


def test_a_result_echoes_the_toolset_of_its_call():
    calls = assistant_json(
        call_json("a", toolset_name="computer"), call_json("b", toolset_name="browser"), call_json("c")
    )
    assert lint(
        body(calls, user_json(result_block("a", toolset_name="computer"), result_block("b"), result_block("c")))
    ) == [error("toolset-name-missing", "messages[1].content[1]", "copy toolset_name from the call")]


HAIKU, OPUS = "claude-haiku-4-5", "claude-opus-5"


def test_a_message_that_only_sets_the_effort_does_not_part_a_call_from_its_result():
    effort = system_json(output_config={"effort": "low"})
    findings = lint(
        body(
            user_json("Hi"),
            assistant_json(call_json()),
            effort,
            assistant_json("So"),
            user_json(result_block()),
            model=OPUS,
        )
    )
    assert {"tool-use-unanswered", "tool-result-orphan"}.isdisjoint(finding.rule for finding in findings)
