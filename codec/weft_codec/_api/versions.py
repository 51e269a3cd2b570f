"""API versions and beta features: how a request names them, and which ones a body needs."""

from collections.abc import Iterator, Mapping
from types import MappingProxyType

from weft_codec._api.kinds import MEDIA, blocks_of
from weft_codec._json import Object, as_list, as_object, as_text, kind_of
from weft_codec._values.profiles import ModelProfile, Platform

OLD_VERSION = "2023-06-01"
NEW_VERSION = "2026-10-21"
OLD_BODY_VERSIONS: Mapping[str, str] = MappingProxyType(
    {"bedrock": "bedrock-2023-05-31", "vertex": "vertex-2023-10-16"}
)
"""These platforms take the version in the body, under their own names for the old one."""
SAMPLING_KEYS = ("temperature", "top_p", "top_k")

_COMPACT = "compact-2026-01-12"
_COMPACT_ON_DEMAND = "compact-2026-09-04"
_EDITING = "context-management-2025-06-27"
_TOOL_CHANGES = "mid-conversation-tool-changes-2026-07-01"
_FILES = "files-api-2025-04-14"
_ADVISOR = "advisor-tool-2026-03-01"
FALLBACK = "server-side-fallback-2026-07-01"
BINDING = "thinking-binding-controls-2026-08-01"
_MCP_CLIENT = "mcp-client-"
INLINE_MCP = "mcp-client-2026-09-15"
_DISPLAYS = MappingProxyType(
    {"updates": "thinking-display-updates-2026-08-18", "titles": "thinking-display-titles-2026-12-01"}
)
_BETAS_BY_TYPE = MappingProxyType(
    {
        "advisor_20260301": _ADVISOR,
        "bash_20241022": "computer-use-2024-10-22",
        "clear_thinking_20251015": _EDITING,
        "clear_tool_uses_20250919": _EDITING,
        "code_execution_20250522": "code-execution-2025-05-22",
        "compact_20260112": _COMPACT,
        "compaction": _COMPACT,
        "computer_20241022": "computer-use-2024-10-22",
        "computer_20250124": "computer-use-2025-01-24",
        "computer_20251124": "computer-use-2025-11-24",
        "container_upload": _FILES,
        "file": _FILES,
        "mcp_toolset": "mcp-client-2025-11-20",
        "text_editor_20241022": "computer-use-2024-10-22",
        "tool_addition": _TOOL_CHANGES,
        "tool_removal": _TOOL_CHANGES,
    }
)
_BETAS_BY_SETTING = (
    ("fallbacks", FALLBACK),
    ("fallback_credit_token", "fallback-credit-2026-07-01"),
    ("resumption", "resumption-2026-10-08"),
    ("thread", "message-threads-2026-08-12"),
)
_BETAS_BY_MESSAGE_KEY = (
    ("clear_at", "mid-conversation-system-clear-at-2026-08-21"),
    ("output_config", "mid-conversation-output-config-2026-07-01"),
)

BLOCKS_WITH_BETAS = (
    *("compaction", "container_upload", "tool_addition", "tool_removal", "fallback"),
    *(*MEDIA, "server_tool_use", "advisor_tool_result"),
)
"""The kinds of block that may need one."""


def header(headers: Mapping[str, object], name: str) -> str:
    """Every value of a header, whatever the case of its name."""
    return ",".join(header_text(value) for key, value in headers.items() if as_text(key).lower() == name)


def header_text(value: object) -> str:
    """Logs and gateways often hold a header as a list of its values."""
    return ",".join(map(as_text, value)) if isinstance(value, (list, tuple)) else as_text(value)


def version_of(body: Object, headers: Mapping[str, object]) -> str | None:
    named = as_text(body.get("anthropic_version")) or header(headers, "anthropic-version").strip()
    return OLD_VERSION if named in OLD_BODY_VERSIONS.values() else named or None


def platform_of(body: Object) -> Platform:
    if body.get("anthropic_version") == OLD_BODY_VERSIONS["bedrock"]:
        return "bedrock"
    return "vertex" if body.get("anthropic_version") == OLD_BODY_VERSIONS["vertex"] else "anthropic"


def has_sampling(body: Object) -> bool:
    return not body.keys().isdisjoint(SAMPLING_KEYS)


def pinned(
    body: Object, headers: Mapping[str, str], platform: str, profile: ModelProfile | None = None
) -> tuple[Object, dict[str, str]]:
    """The body and the headers to add, with the older API version named if they need it. adr/0004 has the reasons.

    A version that they name already holds. With a `profile`, the version is also named for Bedrock's older models.
    """
    is_older_only = profile is not None and profile.bedrock_needs_pin and platform.startswith("bedrock")
    if not (has_sampling(body) or is_older_only):
        return body, {}
    if platform in OLD_BODY_VERSIONS:
        return {"anthropic_version": OLD_BODY_VERSIONS[platform], **body}, {}
    return body, {} if header(headers, "anthropic-version") else {"anthropic-version": OLD_VERSION}


def betas_of(body: Object, headers: Mapping[str, object]) -> list[str]:
    named = [*header(headers, "anthropic-beta").split(","), *map(as_text, as_list(body.get("anthropic_beta")))]
    return [beta.strip() for beta in named if beta.strip()]


def budget_may_exceed_max_tokens(betas: list[str]) -> bool:
    return any(beta.startswith("interleaved-thinking-") for beta in betas)


def output_limit(profile: ModelProfile, betas: list[str]) -> int | None:
    """The most tokens that the model writes. None if that is not known, as under the betas that raise it."""
    return None if any(beta.startswith("output-") for beta in betas) else profile.max_output


def betas_for_settings(body: Object) -> Iterator[str]:
    for item in (*as_list(body.get("tools")), *as_list(as_object(body.get("context_management")).get("edits"))):
        if kind_of(item) in _BETAS_BY_TYPE:
            yield _BETAS_BY_TYPE[kind_of(item)]
    if body.get("compaction"):
        yield _COMPACT_ON_DEMAND
    if as_object(body.get("output_config")).get("task_budget"):
        yield "task-budgets-2026-03-13"
    if as_object(body.get("thinking")).get("block_binding"):
        yield BINDING
    yield from (beta for key, beta in _BETAS_BY_SETTING if body.get(key))
    if body.get("speed") == "fast":
        yield "fast-mode-2026-02-01"
    if body.get("mcp_servers") and "mcp_toolset" not in map(kind_of, as_list(body.get("tools"))):
        # Every later version wants a toolset for each server.
        yield "mcp-client-2025-04-04"
    yield from betas_for_display(body)


def betas_for_display(body: Object) -> list[str]:
    display = as_text(as_object(body.get("thinking")).get("display"))
    return [_DISPLAYS[display]] if display in _DISPLAYS else []


def betas_for_tag(block: Object) -> Iterator[str]:
    """The betas without which the API is known to reject the block."""
    kind, tool = kind_of(block), as_object(block.get("tool"))
    if kind == "advisor_tool_result" or (kind, block.get("name")) == ("server_tool_use", "advisor"):
        yield _ADVISOR
    elif kind == "fallback":
        yield FALLBACK
    elif kind == "tool_addition" and kind_of(tool) == "tool_definition":
        yield "inline-tools-2026-09-15"
        defined = kind_of(tool.get("definition"))
        if defined in _BETAS_BY_TYPE:
            yield INLINE_MCP if defined == "mcp_toolset" else _BETAS_BY_TYPE[defined]


def covers(chosen: str, needed: str) -> bool:
    """The versions of some features exclude each other, so the caller's choice among them holds."""
    for family in (_MCP_CLIENT, "server-side-fallback-", "fallback-credit-"):
        if needed.startswith(family):
            return chosen.startswith(family) and not (needed == INLINE_MCP and is_older_mcp(chosen))
    return chosen == needed


def is_older_mcp(beta: str) -> bool:
    """Whether it is a version of the MCP client that cannot take a server that a message defines."""
    return beta.startswith(_MCP_CLIENT) and beta < INLINE_MCP


def betas_for_message(message: Object) -> Iterator[str]:
    yield from (beta for key, beta in _BETAS_BY_MESSAGE_KEY if message.get(key))
    for block in blocks_of(message.get("content")):
        inside = blocks_of(block.get("content")) if kind_of(block) == "tool_result" else ()
        for kind in (kind_of(block), *(kind_of(item.get("source")) for item in (block, *inside))):
            if kind == "compaction" and block.get("signature"):
                yield _COMPACT_ON_DEMAND
            elif kind in _BETAS_BY_TYPE:
                yield _BETAS_BY_TYPE[kind]
        yield from betas_for_tag(block)
