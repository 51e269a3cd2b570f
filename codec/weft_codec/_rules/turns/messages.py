"""Messages that are malformed or have nothing to send, and the whitespace in a reply."""

from itertools import groupby, pairwise

from weft_codec._api.kinds import THINKING
from weft_codec._draft.nodes import EDITED, Block, DraftMessage, Exchange, blocks_in, text_block
from weft_codec._draft.traits import Trait
from weft_codec._json import as_object, as_text
from weft_codec._rules.blocks.foreign import OPENAI
from weft_codec._rules.blocks.text import TOLERATED_WHITESPACE, WHITESPACE
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule, on_exchanges
from weft_codec._values.openai_shape import is_openai_message

EMPTY_MESSAGE = "(empty message)"

ROLE = Rule("request-shape", "a message is an object whose role is 'user', 'assistant' or 'system'")
CONTENT = Rule("request-shape", "must be a string or a list of blocks")


def is_malformed(message: DraftMessage) -> bool:
    """No rule touches such a message. One whose content is null is only empty."""
    if message.role not in ("user", "assistant", "system"):
        return True
    content = as_object(message.given).get("content")
    return is_openai_message(message.fields) or not isinstance(content, (str, list, type(None)))


def _has_null_content(message: DraftMessage) -> bool:
    return message.given is not EDITED and message.given.get("content") is None and message.role != "system"


@on_exchanges(Trait.MALFORMED_MESSAGE)
def malformed(exchange: Exchange, review: Review) -> None:
    for message in exchange.messages:
        if message.fields and is_openai_message({"role": message.role, **message.fields}):
            continue
        if message.role not in ("user", "assistant", "system"):
            review.found(OPENAI if message.role in ("tool", "function", "developer") else ROLE, message.path)
        elif is_malformed(message) or _has_null_content(message):
            review.found(CONTENT, f"{message.path}.content")


FILLED = Rule(
    "message-empty",
    "a message cannot be empty; drop it, or give it some text",
    fix=f"a message with nothing to send was sent as {EMPTY_MESSAGE!r}",
    always=True,
)
FILLED_ANYWAY = FILLED.unlinted()
SKIPPED = FILLED.but(fix="a message with nothing to send was skipped")


def fill(message: DraftMessage, review: Review, rule: Rule = FILLED_ANYWAY, *, needed: bool = True) -> None:
    if review.found(rule, message.path, needed=needed):
        message.blocks = [text_block(EMPTY_MESSAGE, message.path, message.role)]


def _is_emptied(message: DraftMessage) -> bool:
    """Whether a repair left it with nothing."""
    return bool(message.given_blocks) or message.given is EDITED


def _fixes_empty(message: DraftMessage, review: Review) -> bool:
    return review.will_fix(FILLED) or (_has_null_content(message) and review.will_fix(CONTENT))


@on_exchanges()
def empty_user(exchange: Exchange, review: Review) -> None:
    for message in exchange.sequel:
        if not message.blocks and message.role == "user" and not is_malformed(message):
            rule = FILLED_ANYWAY if _has_null_content(message) else FILLED
            fill(message, review, rule, needed=_is_emptied(message) or _fixes_empty(message, review))


@on_exchanges()
def other_empty(exchange: Exchange, review: Review) -> None:
    if not all(message.blocks for message in exchange.messages):
        _part_results_from_text(exchange, review)
        skipped = {m for m in exchange.messages if not m.blocks and _is_skipped(m, exchange, review)}
        exchange.turn = [message for message in exchange.turn if message not in skipped]
        exchange.sequel = [message for message in exchange.sequel if message not in skipped]


def _part_results_from_text(exchange: Exchange, review: Review) -> None:
    """A running call's next result may follow an empty turn. Skipping that would put it behind what the user said."""
    before, after = blocks_in(review.carry.sent[-1:]), blocks_in(exchange.sequel)
    if (
        after
        and after[0].kind == "tool_result"
        and before
        and before[-1].kind != "tool_result"
        and not blocks_in(exchange.turn)
    ):
        fill_reply(exchange.turn[0], review)


def fill_reply(message: DraftMessage, review: Review) -> None:
    """Gives a placeholder to an empty reply that would otherwise be skipped."""
    fill(message, review, FILLED_ANYWAY.but(always=False), needed=_is_emptied(message) or _fixes_empty(message, review))


def _is_skipped(message: DraftMessage, exchange: Exchange, review: Review) -> bool:
    if message.role == "user" or message.only_sets_effort or is_malformed(message):
        return False
    # The API takes an empty assistant message at the very end, as a prefill.
    is_prefill = exchange.is_last and not exchange.sequel and message is exchange.turn[-1] and not message.given_blocks
    is_null = _has_null_content(message)
    is_accepted = is_prefill and review.target.profile.prefill and not is_null
    needed = not is_accepted and (_is_emptied(message) or _fixes_empty(message, review))
    return review.found(SKIPPED.unlinted() if is_prefill or is_null else SKIPPED, message.path, needed=needed)


# Recordings show whitespace accepted beside the model's other blocks.
JOINED = TOLERATED_WHITESPACE.but(fix="blank text was joined to the text beside it", always=False)
SIGNED_WHITESPACE = TOLERATED_WHITESPACE.but(fix=None)


def is_whitespace(block: Block) -> bool:
    return block.kind == "text" and as_text(block.json.get("text")).isspace()


@on_exchanges("text")
def whitespace(exchange: Exchange, review: Review) -> None:
    if any(map(is_whitespace, blocks := blocks_in(exchange.turn))):
        is_all = all(map(is_whitespace, blocks))
        for message in exchange.turn:
            settle_whitespace(message, review, WHITESPACE if is_all else TOLERATED_WHITESPACE)


def settle_whitespace(message: DraftMessage, review: Review, dropped: Rule = TOLERATED_WHITESPACE) -> None:
    # What stands before signed thinking is part of what it signed, so it stays as the API wrote it.
    signed = max((at + 1 for at, block in enumerate(message.blocks) if block.kind in THINKING), default=0)
    result = message.blocks[:signed]
    for block in filter(is_whitespace, result):
        review.found(SIGNED_WHITESPACE, block.path)
    runs = [list(run) for _, run in groupby(message.blocks[signed:], is_whitespace)]
    for run, following in pairwise([*runs, []]):
        if not is_whitespace(run[0]):
            result += run
            continue
        text_before = bool(result) and result[-1].kind == "text"
        text_after = bool(following) and following[0].kind == "text"
        joins = (text_before or text_after) and review.mode != "off"
        space = "".join(block.json["text"] for block in run)
        fixed = [review.found(JOINED if joins else dropped, block.path) for block in run]
        if not all(fixed):
            result += run
        elif joins and text_before:
            result[-1] = result[-1].with_fields(text=result[-1].json["text"] + space)
        elif joins:
            following[0] = following[0].with_fields(text=space + following[0].json["text"])
    message.blocks = result
