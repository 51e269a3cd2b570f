"""`from_openai` and `to_openai`, judged by the `openai` package's types and by LangChain's converter."""

import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from weft_codec import (
    FilePart,
    LoadError,
    Message,
    ModelRequest,
    OpaquePart,
    Options,
    ReasoningPart,
    RedactedReasoningPart,
    SearchResultPart,
    TextPart,
    ToolCallPart,
    ToolResultPart,
    assistant,
    encode,
    from_openai,
    lint,
    load_messages,
    parse_request,
    to_openai,
    tool_results,
    user,
)
from weft_codec.strategies import transcripts

PNG, PDF = b"\x89PNG\r\n\x1a\n", b"%PDF-1.4"
PNG_URL, PDF_TEXT = f"data:image/png;base64,{base64.b64encode(PNG).decode()}", base64.b64encode(PDF).decode()
CALL = ToolCallPart("call_1", "add", {"b": 2, "a": 1})
WIRE_CALL = {"id": "call_1", "type": "function", "function": {"name": "add", "arguments": '{"b":2,"a":1}'}}
THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "sig"}
HISTORY = [
    {"role": "system", "content": "Be brief."},
    {
        "role": "user",
        "content": [{"type": "text", "text": "Add."}, {"type": "image_url", "image_url": {"url": PNG_URL}}],
    },
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [WIRE_CALL],
        "thinking_blocks": [THINKING],
        "reasoning_content": "Hm.",
    },
    {"role": "tool", "tool_call_id": "call_1", "content": "3"},
    {"role": "assistant", "content": "Three."},
]
MESSAGES = [
    Message("system", "Be brief."),
    user("Add.", FilePart("image/png", data=PNG)),
    assistant(ReasoningPart("Hm.", "sig"), CALL),
    tool_results(CALL.result("3")),
    assistant("Three."),
]


@pytest.fixture(scope="module")
def validate():
    from openai.types.chat import ChatCompletionMessageParam
    from pydantic import TypeAdapter

    adapter = TypeAdapter(list[ChatCompletionMessageParam])
    # An `Iterable` is validated only as it is read.
    return lambda messages: [
        list(message.get(key) or ())
        for message in adapter.validate_python(messages)
        for key in ("content", "tool_calls")
    ]


def test_both_directions():
    assert from_openai(HISTORY) == (MESSAGES, ())
    assert to_openai(MESSAGES) == (HISTORY, ())


def test_the_openai_packages_objects_are_read():
    from openai.types.chat import ChatCompletionMessage

    reply = ChatCompletionMessage(role="assistant", content=None, tool_calls=[WIRE_CALL], annotations=[])
    mixed = {"role": "assistant", "tool_calls": reply.tool_calls}
    assert from_openai(iter([reply, mixed])) == ([assistant(CALL)] * 2, ())


def test_what_langchains_converter_produces_is_read():
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, convert_to_openai_messages

    search = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG_URL.split(",")[1]}}
    blocks = [
        {**THINKING, "index": 0},
        {"type": "redacted_thinking", "data": "secret"},
        {"type": "reasoning", "reasoning": "So.", "extras": {"signature": "sig2"}},
        search,
        {"type": "text", "text": "Adding."},
        {"type": "tool_use", "id": "call_1", "name": "add", "input": CALL.args},
    ]
    history = [
        HumanMessage(
            [image, {"type": "file", "base64": PDF_TEXT, "mime_type": "application/pdf", "filename": "a.pdf"}]
        ),
        AIMessage(blocks, tool_calls=[{"id": "call_1", "name": "add", "args": CALL.args}]),
        ToolMessage([image], tool_call_id="call_1", name="add"),
    ]
    picture, thoughts = FilePart("image/png", data=PNG), [ReasoningPart("Hm.", "sig"), RedactedReasoningPart("secret")]
    assert from_openai(convert_to_openai_messages(history)) == (
        [
            user(picture, FilePart("application/pdf", data=PDF, title="a.pdf")),
            assistant(*thoughts, ReasoningPart("So.", "sig2"), OpaquePart(search), "Adding.", CALL),
            tool_results(CALL.result([picture])),
        ],
        (),
    )


def test_the_old_function_calls_get_ids_that_pair():
    call = {"role": "assistant", "content": None, "function_call": WIRE_CALL["function"]}
    result = {"role": "function", "name": "add", "content": "3"}
    messages, _ = from_openai([{"role": "user", "content": "Add."}, call, result, call, result, result])
    assert [call.id for m in messages for call in m.tool_calls] == ["function_call_1", "function_call_3"]
    assert [note.rule for note in encode(ModelRequest(messages), Options("claude-sonnet-5")).notes] == [
        "tool-result-orphan"
    ]


def file(**fields):
    return {"role": "user", "content": [{"type": "file", "file": fields}]}


MARK = {"cache_control": {"type": "ephemeral"}}
INLINE_CALL = {"type": "tool_use", "id": "call_1", "name": "add", "input": CALL.args}


@pytest.mark.parametrize(
    ("given_message", "expected", "lost"),
    [
        ({"role": "developer", "content": ["Hi"]}, Message("system", "Hi"), []),
        (
            {"role": "user", "content": "Hi", "name": "ann", **MARK},
            user('(This message is from "ann".)', TextPart("Hi", cache=True)),
            [],
        ),
        ({"role": "assistant", "content": None, "refusal": "No."}, assistant("No."), []),
        ({"role": "assistant", "content": [{"type": "refusal", "refusal": "No."}]}, assistant("No."), []),
        ({"role": "assistant", "content": "", "reasoning_content": "Hm."}, assistant(ReasoningPart("Hm.")), []),
        ({"role": "assistant", "content": [INLINE_CALL], "tool_calls": [WIRE_CALL]}, assistant(CALL), []),
        (
            {"role": "assistant", "content": [{**INLINE_CALL, "input": {}, "partial_json": '{"b": 2, "a": 1}'}]},
            assistant(CALL),
            [],
        ),
        (
            {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "add", "arguments": '{"a'}}]},
            assistant(ToolCallPart("c", "add", {"value": '{"a'})),
            [".tool_calls[0].function.arguments"],
        ),
        (file(file_data="data:image/png;base64,-_8="), user(FilePart("image/png", data=b"\xfb\xff")), []),
        ({"role": "assistant", "audio": {"id": "a"}}, assistant("(audio left out: Claude cannot take it)"), [".audio"]),
        (
            {
                "role": "assistant",
                "tool_calls": [{"id": "c", "type": "custom", "custom": {"name": "sh", "input": "ls"}}],
            },
            assistant(ToolCallPart("c", "sh", {"input": "ls"})),
            [],
        ),
        (
            {"role": "tool", "tool_call_id": "c", "content": [THINKING]},
            tool_results(ToolResultPart("c", [])),
            [".content"],
        ),
        (
            {"role": "user", "content": [{"type": "input_audio", "input_audio": {}}]},
            user("(input audio left out: Claude cannot take it)"),
            [".content[0]"],
        ),
        (
            {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "https://a/b", "detail": "low"}}]},
            user(FilePart("image/*", url="https://a/b")),
            [".content[0].image_url.detail"],
        ),
        (file(file_data=PDF_TEXT, filename="a.pdf"), user(FilePart("application/pdf", data=PDF, title="a.pdf")), []),
        (file(file_data="YSxi", filename="a.csv"), user(FilePart("text/plain", data=b"a,b", title="a.csv")), []),
        (file(file_id="https://a/b.pdf"), user(FilePart("application/pdf", url="https://a/b.pdf")), []),
        (file(file_id="file_1"), user(FilePart("application/pdf", file_id="file_1")), []),
        (file(file_id="file-1"), user(FilePart("application/pdf", file_id="file-1")), [".content[0].file.file_id"]),
    ],
)
def test_each_shape_is_carried_or_noted(given_message, expected, lost):
    messages, notes = from_openai([given_message])
    assert (messages, [note.path.removeprefix("messages[0]") for note in notes]) == ([expected], lost)


@pytest.mark.parametrize(
    ("data", "path"),
    [
        ("[]", ""),
        ({"role": "user"}, ""),
        ([5], "[0]"),
        ([{"role": "robot"}], "[0].role"),
        ([{"role": "user", "content": 5}], "[0].content"),
        ([{"role": "user", "content": [{"text": "Hi"}]}], "[0].content[0].type"),
        ([{"role": "user", "content": [{"type": "text", "text": 5}]}], "[0].content[0].text"),
        (
            [{"role": "user", "content": [{"type": "image_url", "image_url": "data:image/png;base64,a"}]}],
            "[0].content[0].image_url.url",
        ),
        ([file(file_data="not base64!")], "[0].content[0].file.file_data"),
        ([{"role": "tool", "content": "3"}], "[0].tool_call_id"),
        ([{"role": "assistant", "tool_calls": "add"}], "[0].tool_calls"),
        ([{"role": "assistant", "tool_calls": [{"id": "c"}]}], "[0].tool_calls[0].function"),
        ([{"role": "assistant", "tool_calls": [{"id": "c", "function": {}}]}], "[0].tool_calls[0].function.name"),
    ],
)
def test_malformed_input_is_named(data, path):
    with pytest.raises(LoadError) as caught:
        from_openai(data)
    assert caught.value.path == f"messages{path}"


@pytest.mark.parametrize(
    ("message", "lost"),
    [
        (user(TextPart("Hi", cache=True), OpaquePart({"type": "new"})), [".content[0].cache", ".content[1]"]),
        (
            user(FilePart("application/pdf", url="https://a/b.pdf"), FilePart("application/pdf", file_id="f")),
            [".content[0]"],
        ),
        (user(SearchResultPart("https://a", "A", "Text.")), [".content[0]"]),
        (user(TextPart("Hi", extra={"id": "a"})), [".content[0].extra"]),
        (user(FilePart("image/png", data=PNG, title="A")), [".content[0].title"]),
        (assistant(ToolCallPart("a", "read", {}, signature="s")), [".content[0].signature"]),
        (assistant(CALL, "After."), [""]),
        (tool_results(CALL.result("No.", True), "Loose."), [".content[0].is_error", ".content[1]"]),
        (tool_results(CALL.result(FilePart("image/png", data=PNG))), [".content[0].content[0]"]),
        (tool_results(CALL.result(FilePart("image/png", file_id="file_1"))), [".content[0].content[0]"]),
    ],
)
def test_what_the_format_cannot_hold_is_noted(message, lost, validate):
    converted, notes = to_openai([message])
    assert validate(converted)
    assert [note.path.removeprefix("messages[0]") for note in notes] == lost


def test_a_result_keeps_each_of_its_texts():
    (converted,), notes = to_openai([tool_results(CALL.result([TextPart("A"), TextPart("B")]))])
    assert (converted["content"], notes) == ([{"type": "text", "text": "A"}, {"type": "text", "text": "B"}], ())


def test_an_image_in_a_result_follows_the_results():
    converted, _ = to_openai(
        [tool_results(CALL.result(FilePart("image/png", data=PNG))), tool_results(CALL.result("3"))]
    )
    assert [message["role"] for message in converted] == ["tool", "tool", "user"]
    assert converted[2]["content"] == [{"type": "image_url", "image_url": {"url": PNG_URL}}]


INLINE = PNG + bytes(8)
INLINE_URL = f"data:image/png;base64,{base64.b64encode(INLINE).decode()}"


def said(messages):
    """Each part with its role, less what the wire does not show."""

    def plain(part):
        if isinstance(part, ToolResultPart):
            return part.call_id, part.is_error, part.content or ""
        return (
            (part.data or (part.url == INLINE_URL and INLINE) or part.url, part.title)
            if isinstance(part, FilePart)
            else part
        )

    # Beside calls, an empty text is written as null.
    parts = [(m.role, part) for m in messages for part in m.content if not (m.tool_calls and part == TextPart(""))]
    return [(role.replace("tool", "user"), plain(part)) for role, part in parts]


@given(messages=transcripts() | transcripts(damaged=True))
def test_a_message_survives_the_round_trip_or_gets_a_note(messages, validate):
    converted, notes = to_openai(messages)
    validate(json.loads(json.dumps(converted)))
    back, more = from_openai(converted)
    assert more == ()
    assert [c.id for m in back for c in m.tool_calls] == [
        c.id for m in messages if m.role == "assistant" for c in m.tool_calls
    ]
    for at, message in enumerate(messages):
        is_results_first = sorted(message.content, key=lambda p: not isinstance(p, ToolResultPart)) == list(
            message.content
        )
        is_joined = message.role == "assistant" and sum(isinstance(p, TextPart) for p in message.content) > 1
        if is_joined and all(isinstance(part, (TextPart, ReasoningPart)) for part in message.content):
            assert to_openai([message])[0][0]["content"] in (message.text, message.text or None)
        elif message == assistant(""):
            assert to_openai([message])[0][0]["content"] == ""
        elif is_results_first and not is_joined and not any(note.path.startswith(f"messages[{at}]") for note in notes):
            assert said(from_openai(to_openai([message])[0])[0]) == said([message])


JUNK = st.recursive(
    st.none()
    | st.integers(0, 2)
    | st.sampled_from(["", "user", "assistant", "tool", "text", "file", "image_url", "thinking"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["type", "text", "file", "file_id", "image_url", "url", "function", "name", "id"]), inner
        )
    ),
    max_leaves=6,
)


@given(
    st.sampled_from(HISTORY),
    st.sampled_from(["content", "tool_calls", "function_call", "thinking_blocks", "role"]),
    JUNK,
)
def test_any_json_is_read_or_is_a_load_error(message, key, junk):
    try:
        assert len(from_openai([{**message, key: junk}])[0]) == 1
    except LoadError as error:
        assert error.path.startswith("messages[0]")


@pytest.mark.parametrize(
    "message", [HISTORY[1], HISTORY[2], HISTORY[3], file(file_id="f"), {"role": "developer", "content": "Hi"}]
)
def test_loading_such_a_history_as_ours_points_here(message):
    with pytest.raises(LoadError, match=r"^messages\[0\].*from_openai"):
        load_messages([message])
    assert any("from_openai" in finding.detail for finding in lint({"max_tokens": 1, "messages": [message]}))


def test_so_does_parsing_it_and_other_unknown_keys_still_load():
    with pytest.raises(LoadError, match=r"^messages\[2\].*from_openai"):
        parse_request({"model": "m", "messages": HISTORY})
    assert load_messages([{"role": "user", "content": "Hi", "name": "ann", "tool_calls": None}]) == [user("Hi")]
