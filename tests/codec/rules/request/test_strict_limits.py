"""The limits that are summed over a request's strict schemas."""

import pytest
from pydantic import create_model

from tests.codec.bodies import CLOSED, STRING, body, error, tool
from tests.codec.rules.request.strict_support import (
    ONE_MESSAGE,
    SMALL,
    UNION,
    closed,
    schema_refusal,
    strict,
)
from tests.codec.rules.support import SONNET_4_6, ask, refusal, sent
from weft_codec import EncodeError, ModelRequest, Options, Tool, encode, lint

NULLABLE = {**CLOSED, "properties": {f"p{at}": {"type": ["string", "null"]} for at in range(25)}}


def strict_tools(count):
    return {"tools": [Tool(f"t{at}", "A tool.", SMALL, strict=True) for at in range(count)]}


def is_refused(model, platform="anthropic", **fields):
    try:
        encode(ModelRequest(ONE_MESSAGE, **fields), Options(model, platform=platform))
    except EncodeError as error:
        return error.rule == "strict-limits"
    return False


@pytest.mark.parametrize(
    ("model", "platform", "refused"),
    [
        ("claude-opus-5-5", "anthropic", [True, True, True]),
        ("claude-opus-5-6", "anthropic", [False, True, False]),
        ("claude-sonnet-5-6", "anthropic", [False, True, False]),
        ("claude-sonnet-5-6", "vertex", [True, True, True]),
        ("claude-of-next-year", "anthropic", [False, False, False]),
        ("claude-of-next-year", "bedrock", [False, False, False]),
    ],
)
def test_the_limits_on_strict_schemas_are_the_models(model, platform, refused):
    asked = [strict_tools(21), strict_tools(257), {"output_schema": NULLABLE}]
    assert [is_refused(model, platform, **fields) for fields in asked] == refused


def test_parameters_under_defs_do_not_count_but_a_property_of_that_name_does():
    by_reference = {**CLOSED, "properties": {"a": {"$ref": "#/$defs/A"}}, "$defs": {"A": NULLABLE}}
    inline = {**CLOSED, "properties": {"definitions": NULLABLE}}
    assert [is_refused("claude-opus-5", output_schema=schema) for schema in (by_reference, inline)] == [False, True]


def optionals(count):
    return {**closed(needed=STRING, **{f"p{index}": STRING for index in range(count)}), "required": ["needed"]}


def unions(count):
    kinds = {"anyOf": [STRING]}, {"type": ["string", "null"]}
    return closed(plain=STRING, **{f"p{index}": kinds[index % 2] for index in range(count)})


@pytest.mark.parametrize(
    ("build", "limit", "what"),
    [
        (optionals, 24, "optional parameters in strict schemas"),
        (unions, 16, "parameters of union type in strict schemas"),
    ],
)
def test_parameters_are_counted_over_all_strict_tools_and_the_output_schema(build, limit, what):
    def request(total):
        tools = [strict(build(5), "a"), strict(closed(inner=build(5)), "b"), Tool("loose", "", build(30))]
        return ask(tools=tools, output_schema=build(total - 10))

    assert sent(request(limit))[2] == sent(request(limit + 1), repair="off")[2] == []
    detail = f"a request may have {limit} {what}, and this one has {limit + 1}, {limit - 9} of them here"
    _, rule, path, said = refusal(request(limit + 1))
    assert (rule, path, said.partition(";")[0]) == ("strict-limits", "output_schema", detail)


def test_a_request_may_have_20_strict_tools():
    tools = [Tool("loose"), *(strict(closed(), f"t{index}") for index in range(21))]
    assert sent(ask(tools=tools[:-1], output_schema=closed()))[2] == []
    detail = "a request may have 20 strict tools, and this one has 21; turn strict off on some"
    assert refusal(ask(tools=tools)) == (EncodeError, "strict-limits", "tools", detail)
    assert lint(sent(ask(tools=tools), repair="off")[0] | {"model": SONNET_4_6}) == [
        error("strict-limits", "tools", detail)
    ]


def test_a_limit_names_the_schema_that_breaks_it_and_the_way_out():
    wide = create_model("Wide", **{f"f{at}": (str | None, None) for at in range(17)})
    error = schema_refusal(wide, [Tool("plain")])
    assert (error.rule, error.path, "`X | None` is a union" in error.detail) == ("strict-limits", "output_schema", True)
    error = schema_refusal(closed(a=UNION), [Tool("plain"), Tool.of(wide, strict=True)])
    assert (error.path, "has 18, 17 of them here" in error.detail) == ("tools[1].input_schema", True)


def closed_object(count, schema, *, required):
    properties = {f"p{number}": schema for number in range(count)}
    return {**CLOSED, "properties": properties, "required": list(properties) if required else []}


def summed(in_tool, in_format):
    nested_once = {**CLOSED, "properties": {"inner": in_tool}, "required": ["inner"]}
    form = {"type": "json_schema", "schema": in_format}
    return body(tools=[tool(strict=True, input_schema=nested_once)], output_config={"format": form})


def test_optional_parameters_are_summed_over_the_request():
    twelve, thirteen = (closed_object(count, STRING, required=False) for count in (12, 13))
    assert lint(summed(twelve, twelve)) == []
    (finding,) = lint(summed(twelve, thirteen))
    assert (finding.rule, finding.path) == ("strict-limits", "output_config.format.schema")
    assert "24 optional parameters in strict schemas, and this one has 25, 13 of them here" in finding.detail


def test_unions_are_summed_over_the_request():
    any_of = closed_object(8, {"anyOf": [STRING]}, required=True)
    eight, nine = (closed_object(count, {"type": ["string", "null"]}, required=True) for count in (8, 9))
    detail = "a request may have 16 parameters of union type in strict schemas, and this one has 17"
    assert lint(summed(any_of, eight)) == []
    assert [finding.detail.partition(", 9 of them")[0] for finding in lint(summed(any_of, nine))] == [detail]
