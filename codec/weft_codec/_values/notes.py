"""What the codec says when it changes something, and the ids of the rules that it says it by."""

from typing import Literal, TypeAlias

import attrs
from attrs import field

from weft_codec._values.fields import TEXT

# docs/rules.md has a row for each, and a test keeps the two in step.
# fmt: off
RuleId: TypeAlias = Literal[
    "text-empty", "text-whitespace", "system-blank", "message-empty", "messages-count", "prefill-unsupported",
    "prefill-trailing-space", "prefill-with-thinking", "prefill-with-format", "system-role-unsupported",
    "system-role-position", "system-role-content", "assistant-image", "assistant-document", "lone-surrogate",
    "non-finite-number", "tool-use-unanswered", "tool-result-orphan", "tool-result-not-first", "tool-result-duplicate",
    "tool-id-duplicate", "tool-id-pattern", "tool-input-not-object", "tool-use-name", "error-result-empty",
    "error-result-non-text", "tool-result-empty", "toolset-name-missing", "tool-name-pattern", "tool-name-duplicate",
    "schema-root-type", "schema-root-combinator", "schema-property-key", "strict-keywords", "strict-open-object",
    "strict-recursion", "strict-limits", "tool-choice-no-tools", "forced-tool-unsupported", "forced-tool-with-budget",
    "all-tools-deferred", "thinking-modified", "thinking-prefix-bound", "thinking-gap", "thinking-separator",
    "thinking-signature-invalid", "thinking-empty-unsigned", "thinking-key-missing", "redacted-data-invalid",
    "thinking-last-block", "thinking-must-lead", "thinking-while-disabled", "thinking-enabled-unsupported",
    "thinking-adaptive-unsupported", "thinking-disabled-unsupported", "between-tools-unsupported",
    "thinking-off-extra-fields", "thinking-off-high-effort", "thinking-budget", "sampling-removed", "sampling-model",
    "sampling-with-thinking", "temperature-range", "temperature-with-top-p", "effort-unsupported", "max-tokens-ceiling",
    "max-tokens-zero", "stop-sequence-blank", "request-too-large", "cache-too-many", "cache-ttl-order",
    "cache-auto-ttl-clash", "cache-on-thinking", "cache-on-empty-text", "cache-inside-result", "cache-ineligible",
    "image-type-mismatch", "image-unsupported", "image-bytes", "media-count", "media-url", "document-invalid",
    "citations-in-user", "citations-mixed", "citations-with-format", "server-call-unpaired", "request-shape",
    "json-limits", "seed-dropped", "call-signature-dropped", "image-fields-dropped", "unknown-delta", "server-call-cut",
    "block-misplaced", "tool-output-loose", "schema-invalid", "strict-enum-type", "strict-type-missing", "media-base64",
    "media-http", "media-file-id", "image-dimensions", "image-many-dimensions", "document-type", "document-title",
    "server-id-pattern", "server-result-orphan", "server-tool-invalid", "tool-use-not-last", "caller-orphan",
    "container-missing", "advisor-call-no-tool", "fallback-declined-blocks", "tool-reference-dangling",
    "citation-dangling", "compaction-empty", "compaction-misplaced", "compaction-ambiguous", "compaction-with-editing",
    "foreign-key", "foreign-block", "clear-thinking-off", "count-not-integer", "count-unsupported", "user-id-email",
    "beta-missing", "message-effort-unsupported", "message-effort-thinking-off", "strict-bound-described",
    "not-converted", "file-rejected", "history-trimmed", "tool-result-misplaced", "search-rejected",
    "server-id-duplicate", "text-after-call", "plain-form", "older-version", "stream-cut",
]
# fmt: on


@attrs.frozen
class Note:
    """One thing of the caller's that was dropped, filled in or rewritten. `detail` never quotes the content."""

    rule: RuleId = field(validator=TEXT)
    path: str = field(validator=TEXT)
    detail: str = field(validator=TEXT)
    _loses: bool = field(default=False, kw_only=True, eq=False, repr=False, alias="_loses")

    def __str__(self) -> str:
        return f"{self.path}: {self.detail} [{self.rule}]"


def loses_content(note: Note) -> bool:
    return note._loses
