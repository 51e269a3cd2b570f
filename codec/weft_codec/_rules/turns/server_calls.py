"""The calls that the server runs. Theirs is the one rule that looks ahead."""

from weft_codec._api.kinds import SERVER_CALLS, is_programmatic, is_server_result
from weft_codec._draft.nodes import Block, Exchange, blocks_in
from weft_codec._json import as_text
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule

UNPAIRED = Rule(
    "server-call-unpaired",
    "this call never got its result; drop it",
    fix="left out: the conversation moved on without its result",
)


def unpaired(exchanges: list[Exchange], review: Review) -> None:
    """A call may wait for its result while only client results, and the calls that its own code made, follow."""
    answered: set[str] = set()
    abandoned: set[Block] = set()
    moved_on = False
    for exchange in reversed(exchanges):
        moved_on = moved_on or any(block.kind != "tool_result" for block in blocks_in(exchange.sequel))
        said = blocks_in(exchange.turn)
        for block in reversed(said + blocks_in(exchange.sequel)):
            if is_server_result(block.kind):
                answered.add(as_text(block.json.get("tool_use_id")))
            elif (
                block.kind in SERVER_CALLS
                and block.place == "assistant"
                and (id := as_text(block.json.get("id"))) not in answered
            ):
                review.carry.awaits_server |= not moved_on
                if moved_on:
                    abandoned.add(block)
                    review.carry.abandoned.add(id)
        moved_on = moved_on or not all(is_programmatic(block.json) for block in said)
    for message in (message for exchange in exchanges if abandoned for message in exchange.turn):
        message.blocks = [b for b in message.blocks if b not in abandoned or not review.found(UNPAIRED, b.path)]
