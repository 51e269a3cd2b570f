"""`recover` gives a transcript that is smaller in what was rejected, or raises the error again."""

import anthropic
import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.codec.history.support import OPTIONS, PDF, PNG, exchange, faults, run
from weft_anthropic.testing import FakeAPI, Fault
from weft_codec import (
    ContextOverflowError,
    EncodeError,
    FilePart,
    Message,
    ModelProfile,
    ModelRequest,
    OpaquePart,
    Options,
    ReasoningPart,
    RedactedReasoningPart,
    StreamError,
    TextPart,
    Tool,
    ToolCallPart,
    assistant,
    decode_error,
    decode_message,
    encode,
    recover,
    tool_results,
    user,
)
from weft_codec._history.parts import kind_of_part, parts_of
from weft_codec._history.tokens import estimate
from weft_codec.strategies import transcripts


def rejection(message, status=400, **details):
    return decode_error(status, {"error": {"type": "invalid_request_error", "message": message, "details": details}})


def recovered(error, messages, options=OPTIONS, **keywords):
    kept, notes = recover(error, ModelRequest(messages, **keywords), options)
    return kept, [note.path for note in notes]


def refusal(messages, options=OPTIONS):
    with pytest.raises(EncodeError) as caught:
        encode(ModelRequest(messages), options)
    return caught.value


def count(messages, *kinds):
    return sum(kind_of_part(part) in kinds for _, part in parts_of(messages))


def test_a_named_file_becomes_a_placeholder_that_says_why():
    error = rejection("messages.2.content.0.tool_result.content.1.pdf.source.base64.data: The PDF is locked.")
    kept, paths = recovered(error, [user(PDF), *exchange(1, PDF, PDF)])
    assert kept == [user(PDF), *exchange(1, PDF, "(document left out: the API could not read it)")]
    assert paths == ["messages[2].content[0].content[1]"]


def test_a_path_is_the_wires_and_is_traced_back_through_the_repairs():
    call, results = exchange(1, " ", PNG, PNG)
    messages = [Message("system", "Be brief."), user("", PNG), call, user("Wait."), results]
    error = rejection(
        "Bad.",
        error_code="new",
        paths=[
            "messages.0.content.0",
            "messages.2.content.0.content.1",
            5,
            "messages.3.content.0",
            "messages.9.content.0",
        ],
    )
    assert recovered(error, messages)[1] == ["messages[1].content[1]", "messages[4].content[0].content[2]"]


def test_a_path_may_count_joined_messages():
    error = rejection("messages.0.content.1.image.source.base64: Bad.")
    assert recovered(error, [user("Look."), user(PNG), *exchange(1, PNG)])[1] == ["messages[1].content[0]"]


BY_URL, BY_ID = FilePart("image/png", url="https://a/b.png"), FilePart("application/pdf", file_id="file_1")


@pytest.mark.parametrize(
    ("said", "status", "paths"),
    [
        ("Could not process image", 400, ["messages[4].content[0].content[0]", "messages[4].content[0].content[1]"]),
        ("A maximum of 100 PDF pages may be provided.", 400, ["messages[2].content[0].content[1]"]),
        ("Unable to download the file. Please verify the URL and try again.", 400, ["messages[0].content[0]"]),
        ("File not found: file_1", 404, ["messages[0].content[1]"]),
    ],
)
def test_without_a_path_the_newest_files_of_that_kind_go(said, status, paths):
    messages = [user(BY_URL, BY_ID), *exchange(1, PNG, PDF), *exchange(2, PNG, PNG), *exchange(3)]
    assert recovered(rejection(said, status), messages)[1] == paths


def test_citations_of_a_document_that_goes_go_too():
    cited = TextPart("So.", citations=[{"type": "page_location", "document_index": 0}])
    kept, _ = recovered(rejection("The PDF specified was not valid."), [user(PDF), assistant(cited), user("And?")])
    assert (kept[1], faults(kept)) == (assistant("So."), set())


def test_our_own_refusal_of_a_file_is_repaired():
    messages = [user("Listen.", FilePart("audio/wav", data=b"RIFF"))]
    kept, paths = recovered(refusal(messages), messages)
    assert (paths, faults(kept), "convert it" in kept[0].text) == (["messages[0].content[1]"], set(), True)


def test_thinking_goes_up_to_the_rejected_block_and_leaves_no_gap():
    options, messages = Options("claude-opus-5-5"), [user("Hi")]
    for turn in range(3):
        content = [{"type": "thinking", "thinking": "", "signature": f"sig_{turn}"}, {"type": "text", "text": "Yes."}]
        reply = decode_message({"content": content, "stop_reason": "end_turn"}, encode(ModelRequest(messages), options))
        messages += [reply.message, user("And?")]
    kept, paths = recovered(
        rejection("messages.3.content.0: Invalid `signature` in `thinking` block"), messages, options
    )
    assert paths == ["messages[1].content[0]", "messages[3].content[0]"]
    assert (kept[5] is messages[5], encode(ModelRequest(kept), options).notes) == (True, ())


def test_without_a_path_all_thinking_goes():
    messages = [
        user("Hi"),
        assistant(RedactedReasoningPart("x")),
        assistant(ReasoningPart("", "s"), "Yes."),
        user("And?"),
    ]
    kept, _ = recovered(rejection("Invalid `data` in `redacted_thinking` block"), messages)
    assert kept == [user("Hi"), assistant("Yes."), user("And?")]


@pytest.mark.parametrize(
    ("said", "least", "most"),
    [
        ("prompt is too long: 250000 tokens > 200000 maximum", 0.45, 0.8),
        ("Input is too long for requested model.", 0.3, 0.5),
    ],
)
def test_an_overflow_is_trimmed_by_its_own_figures(said, least, most):
    messages = run(100)
    kept, paths = recovered(rejection(said), messages, system="Be brief.", tools=[Tool("read")])
    assert least < sum(map(estimate, kept)) / sum(map(estimate, messages)) <= most
    assert (paths, kept[0], kept[-2:], faults(kept)) == (["messages"], messages[0], messages[-2:], set())


def overflow(messages, limit):
    """As the API would count them: at about half of the estimate."""
    return rejection(f"prompt is too long: {sum(map(estimate, messages)) // 2} tokens > {limit} maximum")


@pytest.mark.parametrize(
    "outputs",
    [
        ["word " * 100_000],
        [[TextPart("word")] * 100_000],
        [FilePart("text/csv", data=b"1," * 100_000)],
        ["word " * 20_000] * 5,
    ],
    ids=["text", "pieces", "file", "several"],
)
def test_output_that_outgrows_the_window_is_cut_and_the_history_stays(outputs):
    calls = [ToolCallPart(f"toolu_big_{at}", "read", {}) for at in range(len(outputs))]
    messages = [*run(3), assistant(*calls), tool_results(*map(ToolCallPart.result, calls, outputs))]
    for error in (overflow(messages, 50_000), rejection("Input is too long")):
        kept, _ = recovered(error, messages, Options("m", profile=ModelProfile(context_window=50_000)))
        assert (kept[:-1], estimate(kept[-1]) < 30_000, faults(kept)) == (messages[:-1], True, set())


def test_a_users_file_stays_if_it_fits_and_goes_if_it_never_could():
    messages = [user("Read it.", FilePart("text/plain", data=b"word " * 10_000)), *run(100)[1:]]
    assert recovered(overflow(messages, 14_000), messages)[0][0] == messages[0]
    assert recovered(overflow(messages, 9000), messages)[0][0].text == "Read it.(document left out: it did not fit)"


def test_no_history_is_given_up_for_what_can_never_fit():
    messages = [*run(5), user("word " * 20_000)]
    with pytest.raises(ContextOverflowError):
        recovered(overflow(messages, 10_000), messages)


def test_what_precedes_a_compaction_does_not_count():
    later = [assistant(OpaquePart({"type": "compaction", "content": "So far."})), user("Go on."), *run(120)[201:]]
    kept, _ = recovered(rejection("prompt is too long: 250 tokens > 200 maximum"), [*run(100), *later])
    assert len(kept) < len(later)


def test_a_path_is_not_taken_for_the_limit():
    error = rejection("messages.0.content.1: too many images, maximum of 20 images")
    assert count(recovered(error, run(21, lambda n: [PNG]))[0], "image") == 11


def test_too_many_images_by_the_apis_word_or_by_ours():
    messages, small = run(101, lambda n: [PNG]), Options("claude-haiku-4-5")
    for error in (rejection("too many images and documents: 101 + 0 > 100"), refusal(messages, small)):
        kept, _ = recovered(error, messages, small)
        assert (count(kept, "image"), len(kept)) == (51, len(messages))


def test_too_many_documents():
    kept, _ = recovered(rejection("too many images and documents: 0 + 12 > 10"), run(12, lambda n: [PDF]))
    assert count(kept, "document") == 10


def test_large_images_among_many_become_few():
    said = "messages.2.content.0.content.0.image.source: dimensions exceed max allowed size for many-image requests"
    assert count(recovered(rejection(said), run(30, lambda n: [PNG]))[0], "image") == 20


def test_too_many_bytes_by_the_apis_word_or_by_ours():
    messages, vertex = (
        run(8, lambda n: [attrs.evolve(PDF, data=PDF.data + bytes(3_000_000))]),
        Options("m", platform="vertex"),
    )
    for error, left in ((rejection("Request exceeds the maximum size", 413), 3), (refusal(messages, vertex), 6)):
        assert count(recovered(error, messages, vertex)[0], "document") == left


def test_too_many_messages(monkeypatch):
    monkeypatch.setattr("weft_codec._engine.encode.MAX_MESSAGES", 10)
    assert len(recovered(refusal(run(9)), run(9))[0]) <= 10


def test_the_sdks_error_is_taken_too():
    api = FakeAPI(Fault.status(400, {"error": {"message": "Could not process image"}}))
    with pytest.raises(anthropic.BadRequestError) as caught:
        api.client().messages.create(**encode(ModelRequest([user(PNG)]), OPTIONS).sdk_kwargs())
    assert recovered(caught.value, [user(PNG)])[0] == [user("(image left out: the API could not read it)")]


@pytest.mark.parametrize(
    "error",
    [
        ValueError("Could not process image"),
        StreamError("Could not process image"),
        rejection("Could not process image", 500),
        rejection("Your credit balance is too low"),
        rejection("The PDF specified was not valid."),
        rejection("tools.0.custom.input_schema.properties.image: no such image"),
        rejection("messages.0.content.0.image.cache_control: Extra inputs are not permitted"),
        rejection("messages.2.content.0.tool_result.colour: Extra inputs are not permitted"),
        rejection("Invalid `signature` in `thinking` block"),
        rejection("prompt is too long: 250000 tokens > 200000 maximum"),
        EncodeError("mixed", rule="citations-mixed", path="messages[0].content[0]"),
    ],
    ids=str,
)
def test_where_it_cannot_help_it_raises_that_very_error(error):
    with pytest.raises(type(error)) as caught:
        recovered(error, [user(PNG), *exchange(1, *[PNG] * (not isinstance(error, ContextOverflowError)))])
    assert caught.value is error


def test_a_body_that_extra_body_replaced_has_no_places():
    with pytest.raises(Exception, match="Could not process"):
        recovered(rejection("Could not process image"), [user(PNG)], extra_body={"messages": []})


def thoughts(messages):
    return sum(
        isinstance(p, (ReasoningPart, RedactedReasoningPart)) or kind_of_part(p) == "thinking"
        for _, p in parts_of(messages)
    )


MEASURES = {
    "Could not process image": lambda messages: count(messages, "image"),
    "messages.{0}.content.{1}.pdf.source: Bad.": lambda messages: count(messages, "image", "document"),
    "messages.{0}.content.{1}: Invalid `signature` in `thinking` block": thoughts,
    "too many images and documents: 9 + 0 > {1}": lambda messages: count(messages, "image", "document"),
    "prompt is too long: 9{0}00 tokens > {0}{1}00 maximum": lambda messages: sum(map(estimate, messages)),
}


@given(transcripts() | transcripts(damaged=True), st.sampled_from(list(MEASURES)), st.integers(0, 6), st.integers(0, 2))
def test_it_gives_strictly_less_of_what_was_rejected_or_raises(messages, said, first, second):
    error = rejection(said.format(first, second))
    for _ in range(4):
        try:
            kept, notes = recover(error, ModelRequest(messages), OPTIONS)
        except Exception as raised:
            assert raised is error
            return
        # A fault that a rule can mend at the error's path is tried before anything is given up.
        gives_up = any(note.rule in ("file-rejected", "plain-form", "history-trimmed") for note in notes)
        before, after = MEASURES[said](messages), MEASURES[said](kept)
        assert notes
        assert after < before or (after == before and kept != messages and not gives_up)
        messages = kept


@pytest.mark.parametrize("name", ["error", "request", "options"])
def test_a_wrong_argument_is_named(name):
    with pytest.raises(TypeError, match=f"^{name}: "):
        recover(**{"error": ValueError(), "request": ModelRequest([]), "options": OPTIONS, name: "x"})
