"""Rules that keep replayed thinking acceptable. It is kept whole or left out, never edited (`thinking-modified`)."""

from weft_codec._api.fingerprint import Prefix
from weft_codec._api.kinds import THINKING
from weft_codec._encoding.content import is_whitespace, settle_whitespace
from weft_codec._encoding.draft import Block, Entries, Entry, Passed
from weft_codec._values.notes import Note, Rule


def _without(entries: Entries, dropped: list[Block], rule: Rule, detail: str) -> Passed[Entries]:
    if not dropped:
        return entries, []
    serials = {block.serial for block in dropped}
    result = [entry.holding([block for block in entry.blocks if block.serial not in serials]) for entry in entries]
    return result, [Note(rule, block.path, f"thinking was left out: {detail}") for block in dropped]


def strip_trailing_thinking(entries: Entries) -> Passed[Entries]:
    """`thinking-last-block`. A decoded reply ends a turn by itself, so that it is sent the same when a turn resumes."""
    dropped = []
    trailing = True
    for entry in reversed(entries):
        if entry.role != "assistant":
            trailing = True
            continue
        trailing = trailing or entry.paused or bool(entry.fingerprint)
        for block in reversed(entry.blocks):
            if trailing and block.kind in THINKING:
                dropped.append(block)
            elif not is_whitespace(block):
                trailing = False
                break
    return _without(entries, dropped[::-1], "thinking-last-block", "a turn cannot end in it")


def drop_joined_thinking(entries: Entries) -> Passed[Entries]:
    """`thinking-separator`: two runs of thinking would read as one, now that what stood between them is gone."""
    dropped = []
    previous: Block | None = None
    for entry in entries:
        for block in entry.blocks:
            follows_thinking = previous is not None and previous.kind in THINKING
            if previous and follows_thinking and block.kind in THINKING and block.serial != previous.serial + 1:
                dropped.append(block)
            else:
                previous = block
    return _without(entries, dropped, "thinking-separator", "what parted it from the thinking before it is gone")


def drop_stale_thinking(entries: Entries, system: object, tools: object) -> Passed[Entries]:
    """`thinking-prefix-bound` and `thinking-gap`. Each reply is checked against what is really sent before it."""
    last = max((index for index, entry in enumerate(entries) if entry.fingerprint), default=-1)
    if last < 0:
        return entries, []
    prefix = Prefix(system, tools)
    result: Entries = []
    notes: list[Note] = []
    kept_any = gap = False
    for index, entry in enumerate(entries):
        thinking = [block for block in entry.blocks if block.kind in THINKING]
        fault = _fault(entry, prefix, gap) if thinking else None
        if fault:
            remaining, dropped = _without([entry], thinking, *fault)
            (entry,), settled = settle_whitespace(remaining, join=True)
            notes += dropped + settled
        if thinking:
            gap, kept_any = kept_any and bool(fault), kept_any or not fault
        if index < last:
            prefix.add(entry.role, [block.whole() for block in entry.blocks])
        result.append(entry)
    return result, notes


def _fault(entry: Entry, prefix: Prefix, gap: bool) -> tuple[Rule, str] | None:
    """Thinking may lose all that came before it, but not only the block that it followed."""
    if entry.fingerprint:
        prompt, before = prefix.fingerprint([block.wire for block in entry.blocks])
        stamped_prompt, _, stamped_before = entry.fingerprint.partition(".")
        if prompt != stamped_prompt:
            return "thinking-prefix-bound", "the system prompt, the tools or the history before it have changed"
        gap = before not in ("", stamped_before)
    return ("thinking-gap", "the thinking that it followed is not the last that is sent before it") if gap else None
