"""Results that do not follow their calls. Each goes to its call, since the model must learn what a tool did."""

from collections.abc import Iterator

import attrs

from weft_codec._api.kinds import ATTACHMENTS, is_running
from weft_codec._api.result_matching import CallMention, ResultMention, match_results
from weft_codec._draft.nodes import Block, Exchange, blocks_in
from weft_codec._json import as_text
from weft_codec._rules.blocks import placement
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule, on_exchanges
from weft_codec._rules.turns.further_results import REPEATED, what_it_says
from weft_codec._rules.turns.messages import SKIPPED, is_malformed
from weft_codec._rules.turns.pairing import ORPHAN, UNANSWERED

MOVED = Rule("tool-result-misplaced", fix="moved to the turn after its call")
_CAUSED = (UNANSWERED, ORPHAN, REPEATED, placement.MISPLACED)
"""The faults that a misplaced result shows up as."""
NOTHING_LEFT = Rule(
    "tool-result-orphan",
    refusal="the last turn ends in tool output that answers no call; put its call back, or add a user's message",
)


def send_home(exchanges: list[Exchange], review: Review) -> None:
    """Takes the whole transcript, since a result may stand any distance from its call."""
    mentions = list(_mentions(exchanges, review))
    match_results(mentions, what_it_says)
    results = [mention for mention in mentions if isinstance(mention, ResultMention)]
    for result in results:
        block = result.source
        if result.is_repeat:
            exchanges[result.exchange].repeats.append(block)
        if result.is_repeat and block.place == "system":
            # To leave it there would have the request refused, though the model gets all that it says.
            if review.found(REPEATED, block.path, needed=review.will_fix(placement.IN_SYSTEM)):
                exchanges[result.exchange].departures.append(block)
        if result.home is None or (result.home == result.exchange and block.place == "user"):
            continue
        needed = any(map(review.will_fix, _CAUSED))
        if not review.found(MOVED, block.path, needed=needed):
            review.carry.unmoved.add(result.id)
        else:
            home = exchanges[result.home]
            exchanges[result.exchange].departures.append(block)
            home.arrivals.append(attrs.evolve(block, place="user"))
            end_of_turn = max((said.serial for said in blocks_in(home.turn)), default=block.serial)
            review.carry.first_move = min(review.carry.first_move, block.serial, end_of_turn)
    for exchange in exchanges:
        if exchange.departures:
            _take_out_departures(exchange, review)
    _refuse_ending_in_orphan(exchanges, {result.source for result in results if result.home is None}, review)


def _mentions(exchanges: list[Exchange], review: Review) -> Iterator[CallMention | ResultMention[Block]]:
    for number, exchange in enumerate(exchanges):
        # The server holds the calls that the first turn of a continued thread answers.
        if review.context.continues_thread and not exchange.turn:
            continue
        ends_transcript = exchange.is_last and not blocks_in(exchange.sequel)
        for block in blocks_in(exchange.messages):
            if block.kind == "tool_use" and block.place == "assistant":
                yield CallMention(as_text(block.json.get("id")), number, ends_transcript)
            elif block.kind == "tool_result" and block.place != "elsewhere":
                yield ResultMention(as_text(block.json.get("tool_use_id")), number, is_running(block.json), block)


def _take_out_departures(exchange: Exchange, review: Review) -> None:
    gone, emptied = set(exchange.departures), set()
    for message in exchange.messages:
        if gone.isdisjoint(message.blocks):
            continue
        message.blocks = [block for block in message.blocks if block not in gone]
        if not message.blocks and message.role == "user" and not is_malformed(message):
            emptied.add(message)
            if message.fields:
                review.found(SKIPPED, message.path, needed=True)
    exchange.sequel = [message for message in exchange.sequel if message not in emptied]


def _refuse_ending_in_orphan(exchanges: list[Exchange], homeless: set[Block], review: Review) -> None:
    """A loop that forgets to store its replies sends this. The model would get the same request, and act again."""
    last = next((e for e in reversed(exchanges) if e.sequel or e.arrivals or e.departures), None)
    if last is None or last.arrivals or last.departures:
        return
    said = [block for block in blocks_in(last.sequel) if block.place != "system"]
    if any(block.kind == "tool_result" and block not in homeless for block in said):
        return
    given = [block for message in last.sequel for block in message.given_blocks]
    output = [block for block in given if block.kind == "tool_result" or block.place == "tool"]
    # Blank output and an exact repeat are left out without a placeholder, so they matter only if nothing else is sent.
    lost = {block.serial for block in said} - {block.serial for block in last.repeats}
    orphans = [block for block in output if block.serial in lost]
    is_all = bool(output) and homeless.issuperset(said)
    if is_all or (orphans and not _user_goes_on(last, orphans[-1]) and not _is_answered(last, exchanges[-1])):
        review.found(NOTHING_LEFT, (orphans or output)[0].path)
        last.is_refused = True


def _is_answered(exchange: Exchange, final: Exchange) -> bool:
    """Whether a reply follows that is no mere prefill."""
    has_calls = any(block.kind == "tool_use" for block in blocks_in(final.turn))
    return final is not exchange and (has_calls or any(message.paused for message in final.turn))


def _user_goes_on(exchange: Exchange, orphan: Block) -> bool:
    """A file in the orphan's own message does not show it, since that may be the tool's screenshot."""
    for message in exchange.sequel:
        later = [b for b in message.blocks if b.serial > orphan.serial and b.place == "user"]
        if any(not block.is_placeholder and as_text(block.json.get("text")).strip() for block in later):
            return True
        if any(block.kind in ATTACHMENTS for block in later) and message.given_blocks[0].serial > orphan.serial:
            return True
    return False


@on_exchanges("tool_result")
def outside_user_turn(exchange: Exchange, review: Review) -> None:
    """What `send_home` leaves in a reply or in a system message has no call."""
    for message in exchange.messages:
        if message.role in ("assistant", "system") and any(block.kind == "tool_result" for block in message.blocks):
            review.carry.has_strays = True
            message.edit(lambda block: _outside(block, exchange, review))


def _outside(block: Block, exchange: Exchange, review: Review) -> Block | None:
    if block.kind != "tool_result" or as_text(block.json.get("tool_use_id")) in review.carry.unmoved:
        return block
    sent = placement.misplaced(block, review)
    return None if sent is not block and block in exchange.repeats else sent
