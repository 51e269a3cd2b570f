"""What stays the same from one call to the next."""

from collections.abc import Mapping, Sequence
from types import NoneType
from typing import Any, Literal, TypeAlias

import attrs
from attrs import field

from weft_codec._errors import EncodeError
from weft_codec._json import Frozen, Object
from weft_codec._values import extras
from weft_codec._values.fields import (
    CACHE,
    OPTIONAL_COUNT,
    OPTIONAL_NUMBER,
    TEXT,
    Cache,
    Value,
    one_of,
    optional_object,
    thaw,
    typed,
)
from weft_codec._values.profiles import ModelProfile, Platform
from weft_codec._values.request import Effort, Thinking, stop_sequences

RepairSetting: TypeAlias = Literal["auto", "strict", "off"]


def _extra_body(value: Mapping[str, Any] | None) -> Frozen | None:
    return extras.checked_extra_body(value, "Options.extra_body")


def _extra_headers(value: Mapping[str, str | Sequence[str]] | None) -> Frozen | None:
    return extras.checked_headers(value, "Options.extra_headers")


def _context_management(value: Mapping[str, Any] | None) -> Frozen | None:
    return optional_object(value, "Options.context_management")


@attrs.frozen(repr=False)
class Options(Value):
    """A model's id, and the settings of every request to it."""

    model: str = field(validator=TEXT)
    max_tokens: int | None = field(default=None, kw_only=True, validator=OPTIONAL_COUNT)
    temperature: float | None = field(default=None, kw_only=True, validator=OPTIONAL_NUMBER)
    top_p: float | None = field(default=None, kw_only=True, validator=OPTIONAL_NUMBER)
    stop: tuple[str, ...] | None = field(default=None, kw_only=True, converter=stop_sequences)
    thinking: Thinking | bool | None = field(default=None, kw_only=True, validator=typed(Thinking, bool, NoneType))
    effort: Effort | None = field(default=None, kw_only=True, validator=one_of(Effort, NoneType))
    prompt_cache: Cache = field(default=False, kw_only=True, validator=CACHE)
    _context_management: Frozen | None = field(
        alias="context_management", default=None, kw_only=True, converter=_context_management
    )
    _extra_body: Frozen | None = field(
        alias="extra_body", default=None, kw_only=True, repr=False, converter=_extra_body
    )
    _extra_headers: Frozen | None = field(
        alias="extra_headers", default=None, kw_only=True, repr=False, converter=_extra_headers
    )
    platform: Platform = field(default="anthropic", kw_only=True, validator=one_of(Platform))
    repair: RepairSetting = field(default="auto", kw_only=True, validator=one_of(RepairSetting))
    profile: ModelProfile | None = field(default=None, kw_only=True, validator=typed(ModelProfile, NoneType))

    def __attrs_post_init__(self) -> None:
        if not self.model.strip():
            raise EncodeError("must name a model, such as 'claude-sonnet-5'", path="Options.model")

    @property
    def context_management(self) -> Object | None:
        """A fresh copy of the settings for compaction and context editing."""
        settings: Object | None = thaw(self._context_management)
        return settings

    @property
    def extra_body(self) -> Object:
        """A fresh copy of what is merged into each body."""
        return thaw(self._extra_body) or {}

    @property
    def extra_headers(self) -> dict[str, str]:
        """A fresh copy of the headers added to each request."""
        return thaw(self._extra_headers) or {}
