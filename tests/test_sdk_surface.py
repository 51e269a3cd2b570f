"""What the installed SDK knows, against what we handle or pass through on purpose.

When an upgrade of the SDK fails a test here, decide what to do with what is new, then add it to its table.
"""

import re
from typing import Annotated, get_args, get_origin

import pytest
from anthropic import types
from anthropic.types import beta, message_create_params, tool_result_block_param
from anthropic.types.beta import beta_tool_result_block_param
from anthropic.types.beta import message_create_params as beta_create_params

import weft_codec as w
from tests.codec.decoding import wire
from weft_codec._api.kinds import BLOCK_KEYS
from weft_codec._api.to_wire import to_block

HI = [{"role": "user", "content": [{"type": "text", "text": "hi"}]}]
BODY = {"model": "claude-sonnet-4-6", "max_tokens": 9, "messages": HI}

TYPED_KEYS = BODY | {
    "container": "container_1",
    "context_management": {"edits": []},
    "output_config": {"effort": "low"},
    "stop_sequences": ["END"],
    "system": [{"type": "text", "text": "Be brief."}],
    "thinking": {"type": "adaptive"},
    "tool_choice": {"type": "none"},
    "tools": [{"name": "echo", "input_schema": {"type": "object"}}],
}
EXTRA_BODY_KEYS = {
    "billing_policy": {"a": 1},
    "cache_control": {"type": "ephemeral"},
    "compaction": {"type": "summarize"},
    "diagnostics": {"previous_message_id": "msg_1"},
    "fallback_credit_token": "token",
    "fallbacks": [{"model": "claude-opus-5"}],
    "inference_geo": "us",
    "mcp_servers": [{"type": "url", "name": "n", "url": "https://example.com"}],
    "metadata": {"user_id": "u"},
    "resumption": {"type": "enabled"},
    "server_timeout_minutes": 15,
    "service_tier": "auto",
    "speed": "fast",
    "thread": {"type": "create"},
}
# The SDK takes these as keywords, and sends them as headers.
HEADER_KEYS = {
    "betas": "anthropic-beta",
    "user_profile_id": "anthropic-user-profile-id",
    "workspace_id": "anthropic-workspace-id",
}

REPLY_PARTS = {
    "text": ({"text": "a"}, w.TextPart),
    "thinking": ({"thinking": "a", "signature": "s"}, w.ReasoningPart),
    "redacted_thinking": ({"data": "d"}, w.RedactedReasoningPart),
    "tool_use": ({"id": "toolu_1", "name": "echo", "input": {"a": 1}}, w.ToolCallPart),
}
REQUEST_PARTS = {
    "image": ({"source": {"type": "url", "url": "https://example.com/a.png"}}, w.FilePart),
    "document": ({"source": {"type": "url", "url": "https://example.com/a.pdf"}}, w.FilePart),
    "search_result": ({"source": "s", "title": "t", "content": HI[0]["content"]}, w.SearchResultPart),
    "tool_result": ({"tool_use_id": "toolu_1", "content": HI[0]["content"]}, w.ToolResultPart),
}
OPAQUE_IN_REPLIES = [
    *("server_tool_use", "web_search_tool_result", "web_fetch_tool_result", "advisor_tool_result"),
    *("code_execution_tool_result", "bash_code_execution_tool_result", "text_editor_code_execution_tool_result"),
    *("tool_search_tool_result", "mcp_tool_use", "mcp_tool_result", "mcp_tool_listing"),
    *("container_upload", "compaction", "fallback"),
]
OPAQUE_IN_REQUESTS = ["tool_addition", "tool_removal"]

DELTAS = {
    "text_delta": (wire.TEXT, {"text": "a"}, w.TextPart("a")),
    "citations_delta": (wire.TEXT, {"citation": {"a": 1}}, w.TextPart("", citations=[{"a": 1}])),
    "thinking_delta": (wire.THINKING, {"thinking": "a"}, w.ReasoningPart("a")),
    "signature_delta": (wire.THINKING, {"signature": "s"}, w.ReasoningPart("", "s")),
    "input_json_delta": (wire.USE, {"partial_json": '{"a": 1}'}, wire.call({"a": 1})),
    "compaction_delta": (
        {"type": "compaction"},
        {"content": "a"},
        w.OpaquePart({"type": "compaction", "content": "a"}),
    ),
}
EVENTS = [
    *("message_start", "content_block_start", "content_block_delta", "content_block_stop"),
    *("message_delta", "message_stop"),
]
STOP_REASONS = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "max_tokens",
    "model_context_window_exceeded": "max_tokens",
    "refusal": "refusal",
    "pause_turn": "paused",
    "compaction": "paused",
    "schema_enforcement_failed": "other",
    "server_timeout": "other",
}


def tags(*unions):
    """The `type` of each member. The annotations of the SDK's request types are text that does not always resolve."""
    found = set()
    for union in unions:
        if get_origin(union) is Annotated:
            found |= tags(get_args(union)[0])
        elif get_args(union):
            found |= tags(*get_args(union))
        else:
            [tag] = re.findall(r"Literal\[\W+(\w+)\W+\]", str(union.__annotations__["type"]))
            found.add(tag)
    return found


def test_every_request_key_is_accounted_for():
    forms = (message_create_params.MessageCreateParamsStreaming, beta_create_params.MessageCreateParamsStreaming)
    assert {key for form in forms for key in form.__annotations__} == {
        *TYPED_KEYS,
        *EXTRA_BODY_KEYS,
        *HEADER_KEYS,
        "stream",
    }


def test_every_block_type_is_accounted_for():
    in_replies = {*REPLY_PARTS, *OPAQUE_IN_REPLIES}
    assert tags(types.ContentBlock, beta.BetaContentBlock) == in_replies
    assert tags(types.ContentBlockParam, beta.BetaContentBlockParam) == {
        *in_replies,
        *REQUEST_PARTS,
        *OPAQUE_IN_REQUESTS,
    }


def test_every_block_inside_a_result_is_sent_as_a_block_with_all_its_keys():
    inside = [*get_args(tool_result_block_param.Content), *get_args(beta_tool_result_block_param.Content)]
    examples = {tag: {"type": tag, **fields} for tag, (fields, _) in (REPLY_PARTS | REQUEST_PARTS).items()}
    examples["tool_reference"] = {"type": "tool_reference", "tool_name": "a"}
    examples["browser_state"] = {"type": "browser_state", "tabs": []}
    for kind in [*inside, beta.BetaToolResultBlockParam, beta.BetaToolUseBlockParam]:
        [tag] = tags(kind)
        assert set(kind.__annotations__) <= BLOCK_KEYS[tag]
    for tag in tags(*inside):
        result = w.ToolCallPart("toolu_1", "look", {}).result([examples[tag]])
        assert to_block(result)["content"] == [examples[tag]]


def test_every_delta_type_is_accounted_for():
    assert tags(types.RawContentBlockDelta, beta.BetaRawContentBlockDelta) == set(DELTAS)


def test_every_event_type_is_accounted_for():
    assert tags(types.RawMessageStreamEvent, beta.BetaRawMessageStreamEvent) == set(EVENTS)


def test_every_stop_reason_is_accounted_for():
    assert {*get_args(types.StopReason), *get_args(beta.BetaStopReason)} == set(STOP_REASONS)


def test_the_typed_keys_need_no_extra_body_and_stream_is_left_to_the_sender():
    request, options = w.parse_request(TYPED_KEYS | {"stream": True})
    assert options.extra_body == {}
    assert w.encode(request, options).body == TYPED_KEYS


@pytest.mark.parametrize("key", EXTRA_BODY_KEYS)
def test_another_key_passes_through_extra_body(key):
    given = {key: EXTRA_BODY_KEYS[key]}
    request, options = w.parse_request(BODY | given)
    assert options.extra_body == given
    assert w.encode(request, options).sdk_kwargs()["extra_body"] == given


@pytest.mark.parametrize("header", HEADER_KEYS.values())
def test_a_keyword_that_is_a_header_passes_through_extra_headers(header):
    options = w.Options("claude-sonnet-5", extra_headers={header: "a"})
    assert w.encode(w.ModelRequest([w.user("hi")]), options).headers == {header: "a"}


BLOCKS = REPLY_PARTS | REQUEST_PARTS | dict.fromkeys(OPAQUE_IN_REPLIES + OPAQUE_IN_REQUESTS, ({}, w.OpaquePart))


@pytest.mark.parametrize("tag", BLOCKS)
def test_a_block_becomes_its_part_and_is_sent_back_whole(tag):
    fields, kind = BLOCKS[tag]
    block = {"type": tag, **fields, "future": [1]}
    if tag in (*REPLY_PARTS, *OPAQUE_IN_REPLIES):
        message = wire.decoded(wire.reply(*wire.block(0, block)))[-1].message
    else:
        [message] = w.parse_request(BODY | {"messages": [{"role": "user", "content": [block]}]})[0].messages
    assert [type(part) for part in message.content] == [kind]
    request = w.ModelRequest([w.user("hi"), message, w.user("hi")])
    assert w.encode(request, w.Options("claude-sonnet-5", repair="off")).body["messages"][1]["content"] == [block]


@pytest.mark.parametrize("tag", DELTAS)
def test_a_delta_changes_its_block_and_gives_no_note(tag):
    opening, fields, part = DELTAS[tag]
    assert wire.decoded(wire.reply(*wire.block(0, opening, {"type": tag, **fields})))[-1] == wire.finish(part)


@pytest.mark.parametrize("tag", EVENTS)
def test_an_event_is_read_and_not_skipped(tag):
    with pytest.raises(w.StreamError):
        w.Decoder(None).feed({"type": tag})


@pytest.mark.parametrize("raw", STOP_REASONS)
def test_a_stop_reason_has_its_finish_reason(raw):
    finish = w.decode_message(wire.body(wire.USE, reason=raw), None)
    assert (finish.raw, finish.reason) == (raw, STOP_REASONS[raw])
