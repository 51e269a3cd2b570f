"""The loop of `Repair` through the real SDK. `tests/codec/rejections` tests each remedy without it."""

import math
from datetime import date

import anthropic
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.codec.rejections.support import (
    ASK,
    CALL,
    CLEAN,
    DAMAGED,
    OK,
    TOOL,
    UNREADABLE,
    YES,
    Answer,
    always,
    bad_pdfs,
    corrupt,
    error_body,
    file,
    line,
    pdf,
    png,
    replied,
    result,
    said,
    shot,
    thinking,
    unanswered,
    unsigned,
)
from tests.codec.rejections.test_laws import CALLS, assert_that_each_first_send_is_the_apps_own
from tests.shell.middleware.support import Server
from tests.shell.middleware.test_requests import CLOUDS
from tests.shell.support import needs_sdk
from weft_anthropic import Repair
from weft_anthropic._sdk import http
from weft_anthropic.testing import FakeAPI, Fault
from weft_codec import EncodeError


@given(CALLS, st.booleans())
def test_whatever_went_before_a_calls_first_send_is_the_apps_own_request(calls, is_async):
    assert_that_each_first_send_is_the_apps_own(Server(is_async=is_async), calls)


@pytest.mark.parametrize("words", ["Something else is wrong.", "Output blocked by content filtering policy"])
def test_the_app_gets_the_newest_error(words):
    server = Server(unanswered, always(words))
    assert (server.fails(*DAMAGED["messages"]), len(server.bodies)) == (words, 2)


def test_the_app_gets_the_error_before_one_that_a_repair_caused():
    server = Server(unsigned, always("Expected `thinking` or `redacted_thinking`, but found `text`."))
    assert "Invalid `signature`" in server.fails(*replied(thinking("forged"), OK))


def test_the_next_call_does_not_go_on_from_an_overload():
    server = Server(unanswered, always(Answer(529, error_body("Overloaded"))))
    for _ in range(2):
        assert server.fails(*DAMAGED["messages"]) == "Overloaded"
    assert server.bodies[2] == server.bodies[0] == DAMAGED


@pytest.mark.parametrize("secret", ["api_key", "auth_token"])
def test_only_a_user_under_the_same_key_has_moved_on(secret):
    server, upload = Server(bad_pdfs), said("user", pdf("bad"), "Read it.")
    server.client.api_key = None
    setattr(server.client, secret, "ann")
    server.fails(upload)
    setattr(server.client, secret, "bob")
    server.fails(upload, ASK)
    server.send(upload, ASK, ASK)
    assert server.sent[0] == line(UNREADABLE)


def test_a_user_moves_on_though_each_request_to_bedrock_has_its_own_signature(sync):
    api = sync.serve("Done.")
    kind, keywords = CLOUDS["bedrock"]
    messages = sync.client(kind, base_url=api.url, middleware=[Repair()], **keywords).messages
    upload = said("user", file("image", "image/heic", b"heic"))
    with pytest.raises(anthropic.BadRequestError):
        messages.create(**CLEAN | {"messages": [upload]})
    assert messages.create(**CLEAN | {"messages": [upload, ASK]}).content[0].text == "Done."


@pytest.mark.parametrize(("mode", "shown"), [("off", "Repair(WEFT_REPAIR=off)"), (" Dry-Run", "Repair(dry_run=True)")])
def test_the_operator_overrides_the_code(monkeypatch, caplog, mode, shown):
    monkeypatch.setenv("WEFT_REPAIR", mode)
    server = Server(unanswered)
    assert "immediately after" in server.fails(*DAMAGED["messages"])
    assert (len(server.bodies), repr(server.repair), "would be mended" in caplog.text) == (1, shown, mode != "off")


def test_a_misspelled_override_is_named(monkeypatch):
    monkeypatch.setenv("WEFT_REPAIR", "of")
    with pytest.raises(EncodeError, match="WEFT_REPAIR: must be on, off or dry-run"):
        Repair()


def test_the_search_for_a_file_goes_on_after_an_overload():
    def overloaded_once(body, headers):
        return [Answer(529, {})] if len(server.bodies) == 3 else []

    server = Server(overloaded_once, corrupt)
    server.client = server.client.copy(max_retries=1)
    history = [message for text in ("bad", "a", "b") for message in (said("user", shot(text)), YES)]
    assert server.send(*history, ASK) == 6
    assert server.send(*history, ASK) == 2


def test_a_gateways_500_that_no_repair_helps_is_not_retried_as_well():
    server = Server(always(Answer(500, error_body("Something is wrong."))))
    server.client = server.client.copy(max_retries=2)
    assert (server.fails(*DAMAGED["messages"]), len(server.bodies)) == ("Something is wrong.", 3)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("value", ["\ud83d", math.nan])
def test_what_the_sdk_cannot_serialise_is_a_rejection(value, is_async):
    call = said("assistant", {**CALL["content"][0], "input": {"value": value}})
    server = Server(is_async=is_async)
    assert (server.send(ASK, call, result(png())), server.sent[0]["input"]["value"] in ("\ufffd", "NaN")) == (1, True)
    with pytest.raises(ValueError, match="Out of range"):
        server.send(temperature=math.nan)


@needs_sdk(2, 0, "dates in a body")
def test_what_the_sdk_sends_as_text_turns_off_no_repair():
    tool = {**TOOL, "input_schema": {"type": "object", "x-codes": {200: "ok"}, "x-since": date(2026, 1, 2)}}
    server = Server(unanswered)
    assert server.send(*DAMAGED["messages"], tools=[tool]) == 2
    assert server.bodies[0]["tools"] == server.bodies[1]["tools"]


@needs_sdk(2, 0, "the newer API version")
def test_bedrock_gets_the_older_version_when_it_asks(drive):
    api = drive.serve(*[Fault.status(400, {"message": "Invalid API version: 2026-10-21"}), "Done."] * 2)
    kind, keywords = CLOUDS["bedrock"]
    client = drive.client(kind, base_url=api.url, middleware=[Repair()], **keywords)
    for _ in range(2):
        reply = client.messages.create(**CLEAN)
        assert (drive.runner.run(reply) if drive.is_async else reply).content
    assert [sent.body["anthropic_version"] for sent in api.requests] == ["2026-10-21", "bedrock-2023-05-31"] * 2


def test_a_lost_connection_passes_through_with_or_without_a_repair_before_it():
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
