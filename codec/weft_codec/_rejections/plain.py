"""The last resort: an earlier reply goes in its plain form, outside which lies almost all that the API may refuse."""

from collections.abc import Iterable, Iterator

from weft_codec._api.citations import SEARCH
from weft_codec._api.kinds import SERVER_CALLS, THINKING, is_server_result
from weft_codec._draft.nodes import Block, DraftMessage, blocks_in, exchanges
from weft_codec._json import as_object, as_text
from weft_codec._rejections.case import Case, Proposal, Scope
from weft_codec._rejections.paths import messages_at
from weft_codec._rejections.reading import Cause
from weft_codec._rules.plan import Fix, FixKind
from weft_codec._rules.rejected.blocks import PLAIN
from weft_codec._rules.rejected.keys import holds_more


def named_reply(case: Case) -> Iterator[Proposal]:
    """The block that the error names, and then its whole reply."""
    said = blocks_in(_earlier_replies(case))
    named = [block for block in case.named() if block.place == "assistant"]
    if not (turn := _named_turn(case)) or case.is_last_send:
        return
    if case.is_for_good and case.rejection.cause is Cause.FILE and not named:
        # The file that the error speaks of is not in that reply, and a stored guess cannot be taken back.
        return
    if case.sends_left == 2:
        # One block at a time will not get there, so the send before the last takes all of the kind.
        kinds = {block.kind for block in named}
        named = [block for block in said if block.kind in kinds]
    yield from _plain(named, case, is_named=True)
    yield from _plain((block for block in blocks_in(turn) if block.kind != "compaction"), case, is_named=False)


def searches(case: Case) -> Iterator[Proposal]:
    """Only the account that made a search can send it back. Those of the named reply go, or else all."""
    for messages in ([] if case.sends_left <= 2 else _named_turn(case), _earlier_replies(case)):
        yield from _plain((block for block in blocks_in(messages) if block.kind == SEARCH), case, is_named=True)


def all_replies(case: Case) -> Iterator[Proposal]:
    """A gateway may have shifted the path, so it may even lead to a message of the user's."""
    said = blocks_in(_earlier_replies(case))
    kinds = {path.kind for path in case.rejection.paths if path.root == "messages"}
    is_astray = not case.named() and any(block.kind in kinds for block in said)
    if not case.is_for_good and (is_astray or _named_turn(case)):
        named = set(case.named())
        chosen = [block for block in said if block.kind != "compaction" or block in named]
        if is_astray and not case.is_last_send:
            yield from _plain((block for block in chosen if block.kind in kinds), case, is_named=False)
        yield from _plain(chosen, case, is_named=False)


def _earlier_replies(case: Case) -> list[DraftMessage]:
    return [message for message in case.messages[:-1] if message.role == "assistant"]


def _named_turn(case: Case) -> list[DraftMessage]:
    earlier, blocks = set(_earlier_replies(case)), set(case.named())
    named = {m for m in case.messages if m.holds_any(blocks)} or set(messages_at(case.rejection.paths, case.messages))
    turns = (exchange.turn for exchange in exchanges(case.messages) if not (named & earlier).isdisjoint(exchange.turn))
    return [message for turn in turns for message in turn if message in earlier]


def _server_id(block: Block) -> str | None:
    """The id that a server's call shares with its result."""
    if block.kind in SERVER_CALLS or is_server_result(block.kind):
        return as_text(block.json.get("id" if block.kind in SERVER_CALLS else "tool_use_id"))
    return None


def _still_running(case: Case) -> set[str | None]:
    """The calls that wait for their results, or whose results are in the message that is to be continued."""
    said = blocks_in(case.messages)
    calls = {_server_id(block) for block in said if block.kind in SERVER_CALLS}
    answered = {_server_id(block) for block in said if is_server_result(block.kind)}
    final = set(map(_server_id, case.messages[-1].blocks))
    return (calls - answered - case.review.carry.abandoned | final) - {None}


def _plain(blocks: Iterable[Block], case: Case, *, is_named: bool) -> Iterator[Proposal]:
    chosen = set(blocks)
    if not chosen or PLAIN.id in case.plan.skipped:
        return
    running = _still_running(case)
    partners = set(map(_server_id, chosen)) - running - {None}
    fixes = []
    for message in _earlier_replies(case):
        is_changed = False
        for block in message.blocks:
            # Thinking is bound to what stands before it in its reply.
            is_due = block in chosen or _server_id(block) in partners or (is_changed and block.kind in THINKING)
            if is_due and not block.is_line and not _must_stay(block, running):
                fixes.append(Fix(FixKind.PLAIN, block.path))
                is_changed = is_changed or _server_id(block) is not None
    yield Proposal(case.plan.adding(fixes), Scope.CONVERSATION, is_named)


def _must_stay(block: Block, running: set[str | None]) -> bool:
    caller = as_text(as_object(block.json.get("caller")).get("tool_id")) or None
    if _server_id(block) in running or caller in running or not block.kind:
        return True
    return block.kind in ("text", "tool_use") and holds_more(block)
