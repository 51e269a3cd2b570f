"""For each rule about the API, a smallest request that breaks it. And the shapes that the API is said to take.

The API's words are in `_rules/wordings.py`. The models and platforms on which a rule holds follow from the profiles.
"""

import math
import struct
import zlib
from typing import NamedTuple

from tests.codec.bodies import (
    ADAPTIVE,
    BUDGET,
    CLOSED,
    DISABLED,
    FIVE_MINUTES,
    FORMAT,
    FROM_CODE,
    MARKER,
    NEW,
    OLD,
    ONE_HOUR,
    WEB_SEARCH,
    assistant,
    by_url,
    call,
    document,
    image,
    inline,
    plain_text,
    redacted,
    result,
    server_call,
    server_result,
    system,
    text,
    thinking,
    tool,
    user,
)
from weft_codec import decode_error, lint, repair
from weft_codec._api.versions import OLD_BODY_VERSIONS, pinned
from weft_codec._values.profiles import ModelProfile

OLDER, NEWER, BINDING = "claude-haiku-4-5", "claude-opus-5", "claude-sonnet-5-5"
ASK = user("What is 17 times 23? Think first.")
SIGNED = thinking()
"""Stands for the thinking of a real reply to `ASK`."""
ANOTHERS = thinking(signature="another model's")
GO_ON, YES = user("Go on."), assistant("Yes.")


class Example(NamedTuple):
    body: dict
    """Without a model."""
    model: str = "claude-sonnet-4-6"
    """One on which the rule holds."""
    platform: str = "anthropic"
    headers: dict = {}  # noqa: RUF012
    unseen: str = ""
    """Where `lint` cannot see the fault: whether the API rejects it where thinking is `bound`, or only `maybe`."""

    def on(self, model, platform):
        """The body and the headers for that model and platform."""
        body, headers = {"model": model, **self.body}, dict(self.headers)
        if "anthropic-version" not in headers:
            body, pin = pinned(body, headers, platform, ModelProfile.for_model(model))
            headers |= pin or ({} if "anthropic_version" in body else NEW)
        elif headers["anthropic-version"] == OLD["anthropic-version"] and platform in OLD_BODY_VERSIONS:
            body["anthropic_version"] = OLD_BODY_VERSIONS[platform]
        return body, headers

    def expectation(self, rule, model, platform):
        """What the rules say the API does: `rejects`, `may reject` or `takes`. None if another rule is in the way."""
        found = self._found(model, platform)
        errors = {name for name, severity in found if severity == "error"}
        if errors - {name for name, _ in self._found(self.model, self.platform)}:
            return None
        if errors:
            return "rejects" if ALSO_FOUND_AS.get(rule, rule) in errors else None
        if self.unseen == "bound" and ModelProfile.for_model(model).binds_thinking:
            return "rejects"
        return "may reject" if found or self.unseen == "maybe" else "takes"

    def _found(self, model, platform):
        body, headers = self.on(model, platform)
        # A body without `max_tokens` is one to count.
        unasked = {"max_tokens"} - body.keys()
        findings = lint(body, headers=headers, platform=platform)
        return {(finding.rule, finding.severity) for finding in findings if finding.path not in unasked}


def asks(*messages, model="claude-sonnet-4-6", platform="anthropic", headers=None, unseen="", **settings):
    fewest = settings.get("thinking", {}).get("budget_tokens", 0) + 1
    body = {"max_tokens": fewest, "messages": list(messages) or [ASK], **settings}
    return Example(body, model, platform, headers or {}, unseen)


def after(*reply, **keywords):
    """A conversation that goes on after this reply."""
    return asks(ASK, assistant(*reply), GO_ON, **keywords)


def answers(*content, **fields):
    return asks(ASK, assistant(call()), user(result("a", list(content), **fields)))


def shows(*blocks, **keywords):
    return asks(user(*blocks, "What is this?"), **keywords)


def offers(schema=None, **fields):
    return asks(tools=[tool(**{"input_schema": schema} if schema else {}, **fields)])


def strictly(**properties):
    return offers({**CLOSED, "properties": properties, "required": list(properties)}, strict=True)


def beta(name):
    return {"anthropic-beta": name}


def png(height=1, padding=0):
    def chunk(kind, data):
        return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    header, pixels = struct.pack(">2I5B", 1, height, 8, 0, 0, 0, 0), zlib.compress(bytes(2 * height))
    chunks = [(b"IHDR", header), (b"paDd", bytes(padding)), (b"IDAT", pixels), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*item) for item in chunks)


def picture(height=1, padding=0, media_type="image/png"):
    return image(inline(media_type, png(height, padding)))


def note(**fields):
    return document(plain_text("A note."), **fields)


def compaction(content="A summary.", **fields):
    return {"type": "compaction", "content": content, **fields}


STRING, CITED = {"type": "string"}, {"enabled": True}
CITATION = {"type": "char_location", "cited_text": "A", "document_title": None, "document_index": 0}
CITATION |= {"start_char_index": 0, "end_char_index": 1}
SEARCHED = (server_call(), server_result())
COMPACTS = {"headers": beta("compact-2026-01-12"), "context_management": {"edits": [{"type": "compact_20260112"}]}}
ON_DEMAND = {"model": NEWER, "headers": beta("compact-2026-09-04")}
EFFORT = system(output_config={"effort": "low"})
PER_TURN = beta("mid-conversation-output-config-2026-07-01")
CODE = {"type": "code_execution_20250825", "name": "code_execution"}
RUNNING = (server_call(name="code_execution", input={"code": "await echo()"}), call(caller=FROM_CODE))
ADVICE = server_call(name="advisor")
FALLBACK = {"type": "fallback", "from": {"model": NEWER}, "to": {"model": "claude-opus-4-8"}}

TEXT_AND_TURNS = {
    "text-empty": asks(user("", "Hi")),
    "text-whitespace": asks(user(" ", "Hi")),
    "system-blank": asks(system=[text("")]),
    "message-empty": asks(ASK, YES, user()),
    "messages-count": Example({"max_tokens": 1, "messages": []}),
    "prefill-unsupported": asks(ASK, YES),
    "prefill-trailing-space": asks(ASK, assistant("It is "), model=OLDER),
    "prefill-with-thinking": asks(ASK, YES, model=OLDER, thinking=BUDGET),
    "prefill-with-format": asks(ASK, YES, model=OLDER, output_config={"format": FORMAT}),
    "system-role-unsupported": asks(ASK, system("Be brief.")),
    "system-role-position": asks(ASK, system("Be brief."), GO_ON, model=NEWER),
    "system-role-content": asks(ASK, system(picture()), model=NEWER),
    "message-effort-unsupported": asks(ASK, EFFORT, model="claude-opus-4-8", headers=PER_TURN),
    "message-effort-thinking-off": asks(ASK, EFFORT, model="claude-haiku-5-5", thinking=DISABLED, headers=PER_TURN),
    "assistant-image": after("Here.", picture()),
    "assistant-document": after("Here.", note()),
    "block-misplaced": asks(user("Hi", call())),
    "foreign-block": asks(user({"type": "input_text", "text": "Hi"})),
    "foreign-key": asks(user("Hi", name="ada")),
    "lone-surrogate": asks(user("Hi \ud83d")),
    "non-finite-number": asks(ASK, assistant(call(input={"ratio": math.nan})), user(result())),
    "request-shape": asks(tools=None),
}
CALLS = {
    "tool-use-unanswered": after(call()),
    "tool-result-orphan": asks(ASK, YES, user(result(), "Go on.")),
    "tool-result-misplaced": asks(ASK, assistant(call()), GO_ON, YES, user(result(), "Go on.")),
    "tool-result-not-first": asks(ASK, assistant(call()), user("Here.", result())),
    "text-after-call": asks(ASK, assistant(call(), "Calling."), user(result()), unseen="maybe"),
    "tool-result-duplicate": asks(ASK, assistant(call()), user(result(), result())),
    "tool-id-duplicate": asks(ASK, assistant(call(), call(name="other")), user(result(), result(content="Too"))),
    "tool-id-pattern": asks(ASK, assistant(call("a:1")), user(result("a:1"))),
    "tool-input-not-object": asks(ASK, assistant(call(input="{}")), user(result())),
    "tool-use-name": asks(ASK, assistant(call(name="n" * 201)), user(result())),
    "error-result-empty": answers(is_error=True),
    "error-result-non-text": answers(picture(), is_error=True),
    "tool-result-empty": answers(),
    "toolset-name-missing": asks(ASK, assistant(call(name="screenshot", toolset_name="computer")), user(result())),
}
SERVER_TOOLS = {
    "server-call-unpaired": after(server_call(), "Done."),
    "server-result-orphan": after(server_result(), "Done."),
    "server-id-pattern": after(server_call("call_1"), server_result("call_1"), "Done."),
    "server-id-duplicate": after(*SEARCHED, *SEARCHED, "Done."),
    "server-tool-invalid": asks(tools=[WEB_SEARCH | {"name": "search"}]),
    "tool-use-not-last": asks(ASK, assistant(call(), *SEARCHED), user(result())),
    "caller-orphan": asks(ASK, assistant(call(caller=FROM_CODE)), user(result()), YES, GO_ON),
    "container-missing": asks(ASK, assistant(*RUNNING), user(result()), tools=[CODE, tool()]),
    "tool-reference-dangling": answers({"type": "tool_reference", "tool_name": "gone"}),
    "advisor-call-no-tool": asks(ASK, assistant(ADVICE), headers=beta("advisor-tool-2026-03-01")),
    "fallback-declined-blocks": after(SIGNED, FALLBACK, "Done.", headers=beta("server-side-fallback-2026-07-01")),
    "compaction-empty": after(compaction(""), "Done.", **COMPACTS),
    "compaction-misplaced": after(compaction(signature="sig"), **ON_DEMAND),
    "compaction-ambiguous": asks(assistant(compaction(signature="sig"), compaction()), GO_ON, **ON_DEMAND),
    "compaction-with-editing": asks(compaction={"type": "summarize"}, **COMPACTS | ON_DEMAND),
}
TOOLS = {
    "tool-name-pattern": offers(name="files.read"),
    "tool-name-duplicate": asks(tools=[tool(), tool()]),
    "schema-invalid": offers({"type": "object", "properties": {"a": {"type": "str"}}}),
    "schema-root-type": offers({"properties": {}}),
    "schema-root-combinator": offers({"type": "object", "anyOf": [{"required": ["a"]}]}),
    "schema-property-key": offers({"type": "object", "properties": {"$top": STRING}}),
    "strict-keywords": strictly(a={"type": "array", "items": STRING, "uniqueItems": True}),
    "strict-bound-described": strictly(a={"type": "integer", "minimum": 0}),
    "strict-enum-type": strictly(a={"type": ["string", "null"], "enum": ["a", None]}),
    "strict-type-missing": strictly(a={}),
    "strict-open-object": offers({"type": "object", "properties": {"a": STRING}}, strict=True),
    "strict-recursion": offers(
        {**CLOSED, "properties": {"a": {"$ref": "#/$defs/A"}}}
        | {"$defs": {"A": {**CLOSED, "properties": {"a": {"$ref": "#/$defs/A"}}}}},
        strict=True,
    ),
    "strict-limits": asks(tools=[tool(f"t{at}", input_schema=CLOSED, strict=True) for at in range(21)]),
    "tool-choice-no-tools": asks(tool_choice={"type": "auto"}),
    "forced-tool-unsupported": asks(tools=[tool()], tool_choice={"type": "any"}, model=BINDING),
    "forced-tool-with-budget": asks(tools=[tool()], tool_choice={"type": "any"}, thinking=BUDGET),
    "all-tools-deferred": offers(defer_loading=True),
}
# An account from before 2026-08-31 takes stale thinking unless the request asks for the error.
BOUND = {
    "model": BINDING,
    "unseen": "bound",
    "thinking": ADAPTIVE | {"block_binding": {"prefix_mismatch_behavior": "error"}},
    "headers": {"anthropic-beta": "thinking-binding-controls-2026-08-01"},
}
THINKING = {
    "thinking-modified": asks(ASK, assistant(thinking(thinking="Edited."), call()), user(result()), unseen="maybe"),
    "thinking-prefix-bound": after(SIGNED, "391.", system="Changed.", **BOUND),
    "thinking-gap": asks(ASK, YES, GO_ON, assistant(SIGNED, "391."), GO_ON, **BOUND),
    "thinking-separator": after(SIGNED, SIGNED, "391.", unseen="maybe"),
    "thinking-signature-invalid": after(thinking(signature=""), "391."),
    "thinking-empty-unsigned": after(thinking(thinking="", signature=""), "391."),
    "thinking-key-missing": after({"type": "thinking", "signature": SIGNED["signature"]}, "391."),
    "redacted-data-invalid": after(redacted(data=""), "391."),
    "thinking-last-block": after("391.", SIGNED),
    "thinking-must-lead": asks(ASK, assistant("Looking.", call()), user(result()), thinking=BUDGET),
    "thinking-while-disabled": asks(ASK, assistant(SIGNED, call()), user(result()), thinking=DISABLED, model=OLDER),
    "thinking-enabled-unsupported": asks(thinking=BUDGET, model=NEWER),
    "thinking-adaptive-unsupported": asks(thinking=ADAPTIVE, model=OLDER, max_tokens=1025),
    "thinking-disabled-unsupported": asks(thinking=DISABLED, model=BINDING),
    "between-tools-unsupported": asks(thinking={"type": "between_tools"}, model=NEWER),
    "thinking-off-extra-fields": asks(thinking=DISABLED | {"display": "summarized"}),
    "thinking-off-high-effort": asks(thinking=DISABLED, output_config={"effort": "max"}, model=NEWER),
    "thinking-budget": asks(thinking=BUDGET | {"budget_tokens": 1023}, max_tokens=1025),
    "clear-thinking-off": asks(
        thinking=DISABLED,
        context_management={"edits": [{"type": "clear_thinking_20251015"}]},
        headers=beta("context-management-2025-06-27"),
    ),
}
PARAMETERS = {
    "sampling-removed": asks(temperature=1, headers=NEW),
    "sampling-model": asks(temperature=0.5, model=NEWER),
    "sampling-with-thinking": asks(temperature=0.5, thinking=BUDGET),
    "temperature-range": asks(temperature=2),
    "temperature-with-top-p": asks(temperature=0.5, top_p=0.5),
    "effort-unsupported": asks(output_config={"effort": "xhigh"}),
    "max-tokens-ceiling": asks(max_tokens=128_001),
    "max-tokens-zero": asks(max_tokens=0, output_config={"format": FORMAT}),
    "count-not-integer": asks(max_tokens=1.0),
    "stop-sequence-blank": asks(stop_sequences=[" "]),
    "beta-missing": after(FALLBACK, "Done.", headers=beta("context-management-2025-06-27")),
    "user-id-email": asks(metadata={"user_id": "ada@example.com"}),
    "count-unsupported": Example({"messages": [ASK], "tools": [WEB_SEARCH]}),
    "request-too-large": shows(*[picture(padding=3_000_000)] * 9),
}
CACHING = {
    "cache-too-many": asks(user(*[text("Hi", cache_control=MARKER)] * 5)),
    "cache-ttl-order": asks(user(text("Hi", cache_control=FIVE_MINUTES), text("Ho", cache_control=ONE_HOUR))),
    "cache-auto-ttl-clash": asks(user(text("Hi", cache_control=ONE_HOUR)), cache_control=FIVE_MINUTES),
    "cache-on-thinking": after(SIGNED | {"cache_control": MARKER}, "391."),
    "cache-on-empty-text": asks(user("Hi", text("", cache_control=MARKER))),
    "cache-inside-result": answers(text("Done", cache_control=MARKER)),
    "cache-ineligible": asks(tools=[tool(), tool("later", defer_loading=True, cache_control=MARKER)]),
}
FILES = {
    "image-type-mismatch": shows(picture(media_type="image/jpeg")),
    "image-unsupported": answers(image(inline("image/png", b"BM"))),
    "image-bytes": answers(picture(padding=8_000_000)),
    "image-dimensions": answers(picture(8001)),
    "image-many-dimensions": shows(picture(2001), *[picture()] * 20),
    "media-base64": shows(
        image(picture()["source"] | {"data": f"data:image/png;base64,{picture()['source']['data']}"})
    ),
    "media-count": shows(*[picture()] * 101, model=OLDER),
    "media-url": shows(image(by_url("https://example.com/a.png")), platform="bedrock"),
    "media-http": shows(image(by_url("http://example.com/a.png"))),
    "media-file-id": shows(image({"type": "file", "file_id": "file_1"}), platform="bedrock"),
    "document-invalid": answers(document(plain_text(""))),
    "document-type": answers(document(inline("application/pdf", b"<html>"))),
    "document-title": shows(note(title="t" * 501)),
    "citations-in-user": shows(note(citations=CITED), text("A", citations=[CITATION])),
    "citations-mixed": shows(note(citations=CITED), note()),
    "citations-with-format": shows(note(citations=CITED), output_config={"format": FORMAT}),
    "citation-dangling": after(text("A", citations=[CITATION])),
}
EXAMPLES = TEXT_AND_TURNS | CALLS | SERVER_TOOLS | TOOLS | THINKING | PARAMETERS | CACHING | FILES
ALSO_FOUND_AS = {"tool-result-misplaced": "tool-result-orphan", "strict-bound-described": "strict-keywords"}
"""The rules of repairs whose fault `lint` reports under another id."""


def _in_its_plain_form():
    rich = after(SIGNED, *SEARCHED, "391.").body
    error = {"type": "error", "error": {"type": "invalid_request_error", "message": "messages.1: Not taken."}}
    return Example(repair(rich, rejection=decode_error(400, error)).body)


ADVISED = {
    "type": "advisor_tool_result",
    "tool_use_id": ADVICE["id"],
    "content": {"type": "advisor_result", "text": "A"},
}
ACCEPTED = {
    "a plain request": asks(),
    "a reply in its plain form": _in_its_plain_form(),
    "several messages in a row with one role": asks(ASK, GO_ON),
    "a transcript that opens with the assistant": asks(YES, ASK),
    "a past call when the request has no tools": answers(text("Done")),
    "no longer has that one": asks(ASK, assistant(call()), user(result()), tools=[tool("other")]),
    "another provider's id": asks(ASK, assistant(call("call_1")), user(result("call_1"))),
    "a tool without a description": offers({"type": "object", "properties": {"a": STRING}}),
    "an object schema without `properties`": offers(description="Echo."),
    "a draft-07 `$schema`": offers({"type": "object", "$schema": "http://json-schema.org/draft-07/schema#"}),
    "a `$ref` to nothing": offers({"type": "object", "properties": {"a": {"$ref": "#/$defs/Gone"}}}),
    "any `pattern`": offers({"type": "object", "properties": {"a": STRING | {"pattern": "(?=a)"}}}),
    "an `allOf` of one `$ref`": offers(
        {**CLOSED, "properties": {"a": {"allOf": [{"$ref": "#/$defs/A"}]}}, "$defs": {"A": STRING}}, strict=True
    ),
    "a signature with empty text": after(thinking(thinking=""), "391."),
    "thinking from another Claude model": after(ANOTHERS, "391."),
    "text ahead of thinking": after("Well.", SIGNED, "391."),
    "a call whose result opens the next reply": asks(
        ASK, assistant(server_call(), call()), user(result()), assistant(server_result(), "Done."), GO_ON
    ),
    "a finished advisor call without the advisor in `tools`": after(
        ADVICE, ADVISED, "Done.", headers=beta("advisor-tool-2026-03-01")
    ),
    "an unsigned or null compaction anywhere": after(compaction(), compaction(None), "Done.", **COMPACTS),
    '`system: ""`': asks(system=""),
    "`tools: []`": asks(tools=[]),
    "`null` in a block's optional fields": asks(user(text("Hi", cache_control=None, citations=None))),
}
"""But for the first two, in the words of docs/rules.md."""
