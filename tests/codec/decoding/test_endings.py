"""How a reply ends: its reason, its fields, its usage, and what is left out of its message."""

import attrs
import pytest

import weft_codec as w
from tests.codec.decoding.wire import (
    COUNTS,
    FALLBACK,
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
    delta,
    ending,
    finish,
    fragment,
    reply,
    says,
    signs,
    start,
    thinks,
)
from weft_codec import Decoder, ModelRequest, Options, decode_message, dump_messages, encode, load_messages, user

OTHER_USE = USE | {"id": "toolu_2"}


def cut(args, id="toolu_1"):
    return w.CutCall(id, "echo", args)


def lost(index):
    return w.Note("server-call-cut", f"content[{index}]", "an unfinished server block was left out")


@pytest.mark.parametrize(
    ("raw", "reason"),
    [
        ("end_turn", "stop"),
        ("stop_sequence", "stop"),
        ("max_tokens", "max_tokens"),
        ("model_context_window_exceeded", "max_tokens"),
        ("pause_turn", "paused"),
        ("compaction", "paused"),
        ("not_yet_invented", "other"),
    ],
)
def test_a_stop_reason_is_mapped_and_kept_raw(raw, reason):
    expected = finish("a", reason=reason, raw=raw)
    assert decoded(reply(*block(0, TEXT, says("a")), reason=raw)) == [w.ModelTextDelta("a"), expected]


@pytest.mark.parametrize(("raw", "reason"), [("refusal", "refusal"), ("schema_enforcement_failed", "other")])
def test_a_refused_reply_has_an_empty_message_and_no_calls_but_keeps_its_text(raw, reason):
    blocks = [*block(0, THINKING, signs("s")), *block(1, TEXT, says("a")), *block(2, USE), *block(3, TEXT, says("b"))]
    assert decoded(reply(*blocks, reason=raw)) == [
        w.ModelReasoningDelta("", "s"),
        w.ModelTextDelta("a", index=1),
        fragment(2, ""),
        w.ModelTextDelta("b", index=3),
        finish(reason=reason, raw=raw, text="ab"),
    ]


@pytest.mark.parametrize("raw", ['{"a": "b', '{"a": 1}}', "[1]", "null", '"a"', '{"a": NaN}', '{"a": -Infinity}'])
def test_a_call_whose_arguments_are_no_json_object_is_cut_and_the_others_stay(raw):
    events = reply(*block(0, USE, argues(raw[:2]), argues(raw[2:])), *block(1, OTHER_USE), reason="tool_use")
    assert decoded(events) == [
        fragment(0, ""),
        fragment(0, raw[:2]),
        fragment(0, raw[2:]),
        fragment(1, "", "toolu_2"),
        w.ModelToolCall(call({}, "toolu_2")),
        finish(call({}, "toolu_2"), reason="tool_calls", cut_calls=[cut(raw)]),
    ]


def test_a_whole_call_whose_input_is_no_object_is_cut():
    assert w.decode_message(body(USE | {"input": [1]}), None) == finish(
        reason="other", raw="end_turn", cut_calls=[cut("[1]")]
    )


def test_a_call_closed_as_incomplete_is_cut_even_if_it_parses():
    events = reply(*block(0, USE, argues('{"a": 1}'), incomplete=True), reason="max_tokens")
    expected = finish(reason="max_tokens", cut_calls=[cut('{"a": 1}')])
    assert decoded(events) == [fragment(0, ""), fragment(0, '{"a": 1}'), expected]


@pytest.mark.parametrize("raw", ["max_tokens", "model_context_window_exceeded"])
def test_only_the_empty_last_call_of_a_max_tokens_reply_is_cut(raw):
    expected = finish("", call({}), reason="max_tokens", raw=raw, cut_calls=[cut("", "toolu_2")])
    events = reply(*block(0, TEXT), *block(1, USE), *block(2, OTHER_USE), reason=raw)
    assert decoded(events)[2:] == [w.ModelToolCall(call({})), expected]
    assert w.decode_message(body(TEXT, USE, OTHER_USE, reason=raw), None) == expected


@pytest.mark.parametrize(
    ("content", "parts"),
    [([], []), ([USE | {"input": {"a": 1}}], [call({"a": 1})]), ([USE, TEXT], [call({}), ""])],
)
def test_a_max_tokens_reply_keeps_its_whole_calls(content, parts):
    assert w.decode_message(body(*content, reason="max_tokens"), None) == finish(*parts, reason="max_tokens")


@pytest.mark.parametrize("fragments", [[], [" "]])
def test_a_call_without_arguments_is_whole_only_once_its_block_is_closed(fragments):
    *opened, closing = block(0, USE, *map(argues, fragments))
    assert decoded(reply(*opened, closing))[-1] == finish(call({}))
    assert decoded(reply(*opened))[-1] == finish(reason="other", raw="end_turn", cut_calls=[cut("".join(fragments))])


@pytest.mark.parametrize("closing", [{}, {"incomplete": True}])
def test_a_cut_server_call_is_left_out_with_a_note(closing):
    events = reply(*block(0, SEARCH), *block(1, SEARCH, argues('{"q'), **closing), reason="max_tokens")
    expected = finish(w.OpaquePart(SEARCH), reason="max_tokens", notes=[lost(1)])
    assert decoded(events) == [w.ModelServerBlock(0, SEARCH), expected]


@pytest.mark.parametrize(
    ("item", "streamed", "fields"),
    [
        ({"type": "incomplete_text", "text": "b"}, (TEXT, says("b")), {"text": "ab"}),
        ({"type": "incomplete_thinking", "thinking": "b"}, (THINKING, thinks("b")), {}),
        (
            {"type": "incomplete_tool_use", "tool_use_id": "toolu_1", "name": "echo", "partial_json": '{"a'},
            (USE, argues('{"a')),
            {"cut_calls": [cut('{"a')]},
        ),
        (
            {"type": "incomplete_server_tool_use", "tool_use_id": "s", "name": "web_search", "partial_json": "{"},
            (SEARCH, argues("{")),
            {"notes": [lost(1)]},
        ),
    ],
)
def test_an_incomplete_block_stays_out_of_the_message_streamed_or_not(item, streamed, fields):
    expected = finish("a", reason="max_tokens", **fields)
    events = reply(*block(0, TEXT, says("a")), *block(1, *streamed, incomplete=True), reason="max_tokens")
    assert decoded(events)[-1] == expected
    plain = body(TEXT | {"text": "a"}, reason="max_tokens", incomplete_content=[item])
    assert w.decode_message(plain, None) == expected


def test_a_fallback_takes_the_index_of_an_incomplete_block_and_names_the_model():
    declined = [*block(0, TEXT, says("a")), *block(1, TEXT, says("lost"), incomplete=True)]
    assert decoded(reply(*declined, *block(1, FALLBACK), *block(2, TEXT, says("b")))) == [
        w.ModelTextDelta("a", index=0),
        w.ModelTextDelta("lost", index=1),
        w.ModelServerBlock(1, FALLBACK),
        w.ModelTextDelta("b", index=2),
        finish("a", w.OpaquePart(FALLBACK), "b", model="claude-opus-5"),
    ]


def test_calls_before_the_last_fallback_are_cut():
    second = FALLBACK | {"to": {"model": "claude-opus-4-8"}}
    content = [USE | {"input": {"a": 1}}, FALLBACK, OTHER_USE, second, USE | {"id": "toolu_3"}]
    assert w.decode_message(body(*content, reason="tool_use"), None) == finish(
        w.OpaquePart(FALLBACK),
        w.OpaquePart(second),
        call({}, "toolu_3"),
        reason="tool_calls",
        model="claude-opus-4-8",
        cut_calls=[cut('{"a":1}'), cut("", "toolu_2")],
    )


def test_a_fallback_that_names_no_model_leaves_the_model_as_it_was():
    assert w.decode_message(body({"type": "fallback"}), None) == finish(w.OpaquePart({"type": "fallback"}))


def test_the_fields_of_the_reply_are_gathered_from_its_start_and_its_deltas():
    details, container = {"type": "refusal", "category": "cyber"}, {"id": "container_1", "expires_at": "soon"}
    first = {"type": "message_delta", "delta": {"stop_details": details, "container": container, "stop_sequence": "X"}}
    events = [begin(diagnostics={"a": 1}, future=1, unset=None), first, ending(future=2, diagnostics=None), STOP]
    extra = {"diagnostics": {"a": 1}, "future": 2, "container": container, "stop_sequence": "X"}
    assert decoded(events) == [finish(stop_details=details, container="container_1", extra=extra)]


def test_a_container_may_be_given_as_its_id():
    assert w.decode_message(body(container="container_1"), None).container == "container_1"


@pytest.mark.parametrize("rest", [{}, {"content": None, "usage": None}, {"id": 1, "model": [], "stop_details": "a"}])
def test_a_stop_reason_is_all_that_a_reply_needs(rest):
    expected = w.ModelFinish("stop", "end_turn", w.Usage(), w.assistant())
    assert w.decode_message({"stop_reason": "end_turn", **rest}, None) == expected


def test_the_finish_carries_the_request_id_that_was_set():
    decoder = w.Decoder(None)
    assert decoder.request_id is None
    decoder.request_id = "req_1"
    decoder.feed(begin(reason="end_turn"))
    assert decoder.end() == [finish(request_id="req_1")]


def test_input_tokens_include_cache_reads_and_writes():
    counts = {
        "input_tokens": 1,
        "output_tokens": 20,
        "cache_read_input_tokens": 300,
        "cache_creation_input_tokens": 4000,
        "cache_creation": {"ephemeral_1h_input_tokens": 1500, "ephemeral_5m_input_tokens": 2500},
        "output_tokens_details": {"thinking_tokens": 6},
        "server_tool_use": {"web_search_requests": 7, "web_fetch_requests": 8},
        "service_tier": "standard",
    }
    expected = finish(usage=w.Usage(4301, 20, 300, 4000, 1500, 6, 7), raw_usage=counts)
    assert w.decode_message(body(usage=counts), None) == expected


def test_counts_in_a_delta_overwrite_key_by_key():
    first = ending(None, usage={"output_tokens": 7, "cache_read_input_tokens": 100})
    second = ending(usage={"input_tokens": None, "output_tokens": 9, "cache_read_input_tokens": 0})
    raw = {"input_tokens": 10, "output_tokens": 9, "cache_read_input_tokens": 0}
    assert decoded([begin(), first, second, STOP]) == [finish(usage=w.Usage(10, 9), raw_usage=raw)]


def test_usage_adds_compaction_iterations_and_no_others():
    kinds = ["compaction", "message", "advisor_message", "fallback_message", "compaction"]
    spent = {"input_tokens": 100, "output_tokens": 20, "cache_read_input_tokens": 1000}
    counts = COUNTS | {"iterations": [{"type": kind, **spent} for kind in kinds]}
    assert w.decode_message(body(usage=counts), None) == finish(usage=w.Usage(2210, 45, 2000), raw_usage=counts)


@pytest.mark.parametrize("junk", ["three", 1.5, True, [1], {"type": "compaction"}])
def test_a_count_that_is_no_integer_counts_as_zero_and_stays_raw(junk):
    counts = dict.fromkeys(["input_tokens", "output_tokens", "cache_creation", "iterations"], junk)
    assert w.decode_message(body(usage=counts), None) == finish(usage=w.Usage(), raw_usage=counts)


def test_structured_output_is_parsed_from_its_fragments():
    events = reply(*block(0, THINKING, signs("s")), start(1, TEXT), delta(1, says('{"a": [')), delta(1, says("1]}")))
    assert decoded(events)[-1].parsed() == {"a": [1]}


def test_a_call_whose_arguments_came_only_in_an_unknown_delta_is_cut():
    *_, finish = w.decode(
        [
            {"type": "message_start", "message": {"stop_reason": "tool_use"}},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "id": "a", "name": "rm"}},
            {"type": "content_block_delta", "index": 0, "delta": {"type": "input_yaml_delta", "yaml": "path: a"}},
            {"type": "content_block_stop", "index": 0},
        ],
        None,
    )
    assert (finish.tool_calls, finish.cut_calls) == ((), (w.CutCall("a", "rm", ""),))


def test_an_empty_last_call_is_cut_alike_whether_or_not_its_braces_came():
    start = {"type": "tool_use", "id": "a", "name": "ls"}
    *_, finish = w.decode(
        [
            {"type": "message_start", "message": {"stop_reason": "max_tokens"}},
            {"type": "content_block_start", "index": 0, "content_block": start},
            {"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": "{}"}},
        ],
        None,
    )
    assert finish.cut_calls == (w.CutCall("a", "ls", ""),)


def test_each_block_that_comes_whole_gives_its_event_and_a_file_stays_opaque():
    image = {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}}
    message = {"content": [image, {"type": "text", "text": "Hi"}], "stop_reason": "end_turn"}
    *events, finish = w.decode([{"type": "message_start", "message": message}], None)
    assert events == [w.ModelServerBlock(0, image), w.ModelTextDelta("Hi", index=1)]
    assert finish.message == w.assistant(w.OpaquePart(image), "Hi")


@pytest.mark.parametrize("raw", ["end_turn", "tool_use", "pause_turn", "max_tokens", "something_new"])
def test_a_reply_that_ended_early_has_a_mark_that_is_stored_but_neither_compared_nor_sent(raw):
    call = {"type": "tool_use", "id": "toolu_1", "name": "look", "input": {"a": 1}}
    message = decode_message({"content": [call, {"type": "text", "text": "Hi"}], "stop_reason": raw}, None).message
    [loaded] = load_messages(dump_messages([message]))
    assert (message.interrupted, loaded.interrupted) == (raw in ("max_tokens", "something_new"),) * 2
    assert message == attrs.evolve(message, interrupted=False)
    assert "interrupted" not in str(encode(ModelRequest([user("Hi"), message, user("And?")]), Options("m")).body)


def test_so_has_a_reply_so_far():
    assert Decoder(None).partial.message.interrupted


@pytest.mark.parametrize("count", [3.0, "3", "3.0"])
def test_a_count_may_be_spelled_as_a_float_or_as_text(count):
    usage = {"input_tokens": count, "output_tokens": count, "cache_read_input_tokens": count}
    assert w.decode_message(body(usage=usage), None).usage == w.Usage(6, 3, 3)


def test_end_turn_after_a_half_written_call_is_no_stop_unless_another_model_took_over():
    half = [start(0, USE), delta(0, {"type": "input_json_delta", "partial_json": '{"a'})]
    ended = decoded(reply(*half))[-1]
    assert (ended.reason, ended.raw, ended.message.interrupted) == ("other", "end_turn", True)
    assert decoded(reply(*half, *block(1, {"type": "fallback"}), *block(2, TEXT, says("Hi"))))[-1].reason == "stop"
