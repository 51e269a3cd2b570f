"""Cache markers: the caller's and those of `prompt_cache`. They are placed after every other change."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

import attrs

from weft_codec._api.kinds import is_known_markable, is_programmatic, lifetime, marker_fault
from weft_codec._api.limits import MAX_MARKERS
from weft_codec._api.to_wire import marker
from weft_codec._encoding.draft import Block, Marker, Passed, all_blocks, walk
from weft_codec._encoding.render import Draft
from weft_codec._errors import EncodeError
from weft_codec._json import as_object, as_text
from weft_codec._values.fields import Cache
from weft_codec._values.notes import Note


@attrs.frozen
class Mark:
    """A marker in its final place. `slot` counts the tools and top-level blocks before it."""

    slot: int
    block: Block
    control: object
    path: str


class _Slots:
    """The tools and the top-level blocks, in the order that the cache reads them."""

    def __init__(self, draft: Draft) -> None:
        self.blocks = [*draft.tools, *draft.system, *all_blocks(draft.entries)]
        self.first_system = len(draft.tools)
        self.first_message = len(draft.tools) + len(draft.system)
        scoped = [e for e in draft.entries if e.extra and e.extra.get("clear_at") == "next_user_message"]
        self.turn_scoped = {id(block) for block in all_blocks(scoped)}
        calls = (block.wire for block in self.blocks if "caller" in block.wire)
        self.programmatic = {as_text(call.get("id")) for call in calls if is_programmatic(call)}

    def can_carry(self, slot: int) -> bool:
        block = self.blocks[slot]
        known = block.kind == "tool" or is_known_markable(block.kind)
        return known and id(block) not in self.turn_scoped and not marker_fault(block.wire, self.programmatic)

    def last_carrier(self, start: int, stop: int) -> int | None:
        return next(filter(self.can_carry, reversed(range(start, stop))), None)


def place_markers(draft: Draft, prompt_cache: Cache, *, repair: bool, reserved: int) -> Passed[list[Mark]]:
    """`reserved` is the number of breakpoints that `extra_body` takes."""
    if not draft.markers and not prompt_cache:
        return [], []
    slots = _Slots(draft)
    marks, notes = _callers_marks(draft.markers, slots, repair) if draft.markers else ([], [])
    # Where two markers land on one block, the later of the caller's holds.
    by_block = {id(mark.block): mark for mark in (*_automatic_marks(slots, prompt_cache), *marks)}
    marks = sorted(by_block.values(), key=lambda mark: mark.slot)
    if repair or prompt_cache:
        marks, found = _limit(marks, MAX_MARKERS - reserved, slots.first_message)
        notes += found
    if repair:
        marks, found = _order_lifetimes(marks)
        notes += found
    return marks, notes


def _automatic_marks(slots: _Slots, prompt_cache: Cache) -> Iterator[Mark]:
    edges = (0, slots.first_system, slots.first_message, len(slots.blocks)) if prompt_cache else ()
    for start, stop in pairwise(edges):
        if (slot := slots.last_carrier(start, stop)) is not None:
            yield Mark(slot, slots.blocks[slot], marker(prompt_cache), "options.prompt_cache")


def _callers_marks(markers: list[Marker], slots: _Slots, repair: bool) -> Passed[list[Mark]]:
    homes = {block.serial: (slot, block) for slot, top in enumerate(slots.blocks) for block in walk([top])}
    serials = sorted(serial for serial in homes if serial > 0)
    carriers = list(filter(slots.can_carry, range(len(slots.blocks))))
    marks, notes = [], []
    for given in markers:
        if given.serial in homes:
            slot, block = homes[given.serial]
            note = _misplacement(given, block, slot, slots) if repair else None
        else:
            earlier = bisect_left(serials, given.serial)
            slot = homes[serials[earlier - 1]][0] if earlier else -1
            detail = "its block was left out, so the cache marker went to the nearest block before it, if any"
            note = Note("cache-on-empty-text" if given.on_blank_text else "cache-ineligible", given.path, detail)
        if note is None:
            marks.append(Mark(slot, block, given.control, given.path))
            continue
        notes.append(note)
        if count := bisect_left(carriers, slot + 1):
            marks.append(Mark(carriers[count - 1], slots.blocks[carriers[count - 1]], given.control, given.path))
    return marks, notes


def _misplacement(given: Marker, block: Block, slot: int, slots: _Slots) -> Note | None:
    if id(block) in slots.turn_scoped:
        detail = "a system message with clear_at cannot carry a cache marker; remove one of them"
        raise EncodeError(detail, rule="system-role-content", path=given.path)
    if block is not slots.blocks[slot]:
        return Note("cache-inside-result", given.path, "the cache marker was lifted onto the result")
    rule = marker_fault(block.wire, slots.programmatic)
    detail = "this cannot carry a cache marker, which went to the nearest block before it that can, if any"
    return None if rule is None else Note(rule, given.path, detail)


def _limit(marks: list[Mark], room: int, first_message: int) -> Passed[list[Mark]]:
    """`cache-too-many`. The oldest in the messages go first, and the last marker stays: it covers all before it."""
    expendable = sorted(marks[:-1], key=lambda mark: mark.slot < first_message)
    dropped = expendable[: max(len(marks) - room, 0)]
    detail = f"a cache marker was left out, since a request may have {MAX_MARKERS}"
    gone = set(map(id, dropped))
    return [mark for mark in marks if id(mark) not in gone], [Note("cache-too-many", m.path, detail) for m in dropped]


def _order_lifetimes(marks: list[Mark]) -> Passed[list[Mark]]:
    """`cache-ttl-order`."""
    result, notes = [], []
    short = False
    for mark in marks:
        if short and lifetime(mark.control) == "1h":
            mark = attrs.evolve(mark, control={**as_object(mark.control), "ttl": "5m"})
            notes.append(Note("cache-ttl-order", mark.path, "lowered to 5m, since a 1h marker cannot follow a 5m one"))
        short = short or lifetime(mark.control) == "5m"
        result.append(mark)
    return result, notes
