"""A reply in which one model declined and another took over."""

from itertools import takewhile

from weft_codec._api.kinds import SERVER_CALLS, THINKING, is_server_result
from weft_codec._draft.nodes import Block, Exchange, blocks_in
from weft_codec._json import as_text
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule, on_exchanges

DECLINED = Rule(
    "fallback-declined-blocks",
    "the model that made this block handed over to another; drop it",
    fix="left out: the model that made it handed over to another",
)
ON_CLOUD = DECLINED.but(
    problem="{platform} takes no fallback block; drop it", fix="left out: {platform} takes no fallback block"
)
_NOT_KEPT = THINKING | {"connector_text", "tool_use"}


def before_handover(blocks: list[Block]) -> list[Block]:
    return blocks[: max((at for at, block in enumerate(blocks) if block.kind == "fallback"), default=0)]


def _declined_in(said: list[Block]) -> list[Block]:
    results = {as_text(b.json.get("tool_use_id")): at for at, b in enumerate(said) if is_server_result(b.kind)}
    return [
        block
        for at, block in enumerate(before_handover(said))
        if block.kind in _NOT_KEPT
        or (block.kind in SERVER_CALLS and results.get(as_text(block.json.get("id")), -1) < at)
    ]


@on_exchanges("fallback")
def declined(exchange: Exchange, review: Review) -> None:
    """The result of a call that goes is then an orphan."""
    said, platform = blocks_in(exchange.turn), review.target.platform
    rules = dict.fromkeys(_declined_in(said), DECLINED)
    rules |= {block: ON_CLOUD for block in said if block.kind == "fallback" and platform != "anthropic"}
    for message in exchange.turn:
        message.edit(lambda b: None if b in rules and review.found(rules[b], b.path, platform=platform) else b)


JOINED = DECLINED.but(problem=None, fix="left out: it would disown the earlier turn that this one joins")


@on_exchanges("fallback")
def after_join(exchange: Exchange, review: Review) -> None:
    """Two turns join when nothing is sent between them. The earlier one is history, so the handover goes instead."""
    joined = takewhile(lambda m: m.role == "assistant" or m.only_sets_effort, reversed(review.carry.sent))
    earlier = blocks_in(list(joined)[::-1])
    if earlier and not set(earlier).isdisjoint(_declined_in(earlier + blocks_in(exchange.turn))):
        for message in exchange.turn:
            message.edit(lambda b: None if b.kind == "fallback" and review.found(JOINED, b.path, needed=True) else b)
