"""What the decoder takes from the request that a reply answers."""

import re

import pytest

import weft_codec as w
from tests.codec.decoding.wire import SEARCH, TEXT, THINKING, USE, argues, block, body, decoded, finish, reply
from tests.codec.values.samples import raised

SIGNED = THINKING | {"signature": "s"}
EITHER = {"anyOf": [{"type": "object", "required": ["a"]}, {"type": "object", "required": ["b"]}]}


def encoded(*messages, **keywords):
    return w.encode(w.ModelRequest(messages or [w.user("hi")], **keywords), w.Options("claude-opus-5-5"))


def test_a_request_that_was_not_encoded_is_a_type_error():
    message = "encoded: must be Encoded or None, not dict"
    assert str(raised(TypeError, w.Decoder, {})) == message
    assert str(raised(TypeError, w.decode, reply(), {})) == message
    assert str(raised(TypeError, w.decode_message, body(), {})) == message


def test_the_notes_of_the_request_come_before_those_of_the_reply():
    events = reply(*block(0, SEARCH, incomplete=True), *block(0, TEXT, {"type": "future_delta"}))
    notes = decoded(events, encoded(params=w.RequestParams(seed=1)))[-1].notes
    assert [note.rule for note in notes] == ["seed-dropped", "unknown-delta", "server-call-cut"]


def test_a_renamed_tool_gets_its_name_back_in_deltas_calls_and_cut_calls():
    request = encoded(tools=[w.Tool("files.read")])
    use = USE | {"name": request.body["tools"][0]["name"]}
    args = '{"wrapped_input": {}}'
    whole = w.ToolCallPart("toolu_1", "files.read", args)
    events = reply(*block(0, use, argues(args)), *block(1, use | {"id": "toolu_2"}, incomplete=True))
    assert use["name"] != "files.read"
    assert decoded(events, request) == [
        w.ModelToolCallDelta(0, "toolu_1", "files.read", ""),
        w.ModelToolCallDelta(0, "toolu_1", "files.read", args),
        w.ModelToolCallDelta(1, "toolu_2", "files.read", ""),
        w.ModelToolCall(whole),
        finish(
            whole,
            reason="other",
            raw="end_turn",
            cut_calls=[w.CutCall("toolu_2", "files.read", "")],
            notes=request.notes,
        ),
    ]
    assert w.decode_message(body(use), request).tool_calls[0].name == "files.read"
    assert w.decode_message(body(use), None).tool_calls[0].name == use["name"]


def test_a_custom_tool_given_as_wire_json_gets_its_name_back():
    request = encoded(tools=[w.ServerTool({"type": "custom", "name": "a.b", "input_schema": {"type": "object"}})])
    [call] = w.decode_message(body(USE | {"name": request.body["tools"][0]["name"]}), request).tool_calls
    assert call.name == "a.b"


def test_a_server_call_or_an_undeclared_tool_keeps_its_name():
    request = encoded(tools=[w.Tool("files.read")])
    search = SEARCH | {"name": request.body["tools"][0]["name"]}
    expected = w.assistant(w.OpaquePart(search), w.ToolCallPart("toolu_1", "echo", {}))
    assert w.decode_message(body(search, USE), request).message == expected


def test_arguments_that_the_schema_nested_are_unwrapped():
    request = encoded(tools=[w.Tool("echo", "", EITHER)])
    [key] = request.body["tools"][0]["input_schema"]["properties"]
    given = [{key: {"a": 1}}, {"a": 1}, {key: 1}, {key: {}, "b": 2}]
    calls = w.decode_message(body(*(USE | {"input": args} for args in given)), request).tool_calls
    assert [call.args for call in calls] == [{"a": 1}, *given[1:]]


@pytest.mark.parametrize("thinking", [SIGNED, {"type": "redacted_thinking", "data": "d"}])
def test_a_reply_with_thinking_is_stamped_with_what_was_sent_before_it(thinking):
    def stamp(request):
        return w.decode_message(body(TEXT, thinking), request).message.fingerprint

    assert re.fullmatch(r"[0-9a-f]{32}\.", stamp(encoded()))
    assert stamp(encoded()) == stamp(encoded(params=w.RequestParams(max_tokens=9)))
    assert len({stamp(encoded()), stamp(encoded(system="other")), stamp(encoded(w.user("other")))}) == 3
    assert stamp(None) == ""


@pytest.mark.parametrize(
    "plain",
    [body(TEXT), body(SIGNED, reason="refusal"), body(incomplete_content=[{"type": "incomplete_thinking"}])],
)
def test_a_message_without_thinking_is_not_stamped(plain):
    assert w.decode_message(plain, encoded()).message.fingerprint == ""


def test_thinking_after_a_compaction_is_not_bound_to_the_messages_that_it_replaced():
    plain = body({"type": "compaction", "content": "summary"}, SIGNED)
    one, other = (w.decode_message(plain, encoded(w.user(text))).message.fingerprint for text in "ab")
    assert one == other != ""
