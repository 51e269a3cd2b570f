"""Usage, and what reaches the terminal or a pipe."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path
from runpy import run_module

import pytest

from tests.shell.cli.samples import EVENTS, REPLY, REQUEST, TRANSCRIPT, UNANSWERED, pretty, saying, sse

NASTY = "\x1b[2J\x07\r\x00\x7f\x9b\u202e\u200f\u2028"
ENCODE = ("encode", "--model", "claude-sonnet-5")
PROJECT = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "required: COMMAND"),
        (("mend",), "invalid choice"),
        (("encode", "request.json"), "required: --model"),
        (("encode", "request.json", "--model", " "), "must name a model"),
        (("diff", "request.json"), "required: AFTER"),
        (("lint", "request.json", "--header", "secret"), "must be NAME:VALUE"),
        (("lint", "request.json", "--header", ":secret"), "a header's name"),
        (("fix", "request.json", "--header", "anthropic-beta:secret\nb"), "a header's value"),
    ],
)
def test_bad_usage_is_status_2_with_one_line(run, arguments, cause):
    status, out, err = run(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert err.startswith("weft-anthropic") and cause in err and "secret" not in err


def test_the_version_is_the_projects(run):
    assert run("--version") == (0, f"weft-anthropic {PROJECT['version']}\n", "")


@pytest.mark.parametrize("name", ["demo", "encode", "decode", "lint", "fix", "diff"])
def test_help_has_an_example_that_runs(run, name):
    files = dict.fromkeys(["batch.jsonl", "first.json", "second.json"], pretty(REQUEST))
    for file, text in (files | {"transcript.json": pretty(TRANSCRIPT), "reply.sse": sse(EVENTS)}).items():
        Path(file).write_text(text, encoding="utf-8")
    [example] = re.findall(r"^  weft-anthropic ([^>\n]+)", run(name, "--help").out, re.MULTILINE)
    assert example.startswith(name) and example in run("--help").out
    assert run(*shlex.split(example)).status == 0


def test_the_package_runs_as_a_module(run, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["weft_anthropic", "lint", "missing.json"])
    with pytest.raises(SystemExit) as caught:
        run_module("weft_anthropic", run_name="__main__")
    assert caught.value.code == 2


def test_an_interrupt_is_quiet(run, monkeypatch):
    class Interrupted:
        @property
        def buffer(self):
            raise KeyboardInterrupt

    monkeypatch.setattr(sys, "stdin", Interrupted())
    assert run("lint", "-") == (130, "", "")


@pytest.mark.parametrize(
    ("arguments", "file"),
    [
        (ENCODE, [{"role": "user", "content": NASTY}]),
        (ENCODE, [{"role": "user", "content": [{"type": NASTY}]}]),
        (("decode",), {**REPLY, "stop_reason": "end_turn", "content": [{"type": "text", "text": NASTY + "\ud83d"}]}),
        (("decode", "--events"), {**REPLY, "stop_reason": "end_turn", "content": [{"type": "text", "text": NASTY}]}),
        (("decode",), {"type": "error", "error": {"type": NASTY, "message": NASTY}}),
        (("lint",), {"custom_id": NASTY, "params": UNANSWERED}),
        (("lint", "--json"), {"custom_id": NASTY, "params": UNANSWERED}),
        (("fix",), saying(NASTY)),
        (("diff", "request.json"), saying(NASTY)),
        (("lint", NASTY.replace("\x00", "\udcff")), None),
        (("lint", "request.json", f"--{NASTY}"), None),
    ],
)
def test_control_characters_are_shown_as_escapes(run, arguments, file):
    _, out, err = run(*arguments, file=file)
    assert "[2J" in out + err
    assert (out + err).replace("\n", "").isprintable()


def test_escaped_json_keeps_its_meaning(run):
    assert run("fix", file=saying(f"a{NASTY}\n😀")).json == saying(f"a{NASTY}\n😀")


def test_a_line_break_in_a_file_cannot_forge_a_line_of_output(run):
    assert run("lint", file={"custom_id": "a\nb", "params": UNANSWERED}).out.count("\n") == 1


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as stream:
        yield stream


def test_a_closed_pipe_is_quiet_and_keeps_the_status(run, closed_pipe):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdout", closed_pipe)
        assert run("lint", file=[UNANSWERED] * 3) == (1, "", "")


def test_a_closed_pipe_for_notes_does_not_lose_the_output(run, closed_pipe):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stderr", closed_pipe)
        result = run("fix", file=UNANSWERED)
    assert (result.status, result.json["model"]) == (0, "claude-sonnet-5")


@pytest.mark.parametrize("arguments", [("fix", "request.json"), ("--help",), ("--version",)])
def test_a_closed_pipe_is_quiet_until_the_process_has_ended(run, closed_pipe, monkeypatch, arguments):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    command = [sys.executable, "-m", "weft_anthropic", *arguments]
    done = subprocess.run(command, stdout=closed_pipe, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_closed_standard_output_keeps_the_status(run):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdout", None)
        assert run("lint", file=UNANSWERED) == (1, "", "")


def test_output_that_cannot_be_written_is_status_2(run):
    with open(os.open("request.json", os.O_RDONLY), "w") as read_only, pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdout", read_only)
        assert run("fix", "request.json") == (2, "", "weft-anthropic: standard output: Bad file descriptor\n")


def test_output_is_utf_8_whatever_the_locale(run, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    done = subprocess.run([sys.executable, "-m", "weft_anthropic", "fix", "request.json"], capture_output=True)
    assert done.stdout == pretty(REQUEST).encode()
