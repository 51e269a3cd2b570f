"""The tools that a request offers, and the choice among them."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias

import attrs
from attrs import field

from weft_codec._errors import EncodeError
from weft_codec._json import Frozen, Object
from weft_codec._values.borrowed import Schema, borrowed_tool, schema_of
from weft_codec._values.fields import (
    CACHE,
    FLAG,
    OPTIONAL_FLAG,
    OPTIONAL_TEXT,
    TEXT,
    Cache,
    Extensible,
    Value,
    frozen_object,
    frozen_objects,
    one_of,
    thaw,
    tuple_of,
)

ChoiceMode: TypeAlias = Literal["auto", "any", "tool", "none"]


def _schema(value: Schema | None) -> Frozen | None:
    return schema_of(value, "Tool.input_schema")


def _examples(value: Iterable[Mapping[str, Any]] | None) -> Frozen | None:
    return frozen_objects(value, "Tool.input_examples")


def _callers(value: Iterable[str] | None) -> tuple[str, ...] | None:
    return None if value is None else tuple_of(value, "Tool.allowed_callers", str)


class AnyTool(Value):
    """What mypy infers for a list of both kinds of tool."""

    __slots__ = ()


@attrs.frozen(repr=False, match_args=False)
class Tool(AnyTool, Extensible):
    """A tool of the caller's. The keywords are the API's own, and are sent only when given."""

    __match_args__ = ("name", "description", "input_schema")

    name: str = field(validator=TEXT)
    description: str = field(default="", validator=TEXT)
    _input_schema: Frozen | None = field(alias="input_schema", default=None, converter=_schema)
    strict: bool = field(default=False, kw_only=True, validator=FLAG)
    defer_loading: bool = field(default=False, kw_only=True, validator=FLAG)
    eager_input_streaming: bool | None = field(default=None, kw_only=True, validator=OPTIONAL_FLAG)
    _input_examples: Frozen | None = field(alias="input_examples", default=None, kw_only=True, converter=_examples)
    allowed_callers: tuple[str, ...] | None = field(default=None, kw_only=True, converter=_callers)
    cache: Cache = field(default=False, kw_only=True, validator=CACHE)

    @staticmethod
    def of(source: object, **keywords: Any) -> "Tool":
        """A tool from a pydantic class or `TypeAdapter`, a function under `@beta_tool`, an MCP tool, or a tool's dict.

        `keywords` are those of `Tool`, and override what the source says.
        """
        if isinstance(source, Tool):
            return attrs.evolve(source, **keywords)
        fields = borrowed_tool(source) | keywords
        if "name" not in fields:
            raise EncodeError("this type has no name; give the tool one with name=", path="source")
        return Tool(**fields)

    @property
    def input_schema(self) -> Object | None:
        """A fresh copy of the schema."""
        schema: Object | None = thaw(self._input_schema)
        return schema

    @property
    def input_examples(self) -> list[Object]:
        """A fresh copy of the examples."""
        return thaw(self._input_examples) or []


def _definition(value: Mapping[str, Any]) -> Frozen:
    return frozen_object(value, "ServerTool.definition")


@attrs.frozen(repr=False, match_args=False)
class ServerTool(AnyTool):
    """A tool that Anthropic defines, whoever runs it. The definition is sent whole."""

    __match_args__ = ("definition",)

    _definition: Frozen = field(alias="definition", converter=_definition)
    cache: Cache = field(default=False, kw_only=True, validator=CACHE)

    @property
    def definition(self) -> Object:
        """A fresh copy of the definition."""
        return dict(self._definition.thaw())


@attrs.frozen(repr=False)
class ToolChoice(Value):
    """Whether the model may, must or must not call a tool. Mode `tool` takes the tool's name."""

    mode: ChoiceMode = field(default="auto", validator=one_of(ChoiceMode))
    name: str | None = field(default=None, validator=OPTIONAL_TEXT)

    def __attrs_post_init__(self) -> None:
        if (self.mode == "tool") != (self.name is not None):
            raise EncodeError("mode 'tool' needs a name, and no other mode takes one", path="ToolChoice.name")
