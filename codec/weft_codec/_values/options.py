"""What stays the same from one call to the next."""

import re
from collections.abc import Mapping, Sequence
from types import NoneType
from typing import Any, Literal, TypeAlias

import attrs
from attrs import field

from weft_codec._errors import EncodeError
from weft_codec._json import Frozen, Object, step
from weft_codec._values.fields import (
    CACHE,
    OPTIONAL_COUNT,
    OPTIONAL_NUMBER,
    TEXT,
    Cache,
    Value,
    filled_object,
    one_of,
    optional_object,
    thaw,
    tuple_of,
    typed,
    wrong_type,
)
from weft_codec._values.profiles import ModelProfile, Platform
from weft_codec._values.request import Effort, Thinking, stop_sequences

Repair: TypeAlias = Literal["auto", "strict", "off"]

_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")  # RFC 9110, section 5.6.2


def _extra_body(value: Mapping[str, Any] | None) -> Frozen | None:
    frozen = filled_object(value, "Options.extra_body")
    if "stream" in (thaw(frozen) or ()):
        raise EncodeError("is set by whoever sends the request; remove it", path="Options.extra_body.stream")
    return frozen


def _extra_headers(value: Mapping[str, str | Sequence[str]] | None) -> Frozen | None:
    path = "Options.extra_headers"
    if value is None or isinstance(value, Frozen):
        return value
    if not isinstance(value, Mapping):
        raise wrong_type(path, [dict], value)
    return filled_object({name: _header(name, values, path) for name, values in value.items()}, path)


def _header(name: object, values: str | Sequence[str], path: str) -> str:
    # Neither a value nor a malformed name is ever quoted: each may hold a secret.
    if not (isinstance(name, str) and _HEADER_NAME.fullmatch(name)):
        raise EncodeError("a header's name may hold only letters, digits and marks such as '-'", path=path)
    value = ",".join(tuple_of(values, step(path, name), str, or_one=True))
    if not (value.isascii() and value.replace("\t", " ").isprintable()) or value != value.strip():
        detail = "a header's value must be printable ASCII, with no line break and no space at either end"
        raise EncodeError(detail, path=step(path, name))
    return value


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
    _context_management: Frozen | None = field(default=None, kw_only=True, converter=_context_management)
    _extra_body: Frozen | None = field(default=None, kw_only=True, repr=False, converter=_extra_body)
    _extra_headers: Frozen | None = field(default=None, kw_only=True, repr=False, converter=_extra_headers)
    platform: Platform = field(default="anthropic", kw_only=True, validator=one_of(Platform))
    repair: Repair = field(default="auto", kw_only=True, validator=one_of(Repair))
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
