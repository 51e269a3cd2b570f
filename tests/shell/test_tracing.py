"""The SDK's OpenTelemetry span for our call, against the one for its own."""

import json

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import StatusCode

from tests.codec.rejections.support import CLEAN
from tests.shell.support import HELLO, KEY, SHORT
from weft_anthropic import Repair
from weft_anthropic.testing import FakeAPI, Fault
from weft_codec import ModelFinish, ModelRequest, StreamError, Tool, ToolCallPart, Usage, assistant, encode, user

REQUEST = ModelRequest([user("Hello")], system="Be brief.", tools=[Tool("now")])
REPLY = ModelFinish("tool_calls", usage=Usage(9, 7, 2), message=assistant("Hi", ToolCallPart("t", "now", {})), id="m")


def traced(drive, api, mode="metadata_only"):
    provider, exporter = TracerProvider(shutdown_on_exit=False), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    settings = {"tracer_provider": provider, "traces": {"content_mode": mode}}
    return drive.client(api_key=KEY, base_url=api.url, open_telemetry=settings), exporter, provider


def facts(span):
    varying = ("request_id", "request.id", "first_chunk")
    return span.name, span.status.status_code, {k: v for k, v in span.attributes.items() if not k.endswith(varying)}


@pytest.mark.parametrize("mode", ["metadata_only", "content"])
@pytest.mark.parametrize("reply", [REPLY, Fault.cut(REPLY), Fault.error_event(REPLY)], ids=["whole", "cut", "error"])
def test_our_span_says_what_the_bare_one_says(drive, mode, reply):
    client, exporter, _ = traced(drive, drive.serve(reply, reply), mode)
    model = drive.bare(client=client)
    keywords = {**encode(REQUEST, model.options).sdk_kwargs(), "stream": True}

    async def bare():
        return [event async for event in await client.messages.create(**keywords)]

    for call in (
        lambda: model.generate(REQUEST),
        lambda: drive.runner.run(bare()) if drive.is_async else list(client.messages.create(**keywords)),
    ):
        try:
            call()
        except Exception:
            assert reply is not REPLY
    ours, theirs = map(facts, exporter.get_finished_spans())
    assert ours == theirs
    assert ours[1] == (StatusCode.OK if reply is REPLY else StatusCode.ERROR)
    assert ours[2]["gen_ai.response.id"] == "m"


@pytest.mark.parametrize("after", [0, 3])
def test_a_timeout_is_an_error_of_a_span_under_the_callers_own(drive, after):
    client, exporter, provider = traced(drive, drive.serve(Fault.stall(after=after)))
    model, tracer = drive.bare(client=client), provider.get_tracer("test")

    async def call():
        with tracer.start_as_current_span("turn"):
            await model.target.generate(HELLO, timeout=SHORT) if drive.is_async else model.generate(
                HELLO, timeout=SHORT
            )

    with pytest.raises(StreamError):
        drive.runner.run(call())
    ours, turn = exporter.get_finished_spans()
    assert (ours.status.status_code, ours.parent.span_id) == (StatusCode.ERROR, turn.context.span_id)


def test_a_tracing_library_sees_the_real_request_and_the_reply(drive):
    from openinference.instrumentation.anthropic import AnthropicInstrumentor

    provider, exporter = TracerProvider(shutdown_on_exit=False), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    model = drive.model(drive.serve("Hi"), max_tokens=77)
    AnthropicInstrumentor().instrument(tracer_provider=provider)
    try:
        assert model.generate(HELLO).text == "Hi"
    finally:
        AnthropicInstrumentor().uninstrument()
    [span] = exporter.get_finished_spans()
    said = {key: value for key, value in span.attributes.items() if key.endswith((".text", ".content"))}
    assert sorted(said.values()) == ["Hello", "Hi"]
    assert json.loads(span.attributes["llm.invocation_parameters"])["max_tokens"] == 77


def test_leaving_early_is_no_error_of_the_span(drive):
    provider, exporter = TracerProvider(shutdown_on_exit=False), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    api = drive.serve(Fault.stall())
    client = drive.client(api_key=KEY, base_url=api.url, open_telemetry={"tracer_provider": provider})
    with drive.bare(client=client).stream(HELLO) as stream:
        next(stream)
    assert api.is_left()
    assert [span.status.is_ok for span in exporter.get_finished_spans()] == [True]


@pytest.mark.parametrize("stream", [False, True])
def test_a_span_says_what_it_would_without_repair(stream):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    for middleware in ([], [Repair()]):
        client = (
            FakeAPI("Hi").client().with_options(middleware=middleware, open_telemetry={"tracer_provider": provider})
        )
        list(client.messages.create(**CLEAN, stream=stream))
    bare, ours = (
        {k: v for k, v in span.attributes.items() if "time" not in k} for span in exporter.get_finished_spans()
    )
    assert ours == bare
    assert "gen_ai.usage.output_tokens" in ours
