"""The demo. Its live branch is called directly, against a fake on loopback or with no key."""

import re
from argparse import Namespace

import pytest

from weft_anthropic._cli.demo import demo_command
from weft_anthropic.testing import FakeAPI, Fault
from weft_codec import ModelFinish, OpaquePart, ToolCallPart, assistant


def test_the_demo_shows_each_step_of_the_conversation(run):
    status, out, err = run("demo")
    first, *middle, last = out.splitlines()
    assert (status, err) == (0, "")
    assert re.search(r"real SDK to a scripted API on loopback, at http://127\.0\.0\.1:\d+\. No model is called", first)
    assert middle == [
        "user: Echo: hello",
        "thinking: The user wants an echo, and there is a tool for that.",
        'argument fragments for echo: [{"messag][e":"hell][o"}]',
        'call: echo({"message": "hello"})',
        "result: hello",
        "answer: The tool answered: hello",
    ]
    assert re.fullmatch(r"usage: [1-9]\d* input tokens, [1-9]\d* output tokens; stop reason end_turn", last)


@pytest.mark.parametrize("model", ["claude-haiku-4-5", "claude-sonnet-4-6", "a-model-to-come"])
def test_the_demo_runs_with_any_model(run, model):
    result = run("demo", "--model", model)
    assert result.status == 0 and "answer: The tool answered: hello" in result.out


def test_the_demo_heeds_no_key_url_proxy_or_kill_switch(run, monkeypatch):
    elsewhere = FakeAPI()
    with elsewhere.serve() as url:
        for name in ("ANTHROPIC_BASE_URL", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "fake-key")
        monkeypatch.setenv("WEFT_MODEL_REQUESTS", "deny")
        assert run("demo").status == 0
    assert elsewhere.requests == []


@pytest.fixture
def live(monkeypatch, capsys):
    def live(fake, key="fake-key", url_suffix=""):
        with fake.serve() as url:
            monkeypatch.setenv("ANTHROPIC_BASE_URL", url + url_suffix)
            monkeypatch.setenv("ANTHROPIC_API_KEY", key)
            return demo_command(Namespace(live=True, model="claude-sonnet-4-6")), *capsys.readouterr()

    return live


def test_live_uses_the_key_and_the_model_and_resumes_a_paused_turn(live):
    search = OpaquePart({"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}})
    fake = FakeAPI(
        ToolCallPart("toolu_1", "echo", {}), ModelFinish("paused", message=assistant("Wait", search)), "Done"
    )
    status, out, err = live(fake)
    assert (status, err) == (0, "")
    assert "scripted" not in out and "answer: Wait\nanswer: Done\n" in out
    assert [got.body["model"] for got in fake.requests] == ["claude-sonnet-4-6"] * 3
    assert "fake-key" in str(fake.requests[0].headers)


def test_live_without_a_key_says_what_to_set(live):
    fake = FakeAPI()
    status, _, err = live(fake, key="")
    assert (status, fake.requests, err.count("\n")) == (2, [], 1)
    assert "set ANTHROPIC_API_KEY" in err


def test_live_obeys_the_kill_switch(live, monkeypatch):
    monkeypatch.setenv("WEFT_MODEL_REQUESTS", "deny")
    fake = FakeAPI()
    status, _, err = live(fake)
    assert (status, fake.requests) == (2, []) and "WEFT_MODEL_REQUESTS=deny" in err


def test_live_with_a_malformed_url_is_status_2(live):
    status, _, err = live(FakeAPI(), url_suffix="x")
    assert (status, err.count("\n")) == (2, 1) and "port" in err


@pytest.mark.parametrize(
    ("fault", "cause"), [(Fault.status(401, "No such key"), "No such key"), (Fault.cut(), "stop reason")]
)
def test_a_live_failure_is_status_1_on_a_line_of_its_own(live, fault, cause):
    status, out, err = live(FakeAPI(fault))
    assert (status, out[-1], err.count("\n")) == (1, "\n", 1) and cause in err


def test_a_live_reply_that_is_incomplete_is_status_1(live):
    status, out, _ = live(FakeAPI(ModelFinish("max_tokens", message=assistant("Cu"))))
    assert status == 1 and out.endswith("stop reason max_tokens\n")


def test_a_live_refusal_with_no_content_shows_only_its_stop_reason(live):
    shown = "user: Echo: hello\nusage: 0 input tokens, 0 output tokens; stop reason refusal\n"
    assert live(FakeAPI(ModelFinish("refusal"))) == (1, shown, "")


def test_a_live_model_that_never_stops_calling_gets_ten_turns(live):
    fake = FakeAPI(lambda request: ToolCallPart(f"toolu_{len(request.messages)}", "echo", {"message": "again"}))
    assert (live(fake)[0], len(fake.requests)) == (1, 10)


def test_a_live_models_control_characters_are_shown_as_escapes(live):
    assert "answer: one\n\\u001b[2Jtwo\n" in live(FakeAPI("one\n\x1b[2Jtwo"))[1]


def test_without_the_sdk_the_demo_says_what_to_install(run, monkeypatch):
    monkeypatch.setattr("weft_anthropic._cli.main.find_spec", lambda name: None)
    assert run("demo") == (2, "", "weft-anthropic: demo needs the SDK; install the package anthropic\n")
