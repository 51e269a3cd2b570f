"""Schemas, with the `jsonschema` package as the judge of what is valid."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from jsonschema_specifications import REGISTRY

from tests.codec.bodies import CLOSED, STRING, body
from tests.codec.rules.request.strict_support import holding, offering
from tests.codec.rules.support import assert_kept, refused, repaired
from weft_codec import lint, repair

is_valid = Draft202012Validator(Draft202012Validator.META_SCHEMA).is_valid
KEYWORDS = sorted(
    {keyword for uri in REGISTRY if "2020-12" in uri for keyword in REGISTRY.contents(uri).get("properties", ())}
    | {"additionalItems", "x-other"}
)
LEAVES = [
    None,
    True,
    False,
    -1,
    0,
    1,
    1.0,
    1.5,
    "",
    "a",
    "a#b",
    "1a",
    "string",
    "INT",
    "false",
    [],
    {},
    ["a"],
    ["a", "a"],
    *(["string", "null"], ["str", None], {"a": ["b"]}, {"a": True}),
]


def assert_judged_as_the_metaschema_does(schema):
    request = offering(schema)
    assert (lint(request) == []) == is_valid(schema)
    result = repair(request)
    assert not (is_valid(schema) and result.notes)
    assert (lint(result.body) == []) == is_valid(result.body["tools"][0]["input_schema"])
    assert repair(result.body).notes == ()


@pytest.mark.parametrize("keyword", KEYWORDS)
def test_each_keyword_is_judged_as_the_metaschema_does(keyword):
    for value in LEAVES:
        assert_judged_as_the_metaschema_does(holding({keyword: value}))


values = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: (
        st.dictionaries(st.sampled_from(KEYWORDS), inner, max_size=3)
        | st.fixed_dictionaries({"properties": st.fixed_dictionaries({"a": inner})})
        | st.lists(inner, max_size=2)
    ),
    max_leaves=6,
)


@given(values)
def test_any_schema_is_judged_as_the_metaschema_does(value):
    assert_judged_as_the_metaschema_does(holding(value))


@pytest.mark.parametrize(
    ("dialect", "standard"),
    [
        *(
            ({"type": old}, {"type": new})
            for old, new in [("float", "number"), ("Int", "integer"), ("STRING", "string")]
        ),
        ({"type": ["str", None, "string"]}, {"type": ["string", "null"]}),
        ({"type": None, "description": "Any."}, {"description": "Any."}),
        ({"minimum": 0, "exclusiveMinimum": True}, {"exclusiveMinimum": 0}),
        ({"maximum": 0, "exclusiveMaximum": False}, {"maximum": 0}),
        ({"exclusiveMaximum": True}, {}),
        ({"items": [{"type": "str"}], "additionalItems": False}, {"prefixItems": [STRING], "items": False}),
        (
            {"items": [STRING, {"$ref": "#/properties/a/items/0"}]},
            {"prefixItems": [STRING, {"$ref": "#/properties/a/prefixItems/0"}]},
        ),
        ({"required": ["b", "b"]}, {"required": ["b"]}),
        (
            {"additionalProperties": "false", "uniqueItems": "True"},
            {"additionalProperties": False, "uniqueItems": True},
        ),
        ({"properties": [], "items": []}, {"properties": {}, "items": {}}),
        ([], {}),
        ({"properties": {"b": {"required": "true"}}}, {"properties": {"b": {}}, "required": ["b"]}),
        (
            {"properties": {"b": {"required": True}, "c": {"required": False}, "d": {}}, "required": ["d"]},
            {"properties": {"b": {}, "c": {}, "d": {}}, "required": ["d", "b"]},
        ),
    ],
)
def test_a_dialect_with_one_meaning_is_translated(dialect, standard):
    assert repaired(offering(holding(dialect)), "schema-invalid") == offering(holding(standard))


def test_a_root_type_in_capitals_is_lowered():
    assert repaired(offering({"type": "OBJECT"}), "schema-invalid") == offering({"type": "object"})


@pytest.mark.parametrize(
    ("schema", "step"),
    [({"type": "date"}, ".type"), ({"minimum": "5"}, ".minimum"), ("string", ""), ({"anyOf": []}, ".anyOf")],
)
def test_the_rest_is_refused_by_tool_and_path(schema, step):
    error = refused(offering(holding(schema)), "schema-invalid")
    assert (error.path, error.detail[:15]) == (f"tools[0].input_schema.properties.a{step}", "in tool 'echo',")


def test_an_output_schema_is_translated_too():
    def asking(kind):
        return body(output_config={"format": {"type": "json_schema", "schema": holding({"type": kind}, **CLOSED)}})

    assert repaired(asking("int"), "schema-invalid") == asking("integer")


def test_what_only_strict_mode_rejects_is_left_alone():
    draft_07 = {"$schema": "http://json-schema.org/draft-07/schema#"}
    assert_kept(offering(holding({"$ref": "#/$defs/gone", "pattern": "(?<"}, **draft_07)))
