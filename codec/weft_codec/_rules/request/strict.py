"""What more the API asks of the schema of a strict tool or of an output format."""

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from weft_codec._api.limits import MAX_STRICT_OPTIONALS, MAX_STRICT_TOOLS, MAX_STRICT_UNIONS
from weft_codec._api.names import WRAPPER
from weft_codec._api.parameters import output_format
from weft_codec._api.schemas import DEFINITIONS, children, is_object, resolve, subschemas
from weft_codec._draft.head import Head
from weft_codec._json import Object, as_list, as_object, as_text, compact, copied, step, without
from weft_codec._rules.request import metaschema
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule

_NOT_STRICT = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"),
    *("maxItems", "uniqueItems", "contains", "minContains", "maxContains", "minProperties", "maxProperties"),
    *("oneOf", "not"),
)
_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid")
_TYPING = ("type", "$ref", "anyOf", "allOf", "enum", "const")
_NOT_BESIDE_ANY_OF = ("type", "$ref", "allOf", "enum", "const", "properties", "required", "items", "format", "pattern")
# Escapes and character classes are consumed whole, so that only a real lookaround, backreference or \b is captured.
_REGEX_TOKEN = re.compile(r"(\\[1-9bBk]|\(\?<?[=!]|\(\?P=)|\\.|\[(?:\\.|[^\]\\])*+\]?", re.DOTALL)
_ADVICE = "anthropic.transform_schema rewrites such schemas"

OPEN = Rule(
    "strict-open-object",
    "a strict object must list its properties and allow no others; send a map as a list of pairs",
    refusal=True,
)
CLOSABLE = OPEN.but(refusal=False, fix="additionalProperties was set to false")
BOOLEAN = Rule("strict-keywords", f"a strict schema cannot hold a boolean schema; {_ADVICE}", refusal=True)
KEYWORD = Rule("strict-keywords", f"a strict schema cannot hold this {{keyword!r}}; {_ADVICE}", refusal=True)


def fitted(given: Object, path: str, review: Review, *, is_tool: bool, wrapped: bool = False) -> Object:
    root, untyped = copied(given), []
    if path in review.from_class:
        _relax(root, path, review)
    for place, schema in subschemas(root, path):
        place = place.replace(f".properties.{WRAPPER}", "", 1) if wrapped else place
        if not isinstance(schema, dict):
            review.found(BOOLEAN, place)
            continue
        for keyword in _unsupported_keywords(schema):
            review.found(KEYWORD, step(place, keyword), keyword=keyword)
        if not (is_tool and schema is root) and not _has_type(schema, place, review):
            untyped.append(place)
        if is_object(schema) and schema.get("additionalProperties") is not False:
            _close(schema, place, review, is_root_of_tool=is_tool and schema is root)
    for rule, place in _reference_faults(root, path):
        review.found(rule, place.replace(f".properties.{WRAPPER}", "", 1) if wrapped else place)
    for place in untyped:
        review.found(NO_TYPE, place)
    return given if root == given else root


DESCRIBED = Rule(
    "strict-bound-described",
    fix="the API cannot keep to this {keyword!r}, so it went into the description",
    always=True,
)
_STRUCTURAL = ("oneOf", "anyOf", "allOf", "$ref", "enum", "const")


def _relax(root: Object, path: str, review: Review) -> None:
    """The class checks each value again, so nothing that the API is not told goes unchecked."""
    for place, found in subschemas(root, path):
        schema = as_object(found)
        if "oneOf" in schema and "anyOf" not in schema:
            schema["anyOf"] = schema.pop("oneOf")
            schema.pop("discriminator", None)
        if "properties" in schema and "patternProperties" not in schema:
            schema.setdefault("additionalProperties", False)
        keywords = [keyword for keyword in _unsupported_keywords(schema) if keyword not in _STRUCTURAL]
        for keyword in keywords:
            review.found(DESCRIBED, step(place, keyword), keyword=keyword)
        if keywords:
            bounds = ", ".join(f"{keyword}: {compact(schema.pop(keyword))}" for keyword in keywords)
            schema["description"] = f"{as_text(schema.get('description'))} ({bounds})".lstrip()


ENUM_TYPE = Rule(
    "strict-enum-type", "a strict enum cannot have a list of types; drop the list", fix="the enum was sent alone"
)
NO_TYPE = Rule("strict-type-missing", "a strict schema must say its type; it cannot stand for any value", refusal=True)
IMPLIED_TYPE = NO_TYPE.but(refusal=False, fix="the schema has properties, so its type was set to object")


def _has_type(schema: Object, path: str, review: Review) -> bool:
    if "enum" in schema and isinstance(schema.get("type"), list) and review.found(ENUM_TYPE, step(path, "type")):
        del schema["type"]
    is_typed = not schema.keys().isdisjoint((*_TYPING, "oneOf", "not"))
    if not is_typed and "properties" in schema and review.found(IMPLIED_TYPE, path):
        schema["type"] = "object"
    return is_typed or "properties" in schema


def _close(schema: Object, path: str, review: Review, *, is_root_of_tool: bool) -> None:
    """A map stays open, to be refused: closing it would leave no value that fits but `{}`."""
    lists_properties = "properties" in schema or is_root_of_tool
    is_silent = schema.keys().isdisjoint(("additionalProperties", "patternProperties"))
    if review.found(CLOSABLE if lists_properties and is_silent else OPEN, path):
        schema["additionalProperties"] = False


def _unsupported_keywords(schema: Object) -> Iterator[str]:
    yield from (keyword for keyword in _NOT_STRICT if keyword in schema)
    if schema.get("minItems", 0) not in (0, 1):
        yield "minItems"
    if any(isinstance(choice, (dict, list)) for choice in as_list(schema.get("enum"))):
        yield "enum"
    if "$ref" in schema and not as_text(schema["$ref"]).startswith("#"):
        yield "$ref"
    if isinstance(schema.get("const"), (dict, list)):
        yield "const"
    if "anyOf" in schema and not schema.keys().isdisjoint(_NOT_BESIDE_ANY_OF):
        yield "anyOf"
    if len(branches := as_list(schema.get("allOf"))) > 1 and not _can_merge(list(map(as_object, branches))):
        yield "allOf"
    if schema.get("type") not in ("integer", "number") and schema.get("format", "uri") not in _FORMATS:
        yield "format"
    if any(_REGEX_TOKEN.findall(as_text(schema.get("pattern")))):
        yield "pattern"


def _can_merge(branches: list[Object]) -> bool:
    types = {branch["type"].replace("integer", "number") for branch in branches if as_text(branch.get("type"))}
    return len(types) < 2 and all(branch.keys().isdisjoint(("$ref", "anyOf", "allOf")) for branch in branches)


RECURSIVE = Rule("strict-recursion", "a strict schema cannot be recursive; unroll it to a fixed depth", refusal=True)
TWO_HOMES = RECURSIVE.but(problem="a strict schema cannot have both '$defs' and 'definitions'; keep one")
DANGLING = RECURSIVE.but(problem="this '$ref' points to nothing")


def _reference_faults(root: Object, path: str) -> Iterator[tuple[Rule, str]]:
    if all(key in root for key in DEFINITIONS):
        yield TWO_HOMES, path
    uses: TopologicalSorter[int] = TopologicalSorter()
    for place, found in subschemas(root, path):
        schema = as_object(found)
        uses.add(id(found), *(id(child) for _, child in children(without(schema, *DEFINITIONS), "")))
        if as_text(schema.get("$ref")).startswith("#"):
            target = resolve(root, schema["$ref"])
            if target is None:
                yield DANGLING, step(place, "$ref")
            uses.add(id(found), id(target))
    try:
        uses.prepare()
    except CycleError:
        yield RECURSIVE, path


NO_SCHEMA = Rule("request-shape", "an output format needs a schema")


def output(head: Head, review: Review) -> None:
    if not (form := output_format(head.settings)):
        return
    is_older = form is head.settings.get("output_format")
    path = head.paths.get("schema", "output_format.schema" if is_older else "output_config.format.schema")
    if not isinstance(given := as_object(form).get("schema"), dict):
        review.found(NO_SCHEMA, path)
    elif (schema := fitted(metaschema.valid(given, path, review), path, review, is_tool=False)) is not given:
        form = {**as_object(form), "schema": schema}
        head.set(
            **{"output_format": form}
            if is_older
            else {"output_config": {**head.settings["output_config"], "format": form}}
        )


LIMIT = Rule("strict-limits", "a request may have {limit} {what}, and this one has {count}", refusal=True)


def limits(head: Head, review: Review) -> None:
    """These are summed over a request's strict tools and its output format."""
    tools = [tool.json.get("input_schema") for tool in head.tools if tool.json.get("strict")]
    optionals = unions = 0
    for root in filter(None, (*tools, as_object(output_format(head.settings)).get("schema"))):
        for _, found in subschemas(root, ""):
            required = set(map(as_text, as_list(as_object(found).get("required"))))
            for name, value in as_object(as_object(found).get("properties")).items():
                optionals += name not in required
                unions += "anyOf" in as_object(value) or isinstance(as_object(value).get("type"), list)
    for what, count, limit in (
        ("strict tools", len(tools), MAX_STRICT_TOOLS),
        ("optional parameters in strict schemas", optionals, MAX_STRICT_OPTIONALS),
        ("parameters of union type in strict schemas", unions, MAX_STRICT_UNIONS),
    ):
        if count > limit:
            review.found(LIMIT, "tools", what=what, count=count, limit=limit)
