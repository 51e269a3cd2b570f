"""Short ways to write a request and the JSON expected for it, and to check both under each repair mode."""

import io

import pytest
from PIL import Image

from tests.codec import bodies
from tests.codec.bodies import answered, error, inline
from weft_codec import (
    EncodeError,
    Message,
    ModelRequest,
    OpaquePart,
    Options,
    ReasoningPart,
    TextPart,
    ToolCallPart,
    ToolResultPart,
    encode,
    lint,
    parse_request,
    repair,
    user,
)

SONNET_4_6 = "claude-sonnet-4-6"
HAIKU_4_5 = "claude-haiku-4-5"
OPUS_5 = "claude-opus-5"
UNKNOWN = "some-new-model"

HI = user("Hi")
PIN = {"anthropic-version": "2023-06-01"}
NO_ARGS = {"type": "object", "properties": {}}
PNG = b"\x89PNG\r\n\x1a\n"
PNG_BLOCK = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "iVBORw0KGgo="}}
PDF = b"%PDF-1.7"
PDF_BLOCK = {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": "JVBERi0xLjc="}}
SEARCH = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "q"}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []}
FROM_CODE = {"caller": {"type": "code_execution_20250825", "tool_id": "srvtoolu_1"}}

user_json, assistant_json, system_json, text = bodies.user, bodies.assistant, bodies.system, bodies.text
result_block, PNG_DATA, PDF_DATA, CODE_CALLER = bodies.result, bodies.PNG, bodies.PDF, bodies.FROM_CODE


def ask(*messages, **keywords):
    return ModelRequest(messages or [HI], **keywords)


def system(*content, **extra):
    return Message("system", content, extra=extra)


def call(id, name="echo", **keywords):
    return ToolCallPart(id, name, {}, **keywords)


def result(id, content="ok", is_error=False, **keywords):
    return ToolResultPart(id, content, is_error, **keywords)


def thought(signature):
    return ReasoningPart("Hmm.", signature)


def opaque(block, cache=False):
    return OpaquePart(block, cache=cache)


def blocks(*content):
    return [text(item) if isinstance(item, str) else item for item in content]


def call_json(id="a", name="echo", **fields):
    return {"type": "tool_use", "id": id, "name": name, "input": {}, **fields}


def result_json(id, *content, **fields):
    return {"type": "tool_result", "tool_use_id": id, "content": blocks(*content or ["ok"]), **fields}


def thought_json(signature):
    return {"type": "thinking", "thinking": "Hmm.", "signature": signature}


def tool_json(name, schema=NO_ARGS, **fields):
    return {"name": name, "input_schema": schema, **fields}


HI_JSON = user_json("Hi")


def at(message, *parts):
    """The path of a message, of one of its parts, or of a part inside that."""
    return f"messages[{message}]" + "".join(f".content[{part}]" for part in parts)


def skipped(message):
    return "message-empty", at(message), "a message with nothing to send was skipped"


def filled(message):
    return "message-empty", at(message), "a message with nothing to send was sent as '(empty message)'"


def blank(rule, path):
    return rule, path, "blank text was left out"


def sends(*messages, notes=(), headers=None, **keys):
    """What is expected: the whole body but for its model, the headers, and each note's rule, path and detail."""
    return {"max_tokens": 4096, "messages": list(messages) or [HI_JSON], **keys}, headers or {}, list(notes)


def sent(request, model=SONNET_4_6, **options):
    """What `encode` gives, in the form of `sends`."""
    encoded = encode(request, Options(model, **options))
    body = dict(encoded.body)
    assert body.pop("model") == model
    return body, encoded.headers, [(note.rule, note.path, note.detail) for note in encoded.notes]


def refusal(request, model=SONNET_4_6, **options):
    """The class, rule, path and detail of the error."""
    with pytest.raises(EncodeError) as caught:
        encode(request, Options(model, **options))
    return type(caught.value), caught.value.rule, caught.value.path, caught.value.detail


def assert_in_every_mode(request, expected, model=SONNET_4_6, **options):
    for mode in ("auto", "strict", "off"):
        assert sent(request, model, repair=mode, **options) == expected
    body, headers, _ = expected
    findings = lint({"model": model, **body}, headers=headers, platform=options.get("platform", "anthropic"))
    # Nothing repairs `extra_body`.
    assert "extra_body" in options or [finding for finding in findings if finding.severity == "error"] == []


def assert_repaired(request, auto, off, model=SONNET_4_6, **options):
    """`strict` must raise for the first note that `off` does not give."""
    assert sent(request, model, **options) == auto
    assert sent(request, model, repair="off", **options) == off
    rule, path, detail = next(note for note in auto[2] if note not in off[2])
    kind, *facts = refusal(request, model, repair="strict", **options)
    assert facts == [rule, path, f"repair='strict' forbids this repair ({detail})"]
    assert kind is EncodeError or rule.startswith(("media-", "document-", "image-"))


def assert_refused(request, error, off, model=SONNET_4_6, **options):
    """`off` is what is sent without repairs, or None where that mode refuses too."""
    assert refusal(request, model, **options) == error
    assert refusal(request, model, repair="strict", **options) == error
    if off is None:
        assert refusal(request, model, repair="off", **options) == error
    else:
        assert sent(request, model, repair="off", **options) == off


def orphan_placeholder(what):
    advice = "A tool may have run, so check before you repeat a call."
    return f"({what} left out: its call is not in this conversation. {advice})"


def call_placeholder(name="web_search", why="no result was recorded"):
    return f"(call of the tool {name} left out: {why}. It may have run.)"


UNRECORDED = "No result was recorded for this tool call. It may have run, so check before you repeat it."


def found(given, **keywords):
    return [(finding.severity, finding.rule) for finding in lint(given, **keywords)]


def repaired(given, rule, *also):
    """The body that `repair` gives, once `lint` has found the error and `encode` has agreed."""
    assert ("error", rule) in found(given)
    result, encoded = repair(given), encode(*parse_request(given, model="claude-sonnet-4-6"))
    assert {note.rule for note in result.notes} == {note.rule for note in encoded.notes} == {rule, *also}
    assert "error" not in dict(found(result.body, headers=result.headers))
    assert [encoded.body.get(key) for key in ("messages", "tools")] == [
        result.body.get(key) for key in ("messages", "tools")
    ]
    return result.body


def refused(given, rule):
    """The error of `encode`, for what `lint` finds and `repair` must leave."""
    assert ("error", rule) in found(given)
    assert repair(given).body == given
    with pytest.raises(EncodeError) as caught:
        encode(*parse_request(given, model="claude-sonnet-4-6"))
    assert caught.value.rule == rule
    return caught.value


def assert_kept(given, *warnings):
    assert found(given) == [("warning", rule) for rule in warnings]
    assert (repair(given).body, repair(given).notes) == (given, ())


def out_of_place(rule, path, blocks, holder):
    return [
        error(rule, f"{path}.content[{index}]", f"no {block['type']} block can stand in {holder} content; drop it")
        for index, block in enumerate(blocks)
    ]


def budgeted(budget, path="thinking"):
    return (
        "thinking-adaptive-unsupported",
        path,
        f"this model cannot think adaptively, so it got a budget of {budget} tokens",
    )


def picture(width, height, form="PNG", mode="RGB", settings=()):
    Image.new(mode, (width, height)).save(file := io.BytesIO(), form, **dict(settings))
    return inline(f"image/{form.lower()}", file.getvalue())


def invalid(path):
    return "tool-id-pattern", path, "the call and its result were sent under a valid id"


def url_block(kind, url):
    return {"type": kind, "source": {"type": "url", "url": url}}


def plain(words):
    return {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": words}}


def left_out(kind):
    return bodies.body(*answered(text(f"(file left out: {kind})")))


def messages_sent(*messages):
    return encode(ModelRequest(messages), Options("claude-opus-5")).body["messages"]


def replying(*blocks, **keys):
    return bodies.body(HI_JSON, assistant_json(*blocks), HI_JSON, **keys)


def said(role, *blocks, **keys):
    return {"role": role, "content": list(blocks), **keys}


def texts(result):
    return [block["text"] for block in result["content"]]


def cached(words, cache=True):
    return TextPart(words, cache=cache)


def clamped(path, limit):
    return "max-tokens-ceiling", path, f"lowered to this model's limit of {limit}"


def enabled(budget, **fields):
    return {"type": "enabled", "budget_tokens": budget, **fields}


def resized(budget, limit):
    return "thinking-budget", "thinking", f"sent as a budget of {budget} within max_tokens {limit}"


def repeated(path):
    return "tool-id-duplicate", path, "the call and its result were sent under a new id"


def found_unanswered(path):
    return error("tool-use-unanswered", path, "the next message has no result for this call; add one")


def found_orphan(path):
    return error("tool-result-orphan", path, "the turn before has no such call; drop the result")
