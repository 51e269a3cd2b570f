"""Tool definitions, and the renaming and wrapping that the decoder undoes."""

import json
import re

import pytest

from tests.codec.encoding.support import (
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
    result,
    result_json,
    sends,
    sent,
    system,
    system_json,
    tool_json,
    user_json,
)
from weft_codec import (
    EncodeError,
    ModelToolCall,
    ModelToolCallDelta,
    Options,
    ServerTool,
    Tool,
    ToolCallPart,
    ToolChoice,
    assistant,
    decode,
    dump_messages,
    encode,
    load_messages,
    tool_results,
)

READ = "files_read_8cfc5747"
EITHER = {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]}
A = {"a": {"type": "string"}}


def renamed(index):
    return "tool-name-pattern", f"tools[{index}].name", "the tool was sent under a valid name"


def followed(path):
    return "tool-name-pattern", path, "sent under its tool's valid name"


def nested(schema, **root):
    return {"type": "object", "properties": {"wrapped_input": schema}, "required": ["wrapped_input"], **root}


NESTED = "schema-root-combinator", "tools[0].input_schema", "the schema and its calls were nested under 'wrapped_input'"
ROOTED = "schema-root-type", "tools[0].input_schema", "the schema's root was made a plain object"


def with_schema(schema):
    return ask(tools=[Tool("t", "", schema)])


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


DEFINED = {"$defs": {"A": {"$ref": "#/$defs/B"}, "B": {"type": "object", "title": "B", "properties": A}}}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, {"type": "object"}),
        ({"properties": A}, {"type": "object", "properties": A}),
        ({"type": ["object", "null"], "properties": A}, {"type": "object", "properties": A}),
        (
            {"$ref": "#/$defs/A", "title": "Root", **DEFINED},
            {"type": "object", "title": "Root", "properties": A, **DEFINED},
        ),
    ],
)
def test_a_schemas_root_is_made_a_plain_object(given, expected):
    assert_repaired(
        with_schema(given),
        sends(tools=[tool_json("t", expected)], notes=[ROOTED]),
        sends(tools=[tool_json("t", given)]),
    )


@pytest.mark.parametrize(
    ("given", "detail"),
    [
        ({"type": "array"}, "a tool's arguments must be an object; make this schema one of its properties"),
        ({"type": ["string", "null"]}, "a tool's arguments must be an object; make this schema one of its properties"),
        (
            {"$ref": "#/$defs/A", "$defs": {"A": {"type": "string"}}},
            "a tool's arguments must be an object; make this schema one of its properties",
        ),
        ({"$ref": "#/$defs/Absent"}, "the root '$ref' leads to no schema"),
        ({"$ref": "other.json#/$defs/A", **DEFINED}, "the root '$ref' leads to no schema"),
        ({"$ref": "#/$defs/A", "$defs": {"A": {"$ref": "#/$defs/A"}}}, "the root '$ref' leads to no schema"),
    ],
)
def test_a_root_that_is_no_object_is_refused(given, detail):
    error = EncodeError, "schema-root-type", "tools[0].input_schema", f"in tool 't', {detail}"
    assert_refused(with_schema(given), error, sends(tools=[tool_json("t", given)]))


@pytest.mark.parametrize("keyword", ["anyOf", "oneOf", "allOf"])
def test_a_schema_with_a_combinator_at_its_root_is_nested_with_its_examples_and_calls(keyword):
    schema = {keyword: EITHER["anyOf"]}

    def expected(wire_schema, args, notes=()):
        history = (
            assistant_json(call_json("a", "t", input=args), call_json("b")),
            user_json(result_json("a"), result_json("b")),
        )
        return sends(HI_JSON, *history, tools=[tool_json("t", wire_schema, input_examples=[args, args])], notes=notes)

    messages = HI, assistant(ToolCallPart("a", "t", {"a": 1}), call("b")), tool_results(result("a"), result("b"))
    note = "schema-root-combinator", at(1, 0), "the arguments were nested under 'wrapped_input', like the schema"
    assert_repaired(
        ask(*messages, tools=[Tool("t", "", schema, input_examples=[{"a": 1}, {"a": 1}])]),
        auto=expected(nested(schema), {"wrapped_input": {"a": 1}}, [NESTED, note]),
        off=expected(schema, {"a": 1}),
    )


@pytest.mark.parametrize("defs", ["$defs", "definitions"])
def test_nesting_keeps_definitions_at_the_root_and_every_reference_true(defs):
    def branches(root):
        return [{"$ref": f"#/{defs}/A"}, {"$ref": root}, {"$ref": f"{root}/anyOf/0"}, {"$ref": "#anchor"}, True]

    lifted, inside = {"$schema": "draft", "$id": "id"}, "#/properties/wrapped_input"
    given = {**lifted, "title": "T", "anyOf": branches("#"), defs: {"A": {"items": {"$ref": "#"}}}}
    expected = nested({"title": "T", "anyOf": branches(inside)}, **lifted, **{defs: {"A": {"items": {"$ref": inside}}}})
    assert sent(with_schema(given)) == sends(tools=[tool_json("t", expected)], notes=[NESTED])


def test_a_root_reference_to_a_combinator_is_inlined_and_then_nested():
    body, _, notes = sent(with_schema({"$ref": "#/$defs/A", "$defs": {"A": EITHER}}))
    schema = body["tools"][0]["input_schema"]
    assert schema["properties"]["wrapped_input"]["anyOf"] == EITHER["anyOf"]
    assert (schema["$defs"], notes) == ({"A": EITHER}, [ROOTED, NESTED])


@pytest.mark.parametrize(
    ("key", "step"), [("a b", "['a b']"), ("", "['']"), ("a\n", "['a\\n']"), ("$a", ".$a"), ("k" * 65, "." + "k" * 65)]
)
def test_an_invalid_property_name_is_renamed(key, step):
    schema = {"type": "object", "properties": {**A, key: {}}}
    body, _, notes = sent(with_schema(schema))
    *_, new = body["tools"][0]["input_schema"]["properties"]
    assert re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", new)
    assert notes == [
        ("schema-property-key", f"tools[0].input_schema.properties{step}", "the property was sent under a valid name")
    ]
    assert sent(with_schema(schema), repair="off") == (sends(tools=[tool_json("t", schema)]))


def test_only_the_names_of_top_level_properties_are_checked():
    schema = {"type": "object", "properties": {"k" * 64: {}, "azAZ09_.-": {"properties": {"a b": {}}}}}
    assert_in_every_mode(with_schema(schema), sends(tools=[tool_json("t", schema)]))


def streamed_call(name, args):
    return [
        {"type": "message_start", "message": {"role": "assistant", "content": []}},
        {"type": "content_block_start", "index": 0, "content_block": call_json("a", name)},
        {
            "type": "content_block_delta",
            "index": 0,
            "delta": {"type": "input_json_delta", "partial_json": json.dumps(args)},
        },
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}},
        {"type": "message_stop"},
    ]


@pytest.mark.parametrize(
    ("tool", "wire_name", "wire_args", "args"),
    [
        (Tool("files.read"), READ, {"a": 1}, {"a": 1}),
        (Tool("files.read"), READ, {"wrapped_input": {"a": 1}}, {"wrapped_input": {"a": 1}}),
        (Tool("a\ud800"), "a__ed914a45", {}, {}),
        (Tool("files.read", "", EITHER), READ, {"wrapped_input": {"a": 1}}, {"a": 1}),
        (Tool("t", "", EITHER), "t", {"wrapped_input": {}}, {}),
        (Tool("t", "", EITHER), "t", {"wrapped_input": {"wrapped_input": {}}}, {"wrapped_input": {}}),
        (Tool("t", "", EITHER), "t", {"wrapped_input": 5}, {"wrapped_input": 5}),
    ],
)
def test_the_caller_sees_its_own_names_and_shapes_and_the_api_gets_its_own_back(tool, wire_name, wire_args, args):
    tools = [ServerTool({"type": "new"}), tool]
    *events, finish = decode(streamed_call(wire_name, wire_args), encode(ask(tools=tools), Options(OPUS_5)))
    assert {event.name for event in events if isinstance(event, ModelToolCallDelta)} == {tool.name}
    assert events[-1] == ModelToolCall(ToolCallPart("a", tool.name, args))
    stored = load_messages(json.loads(json.dumps(dump_messages([finish.message]))))
    assert list(stored) == [assistant(ToolCallPart("a", tool.name, args))]
    body, _, _ = sent(ask(HI, *stored, tool_results(result("a")), tools=tools), OPUS_5)
    assert body["messages"][1] == assistant_json(call_json("a", wire_name, input=wire_args))


@pytest.mark.parametrize("args", [{"a": 1}, {"wrapped_input": {"a": 1}, "b": 2}])
def test_a_call_that_ignores_the_wrapper_reaches_the_caller_as_it_came(args):
    *_, finish = decode(streamed_call("t", args), encode(with_schema(EITHER), Options(OPUS_5)))
    assert list(finish.tool_calls) == [ToolCallPart("a", "t", args)]
