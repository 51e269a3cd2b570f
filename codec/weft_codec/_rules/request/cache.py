"""Cache markers: the caller's and those of `prompt_cache`. They are placed after every other change."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

import attrs

from weft_codec._api.kinds import NEVER_MARKED, THINKING, is_known_markable, is_programmatic, lifetime
from weft_codec._api.limits import LOOKBACK, MAX_MARKERS
from weft_codec._api.to_wire import marker
from weft_codec._draft.head import Head
from weft_codec._draft.nodes import Block, DraftMessage, blocks_in, walk
from weft_codec._draft.reader import Marker
from weft_codec._json import as_object, as_text
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule
from weft_codec._values.fields import Cache

ON_THINKING = Rule(
    "cache-on-thinking",
    "this cannot carry a cache marker; move it to an earlier block",
    fix="this cannot carry a cache marker, which went to the nearest block before it that can, if any",
)
ON_EMPTY_TEXT = ON_THINKING.but(id="cache-on-empty-text")
INELIGIBLE = ON_THINKING.but(id="cache-ineligible")
STRANDED = Rule(
    "cache-ineligible",
    fix="its block was left out, so the cache marker went to the nearest block before it, if any",
    always=True,
)
STRANDED_BY_BLANK = STRANDED.but(id="cache-on-empty-text")
INSIDE = Rule(
    "cache-inside-result",
    "a marker here may be rejected; put it on the result",
    "warning",
    fix="the cache marker was lifted onto the result",
)
TURN_SCOPED = Rule(
    "system-role-content",
    "a system message with clear_at cannot carry a cache marker",
    refusal="a system message with clear_at cannot carry a cache marker; remove one of them",
)


@attrs.frozen(eq=False)
class Mark:
    """A marker in its final place. `slot` counts the tools and top-level blocks before it."""

    slot: int
    block: Block
    control: object
    path: str


class _Slots:
    """The tools and the top-level blocks, in the order that the cache reads them."""

    def __init__(self, head: Head, messages: list[DraftMessage]) -> None:
        self.blocks = [*head.tools, *head.system, *blocks_in(messages)]
        self.first_system, self.first_message = len(head.tools), len(head.tools) + len(head.system)
        scoped = (m for m in messages if m.fields and m.fields.get("clear_at") == "next_user_message")
        self.turn_scoped = {block: message for message in scoped for block in message.blocks}
        calls = (block.json for block in self.blocks if "caller" in block.json)
        self._programmatic = {as_text(call.get("id")) for call in calls if is_programmatic(call)} - {""}
        self._carriers: dict[int, int | None] = {-1: None}

    def fault(self, block: Block) -> Rule | None:
        if block.kind in THINKING:
            return ON_THINKING
        if block.kind == "text" and not block.json.get("text"):
            return ON_EMPTY_TEXT
        from_code = is_programmatic(block.json) or as_text(block.json.get("tool_use_id")) in self._programmatic
        return INELIGIBLE if from_code or block.kind in NEVER_MARKED or block.json.get("defer_loading") else None

    def carrier(self, slot: int) -> int | None:
        """The nearest slot, from this one back, that can carry a marker."""
        passed = []
        while slot not in self._carriers:
            block = self.blocks[slot]
            known = bool(block.json) and (block.kind == "tool" or is_known_markable(block.kind))
            if known and block not in self.turn_scoped and not self.fault(block):
                self._carriers[slot] = slot
            else:
                passed.append(slot)
                slot -= 1
        self._carriers |= dict.fromkeys(passed, self._carriers[slot])
        return self._carriers[slot]


def place(head: Head, markers: list[Marker], review: Review, *, prompt_cache: Cache, automatic: object) -> list[Mark]:
    """`automatic` is the top-level marker, which takes a breakpoint too."""
    if not markers and not prompt_cache:
        return []
    slots = _Slots(head, review.carry.sent)
    history = _before_resumed_turn(review)
    own_slots = slots if history is review.carry.sent else _Slots(head, history)
    # Where two markers land on one block, the later of the caller's holds.
    by_block = {mark.block: mark for mark in (*_ours(own_slots, prompt_cache), *_theirs(markers, slots, review))}
    marks = sorted(by_block.values(), key=lambda mark: mark.slot)
    too_many = TOO_MANY.but(always=True) if prompt_cache else TOO_MANY
    room = MAX_MARKERS if automatic is None else MAX_MARKERS - 1
    marks = _limited(marks, room, slots.first_message, too_many, review)
    marks = _in_order_of_lifetime(marks, review)
    if automatic:
        _check_automatic(marks, automatic, slots, head, review)
    if prompt_cache and len(marks) < room:
        marks += _bridge(marks, own_slots, history, review)
    return marks


def _before_resumed_turn(review: Review) -> list[DraftMessage]:
    """Our markers stay where the request that began the turn had them."""
    sent = review.carry.sent
    while review.context.resumes_turn and sent and sent[-1].role == "assistant":
        sent = sent[:-1]
    return sent


def _ours(slots: _Slots, prompt_cache: Cache) -> Iterator[Mark]:
    if not prompt_cache:
        return
    edges = (0, slots.first_system, slots.first_message, len(slots.blocks))
    for start, stop in pairwise(edges):
        if (slot := slots.carrier(stop - 1)) is not None and slot >= start:
            yield Mark(slot, slots.blocks[slot], marker(prompt_cache), "options.prompt_cache")


def _bridge(marks: list[Mark], slots: _Slots, sent: list[DraftMessage], review: Review) -> list[Mark]:
    """An extra marker where the previous request ended, if no other marker can look back that far."""
    replies = (at for at in reversed(range(1, len(sent))) if sent[at].role == "assistant")
    start = next((at for at in replies if sent[at - 1].role != "assistant" or sent[at - 1].paused), len(sent))
    written = slots.carrier(len(slots.blocks) - len(blocks_in(sent[start:])) - 1)
    nearest = next((mark for mark in marks if written is not None and mark.slot >= written), None)
    if written is None or nearest is None:
        return []
    # On Anthropic's own API a run of calls is one position, and so is a run of results.
    runs = ("tool_use", "tool_result") if review.target.platform == "anthropic" else ()
    pairs = pairwise(slots.blocks[written : nearest.slot + 1])
    if sum(not (first.kind == second.kind and first.kind in runs) for first, second in pairs) < LOOKBACK:
        return []
    return [Mark(written, slots.blocks[written], nearest.control, "options.prompt_cache")]


def _theirs(markers: list[Marker], slots: _Slots, review: Review) -> Iterator[Mark]:
    if not markers:
        return
    homes = {block.serial: (slot, block) for slot, top in enumerate(slots.blocks) for block in walk([top])}
    serials = sorted(serial for serial in homes if serial > 0)
    for given in markers:
        path, serial = given.block.path, given.block.serial
        if serial in homes:
            slot, block = homes[serial]
            if block in slots.turn_scoped:
                review.found(TURN_SCOPED, path, at=slots.turn_scoped[block].path)
            rule = slots.fault(block) or (None if block is slots.blocks[slot] else INSIDE)
            if not (rule and review.found(rule, path)):
                yield Mark(slot, block, given.control, path)
                continue
        else:
            earlier = bisect_left(serials, serial)
            slot = -1
            if earlier:
                slot, _ = homes[serials[earlier - 1]]
            was_blank = given.block.kind == "text" and not as_text(given.block.json.get("text")).strip()
            review.found(STRANDED_BY_BLANK if was_blank else STRANDED, path, needed=True)
        if (carrier := slots.carrier(slot)) is not None:
            yield Mark(carrier, slots.blocks[carrier], given.control, path)


TOO_MANY = Rule(
    "cache-too-many",
    f"a request may have {MAX_MARKERS} markers; drop the oldest",
    fix=f"a cache marker was left out, since a request may have {MAX_MARKERS}",
)


def _limited(marks: list[Mark], room: int, first_message: int, rule: Rule, review: Review) -> list[Mark]:
    """The oldest in the messages go first, and the last marker stays: it covers all before it."""
    excess = sorted(marks[:-1], key=lambda mark: mark.slot < first_message)[: max(len(marks) - room, 0)]
    dropped: set[Mark] = set()
    for mark in excess:
        # `lint` reports it once, at the last marker.
        if review.found(
            rule if mark is excess[0] else rule.unlinted(), mark.path, at=marks[-1].path, needed=bool(dropped)
        ):
            dropped.add(mark)
    return [mark for mark in marks if mark not in dropped]


LIFETIME = Rule(
    "cache-ttl-order",
    "a 1h marker cannot follow a 5m one; lower it",
    fix="lowered to 5m, since a 1h marker cannot follow a 5m one",
)


def _in_order_of_lifetime(marks: list[Mark], review: Review) -> list[Mark]:
    result, short = [], False
    for mark in marks:
        if short and lifetime(mark.control) == "1h" and review.found(LIFETIME, mark.path):
            mark = attrs.evolve(mark, control={**as_object(mark.control), "ttl": "5m"})
        short = short or lifetime(mark.control) == "5m"
        result.append(mark)
    return result


CLASH = Rule(
    "cache-auto-ttl-clash", "its lifetime differs from that of the last block's marker; make them the same", "warning"
)


def _check_automatic(marks: list[Mark], automatic: object, slots: _Slots, head: Head, review: Review) -> None:
    """The top-level marker stands for one on the last block. One in `extra_body` is not ours to change."""
    on_last = next((mark.control for mark in marks if mark.block is slots.blocks[-1]), None)
    if on_last and lifetime(on_last) != lifetime(automatic):
        review.found(CLASH, "cache_control")
    follows_short = not on_last and any(lifetime(mark.control) == "5m" for mark in marks)
    if follows_short and lifetime(automatic) == "1h" and "cache_control" in head.settings:
        if review.found(LIFETIME, "cache_control"):
            head.set(cache_control={**as_object(automatic), "ttl": "5m"})
