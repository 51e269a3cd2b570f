"""What must not vanish in silence, and what must not exhaust the memory."""

import json
import math
import tracemalloc

import pytest

from tests.codec.encoding.support import (
    FOUND,
    HI,
    HI_JSON,
    SEARCH,
    ask,
    assistant_json,
    call,
    call_json,
    call_line,
    opaque,
    refusal,
    result,
    result_json,
    sent,
    user_json,
)
from weft_codec import (
    Message,
    ModelFinish,
    ModelServerBlock,
    SearchResultPart,
    ServerTool,
    TextPart,
    Tool,
    assistant,
    dump_event,
    dump_messages,
    lint,
    load_messages,
    tool_results,
    user,
)

BIG = {"type": "x", "a": "x" * 1_000_000}


def peak(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "build",
    [
        lambda: ask(user(*[TextPart("A", citations=[BIG])] * 2000)),
        lambda: ask(user(*[TextPart("A", extra=BIG)] * 2000)),
        lambda: ask(user(*[SearchResultPart("s", "t", BIG["a"])] * 2000)),
        lambda: ask(tool_results(result("a", [SearchResultPart(BIG["a"], "t", "p")] * 2000))),
        lambda: ask(*[Message("user", "A", extra=BIG)] * 2000),
        lambda: ask(tools=[Tool("a", "", BIG)] * 2000),
        lambda: ask(tools=[ServerTool(BIG)] * 2000),
    ],
)
def test_one_large_value_many_times_over_is_refused_before_it_fills_the_memory(build):
    request = build()
    error, used = peak(lambda: refusal(request))
    assert (error[1], used < 150_000_000) == ("request-too-large", True)


def test_a_long_key_over_many_children_is_linted_in_little_memory():
    schema = {"type": "object", "properties": {"k" * 40_000: {"anyOf": [True] * 5000}}}
    body = {"max_tokens": 1, "messages": [HI_JSON], "tools": [{"name": "a", "strict": True, "input_schema": schema}]}
    findings, used = peak(lambda: lint(body))
    assert (len(findings) > 5000, used < 20_000_000) == (True, True)


def test_a_messages_extra_goes_with_its_placeholder_and_its_results():
    assert sent(ask(Message("user", [], extra={"a": 1})))[0]["messages"] == [{**user_json("(empty message)"), "a": 1}]
    first, second = Message("tool", result("a"), extra={"a": 1}), Message("tool", result("b"), extra={"b": 2})
    body, _, notes = sent(ask(HI, assistant(call("a"), call("b")), user("Wait"), first, second))
    assert body["messages"][2:] == [{**user_json(result_json("a"), result_json("b")), "a": 1}, user_json("Wait")]
    assert notes[-1][:2] == ("message-empty", "messages[4]")


def test_an_earlier_server_result_answers_no_later_call():
    body, _, notes = sent(ask(HI, assistant(opaque(SEARCH), opaque(FOUND)), HI, assistant("So", opaque(SEARCH)), HI))
    assert (body["messages"][3], notes[-1][0]) == (assistant_json("So", call_line()), "server-call-unpaired")


def test_a_file_without_a_source_is_refused():
    assert refusal(ask(user(opaque({"type": "image"}))))[1:] == (
        "request-shape",
        "messages[0].content[0]",
        "a file needs a source",
    )


def test_an_empty_turn_stays_between_the_users_words_and_a_running_calls_result():
    begun = result("a", extra={"status": "running"})
    body = sent(ask(assistant(call("a")), user(begun, "Wait"), assistant(), tool_results(result("a"))))[0]
    assert body["messages"][::2] == [assistant_json(call_json("a")), assistant_json("(empty message)")]


def test_nan_is_stored_as_json_and_loads_as_it_was():
    odd = {"type": "x", "n": math.nan}
    messages = [Message("user", [opaque(odd), TextPart("A", citations=[odd], extra=odd)], extra=odd)]
    assert load_messages(json.loads(json.dumps(dump_messages(messages), allow_nan=False))) == messages
    assert load_messages(
        json.loads('[{"role":"user","content":[{"type":"opaque","block":{"type":"x","n":NaN}}]}]')
    ) == [user(opaque(odd))]
    for event in (ModelServerBlock(0, odd), ModelFinish("stop", extra=odd, raw_usage=odd, stop_details=odd)):
        assert "NaN" in json.dumps(dump_event(event), allow_nan=False)


@pytest.mark.parametrize("text", ["\0", "\0file", "A"])
@pytest.mark.parametrize("data", ["QUJD" * 2000, "QUJD" * 2000 + '"\\'])
def test_the_quick_ways_to_write_json_give_the_same_bytes(text, data):
    from weft_codec._json import canonical, compact, written, written_each

    values = [{"content": [{"z": text, "source": {"data": data}}, {"source": {"data": data[4:]}}]}, [1, text, 2]]
    assert written_each(values) == [written(value) for value in values] == [compact(value).encode() for value in values]
    assert written(values, canonical) == canonical(values).encode()
