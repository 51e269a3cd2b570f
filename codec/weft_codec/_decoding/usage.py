"""The API's counts as a `Usage`."""

from weft_codec._json import Object, as_count, as_list, as_object, as_text, kind_of
from weft_codec._values.events import ModelFinish, Usage


def total_usage(raw: Object) -> Usage:
    """The top-level counts leave out compaction, which is billed too. An advisor is another model, at another price."""
    compactions = [_usage(item) for item in as_list(raw.get("iterations")) if kind_of(item) == "compaction"]
    return sum(compactions, _usage(raw))


def billed(finish: ModelFinish) -> list[tuple[str, Usage]]:
    """Each model's run that is paid for. They stay apart, since a price can depend on the length of one prompt."""
    raw = finish.raw_usage
    runs = list(map(as_object, as_list(raw.get("iterations"))))
    answered = [run for run in runs if kind_of(run) == "fallback_message"]
    if not answered and all(kind_of(run) != "message" for run in runs):
        # The top-level counts are then of a run that is not listed.
        runs.append(raw if runs else wire_usage(finish.usage))
    # An attempt that was declined before it wrote anything is free in most cases.
    runs = [run for run in runs if run.get("output_tokens") or not (answered and kind_of(run) == "message")]
    usages = [(as_text(run.get("model")) or finish.model, _usage({**run, "server_tool_use": None})) for run in runs]
    return [*usages, (finish.model, Usage(web_search_requests=finish.usage.web_search_requests))]


def _usage(raw: Object) -> Usage:
    def nested(key: str, name: str) -> int:
        return as_count(as_object(raw.get(key)).get(name))

    read, written = as_count(raw.get("cache_read_input_tokens")), as_count(raw.get("cache_creation_input_tokens"))
    return Usage(
        input_tokens=as_count(raw.get("input_tokens")) + read + written,
        output_tokens=as_count(raw.get("output_tokens")),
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
