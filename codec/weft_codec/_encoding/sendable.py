"""`lone-surrogate` and `non-finite-number`: what the SDK cannot even serialise. These apply in every mode."""

import math
import operator
from typing import Any

import attrs

from weft_codec._encoding.draft import Block, Entry, Passed, all_blocks, walk
from weft_codec._encoding.render import Draft
from weft_codec._errors import EncodeError
from weft_codec._json import compact, join_surrogates, wire_size
from weft_codec._values.notes import Note

_BATCH = 256
"""Values measured at once. The text of a whole long transcript would take as much memory again as its draft."""


def draft_size(draft: Draft) -> int | None:
    """The bytes of a draft's content, or None if it needs `make_sendable`."""
    top = [*draft.tools, *draft.system, *all_blocks(draft.entries)]
    blocks = walk(top) if draft.nested else top
    extras = [entry.extra for entry in draft.entries if entry.extra]
    values = [*(block.wire for block in blocks), *extras, *(marker.control for marker in draft.markers)]
    total = 0
    for start in range(0, len(values), _BATCH):
        if (size := wire_size(values[start : start + _BATCH])) is None:
            return None
        total += size
    return total


def make_sendable(draft: Draft) -> Passed[Draft]:
    notes: list[Note] = []

    def clean(value: Any, path: str, *, is_setting: bool = False) -> Any:
        value, found = sendable(value, path, is_setting=is_setting)
        notes.extend(found)
        return value

    def clean_block(block: Block) -> Block:
        wire = clean(block.wire, block.path, is_setting=block.kind == "tool")
        if wire is block.wire and not block.inner:
            return block
        return attrs.evolve(block, wire=wire, inner=block.inner and [clean_block(item) for item in block.inner])

    def clean_entry(entry: Entry) -> Entry:
        blocks, extra = [clean_block(b) for b in entry.blocks], entry.extra and clean(entry.extra, entry.path)
        unchanged = extra is entry.extra and all(map(operator.is_, blocks, entry.blocks))
        return entry if unchanged else attrs.evolve(entry, blocks=blocks, extra=extra)

    tools, system = [clean_block(tool) for tool in draft.tools], [clean_block(block) for block in draft.system]
    entries = [clean_entry(entry) for entry in draft.entries]
    markers = [attrs.evolve(marker, control=clean(marker.control, marker.path)) for marker in draft.markers]
    return attrs.evolve(draft, tools=tools, system=system, entries=entries, markers=markers), notes


def sendable(value: Any, path: str, *, is_setting: bool) -> Passed[Any]:
    """History is repaired. A setting is the caller's to fix, since a number sent as text would mean something else."""
    if wire_size(value) is not None:
        return value, []
    notes = []
    try:
        compact(value)
    except ValueError:
        if is_setting:
            raise EncodeError("JSON has no NaN or infinity; remove it", rule="non-finite-number", path=path) from None
        value = _each_leaf(value, _spell_out)
        notes.append(Note("non-finite-number", path, "NaN or infinity was sent as a string"))
    if wire_size(value) is None:
        value = _each_leaf(value, _well_formed)
        notes.append(Note("lone-surrogate", path, "surrogate pairs were joined, and lone halves replaced with U+FFFD"))
    return value, notes


def _each_leaf(value: Any, change: Any) -> Any:
    if isinstance(value, dict):
        return {change(key): _each_leaf(item, change) for key, item in value.items()}
    return [_each_leaf(item, change) for item in value] if isinstance(value, list) else change(value)


def _spell_out(leaf: object) -> object:
    if not isinstance(leaf, float) or math.isfinite(leaf):
        return leaf
    return "NaN" if math.isnan(leaf) else "Infinity" if leaf > 0 else "-Infinity"


def _well_formed(leaf: object) -> object:
    return join_surrogates(leaf, "replace") if isinstance(leaf, str) else leaf
