"""`serve`, in process for its logic and once as a process for Ctrl-C."""

import json
import signal
import socket
import subprocess
import sys

import anthropic
import pytest

from weft_anthropic._cli import serve
from weft_anthropic._cli.main import main

HELLO = {"model": "claude-sonnet-5", "max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}]}
CALL = {"type": "tool_use", "id": "toolu_1", "name": "look", "input": {}}


@pytest.fixture
def script(tmp_path):
    def write(steps):
        (tmp_path / "script.json").write_text(json.dumps(steps))
        return str(tmp_path / "script.json")

    return write


def test_it_plays_the_script_and_logs_each_request(script, monkeypatch, capsys):
    whole = {"id": "msg_1", "model": "m", "content": [], "stop_reason": "refusal", "usage": {}}
    steps = [
        "Hello!",
        {"content": [CALL]},
        whole,
        {"fault": "rate_limit", "retry_after": 7},
        {"fault": "cut", "reply": "Hi"},
    ]
    seen = []

    def use(seconds):
        with anthropic.Anthropic(api_key="fake", base_url=capsys.readouterr().out.strip(), max_retries=0) as client:
            seen.extend(client.messages.create(**HELLO).stop_reason for _ in range(3))
            with pytest.raises(anthropic.BadRequestError):
                client.messages.create(**HELLO | {"messages": [{"role": "user", "content": ""}]})
            with pytest.raises(anthropic.RateLimitError) as caught:
                client.messages.create(**HELLO)
            seen.append(caught.value.response.headers["retry-after"])
        raise KeyboardInterrupt

    monkeypatch.setattr(serve, "sleep", use)
    monkeypatch.setattr(serve.signal, "signal", lambda *_: None)
    assert main(["serve", script(steps), "--simulate"]) == 0
    assert seen == ["end_turn", "tool_use", "refusal", "7"]
    assert capsys.readouterr().err.splitlines()[2:] == [
        "/v1/messages 200, 2 steps left",
        "/v1/messages 400, 2 steps left",
        "  error: messages[0]: a message cannot be empty; drop it, or give it some text [message-empty]",
        "/v1/messages 429, 1 step left",
    ]


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (5, "must be a string"),
        ({"content": [{"text": "Hi"}]}, "no type"),
        ({"fault": "explode"}, "must be one of rate_limit"),
        ({"fault": "cut", "before": 1}, "'before'"),
        ({"fault": "status", "status": 500, "headers": []}, "headers"),
        ({"fault": "status", "status": 5}, "status"),
        ({"fault": "stall", "seconds": -1}, "seconds"),
    ],
)
def test_a_bad_step_is_named(script, capsys, step, cause):
    assert main(["serve", script(["Hi", step])]) == 2
    out, err = capsys.readouterr()
    assert (out, "step 2 (script[1]): " in err, cause in err) == ("", True, True)


def test_so_is_a_bad_script_or_port(script, capsys):
    assert main(["serve", script({})]) == 2
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["serve", script([]), "--port", str(taken.getsockname()[1])]) == 2
    with pytest.raises(SystemExit, match="2"):
        main(["serve", script([]), "--port", "65536"])
    lines = capsys.readouterr().err.splitlines()
    assert [word in line for word, line in zip(("list of steps", "in use", "65535"), lines, strict=True)] == [True] * 3


def test_it_prints_its_url_first_and_ends_cleanly_on_ctrl_c(script):
    command = [sys.executable, "-m", "weft_anthropic", "serve", script([{"fault": "stall", "after": 1}]), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        client = anthropic.Anthropic(api_key="fake", base_url=process.stdout.readline().strip())
        with client, client.messages.create(**HELLO, stream=True):
            process.send_signal(signal.SIGINT)
            assert (*process.communicate(timeout=20), process.returncode) == ("", "/v1/messages 200, 0 steps left\n", 0)
