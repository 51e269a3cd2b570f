"""The last `Encoded` of each conversation that the caller still holds, to be the `previous` of its next turn."""

import weakref
from collections.abc import Sequence
from typing import NamedTuple

from weft_codec import Encoded, Message, ModelRequest, Options, encode
from weft_codec._for_shell import for_any_conversation, for_next_turn


class _Entry(NamedTuple):
    encoded: Encoded
    watchers: list[weakref.ref[Message]]


class Conversations:
    """A conversation is known by its last reply, and forgotten when that or its last message is collected."""

    def __init__(self) -> None:
        self._entries: dict[int, _Entry] = {}
        self._newest = 0
        self._last_prompt: Encoded | None = None

    def encode(self, request: ModelRequest, options: Options) -> Encoded:
        messages: Sequence[Message] = getattr(request, "messages", ())
        known = next((id(message) for message in reversed(messages) if id(message) in self._entries), 0)
        # Another conversation's work is of use too, since the two can then share one copy of the tools.
        entry = self._entries.pop(known, None) or self._entries.get(self._newest)
        encoded = encode(request, options, previous=entry.encoded if entry else self._last_prompt)
        if entry is None:
            self._last_prompt = for_any_conversation(encoded)
        # A first question leaves no finished exchange to reuse.
        if last_reply := next((message for message in reversed(messages) if message.role == "assistant"), None):
            self._keep(for_next_turn(encoded), last_reply, messages[-1])
        return encoded

    def _keep(self, encoded: Encoded, last_reply: Message, last: Message) -> None:
        key, owner = id(last_reply), weakref.ref(self)

        def forget(_: object) -> None:
            if (conversations := owner()) is not None:
                conversations._entries.pop(key, None)

        self._entries[key] = _Entry(encoded, [weakref.ref(message, forget) for message in (last_reply, last)])
        self._newest = key

    def clear(self) -> None:
        self._entries.clear()
        self._last_prompt = None
