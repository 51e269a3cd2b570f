"""Faults that only the caller can repair."""

import pytest

from tests.codec.bodies import MCP_SERVER, WEB_SEARCH, body, by_url, image, server_call, server_result, tool
from tests.codec.rules.support import HI_JSON, assert_kept, assistant_json, found, user_json

CLEAR, COMPACT = {"type": "clear_thinking_20251015"}, {"type": "compact_20260112"}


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
def test_what_only_the_caller_can_repair_is_warned_of(keys, rule):
    assert_kept(body(**keys), rule)


ADVICE = server_call(name="advisor"), server_result(type="advisor_tool_result")


def test_only_a_pending_advisor_call_needs_the_advisor():
    assert_kept(body(HI_JSON, assistant_json(ADVICE[0])), "beta-missing", "advisor-call-no-tool")
    assert_kept(
        body(HI_JSON, assistant_json(ADVICE[0]), tools=[{"type": "advisor_20260301", "name": "advisor"}]),
        "beta-missing",
    )
    assert_kept(body(HI_JSON, assistant_json(*ADVICE, server_call("srvtoolu_2"))), "beta-missing")


def test_a_count_is_warned_of_what_it_may_not_take():
    counted = body(user_json(image(by_url())), max_tokens=None, tools=[tool(), WEB_SEARCH], mcp_servers=[MCP_SERVER])
    assert found(counted).count(("warning", "count-unsupported")) == 3
