"""Files, thinking and the blocks of a reply that the API would not take."""

import hashlib

from weft_codec._api.kinds import MEDIA, THINKING, is_server_result
from weft_codec._draft.head import Head
from weft_codec._draft.nodes import Block, Exchange, blocks_in
from weft_codec._json import Object, as_object, as_text, canonical, kind_of
from weft_codec._rules.plan import DROP_BLOCK, Fix, FixKind
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule

FILE = Rule("file-rejected", fix="a line of text stands in for the file, which the API rejected", loses=True)
THOUGHT = Rule("thinking-signature-invalid", fix="thinking was left out: the API did not take it back")
STALE = Rule("thinking-prefix-bound", fix="the API was asked to leave out the thinking that is stale")
PLAIN = Rule("plain-form", fix="sent in its plain form, since the API did not take it back", loses=True)
PLAIN_SEARCH = PLAIN.but(id="search-rejected", fix="a line stands in for the search, which the API did not take back")

_PLAIN_KEYS = {
    "text": ("type", "text", "cache_control"),
    "tool_use": ("type", "id", "name", "input", "toolset_name", "cache_control"),
}


def thinking_fix(block: Block) -> Fix:
    identity = as_text(block.json.get("signature") or block.json.get("data")) or canonical(block.json)
    return Fix(FixKind.THINKING, hashlib.sha256(identity.encode(errors="surrogatepass")).digest()[:16])


def unanswered_turn(exchanges: list[Exchange]) -> Exchange | None:
    """The exchange in which the user last spoke, if no reply follows. A prefill is no reply."""
    return next((exchange for exchange in reversed(exchanges) if exchange.sequel), None)


def _can_ask_to_drop(settings: Object, review: Review) -> bool:
    """The API takes `block_binding` only with adaptive thinking, and a choice of the caller's holds."""
    thinking = settings.get("thinking")
    if thinking is None:
        return review.target.profile.thinks_by_default
    return kind_of(thinking) == "adaptive" and as_object(thinking).get("block_binding") is None


def ask_to_drop(head: Head, review: Review) -> None:
    has_thinking = not review.carry.kinds.isdisjoint(THINKING)
    if has_thinking and _can_ask_to_drop(head.settings, review) and review.applies(DROP_BLOCK, STALE, "thinking"):
        thinking = head.settings.get("thinking") or {"type": "adaptive"}
        head.set(thinking={**thinking, "block_binding": {"prefix_mismatch_behavior": "drop_block"}})


def in_replies(exchanges: list[Exchange], review: Review) -> None:
    if not review.plan.has_any(FixKind.THINKING, FixKind.PLAIN):
        return
    for exchange in exchanges:
        # A lesson may meet a request in which its reply is the last message, and so is to be continued.
        final = exchange.turn[-1:] if exchange.is_last and not exchange.sequel else []
        for message in exchange.turn:
            message.edit(lambda block: None if _is_rejected_thinking(block, review) else block)
            if message not in final:
                message.edit(lambda block: _plain(block, review))


def _is_rejected_thinking(block: Block, review: Review) -> bool:
    return block.kind in THINKING and review.applies(thinking_fix(block), THOUGHT, block.path)


def _plain(block: Block, review: Review) -> Block | None:
    if (fix := Fix(FixKind.PLAIN, block.path)) not in review.plan.fixes or (plain := _plain_form(block)) is block:
        return block
    is_search = block.kind == "web_search_tool_result" or (block.json.get("name") == "web_search" and bool(plain))
    rule = PLAIN_SEARCH if is_search and block.kind != "tool_use" else PLAIN
    return plain if review.applies(fix, rule, block.path) else block


def _plain_form(block: Block) -> Block | None:
    if block.kind in _PLAIN_KEYS:
        others = [key for key in block.json if key not in _PLAIN_KEYS[block.kind]]
        return block.without(*others) if others else block
    if block.kind == "compaction":
        summary = as_text(block.json.get("content"))
        return block.as_kind({"type": "text", "text": summary}) if summary.strip() else None
    if block.kind in THINKING:
        return None
    if is_server_result(block.kind):
        return block.as_line(f"({block.kind.replace('_', ' ')} left out: the API did not take it back)")
    return block.left_out("the API did not take it back")


def files(exchanges: list[Exchange], review: Review) -> None:
    if not review.plan.has_any(FixKind.FILE, FixKind.UNANSWERED_FILE):
        return
    newest = unanswered_turn(exchanges)
    unanswered = set(blocks_in(newest.sequel)) if newest else set()

    def replaced(block: Block) -> Block:
        if block.inner and (inner := list(map(replaced, block.inner))) != block.inner:
            return block.holding(inner)
        if block.kind not in MEDIA:
            return block
        fix = Fix(FixKind.UNANSWERED_FILE, block.path)
        if fix not in review.plan.fixes and block not in unanswered:
            fix = Fix(FixKind.FILE, block.path)
        return block.left_out(review.plan.fixes[fix]) if review.applies(fix, FILE, block.path) else block

    for exchange in exchanges:
        for message in exchange.messages:
            message.edit(replaced)
