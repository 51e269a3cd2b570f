"""Stored transcripts, and events as JSON."""

import json
import math
from pathlib import Path
from typing import get_args

import pytest

import weft_codec as w
from tests.codec.rules.support import opaque
from tests.codec.values.samples import CALL, SAMPLES, build, nested, raised
from weft_codec import Message, ModelFinish, ModelServerBlock, TextPart, dump_event, dump_messages, load_messages, user

# Users have stored transcripts like this one. Never regenerate or edit it: a new key gets a new file.
FORMAT_1 = json.loads(Path(__file__).with_name("format_1.json").read_bytes())

FINGERPRINT = "0123456789abcdef0123456789abcdef.0123456789abcdef"
CITATION = {"type": "page_location", "cited_text": "Rain", "document_index": 0, "document_title": None}
CITATION |= {"start_page_number": 1, "end_page_number": 2}
SEARCH = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "rain"}}
LABELS = {"title": "Almanac", "context": "Last year's", "citations": True}
HIT = [
    "One ",
    w.SearchResultPart("https://example.com", "Rain", "Wet.", citations=True, cache=True, extra={"future": 5}),
    w.FilePart("image/gif", data=b"GIF89a"),
    w.OpaquePart({"type": "tool_reference", "tool_name": "weather"}),
    "hit.",
]
REPLY = [
    w.ReasoningPart("Unsigned."),
    w.ReasoningPart("", "c2ln", extra={"future": 2}),
    w.RedactedReasoningPart("ZW5j", extra={"future": 3}),
    w.TextPart("It rained.", citations=[CITATION], cache="5m", extra={"future": 4}),
    w.ToolCallPart(
        "toolu_1",
        "weather",
        {"where": "Oslo", "days": [1, 2.5]},
        signature="b3RoZXI=",
        cache=True,
        extra={"caller": {"type": "direct"}},
    ),
    w.ToolCallPart("toolu_2", "search", {"near": math.inf}),
]
TRANSCRIPT = [
    w.Message("system", w.TextPart("Be brief.", cache="1h"), extra={"clear_at": "next_user_message"}),
    w.user(
        "Météo? 🌧",
        w.FilePart("image/png", data=b"\x89PNG\r\n\x1a\n\xfb\xff"),
        w.FilePart("application/pdf", url="https://example.com/a.pdf", **LABELS, cache=True, extra={"future": 1}),
        w.FilePart("text/plain", file_id="file_1", citations=False),
    ),
    w.Message("assistant", REPLY, fingerprint=FINGERPRINT),
    w.tool_results(
        w.ToolResultPart("toolu_1", "No such place", True, name="weather", cache="1h", extra={"toolset_name": "maps"}),
        w.ToolResultPart("toolu_2", HIT),
    ),
    w.Message("assistant", w.OpaquePart(SEARCH, cache=True), paused=True),
]


def stored(messages):
    return w.load_messages(json.loads(json.dumps(w.dump_messages(messages), allow_nan=False)))


def test_format_1_loads():
    loaded = w.load_messages(FORMAT_1)
    assert loaded == TRANSCRIPT
    assert [message.fingerprint for message in loaded] == ["", "", FINGERPRINT, "", ""]


def test_format_1_is_what_is_written_down_to_the_order_of_keys():
    assert repr(w.dump_messages(iter(TRANSCRIPT))) == repr(FORMAT_1)
    assert repr(w.dump_messages(w.load_messages(FORMAT_1))) == repr(FORMAT_1)


@pytest.mark.parametrize(
    "part",
    [
        *(build(kind) for kind in get_args(w.Part)),
        *(build(kind, **SAMPLES[kind][1]) for kind in get_args(w.Part)),
        w.TextPart(""),
        w.TextPart("half \ud83d"),
        w.FilePart("image/png", data=b""),
        w.FilePart("text/plain", data=b"a", title="", context=""),
        w.ToolResultPart("a", ""),
        w.ToolResultPart("a", []),
        w.ToolCallPart("a", "n", {"nan": math.nan, "half": "\ud83d"}),
        w.ToolCallPart("a", "n", nested(128)),
    ],
)
def test_a_part_loads_back_equal(part):
    assert stored([w.user(part)]) == [w.user(part)]


def test_a_transcript_shares_nothing_with_its_dump():
    messages = [w.assistant(CALL)]
    data = w.dump_messages(messages)
    loaded = w.load_messages(data)
    data[0]["content"][0]["args"].clear()
    assert messages[0].content[0].args == loaded[0].content[0].args == {"message": "hi"}


def test_a_transcript_of_the_go_framework_loads_and_is_written_the_same():
    data = json.loads(r"""[
      {"role":"user","content":[{"type":"text","text":"\u003cb\u003e"},
        {"type":"file","media_type":"image/png","data":"YQ=="},
        {"type":"file","media_type":"application/pdf","url":"https://example.com/a.pdf"}]},
      {"role":"assistant","content":[{"type":"reasoning","text":"hm","signature":"s"},{"type":"reasoning","text":"so"},
        {"type":"tool_call","id":"c1","name":"echo","args":{"message":"hi"},"signature":"g"}]},
      {"role":"tool","content":[{"type":"tool_result","call_id":"c1","name":"echo","content":"hi","is_error":false}]}
    ]""")
    call = w.ToolCallPart("c1", "echo", {"message": "hi"}, signature="g")
    files = [w.FilePart("image/png", data=b"a"), w.FilePart("application/pdf", url="https://example.com/a.pdf")]
    messages = [
        w.user("<b>", *files),
        w.assistant(w.ReasoningPart("hm", "s"), w.ReasoningPart("so"), call),
        w.tool_results(w.ToolResultPart("c1", "hi", name="echo")),
    ]
    assert w.load_messages(data) == messages
    assert w.dump_messages(messages) == data


def test_null_is_an_empty_list_and_a_string_is_text():
    assert w.load_messages(None) == w.load_messages([]) == w.dump_messages([]) == []
    data = [{"role": "assistant", "content": None, "paused": None, "future": 1}, {"role": "user", "content": "hi"}]
    assert w.load_messages(data) == [w.assistant(), w.user("hi")]


@pytest.mark.parametrize(
    ("data", "part"),
    [
        ({"type": "tool_call", "id": "a", "name": "n", "args": None}, w.ToolCallPart("a", "n", {})),
        ({"type": "tool_call", "id": "a", "name": "n"}, w.ToolCallPart("a", "n", {})),
        ({"type": "tool_call", "id": "a", "name": "n", "args": '{"x":1}'}, w.ToolCallPart("a", "n", {"x": 1})),
        ({"type": "tool_call", "id": "a", "name": "n", "args": [1]}, w.ToolCallPart("a", "n", {"value": [1]})),
        ({"type": "tool_result", "call_id": "a", "content": "x", "parts": None}, w.ToolResultPart("a", "x")),
        ({"type": "reasoning", "text": "a", "signature": None}, w.ReasoningPart("a")),
        ({"type": "file", "media_type": "image/png", "data": None, "url": "u"}, w.FilePart("image/png", url="u")),
        ({"type": "file", "media_type": "image/png", "data": "YQ==", "url": ""}, w.FilePart("image/png", data=b"a")),
        ({"type": "search_result", "source": "s", "title": "t", "content": None}, w.SearchResultPart("s", "t", [])),
        ({"type": "text", "text": "a", "future": 1, "parts": [1]}, w.TextPart("a")),
    ],
)
def test_what_other_writers_leave_out_or_add_is_tolerated(data, part):
    assert w.load_messages([{"role": "user", "content": [data]}]) == [w.user(part)]


@pytest.mark.parametrize(
    ("data", "path", "detail"),
    [
        ("[]", "messages", "must be a list, not text; parse it with json.loads first"),
        (b"[]", "messages", "must be a list, not text; parse it with json.loads first"),
        ({}, "messages", "must be a list, not dict"),
        ([{"role": "user", "content": "a"}, None], "messages[1]", "must be an object, not NoneType"),
        ([{"role": "user"}], "messages[0]", 'a message needs a "role" and a "content"'),
        ([{"content": []}], "messages[0]", 'a message needs a "role" and a "content"'),
        ([{"role": None, "content": []}], "messages[0]", "Message.role: must be str, not NoneType"),
        ([{"role": "user", "content": [], "paused": 1}], "messages[0]", "Message.paused: must be bool, not int"),
        ([{"role": "user", "content": 0}], "messages[0].content", "must be a list, not int"),
        ([{"role": "user", "content": ["a"]}], "messages[0].content[0]", "must be an object, not str"),
        (
            [{"role": "bot", "content": []}],
            "messages[0]",
            "Message.role: must be one of 'user', 'assistant', 'tool', 'system', not 'bot' [invalid-value]",
        ),
    ],
)
def test_a_damaged_transcript_is_a_load_error_that_names_the_place(data, path, detail):
    assert vars(raised(w.LoadError, w.load_messages, data)) == {"path": path, "detail": detail}


def load_error_of(part):
    data = [{"role": "user", "content": "a"}, {"role": "user", "content": [{"type": "text", "text": "a"}, part]}]
    return raised(w.LoadError, w.load_messages, data)


@pytest.mark.parametrize(
    ("part", "path", "detail"),
    [
        ({"type": "audio"}, "", "unknown part type 'audio'; a later release may have written it"),
        ({"text": "a"}, "", 'a part needs a "type"'),
        ({"type": "text", "text": None}, "", 'a text part needs "text"'),
        ({"type": "tool_result", "content": "x"}, "", 'a tool_result part needs "call_id"'),
        ({"type": "text", "text": 1}, "", "TextPart.text: must be str, not int"),
        *(({"type": "file", "data": data}, ".data", "must be base64 text") for data in ("YQ", "Y!Q==", "é", 1)),
        (
            {"type": "file", "media_type": "image/png"},
            "",
            "FilePart: needs exactly one of data=, url= and file_id= [invalid-value]",
        ),
        ({"type": "tool_result", "parts": {}}, ".parts", "must be a list, not dict"),
        ({"type": "search_result", "content": [1]}, ".content[0]", "must be an object, not int"),
        (
            {"type": "tool_call", "id": "a", "name": "n", "args": nested(129)},
            "",
            "ToolCallPart.args: nests deeper than the limit of 128 levels, or holds a cycle [json-limits]",
        ),
    ],
)
def test_a_damaged_part_is_a_load_error_that_names_the_place(part, path, detail):
    assert vars(load_error_of(part)) == {"path": f"messages[1].content[1]{path}", "detail": detail}


@pytest.mark.parametrize(("tag", "key"), [("tool_result", "parts"), ("search_result", "content")])
def test_a_part_that_holds_itself_is_a_load_error(tag, key):
    part = {"type": tag}
    part[key] = [part]
    assert str(load_error_of(part)) == f"messages[1].content[1].{key}[0].{key}[0].{key}: parts cannot nest this deep"


def test_only_messages_can_be_dumped():
    assert str(raised(TypeError, w.dump_messages, [w.user("a"), {}])) == "messages[1]: must be Message, not dict"
    assert str(raised(TypeError, w.dump_messages, w.user("a"))) == "messages: must be list, not Message"


STORED_CALL = {"type": "tool_call", "id": "toolu_1", "name": "echo", "args": {"message": "hi"}}


@pytest.mark.parametrize(
    ("event", "data"),
    [
        (w.ModelTextDelta("a", index=1), {"type": "text_delta", "text": "a", "index": 1}),
        (w.ModelReasoningDelta("a", "s"), {"type": "reasoning_delta", "text": "a", "signature": "s", "index": 0}),
        (
            w.ModelToolCallDelta(2, "a", "n", "{"),
            {"type": "tool_call_delta", "index": 2, "id": "a", "name": "n", "args": "{"},
        ),
        (w.ModelServerBlock(3, SEARCH), {"type": "server_block", "index": 3, "block": SEARCH}),
        (w.ModelToolCall(CALL), {"type": "tool_call", "call": STORED_CALL}),
    ],
)
def test_an_event_is_dumped_under_its_tag(event, data):
    assert w.dump_event(event) == data


def test_a_finish_is_dumped_whole_as_plain_json():
    given = {"message": w.assistant(CALL), "usage": w.Usage(1, 2, 3, 4, 5, 6, 7)}
    data = w.dump_event(w.ModelFinish(**SAMPLES[w.ModelFinish][1] | given))
    assert type(data["reason"]) is str
    assert data == {
        "type": "finish",
        "reason": "other",
        "raw": "new",
        "message": {"role": "assistant", "content": [STORED_CALL]},
        "text": "b",
        "tool_calls": [STORED_CALL],
        "cut_calls": [{"id": "a", "name": "n", "args": "{"}],
        "usage": SAMPLES[w.Usage][1],
        "notes": [{"rule": "seed-dropped", "path": "a", "detail": "b"}],
        "raw_usage": {"iterations": [{}]},
        "request_id": "req_1",
        "id": "msg_1",
        "model": "m",
        "stop_details": {"x": [1]},
        "container": "container_1",
        "extra": {"new": [1]},
    }


@pytest.mark.parametrize("kind", ["tool_use", "thinking", "image", "document"])
def test_a_history_in_the_apis_format_is_pointed_to_parse_request(kind):
    with pytest.raises(w.LoadError) as caught:
        w.load_messages([{"role": "assistant", "content": [{"type": kind}]}])
    assert caught.value.detail == (
        f"{kind!r} is a block of the API's, not a stored part; read such a history with parse_request"
    )


def test_nan_is_stored_as_json_and_loads_as_it_was():
    odd = {"type": "x", "n": math.nan}
    messages = [Message("user", [opaque(odd), TextPart("A", citations=[odd], extra=odd)], extra=odd)]
    assert load_messages(json.loads(json.dumps(dump_messages(messages), allow_nan=False))) == messages
    assert load_messages(
        json.loads('[{"role":"user","content":[{"type":"opaque","block":{"type":"x","n":NaN}}]}]')
    ) == [user(opaque(odd))]
    for event in (ModelServerBlock(0, odd), ModelFinish("stop", extra=odd, raw_usage=odd, stop_details=odd)):
        assert "NaN" in json.dumps(dump_event(event), allow_nan=False)
