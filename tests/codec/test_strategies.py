"""The public strategies, as their users rely on them: with Hypothesis' default of 100 examples, and any seed."""

import html
import json
import math
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import Phase, given, seed, settings

import weft_codec
from weft_codec import FilePart, Options, dump_messages, lint, strategies, user


def drawn(strategy, number):
    examples = []

    @seed(number)
    @settings(max_examples=100, phases=[Phase.generate])
    @given(strategy)
    def collect(example):
        examples.append(example)

    collect()
    return examples


@pytest.fixture(scope="module", params=[1, 2])
def dumps(request):
    return [dump_messages(messages) for messages in drawn(strategies.transcripts(), request.param)]


def changed(value, change, key=None):
    """The JSON with `change(key, value)` in the place of each value."""
    if isinstance(value, dict):
        value = {name: changed(item, change, name) for name, item in value.items()}
    elif isinstance(value, list):
        value = [changed(item, change, key) for item in value]
    return change(key, value)


def column(name, width):
    return lambda key, value: value[:width] if key == name and isinstance(value, str) else value


def text(change):
    return lambda key, value: change(value) if key == "text" else value


def forgets(name, of):
    """It has no column for that key of a message ("role") or of a part ("type")."""
    return lambda _, value: {**value, name: None} if isinstance(value, dict) and {name, of} <= set(value) else value


BUGGY_STORES = {
    **{f"{name} of {width}": column(name, width) for name in ("signature", "text", "data") for width in (255, 65_535)},
    **{f"{name} of 64": column(name, 64) for name in ("id", "call_id")},
    "result of 4,096": column("content", 4096),
    "url of 2,048": column("url", 2048),
    "strips": text(str.strip),
    "changes line ends": text(lambda value: value.replace("\r\n", "\n")),
    "drops NUL": text(lambda value: value.replace("\0", "")),
    "normalises": text(lambda value: unicodedata.normalize("NFC", value)),
    "three bytes a character": text(lambda value: "".join(min(letter, "\uffff") for letter in value)),
    "unescapes": text(html.unescape),
    "numbers are doubles": lambda _, value: int(float(value)) if type(value) is int else value,
    "sorts keys": lambda key, value: dict(sorted(value.items())) if key == "args" and type(value) is dict else value,
    "forgets an hour": lambda key, value: True if (key, value) == ("cache", "1h") else value,
    "forgets five minutes": lambda key, value: True if (key, value) == ("cache", "5m") else value,
    **{f"forgets a message's {key}": forgets(key, "role") for key in ("extra", "fingerprint", "paused", "interrupted")},
    **{f"forgets a part's {key}": forgets(key, "type") for key in ("extra", "citations", "file_id", "url", "title")},
}


def test_transcripts_show_the_everyday_bugs_of_a_store(dumps):
    unnoticed = [
        name
        for name, bug in BUGGY_STORES.items()
        if all(json.dumps(changed(dump, bug)) == json.dumps(dump) for dump in dumps)
    ]
    assert unnoticed == []


def test_sound_bodies_are_json_with_no_fault_in_both_spellings_of_content():
    bodies = drawn(strategies.bodies(), 1)
    assert [finding for body in bodies for finding in lint(body) if finding.severity == "error"] == []
    assert {type(message["content"]) for body in bodies for message in body["messages"]} == {str, list}


def test_damaged_bodies_are_json_with_empty_text_and_empty_messages():
    bodies = json.loads(json.dumps(drawn(strategies.bodies(damaged=True), 1), allow_nan=False))
    contents = [message["content"] for body in bodies for message in body["messages"]]
    assert "" in contents and [] in contents and [{"type": "text", "text": ""}] in contents
    assert sum(any(finding.severity == "error" for finding in lint(body)) for body in bodies) > 80


def printed_by_hypothesis(strategy, fails):
    @given(strategy)
    @settings(max_examples=1000, phases=[Phase.generate], print_blob=False)
    def check(example):
        seen[:] = [example]
        assert not fails(example)

    seen = []
    with pytest.raises(AssertionError) as caught:
        check()
    return seen[0], caught.value.__notes__[0].partition("check(")[2]


@pytest.mark.filterwarnings("ignore:Generating overly large repr")
@pytest.mark.parametrize(
    ("strategy", "holds"),
    [
        (strategies.transcripts(), "data=..."),
        (strategies.transcripts(damaged=True), "nan"),
        (strategies.requests(), "ServerTool"),
        (strategies.requests(damaged=True), "Thinking"),
        (strategies.options(damaged=True), "extra_headers"),
    ],
    ids=range(5),
)
def test_a_counterexample_can_be_pasted_into_a_test(strategy, holds):
    example, arguments = printed_by_hypothesis(strategy, lambda example: holds in repr(example))
    pasted = eval(f"dict({arguments}", {**vars(weft_codec), "math": math})["example"]
    assert repr(pasted) == repr(example)
    assert pasted == example


def test_another_pretty_printer_sees_no_secret_and_no_file():
    class Printer(list):
        text = list.append

    printer = Printer()
    Options("m", extra_headers={"x-key": "secret"})._repr_pretty_(printer, False)
    user(FilePart("text/plain", data=b"secret"))._repr_pretty_(printer, False)
    assert len(printer) == 2 and "secret" not in "".join(printer)


PROBE = """if True:
    import hashlib, sys, tests.conftest
    from hypothesis import given
    from weft_codec import strategies
    for name in sys.argv[1:]:
        __import__(name)
    digest = hashlib.sha256()
    given(strategies.requests(damaged=True))(lambda request: digest.update(ascii(request).encode()))()
    print(digest.hexdigest())
"""


def test_our_own_runs_draw_the_same_examples_whatever_else_is_loaded(monkeypatch):
    def run(hash_seed, *modules):
        monkeypatch.setenv("PYTHONHASHSEED", hash_seed)
        return subprocess.run([sys.executable, "-c", PROBE, *modules], capture_output=True, check=True).stdout

    assert run("1") == run("2", "weft_anthropic._cli.main", "tests.live.examples", "tests.benchmarks.workloads")
