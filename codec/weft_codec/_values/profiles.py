"""What each model accepts. Adding a model is adding a row to `_PROFILES`."""

import re
from collections.abc import Iterable
from types import MappingProxyType, NoneType
from typing import Literal, TypeAlias, get_args

import attrs
from attrs import evolve, field

from weft_codec._errors import EncodeError
from weft_codec._values.fields import FLAG, OPTIONAL_COUNT, OPTIONAL_FLAG, Value, one_of, require, tuple_of
from weft_codec._values.request import Effort

Platform: TypeAlias = Literal["anthropic", "bedrock", "bedrock-mantle", "vertex"]
ThinkingType: TypeAlias = Literal["adaptive", "enabled", "disabled", "between_tools"]
Sampling: TypeAlias = Literal["any", "one", "defaults"]

EFFORTS: tuple[Effort, ...] = get_args(Effort)


def _subset(values: Iterable[str], literal: object, path: str) -> tuple[str, ...]:
    chosen = tuple_of(values, path, str)
    if not set(chosen) <= set(get_args(literal)):
        raise EncodeError(f"can hold only {', '.join(get_args(literal))}", path=path)
    return tuple(choice for choice in get_args(literal) if choice in chosen)


def _thinking_types(values: Iterable[str]) -> tuple[str, ...]:
    return _subset(values, ThinkingType, "ModelProfile.thinking_types")


def _efforts(values: Iterable[str]) -> tuple[str, ...]:
    return _subset(values, Effort, "ModelProfile.efforts")


def _platforms(values: Iterable[str]) -> tuple[str, ...]:
    return _subset(values, Platform, "ModelProfile.message_effort_on")


@attrs.frozen(repr=False, kw_only=True)
class ModelProfile(Value):
    """What one model accepts. The defaults are those of an unknown model: no rule of its own applies.

    Look one up with `ModelProfile.for_model`, and derive another with `attrs.evolve`.
    """

    thinking_types: tuple[str, ...] = field(default=get_args(ThinkingType), converter=_thinking_types)
    """The values of `thinking.type`."""
    efforts: tuple[str, ...] = field(default=EFFORTS, converter=_efforts)
    high_effort_needs_thinking: bool = field(default=False, validator=FLAG)
    """Whether an effort above `high` is rejected while thinking is off."""
    thinking_limits: bool = field(default=False, validator=FLAG)
    """Whether the limits of 4.6 and earlier hold: on a budget's size, and on what goes with thinking or a prefill."""
    binds_thinking: bool = field(default=False, validator=FLAG)
    """Whether thinking is rejected once anything before it has changed."""
    forced_tool: bool = field(default=True, validator=FLAG)
    prefill: bool = field(default=True, validator=FLAG)
    sampling: Sampling = field(default="any", validator=one_of(Sampling))
    """Whether it takes `temperature` and `top_p` together, one of them, or only their default values."""
    system_role: bool | None = field(default=True, validator=OPTIONAL_FLAG)
    """None where the sources conflict: `encode` does without the role, and `lint` only warns."""
    bedrock_needs_pin: bool = field(default=True, validator=FLAG)
    """Whether Bedrock serves it under the older API version only."""
    max_output: int | None = field(default=None, validator=OPTIONAL_COUNT)
    context_window: int | None = field(default=None, validator=OPTIONAL_COUNT)
    thinks_by_default: bool = field(default=True, validator=FLAG)
    unsigned_thinking: bool = field(default=False, validator=FLAG)
    """Whether it wants its thinking back even without a signature, as some compatible servers do."""
    default_effort: Effort | None = field(default=None, validator=one_of(Effort, NoneType))
    message_effort_on: tuple[str, ...] = field(default=get_args(Platform), converter=_platforms)
    """The platforms on which a system message may set the effort."""
    cache_minimum: int | None = field(default=None, validator=OPTIONAL_COUNT)
    """The fewest tokens that it caches."""
    max_strict_tools: int | None = field(default=None, validator=OPTIONAL_COUNT)
    max_strict_optionals: int | None = field(default=None, validator=OPTIONAL_COUNT)
    """The most optional parameters in all of a request's strict schemas."""
    max_strict_unions: int | None = field(default=None, validator=OPTIONAL_COUNT)

    @staticmethod
    def for_model(model: str) -> "ModelProfile":
        """The profile for a model id, in its plain, dated, Bedrock or Vertex spelling."""
        require(model, "model", str)
        if wants_own_history(model):
            return _COMPATIBLE
        spelling = _SPELLING.fullmatch(model)
        return _PROFILES.get(spelling["name"], UNKNOWN) if spelling else UNKNOWN


def plain_id(model: str) -> str:
    """The model's id without a date, or what a cloud adds."""
    spelling = _SPELLING.fullmatch(model)
    return f"claude-{spelling['name']}" if spelling else model


def wants_own_history(model: str) -> bool:
    """DeepSeek's and Kimi's models need their unsigned thinking and their call ids back as they wrote them."""
    return model.rpartition("/")[2].lower().startswith(("deepseek-", "kimi-"))


def is_claude(model: object) -> bool:
    """An ARN, or no name at all, hides the model, which is then taken for Claude."""
    return not isinstance(model, str) or bool(
        re.search(r"claude|anthropic|opus|sonnet|haiku|fable|mythos|^arn:|^$", model, re.IGNORECASE)
    )


_SPELLING = re.compile(
    r"""
    (?: arn:[^/]*/ | (?: projects/[^/]+/locations/[^/]+/ )? publishers/anthropic/models/ )?
    (?: (?: [a-z-]+\. )? anthropic\. )?
    claude- (?P<name> [a-z0-9-]{1,40}? )
    (?: -latest | -\d{8} )? (?: -v\d+ (?: :\w+ )* )? (?: @\w+ )?
    """,
    re.VERBOSE,
)

UNKNOWN = ModelProfile()
_COMPATIBLE = ModelProfile(unsigned_thinking=True)

USUAL_STRICT_LIMITS = ModelProfile(max_strict_tools=20, max_strict_optionals=24, max_strict_unions=16)
_V3 = evolve(
    USUAL_STRICT_LIMITS,
    thinking_types=("enabled", "disabled"),
    efforts=(),
    thinking_limits=True,
    system_role=False,
    context_window=200_000,
    thinks_by_default=False,
    message_effort_on=(),
)
_V4 = evolve(_V3, max_output=64_000, cache_minimum=1024)
_V4_5 = evolve(_V4, sampling="one", cache_minimum=4096)
_V4_6 = evolve(
    _V4_5,
    thinking_types=("adaptive", "enabled", "disabled"),
    efforts=("low", "medium", "high", "max"),
    prefill=False,
    max_output=128_000,
    context_window=1_000_000,
    default_effort="high",
)
_V4_8 = evolve(
    _V4_6,
    thinking_types=("adaptive", "disabled"),
    efforts=EFFORTS,
    thinking_limits=False,
    sampling="defaults",
    system_role=True,
    bedrock_needs_pin=False,
    cache_minimum=1024,
)
_V5 = evolve(_V4_8, thinks_by_default=True, cache_minimum=512)
_ALWAYS_THINKS = evolve(_V5, thinking_types=("adaptive",))
_V5_1 = evolve(_V5, binds_thinking=True, message_effort_on=get_args(Platform))
_NEVER_FORCED = evolve(_V5_1, thinking_types=("adaptive",), forced_tool=False)

_V5_6 = evolve(
    _NEVER_FORCED,
    default_effort="medium",
    cache_minimum=None,
    max_strict_tools=256,
    max_strict_optionals=None,
    max_strict_unions=None,
)
_PROFILES = MappingProxyType(
    {
        **dict.fromkeys(("opus-5-6", "sonnet-5-6"), _V5_6),
        **dict.fromkeys(("fable-5-2", "mythos-5-2", "fable-5-1", "mythos-5-1"), _NEVER_FORCED),
        "haiku-5-5": evolve(_V5_1, high_effort_needs_thinking=True, default_effort="medium"),
        "sonnet-5-5": evolve(
            _NEVER_FORCED, thinking_types=("adaptive", "between_tools"), high_effort_needs_thinking=True
        ),
        "opus-5-5": evolve(_NEVER_FORCED, default_effort="medium"),
        "sonnet-5": evolve(_V5, system_role=None, cache_minimum=1024),
        **dict.fromkeys(("fable-5", "mythos-5"), _ALWAYS_THINKS),
        "opus-5": evolve(_V5, high_effort_needs_thinking=True, message_effort_on=("anthropic", "vertex")),
        "opus-4-8": _V4_8,
        "opus-4-7": evolve(_V4_8, system_role=False, cache_minimum=2048),
        "mythos-preview": evolve(
            _V4_6,
            thinking_types=("adaptive", "enabled"),
            thinks_by_default=True,
            forced_tool=False,
            sampling="defaults",
            cache_minimum=2048,
        ),
        "opus-4-6": _V4_6,
        "sonnet-4-6": evolve(_V4_6, cache_minimum=1024),
        "haiku-4-5": _V4_5,
        "opus-4-5": evolve(_V4_5, efforts=("low", "medium", "high"), default_effort="high"),
        "sonnet-4-5": evolve(_V4_5, cache_minimum=1024),
        "opus-4-1": evolve(_V4, sampling="one", max_output=32_000),
        **dict.fromkeys(("opus-4", "opus-4-0", "4-opus"), evolve(_V4, max_output=32_000)),
        **dict.fromkeys(("sonnet-4", "sonnet-4-0", "4-sonnet"), _V4),
        **dict.fromkeys(("3-7-sonnet", "3-5-sonnet", "3-opus", "3-sonnet"), _V3),
        **dict.fromkeys(("3-5-haiku", "3-haiku"), evolve(_V3, cache_minimum=2048)),
    }
)
