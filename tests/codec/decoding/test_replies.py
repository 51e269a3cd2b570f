"""`encode_reply` and `reply_events`: the API's side of a reply."""

import copy
from types import MappingProxyType

import anthropic
import pytest

import weft_codec as w
from tests.codec.decoding.wire import (
    COUNTS,
    FOUND,
    SEARCH,
    STOP,
    TEXT,
    THINKING,
    USE,
    argues,
    begin,
    block,
    body,
    call,
    decoded,
    ending,
    finish,
    says,
    signs,
    thinks,
)
from tests.codec.values.samples import nested, raised

CITATIONS = [{"type": "char_location", "cited_text": word} for word in ("one", "two")]
REDACTED = {"type": "redacted_thinking", "data": "a long secret"}
MCP = {"type": "mcp_tool_use", "id": "mcptoolu_1", "name": "n", "server_name": "s", "input": {}}
CUT = {"type": "incomplete_tool_use", "tool_use_id": "toolu_1", "name": "echo", "partial_json": '{"a": "bcd'}
UNFINISHED = {"type": "incomplete_text", "text": "b"}
CUT_CALL = w.CutCall("toolu_1", "echo", '{"a": "bcd')
DETAILS = {"type": "refusal", "category": "cyber"}
CONTAINER = {"id": "container_1", "expires_at": "2026-01-02T03:04:05Z"}

PAIRS = [
    (finish(), body()),
    (
        finish(w.ReasoningPart("a", "s"), w.TextPart("b", citations=CITATIONS), w.OpaquePart(FOUND), call({"c": 1})),
        body(
            {"type": "thinking", "thinking": "a", "signature": "s"},
            {"type": "text", "text": "b", "citations": CITATIONS},
            FOUND,
            USE | {"input": {"c": 1}},
        ),
    ),
    (finish(w.OpaquePart(SEARCH), reason="paused"), body(SEARCH, reason="pause_turn")),
    (
        finish("a", reason="max_tokens", text="ab"),
        body(TEXT | {"text": "a"}, reason="max_tokens", incomplete_content=[UNFINISHED]),
    ),
    (finish(reason="other", raw="end_turn", cut_calls=[CUT_CALL, CUT_CALL]), body(incomplete_content=[CUT, CUT])),
    (
        finish(reason="refusal", text="b", stop_details=DETAILS),
        body(reason="refusal", incomplete_content=[UNFINISHED], stop_details=DETAILS),
    ),
    (
        finish(raw="stop_sequence", container="container_1", extra={"stop_sequence": "END", "container": CONTAINER}),
        body(reason="stop_sequence", stop_sequence="END", container=CONTAINER),
    ),
]


FIRST_COUNTS = {"input_tokens": 10, "output_tokens": 1}


@pytest.mark.parametrize(("value", "plain"), PAIRS)
def test_a_finish_becomes_the_body_that_decodes_to_it_streamed_or_not(value, plain):
    assert w.encode_reply(value) == plain
    assert w.decode_message(plain, None) == decoded(w.reply_events(plain))[-1] == value


def test_a_container_id_becomes_a_container():
    assert w.encode_reply(finish(container="container_1")) == body(container={"id": "container_1"})


def test_text_that_does_not_extend_the_message_is_not_sent():
    assert w.encode_reply(finish("a", text="other")) == body(TEXT | {"text": "a"})


def test_a_usage_built_by_hand_becomes_counts_that_the_sdk_accepts():
    usage = w.Usage(4301, 20, 300, 4000, 1500, 6, 7)
    plain = w.encode_reply(w.ModelFinish("stop", usage=usage))
    assert plain["usage"] == {
        "input_tokens": 1,
        "output_tokens": 20,
        "cache_read_input_tokens": 300,
        "cache_creation_input_tokens": 4000,
        "cache_creation": {"ephemeral_1h_input_tokens": 1500, "ephemeral_5m_input_tokens": 2500},
        "output_tokens_details": {"thinking_tokens": 6},
        "server_tool_use": {"web_search_requests": 7, "web_fetch_requests": 0},
    }
    assert w.decode_message(anthropic.types.Message.model_validate(plain), None).usage == usage


def framed(*events):
    return [begin(usage=FIRST_COUNTS), *events, ending(usage=COUNTS), STOP]


@pytest.mark.parametrize(
    ("content", "opening", "changes"),
    [
        (TEXT, TEXT, []),
        (TEXT | {"text": "12345678"}, TEXT, [says("12345678")]),
        (TEXT | {"text": "123456789", "citations": None}, TEXT | {"citations": None}, [says("12345678"), says("9")]),
        (
            TEXT | {"text": "a", "citations": CITATIONS},
            TEXT | {"citations": []},
            [*({"type": "citations_delta", "citation": citation} for citation in CITATIONS), says("a")],
        ),
        (THINKING | {"thinking": "a"}, THINKING, [thinks("a")]),
        (
            THINKING | {"thinking": "123456789", "signature": "a long signature"},
            THINKING,
            [thinks("12345678"), thinks("9"), signs("a long signature")],
        ),
        (USE, USE, []),
        (USE | {"input": {"b": "é", "a": 1}}, USE, [argues('{"b":"é"'), argues(',"a":1}')]),
        (SEARCH | {"input": {"a": 1}}, SEARCH, [argues('{"a":1}')]),
        (MCP | {"input": {"a": 1}}, MCP, [argues('{"a":1}')]),
        *(
            (whole, whole, [])
            for whole in (REDACTED, FOUND, {"type": "future", "text": "a", "signature": "s", "citations": CITATIONS})
        ),
    ],
)
def test_a_block_is_streamed_as_the_api_streams_it(content, opening, changes):
    assert w.reply_events(body(FOUND, content)) == framed(*block(0, FOUND), *block(1, opening, *changes))


@pytest.mark.parametrize(
    ("item", "opening", "changes"),
    [(UNFINISHED, TEXT, [says("b")]), (CUT, USE, [argues('{"a": "b'), argues("cd")])],
)
def test_incomplete_content_is_streamed_last_and_closed_as_incomplete(item, opening, changes):
    expected = framed(*block(0, FOUND), *block(1, opening, *changes, incomplete=True))
    assert w.reply_events(body(FOUND, incomplete_content=[item])) == expected


def test_what_is_known_only_at_the_end_comes_in_the_delta():
    late = {"stop_reason": "refusal", "stop_sequence": "END", "stop_details": DETAILS, "container": CONTAINER}
    expected = [begin(usage=FIRST_COUNTS, future=1), {"type": "message_delta", "delta": late, "usage": COUNTS}, STOP]
    assert w.reply_events(body(future=1, **late)) == expected


def test_a_bare_body_still_has_the_fields_that_the_sdk_reads():
    assert w.reply_events(MappingProxyType({"stop_reason": "end_turn"})) == [
        {"type": "message_start", "message": {"content": [], "stop_reason": None, "stop_sequence": None}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 0}},
        STOP,
    ]


def test_events_share_nothing_with_the_body_or_with_each_other():
    plain = copy.deepcopy(body(FOUND))
    events = w.reply_events(plain)
    events[0]["message"]["usage"].clear()
    events[1]["content_block"]["content"].append(1)
    assert (plain, events[-2]["usage"]) == (body(FOUND), COUNTS)


def test_arguments_of_the_greatest_depth_can_be_streamed():
    deepest = finish(call(nested(128)))
    assert decoded(w.reply_events(w.encode_reply(deepest)))[-1] == deepest


def test_a_body_that_is_not_json_is_named():
    error = raised(TypeError, w.reply_events, body(TEXT | {"text": b""}))
    assert str(error) == "body.content[0].text: must be JSON data, not bytes"


def test_a_changed_usage_wins_over_the_raw_counts_that_it_came_with():
    assert w.decode_message(w.encode_reply(finish(usage=w.Usage(9, 8))), None).usage == w.Usage(9, 8)


@pytest.mark.parametrize("key", ["content", "incomplete_content"])
def test_a_block_that_is_no_object_is_named(key):
    assert str(raised(w.LoadError, w.reply_events, {key: [TEXT, 1]})) == f"{key}[1]: must be an object, not int"
