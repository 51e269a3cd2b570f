"""The kinds of block: where each may stand, and what it can carry. Every function takes JSON of any shape."""

from collections.abc import Iterable, Iterator
from types import MappingProxyType

from weft_codec._json import Object, as_list, as_object, as_text, kind_of, without

THINKING = frozenset({"thinking", "redacted_thinking"})
PDF = "application/pdf"
IMAGE_TYPES = frozenset({"image/jpeg", "image/png", "image/gif", "image/webp"})
FILE_TYPES = MappingProxyType({"image": IMAGE_TYPES, "document": frozenset({PDF})})
"""Each kind of block that is a file, with the media types that it takes as bytes or by URL."""
MEDIA = frozenset(FILE_TYPES)
ATTACHMENTS = MEDIA | {"search_result"}
CONTAINERS = frozenset({"tool_result", "search_result"})
"""Blocks whose `content` is a list of the caller's blocks."""
SERVER_CALLS = frozenset({"server_tool_use", "mcp_tool_use"})
CALLS = SERVER_CALLS | {"tool_use"}

NEVER_IN_ASSISTANT = ATTACHMENTS | {"tool_result"}
NEVER_IN_USER = THINKING | CALLS
NEVER_IN_RESULT = NEVER_IN_USER | {"tool_result"}
NEVER_IN_SYSTEM = ATTACHMENTS | NEVER_IN_RESULT | {"compaction", "fallback", "mcp_tool_listing"}
NEVER_IN = MappingProxyType(
    {
        "assistant": NEVER_IN_ASSISTANT,
        "user": NEVER_IN_USER,
        "system": NEVER_IN_SYSTEM,
        "tool_result": NEVER_IN_RESULT,
    }
)

NEVER_MARKED = frozenset({"fallback", "mcp_tool_listing"})
_MARKABLE = NEVER_IN_ASSISTANT | CALLS | {"text", "compaction", "container_upload", "tool_addition", "tool_removal"}
_SERVER_RESULTS = {f"{tool}_tool_result" for tool in ("tool_search", "advisor", "web_search", "web_fetch")}
KNOWN_KINDS = _MARKABLE | THINKING | NEVER_MARKED | _SERVER_RESULTS | {"tool_reference", "browser_state"}
"""The kinds that a check may name. Add a kind here before a check asks for it."""
_SERVER_RUN = ("web_", "code_execution_", "tool_search_", "advisor_", "mcp_")

_OWN_KEYS = {
    **dict.fromkeys(MEDIA, ("source",)),
    "text": ("text", "citations"),
    "image": ("source", "transformations"),
    "document": ("source", "title", "context", "citations"),
    "search_result": ("source", "title", "content", "citations"),
    "thinking": ("thinking", "signature"),
    "redacted_thinking": ("data",),
    "tool_use": ("id", "name", "input", "caller", "toolset_name"),
    "tool_result": ("tool_use_id", "content", "is_error", "status", "toolset_name"),
    "tool_reference": ("tool_name",),
    "browser_state": ("tabs", "state_changes"),
}
BLOCK_KEYS = MappingProxyType({kind: frozenset({"type", "cache_control", *keys}) for kind, keys in _OWN_KEYS.items()})
"""The keys that the API takes on each kind of block that a caller writes."""

TOOLSET = ""
"""Stands for the name of a toolset, which has none, and whose tools' names we do not know."""


def blocks_of(content: object) -> list[Object]:
    """The blocks of a `content` or a `system`, where a string stands for one text block."""
    if isinstance(content, str):
        return [{"type": "text", "text": content}] if content else []
    return [as_object(block) for block in as_list(content)]


def block_type(media_type: str) -> str:
    """The kind of block for a file. One that the API does not take gets the nearest kind, for the rules to find."""
    nearest = "image" if media_type.startswith("image/") else "document"
    return next((kind for kind, types in FILE_TYPES.items() if media_type in types), nearest)


def is_server_result(kind: str) -> bool:
    return kind.endswith("_tool_result")


def is_server_block(kind: str) -> bool:
    return kind in SERVER_CALLS or kind == "compaction" or is_server_result(kind)


def server_id(block: Object) -> str | None:
    """The id that a server's call shares with its result. None for any other block."""
    if kind_of(block) in SERVER_CALLS:
        return as_text(block.get("id"))
    return as_text(block.get("tool_use_id")) if is_server_result(kind_of(block)) else None


def is_misplaced(place: str, kind: str) -> bool:
    """A kind that we do not know may stand anywhere."""
    return kind in NEVER_IN.get(place, ()) or (place == "system" and is_server_result(kind))


def is_custom(tool: Object) -> bool:
    return kind_of(tool) in ("", "custom")


def is_programmatic(block: Object) -> bool:
    """Whether code execution made this call, and not the model itself."""
    return kind_of(block.get("caller")).startswith("code_execution")


def is_signed_compaction(block: Object) -> bool:
    """Whether it came from compaction on demand, and so replaces the messages that it summarises."""
    return kind_of(block) == "compaction" and bool(block.get("content") and block.get("signature"))


def is_running(result: Object) -> bool:
    """Whether a result leaves its call open for later results."""
    return result.get("status") == "running"


def is_server_run(tool: object) -> bool:
    return kind_of(tool).startswith(_SERVER_RUN)


def may_be_paused(last_turn: Iterable[Object], tools: object) -> bool:
    """Whether a body that ends in an assistant turn could be resuming it. Only server tools pause a turn."""
    return any(is_server_block(kind_of(block)) for block in last_turn) or any(map(is_server_run, as_list(tools)))


def is_known_markable(kind: str) -> bool:
    return kind in _MARKABLE or is_server_result(kind)


def lifetime(marker: object) -> str:
    return as_text(as_object(marker).get("ttl")) or "5m"


def unmarked(block: Object) -> Object:
    """The block less its cache markers, which are no part of the prompt."""
    if kind_of(block) in CONTAINERS and "content" in block:
        return {**without(block, "cache_control"), "content": [unmarked(item) for item in blocks_of(block["content"])]}
    return without(block, "cache_control") if "cache_control" in block else block


def referenced_tools(block: Object) -> Iterator[str]:
    """The names of the deferred tools that a block loads."""
    content = block.get("content")
    for item in (block.get("tool"), *as_list(content), *as_list(as_object(content).get("tool_references"))):
        if kind_of(item) == "tool_reference":
            reference = as_object(item)
            yield as_text(reference.get("tool_name", reference.get("name")))


def defined_tools(block: Object) -> Iterator[str]:
    """The names of the tools that a block defines, with an empty one for a toolset."""
    for change in (block, *blocks_of(block.get("tool_changes"))):
        if definition := as_object(as_object(change.get("tool")).get("definition")):
            yield as_text(definition.get("name"))
