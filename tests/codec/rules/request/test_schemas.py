"""The root of a tool's schema and its property names, and the changes that the decoder undoes."""

import json
import re

import pytest

from tests.codec.bodies import STRING, WEB_SEARCH, body, error, tool
from tests.codec.rules.request.strict_support import offering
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
    repaired,
    result,
    result_block,
    result_json,
    sends,
    sent,
    text,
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
    assistant,
    decode,
    decode_message,
    dump_messages,
    encode,
    lint,
    load_messages,
    repair,
    tool_results,
)

A = {"a": {"type": "string"}}
ROOTED = "schema-root-type", "tools[0].input_schema", "the schema's root was made a plain object"


def with_schema(schema):
    return ask(tools=[Tool("t", "", schema)])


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


EITHER = {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]}


def nested(schema, **root):
    return {"type": "object", "properties": {"wrapped_input": schema}, "required": ["wrapped_input"], **root}


NESTED = "schema-root-combinator", "tools[0].input_schema", "the schema and its calls were nested under 'wrapped_input'"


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


READ = "files_read_8cfc5747"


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


def test_a_property_is_renamed_in_the_schema_and_the_history_and_comes_back():
    def odata(key):
        schema = {
            "type": "object",
            "properties": {key: STRING, "b": {"$ref": f"#/properties/{key}"}},
            "required": [key],
        }
        calls = (
            assistant_json(call_json(input={key: "x", "b": "y"}), call_json("b")),
            user_json(result_block("a", [text("A")]), result_block("b", [text("B")])),
        )
        return offering(schema, *calls, input_examples=[{key: "x"}])

    sent = repaired(odata("$filter"), "schema-property-key")
    [key] = sent["tools"][0]["input_schema"]["required"]
    assert (sent, key[:8]) == (odata(key), "_filter_")
    reply = {"content": [call_json(input={key: "z"})], "stop_reason": "tool_use"}
    assert decode_message(reply, repair(odata("$filter"))).tool_calls[0].args == {"$filter": "z"}


@pytest.mark.parametrize("schema", [{}, None, True, {"type": "string"}, {"type": ["object"]}, {"$ref": "#/$defs/a"}])
def test_the_root_of_a_schema_is_an_object(schema):
    assert lint(body(tools=[WEB_SEARCH, tool(input_schema=schema)])) == [
        error("schema-root-type", "tools[1].input_schema", 'the root needs "type": "object"')
    ]


ROOT = "tools[0].input_schema"


@pytest.mark.parametrize("keyword", ["anyOf", "oneOf", "allOf"])
def test_schemas_combine_anywhere_but_at_the_root(keyword):
    assert lint(body(tools=[tool(input_schema={"type": "object", "properties": {"a": {keyword: [STRING]}}})])) == []
    assert lint(body(tools=[tool(input_schema={"type": "object", keyword: [{}]})])) == [
        error("schema-root-combinator", ROOT, "the root cannot combine schemas; nest it under a property")
    ]


def test_only_top_level_properties_keep_to_the_pattern():
    detail = "a property's name must be 1 to 64 letters, digits, '_', '.' or '-'; rename it"
    properties = {key: {"properties": {"a b": {}}} for key in ("a" * 64, "a" * 65, "a.B-c_9", "ids[]", "")}
    assert lint(body(tools=[tool(input_schema={"type": "object", "properties": properties})])) == [
        error("schema-property-key", f"{ROOT}.properties{key}", detail) for key in ("." + "a" * 65, "['ids[]']", "['']")
    ]
