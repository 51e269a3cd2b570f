"""Blocks, messages and exchanges. Each keeps its path, and its JSON as it came until a rule changes it."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from typing import Any

import attrs

from weft_codec._api.kinds import blocks_of
from weft_codec._json import Object, without, written
from weft_codec._values.placeholders import missing

EDITED: Any = object()
"""The `given` of a node that a rule has changed or made."""


@attrs.define(eq=False)
class Block:
    """A content block or a tool. A rule never changes one: it makes another."""

    kind: str
    json: Object
    path: str
    place: str
    """What holds it: a role, `prompt`, `tools`, or the kind of the result that it is inside."""
    serial: int = -1
    """Its position among all the tools and blocks of the input; -1 for one that a repair made."""
    inner: "list[Block] | None" = None
    """Stands in for the `content` of a result, unless that is one plain text, which no rule looks into."""
    given: Any = EDITED
    is_string: bool = False
    """Whether it came as a bare string, and not as a block in a list."""
    stands_for: tuple[str, ...] = ()
    """For a placeholder, the kinds of the block that was left out and of those inside it."""

    @property
    def is_placeholder(self) -> bool:
        return bool(self.stands_for)

    def as_placeholder(self, text: str) -> "Block":
        """The one way to leave content out. The citations that this makes stale are stripped later."""
        kinds = tuple(block.kind for block in walk([self]))
        return Block("text", {"type": "text", "text": text}, self.path, self.place, self.serial, stands_for=kinds)

    def left_out(self, why: str) -> "Block":
        return self.as_placeholder(missing(self.json, why))

    def with_json(self, json: Object) -> "Block":
        return Block(self.kind, json, self.path, self.place, self.serial, self.inner, stands_for=self.stands_for)

    def with_fields(self, **fields: object) -> "Block":
        return self.with_json({**self.json, **fields})

    def without(self, *keys: str) -> "Block":
        return self.with_json(without(self.json, *keys))

    def holding(self, inner: "list[Block]") -> "Block":
        return Block(self.kind, self.json, self.path, self.place, self.serial, inner, EDITED)

    def content(self) -> "list[Block]":
        """The blocks inside a result, even if they are one plain text."""
        if self.inner is not None:
            return self.inner
        return [text_block(text["text"], self.path, self.kind) for text in blocks_of(self.json["content"])]

    def as_kind(self, json: Object) -> "Block":
        return Block(json["type"], json, self.path, self.place, self.serial)

    def to_json(self, markers: "Mapping[Block, object] | None" = None) -> Any:
        """`markers` gives the cache marker of each block whose own is to change, or None to take it off."""
        json = self.json if self.given is EDITED else self.given
        is_marked_inside = markers and self.inner and any(block in markers for block in walk(self.inner))
        if self.inner is not None and (is_marked_inside or (self.given is EDITED and self._holds_others())):
            json = {**self.json, "content": [block.to_json(markers) for block in self.inner]}
        if not markers or self not in markers:
            return json
        return without(json, "cache_control") if markers[self] is None else {**json, "cache_control": markers[self]}

    def _holds_others(self) -> bool:
        """Whether `inner` differs from the content that it was read from, which may have been a string or nothing."""
        return [block.given for block in self.content()] != blocks_of(self.json.get("content"))


def text_block(text: str, path: str, place: str) -> Block:
    return Block("text", {"type": "text", "text": text}, path, place)


def walk(blocks: Iterable[Block]) -> Iterator[Block]:
    """Each block, and after it those inside it."""
    for block in blocks:
        yield block
        if block.inner:
            yield from walk(block.inner)


@attrs.define(eq=False)
class DraftMessage:
    """A message under its wire role. A rule sets its `blocks` and `fields`, and never changes them in place."""

    role: str
    blocks: list[Block]
    path: str
    fields: Object
    """All but its role and its content."""
    given: Any = EDITED
    given_blocks: list[Block] = attrs.Factory(lambda self: self.blocks, takes_self=True)
    paused: bool = False
    fingerprint: str = ""
    is_from_tools: bool = False
    """Whether it was given with the role `tool`, which is sent as `user`."""
    given_bytes: bytes = b""

    @property
    def only_sets_effort(self) -> bool:
        """Such a message is no turn: it may stand anywhere."""
        return self.role == "system" and not self.blocks and bool(self.fields.get("output_config"))

    def holds_any(self, blocks: Container[Block]) -> bool:
        for block in self.blocks:
            if block in blocks or (block.inner and any(item in blocks for item in walk(block.inner))):
                return True
        return False

    def edit(self, change: Callable[[Block], Block | None]) -> None:
        """Put what `change` gives in the place of each block, or leave the block out for None."""
        self.blocks = [block for block in map(change, self.blocks) if block is not None]

    def set_fields(self, fields: Object) -> None:
        self.fields, self.given = fields, EDITED

    def _is_as_given(self) -> bool:
        return self.given is not EDITED and self.blocks == self.given_blocks

    def to_json(self, markers: Mapping[Block, object] | None = None) -> Any:
        if self._is_as_given() and not markers:
            return self.given
        content: Any = [block.to_json(markers) for block in self.blocks]
        if self.blocks == self.given_blocks and len(content) == 1 and self.blocks[0].is_string and not markers:
            content = self.blocks[0].json["text"]
        return {"role": self.role, "content": content, **self.fields}

    def to_bytes(self, markers: Mapping[Block, object] | None = None) -> bytes:
        is_known = self.given_bytes and not markers and self._is_as_given()
        return self.given_bytes if is_known else written(self.to_json(markers))


def blocks_in(messages: list[DraftMessage]) -> list[Block]:
    return messages[0].blocks if len(messages) == 1 else [block for message in messages for block in message.blocks]


@attrs.define(eq=False)
class Exchange:
    """An assistant turn, and the messages from there to the next. Either side may be empty, at an end."""

    turn: list[DraftMessage]
    sequel: list[DraftMessage]
    is_last: bool = False
    arrivals: list[Block] = attrs.Factory(list)
    """The results of its calls that stood somewhere else."""
    departures: list[Block] = attrs.Factory(list)
    """The results that stood here, and were moved to their calls."""
    repeats: list[Block] = attrs.Factory(list)
    """The results here that only repeat an earlier one."""
    is_refused: bool = False
    """Whether its results cannot be repaired, and so stay as they are."""

    @property
    def messages(self) -> list[DraftMessage]:
        return self.turn + self.sequel


def exchanges(messages: list[DraftMessage]) -> list[Exchange]:
    result = [Exchange([], [])]
    for message in messages:
        current = result[-1]
        if message.role != "assistant":
            current.sequel.append(message)
        elif current.turn and not current.sequel:
            current.turn.append(message)
        else:
            result.append(Exchange([message], []))
    return result if result[0].sequel else result[1:]


def messages_in(exchanges: Iterable[Exchange]) -> list[DraftMessage]:
    return [message for exchange in exchanges for message in exchange.messages]
