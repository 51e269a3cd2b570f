"""Where a placeholder may stand, and what else must go with the block that it stands for."""

import attrs

from weft_codec._api.citations import SOURCES
from weft_codec._api.kinds import MEDIA
from weft_codec._draft.nodes import Block, Exchange, blocks_in, walk
from weft_codec._json import as_list, as_object
from weft_codec._rules.plan import Fix, FixKind
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule, on_exchanges


@on_exchanges("tool_use")
def before_calls(exchange: Exchange, review: Review) -> None:
    """The API can reject a reply in which text follows a call."""
    said = blocks_in(exchange.turn)
    if any(block.is_placeholder for block in said):
        _move_before_calls(exchange, [block for block in _after_first_call(said) if block.is_placeholder], review)


TEXT_AFTER_CALL = Rule("text-after-call", fix="moved ahead of the reply's calls", awaits_rejection=True)


@on_exchanges("tool_use")
def text_before_calls(exchange: Exchange, review: Review) -> None:
    if Fix(FixKind.RULE, TEXT_AFTER_CALL.id) in review.plan.fixes:
        late = [block for block in _after_first_call(blocks_in(exchange.turn)) if block.kind == "text"]
        _move_before_calls(exchange, [block for block in late if review.found(TEXT_AFTER_CALL, block.path)], review)


def _after_first_call(said: list[Block]) -> list[Block]:
    return said[next((at for at, block in enumerate(said) if block.kind == "tool_use"), len(said)) :]


def _move_before_calls(exchange: Exchange, late: list[Block], review: Review) -> None:
    if not late:
        return
    first, moving = _after_first_call(blocks_in(exchange.turn))[0], set(late)
    review.carry.unsettled.add(first.serial)
    for message in exchange.turn:
        kept = [block for block in message.blocks if block not in moving]
        at = kept.index(first) if first in kept else None
        message.blocks = kept if at is None else [*kept[:at], *late, *kept[at:]]


@on_exchanges("server_tool_use", "mcp_tool_use")
def inside_result(exchange: Exchange, review: Review) -> None:
    """To the API, any text of the user's means that a server's call which still waits is abandoned."""
    if not review.carry.open_server_calls:
        return
    said = blocks_in(exchange.sequel)
    results, others = [b for b in said if b.kind == "tool_result"], [b for b in said if b.kind != "tool_result"]
    if not all(block.is_placeholder for block in others):
        review.carry.open_server_calls.clear()
    elif results and others:
        inside = [attrs.evolve(placeholder, place="tool_result", serial=-1) for placeholder in others]
        last = results[-1].holding(results[-1].content() + inside)
        emptied = [m for m in exchange.sequel if m.blocks and all(block.is_placeholder for block in m.blocks)]
        for message in exchange.sequel:
            message.blocks = [
                last if block is results[-1] else block for block in message.blocks if not block.is_placeholder
            ]
        exchange.sequel = [message for message in exchange.sequel if message not in emptied]


STALE = Rule("citation-dangling", fix="a citation was left out, since its source or an earlier one is not sent")


@on_exchanges(*SOURCES, *MEDIA)
def citations(exchange: Exchange, review: Review) -> None:
    """An image may have turned out to be a PDF."""
    sources = review.carry.sources
    for message in exchange.messages:
        stripped = {}
        for block in walk(message.blocks):
            sources.keep(block.kind, block.json)
            for kind in block.stands_for:
                sources.lose(kind)
            if sources.has_lost_any and block.place == "assistant":
                stripped[block] = _without_stale(block, review)
        if stripped:
            message.blocks = [stripped.get(block, block) for block in message.blocks]


def _without_stale(block: Block, review: Review) -> Block:
    given = as_list(block.json.get("citations"))
    kept = [citation for citation in given if review.carry.sources.holds(as_object(citation))]
    if kept == given or not review.found(STALE, block.path, needed=True):
        return block
    review.carry.unsettled.add(block.serial)
    return block.with_fields(citations=kept) if kept else block.without("citations")
