"""Where each kind of block may stand."""

import attrs

from weft_codec._api.kinds import ATTACHMENTS, is_misplaced
from weft_codec._draft.nodes import EDITED, Block, DraftMessage, Exchange, blocks_in
from weft_codec._draft.traits import Trait
from weft_codec._json import as_text
from weft_codec._rules.blocks.calls import NO_CALL, as_blocks
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule, on_blocks, on_blocks_where, on_exchanges
from weft_codec._values.placeholders import is_content, missing_output

UNTYPED = Rule("request-shape", "a block is an object with a type")
NOT_TEXT_IN_PROMPT = Rule("request-shape", "the system prompt holds only text")


@on_blocks_where(lambda place, kind: not kind or (place == "prompt" and kind != "text"))
def malformed(block: Block, review: Review) -> Block:
    review.found(NOT_TEXT_IN_PROMPT if block.kind else UNTYPED, block.path)
    return block


MISPLACED = Rule(
    "block-misplaced",
    "no {kind} block can stand in {place} content; drop it",
    fix="left out, since no {kind} block can stand in {place} content",
    loses=True,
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


def misplaced(block: Block, review: Review) -> Block | None:
    rule = IN_SYSTEM if block.place == "system" else IN_ASSISTANT.get(block.kind, MISPLACED)
    if not review.found(rule, block.path, kind=block.kind, place=block.place):
        return block
    if not is_content(block.kind):
        return None
    review.carry.unsettled.add(block.serial)
    return block.left_out(NO_CALL if block.kind == "tool_result" else "it cannot stand here")


# A result in the wrong message is judged later, once its call has been looked for.
@on_blocks_where(lambda place, kind: is_misplaced(place, kind) and kind != "tool_result")
def wrong_place(block: Block, review: Review) -> Block | None:
    return misplaced(block, review)


NESTED = MISPLACED.but(
    problem="a result cannot stand inside a result; put its content there",
    fix="a result inside a result gave way to its content",
    loses=False,
)


@on_blocks("tool_result")
def result_content(block: Block, review: Review) -> Block:
    """A result holds blocks, and no other result, as it would if a tool returned a whole one."""
    return _unnested(as_blocks(block, review), review)


def _unnested(block: Block, review: Review) -> Block:
    if not block.inner or all(item.kind != "tool_result" for item in block.inner):
        return block
    inner, has_failed = [], False
    for item in block.inner:
        if item.kind == "tool_result" and review.found(NESTED, item.path):
            item = _unnested(as_blocks(item, review), review)
            inner += item.content()
            has_failed = has_failed or bool(item.json.get("is_error"))
        else:
            inner.append(item)
    if inner == block.inner:
        return block
    return (block.with_fields(is_error=True) if has_failed else block).holding(inner)


# What a tool returned is untrusted, and must not speak with the user's authority.
LOOSE_OUTPUT = Rule("tool-output-loose", fix="a tool's output stood beside a result, and was moved into it")
ONLY_ANSWER = LOOSE_OUTPUT.but(fix="a tool's output was sent as the result of the one call that had none")
WHOSE_ANSWER = LOOSE_OUTPUT.but(
    fix=None, refusal="several calls have no result, and this output names none of them; build it with call.result(...)"
)
BARE_OUTPUT = Rule(
    "tool-result-orphan", fix="left out: a tool's output must answer a call, as call.result(...) does", loses=True
)
OUTPUT = ATTACHMENTS | {"text"}


@on_exchanges(Trait.LOOSE_OUTPUT)
def loose_output(exchange: Exchange, review: Review) -> None:
    """Output joins the result before it in its message, or else the first there.

    In a message with no result, it answers the call that has none. If all have one, it joins the nearest result.
    """
    for message in exchange.sequel:
        if not any(block.place == "tool" for block in message.blocks):
            continue
        if any(block.kind == "tool_result" for block in message.blocks):
            _join_results([message], review)
        else:
            _answer_call(message, exchange, review)
    messages = [message for message in exchange.sequel if message.role == "user" and message.blocks]
    if any(block.kind == "tool_result" for block in blocks_in(messages)):
        _join_results(messages, review)
        emptied = {message for message in messages if not (message.blocks or message.fields)}
        exchange.sequel = [message for message in exchange.sequel if message not in emptied]


def _join_results(messages: list[DraftMessage], review: Review) -> None:
    result = next(block for block in blocks_in(messages) if block.kind == "tool_result")
    joining: dict[Block, list[Block]] = {}
    for block in blocks_in(messages):
        if block.kind == "tool_result":
            result = block
        elif block.place == "tool" and review.found(LOOSE_OUTPUT, block.path):
            joining.setdefault(result, []).append(_inside_result(block))
    if not joining:
        return
    for message in messages:
        kept = [block for block in message.blocks if block.place != "tool"]
        message.blocks = [b.holding(b.content() + joining[b]) if b in joining else b for b in kept]


def _answer_call(message: DraftMessage, exchange: Exchange, review: Review) -> None:
    """To leave the output out would be to tell the model that its call had no result."""
    results = (block for block in blocks_in(exchange.sequel) if block.kind == "tool_result")
    answered = {result.json["tool_use_id"] for result in results}
    calls = [b for b in blocks_in(exchange.turn) if b.kind == "tool_use" and b.json["id"] not in answered]
    output = [block for block in message.blocks if block.place == "tool"]
    if calls and review.found(ONLY_ANSWER if len(calls) == 1 else WHOSE_ANSWER, output[0].path):
        json = {"type": "tool_result", "tool_use_id": calls[0].json["id"], "content": []}
        result = Block("tool_result", json, output[0].path, "user", output[0].serial, list(map(_inside_result, output)))
        message.blocks = [result, *(block for block in message.blocks if block.place != "tool")]


def _inside_result(output: Block) -> Block:
    return attrs.evolve(output, place="tool_result", given=EDITED)


@on_blocks_where(lambda place, kind: place == "tool")
def bare_output(block: Block, review: Review) -> Block | None:
    review.carry.has_strays = True
    if not review.found(BARE_OUTPUT, block.path):
        return block
    if block.kind == "text" and not as_text(block.json.get("text")).strip():
        return None
    return attrs.evolve(block.as_placeholder(missing_output("tool output", NO_CALL)), place="user")
