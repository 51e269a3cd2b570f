"""What other libraries and other vendors leave in a history."""

from collections.abc import Mapping, Set
from contextlib import suppress

from weft_codec._api.kinds import BLOCK_KEYS, is_custom
from weft_codec._api.names import renamed
from weft_codec._api.to_wire import to_block
from weft_codec._draft.head import Head
from weft_codec._draft.nodes import Block, DraftMessage, Exchange, text_block
from weft_codec._draft.traits import Trait
from weft_codec._errors import EncodeError, LoadError
from weft_codec._json import Object, as_object, as_text, step, without
from weft_codec._rules.request.settings import NULL
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule, on_blocks, on_blocks_where, on_exchanges
from weft_codec._values.borrowed import FOREIGN_TOOL_KEYS, SCHEMA_KEYS, misnamed_schema
from weft_codec._values.openai_files import INPUT_FILES, is_held_by_openai, read_file, read_image, read_input, text_at
from weft_codec._values.openai_shape import FROM_OPENAI, OPENAI_PARTS, is_openai_message
from weft_codec._values.placeholders import author
from weft_codec._values.results import from_foreign_block

DELTA = Rule("foreign-block", "a stream's delta is no block; drop it", fix="a stream's delta was not sent", loses=True)
REASONING = DELTA.but(
    problem="this is another vendor's reasoning; drop it", fix="another vendor's reasoning was not sent"
)
OPENAI = Rule("foreign-block", FROM_OPENAI, refusal=True)
TRANSLATED = OPENAI.but(refusal=False, fix="translated from the OpenAI format")

_REASONING = frozenset({"reasoning_text", "summary_text"})
_TEXT_KEYS = {"input_text": "text", "output_text": "text", "refusal": "refusal"}
"""OpenAI's kinds of text part, each with the key of its text."""
_FOREIGN_KINDS = OPENAI_PARTS | INPUT_FILES | _REASONING | set(_TEXT_KEYS)


@on_blocks_where(lambda place, kind: kind in _FOREIGN_KINDS or kind.endswith("_delta"))
def block_kind(block: Block, review: Review) -> Block | None:
    if block.kind.endswith("_delta") or block.kind in _REASONING:
        return None if review.found(REASONING if block.kind in _REASONING else DELTA, block.path) else block
    json = _translated(block)
    if not review.found(OPENAI if json is None else TRANSLATED, block.path) or json is None:
        return block
    return _in_its_place(json, block, review)


def _in_its_place(json: Object, block: Block, review: Review) -> Block:
    review.carry.kinds.add(json["type"])
    if "cache_control" in block.json:
        json["cache_control"] = block.json["cache_control"]
    return block.as_kind(json)


CONVERTED = Rule("foreign-block", "the API takes no such block; convert it", fix="sent as text or as a file")
_TOOL_OUTPUT_KINDS = ("json", "image", "audio", "resource", "resource_link")


@on_blocks_where(lambda place, kind: kind in _TOOL_OUTPUT_KINDS and place in ("user", "tool_result"))
def tool_output(block: Block, review: Review) -> Block:
    """JSON and MCP's content, as an app leaves them when it hands a tool's output straight to the SDK."""
    if "source" not in block.json:
        with suppress(EncodeError):
            part = from_foreign_block(without(block.json, "cache_control"), block.path)
            if part is not None and review.found(CONVERTED, block.path):
                return _in_its_place(to_block(part), block, review)
    return block


def _translated(block: Block) -> Object | None:
    """None for a part that is malformed, or that Claude has no block for."""
    inside = block.json.get(block.kind)
    with suppress(LoadError):
        if block.kind in _TEXT_KEYS:
            return {"type": "text", "text": text_at(block.json, _TEXT_KEYS[block.kind], block.path)}
        if block.kind == "image_url":
            return to_block(read_image({"url": inside} if isinstance(inside, str) else as_object(inside), block.path))
        if block.kind == "file" and not is_held_by_openai(part := read_file(as_object(inside), block.path)):
            return to_block(part)
        if block.kind in INPUT_FILES and not is_held_by_openai(part := read_input(block.json, block.path)):
            return to_block(part)
    return None


KEY = Rule(
    "foreign-key", "this key is another library's; drop it", fix="another library's key was left out", loses=True
)
REPLY_KEY = Rule(
    "foreign-key", "this key belongs to a reply, and not to a message; drop it", fix="a reply's own key was left out"
)
UNKNOWN_KEY = Rule("foreign-key", "the API is not known to take this key", "warning")
REFUSAL = Rule("foreign-key", "OpenAI's refusal is the reply's text; put it in the content", fix="sent as text")
NAME = REFUSAL.but(problem="the API takes no name; put it in the content")

_FOREIGN_KEYS = {
    "text": dict.fromkeys(("id", "index", "parsed_output", "annotations", "logprobs"), KEY),
    "tool_use": dict.fromkeys(("text", "partial_json", "index"), KEY),
}
OWN_MESSAGE_KEYS = frozenset({"role", "content", "clear_at", "output_config"})
_MESSAGE_KEYS = {
    **dict.fromkeys(("name", "tool_calls", "function_call", "provider_specific_fields"), KEY),
    **dict.fromkeys(("refusal", "annotations", "audio", "parsed"), KEY),
    **dict.fromkeys(("id", "type", "model", "usage", "stop_reason", "stop_sequence", "stop_details"), REPLY_KEY),
    **dict.fromkeys(("container", "context_management", "diagnostics", "input_transformations"), REPLY_KEY),
}
# Compatible servers want their own reasoning back.
_MESSAGE_KEYS_FOR_CLAUDE = _MESSAGE_KEYS | dict.fromkeys(("reasoning_content", "reasoning_details"), KEY)


def _unwanted(json: Object, own: Set[str], foreign: Mapping[str, Rule], path: str, review: Review) -> list[str]:
    """An unknown key may be the API's own new one, so it stays."""
    others = [key for key in json if key not in own]
    return [key for key in others if review.found(foreign.get(key, UNKNOWN_KEY), step(path, key))]


@on_blocks(*BLOCK_KEYS)
def block_keys(block: Block, review: Review) -> Block:
    if (own := BLOCK_KEYS[block.kind]).issuperset(block.json):
        return block
    keys = _unwanted(block.json, own, _FOREIGN_KEYS.get(block.kind, {}), block.path, review)
    return block.without(*keys) if keys else block


@on_exchanges(Trait.MESSAGE_FIELDS)
def message_keys(exchange: Exchange, review: Review) -> None:
    foreign = _MESSAGE_KEYS_FOR_CLAUDE if review.target.is_claude else _MESSAGE_KEYS
    for message in exchange.messages:
        if not message.fields:
            continue
        if is_openai_message({"role": message.role, **message.fields}):
            review.found(OPENAI, message.path)
            continue
        refusal, rules = as_text(message.fields.get("refusal")), dict(foreign)
        name = as_text(message.fields.get("name")) if message.role == "user" and not message.is_from_tools else ""
        if refusal:
            rules["refusal"] = REFUSAL
        if name:
            rules["name"] = NAME
        keys = _unwanted(message.fields, OWN_MESSAGE_KEYS, rules, message.path, review)
        if refusal and "refusal" in keys:
            message.blocks = [*message.blocks, text_block(refusal, f"{message.path}.refusal", message.role)]
        if name and "name" in keys:
            _name_the_author(message, name)
        if keys:
            message.set_fields(without(message.fields, *keys))


def _name_the_author(message: DraftMessage, name: str) -> None:
    """Results must lead their message, so the name stands after them."""
    at = max((at + 1 for at, block in enumerate(message.blocks) if block.kind == "tool_result"), default=0)
    text = text_block(author(name), f"{message.path}.name", message.role)
    message.blocks = [*message.blocks[:at], text, *message.blocks[at:]]


SCHEMA_KEY = Rule("foreign-key", "a tool's schema goes under 'input_schema'", fix="sent as the tool's input_schema")
UNKNOWN_SCHEMA_KEY = SCHEMA_KEY.but(fix=None, refusal=True)
_NEVER_NULL = ("description", "strict", "defer_loading", "input_examples", "allowed_callers")


def tool_keys(head: Head, review: Review) -> None:
    head.tools = [_tool_keys(tool, review) if is_custom(tool.json) else tool for tool in head.tools]


def _tool_keys(tool: Block, review: Review) -> Block:
    if key := misnamed_schema(tool.json):
        if review.found(SCHEMA_KEY if key in SCHEMA_KEYS else UNKNOWN_SCHEMA_KEY, step(tool.path, key)):
            tool = tool.with_json(renamed(without(tool.json, "input_schema"), {key: "input_schema"}))
    keys = [key for key in tool.json if key in FOREIGN_TOOL_KEYS and review.found(KEY, step(tool.path, key))]
    nulls = [key for key in _NEVER_NULL if key in tool.json and tool.json[key] is None]
    keys += [key for key in nulls if review.found(NULL, step(tool.path, key))]
    return tool.without(*keys) if keys else tool
