"""The SDK gets from the fake what was scripted."""

import anthropic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.shell.testing.support import ASK, WAYS, every_way
from weft_anthropic import Model
from weft_anthropic._sdk import http as httpx
from weft_anthropic.testing import FakeAPI, Fault
from weft_codec import (
    Message,
    ModelFinish,
    ModelRequest,
    OpaquePart,
    ReasoningPart,
    RedactedReasoningPart,
    StreamError,
    TextPart,
    ToolCallPart,
    Usage,
    assistant,
    user,
)

TEXT = st.text(min_size=1, max_size=30)
WORD = st.text("abcXYZ_019", min_size=1, max_size=8)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=5,
)
ARGS = st.dictionaries(TEXT, VALUES, max_size=3)


def text(words):
    return TextPart(words), {"type": "text", "text": words}


def thinking(words, signature):
    return ReasoningPart(words, signature), {"type": "thinking", "thinking": words, "signature": signature}


def redacted(data):
    return RedactedReasoningPart(data), {"type": "redacted_thinking", "data": data}


def call(id, name, args):
    return ToolCallPart(id, name, args), {"type": "tool_use", "id": id, "name": name, "input": args}


def search(id, args):
    block = {"type": "server_tool_use", "id": id, "name": "web_search", "input": args}
    return OpaquePart(block), block


PARTS_WITH_BLOCKS = st.lists(
    st.builds(text, TEXT)
    | st.builds(thinking, st.text(max_size=30), WORD)
    | st.builds(redacted, WORD)
    | st.builds(call, WORD, WORD, ARGS)
    | st.builds(search, WORD, ARGS),
    max_size=4,
)


def blocks(message):
    # With pydantic 1, older SDKs leave their own buffer among the fields.
    fields = (block.to_dict().items() for block in message.content)
    return [{key: value for key, value in items if value is not None and key != "__json_buf"} for items in fields]


@every_way
def test_the_sdk_gets_the_scripted_message_streamed_and_whole(way):
    # Each example over loopback builds two clients, with a TLS context each.
    @settings(max_examples=settings.default.max_examples // (6 if way.loopback else 1))
    @given(PARTS_WITH_BLOCKS)
    def law(pairs):
        message, expected = Message("assistant", [part for part, _ in pairs]), [block for _, block in pairs]
        fake = FakeAPI(message, message)
        for got in (way.create(fake), way.final_message(fake)):
            assert blocks(got) == expected
            assert got.stop_reason == ("tool_use" if "tool_use" in [b["type"] for b in expected] else "end_turn")
            assert (got.role, got.model) == ("assistant", "claude-sonnet-5")

    law()


@pytest.fixture(params=["create", "final_message"])
def ask(request):
    return getattr(WAYS["in-process"], request.param)


def test_steps_are_played_in_order_each_with_its_own_id(ask):
    fake = FakeAPI("one", TextPart("two"), assistant("three"))
    assert [(got.id, got.content[0].text) for got in (ask(fake), ask(fake), ask(fake))] == [
        ("msg_fake_1", "one"),
        ("msg_fake_2", "two"),
        ("msg_fake_3", "three"),
    ]


def test_a_finish_sets_the_stop_reason_the_usage_and_the_names(ask):
    got = ask(FakeAPI(ModelFinish("max_tokens", usage=Usage(7, 3), message=assistant("Cu"), id="msg_a", model="other")))
    assert (got.stop_reason, got.id, got.model, got.content[0].text) == ("max_tokens", "msg_a", "other", "Cu")
    assert (got.usage.input_tokens, got.usage.output_tokens) == (7, 3)


def test_a_paused_message_is_a_paused_turn(ask):
    assert ask(FakeAPI(Message("assistant", "Searching", paused=True))).stop_reason == "pause_turn"


def test_a_body_is_sent_as_it_is(ask):
    body = {
        "id": "msg_kept",
        "type": "message",
        "role": "assistant",
        "model": "other",
        "content": [{"type": "text", "text": "One, two"}],
        "stop_reason": "stop_sequence",
        "stop_sequence": "three",
        "usage": {"input_tokens": 1, "output_tokens": 2},
    }
    got = ask(FakeAPI(body))
    assert (got.id, got.model, got.stop_sequence, blocks(got)) == ("msg_kept", "other", "three", body["content"])


def test_made_up_usage_grows_with_the_prompt_and_the_reply(ask):
    fake = FakeAPI("a", "a" * 401)
    short, long = ask(fake).usage, ask(fake, messages=[{"role": "user", "content": "Hello" + "o" * 40}]).usage
    assert (long.input_tokens - short.input_tokens, long.output_tokens - short.output_tokens) == (10, 100)


def bedrock(fake):
    keys = {"aws_access_key": "fake", "aws_secret_key": "fake", "aws_region": "us-east-1"}
    http = httpx.Client(transport=fake.transport())
    return anthropic.AnthropicBedrock(**keys, base_url="http://127.0.0.1", http_client=http, max_retries=0)


def vertex(fake):
    keys = {"access_token": "fake", "project_id": "fake", "region": "us-east5"}
    http = httpx.Client(transport=fake.transport())
    return anthropic.AnthropicVertex(**keys, base_url="http://127.0.0.1/v1", http_client=http, max_retries=0)


@pytest.mark.parametrize(
    ("connect", "model"), [(bedrock, "us.anthropic.claude-sonnet-4-6-v1:0"), (vertex, "claude-sonnet-4-6@20260101")]
)
def test_the_cloud_clients_are_answered_as_the_model_in_their_path(connect, model):
    with connect(FakeAPI("whole", "streamed in fragments")) as client:
        whole = client.messages.create(**ASK | {"model": model})
        with client.messages.stream(**ASK | {"model": model}) as stream:
            streamed = stream.get_final_message()
    assert (whole.content[0].text, streamed.content[0].text) == ("whole", "streamed in fragments")
    assert whole.model == streamed.model == model


def test_an_error_event_reaches_a_bedrock_client_in_its_own_framing():
    with (
        bedrock(FakeAPI(Fault.error_event(type="throttlingException"))) as client,
        pytest.raises(StreamError) as caught,
    ):
        Model("claude-sonnet-5", client=client).generate(ModelRequest([user("Hello")]))
    assert (caught.value.type, caught.value.retryable) == ("throttlingException", True)


@pytest.mark.parametrize("connect", [FakeAPI.client, vertex])
def test_counting_tokens_takes_no_step_and_agrees_with_the_usage(connect):
    with connect(FakeAPI("only")) as client:
        count = client.messages.count_tokens(model=ASK["model"], messages=ASK["messages"])
        assert client.messages.create(**ASK).usage.input_tokens == count.input_tokens > 0


def test_a_turn_that_the_fake_paused_can_be_resumed():
    model = Model("claude-sonnet-5", client=FakeAPI(Message("assistant", "Working.", paused=True), "Done.").client())
    paused = model.generate(ModelRequest([user("Hi")])).message
    assert model.generate(ModelRequest([user("Hi"), paused])).text == "Done."
