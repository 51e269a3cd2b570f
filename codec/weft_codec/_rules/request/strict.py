"""What more the API asks of the schema of a strict tool or of an output format."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from weft_codec._api.names import WRAPPER
from weft_codec._api.parameters import output_format
from weft_codec._api.schemas import DEFINITIONS, children, is_object, resolve, subschemas
from weft_codec._draft.head import Head
from weft_codec._json import Object, as_object, as_text, copied, step, without
from weft_codec._rules.request import class_schemas, metaschema
from weft_codec._rules.request.strict_keywords import is_hint, misplaced_siblings, unsupported
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule

_TYPING = ("type", "$ref", "anyOf", "allOf", "oneOf", "not", "enum", "const")
_ADVICE = "anthropic.transform_schema rewrites such schemas"

OPEN = Rule(
    "strict-open-object",
    "a strict object must list its properties and allow no others; send a map as a list of pairs",
    refusal=True,
)
CLOSABLE = OPEN.but(refusal=False, fix="additionalProperties was set to false")
BOOLEAN = Rule("strict-keywords", f"a strict schema cannot hold a boolean schema; {_ADVICE}", refusal=True)
KEYWORD = Rule("strict-keywords", f"a strict schema cannot hold this {{keyword!r}}; {_ADVICE}", refusal=True)
TUPLE = KEYWORD.but(problem="a strict schema has no tuples; use an object with a property for each position")
SIBLINGS = KEYWORD.but(
    problem="in a strict schema, {siblings} cannot stand beside {keyword!r}; move that into each branch, "
    "or make the union a property of an object"
)
HINT = Rule(
    "strict-keywords", "a strict schema cannot hold this {keyword!r}; drop it", fix="left out: it constrains no value"
)


def fitted(given: Object, path: str, review: Review, *, is_tool: bool, wrapped: bool = False) -> Object:
    """The schema itself, or a changed copy. `wrapped` says that we nested it, which the caller's paths do not show."""

    def own(place: str) -> str:
        return place.replace(f".properties.{WRAPPER}", "", 1) if wrapped else place

    root: Object = copied(given)
    if path in review.from_class:
        class_schemas.relax(root, path, review)
        if "anyOf" in root and not any(_reference_faults(root, path)):
            root = class_schemas.without_definitions(root)
    untyped = []
    for place, schema in subschemas(root, path):
        if not isinstance(schema, dict):
            review.found(BOOLEAN, own(place))
            continue
        is_root_of_tool = is_tool and schema is root
        _check_keywords(schema, own(place), review)
        if not is_root_of_tool and not _has_type(schema, own(place), review):
            untyped.append(own(place))
        if is_object(schema) and schema.get("additionalProperties") is not False:
            _close(schema, own(place), review, is_root_of_tool=is_root_of_tool)
    for rule, place in _reference_faults(root, path):
        review.found(rule, own(place))
    for place in untyped:
        review.found(NO_TYPE, place)
    return given if root == given else root


def _check_keywords(schema: Object, path: str, review: Review) -> None:
    for keyword in list(unsupported(schema)):
        if is_hint(keyword):
            if review.found(HINT, step(path, keyword), keyword=keyword):
                del schema[keyword]
        elif not (keyword == "patternProperties" and is_object(schema) and "additionalProperties" not in schema):
            # A map has a finding of its own.
            rule = TUPLE if keyword in ("prefixItems", "items") else KEYWORD
            review.found(rule, step(path, keyword), keyword=keyword)
    for combinator in ("anyOf", "allOf"):
        if siblings := misplaced_siblings(schema, combinator):
            review.found(SIBLINGS, step(path, combinator), keyword=combinator, siblings=", ".join(map(repr, siblings)))


ENUM_TYPE = Rule(
    "strict-enum-type", "a strict enum cannot have a list of types; drop the list", fix="the enum was sent alone"
)
NO_TYPE = Rule("strict-type-missing", "a strict schema must say its type; it cannot stand for any value", refusal=True)
IMPLIED_TYPE = NO_TYPE.but(refusal=False, fix="the schema has properties, so its type was set to object")


def _has_type(schema: Object, path: str, review: Review) -> bool:
    if "enum" in schema and isinstance(schema.get("type"), list) and review.found(ENUM_TYPE, step(path, "type")):
        del schema["type"]
    is_typed = not schema.keys().isdisjoint(_TYPING)
    if not is_typed and "properties" in schema and review.found(IMPLIED_TYPE, path):
        schema["type"] = "object"
    return is_typed or "properties" in schema


def _close(schema: Object, path: str, review: Review, *, is_root_of_tool: bool) -> None:
    """A map stays open, to be refused: closing it would leave no value that fits but `{}`."""
    lists_properties = "properties" in schema or is_root_of_tool
    is_silent = schema.keys().isdisjoint(("additionalProperties", "patternProperties"))
    if review.found(CLOSABLE if lists_properties and is_silent else OPEN, path):
        schema["additionalProperties"] = False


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


def output_path(head: Head) -> str:
    """The path of the output's schema in the caller's input."""
    is_older = output_format(head.settings) is head.settings.get("output_format")
    return head.paths.get("schema", "output_format.schema" if is_older else "output_config.format.schema")


def output(head: Head, review: Review) -> None:
    if not (form := output_format(head.settings)):
        return
    path, given = output_path(head), as_object(form).get("schema")
    if not isinstance(given, dict):
        review.found(NO_SCHEMA, path)
        return
    schema = fitted(metaschema.valid(given, path, review), path, review, is_tool=False)
    if schema is given:
        return
    changed = {**as_object(form), "schema": schema}
    if form is head.settings.get("output_format"):
        head.set(output_format=changed)
    else:
        head.set(output_config={**head.settings["output_config"], "format": changed})
