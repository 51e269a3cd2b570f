"""The API's words for each fault, where they are known. docs/rules.md quotes them, and a test keeps the two in step."""

import re
from typing import Any, NamedTuple

import attrs

from weft_codec._values.notes import RuleId
from weft_codec._values.profiles import EFFORTS, ModelProfile


class Fact(NamedTuple):
    """What an error says of the model, whatever its id is. It corrects one field of the profile."""

    field: str
    value: Any = None
    lacks: tuple[str, ...] = ()
    """If the field lists choices, the choices to take out. `value` then holds the choices to put in."""

    def correct(self, profile: ModelProfile) -> ModelProfile:
        value = self.value
        if self.lacks:
            value = [*(choice for choice in getattr(profile, self.field) if choice not in self.lacks), *(value or ())]
        return attrs.evolve(profile, **{self.field: value})


class Wording(NamedTuple):
    rule: RuleId
    text: str
    """An error that has the part in «» is repaired by the rule. `_toolkit/rejections.py` fills in the braces."""
    when: str = ""
    """A pattern to find in `path: detail = value` of a finding. The first that fits holds. Its groups fill braces."""
    fact: Fact | None = None

    @property
    def sign(self) -> str:
        return self.text.partition("«")[2].partition("»")[0]


_UNANSWERED = (
    "{message}: `tool_use` «ids were found without `tool_result` blocks immediately after»: {id}. "
    "Each `tool_use` block must have a corresponding `tool_result` block in the next message."
)
_EXTRA = "{path}: Extra inputs are not permitted"
_COUNT = r".*? has (?P<count>\d+)"
_LIMIT = r"(at most|over|takes) (?P<limit>\d+)"
_UNKNOWN_TAG = "{block}: Input tag '{type}' "
_NO_SYSTEM_ROLE, _NO_EFFORT = Fact("system_role", False), Fact("efforts", ())
_NOT_ADAPTIVE = Fact("thinking_types", ("enabled",), lacks=("adaptive",))
_ONLY_DEFAULTS, _HAS_LIMITS = Fact("sampling", "defaults"), Fact("thinking_limits", True)

_TEXT_AND_TURNS = (
    Wording("text-empty", "messages: «text content blocks must be non-empty»"),
    Wording("text-whitespace", "messages: «text content blocks must contain non-whitespace text»"),
    Wording("system-blank", "«system: text content blocks must» be non-empty"),
    Wording("message-empty", "{message}: all «messages must have non-empty content» except for the optional final"
            " assistant message"),
    Wording("messages-count", "messages: at least one message is required"),
    Wording("prefill-unsupported", "This model does not support assistant message prefill. The conversation must end"
            " with a user message."),
    Wording("prefill-trailing-space", "messages: «final assistant content cannot end with trailing whitespace»"),
    Wording("system-role-unsupported", "«role 'system' is not supported» on this model", fact=_NO_SYSTEM_ROLE),
    Wording("system-role-unsupported", 'messages: «Unexpected role "system"».', fact=_NO_SYSTEM_ROLE),
    Wording("system-role-position", "{message}: «role 'system' must» precede an 'assistant' message or end the array"),
    Wording("system-role-content", "{path}: cache_control is not permitted on a turn-scoped system message", "clear_"),
    Wording("message-effort-unsupported", "output_config.effort requires a model that «supports per-turn effort»",
            fact=Fact("message_effort_on", ())),
    Wording("assistant-image", "{message}.content: «'image' blocks are not permitted within assistant turns»"),
    Wording("block-misplaced", "{message}: `tool_use` blocks can only be in `assistant` messages", "tool_use .* user"),
    Wording("block-misplaced", "{message}: `tool_result` blocks can only be in `user` messages", "tool_result .* assi"),
    Wording("foreign-block", _UNKNOWN_TAG + "«found using 'type' does not match» any of the expected tags"),
    Wording("foreign-key", _EXTRA),
    Wording("lone-surrogate", "The request body is not valid JSON: «no low surrogate in string»"),
    Wording("lone-surrogate", "«surrogates not allowed»"),
    Wording("non-finite-number", "«Out of range float values are not JSON compliant»"),
    Wording("request-shape", "{path}: Input should be a valid array", "^(system|tools): cannot be null"),
)  # fmt: skip

_CALLS = (
    Wording("tool-use-unanswered", _UNANSWERED),
    Wording("tool-result-not-first", "{message}: Did not find 1 `tool_result` block(s) at the beginning of this"
            " message."),
    Wording("tool-result-not-first", _UNANSWERED),
    Wording("tool-use-not-last", _UNANSWERED),
    Wording("tool-result-orphan", "{block}: «unexpected `tool_use_id` found in `tool_result` blocks»: {id}. Each"
            " `tool_result` block must have a corresponding `tool_use` block in the previous message."),
    Wording("tool-result-duplicate", "{block}: «each tool_use must have a single result». Found multiple `tool_result`"
            " blocks with id: {id}"),
    Wording("tool-id-duplicate", "{block}: «`tool_use` ids must be unique»"),
    Wording("tool-id-pattern", "{block}.«tool_use.id: String should match pattern» '^[a-zA-Z0-9_-]+$'", r"\.id:"),
    Wording("tool-input-not-object", "{block}.«tool_use.input: Input should be a valid dictionary»"),
    Wording("tool-use-name", "{block}.«tool_use.name: String should have at» most 200 characters"),
    Wording("error-result-empty", "{outer}.tool_result: «content cannot be empty if `is_error` is true»"),
    Wording("error-result-non-text", "{outer}.tool_result: «all content must be type `text` if `is_error` is true»"),
    Wording("server-call-unpaired", "{message}: `{name}` tool use with id `{id}` «was found without a corresponding»"
            " `{name}_tool_result` block"),
    Wording("server-result-orphan", "{block}: Each `{type}` block «must have a corresponding `server_tool_use` block"
            " before it»."),
    Wording("server-id-pattern", "{block}.«server_tool_use.id: String should match pattern» '^srvtoolu_[a-zA-Z0-9_]+$'",
            r"\.id:"),
    Wording("server-id-duplicate", "{block}: `server_tool_use` «ids must be unique per assistant turn»"),
    Wording("caller-orphan", "{block}: source tool «not found for tool use block» `{id}`"),
    Wording("container-missing", "container_id is required when there are pending tool uses"),
    Wording("tool-reference-dangling", "Tool reference '{tool_name}' «not found in available tools»"),
    Wording("tool-reference-dangling", "{block}: «tool_reference_unresolved»"),
    Wording("compaction-empty", "{block}.compaction: «content can't be empty»"),
    Wording("compaction-misplaced", "{block}: compaction_block_misplaced"),
    Wording("compaction-ambiguous", "{block}: compaction_block_ambiguous"),
)  # fmt: skip

_TOOLS = (
    Wording("tool-name-pattern", "{block}.«custom.name: String should» match pattern '^[a-zA-Z0-9_-]{{1,128}}$'"),
    Wording("tool-name-duplicate", "tools: «Tool names must be unique»."),
    Wording("schema-invalid", "{block}.custom.input_schema: «JSON schema is invalid». It must match JSON Schema draft"
            " 2020-12"),
    Wording("schema-invalid", "«Invalid JSON Schema in output format»"),
    Wording("schema-root-type", "{block}.custom.«input_schema.type: Field required»"),
    Wording("schema-root-combinator", "{block}.custom.input_schema: «input_schema does not support oneOf, allOf, or"
            " anyOf at the top level»"),
    Wording("schema-property-key", "{block}.custom.input_schema.properties: «Property keys should match pattern»"
            " '^[a-zA-Z0-9_.-]{{1,64}}$'"),
    Wording("strict-keywords", "{schema}: property {keyword} is not supported", "hold this (?P<keyword>'.+?')"),
    Wording("strict-enum-type", "{schema}: Invalid schema: Enum value «does not match declared type»"),
    Wording("strict-type-missing", "{schema}: Invalid schema: «Schema type is missing for schema»"),
    Wording("strict-open-object", "{schema}: For 'object' type, 'additionalProperties' must be explicitly set to"
            " false"),
    Wording("strict-recursion", "{schema}: Invalid schema: Circular reference detected in schema definitions", "recur"),
    Wording("strict-limits", "Too many strict tools ({count}). The maximum number of strict tools supported is"
            " {limit}.", r"(?P<limit>\d+) strict tools" + _COUNT),
    Wording("strict-limits", "Schemas contains too many optional parameters ({count})", "optional" + _COUNT),
    Wording("strict-limits", "Schemas contains too many parameters with union types ({count} parameters with type"
            " arrays or anyOf)", _COUNT),
    Wording("tool-choice-no-tools", "tool_choice «may only be specified while providing tools»", "needs tools"),
    Wording("forced-tool-unsupported", 'tool_choice: type "tool" and "any" are not supported for this model.'),
    Wording("forced-tool-with-budget", "Thinking may not be enabled when tool_choice forces tool use."),
)  # fmt: skip

_THINKING = (
    Wording("thinking-modified", "{block}: `thinking` or `redacted_thinking` blocks in the latest assistant message"
            " cannot be modified."),
    Wording("thinking-prefix-bound", "{block}: Invalid `signature` in `thinking` block. The block is bound to a"
            " different conversation."),
    Wording("thinking-signature-invalid", "{block}: «Invalid `signature` in `thinking` block»"),
    Wording("thinking-signature-invalid", "{block}.«thinking.signature: Field required»"),
    Wording("thinking-empty-unsigned", "{block}.thinking: «each thinking block must contain thinking»"),
    Wording("thinking-key-missing", "{block}.«thinking.thinking: Field required»"),
    Wording("redacted-data-invalid", "{block}: «Invalid `data` in `redacted_thinking` block»"),
    Wording("thinking-last-block", "{message}: «The final block in an assistant message cannot be `thinking`»."),
    Wording("thinking-must-lead", "{block}.type: Expected `thinking` or `redacted_thinking`, but found `{type}`."),
    Wording("thinking-while-disabled", "When thinking is disabled, an `assistant` message in the final"
            " position cannot contain `thinking`."),
    Wording("thinking-enabled-unsupported", '«"thinking.type.enabled" is not supported» for this model.',
            fact=Fact("thinking_types", ("adaptive",), lacks=("enabled",))),
    Wording("thinking-adaptive-unsupported", "«adaptive thinking is not supported» on this model", fact=_NOT_ADAPTIVE),
    Wording("thinking-adaptive-unsupported", '«"thinking.type.adaptive" is not supported»', fact=_NOT_ADAPTIVE),
    Wording("thinking-adaptive-unsupported", "«thinking: Input tag 'adaptive'» found", fact=_NOT_ADAPTIVE),
    Wording("thinking-disabled-unsupported", '«To turn thinking off on this model», send "thinking": {{"type":'
            ' "between_tools"}} instead of {{"type": "disabled"}}.', "between_tools",
            fact=Fact("thinking_types", ("between_tools",), lacks=("disabled",))),
    Wording("thinking-disabled-unsupported", '«"thinking.type.disabled" is not supported» for this model.',
            fact=Fact("thinking_types", lacks=("disabled", "between_tools"))),
    Wording("between-tools-unsupported", '«"thinking.type.between_tools" is not supported» for this model.',
            fact=Fact("thinking_types", lacks=("between_tools",))),
    Wording("thinking-off-extra-fields", _EXTRA),
    Wording("thinking-off-high-effort", "output_config.effort '{value}' «is not supported when thinking is disabled» on"
            " this model.", fact=Fact("high_effort_needs_thinking", True)),
    Wording("thinking-budget", "{path}: Input should be greater than or equal to 1024",
            r"= (-?\d{1,3}|10[01]\d|102[0-3])$"),
    Wording("thinking-budget", "`max_tokens` must be «greater than `thinking.budget_tokens`».", fact=_HAS_LIMITS),
    Wording("thinking-budget", "thinking.enabled.«budget_tokens: Input should be greater»", fact=_HAS_LIMITS),
    Wording("clear-thinking-off", "`clear_thinking_20251015` «strategy requires `thinking` to be enabled» or adaptive",
            fact=Fact("thinks_by_default", False)),
)  # fmt: skip

_PARAMETERS = (
    Wording("sampling-removed", _EXTRA),
    Wording("sampling-model", "`{path}` «is deprecated for this model».", fact=_ONLY_DEFAULTS),
    Wording("sampling-with-thinking", "`temperature` «may only be set to 1 when thinking is enabled».", "temperature",
            fact=_HAS_LIMITS),
    Wording("sampling-with-thinking", "`{path}` must be «unset when thinking is enabled».", fact=_HAS_LIMITS),
    Wording("temperature-range", "temperature: range: 0..1"),
    Wording("temperature-with-top-p", "«`temperature` and `top_p` cannot both be» specified for this model.",
            fact=Fact("sampling", "one")),
    Wording("effort-unsupported", "This model «does not support the effort parameter».", "takes no", fact=_NO_EFFORT),
    Wording("effort-unsupported", "«This model does not support effort level» '{value}'."),
    Wording("max-tokens-ceiling", "max_tokens: {value} > {limit}, which is the maximum allowed number of output"
            " tokens for {model}", _LIMIT),
    Wording("count-not-integer", "{path}: «Input should be a valid integer»"),
    Wording("stop-sequence-blank", "stop_sequences: each stop sequence must contain non-whitespace"),
    Wording("beta-missing", _UNKNOWN_TAG + "found using 'type' «does not match any of the expected tags»"),
    Wording("user-id-email", "metadata.user_id appears to contain an email address"),
    Wording("cache-too-many", "«A maximum of 4 blocks with cache_control may be provided»."),
    Wording("cache-ttl-order", "{block}.cache_control.ttl: a ttl='1h' «cache_control block must not come after» a"
            " ttl='5m' cache_control block."),
    Wording("cache-on-thinking", "{block}.«thinking.cache_control: Extra inputs are not permitted»"),
    Wording("cache-on-empty-text", "{block}: «cache_control cannot be set for empty text blocks»"),
    Wording("cache-inside-result", "{block}.cache_control: «cache_control may not be specified within»"
            " `tool_result.content`."),
    Wording("cache-ineligible", "Tool '{name}' cannot have both defer_loading=true and cache_control set. «Tools with"
            " defer_loading cannot use prompt caching».", "^tools"),
)  # fmt: skip

_FILES = (
    Wording("image-type-mismatch", "{block}.image.source.base64: The image was specified using the {media_type} media"
            " type, «but the image appears to be» a {actual} image", r"the data is (?P<actual>[\w/]+)"),
    Wording("image-type-mismatch", "{block}.image.source.base64.«media_type: Input should be 'image/jpeg'»,"
            " 'image/png', 'image/gif' or 'image/webp'"),
    Wording("image-unsupported", "Could not process image"),
    Wording("image-bytes", "{block}.image.source.base64: image exceeds {limit} MB maximum", _LIMIT),
    Wording("image-dimensions", "{block}.image.source.base64.data: At least one of the image dimensions exceed max"
            " allowed size: {limit} pixels", _LIMIT),
    Wording("image-many-dimensions", "{block}.image.source.base64.data: At least one of the image dimensions exceed"
            " max allowed size for many-image requests: 2000 pixels"),
    Wording("media-base64", "{block}.{type}.source.base64: «invalid base64 data»"),
    Wording("media-count", "too many images and documents: {images} + {documents} > {limit}", _LIMIT),
    Wording("media-url", "{block}.{type}.source.base64.data: URL sources are not supported", "fetches no"),
    Wording("media-http", "Only HTTPS URLs are supported."),
    Wording("document-invalid", "{block}: document content cannot be empty", "cannot be empty"),
    Wording("document-type", "{block}.pdf.source.base64.data: The PDF specified was not valid.", "not a PDF"),
    Wording("document-type", "{block}.document.source.text.media_type: Input should be 'text/plain'"),
    Wording("document-title", "{block}.document.title: String should have at most 500 characters", "at most"),
    Wording("citations-mixed", "{message}.content: Citations must be either enabled or disabled on all `{type}`"
            " blocks."),
    Wording("citation-dangling", "{block}.citations.0: Invalid document index in document citation"),
    Wording("citation-dangling", "{block}: Could not find search result for citation index"),
)  # fmt: skip

WORDINGS = (*_TEXT_AND_TURNS, *_CALLS, *_TOOLS, *_THINKING, *_PARAMETERS, *_FILES)


def plainly(text: str) -> str:
    """The text without letter case and quotation marks, in which the API's messages vary."""
    return re.sub(r"""[`'"]""", "", text).lower()


def rules_for(message: str) -> list[RuleId]:
    said = plainly(message)
    return list(dict.fromkeys(words.rule for words in WORDINGS if words.sign and plainly(words.sign) in said))


def fact_in(message: str) -> tuple[RuleId, Fact] | None:
    """What an error says of the model, and the rule that acts on the corrected profile."""
    said = plainly(message)
    if most := re.search(r"max_tokens: \d{1,12} > ([1-9]\d{0,11}), which is the maximum", said):
        return "max-tokens-ceiling", Fact("max_output", int(most[1]))
    if effort := re.search(r"does not support effort level (\w+)", said):
        listed = re.findall(r"\w+", said.partition("supported levels:")[2])
        lacks = [level for level in EFFORTS if level not in listed] if listed else [effort[1]]
        return ("effort-unsupported", Fact("efforts", lacks=tuple(lacks))) if lacks else None
    if re.search(r"(?<![\w.])output_config(.effort)?: extra inputs", said):
        return "effort-unsupported", _NO_EFFORT
    if re.search(r"(temperature|top_p|top_k) is not supported for this", said):
        return "sampling-model", _ONLY_DEFAULTS
    return next(((words.rule, words.fact) for words in WORDINGS if words.fact and plainly(words.sign) in said), None)
