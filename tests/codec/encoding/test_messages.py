"""How messages and the system prompt are sent, and the rules for blank text and misplaced parts."""

import json

import pytest

from tests.codec.encoding.support import (
    HAIKU_4_5,
    HI,
    HI_JSON,
    PDF,
    PDF_BLOCK,
    PNG,
    PNG_BLOCK,
    SEARCH,
    SONNET_4_6,
    UNKNOWN,
    ask,
    assert_in_every_mode,
    assert_refused,
    assert_repaired,
    assistant_json,
    at,
    blank,
    blocks,
    call,
    call_json,
    call_line,
    filled,
    opaque,
    orphan_line,
    result,
    result_json,
    sends,
    skipped,
    text,
    thought,
    thought_json,
    user_json,
)
from weft_codec import (
    EncodeError,
    FilePart,
    Message,
    ModelRequest,
    Options,
    ReasoningPart,
    RedactedReasoningPart,
    SearchResultPart,
    TextPart,
    ToolCallPart,
    ToolResultPart,
    assistant,
    encode,
    tool_results,
    user,
)

CITATION = {"type": "char_location", "cited_text": "x", "document_index": 0}

NEW = {"type": "new"}
FETCHED = {"type": "web_fetch_tool_result", "tool_use_id": SEARCH["id"], "content": {"content": PDF_BLOCK}}


def test_the_smallest_request_has_a_model_a_default_limit_and_its_message():
    encoded = encode(ModelRequest([user("Hi")]), Options("claude-sonnet-4-6"))
    assert json.dumps(encoded.body) == (
        '{"model": "claude-sonnet-4-6", "max_tokens": 4096, '
        '"messages": [{"role": "user", "content": [{"type": "text", "text": "Hi"}]}]}'
    )
    assert (encoded.headers, encoded.notes) == ({}, ())


def test_a_tool_message_is_one_user_message_with_a_block_for_each_result():
    calls = assistant(ReasoningPart("Two.", "sig"), "On it.", ToolCallPart("a", "add", {"x": 1}), call("b"))
    answers = tool_results(ToolResultPart("a", "2", name="add"), ToolResultPart("b", "Failed.", True))
    expected = sends(
        {"role": "user", "content": [{"type": "text", "text": "Hi"}]},
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Two.", "signature": "sig"},
                {"type": "text", "text": "On it."},
                {"type": "tool_use", "id": "a", "name": "add", "input": {"x": 1}},
                {"type": "tool_use", "id": "b", "name": "echo", "input": {}},
            ],
        },
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "2"}]},
                {
                    "type": "tool_result",
                    "tool_use_id": "b",
                    "content": [{"type": "text", "text": "Failed."}],
                    "is_error": True,
                },
            ],
        },
    )
    assert_in_every_mode(ask(HI, calls, answers), expected)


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


def test_a_user_or_tool_message_with_nothing_left_travels_as_a_placeholder():
    empty = user_json("(empty message)")
    notes = [blank("text-whitespace", at(2, 0)), filled(0), filled(2), filled(3)]
    expected = sends(empty, assistant_json("a"), empty, empty, notes=notes)
    assert_in_every_mode(ask(user(), assistant("a"), user(" "), tool_results()), expected)


def test_an_assistant_message_with_nothing_left_is_skipped():
    request = ask(HI, assistant(), HI, assistant(""), HI, assistant(" "), HI)
    notes = [blank("text-empty", at(3, 0)), blank("text-whitespace", at(5, 0)), skipped(1), skipped(3), skipped(5)]
    assert_in_every_mode(request, sends(HI_JSON, HI_JSON, HI_JSON, HI_JSON, notes=notes))


@pytest.mark.parametrize(
    ("content", "joined", "dropped", "places"),
    [
        (["a", " ", "b"], ["a ", "b"], ["a", "b"], [1]),
        ([" ", "\n", "a"], [" \na"], ["a"], [0, 1]),
        (["a", "b", "c", " ", "\n"], ["a", "b", "c \n"], ["a", "b", "c"], [3, 4]),
        ([" ", "a", "\n", "b", "\t"], [" a\n", "b\t"], ["a", "b"], [0, 2, 4]),
        ([thought("s"), " ", "a"], [thought_json("s"), " a"], [thought_json("s"), "a"], [1]),
        (["a", opaque(NEW), " ", "b"], ["a", NEW, " b"], ["a", NEW, "b"], [2]),
    ],
)
def test_the_models_whitespace_joins_the_text_beside_it(content, joined, dropped, places):
    notes = [("text-whitespace", at(1, place), "blank text was joined to the text beside it") for place in places]
    assert_repaired(
        ask(HI, assistant(*content), HI),
        auto=sends(HI_JSON, assistant_json(*joined), HI_JSON, notes=notes),
        off=sends(
            HI_JSON,
            assistant_json(*dropped),
            HI_JSON,
            notes=[blank("text-whitespace", at(1, place)) for place in places],
        ),
    )


def test_the_models_whitespace_with_no_text_beside_it_is_left_out():
    request = ask(HI, assistant("\n", call("a"), " ", "\t"), tool_results(result("a")))
    notes = [blank("text-whitespace", at(1, place)) for place in (0, 2, 3)]
    assert_in_every_mode(
        request, sends(HI_JSON, assistant_json(call_json("a")), user_json(result_json("a")), notes=notes)
    )


def test_whitespace_before_signed_thinking_stays_as_the_api_wrote_it():
    reply = assistant("a", " ", thought("s1"), "\n", thought("s2"), "b")
    expected = assistant_json("a", " ", thought_json("s1"), "\n", thought_json("s2"), "b")
    assert_in_every_mode(ask(HI, reply, HI), sends(HI_JSON, expected, HI_JSON))


def misplaced(rule, path, kind, holder):
    return rule, path, f"left out, since no {kind} block can stand in {holder} content"


def test_what_an_assistant_message_cannot_carry_is_left_out():
    hit = {"type": "search_result", "source": "s", "title": "t", "content": blocks("p")}
    parts = [FilePart("image/png", data=PNG), FilePart("application/pdf", data=PDF), SearchResultPart("s", "t", "p")]
    notes = [
        misplaced("assistant-image", at(1, 1), "image", "assistant"),
        misplaced("assistant-document", at(1, 2), "document", "assistant"),
        misplaced("block-misplaced", at(1, 3), "search_result", "assistant"),
        misplaced("block-misplaced", at(3, 0), "tool_result", "assistant"),
    ]
    lines = [f"({what} left out: it cannot stand here)" for what in ("image", "document", "search result s")]
    assert_repaired(
        ask(HI, assistant("a", *parts, "b"), HI, assistant(result("x")), HI),
        auto=sends(
            HI_JSON,
            assistant_json("a", *lines, "b"),
            HI_JSON,
            assistant_json(orphan_line("tool result x")),
            HI_JSON,
            notes=notes,
        ),
        off=sends(
            HI_JSON,
            assistant_json("a", PNG_BLOCK, PDF_BLOCK, hit, "b"),
            HI_JSON,
            assistant_json(result_json("x")),
            HI_JSON,
        ),
    )


@pytest.mark.parametrize(
    ("part", "block"),
    [
        (thought("s"), thought_json("s")),
        (RedactedReasoningPart("d"), {"type": "redacted_thinking", "data": "d"}),
    ],
)
def test_thinking_in_a_users_message_is_left_out(part, block):
    notes = [misplaced("block-misplaced", at(0, 0), block["type"], "user"), filled(0)]
    assert_repaired(ask(user(part)), auto=sends(user_json("(empty message)"), notes=notes), off=sends(user_json(block)))


@pytest.mark.parametrize("block", [call_json("x"), SEARCH, {"type": "mcp_tool_use", "id": "m", "name": "send"}])
def test_a_call_in_a_users_message_gets_a_line(block):
    notes = [misplaced("block-misplaced", at(0, 0), block["type"], "user")]
    auto = sends(user_json(call_line(block["name"], "it cannot stand here")), notes=notes)
    assert_repaired(ask(user(opaque(block))), auto, off=sends(user_json(block)))


@pytest.mark.parametrize("block", [thought_json("s"), call_json("x"), SEARCH])
def test_what_a_result_cannot_carry_is_left_out(block):
    start = HI_JSON, assistant_json(call_json("a"))
    note = misplaced("block-misplaced", at(2, 0, 0), block["type"], "tool_result")
    lines = [call_line(block["name"], "it cannot stand here")] if "name" in block else []
    assert_repaired(
        ask(HI, assistant(call("a")), tool_results(result("a", [opaque(block), "ok"]))),
        auto=sends(*start, user_json(result_json("a", *lines, "ok")), notes=[note]),
        off=sends(*start, user_json(result_json("a", block, "ok"))),
    )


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


def test_another_providers_signature_on_a_call_is_not_sent():
    request = ask(HI, assistant(call("a", signature="theirs")), tool_results(result("a")))
    note = "call-signature-dropped", at(1, 0), "another provider's signature was not sent"
    assert_in_every_mode(
        request, sends(HI_JSON, assistant_json(call_json("a")), user_json(result_json("a")), notes=[note])
    )


def test_fields_without_a_name_are_sent_but_never_replace_the_named_ones():
    extra = {"type": "other", "new": 1}
    reply = [
        ReasoningPart("Hmm.", "s", extra=extra),
        RedactedReasoningPart("d", extra=extra),
        TextPart("a", extra=extra),
    ]
    request = ask(Message("user", "Hi", extra={"role": "x", "content": "y", "new": 2}), assistant(*reply), HI)
    expected = assistant_json(
        {**thought_json("s"), "new": 1}, {"type": "redacted_thinking", "data": "d", "new": 1}, text("a", new=1)
    )
    assert_in_every_mode(request, sends({**HI_JSON, "new": 2}, expected, HI_JSON))


def test_an_opaque_block_of_a_known_kind_meets_the_same_rules():
    answer = opaque({"type": "tool_result", "tool_use_id": "a", "content": "ok"})
    request = ask(HI, assistant(opaque(text("")), opaque(call_json("a"))), user(answer))
    expected = sends(
        HI_JSON, assistant_json(call_json("a")), user_json(result_json("a")), notes=[blank("text-empty", at(1, 0))]
    )
    assert_in_every_mode(request, expected)


def test_a_malformed_opaque_block_of_a_known_kind_is_refused():
    error = EncodeError, "request-shape", at(0, 1), "malformed block: TextPart.text: must be str, not int"
    assert_refused(ask(user("a", opaque({"type": "text", "text": 5}))), error, off=None)


ACCEPTED = {
    "consecutive messages of one role": (
        [HI, HI, assistant("a"), assistant("b"), HI],
        [HI_JSON, HI_JSON, assistant_json("a"), assistant_json("b"), HI_JSON],
    ),
    "an assistant message first": ([assistant("a"), HI], [assistant_json("a"), HI_JSON]),
    "a call of an undeclared tool, with another provider's id": (
        [HI, assistant(call("call_A-9", "no.such tool")), tool_results(result("call_A-9"))],
        [HI_JSON, assistant_json(call_json("call_A-9", "no.such tool")), user_json(result_json("call_A-9"))],
    ),
    "null fields": (
        [user(opaque(text("a", citations=None, cache_control=None)))],
        [user_json(text("a", citations=None, cache_control=None))],
    ),
    "signed thinking with empty text, after text": (
        [HI, assistant("a", ReasoningPart("", "s"), "b"), HI],
        [HI_JSON, assistant_json("a", {"type": "thinking", "thinking": "", "signature": "s"}, "b"), HI_JSON],
    ),
    "a block of an unknown kind": (
        [user(opaque({"type": "new", "text": "", "content": 1}))],
        [user_json({"type": "new", "text": "", "content": 1})],
    ),
    "a document inside a fetched page": (
        [HI, assistant(opaque(SEARCH), opaque(FETCHED)), HI],
        [HI_JSON, assistant_json(SEARCH, FETCHED), HI_JSON],
    ),
}


@pytest.mark.parametrize("model", [HAIKU_4_5, "claude-fable-5-2", UNKNOWN])
@pytest.mark.parametrize(("messages", "expected"), ACCEPTED.values(), ids=ACCEPTED)
def test_what_the_api_accepts_is_not_repaired(messages, expected, model):
    assert_in_every_mode(ask(*messages, tools=[]), sends(*expected), model)


def test_encode_names_an_argument_of_the_wrong_type():
    with pytest.raises(TypeError, match=r"^request: must be ModelRequest, not list$"):
        encode([HI], Options(SONNET_4_6))
    with pytest.raises(TypeError, match=r"^options: must be Options, not str$"):
        encode(ask(), SONNET_4_6)
