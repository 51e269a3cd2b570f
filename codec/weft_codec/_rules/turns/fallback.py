"""A reply in which one model declined and another took over."""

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


@on_exchanges("fallback")
def declined(exchange: Exchange, review: Review) -> None:
    """The result of a call that goes is then an orphan."""
    said, platform = blocks_in(exchange.turn), review.target.platform
    answered = {as_text(block.json.get("tool_use_id")) for block in said if is_server_result(block.kind)}
    rules = {
        block: DECLINED
        for block in before_handover(said)
        if block.kind in _NOT_KEPT or (block.kind in SERVER_CALLS and as_text(block.json.get("id")) not in answered)
    }
    rules |= {block: ON_CLOUD for block in said if block.kind == "fallback" and platform != "anthropic"}
    for message in exchange.turn:
        message.edit(lambda b: None if b in rules and review.found(rules[b], b.path, platform=platform) else b)
