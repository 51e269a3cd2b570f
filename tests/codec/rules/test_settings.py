"""Settings that clash, and betas that are missing."""

import pytest

from tests.codec.rules.support import assert_kept, found, mended, refused
from tests.codec.toolkit.support import (
    ADAPTIVE,
    BUDGET,
    DISABLED,
    MCP_SERVER,
    WEB_SEARCH,
    assistant,
    body,
    by_url,
    image,
    server_call,
    server_result,
    system,
    text,
    tool,
    user,
)
from weft_codec import EncodeError, Message, ModelRequest, Options, diff_prefix, encode, parse_request, repair

HI = user("Hi")
CLEAR, COMPACT = {"type": "clear_thinking_20251015"}, {"type": "compact_20260112"}
LOW = system(output_config={"effort": "low"})
ADVICE = server_call(name="advisor"), server_result(type="advisor_tool_result")


def test_thinking_cannot_be_cleared_while_it_is_off():
    assert mended(body(context_management={"edits": [CLEAR]}), "clear-thinking-off") == body()
    off = {"model": "claude-opus-5", "thinking": DISABLED}
    given = body(context_management={"edits": [CLEAR, COMPACT]}, **off)
    assert mended(given, "clear-thinking-off") == body(context_management={"edits": [COMPACT]}, **off)
    assert_kept(body(context_management={"edits": [CLEAR]}, model="claude-opus-5"))
    assert_kept(body(context_management={"edits": [CLEAR]}, thinking=ADAPTIVE))


def test_a_whole_float_is_sent_as_an_integer():
    given = body(max_tokens=4096.0, thinking={**BUDGET, "budget_tokens": 1024.0})
    assert found(given) == [("error", "count-not-integer")] * 2
    for sent in (mended(given, "count-not-integer"), encode(*parse_request(given)).body):
        assert repr([sent["max_tokens"], sent["thinking"]]) == repr([4096, BUDGET])


def test_a_budget_that_is_no_number_is_refused():
    with pytest.raises(EncodeError, match=r"thinking.budget_tokens: must be an integer"):
        encode(*parse_request(body(thinking={**BUDGET, "budget_tokens": "1024"})))


@pytest.mark.parametrize(
    ("keys", "rule"),
    [
        ({"metadata": {"user_id": "someone@example.com"}}, "user-id-email"),
        ({"tools": [{**WEB_SEARCH, "name": "search"}]}, "server-tool-invalid"),
        ({"tools": [{"type": "text_editor_20250728", "name": "editor"}]}, "server-tool-invalid"),
        ({"tools": [{**WEB_SEARCH, "allowed_domains": ["a"], "blocked_domains": ["b"]}]}, "server-tool-invalid"),
        ({"compaction": {"type": "summarize"}, "context_management": {"edits": [COMPACT]}}, "compaction-with-editing"),
    ],
)
def test_what_only_the_caller_can_mend_is_warned_of(keys, rule):
    assert_kept(body(**keys), rule)


def test_only_a_pending_advisor_call_needs_the_advisor():
    assert_kept(body(HI, assistant(ADVICE[0])), "beta-missing", "advisor-call-no-tool")
    assert_kept(body(HI, assistant(ADVICE[0]), tools=[{"type": "advisor_20260301", "name": "advisor"}]), "beta-missing")
    assert_kept(body(HI, assistant(*ADVICE, server_call("srvtoolu_2"))), "beta-missing")


def test_a_count_is_warned_of_what_it_may_not_take():
    counted = body(user(image(by_url())), max_tokens=None, tools=[tool(), WEB_SEARCH], mcp_servers=[MCP_SERVER])
    assert found(counted).count(("warning", "count-unsupported")) == 3


def defining(definition):
    addition = {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": definition}}
    return body(HI, system(addition), model="claude-opus-5")


INLINE = "mid-conversation-tool-changes-2026-07-01,inline-tools-2026-09-15"


@pytest.mark.parametrize(
    ("given", "betas"),
    [
        (body(HI, assistant(*ADVICE), HI), "advisor-tool-2026-03-01"),
        (body(HI, assistant({"type": "fallback"}, "A"), HI), "server-side-fallback-2026-07-01"),
        (defining(tool()), INLINE),
        (defining({"type": "mcp_toolset"}), f"{INLINE},mcp-client-2026-09-15"),
        (body(thinking={**ADAPTIVE, "display": "updates"}), "thinking-display-updates-2026-08-18"),
        (body(thinking={**ADAPTIVE, "display": "titles"}), "thinking-display-titles-2026-12-01"),
    ],
)
def test_a_missing_beta_is_added_without_a_note(given, betas):
    headers = {"anthropic-beta": "other"}
    assert (set(found(given)), set(found(given, headers=headers))) == (
        {("warning", "beta-missing")},
        {("error", "beta-missing")},
    )
    for result in (repair(given, headers=headers), encode(*parse_request(given, headers=headers))):
        assert (result.body, result.headers, result.notes) == (given, {"anthropic-beta": f"other,{betas}"}, ())
        assert found(given, headers=result.headers) == []


def test_the_callers_version_of_a_beta_holds_unless_it_is_too_old():
    fallback = body(HI, assistant({"type": "fallback"}, "A"), HI)
    assert repair(fallback, headers={"anthropic-beta": "server-side-fallback-2026-06-01"}).headers == {}
    for chosen, sent in (("2026-11-21", "2026-11-21"), ("2025-11-20", "2026-09-15")):
        betas = repair(defining({"type": "mcp_toolset"}), headers={"anthropic-beta": f"mcp-client-{chosen}"}).headers
        assert set(betas["anthropic-beta"].split(",")) == {*INLINE.split(","), f"mcp-client-{sent}"}


def test_a_messages_effort_is_left_out_where_the_model_takes_none():
    old = {"model": "claude-opus-4-8"}
    assert mended(body(HI, LOW, **old), "message-effort-unsupported", "message-empty") == body(HI, **old)
    assert mended(body(HI, {**LOW, "content": [text("A")]}, **old), "message-effort-unsupported") == body(
        HI, system("A"), **old
    )
    assert_kept(body(HI, LOW, model="claude-opus-5"))
    assert found(body(HI, LOW, model="claude-opus-5"), platform="bedrock") == [("error", "message-effort-unsupported")]


def test_a_message_cannot_change_the_effort_while_thinking_is_off():
    off = {"model": "claude-haiku-5-5", "thinking": DISABLED}
    assert "adaptive" in refused(body(HI, LOW, **off), "message-effort-thinking-off").detail
    assert_kept(body(HI, LOW, output_config={"effort": "low"}, **off))
    assert_kept(body(HI, system(output_config={"effort": "medium"}), **off))


@pytest.mark.parametrize(("model", "holds"), [("opus-5-5", "medium"), ("opus-5", "high"), ("opus-5-6", "medium")])
def test_naming_the_default_effort_keeps_the_cache(model, holds):
    plain = body(model=f"claude-{model}")
    for effort in ("medium", "high"):
        assert (diff_prefix(plain, {**plain, "output_config": {"effort": effort}}) is None) == (effort == holds)


def test_messages_in_extra_body_bring_their_betas():
    messages = [{"role": "user", "content": [{"type": "container_upload", "file_id": "file_1"}]}]
    encoded = encode(
        ModelRequest([Message("user", "Hi")], extra_body={"messages": messages}), Options("claude-sonnet-5")
    )
    assert encoded.headers == {"anthropic-beta": "files-api-2025-04-14"}


def test_a_body_that_cannot_be_written_is_reported_for_that_alone():
    given = {"max_tokens": 9, "messages": [{"role": "user", "content": "\ud83d"}]}
    assert found(given) == [("error", "lone-surrogate")]
