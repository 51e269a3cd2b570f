"""A reply that was stored again for each of its calls. Sent so, a call that succeeded would seem to have no result."""

from weft_codec._api.kinds import unmarked
from weft_codec._api.result_matching import ReplyMention, find_copies
from weft_codec._draft.nodes import Block, DraftMessage, Exchange, blocks_in
from weft_codec._json import as_text
from weft_codec._rules.review import Review
from weft_codec._rules.turns.pairing import ID_TWICE, UNANSWERED

COPY = ID_TWICE.but(problem=None, fix="left out: it repeats the reply before it, which gets its results")


def join_copies(exchanges: list[Exchange], review: Review) -> None:
    """Takes the whole transcript, and removes from it each exchange whose reply is only a copy."""
    for exchange in exchanges:
        if len(exchange.turn) > 1 and _is_stored_again(exchange):
            exchange.turn = [exchange.turn[0], *(copy for copy in exchange.turn[1:] if not _leaves_out(copy, review))]
    mentions = list(map(_mention, exchanges))
    for at, original in find_copies(mentions).items():
        copy, home = exchanges[at], exchanges[original]
        if not mentions[at].ends_transcript and _leaves_out(copy.turn[0], review):
            home.sequel, home.is_last = home.sequel + copy.sequel, copy.is_last
            copy.turn, copy.sequel = [], []
    exchanges[:] = [exchange for exchange in exchanges if exchange.messages]


def _is_stored_again(exchange: Exchange) -> bool:
    """Whether the turn is one message of several calls, over and over, and no call is answered twice."""
    calls = set(_ids(exchange.turn[0].given_blocks, "tool_use", "id"))
    answered = _ids(blocks_in(exchange.sequel), "tool_result", "tool_use_id")
    first, *others = ([unmarked(block.json) for block in message.given_blocks] for message in exchange.turn)
    return len(calls) > 1 and all(other == first for other in others) and len(set(answered)) == len(answered)


def _leaves_out(copy: DraftMessage, review: Review) -> bool:
    return review.found(COPY, copy.path, needed=review.will_fix(UNANSWERED))


def _mention(exchange: Exchange) -> ReplyMention:
    said, following = [block for message in exchange.turn for block in message.given_blocks], blocks_in(exchange.sequel)
    calls = _ids(said, "tool_use", "id")
    content = [unmarked(block.json) for block in said] if len(calls) > 1 else None
    answered = _ids(following, "tool_result", "tool_use_id")
    return ReplyMention(content, calls, answered, ends_transcript=exchange.is_last and not following)


def _ids(blocks: list[Block], kind: str, key: str) -> list[str]:
    return [as_text(block.json.get(key)) for block in blocks if block.kind == kind]
