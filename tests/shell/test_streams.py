"""A stream's life: what it yields, when it starts, and how it is left."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.shell.support import HELLO, NAME
from weft_anthropic.testing import FakeAPI, Fault
from weft_codec import (
    ModelFinish,
    ModelRequest,
    ModelTextDelta,
    ModelToolCall,
    ReasoningPart,
    StreamError,
    Tool,
    ToolCallPart,
    Usage,
    assistant,
    tool_results,
    user,
)

ECHO = Tool("echo", "Echo a message.", {"type": "object", "properties": {"message": {"type": "string"}}})
CALL = ToolCallPart("toolu_1", "echo", {"message": "hello"})
LONG = "Many words come one after another. " * 20


def test_a_reply_comes_as_deltas_and_then_one_finish(drive):
    api = drive.serve(ModelFinish("stop", usage=Usage(7, 9), message=assistant(LONG)))
    with drive.model(api).stream(HELLO) as stream:
        *deltas, finish = stream
    assert {type(delta) for delta in deltas} == {ModelTextDelta}
    assert "".join(delta.text for delta in deltas) == LONG
    assert stream.finish is finish
    assert (finish.reason, finish.usage, finish.request_id) == ("stop", Usage(7, 9), "req_fake_1")
    assert stream.partial.message.text == LONG


def test_the_server_gets_the_whole_body_and_stream(drive):
    api = drive.serve("Hi")
    drive.model(api).generate(ModelRequest([user("Grüß 🙂")], system="Be brief.", tools=[Tool("now", "The time.")]))
    assert api.requests[0].path == "/v1/messages"
    assert api.requests[0].body == {
        "model": NAME,
        "max_tokens": 4096,
        "system": [{"type": "text", "text": "Be brief."}],
        "tools": [{"name": "now", "description": "The time.", "input_schema": {"type": "object", "properties": {}}}],
        "messages": [{"role": "user", "content": [{"type": "text", "text": "Grüß 🙂"}]}],
        "stream": True,
    }


def test_a_tool_conversation_replays_its_thinking_and_its_call(drive):
    api = drive.serve(assistant(ReasoningPart("I should echo.", "c2ln"), CALL), "It said hello.")
    model, messages = drive.model(api, thinking=True), [user("Echo: hello")]
    with model.stream(ModelRequest(messages, tools=[ECHO])) as stream:
        events = list(stream)
    assert events[-2] == ModelToolCall(CALL)
    assert "".join(event.args for event in events if hasattr(event, "args")).replace(" ", "") == '{"message":"hello"}'
    messages += [stream.finish.message, tool_results(CALL.result("hello"))]
    assert model.generate(ModelRequest(messages, tools=[ECHO])).text == "It said hello."
    assert api.requests[1].body["messages"][1]["content"] == [
        {"type": "thinking", "thinking": "I should echo.", "signature": "c2ln"},
        {"type": "tool_use", "id": "toolu_1", "name": "echo", "input": {"message": "hello"}},
    ]


def test_a_renamed_tool_is_called_by_the_callers_name(drive):
    api = drive.serve(lambda request: ToolCallPart("toolu_1", request.tools[0].name, {}))
    finish = drive.model(api).generate(ModelRequest([user("Read")], tools=[Tool("files.read")]))
    assert "." not in api.requests[0].body["tools"][0]["name"]
    assert [call.name for call in finish.tool_calls] == ["files.read"]
    assert [note.rule for note in finish.notes] == ["tool-name-pattern"]


def test_io_starts_on_entry_and_only_once(drive):
    api = drive.serve("Hi")
    stream = drive.model(api).stream(HELLO)
    assert api.server.accepted == 0
    with stream:
        assert len(api.requests) == 1
        with stream:
            assert "".join(event.text for event in list(stream)[:-1]) == "Hi"
    assert len(api.requests) == 1


def test_a_stream_can_be_iterated_bare_and_stays_ended(drive):
    stream = drive.model(drive.serve("Hi")).stream(HELLO)
    assert list(stream)[-1].text == "Hi"
    assert list(stream) == []


def test_entering_after_the_first_read_skips_no_event(drive):
    stream = drive.model(drive.serve(LONG)).stream(HELLO)
    first = next(stream)
    with stream:
        assert "".join(event.text for event in [first, *stream][:-1]) == LONG


def test_partial_is_always_readable_and_finish_raises_until_the_end(drive):
    stream = drive.model(drive.serve(LONG)).stream(HELLO)
    assert stream.partial.message.text == ""
    with stream:
        first = next(stream)
        assert stream.partial.message.text == first.text != ""
        with pytest.raises(StreamError, match="not complete") as caught:
            _ = stream.finish
    assert caught.value.partial.message.text == first.text


def test_a_stream_closed_before_it_began_sends_nothing(drive):
    api = drive.serve("Hi")
    stream = drive.model(api).stream(HELLO)
    stream.close()
    stream.close()
    with stream:
        assert list(stream) == []
    assert api.server.accepted == 0


@pytest.mark.parametrize("reads", [0, 1])
def test_leaving_early_closes_the_response_at_once_and_gives_no_finish(drive, reads):
    api = drive.serve(Fault.stall(LONG), "Again")
    model = drive.model(api)
    with model.stream(HELLO, timeout=600) as stream:
        for _ in range(reads):
            next(stream)
    assert api.is_left()
    assert list(stream) == []
    with pytest.raises(StreamError, match="left early"):
        _ = stream.finish
    assert model.generate(HELLO).text == "Again"


def test_leaving_early_in_process_does_not_wait_for_the_rest(drive):
    with drive.in_process(FakeAPI(Fault.stall(LONG)), idle_timeout=2).stream(HELLO) as stream:
        first = next(stream)
    assert stream.partial.message.text == first.text


def test_the_consumers_own_error_passes_unchanged_and_closes_the_response(drive):
    api = drive.serve(Fault.stall(LONG))
    with pytest.raises(TimeoutError, match="mine") as caught, drive.model(api).stream(HELLO) as stream:
        next(stream)
        raise TimeoutError("mine")
    assert type(caught.value) is TimeoutError
    assert api.is_left()


def test_dropping_a_bare_stream_closes_the_response(sync):
    api = sync.serve(Fault.stall(LONG))
    for _ in sync.model(api).stream(HELLO, timeout=600):
        break
    assert api.is_left()


@pytest.mark.parametrize("fault", [Fault.overloaded(), Fault.cut()], ids=["on entry", "on a read"])
def test_a_failed_stream_stays_failed_with_the_same_error(drive, fault):
    stream = drive.model(drive.serve(fault)).stream(HELLO)
    with pytest.raises(Exception, match=r"Overloaded|stop reason") as first:
        list(stream.__enter__())
    with pytest.raises(type(first.value)) as again:
        next(stream)
    with pytest.raises(StreamError) as unfinished:
        _ = stream.finish
    assert again.value is first.value is unfinished.value.__cause__


def test_a_stop_from_another_thread_before_the_first_read_is_an_error(sync):
    api = sync.serve("Hi")
    stream = sync.model(api).stream(HELLO)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(stream.close).result()
    with pytest.raises(StreamError, match="closed before its end"), stream:
        list(stream)
    assert api.server.accepted == 0


@pytest.mark.parametrize("opener_reads", [True, False])
def test_so_is_one_from_another_task(aio, opener_reads):
    model = aio.model(aio.serve("Hi")).target

    async def read(stream):
        return [event async for event in stream]

    async def main():
        stream = model.stream(HELLO)
        await (asyncio.create_task(stream.close()) if opener_reads else stream.close())
        await (read(stream) if opener_reads else asyncio.create_task(read(stream)))

    with pytest.raises(StreamError, match="closed before its end"):
        aio.runner.run(main())
