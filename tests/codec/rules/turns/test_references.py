"""Blocks that point to a tool or to a source."""

import pytest

from tests.codec.bodies import answered, body, document, search_result, server_call, server_result, tool
from tests.codec.rules.support import (
    HI_JSON,
    assert_kept,
    assistant_json,
    messages_sent,
    repaired,
    replying,
    system_json,
    text,
    user_json,
)
from weft_codec import OpaquePart, ToolCallPart, assistant, tool_results, user

PAY, WEATHER = ToolCallPart("call_0", "pay", {}), ToolCallPart("call_0", "weather", {})


def test_a_result_that_is_moved_loses_a_reference_to_no_tool():
    late = tool_results(PAY.result(["PAID", OpaquePart({"type": "tool_reference", "tool_name": "gone"})]))
    _, _, paid, *_ = messages_sent(user("Pay."), assistant(PAY), user("Well?"), assistant("Soon."), late)
    assert paid["content"][0]["content"] == [{"type": "text", "text": "PAID"}]


GONE, KNOWN = ({"type": "tool_reference", "tool_name": name} for name in ("gone", "echo"))


def test_a_reference_to_a_tool_that_is_gone_is_dropped():
    def searched(*references):
        found = server_result(type="tool_search_tool_result", content={"tool_references": list(references)})
        return replying(server_call(), found, tools=[tool()])

    assert repaired(searched(GONE, KNOWN), "tool-reference-dangling") == searched(KNOWN)
    emptied = repaired(body(*answered(GONE)), "tool-reference-dangling", "tool-result-empty")
    assert emptied == body(*answered(text("(empty tool output)")))
    removal = system_json({"type": "tool_removal", "tool": {"type": "tool_reference", "name": "gone"}})
    assert repaired(body(HI_JSON, removal, model="claude-opus-5"), "tool-reference-dangling", "message-empty")[
        "messages"
    ] == [HI_JSON]


def test_a_reference_may_be_to_a_tool_that_the_tools_do_not_name():
    assert_kept(body(*answered(GONE), tools=[{"type": "mcp_toolset", "mcp_server_name": "files"}]))
    assert_kept(body(*answered(GONE), thread={"type": "continue"}))
    defined = system_json({"type": "tool_addition", "tool": {"type": "tool_definition", "definition": tool("gone")}})
    assert_kept(body(HI_JSON, defined, *answered(GONE)[1:], model="claude-opus-5"), "beta-missing")


@pytest.mark.parametrize(
    ("citation", "before", "beside"),
    [
        ({"type": "char_location", "document_index": 0}, [document()], []),
        ({"type": "search_result_location", "search_result_index": 0}, [search_result()], []),
        ({"type": "web_search_result_location"}, [], [server_call(), server_result()]),
    ],
)
def test_a_citation_needs_its_source(citation, before, beside):
    cited = text("So.", citations=[citation])
    assert_kept(replying(cited), "citation-dangling")
    assert_kept(body(user_json("Hi", *before), assistant_json(*beside, cited), HI_JSON))
