"""`lone-surrogate` and `non-finite-number`: what the SDK cannot even serialise. These apply in every mode."""

import math
from typing import Any

import attrs

from weft_codec._encoding.draft import Block, Passed, all_blocks, walk
from weft_codec._encoding.render import Draft
from weft_codec._errors import EncodeError
from weft_codec._json import compact, join_surrogates, wire_size
from weft_codec._values.notes import Note


def draft_size(draft: Draft) -> int | None:
    """The bytes of a draft's content, or None if it needs `make_sendable`."""
    top = [*draft.tools, *draft.system, *all_blocks(draft.entries)]
    blocks = walk(top) if draft.nested else top
    extras = [entry.extra for entry in draft.entries if entry.extra]
    return wire_size([[block.wire for block in blocks], extras, [marker.control for marker in draft.markers]])


def make_sendable(draft: Draft) -> Passed[Draft]:
    notes: list[Note] = []

    def clean(value: Any, path: str, *, is_setting: bool = False) -> Any:
        value, found = sendable(value, path, is_setting=is_setting)
        notes.extend(found)
        return value

    def clean_block(block: Block) -> Block:
        wire = clean(block.wire, block.path, is_setting=block.kind == "tool")
        return attrs.evolve(block, wire=wire, inner=block.inner and [clean_block(item) for item in block.inner])

    tools, system = [clean_block(tool) for tool in draft.tools], [clean_block(block) for block in draft.system]
    entries = [
        attrs.evolve(entry, blocks=[clean_block(b) for b in entry.blocks], extra=clean(entry.extra, entry.path))
        for entry in draft.entries
    ]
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
