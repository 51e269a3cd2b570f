"""Checks of how messages follow each other: roles, endings, and where thinking stands."""

from collections.abc import Iterator
from itertools import pairwise

from weft_codec._api import kinds
from weft_codec._api.parameters import asks_not_to_think, prefill_faults
from weft_codec._json import as_text, kind_of
from weft_codec._toolkit.lint.view import NO_TURN, Finding, Turn, View, error, only_sets_effort, warning


def _last_kind(turn: Turn) -> str:
    return turn.spots[-1].kind if turn.spots else ""


def messages(view: View) -> Iterator[Finding]:
    for path, message in view.messages:
        role, content = message.get("role"), message.get("content")
        is_final_reply = role == "assistant" and path == view.messages[-1][0]
        if role not in ("user", "assistant", "system"):
            yield error("request-shape", path, "a message is an object whose role is 'user', 'assistant' or 'system'")
        elif not isinstance(content, (str, list)) and not (content is None and role == "system"):
            yield error("request-shape", f"{path}.content", "must be a string or a list of blocks")
        elif not content and not is_final_reply and not only_sets_effort(message):
            yield error("message-empty", path, "a message cannot be empty; drop it, or give it some text")


def system_role(view: View) -> Iterator[Finding]:
    for path, message in view.messages:
        if message.get("role") == "system" and not view.profile.system_role:
            report = warning if view.profile.system_role is None else error
            yield report("system-role-unsupported", path, "this model has no system role; use the system prompt")


def system_position(view: View) -> Iterator[Finding]:
    if view.profile.system_role is False:
        return
    for (before, turn), (_, after) in pairwise(view.neighbours()):
        after_result = before.role == "assistant" and kinds.is_server_result(_last_kind(before))
        if turn.role == "system" and (after.role == "user" or not (before.role == "user" or after_result)):
            yield error("system-role-position", turn.path, "a system message must follow a user turn, not precede one")


def ending(view: View) -> Iterator[Finding]:
    last = view.turns[-1] if view.turns else NO_TURN
    if last.role != "assistant" or kinds.is_server_block(_last_kind(last)):
        return
    may_resume = kinds.may_be_paused((spot.block for spot in last.spots), view.body.get("tools"))
    for fault in prefill_faults(view.body, view.profile, last.path):
        if may_resume:
            yield warning(fault.rule, fault.path, f"{fault.detail}, unless this resumes a paused turn")
        else:
            yield error(fault.rule, fault.path, fault.detail)
    if _last_kind(last) == "text" and as_text(last.spots[-1].block.get("text"))[-1:].isspace():
        yield error("prefill-trailing-space", last.spots[-1].path, "the final text cannot end in whitespace; strip it")


def thinking_order(view: View) -> Iterator[Finding]:
    for turn in view.turns:
        if turn.role == "assistant" and _last_kind(turn) in kinds.THINKING:
            yield warning("thinking-last-block", turn.spots[-1].path, "a turn may not end in thinking; drop the block")
        for first, middle, last in zip(turn.spots, turn.spots[1:], turn.spots[2:], strict=False):
            if {first.kind, last.kind} <= kinds.THINKING and middle.kind == "text" and not middle.block.get("text"):
                yield warning("thinking-separator", middle.path, "when you drop this, drop the thinking after it too")


def thinking_in_open_turn(view: View) -> Iterator[Finding]:
    """The open turn is the model's work since the user last spoke, tool results aside."""
    spoke = (at for at, turn in enumerate(view.turns) if turn.role == "user" and not turn.results())
    work = [spot for turn in view.turns[max(spoke, default=0) :] if turn.role == "assistant" for spot in turn.spots]
    if not work or not view.profile.thinking_limits:
        return
    config = view.body.get("thinking")
    if kind_of(config) == "enabled" and work[0].kind not in kinds.THINKING:
        detail = "with a budget, the open turn may have to begin with thinking"
        yield warning("thinking-must-lead", work[0].path, detail)
    if (not config or asks_not_to_think(view.body)) and any(spot.kind in kinds.THINKING for spot in work):
        yield warning("thinking-while-disabled", "thinking", "the open turn holds thinking, so it may have to stay on")


CHECKS = (messages, system_role, system_position, ending, thinking_order, thinking_in_open_turn)
