"""Runs the stages of `_rules/order.py`."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import TypeAlias, TypeVar

from weft_codec._api.kinds import CONTAINERS, SERVER_CALLS
from weft_codec._draft.head import Head
from weft_codec._draft.nodes import Block, DraftMessage, Exchange
from weft_codec._rules import order
from weft_codec._rules.order import Stage
from weft_codec._rules.review import Review
from weft_codec._rules.rule import BlockCheck, ExchangeCheck, on_blocks
from weft_codec._rules.turns.system import hoist_leading

T = TypeVar("T")
_Ranked: TypeAlias = list[tuple[int, Callable[[Block, Review], Block | None]]]


def run(checks: Iterable[Callable[[T, Review], None]], stage: Stage, subject: T, review: Review) -> None:
    for rank, check in enumerate(checks, stage):
        review.rank = rank
        check(subject, review)


def check_prompt(head: Head, messages: list[DraftMessage], review: Review) -> list[DraftMessage]:
    """The system prompt and the tools. Gives the messages that did not join the prompt."""
    review.rank = Stage.LEADING
    messages = hoist_leading(head, messages, review)
    head.system = _blocks(head.system, review, Stage.PROMPT)
    run(order.TOOLS, Stage.TOOLS, head, review)
    return messages


def check_exchanges(exchanges: list[Exchange], review: Review, *, moves_results: bool) -> None:
    """Adds their messages, as they are to be sent, to `review.carry`. To move results, it needs all the exchanges."""
    # A turn that a token resumes must go back as the API wrote it, so the checks pass it by.
    history, resumed = exchanges, []
    if review.context.resumes_turn and exchanges and exchanges[-1].is_last and not exchanges[-1].sequel:
        history, resumed = exchanges[:-1], exchanges[-1:]
    _fold(order.MESSAGES, Stage.MESSAGES, history, review)
    _each_block(history, review, Stage.BLOCKS)
    run(order.REJECTED, Stage.REJECTED, history, review)
    _fold(order.HANDOVERS, Stage.HANDOVERS, history, review)
    if moves_results:
        run(order.HOMING, Stage.HOMING, history, review)
    _fold(order.PAIRING, Stage.PAIRING, history, review)
    if not review.carry.kinds.isdisjoint(SERVER_CALLS):
        run([order.LOOK_AHEAD], Stage.LOOK_AHEAD, exchanges, review)
    _fold(order.TURNS, Stage.TURNS, history, review, finishes=True)
    if resumed:
        _each_block(resumed, review, Stage.RESUMED)
        _fold(order.RESUMED_TURN, Stage.RESUMED, resumed, review, finishes=True)


def _each_block(exchanges: list[Exchange], review: Review, stage: Stage) -> None:
    for exchange in exchanges:
        for message in exchange.messages:
            message.blocks = _blocks(message.blocks, review, stage)


def _fold(
    checks: Iterable[ExchangeCheck], stage: Stage, exchanges: list[Exchange], review: Review, *, finishes: bool = False
) -> None:
    kinds = review.carry.kinds
    due = [(rank, check.run) for rank, check in enumerate(checks, stage) if check.is_due(kinds)]
    for exchange in exchanges:
        for rank, check in due:
            review.rank = rank
            check(exchange, review)
        if finishes:
            review.carry.sent += exchange.messages


def _blocks(blocks: list[Block], review: Review, stage: Stage) -> list[Block]:
    result = []
    for block in blocks:
        checked = _block(block, review, stage, _checks_for(stage, block.place, block.kind))
        if checked is not None:
            result.append(checked)
    return result


def _block(block: Block, review: Review, stage: Stage, checks: _Ranked) -> Block | None:
    for rank, check in checks:
        review.rank = rank
        checked = check(block, review)
        if checked is None:
            return None
        if checked is not block and checked.kind != block.kind:
            # A file became text, or a file of the other kind. The later checks are those of what it is now.
            later = [(at, run) for at, run in _checks_for(stage, checked.place, checked.kind) if at > rank]
            return _block(checked, review, stage, later)
        block = checked
    return block


@on_blocks(*CONTAINERS)
def _inside(block: Block, review: Review) -> Block:
    if not block.inner or (inner := _blocks(block.inner, review, Stage.BLOCKS)) == block.inner:
        return block
    return block.holding(inner)


@lru_cache(maxsize=256)
def _checks_for(stage: Stage, place: str, kind: str) -> _Ranked:
    checks: tuple[BlockCheck, ...] = (*order.BLOCKS_BEFORE_INSIDE, _inside, *order.BLOCKS)
    if stage is Stage.RESUMED:
        checks = order.RESUMED_BLOCKS
    return [(rank, check.run) for rank, check in enumerate(checks, stage) if check.applies(place, kind)]
