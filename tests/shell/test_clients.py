"""An injected client, on each platform, and `count_tokens`. Every credential here is made up."""

import base64
import json

import anthropic
import httpx2
import pytest

from tests.shell.support import HELLO, KEY, NAME, SHORT, error_status
from weft_anthropic import StreamDeadlineError, StreamIdleError, retryable
from weft_anthropic.testing import FakeAPI, Fault
from weft_anthropic.testing._wire import json_answer
from weft_codec import ContextOverflowError, Decoder, ModelRequest, StreamError, Tool, user

AWS = {"aws_access_key": "FAKEACCESSKEY", "aws_secret_key": "fake-secret", "aws_region": "us-east-1"}
CLIENTS = {
    "Anthropic": {"api_key": KEY},
    "AnthropicBedrock": AWS,
    "AnthropicBedrockMantle": AWS,
    "AnthropicVertex": {"access_token": "fake-token", "project_id": "p", "region": "us-east5"},
    "AnthropicFoundry": {"api_key": KEY},
    "AnthropicAWS": {**AWS, "workspace_id": "w"},
    "AnthropicGoogleCloud": {"token_provider": lambda: "fake-token", "project": "p", "workspace_id": "w"},
}
CLOUDS = ["AnthropicBedrock", "AnthropicVertex"]
MESSAGES = [{"role": "user", "content": [{"type": "text", "text": "Hello"}]}]
VERTEX = "/projects/p/locations/us-east5/publishers/anthropic/models"


def connect(drive, api, kind="Anthropic", **keywords):
    return drive.client(kind, base_url=api.url, **CLIENTS[kind], **keywords)


@pytest.mark.parametrize(
    ("kind", "platform", "header", "credential"),
    [
        ("Anthropic", "anthropic", "authorization", KEY),
        ("AnthropicBedrock", "bedrock", "authorization", "FAKEACCESSKEY"),
        ("AnthropicBedrockMantle", "bedrock-mantle", "authorization", "FAKEACCESSKEY"),
        ("AnthropicVertex", "vertex", "authorization", "Bearer fake-token"),
        ("AnthropicFoundry", "anthropic", "api-key", KEY),
        ("AnthropicAWS", "anthropic", "authorization", "FAKEACCESSKEY"),
        ("AnthropicGoogleCloud", "anthropic", "authorization", "Bearer fake-token"),
    ],
)
def test_each_client_sets_the_platform_and_keeps_its_credential_and_pool(drive, kind, platform, header, credential):
    api = drive.serve("One", "Two")
    model = drive.bare(client=connect(drive, api, kind), platform="vertex")
    assert model.options.platform == platform
    assert [model.generate(HELLO).text for _ in range(2)] == ["One", "Two"]
    assert credential in api.requests[0].headers[header]
    assert api.requests[0].body["messages"] == MESSAGES
    assert api.server.accepted == 1


def test_bedrock_gets_the_model_in_the_path_and_the_version_and_betas_in_the_body(drive):
    api = drive.serve(error_status(503, "Busy", {"retry-after-ms": "1"}), "Hi")
    client = connect(drive, api, "AnthropicBedrock", max_retries=1, default_headers={"anthropic-beta": "theirs"})
    model = drive.bare("us.anthropic.claude-sonnet-4-6", client=client, extra_headers={"anthropic-beta": "ours"})
    assert model.generate(HELLO).text == "Hi"
    path = "/model/us.anthropic.claude-sonnet-4-6/invoke-with-response-stream"
    body = {
        "anthropic_version": "bedrock-2023-05-31",
        "anthropic_beta": ["theirs", "ours"],
        "max_tokens": 4096,
        "messages": MESSAGES,
    }
    assert [(sent.path, sent.body) for sent in api.requests] == [(path, body)] * 2


def test_vertex_gets_the_model_in_the_path_and_the_version_in_the_body(drive):
    api = drive.serve("Hi")
    drive.bare(client=connect(drive, api, "AnthropicVertex"), temperature=0.5).generate(HELLO)
    assert api.requests[0].path == f"{VERTEX}/{NAME}:streamRawPredict"
    assert api.requests[0].body == {
        "anthropic_version": "vertex-2023-10-16",
        "max_tokens": 4096,
        "temperature": 0.5,
        "messages": MESSAGES,
        "stream": True,
    }


@pytest.mark.parametrize("kind", CLOUDS)
@pytest.mark.parametrize(
    ("fault", "idle_timeout", "timeout", "error"),
    [
        pytest.param(Fault.cut(), 60, None, StreamError, id="clean end"),
        pytest.param(Fault.cut(reset=True), 60, None, StreamError, id="reset"),
        pytest.param(Fault.stall(), SHORT, None, StreamIdleError, id="silence"),
        pytest.param(Fault.stall(ping_every=0.02), 60, SHORT, StreamDeadlineError, id="pings only"),
    ],
)
def test_a_cloud_stream_breaks_like_any_other(drive, kind, fault, idle_timeout, timeout, error):
    api = drive.serve(fault)
    with pytest.raises(StreamError) as caught:
        drive.bare(client=connect(drive, api, kind), idle_timeout=idle_timeout).generate(HELLO, timeout=timeout)
    assert type(caught.value) is error


@pytest.mark.parametrize("kind", CLOUDS)
def test_leaving_a_cloud_stream_early_closes_it(drive, kind):
    api = drive.serve(Fault.stall())
    with drive.bare(client=connect(drive, api, kind)).stream(HELLO) as stream:
        next(stream)
    assert api.is_left()


@pytest.mark.parametrize(("code", "passes"), [("throttlingException", True), ("validationException", False)])
def test_a_bedrock_exception_frame_is_classified_by_its_code(drive, code, passes):
    api = drive.serve(Fault.error_event(type=code))
    with pytest.raises(StreamError) as caught:
        drive.bare(client=connect(drive, api, "AnthropicBedrock")).generate(HELLO)
    assert (caught.value.type, retryable(caught.value)) == (code, passes)


def test_bedrocks_overflow_is_an_overflow(drive):
    api = drive.serve(Fault.status(400, {"message": "Input is too long for requested model."}))
    with pytest.raises(ContextOverflowError):
        drive.bare(client=connect(drive, api, "AnthropicBedrock")).generate(HELLO)


def test_a_client_overrides_the_key_the_url_and_the_retries_but_not_the_extras(drive):
    api, other = drive.serve(Fault.overloaded()), drive.serve()
    extras = {"extra_body": {"metadata": {"user_id": "u1"}}, "extra_headers": {"x-ours": "1"}}
    client = connect(drive, api, default_headers={"x-theirs": "2"})
    with pytest.raises(anthropic.APIStatusError):
        drive.model(other, client=client, api_key="unused", max_retries=5, **extras).generate(HELLO)
    [sent] = api.requests
    assert [sent.headers[name] for name in ("authorization", "x-ours", "x-theirs")] == [f"Bearer {KEY}", "1", "2"]
    assert sent.body["metadata"] == {"user_id": "u1"}


def test_a_client_is_neither_changed_nor_closed(drive):
    api = drive.serve("One", "Two")
    client = connect(drive, api)
    with drive.bare(client=client) as model:
        model.generate(HELLO)
    assert (client.is_closed(), list(client.middleware)) == (False, [])
    assert drive.bare(client=client).generate(HELLO).text == "Two"
    assert api.server.accepted == 1


@pytest.mark.parametrize(
    ("given", "betas"), [({}, ["a", "b"]), ({"ANTHROPIC-BETA": "b, c"}, ["a", "b", "c"])], ids=["alone", "with ours"]
)
def test_a_clients_betas_are_joined_with_those_of_the_request(drive, given, betas):
    api = drive.serve("Hi")
    client = connect(drive, api, default_headers={"Anthropic-Beta": "a,b"})
    editing = {"edits": [{"type": "clear_tool_uses_20250919"}]}
    drive.bare(client=client, extra_headers=given, context_management=editing).generate(HELLO)
    assert api.requests[0].headers["anthropic-beta"].split(",") == [*betas, "context-management-2025-06-27"]


@pytest.mark.parametrize(
    ("given", "version"), [({}, "2023-01-01"), ({"Anthropic-Version": "2023-06-01"}, "2023-06-01")]
)
def test_a_clients_version_wins_over_the_pin_but_not_over_extra_headers(drive, given, version):
    api = drive.serve("Hi")
    client = connect(drive, api, default_headers={"anthropic-version": "2023-01-01"})
    drive.bare(client=client, temperature=0.5, extra_headers=given).generate(HELLO)
    assert api.requests[0].headers["anthropic-version"] == version


def test_a_clients_middleware_sees_the_real_body_and_can_change_it(drive):
    seen = []

    class Tagging(anthropic.Middleware):
        def handle(self, request, call_next):
            seen.append(request.json["messages"])
            return call_next(request.copy(body={**request.json, "metadata": {"user_id": "u1"}}))

        async def handle_async(self, request, call_next):
            return await self.handle(request, call_next)

    api = drive.serve("Hi")
    drive.bare(client=connect(drive, api, middleware=[Tagging()])).generate(HELLO)
    assert seen == [MESSAGES]
    assert api.requests[0].body["metadata"] == {"user_id": "u1"}


@pytest.mark.parametrize("tracing", [False, {"traces": {"content_mode": "content"}}])
def test_a_clients_tracing_does_not_change_the_body(drive, tracing):
    api = drive.serve("Hi")
    drive.bare(client=connect(drive, api, open_telemetry=tracing)).generate(HELLO)
    assert api.requests[0].body == {"model": NAME, "max_tokens": 4096, "messages": MESSAGES, "stream": True}


def test_a_test_double_may_answer_with_a_body_that_is_already_read(drive):
    with FakeAPI("Hi").client() as recorder:
        recorded = recorder.messages.with_raw_response.create(model=NAME, max_tokens=9, messages=MESSAGES, stream=True)
        content = recorded.http_response.read()
    transport = httpx2.MockTransport(lambda request: httpx2.Response(200, content=content))
    http_client = (httpx2.AsyncClient if drive.is_async else httpx2.Client)(transport=transport)
    client = drive.client(api_key=KEY, base_url="http://127.0.0.1", http_client=http_client)
    assert drive.bare(client=client).generate(HELLO, timeout=600).text == "Hi"


def counting(drive, answer):
    """A server with one answer, and the path and body of each request that it gets."""
    received = []

    def respond(path, headers, content):
        received.append((path, json.loads(content)))
        return answer

    return drive.serve(respond=respond), received


def test_count_tokens_sends_the_prompt_without_what_only_shapes_a_reply(drive):
    api, received = counting(drive, json_answer(200, {"input_tokens": 42}))
    request = ModelRequest([user("Hello")], system="Be brief.", tools=[Tool("now", "The time.")])
    assert drive.model(api, temperature=0.5, stop="END").count_tokens(request) == 42
    tools = [{"name": "now", "description": "The time.", "input_schema": {"type": "object", "properties": {}}}]
    body = {"model": NAME, "messages": MESSAGES, "system": [{"type": "text", "text": "Be brief."}], "tools": tools}
    assert received == [("/v1/messages/count_tokens", body)]


def test_count_tokens_on_bedrock(drive):
    api, received = counting(drive, json_answer(200, {"inputTokens": 42}))
    assert drive.bare(client=connect(drive, api, "AnthropicBedrock")).count_tokens(HELLO) == 42
    [(path, body)] = received
    counted = json.loads(base64.b64decode(body["input"]["invokeModel"]["body"]))
    assert path == f"/model/{NAME}/count-tokens"
    assert (counted["messages"], counted["anthropic_version"]) == (MESSAGES, "bedrock-2023-05-31")


def test_count_tokens_on_vertex(drive):
    api, received = counting(drive, json_answer(200, {"input_tokens": 42}))
    assert drive.bare(client=connect(drive, api, "AnthropicVertex")).count_tokens(HELLO) == 42
    [(path, body)] = received
    assert (path, body["model"], body["messages"]) == (f"{VERTEX}/count-tokens:rawPredict", NAME, MESSAGES)


@pytest.mark.parametrize(
    ("answer", "idle_timeout", "timeout", "error"),
    [
        (json_answer(200, {})._replace(delay=600), 0.1, None, StreamIdleError),
        (json_answer(200, {})._replace(delay=600), 60, 0.1, StreamDeadlineError),
        (json_answer(400, {"error": {"message": "prompt is too long"}}), 60, None, ContextOverflowError),
        (json_answer(401, {}), 60, None, anthropic.AuthenticationError),
        (json_answer(200, {}), 60, None, StreamError),
        (
            json_answer(200, {})._replace(headers={"content-type": "text/html"}, steps=[b"<html>"]),
            60,
            None,
            StreamError,
        ),
    ],
)
def test_count_tokens_fails_like_a_stream(drive, answer, idle_timeout, timeout, error):
    with pytest.raises(error) as caught:
        drive.model(counting(drive, answer)[0], idle_timeout=idle_timeout).count_tokens(HELLO, timeout=timeout)
    assert type(caught.value) is error


@pytest.mark.parametrize("kind", CLIENTS)
def test_an_unwatched_client_sends_what_a_watched_one_does_and_builds_no_typed_event(drive, kind, monkeypatch):
    class Watching(anthropic.Middleware):
        def handle(self, request, call_next):
            return call_next(request)

        async def handle_async(self, request, call_next):
            return await call_next(request)

    api, fed, feed = drive.serve("Hi", "Hi"), [], Decoder.feed
    monkeypatch.setattr(Decoder, "feed", lambda decoder, event: (fed.append(event), feed(decoder, event))[1])
    for middleware in ([Watching()], []):
        fed.clear()
        client = connect(drive, api, kind, middleware=middleware)
        assert drive.bare(client=client, extra_headers={"anthropic-beta": "a"}).generate(HELLO).text == "Hi"
        assert {type(event) is dict for event in fed} == {not middleware}
    watched, fast = ((sent.path, sent.body, sent.headers.get("anthropic-beta")) for sent in api.requests)
    assert fast == watched
