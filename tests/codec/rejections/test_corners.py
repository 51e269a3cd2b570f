"""The rarer turns that a rejection can take."""

import json

import pytest

from tests.codec.bodies import image
from tests.codec.rejections.support import (
    ASK,
    CALL,
    CLEAN,
    FOUND,
    MARKER,
    SEARCH,
    YES,
    Server,
    blocks,
    error_body,
    said,
)
from tests.codec.rules.support import picture
from weft_codec import (
    FilePart,
    Message,
    ModelRequest,
    Options,
    ReasoningPart,
    StatusError,
    Tool,
    ToolCallPart,
    assistant,
    decode_error,
    recover,
    repair,
    user,
)

OPTIONS = Options("claude-sonnet-5")


def error(message, status=400):
    return decode_error(status, error_body(message))


def mended(message, *messages, status=400, **settings):
    body = CLEAN | {"messages": list(messages), **settings}
    return repair(body, rejection=error(message, status)).body["messages"]


@pytest.mark.parametrize(
    ("message", "status"), [("File `file_another` not found.", 404), ("messages.1: The file is wrong", 400)]
)
def test_no_file_is_guessed_at_where_the_error_points_elsewhere(message, status):
    by_id = {"type": "document", "source": {"type": "file", "file_id": "file_1"}}
    messages = [said("user", by_id), YES, said("user", "And?")]
    assert mended(message, *messages, status=status) == messages


def test_a_png_whose_base64_breaks_off_is_the_first_suspect():
    torn = PICTURE | {"source": PICTURE["source"] | {"data": PICTURE["source"]["data"][:17]}}
    server = Server(
        lambda body, headers: ["Could not process image"] * (torn["source"]["data"] + '"' in json.dumps(body))
    )
    server.send(said("user", torn), YES, said("user", PICTURE), YES, ASK)
    assert [block["type"] for block in server.sent] == ["text", "text", "image", "text"]


def test_an_error_about_a_search_that_is_not_there_makes_the_reply_plain():
    reply = said("assistant", {"type": "novel"}, "Yes.")
    sent = mended("messages.1.content.0: Invalid `encrypted_content` in `search_result` block", ASK, reply, ASK)
    assert [block["type"] for block in sent[1]["content"]] == ["text", "text"]


def test_a_reply_that_is_to_be_continued_is_not_made_plain():
    paused = said("assistant", SEARCH | {"id": "srvtoolu_2"})
    sent = mended("messages.1.content.0: Not taken", ASK, said("assistant", SEARCH, FOUND), ASK, paused)
    assert ([block["type"] for block in sent[1]["content"]], sent[-1]) == (["text", "text"], paused)


def test_only_a_message_that_has_a_marker_has_it_moved():
    sent = mended("messages.2.cache_control: Extra inputs are not permitted", ASK, YES, said("user", "And?") | MARKER)
    assert sent == [ASK, YES, said("user", {"type": "text", "text": "And?"} | MARKER)]


def test_a_compactions_null_seal_is_left_out():
    summary = {"type": "compaction", "content": "So far."}
    body = CLEAN | {"messages": [ASK, said("assistant", summary | {"encrypted_content": None}), ASK]}
    assert repair(body).body["messages"][1]["content"] == [summary]


def test_a_turn_whose_only_result_is_a_repeat_keeps_a_message_of_the_users():
    answer = said("user", {"type": "tool_result", "tool_use_id": "toolu_1", "content": "Seen."})
    sent = repair(CLEAN | {"messages": [ASK, CALL, answer, YES, answer, YES, ASK]}).body["messages"]
    assert [message["role"] for message in sent] == ["user", "assistant"] * 3 + ["user"]


def test_recover_leaves_stale_thinking_out_since_it_can_store_no_setting():
    request = ModelRequest([user("Hi"), assistant(ReasoningPart("Hm.", "sig"), "Yes."), user("And?")])
    stale = error(
        "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation"
    )
    assert recover(stale, request, OPTIONS)[0][1] == assistant("Yes.")


def test_recover_stores_the_result_that_it_adds_as_the_users():
    call = ToolCallPart("toolu_1", "look", {})
    request = ModelRequest([user("Hi"), assistant(call), Message("system", "Be brief."), assistant("So."), user("No!")])
    words = "messages.1: `tool_use` ids were found without `tool_result` blocks immediately after: toolu_1"
    messages, _ = recover(error(words), request, Options("claude-sonnet-5", repair="off"))
    assert (messages[2].role, messages[2].content[0].call_id) == ("user", "toolu_1")


@pytest.mark.parametrize(
    "words",
    ["tools.0.custom.defer_loading: Extra inputs are not permitted", "Too much media: 2 document pages + 9 images > 8"],
)
def test_recover_raises_where_the_messages_hold_no_cause(words):
    request = ModelRequest([user(FilePart("application/pdf", data=b"%PDF-1.4"))], tools=[Tool("a", defer_loading=True)])
    with pytest.raises(StatusError):
        recover(error(words), request, Options("claude-sonnet-5", repair="off"))


def test_recover_makes_no_reply_plain_for_a_file_that_is_not_in_it():
    request = ModelRequest([user("Hi"), assistant(ReasoningPart("Hm.", "sig"), "Yes."), user("And?")])
    with pytest.raises(StatusError):
        recover(error("messages.1.content.0.pdf.source: Bad."), request, OPTIONS)


PICTURE = image(picture(1, 1))
BY_URL = {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}}


def test_a_key_goes_only_from_sources_of_that_type():
    def strict(body, headers):
        for path, block in blocks(body):
            if {"url", "media_type"} <= block.get("source", {}).keys():
                yield f"{path}.image.source.url.media_type: Extra inputs are not permitted"

    server, labelled = Server(strict), BY_URL | {"source": BY_URL["source"] | {"media_type": "image/png"}}
    assert (server.send(said("user", labelled, PICTURE)), server.sent) == (2, [BY_URL, PICTURE])


def test_a_key_of_a_users_message_stays_on_a_system_message():
    def strict(body, headers):
        for at, message in enumerate(body["messages"]):
            if message["role"] != "system" and "output_config" in message:
                yield f"messages.{at}.output_config: Extra inputs are not permitted"

    server, effort = Server(strict), {"output_config": {"effort": "max"}}
    messages = [said("user", "Hi"), said("system", "Take care.") | effort]
    assert server.send(messages[0] | effort, messages[1], model="claude-opus-5") == 2


def bad_image(body, headers):
    if PICTURE["source"]["data"] in json.dumps(body):
        yield "Could not process image"


def test_a_document_that_holds_an_image_is_a_suspect():
    server = Server(bad_image)
    server.send(said("user", {"type": "document", "source": {"type": "content", "content": [PICTURE]}}), YES, ASK)
    assert server.sent[0]["text"].startswith("(document left out")
