"""What the API asks of a tool's schema. A schema that changes is copied first."""

from typing import Any

from weft_codec._api.limits import PROPERTY_KEY
from weft_codec._api.names import WRAPPER, Names, renamed
from weft_codec._api.schemas import COMBINATORS, DEFINITIONS, is_object, resolve, subschemas
from weft_codec._json import Object, as_list, as_object, as_text, copied, step, without
from weft_codec._rules.request import metaschema, strict
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule


def of_tool(schema: Any, path: str, review: Review, *, is_strict: bool) -> tuple[Any, bool, dict[str, str]]:
    """The schema to send, whether it now nests the arguments, and the new name of each property that needs one."""
    if isinstance(schema, dict):
        schema = metaschema.valid(schema, path, review)
    schema = _object_root(schema, path, review, is_strict)
    wrapped = _is_combined(as_object(schema)) and review.found(COMBINED, path)
    if wrapped:
        # Strictly, an object without properties is empty; the branches say what this one holds.
        schema = _nested(copied(without(schema, "type") if is_strict and "properties" not in schema else schema))
    keys = _new_keys(as_object(schema), path, review)
    if is_strict and isinstance(schema, dict):
        schema = strict.fitted(schema, path, review, is_tool=True, wrapped=wrapped)
    return _with_keys(schema, keys) if keys else schema, wrapped, keys


ROOT = Rule("schema-root-type", 'the root needs "type": "object"', fix="the schema's root was made a plain object")
NO_OBJECT = ROOT.but(fix=None, refusal="a tool's arguments must be an object; make this schema one of its properties")
DEAD_END = ROOT.but(fix=None, refusal="the root '$ref' leads to no schema")


def _object_root(given: Any, path: str, review: Review, is_strict: bool) -> Any:
    root = as_object(given)
    if root.get("type") == "object":
        return given
    schema = _inlined(root) if "$ref" in root else root
    if schema is None or ("type" in schema and not is_object(schema)) or (given and not root):
        review.found(DEAD_END if schema is None else NO_OBJECT, path)
        return given
    if schema is root and _is_combined(root):
        # Nesting it gives it a root.
        review.found(ROOT.but(fix=None), path)
        return given
    if not review.found(ROOT, path):
        return given
    fixed = {"type": "object", **without(schema, "type")}
    return _without_unused_definitions(fixed) if is_strict and schema is not root else fixed


def _inlined(root: Object) -> Object | None:
    """A keyword beside a `$ref` holds over its target's, but properties and requirements add up."""
    chain = {id(root): root}
    link = root
    while "$ref" in link:
        target = resolve(root, link["$ref"])
        if target is None or id(target) in chain:
            return None
        link = chain[id(target)] = target
    links = list(reversed(chain.values()))
    merged = {key: value for link in links for key, value in link.items() if key != "$ref"}
    if properties := {name: item for link in links for name, item in as_object(link.get("properties")).items()}:
        merged["properties"] = properties
    if required := [as_text(name) for link in links for name in as_list(link.get("required"))]:
        merged["required"] = list(dict.fromkeys(required))
    return dict(copied(merged))


def _without_unused_definitions(schema: Object) -> Object:
    """An inlined definition would count twice against the limits of strict schemas."""
    references = (as_text(as_object(found).get("$ref")) for _, found in subschemas(schema, ""))
    used = {id(resolve(schema, "/".join(reference.split("/")[:3]))) for reference in references}
    for key in schema.keys() & DEFINITIONS:
        schema[key] = {name: item for name, item in as_object(schema[key]).items() if id(item) in used}
    return schema


COMBINED = Rule(
    "schema-root-combinator",
    "the root cannot combine schemas; nest it under a property",
    fix=f"the schema and its calls were nested under {WRAPPER!r}",
)


def _is_combined(schema: Object) -> bool:
    return not schema.keys().isdisjoint(COMBINATORS)


def _nested(schema: Object) -> Object:
    """Definitions stay at the root, and every other local reference follows the move."""
    at_root = tuple(f"#/{key}/" for key in DEFINITIONS)
    for _, found in subschemas(schema, ""):
        reference = as_text(as_object(found).get("$ref"))
        if (reference == "#" or reference.startswith("#/")) and not reference.startswith(at_root):
            found["$ref"] = f"#/properties/{WRAPPER}{reference[1:]}"
    lifted = {key: schema[key] for key in ("$schema", "$id", *DEFINITIONS) if key in schema}
    return {"type": "object", "properties": {WRAPPER: without(schema, *lifted)}, "required": [WRAPPER], **lifted}


KEY = Rule(
    "schema-property-key",
    "a property's name must be 1 to 64 letters, digits, '_', '.' or '-'; rename it",
    fix="the property was sent under a valid name",
)


def _new_keys(schema: Object, path: str, review: Review) -> dict[str, str]:
    properties = as_object(schema.get("properties"))
    names = Names(properties)
    invalid = (key for key in properties if not PROPERTY_KEY.fullmatch(key))
    return {key: names.derive(key) for key in invalid if review.found(KEY, step(f"{path}.properties", key))}


def _with_keys(given: Object, keys: dict[str, str]) -> Object:
    schema: Object = copied(given)
    new_names = {id(item): keys[key] for key, item in schema["properties"].items() if key in keys}
    for _, found in subschemas(schema, ""):
        parts = as_text(as_object(found).get("$ref")).split("/")
        if len(parts) > 2 and (name := new_names.get(id(resolve(schema, "/".join(parts[:3]))))):
            found["$ref"] = "/".join([*parts[:2], name, *parts[3:]])
    schema["properties"] = renamed(schema["properties"], keys)
    if required := as_list(schema.get("required")):
        schema["required"] = [keys.get(name, name) if isinstance(name, str) else name for name in required]
    return schema
