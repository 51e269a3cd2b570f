"""The SDK's own events, messages and errors decode as their JSON does."""

import json

import anthropic
import httpx2
import pytest
from anthropic.types import ErrorResponse

import weft_codec as w
from tests.codec.decoding.wire import (
    FALLBACK,
    TEXT,
    THINKING,
    USE,
    argues,
    begin,
    block,
    body,
    call,
    decoded,
    ending,
    facts,
    failure,
    finish,
    fragment,
    reply,
    says,
    signs,
    thinks,
)

REQUEST = {"model": "claude-sonnet-5", "max_tokens": 9, "messages": [{"role": "user", "content": "hi"}]}
NEW = {"type": "not_yet_invented", "a": [None]}
EVENTS = reply(
    *block(0, FALLBACK),
    *block(1, THINKING, thinks("a"), signs("s")),
    *block(2, TEXT | {"future": 1}, says("b")),
    *block(3, NEW),
    *block(4, USE, argues('{"c": 1}')),
    reason="tool_use",
)
PARTS = [w.OpaquePart(FALLBACK), w.ReasoningPart("a", "s"), w.TextPart("b", extra={"future": 1}), w.OpaquePart(NEW)]
FINISH = finish(*PARTS, call({"c": 1}), reason="tool_calls", model="claude-opus-5")
EXPECTED = [
    w.ModelServerBlock(0, FALLBACK),
    w.ModelReasoningDelta("a", index=1),
    w.ModelReasoningDelta("", "s", index=1),
    w.ModelTextDelta("b", index=2),
    w.ModelServerBlock(3, NEW),
    fragment(4, ""),
    fragment(4, '{"c": 1}'),
    w.ModelToolCall(call({"c": 1})),
    FINISH,
]


@pytest.fixture(params=["stable", "beta"])
def answering(request):
    """The SDK's messages resource, over a transport that answers with a plain body or a list of events."""

    def resource(answer):
        if isinstance(answer, list):
            text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in answer)
            response = httpx2.Response(200, text=text, headers={"content-type": "text/event-stream"})
        else:
            response = httpx2.Response(200, json=answer, headers={"request-id": "req_1"})
        http = httpx2.Client(transport=httpx2.MockTransport(lambda _: response))
        client = anthropic.Anthropic(api_key="fake", base_url="http://127.0.0.1", http_client=http)
        request.addfinalizer(client.close)
        return client.beta.messages if request.param == "beta" else client.messages

    return resource


def test_typed_events_decode_as_wire_events_do(answering):
    assert decoded(answering(EVENTS).create(**REQUEST, stream=True)) == decoded(EVENTS) == EXPECTED


def test_the_events_of_the_streaming_helper_decode_without_repeats(answering):
    events = [begin(), *block(0, TEXT, says("a"), says("b")), ending(usage={"output_tokens": 5})]
    with answering([*events, {"type": "message_stop"}]).stream(**REQUEST) as stream:
        assert decoded(stream) == [w.ModelTextDelta("a"), w.ModelTextDelta("b"), finish("ab")]


def test_a_typed_message_gives_its_request_id_and_its_times_as_text(answering):
    container = {"id": "container_1", "expires_at": "2026-01-02T03:04:05Z"}
    message = answering(body(TEXT | {"text": "a"}, NEW, container=container)).create(**REQUEST)
    expected = finish(
        "a", w.OpaquePart(NEW), request_id="req_1", container="container_1", extra={"container": container}
    )
    assert w.decode_message(message, None) == expected


def test_a_typed_message_built_by_hand_has_no_request_id():
    assert w.decode_message(anthropic.types.Message.model_validate(body()), None) == finish()


def test_the_error_that_the_sdk_raises_for_an_error_event_is_read_and_kept_as_the_cause(answering):
    events = [begin(TEXT | {"text": "a"}), {"type": "error", "error": {"type": "api_error", "message": "Oops"}}]
    error = failure(answering(events).create(**REQUEST, stream=True))
    assert facts(error) == ("The API ended the reply with 'api_error': 'Oops'", True, "api_error")
    assert error.partial.text == "a"
    assert isinstance(error.__cause__, anthropic.APIStatusError)


def test_the_error_of_a_batch_result_is_reported_as_that_error():
    error = ErrorResponse(type="error", error={"type": "billing_error", "message": "No credit"})
    with pytest.raises(w.StreamError, match="'billing_error': 'No credit'"):
        w.decode_message(error, None)


def test_a_delta_that_is_no_fragment_is_read_whole():
    citation = {"type": "char_location", "cited_text": "Hi", "document_index": 0}
    delta = {"type": "citations_delta", "citation": citation}
    event = anthropic.types.RawContentBlockDeltaEvent.construct(type="content_block_delta", index=0, delta=delta)
    decoder = w.Decoder(None)
    decoder.feed({"type": "message_start", "message": {"content": []}})
    decoder.feed({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "Hi"}})
    decoder.feed(event)
    decoder.feed({"type": "content_block_stop", "index": 0})
    assert decoder.partial.message.content[0].citations == [citation]
