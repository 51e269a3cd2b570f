"""The small values that the other strategies are made of."""

from hypothesis import strategies as st

from weft_codec._json import Object

PNG = b"\x89PNG\r\n\x1a\n" + bytes(8)
PDF = b"%PDF-1.7\n"
TOOL_NAMES = ("lookup", "run_code", "get-time")

words = st.text(st.characters(codec="utf-8"), max_size=10).map(lambda text: text if text.strip() else f"{text}a")
"""Text that is not blank."""

_leaves = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | words
arguments = st.dictionaries(
    words, _leaves | st.lists(_leaves, max_size=2) | st.dictionaries(words, _leaves, max_size=2), max_size=3
)


def search_call(call_id: str) -> Object:
    return {"type": "server_tool_use", "id": call_id, "name": "web_search", "input": {"query": "weft"}}


def search_result(call_id: str) -> Object:
    hit = {"type": "web_search_result", "url": "https://example.com", "title": "Weft", "encrypted_content": "e"}
    return {"type": "web_search_tool_result", "tool_use_id": call_id, "content": [hit]}


def citation(text: str) -> Object:
    source = {"url": "https://example.com", "title": "Weft", "encrypted_index": "e"}
    return {"type": "web_search_result_location", "cited_text": text, **source}


def closed(**properties: object) -> Object:
    """An object's schema that a strict tool accepts."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
