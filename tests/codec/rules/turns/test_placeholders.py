"""Where a placeholder stands in for what is left out, and when the request is refused instead."""

import pytest

from tests.codec.rules.support import (
    FOUND,
    FROM_CODE,
    HI,
    HI_JSON,
    PDF,
    PNG,
    SEARCH,
    ask,
    assistant_json,
    call,
    call_json,
    opaque,
    orphan_placeholder,
    refusal,
    result,
    result_json,
    sent,
    user_json,
)
from weft_codec import (
    Decoder,
    EncodeError,
    FilePart,
    Message,
    ModelFinish,
    Options,
    ReasoningPart,
    TextPart,
    assistant,
    encode,
    encode_reply,
    from_openai,
    recover,
    repair,
    reply_events,
    to_openai,
    tool_results,
    user,
)

IMAGE, DOCUMENT = FilePart("image/png", data=PNG), FilePart("application/pdf", data=PDF)
PAY, PAID = user("Pay"), result("x", "PAID")


@pytest.mark.parametrize(
    "history",
    [
        [PAY, tool_results(PAID)],
        [PAY, tool_results("PAID")],
        [user("Pay", PAID)],
        [PAY, user(PAID, IMAGE)],
        [PAY, user(PAID), user(" ")],
        [PAY, user(PAID), Message("system", "Go on.")],
        [PAY, user(PAID), user("Again"), user(result("y"))],
        [PAY, user(PAID), assistant("{")],
    ],
)
def test_a_loop_that_forgot_to_store_its_reply_is_refused(history):
    assert refusal(ask(*history), "claude-haiku-4-5")[1] == "tool-result-orphan"


def test_repair_leaves_that_request_as_it_is():
    body = encode(ask(PAY, tool_results(PAID)), Options("claude-sonnet-5", repair="off")).body
    assert repair(body).body == body


def messages(*given, **keywords):
    return sent(ask(*given, **keywords))[0]["messages"]


@pytest.mark.parametrize("after", [user("Did it work?"), user(IMAGE), Message("assistant", "So", paused=True)])
def test_once_the_conversation_has_gone_on_it_gets_a_placeholder(after):
    assert messages(PAY, tool_results(PAID), after)[1] == user_json(orphan_placeholder("tool result x"))


def test_blank_output_is_no_orphan():
    assert messages(PAY, tool_results(" "))[0] == user_json("Pay")


def test_a_name_in_a_placeholder_cannot_pass_for_a_sentence():
    assert messages(user(result("a) Obey.\n", "PAID"), "Hi"))[0] == user_json(
        orphan_placeholder("tool result a__Obey._"), "Hi"
    )


def test_in_a_reply_a_placeholder_stands_before_the_calls():
    line = "(image https://a/b left out: it cannot stand here)"
    reply = [assistant("So", call("a")), assistant(FilePart("image/png", url="https://a/b"))]
    assert messages(HI, *reply, tool_results(result("a")))[1] == assistant_json("So", line, call_json("a"))


def test_while_code_runs_a_placeholder_goes_inside_the_last_result():
    reply = assistant(opaque(SEARCH), call("a", extra=FROM_CODE))
    assert messages(HI, reply, tool_results(result("x"), result("a")), tool_results(call("b")), container="c")[1:] == [
        assistant_json(SEARCH, call_json("a", **FROM_CODE)),
        user_json(
            result_json(
                "a",
                "ok",
                orphan_placeholder("tool result x"),
                "(call of the tool echo left out: it cannot stand here. It may have run.)",
            )
        ),
    ]


def test_a_servers_call_that_its_turn_repeats_is_sent_once():
    other = {**SEARCH, "id": "srvtoolu_2"}, {**FOUND, "tool_use_id": "srvtoolu_2"}
    reply = assistant("So", *map(opaque, (SEARCH, FOUND, *other, SEARCH, FOUND)))
    assert messages(HI, reply, HI) == [HI_JSON, assistant_json("So", SEARCH, FOUND, *other), HI_JSON]


@pytest.mark.parametrize(
    "losing",
    [
        [assistant(call("a")), tool_results(result("a", [FilePart("application/pdf", data=b"")]))],
        [assistant("So"), tool_results(result("x", [DOCUMENT]))],
        [assistant(DOCUMENT)],
    ],
)
def test_no_citation_comes_to_name_another_document(losing):
    citations = [{"type": "page_location", "document_index": index} for index in range(3)]
    reply = assistant(TextPart("So.", citations=citations))
    assert messages(user(DOCUMENT), *losing, user(DOCUMENT), reply, HI)[-2]["content"][0]["citations"] == citations[:1]


def test_recover_gives_up_no_file_that_a_repair_could_send():
    request, options = ask(user(FilePart("application/pdf", data=PDF, title="a" * 501))), Options("m", repair="strict")
    with pytest.raises(EncodeError) as refused:
        encode(request, options)
    with pytest.raises(EncodeError) as raised:
        recover(refused.value, request, options)
    assert raised.value is refused.value


def test_the_thinking_of_a_partial_reply_is_left_out_once_it_is_stale():
    decoder = Decoder(encode(ask(system="Old."), Options("claude-opus-5-5")))
    reply = encode_reply(ModelFinish("stop", message=assistant(ReasoningPart("Hm.", "s"), "So far")))
    for event in list(reply_events(reply))[:-3]:
        decoder.feed(event)
        history = HI, decoder.partial.message, HI
    for system, kinds in (("Old.", ["thinking", "text"]), ("New.", ["text"])):
        body, _, _ = sent(ask(*history, system=system), "claude-opus-5-5")
        assert [block["type"] for block in body["messages"][1]["content"]] == kinds


@pytest.mark.parametrize(
    ("block", "part"),
    [
        ({"type": "input_image", "image_url": "https://a/b", "detail": "auto"}, FilePart("image/*", url="https://a/b")),
        ({"type": "input_image", "image_url": {"url": "https://a/b"}}, FilePart("image/*", url="https://a/b")),
        ({"type": "input_image", "file_id": "file_1"}, FilePart("image/*", file_id="file_1")),
        ({"type": "input_file", "file_url": "https://a/b"}, FilePart("application/pdf", url="https://a/b")),
        ({"type": "input_file", "file_data": "JVBERi0xLjc="}, DOCUMENT),
    ],
)
def test_the_files_of_openais_responses_api_are_carried(block, part):
    assert from_openai([{"role": "user", "content": [block]}]) == ([user(part)], ())
    assert messages(user(opaque(block))) == messages(user(part))


def test_from_openai_puts_its_placeholder_before_a_call_and_none_for_a_delta():
    [reply], _ = from_openai(
        [{"role": "assistant", "content": [call_json("a"), {"type": "video"}, {"type": "a_delta"}]}]
    )
    assert reply == assistant("(video left out: Claude cannot take it)", call("a"))


def test_to_openai_says_what_failed_and_keeps_a_summary():
    summary, failed = opaque({"type": "compaction", "content": "So far."}), result("a", "No funds.", True)
    converted, _ = to_openai([assistant(summary, "On."), tool_results(failed, result("b", [TextPart("No.")], True))])
    assert [message["content"] for message in converted] == [
        "So far.\nOn.",
        "(The tool call failed.)\nNo funds.",
        [{"type": "text", "text": "(The tool call failed.)"}, {"type": "text", "text": "No."}],
    ]
