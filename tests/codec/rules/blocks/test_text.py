"""Blank text, and citations on text that the model did not write."""

from collections import Counter

import pytest

from tests.codec.bodies import NEW, OLD, answered, body, error, search_result, warning
from tests.codec.rules.support import (
    ask,
    assert_in_every_mode,
    assert_repaired,
    assistant_json,
    at,
    blank,
    blocks,
    call,
    call_json,
    result,
    result_block,
    result_json,
    sends,
    system_json,
    text,
    user_json,
)
from weft_codec import TextPart, assistant, lint, tool_results, user


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("Be brief. ", sends(system=[{"type": "text", "text": "Be brief. "}])),
        ([TextPart("One."), "Two."], sends(system=blocks("One.", "Two."))),
        ("", sends()),
        (None, sends()),
        ([], sends()),
        (" \n", sends(notes=[blank("system-blank", "system")])),
        (
            ["", "One.", "\t"],
            sends(
                system=blocks("One."), notes=[blank("system-blank", "system[0]"), blank("system-blank", "system[2]")]
            ),
        ),
    ],
)
def test_the_system_prompt_is_its_text_that_is_not_blank(prompt, expected):
    assert_in_every_mode(ask(system=prompt), expected)


def test_blank_user_text_is_left_out_and_other_text_is_not_trimmed():
    notes = [blank("text-empty", at(0, 0)), blank("text-whitespace", at(0, 2)), blank("text-empty", at(1, 1))]
    assert_in_every_mode(
        ask(user("", " a ", "\n"), user("b", "")), sends(user_json(" a "), user_json("b"), notes=notes)
    )


CITATION = {"type": "char_location", "cited_text": "x", "document_index": 0}


def test_citations_stay_on_the_models_text_and_leave_all_other_text():
    cited, cited_json = TextPart("x", citations=[CITATION]), text("x", citations=[CITATION])
    detail = "citations on text that the model did not write were left out"
    notes = [("citations-in-user", path, detail) for path in ("system[0]", at(0, 0), at(2, 0, 0))]
    reply = assistant_json(cited_json, call_json("a"))
    assert_repaired(
        ask(user(cited), assistant(cited, call("a")), tool_results(result("a", cited)), system=[cited]),
        auto=sends(user_json("x"), reply, user_json(result_json("a", "x")), system=blocks("x"), notes=notes),
        off=sends(user_json(cited_json), reply, user_json(result_json("a", cited_json)), system=[cited_json]),
    )


FIRST = "messages[0].content[0]"


def test_citations_on_the_callers_text_depend_on_the_version():
    cited = text("A", citations=[{"type": "char_location"}])
    request = body(user_json(cited, text("B", citations=[])), assistant_json(cited), *answered(cited))
    places, detail = (FIRST, "messages[4].content[0].content[0]"), "only the model's text has citations; strip them"
    assert lint(request, headers=OLD) == []
    assert lint(request, headers=NEW) == [error("citations-in-user", place, detail) for place in places]
    assert lint(request) == [
        warning("citations-in-user", place, f"{detail} (under API version 2026-10-21)") for place in places
    ]


EMPTY_TEXT = "a text block cannot be empty; drop it"


def test_empty_text_is_an_error_wherever_it_stands():
    messages = (
        user_json("", "Hi"),
        assistant_json("", call_json()),
        user_json(result_block("a", [text("")]), search_result(content=[text("")])),
    )
    assert lint(body(*messages)) == [
        error("text-empty", "messages[0].content[0]", EMPTY_TEXT),
        error("text-empty", "messages[1].content[0]", EMPTY_TEXT),
        error("text-empty", "messages[2].content[0].content[0]", EMPTY_TEXT),
        error("text-empty", "messages[2].content[1].content[0]", EMPTY_TEXT),
    ]


WHITESPACE = "a text block needs more than whitespace; drop it"


def test_whitespace_is_an_error_in_the_callers_blocks_and_as_a_whole_reply():
    messages = {"role": "user", "content": " "}, assistant_json("\n", " "), *answered(text("\t")), user_json("Hi", "\n")
    assert Counter(lint(body(*messages))) == Counter(
        [
            error("text-whitespace", "messages[0].content", WHITESPACE),
            error("text-whitespace", "messages[1].content[0]", WHITESPACE),
            error("text-whitespace", "messages[1].content[1]", WHITESPACE),
            error("text-whitespace", "messages[4].content[0].content[0]", WHITESPACE),
            error("text-whitespace", "messages[5].content[1]", WHITESPACE),
        ]
    )


def test_only_a_text_block_is_blank_text():
    assert lint(body(user_json({"type": "caption", "text": " "}))) == []


BLANK_SYSTEM = "system text cannot be blank; drop it"
HAIKU, OPUS = "claude-haiku-4-5", "claude-opus-5"


def test_system_text_cannot_be_blank():
    assert lint(body(system=" ")) == [error("system-blank", "system", BLANK_SYSTEM)]
    assert lint(body(user_json("Hi"), system_json("\n"), system=[text(""), text(" A "), text(" ")], model=OPUS)) == [
        error("system-blank", "system[0]", BLANK_SYSTEM),
        error("system-blank", "system[2]", BLANK_SYSTEM),
        error("system-blank", "messages[1].content[0]", BLANK_SYSTEM),
    ]
