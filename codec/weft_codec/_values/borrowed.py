"""Other libraries' objects: pydantic's, the SDK's tools and MCP's. They are known by their attributes."""

import inspect
from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias, TypeVar, get_origin

import attrs

from weft_codec._errors import EncodeError
from weft_codec._json import Frozen, Object, as_object, as_text, freeze, kind_of, step, without
from weft_codec._values.fields import keywords, thaw

_TOOL_OPTIONS = ("description", "strict", "defer_loading", "eager_input_streaming", "input_examples", "allowed_callers")

SCHEMA_KEYS = ("inputSchema", "parameters")
"""Where MCP and OpenAI keep a tool's schema."""
FOREIGN_TOOL_KEYS = frozenset(
    {"title", "annotations", "icons", "execution", "meta", "_meta", "outputSchema", "output_schema"}
)
"""The keys of MCP's and OpenAI's tools that the API has no place for."""


_Validated = TypeVar("_Validated", covariant=True)


class TypeAdapter(Protocol[_Validated]):
    """What we use of pydantic's."""

    def json_schema(self) -> Object: ...

    def validate_json(self, data: str, /) -> _Validated: ...


Schema: TypeAlias = Mapping[str, Any] | type | TypeAdapter[object]


@attrs.frozen(eq=False, repr=False)
class ClassSchema(Frozen):
    """The schema of a class that validates values itself, so that the API need not keep its bounds."""


def is_model_class(value: object) -> bool:
    return isinstance(value, type) and hasattr(value, "model_json_schema") and hasattr(value, "model_validate_json")


def is_type_adapter(value: object) -> bool:
    return hasattr(type(value), "json_schema") and hasattr(type(value), "validate_json")


def schema_of(value: Any, path: str) -> Frozen | None:
    """A dict, a pydantic class or a `TypeAdapter`."""
    if value is None or isinstance(value, (Mapping, Frozen)):
        return None if value is None else freeze(value, path)
    if not (is_model_class(value) or is_type_adapter(value)):
        raise TypeError(f"{path}: must be dict, a pydantic class or a TypeAdapter, not {with_advice(value)}")
    try:
        schema = value.json_schema() if is_type_adapter(value) else value.model_json_schema()
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise EncodeError(f"{type_name(value)} has no JSON Schema: {cause}", path=path) from error
    return ClassSchema(freeze(schema, path).text)


def unwrapped_format(value: Any) -> Any:
    """The schema inside OpenAI's `{"name": ..., "schema": ...}`, or a whole `response_format`. All else as it is."""
    wrapper = value.get("json_schema", value) if isinstance(value, Mapping) else None
    if not isinstance(wrapper, Mapping) or not isinstance(schema := wrapper.get("schema"), Mapping):
        return value
    if wrapper.keys() - {"type", "name", "description", "strict", "schema"} or "properties" in value:
        return value
    # The model is meant to read the wrapper's description.
    said = dict.fromkeys(filter(None, (as_text(part.get("description")) for part in (wrapper, schema))))
    return {**schema, "description": "\n\n".join(said)} if wrapper.get("description") else schema


def type_name(kind: Any) -> str:
    """How an error names a pydantic class or a `TypeAdapter`."""
    return str(kind.__name__) if is_model_class(kind) else "value of this TypeAdapter"


def with_advice(value: object) -> str:
    """What a value of the wrong kind is, and the one line that would make it right."""
    if inspect.isroutine(value):
        return f"a plain function; for a tool, pass Tool.of(anthropic.beta_tool({value.__name__}))"
    if get_origin(value) is not None:
        return f"the type {value}; pass pydantic.TypeAdapter({value})"
    if isinstance(value, type):
        return f"the class {value.__name__}; pass pydantic.TypeAdapter({value.__name__})"
    return type(value).__name__


def misnamed_schema(definition: Object) -> str | None:
    """The key that holds a tool's schema, if `input_schema` does not."""
    if definition.get("input_schema") is not None:
        return None
    known = [key for key in SCHEMA_KEYS if isinstance(definition.get(key), dict)]
    likely = [key for key, value in definition.items() if "properties" in as_object(value)]
    return next((key for key in known + likely if key not in FOREIGN_TOOL_KEYS), None)


def tool_fields(definition: Object) -> Object:
    """The keywords of `Tool` for one of the API's definitions."""
    rest = keywords(definition, "name", "input_schema", optional=_TOOL_OPTIONS)
    return {"name": definition.get("name"), "input_schema": definition.get("input_schema"), **rest}


def borrowed_tool(source: Any) -> Object:
    """The keywords of `Tool` for what `Tool.of` takes."""
    if is_model_class(source):
        description = inspect.cleandoc(source.__doc__ or "")
        return {"name": source.__name__, "description": description, "input_schema": schema_of(source, "source")}
    if is_type_adapter(source):
        return _from_adapter(source)
    if isinstance(source, Mapping):
        return _from_definition(dict(source))
    if hasattr(type(source), "to_dict") and hasattr(source, "call"):
        fields = _from_definition(source.to_dict())
        return {**fields, "input_schema": ClassSchema(freeze(fields["input_schema"], "source").text)}
    if hasattr(type(source), "model_dump") and (hasattr(source, "input_schema") or hasattr(source, "inputSchema")):
        return _from_definition(source.model_dump(by_alias=True, exclude_none=True))
    kinds = "a pydantic class, a TypeAdapter, a function under @anthropic.beta_tool, an MCP tool or a tool's dict"
    raise TypeError(f"source: must be {kinds}, not {with_advice(source)}")


def _from_adapter(adapter: object) -> Object:
    """A type without a name of its own gives no `name`."""
    frozen = schema_of(adapter, "source")
    schema = thaw(frozen)
    # The root of a recursive type only points to its definition.
    if "$ref" in schema:
        schema = schema["$defs"][schema["$ref"].rpartition("/")[2]]
    fields = {"description": schema.get("description", ""), "input_schema": frozen}
    return {"name": schema["title"], **fields} if "title" in schema else fields


def _from_definition(given: Object) -> Object:
    if kind_of(given) not in ("", "custom", "function"):
        raise EncodeError(f"is the built-in tool {given['type']!r}; declare it with ServerTool", path="source")
    given = as_object(given.get("function")) or given
    if "name" not in given:
        raise EncodeError("a tool needs a name", path="source")
    given = {key: value for key, value in given.items() if value is not None and key != "type"}
    if key := misnamed_schema(given):
        if key not in SCHEMA_KEYS:
            raise EncodeError("a tool's schema goes under 'input_schema' or 'parameters'", path=step("source", key))
        given["input_schema"] = given.pop(key)
        if key == "inputSchema":
            # Every other key of an MCP tool is MCP's own.
            given = {key: given[key] for key in ("name", "description", "input_schema") if key in given}
    return tool_fields(without(given, *FOREIGN_TOOL_KEYS))
