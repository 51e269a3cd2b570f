"""The limits that are summed over a request's strict tools and its output format."""

from collections.abc import Iterator

from weft_codec._api.parameters import output_format
from weft_codec._api.schemas import DEFINITIONS, children
from weft_codec._draft.head import Head
from weft_codec._json import Object, as_list, as_object, as_text
from weft_codec._rules.request.strict import output_path
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule
from weft_codec._values.profiles import USUAL_STRICT_LIMITS

TOOLS = Rule(
    "strict-limits",
    "a request may have {limit} strict tools, and this one has {count}; turn strict off on some",
    refusal=True,
)
OPTIONALS = TOOLS.but(
    problem="a request may have {limit} optional parameters in strict schemas, and this one has {count}{share}; "
    "make some required, as by removing their defaults, or split the request"
)
UNIONS = TOOLS.but(
    problem="a request may have {limit} parameters of union type in strict schemas, and this one has {count}{share}; "
    "`X | None` is a union, so give some a single type with an empty value, or split the request"
)


def check(head: Head, review: Review) -> None:
    schemas = {
        f"{tool.path}.input_schema": tool.json.get("input_schema") for tool in head.tools if tool.json.get("strict")
    }
    limits = review.target.profile
    if review.target.platform != "anthropic" and limits.max_strict_tools is not None:
        # Higher ones are known only of Anthropic's own API.
        limits = USUAL_STRICT_LIMITS
    if limits.max_strict_tools is not None and len(schemas) > limits.max_strict_tools:
        review.found(TOOLS, "tools", count=len(schemas), limit=limits.max_strict_tools)
    if form := output_format(head.settings):
        schemas[output_path(head)] = as_object(form).get("schema")
    _report(OPTIONALS, {path: _optionals(root) for path, root in schemas.items()}, limits.max_strict_optionals, review)
    _report(UNIONS, {path: _unions(root) for path, root in schemas.items()}, limits.max_strict_unions, review)


def _report(rule: Rule, counts: dict[str, int], limit: int | None, review: Review) -> None:
    """The schema that has the most is named."""
    total = sum(counts.values())
    if limit is not None and total > limit:
        path = max(counts, key=lambda path: counts[path])
        share = "" if counts[path] == total else f", {counts[path]} of them here"
        review.found(rule, path, count=total, share=share, limit=limit)


def _objects(root: object) -> Iterator[Object]:
    """The API does not count what stands under `$defs`."""
    pending = [as_object(root)]
    while pending:
        yield (schema := pending.pop())
        inline = {key: value for key, value in schema.items() if key not in DEFINITIONS}
        pending += (as_object(child) for _, child in children(inline, ""))


def _optionals(root: object) -> int:
    return sum(
        len(as_object(schema.get("properties")).keys() - map(as_text, as_list(schema.get("required"))))
        for schema in _objects(root)
    )


def _unions(root: object) -> int:
    parameters = (
        as_object(value) for schema in _objects(root) for value in as_object(schema.get("properties")).values()
    )
    return sum("anyOf" in parameter or isinstance(parameter.get("type"), list) for parameter in parameters)
