"""Where each kind of block may stand."""

from weft_codec._api.kinds import ATTACHMENTS, is_misplaced
from weft_codec._draft.nodes import Block, Exchange, text_block
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule, on_blocks, on_exchanges

UNTYPED = Rule("request-shape", "a block is an object with a type")
NOT_TEXT_IN_PROMPT = Rule("request-shape", "the system prompt holds only text")


@on_blocks(where=lambda place, kind: not kind or (place == "prompt" and kind != "text"))
def malformed(block: Block, review: Review) -> Block:
    review.found(NOT_TEXT_IN_PROMPT if block.kind else UNTYPED, block.path)
    return block


MISPLACED = Rule(
    "block-misplaced",
    "no {kind} block can stand in {place} content; drop it",
    fix="left out, since no {kind} block can stand in {place} content",
)
IN_ASSISTANT = {
    "image": MISPLACED.but(id="assistant-image"),
    "document": MISPLACED.but(id="assistant-document", severity="by version"),
}
IN_SYSTEM = MISPLACED.but(
    id="system-role-content",
    fix=None,
    refusal="a system message cannot hold a {kind} block; move it to a message of another role",
)


def _misplaced(block: Block, review: Review) -> Block | None:
    rule = IN_SYSTEM if block.place == "system" else IN_ASSISTANT.get(block.kind, MISPLACED)
    return None if review.found(rule, block.path, kind=block.kind, place=block.place) else block


misplaced_in_message = on_blocks(where=lambda place, kind: place != "tool_result" and is_misplaced(place, kind))(
    _misplaced
)
misplaced_in_result = on_blocks(where=lambda place, kind: place == "tool_result" and is_misplaced(place, kind))(
    _misplaced
)

# What a tool returned is untrusted, and must not speak with the user's authority.
LOOSE_OUTPUT = Rule("tool-output-loose", fix="a tool's output stood beside a result, and was moved into it")
BARE_OUTPUT = Rule("tool-result-orphan", fix="left out: a tool's output must answer a call, as call.result(...) does")
OUTPUT = ATTACHMENTS | {"text"}


@on_exchanges("tool")
def loose_output(exchange: Exchange, review: Review) -> None:
    """Output in a tool message joins the result before it, or else the first."""
    for message in exchange.sequel:
        results = [block for block in message.blocks if block.kind == "tool_result"]
        joining: dict[Block, list[Block]] = {}
        for block in message.blocks if results else ():
            if block.kind == "tool_result":
                results[0] = block
            elif block.place == "tool" and review.found(LOOSE_OUTPUT, block.path):
                joining.setdefault(results[0], []).append(
                    Block(block.kind, block.json, block.path, "tool_result", block.serial, block.inner)
                )
        if joining:
            kept = [block for block in message.blocks if block.place != "tool"]
            message.blocks = [_joined(block, joining[block]) if block in joining else block for block in kept]


def _joined(result: Block, output: list[Block]) -> Block:
    own = (
        result.inner
        if result.inner is not None
        else [text_block(result.json["content"][0]["text"], result.path, "tool_result")]
    )
    return result.holding(own + output)


@on_blocks(where=lambda place, kind: place == "tool")
def bare_output(block: Block, review: Review) -> Block | None:
    return None if review.found(BARE_OUTPUT, block.path) else block
