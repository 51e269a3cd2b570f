"""Where each kind of block may stand."""

import pytest

from tests.codec.bodies import (
    NEW,
    OLD,
    answered,
    body,
    document,
    error,
    image,
    redacted,
    search_result,
    server_call,
    server_result,
    thinking,
    warning,
)
from tests.codec.rules.support import (
    HI,
    HI_JSON,
    PDF,
    PDF_BLOCK,
    PNG,
    PNG_BLOCK,
    SEARCH,
    ask,
    assert_repaired,
    assistant_json,
    at,
    blocks,
    call,
    call_json,
    call_placeholder,
    filled,
    messages_sent,
    opaque,
    orphan_placeholder,
    out_of_place,
    refusal,
    result,
    result_block,
    result_json,
    sends,
    texts,
    thought,
    thought_json,
    user_json,
)
from weft_codec import (
    EncodeError,
    FilePart,
    RedactedReasoningPart,
    RequestParams,
    SearchResultPart,
    ToolCallPart,
    assistant,
    lint,
    tool_results,
    user,
)


def test_strict_blames_the_repair_that_dropped_an_unsendable_file_and_not_an_earlier_note():
    request = ask(user("", "Hi"), assistant("a", FilePart("image/tiff", data=b"II*")), HI, params=RequestParams(seed=1))
    assert refusal(request, repair="strict")[:3] == (EncodeError, "assistant-image", at(1, 1))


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
            assistant_json(orphan_placeholder("tool result x")),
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
def test_a_call_in_a_users_message_gets_a_placeholder(block):
    notes = [misplaced("block-misplaced", at(0, 0), block["type"], "user")]
    auto = sends(user_json(call_placeholder(block["name"], "it cannot stand here")), notes=notes)
    assert_repaired(ask(user(opaque(block))), auto, off=sends(user_json(block)))


@pytest.mark.parametrize("block", [thought_json("s"), call_json("x"), SEARCH])
def test_what_a_result_cannot_carry_is_left_out(block):
    start = HI_JSON, assistant_json(call_json("a"))
    note = misplaced("block-misplaced", at(2, 0, 0), block["type"], "tool_result")
    lines = [call_placeholder(block["name"], "it cannot stand here")] if "name" in block else []
    assert_repaired(
        ask(HI, assistant(call("a")), tool_results(result("a", [opaque(block), "ok"]))),
        auto=sends(*start, user_json(result_json("a", *lines, "ok")), notes=[note]),
        off=sends(*start, user_json(result_json("a", block, "ok"))),
    )


PAY, WEATHER = ToolCallPart("call_0", "pay", {}), ToolCallPart("call_0", "weather", {})


def test_output_in_a_further_tool_message_joins_the_result():
    _, _, last = messages_sent(user("Pay."), assistant(PAY), tool_results(PAY.result("Sent.")), tool_results("PAID"))
    assert list(map(texts, last["content"])) == [["Sent.", "PAID"]]


MEDIA = [image(), document(), search_result()]
MODELS_OWN = [thinking(), redacted(), call_json(), server_call(), server_call(type="mcp_tool_use")]


def test_no_block_stands_under_a_role_that_cannot_carry_it():
    callers = [image(), search_result(), result_block()]
    assert lint(body(user_json(*MODELS_OWN))) == out_of_place("block-misplaced", "messages[0]", MODELS_OWN, "user")
    assert lint(body(assistant_json(*callers), user_json("Hi"))) == [
        *out_of_place("assistant-image", "messages[0]", callers, "assistant")[:1],
        *out_of_place("block-misplaced", "messages[0]", callers, "assistant")[1:],
    ]
    assert lint(body(*answered(*MODELS_OWN, *MEDIA))) == out_of_place(
        "block-misplaced", "messages[2].content[0]", MODELS_OWN, "tool_result"
    )
    detail = "a result cannot stand inside a result; put its content there"
    assert lint(body(*answered(result_block()))) == [
        error("block-misplaced", "messages[2].content[0].content[0]", detail)
    ]


def test_a_document_in_a_reply_depends_on_the_version():
    fetched = server_result(type="web_fetch_tool_result", content={"type": "web_fetch_result", "content": document()})
    request = body(user_json("Hi"), assistant_json(document(), server_call(), fetched), user_json("Hi"))
    place, detail = "messages[1].content[0]", "no document block can stand in assistant content; drop it"
    assert lint(request, headers=OLD) == []
    assert lint(request, headers=NEW) == [error("assistant-document", place, detail)]
    assert lint(request) == [warning("assistant-document", place, f"{detail} (under API version 2026-10-21)")]


def test_thinking_that_ends_a_user_turn_is_only_out_of_place():
    assert lint(body(user_json(thinking()))) == out_of_place("block-misplaced", "messages[0]", [thinking()], "user")
