"""What a reply is decoded into."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from itertools import takewhile
from types import MappingProxyType
from typing import Any, TypeAlias, overload

import attrs
from attrs import Factory, field

from weft_codec._errors import EncodeError, OutputError
from weft_codec._json import Frozen, Object, parse
from weft_codec._values.borrowed import TypeAdapter, is_model_class, is_type_adapter, type_name, with_advice
from weft_codec._values.fields import (
    INTEGER,
    OPTIONAL_TEXT,
    TEXT,
    Extensible,
    T,
    Value,
    filled_object,
    frozen_object,
    require,
    thaw,
    tuple_of,
    typed,
)
from weft_codec._values.messages import Message
from weft_codec._values.notes import Note
from weft_codec._values.parts import Part, TextPart, ToolCallPart, joined_text


class FinishReason(StrEnum):
    """Why a reply ended."""

    STOP = "stop"
    TOOL_CALLS = "tool_calls"
    MAX_TOKENS = "max_tokens"
    REFUSAL = "refusal"
    PAUSED = "paused"
    OTHER = "other"


REASONS = MappingProxyType(
    {
        "end_turn": FinishReason.STOP,
        "stop_sequence": FinishReason.STOP,
        "tool_use": FinishReason.TOOL_CALLS,
        "max_tokens": FinishReason.MAX_TOKENS,
        "model_context_window_exceeded": FinishReason.MAX_TOKENS,
        "refusal": FinishReason.REFUSAL,
        "pause_turn": FinishReason.PAUSED,
        "compaction": FinishReason.PAUSED,
    }
)


@attrs.frozen
class Usage:
    """The tokens and searches of the model that answered. `input_tokens` includes cache reads and writes.

    Advisors and declined attempts are billed too, at their own prices, and only in `raw_usage`. Usages add with `+`.
    """

    input_tokens: int = field(default=0, validator=INTEGER)
    output_tokens: int = field(default=0, validator=INTEGER)
    cached_input_tokens: int = field(default=0, validator=INTEGER)
    cache_write_tokens: int = field(default=0, validator=INTEGER)
    cache_write_1h_tokens: int = field(default=0, validator=INTEGER)
    reasoning_tokens: int = field(default=0, validator=INTEGER)
    web_search_requests: int = field(default=0, validator=INTEGER)

    def __add__(self, other: "Usage") -> "Usage":
        if not isinstance(other, Usage):
            return NotImplemented
        return Usage(*map(int.__add__, attrs.astuple(self), attrs.astuple(other)))


@attrs.frozen
class ModelTextDelta:
    """More text for the block at `index`."""

    text: str = field(validator=TEXT)
    index: int = field(default=0, kw_only=True, validator=INTEGER)


@attrs.frozen
class ModelReasoningDelta:
    """More thinking, or its signature, for the block at `index`."""

    text: str = field(validator=TEXT)
    signature: str = field(default="", validator=TEXT)
    index: int = field(default=0, kw_only=True, validator=INTEGER)


@attrs.frozen
class ModelToolCallDelta:
    """A fragment of a call's arguments, for display only. A call's first delta may be empty."""

    index: int = field(validator=INTEGER)
    id: str = field(validator=TEXT)
    name: str = field(validator=TEXT)
    args: str = field(validator=TEXT)


def _block(value: Mapping[str, Any]) -> Frozen:
    return frozen_object(value, "ModelServerBlock.block")


@attrs.frozen(repr=False, match_args=False)
class ModelServerBlock(Value):
    """A whole block of the server's own, such as a web search or its results."""

    __match_args__ = ("index", "block")

    index: int = field(validator=INTEGER)
    _block: Frozen = field(alias="block", converter=_block)

    @property
    def block(self) -> Object:
        """A fresh copy of the block."""
        return dict(self._block.thaw())


@attrs.frozen
class ModelToolCall:
    """A whole call from a complete reply, safe to run."""

    call: ToolCallPart = field(validator=typed(ToolCallPart))


@attrs.frozen
class CutCall:
    """A call that the model did not finish. `args` is the raw text so far. Never run it."""

    id: str = field(validator=TEXT)
    name: str = field(validator=TEXT)
    args: str = field(validator=TEXT)


@attrs.frozen
class PartialReply:
    """A reply so far. Its message holds no tool call, so nothing in it can be run."""

    message: Message = field(default=Message("assistant", (), interrupted=True), validator=typed(Message))
    usage: Usage = field(default=Usage(), validator=typed(Usage))

    @property
    def text(self) -> str:
        """The text so far."""
        return self.message.text


def _reason(value: str) -> FinishReason:
    require(value, "ModelFinish.reason", str)
    if value not in list(FinishReason):
        raise EncodeError(f"must be one of {', '.join(FinishReason)}, not {value!r}", path="ModelFinish.reason")
    return FinishReason(value)


def _usual_raw(finish: "ModelFinish") -> str:
    return next((raw for raw, reason in REASONS.items() if reason is finish.reason), "other")


def _message_text(finish: "ModelFinish") -> str:
    return finish.message.text if isinstance(finish.message, Message) else ""


def _cut_calls(value: Iterable[CutCall]) -> tuple[CutCall, ...]:
    return tuple_of(value, "ModelFinish.cut_calls", CutCall)


def _notes(value: Iterable[Note]) -> tuple[Note, ...]:
    return tuple_of(value, "ModelFinish.notes", Note)


def _details(value: Mapping[str, Any] | None) -> Frozen | None:
    return filled_object(value, "ModelFinish")


@attrs.frozen(repr=False)
class ModelFinish(Extensible):
    """The end of a complete reply. `message` is ready to append, and `raw` is the API's own stop reason.

    `extra` holds the reply's other fields, such as `stop_sequence` and `context_management`.
    """

    reason: FinishReason = field(converter=_reason)
    raw: str = field(default=Factory(_usual_raw, takes_self=True), validator=TEXT)
    usage: Usage = field(default=Usage(), validator=typed(Usage))
    message: Message = field(default=Message("assistant", ()), validator=typed(Message))
    text: str = field(default=Factory(_message_text, takes_self=True), kw_only=True, validator=TEXT)
    cut_calls: tuple[CutCall, ...] = field(default=(), kw_only=True, converter=_cut_calls)
    notes: tuple[Note, ...] = field(default=(), kw_only=True, converter=_notes)
    _raw_usage: Frozen | None = field(alias="raw_usage", default=None, kw_only=True, converter=_details)
    request_id: str | None = field(default=None, kw_only=True, validator=OPTIONAL_TEXT)
    id: str = field(default="", kw_only=True, validator=TEXT)
    model: str = field(default="", kw_only=True, validator=TEXT)
    _stop_details: Frozen | None = field(alias="stop_details", default=None, kw_only=True, converter=_details)
    container: str | None = field(default=None, kw_only=True, validator=OPTIONAL_TEXT)
    _rate_limits: Frozen | None = field(alias="rate_limits", default=None, kw_only=True, converter=_details)
    _refused: tuple[Part, ...] = field(default=(), init=False, eq=False)
    """The fallback blocks of a refused reply. `message` keeps none of its blocks, but its price depends on these."""

    @property
    def tool_calls(self) -> tuple[ToolCallPart, ...]:
        """The calls in `message`, in order."""
        return self.message.tool_calls

    @property
    def raw_usage(self) -> Object:
        """A fresh copy of the API's own counts."""
        return thaw(self._raw_usage) or {}

    @property
    def stop_details(self) -> Object | None:
        """A fresh copy of what the API said of the stop, such as a refusal's category."""
        details: Object | None = thaw(self._stop_details)
        return details

    @property
    def rate_limits(self) -> dict[str, int | str]:
        """The `anthropic-ratelimit-*` headers, by the rest of their names: counts, and RFC 3339 times of reset."""
        return thaw(self._rate_limits) or {}

    @overload
    def parsed(self, kind: None = None) -> Any: ...

    @overload
    def parsed(self, kind: type[T] | TypeAdapter[T]) -> T: ...

    def parsed(self, kind: Any = None) -> Any:
        """The output, as JSON data or validated by a pydantic class or `TypeAdapter`. Raises OutputError otherwise."""
        if not (kind is None or is_model_class(kind) or is_type_adapter(kind)):
            raise TypeError(f"kind: must be a pydantic class, a TypeAdapter or None, not {with_advice(kind)}")
        if self.reason is not FinishReason.STOP:
            raise OutputError(f"The reply ended with {self.raw!r} before its output", raw=self.raw, text=self.text)
        # Text ahead of a server tool's blocks is commentary; the output is the text that ends the reply.
        ending = list(takewhile(lambda part: isinstance(part, TextPart), reversed(self.message.content)))
        text = joined_text(reversed(ending))
        try:
            if kind is None:
                return parse(text)
            return kind.model_validate_json(text) if is_model_class(kind) else kind.validate_json(text)
        except (ValueError, RecursionError) as error:
            what = "JSON" if kind is None else f"a valid {type_name(kind)}"
            raise OutputError(f"The reply is not {what}: {error}", raw=self.raw, text=self.text) from error


ModelEvent: TypeAlias = (
    ModelTextDelta | ModelReasoningDelta | ModelToolCallDelta | ModelServerBlock | ModelToolCall | ModelFinish
)
