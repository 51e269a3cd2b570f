"""From the caller's tools, system prompt and messages to the nodes of a draft."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, cast

import attrs

from weft_codec._api.kinds import MEDIA
from weft_codec._api.to_wire import to_block, to_definition
from weft_codec._draft import nodes
from weft_codec._draft.nodes import Block
from weft_codec._draft.reader import BlockReader, Marker
from weft_codec._draft.traits import Trait
from weft_codec._errors import EncodeError, LoadError
from weft_codec._json import MAX_BYTES, Frozen, Object, wire_size, without, written, written_each
from weft_codec._rules.blocks import calls, placement, thinking
from weft_codec._rules.order import Stage
from weft_codec._rules.request import size
from weft_codec._rules.review import Review
from weft_codec._rules.sendable import sendable
from weft_codec._values.messages import Message
from weft_codec._values.parts import OpaquePart, Part, TextPart, ToolCallPart, ToolResultPart
from weft_codec._values.request import ModelRequest


class ValueReader(BlockReader):
    """Takes each cache marker off its block, and leaves nothing that cannot be serialised."""

    def __init__(self, review: Review, serial: int = 0, size: int = 0) -> None:
        super().__init__(serial)
        self.review, self.size = review, size

    def prompt(self, request: ModelRequest) -> tuple[list[Block], list[Block]]:
        """The tools and the system prompt."""
        self._grow(sum(map(_least_size, request.tools)))
        tools = self.content([to_definition(tool) for tool in request.tools], "tools", "tools")
        if isinstance(request.system, str):
            system = self.content(request.system, "system", "prompt")
        else:
            system = self._parts(request.system, "system", "prompt")
        self._take_markers(0)
        if wire_size([block.json for block in tools + system]) is None:
            tools, system = list(map(self._sendable, tools)), list(map(self._sendable, system))
        return tools, system

    def messages(self, values: Sequence[Message], start: int) -> list[nodes.DraftMessage]:
        marked = len(self.markers)
        messages = [self._message(value, index) for index, value in enumerate(values, start)]
        self._take_markers(marked)
        given = [message.given for message in messages]
        try:
            pieces = written_each(given) if self.kinds.isdisjoint(MEDIA) else list(map(written, given))
        except ValueError:
            pieces = [self._sendable_bytes(message) for message in messages]
        for message, piece in zip(messages, pieces, strict=True):
            message.given_bytes = piece
        return messages

    def _message(self, value: Message, index: int) -> nodes.DraftMessage:
        path, role = f"messages[{index}]", "user" if value.role == "tool" else value.role
        blocks = self._parts(value.content, f"{path}.content", role)
        fields: Object = {}
        if value._extra is not None:
            self._grow(len(value._extra.text))
            fields = without(value.extra, "role", "content")
            self.kinds.add(Trait.MESSAGE_FIELDS)
        if value.role == "tool":
            for block in blocks:
                if block.kind in placement.OUTPUT:
                    block.place = "tool"
                    self.kinds.add(Trait.LOOSE_OUTPUT)
        if value.paused:
            self.kinds.add(Trait.PAUSED_REPLY)
        if role == "system":
            self.kinds.add(Trait.SYSTEM_MESSAGE)
        given = {"role": role, "content": [block.given for block in blocks], **fields}
        message = nodes.DraftMessage(role, blocks, path, fields, given)
        message.paused, message.fingerprint = value.paused, value.fingerprint
        message.is_from_tools = value.role == "tool"
        return message

    def _sendable_bytes(self, message: nodes.DraftMessage) -> bytes:
        with suppress(ValueError):
            return written(message.given)
        self.review.rank = Stage.SENDABLE
        message.blocks = message.given_blocks = list(map(self._sendable, message.blocks))
        message.set_fields(sendable(message.fields, message.path, self.review, is_setting=False))
        return b""

    def _grow(self, amount: int) -> None:
        """Counts a value before it is rendered, since one large value many times over would exhaust the memory."""
        self.size += amount
        if self.size > MAX_BYTES:
            self.review.refusal = None
            size.check(self.size, self.review)
            self.review.raise_refusal()

    def _parts(self, parts: Sequence[Part], path: str, place: str) -> list[Block]:
        blocks = []
        self._grow(sum(map(_least_size, parts)))
        for index, part in enumerate(parts):
            at = f"{path}[{index}]"
            try:
                json = to_block(part)
            except LoadError as error:
                raise EncodeError(f"malformed {error}", rule="request-shape", path=at) from None
            if type(part) is not TextPart:
                if isinstance(part, OpaquePart) or (isinstance(part, ToolCallPart) and part.signature):
                    self._report_changes(part, json, at)
                if _is_raw(part):
                    self.kinds.add(Trait.UNCHECKED_BLOCK)
            blocks.append(self.block(json, at, place))
        return blocks

    def _report_changes(self, part: OpaquePart | ToolCallPart, json: Object, path: str) -> None:
        """What rendering left out, or put right."""
        self.review.rank = Stage.READING
        if isinstance(part, ToolCallPart):
            self.review.found(calls.SIGNATURE, path)
        elif json["type"] == "thinking" and part.block.get("thinking") is None:
            self.review.found(thinking.TEXT_MISSING, path)
        elif json["type"] == "tool_use" and not isinstance(part.block.get("input"), dict):
            self.review.found(calls.INPUT, path)

    def _take_markers(self, start: int) -> None:
        for index in range(start, len(self.markers)):
            block = self.markers[index].block
            self.review.rank = Stage.SENDABLE + 1
            control = sendable(block.json.pop("cache_control"), block.path, self.review, is_setting=False)
            self.markers[index] = Marker(block, control)

    def _sendable(self, block: Block) -> Block:
        self.review.rank = Stage.SENDABLE
        own = block.json if block.inner is None else {**block.json, "content": []}
        json = sendable(own, block.path, self.review, is_setting=block.kind == "tool")
        inner = block.inner and list(map(self._sendable, block.inner))
        if json is own and inner == block.inner:
            return block
        return Block(
            json["type"] if block.kind != "tool" else "tool", json, block.path, block.place, block.serial, inner
        )


def _is_raw(part: Part) -> bool:
    """Whether it holds a block that we did not write."""
    inside = part.content if isinstance(part, ToolResultPart) and type(part.content) is tuple else ()
    return isinstance(part, OpaquePart) or (bool(inside) and any(isinstance(item, OpaquePart) for item in inside))


def _least_size(value: object) -> int:
    """The bytes of all that a value holds, less its punctuation."""
    # The commonest are spared the walk over their fields.
    if type(value) is TextPart and value._extra is None and value._citations is None:
        return len(value.text)
    if type(value) is ToolCallPart and value._extra is None:
        return len(value._args.text) + len(value.id) + len(value.name)
    if type(value) is ToolResultPart and value._extra is None and type(value.content) is str:
        return len(value.content) + len(value.call_id)
    if isinstance(value, (str, bytes)):
        return len(value)
    if isinstance(value, Frozen):
        return len(value.text)
    if isinstance(value, tuple):
        return sum(map(_least_size, value))
    if value is None or isinstance(value, bool):
        return 0
    return _least_size(attrs.astuple(cast(Any, value), recurse=False))
