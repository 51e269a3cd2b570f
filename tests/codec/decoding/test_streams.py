"""A sound stream: what each event gives at once, and what the reply comes to."""

import copy

import pytest

import weft_codec as w
from tests.codec.decoding.wire import (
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
    delta,
    ending,
    finish,
    fragment,
    reply,
    says,
    signs,
    start,
    stop,
    thinks,
)

CITED = [{"type": "char_location", "cited_text": word} for word in ("one", "two", "three")]


def cites(citation):
    return {"type": "citations_delta", "citation": citation}


def test_each_event_gives_its_own_at_once_and_calls_wait_for_the_end():
    search, echo = SEARCH | {"input": {"query": "q"}}, call({"a": 1})
    parts = [w.ReasoningPart("Let me see", "sig"), w.OpaquePart(search), w.OpaquePart(FOUND), "Hello", echo]
    script = [
        (begin(), []),
        (start(0, THINKING), []),
        (delta(0, thinks("Let me")), [w.ModelReasoningDelta("Let me", "", index=0)]),
        (delta(0, thinks(" see")), [w.ModelReasoningDelta(" see", "", index=0)]),
        (delta(0, signs("sig")), [w.ModelReasoningDelta("", "sig", index=0)]),
        (stop(0), []),
        (start(1, SEARCH), []),
        (delta(1, argues('{"query"')), []),
        (delta(1, argues(': "q"}')), []),
        (stop(1), [w.ModelServerBlock(1, search)]),
        (start(2, FOUND), []),
        (stop(2), [w.ModelServerBlock(2, FOUND)]),
        (start(3, TEXT), []),
        (delta(3, says("Hel")), [w.ModelTextDelta("Hel", index=3)]),
        (delta(3, says("")), []),
        (delta(3, says("lo")), [w.ModelTextDelta("lo", index=3)]),
        (stop(3, incomplete=False), []),
        (start(4, USE), [fragment(4, "")]),
        (delta(4, argues("")), []),
        (delta(4, argues('{"a"')), [fragment(4, '{"a"')]),
        (delta(4, argues(": 1}")), [fragment(4, ": 1}")]),
        (stop(4), []),
        (ending("tool_use"), []),
        (STOP, [w.ModelToolCall(echo), finish(*parts, reason="tool_calls")]),
    ]
    decoder = w.Decoder(None)
    assert [(event, decoder.feed(event)) for event, _ in script] == script
    assert decoder.end() == decoder.end() == []


def test_the_end_of_input_after_the_stop_reason_completes_the_reply():
    decoder = w.Decoder(None)
    for event in (begin(), *block(0, USE), ending("tool_use")):
        decoder.feed(event)
    assert decoder.end() == [w.ModelToolCall(call({})), finish(call({}), reason="tool_calls")]
    assert decoder.end() == []


def test_decode_reads_no_further_than_it_is_asked_to():
    source = iter(reply(*block(0, TEXT, says("a"), says("b"))))
    assert next(w.decode(source, None)) == w.ModelTextDelta("a")
    assert next(source) == delta(0, says("b"))


def test_interleaved_calls_come_whole_in_block_order():
    opened = [start(0, USE), start(1, USE | {"id": "toolu_2"}), delta(0, argues('{"a":')), delta(1, argues('{"b":2}'))]
    calls = [call({"a": 1}), call({"b": 2}, "toolu_2")]
    assert decoded(reply(*opened, stop(1), delta(0, argues("1}")), stop(0), reason="tool_use")) == [
        fragment(0, ""),
        fragment(1, "", "toolu_2"),
        fragment(0, '{"a":'),
        fragment(1, '{"b":2}', "toolu_2"),
        fragment(0, "1}"),
        *map(w.ModelToolCall, calls),
        finish(*calls, reason="tool_calls"),
    ]


WHOLE = [
    ({"type": "text", "text": "a"}, [w.ModelTextDelta("a", index=1)], w.TextPart("a")),
    (TEXT, [], w.TextPart("")),
    (THINKING | {"thinking": "a"}, [w.ModelReasoningDelta("a", index=1)], w.ReasoningPart("a")),
    (THINKING | {"signature": "s"}, [w.ModelReasoningDelta("", "s", index=1)], w.ReasoningPart("", "s")),
    ({"type": "thinking"}, [], w.ReasoningPart("")),
    ({"type": "redacted_thinking", "data": "d"}, [], w.RedactedReasoningPart("d")),
    (USE | {"input": {"é": 1}}, [fragment(1, '{"é":1}'), w.ModelToolCall(call({"é": 1}))], call({"é": 1})),
    (USE | {"input": '{"a": 1}'}, [fragment(1, '{"a": 1}'), w.ModelToolCall(call({"a": 1}))], call({"a": 1})),
    (USE | {"input": None}, [fragment(1, ""), w.ModelToolCall(call({}))], call({})),
    (FOUND, [w.ModelServerBlock(1, FOUND)], w.OpaquePart(FOUND)),
]


@pytest.mark.parametrize(("content", "live", "part"), WHOLE)
def test_content_may_come_whole_with_its_block_or_with_the_message(content, live, part):
    expected = [*live, finish("", part)]
    assert decoded(reply(*block(0, TEXT), *block(1, content))) == expected
    assert decoded([begin(TEXT, content), ending(), STOP]) == expected
    assert decoded([begin(TEXT, content, reason="end_turn")]) == expected
    assert w.decode_message(body(TEXT, content), None) == expected[-1]


def test_deltas_extend_the_text_of_the_start_and_replace_its_signature_and_input():
    thinking = block(0, {"type": "thinking", "thinking": "a", "signature": "old"}, thinks("b"), signs("new"))
    text, use = block(1, TEXT | {"text": "c"}, says("d")), block(2, USE | {"input": {"old": 1}}, argues('{"new": 2}'))
    assert decoded(reply(*thinking, *text, *use))[-1] == finish(w.ReasoningPart("ab", "new"), "cd", call({"new": 2}))


def test_indexes_may_skip():
    assert decoded(reply(*block(3, TEXT, says("a")), *block(9, THINKING, thinks("b"), signs("s")))) == [
        w.ModelTextDelta("a", index=3),
        w.ModelReasoningDelta("b", index=9),
        w.ModelReasoningDelta("", "s", index=9),
        finish("a", w.ReasoningPart("b", "s")),
    ]


def test_blocks_left_open_are_closed_by_the_end_of_the_reply():
    events = reply(start(0, FOUND), start(1, TEXT | {"text": "a"}), start(2, USE), delta(2, argues("{}")))
    assert decoded(events)[-3:] == [
        w.ModelServerBlock(0, FOUND),
        w.ModelToolCall(call({})),
        finish(w.OpaquePart(FOUND), "a", call({})),
    ]


@pytest.mark.parametrize(("opening", "kept"), [(None, CITED[1:]), ([], CITED[1:]), (CITED[:1], CITED)])
def test_citations_are_gathered_on_their_text(opening, kept):
    events = reply(*block(0, TEXT | {"citations": opening}, cites(CITED[1]), says("a"), cites(CITED[2])))
    assert decoded(events) == [w.ModelTextDelta("a"), finish(w.TextPart("a", citations=kept))]


@pytest.mark.parametrize(
    ("changes", "fields"),
    [
        ([{"content": "sum"}, {"content": "mary"}], {"content": "summary"}),
        ([{"content": "a", "encrypted_content": "e"}], {"content": "a", "encrypted_content": "e"}),
        ([{"encrypted_content": "old"}, {"encrypted_content": "new"}], {"encrypted_content": "new"}),
        ([{"content": None}], {}),
    ],
)
def test_a_compaction_is_built_from_its_deltas(changes, fields):
    empty = {"type": "compaction", "content": None}
    events = reply(*block(0, empty, *({"type": "compaction_delta"} | change for change in changes)))
    assert decoded(events) == [w.ModelServerBlock(0, empty | fields), finish(w.OpaquePart(empty | fields))]


def test_the_halves_of_a_character_are_joined_across_deltas():
    text = block(0, TEXT, says("a\ud83d"), says("\ude00\ud83d"))
    use = block(1, USE, argues('{"a": "\ud83d'), argues("\ude00\\ud8"), argues('3d\\ude00"}'))
    expected = finish("a😀\ud83d", call({"a": "😀😀"}))
    result = decoded(reply(*text, *use))[-1]
    assert (result, result.tool_calls[0].args) == (expected, {"a": "😀😀"})


@pytest.mark.parametrize("unknown", [{"type": "ping"}, {"type": "future", "index": 0}, {}, {"type": ["ping"]}])
def test_an_unknown_event_is_skipped_wherever_it_comes(unknown):
    events = [event for known in reply(*block(0, TEXT, says("a"))) for event in (unknown, known, unknown)]
    assert decoded(events) == [w.ModelTextDelta("a"), finish("a")]


def test_unknown_fields_of_a_block_are_kept():
    extra = {"future": {"a": None}}
    blocks = [TEXT, THINKING, {"type": "redacted_thinking", "data": "d"}, USE]
    assert w.decode_message(body(*(content | extra for content in blocks)), None) == finish(
        w.TextPart("", extra=extra),
        w.ReasoningPart("", extra=extra),
        w.RedactedReasoningPart("d", extra=extra),
        w.ToolCallPart("toolu_1", "echo", {}, extra=extra),
    )


def test_an_unknown_block_takes_known_deltas_without_showing_them():
    whole = {"type": "future", "text": "ab", "input": {"c": 1}}
    events = reply(*block(0, {"type": "future", "text": "a"}, says("b"), argues('{"c": 1}')))
    assert decoded(events) == [w.ModelServerBlock(0, whole), finish(w.OpaquePart(whole))]


@pytest.mark.parametrize(
    ("kind", "quoted"),
    [("future_delta", "future_delta"), ("compaction_delta", "compaction_delta"), ("x" * 81, "x" * 80)],
)
def test_an_unknown_delta_gives_one_note_for_its_block(kind, quoted):
    events = reply(*block(2, TEXT, {"type": kind}, says("a"), {"type": kind, "content": "b"}))
    note = w.Note("unknown-delta", "content[2]", f"a delta of type '{quoted}' was skipped")
    assert decoded(events) == [w.ModelTextDelta("a", index=2), finish("a", notes=[note])]


def test_an_unknown_delta_leaves_a_compaction_alone():
    compaction = {"type": "compaction", "content": "a"}
    result = decoded(reply(*block(0, compaction, {"type": "future_delta", "content": "b"})))[-1]
    assert result.message == w.assistant(w.OpaquePart(compaction))


def test_events_are_neither_changed_nor_held():
    compaction = block(1, {"type": "compaction"}, {"type": "compaction_delta", "encrypted_content": "e"})
    events = copy.deepcopy(reply(*block(0, TEXT | {"citations": CITED[:1]}, cites(CITED[1])), *compaction))
    before = copy.deepcopy(events)
    expected = decoded(events)[-1]
    assert events == before
    decoder = w.Decoder(None)
    for event in events[:3]:
        decoder.feed(event)
    events[0]["message"]["usage"].clear()
    events[1]["content_block"]["citations"].clear()
    events[2]["delta"]["citation"].clear()
    assert [decoder.feed(event) for event in events[3:]][-1] == [expected]


def test_the_partial_reply_grows_and_never_holds_a_call():
    decoder = w.Decoder(None)
    assert decoder.partial == w.PartialReply(w.assistant(), w.Usage())
    thought, search = w.ReasoningPart("a", "s"), w.OpaquePart(SEARCH)
    script = [
        ([begin()], []),
        ([start(0, THINKING), delta(0, thinks("a"))], [w.ReasoningPart("a")]),
        ([delta(0, signs("s"))], [w.ReasoningPart("a")]),
        ([stop(0), start(1, SEARCH)], [thought]),
        ([stop(1), start(2, USE), delta(2, argues("{}"))], [thought, search]),
        ([stop(2), start(3, TEXT | {"text": "b"}), delta(3, says("c"))], [thought, search, "bc"]),
        ([stop(3, incomplete=True), *block(3, THINKING, thinks("d"), incomplete=True)], [thought, search]),
        ([*block(3, TEXT, says("e")), ending("tool_use"), STOP], [thought, search, "e"]),
    ]
    for events, parts in script:
        for event in events:
            decoder.feed(event)
        assert decoder.partial == w.PartialReply(w.assistant(*parts), w.Usage(10, 5))
