"""A request's tools, system prompt and transcript as a draft, with nothing yet repaired."""

from collections.abc import Iterator

import attrs

from weft_codec._api.kinds import CONTAINERS
from weft_codec._api.to_wire import to_block, to_definition
from weft_codec._encoding.draft import Block, Entries, Entry, Marker, Passed
from weft_codec._encoding.endings import check_count
from weft_codec._encoding.size import check_size, least_size
from weft_codec._errors import EncodeError, LoadError
from weft_codec._json import Object, without
from weft_codec._values.notes import Note
from weft_codec._values.parts import OpaquePart, Part, TextPart, ToolCallPart
from weft_codec._values.request import ModelRequest


@attrs.frozen
class Draft:
    tools: list[Block]
    system: list[Block]
    entries: Entries
    markers: list[Marker]
    kinds: frozenset[str]
    """Every kind of block in the input, so that a pass with nothing to look at can be skipped."""
    nested: bool
    """Whether any block has an `inner`."""


def render(request: ModelRequest) -> Passed[Draft]:
    check_count(len(request.messages))
    renderer = _Renderer()
    tools = [renderer.block("tool", to_definition(tool), f"tools[{i}]") for i, tool in enumerate(request.tools)]
    if isinstance(request.system, str):
        system = [renderer.block("text", to_block(TextPart(request.system)), "system")] if request.system else []
    else:
        system = renderer.parts(request.system, "system")
    entries = []
    for index, message in enumerate(request.messages):
        path = f"messages[{index}]"
        role = "user" if message.role == "tool" else message.role
        extra = None if message._extra is None else without(message.extra, "role", "content")
        blocks = renderer.parts(message.content, f"{path}.content")
        entries.append(Entry(role, blocks, path, extra, message.paused, message.fingerprint, role != message.role))
    return Draft(tools, system, entries, renderer.markers, frozenset(renderer.kinds), renderer.nested), renderer.notes


class _Renderer:
    """Numbers the blocks, and takes their markers off, so that a marker outlives a block that a repair drops."""

    def __init__(self) -> None:
        self.serial = self.size = 0
        self.markers: list[Marker] = []
        self.kinds: set[str] = set()
        self.nested = False
        self.notes: list[Note] = []

    def parts(self, parts: tuple[Part, ...], path: str) -> list[Block]:
        blocks = []
        for index, part in enumerate(parts):
            place = f"{path}[{index}]"
            self.size += least_size(part)
            check_size(self.size)
            try:
                wire = to_block(part)
            except LoadError as error:
                raise EncodeError(f"malformed {error}", rule="request-shape", path=place) from None
            if isinstance(part, ToolCallPart) and part.signature:
                self.notes.append(Note("call-signature-dropped", place, "another provider's signature was not sent"))
            elif isinstance(part, OpaquePart):
                self.notes += _mended(part.block, wire, place)
            blocks.append(self.block(wire["type"], wire, place))
        return blocks

    def block(self, kind: str, wire: Object, path: str) -> Block:
        self.serial += 1
        self.kinds.add(kind)
        block = Block(kind, wire, path, self.serial)
        if "cache_control" in wire and wire["cache_control"] is not None:
            blank = kind == "text" and not wire["text"].strip()
            self.markers.append(Marker(self.serial, path, wire.pop("cache_control"), blank))
        if kind in CONTAINERS and not _is_plain_text(wire["content"]):
            items = enumerate(wire["content"])
            block.inner = [self.block(item["type"], item, f"{path}.content[{index}]") for index, item in items]
            wire["content"], self.nested = [], True
        return block


def _mended(given: Object, wire: Object, path: str) -> Iterator[Note]:
    """What the typed part put right as it read an opaque block."""
    if wire["type"] == "thinking" and given.get("thinking") is None:
        yield Note("thinking-key-missing", path, "thinking without text was given an empty one")
    if wire["type"] == "tool_use" and not isinstance(given.get("input"), dict):
        yield Note("tool-input-not-object", path, "the arguments were made an object")


def _is_plain_text(content: list[Object]) -> bool:
    """Whether a result is the usual one, which no rule for the inside of results applies to."""
    only = content[0] if len(content) == 1 else {}
    return len(only) == 2 and only["type"] == "text" and only["text"].strip() != ""
