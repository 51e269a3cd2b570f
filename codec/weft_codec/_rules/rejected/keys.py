"""A key that the API does not take, and the keys that are never left out."""

import re

from weft_codec._api.kinds import BLOCK_KEYS, blocks_of
from weft_codec._draft.head import Head
from weft_codec._draft.nodes import Block, Exchange, messages_in
from weft_codec._draft.reader import Marker
from weft_codec._json import Object, as_object, as_text, kind_of, without
from weft_codec._rules.plan import Fix, FixKind
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule
from weft_codec._values.borrowed import SCHEMA_KEYS

KEY = Rule("foreign-key", fix="a key that the API does not take was left out", loses=True)
MOVED_MARKER = Rule("foreign-key", fix="the message's cache marker was moved to its last block")
MESSAGE, SYSTEM_MESSAGE = "message", "system message"
"""What stands for a message's type in a fix. A system message takes keys that the others do not."""

NEVER_LEFT_OUT = frozenset(
    {
        # The model would be told something else.
        *("type", "role", "content", "is_error", "source", "input", "input_schema", *SCHEMA_KEYS),
        *("output", "result", "results", "arguments", "args", "function", "tool_calls", "function_call"),
        # The model could do what the caller had ruled out.
        *("strict", "allowed_callers", "allowed_domains", "blocked_domains", "max_uses"),
    }
)
_CONTENT_KEYS = {
    MESSAGE: "content",
    SYSTEM_MESSAGE: "content",
    "custom": "input_schema",
    "text": "text",
    "tool_use": "input",
    "tool_result": "content",
}
_LABELS = ("id", "index", "name", "cache_control", "caller", "toolset_name")
"""Keys that never hold content."""
_FILE_KEYS = ("image", "images", "file", "files", "documents", "attachments", "experimental_attachments")
_FAILURE_KEY = re.compile("error|exception|traceback|fail|exit_?code|return_?code|truncated", re.IGNORECASE)
_OUTPUT_KEYS = ("text", "stdout", "stderr")


def key_fix(holder_type: str, keys: tuple[str, ...]) -> Fix:
    return Fix(FixKind.KEY, (holder_type, keys))


def type_of(block: Block) -> str:
    return (kind_of(block.json) or "custom") if block.kind == "tool" else block.kind


def type_of_message(role: object) -> str:
    return SYSTEM_MESSAGE if role == "system" else MESSAGE


def holds_more(block: Block) -> bool:
    """Whether a text or a call has a key of someone else's that is never left out."""
    others = block.json.keys() - BLOCK_KEYS[block.kind]
    return any(key in NEVER_LEFT_OUT or _tells_the_model_more(block.kind, block.json, key) for key in others)


def in_head(head: Head, review: Review) -> None:
    if review.plan.has_any(FixKind.KEY):
        head.tools = [_without_keys(tool, review) for tool in head.tools]
        head.system = [_without_keys(block, review) for block in head.system]


def in_messages(exchanges: list[Exchange], review: Review) -> None:
    if not review.plan.has_any(FixKind.KEY):
        return
    for message in messages_in(exchanges):
        message.edit(lambda block: _without_keys(block, review))
        whole = {**message.fields, "content": message.blocks}
        if (kept := _pruned(type_of_message(message.role), whole, message.path, review)) is not whole:
            message.set_fields(without(kept, "content"))


def with_moved_markers(body: Object, review: Review) -> Object:
    """Moves a message's rejected cache marker to its last block, before the rules for markers read the body."""
    if not review.plan.has_any(FixKind.KEY):
        return body
    messages = list(body["messages"])
    for at, message in enumerate(map(as_object, messages)):
        blocks, marker = blocks_of(message.get("content")), message.get("cache_control")
        fix = key_fix(type_of_message(message.get("role")), ("cache_control",))
        if marker and blocks and all(blocks) and review.applies(fix, MOVED_MARKER, f"messages[{at}]"):
            content = [*blocks[:-1], {**blocks[-1], "cache_control": marker}]
            messages[at] = {**without(message, "cache_control"), "content": content}
    return {**body, "messages": messages}


def in_markers(markers: list[Marker], review: Review) -> list[Marker]:
    """The markers as they are once their blocks have lost the rejected keys. Those blocks have the notes."""
    if not review.plan.has_any(FixKind.KEY):
        return markers
    quiet, kept = Review("repair", review.target, plan=review.plan), []
    for marker in markers:
        json = _without_key(type_of(marker.block), {"cache_control": marker.control}, ("cache_control",), "", quiet)
        if json:
            kept.append(Marker(marker.block, json["cache_control"]))
    return kept


def _without_keys(block: Block, review: Review) -> Block:
    if block.inner and (inner := [_without_keys(item, review) for item in block.inner]) != block.inner:
        block = block.holding(inner)
    json = _pruned(type_of(block), block.json, block.path, review)
    return block if json is block.json else block.with_json(json)


def _pruned(kind: str, json: Object, path: str, review: Review) -> Object:
    """The object less its rejected keys. If no key goes, it is the very same object."""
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
    """`keys` lead from the block to one key of `holder`, with the type of each object on the way."""
    key = keys[-1]
    if review.applies(key_fix(kind, keys), KEY, path):
        return without(holder, key)
    inside = holder[key]
    if isinstance(inside, dict) and key not in ("input", "input_schema"):
        for name in inside:
            inside = _without_key(kind, inside, (*keys, kind_of(holder[key]), name), path, review)
    return holder if inside is holder[key] else {**holder, key: inside}
