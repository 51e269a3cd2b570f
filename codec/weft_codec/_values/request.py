"""What one call asks for."""

from collections.abc import Iterable, Mapping, Sequence
from types import NoneType
from typing import Any, Literal, TypeAlias

import attrs
from attrs import field

from weft_codec._json import Frozen, Object, freeze
from weft_codec._values import extras
from weft_codec._values.borrowed import Schema, schema_of, unwrapped_format
from weft_codec._values.fields import (
    FLAG,
    OPTIONAL_COUNT,
    OPTIONAL_NUMBER,
    Value,
    one_of,
    optional_object,
    thaw,
    tuple_of,
    typed,
)
from weft_codec._values.messages import Message
from weft_codec._values.parts import TextPart, as_parts
from weft_codec._values.tools import AnyTool, ServerTool, Tool, ToolChoice

Effort: TypeAlias = Literal["low", "medium", "high", "xhigh", "max"]
Level: TypeAlias = Literal["off", Effort]
Display: TypeAlias = Literal["summarized", "omitted", "updates", "titles"]


@attrs.frozen(repr=False, kw_only=True)
class Thinking(Value):
    """How hard the model thinks, by level or by a budget of tokens, and whether its thinking is shown."""

    level: Level | None = field(default=None, validator=one_of(Level, NoneType))
    budget: int | None = field(default=None, validator=OPTIONAL_COUNT)
    display: Display | None = field(default=None, validator=one_of(Display, NoneType))


def stop_sequences(value: str | Iterable[str] | None) -> tuple[str, ...] | None:
    return None if value is None else tuple_of(value, "stop", str, or_one=True)


@attrs.frozen(repr=False, kw_only=True)
class RequestParams(Value):
    """Settings of one request, each over the option of the same name. The API has no `seed`, so it is dropped."""

    temperature: float | None = field(default=None, validator=OPTIONAL_NUMBER)
    top_p: float | None = field(default=None, validator=OPTIONAL_NUMBER)
    max_tokens: int | None = field(default=None, validator=OPTIONAL_COUNT)
    stop: tuple[str, ...] | None = field(default=None, converter=stop_sequences)
    seed: int | None = field(default=None, validator=typed(int, NoneType))


def _messages(value: Iterable[Message]) -> tuple[Message, ...]:
    return tuple_of(value, "ModelRequest.messages", Message, hint="read it with parse_request or from_openai")


def _system(value: str | TextPart | Iterable[str | TextPart] | None) -> str | tuple[TextPart, ...]:
    if value is None or isinstance(value, str):
        return value or ""
    return as_parts(value, "ModelRequest.system", TextPart)


def _tools(value: Iterable[AnyTool] | None) -> tuple[Tool | ServerTool, ...]:
    given: Any = () if value is None else value
    return tuple_of(given, "ModelRequest.tools", Tool, ServerTool, hint="pass it to Tool.of")


def _params(value: RequestParams | None) -> RequestParams:
    return RequestParams() if value is None else value


def _output_schema(value: Schema | None) -> Frozen | None:
    return schema_of(unwrapped_format(value), "ModelRequest.output_schema")


def _extra_body(value: Mapping[str, Any] | None) -> Frozen | None:
    return extras.checked_extra_body(value, "ModelRequest.extra_body")


def _extra_headers(value: Mapping[str, str | Sequence[str]] | None) -> Frozen | None:
    return extras.checked_headers(value, "ModelRequest.extra_headers")


def _container(value: str | Mapping[str, Any] | None) -> Frozen | None:
    path = "ModelRequest.container"
    return freeze(value, path) if isinstance(value, str) else optional_object(value, path)


@attrs.frozen(repr=False)
class ModelRequest(Value):
    """A transcript, and all else that can differ from one call to the next."""

    messages: tuple[Message, ...] = field(converter=_messages)
    system: str | tuple[TextPart, ...] = field(default="", kw_only=True, converter=_system)
    tools: tuple[Tool | ServerTool, ...] = field(default=(), kw_only=True, converter=_tools)
    thinking: Thinking | None = field(default=None, kw_only=True, validator=typed(Thinking, NoneType))
    effort: Effort | None = field(default=None, kw_only=True, validator=one_of(Effort, NoneType))
    tool_choice: ToolChoice | None = field(default=None, kw_only=True, validator=typed(ToolChoice, NoneType))
    sequential_tools: bool = field(default=False, kw_only=True, validator=FLAG)
    params: RequestParams = field(
        default=RequestParams(), kw_only=True, converter=_params, validator=typed(RequestParams)
    )
    _output_schema: Frozen | None = field(alias="output_schema", default=None, kw_only=True, converter=_output_schema)
    _container: Frozen | None = field(alias="container", default=None, kw_only=True, converter=_container)
    _extra_body: Frozen | None = field(
        alias="extra_body", default=None, kw_only=True, repr=False, converter=_extra_body
    )
    _extra_headers: Frozen | None = field(
        alias="extra_headers", default=None, kw_only=True, repr=False, converter=_extra_headers
    )

    @property
    def output_schema(self) -> Object | None:
        """A fresh copy of the JSON Schema that the reply must match."""
        schema: Object | None = thaw(self._output_schema)
        return schema

    @property
    def container(self) -> str | Object | None:
        """The id of the container to run code in, or a fresh copy of its settings."""
        container: str | Object | None = thaw(self._container)
        return container

    @property
    def extra_body(self) -> Object:
        """A fresh copy of what is merged into the body, over the options' own."""
        return thaw(self._extra_body) or {}

    @property
    def extra_headers(self) -> dict[str, str]:
        """A fresh copy of the headers that are added, over the options' own."""
        return thaw(self._extra_headers) or {}
