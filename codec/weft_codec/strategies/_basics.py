"""The small values that the other strategies are made of."""

import base64

from hypothesis import strategies as st

from weft_codec._json import Object

PNG = b"\x89PNG\r\n\x1a\n" + bytes(8)
PDF = b"%PDF-1.7\n"
TOOL_NAMES = ("lookup", "run_code", "get-time")

_AWKWARD = [
    "One line,\r\nand another.\r",
    "  Padded.\t\n",
    "\ufeffA byte order mark, a NUL \0, and line ends \u2028\x85.",
    "Composed é, decomposed e\u0301, a ligature ﬁ, and four bytes 🧵",
    "Quotes ' \" and \\u0041, <b>&amp;</b> %s",
    "null",
    "007",
]
_LENGTHS = (300, 5_000, 70_000)
"""Just past what columns and buffers commonly hold."""

_short = st.text(st.characters(codec="utf-8"), max_size=10).map(lambda text: text if text.strip() else f"{text}a")
names = _short | st.sampled_from([*_AWKWARD, "".join(_AWKWARD) + "\n"])
"""Short text that is not blank."""


@st.composite
def _words(draw: st.DrawFn) -> str:
    text, length = draw(names), draw(st.sampled_from([*[0] * 12, *_LENGTHS]))
    return text * (length // len(text) + 1)


@st.composite
def _signatures(draw: st.DrawFn) -> str:
    start, length = draw(st.binary(min_size=1, max_size=8)), draw(st.sampled_from([0, *_LENGTHS]))
    return base64.b64encode(start + bytes(range(256)) * (length // 256)).decode()


words = _words()
"""Text of any length that is not blank."""

signatures = _signatures()
"""Most real ones are hundreds of characters long, and some are tens of thousands."""

id_endings = st.sampled_from(["", "_01AbCdEfGhIjKlMnOpQrStUv", f"_{'Xy9-' * 18}"])
"""The API's ids have 30 characters, and a gateway's may have far more."""

file_contents = st.sampled_from([0, 1, 300]).map(lambda times: bytes(range(256)) * times)

_large = st.sampled_from([2**53 + 1, 2**64 + 1, -(10**30)])
_numbers = st.integers() | _large | st.floats(allow_nan=False, allow_infinity=False)
_leaves = st.none() | st.booleans() | _numbers | words
_unsorted = st.fixed_dictionaries({"zone": st.just("UTC"), "id": _large, "at": st.sampled_from([1.0, 0.1 + 0.2])})
_values = _leaves | st.lists(_leaves, max_size=2) | st.dictionaries(names, _leaves, max_size=2)
arguments = st.dictionaries(names, _values, max_size=3) | _unsorted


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
