"""The last resort: an earlier reply goes in its plain form, outside which lies almost all that the API may refuse."""

import re
from collections.abc import Iterator

from weft_codec._api.citations import SEARCH
from weft_codec._api.kinds import SERVER_CALLS, THINKING, blocks_of, is_server_result, is_signed_compaction, server_id
from weft_codec._draft.nodes import Block, DraftMessage, blocks_in, exchanges
from weft_codec._json import as_object, as_text, kind_of
from weft_codec._rejections.case import Case, GiveUp
from weft_codec._rules.plan import Fix, FixKind, Plan
from weft_codec._rules.rejected.blocks import PLAIN
from weft_codec._rules.rejected.keys import holds_more


def named_block(case: Case) -> Iterator[Plan | GiveUp]:
    """The block that the error names, and then its whole reply. Or the blocks of the type that it names."""
    said, named = blocks_in(_earlier_replies(case)), case.named()
    if turn := _named_turn(case):
        if PLAIN.id in case.plan.skipped:
            yield GiveUp("skipped")
        kinds = {block.kind for block in named}
        yield from _plain([block for block in said if block.kind in kinds] if case.is_persistent else named, case)
        yield from _plain([block for block in turn if block.kind != "compaction"], case)
    elif not named:
        # A gateway may have shifted the path, or left it out.
        kinds = {*re.findall(r"['`](\w+)['`] block", case.rejection.words), *(p.kind for p in case.rejection.paths)}
        yield from _plain([block for block in said if block.kind in kinds], case)


def searches(case: Case) -> Iterator[Plan]:
    """Only the account that made a search can send it back. The named reply's searches go, or else all."""
    if not case.is_persistent:
        yield from _plain([block for block in _named_turn(case) if block.kind == SEARCH], case)
    yield from _plain([block for block in blocks_in(_earlier_replies(case)) if block.kind == SEARCH], case)


def signed_compaction(case: Case) -> Iterator[Plan]:
    """Sends a compaction's summary as text, unless that would give back a tool which it records as removed."""
    signed = [block for block in blocks_in(case.messages) if is_signed_compaction(block.json)]
    changes = (change for block in signed for change in blocks_of(block.json.get("tool_changes")))
    if "tool_removal" not in map(kind_of, changes):
        yield case.plan.adding(Fix(FixKind.PLAIN, block.path) for block in signed)


def _earlier_replies(case: Case) -> list[DraftMessage]:
    return [message for message in case.messages[:-1] if message.role == "assistant"]


def _named_turn(case: Case) -> list[Block]:
    """The blocks of the earlier reply in which the error names a block."""
    earlier, named = set(_earlier_replies(case)), set(case.named())
    turns = ([message for message in exchange.turn if message in earlier] for exchange in exchanges(case.messages))
    return [block for turn in turns if any(message.holds_any(named) for message in turn) for block in blocks_in(turn)]


def _server_id(block: Block) -> str | None:
    return server_id(block.json)


def _still_running(case: Case) -> set[str | None]:
    """The calls that wait for their results, or whose results are in the message that is to be continued."""
    said = blocks_in(case.messages)
    calls = {_server_id(block) for block in said if block.kind in SERVER_CALLS}
    answered = {_server_id(block) for block in said if is_server_result(block.kind)}
    final = set(map(_server_id, case.messages[-1].blocks))
    return (calls - answered - case.review.carry.abandoned | final) - {None}


def _plain(blocks: list[Block], case: Case) -> Iterator[Plan]:
    if not (chosen := set(blocks)):
        return
    running = _still_running(case)
    partners = set(map(_server_id, chosen)) - running - {None}
    fixes = []
    for message in _earlier_replies(case):
        is_changed = False
        for block in message.blocks:
            # Thinking is bound to what stands before it in its reply.
            is_due = block in chosen or _server_id(block) in partners or (is_changed and block.kind in THINKING)
            if is_due and not block.is_placeholder and not _must_stay(block, running):
                fixes.append(Fix(FixKind.PLAIN, block.path))
                is_changed = is_changed or _server_id(block) is not None
    yield case.plan.adding(fixes)


def _must_stay(block: Block, running: set[str | None]) -> bool:
    caller = as_text(as_object(block.json.get("caller")).get("tool_id")) or None
    if _server_id(block) in running or caller in running or not block.kind:
        return True
    return block.kind in ("text", "tool_use") and holds_more(block)
