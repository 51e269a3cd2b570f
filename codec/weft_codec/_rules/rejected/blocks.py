"""Files, thinking and the blocks of a reply that the API would not take."""

from weft_codec._api.kinds import THINKING, is_server_result
from weft_codec._draft.head import Head
from weft_codec._draft.nodes import Block, Exchange
from weft_codec._json import Object, as_object, as_text, kind_of
from weft_codec._rules.plan import DROP_BLOCK, Fix, FixKind
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule

FILE = Rule("file-rejected", fix="a placeholder stands in for the file, which the API rejected", loses=True)
THOUGHT = Rule("thinking-signature-invalid", fix="thinking was left out: the API did not take it back")
STALE = Rule("thinking-prefix-bound", fix="the API was asked to leave out the thinking that is stale")
PLAIN = Rule("plain-form", fix="sent in its plain form, since the API did not take it back", loses=True)
PLAIN_SEARCH = PLAIN.but(
    id="search-rejected", fix="a placeholder stands in for the search, which the API did not take back"
)

_PLAIN_KEYS = {
    "text": ("type", "text", "cache_control"),
    "tool_use": ("type", "id", "name", "input", "toolset_name", "cache_control"),
}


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
        for message in exchange.messages:
            message.edit(lambda block: None if _is_rejected_thinking(block, review) else _plain(block, review))


def _is_rejected_thinking(block: Block, review: Review) -> bool:
    return review.applies(Fix(FixKind.THINKING, block.path), THOUGHT, block.path)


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
        return block.as_placeholder(f"({block.kind.replace('_', ' ')} left out: the API did not take it back)")
    return block.left_out("the API did not take it back")


def files(exchanges: list[Exchange], review: Review) -> None:
    if not review.plan.has_any(FixKind.FILE):
        return

    def replaced(block: Block) -> Block:
        if block.inner and (inner := list(map(replaced, block.inner))) != block.inner:
            return block.holding(inner)
        fix = Fix(FixKind.FILE, block.path)
        return block.left_out(review.plan.fixes[fix]) if review.applies(fix, FILE, block.path) else block

    for exchange in exchanges:
        for message in exchange.messages:
            message.edit(replaced)
