"""The form that the passes work on: wire JSON, with the place that each piece came from.

A pass takes a value and returns a new one with its notes. It never changes a `Block`, an `Entry` or their JSON; the
classes are not frozen only because that would slow every request.
"""

from collections.abc import Callable, Container, Iterable, Iterator
from typing import TypeAlias, TypeVar

import attrs

from weft_codec._errors import EncodeError, UnsupportedError
from weft_codec._json import Object
from weft_codec._values.notes import Note

T = TypeVar("T")
Passed: TypeAlias = tuple[T, list[Note]]

_UNSUPPORTED = frozenset(
    {
        "image-unsupported",
        "image-bytes",
        "document-invalid",
        "media-url",
        "prefill-unsupported",
        "forced-tool-unsupported",
    }
)


@attrs.define
class Block:
    """A content block or a tool, without its cache marker."""

    kind: str
    wire: Object
    path: str
    serial: int = -1
    """Its position among all the tools and blocks of the input; -1 for one that a repair made."""
    inner: "list[Block] | None" = None
    """Stands in for `wire["content"]` in a result that holds more than one plain text."""

    def replace(self, **fields: object) -> "Block":
        return Block(self.kind, {**self.wire, **fields}, self.path, self.serial, self.inner)

    def whole(self) -> Object:
        return self.wire if self.inner is None else {**self.wire, "content": [block.whole() for block in self.inner]}


@attrs.define
class Entry:
    """A message under its wire role."""

    role: str
    blocks: list[Block]
    path: str
    extra: Object | None = None
    paused: bool = False
    fingerprint: str = ""
    from_tool: bool = False

    def holding(self, blocks: list[Block]) -> "Entry":
        return Entry(self.role, blocks, self.path, self.extra, self.paused, self.fingerprint, self.from_tool)

    def is_empty(self) -> bool:
        # A system entry may carry settings alone.
        return not self.blocks and not (self.role == "system" and self.extra and self.extra.get("output_config"))


@attrs.frozen
class Marker:
    """A cache marker that the caller put on the block with this serial."""

    serial: int
    path: str
    control: object
    on_blank_text: bool


Entries: TypeAlias = list[Entry]
Verdict: TypeAlias = tuple[Block | None, Note] | None
"""None leaves a block alone. Otherwise: what takes its place, if anything, and why."""
BlockRule: TypeAlias = Callable[[Block, str], Verdict]
"""Takes a block and what holds it: a role, or the kind of the result that it is inside."""


def text_block(text: str, path: str) -> Block:
    return Block("text", {"type": "text", "text": text}, path)


def rewrite(entries: Entries, kinds: Container[str], rule: BlockRule) -> Passed[Entries]:
    """Apply a rule to each block of these kinds, those inside results included."""
    notes: list[Note] = []
    result = list(entries)
    for index, entry in enumerate(entries):
        for block in entry.blocks:
            # Most entries need nothing, so they are only looked at.
            if block.inner or (block.kind in kinds and rule(block, entry.role)):
                blocks, found = _rewrite_blocks(entry.blocks, entry.role, kinds, rule)
                result[index] = entry.holding(blocks)
                notes += found
                break
    return result, notes


def _rewrite_blocks(blocks: list[Block], holder: str, kinds: Container[str], rule: BlockRule) -> Passed[list[Block]]:
    notes: list[Note] = []
    result = []
    for block in blocks:
        if block.inner:
            inner, found = _rewrite_blocks(block.inner, block.kind, kinds, rule)
            block = attrs.evolve(block, inner=inner)
            notes += found
        verdict = rule(block, holder) if block.kind in kinds else None
        if verdict is None:
            result.append(block)
        else:
            result += filter(None, verdict[:1])
            notes.append(verdict[1])
    return result, notes


def rewrite_entries(
    entries: Entries, chosen: Callable[[Entry], object], rule: Callable[[Entry], Passed[Entry]]
) -> Passed[Entries]:
    """Apply a rule to each chosen entry."""
    notes: list[Note] = []
    result = list(entries)
    for index, entry in enumerate(entries):
        if chosen(entry):
            result[index], found = rule(entry)
            notes += found
    return result, notes


def walk(blocks: Iterable[Block]) -> Iterator[Block]:
    """Each block, and after it those inside it."""
    for block in blocks:
        yield block
        if block.inner:
            yield from walk(block.inner)


def all_blocks(entries: Entries) -> list[Block]:
    return [block for entry in entries for block in entry.blocks]


def exchanges(entries: Entries) -> list[tuple[Entries, Entries]]:
    """Each assistant turn, with the entries between it and the next. The first turn and the last gap may be empty."""
    pairs: list[tuple[Entries, Entries]] = [([], [])]
    in_turn = False
    for entry in entries:
        if entry.role == "assistant" and not in_turn:
            pairs.append(([], []))
        in_turn = entry.role == "assistant"
        turn, gap = pairs[-1]
        (turn if in_turn else gap).append(entry)
    return pairs


def refusal(fault: Note) -> EncodeError:
    kind = UnsupportedError if fault.rule in _UNSUPPORTED else EncodeError
    return kind(fault.detail, rule=fault.rule, path=fault.path)


def refuse(faults: Iterable[Note]) -> None:
    """Raise for the first fault, if there is one."""
    for fault in faults:
        raise refusal(fault)
