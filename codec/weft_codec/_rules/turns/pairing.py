"""Each tool call has a unique id and one result, at the head of the next user turn."""

from collections import deque

from weft_codec._api.kinds import ATTACHMENTS, is_running
from weft_codec._api.limits import TOOL_ID
from weft_codec._draft.nodes import EDITED, Block, Exchange, Message, blocks_in, text_block
from weft_codec._json import as_text
from weft_codec._rules.blocks.calls import EMPTY_RESULT
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule, on_exchanges
from weft_codec._rules.turns.messages import SKIPPED, fill, is_malformed

NO_RESULT = "No result was recorded for this tool call."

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
)
"""It is not kept as user text, which would give a tool's untrusted output the user's authority."""
SECOND_RESULT = Rule(
    "tool-result-duplicate", "the call has a result already; keep one", fix="left out: the call has a result already"
)
NOT_FIRST = Rule(
    "tool-result-not-first",
    "results must come before all else in their turn",
    fix="moved to the head of the user's turn",
)
TOOLSET = Rule("toolset-name-missing", "copy toolset_name from the call", fix="toolset_name was copied from the call")
NOT_TEXT = Rule(
    "error-result-non-text",
    "an error result holds only text; put this after the results",
    fix="{outcome}: an error result holds only text",
)


@on_exchanges("tool_use", "tool_result")
def calls_and_results(exchange: Exchange, review: Review) -> None:
    waiting: dict[str, deque[Block]] = {}
    for message in exchange.turn:
        message.blocks = [_call(b, waiting, review) if b.kind == "tool_use" else b for b in message.blocks]
    given = [block for m in exchange.sequel if m.role == "user" for block in m.blocks if block.kind == "tool_result"]
    # The server holds the calls that the first turn of a continued thread answers.
    if not (waiting or given) or (review.context.continues_thread and not exchange.turn):
        return
    leading, repairs = _leading_results(exchange.sequel), len(review.repairs)
    answers = [_answer(block, waiting, review, is_first=at < leading) for at, block in enumerate(given)]
    results = [answer[0] for answer in answers if answer]
    results += _missing_results(exchange, waiting, review)
    results += [block for answer in answers for block in answer[1:]]
    if results != given or len(review.repairs) > repairs:
        _regroup(exchange, results, review)


def _call(call: Block, waiting: dict[str, deque[Block]], review: Review) -> Block:
    given, ids = as_text(call.json.get("id")), review.carry.ids
    rule: Rule | None = ID_PATTERN
    if TOOL_ID.fullmatch(given):
        rule = None if ids.claim(given) else ID_TWICE if given in waiting else ID_REUSED
    if rule and review.found(rule, call.path, at=f"{call.path}.id"):
        call = call.with_fields(id=ids.derive(given))
    elif rule:
        # The id now means this call, and no longer one that was left running.
        review.carry.running.pop(given, None)
    waiting.setdefault(given, deque()).append(call)
    return call


def _leading_results(sequel: list[Message]) -> int:
    count = 0
    for message in sequel:
        for block in message.blocks:
            if block.kind != "tool_result" or message.role != "user":
                return count
            count += 1
    return count


def _answer(result: Block, waiting: dict[str, deque[Block]], review: Review, *, is_first: bool) -> list[Block]:
    """The result as it is sent, if it is, and then any files that had to leave it."""
    given, running = as_text(result.json.get("tool_use_id")), review.carry.running
    calls = waiting.get(given)
    call = calls.popleft() if calls else running.pop(given, None)
    if call is None:
        return [] if review.found(ORPHAN if calls is None else SECOND_RESULT, result.path) else [result]
    if is_running(result.json):
        running[given] = call
    if not is_first:
        review.found(NOT_FIRST, result.path)
    if call.json.get("toolset_name") and not result.json.get("toolset_name") and review.found(TOOLSET, result.path):
        result = result.with_fields(toolset_name=call.json["toolset_name"])
    if call.given is EDITED and call.json["id"] != given:
        result = result.with_fields(tool_use_id=call.json["id"])
    return _text_only(result, review) if result.inner and result.json.get("is_error") else [result]


def _text_only(result: Block, review: Review) -> list[Block]:
    texts, moved = [], []
    for block in result.inner or ():
        outcome = "sent after the results" if block.kind in ATTACHMENTS else "left out"
        if block.kind == "text" or not review.found(NOT_TEXT, block.path, outcome=outcome):
            texts.append(block)
        elif block.kind in ATTACHMENTS:
            moved.append(block)
    if texts == result.inner:
        return [result]
    return [result.holding(texts or [text_block(EMPTY_RESULT, result.path, result.kind)]), *moved]


def _missing_results(exchange: Exchange, waiting: dict[str, deque[Block]], review: Review) -> list[Block]:
    if not any(waiting.values()):
        return []
    rule = STILL_TO_RUN if exchange.is_last and not blocks_in(exchange.sequel) else UNANSWERED
    results = []
    for call in sorted((call for calls in waiting.values() for call in calls), key=lambda call: call.serial):
        if review.found(rule, call.path):
            toolset = {"toolset_name": call.json["toolset_name"]} if call.json.get("toolset_name") else {}
            content = [{"type": "text", "text": NO_RESULT}]
            json = {"type": "tool_result", "tool_use_id": call.json["id"], "content": content, "is_error": True}
            results.append(Block("tool_result", json | toolset, call.path, "user"))
    return results


def _regroup(exchange: Exchange, results: list[Block], review: Review) -> None:
    """The results come first: in a message of their own, or in someone else's body in the first that is there."""
    first, emptied = exchange.sequel[0], []
    for message in exchange.sequel:
        if message.role == "user" and message.blocks:
            message.blocks = [block for block in message.blocks if block.kind != "tool_result"]
            emptied += [] if message.blocks else [message]
    gone = set(emptied)
    rest = [message for message in exchange.sequel if message not in gone]
    lead = Message("user", results, first.path, next((m.fields for m in emptied if m.fields), {}))
    if results and review.mode == "repair" and rest[:1] == [first] and first.role == "user" and not is_malformed(first):
        lead, first.blocks = first, results + first.blocks
    elif results:
        rest.insert(0, lead)
    elif all(message.role != "user" for message in rest):
        # Nothing but orphans stood here. With no user message, two turns would join, or the last would be a prefill.
        fill(lead, review)
        rest.insert(0, lead)
    for message in emptied:
        if message.fields and not (lead is rest[0] and message.fields == lead.fields):
            review.found(SKIPPED, message.path)
    exchange.sequel = rest
