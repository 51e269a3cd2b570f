"""`schema-invalid`: what the metaschema of JSON Schema 2020-12 rejects, and the dialects that translate into it."""

import re
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

from weft_codec._api.schemas import resolve, subschemas
from weft_codec._json import Object, as_list, as_object, as_text, copied, step, without
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule

INVALID = Rule("schema-invalid", "in JSON Schema 2020-12 this must be {wanted}", refusal=True)
DIALECT = INVALID.but(refusal=False, fix="translated to JSON Schema 2020-12, where this must be {wanted}")

_Keys: TypeAlias = tuple[str | int, ...]


class _Expected(NamedTuple):
    """What a keyword's value must be."""

    words: str
    fits: Callable[[Any], object]


_TYPES = ("string", "number", "integer", "boolean", "object", "array", "null")
_OTHER_TYPES = {
    "str": "string",
    "bool": "boolean",
    "none": "null",
    "nonetype": "null",
    "int": "integer",
    "long": "integer",
    "float": "number",
    "double": "number",
    "dict": "object",
    "map": "object",
    "list": "array",
    "tuple": "array",
}


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _is_names(value: Any) -> bool:
    return type(value) is list and all(type(name) is str for name in value) and len(set(value)) == len(value)


def _matching(pattern: str) -> Callable[[Any], object]:
    return lambda value: type(value) is str and re.match(pattern, value)


def _map_of(test: Callable[[Any], object]) -> Callable[[Any], object]:
    return lambda value: type(value) is dict and all(map(test, value.values()))


_SCHEMA = _Expected("a schema: an object or a boolean", lambda value: type(value) in (dict, bool))
_SCHEMA_LIST = _Expected("a list of schemas, not empty", lambda value: type(value) is list and value)
_SCHEMA_MAP = _Expected("an object of schemas", lambda value: type(value) is dict)
_FLAG = _Expected("a boolean", lambda value: type(value) is bool)
_TYPE = _Expected(
    f"one of {', '.join(_TYPES)}, or a list of them",
    lambda value: value in _TYPES or (value and _is_names(value) and set(value) <= set(_TYPES)),
)
_GROUPS: dict[str, _Expected] = {
    "items contains additionalProperties propertyNames if then else not": _SCHEMA,
    "unevaluatedItems unevaluatedProperties contentSchema": _SCHEMA,
    "prefixItems allOf anyOf oneOf": _SCHEMA_LIST,
    "properties patternProperties dependentSchemas dependencies $defs definitions": _SCHEMA_MAP,
    "uniqueItems deprecated readOnly writeOnly": _FLAG,
    "type": _TYPE,
    "$schema $ref $dynamicRef $recursiveRef $comment title description pattern format contentEncoding"
    " contentMediaType": _Expected("a string", lambda value: type(value) is str),
    "$id": _Expected("a URI without a fragment", _matching(r"[^#]*#?$")),
    "$anchor $dynamicAnchor $recursiveAnchor": _Expected("a plain name", _matching(r"[A-Za-z_][-A-Za-z0-9._]*$")),
    "$vocabulary": _Expected("an object of booleans", _map_of(_FLAG.fits)),
    "enum examples": _Expected("a list", lambda value: type(value) is list),
    "minimum maximum exclusiveMinimum exclusiveMaximum": _Expected("a number", _is_number),
    "multipleOf": _Expected("a number above 0", lambda value: _is_number(value) and value > 0),
    "minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties": _Expected(
        "a whole number, 0 or more",
        lambda value: _is_number(value) and value >= 0 and value % 1 == 0,
    ),
    "required": _Expected("a list of different names", _is_names),
    "dependentRequired": _Expected("an object of lists of different names", _map_of(_is_names)),
}
_KEYWORDS = {keyword: form for keywords, form in _GROUPS.items() for keyword in keywords.split()}


def valid(schema: Object, path: str, review: Review) -> Object:
    """The schema itself if it is valid, and otherwise a copy that is translated as far as it can be."""
    result: Object = _Walk(path, review).schema(schema, ())
    return schema if result is schema else _with_moved_items(copied(result))


class _Walk:
    """Each method gives back the very value that it got, unless it changed something."""

    def __init__(self, path: str, review: Review) -> None:
        self._path, self._review = path, review

    def _found(self, rule: Rule, keys: _Keys, form: _Expected) -> bool:
        return self._review.found(rule, reduce(step, keys, self._path), wanted=form.words)

    def schema(self, given: Any, keys: _Keys) -> Any:
        if type(given) is not dict:
            meant = _meant(given, _SCHEMA)
            is_fixed = type(given) is not bool and self._found(INVALID if meant is given else DIALECT, keys, _SCHEMA)
            return meant if is_fixed else given
        schema = given
        for keyword, value in given.items():
            if (form := _KEYWORDS.get(keyword)) and not form.fits(value):
                translated = _translated(schema, keyword, form)
                if self._found(INVALID if translated is None else DIALECT, (*keys, keyword), form):
                    schema = as_object(translated)
        for keyword, value in schema.items():
            if type(value) in (dict, list) and (inside := self._inside(keyword, value, (*keys, keyword))) is not value:
                schema = {**schema, keyword: inside}
        return schema if schema is given else _with_required(schema, as_object(given.get("properties")))

    def _inside(self, keyword: str, value: Any, keys: _Keys) -> Any:
        form = _KEYWORDS.get(keyword)
        if form is _SCHEMA and type(value) is dict:
            return self.schema(value, keys)
        if form is _SCHEMA_LIST and type(value) is list:
            items = [self.schema(item, (*keys, at)) for at, item in enumerate(value)]
            return value if all(new is old for new, old in zip(items, value, strict=True)) else items
        if form is _SCHEMA_MAP and type(value) is dict:
            schemas = (name for name in value if keyword != "dependencies" or not _is_names(value[name]))
            changed = {
                name: item for name in schemas if (item := self.schema(value[name], (*keys, name))) is not value[name]
            }
            return value | changed if changed else value
        return value


def _meant(value: Any, form: _Expected) -> Any:
    """The value itself, unless it is a known way to spell one of this form."""
    if form in (_SCHEMA, _FLAG) and as_text(value).lower() in ("true", "false"):
        return value.lower() == "true"
    if form in (_SCHEMA, _SCHEMA_MAP) and value == []:
        return {}
    if form is _TYPE:
        given = as_list(value) or [value]
        names = ["null" if name is None else as_text(name).lower() for name in given]
        names = list(dict.fromkeys(_OTHER_TYPES.get(name, name) for name in names))
        return names if type(value) is list else names[0]
    if form is _KEYWORDS["required"] and type(value) is list and all(type(name) is str for name in value):
        return list(dict.fromkeys(value))
    return value


def _translated(schema: Object, keyword: str, form: _Expected) -> Object | None:
    value = schema.get(keyword)
    if value is None or (keyword == "required" and type(_meant(value, _FLAG)) is bool):
        return without(schema, keyword)
    if keyword.startswith("exclusive") and type(value) is bool:
        bound = keyword.removeprefix("exclusive").lower()
        if not value or schema.get(bound) is None:
            return without(schema, keyword)
        return {**without(schema, bound), keyword: schema[bound]} if _is_number(schema[bound]) else None
    if keyword == "items" and as_list(value) and "prefixItems" not in schema:
        rest = _meant(schema.get("additionalItems"), _SCHEMA)
        tail = {} if rest is None else {"items": rest}
        others = without(schema, "items", "additionalItems")
        return {**others, "prefixItems": value, **tail} if rest is None or _SCHEMA.fits(rest) else None
    return {**schema, keyword: meant} if form.fits(meant := _meant(value, form)) else None


def _with_required(schema: Object, given_properties: Object) -> Object:
    """Draft 3 says `required: true` on the property itself."""
    names = [name for name, item in given_properties.items() if _meant(as_object(item).get("required"), _FLAG) is True]
    if not names or not _is_names(listed := schema.get("required", [])):
        return schema
    return {**schema, "required": list(dict.fromkeys(listed + names))}


def _with_moved_items(root: Object) -> Object:
    for _, found in subschemas(root, ""):
        reference = as_text(as_object(found).get("$ref"))
        moved = re.sub(r"/items(?=/\d+(/|$))", "/prefixItems", reference)
        if resolve(root, moved) is not None and resolve(root, reference) is None:
            found["$ref"] = moved
    return root
