"""Rules that keep replayed thinking acceptable. It is kept whole or left out, never edited (`thinking-modified`)."""

from weft_codec._api.fingerprint import Prefix
from weft_codec._api.kinds import CALLS, THINKING
from weft_codec._encoding.content import is_whitespace, settle_whitespace
from weft_codec._encoding.draft import Block, Entries, Entry, Passed
from weft_codec._values.notes import Note, Rule

_REBOUND: tuple[Rule, str] = (
    "thinking-prefix-bound",
    "the system prompt, the tools or the history before it have changed",
)
_GAP: tuple[Rule, str] = ("thinking-gap", "the thinking that it followed is not the last that is sent before it")


def _note(block: Block, rule: Rule, detail: str) -> Note:
    return Note(rule, block.path, f"thinking was left out: {detail}")


def _without(entries: Entries, dropped: list[Block], rule: Rule, detail: str) -> Passed[Entries]:
    if not dropped:
        return entries, []
    serials = {block.serial for block in dropped}
    result = [entry.holding([block for block in entry.blocks if block.serial not in serials]) for entry in entries]
    return result, [_note(block, rule, detail) for block in dropped]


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


def drop_stale_thinking(entries: Entries, given: Entries, system: object, tools: object) -> Passed[Entries]:
    """`thinking-prefix-bound` and `thinking-gap`. `given` is the transcript before any repair."""
    originals = {entry.path: entry for entry in given}
    last_stamp = max((index for index, entry in enumerate(entries) if entry.fingerprint), default=-1)
    # Nothing of the request is hashed unless there is a stamp to check.
    chain = _Chain(Prefix(system, tools) if last_stamp >= 0 else Prefix(None, None))
    result: Entries = []
    notes: list[Note] = []
    for index, entry in enumerate(entries):
        if entry.role == "assistant" and (stale := chain.stale_blocks(entry, originals[entry.path])):
            notes += stale.values()
            remaining = entry.holding([block for block in entry.blocks if block.serial not in stale])
            (entry,), settled = settle_whitespace([remaining], join=True)
            notes += settled
        if index < last_stamp:
            chain.prefix.add(entry.role, [block.whole() for block in entry.blocks])
        result.append(entry)
    return result, notes


class _Chain:
    """The thinking that is sent so far. A block may lose all that came before it, but not just the one it followed."""

    def __init__(self, prefix: Prefix) -> None:
        self.prefix = prefix
        self._begun = self._broken = False

    def stale_blocks(self, entry: Entry, original: Entry) -> dict[int, Note]:
        """By serial, the thinking of the next assistant entry that must go."""
        rebound = self._check_stamp(entry)
        sent = {block.serial: block for block in entry.blocks}
        stale = {}
        for block in original.blocks:
            now = sent.get(block.serial)
            if block.kind in CALLS and entry.fingerprint:
                # A stamp ends where its reply begins, so it does not show a repair inside the reply.
                rebound = rebound or now is None or now.wire.get("id") != block.wire.get("id")
            elif block.kind in THINKING and (block.wire.get("signature") or block.wire.get("data")):
                if now is not None and (rebound or self._broken):
                    stale[block.serial] = _note(block, *(_REBOUND if rebound else _GAP))
                if now is None or block.serial in stale:
                    self._broken = self._begun
                else:
                    self._begun = True
        return stale

    def _check_stamp(self, entry: Entry) -> bool:
        """Whether the prompt has changed. A stamp also knows better than we do what thinking its reply followed."""
        if not entry.fingerprint:
            return False
        prompt, before = self.prefix.fingerprint([block.wire for block in entry.blocks])
        stamped_prompt, _, stamped_before = entry.fingerprint.partition(".")
        self._broken = before not in ("", stamped_before)
        return prompt != stamped_prompt
