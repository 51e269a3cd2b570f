"""`recover` removes the cause of an error, or raises, and gives up nothing else."""

import re

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.codec.history.support import GAP, OPTIONS, PDF, PNG, exchange, faults, run
from tests.codec.history.test_recover import count, recovered, rejection
from weft_codec import (
    FilePart,
    Message,
    ModelRequest,
    OpaquePart,
    ReasoningPart,
    StatusError,
    TextPart,
    Tool,
    ToolCallPart,
    assistant,
    decode_error,
    recover,
    tool_results,
    user,
)
from weft_codec._history.tokens import estimate

HISTORY = [*run(49), assistant("Done.")]
LONG = "word " * 200_000
PAGE = "<html><body>The requested URL was not found on this server. Image too large.</body></html>"


def too_long(tokens, limit=200_000):
    return rejection(f"prompt is too long: {tokens} tokens > {limit} maximum")


def assert_raises(error, messages, **keywords):
    with pytest.raises(StatusError) as caught:
        recovered(error, messages, **keywords)
    assert caught.value is error


@pytest.mark.parametrize("error", [too_long(205_000), rejection("Input is too long"), decode_error(413, PAGE)], ids=str)
@pytest.mark.parametrize("prompt", [{"system": LONG}, {"tools": [Tool("read", LONG)]}], ids=["system", "tools"])
@pytest.mark.parametrize("last", ["And?", FilePart("application/pdf", file_id="file_1")], ids=["text", "file"])
def test_no_history_is_given_up_for_a_prompt_that_can_never_fit(error, prompt, last):
    assert_raises(error, [*HISTORY, user(last)], **prompt)


def test_no_history_is_given_up_for_a_reply_that_can_never_fit():
    said = "input length and `max_tokens` exceed context limit: 3000 + 200000 > 200000"
    assert_raises(rejection(said), [*HISTORY, user("And?")])


@pytest.mark.parametrize(
    ("error", "file", "line"),
    [
        (decode_error(413, PAGE), attrs.evolve(PDF, data=PDF.data + bytes(2_000_000)), "document"),
        (too_long(230_000), FilePart("application/pdf", file_id="file_1"), "document file_1"),
        (too_long(900_000), FilePart("application/pdf", url="https://a/b.pdf"), "document https://a/b.pdf"),
        (too_long(400_000), attrs.evolve(PDF, data=PDF.data + b"/Type /Page " * 90), "document"),
    ],
    ids=["behind a proxy", "by id", "by URL", "by its share"],
)
def test_a_file_that_is_the_cause_goes_alone(error, file, line):
    kept, _ = recovered(error, [*HISTORY, user("Read it.", file)])
    assert kept == [*HISTORY, user("Read it.", f"({line} left out: it did not fit)")]


def test_a_result_that_is_the_cause_is_clipped_before_a_document_is_suspected():
    question = user(FilePart("application/pdf", file_id="file_1"))
    kept, paths = recovered(too_long(260_000), [*HISTORY[:-1], *exchange(99, LONG), question])
    assert (paths, kept[-1]) == (["messages[100].content[0]"], question)


def test_a_document_that_the_model_has_seen_is_not_suspected():
    messages = [user(FilePart("application/pdf", file_id="file_1")), *run(900)[1:]]
    kept, paths = recovered(too_long(210_000), messages)
    assert (kept[0], paths, len(kept) > 600) == (messages[0], ["messages"], True)


@given(st.lists(st.integers(1, 400), min_size=20, max_size=60), st.floats(1.01, 3))
def test_a_long_history_keeps_a_third_of_the_window_and_then_fits(sizes, excess):
    messages = run(len(sizes), lambda number: ["word " * sizes[number]])
    tokens = sum(map(estimate, messages))
    limit = max(int(tokens / excess), 4000)
    if tokens > limit:
        kept, _ = recovered(too_long(tokens, limit), messages)
        assert limit * 0.45 - 1000 <= sum(map(estimate, kept)) <= limit


@given(st.integers(0, 40), st.integers(0, 40), st.integers(50_000, 200_000), st.booleans())
def test_one_giant_result_costs_no_message(before, after, words, has_figures):
    messages = [*run(before), *exchange("big", "word " * words), *run(after + before)[1 + 2 * before :]]
    error = too_long(sum(map(estimate, messages)) // 2, 40_000) if has_figures else decode_error(413, PAGE)
    kept, _ = recovered(error, messages)
    assert [old == new for old, new in zip(messages, kept, strict=True)].count(False) == 1


def by_url(number):
    return FilePart("image/png", url=f"https://a/{number}.png")


GALLERY = [*run(20, lambda number: [by_url(number)]), assistant("Done."), user("And?")]
DOWNLOAD = "Unable to download the file. Please verify the URL and try again."


@pytest.mark.parametrize(
    "error",
    [
        *(decode_error(status, PAGE) for status in (400, 404)),
        decode_error(404, {"detail": "The requested URL was not found"}),
        decode_error(400, "Invalid image URL"),
        rejection("model: claude-image", 404),
        rejection("Retry with the ARN of an inference profile"),
        rejection("messages.0.content.0: This file is odd"),
    ],
    ids=str,
)
def test_what_is_not_the_apis_word_on_a_file_costs_none(error):
    assert_raises(error, GALLERY)


def test_an_expired_url_is_looked_for_from_the_oldest_and_its_placeholder_keeps_it():
    kept, _ = recovered(rejection(DOWNLOAD), GALLERY)
    assert kept[2].content[0].content[0].text == "(image https://a/0.png left out: it could not be fetched)"
    assert kept[3:] == GALLERY[3:]


def test_a_file_that_the_model_has_yet_to_see_goes_first():
    assert recovered(rejection(DOWNLOAD), [*GALLERY, user(by_url(99))])[1] == ["messages[43].content[0]"]


def test_an_expired_id_that_is_not_named_is_looked_for_from_the_oldest():
    files = [FilePart("image/png", file_id=f"file_{number}") for number in range(2)]
    error = rejection("It has expired.", 404, error_code="file_expired")
    assert recovered(error, [user(by_url(0), *files), *GALLERY[-2:]])[1] == ["messages[0].content[1]"]


def test_where_urls_are_forbidden_all_files_by_url_go():
    error = rejection("URL sources are off.", 403, error_code="organization_media_urls_disabled")
    assert count(recovered(error, [*GALLERY, user(PNG)])[0], "image") == 1


def test_too_many_json_values():
    error = rejection("Too many values.", error_code="request_json_values_limit_exceeded")
    assert 50 < len(recovered(error, run(100))[0]) < 101
    assert len(recovered(error, [*run(5), *exchange(5, *["row"] * 5000)])[0]) == 13


def test_an_image_that_encode_would_refuse_is_found_by_its_path():
    tall = FilePart("image/png", data=PNG.data + b"\0\0\0\rIHDR" + (9000).to_bytes(4) * 2)
    error = rejection("Too large.", error_code="image_dimensions_too_large", paths=["messages.0.content.1"])
    assert recovered(error, [user(PNG, tall)], OPTIONS)[0] == [user(PNG, "(image left out: it is too large)")]


def test_a_path_that_leads_to_another_kind_of_block_is_not_followed():
    error = rejection("messages.0.content.0.pdf.source.base64.data: The PDF specified was not valid.")
    assert recovered(error, [user(PNG, PDF)])[1] == ["messages[0].content[1]"]


def test_an_error_that_a_gateway_quotes_is_read():
    inner = '{"type":"error","error":{"type":"invalid_request_error","message":"messages.0.content.1.image: Bad."}}'
    error = decode_error(400, {"error": {"message": f"litellm.BadRequestError: AnthropicException - {inner}. Model=x"}})
    assert recovered(error, [user(PNG, PNG)])[0] == [user(PNG, "(image left out: the API could not read it)")]


def search(url):
    call = {"type": "server_tool_use", "id": f"srvtoolu_{url}", "name": "web_search", "input": {}}
    found = {"type": "web_search_tool_result", "tool_use_id": call["id"], "content": [{"url": url}]}
    cited = TextPart("So.", citations=[{"type": "web_search_result_location", "url": url}])
    return assistant(ReasoningPart("", "1"), OpaquePart(call), OpaquePart(found), ReasoningPart("", "2"), cited)


@pytest.mark.parametrize(("path", "left"), [("messages.1.content.0: ", 1), ("", 0)])
def test_search_results_that_the_api_no_longer_takes_become_a_placeholder(path, left):
    said = "Invalid `encrypted_content` in `search_result` block"
    kept, _ = recovered(rejection(path + said), [user("Hi"), search("a"), user("And?"), search("b"), user("So?")])
    call = "(call of the tool web_search left out: the API did not take it back. It may have run.)"
    found = "(web search tool result left out: the API did not take it back)"
    assert kept[1] == assistant(ReasoningPart("", "1"), call, found, "So.")
    assert (count(kept, "web_search_tool_result"), faults(kept)) == (left, set())


BY_ID = FilePart("application/pdf", file_id="file_1")


@pytest.mark.parametrize(
    "said",
    [
        "Unexpected value(s) `pdfs-2024-09-25` for the `anthropic-beta` header.",
        "Tool image_search not found in provided tools",
        "There is no skill named 'pdf'",
    ],
)
def test_a_name_that_speaks_of_files_costs_none(said):
    assert_raises(rejection(said), [user("Look.", PNG, PDF)])


@pytest.mark.parametrize("after", [[assistant("{")], [assistant(), user("Hello?")]], ids=["prefill", "empty reply"])
def test_a_document_is_unseen_until_a_real_reply(after):
    kept, _ = recovered(too_long(250_000), [*HISTORY, user("Read it.", BY_ID), *after])
    assert kept == [*HISTORY, user("Read it.", "(document file_1 left out: it did not fit)"), *after]


@pytest.mark.parametrize("messages", [[Message("system", LONG), user("Read it.", BY_ID)], [user(LONG, BY_ID)]])
def test_no_document_is_given_up_for_a_message_that_can_never_fit(messages):
    assert_raises(too_long(205_000), messages)


def test_too_many_pages_cost_the_pdf_and_no_image():
    text = FilePart("text/plain", data=b"Notes")
    kept, _ = recovered(rejection("Too much media: 150 document pages + 2 images > 100"), [user(PNG, PNG, text, PDF)])
    assert kept == [user(PNG, PNG, text, "(document left out: too many pages)")]


def test_images_make_room_for_the_pages():
    kept, _ = recovered(rejection("Too much media: 99 document pages + 2 images > 100"), [user(PNG, PNG, PDF)])
    assert kept == [user("(image left out: too many images)", PNG, PDF)]


def pages(count):
    return attrs.evolve(PDF, data=PDF.data + b"/Type /Page " * count)


def overflow(messages):
    return too_long(sum(map(estimate, messages)))


NO_ROOM = "(document left out: it did not fit)"


def test_of_two_files_that_fit_only_one_by_one_the_older_goes_and_nothing_else():
    messages = [user("First.", PNG, pages(35)), *HISTORY[1:], user("Second.", pages(40)), user("Hello?")]
    assert recovered(overflow(messages), messages)[0] == [user("First.", PNG, NO_ROOM), *messages[1:]]


def test_of_many_middling_files_only_as_many_go_as_must():
    messages = [user("Read them.", *[pages(2)] * 40)]
    assert count(recovered(overflow(messages), messages)[0], "document") == 26


@pytest.mark.parametrize("before", [[], HISTORY], ids=["first", "later"])
def test_a_giant_paste_keeps_only_its_ends_once_the_user_has_written_on(before):
    messages = [*before, user(f"Sum this up: {LONG} Thanks."), user("Hello?")]
    *kept, paste, last = recovered(overflow(messages), messages)[0]
    assert (kept, last, len(paste.text) < 500) == (before, user("Hello?"), True)
    assert re.fullmatch(r"Sum this up: .*characters left out here.* Thanks\.", paste.text, re.DOTALL)


def test_two_pastes_that_fit_only_one_by_one_beside_a_document_by_id():
    messages = [user(LONG[:400_000]), user(LONG[:350_000]), user("Compare them.", BY_ID)]
    kept, paths = recovered(too_long(350_000), messages)
    assert (paths, kept[1:]) == (["messages[0].content[0]"], messages[1:])


def test_a_last_reply_that_can_never_fit_goes():
    call = ToolCallPart("toolu_big", "write", {"text": LONG})
    messages = [user("Write it.", pages(1)), assistant(call), tool_results(call.result("Done")), user("Hello?")]
    assert recovered(overflow(messages), messages)[0] == [messages[0], GAP, user("Hello?")]


def test_a_long_chat_is_trimmed_before_a_new_document_by_id_is_blamed():
    messages = [*run(190, lambda number: ["word " * 900]), assistant("Done."), user("Read it.", BY_ID)]
    kept, paths = recovered(too_long(202_000), messages)
    assert (paths, kept[-1], len(kept) > 190) == (["messages"], messages[-1], True)
    assert recovered(too_long(420_000), messages)[0][:-1] == messages[:-1]


def test_of_two_new_documents_by_id_the_older_goes_first():
    assert recovered(too_long(250_000), [user(BY_ID), user("And this.", BY_ID)])[1] == ["messages[0].content[0]"]


def test_a_reminder_beside_a_result_does_not_keep_a_giant_call_for_good():
    giant, small = ToolCallPart("toolu_1", "write", {"text": "word " * 30_000}), ToolCallPart("toolu_2", "ls", {})
    messages = [user("Write it."), assistant(giant), user(giant.result("Done"), "Be brief.")]
    messages += [assistant(small), tool_results(small.result("a.txt")), user("Go on.")]
    kept, _ = recover(too_long(30_200, 20_000), ModelRequest(messages), OPTIONS)
    assert kept == [messages[0], GAP, user("Be brief."), *messages[3:]]


def test_the_oldest_documents_go_where_they_alone_are_too_many():
    files = [FilePart("application/pdf", file_id=f"file_{number}") for number in range(5)]
    kept, paths = recovered(rejection("too many images and documents"), [user(*files)])
    assert (kept[0].content[3:], len(paths)) == (tuple(files[3:]), 3)
