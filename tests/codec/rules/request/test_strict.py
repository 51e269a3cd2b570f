"""The objects, types and references of strict tools and output schemas."""

import pytest

from tests.codec.bodies import CLOSED, STRING, body, error
from tests.codec.rules.request.strict_support import (
    DEFINITIONS,
    ONE_MESSAGE,
    ROOT,
    SMALL,
    as_format,
    as_tool,
    assert_schema_refused,
    closed,
    closing,
    strict,
    strict_body,
    strictly,
)
from tests.codec.rules.support import (
    NO_ARGS,
    ask,
    assert_in_every_mode,
    assert_repaired,
    refusal,
    refused,
    repaired,
    sent,
)
from weft_codec import EncodeError, ModelRequest, Options, Tool, encode, lint, repair


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ({"name": "answer", "schema": SMALL}, SMALL),
        ({"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": SMALL}}, SMALL),
        ({"name": "answer", "description": "Outer.", "schema": SMALL}, SMALL | {"description": "Outer."}),
        (
            {"description": "Outer.", "schema": SMALL | {"description": "Inner."}},
            SMALL | {"description": "Outer.\n\nInner."},
        ),
    ],
)
def test_an_output_schema_is_taken_out_of_openais_wrapper(given, sent):
    body = encode(ModelRequest(ONE_MESSAGE, output_schema=given), Options("claude-opus-5")).body
    assert body["output_config"]["format"]["schema"] == sent


def test_a_schema_that_has_such_keys_of_its_own_is_kept():
    own = SMALL | {"schema": {}}
    assert ModelRequest(ONE_MESSAGE, output_schema=own).output_schema == own


def test_every_object_that_lists_its_properties_is_closed():
    def schema(**end):
        inner = {"type": ["object", "null"], "properties": {}, **end}
        return {
            "type": "object",
            "properties": {"a": {"type": "array", "items": inner}, "b": {"anyOf": [STRING, inner]}},
            "$defs": {"C": inner},
            **end,
        }

    steps = "", ".properties.a.items", ".properties.b.anyOf[1]", ".$defs.C"
    given, expected = schema(), schema(additionalProperties=False)
    assert_repaired(
        ask(tools=[strict(given)]), as_tool(expected, [closing(ROOT + step) for step in steps]), as_tool(given)
    )
    assert_repaired(
        ask(output_schema=given),
        as_format(expected, [closing(f"output_schema{step}") for step in steps]),
        as_format(given),
    )


OPEN = "a strict object must list its properties and allow no others; send a map as a list of pairs"


def test_a_bare_object_is_a_tool_without_arguments_but_a_map_as_an_output():
    bare = {"type": "object"}
    assert sent(ask(tools=[strict(bare)])) == as_tool({**bare, "additionalProperties": False}, [closing(ROOT)])
    assert refusal(ask(output_schema=bare)) == (EncodeError, "strict-open-object", "output_schema", OPEN)


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "object"},
        {**NO_ARGS, "additionalProperties": True},
        {**NO_ARGS, "additionalProperties": STRING},
        {**NO_ARGS, "patternProperties": {"^x": STRING}},
    ],
)
def test_a_map_is_refused(schema):
    assert_schema_refused(closed(a=schema), "strict-open-object", ".properties.a", OPEN)


def test_the_callers_own_property_named_like_the_wrapper_stays_in_a_path():
    own = closed(wrapped_input={"minimum": 1})
    assert refusal(ask(tools=[strict(own)]))[2] == f"{ROOT}.properties.wrapped_input.minimum"
    assert refusal(ask(output_schema=own))[2] == "output_schema.properties.wrapped_input.minimum"
    assert refusal(ask(tools=[strict({"anyOf": [own]})]))[2] == f"{ROOT}.anyOf[0].properties.wrapped_input.minimum"


BRANCHES = {"anyOf": [closed(a=STRING)]}


@pytest.mark.parametrize(
    ("is_strict", "given", "inner"),
    [
        (True, {"type": "object", **BRANCHES}, BRANCHES),
        (False, {"type": "object", **BRANCHES}, {"type": "object", **BRANCHES}),
    ],
)
def test_a_nested_strict_root_without_properties_is_described_by_its_branches(is_strict, given, inner):
    body, _, _ = sent(ask(tools=[Tool("t", "", given, strict=is_strict)]))
    assert body["tools"][0]["input_schema"]["properties"] == {"wrapped_input": inner}


def assert_schema_accepted(schema):
    assert_in_every_mode(ask(tools=[strict(schema)]), as_tool(schema))
    assert_in_every_mode(ask(output_schema=schema), as_format(schema))


@pytest.mark.parametrize(
    "schema",
    [
        {"minItems": 0},
        {"minItems": 1},
        {"enum": ["a", 1, True, None]},
        {"default": {"minimum": 1, "type": "object"}},
        {"examples": [{"minimum": 1}]},
        closed(minimum=STRING, oneOf=STRING),
        *(
            {"pattern": pattern}
            for pattern in (r"^\d+(?:a|b)$", r"\\b", r"[\b]", r"[\](?=]", r"\(?=", "(?<n>a)", r"\0")
        ),
    ],
)
def test_what_only_looks_unsupported_is_accepted(schema):
    assert_schema_accepted(closed(a=STRING | schema))


def referring(reference):
    return {
        **closed(a={"$ref": reference}, b={"$ref": reference}),
        "$defs": {"a/b~1 c": {"anyOf": [STRING, STRING]}, "N": {"type": "integer", "default": 1}},
    }


@pytest.mark.parametrize("reference", ["#/$defs/N", "#/$defs/a~1b~01%20c", "#/$defs/a~1b~01%20c/anyOf/1"])
def test_a_definition_may_be_used_many_times(reference):
    assert_schema_accepted(referring(reference))


@pytest.mark.parametrize(
    "reference",
    ["#/$defs/Absent", "#anchor", "#/$defs/N/default", "#/$defs/a~1b~01%20c/anyOf/2", "#/$defs/a~1b~01%20c/anyOf/-1"],
)
def test_a_reference_to_nothing_is_refused(reference):
    assert_schema_refused(
        referring(reference), "strict-recursion", ".properties.a.$ref", "this '$ref' points to nothing"
    )


RECURSIVE = "a strict schema cannot be recursive; unroll it to a fixed depth"


@pytest.mark.parametrize(
    "schema",
    [
        closed(a={"items": {"$ref": "#"}}),
        {
            **closed(a={"$ref": "#/$defs/A"}),
            "$defs": {"A": closed(b={"$ref": "#/$defs/B"}), "B": {"$ref": "#/$defs/A"}},
        },
    ],
)
def test_a_recursive_schema_is_refused(schema):
    assert_schema_refused(schema, "strict-recursion", "", RECURSIVE)


def test_an_unused_definition_that_names_the_root_is_no_recursion():
    assert_schema_accepted({**closed(), "definitions": {"A": {"$ref": "#"}}})


def test_both_spellings_of_definitions_together_are_refused():
    detail = "a strict schema cannot have both '$defs' and 'definitions'; keep one"
    assert_schema_refused({**closed(), "$defs": {}, "definitions": {}}, "strict-recursion", "", detail)


HI_AS_STRING = {"role": "user", "content": "Hi"}
BODY = {"model": "claude-opus-5", "max_tokens": 100, "messages": [HI_AS_STRING]}


def test_a_schema_under_the_older_key_is_repaired_there():
    schema = {"type": "object", "properties": {}}
    mended = repair({**BODY, "output_format": {"type": "json_schema", "schema": schema}}).body
    assert mended["output_format"]["schema"] == {**schema, "additionalProperties": False}


def test_a_strict_enum_loses_its_list_of_types():
    given = strictly({"type": ["string", "null"], "enum": ["s", None]})
    assert repaired(given, "strict-enum-type") == strictly({"enum": ["s", None]})


def test_a_strict_schema_needs_a_type():
    given = strictly({"properties": {}})
    assert repaired(given, "strict-type-missing", "strict-open-object") == strictly({"properties": {}, **CLOSED})
    assert refused(strictly({"title": "Any"}), "strict-type-missing").path.endswith(".properties.a")


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "object"},
        {"type": ["object", "null"]},
        {**CLOSED, "additionalProperties": True},
        {**CLOSED, "additionalProperties": STRING},
    ],
)
def test_a_strict_object_is_closed(schema):
    assert lint(strict_body(schema)) == [error("strict-open-object", f"{ROOT}.properties.a", OPEN)]


@pytest.mark.parametrize(
    "reference", ["#/$defs/b", "#a", "#/type", "#/$defs/u/anyOf/2", "#/$defs/u/anyOf/-1", "#/$defs/u/anyOf/x"]
)
def test_a_reference_must_point_to_a_schema(reference):
    assert lint(strict_body({"$ref": reference}, **DEFINITIONS)) == [
        error("strict-recursion", f"{ROOT}.properties.a.$ref", "this '$ref' points to nothing")
    ]


FOUND_RECURSIVE = error("strict-recursion", ROOT, "a strict schema cannot be recursive; unroll it to a fixed depth")


def test_a_strict_schema_is_not_recursive():
    mutual = {
        "a": {"type": "array", "items": {"$ref": "#/definitions/b"}},
        "b": {"anyOf": [{"$ref": "#/definitions/a"}]},
    }
    assert lint(strict_body({"$ref": "#"})) == [FOUND_RECURSIVE]
    assert lint(strict_body({"$ref": "#/definitions/a"}, definitions=mutual)) == [FOUND_RECURSIVE]
    assert lint(strict_body(STRING, definitions={"unused": {"$ref": "#"}})) == []


def test_a_strict_schema_has_one_place_for_definitions():
    assert lint(strict_body(STRING, definitions={}, **DEFINITIONS)) == [
        error("strict-recursion", ROOT, "a strict schema cannot have both '$defs' and 'definitions'; keep one")
    ]


def test_an_output_format_is_strict_under_either_spelling():
    form = {"type": "json_schema", "schema": {"type": "object"}}
    assert lint(body(output_config={"format": form})) == [
        error("strict-open-object", "output_config.format.schema", OPEN)
    ]
    assert lint(body(output_format=form)) == [error("strict-open-object", "output_format.schema", OPEN)]
    assert lint(body(output_format={"type": "json_schema"})) == [
        error("request-shape", "output_format.schema", "an output format needs a schema")
    ]
