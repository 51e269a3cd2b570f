"""Each tool call has a unique id and one result, at the head of the next user turn."""

from collections import deque
from itertools import takewhile

from weft_codec._api.kinds import ATTACHMENTS, is_running
from weft_codec._api.limits import TOOL_ID
from weft_codec._draft.nodes import EDITED, Block, DraftMessage, Exchange, blocks_in, text_block
from weft_codec._json import as_text
from weft_codec._rules.blocks.calls import EMPTY_RESULT, NO_CALL, NO_RESULT
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule, on_exchanges
from weft_codec._rules.turns.further_results import as_one
from weft_codec._rules.turns.messages import SKIPPED, fill, is_malformed

RESULT_MOVED = "(A tool result came here. It is shown with its call.)"

ID_PATTERN = Rule(
    "tool-id-pattern",
    "an id holds only letters, digits, '_' and '-'",
    fix="the call and its result were sent under a valid id",
)
ID_TWICE = Rule(
    "tool-id-duplicate",
    "an earlier call has this id; rename one",
    fix="the call and its result were sent under a new id",
)
ID_REUSED = ID_TWICE.but(severity="warning")
"""A recording shows a repeat across turns accepted."""
UNANSWERED = Rule(
    "tool-use-unanswered",
    "the next message has no result for this call; add one",
    fix="an error result was added, saying that none came",
)
STILL_TO_RUN = UNANSWERED.but(
    fix=None, refusal="the transcript ends in a tool call; run it and append tool_results(...) first"
)
ORPHAN = Rule(
    "tool-result-orphan",
    "the turn before has no such call; drop the result",
    fix="left out: the turn before has no such call",
    loses=True,
)
"""A placeholder stands in for it. As user text, a tool's untrusted output would have the user's authority."""
LATE = ORPHAN.but(problem="its call is in an earlier turn; move the result to just after that turn")
NO_ID = Rule("request-shape", "a result needs the id of its call, as 'tool_use_id'")
NOT_FIRST = Rule(
    "tool-result-not-first",
    "results must come before all else in their turn",
    fix="moved to the head of the user's turn",
)
TOOLSET_NAME = Rule(
    "toolset-name-missing", "copy toolset_name from the call", fix="toolset_name was copied from the call"
)
NOT_TEXT = Rule(
    "error-result-non-text",
    "an error result holds only text; put this after the results",
    fix="sent after the results: an error result holds only text",
)
NOT_TEXT_OR_FILE = NOT_TEXT.but(fix="left out: an error result holds only text", loses=True)


@on_exchanges("tool_use", "tool_result")
def calls_and_results(exchange: Exchange, review: Review) -> None:
    waiting: dict[str, deque[Block]] = {}
    for message in exchange.turn:
        message.blocks = [_call(b, waiting, review) if b.kind == "tool_use" else b for b in message.blocks]
    call_ids = list(waiting)
    repeats_calls = call_ids == review.carry.last_calls or any(len(calls) > 1 for calls in waiting.values())
    review.carry.last_calls = call_ids
    # The server holds the calls that the first turn of a continued thread answers.
    if exchange.is_refused or (review.context.continues_thread and not exchange.turn):
        return
    given = [block for m in exchange.sequel if m.role == "user" for block in m.blocks if block.kind == "tool_result"]
    if not (waiting or given or exchange.arrivals or exchange.departures):
        return
    if unnamed := [result for result in given if "tool_use_id" not in result.json]:
        # It may answer any of the calls, so none can be said to lack a result.
        review.found(NO_ID, unnamed[0].path)
        return
    repairs_before = len(review.repairs)
    results, files = [], []
    answers, placeholders = _answers(exchange, given, waiting, review)
    for answer in answers:
        result, *moved_out = _text_only(answer, review) if answer.inner and answer.json.get("is_error") else [answer]
        results.append(result)
        files += moved_out
    if repeats_calls and len(waiting) > 1 and any(waiting.values()):
        review.carry.has_strays = True
    results += _missing_results(exchange, waiting, review)
    was_repaired = len(review.repairs) > repairs_before
    if placeholders and not results:
        for message in exchange.sequel:
            message.edit(lambda block: placeholders.get(block, block))
    if was_repaired or set(results) != set(given) or exchange.departures:
        _regroup(exchange, [*results, *files, *placeholders.values()] if results else [], review)


def _call(call: Block, waiting: dict[str, deque[Block]], review: Review) -> Block:
    given = as_text(call.json.get("id"))
    rule = _id_fault(given, waiting, review)
    if rule and review.found(rule, call.path, at=f"{call.path}.id"):
        call = call.with_fields(id=review.carry.ids.derive(given))
    else:
        # The id now means this call, and no longer one that was left running.
        review.carry.running.pop(given, None)
    waiting.setdefault(given, deque()).append(call)
    return call


def _id_fault(call_id: str, waiting: dict[str, deque[Block]], review: Review) -> Rule | None:
    takes_any = review.target.takes_any_call_id
    if not (TOOL_ID.fullmatch(call_id) or (call_id and takes_any)):
        return ID_PATTERN
    if review.carry.ids.claim(call_id):
        return None
    if call_id in waiting:
        return ID_TWICE
    return None if takes_any else ID_REUSED


def _leading_results(sequel: list[DraftMessage]) -> list[Block]:
    return list(takewhile(lambda block: block.kind == "tool_result" and block.place == "user", blocks_in(sequel)))


def _answers(
    exchange: Exchange, given: list[Block], waiting: dict[str, deque[Block]], review: Review
) -> tuple[list[Block], dict[Block, Block]]:
    """The results that are sent, and a placeholder for each that has no call. Each takes its call out of `waiting`."""
    in_place = {*_leading_results(exchange.sequel), *exchange.arrivals}
    if exchange.arrivals:
        given = sorted(given + exchange.arrivals, key=lambda result: result.serial)
    running = review.carry.running
    groups: list[list[Block]] = []
    latest: dict[str, list[Block]] = {}
    placeholders, repeats = {}, set(exchange.repeats)
    for result in given:
        call_id = as_text(result.json.get("tool_use_id"))
        calls = waiting.get(call_id)
        call = calls.popleft() if calls else running.pop(call_id, None)
        if call is not None:
            if is_running(result.json):
                running[call_id] = call
            if result not in in_place:
                review.found(NOT_FIRST, result.path)
            latest[call_id] = [_matched(result, call, review)]
            groups.append(latest[call_id])
            continue
        review.carry.has_strays = True
        if call_id in latest:
            latest[call_id].append(result)
        elif call_id in review.carry.unmoved or not review.found(
            LATE if call_id in review.carry.ids else ORPHAN, result.path
        ):
            groups.append([result])
        elif result not in repeats:
            placeholders[result] = result.left_out(NO_CALL)
    results = [result for group in groups for result in as_one(group, review, needed=bool(exchange.arrivals))]
    return results, placeholders


def _matched(result: Block, call: Block, review: Review) -> Block:
    """The result with the fields that it must share with its call."""
    if (
        call.json.get("toolset_name")
        and not result.json.get("toolset_name")
        and review.found(TOOLSET_NAME, result.path)
    ):
        result = result.with_fields(toolset_name=call.json["toolset_name"])
    if call.given is EDITED and call.json.get("id") != result.json.get("tool_use_id"):
        result = result.with_fields(tool_use_id=call.json.get("id"))
    return result


def _text_only(result: Block, review: Review) -> list[Block]:
    """An error result, and then the files that had to leave it."""
    texts, moved = [], []
    for block in result.content():
        rule = NOT_TEXT if block.kind in ATTACHMENTS else NOT_TEXT_OR_FILE
        if block.kind == "text" or not review.found(rule, block.path):
            texts.append(block)
        elif block.kind in ATTACHMENTS:
            moved.append(block)
        else:
            texts.append(block.left_out("an error result holds only text"))
    if texts == result.inner:
        return [result]
    return [result.holding(texts or [text_block(EMPTY_RESULT, result.path, result.kind)]), *moved]


def _missing_results(exchange: Exchange, waiting: dict[str, deque[Block]], review: Review) -> list[Block]:
    if not any(waiting.values()):
        return []
    is_followed = not exchange.is_last or blocks_in(exchange.sequel) or exchange.arrivals or _moved_away(exchange)
    rule = UNANSWERED if is_followed else STILL_TO_RUN
    results = []
    missing = (call for call_id, calls in waiting.items() if call_id not in review.carry.unmoved for call in calls)
    for call in sorted(missing, key=lambda call: call.serial):
        if review.found(rule, call.path):
            toolset = {"toolset_name": call.json["toolset_name"]} if call.json.get("toolset_name") else {}
            content = [{"type": "text", "text": NO_RESULT}]
            json = {"type": "tool_result", "tool_use_id": call.json.get("id"), "content": content, "is_error": True}
            results.append(Block("tool_result", json | toolset, call.path, "user"))
    return results


def _moved_away(exchange: Exchange) -> list[Block]:
    """The results that were moved from this exchange's user turn to another exchange."""
    return [result for result in exchange.departures if result.place == "user"]


def _regroup(exchange: Exchange, results: list[Block], review: Review) -> None:
    """Puts the results at the head of the user's turn, in place of those that were there."""
    rest, emptied = _without_results(exchange.sequel)
    path = (exchange.sequel or exchange.turn)[0].path if exchange.messages else "messages"
    lead = DraftMessage("user", results, path, next((message.fields for message in emptied if message.fields), {}))
    first = rest[0] if rest and rest[0] is exchange.sequel[0] else None
    if results and review.mode == "repair" and first and first.role == "user" and not is_malformed(first):
        # Someone else's body keeps the messages that it has.
        first.blocks = results + first.blocks
        lead = first
    elif results:
        rest.insert(0, lead)
    elif (emptied or _moved_away(exchange)) and all(message.role != "user" for message in rest):
        # With no user message, two turns would join, or the last would be a prefill.
        if _moved_away(exchange):
            lead.blocks = [text_block(RESULT_MOVED, path, "user")]
        else:
            fill(lead, review)
        rest.insert(0, lead)
    for message in emptied:
        if message.fields and not (lead is rest[0] and message.fields == lead.fields):
            review.found(SKIPPED, message.path)
    exchange.sequel = rest


def _without_results(sequel: list[DraftMessage]) -> tuple[list[DraftMessage], list[DraftMessage]]:
    """Takes the results out of the user's messages. Gives the messages that remain, and those that it emptied."""
    rest, emptied = [], []
    for message in sequel:
        had_blocks = bool(message.blocks)
        if message.role == "user":
            message.blocks = [block for block in message.blocks if block.kind != "tool_result"]
        if had_blocks and not message.blocks:
            emptied.append(message)
        else:
            rest.append(message)
    return rest, emptied
