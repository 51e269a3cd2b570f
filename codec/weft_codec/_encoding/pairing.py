"""Each tool call has a unique id and one result, at the head of the next user turn.

A turn is paired with the entries up to the next turn and with nothing later, which keeps history append-only.
"""

from collections import deque

import attrs

from weft_codec._api.kinds import ATTACHMENTS, SERVER_CALLS, is_programmatic, is_running, is_server_result
from weft_codec._api.limits import TOOL_ID
from weft_codec._encoding.content import EMPTY_RESULT, placeholder
from weft_codec._encoding.draft import (
    Block,
    Entries,
    Entry,
    Passed,
    Verdict,
    all_blocks,
    exchanges,
    rewrite,
    text_block,
)
from weft_codec._encoding.names import Names
from weft_codec._errors import EncodeError
from weft_codec._json import as_text
from weft_codec._values.notes import Note

NO_RESULT = "No result was recorded for this tool call."


def pair_calls(entries: Entries) -> Passed[Entries]:
    ledger = _Ledger()
    result: Entries = []
    pairs = exchanges(entries)
    for number, (turn, gap) in enumerate(pairs, 1):
        result += ledger.open_calls(turn)
        if number == len(pairs) and not all_blocks(gap):
            ledger.refuse_unanswered()
        result += ledger.close_calls(gap)
    return result, ledger.notes


class _Ledger:
    """The calls of the current turn that await a result, under the ids that the caller gave them."""

    def __init__(self) -> None:
        self.notes: list[Note] = []
        self._ids = Names()
        self._waiting: dict[str, deque[Block]] = {}
        self._running: dict[str, Block] = {}

    def open_calls(self, turn: Entries) -> Entries:
        self._waiting = {}
        renamed = {}
        for entry in turn:
            for block in entry.blocks:
                if block.kind == "tool_use" and (call := self._open(block)) is not block:
                    renamed[block.serial] = call
        return [e.holding([renamed.get(b.serial, b) for b in e.blocks]) for e in turn] if renamed else turn

    def _open(self, call: Block) -> Block:
        given = call.wire["id"]
        if not TOOL_ID.fullmatch(given):
            self.notes.append(Note("tool-id-pattern", call.path, "the call and its result were sent under a valid id"))
            call = call.replace(id=self._ids.derive(given))
        elif not self._ids.claim(given):
            self.notes.append(Note("tool-id-duplicate", call.path, "the call and its result were sent under a new id"))
            call = call.replace(id=self._ids.derive(given))
        self._waiting.setdefault(given, deque()).append(call)
        return call

    def _unanswered(self) -> list[Block]:
        return sorted((call for calls in self._waiting.values() for call in calls), key=lambda call: call.serial)

    def refuse_unanswered(self) -> None:
        for call in self._unanswered():
            detail = "the transcript ends in a tool call; run it and append tool_results(...) first"
            raise EncodeError(detail, rule="tool-use-unanswered", path=call.path)

    def close_calls(self, gap: Entries) -> Entries:
        count = len(self.notes)
        results: list[Block] = []
        moved: list[Block] = []
        leading = True
        for entry in gap:
            leading = leading and (entry.role == "user" or not entry.blocks)
            for block in entry.blocks:
                if block.kind != "tool_result":
                    leading = False
                elif (result := self._answer(block, leading)) is not None:
                    if result.inner and result.wire.get("is_error"):
                        result, media = self._text_only(result)
                        moved += media
                    results.append(result)
        if any(self._waiting.values()):
            results += map(self._missing_result, self._unanswered())
        # A result that only follows its call's new id has no note of its own.
        untouched = len(self.notes) == count and (not results or results == all_blocks(gap)[: len(results)])
        return gap if untouched else self._gather(gap, results + moved)

    def _answer(self, result: Block, leading: bool) -> Block | None:
        given = result.wire["tool_use_id"]
        waiting = self._waiting.get(given)
        call = waiting.popleft() if waiting else self._running.pop(given, None)
        if call is None:
            # It is not kept as user text, which would give a tool's untrusted output the user's authority.
            if waiting is None:
                self.notes.append(Note("tool-result-orphan", result.path, "left out: the turn before has no such call"))
            else:
                self.notes.append(Note("tool-result-duplicate", result.path, "left out: the call has a result already"))
            return None
        if is_running(result.wire):
            self._running[given] = call
        if not leading:
            self.notes.append(Note("tool-result-not-first", result.path, "moved to the head of the user's turn"))
        if call.wire.get("toolset_name") and not result.wire.get("toolset_name"):
            self.notes.append(Note("toolset-name-missing", result.path, "toolset_name was copied from the call"))
            result = result.replace(toolset_name=call.wire["toolset_name"])
        return result if call.wire["id"] == given else result.replace(tool_use_id=call.wire["id"])

    def _text_only(self, result: Block) -> tuple[Block, list[Block]]:
        inner = result.inner or []
        others = [block for block in inner if block.kind != "text"]
        for block in others:
            outcome = "sent after the results" if block.kind in ATTACHMENTS else "left out"
            self.notes.append(Note("error-result-non-text", block.path, f"{outcome}: an error result holds only text"))
        texts = [block for block in inner if block.kind == "text"] or [text_block(EMPTY_RESULT, result.path)]
        return attrs.evolve(result, inner=texts), [block for block in others if block.kind in ATTACHMENTS]

    def _missing_result(self, call: Block) -> Block:
        self.notes.append(Note("tool-use-unanswered", call.path, "an error result was added, saying that none came"))
        content = [{"type": "text", "text": NO_RESULT}]
        result = Block("tool_result", {"type": "tool_result", "tool_use_id": call.wire["id"]}, call.path)
        toolset = {"toolset_name": call.wire["toolset_name"]} if call.wire.get("toolset_name") else {}
        return result.replace(content=content, is_error=True, **toolset)

    def _gather(self, gap: Entries, head: list[Block]) -> Entries:
        rest = [entry.holding([block for block in entry.blocks if block.kind != "tool_result"]) for entry in gap]
        result = [entry for entry in rest if entry.blocks or entry.role != "user"]
        if head:
            return [Entry("user", head, gap[0].path), *result]
        if any(entry.role == "user" for entry in result):
            return result
        # Nothing but orphans stood here. With no user message, two turns would join, or the last would be a prefill.
        entry, notes = placeholder("user", gap[0].path)
        self.notes += notes
        return [entry, *result]


def drop_abandoned_server_calls(entries: Entries) -> Passed[Entries]:
    """`server-call-unpaired`. A call may wait for its result until something other than its own work follows."""
    answered = {as_text(b.wire.get("tool_use_id")) for b in all_blocks(entries) if is_server_result(b.kind)}
    abandoned: set[int] = set()
    moved_on = False
    for turn, gap in reversed(exchanges(entries)):
        moved_on = moved_on or any(block.kind != "tool_result" for block in all_blocks(gap))
        blocks = all_blocks(turn)
        if moved_on:
            abandoned.update(block.serial for block in blocks if as_text(block.wire.get("id")) not in answered)
        moved_on = moved_on or not all(is_programmatic(block.wire) for block in blocks)

    def drop(block: Block, holder: str) -> Verdict:
        note = Note("server-call-unpaired", block.path, "left out: the conversation moved on without its result")
        return (None, note) if block.serial in abandoned else None

    return rewrite(entries, SERVER_CALLS, drop)
