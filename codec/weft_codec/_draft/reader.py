"""From JSON of any shape to blocks."""

from typing import Any

import attrs

from weft_codec._api.kinds import CONTAINERS, SERVER_CALLS, is_server_result
from weft_codec._draft.nodes import Block
from weft_codec._draft.traits import Trait
from weft_codec._json import as_object


@attrs.frozen
class Marker:
    """A cache marker that the caller put on a block. It outlives that block if a repair drops it."""

    block: Block
    control: object


class BlockReader:
    """Makes blocks of JSON of any shape, and takes note of what it meets."""

    def __init__(self, serial: int = 0) -> None:
        self.serial = serial
        self.kinds: set[str] = set()
        self.markers: list[Marker] = []

    def block(self, given: Any, path: str, place: str) -> Block:
        json = given if type(given) is dict else as_object(given)
        kind = "tool" if place == "tools" else json.get("type")
        self.serial += 1
        block = Block(kind if type(kind) is str else "", json, path, place, self.serial, None, given)
        if block.kind not in self.kinds:
            self.kinds.add(block.kind)
            if block.kind in SERVER_CALLS or is_server_result(block.kind):
                self.kinds.add(Trait.SERVER_BLOCK)
        if "caller" in json:
            self.kinds.add(Trait.CALLER)
        if "citations" in json:
            self.kinds.add(Trait.CITATIONS)
        if json.get("cache_control") is not None:
            self.markers.append(Marker(block, json["cache_control"]))
        if block.kind in CONTAINERS and not _is_plain_text(content := json.get("content")):
            block.inner = self.content(content, f"{path}.content", block.kind)
        return block

    def content(self, content: object, path: str, place: str) -> list[Block]:
        """A string stands for one text block."""
        if type(content) is list:
            return [self.block(item, f"{path}[{index}]", place) for index, item in enumerate(content)]
        if not content or type(content) is not str:
            return []
        block = self.block({"type": "text", "text": content}, path, place)
        block.is_string = True
        return [block]


def _is_plain_text(content: Any) -> bool:
    if type(content) is list and len(content) == 1 and type(only := content[0]) is dict:
        content = only.get("text") if len(only) == 2 and only.get("type") == "text" else None
    return type(content) is str and content != "" and not content.isspace()
