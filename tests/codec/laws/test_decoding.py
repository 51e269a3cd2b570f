"""The laws of decoding: Total, Lossless, Chunking and Truncation."""

from copy import deepcopy

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.codec.laws.support import stored
from weft_codec import (
    Decoder,
    ModelFinish,
    ModelRequest,
    ModelTextDelta,
    ModelToolCall,
    Options,
    StreamError,
    ToolCallPart,
    decode,
    decode_message,
    encode,
    user,
)
from weft_codec.strategies import event_streams, replies

OPTIONS = Options("claude-fable-5-2")
QUESTION = encode(ModelRequest([user("Hi")]), OPTIONS)


@given(event_streams(damaged=True))
def test_total_a_damaged_stream_ends_in_one_finish_or_fails_for_good(events):
    decoder, untouched = Decoder(QUESTION), deepcopy(events)
    try:
        seen = [item for event in events for item in decoder.feed(event)] + decoder.end()
    except StreamError as error:
        assert not any(isinstance(part, ToolCallPart) for part in error.partial.message.content)
        with pytest.raises(StreamError):
            decoder.end()
    else:
        assert [item for item in seen if isinstance(item, ModelFinish)] == seen[-1:] != []
    assert events == untouched


@given(replies(), st.data(), st.sampled_from(["off", "auto"]))
def test_lossless_a_reply_goes_back_as_it_came(reply, data, mode):
    *_, finish = decode(data.draw(event_streams(reply)), QUESTION)
    answer = user(*(call.result("Done.") for call in finish.tool_calls), "Go on.")
    encoded = encode(ModelRequest(stored([user("Hi"), finish.message, answer])), attrs.evolve(OPTIONS, repair=mode))
    expected = [] if reply["stop_reason"] == "refusal" else list(reply["content"])
    ends_in_empty_call = expected and expected[-1].get("input") == {} and "incomplete_content" not in reply
    if reply["stop_reason"] == "max_tokens" and ends_in_empty_call:
        expected.pop()
    for note in encoded.notes:
        assert note.rule in ("thinking-last-block", "message-empty", "prefill-trailing-space")
        if note.rule == "prefill-trailing-space":
            assert reply["stop_reason"] == "pause_turn"
            expected[-1] = {**expected[-1], "text": expected[-1]["text"].rstrip()}
        if note.rule == "thinking-last-block":
            assert expected.pop()["type"] in ("thinking", "redacted_thinking")
    assert [block for message in encoded.body["messages"][1:-1] for block in message["content"]] == expected


@given(replies(), st.data())
def test_chunking_the_finish_is_the_same_however_the_reply_is_cut(reply, data):
    *events, finish = decode(data.draw(event_streams(reply)), QUESTION)
    whole = decode_message(reply, QUESTION)
    assert (finish, finish.message.fingerprint) == (whole, whole.message.fingerprint)
    said = "".join(block["text"] for block in reply["content"] if block["type"] == "text")
    assert "".join(event.text for event in events if isinstance(event, ModelTextDelta)) == finish.text == said


@given(event_streams())
def test_truncation_no_prefix_without_the_stop_reason_gives_a_finish_or_a_call(events):
    stop = [event["type"] for event in events].index("message_delta")
    for length in range(stop + 1):
        seen = []
        with pytest.raises(StreamError) as caught:
            seen.extend(decode(events[:length], QUESTION))
        assert caught.value.retryable
        assert not any(isinstance(event, (ModelFinish, ModelToolCall)) for event in seen)
