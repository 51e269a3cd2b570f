"""The calls that the server runs, and the calls that its code makes."""

from weft_codec._api.kinds import SERVER_CALLS, is_programmatic, is_server_result, server_id
from weft_codec._api.limits import SERVER_ID
from weft_codec._api.names import valid_name
from weft_codec._draft.nodes import Block, Exchange, blocks_in, messages_in
from weft_codec._draft.traits import Trait
from weft_codec._json import Object, as_object, as_text, canonical, without
from weft_codec._rules.blocks.calls import NO_CALL
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule, on_exchanges

ID_PATTERN = Rule(
    "server-id-pattern",
    "a server call's id is 'srvtoolu_' and then letters, digits and '_'",
    fix="the call and its result were sent under a valid id",
)
ORPHAN = Rule(
    "server-result-orphan",
    "no server call before this has its id; drop the result",
    fix="left out: no server call before it has its id",
    loses=True,
)
REPEATED = Rule(
    "server-id-duplicate", "this repeats an earlier block of its turn; drop it", fix="left out: it is an exact repeat"
)


@on_exchanges(*SERVER_CALLS)
def repeats(exchange: Exchange, review: Review) -> None:
    """A result that repeats one goes only with its call."""
    gone: set[Block] = set()
    seen, repeated_ids = set(), set()
    said = blocks_in(exchange.turn)
    ids = [as_text(block.json.get("id")) for block in said if block.kind in SERVER_CALLS]
    if len(set(ids)) == len(ids):
        return
    for block in said:
        if (call_id := server_id(block.json)) is None:
            continue
        is_call, text = block.kind in SERVER_CALLS, canonical(without(block.json, "cache_control"))
        if text in seen and (is_call or call_id in repeated_ids):
            if review.found(REPEATED, block.path, needed=not is_call and bool(gone)):
                gone.add(block)
                repeated_ids.add(call_id)
        seen.add(text)
    for message in exchange.turn:
        message.edit(lambda block: None if block in gone else block)


@on_exchanges(Trait.SERVER_BLOCK)
def ids(exchange: Exchange, review: Review) -> None:
    if not all(is_programmatic(block.json) for block in blocks_in(exchange.turn)):
        review.carry.open_server_calls.clear()
    for message in exchange.messages:
        message.edit(lambda block: _identified(block, review))


def _identified(block: Block, review: Review) -> Block:
    sent_as = review.carry.server_ids
    if block.kind in SERVER_CALLS and block.place == "assistant":
        given = as_text(block.json.get("id"))
        sent_as[given] = given
        review.carry.open_server_calls.add(given)
        if block.kind == "server_tool_use" and review.target.is_claude and not SERVER_ID.fullmatch(given):
            if review.found(ID_PATTERN, block.path, at=f"{block.path}.id"):
                sent_as[given] = "srvtoolu_" + valid_name(given).replace("-", "_")
                return block.with_fields(id=sent_as[given])
    elif is_server_result(block.kind):
        given = as_text(block.json.get("tool_use_id"))
        review.carry.open_server_calls.discard(given)
        if given not in sent_as:
            if review.context.continues_thread or not review.found(ORPHAN, block.path):
                return block
            review.carry.unsettled.add(block.serial)
            return block.left_out(NO_CALL)
        if sent_as[given] != given:
            return block.with_fields(tool_use_id=sent_as[given])
    return block


UNPAIRED = Rule(
    "server-call-unpaired",
    "this call never got its result; drop it",
    fix="left out: the conversation moved on without its result",
    loses=True,
)


def unpaired(exchanges: list[Exchange], review: Review) -> None:
    """This rule looks ahead, so it takes all the exchanges at once.

    A call may wait for its result while only client results, and the calls that its own code made, follow.
    """
    if abandoned := _abandoned(exchanges, review):
        for message in messages_in(exchanges):
            message.edit(lambda block: _without_result(block, review) if block in abandoned else block)


def _without_result(call: Block, review: Review) -> Block:
    return call.left_out("no result was recorded") if review.found(UNPAIRED, call.path) else call


def _abandoned(exchanges: list[Exchange], review: Review) -> set[Block]:
    """The server calls without a result that the conversation has moved on from. It reads from the end."""
    carry = review.carry
    given_ids = {sent: given for given, sent in carry.server_ids.items()}
    answered: set[str] = set()
    abandoned: set[Block] = set()
    moved_on = False
    for exchange in reversed(exchanges):
        moved_on = moved_on or any(block.kind != "tool_result" for block in blocks_in(exchange.sequel))
        for block in reversed(blocks_in(exchange.messages)):
            call_id = as_text(block.json.get("id"))
            if is_server_result(block.kind):
                answered.add(as_text(block.json.get("tool_use_id")))
            elif block.kind in SERVER_CALLS and block.place == "assistant" and call_id not in answered:
                if moved_on:
                    abandoned.add(block)
                    carry.abandoned |= {call_id, given_ids.get(call_id, call_id)}
                else:
                    carry.awaits_server = True
        moved_on = moved_on or not all(_is_from_known_code(block, review) for block in blocks_in(exchange.turn))
    return abandoned


def _is_from_known_code(block: Block, review: Review) -> bool:
    """A call whose code is not in the request loses its caller, and is then the model's own."""
    if not is_programmatic(block.json):
        return False
    source = as_text(block.json["caller"].get("tool_id"))
    return not source or source in review.carry.server_ids or review.context.continues_thread


NO_CALLER = Rule(
    "caller-orphan",
    "no server call before this has that id; drop the caller",
    fix="the caller was removed, since the server call that it names is not sent",
)


@on_exchanges(Trait.CALLER, *SERVER_CALLS)
def callers(exchange: Exchange, review: Review) -> None:
    if review.context.continues_thread:
        return
    for message in exchange.turn:
        message.edit(lambda block: _with_known_caller(block, review))


def _with_known_caller(block: Block, review: Review) -> Block:
    carry, caller = review.carry, as_object(block.json.get("caller"))
    if given := as_text(caller.get("tool_id")):
        source = carry.server_ids.get(given, given)
        if source not in carry.callers and review.found(NO_CALLER, block.path, at=f"{block.path}.caller"):
            carry.unsettled.add(block.serial)
            block = block.without("caller")
        elif source != given:
            block = block.with_fields(caller={**caller, "tool_id": source})
    if block.kind in SERVER_CALLS:
        carry.callers.add(as_text(block.json.get("id")))
    return block


NOT_LAST = Rule(
    "tool-use-not-last",
    "a call of yours cannot precede a server's call and result in its turn; move it after them",
    fix="moved after the server's calls and results",
)


@on_exchanges(*SERVER_CALLS)
def client_calls_last(exchange: Exchange, review: Review) -> None:
    """A call that code made stays: the code is still running."""
    said = blocks_in(exchange.turn)
    results = {as_text(b.json.get("tool_use_id")): at for at, b in enumerate(said) if is_server_result(b.kind)}
    finished = [at for at, b in enumerate(said) if b.kind in SERVER_CALLS and as_text(b.json.get("id")) in results]
    early = (b for b in said[: max(finished, default=0)] if b.kind == "tool_use" and not is_programmatic(b.json))
    moved = [block for block in early if review.found(NOT_LAST, block.path)]
    if moved:
        last, gone = said[max(finished[-1], *results.values())], set(moved)
        review.carry.unsettled |= {block.serial for block in moved}
        for message in exchange.turn:
            kept = [block for block in message.blocks if block not in gone]
            if last in kept:
                after = kept.index(last) + 1
                kept = [*kept[:after], *moved, *kept[after:]]
            message.blocks = kept


NO_CONTAINER = Rule(
    "container-missing",
    "code that is waiting for these results needs its container",
    refusal="code that is waiting for this call's result needs its container; pass container=finish.container",
)


def container(settings: Object, review: Review) -> None:
    if review.carry.awaits_server and not settings.get("container") and not review.context.continues_thread:
        replies = [message for message in review.carry.sent if message.role == "assistant"]
        for block in blocks_in(replies[-1:]):
            if block.kind == "tool_use" and is_programmatic(block.json):
                review.found(NO_CONTAINER, block.path)
                return
