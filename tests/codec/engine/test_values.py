"""How messages and their parts become the API's JSON."""

import json

import pytest

from tests.codec.rules.support import (
    HAIKU_4_5,
    HI,
    HI_JSON,
    PDF_BLOCK,
    PNG,
    PNG_BLOCK,
    SEARCH,
    SONNET_4_6,
    UNKNOWN,
    ask,
    assert_in_every_mode,
    assert_refused,
    assistant_json,
    at,
    blank,
    call,
    call_json,
    opaque,
    result,
    result_json,
    sends,
    text,
    thought_json,
    user_json,
)
from weft_codec import (
    EncodeError,
    FilePart,
    Message,
    ModelRequest,
    Options,
    ReasoningPart,
    RedactedReasoningPart,
    TextPart,
    ToolCallPart,
    ToolResultPart,
    assistant,
    encode,
    tool_results,
    user,
)


def test_the_smallest_request_has_a_model_a_default_limit_and_its_message():
    encoded = encode(ModelRequest([user("Hi")]), Options("claude-sonnet-4-6"))
    assert json.dumps(encoded.body) == (
        '{"model": "claude-sonnet-4-6", "max_tokens": 4096, '
        '"messages": [{"role": "user", "content": [{"type": "text", "text": "Hi"}]}]}'
    )
    assert (encoded.headers, encoded.notes) == ({}, ())


def test_a_tool_message_is_one_user_message_with_a_block_for_each_result():
    calls = assistant(ReasoningPart("Two.", "sig"), "On it.", ToolCallPart("a", "add", {"x": 1}), call("b"))
    answers = tool_results(ToolResultPart("a", "2", name="add"), ToolResultPart("b", "Failed.", True))
    expected = sends(
        {"role": "user", "content": [{"type": "text", "text": "Hi"}]},
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Two.", "signature": "sig"},
                {"type": "text", "text": "On it."},
                {"type": "tool_use", "id": "a", "name": "add", "input": {"x": 1}},
                {"type": "tool_use", "id": "b", "name": "echo", "input": {}},
            ],
        },
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "2"}]},
                {
                    "type": "tool_result",
                    "tool_use_id": "b",
                    "content": [{"type": "text", "text": "Failed."}],
                    "is_error": True,
                },
            ],
        },
    )
    assert_in_every_mode(ask(HI, calls, answers), expected)


def test_fields_without_a_name_are_sent_but_never_replace_the_named_ones():
    extra = {"type": "other", "new": 1}
    reply = [
        ReasoningPart("Hmm.", "s", extra=extra),
        RedactedReasoningPart("d", extra=extra),
        TextPart("a", extra=extra),
    ]
    request = ask(Message("user", "Hi", extra={"role": "x", "content": "y", "new": 2}), assistant(*reply), HI)
    expected = assistant_json(
        {**thought_json("s"), "new": 1}, {"type": "redacted_thinking", "data": "d", "new": 1}, text("a", new=1)
    )
    assert_in_every_mode(request, sends({**HI_JSON, "new": 2}, expected, HI_JSON))


def test_an_opaque_block_of_a_known_kind_meets_the_same_rules():
    answer = opaque({"type": "tool_result", "tool_use_id": "a", "content": "ok"})
    request = ask(HI, assistant(opaque(text("")), opaque(call_json("a"))), user(answer))
    expected = sends(
        HI_JSON, assistant_json(call_json("a")), user_json(result_json("a")), notes=[blank("text-empty", at(1, 0))]
    )
    assert_in_every_mode(request, expected)


def test_a_malformed_opaque_block_of_a_known_kind_is_refused():
    error = EncodeError, "request-shape", at(0, 1), "malformed block: TextPart.text: must be str, not int"
    assert_refused(ask(user("a", opaque({"type": "text", "text": 5}))), error, off=None)


FETCHED = {"type": "web_fetch_tool_result", "tool_use_id": SEARCH["id"], "content": {"content": PDF_BLOCK}}
ACCEPTED = {
    "consecutive messages of one role": (
        [HI, HI, assistant("a"), assistant("b"), HI],
        [HI_JSON, HI_JSON, assistant_json("a"), assistant_json("b"), HI_JSON],
    ),
    "an assistant message first": ([assistant("a"), HI], [assistant_json("a"), HI_JSON]),
    "a call of an undeclared tool, with another provider's id": (
        [HI, assistant(call("call_A-9", "no.such tool")), tool_results(result("call_A-9"))],
        [HI_JSON, assistant_json(call_json("call_A-9", "no.such tool")), user_json(result_json("call_A-9"))],
    ),
    "null fields": (
        [user(opaque(text("a", citations=None, cache_control=None)))],
        [user_json(text("a", citations=None, cache_control=None))],
    ),
    "signed thinking with empty text, after text": (
        [HI, assistant("a", ReasoningPart("", "s"), "b"), HI],
        [HI_JSON, assistant_json("a", {"type": "thinking", "thinking": "", "signature": "s"}, "b"), HI_JSON],
    ),
    "a block of an unknown kind": (
        [user(opaque({"type": "new", "text": "", "content": 1}))],
        [user_json({"type": "new", "text": "", "content": 1})],
    ),
    "a document inside a fetched page": (
        [HI, assistant(opaque(SEARCH), opaque(FETCHED)), HI],
        [HI_JSON, assistant_json(SEARCH, FETCHED), HI_JSON],
    ),
}


@pytest.mark.parametrize("model", [HAIKU_4_5, "claude-fable-5-2", UNKNOWN])
@pytest.mark.parametrize(("messages", "expected"), ACCEPTED.values(), ids=ACCEPTED)
def test_what_the_api_accepts_is_not_repaired(messages, expected, model):
    assert_in_every_mode(ask(*messages, tools=[]), sends(*expected), model)


def test_encode_names_an_argument_of_the_wrong_type():
    with pytest.raises(TypeError, match=r"^request: must be ModelRequest, not list$"):
        encode([HI], Options(SONNET_4_6))
    with pytest.raises(TypeError, match=r"^options: must be Options, not str$"):
        encode(ask(), SONNET_4_6)


@pytest.mark.parametrize("text", ["\0", "\0file", "A"])
@pytest.mark.parametrize("data", ["QUJD" * 2000, "QUJD" * 2000 + '"\\'])
def test_the_quick_ways_to_write_json_give_the_same_bytes(text, data):
    from weft_codec._json import canonical, compact, written, written_each

    values = [{"content": [{"z": text, "source": {"data": data}}, {"source": {"data": data[4:]}}]}, [1, text, 2]]
    assert written_each(values) == [written(value) for value in values] == [compact(value).encode() for value in values]
    assert written(values, canonical) == canonical(values).encode()


ONE_CALL = HI, assistant(call("a"))
ONE_CALL_JSON = HI_JSON, assistant_json(call_json("a"))
IMAGE = FilePart("image/png", data=PNG)


@pytest.mark.parametrize(
    ("content", "expected", "fields"),
    [
        (["a", IMAGE], ["a", PNG_BLOCK], {}),
        ([opaque({"type": "new", "x": 1})], [{"type": "new", "x": 1}], {}),
        (["a", "b"], ["a", "b"], {"is_error": True}),
    ],
)
def test_a_result_holds_its_parts_in_order(content, expected, fields):
    request = ask(*ONE_CALL, user(result("a", content, **fields), "Go."))
    assert_in_every_mode(request, sends(*ONE_CALL_JSON, user_json(result_json("a", *expected, **fields), "Go.")))
