"""Requests as the API's JSON, for code that knows nothing of our values."""

import json
from collections.abc import Iterator

import attrs
from hypothesis import strategies as st

from weft_codec._api.to_wire import to_block
from weft_codec._engine.encode import encode
from weft_codec._json import Object, as_list, is_finite
from weft_codec._values.messages import Message
from weft_codec._values.parts import OpaquePart
from weft_codec.strategies._requests import options, requests
from weft_codec.strategies._transcripts import transcripts

_EMPTY: list[object] = ["", [], [{"type": "text", "text": ""}], " \n", [{"type": "text", "text": " "}]]


def _unrepaired(message: Message) -> Object:
    blocks = [part.block if isinstance(part, OpaquePart) else to_block(part) for part in message.content]
    role = "user" if message.role == "tool" else message.role
    return {"role": role, "content": list(filter(is_finite, blocks)), **message.extra}


def _holders(body: Object) -> Iterator[tuple[Object, str]]:
    """Each place whose content may be a string, in the place of one text block."""
    yield body, "system"
    for message in body["messages"]:
        yield message, "content"
        yield from ((block, "content") for block in as_list(message["content"]) if block["type"] == "tool_result")


@st.composite
def _bodies(draw: st.DrawFn, damaged: bool) -> Object:
    # A temperature needs a header that names the older API version.
    body = encode(draw(requests()), attrs.evolve(draw(options()), platform="anthropic", temperature=None)).body
    if damaged:
        messages = body["messages"] = list(map(_unrepaired, draw(transcripts(damaged=True))))
        for content in draw(st.lists(st.sampled_from(_EMPTY), max_size=2)):
            role = draw(st.sampled_from(["user", "assistant"]))
            messages.insert(draw(st.integers(0, len(messages))), {"role": role, "content": content})
    body = dict(json.loads(json.dumps(body)))
    if draw(st.booleans()):
        for holder, key in list(_holders(body)):
            match holder.get(key):
                case [{"type": "text", "text": str(text), **rest}] if not rest:
                    holder[key] = text
    return body


def bodies(*, damaged: bool = False) -> st.SearchStrategy[Object]:
    """Bodies of requests to Anthropic's own API. A damaged one's messages are not repaired, and may be empty."""
    return _bodies(damaged)
