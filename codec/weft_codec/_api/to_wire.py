"""One part or tool as the API's JSON, with nothing checked or repaired."""

from typing import assert_never

from weft_codec._api.kinds import CONTAINERS, FILE_TYPES, THINKING, block_type
from weft_codec._json import Object, without
from weft_codec._values.borrowed import misnamed_schema
from weft_codec._values.fields import Cache
from weft_codec._values.from_wire import from_block
from weft_codec._values.media import ANY_IMAGE, PLAIN_TEXT, essence, inline_source
from weft_codec._values.parts import (
    FilePart,
    OpaquePart,
    Part,
    ReasoningPart,
    RedactedReasoningPart,
    SearchResultPart,
    TextPart,
    ToolCallPart,
    ToolResultPart,
)
from weft_codec._values.tools import ServerTool, Tool

_REPAIRABLE = THINKING | CONTAINERS | {"text", "tool_use"}
_REMOTE_TYPES = {ANY_IMAGE}.union(*FILE_TYPES.values())


def marker(cache: Cache) -> Object:
    return {"type": "ephemeral"} if cache is True else {"type": "ephemeral", "ttl": cache}


def to_block(part: Part) -> Object:
    """Raises LoadError for an opaque part that holds a malformed block of a kind that has its own part."""
    block: Object
    # Most frequent first, and isinstance because `match` is slower: this runs for each part of each request.
    if isinstance(part, TextPart):
        block = {"type": "text", "text": part.text}
        if part._citations is not None:
            block["citations"] = part.citations
    elif isinstance(part, ToolCallPart):
        block = {"type": "tool_use", "id": part.id, "name": part.name, "input": part._args.thaw()}
    elif isinstance(part, ToolResultPart):
        block = _result(part)
    elif isinstance(part, ReasoningPart):
        return _with_extra({"type": "thinking", "thinking": part.text, "signature": part.signature}, part.extra)
    elif isinstance(part, RedactedReasoningPart):
        return _with_extra({"type": "redacted_thinking", "data": part.data}, part.extra)
    elif isinstance(part, FilePart):
        block = _file(part)
    elif isinstance(part, SearchResultPart):
        passages = [to_block(passage) for passage in part.content]
        block = {"type": "search_result", "source": part.source, "title": part.title, "content": passages}
        block |= _citations(part.citations)
    else:
        return _marked(_opaque(part), part.cache)
    return _marked(block if part._extra is None else _with_extra(block, part.extra), part.cache)


def _with_extra(wire: Object, extra: Object) -> Object:
    return wire | without(extra, *wire) if extra else wire


def _marked(wire: Object, cache: Cache) -> Object:
    return {**wire, "cache_control": marker(cache)} if cache else wire


def _opaque(part: OpaquePart) -> Object:
    # The repairs rely on the fields of these kinds, however the block got here.
    block = part.block
    return to_block(from_block(block, "block")) if block["type"] in _REPAIRABLE else block


def _result(part: ToolResultPart) -> Object:
    given = part.content
    content = [{"type": "text", "text": given}] if isinstance(given, str) else [to_block(item) for item in given]
    block: Object = {"type": "tool_result", "tool_use_id": part.call_id, "content": content}
    if part.is_error:
        block["is_error"] = True
    return block


def _citations(enabled: bool | None) -> Object:
    return {} if enabled is None else {"citations": {"enabled": enabled}}


def _given(**fields: object) -> Object:
    return {name: value for name, value in fields.items() if value is not None}


def _file(part: FilePart) -> Object:
    media_type = essence(part.media_type)
    if part.data is not None:
        source = inline_source(part.media_type, part.data)
    else:
        source = _given(type="url" if part.url else "file", url=part.url, file_id=part.file_id)
        # Such a source names no type. One that the API cannot take is named, for the rules to find.
        if media_type not in _REMOTE_TYPES and not (media_type == PLAIN_TEXT and part.file_id):
            source["media_type"] = media_type
    labels = _given(title=part.title, context=part.context)
    kind = "document" if source["type"] == "text" else block_type(media_type)
    return {"type": kind, "source": source, **labels, **_citations(part.citations)}


def to_definition(tool: Tool | ServerTool) -> Object:
    match tool:
        case ServerTool():
            return _marked(tool.definition, tool.cache)
        case Tool():
            schema = tool.input_schema
            if schema is None and not misnamed_schema(tool.extra):
                schema = {"type": "object", "properties": {}}
            definition = _given(
                name=tool.name,
                description=tool.description or None,
                input_schema=schema,
                strict=tool.strict or None,
                defer_loading=tool.defer_loading or None,
                eager_input_streaming=tool.eager_input_streaming,
                input_examples=tool.input_examples or None,
                allowed_callers=None if tool.allowed_callers is None else list(tool.allowed_callers),
            )
            return _marked(_with_extra(definition, tool.extra), tool.cache)
        case _:
            assert_never(tool)
