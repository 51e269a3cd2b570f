"""Checks of tool definitions, the tool choice and the output format."""

from collections.abc import Iterator

from weft_codec._api.limits import TOOL_NAME
from weft_codec._api.parameters import output_format
from weft_codec._api.schemas import COMBINATORS, property_key_faults, strict_faults, strict_limit_faults
from weft_codec._json import as_list, as_object, as_text, kind_of
from weft_codec._toolkit.lint.view import Finding, Spot, View, error, errors, warning


def _custom(view: View) -> list[Spot]:
    return [tool for tool in view.tools if tool.kind in ("", "custom")]


def names(view: View) -> Iterator[Finding]:
    seen = set()
    for tool in view.tools:
        name = as_text(tool.block.get("name"))
        if name and name in seen:
            yield error("tool-name-duplicate", f"{tool.path}.name", "an earlier tool has this name; rename one")
        seen.add(name)
    for tool in _custom(view):
        if not TOOL_NAME.fullmatch(as_text(tool.block.get("name"))):
            yield error("tool-name-pattern", f"{tool.path}.name", "must be 1 to 128 letters, digits, '_' or '-'")


def schemas(view: View) -> Iterator[Finding]:
    for tool in _custom(view):
        schema, path = as_object(tool.block.get("input_schema")), f"{tool.path}.input_schema"
        if schema.get("type") != "object":
            yield error("schema-root-type", path, 'the root needs "type": "object"')
        if not schema.keys().isdisjoint(COMBINATORS):
            yield error("schema-root-combinator", path, "the root cannot combine schemas; nest it under a property")
        yield from errors(property_key_faults(schema, path))


def strict(view: View) -> Iterator[Finding]:
    tools = [tool for tool in view.tools if tool.block.get("strict")]
    roots = {f"{tool.path}.input_schema": as_object(tool.block.get("input_schema")) for tool in tools}
    if form := output_format(view.body):
        path = "output_format.schema" if form is view.body.get("output_format") else "output_config.format.schema"
        if isinstance(as_object(form).get("schema"), dict):
            roots[path] = as_object(form)["schema"]
        else:
            yield error("request-shape", path, "an output format needs a schema")
    for path, root in roots.items():
        yield from errors(strict_faults(root, path))
    yield from errors(strict_limit_faults(len(tools), roots.values()))


def choice(view: View) -> Iterator[Finding]:
    """An MCP server or a toolset brings tools whose names the body does not show."""
    given = as_object(view.body.get("tool_choice"))
    declared = [tool.block.get("name") for tool in view.tools] + [None for _ in as_list(view.body.get("mcp_servers"))]
    if given and not declared:
        yield error("tool-choice-no-tools", "tool_choice", "a tool choice needs tools; leave it out")
    elif kind_of(given) == "tool" and all(declared) and given.get("name") not in declared:
        yield error("tool-choice-no-tools", "tool_choice.name", "no tool has this name")


def deferral(view: View) -> Iterator[Finding]:
    if view.tools and all(tool.block.get("defer_loading") for tool in view.tools):
        yield warning("all-tools-deferred", "tools", "at least one tool must be loaded at once")


CHECKS = (names, schemas, strict, choice, deferral)
