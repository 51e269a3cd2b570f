"""Checks of how messages follow each other: roles, endings, and the pairing of calls with results."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from weft_codec._api import kinds
from weft_codec._api.parameters import asks_not_to_think, prefill_faults
from weft_codec._json import as_text, kind_of
from weft_codec._toolkit.lint.view import Finding, Spot, Turn, View, error, errors, warning

_NO_TURN = Turn("", "", [])


def _of(turn: Turn, role: str, kind: str) -> list[Spot]:
    return [spot for spot in turn.spots if spot.kind == kind] if turn.role == role else []


def messages(view: View) -> Iterator[Finding]:
    for path, message in view.messages:
        role, content = message.get("role"), message.get("content")
        may_be_empty = (role == "assistant" and path == view.messages[-1][0]) or (
            role == "system" and message.get("output_config")
        )
        if role not in ("user", "assistant", "system"):
            yield error("request-shape", path, "a message is an object whose role is 'user', 'assistant' or 'system'")
        elif not isinstance(content, (str, list)) and not (content is None and role == "system"):
            yield error("request-shape", f"{path}.content", "must be a string or a list of blocks")
        elif not content and not may_be_empty:
            yield error("message-empty", path, "a message cannot be empty; drop it, or give it some text")


def system_role(view: View) -> Iterator[Finding]:
    for before, turn, after in zip([_NO_TURN, *view.turns], view.turns, [*view.turns[1:], _NO_TURN], strict=False):
        if turn.role != "system":
            continue
        after_result = before.role == "assistant" and before.spots and kinds.is_server_result(before.spots[-1].kind)
        if not view.profile.system_role:
            report = warning if view.profile.system_role is None else error
            yield report("system-role-unsupported", turn.path, "this model has no system role; use the system prompt")
        if view.profile.system_role is not False and (
            after.role == "user" or not (before.role == "user" or after_result)
        ):
            yield error("system-role-position", turn.path, "a system message must follow a user turn, not precede one")


def ending(view: View) -> Iterator[Finding]:
    last = view.turns[-1] if view.turns else _NO_TURN
    if last.role != "assistant" or not last.spots:
        return
    final = last.spots[-1]
    if not kinds.is_server_block(final.kind):
        paused = kinds.may_be_paused((spot.block for spot in last.spots), view.body.get("tools"))
        for finding in errors(prefill_faults(view.body, view.profile, last.path)):
            detail = f"{finding.detail}, unless this resumes a paused turn"
            yield warning(finding.rule, finding.path, detail) if paused else finding
    if final.kind == "text" and as_text(final.block.get("text"))[-1:].isspace():
        yield error("prefill-trailing-space", final.path, "the final text cannot end in whitespace; strip it")


def pairing(view: View) -> Iterator[Finding]:
    running: set[str] = set()
    for before, turn in pairwise([_NO_TURN, *view.turns, _NO_TURN]):
        calls, results = _of(before, "assistant", "tool_use"), _of(turn, "user", "tool_result")
        waiting = Counter(as_text(call.block.get("id")) for call in calls)
        for result in results:
            call_id = as_text(result.block.get("tool_use_id"))
            if waiting[call_id]:
                waiting[call_id] -= 1
            elif call_id in waiting and call_id not in running:
                yield error("tool-result-duplicate", result.path, "the call has a result already; keep one")
            elif call_id not in running:
                yield error("tool-result-orphan", result.path, "the turn before has no such call; drop the result")
            (running.add if kinds.is_running(result.block) else running.discard)(call_id)
        for call in calls:
            if waiting[as_text(call.block.get("id"))]:
                yield error("tool-use-unanswered", call.path, "the next message has no result for this call; add one")
        if results and turn.spots[len(results) - 1] is not results[-1]:
            yield error("tool-result-not-first", results[-1].path, "results must come before all else in their turn")
        yield from _toolsets(calls, results)


def _toolsets(calls: list[Spot], results: list[Spot]) -> Iterator[Finding]:
    members = {as_text(call.block.get("id")) for call in calls if call.block.get("toolset_name")}
    for result in results:
        if as_text(result.block.get("tool_use_id")) in members and not result.block.get("toolset_name"):
            yield error("toolset-name-missing", result.path, "copy toolset_name from the call")


def duplicate_ids(view: View) -> Iterator[Finding]:
    last_seen: dict[str, Turn] = {}
    for turn in view.turns:
        for call in _of(turn, "assistant", "tool_use"):
            call_id = as_text(call.block.get("id"))
            if call_id in last_seen:
                report = error if last_seen[call_id] is turn else warning
                yield report("tool-id-duplicate", f"{call.path}.id", "an earlier call has this id; rename one")
            last_seen[call_id] = turn


def server_calls(view: View) -> Iterator[Finding]:
    answered = {as_text(spot.block.get("tool_use_id")) for spot in view.spots if kinds.is_server_result(spot.kind)}
    findings = []
    moved_on = False
    for turn in reversed(view.turns):
        for spot in reversed(turn.spots if moved_on else []):
            if spot.kind in kinds.SERVER_CALLS and as_text(spot.block.get("id")) not in answered:
                findings.append(error("server-call-unpaired", spot.path, "this call never got its result; drop it"))
        moved_on = moved_on or any(s.kind != "tool_result" and not kinds.is_programmatic(s.block) for s in turn.spots)
    return reversed(findings)


def thinking_order(view: View) -> Iterator[Finding]:
    for turn in view.turns:
        if turn.role == "assistant" and turn.spots and turn.spots[-1].kind in kinds.THINKING:
            yield warning("thinking-last-block", turn.spots[-1].path, "a turn may not end in thinking; drop the block")
        for first, middle, last in zip(turn.spots, turn.spots[1:], turn.spots[2:], strict=False):
            if {first.kind, last.kind} <= kinds.THINKING and middle.kind == "text" and not middle.block.get("text"):
                yield warning("thinking-separator", middle.path, "when you drop this, drop the thinking after it too")


def thinking_in_open_turn(view: View) -> Iterator[Finding]:
    """The open turn is the model's work since the user last spoke, tool results aside."""
    spoke = (at for at, turn in enumerate(view.turns) if turn.role == "user" and not _of(turn, "user", "tool_result"))
    work = [spot for turn in view.turns[max(spoke, default=0) :] if turn.role == "assistant" for spot in turn.spots]
    if not work or not view.profile.thinking_limits:
        return
    config = view.body.get("thinking")
    if kind_of(config) == "enabled" and work[0].kind not in kinds.THINKING:
        yield warning(
            "thinking-must-lead", work[0].path, "with a budget, the open turn may have to begin with thinking"
        )
    if (not config or asks_not_to_think(view.body)) and any(spot.kind in kinds.THINKING for spot in work):
        yield warning("thinking-while-disabled", "thinking", "the open turn holds thinking, so it may have to stay on")


CHECKS = (messages, system_role, ending, pairing, duplicate_ids, server_calls, thinking_order, thinking_in_open_turn)
