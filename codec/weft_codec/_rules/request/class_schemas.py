"""A strict schema that came from a class. The class checks each value again, so the API need not be told all."""

from weft_codec._api.schemas import DEFINITIONS, resolve, subschemas
from weft_codec._json import Object, as_object, as_text, compact, copied, step, without
from weft_codec._rules.request.strict_keywords import BOUNDS, is_hint, misplaced_siblings, unsupported
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule

DESCRIBED = Rule(
    "strict-bound-described",
    fix="the API cannot keep to this {keyword!r}, so it went into the description",
    always=True,
)
_STRUCTURAL = ("oneOf", "anyOf", "allOf", "$ref", "enum", "const", "items", "patternProperties")
"""The keywords without which the model could not write a valid value."""


def relax(root: Object, path: str, review: Review) -> None:
    """Changes the schema in place."""
    for place, found in subschemas(root, path):
        schema = as_object(found)
        if "oneOf" in schema and "anyOf" not in schema:
            schema["anyOf"] = schema.pop("oneOf")
            schema.pop("discriminator", None)
        if "properties" in schema and "patternProperties" not in schema:
            schema.setdefault("additionalProperties", False)
        if "prefixItems" in schema:
            schema["items"] = _any_item(schema)
        _describe(schema, place, review)


def _any_item(tuple_schema: Object) -> object:
    """The API has no tuples. In a plain array, each position may have the type of any."""
    items = list(tuple_schema["prefixItems"])
    if isinstance(tuple_schema.get("items"), dict):
        items.append(tuple_schema["items"])
    different = {compact(item): copied(item) for item in items}
    choices = list(different.values())
    return choices[0] if len(choices) == 1 else {"anyOf": choices}


_ORDER = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"),
    *("maxItems", "uniqueItems", "contains", "minContains", "maxContains", "minProperties", "maxProperties", "not"),
)
"""The keywords that lead a description, in order. Stored conversations are bound to its exact text."""


def _describe(schema: Object, path: str, review: Review) -> None:
    found = [keyword for keyword in _ORDER if keyword in schema]
    found += [keyword for keyword in unsupported(schema) if keyword not in _STRUCTURAL and not is_hint(keyword)]
    found += [keyword for keyword in misplaced_siblings(schema, "anyOf") if keyword in BOUNDS]
    keywords = list(dict.fromkeys(found))
    for keyword in keywords:
        review.found(DESCRIBED, step(path, keyword), keyword=keyword)
    if keywords:
        bounds = ", ".join(f"{keyword}: {compact(schema.pop(keyword))}" for keyword in keywords)
        schema["description"] = f"{as_text(schema.get('description'))} ({bounds})".lstrip()


def without_definitions(root: Object) -> Object:
    """A union at the root cannot have definitions beside it, so each is written out. None may be recursive."""
    result: Object = copied(without(root, *DEFINITIONS))
    for _, found in subschemas(result, ""):
        schema = as_object(found)
        while (target := resolve(root, schema.get("$ref"))) is not None:
            del schema["$ref"]
            schema |= copied(without(target, *schema))
    return result
