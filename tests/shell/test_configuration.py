"""A model's arguments and environment, its logs, and what it keeps to itself."""

import inspect
import logging
import subprocess
import sys
import traceback

import anthropic
import pytest

import weft_anthropic
from tests.shell.support import HELLO, KEY, NAME, error_status
from weft_anthropic import AsyncModel, Model, RequestsDeniedError
from weft_anthropic.testing import FakeAPI, Fault
from weft_codec import EncodeError, ModelRequest, Options, RequestParams, Thinking, WeftError, user

METHODS = {
    "enter": lambda model: model.stream(HELLO).__enter__(),
    "read": lambda model: next(model.stream(HELLO)),
    "generate": lambda model: model.generate(HELLO),
    "count_tokens": lambda model: model.count_tokens(HELLO),
}


def ours(caplog):
    return [record for record in caplog.records if record.name == "weft_anthropic"]


def test_the_key_and_the_url_are_read_at_each_call(drive, monkeypatch):
    first, second = drive.serve("One", "Two"), drive.serve("Three")
    model = drive.bare()
    for key, api in [("key-1", first), ("key-2\n", first), ("key-3", second)]:
        monkeypatch.setenv("ANTHROPIC_API_KEY", key)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        model.generate(HELLO)
    keys = [sent.headers["authorization"] for sent in first.requests + second.requests]
    assert keys == ["Bearer key-1", "Bearer key-2", "Bearer key-3"]
    assert first.server.accepted == 1


def test_arguments_win_over_the_environment(drive, monkeypatch):
    api, other = drive.serve("Hi"), drive.serve()
    monkeypatch.setenv("ANTHROPIC_API_KEY", "other-key")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "other-token")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", other.url)
    drive.model(api, base_url=f"{api.url}/gateway").generate(HELLO)
    [sent] = api.requests
    assert (sent.path, sent.headers["authorization"]) == ("/gateway/v1/messages", f"Bearer {KEY}")
    assert "other-" not in str(sent.headers)


@pytest.mark.parametrize("method", METHODS)
def test_without_a_key_the_error_says_what_to_set(drive, monkeypatch, method):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "not-ours-to-use")
    api = drive.serve()
    with pytest.raises(WeftError, match="set ANTHROPIC_API_KEY"):
        METHODS[method](drive.bare(base_url=api.url))
    assert api.server.accepted == 0


@pytest.mark.parametrize("key", ["secret\r\nx: y", "secret…"])
def test_a_malformed_key_is_refused_and_not_quoted(drive, key):
    with pytest.raises(WeftError, match="API key") as caught:
        drive.model(drive.serve(), api_key=key).generate(HELLO)
    assert "secret" not in repr(caught.value)


@pytest.mark.parametrize("method", METHODS)
def test_the_kill_switch_is_read_at_each_call(drive, monkeypatch, method):
    api = drive.serve("One", "Two")
    model = drive.model(api)
    model.generate(HELLO)
    monkeypatch.setenv("WEFT_MODEL_REQUESTS", "deny")
    with pytest.raises(RequestsDeniedError, match="WEFT_MODEL_REQUESTS"):
        METHODS[method](model)
    assert len(api.requests) == 1
    monkeypatch.setenv("WEFT_MODEL_REQUESTS", "allow")
    assert model.generate(HELLO).text == "Two"


def test_the_kill_switch_stops_a_stream_made_earlier_and_comes_before_the_key(drive, monkeypatch):
    stream = drive.bare(base_url=drive.serve().url).stream(HELLO)
    monkeypatch.setenv("WEFT_MODEL_REQUESTS", " DENY ")
    with pytest.raises(RequestsDeniedError):
        next(stream)


def test_the_kill_switch_spares_an_injected_client(drive, monkeypatch):
    monkeypatch.setenv("WEFT_MODEL_REQUESTS", "deny")
    model = drive.in_process(FakeAPI("Hi"))
    assert model.generate(HELLO).text == "Hi"
    assert model.count_tokens(HELLO) > 0


@pytest.mark.parametrize("kind", [Model, AsyncModel])
def test_a_model_takes_every_keyword_of_options_with_its_default(kind):
    def keywords(function):
        return {
            name: p.default for name, p in inspect.signature(function).parameters.items() if p.kind is p.KEYWORD_ONLY
        }

    assert keywords(Options).items() <= keywords(kind).items()


def test_options_reach_the_wire_and_are_snapshots(drive):
    api, body, headers = drive.serve("Hi"), {"metadata": {"user_id": "u1"}}, {"X-Team": ["a", "b"]}
    model = drive.model(
        api, max_tokens=99, temperature=0, stop="END", prompt_cache=True, extra_body=body, extra_headers=headers
    )
    body["metadata"]["user_id"] = "u2"
    headers["X-Team"].append("c")
    model.generate(HELLO)
    [sent] = api.requests
    assert sent.body == {
        "model": NAME,
        "max_tokens": 99,
        "temperature": 0,
        "stop_sequences": ["END"],
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "Hello", "cache_control": {"type": "ephemeral"}}]}
        ],
        "metadata": {"user_id": "u1"},
        "stream": True,
    }
    assert (sent.headers["x-team"], sent.headers["anthropic-version"]) == ("a,b", "2023-06-01")


def test_a_requests_settings_last_for_one_call(drive):
    api = drive.serve("One", "Two")
    model = drive.model(api, thinking=True, max_tokens=2000)
    model.generate(ModelRequest([user("Hi")], thinking=Thinking(level="off"), params=RequestParams(max_tokens=5)))
    model.generate(HELLO)
    assert [(sent.body["thinking"], sent.body["max_tokens"]) for sent in api.requests] == [
        ({"type": "disabled"}, 5),
        ({"type": "adaptive"}, 2000),
    ]


@pytest.mark.parametrize("kind", [Model, AsyncModel])
@pytest.mark.parametrize("attribute", ["name", "options", "anything"])
def test_a_model_is_immutable(kind, attribute):
    model = kind(NAME, top_p=0.5)
    with pytest.raises(AttributeError):
        setattr(model, attribute, "other")
    assert (model.name, model.options) == (NAME, Options(NAME, top_p=0.5))


@pytest.mark.parametrize("kind", [Model, AsyncModel])
@pytest.mark.parametrize(
    ("keyword", "value", "error"),
    [
        ("api_key", b"key", TypeError),
        ("base_url", 8080, TypeError),
        ("max_retries", 1.5, TypeError),
        ("max_retries", True, TypeError),
        ("idle_timeout", "60", TypeError),
        ("idle_timeout", True, TypeError),
        ("idle_timeout", -1, EncodeError),
        ("idle_timeout", float("nan"), EncodeError),
        ("client", object(), TypeError),
        ("max_tokens", -1, EncodeError),
        ("extra_headers", {"x-a": "b\r\nx-c: d"}, EncodeError),
        ("extra_body", {"stream": False}, EncodeError),
    ],
)
def test_a_bad_argument_is_named(kind, keyword, value, error):
    with pytest.raises(error, match=keyword):
        kind(NAME, **{keyword: value})


def test_a_client_of_the_other_kind_is_refused():
    with pytest.raises(TypeError, match="not AsyncAnthropic"):
        Model(NAME, client=FakeAPI().async_client())
    with pytest.raises(TypeError, match="not Anthropic"):
        AsyncModel(NAME, client=FakeAPI().client())


@pytest.mark.parametrize("method", ["stream", "generate", "count_tokens"])
@pytest.mark.parametrize(
    ("given", "timeout", "error", "place"),
    [
        ("Hello", None, TypeError, "request"),
        (ModelRequest([]), None, EncodeError, "messages"),
        (HELLO, "5", TypeError, "timeout"),
        (HELLO, -1, EncodeError, "timeout"),
    ],
)
def test_a_bad_call_is_named_before_any_io(drive, method, given, timeout, error, place):
    api = drive.serve()
    with pytest.raises(error, match=place):
        getattr(drive.model(api), method)(given, timeout=timeout)
    assert api.server.accepted == 0


def test_a_repair_is_logged_at_debug_without_the_content(drive, caplog):
    caplog.set_level(logging.DEBUG, "weft_anthropic")
    drive.model(drive.serve("Hi")).generate(ModelRequest([user("Private words \ud83d")]))
    [record] = ours(caplog)
    assert record.levelname == "DEBUG"
    assert "messages[0]" in record.getMessage()
    assert "lone-surrogate" in record.getMessage()
    assert "Private" not in record.getMessage()


def test_an_overridden_option_is_a_warning_once_for_each_model(drive, caplog):
    caplog.set_level(logging.DEBUG, "weft_anthropic")
    api = drive.serve(lambda request: "Hi")
    first, second = (drive.model(api, "claude-sonnet-5", temperature=0.5) for _ in range(2))
    for model in (first, first, second):
        model.generate(HELLO)
    assert [record.levelname for record in ours(caplog)] == ["WARNING", "DEBUG", "WARNING"]
    assert all("options.temperature" in record.getMessage() for record in ours(caplog))


@pytest.mark.parametrize(
    "fault", [Fault.cut(reset=True), Fault.rate_limit(900), error_status(400, "prompt is too long")]
)
def test_no_secret_shows_in_a_repr_a_log_or_an_error(drive, caplog, fault):
    caplog.set_level(logging.DEBUG, "weft_anthropic")
    headers = {"x-gateway-token": "hush-hush"}
    model = drive.model(drive.serve(fault), "claude-sonnet-5", extra_headers=headers, top_p=0.5, max_retries=1)
    stream = model.stream(HELLO)
    with pytest.raises((WeftError, anthropic.APIError)) as caught:
        list(stream)
    error = caught.value
    shown = repr([model, model.options, stream, error, vars(error), traceback.format_exception(error), caplog.text])
    assert "Model('claude-sonnet-5')" in shown
    assert KEY not in shown
    assert "hush" not in shown


def test_the_sdk_loads_only_with_a_model_and_the_tools_never_do():
    script = """
import sys
from weft_anthropic import ModelLike, ModelStream, StreamIdleError
print("anthropic" in sys.modules)
from weft_anthropic import AsyncModel, Model
tools = ("weft_anthropic.testing", "weft_anthropic._cli.", "weft_codec.strategies", "weft_codec._toolkit")
print("anthropic" in sys.modules, [name for name in sys.modules if name.startswith(tools)])
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert result.stdout.splitlines() == ["False", "True []"]


def test_lazy_names_are_listed_and_others_are_missing():
    assert {"Model", "AsyncModel", "retryable", "retry_after"} <= set(dir(weft_anthropic))
    with pytest.raises(AttributeError, match="no attribute 'Modle'"):
        _ = weft_anthropic.Modle
