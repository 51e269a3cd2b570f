"""What a model rejects among the top-level settings of a body. Each path is a key of the body."""

from collections.abc import Iterator, Mapping
from types import MappingProxyType

from weft_codec._api.versions import NEW_VERSION, SAMPLING_KEYS
from weft_codec._json import Object, as_list, as_object, as_text, kind_of
from weft_codec._values.notes import Note, Rule
from weft_codec._values.profiles import ModelProfile

THINKING_TYPE_RULES: Mapping[str, Rule] = MappingProxyType(
    {
        "adaptive": "thinking-adaptive-unsupported",
        "between_tools": "between-tools-unsupported",
        "disabled": "thinking-disabled-unsupported",
        "enabled": "thinking-enabled-unsupported",
    }
)
"""The rule that each type of thinking breaks on a model that lacks it."""

_DEFAULT_SAMPLING = (("temperature", 1), ("top_p", 0.99))
_LEAST_TOP_P_WHILE_THINKING = 0.95


def asks_to_think(body: Object) -> bool:
    return kind_of(body.get("thinking")) in ("enabled", "adaptive")


def asks_not_to_think(body: Object) -> bool:
    return kind_of(body.get("thinking")) in ("disabled", "between_tools")


def forces_tool(body: Object) -> bool:
    return kind_of(body.get("tool_choice")) in ("any", "tool")


def effort_of(body: Object) -> str:
    return as_text(as_object(body.get("output_config")).get("effort"))


def output_format(body: Object) -> object:
    """`output_format` is the older spelling."""
    return as_object(body.get("output_config")).get("format") or body.get("output_format")


def effort_needs_thinking(body: Object, profile: ModelProfile) -> bool:
    return profile.high_effort_needs_thinking and asks_not_to_think(body) and effort_of(body) in ("xhigh", "max")


def sampling_faults(body: Object, profile: ModelProfile, version: str | None) -> Iterator[Note]:
    """The sampling keys that must go for the rest to be accepted."""
    kept: set[str] = set()
    for key in SAMPLING_KEYS:
        value = body.get(key)
        if not isinstance(value, (int, float)):
            continue
        suits_thinking = (key, value) == ("temperature", 1) or (key == "top_p" and value >= _LEAST_TOP_P_WHILE_THINKING)
        if version is not None and version >= NEW_VERSION:
            yield Note("sampling-removed", key, f"API version {NEW_VERSION} takes no {key}")
        elif profile.sampling == "defaults" and (kept or (key, value) not in _DEFAULT_SAMPLING):
            yield Note("sampling-model", key, f"this model takes no {key} but its default")
        elif profile.thinking_limits and asks_to_think(body) and not suits_thinking:
            yield Note("sampling-with-thinking", key, f"this model does not take this {key} while it thinks")
        elif profile.sampling == "one" and key == "top_p" and kept:
            yield Note("temperature-with-top-p", key, "this model takes no top_p together with temperature")
        else:
            kept.add(key)


def setting_faults(body: Object, profile: ModelProfile) -> Iterator[Note]:
    """Settings that no repair could mend without changing what the caller asked for."""
    temperature = body.get("temperature")
    if isinstance(temperature, (int, float)) and not 0 <= temperature <= 1:
        yield Note("temperature-range", "temperature", "must be between 0 and 1")
    if any(not as_text(sequence).strip() for sequence in as_list(body.get("stop_sequences"))):
        yield Note("stop-sequence-blank", "stop_sequences", "a stop sequence must hold more than whitespace")
    if forces_tool(body) and not profile.forced_tool:
        detail = "this model cannot be forced to call a tool; for structured output use an output schema"
        yield Note("forced-tool-unsupported", "tool_choice", detail)
    if forces_tool(body) and profile.thinking_limits and kind_of(body.get("thinking")) == "enabled":
        detail = "this model cannot be forced to call a tool while it thinks on a budget; turn one of them off"
        yield Note("forced-tool-with-budget", "tool_choice", detail)


def prefill_faults(body: Object, profile: ModelProfile, path: str) -> Iterator[Note]:
    """What a request with these settings breaks by ending in an assistant message."""
    if body.get("compaction"):  # The transcript is summarised, not continued.
        return
    if not profile.prefill:
        yield Note("prefill-unsupported", path, "this model cannot continue an assistant message; end with a user's")
    elif profile.thinking_limits and asks_to_think(body):
        yield Note("prefill-with-thinking", path, "a final assistant message cannot go with thinking; choose one")
    elif profile.thinking_limits and output_format(body):
        yield Note("prefill-with-format", path, "a final assistant message cannot go with an output schema")
