"""Rules about one block or one message at a time: blanks, placeholders, and parts under the wrong role."""

from itertools import groupby, pairwise

import attrs

from weft_codec._api.kinds import NEVER_IN, NEVER_IN_RESULT, THINKING
from weft_codec._encoding.draft import Block, Entries, Entry, Passed, Verdict, refusal, rewrite_entries, text_block
from weft_codec._errors import EncodeError
from weft_codec._json import without
from weft_codec._values.notes import Note, Rule

EMPTY_MESSAGE = "(empty message)"
EMPTY_RESULT = "(empty tool output)"


def drop_misplaced(entries: Entries) -> Passed[Entries]:
    """`assistant-image`, `assistant-document` and `system-role-content`."""
    notes: list[Note] = []
    result = list(entries)
    for index in dict.fromkeys(at for at, e in enumerate(entries) for b in e.blocks if b.kind in NEVER_IN[e.role]):
        entry = entries[index]
        never = NEVER_IN[entry.role]
        misplaced = [block for block in entry.blocks if block.kind in never]
        if entry.role == "system":
            detail = f"a system message cannot hold a {misplaced[0].kind} block; move it to a message of another role"
            raise EncodeError(detail, rule="system-role-content", path=misplaced[0].path)
        notes += [_misplaced(block, entry.role) for block in misplaced]
        result[index] = entry.holding([block for block in entry.blocks if block.kind not in never])
    return result, notes


def drop_bare_tool_output(entries: Entries) -> Passed[Entries]:
    """Text in a tool message without results is output that answers no call. It must not speak for the user."""
    notes: list[Note] = []
    result = list(entries)
    for index, entry in enumerate(entries):
        if entry.from_tool and "tool_result" not in [block.kind for block in entry.blocks]:
            detail = "left out: a tool's output must answer a call, as call.result(...) does"
            notes += [Note("tool-result-orphan", block.path, detail) for block in entry.blocks if block.kind == "text"]
            result[index] = entry.holding([block for block in entry.blocks if block.kind != "text"])
    return result, notes


def misplaced_in_result(block: Block, holder: str) -> Verdict:
    return (None, _misplaced(block, holder)) if holder == "tool_result" and block.kind in NEVER_IN_RESULT else None


def _misplaced(block: Block, holder: str) -> Note:
    rule: Rule = "assistant-document" if block.kind == "document" else "assistant-image"
    return Note(rule, block.path, f"left out, since no {block.kind} block can stand in {holder} content")


def unsigned_thinking(block: Block, holder: str) -> Verdict:
    """It is never turned into text, which the model would imitate."""
    if block.wire["signature"]:
        return None
    rule: Rule = "thinking-signature-invalid" if block.wire["thinking"] else "thinking-empty-unsigned"
    return None, Note(rule, block.path, "reasoning without a signature was left out")


def empty_redacted_thinking(block: Block, holder: str) -> Verdict:
    if block.wire["data"]:
        return None
    return None, Note("redacted-data-invalid", block.path, "redacted reasoning without data was left out")


def blank_text(block: Block, holder: str) -> Verdict:
    """The model's own whitespace is left to `settle_whitespace`."""
    text = block.wire["text"]
    if text.strip() or (text and holder == "assistant"):
        return None
    rule: Rule = "system-blank" if holder == "system" else "text-whitespace" if text else "text-empty"
    return None, Note(rule, block.path, "blank text was left out")


def citations_in_user(block: Block, holder: str) -> Verdict:
    if holder == "assistant" or not block.wire.get("citations"):
        return None
    stripped = attrs.evolve(block, wire=without(block.wire, "citations"))
    return stripped, Note(
        "citations-in-user", block.path, "citations on text that the model did not write were left out"
    )


def empty_result(block: Block, holder: str) -> Verdict:
    if block.inner != []:
        return None
    rule: Rule = "error-result-empty" if block.wire.get("is_error") else "tool-result-empty"
    filled = attrs.evolve(block, inner=[text_block(EMPTY_RESULT, block.path)])
    return filled, Note(rule, block.path, f"an empty result was sent as {EMPTY_RESULT!r}")


def empty_search_result(block: Block, holder: str) -> Verdict:
    if block.inner != []:
        return None
    fault = Note("document-invalid", block.path, "a search result cannot be without text")
    if holder != "tool_result":
        raise refusal(fault)
    return None, attrs.evolve(fault, detail=f"left out: {fault.detail}")


def placeholder(role: str, path: str) -> Passed[Entry]:
    note = Note("message-empty", path, f"a message with nothing to send was sent as {EMPTY_MESSAGE!r}")
    return Entry(role, [text_block(EMPTY_MESSAGE, path)], path), [note]


def fill_empty_user(entries: Entries) -> Passed[Entries]:
    return rewrite_entries(entries, lambda e: not e.blocks and e.role == "user", lambda e: placeholder("user", e.path))


def skip_empty(entries: Entries) -> Passed[Entries]:
    empty = [entry for entry in entries if not entry.blocks and entry.is_empty()]
    notes = [Note("message-empty", entry.path, "a message with nothing to send was skipped") for entry in empty]
    return [entry for entry in entries if not entry.is_empty()] if empty else entries, notes


def is_whitespace(block: Block) -> bool:
    return block.kind == "text" and bool(block.wire["text"].isspace())


def settle_whitespace(entries: Entries, *, join: bool) -> Passed[Entries]:
    """`text-whitespace` in the model's own messages, the only ones that `blank_text` leaves any in."""
    notes = []
    result = list(entries)
    for index in dict.fromkeys(
        at for at, entry in enumerate(entries) for block in entry.blocks if is_whitespace(block)
    ):
        blocks, found = _settle(entries[index].blocks, join)
        result[index] = entries[index].holding(blocks)
        notes += found
    return result, notes


def _settle(blocks: list[Block], join: bool) -> Passed[list[Block]]:
    # What stands before signed thinking is part of what it signed, so it stays as the API wrote it.
    signed = max((index + 1 for index, block in enumerate(blocks) if block.kind in THINKING), default=0)
    result, notes = blocks[:signed], []
    runs = [list(run) for _, run in groupby(blocks[signed:], is_whitespace)]
    for run, following in pairwise([*runs, []]):
        if not is_whitespace(run[0]):
            result += run
            continue
        space = "".join(block.wire["text"] for block in run)
        outcome = "was joined to the text beside it"
        if join and result and result[-1].kind == "text":
            result[-1] = result[-1].replace(text=result[-1].wire["text"] + space)
        elif join and following and following[0].kind == "text":
            following[0] = following[0].replace(text=space + following[0].wire["text"])
        else:
            outcome = "was left out"
        notes += [Note("text-whitespace", block.path, f"blank text {outcome}") for block in run]
    return result, notes
