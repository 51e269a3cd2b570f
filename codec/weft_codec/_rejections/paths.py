"""The places that the API's errors name, such as `messages.2.content.0.tool_result.content.1.pdf.source`."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

import attrs

from weft_codec._api.kinds import CONTAINERS
from weft_codec._draft.nodes import Block, DraftMessage, blocks_in


@attrs.frozen
class WirePath:
    root: str
    """A key of the body."""
    indexes: tuple[int, ...]
    """The index of a message or a tool, then that of a block in it, then that of a block inside that block."""
    tail: tuple[str, ...]
    """The words after the last of those: a kind of block, and then its keys."""

    @property
    def kind(self) -> str:
        """The kind of block that it must lead to. Empty if it does not say."""
        first = "".join(self.tail[:1])
        return {"pdf": "document", "citations": "text"}.get(first, first)

    def as_ours(self) -> str:
        """The place of the message, the tool or the block, as `lint` spells it."""
        first, *inside = self.indexes
        return f"{self.root}[{first}]" + "".join(f".content[{index}]" for index in inside)


def parse_path(text: str) -> WirePath:
    root, *steps = text.split(".")
    indexes: list[int] = []
    tail: list[str] = []
    for step in steps:
        is_block = not tail or (tail[-1] == "content" and len(tail) <= 2 and tail[0] in ("content", *CONTAINERS))
        if is_block and step.isdecimal() and len(step) < 10:
            indexes.append(int(step))
            tail = []
        else:
            tail.append(step)
    return WirePath(root, tuple(indexes), tuple(tail))


def message_index(path: str) -> int | None:
    """The index of the message in a path such as `messages[3].content[1]`."""
    found = re.match(r"messages\[(\d+)", path)
    return int(found[1]) if found else None


def placed(messages: list[DraftMessage]) -> Iterator[tuple[str, Block]]:
    """Each block with its path in the body that these messages make."""
    for at, message in enumerate(messages):
        for index, block in enumerate(message.blocks):
            yield (path := f"messages[{at}].content[{index}]"), block
            yield from ((f"{path}.content[{inner}]", item) for inner, item in enumerate(block.inner or ()))


def blocks_at(paths: Iterable[WirePath], messages: list[DraftMessage], kinds: frozenset[str] | None) -> list[Block]:
    """The blocks of these kinds that the paths name. The API may count messages after it joins those of one role."""
    turns = [blocks_in(list(run)) for _, run in groupby(messages, lambda message: message.role)]
    for counted in ([message.blocks for message in messages], turns):
        found = [block for path in paths for block in _named(path, counted) if kinds is None or block.kind in kinds]
        if found:
            return found
    return []


def _named(path: WirePath, messages: list[list[Block]]) -> list[Block]:
    if path.root != "messages" or len(path.indexes) < 2 or path.indexes[0] >= len(messages):
        return []
    blocks = messages[path.indexes[0]]
    for index in path.indexes[1:]:
        if index >= len(blocks):
            return []
        block, blocks = blocks[index], blocks[index].inner or []
    # A gateway may have dropped a block, so a path counts only if what stands there fits its tail.
    return [item for item in (block, *blocks) if path.kind in ("", item.kind, block.kind)]
