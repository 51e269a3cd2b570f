"""Rules for system messages in the transcript."""

from collections.abc import Callable
from itertools import takewhile

from weft_codec._api.kinds import is_server_result
from weft_codec._encoding.content import placeholder
from weft_codec._encoding.draft import Block, Entries, Entry, Passed, all_blocks, exchanges, rewrite_entries
from weft_codec._values.notes import Note, Rule


def hoist_leading(entries: Entries, rule: Rule) -> Passed[tuple[list[Block], Entries]]:
    """Only leading ones join the system prompt. Hoisting a later one would change the cached and signed prefix."""

    def is_plain_system(entry: Entry) -> bool:
        return entry.role == "system" and not entry.extra and all(block.kind == "text" for block in entry.blocks)

    leading = list(takewhile(is_plain_system, entries))
    notes = [Note(rule, entry.path, "a leading system message was added to the system prompt") for entry in leading]
    return (all_blocks(leading), entries[len(leading) :]), notes


def _as_user_text(entry: Entry, rule: Rule) -> Passed[Entry]:
    texts = [block for block in entry.blocks if block.kind == "text"]
    marked = [block.replace(text=f"<system>\n{block.wire['text']}\n</system>") for block in texts]
    detail = "a system message was sent as marked user text"
    if not texts:
        detail = "a system message without text was left out"
    elif entry.extra or len(texts) < len(entry.blocks):
        detail += ", without its settings and other blocks"
    return Entry("user" if marked else "system", marked, entry.path), [Note(rule, entry.path, detail)]


def _all_as_user_text(entries: Entries, rule: Rule, chosen: Callable[[Entry], bool]) -> Passed[Entries]:
    return rewrite_entries(entries, chosen, lambda entry: _as_user_text(entry, rule))


def without_system_role(entries: Entries) -> Passed[Entries]:
    return _all_as_user_text(
        entries, "system-role-unsupported", lambda entry: entry.role == "system" and not entry.is_empty()
    )


def position_system(entries: Entries) -> Passed[Entries]:
    """`system-role-position`: after a user turn or a server's result, and before the next assistant turn.

    An entry with settings and no content may stand anywhere.
    """
    if "system" not in {entry.role for entry in entries}:
        return entries, []
    result: Entries = []
    notes: list[Note] = []
    after_system = False
    for turn, gap in exchanges(entries):
        said = all_blocks(turn)
        gap, found = _position(gap, after_server_result=bool(said) and is_server_result(said[-1].kind))
        sent = [entry for entry in gap if entry.blocks]
        if after_system and sent and not said:
            # Skipping this turn would put a user's after the system message, and moving that would rewrite history.
            filler, filled = placeholder("assistant", turn[0].path)
            turn = [filler, *turn[1:]]
            notes += filled
        after_system = sent[-1].role == "system" if sent else after_system and not said
        result += turn + gap
        notes += found
    return result, notes


def _position(gap: Entries, after_server_result: bool) -> Passed[Entries]:
    def is_placed(entry: Entry) -> bool:
        return entry.role == "system" and bool(entry.blocks)

    users = [index for index, entry in enumerate(gap) if entry.role == "user"]
    if not users:
        return (gap, []) if after_server_result else _all_as_user_text(gap, "system-role-position", is_placed)
    early = filter(is_placed, gap[: users[-1]])
    notes = [
        Note("system-role-position", entry.path, "moved after the user messages that follow it") for entry in early
    ]
    return sorted(gap, key=is_placed) if notes else gap, notes
