"""`parse_request` on messages: blocks become parts, and damage is left for `encode` to repair."""

import attrs
import pytest
from anthropic.types import ParsedTextBlock, ToolUseBlock

from tests.codec.bodies import (
    FIVE_MINUTES,
    FROM_CODE,
    MARKER,
    ONE_HOUR,
    PDF,
    PNG,
    WEB_SEARCH,
    assistant,
    body,
    by_url,
    call,
    document,
    image,
    inline,
    nested,
    plain_text,
    redacted,
    result,
    search_result,
    server_call,
    server_result,
    text,
    thinking,
    tool,
    user,
)
from tests.codec.rules.support import UNRECORDED, orphan_placeholder
from weft_codec import (
    FilePart,
    LoadError,
    Message,
    OpaquePart,
    ReasoningPart,
    RedactedReasoningPart,
    SearchResultPart,
    TextPart,
    ToolCallPart,
    ToolResultPart,
    encode,
    lint,
    parse_request,
)

CITATION = {"type": "char_location", "cited_text": "A", "document_index": 0}
BY_ID = {"type": "file", "file_id": "file_1"}
SCOPED = {"type": "ephemeral", "scope": "global"}
TOOL_REFERENCE = {"type": "tool_reference", "tool_name": "echo"}


def messages_of(*messages, **keys):
    return list(parse_request(body(*messages, **keys))[0].messages)


PARTS = [
    (text("Hi"), TextPart("Hi")),
    (text("Hi", citations=[CITATION]), TextPart("Hi", citations=[CITATION])),
    (text("Hi", citations=[], cache_control=None), TextPart("Hi", extra={"citations": [], "cache_control": None})),
    (text("Hi", citations=None, tone="dry"), TextPart("Hi", extra={"citations": None, "tone": "dry"})),
    (text("Hi", cache_control=MARKER), TextPart("Hi", cache=True)),
    (text("Hi", cache_control=FIVE_MINUTES), TextPart("Hi", cache="5m")),
    (text("Hi", cache_control=ONE_HOUR), TextPart("Hi", cache="1h")),
    (text("Hi", cache_control=SCOPED), TextPart("Hi", extra={"cache_control": SCOPED})),
    (thinking(), ReasoningPart("Hm.", "sig")),
    (thinking(thinking="", title="Plan"), ReasoningPart("", "sig", extra={"title": "Plan"})),
    (redacted(origin="x"), RedactedReasoningPart("secret", extra={"origin": "x"})),
    (call(input={"b": 1, "a": None}), ToolCallPart("a", "echo", {"b": 1, "a": None})),
    (
        call(caller=FROM_CODE, cache_control=MARKER),
        ToolCallPart("a", "echo", {}, cache=True, extra={"caller": FROM_CODE}),
    ),
    (
        result("a", [text("No")], is_error=True, cache_control=ONE_HOUR),
        ToolResultPart("a", [TextPart("No")], True, cache="1h"),
    ),
    (
        result("a", [image(), TOOL_REFERENCE], status="running"),
        ToolResultPart("a", [FilePart("image/png", data=PNG), OpaquePart(TOOL_REFERENCE)], extra={"status": "running"}),
    ),
    (search_result(), SearchResultPart("wiki", "Weft", ["A thread."])),
    (
        search_result(content=[text("A"), text("B")], citations={"enabled": True}, cache_control=MARKER, rank=1),
        SearchResultPart("wiki", "Weft", ["A", "B"], citations=True, cache=True, extra={"rank": 1}),
    ),
    (image(cache_control=MARKER, detail="high"), FilePart("image/png", data=PNG, cache=True, extra={"detail": "high"})),
    (image(by_url()), FilePart("image/*", url="https://example.com/file")),
    (image(BY_ID, cache_control=MARKER), FilePart("image/*", file_id="file_1", cache=True)),
    (document(by_url(), title="T"), FilePart("application/pdf", url="https://example.com/file", title="T")),
    (document(BY_ID), FilePart("application/pdf", file_id="file_1")),
    (
        document(title="T", context="C", citations={"enabled": False}),
        FilePart("application/pdf", data=PDF, title="T", context="C", citations=False),
    ),
    (
        document(citations={"style": "new"}),
        FilePart("application/pdf", data=PDF, extra={"citations": {"style": "new"}}),
    ),
    (document(plain_text("é")), FilePart("text/plain", data=b"\xc3\xa9")),
    (document(plain_text("\ufeffA")), FilePart("text/plain", data=b"\xef\xbb\xbf\xef\xbb\xbfA")),
]
OPAQUE = [
    server_call(cache_control=MARKER),
    server_result(),
    {"type": "hologram", "source": by_url()},
    document({"type": "content", "content": [text("A")]}),
    image({**by_url(), "expires": 1}),
    image({**BY_ID, "version": 1}),
    image({**inline("image/png", PNG), "size": 1}),
    image({**inline("image/png", PNG), "data": "iVBO\nRw=="}),
    image(by_url("")),
    image({"type": "file", "file_id": ""}),
    {"type": "image"},
]


@pytest.mark.parametrize(("block", "part"), PARTS + [(block, OpaquePart(block)) for block in OPAQUE])
def test_a_block_becomes_a_part(block, part):
    assert messages_of(assistant(block)) == [Message("assistant", [part], paused=block in OPAQUE[:2])]


@pytest.mark.parametrize("block", [block for block, _ in PARTS] + OPAQUE)
def test_a_block_comes_back_whole(block):
    request, options = parse_request(body(assistant(block)))
    encoded = encode(request, attrs.evolve(options, repair="off"))
    assert (encoded.body, encoded.notes) == (body(assistant(block)), ())


@pytest.mark.parametrize(
    "block",
    [
        image(inline("IMAGE/PNG", PNG)),
        image(inline("application/pdf", PDF)),
        document(inline("image/png", PNG)),
        document(inline("text/plain", b"A")),
        document(plain_text("\ud83d")),
    ],
)
def test_a_source_that_a_file_would_spell_otherwise_stays_opaque(block):
    assert messages_of(user(block)) == [Message("user", [OpaquePart(block)])]


def test_a_block_that_no_result_can_hold_stays_opaque_there():
    blocks = [thinking(), redacted(), call(), result()]
    assert messages_of(user(result("a", blocks))) == [Message("tool", [ToolResultPart("a", map(OpaquePart, blocks))])]


def test_each_message_keeps_its_role_and_its_other_keys():
    assert messages_of(
        {"role": "user", "content": "Hi", "name": "Ann"},
        {"role": "system", "clear_at": "never"},
        assistant(result()),
        user(result("a"), result("b", is_error=None)),
        user(result("c"), "Go on"),
        user(),
    ) == [
        Message("user", "Hi", extra={"name": "Ann"}),
        Message("system", [], extra={"clear_at": "never"}),
        Message("assistant", [ToolResultPart("a", "Done")]),
        Message("tool", [ToolResultPart("a", "Done"), ToolResultPart("b", "Done")]),
        Message("user", [ToolResultPart("c", "Done"), "Go on"]),
        Message("user", []),
    ]


@pytest.mark.parametrize(
    ("messages", "tools", "paused"),
    [
        ([user("A"), assistant("B")], [tool()], [False, False]),
        ([user("A"), assistant("B")], [WEB_SEARCH], [False, True]),
        ([assistant("A"), user("B")], [WEB_SEARCH], [False, False]),
        ([user("A"), assistant(server_call(), server_result()), assistant("B")], None, [False, False, True]),
        ([assistant(server_call(), server_result()), user("A"), assistant("B")], None, [False, False, False]),
        ([], [WEB_SEARCH], []),
    ],
)
def test_a_final_turn_that_could_be_paused_is_marked_so(messages, tools, paused):
    assert [message.paused for message in messages_of(messages=messages, tools=tools)] == paused


def test_a_missing_string_is_read_as_empty():
    blocks = {"type": "thinking"}, {"type": "redacted_thinking"}, call(None, name=None), result(None)
    parts = ReasoningPart(""), RedactedReasoningPart(""), ToolCallPart("", "", {}), ToolResultPart("", "Done")
    assert messages_of(assistant(*blocks)) == [Message("assistant", parts)]


def test_a_damaged_history_is_read_so_that_encode_repairs_it():
    damaged = body(
        {"role": "system", "content": "Be brief."},
        user(result("gone"), "Hi \ud83d"),
        assistant({"type": "thinking", "thinking": "Hm."}, "", call("a", input='{"n": 1}'), call("b", input=None)),
        user("Here:", {"type": "tool_result", "tool_use_id": "a", "is_error": True}),
        assistant({"type": "thinking", "signature": "sig"}, image(), "So"),
        {"role": "user", "content": ""},
    )
    encoded = encode(*parse_request(damaged))
    assert encoded.body == body(
        user(orphan_placeholder("tool result gone"), "Hi \ufffd"),
        assistant(call("a", input={"n": 1}), call("b")),
        user(
            result("a", [text("(empty tool output)")], is_error=True),
            result(
                "b",
                [text(UNRECORDED)],
                is_error=True,
            ),
        ),
        user("Here:"),
        assistant(thinking(thinking=""), "(image left out: it cannot stand here)", "So"),
        user("(empty message)"),
        system=[text("Be brief.")],
    )
    assert {note.rule for note in encoded.notes} == {
        *(
            "system-role-unsupported",
            "tool-result-orphan",
            "lone-surrogate",
            "thinking-signature-invalid",
            "text-empty",
        ),
        *("tool-result-not-first", "error-result-empty", "tool-use-unanswered", "assistant-image", "message-empty"),
    }
    assert lint(encoded.body) == []


@pytest.mark.parametrize(
    ("message", "path", "detail"),
    [
        ("Hi", "", "must be an object, not str"),
        ({"content": "Hi"}, ".role", "must be 'user', 'assistant' or 'system'"),
        ({"role": "tool", "content": "Hi"}, "", "this is in the OpenAI format; convert the history with from_openai"),
        ({"role": "user", "content": {}}, ".content", "must be a list, not dict"),
        (user("A", 7), ".content[1]", "must be an object, not int"),
        (user({"text": "A"}), ".content[0]", 'OpaquePart.block: needs a "type" that is a string [invalid-value]'),
        (user(text(7)), ".content[0]", "TextPart.text: must be str, not int"),
        (user(thinking(signature=0)), ".content[0]", "ReasoningPart.signature: must be str, not int"),
        (user(result("a", [text("A"), text(7)])), ".content[0].content[1]", "TextPart.text: must be str, not int"),
        (user(search_result(content=[7])), ".content[0].content[0]", "must be an object, not int"),
        (
            user("A", more=nested(128)),
            "",
            "extra: nests deeper than the limit of 128 levels, or holds a cycle [json-limits]",
        ),
    ],
)
def test_a_malformed_message_is_named(message, path, detail):
    with pytest.raises(LoadError) as caught:
        parse_request(body(user("Hi"), message))
    assert (caught.value.path, caught.value.detail) == (f"messages[1]{path}", detail)


def test_a_history_may_hold_the_sdks_own_blocks():
    said = ParsedTextBlock[int](type="text", text="7", parsed_output=7)
    call = ToolUseBlock(type="tool_use", id="a", name="echo", input={"n": 1})
    request, _ = parse_request({"model": "m", "messages": [{"role": "assistant", "content": [said, call]}]})
    assert request.messages == (Message("assistant", ["7", ToolCallPart("a", "echo", {"n": 1})]),)


def test_what_the_sdk_parsed_is_left_out_of_a_block_that_was_saved_with_it():
    request, _ = parse_request(body(assistant(text("7", parsed_output=7))))
    assert request.messages == (Message("assistant", ["7"]),)
