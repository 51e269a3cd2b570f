"""The rarer turns that a rejection can take."""

import json

import anthropic
import pytest

from tests.live.examples import picture
from tests.shell.middleware.support import ASK, CALL, CLEAN, DAMAGED
from tests.shell.middleware.test_rejections import Server, blocks, error_body, said, thinking, unanswered
from tests.shell.middleware.test_remedies import FOUND, MARKER, SEARCH
from weft_anthropic import Repair
from weft_anthropic._sdk import http
from weft_anthropic.testing import FakeAPI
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

YES, OPTIONS = said("assistant", "Yes."), Options("claude-sonnet-5")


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
    torn = picture() | {"source": picture()["source"] | {"data": picture()["source"]["data"][:17]}}
    server = Server(
        lambda body, headers: ["Could not process image"] * (torn["source"]["data"] + '"' in json.dumps(body))
    )
    server.send(said("user", torn), YES, said("user", picture()), YES, ASK)
    assert [block["type"] for block in server.sent] == ["text", "text", "image", "text"]


def test_an_error_about_a_search_that_is_not_there_makes_the_reply_plain():
    reply = said("assistant", {"type": "novel"}, "Yes.")
    sent = mended("messages.1.content.0: Invalid `encrypted_content` in `search_result` block", ASK, reply, ASK)
    assert [block["type"] for block in sent[1]["content"]] == ["text", "text"]


def test_a_reply_that_is_to_be_continued_is_not_made_plain():
    paused = said("assistant", SEARCH | {"id": "srvtoolu_2"})
    sent = mended("messages.1: Not taken", ASK, said("assistant", SEARCH, FOUND), ASK, paused)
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


def test_if_a_lesson_leads_nowhere_the_apps_own_request_is_mended_afresh():
    def picky(body, headers):
        kinds = [block["type"] for _, block in blocks(body)]
        if "thinking" not in kinds and "tool_use" in kinds:
            yield "Thinking must be passed back"

    def unsigned(body, headers):
        if "tool_use" not in json.dumps(body) and "thinking" in json.dumps(body):
            yield "messages.1.content.0: Invalid `signature` in `thinking` block"

    server, reply = Server(picky, unsigned, unanswered), said("assistant", thinking("mine"), "Yes.")
    server.send(ASK, reply, ASK)
    server.send(ASK, reply, *DAMAGED["messages"])
    assert [block["type"] for block in server.sent][:4] == ["thinking", "text", "tool_use", "tool_result"]


def test_a_lost_connection_passes_through_with_or_without_a_mend_before_it():
    def lost(body, headers):
        raise http.ConnectError("No route")

    server = Server(unanswered, lost)
    for messages in ([ASK], DAMAGED["messages"]):
        with pytest.raises(anthropic.APIConnectionError):
            server.send(*messages)
    assert len(server.bodies) == 3


def test_a_sound_batch_is_sent_as_it_is():
    api, requests = FakeAPI("Done."), [{"custom_id": "a", "params": CLEAN}]
    api.client().with_options(middleware=[Repair()]).messages.batches.create(requests=requests)
    assert api.requests[0].body == {"requests": requests}


def test_a_second_fault_that_the_api_names_is_mended_on_top_of_a_lesson():
    def blank(body, headers):
        if any(block.get("text") == "" for _, block in blocks(body)):
            yield "messages: text content blocks must be non-empty"

    server = Server(unanswered, blank)
    server.send(*DAMAGED["messages"])
    assert server.send(*DAMAGED["messages"], YES, said("user", "", "And?")) == 2


def test_recover_makes_no_reply_plain_for_a_file_that_is_not_in_it():
    request = ModelRequest([user("Hi"), assistant(ReasoningPart("Hm.", "sig"), "Yes."), user("And?")])
    with pytest.raises(StatusError):
        recover(error("messages.1.content.0.pdf.source: Bad."), request, OPTIONS)
