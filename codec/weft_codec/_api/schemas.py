"""Finding one's way in a JSON Schema of any shape."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from weft_codec._json import Object, as_list, as_object, as_text, step

COMBINATORS = ("anyOf", "oneOf", "allOf")
DEFINITIONS = ("$defs", "definitions")

_MAPS = ("properties", "patternProperties", "dependentSchemas", *DEFINITIONS)
_LISTS = (*COMBINATORS, "prefixItems", "items")
_SINGLES = ("items", "additionalProperties", "contains", "propertyNames", "not", "if", "then", "else")


def children(schema: Object, path: str) -> Iterator[tuple[str, Any]]:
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
        pending += reversed(list(children(as_object(schema), path)))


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
