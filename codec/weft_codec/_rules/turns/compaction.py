"""Compaction blocks. An unsigned one may stand anywhere; a signed one replaces the messages that it summarises."""

from weft_codec._api.kinds import is_signed_compaction
from weft_codec._draft.nodes import Block, Exchange, blocks_in
from weft_codec._rules.request.settings import NULL
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule, on_blocks, on_exchanges

EMPTY = Rule("compaction-empty", "a compaction cannot be empty; drop it", fix="an empty compaction was left out")


@on_blocks("compaction")
def empty(block: Block, review: Review) -> Block | None:
    return None if block.json.get("content") == "" and review.found(EMPTY, block.path) else block


@on_blocks("compaction")
def null_seal(block: Block, review: Review) -> Block:
    """The SDK's stream helper leaves this null."""
    is_null = block.json.get("encrypted_content", "") is None
    if is_null and review.found(NULL, block.path, at=f"{block.path}.encrypted_content"):
        return block.without("encrypted_content")
    return block


AMBIGUOUS = Rule(
    "compaction-ambiguous", "a signed compaction cannot go with another; send only the newest", refusal=True
)
MISPLACED = Rule(
    "compaction-misplaced",
    "a signed compaction replaces the messages that it summarises; remove those, and put its message first",
    refusal=True,
)


@on_exchanges("compaction")
def position(exchange: Exchange, review: Review) -> None:
    """Dropping all before it would lose the turns that were kept out of the summary."""
    seen = review.carry.compactions
    for at, block in enumerate(blocks_in(exchange.messages)):
        if block.kind == "compaction" and block.json.get("content"):
            seen.append(is_signed_compaction(block.json))
            if len(seen) > 1 and any(seen):
                review.found(AMBIGUOUS, block.path)
            elif seen[-1] and (at or block.place == "system" or any(m.blocks for m in review.carry.sent)):
                review.found(MISPLACED, block.path)
