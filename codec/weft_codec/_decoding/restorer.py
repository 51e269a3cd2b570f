"""Gives the calls in a reply the names and the shapes that their tools were declared with."""

import json
from contextlib import suppress

from weft_codec._api.encoded import Encoded
from weft_codec._api.names import Alias
from weft_codec._json import Object, as_list, as_object, as_text, kind_of, parse
from weft_codec._values.fields import require


class Restorer:
    """Undoes the renaming of tools in one reply, as the API's JSON. Whatever it does not understand passes unchanged.

    `encoded` is the request that the reply answers, from `repair` or `encode`.
    """

    def __init__(self, encoded: Encoded) -> None:
        require(encoded, "encoded", Encoded)
        self._aliases = {alias.wire_name: alias for alias in encoded._aliases}
        self._held: dict[int, tuple[Alias, list[str]]] = {}

    def message(self, body: Object) -> Object:
        """The body of a plain reply, with its calls as their tools were declared."""
        require(body, "body", dict)
        lists = (key for key in ("content", "incomplete_content") if as_list(body.get(key)))
        return body | {key: list(map(self._block, body[key])) for key in lists}

    def feed(self, event: Object) -> list[Object]:
        """The events to pass on in the place of this one. Arguments that change shape are held until they are whole."""
        require(event, "event", dict)
        index, delta = event.get("index"), as_object(event.get("delta"))
        index = index if type(index) is int else -1
        match kind_of(event):
            case "message_start" if isinstance(event.get("message"), dict):
                return [{**event, "message": self.message(event["message"])}]
            case "content_block_start" if alias := self._alias_of(event.get("content_block")):
                if alias.wrapped or alias.keys:
                    self._held[index] = alias, []
                return [{**event, "content_block": self._block(event["content_block"])}]
            case "content_block_delta" if index in self._held and kind_of(delta) == "input_json_delta":
                _, pieces = self._held[index]
                pieces.append(as_text(delta.get("partial_json")))
                return []
            case "content_block_stop":
                return [*self._released([index]), event]
            case "message_delta":
                return [*self._released(list(self._held)), event]
        return [event]

    def _alias_of(self, block: object) -> Alias | None:
        is_call = kind_of(block) in ("tool_use", "incomplete_tool_use")
        return self._aliases.get(as_text(as_object(block).get("name"))) if is_call else None

    def _block(self, block: object) -> object:
        if (alias := self._alias_of(block)) is None:
            return block
        args = as_object(as_object(block).get("input"))
        return {**as_object(block), "name": alias.name, **({"input": alias.own_args(args)} if args else {})}

    def _released(self, indexes: list[int]) -> list[Object]:
        """Arguments can change their shape only once they are whole, so they come as one fragment."""
        events = []
        for index in filter(self._held.__contains__, indexes):
            alias, pieces = self._held.pop(index)
            text = "".join(pieces)
            with suppress(ValueError, RecursionError):
                text = json.dumps(alias.own_args(as_object(parse(text))))
            delta = {"type": "input_json_delta", "partial_json": text}
            events.append({"type": "content_block_delta", "index": index, "delta": delta})
        return events
