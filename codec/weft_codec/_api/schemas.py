"""What the API asks of a tool's schema, and what more it asks of a strict one."""

import re
from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any
from urllib.parse import unquote

from weft_codec._api.limits import MAX_STRICT_OPTIONALS, MAX_STRICT_TOOLS, MAX_STRICT_UNIONS, PROPERTY_KEY
from weft_codec._json import Object, as_list, as_object, as_text, step
from weft_codec._values.notes import Note

COMBINATORS = ("anyOf", "oneOf", "allOf")
DEFINITIONS = ("$defs", "definitions")

_MAPS = ("properties", "patternProperties", "dependentSchemas", *DEFINITIONS)
_LISTS = (*COMBINATORS, "prefixItems", "items")
_SINGLES = ("items", "additionalProperties", "contains", "propertyNames", "not", "if", "then", "else")
_NOT_STRICT = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"),
    *("maxItems", "uniqueItems", "contains", "minContains", "maxContains", "oneOf"),
)
# Escapes and character classes are consumed whole, so that only a real lookaround, backreference or \b is captured.
_REGEX_TOKEN = re.compile(r"(\\[1-9bBk]|\(\?<?[=!]|\(\?P=)|\\.|\[(?:\\.|[^\]\\])*+\]?", re.DOTALL)


def _children(schema: Object, path: str) -> Iterator[tuple[str, Any]]:
    for key, value in schema.items():
        if key in _MAPS:
            yield from ((step(step(path, key), name), item) for name, item in as_object(value).items())
        elif key in _LISTS and isinstance(value, list):
            yield from ((step(step(path, key), index), item) for index, item in enumerate(value))
        elif key in _SINGLES and (isinstance(value, dict) or key == "items"):
            yield step(path, key), value


def subschemas(schema: Any, path: str) -> Iterator[tuple[str, Any]]:
    """The schema and each one inside it. A property's name or a default's content is never taken for a keyword."""
    pending = [(path, schema)]
    while pending:
        path, schema = pending.pop()
        yield path, schema
        pending += reversed(list(_children(as_object(schema), path)))


def resolve(root: Object, reference: object) -> Object | None:
    """The schema that a local `$ref` points to."""
    origin, *keys = as_text(reference).split("/")
    target: Any = root if origin == "#" else None
    for key in keys:
        name = unquote(key).replace("~1", "/").replace("~0", "~")
        if isinstance(target, list):
            target = target[int(name)] if re.fullmatch(r"[0-9]{1,9}", name) and int(name) < len(target) else None
        else:
            target = as_object(target).get(name)
    return target if isinstance(target, dict) else None


def is_object(schema: Object) -> bool:
    return schema.get("type") == "object" or "object" in as_list(schema.get("type"))


def property_key_faults(schema: Object, path: str) -> Iterator[Note]:
    for key in as_object(schema.get("properties")):
        if not PROPERTY_KEY.fullmatch(key):
            detail = "a property's name must be 1 to 64 letters, digits, '_', '.' or '-'; rename it"
            yield Note("schema-property-key", step(f"{path}.properties", key), detail)


def _unsupported_keywords(schema: Object) -> Iterator[str]:
    yield from (keyword for keyword in _NOT_STRICT if keyword in schema)
    if schema.get("minItems", 0) not in (0, 1):
        yield "minItems"
    if any(isinstance(choice, (dict, list)) for choice in as_list(schema.get("enum"))):
        yield "enum"
    if "$ref" in schema and not as_text(schema["$ref"]).startswith("#"):
        yield "$ref"
    if any("$ref" in as_object(branch) for branch in as_list(schema.get("allOf"))):
        yield "allOf"
    if any(_REGEX_TOKEN.findall(as_text(schema.get("pattern")))):
        yield "pattern"


def strict_faults(root: Object, path: str) -> Iterator[Note]:
    """What a strict tool or an output format rejects in one schema."""
    advice = "anthropic.transform_schema rewrites such schemas"
    for place, schema in subschemas(root, path):
        if not isinstance(schema, dict):
            yield Note("strict-keywords", place, f"a strict schema cannot hold a boolean schema; {advice}")
            continue
        for keyword in _unsupported_keywords(schema):
            detail = f"a strict schema cannot hold this {keyword!r}; {advice}"
            yield Note("strict-keywords", step(place, keyword), detail)
        if is_object(schema) and schema.get("additionalProperties") is not False:
            detail = "a strict object must list its properties and allow no others; send a map as a list of pairs"
            yield Note("strict-open-object", place, detail)
    yield from _reference_faults(root, path)


def _reference_faults(root: Object, path: str) -> Iterator[Note]:
    if all(key in root for key in DEFINITIONS):
        yield Note("strict-recursion", path, "a strict schema cannot have both '$defs' and 'definitions'; keep one")
    uses: TopologicalSorter[int] = TopologicalSorter()
    for place, found in subschemas(root, path):
        schema = as_object(found)
        inside = _children({key: value for key, value in schema.items() if key not in DEFINITIONS}, place)
        uses.add(id(found), *(id(child) for _, child in inside))
        if as_text(schema.get("$ref")).startswith("#"):
            target = resolve(root, schema["$ref"])
            if target is None:
                yield Note("strict-recursion", step(place, "$ref"), "this '$ref' points to nothing")
            uses.add(id(found), id(target))
    try:
        uses.prepare()
    except CycleError:
        yield Note("strict-recursion", path, "a strict schema cannot be recursive; unroll it to a fixed depth")


def strict_limit_faults(tool_count: int, roots: Iterable[Object]) -> Iterator[Note]:
    """The limits that are summed over a request's strict tools and its output format."""
    optionals = unions = 0
    for root in roots:
        for _, found in subschemas(root, ""):
            required = set(map(as_text, as_list(as_object(found).get("required"))))
            for name, value in as_object(as_object(found).get("properties")).items():
                optionals += name not in required
                unions += "anyOf" in as_object(value) or isinstance(as_object(value).get("type"), list)
    for what, count, limit in (
        ("strict tools", tool_count, MAX_STRICT_TOOLS),
        ("optional parameters in strict schemas", optionals, MAX_STRICT_OPTIONALS),
        ("parameters of union type in strict schemas", unions, MAX_STRICT_UNIONS),
    ):
        if count > limit:
            yield Note("strict-limits", "tools", f"a request may have {limit} {what}, and this one has {count}")
