"""The API's counts as a `Usage`."""

import re

from weft_codec._json import Object, as_count, as_list, as_object, as_text, is_whole, kind_of
from weft_codec._values.events import FinishReason, ModelFinish, Usage
from weft_codec._values.parts import OpaquePart
from weft_codec._values.profiles import plain_id


def total_usage(raw: Object) -> Usage:
    """The top-level counts leave out compaction, which is billed too. An advisor is another model, at another price."""
    compactions = [_usage(item) for item in as_list(raw.get("iterations")) if kind_of(item) == "compaction"]
    return sum(compactions, _usage(raw))


_FREE_REFUSALS = ("", "cyber", "cryptanalysis", "general_harms")
"""The categories in which a refusal before any output is not billed. An unknown one is taken to be billed."""


def billed(finish: ModelFinish) -> list[tuple[str, Usage]]:
    """The tokens of each run that is paid for. They stay apart, since a price can depend on a prompt's length."""
    raw = finish.raw_usage
    runs = list(map(as_object, as_list(raw.get("iterations"))))
    has_fallback = any(kind_of(run) == "fallback_message" for run in runs)
    if not has_fallback and all(kind_of(run) != "message" for run in runs):
        # The top-level counts are then of a run that is not listed.
        runs.append({**(raw if runs else wire_usage(finish.usage)), "type": "message"})
    attempts = [run for run in runs if kind_of(run) in ("message", "fallback_message")]
    categories, paid = _handovers(finish), []
    for run in runs:
        model = as_text(run.get("model")) or finish.model
        category = None
        if run is attempts[-1] and finish.reason is FinishReason.REFUSAL:
            category = as_text(as_object(finish.stop_details).get("category"))
        elif run is not attempts[-1] and has_fallback and run in attempts:
            category = categories.get(plain_id(model), "")
        if _count(run.get("output_tokens")) or category not in _FREE_REFUSALS:
            paid.append((model, _usage({**run, "server_tool_use": None})))
    return paid


def _handovers(finish: ModelFinish) -> dict[str, str]:
    """For each model that declined and handed over, the category of its refusal."""
    blocks = (part.block for part in (*finish.message.content, *finish._refused) if isinstance(part, OpaquePart))
    return {
        plain_id(as_text(as_object(block.get("from")).get("model"))): as_text(
            as_object(block.get("trigger")).get("category")
        )
        for block in blocks
        if kind_of(block) == "fallback"
    }


def _count(value: object) -> int:
    """Some gateways write a count as `1.0` or as `"1"`."""
    if isinstance(value, str) and re.fullmatch(r"[0-9]{1,15}(\.0+)?", value):
        value = float(value)
    return int(value) if is_whole(value) else as_count(value)


def _usage(raw: Object) -> Usage:
    def nested(key: str, name: str) -> int:
        return _count(as_object(raw.get(key)).get(name))

    read, written = _count(raw.get("cache_read_input_tokens")), _count(raw.get("cache_creation_input_tokens"))
    return Usage(
        input_tokens=_count(raw.get("input_tokens")) + read + written,
        output_tokens=_count(raw.get("output_tokens")),
        cached_input_tokens=read,
        cache_write_tokens=written,
        cache_write_1h_tokens=nested("cache_creation", "ephemeral_1h_input_tokens"),
        reasoning_tokens=nested("output_tokens_details", "thinking_tokens"),
        web_search_requests=nested("server_tool_use", "web_search_requests"),
    )


def wire_usage(usage: Usage) -> Object:
    """The counts that `total_usage` reads as this usage."""
    return {
        "input_tokens": usage.input_tokens - usage.cached_input_tokens - usage.cache_write_tokens,
        "output_tokens": usage.output_tokens,
        "cache_read_input_tokens": usage.cached_input_tokens,
        "cache_creation_input_tokens": usage.cache_write_tokens,
        "cache_creation": {
            "ephemeral_1h_input_tokens": usage.cache_write_1h_tokens,
            "ephemeral_5m_input_tokens": usage.cache_write_tokens - usage.cache_write_1h_tokens,
        },
        "output_tokens_details": {"thinking_tokens": usage.reasoning_tokens},
        "server_tool_use": {"web_search_requests": usage.web_search_requests, "web_fetch_requests": 0},
    }
