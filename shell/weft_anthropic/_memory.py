"""The last `Encoded` of each conversation that the caller still holds, to be the `previous` of its next turn."""

import weakref
from collections.abc import Sequence

from weft_codec import Encoded, Message, ModelRequest, Options, encode


class Memory:
    """A conversation is known by its last reply, and forgotten when that or its last message is collected."""

    def __init__(self) -> None:
        self._latest: dict[int, tuple[Encoded, list[weakref.ref[Message]]]] = {}

    def encode(self, request: ModelRequest, options: Options) -> Encoded:
        messages: Sequence[Message] = getattr(request, "messages", ())
        known = next(filter(self._latest.__contains__, map(id, reversed(messages))), 0)
        previous, _ = self._latest.pop(known, (None, None))
        encoded = encode(request, options, previous=previous)
        if messages:
            last_reply = next((message for message in reversed(messages) if message.role == "assistant"), messages[-1])
            key, owner = id(last_reply), weakref.ref(self)

            def forget(_: object) -> None:
                getattr(owner(), "_latest", {}).pop(key, None)

            self._latest[key] = encoded, [weakref.ref(message, forget) for message in (last_reply, messages[-1])]
        return encoded
