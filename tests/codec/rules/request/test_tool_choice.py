"""The choice among the tools, and forced calls."""

import pytest

from tests.codec.bodies import (
    ADAPTIVE,
    BUDGET,
    DISABLED,
    MCP_SERVER,
    UNKNOWN_MODEL,
    WEB_SEARCH,
    body,
    error,
    tool,
    warning,
)
from tests.codec.rules.support import UNKNOWN, ask, assert_in_every_mode, assert_refused, enabled, sends, tool_json
from weft_codec import EncodeError, RequestParams, Thinking, Tool, ToolChoice, UnsupportedError, lint


@pytest.mark.parametrize("mode", ["auto", "none"])
def test_a_free_choice_is_not_sent_without_tools(mode):
    notes = [
        ("tool-choice-no-tools", "tool_choice", "not sent, since there are no tools"),
        ("seed-dropped", "params.seed", "the API has no seed"),
    ]
    assert_in_every_mode(ask(tool_choice=ToolChoice(mode), params=RequestParams(seed=1)), sends(notes=notes))


FORCED = [(ToolChoice("any"), {"type": "any"}), (ToolChoice("tool", "echo"), {"type": "tool", "name": "echo"})]


@pytest.mark.parametrize(("choice", "wire"), FORCED)
def test_a_forced_call_is_refused_on_a_model_without_it(choice, wire):
    detail = "this model cannot be forced to call a tool; for structured output use an output schema"
    error = UnsupportedError, "forced-tool-unsupported", "tool_choice", detail
    off = sends(tools=[tool_json("echo")], tool_choice=wire)
    assert_refused(ask(tools=[Tool("echo")], tool_choice=choice), error, off, "claude-opus-5-5")


@pytest.mark.parametrize(("choice", "wire"), FORCED)
def test_a_forced_call_is_refused_with_a_budget_but_not_with_adaptive_thinking(choice, wire):
    detail = "this model cannot be forced to call a tool while it thinks on a budget; turn one of them off"
    request, keys = ask(tools=[Tool("echo")], tool_choice=choice), {"tools": [tool_json("echo")], "tool_choice": wire}
    error, with_budget = (
        (EncodeError, "forced-tool-with-budget", "tool_choice", detail),
        sends(thinking=enabled(2000), **keys),
    )
    assert_refused(request, error, with_budget, thinking=Thinking(budget=2000))
    assert_in_every_mode(request, with_budget, UNKNOWN, thinking=Thinking(budget=2000))
    assert_in_every_mode(request, sends(thinking=ADAPTIVE, **keys), thinking=True)


@pytest.mark.parametrize("tools", [None, []])
@pytest.mark.parametrize("mode", ["auto", "none", "any", "tool"])
def test_a_choice_needs_tools(mode, tools):
    assert lint(body(tool_choice={"type": mode}, tools=tools)) == [
        error("tool-choice-no-tools", "tool_choice", "a tool choice needs tools; leave it out")
    ]


def test_a_choice_names_a_tool_of_the_request():
    tools, absent = [tool(), WEB_SEARCH], {"type": "tool", "name": "read"}
    assert lint(body(tools=tools, tool_choice={"type": "tool", "name": "web_search"})) == []
    assert lint(body(tools=tools, tool_choice=absent)) == [
        error("tool-choice-no-tools", "tool_choice.name", "no tool has this name")
    ]


def test_a_choice_may_name_a_tool_that_the_body_does_not_show():
    choice = {"type": "tool", "name": "read"}
    assert lint(body(tool_choice=choice, mcp_servers=[MCP_SERVER])) == []
    assert lint(body(tool_choice=choice, tools=[tool(), {"type": "mcp_toolset"}])) == []


@pytest.mark.parametrize("choice", [{"type": "any"}, {"type": "tool", "name": "echo"}])
def test_a_forced_call_is_an_error_with_a_budget_and_a_warning_with_adaptive_thinking(choice):
    forced = {"tools": [tool()], "tool_choice": choice}
    detail = "this model cannot be forced to call a tool while it thinks on a budget; turn one of them off"
    assert lint(body(**forced, thinking=DISABLED)) == []
    assert lint(body(**forced, thinking=BUDGET, model=UNKNOWN_MODEL)) == []
    assert lint(body(**forced, thinking=BUDGET)) == [error("forced-tool-with-budget", "tool_choice", detail)]
    assert lint(body(**forced, thinking=ADAPTIVE)) == [
        warning("forced-tool-with-budget", "tool_choice", "a forced call is sometimes rejected while thinking is on")
    ]


@pytest.mark.parametrize("mode", ["auto", "none"])
def test_a_free_choice_goes_with_any_model_and_any_thinking(mode):
    assert lint(body(tools=[tool()], tool_choice={"type": mode}, thinking=BUDGET)) == []
    assert lint(body(tools=[tool()], tool_choice={"type": mode}, thinking=ADAPTIVE, model="claude-opus-5-5")) == []
