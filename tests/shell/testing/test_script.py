"""What the fake records, what it rejects, and how a script fails."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import anthropic
import pytest

from tests.shell.support import needs_sdk
from tests.shell.testing.support import ASK, WAYS, every_way
from weft_anthropic import AsyncModel, Model, RequestsDeniedError
from weft_anthropic._sdk import http as httpx
from weft_anthropic.testing import FakeAPI, Fault
from weft_codec import ModelRequest, user

ORPHAN = [{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "toolu_1", "content": "x"}]}]
HELLO = ModelRequest([user("Hello")])


@every_way
def test_a_request_is_recorded_as_json_and_as_values(way):
    fake = FakeAPI("Hi")
    reply = way.create(fake, extra_headers={"X-Trace": "abc"}, extra_query={"beta": "true"})
    [received] = fake.requests
    assert (received.path, received.body, received.headers["x-trace"]) == ("/v1/messages", ASK, "abc")
    assert received.request.messages == (user("Hello"),)
    assert "fake-key" not in repr(received)
    assert reply._request_id == "req_fake_1"


@every_way
def test_a_lint_error_is_a_400_that_is_recorded_and_takes_no_step(way):
    fake = FakeAPI("Hi")
    with pytest.raises(anthropic.BadRequestError, match=r"messages\.0\.content\.0.*\[tool-result-orphan\]") as caught:
        way.final_message(fake, messages=ORPHAN)
    assert caught.value.body["error"]["type"] == "invalid_request_error"
    assert way.create(fake).content[0].text == "Hi"
    assert len(fake.requests) == 2


@needs_sdk(2, 0, "the newer API version")
def test_the_version_header_decides_what_is_rejected():
    fake, sampled = FakeAPI("Hi"), {"model": "claude-sonnet-4-6", "extra_body": {"temperature": 0.5}}
    with pytest.raises(anthropic.BadRequestError, match="sampling-removed"):
        WAYS["in-process"].create(fake, **sampled)
    reply = WAYS["in-process"].create(fake, **sampled, extra_headers={"anthropic-version": "2023-06-01"})
    assert reply.content[0].text == "Hi"


def test_a_lint_warning_is_let_through():
    body = ASK | {"model": "claude-sonnet-4-6", "temperature": 0.5}
    with httpx.Client(transport=FakeAPI("Hi").transport()) as http:
        assert http.post("http://127.0.0.1/v1/messages", json=body).status_code == 200


@pytest.mark.parametrize(
    ("path", "content", "status", "message"),
    [
        ("/v1/models", b"{}", 404, "FakeAPI serves nothing at '/v1/models'"),
        ("/v1/messages", b"{", 400, "The request body is not a JSON object"),
        ("/v1/messages", b"[]", 400, "The request body is not a JSON object"),
        pytest.param("/v1/messages", b"[" * 100_000, 400, "The request body is not a JSON object", id="deep"),
        ("/v1/messages", b'{"messages": []}', 400, "model: Field required"),
    ],
)
def test_what_is_no_request_gets_an_error_in_the_apis_form(path, content, status, message):
    with httpx.Client(transport=FakeAPI("Hi").transport()) as http:
        response = http.post(f"http://127.0.0.1{path}", content=content)
    assert (response.status_code, response.json()["error"]["message"]) == (status, message)


@every_way
def test_a_script_that_has_run_out_says_so_and_is_not_retried(way):
    fake = FakeAPI("only")
    way.create(fake)
    with pytest.raises(anthropic.BadRequestError) as caught:
        way.final_message(fake, max_retries=2)
    expected = "FakeAPI could not answer request 2: the script has run out; it had 1 step"
    assert (caught.value.body["error"]["message"], len(fake.requests)) == (expected, 2)


def test_a_last_function_answers_every_further_request():
    with FakeAPI("first", lambda request: request.messages[-1].text.upper()).client() as client:
        model = Model("claude-sonnet-5", client=client)
        assert [model.generate(ModelRequest([user(text)])).text for text in "abc"] == ["first", "B", "C"]


def test_a_function_may_answer_with_a_fault():
    with pytest.raises(anthropic.RateLimitError):
        WAYS["in-process"].create(FakeAPI(lambda request: Fault.rate_limit()))


def test_a_function_that_returns_no_reply_is_a_clear_failure():
    with pytest.raises(anthropic.BadRequestError, match="must return a reply or a Fault, not NoneType"):
        WAYS["in-process"].create(FakeAPI(lambda request: None))


@every_way
def test_a_function_that_raises_is_reported_with_its_place(way):
    fake = FakeAPI(lambda request: request.messages[5])
    with pytest.raises(anthropic.BadRequestError, match=r"IndexError.* at .*test_script\.py, line \d+"):
        way.create(fake, max_retries=2)
    assert len(fake.requests) == 1


@pytest.mark.parametrize(
    ("script", "message"),
    [((["a", "b"],), r"script\[0\].*not list"), (("a", None), r"script\[1\]"), ((str.upper, "a"), "a last function")],
)
def test_a_wrong_step_is_refused_when_the_fake_is_built(script, message):
    with pytest.raises(TypeError, match=message):
        FakeAPI(*script)


def test_threads_each_get_a_step_of_their_own():
    steps = [f"reply {number}" for number in range(40)]
    with FakeAPI(*steps).client() as client, ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: client.messages.create(**ASK), steps))
    assert sorted(reply.content[0].text for reply in replies) == sorted(steps)
    assert len({reply.id for reply in replies}) == 40


def test_the_fakes_clients_work_while_model_requests_are_denied(monkeypatch):
    monkeypatch.setenv("WEFT_MODEL_REQUESTS", "deny")
    fake = FakeAPI("sync", "async", "served")

    async def generate():
        async with fake.async_client() as client:
            return await AsyncModel("claude-sonnet-5", client=client).generate(HELLO)

    with fake.client() as client:
        assert Model("claude-sonnet-5", client=client).generate(HELLO).text == "sync"
    assert asyncio.run(generate()).text == "async"
    with fake.serve() as url, anthropic.Anthropic(api_key="fake-key", base_url=url) as client:
        with pytest.raises(RequestsDeniedError):
            Model("claude-sonnet-5", api_key="fake-key", base_url=url).generate(HELLO)
        assert Model("claude-sonnet-5", client=client).generate(HELLO).text == "served"


def test_the_fakes_client_takes_no_key_url_or_proxy_from_the_environment(monkeypatch):
    elsewhere, fake = FakeAPI(), FakeAPI("Hi")
    with elsewhere.serve() as url:
        for name in ("ANTHROPIC_BASE_URL", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, url)
        for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
            monkeypatch.setenv(name, "from-the-environment")
        WAYS["in-process"].create(fake)
    assert elsewhere.requests == []
    assert "from-the-environment" not in str(fake.requests[0].headers)
