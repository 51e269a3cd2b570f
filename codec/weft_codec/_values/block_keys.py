"""The keys that the API takes on each kind of block that a caller writes."""

from types import MappingProxyType


def _keys(*own: str) -> frozenset[str]:
    return frozenset({"type", "cache_control", *own})


BLOCK_KEYS = MappingProxyType(
    {
        "text": _keys("text", "citations"),
        "image": _keys("source", "transformations"),
        "document": _keys("source", "title", "context", "citations"),
        "search_result": _keys("source", "title", "content", "citations"),
        "thinking": _keys("thinking", "signature"),
        "redacted_thinking": _keys("data"),
        "tool_use": _keys("id", "name", "input", "caller", "toolset_name"),
        "tool_result": _keys("tool_use_id", "content", "is_error", "status", "toolset_name"),
        "tool_reference": _keys("tool_name"),
        "browser_state": _keys("tabs", "state_changes"),
    }
)
