"""What the tests of strict schemas share."""

import pytest

from tests.codec.bodies import CLOSED, STRING, body, tool
from tests.codec.rules.support import (
    ask,
    assert_refused,
    sends,
    tool_json,
)
from weft_codec import (
    EncodeError,
    ModelRequest,
    Options,
    Tool,
    encode,
    lint,
    user,
)

ONE_MESSAGE = [user("Hi")]
SMALL = {**CLOSED, "properties": {"a": {"type": "string"}}, "required": ["a"]}
ROOT = "tools[0].input_schema"
DEFINITIONS = {"$defs": {"a": STRING, "a/b ~1": STRING, "u": {"anyOf": [STRING, STRING]}}}
NUMBER = {"type": "number"}
UNION = {"anyOf": [STRING, NUMBER]}


def strict(schema, name="t"):
    return Tool(name, "", schema, strict=True)


def as_tool(schema, notes=()):
    return sends(tools=[tool_json("t", schema, strict=True)], notes=notes)


def as_format(schema, notes=()):
    return sends(output_config={"format": {"type": "json_schema", "schema": schema}}, notes=notes)


def closing(path):
    return "strict-open-object", path, "additionalProperties was set to false"


def closed(**properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def assert_schema_refused(schema, rule, step, detail):
    assert_refused(
        ask(tools=[strict(schema)]), (EncodeError, rule, ROOT + step, f"in tool 't', {detail}"), as_tool(schema)
    )
    assert_refused(ask(output_schema=schema), (EncodeError, rule, f"output_schema{step}", detail), as_format(schema))


def holding(schema, **root):
    return {"type": "object", "properties": {"a": schema}, **root}


def offering(schema, *messages, **fields):
    return body(*messages, tools=[tool(input_schema=schema, **fields)])


def strictly(schema):
    return offering(holding(schema, **CLOSED), strict=True)


def strict_body(schema, **root):
    return body(tools=[tool(strict=True, input_schema={**CLOSED, "properties": {"a": schema}, **root})])


def encoded(schema=None, tools=(), **options):
    return encode(ModelRequest([user("Hi")], output_schema=schema, tools=tools), Options("claude-sonnet-5", **options))


def schema_refusal(schema=None, tools=()):
    with pytest.raises(EncodeError) as caught:
        encoded(schema, tools)
    return caught.value


def schema_sent(schema):
    result = encoded(schema)
    assert lint(result.body) == []
    return result.body["output_config"]["format"]["schema"]
