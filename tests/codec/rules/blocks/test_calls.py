"""A tool call's name and arguments, and a result that is empty."""

import pytest

from tests.codec.bodies import body, error, warning
from tests.codec.rules.support import (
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
    invalid,
    opaque,
    result,
    result_block,
    result_json,
    sends,
    sent,
    user_json,
)
from weft_codec import ToolCallPart, assistant, lint, tool_results, user


def test_another_providers_signature_on_a_call_is_not_sent():
    request = ask(HI, assistant(call("a", signature="theirs")), tool_results(result("a")))
    note = "call-signature-dropped", at(1, 0), "another provider's signature was not sent"
    assert_in_every_mode(
        request, sends(HI_JSON, assistant_json(call_json("a")), user_json(result_json("a")), notes=[note])
    )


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


@pytest.mark.parametrize(
    ("args", "expected"),
    [('{"x": 1}', {"x": 1}), (None, {}), ("", {}), ("[1]", {"value": [1]}), ("{cut", {"value": "{cut"})],
)
def test_arguments_are_always_sent_as_an_object(args, expected):
    request = ask(HI, assistant(ToolCallPart("a", "echo", args)), tool_results(result("a")))
    assert_in_every_mode(
        request, sends(HI_JSON, assistant_json(call_json("a", input=expected)), user_json(result_json("a")))
    )


ONE_CALL = HI, assistant(call("a"))
ONE_CALL_JSON = HI_JSON, assistant_json(call_json("a"))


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


@pytest.mark.parametrize("bad", ["{}", [], None, 1])
def test_the_input_of_a_call_is_an_object(bad):
    assert lint(body(assistant_json(call_json(input=bad)), user_json(result_block()))) == [
        error("tool-input-not-object", "messages[0].content[0].input", "must be an object; parse it if it is JSON text")
    ]


@pytest.mark.parametrize(("length", "fits"), [(0, False), (1, True), (200, True), (201, False)])
def test_only_the_length_of_a_calls_name_matters(length, fits):
    finding = warning("tool-use-name", "messages[0].content[0].name", "must have from 1 to 200 characters")
    assert lint(body(assistant_json(call_json(name="." * length)), user_json(result_block()))) == (
        [] if fits else [finding]
    )


@pytest.mark.parametrize("content", ["", [], None])
def test_an_error_result_cannot_be_empty(content):
    assert lint(body(assistant_json(call_json()), user_json(result_block("a", content, is_error=True)))) == [
        error("error-result-empty", "messages[1].content[0]", "an error result cannot be empty; say what failed")
    ]


@pytest.mark.parametrize("content", ["", []])
def test_another_empty_result_is_a_warning(content):
    assert lint(body(assistant_json(call_json()), user_json(result_block("a", content, is_error=False)))) == [
        warning("tool-result-empty", "messages[1].content[0]", "an empty result may be rejected; give it some text")
    ]


def test_a_result_may_have_no_content_at_all():
    assert lint(body(assistant_json(call_json()), user_json({"type": "tool_result", "tool_use_id": "a"}))) == []
