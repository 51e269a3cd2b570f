"""A strict schema holds only the keywords that the API lists."""

import pytest

from tests.codec.bodies import CLOSED, STRING, body, error, tool
from tests.codec.rules.request.strict_support import (
    DEFINITIONS,
    NUMBER,
    ROOT,
    UNION,
    assert_schema_refused,
    closed,
    closing,
    encoded,
    holding,
    offering,
    schema_refusal,
    schema_sent,
    strict,
    strict_body,
    strictly,
)
from tests.codec.rules.support import (
    NO_ARGS,
    ask,
    assert_kept,
    refusal,
    refused,
    sent,
)
from weft_codec import lint, repair


def test_paths_into_a_nested_schema_are_the_callers_own():
    body, _, notes = sent(ask(tools=[strict({"anyOf": [NO_ARGS]})], output_schema=NO_ARGS))
    assert body["tools"][0]["input_schema"] == closed(
        wrapped_input={"anyOf": [{**NO_ARGS, "additionalProperties": False}]}
    )
    assert notes[1:] == [closing(ROOT), closing(f"{ROOT}.anyOf[0]"), closing("output_schema")]
    assert refusal(ask(tools=[strict({"anyOf": [{"minimum": 1}]})]))[1:3] == (
        "strict-keywords",
        f"{ROOT}.anyOf[0].minimum",
    )


ADVICE = "anthropic.transform_schema rewrites such schemas"


BOUNDS = (
    "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength maxItems minContains maxContains"
)
PATTERNS = [
    "a(?=b)",
    "a(?!b)",
    "(?<=a)b",
    "(?<!a)b",
    r"(a)\1",
    r"(?<n>a)\k<n>",
    "(?P<n>a)(?P=n)",
    r"\bword",
    r"a\B",
    r"[a]\\\b",
]


@pytest.mark.parametrize(
    ("keyword", "value"),
    [
        *((keyword, 1) for keyword in [*BOUNDS.split(), "minProperties", "maxProperties"]),
        ("not", STRING),
        ("const", [1]),
        ("format", "file-path"),
        ("allOf", [STRING, {"type": "null"}]),
        ("allOf", [STRING, {"anyOf": [STRING]}]),
        *(("pattern", pattern) for pattern in PATTERNS),
        ("minItems", 2),
        ("uniqueItems", True),
        ("contains", STRING),
        ("oneOf", [STRING]),
        ("enum", ["a", {"b": 1}]),
        ("enum", [["a"]]),
        ("$ref", "other.json"),
        ("allOf", [STRING, {"$ref": "#/properties/b"}]),
    ],
)
def test_an_unsupported_keyword_is_refused_by_name_and_path(keyword, value):
    detail = f"a strict schema cannot hold this {keyword!r}; {ADVICE}"
    assert_schema_refused(closed(b=STRING, a={keyword: value}), "strict-keywords", f".properties.a.{keyword}", detail)


@pytest.mark.parametrize(
    ("schema", "step"),
    [
        *(({key: {"x": {"minimum": 1}}}, f"{key}.x") for key in ("properties", "$defs", "definitions")),
        *(({key: [STRING, {"minimum": 1}]}, f"{key}[1]") for key in ("anyOf", "allOf")),
        *(({key: {"minimum": 1}}, key) for key in ("items", "additionalProperties")),
    ],
)
def test_a_keyword_is_found_in_every_kind_of_subschema(schema, step):
    assert refusal(ask(output_schema=schema))[1:3] == ("strict-keywords", f"output_schema.{step}.minimum")


@pytest.mark.parametrize(
    ("schema", "step"), [(True, ""), ({"items": False}, ".items"), ({"anyOf": [True]}, ".anyOf[0]")]
)
def test_a_boolean_schema_is_refused(schema, step):
    detail = f"a strict schema cannot hold a boolean schema; {ADVICE}"
    assert_schema_refused(closed(a=schema), "strict-keywords", f".properties.a{step}", detail)


def test_a_strict_any_of_stands_alone_and_one_branch_may_be_a_reference():
    assert refused(strictly({**STRING, "anyOf": [STRING]}), "strict-keywords").path.endswith(".a.anyOf")
    assert_kept(
        offering(holding({"allOf": [{"$ref": "#/$defs/s"}]}, **CLOSED, **{"$defs": {"s": STRING}}), strict=True)
    )


@pytest.mark.parametrize(
    ("schema", "keyword"),
    [
        ({"type": "array", "prefixItems": [STRING]}, "prefixItems"),
        ({"type": "array", "items": [STRING, NUMBER]}, "prefixItems"),
        ({"type": "array", "items": STRING, "unevaluatedItems": False}, "unevaluatedItems"),
        ({**closed(b=STRING), "if": closed(b=STRING), "then": closed(b=STRING)}, "if"),
        ({**closed(b=STRING), "dependentRequired": {"b": ["c"]}}, "dependentRequired"),
        ({**closed(b=STRING), "dependentSchemas": {"b": closed()}}, "dependentSchemas"),
        ({**closed(b=STRING), "unevaluatedProperties": False}, "unevaluatedProperties"),
        ({**closed(b=STRING), "propertyNames": STRING}, "propertyNames"),
        ({**closed(b=STRING), "patternProperties": {"^x": STRING}}, "patternProperties"),
        ({**STRING, "nullable": True}, "nullable"),
        ({**UNION, "additionalProperties": False}, "anyOf"),
        ({**UNION, "$defs": {"s": STRING}}, "anyOf"),
        ({**closed(b=STRING), "allOf": [closed(b=STRING)]}, "allOf"),
    ],
)
def test_what_the_api_does_not_list_is_refused_from_a_dict(schema, keyword):
    error = schema_refusal(closed(a=schema))
    assert (error.rule, error.path) == ("strict-keywords", f"output_schema.properties.a.{keyword}")
    as_given = encoded(closed(a=schema), repair="off").body
    assert ("error", "strict-keywords") in [(finding.severity, finding.rule) for finding in lint(as_given)]


@pytest.mark.parametrize("beside", [{"title": "T"}, {"description": "D"}, {"default": 1}, {"enum": [1]}, {"const": 1}])
def test_these_may_stand_beside_a_union(beside):
    assert schema_sent(schema := closed(a=UNION | beside)) == schema


@pytest.mark.parametrize("hint", [{"discriminator": {"propertyName": "kind"}}, {"x-order": 1}])
def test_a_key_that_constrains_nothing_is_left_out(hint):
    assert schema_sent(closed(a=UNION | hint)) == closed(a=UNION)
    mended = repair(encoded(closed(a=UNION | hint), repair="off").body)
    assert mended.body["output_config"]["format"]["schema"] == closed(a=UNION)


def test_a_property_may_have_a_keywords_name():
    assert schema_sent(schema := closed(prefixItems=STRING, discriminator=STRING)) == schema


def unsupported(path, keyword):
    return error("strict-keywords", f"{path}.{keyword}", f"a strict schema cannot hold this '{keyword}'; {ADVICE}")


@pytest.mark.parametrize(
    ("keyword", "value"),
    [
        *((bound, 1) for bound in ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")),
        *((bound, 1) for bound in ("minLength", "maxLength", "maxItems", "minContains", "maxContains")),
        ("minItems", 2),
        ("uniqueItems", True),
        ("contains", STRING),
        ("oneOf", [STRING]),
        ("enum", ["a", {}]),
        ("enum", [[]]),
        ("$ref", "https://example.com/schema"),
        *(("pattern", regex) for regex in ("a(?=b)", "(?!b)", "(?<=a)b", "(?<!a)b", r"(a)\1", r"\k<a>", "(?P=a)")),
        *(("pattern", regex) for regex in (r"\bword", r"a\B", r"[a]\b", r"\\\b", r"[\]]\b")),
    ],
)
def test_a_strict_schema_rejects_this_keyword(keyword, value):
    assert lint(strict_body({**STRING, keyword: value})) == [unsupported(f"{ROOT}.properties.a", keyword)]


@pytest.mark.parametrize(
    "schema",
    [
        {"minItems": 0},
        {"minItems": 1},
        {"enum": ["a", 1, True, None]},
        {"anyOf": [STRING, {"type": "null"}], "title": "A", "default": None},
        {"allOf": [{"type": "integer"}, {"type": "number"}]},
        {"type": "integer", "format": "int32"},
        {"format": "date", "const": "a", "default": {"type": "object"}},
        {**CLOSED, "properties": {"minimum": STRING, "oneOf": STRING}},
        *({"pattern": regex} for regex in (r"^\d+(?:a|b)$", r"\\b", r"[\b(?=]", r"\(?=", r"[\]\b]", "(?<name>a)")),
    ],
)
def test_a_strict_schema_takes_this(schema):
    assert lint(strict_body(schema if schema.keys() & {"anyOf", "allOf"} else STRING | schema)) == []


def test_a_tool_that_is_not_strict_takes_any_keyword():
    assert (
        lint(body(tools=[tool(strict=False, input_schema={"type": "object", "properties": {"a": {"minimum": 1}}})]))
        == []
    )


def test_every_place_that_holds_a_schema_is_searched_in_order():
    bad = {**STRING, "minimum": 1}
    maps = "properties", "patternProperties", "dependentSchemas", "$defs", "definitions"
    lists = "allOf", "prefixItems"
    singles = "items", "additionalProperties", "propertyNames", "if", "then", "else"
    schema = {key: {"x": bad} for key in maps} | {key: [STRING, bad] for key in lists} | dict.fromkeys(singles, bad)
    places = [*(f"{key}.x" for key in maps), *(f"{key}[1]" for key in lists), *singles]
    bounds = [finding for finding in lint(strict_body(schema)) if finding.path.endswith(".minimum")]
    assert bounds == [unsupported(f"{ROOT}.properties.a.{place}", "minimum") for place in places]
    assert lint(strict_body({"type": "array", "items": {"type": "array", "contains": bad}})) == [
        unsupported(f"{ROOT}.properties.a.items", "contains"),
        unsupported(f"{ROOT}.properties.a.items.contains", "minimum"),
    ]


def test_a_strict_schema_holds_no_boolean_schema():
    detail = f"a strict schema cannot hold a boolean schema; {ADVICE}"
    assert lint(strict_body({"anyOf": [True, {"type": "array", "items": False}]})) == [
        error("strict-keywords", f"{ROOT}.properties.a.anyOf[0]", detail),
        error("strict-keywords", f"{ROOT}.properties.a.anyOf[1].items", detail),
    ]


def test_all_of_takes_no_reference():
    assert lint(strict_body({"allOf": [STRING, {"$ref": "#/$defs/a"}]}, **DEFINITIONS)) == [
        unsupported(f"{ROOT}.properties.a", "allOf")
    ]
