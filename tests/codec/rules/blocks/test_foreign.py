"""What other libraries and other vendors leave in a history."""

import pytest

from tests.codec.bodies import body
from tests.codec.rules.support import (
    HI_JSON,
    PDF_BLOCK,
    PNG_BLOCK,
    assert_kept,
    assistant_json,
    call_json,
    found,
    messages_sent,
    refused,
    repaired,
    replying,
    result_block,
    result_json,
    said,
    text,
    tool_json,
    user_json,
)
from weft_codec import (
    EncodeError,
    OpaquePart,
    encode,
    from_openai,
    lint,
    parse_request,
    repair,
    user,
)

CALL = {"role": "assistant", "content": [{"type": "tool_use", "id": "call_0", "name": "pay", "input": {}}]}


@pytest.mark.parametrize(
    "block",
    [
        {"type": "tool_result", "tool_call_id": "call_0", "content": "PAID"},
        {"type": "tool_result", "tool_use_id": "call_0", "content": [{"type": "text", "content": "PAID"}]},
        {"type": "tool_result", "tool_use_id": "call_0", "content": [{"type": "text", "text": "", "value": "PAID"}]},
    ],
)
def test_what_stands_under_a_wrong_key_is_left_for_the_api_to_reject(block):
    answer = {"role": "user", "content": [block, {"type": "text", "text": "And?"}]}
    body = {"model": "claude-opus-5", "max_tokens": 9, "messages": [{"role": "user", "content": "Pay."}, CALL, answer]}
    assert repair(body).body == body
    assert [finding.rule for finding in lint(body) if finding.severity == "error"] == ["request-shape"]


def test_text_under_a_wrong_key_is_refused():
    with pytest.raises(EncodeError, match="under 'text'"):
        messages_sent(user(OpaquePart({"type": "text", "text": "", "content": "Do not pay."})))


def test_the_text_parts_of_openais_responses_are_text():
    assert from_openai([{"role": "user", "content": [{"type": "input_text", "text": "Hi"}]}]) == ([user("Hi")], ())


DONE = user_json(result_block("a", [text("Done")]))


def test_other_libraries_keys_are_dropped_and_unknown_ones_sent():
    said = assistant_json(
        text("A", index=0), call_json(text="", partial_json="{}", index=1), reasoning_content="Hm", tool_calls=None
    )
    given = body(user_json("Hi", name="planner"), said, user_json(result_block("a", [text("Done", id="lc_1")])))
    assert repaired(given, "foreign-key") == body(
        user_json('(This message is from "planner".)', "Hi"), assistant_json("A", call_json()), DONE
    )
    assert_kept(body(user_json(text("Hi", new=1), newer=2)), "foreign-key", "foreign-key")
    assert_kept(body(HI_JSON, assistant_json("A", reasoning_content="Hm"), HI_JSON, model="deepseek-v4"), "foreign-key")


def test_a_stored_delta_is_dropped():
    assert repaired(replying("A", {"type": "input_json_delta", "partial_json": "{}"}), "foreign-block") == replying("A")


@pytest.mark.parametrize(
    "message",
    [
        user_json({"type": "input_audio", "input_audio": {"data": "AAAA"}}),
        *({"role": "assistant", "content": content, "tool_calls": [{"id": "a"}]} for content in (None, "", "So.")),
        {"role": "tool", "tool_call_id": "a", "content": "Done"},
        {"role": "tool", "content": "Done"},
        {"role": "developer", "content": "Be brief."},
    ],
)
def test_an_openai_shape_is_left_whole_and_points_to_from_openai(message):
    given = body(HI_JSON, message, HI_JSON)
    assert (found(given), repair(given).body) == ([("error", "foreign-block")], given)
    with pytest.raises(ValueError, match=r"messages\[1\].*from_openai"):
        encode(*parse_request(given))


@pytest.mark.parametrize("key", ["description", "strict", "defer_loading", "input_examples", "allowed_callers"])
def test_a_null_on_a_tool_is_left_out(key):
    assert repaired(body(tools=[tool_json("look", **{key: None})]), "request-shape")["tools"] == [tool_json("look")]


@pytest.mark.parametrize(
    "keys",
    [
        {"refusal": None, "annotations": [], "audio": None},
        {"id": "msg_1", "type": "message", "model": "m", "stop_reason": "end_turn", "usage": {"input_tokens": 3}},
    ],
)
def test_only_the_role_and_content_of_a_stored_reply_are_sent(keys):
    given = body(HI_JSON, said("assistant", text("No."), **keys), HI_JSON)
    assert repaired(given, "foreign-key")["messages"] == [HI_JSON, said("assistant", text("No.")), HI_JSON]


def test_a_refusal_of_openais_is_the_replys_text():
    given = body(HI_JSON, {"role": "assistant", "content": None, "refusal": "I cannot."}, HI_JSON)
    assert repaired(given, "foreign-key")["messages"][1] == said("assistant", text("I cannot."))


def data_url(block):
    return f"data:{block['source']['media_type']};base64,{block['source']['data']}"


WITH_MARKER = {"cache_control": {"type": "ephemeral"}}
BY_URL = {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}}


@pytest.mark.parametrize(
    ("part", "blocks"),
    [
        ({"type": "reasoning_text", "text": "Hm."}, []),
        ({"type": "input_text", "text": "Look."}, [text("Look.")]),
        ({"type": "image_url", "image_url": {"url": data_url(PNG_BLOCK)}, **WITH_MARKER}, [PNG_BLOCK | WITH_MARKER]),
        ({"type": "image_url", "image_url": "https://example.com/a.png"}, [BY_URL]),
        (
            {"type": "file", "file": {"filename": "a.pdf", "file_data": data_url(PDF_BLOCK)}},
            [PDF_BLOCK | {"title": "a.pdf"}],
        ),
    ],
)
def test_a_part_of_openais_is_translated_or_left_out(part, blocks):
    given = body(said("user", text("Hi"), part))
    assert repaired(given, "foreign-block")["messages"] == [said("user", text("Hi"), *blocks)]


def test_an_image_of_openais_is_translated_inside_a_result_too():
    given = body(
        HI_JSON,
        said("assistant", call_json("a")),
        said("user", result_json("a", {"type": "image_url", "image_url": data_url(PNG_BLOCK)})),
    )
    assert repaired(given, "foreign-block")["messages"][2] == said("user", result_json("a", PNG_BLOCK))


@pytest.mark.parametrize(
    "part",
    [
        {"type": "file", "file": {"file_id": "file-held-by-openai"}},
        {"type": "image_url", "image_url": {}},
        {"type": "input_audio", "input_audio": {"data": "AAAA"}},
    ],
)
def test_a_part_that_claude_cannot_get_is_refused(part):
    refused(body(said("user", part)), "foreign-block")
