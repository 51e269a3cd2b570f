"""What comes back through `Repair`."""

import asyncio
import gzip
import json
from contextlib import nullcontext

import anthropic
import pydantic
import pytest

from tests.codec.rejections.support import CLEAN, MODEL
from tests.shell.middleware.support import ODD_TOOLS, call_of
from tests.shell.middleware.test_requests import CLOUDS, mending, streamed
from tests.shell.support import HTTPX2, KEY, needs_sdk, spoiled
from weft_anthropic import Repair
from weft_anthropic._sdk import OPAQUE_STREAMS, http
from weft_anthropic.testing import FakeAPI, Fault
from weft_anthropic.testing._wire import frame
from weft_codec import CutCall, ModelFinish, assistant, reply_events

WITH_TOOLS = {**CLEAN, "tools": ODD_TOOLS}
OWN_CALLS = [("files.read", {"path": "a.txt"}), ("query", {"$top": 3})]


def both_calls(request):
    [key] = request.tools[1].input_schema["properties"]
    first = call_of(request, {"wrapped_input": {"path": "a.txt"}})
    return assistant("Looking.", first, call_of(request, {key: 3}, 1, "toolu_10"))


def calls_in(message):
    return [(block.name, block.input) for block in message.content if block.type == "tool_use"]


def in_memory(respond, *middleware):
    http_client = http.Client(transport=http.MockTransport(respond))
    return anthropic.Anthropic(api_key=KEY, http_client=http_client, middleware=middleware or [Repair()], max_retries=0)


@pytest.mark.parametrize("platform", CLOUDS)
def test_tools_come_back_under_the_callers_names_and_shapes(sync, platform):
    api, (kind, keywords) = sync.serve(both_calls), CLOUDS[platform]
    messages = sync.client(kind, base_url=api.url, middleware=[Repair()], **keywords).messages
    assert calls_in(messages.create(**WITH_TOOLS)) == OWN_CALLS
    with messages.with_streaming_response.create(**WITH_TOOLS) as response:
        assert calls_in(response.parse()) == OWN_CALLS
    if platform not in OPAQUE_STREAMS:
        assert calls_in(streamed(messages, **WITH_TOOLS)) == OWN_CALLS


def test_no_tool_is_renamed_where_a_stream_cannot_be_read_even_from_memory(sync, monkeypatch):
    monkeypatch.setattr("weft_anthropic._repair.requests.OPAQUE_STREAMS", ("bedrock",))
    api, (kind, keywords) = sync.serve(both_calls), CLOUDS["bedrock"]
    messages = sync.client(kind, base_url=api.url, middleware=[Repair()], **keywords).messages
    assert calls_in(messages.create(**WITH_TOOLS)) == OWN_CALLS
    before = len(api.requests)
    with pytest.raises(anthropic.BadRequestError):
        streamed(messages, **WITH_TOOLS)
    assert {sent.body["tools"][0]["name"] for sent in api.requests[before:]} == {"files.read"}


@pytest.mark.parametrize("platform", CLOUDS)
def test_a_whole_stream_is_not_taken_for_a_cut_one(sync, platform):
    api, (kind, keywords) = sync.serve("Done."), CLOUDS[platform]
    messages = sync.client(kind, base_url=api.url, middleware=[Repair()], **keywords).messages
    assert streamed(messages, **CLEAN).content[0].text == "Done."


def test_so_too_in_async_code():
    async def main():
        client = (
            FakeAPI(
                both_calls,
            )
            .async_client()
            .with_options(middleware=[Repair()])
        )
        async with client.messages.stream(**WITH_TOOLS) as stream:
            return await stream.get_final_message(), await client.messages.create(**WITH_TOOLS)

    assert list(map(calls_in, asyncio.run(main()))) == [OWN_CALLS] * 2


def test_a_cut_call_gets_its_name_back_and_keeps_its_text():
    def cut(request):
        return ModelFinish(
            "max_tokens", cut_calls=[CutCall("toolu_1", request.tools[0].name, '{"wrapped_input": {"pa')]
        )

    messages = mending(FakeAPI(cut)).messages
    assert messages.create(**WITH_TOOLS).to_dict()["incomplete_content"][0]["name"] == "files.read"
    _, start, delta, *_ = messages.create(**WITH_TOOLS, stream=True)
    assert (start.content_block.name, delta.delta.partial_json) == ("files.read", '{"wrapped_input": {"pa')


@pytest.mark.parametrize("after", [0, 1, 4, -2])
def test_a_stream_that_ends_before_its_stop_reason_raises(after):
    with pytest.raises(anthropic.APIConnectionError, match="before its stop reason"):
        list(mending(FakeAPI(Fault.cut(after=after))).messages.create(**CLEAN, stream=True))


def test_so_does_an_async_one():
    async def main():
        client = FakeAPI(Fault.cut()).async_client().with_options(middleware=[Repair()])
        return [event async for event in await client.messages.create(**CLEAN, stream=True)]

    with pytest.raises(anthropic.APIConnectionError):
        asyncio.run(main())


def test_a_cut_after_the_stop_reason_is_no_failure():
    assert streamed(mending(FakeAPI(Fault.cut("Hi", after=-1))).messages, **CLEAN).content[0].text == "Hi"


def test_an_error_event_stays_the_sdks_error():
    with pytest.raises(anthropic.APIStatusError, match="overloaded_error"):
        streamed(mending(FakeAPI(Fault.error_event())).messages, **CLEAN)


def test_a_stream_passes_byte_for_byte_whatever_is_in_it():
    odd = [b"event: ping\ndata: not json\n\n", b'event: new\r\ndata: {"type": "new"}\r\n\r\n', b": alive\n\n"]
    api = FakeAPI(lambda request: spoiled(lambda steps: [*odd, *steps], {"content": [], "stop_reason": "end_turn"}))
    bodies = []
    for client, body in ((api.client(), CLEAN), (mending(api), CLEAN), (mending(api, dry_run=True), CLEAN)):
        with client.messages.with_streaming_response.create(**body, stream=True) as response:
            bodies.append(response.read())
        assert HTTPX2 < (2, 4) or response.elapsed.total_seconds() > 0
    assert bodies[0] == bodies[1] == bodies[2]


@pytest.mark.parametrize("is_whole", [True, False])
def test_a_compressed_stream_is_seen_through(is_whole):
    events = reply_events({"content": [{"type": "text", "text": "Hi"}], "stop_reason": "end_turn"})
    text = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events[: None if is_whole else 3])
    headers = {"content-encoding": "gzip", "content-type": "text/event-stream"}
    client = in_memory(
        lambda request: http.Response(200, headers=headers, content=iter([gzip.compress(text.encode())]))
    )
    if is_whole:
        assert [event.type for event in client.messages.create(**CLEAN, stream=True)] == [e["type"] for e in events]
    else:
        with pytest.raises(anthropic.APIConnectionError):
            list(client.messages.create(**CLEAN, stream=True))


def test_a_ready_value_from_another_middleware_passes():
    assert in_memory(None, Repair(), lambda request, call_next: "cached").messages.create(**WITH_TOOLS) == "cached"


def test_an_abandoned_stream_frees_its_connection(sync):
    api = sync.serve(Fault.stall(after=3))
    client = sync.client(api_key=KEY, base_url=api.url, middleware=[Repair()])
    with client.messages.create(**CLEAN, stream=True) as stream:
        next(stream)
    assert api.is_left()


@pytest.mark.skipif(pydantic.VERSION.startswith("1."), reason="the SDK's tool functions need pydantic 2")
@pytest.mark.parametrize("stream", [False, True])
@needs_sdk(2, 25, "threads")
def test_the_tool_runner_finds_a_renamed_tool_on_every_turn_of_its_thread(stream):
    ran, names = [], []

    @anthropic.beta_tool(name="files.read")
    def read(path: str) -> str:
        ran.append(path)
        return "Text."

    def model(request):
        names.extend(tool.name for tool in request.tools)
        call = {"type": "tool_use", "id": f"toolu_{len(ran)}", "name": names[0], "input": {"path": str(len(ran))}}
        reply = {
            "id": f"msg_{len(ran)}",
            "role": "assistant",
            "content": [call],
            "stop_reason": "tool_use",
            "usage": {},
        }
        return reply if len(ran) < 3 else "Done."

    api = FakeAPI(model)
    last = mending(api).beta.messages.tool_runner(**CLEAN, tools=[read], stream=stream).until_done()
    assert (ran, last.content[0].text) == (["0", "1", "2"], "Done.")
    assert ["tools" in sent.body for sent in api.requests] == [True, True, False, False, False]


@needs_sdk(2, 25, "threads")
def test_a_thread_keeps_its_renamings_for_a_bounded_time(monkeypatch):
    monkeypatch.setattr("weft_codec._middleware.memory.MOST_ENTRIES", 10)
    messages = mending(api := FakeAPI(lambda request: "Yes.")).beta.messages
    first = messages.create(**WITH_TOOLS, thread={"type": "create"})
    thread, choice = {"type": "continue", "previous_message_id": first.id}, {"type": "tool", "name": "files.read"}
    for _ in range(11):
        messages.create(model=MODEL, max_tokens=9, messages=CLEAN["messages"], thread=thread, tool_choice=choice)
    wire_name = api.requests[-12].body["tools"][0]["name"]
    assert [sent.body["tool_choice"]["name"] for sent in api.requests[-3:]] == [wire_name, wire_name, "files.read"]


def sse(*events, newline=b"\n"):
    return b"".join(frame(event, "sse") for event in events).replace(b"\n", newline)


START, DELTA = {"type": "message_start", "message": {"stop_reason": None}}, {"type": "message_delta", "delta": {}}
QUOTING = {"type": "content_block_delta", "delta": {"text": 'event: message_delta\n\n"stop_reason": "end_turn"'}}


@pytest.mark.parametrize("size", [1, 9, 10_000])
@pytest.mark.parametrize(
    ("body", "is_whole"),
    [
        *((sse(START, DELTA, newline=newline), True) for newline in (b"\n", b"\r\n", b"\r")),
        (sse({**START, "message": {"stop_reason": "end_turn"}}), True),
        (sse(START, DELTA)[:-1], False),
        (sse(START, QUOTING), False),
        (sse(DELTA), False),
        (b'{"stop_reason": "end_turn"}', False),
    ],
)
def test_what_makes_a_stream_whole(body, is_whole, size):
    chunks = (body[at : at + size] for at in range(0, len(body), size))
    stream = in_memory(lambda request: http.Response(200, content=chunks)).messages.create(**CLEAN, stream=True)
    with nullcontext() if is_whole else pytest.raises(anthropic.APIConnectionError):
        assert stream.response.read() == body


def test_a_stream_that_the_app_closed_is_no_failure():
    client = in_memory(lambda request: http.Response(200, content=iter([sse(START)])))
    stream = client.messages.create(**CLEAN, stream=True)
    assert [stream.close() for _ in stream] == [None]


def test_a_response_that_has_been_read_is_not_wrapped():
    response = http.Response(200, content=sse(START))
    assert in_memory(lambda request: response).messages.create(**CLEAN, stream=True).response is response


def test_an_event_that_is_no_json_passes_as_it_came():
    api = FakeAPI(spoiled(lambda steps: [b"event: ping\ndata: {oops\n\n", *steps]))
    with mending(api).messages.with_streaming_response.create(**WITH_TOOLS, stream=True) as response:
        assert response.read().startswith(b"event: ping\ndata: {oops\n\n")


def test_a_reply_that_is_no_json_passes_though_a_tool_was_renamed():
    rejected = {
        "error": {"type": "invalid_request_error", "message": "tools.0.custom.name: String should match pattern"}
    }
    answers = [http.Response(200, text="<html>"), http.Response(400, json=rejected)]
    response = in_memory(lambda request: answers.pop()).messages.with_raw_response.create(**WITH_TOOLS)
    assert (response.http_response.text, answers) == ("<html>", [])
