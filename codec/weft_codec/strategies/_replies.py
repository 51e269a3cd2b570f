"""What the API answers: plain replies, and the same replies as streams."""

from collections.abc import Mapping
from copy import deepcopy
from itertools import pairwise
from typing import Any

from hypothesis import strategies as st

from weft_codec._json import Object
from weft_codec._toolkit.replies import events_of
from weft_codec.strategies._basics import (
    TOOL_NAMES,
    arguments,
    citation,
    id_endings,
    search_call,
    search_result,
    signatures,
    words,
)

_counts = st.integers(0, 10_000)
_usage = st.fixed_dictionaries(
    {"input_tokens": _counts, "output_tokens": _counts},
    optional={"cache_read_input_tokens": _counts, "cache_creation_input_tokens": _counts},
)
_ENDINGS = ["end_turn", "stop_sequence", "max_tokens", "pause_turn", "refusal", "a_reason_not_yet_invented"]
_JUNK: list[Any] = [None, True, -1, 7, "", "text", [], [{}], {}, {"type": "text"}, {"type": []}]
_STRAY_EVENTS: list[Object] = [
    {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}},
    {"type": "content_block_delta", "index": 0, "delta": {"type": "a_delta_not_yet_invented"}},
    {"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": "["}},
    {"type": "content_block_stop", "index": 0, "incomplete": True},
]


def _blocks(draw: st.DrawFn, number: int) -> list[Object]:
    kind = draw(st.sampled_from(["text", "tool_use", "thinking", "cited", "redacted", "search", "unknown"]))
    text = draw(words)
    if kind == "tool_use":
        name = draw(st.sampled_from(TOOL_NAMES))
        return [
            {
                "type": kind,
                "id": f"toolu_{number}{draw(id_endings)}",
                "name": name,
                "input": draw(arguments),
                "caller": {"type": "direct"},
            }
        ]
    blocks: dict[str, list[Object]] = {
        "text": [{"type": "text", "text": text}],
        "thinking": [{"type": "thinking", "thinking": text[1:], "signature": f"{number:04}{draw(signatures)}"}],
        "cited": [{"type": "text", "text": text, "citations": [citation(text)]}],
        "redacted": [{"type": "redacted_thinking", "data": draw(signatures)}],
        "search": [search_call(f"srvtoolu_{number}"), search_result(f"srvtoolu_{number}")],
        "unknown": [{"type": "a_block_not_yet_invented", "field": [text]}],
    }
    return blocks[kind]


@st.composite
def _replies(draw: st.DrawFn) -> Object:
    content = [block for number in range(draw(st.integers(0, 4))) for block in _blocks(draw, number)]
    # The server's own calls are finished before it hands over the caller's.
    served = max((at + 1 for at, block in enumerate(content) if block["type"] == "web_search_tool_result"), default=0)
    content[:served] = sorted(content[:served], key=lambda block: block["type"] == "tool_use")
    calls = any(block["type"] == "tool_use" for block in content)
    stop_reason = draw(st.sampled_from(["tool_use", "max_tokens", "refusal"] if calls else _ENDINGS))
    body: Object = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "claude-sonnet-5",
        "content": content,
    }
    body |= {"stop_reason": stop_reason, "usage": draw(_usage)}
    if stop_reason == "max_tokens" and draw(st.booleans()):
        cut = {"type": "incomplete_tool_use", "tool_use_id": "toolu_cut", "name": TOOL_NAMES[0], "partial_json": '{"a'}
        return {**body, "incomplete_content": [cut]}
    return body


def replies() -> st.SearchStrategy[Object]:
    """The bodies of plain replies, with every ending."""
    return _replies()


def _spoiled(draw: st.DrawFn, value: Any) -> Any:
    """The value with one thing inside it replaced."""
    if not isinstance(value, dict) or not value or draw(st.integers(0, 3)) == 3:
        return draw(st.sampled_from(_JUNK))
    key = draw(st.sampled_from(list(value)))
    return {**value, key: _spoiled(draw, value[key])}


@st.composite
def _event_streams(draw: st.DrawFn, reply: Mapping[str, Any] | None, damaged: bool) -> list[Any]:
    def cut(text: str) -> list[str]:
        edges = sorted(draw(st.lists(st.integers(0, len(text)), max_size=3)))
        return [text[start:stop] for start, stop in pairwise([0, *edges, len(text)])]

    events: list[Any] = list(events_of(draw(_replies()) if reply is None else reply, cut))
    for harmless in draw(st.lists(st.sampled_from(["ping", "an_event_not_yet_invented"]), max_size=2)):
        events.insert(draw(st.integers(0, len(events) - 1)), {"type": harmless})
    faults = st.lists(st.sampled_from(["spoil", "lose", "repeat", "stray", "cut"]), min_size=1, max_size=3)
    if not damaged:
        return deepcopy(events)
    for fault in draw(faults):
        at = draw(st.integers(0, len(events)))
        here = events[at : at + 1]
        if fault == "spoil":
            events[at : at + 1] = [_spoiled(draw, event) for event in here]
        elif fault == "stray":
            events.insert(at, draw(st.sampled_from(_STRAY_EVENTS)))
        elif fault == "repeat":
            events[at:at] = here
        elif fault == "lose":
            del events[at : at + 1]
        else:
            del events[at:]
    return deepcopy(events)


def event_streams(reply: Mapping[str, Any] | None = None, *, damaged: bool = False) -> st.SearchStrategy[list[Any]]:
    """The events of a reply, or of this one, cut into deltas anywhere. A damaged stream may still be a whole reply."""
    return _event_streams(reply, damaged)
