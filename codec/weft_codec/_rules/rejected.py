"""The fixes that no rule foresees. `repair` makes one only after the API has named its place."""

import hashlib
import re

from weft_codec._api.kinds import MEDIA, THINKING
from weft_codec._draft.head import Head
from weft_codec._draft.nodes import Block, Exchange, blocks_in, messages_in
from weft_codec._draft.reader import Marker
from weft_codec._json import Object, as_object, as_text, canonical, kind_of, without
from weft_codec._rules.plan import DROP_BLOCK, Fix, FixKind
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule

FILE = Rule("file-rejected", fix="a line of text stands in for the file, which the API rejected", loses=True)
THOUGHT = Rule("thinking-signature-invalid", fix="thinking was left out: the API did not take it back")
STALE = Rule("thinking-prefix-bound", fix="the API was asked to leave out the thinking that is stale")
KEY = Rule("foreign-key", fix="a key that the API does not take was left out", loses=True)

_CONTENT_KEYS = {
    "message": "content",
    "tool": "input_schema",
    "text": "text",
    "tool_use": "input",
    "tool_result": "content",
}
_LABELS = ("id", "index", "name", "cache_control")
"""Keys that never hold content."""
_FILE_KEYS = ("image", "images", "file", "files", "documents", "attachments", "experimental_attachments")
_FAILURE_KEY = re.compile("error|exception|traceback|fail|exit_?code|return_?code|truncated", re.IGNORECASE)
_OUTPUT_KEYS = ("text", "stdout", "stderr")


def digest(block: Block) -> bytes:
    """Of a file or of thinking. A file that was rejected as an image may be sound as a document."""
    source = as_object(block.json.get("source"))
    keys = ("signature", "data", "url", "file_id")
    identity = next(filter(None, (as_text((source or block.json).get(key)) for key in keys)), "")
    text = f"{block.kind} {identity or canonical(block.json)}"
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()[:16]


def unanswered_turn(exchanges: list[Exchange]) -> Exchange | None:
    """The exchange in which the user last spoke, if no reply follows. A prefill is no reply."""
    return next((exchange for exchange in reversed(exchanges) if exchange.sequel), None)


def can_ask_to_drop(settings: Object, review: Review) -> bool:
    """The API takes `block_binding` only with adaptive thinking, and a choice of the caller's holds."""
    thinking = settings.get("thinking")
    if thinking is None:
        return review.target.profile.thinks_by_default
    return kind_of(thinking) == "adaptive" and as_object(thinking).get("block_binding") is None


def in_head(head: Head, review: Review) -> None:
    if review.plan.has_any(FixKind.KEY):
        head.tools = [_without_keys(tool, review) for tool in head.tools]
        head.system = [_without_keys(block, review) for block in head.system]
    has_thinking = not review.carry.kinds.isdisjoint(THINKING)
    if has_thinking and can_ask_to_drop(head.settings, review) and review.applies(DROP_BLOCK, STALE, "thinking"):
        thinking = head.settings.get("thinking") or {"type": "adaptive"}
        head.set(thinking={**thinking, "block_binding": {"prefix_mismatch_behavior": "drop_block"}})


def in_messages(exchanges: list[Exchange], review: Review) -> None:
    if review.plan.has_any(FixKind.KEY):
        for message in messages_in(exchanges):
            message.edit(lambda block: _without_keys(block, review))
            whole = {**message.fields, "content": message.blocks}
            if (kept := _pruned("message", whole, message.path, review)) is not whole:
                message.set_fields(without(kept, "content"))
    if review.plan.has_any(FixKind.THINKING):
        for exchange in exchanges:
            for message in exchange.turn:
                message.edit(lambda block: None if _is_rejected_thinking(block, review) else block)
    if review.plan.has_any(FixKind.FILE, FixKind.UNANSWERED_FILE) and not review.carry.kinds.isdisjoint(MEDIA):
        _replace_files(exchanges, review)


def _is_rejected_thinking(block: Block, review: Review) -> bool:
    return block.kind in THINKING and review.applies(Fix(FixKind.THINKING, digest(block)), THOUGHT, block.path)


def _without_keys(block: Block, review: Review) -> Block:
    if block.inner and (inner := [_without_keys(item, review) for item in block.inner]) != block.inner:
        block = block.holding(inner)
    json = _pruned(block.kind, block.json, block.path, review)
    return block if json is block.json else block.with_json(json)


def in_markers(markers: list[Marker], review: Review) -> list[Marker]:
    """The markers as they are once their blocks have lost the rejected keys. Those blocks have the notes."""
    if not review.plan.has_any(FixKind.KEY):
        return markers
    quiet, kept = Review("repair", review.target, plan=review.plan), []
    for marker in markers:
        json = _without_key(marker.block.kind, {"cache_control": marker.control}, ("cache_control",), "", quiet)
        if json:
            kept.append(Marker(marker.block, json["cache_control"]))
    return kept


def key_fix(kind: str, keys: tuple[str, ...]) -> Fix:
    return Fix(FixKind.KEY, (kind, keys))


def _pruned(kind: str, json: Object, path: str, review: Review) -> Object:
    """The same object, unless a key goes."""
    for key in json:
        if not _tells_the_model_more(kind, json, key):
            json = _without_key(kind, json, (key,), path, review)
    return json


def _tells_the_model_more(kind: str, json: Object, key: str) -> bool:
    """Whether the key may hold a file, a tool's output, the block's only content, or word that a call failed."""
    value = json[key]
    if kind == "tool_result" and not json.get("is_error") and _says_failure(key, value):
        return True
    if key in _LABELS or not (value and isinstance(value, (str, list, dict))):
        return False
    if key in _FILE_KEYS or (kind == "tool_result" and key in _OUTPUT_KEYS):
        return True
    return kind in _CONTENT_KEYS and not json.get(_CONTENT_KEYS[kind])


def _says_failure(key: str, value: object) -> bool:
    if key in ("success", "ok"):
        return value is False
    if key in ("status", "state"):
        return as_text(value).lower() not in ("", "success", "succeeded", "ok", "completed", "done")
    return bool(value and _FAILURE_KEY.search(key))


def _without_key(kind: str, holder: Object, keys: tuple[str, ...], path: str, review: Review) -> Object:
    """`keys` lead from the block to one key of `holder`."""
    key = keys[-1]
    if review.applies(key_fix(kind, keys), KEY, path):
        return without(holder, key)
    inside = holder[key]
    if isinstance(inside, dict) and key not in ("input", "input_schema"):
        for name in inside:
            inside = _without_key(kind, inside, (*keys, name), path, review)
    return holder if inside is holder[key] else {**holder, key: inside}


def _replace_files(exchanges: list[Exchange], review: Review) -> None:
    newest = unanswered_turn(exchanges)

    def replaced(block: Block, kind: FixKind) -> Block:
        if block.inner and (inner := [replaced(item, FixKind.FILE) for item in block.inner]) != block.inner:
            return block.holding(inner)
        if block.kind in MEDIA and review.applies(fix := Fix(kind, digest(block)), FILE, block.path):
            return block.left_out(review.plan.fixes[fix])
        return block

    for exchange in exchanges:
        unanswered = set(blocks_in(exchange.sequel)) if exchange is newest else set()
        for message in exchange.messages:
            message.blocks = [
                replaced(b, FixKind.UNANSWERED_FILE if b in unanswered else FixKind.FILE) for b in message.blocks
            ]
