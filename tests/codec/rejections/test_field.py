"""Rejections that were seen in the field, and that left a conversation stuck."""

import json

import attrs
import pytest

from tests.codec.rejections.support import (
    ASK,
    CALL,
    CLEAN,
    HI,
    OK,
    Answer,
    Server,
    blocks,
    by,
    extra,
    line,
    png,
    result,
    said,
    seen,
    thinking,
)
from weft_codec import decode_error, encode, parse_request, recover

DATA = png()["source"]["data"]


def text(words):
    return {"type": "text", "text": words}


def strict_about_results(body, headers):
    for path, block in blocks(body):
        if "tool_result" in path and block["type"] not in ("text", "image", "document"):
            yield f"{path}: Input tag '{block['type']}' found using 'type' does not match any of the expected tags"
        elif block["type"] == "image" and "source" not in block:
            yield f"{path}.image.source: Field required"


def through_recover(judge, messages):
    """The body that passes, and how many sends that took."""
    request, options = parse_request(CLEAN | {"messages": messages})
    server = Server(judge)
    while answer := server.judge(encode(request, options).body, {}):
        request = attrs.evolve(request, messages=recover(decode_error(*answer), request, options)[0])
    return server


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ({"type": "json", "json": {"rows": 3}}, text('{"rows": 3}')),
        ({"type": "json", "value": 3}, text('{"type": "json", "value": 3}')),
        ({"type": "resource", "resource": {"uri": "file:///a", "text": "Hi"}}, text("file:///a:\nHi")),
        ({"type": "resource_link", "uri": "file:///a"}, text('{"type": "resource_link", "uri": "file:///a"}')),
        ({"type": "image", "data": DATA, "mimeType": "image/png"}, png()),
        ({"type": "image", "data": DATA, "mime_type": "image/png", "annotations": None, "meta": None}, png()),
        ({"type": "resource", "resource": {"uri": "a", "text": None, "blob": DATA}}, png()),
        ({"type": "hologram", "depth": 3}, line("the API does not take it", "hologram")),
        ({"type": "audio", "data": "not base64", "mimeType": "audio/wav"}, line("the API does not take it", "audio")),
    ],
)
def test_a_block_that_the_api_does_not_know_in_a_result_is_carried_or_gets_a_placeholder(given, sent):
    server, messages = Server(strict_about_results), [ASK, CALL, result(OK, given, given)]
    assert (server.send(*messages), server.sent[-3:]) == (2, [OK, sent, sent])
    assert through_recover(strict_about_results, messages).sent[-3:] == [OK, sent, sent]


def test_so_does_one_that_the_error_names_only_by_its_place():
    server = Server(lambda body, headers: [f"{at}: No" for at, block in blocks(body) if block["type"] == "hologram"])
    server.send(ASK, CALL, result(OK, {"type": "hologram"}))
    assert server.sent[-2:] == [OK, line("the API does not take it", "hologram")]


@pytest.mark.parametrize("path", ["output_config.effort", "output_config"])
def test_an_effort_that_a_model_behind_an_arn_does_not_know_goes(path):
    server = Server(extra(path, "effort"))
    assert server.send(model="arn:aws:bedrock:us-east-1:1:profile/a", output_config={"effort": "high"}) == 2


@pytest.mark.parametrize("words", ["Invalid file source id", "The file_id is not valid"])
def test_a_file_id_that_is_called_invalid_is_looked_for(words):
    def judge(body, headers):
        return [words] * ('"file_id": "file-openai"' in json.dumps(body))

    server, messages = Server(judge), seen(by("file", "file_1"), by("file", "file-openai"), png())
    server.send(*messages)
    for each in (server, through_recover(judge, messages)):
        assert [block["type"] for block in each.sent[:3]] == ["image", "text", "image"]


SIGNED = {"type": "compaction", "content": "So far.", "signature": "forged"}


def unverified(code):
    error = {"error": {"type": "invalid_request_error", "message": "No.", "details": {"error_code": code}}}
    return lambda body, headers: [Answer(400, error)] * ("forged" in json.dumps(body))


@pytest.mark.parametrize("code", ["signature_invalid", "content_mismatch", "tool_changes_mismatch"])
def test_a_signed_compaction_that_does_not_verify_goes_as_text(code):
    judge, messages = unverified(f"compaction_{code}"), [said("assistant", SIGNED), HI]
    server = Server(judge)
    server.send(*messages)
    assert server.sent == through_recover(judge, messages).sent == [text("So far."), text("Hi")]


def test_but_not_if_that_would_give_a_tool_back():
    removal = {"type": "tool_removal", "tool": {"type": "tool_reference", "name": "pay"}}
    server = Server(unverified("compaction_signature_invalid"))
    server.fails(said("assistant", SIGNED | {"tool_changes": [removal]}), HI)
    assert len(server.bodies) == 1


def test_after_stale_thinking_recover_drops_the_named_block_and_all_later_thinking():
    def judge(body, headers):
        stale = (at for at, block in blocks(body) if block.get("signature") == "stale")
        return [
            f"{at}: Invalid `signature` in `thinking` block. It is bound to a different conversation" for at in stale
        ]

    replies = [said("assistant", thinking(signature), OK) for signature in ["good"] + ["stale"] * 40]
    server = through_recover(judge, [HI, *(message for reply in replies for message in (reply, HI))])
    assert (len(server.bodies), [block["signature"] for block in server.sent if "signature" in block]) == (2, ["good"])


def test_a_users_name_is_carried_after_the_results_and_another_roles_is_not():
    messages = [HI | {"name": 'Ann"\n'}, CALL | {"name": "bot"}, result(OK) | {"name": "admin"}]
    server = Server(
        lambda body, headers: [
            f"messages.{at}.name: Extra inputs are not permitted"
            for at, m in enumerate(body["messages"])
            if "name" in m
        ]
    )
    server.send(*messages)
    ann, admin = text('(This message is from "Ann\\"\\n".)'), text('(This message is from "admin".)')
    expected = [said("user", ann, "Hi"), CALL, said("user", *result(OK)["content"], admin)]
    assert server.bodies[-1]["messages"] == encode(*parse_request(CLEAN | {"messages": messages})).body["messages"]
    assert server.bodies[-1]["messages"] == expected


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        (said("user", {"type": "text", "text": None}, {"type": "text"}, OK), [OK]),
        (result() | {"content": [result()["content"][0] | {"content": {"rows": 3}}]}, [text('{"rows":3}')]),
        (result(OK, 3, "Hi"), [OK, text("3"), text("Hi")]),
    ],
)
def test_parse_request_reads_what_repair_can_fix(given, sent):
    body = encode(*parse_request(CLEAN | {"messages": [ASK, CALL, given]})).body
    assert [block for _, block in blocks(body)][-len(sent) :] == sent
