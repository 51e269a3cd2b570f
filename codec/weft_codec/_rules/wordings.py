"""The API's words for each fault that `repair` can mend. docs/rules.md lists them, and a test keeps the two in step."""

import re
from collections.abc import Mapping

from weft_codec._values.notes import RuleId

_UNANSWERED = "ids were found without tool_result blocks immediately after"

WORDINGS: Mapping[RuleId, tuple[str, ...]] = {
    "text-empty": ("text content blocks must be non-empty",),
    "text-whitespace": ("text content blocks must contain non-whitespace text",),
    "system-blank": ("system: text content blocks must",),
    "message-empty": ("messages must have non-empty content",),
    "prefill-trailing-space": ("final assistant content cannot end with trailing whitespace",),
    "system-role-unsupported": ("role system is not supported on this model",),
    "system-role-position": ("role system must",),
    "message-effort-unsupported": ("requires a model that supports per-turn effort",),
    "assistant-image": ("image blocks are not permitted within assistant turns",),
    "foreign-block": ("found using type does not match",),
    "lone-surrogate": ("no low surrogate in string", "surrogates not allowed"),
    "non-finite-number": ("Out of range float values are not JSON compliant",),
    "tool-use-unanswered": (_UNANSWERED,),
    "tool-result-not-first": (_UNANSWERED,),
    "tool-use-not-last": (_UNANSWERED,),
    "tool-result-orphan": ("unexpected tool_use_id found in tool_result blocks",),
    "tool-result-duplicate": ("each tool_use must have a single result",),
    "tool-id-duplicate": ("tool_use ids must be unique",),
    "tool-id-pattern": ("tool_use.id: String should match pattern",),
    "tool-input-not-object": ("tool_use.input: Input should be a valid dictionary",),
    "tool-use-name": ("tool_use.name: String should have at",),
    "error-result-empty": ("content cannot be empty if is_error is true",),
    "error-result-non-text": ("all content must be type text if is_error is true",),
    "server-call-unpaired": ("was found without a corresponding",),
    "server-result-orphan": ("must have a corresponding server_tool_use block before it",),
    "server-id-pattern": ("server_tool_use.id: String should match pattern",),
    "server-id-duplicate": ("ids must be unique per assistant turn",),
    "caller-orphan": ("not found for tool use block",),
    "tool-reference-dangling": ("not found in available tools", "tool_reference_unresolved"),
    "compaction-empty": ("content can't be empty",),
    "tool-name-pattern": ("custom.name: String should",),
    "schema-invalid": ("JSON schema is invalid", "Invalid JSON Schema in output format"),
    "schema-root-type": ("input_schema.type: Field required",),
    "schema-root-combinator": ("input_schema does not support oneOf, allOf, or anyOf at the top level",),
    "schema-property-key": ("Property keys should match pattern",),
    "strict-enum-type": ("does not match declared type",),
    "strict-type-missing": ("Schema type is missing for schema",),
    "tool-name-duplicate": ("Tool names must be unique",),
    "tool-choice-no-tools": ("may only be specified while providing tools",),
    "thinking-signature-invalid": ("Invalid signature in thinking block", "thinking.signature: Field required"),
    "thinking-empty-unsigned": ("each thinking block must contain thinking",),
    "thinking-key-missing": ("thinking.thinking: Field required",),
    "redacted-data-invalid": ("Invalid data in redacted_thinking block",),
    "thinking-last-block": ("The final block in an assistant message cannot be thinking",),
    "thinking-enabled-unsupported": ("thinking.type.enabled is not supported for this model",),
    "thinking-adaptive-unsupported": ("adaptive thinking is not supported on this model",),
    "thinking-disabled-unsupported": ("thinking.type.disabled is not supported", "To turn thinking off on this model"),
    "between-tools-unsupported": ("thinking.type.between_tools is not supported for this model",),
    "thinking-off-high-effort": ("is not supported when thinking is disabled on this model",),
    "thinking-budget": ("max_tokens must be greater than thinking.budget_tokens",),
    "clear-thinking-off": ("strategy requires thinking to be enabled or adaptive",),
    "sampling-model": ("is deprecated for this model",),
    "sampling-with-thinking": ("may only be set to 1 when thinking is enabled",),
    "effort-unsupported": ("This model does not support effort level",),
    "count-not-integer": ("Input should be a valid integer",),
    "beta-missing": ("does not match any of the expected tags",),
    "cache-too-many": ("A maximum of 4 blocks with cache_control may be provided",),
    "cache-ttl-order": ("cache_control block must not come after",),
    "cache-on-thinking": ("thinking.cache_control: Extra inputs are not permitted",),
    "cache-on-empty-text": ("cache_control cannot be set for empty text blocks",),
    "cache-inside-result": ("cache_control may not be specified within",),
    "cache-ineligible": ("Tools with defer_loading cannot use prompt caching",),
    "image-type-mismatch": ("but the image appears to be", "media_type: Input should be image/jpeg"),
    "media-base64": ("invalid base64 data",),
}


def plainly(text: str) -> str:
    """Without letter case and quotation marks, in which the API's messages vary."""
    return re.sub(r"""[`'"]""", "", text).lower()


def rules_for(message: str) -> list[RuleId]:
    said = plainly(message)
    return [rule for rule, wordings in WORDINGS.items() if any(plainly(words) in said for words in wordings)]
