"""Tool calls and results, each by itself."""

from contextlib import suppress

from weft_codec._api.limits import MAX_CALL_NAME
from weft_codec._api.names import WRAPPER, valid_name
from weft_codec._draft.nodes import Block, text_block
from weft_codec._errors import EncodeError
from weft_codec._json import as_list, as_object, as_text, compact
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule, on_blocks
from weft_codec._values.parts import ToolCallPart

EMPTY_RESULT = "(empty tool output)"
NO_RESULT = "No result was recorded for this tool call. It may have run, so check before you repeat it."
NO_CALL = "its call is not in this conversation"

SIGNATURE = Rule("call-signature-dropped", fix="another provider's signature was not sent", always=True)
INPUT = Rule(
    "tool-input-not-object",
    "must be an object; parse it if it is JSON text",
    fix="the arguments were made an object",
    always=True,
)


@on_blocks("tool_use")
def arguments(block: Block, review: Review) -> Block:
    given = block.json.get("input")
    if type(given) is dict or not review.found(INPUT, block.path, at=f"{block.path}.input"):
        return block
    with suppress(EncodeError, ValueError):
        # Text that parses may still hold what cannot be sent.
        compact(args := ToolCallPart("", "", given).args).encode()
        return block.with_fields(input=args)
    return block.with_fields(input={"value": given})


NAME = Rule(
    "tool-use-name",
    f"must have from 1 to {MAX_CALL_NAME} characters",
    "warning",
    fix="the call was sent under a valid name",
)


@on_blocks("tool_use")
def name(block: Block, review: Review) -> Block:
    """Any other name is accepted in history, declared or not."""
    given = as_text(block.json.get("name"))
    if 0 < len(given) <= MAX_CALL_NAME or not review.found(NAME, block.path, at=f"{block.path}.name"):
        return block
    return block.with_fields(name=valid_name(given))


WRAPPED = Rule("schema-root-combinator", fix=f"the arguments were nested under {WRAPPER!r}, like the schema")
NEW_KEYS = Rule("schema-property-key", fix="the arguments were sent under their valid names")
RENAMED = Rule("tool-name-pattern", fix="sent under its tool's valid name")


@on_blocks("tool_use")
def follow_schema(block: Block, review: Review) -> Block:
    alias = review.context.aliases and review.context.aliases.get(as_text(block.json.get("name")))
    if not alias:
        return block
    args = alias.wire_args(block.json["input"])
    is_due = alias.wrapped or args is not block.json["input"]
    if is_due and review.found(WRAPPED if alias.wrapped else NEW_KEYS, block.path, needed=True):
        return block.with_fields(input=args)
    return block


@on_blocks("tool_use", "tool_reference", "tool_addition", "tool_removal")
def follow_name(block: Block, review: Review) -> Block:
    if not review.context.aliases:
        return block
    key = "tool_name" if block.kind == "tool_reference" else "name"
    naming = as_object(block.json.get("tool")) if block.kind in ("tool_addition", "tool_removal") else block.json
    alias = review.context.aliases.get(as_text(naming.get(key)))
    if alias is None or alias.wire_name == alias.name or not review.found(RENAMED, block.path, needed=True):
        return block
    renamed = {**naming, key: alias.wire_name}
    return block.with_json(renamed) if naming is block.json else block.with_fields(tool=renamed)


@on_blocks("tool_search_tool_result")
def follow_found_names(block: Block, review: Review) -> Block:
    """A search that ran before its tools were renamed names them as the caller does."""
    content = as_object(block.json.get("content"))
    given = as_list(content.get("tool_references"))
    references = []
    for reference in given:
        alias = review.context.aliases.get(as_text(as_object(reference).get("tool_name")))
        is_renamed = alias and alias.wire_name != alias.name and review.found(RENAMED, block.path, needed=True)
        references.append({**reference, "tool_name": alias.wire_name} if alias and is_renamed else reference)
    return block if references == given else block.with_fields(content={**content, "tool_references": references})


OTHER_JSON = Rule("request-shape", "must be a string or a list of blocks", fix="what is no block was sent as JSON text")


def as_blocks(block: Block, review: Review) -> Block:
    """A result whose content is any other JSON, with that as text."""
    content, path = block.json.get("content"), f"{block.path}.content"
    if block.inner is None or content is None or isinstance(content, str):
        return block
    typed = [bool(item.kind) for item in block.inner]
    if isinstance(content, list) and all(typed):
        return block
    # In a list, each item that is no block has its own finding.
    if not review.found(OTHER_JSON.unlinted() if typed else OTHER_JSON, path, needed=review.will_fix(OTHER_JSON)):
        return block
    if not any(typed):
        return block.holding([text_block(_as_text(content), path, block.kind)])
    return block.holding(
        [item if item.kind else item.as_kind({"type": "text", "text": _as_text(item.given)}) for item in block.inner]
    )


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else compact(value)


RESULT_EMPTY = Rule(
    "tool-result-empty",
    "an empty result may be rejected; give it some text",
    "warning",
    fix=f"an empty result was sent as {EMPTY_RESULT!r}",
    always=True,
)
ERROR_EMPTY = RESULT_EMPTY.but(
    id="error-result-empty", problem="an error result cannot be empty; say what failed", severity="error"
)


@on_blocks("tool_result")
def empty_result(block: Block, review: Review) -> Block:
    if block.inner != []:
        return block
    content, is_error = block.json.get("content"), block.json.get("is_error")
    if not isinstance(content, (str, list)) and not (is_error and content is None):
        return block
    if review.found(ERROR_EMPTY if is_error else RESULT_EMPTY, block.path, needed=bool(content)):
        return block.holding([text_block(EMPTY_RESULT, block.path, block.kind)])
    return block
