"""Files as people save them, files that cannot be read, and damaged files."""

import io
import json
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.shell.cli.samples import BATCH, COMMANDS, EVENTS, REPLY, REQUEST, TRANSCRIPT, UNANSWERED, lines, pretty, sse

every_command = pytest.mark.parametrize(("command", "text"), COMMANDS.values(), ids=COMMANDS)
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "utf-16-no-bom": lambda text: text.encode("utf-16-le"),
    "utf-32": lambda text: text.encode("utf-32"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "no-last-line-break": str.rstrip,
    "blank-lines-at-the-end": lambda text: text + "\n \n",
}
STREAM = sse(EVENTS)
STREAMS = {
    "comments": ": hello\n\n" + STREAM.replace("\ndata:", "\n: keep-alive\ndata:"),
    "no-space": STREAM.replace("data: ", "data:"),
    "only-data": "".join(line for line in STREAM.splitlines(keepends=True) if line.startswith("data:")),
    "indented": "".join(f"  {line}" for line in STREAM.splitlines(keepends=True)),
    "data-on-two-lines": STREAM.replace(', "index"', ',\ndata: "index"'),
    "http-headers": f"HTTP/2 200\r\ncontent-type: text/event-stream\r\n\r\n{STREAM}",
    "pings-and-ids": STREAM.replace("\n\n", '\nid: 7\n\nevent: ping\ndata: {"type": "ping"}\n\n'),
    "no-message-stop": sse(EVENTS[:-1]),
}


@every_command
@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_file_saved_another_way_gives_the_same_result(run, command, text, save):
    clean = run(*command, file=text)
    assert clean.status < 2 and clean.out
    assert run(*command, file=save(text)) == clean


@pytest.mark.parametrize("stream", STREAMS.values(), ids=STREAMS)
def test_a_stream_saved_another_way_gives_the_same_events(run, stream):
    assert run("decode", "--events", file=stream) == (0, run("decode", "--events", file=STREAM).out, "")


def test_a_unicode_line_separator_in_a_stream_is_text(run):
    assert run("decode", file=STREAM.replace("llo", "\u2028\x85")).json["text"] == "Hé\u2028\x85"


@every_command
def test_a_dash_is_standard_input(run, monkeypatch, command, text):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode("utf-16"))))
    status, out, err = run(*command, file=text)
    assert run(*command, "-") == (status, *(shown.replace("in.json", "standard input") for shown in (out, err)))


def test_a_closed_standard_input_is_unreadable(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    assert run("fix", "-") == (2, "", "weft-anthropic: standard input: is closed\n")


UNREADABLE = {
    "empty": ("", "is empty"),
    "blank": ("\ufeff \r\n", "is empty"),
    "not-json": ('{\n  "a": }', "is not JSON: Expecting value at line 2, column 8"),
    "latin-1": (b'{"a": "\xe9"}', "is not utf-8 text, at byte 7; save it as UTF-8"),
    "brackets": ("[" * 100_000, "nests deeper than the limit of 128 levels"),
    "closed-brackets": ("[" * 200 + "]" * 200, "nests deeper than the limit of 128 levels"),
    "objects": ('{"a":' * 100_000, "nests deeper than the limit of 128 levels"),
    "digits": (f"[{'9' * 5000}]", "holds a number with too many digits, from line 1"),
    "messages": ({"messages": [0] * 100_001}, "holds more than the limit of 100,000 messages"),
}


@every_command
@pytest.mark.parametrize(("file", "cause"), UNREADABLE.values(), ids=UNREADABLE)
def test_an_unreadable_file_is_status_2_with_one_line(run, command, text, file, cause):
    status, out, err = run(*command, file=file)
    assert (status, err) == (2, f"weft-anthropic: in.json: {cause}\n")
    assert out == ("[]\n" if "--json" in command else "")


@pytest.mark.parametrize(
    ("command", "file"),
    [(COMMANDS["encode"][0], [0] * 100_001), (["lint"], {"requests": [{"params": {"messages": [0] * 100_001}}]})],
    ids=["transcript", "batch"],
)
def test_messages_are_counted_before_they_are_read(run, command, file):
    assert run(*command, file=file) == (
        2,
        "",
        "weft-anthropic: in.json: holds more than the limit of 100,000 messages\n",
    )


def test_deep_nesting_late_in_a_stream_is_status_2(run):
    result = run("decode", file=sse(EVENTS[:3]) + "data: " + "[" * 100_000)
    assert result == (2, "", "weft-anthropic: in.json: nests deeper than the limit of 128 levels\n")


def test_arguments_at_the_greatest_depth_are_read(run):
    deep = json.loads('{"a":' * 128 + "1" + "}" * 128)
    reply = {**REPLY, "content": [{**REPLY["content"][1], "input": deep}]}
    assert run("decode", file=reply).json["tool_calls"][0]["args"] == deep


def test_a_file_over_128_mb_is_status_2(run):
    with open("big.json", "wb") as file:
        file.truncate(128_000_001)
    assert run("lint", "big.json") == (2, "", "weft-anthropic: big.json: is larger than the limit of 128 MB\n")


@pytest.mark.parametrize(("name", "cause"), [("missing", "No such file or directory"), (".", "Is a directory")])
def test_a_name_that_is_no_file_is_status_2(run, name, cause):
    assert run("decode", name) == (2, "", f"weft-anthropic: {name}: {cause}\n")


def assert_ends_in_order(result):
    assert result.status in (0, 1, 2)
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", result.out + result.err)
    if result.status == 2:
        assert re.fullmatch(r"(weft-anthropic: in\.json: .+\n)+", result.err)


SPLICES = st.binary(max_size=3) | st.sampled_from(
    [b"{", b"]", b'"', b",", b"\\", b"\n", b"\r", b"\ndata:", b"\\ud800", b"\\u001b", b"NaN", b"1e999", b"\xff\xfe"]
)


@every_command
def test_no_damage_to_a_files_bytes_gives_a_traceback(run, command, text):
    @given(st.sampled_from(["utf-8", "utf-8", "utf-16"]), st.data())
    def fuzz(encoding, data):
        content = bytearray(text.encode(encoding))
        for _ in range(data.draw(st.integers(1, 3))):
            at = data.draw(st.integers(0, len(content)))
            content[at : at + data.draw(st.sampled_from([0, 1, 2, 20, 10_000]))] = data.draw(SPLICES)
        assert_ends_in_order(run(*command, file=bytes(content)))

    fuzz()


KEYS = st.sampled_from(
    [
        "type",
        "role",
        "content",
        "messages",
        "model",
        "params",
        "requests",
        "custom_id",
        "stream",
        "system",
        "tools",
        "thinking",
        "tool_choice",
        "max_tokens",
        "temperature",
        "stop_sequences",
        "output_config",
        "cache_control",
        "anthropic_version",
        "source",
        "text",
        "input",
        "id",
        "usage",
        "error",
    ]
)
WORDS = st.sampled_from(
    ["message", "error", "text", "tool_use", "tool_result", "thinking", "image", "system", "enabled", "tool", "any"]
)
ODD = st.recursive(
    st.sampled_from([None, True, False, 0, -1, 1.5, 10**30, float("nan"), "", " ", "\x1b[2J", "\ud83d"]) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)


def containers(value):
    if isinstance(value, dict | list):
        yield value
        for item in value.values() if isinstance(value, dict) else value:
            yield from containers(item)


@pytest.mark.parametrize(
    ("name", "valid"),
    [
        ("encode", TRANSCRIPT),
        ("decode-lines", EVENTS),
        ("decode-reply", REPLY),
        ("lint-batch", {"requests": BATCH}),
        ("fix", UNANSWERED),
        ("diff", REQUEST),
    ],
)
def test_no_damage_to_a_files_values_gives_a_traceback(run, name, valid):
    @given(st.data())
    def fuzz(data):
        value = json.loads(pretty(valid))
        for _ in range(data.draw(st.integers(1, 3))):
            holder = data.draw(st.sampled_from(list(containers(value))))
            keys = list(holder) if isinstance(holder, dict) else list(range(len(holder)))
            action = data.draw(st.sampled_from(["replace", "remove", "add"] if keys else ["add"]))
            if action == "remove":
                del holder[data.draw(st.sampled_from(keys))]
            elif action == "replace":
                holder[data.draw(st.sampled_from(keys))] = data.draw(ODD)
            elif isinstance(holder, dict):
                holder[data.draw(KEYS)] = data.draw(ODD)
            else:
                holder.append(data.draw(ODD))
        assert_ends_in_order(run(*COMMANDS[name][0], file=json.dumps(value)))

    fuzz()


@pytest.mark.parametrize("torn", [b'{"model": "claude', '{"model": "é'.encode()[:-1], b'{"messages": ['])
@pytest.mark.parametrize("at", [0, 1, 2])
def test_a_torn_line_hides_no_finding(run, torn, at):
    rows = [json.dumps(UNANSWERED).encode()] * 2
    rows.insert(at, torn if at == 2 else torn.decode(errors="ignore").encode())
    status, out, err = run("lint", file=b"\n".join(rows))
    places = [line.partition(": ")[0] for line in out.splitlines() if "tool-use-unanswered" in line]
    assert (status, places) == (2, [f"in.json:{line + 1}" for line in range(3) if line != at])
    assert err.count("is not JSON") == 1


@pytest.mark.parametrize("saved", [lines, json.dumps, lambda entries: json.dumps({"requests": entries})])
def test_a_batch_may_not_repeat_an_id(run, saved):
    status, out, _ = run("lint", file=saved([{"custom_id": name, "params": REQUEST} for name in "aba"]))
    assert (status, out.count("\n"), "(a): error: custom_id: an earlier request" in out) == (1, 1, True)


@pytest.mark.parametrize("before", [[], EVENTS[:2]])
@pytest.mark.parametrize("data", ['{"error": {"message": "Upstream died"}}', '{"message": "Upstream died"}'])
def test_decode_quotes_an_error_event_without_a_type(run, before, data):
    status, _, err = run("decode", file=f"{sse(before)}event: error\ndata: {data}\n\n")
    assert (status, "with an error: 'Upstream died'" in err) == (1, True)


def test_a_file_of_torn_lines_is_given_up_after_twenty(run):
    status, _, err = run("lint", file=json.dumps(UNANSWERED) + '\n{"model": "claude' * 30)
    assert (status, err.count("is not JSON")) == (2, 20)
