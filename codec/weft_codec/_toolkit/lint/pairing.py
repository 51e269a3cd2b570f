"""Checks that each call has its own id and one result, at the head of the next turn."""

from collections import deque
from collections.abc import Iterator
from itertools import dropwhile

from weft_codec._api import kinds
from weft_codec._json import as_text, kind_of
from weft_codec._toolkit.lint.view import NO_TURN, Finding, Spot, Turn, View, error, warning


def _id(call: Spot) -> str:
    return as_text(call.block.get("id"))


def _call_id(result: Spot) -> str:
    return as_text(result.block.get("tool_use_id"))


def answers(view: View) -> Iterator[Finding]:
    running: dict[str, Spot] = {}
    continues_thread = kind_of(view.body.get("thread")) == "continue"
    for before, turn in view.neighbours():
        # The server holds the calls that the first turn of a continued thread answers.
        if not (continues_thread and before is NO_TURN):
            yield from _answers(before.calls(), turn.results(), running)


def _answers(calls: list[Spot], results: list[Spot], running: dict[str, Spot]) -> Iterator[Finding]:
    """`running` holds the calls that a result has left open, from one turn to the next."""
    waiting: dict[str, deque[Spot]] = {}
    for call in calls:
        waiting.setdefault(_id(call), deque()).append(call)
    for result in results:
        call_id = _call_id(result)
        answered = waiting[call_id].popleft() if waiting.get(call_id) else running.pop(call_id, None)
        if answered is None and call_id in waiting:
            yield error("tool-result-duplicate", result.path, "the call has a result already; keep one")
        elif answered is None:
            yield error("tool-result-orphan", result.path, "the turn before has no such call; drop the result")
        else:
            if answered.block.get("toolset_name") and not result.block.get("toolset_name"):
                yield error("toolset-name-missing", result.path, "copy toolset_name from the call")
            if kinds.is_running(result.block):
                running[call_id] = answered
    for unanswered in waiting.values():
        for call in unanswered:
            yield error("tool-use-unanswered", call.path, "the next message has no result for this call; add one")


def results_first(view: View) -> Iterator[Finding]:
    for turn in view.turns:
        for spot in dropwhile(lambda spot: spot.kind == "tool_result", turn.spots):
            if (turn.role, spot.kind) == ("user", "tool_result"):
                yield error("tool-result-not-first", spot.path, "results must come before all else in their turn")


def duplicate_ids(view: View) -> Iterator[Finding]:
    """A recording shows a repeat across turns accepted."""
    last_seen: dict[str, Turn] = {}
    for turn in view.turns:
        for call in turn.calls():
            if _id(call) in last_seen:
                report = error if last_seen[_id(call)] is turn else warning
                yield report("tool-id-duplicate", f"{call.path}.id", "an earlier call has this id; rename one")
            last_seen[_id(call)] = turn


def server_calls(view: View) -> Iterator[Finding]:
    """A server's call may wait for its result while only client results, and the calls that its code made, follow."""
    answered = {_call_id(spot) for spot in view.spots if kinds.is_server_result(spot.kind)}
    moves_on = (
        at
        for at, turn in enumerate(view.turns)
        if any(spot.kind != "tool_result" and not kinds.is_programmatic(spot.block) for spot in turn.spots)
    )
    for turn in view.turns[: max(moves_on, default=0)]:
        for spot in turn.spots:
            if spot.kind in kinds.SERVER_CALLS and _id(spot) not in answered:
                yield error("server-call-unpaired", spot.path, "this call never got its result; drop it")


CHECKS = (answers, results_first, duplicate_ids, server_calls)
