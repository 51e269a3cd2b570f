"""Tool definitions, and the renaming of a tool."""

import json

import pytest

from tests.codec.bodies import WEB_SEARCH, body, error, tool, warning
from tests.codec.rules.support import (
    HI,
    HI_JSON,
    OPUS_5,
    ask,
    assert_in_every_mode,
    assert_refused,
    assert_repaired,
    assistant_json,
    at,
    call,
    call_json,
    opaque,
    refused,
    repaired,
    result,
    result_json,
    sends,
    sent,
    system,
    system_json,
    tool_json,
    user_json,
)
from weft_codec import EncodeError, ServerTool, Tool, ToolChoice, assistant, lint, repair, tool_results


def test_tools_keep_their_order_and_their_schemas_key_order():
    schema = {"required": ["z"], "properties": {"z": {"minimum": 1}, "a": {"oneOf": [True]}}, "type": "object"}
    body, _, notes = sent(ask(tools=[Tool("z", "Last.", schema), Tool("a"), Tool("bare", "", {"type": "object"})]))
    assert notes == []
    assert json.dumps(body["tools"]) == (
        '[{"name": "z", "description": "Last.", "input_schema": {"required": ["z"], '
        '"properties": {"z": {"minimum": 1}, "a": {"oneOf": [true]}}, "type": "object"}}, '
        '{"name": "a", "input_schema": {"type": "object", "properties": {}}}, '
        '{"name": "bare", "input_schema": {"type": "object"}}]'
    )


@pytest.mark.parametrize(
    ("keywords", "fields"),
    [
        ({"defer_loading": True}, {"defer_loading": True}),
        ({"eager_input_streaming": True}, {"eager_input_streaming": True}),
        ({"eager_input_streaming": False}, {"eager_input_streaming": False}),
        ({"input_examples": [{"a": 1}]}, {"input_examples": [{"a": 1}]}),
        (
            {"allowed_callers": ("direct", "code_execution_20250825")},
            {"allowed_callers": ["direct", "code_execution_20250825"]},
        ),
        ({"allowed_callers": []}, {"allowed_callers": []}),
        ({"extra": {"name": "other", "new": 1}}, {"new": 1}),
        ({"strict": False, "defer_loading": False, "input_examples": []}, {}),
    ],
)
def test_a_tools_options_are_sent_only_when_given(keywords, fields):
    assert_in_every_mode(ask(tools=[Tool("t", **keywords)]), sends(tools=[tool_json("t", **fields)]))


def test_server_tools_are_sent_whole_and_can_be_forced():
    definitions = [
        {"type": "web_search_20250305", "name": "web.search", "max_uses": 3},
        {"type": "new"},
        {"type": "new"},
    ]
    request = ask(tools=map(ServerTool, definitions), tool_choice=ToolChoice("tool", "web.search"))
    assert_in_every_mode(request, sends(tools=definitions, tool_choice={"type": "tool", "name": "web.search"}))


def test_two_tools_with_one_name_are_refused():
    bash = {"type": "bash_20250124", "name": "bash"}
    error = EncodeError, "tool-name-duplicate", "tools[2]", "two tools are named 'bash'; rename one"
    assert_refused(
        ask(tools=[Tool("bash"), Tool("b"), ServerTool(bash)]),
        error,
        sends(tools=[tool_json("bash"), tool_json("b"), bash]),
    )


@pytest.mark.parametrize("name", ["n", "n" * 128, "azAZ09_-"])
def test_a_valid_name_is_unchanged(name):
    assert_in_every_mode(ask(tools=[Tool(name)]), sends(tools=[tool_json(name)]))


READ = "files_read_8cfc5747"


def renamed(index):
    return "tool-name-pattern", f"tools[{index}].name", "the tool was sent under a valid name"


def followed(path):
    return "tool-name-pattern", path, "sent under its tool's valid name"


@pytest.mark.parametrize(
    ("given", "valid"),
    [("files.read", READ), ("", "_12ae32cb"), ("c1\n", "c1__0f14abcf"), ("n" * 129, "n" * 48 + "_bee26b10")],
)
def test_an_invalid_name_is_replaced_in_the_tools_the_choice_and_the_history(given, valid):
    def expected(name, notes=()):
        history = assistant_json(call_json("a", name), call_json("b")), user_json(result_json("a"), result_json("b"))
        choice = {"type": "tool", "name": name, "disable_parallel_tool_use": True}
        return sends(HI_JSON, *history, tools=[tool_json("echo"), tool_json(name)], tool_choice=choice, notes=notes)

    messages = HI, assistant(call("a", given), call("b")), tool_results(result("a"), result("b"))
    request = ask(
        *messages, tools=[Tool("echo"), Tool(given)], tool_choice=ToolChoice("tool", given), sequential_tools=True
    )
    assert_repaired(request, expected(valid, [renamed(1), followed(at(1, 0))]), expected(given))


def test_new_names_collide_neither_with_each_other_nor_with_a_later_tool():
    request = ask(tools=[Tool("files.read"), Tool("files/read"), Tool(READ)])
    names = [f"{READ}_2", "files_read_78fac34c", READ]
    assert sent(request) == sends(tools=list(map(tool_json, names)), notes=[renamed(0), renamed(1)])


ROOTED = "schema-root-type", "tools[0].input_schema", "the schema's root was made a plain object"


def test_a_custom_tool_meets_the_rules_however_it_is_given():
    request = ask(tools=[ServerTool({"type": "custom", "name": "files.read", "input_schema": {}})])
    assert sent(request) == sends(
        tools=[tool_json(READ, {"type": "object"}, type="custom")], notes=[ROOTED, renamed(0)]
    )


def test_references_to_a_renamed_tool_follow_it():
    def changes(name):
        return [
            {"type": kind, "tool": {"type": "tool_reference", "name": name}}
            for kind in ("tool_addition", "tool_removal")
        ]

    found = tool_results(result("a", opaque({"type": "tool_reference", "tool_name": "files.read"})))
    request = ask(
        HI, assistant(call("a")), found, system(*map(opaque, changes("files.read"))), tools=[Tool("files.read")]
    )
    assert sent(request, OPUS_5) == sends(
        HI_JSON,
        assistant_json(call_json("a")),
        user_json(result_json("a", {"type": "tool_reference", "tool_name": READ})),
        system_json(*changes(READ)),
        tools=[tool_json(READ)],
        headers={"anthropic-beta": "mid-conversation-tool-changes-2026-07-01"},
        notes=[renamed(0), followed(at(2, 0, 0)), followed(at(3, 0)), followed(at(3, 1))],
    )


def test_a_tool_that_is_listed_twice_is_sent_once_and_keeps_its_marker():
    marked = tool_json("look", cache_control={"type": "ephemeral"})
    assert repaired(body(tools=[tool_json("look")] * 2), "tool-name-duplicate")["tools"] == [tool_json("look")]
    assert repair(body(tools=[tool_json("look"), marked])).body["tools"] == [marked]
    refused(body(tools=[tool_json("look"), tool_json("look", description="Another.")]), "tool-name-duplicate")


def test_each_name_outside_the_pattern_is_named():
    names = ["a" * 128, "a" * 129, "A-z_9", "files.read", "", "a\n", None]
    assert lint(body(tools=[*map(tool, names), tool("é", type="custom"), {"type": "mcp_toolset"}])) == [
        error("tool-name-pattern", f"tools[{index}].name", "must be 1 to 128 letters, digits, '_' or '-'")
        for index in (1, 3, 4, 5, 6, 7)
    ]


def test_names_are_unique_among_tools_of_every_kind():
    assert lint(body(tools=[tool("web_search"), tool("a"), WEB_SEARCH, tool("A"), tool("a", description="B")])) == [
        error("tool-name-duplicate", f"tools[{index}].name", "an earlier tool has this name; rename one")
        for index in (2, 4)
    ]


def test_deferring_every_tool_is_a_warning():
    deferred = [tool("a", defer_loading=True), tool("b", defer_loading=True)]
    assert lint(body(tools=[*deferred, tool()])) == []
    assert lint(body(tools=deferred)) == [
        warning("all-tools-deferred", "tools", "at least one tool must be loaded at once")
    ]
