"""Rules for tool definitions, and the renaming and wrapping that the decoder undoes."""

import attrs

from weft_codec._api.limits import MAX_CALL_NAME, TOOL_NAME
from weft_codec._api.schemas import property_key_faults, strict_faults, strict_limit_faults
from weft_codec._encoding.draft import Block, Passed, Verdict, refuse
from weft_codec._encoding.names import Names, stand_in
from weft_codec._encoding.schemas import (
    WRAPPER,
    close_objects,
    has_root_combinator,
    nest,
    object_root,
    without_unused_definitions,
    wrap,
)
from weft_codec._errors import EncodeError
from weft_codec._json import Object, as_list, as_object, as_text, kind_of, without
from weft_codec._values.notes import Note


@attrs.frozen
class Alias:
    """How one of the caller's tools appears on the wire."""

    name: str
    wire_name: str
    wrapped: bool


def is_custom(definition: Object) -> bool:
    return kind_of(definition) in ("", "custom")


def fit_tools(tools: list[Block]) -> Passed[tuple[list[Block], dict[str, Alias]]]:
    """The definitions to send, and by name the tools that they change."""
    declared = Names()
    for tool in tools:
        name = tool.wire.get("name")
        if isinstance(name, str) and not declared.claim(name):
            raise EncodeError(f"two tools are named {name!r}; rename one", rule="tool-name-duplicate", path=tool.path)
    result, aliases, notes = list(tools), {}, []
    for index, tool in enumerate(tools):
        if is_custom(tool.wire):
            (result[index], alias), found = _fit_tool(tool, declared)
            notes += found
            if alias.wrapped or alias.wire_name != alias.name:
                aliases[alias.name] = alias
    return (result, aliases), notes


def _fit_tool(tool: Block, names: Names) -> Passed[tuple[Block, Alias]]:
    name = as_text(tool.wire.get("name"))
    path = f"{tool.path}.input_schema"
    try:
        (schema, wrapped), notes = _fit_schema(as_object(tool.wire.get("input_schema")), path, tool.wire.get("strict"))
    except EncodeError as error:
        raise EncodeError(f"in tool {name!r}, {error.detail}", rule=error.rule, path=error.path) from None
    if notes:
        tool = tool.replace(input_schema=schema)
    if wrapped and tool.wire.get("input_examples"):
        tool = tool.replace(input_examples=[{WRAPPER: example} for example in as_list(tool.wire["input_examples"])])
    if not TOOL_NAME.fullmatch(name):
        tool = tool.replace(name=names.derive(name))
        notes.append(Note("tool-name-pattern", f"{tool.path}.name", "the tool was sent under a valid name"))
    return (tool, Alias(name, tool.wire["name"], wrapped)), notes


def _fit_schema(schema: Object, path: str, strict: object) -> Passed[tuple[Object, bool]]:
    was_reference = "$ref" in schema
    schema, notes = object_root(schema, path)
    if strict and was_reference and notes:
        schema = without_unused_definitions(schema)
    wrapped = has_root_combinator(schema)
    if wrapped:
        # Strictly, an object without properties is empty; the branches say what this one holds.
        schema = nest(without(schema, "type") if strict and "properties" not in schema else schema)
        notes.append(Note("schema-root-combinator", path, f"the schema and its calls were nested under {WRAPPER!r}"))
    refuse(property_key_faults(schema, path))
    if strict:
        schema, closed = fit_strict(schema, path, is_tool=True, wrapped=wrapped)
        notes += closed
    return (schema, wrapped), notes


def fit_strict(schema: Object, path: str, *, is_tool: bool, wrapped: bool = False) -> Passed[Object]:
    def as_given(note: Note) -> Note:
        return attrs.evolve(note, path=note.path.replace(f".properties.{WRAPPER}", "", 1)) if wrapped else note

    schema, notes = close_objects(schema, path, is_tool=is_tool)
    refuse(map(as_given, strict_faults(schema, path)))
    return schema, list(map(as_given, notes))


def check_strict_limits(tools: list[Block], output_schema: Object | None) -> None:
    strict = [as_object(tool.wire.get("input_schema")) for tool in tools if tool.wire.get("strict")]
    refuse(strict_limit_faults(len(strict), [*strict, output_schema or {}]))


def renamed_in_history(block: Block, holder: str, aliases: dict[str, Alias]) -> Verdict:
    """Each block that names a tool follows the tool's new name."""
    key = "tool_name" if block.kind == "tool_reference" else "name"
    naming = as_object(block.wire.get("tool")) if block.kind in ("tool_addition", "tool_removal") else block.wire
    alias = aliases.get(as_text(naming.get(key)))
    if alias is None or alias.wire_name == alias.name:
        return None
    change: Object = {key: alias.wire_name} if naming is block.wire else {"tool": {**naming, key: alias.wire_name}}
    return block.replace(**change), Note("tool-name-pattern", block.path, "sent under its tool's valid name")


def wrapped_in_history(block: Block, holder: str, aliases: dict[str, Alias]) -> Verdict:
    alias = aliases.get(block.wire["name"])
    if alias is None or not alias.wrapped:
        return None
    note = Note("schema-root-combinator", block.path, f"the arguments were nested under {WRAPPER!r}, like the schema")
    return block.replace(input=wrap(block.wire["input"])), note


def call_name(block: Block, holder: str) -> Verdict:
    """`tool-use-name`. Any other name is accepted in history, declared or not."""
    name = block.wire["name"]
    if 0 < len(name) <= MAX_CALL_NAME:
        return None
    return block.replace(name=stand_in(name)), Note("tool-use-name", block.path, "the call was sent under a valid name")
