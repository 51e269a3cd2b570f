"""Each tool call gets a valid, unique id and one result. A stand-in ends in the SHA-256 of the id as a JSON string."""

import pytest

from tests.codec.encoding.support import (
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
    blank,
    call,
    call_json,
    opaque,
    orphan_line,
    result,
    result_json,
    sends,
    sent,
    skipped,
    system,
    system_json,
    user_json,
)
from weft_codec import EncodeError, FilePart, ToolCallPart, assistant, tool_results, user

ONE_CALL = HI, assistant(call("a"))
ONE_CALL_JSON = HI_JSON, assistant_json(call_json("a"))
TWO_CALLS = HI, assistant(call("a"), call("b"))
TWO_CALLS_JSON = HI_JSON, assistant_json(call_json("a"), call_json("b"))
IMAGE = FilePart("image/png", data=PNG)
TOOLSET = {"toolset_name": "computer"}


def missing(id, **fields):
    return result_json(
        id,
        UNRECORDED,
        is_error=True,
        **fields,
    )


def unanswered(path):
    return "tool-use-unanswered", path, "an error result was added, saying that none came"


def orphan(path):
    return "tool-result-orphan", path, "left out: the turn before has no such call"


def moved(path):
    return "tool-result-not-first", path, "moved to the head of the user's turn"


def repeated(path):
    return "tool-id-duplicate", path, "the call and its result were sent under a new id"


def invalid(path):
    return "tool-id-pattern", path, "the call and its result were sent under a valid id"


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


@pytest.mark.parametrize(("after", "notes"), [([], []), ([assistant()], [skipped(2)]), ([system()], [skipped(2)])])
def test_a_transcript_that_ends_in_calls_is_refused(after, notes):
    detail = "the transcript ends in a tool call; run it and append tool_results(...) first"
    error = EncodeError, "tool-use-unanswered", at(1, 0), detail
    assert_refused(ask(*TWO_CALLS, *after), error, off=sends(*TWO_CALLS_JSON, notes=notes))


def test_calls_followed_by_an_empty_message_and_then_a_turn_are_answered():
    expected = sends(
        *ONE_CALL_JSON, user_json(missing("a")), assistant_json("b"), HI_JSON, notes=[unanswered(at(1, 0)), skipped(2)]
    )
    assert sent(ask(*ONE_CALL, system(), assistant("b"), HI)) == expected


X_LINE = orphan_line("tool result x")


def test_an_orphan_gets_a_line_and_never_becomes_text():
    assert_repaired(
        ask(user(result("x"), "Hi"), assistant(call("a")), tool_results(result("y"), result("a"))),
        auto=sends(
            user_json(X_LINE, "Hi"),
            ONE_CALL_JSON[1],
            user_json(result_json("a"), orphan_line("tool result y")),
            notes=[orphan(at(0, 0)), orphan(at(2, 0))],
        ),
        off=sends(user_json(result_json("x"), "Hi"), ONE_CALL_JSON[1], user_json(result_json("y"), result_json("a"))),
    )


def test_a_message_of_orphans_is_a_line_beside_another_user_message():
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


def exchange(*ids):
    return assistant(*map(call, ids)), tool_results(*(result(id, str(place)) for place, id in enumerate(ids)))


def exchange_json(*ids):
    return assistant_json(*map(call_json, ids)), user_json(
        *(result_json(id, str(place)) for place, id in enumerate(ids))
    )


def test_repeated_ids_are_renamed_and_paired_by_position():
    renamed = *exchange_json("c1", "c1_b32a2bd4", "c1_b32a2bd4_2"), *exchange_json("c1_b32a2bd4_3")
    assert_repaired(
        ask(HI, *exchange("c1", "c1", "c1"), *exchange("c1")),
        auto=sends(HI_JSON, *renamed, notes=[repeated(at(1, 1)), repeated(at(1, 2)), repeated(at(3, 0))]),
        off=sends(HI_JSON, *exchange_json("c1", "c1", "c1"), *exchange_json("c1")),
    )


@pytest.mark.parametrize(
    ("given", "valid"),
    [("call:1", "call_1_83bf2fac"), ("", "_12ae32cb"), ("c1\n", "c1__0f14abcf"), ("A.b-_9", "A_b-_9_db008089")],
)
def test_an_invalid_id_is_replaced_on_both_sides(given, valid):
    assert_repaired(
        ask(HI, *exchange("fine", given)),
        auto=sends(HI_JSON, *exchange_json("fine", valid), notes=[invalid(at(1, 1))]),
        off=sends(HI_JSON, *exchange_json("fine", given)),
    )


def test_a_stand_in_never_collides_with_an_earlier_id():
    expected = sends(HI_JSON, *exchange_json("call_1_83bf2fac", "call_1_83bf2fac_2"), notes=[invalid(at(1, 1))])
    assert sent(ask(HI, *exchange("call_1_83bf2fac", "call:1"))) == expected


def test_a_long_valid_id_is_left_alone():
    assert_in_every_mode(ask(HI, *exchange("x" * 500)), sends(HI_JSON, *exchange_json("x" * 500)))


@pytest.mark.parametrize(
    ("given", "valid"), [("", "_12ae32cb"), ("n" * 201, "n" * 48 + "_f352343d")], ids=["empty", "long"]
)
def test_a_call_with_an_empty_or_overlong_name_gets_a_valid_one(given, valid):
    note = "tool-use-name", at(1, 0), "the call was sent under a valid name"
    assert_repaired(
        ask(HI, assistant(call("a", given)), tool_results(result("a"))),
        auto=sends(HI_JSON, assistant_json(call_json("a", valid)), user_json(result_json("a")), notes=[note]),
        off=sends(HI_JSON, assistant_json(call_json("a", given)), user_json(result_json("a"))),
    )


@pytest.mark.parametrize("length", [1, 200])
def test_a_calls_name_may_have_1_to_200_characters(length):
    request = ask(HI, assistant(call("a", "n" * length)), tool_results(result("a")))
    assert_in_every_mode(
        request, sends(HI_JSON, assistant_json(call_json("a", "n" * length)), user_json(result_json("a")))
    )


@pytest.mark.parametrize(
    ("args", "expected"),
    [('{"x": 1}', {"x": 1}), (None, {}), ("", {}), ("[1]", {"value": [1]}), ("{cut", {"value": "{cut"})],
)
def test_arguments_are_always_sent_as_an_object(args, expected):
    request = ask(HI, assistant(ToolCallPart("a", "echo", args)), tool_results(result("a")))
    assert_in_every_mode(
        request, sends(HI_JSON, assistant_json(call_json("a", input=expected)), user_json(result_json("a")))
    )


@pytest.mark.parametrize(("rule", "fields"), [("tool-result-empty", {}), ("error-result-empty", {"is_error": True})])
@pytest.mark.parametrize(
    ("content", "blanks"),
    [([], []), ("", ["text-empty"]), (" \n", ["text-whitespace"]), ([" ", ""], ["text-whitespace", "text-empty"])],
)
def test_a_blank_result_travels_as_a_placeholder(content, blanks, rule, fields):
    notes = [blank(why, at(2, 0, place)) for place, why in enumerate(blanks)]
    notes.append((rule, at(2, 0), "an empty result was sent as '(empty tool output)'"))
    expected = sends(*ONE_CALL_JSON, user_json(result_json("a", "(empty tool output)", **fields)), notes=notes)
    assert_in_every_mode(ask(*ONE_CALL, tool_results(result("a", content, **fields))), expected)


@pytest.mark.parametrize(
    ("content", "expected", "fields"),
    [
        (["a", IMAGE], ["a", PNG_BLOCK], {}),
        ([opaque({"type": "new", "x": 1})], [{"type": "new", "x": 1}], {}),
        (["a", "b"], ["a", "b"], {"is_error": True}),
    ],
)
def test_a_result_holds_its_parts_in_order(content, expected, fields):
    request = ask(*ONE_CALL, user(result("a", content, **fields), "Go."))
    assert_in_every_mode(request, sends(*ONE_CALL_JSON, user_json(result_json("a", *expected, **fields), "Go.")))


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


def test_a_call_and_a_result_with_null_ids_are_repaired():
    damaged = (
        assistant(opaque({"type": "tool_use", "id": None, "input": {}})),
        user(opaque({"type": "tool_result", "content": "ok"})),
    )
    notes = [("tool-use-name", at(1, 0), "the call was sent under a valid name"), invalid(at(1, 0))]
    expected = sends(
        HI_JSON, assistant_json(call_json("_12ae32cb", "_12ae32cb")), user_json(result_json("_12ae32cb")), notes=notes
    )
    assert sent(ask(HI, *damaged)) == expected


def test_the_arguments_of_an_opaque_call_are_made_an_object_with_a_note():
    request = ask(HI, assistant(opaque(call_json("a", input="[1]"))), tool_results(result("a")))
    note = "tool-input-not-object", at(1, 0), "the arguments were made an object"
    assert_in_every_mode(
        request,
        sends(HI_JSON, assistant_json(call_json("a", input={"value": [1]})), user_json(result_json("a")), notes=[note]),
    )
