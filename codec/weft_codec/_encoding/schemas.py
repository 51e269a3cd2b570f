"""Rules that fit a JSON Schema to the API. Each takes a schema that nobody else holds, and may change it."""

from weft_codec._api.schemas import COMBINATORS, DEFINITIONS, is_object, resolve, subschemas
from weft_codec._encoding.draft import Passed
from weft_codec._errors import EncodeError
from weft_codec._json import MAX_BODY_DEPTH, Object, as_list, as_object, as_text, freeze, without
from weft_codec._values.notes import Note

WRAPPER = "wrapped_input"


def object_root(schema: Object, path: str) -> Passed[Object]:
    """`schema-root-type`."""
    if schema.get("type") == "object":
        return schema, []
    was_reference = "$ref" in schema
    if was_reference:
        schema = _inline_root(schema, path)
    if "type" in schema and not is_object(schema):
        detail = "a tool's arguments must be an object; make this schema one of its properties"
        raise EncodeError(detail, rule="schema-root-type", path=path)
    if has_root_combinator(schema) and not was_reference:
        return schema, []
    note = Note("schema-root-type", path, "the schema's root was made a plain object")
    return {"type": "object", **without(schema, "type")}, [note]


def _inline_root(root: Object, path: str) -> Object:
    """A keyword beside a `$ref` holds over its target's, but properties and requirements add up."""
    chain = {id(root): root}
    link = root
    while "$ref" in link:
        target = resolve(root, link["$ref"])
        if target is None or id(target) in chain:
            raise EncodeError("the root '$ref' leads to no schema", rule="schema-root-type", path=path)
        link = chain[id(target)] = target
    links = list(reversed(chain.values()))
    merged = {key: value for link in links for key, value in link.items() if key != "$ref"}
    if properties := {name: item for link in links for name, item in as_object(link.get("properties")).items()}:
        merged["properties"] = properties
    if required := [as_text(name) for link in links for name in as_list(link.get("required"))]:
        merged["required"] = list(dict.fromkeys(required))
    # The copy parts the root from the definition that it came from.
    return dict(freeze(merged, path, MAX_BODY_DEPTH).thaw())


def without_unused_definitions(schema: Object) -> Object:
    """An inlined definition would count twice against the limits of strict schemas."""
    references = (as_text(as_object(found).get("$ref")) for _, found in subschemas(schema, ""))
    used = {id(resolve(schema, "/".join(reference.split("/")[:3]))) for reference in references}
    for key in schema.keys() & DEFINITIONS:
        schema[key] = {name: item for name, item in as_object(schema[key]).items() if id(item) in used}
    return schema


def has_root_combinator(schema: Object) -> bool:
    return any(key in schema for key in COMBINATORS)


def nest(schema: Object) -> Object:
    """`schema-root-combinator`. Definitions stay at the root, and every other local reference follows the move."""
    at_root = tuple(f"#/{key}/" for key in DEFINITIONS)
    for _, found in subschemas(schema, ""):
        reference = as_text(found.get("$ref")) if isinstance(found, dict) else ""
        if (reference == "#" or reference.startswith("#/")) and not reference.startswith(at_root):
            found["$ref"] = f"#/properties/{WRAPPER}{reference[1:]}"
    lifted = {key: schema[key] for key in ("$schema", "$id", *DEFINITIONS) if key in schema}
    return {"type": "object", "properties": {WRAPPER: without(schema, *lifted)}, "required": [WRAPPER], **lifted}


def wrap(args: Object) -> Object:
    # A value that is no object cannot be unwrapped into arguments, so such a call is wrapped still.
    return args if list(args) == [WRAPPER] and not isinstance(args[WRAPPER], dict) else {WRAPPER: args}


def unwrap(args: Object) -> Object:
    inner = args.get(WRAPPER)
    return inner if len(args) == 1 and isinstance(inner, dict) else args


def close_objects(schema: Object, path: str, *, is_tool: bool) -> Passed[Object]:
    """`strict-open-object`. A map stays open, to be refused: closing it would leave no value that fits but `{}`."""
    notes = []
    for place, found in subschemas(schema, path):
        if isinstance(found, dict) and is_object(found) and "additionalProperties" not in found:
            lists_properties = "properties" in found or (is_tool and found is schema)
            if lists_properties and "patternProperties" not in found:
                found["additionalProperties"] = False
                notes.append(Note("strict-open-object", place, "additionalProperties was set to false"))
    return schema, notes
