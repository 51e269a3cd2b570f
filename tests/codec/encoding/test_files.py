"""Images, documents and search results."""

import pytest

from tests.codec.encoding.support import (
    HI,
    HI_JSON,
    OPUS_5,
    PDF,
    PDF_BLOCK,
    PNG,
    PNG_BLOCK,
    ask,
    assert_in_every_mode,
    assert_refused,
    assert_repaired,
    assistant_json,
    at,
    blank,
    blocks,
    call,
    call_json,
    opaque,
    refusal,
    result,
    result_json,
    sends,
    sent,
    user_json,
)
from weft_codec import (
    EncodeError,
    FilePart,
    RequestParams,
    SearchResultPart,
    TextPart,
    UnsupportedError,
    assistant,
    tool_results,
    user,
)

URL = "https://example.com/file"
NOT_AN_IMAGE = "an image must be JPEG, PNG, GIF or WebP; convert it"
NOT_A_FILE = "a file must be a JPEG, PNG, GIF or WebP image, a PDF, or text; convert it"
NOT_TEXT = "text must be given as data, or as a file id of type text/plain"
CORRUPT = "the data is empty, or is no JPEG, PNG, GIF or WebP image"
NOT_HTTP = "the API fetches only http and https URLs; pass the file's data"
CALLED = HI_JSON, assistant_json(call_json("a"))


def inline(kind, media_type, data):
    return {"type": kind, "source": {"type": "base64", "media_type": media_type, "data": data}}


def by_url(kind, url):
    return {"type": kind, "source": {"type": "url", "url": url}}


def plain(words):
    return {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": words}}


def returned(*content):
    return ask(HI, assistant(call("a")), tool_results(result("a", content)))


def stood_in(rule, what, detail):
    note = rule, at(2, 0, 0), f"a placeholder stands in for the file: {detail}"
    return sends(*CALLED, user_json(result_json("a", f"(file left out: {what})")), notes=[note])


@pytest.mark.parametrize(
    ("part", "block"),
    [
        (FilePart("image/png", data=PNG), PNG_BLOCK),
        (FilePart(" Image/PNG ; a=1; b=2", data=PNG), PNG_BLOCK),
        (FilePart("image/jpeg", data=b"\xff\xd8\xff"), inline("image", "image/jpeg", "/9j/")),
        (FilePart("image/gif", data=b"GIF89a"), inline("image", "image/gif", "R0lGODlh")),
        (FilePart("image/webp", data=b"RIFF\n\0\0\0WEBPVP8"), inline("image", "image/webp", "UklGRgoAAABXRUJQVlA4")),
        (FilePart("application/pdf", data=PDF), PDF_BLOCK),
        (FilePart("application/pdf", data=b"abc"), inline("document", "application/pdf", "YWJj")),
        (FilePart("text/plain; charset=utf-8", data="\ufeffCafé".encode()), plain("Café")),
        (FilePart("text/plain", data=b"JVBERi0xLjc="), plain("JVBERi0xLjc=")),
        (FilePart("image/png", url=URL), by_url("image", URL)),
        (FilePart("image/*", url="HTTP://example.com/a"), by_url("image", "HTTP://example.com/a")),
        (FilePart("application/pdf", url=URL), by_url("document", URL)),
        (
            FilePart("application/pdf", data=PDF, title="T", context="", citations=True),
            {**PDF_BLOCK, "title": "T", "context": "", "citations": {"enabled": True}},
        ),
        (FilePart("application/pdf", data=PDF, citations=False), {**PDF_BLOCK, "citations": {"enabled": False}}),
        (
            opaque({"type": "document", "source": {"type": "content", "content": "a"}}),
            {"type": "document", "source": {"type": "content", "content": "a"}},
        ),
        (
            SearchResultPart(URL, "T", ["a", "b"], citations=True),
            {
                "type": "search_result",
                "source": URL,
                "title": "T",
                "content": blocks("a", "b"),
                "citations": {"enabled": True},
            },
        ),
    ],
)
def test_a_file_is_sent_alike_by_a_user_and_by_a_tool(part, block):
    assert_in_every_mode(ask(user(part)), sends(user_json(block)))
    assert_in_every_mode(returned(part), sends(*CALLED, user_json(result_json("a", block))))


@pytest.mark.parametrize(
    ("media_type", "kind"), [("image/png", "image"), ("application/pdf", "document"), ("text/plain", "document")]
)
def test_an_uploaded_file_is_sent_by_its_id(media_type, kind):
    block = {"type": kind, "source": {"type": "file", "file_id": "file_1"}}
    expected = sends(user_json(block), headers={"anthropic-beta": "files-api-2025-04-14"})
    assert_in_every_mode(ask(user(FilePart(media_type, file_id="file_1"))), expected)


@pytest.mark.parametrize("fields", [{"title": "T"}, {"context": "C"}, {"citations": True}])
def test_an_image_loses_what_only_a_document_has(fields):
    note = "image-fields-dropped", at(0, 0), "only a document has a title, a context or citations"
    assert_in_every_mode(
        ask(user(FilePart("image/png", data=PNG, **fields))), sends(user_json(PNG_BLOCK), notes=[note])
    )


@pytest.mark.parametrize(
    ("part", "rule", "detail"),
    [
        (FilePart("image/tiff", data=b"II*"), "image-unsupported", NOT_AN_IMAGE),
        (FilePart("image/bmp", url=URL), "image-unsupported", NOT_AN_IMAGE),
        (FilePart("audio/wav", data=b"RIFF\0\0\0\0WAVE"), "document-invalid", NOT_A_FILE),
        (FilePart("application/zip", data=b"GIF89a,b"), "document-invalid", NOT_A_FILE),
        (FilePart("text/csv", file_id="file_1"), "document-invalid", NOT_TEXT),
        (FilePart("text/plain", url=URL), "document-invalid", NOT_TEXT),
    ],
)
def test_a_file_of_another_type_is_refused_but_a_tools_becomes_a_line_of_text(part, rule, detail):
    error = UnsupportedError, rule, at(0, 1), f"cannot send this {part.media_type!r}: {detail}"
    assert_refused(ask(user("a", part)), error, off=None)
    assert_in_every_mode(returned(part), stood_in(rule, part.media_type, detail))


@pytest.mark.parametrize(
    ("block", "rule", "what", "detail"),
    [
        (inline("image", "image/png", ""), "image-unsupported", "image/png", CORRUPT),
        (inline("image", "image/png", "YWJj"), "image-unsupported", "image/png", CORRUPT),
        (inline("image", "image/png", "a"), "media-base64", "image/png", "the data is not base64"),
        (
            inline("document", "application/pdf", ""),
            "document-invalid",
            "application/pdf",
            "a document cannot be empty",
        ),
        (plain(""), "document-invalid", "text/plain", "a document cannot be empty"),
        (by_url("image", "file:///a.png"), "media-url", "image by url", NOT_HTTP),
        (by_url("document", "data:application/pdf;base64,a"), "media-url", "document by url", NOT_HTTP),
    ],
)
def test_unusable_content_is_refused_but_a_tools_becomes_a_line_of_text(block, rule, what, detail):
    error = UnsupportedError, rule, at(0, 0), f"cannot send this {what!r}: {detail}"
    assert_refused(ask(user(opaque(block))), error, off=sends(user_json(block)))
    assert_repaired(
        returned(opaque(block)), stood_in(rule, what, detail), off=sends(*CALLED, user_json(result_json("a", block)))
    )


def test_a_line_of_text_stays_inside_an_error_result():
    request = ask(HI, assistant(call("a")), tool_results(result("a", FilePart("image/bmp", data=b"BM"), True)))
    assert sent(request)[0]["messages"][2] == user_json(result_json("a", "(file left out: image/bmp)", is_error=True))


@pytest.mark.parametrize("platform", ["bedrock", "bedrock-mantle", "vertex"])
def test_a_url_is_refused_where_the_platform_fetches_none(platform):
    detail = f"cannot send this 'image by url': {platform} fetches no URL; pass the file's data"
    error, off = (UnsupportedError, "media-url", at(0, 0), detail), sends(user_json(by_url("image", URL)))
    assert_refused(ask(user(FilePart("image/png", url=URL))), error, off, OPUS_5, platform=platform)


@pytest.mark.parametrize("platform", ["anthropic", "vertex"])
@pytest.mark.parametrize(
    ("url", "block"),
    [
        ("data:image/png;base64,iVBORw0KGgo=", PNG_BLOCK),
        ("DATA:Image/PNG;BASE64,iVBORw0K\nGgo%3D", PNG_BLOCK),
        ("data:application/pdf,%25PDF-1.7", PDF_BLOCK),
        ("data:text/plain;charset=utf-8,a,%20b", plain("a, b")),
    ],
)
def test_a_data_url_is_sent_as_inline_data(url, block, platform):
    auto = sends(user_json(block), notes=[("media-url", at(0, 0), "a data: URL was sent as inline data")])
    off = sends(user_json(by_url("image", url)))
    assert_repaired(ask(user(FilePart("image/png", url=url))), auto, off, OPUS_5, platform=platform)


def test_a_data_url_without_a_type_holds_plain_text():
    assert sent(ask(user(FilePart("text/plain", url="data:,Hi"))))[0]["messages"] == [user_json(plain("Hi"))]


@pytest.mark.parametrize(
    ("given", "block", "rule"),
    [
        (inline("image", "image/jpeg", "iVBORw0KGgo="), PNG_BLOCK, "image-type-mismatch"),
        (inline("document", "application/pdf", "iVBORw0KGgo="), PNG_BLOCK, "image-type-mismatch"),
        (inline("image", "image/png", "JVBERi0xLjc="), PDF_BLOCK, "document-invalid"),
    ],
)
def test_the_bytes_decide_a_files_type(given, block, rule):
    note = rule, at(0, 0), f"sent as {block['source']['media_type']}, which it is"
    assert_repaired(ask(user(opaque(given))), sends(user_json(block), notes=[note]), off=sends(user_json(given)))


@pytest.mark.parametrize(
    "part",
    [
        *(FilePart(media_type, data=PNG) for media_type in ("image/*", "image/x-png", "application/octet-stream", "")),
        opaque({**PNG_BLOCK, "type": "document"}),
    ],
)
def test_the_bytes_rescue_a_file_whose_type_is_vague_or_wrong(part):
    note = "image-type-mismatch", at(0, 0), "sent as image/png, which it is"
    assert sent(ask(user(part))) == sends(user_json(PNG_BLOCK), notes=[note])
    assert refusal(ask(user(part)), repair="off")[0] is UnsupportedError
    forbidden = EncodeError, "image-type-mismatch", at(0, 1), f"repair='strict' forbids this repair ({note[2]})"
    assert refusal(ask(user(TextPart(""), part)), repair="strict") == forbidden


@pytest.mark.parametrize(
    ("platform", "megabytes"), [("anthropic", 10), ("vertex", 10), ("bedrock", 5), ("bedrock-mantle", 5)]
)
def test_an_image_may_take_up_to_the_platforms_limit_as_base64(platform, megabytes):
    data = PNG.ljust(megabytes * 1024 * 1024 * 3 // 4, b"\0")
    assert sent(ask(user(FilePart("image/png", data=data))), platform=platform)[2] == []
    detail = f"cannot send this 'image/png': an image may take at most {megabytes} MB as base64; scale it down"
    error = UnsupportedError, "image-bytes", at(0, 0), detail
    assert refusal(ask(user(FilePart("image/png", data=data + b"\0"))), platform=platform) == error


def test_too_many_images_are_refused_where_the_model_is_known():
    request, body = ask(user(*[FilePart("image/png", data=PNG)] * 601)), sends(user_json(*[PNG_BLOCK] * 601))
    detail = "this model takes 600 images in a request; drop the oldest with trim(messages, max_images=...)"
    assert_refused(request, (EncodeError, "media-count", "messages", detail), off=body)
    assert_in_every_mode(request, body, "some-new-model")


def test_a_search_result_without_text_is_refused_but_a_tools_is_left_out():
    empty, block = (
        SearchResultPart("s", "t", " "),
        {"type": "search_result", "source": "s", "title": "t", "content": []},
    )
    error = UnsupportedError, "document-invalid", at(0, 0), "a search result cannot be without text"
    assert_refused(ask(user(empty)), error, off=sends(user_json(block), notes=[blank("text-whitespace", at(0, 0, 0))]))
    notes = [
        blank("text-whitespace", at(2, 0, 0, 0)),
        ("document-invalid", at(2, 0, 0), "a placeholder stands in for it: a search result cannot be without text"),
    ]
    auto = sends(*CALLED, user_json(result_json("a", "(search result s left out: it has no text)")), notes=notes)
    assert_repaired(returned(empty), auto, off=sends(*CALLED, user_json(result_json("a", block)), notes=notes[:1]))


def citable(kind, citations):
    if kind == "document":
        return FilePart("application/pdf", data=PDF, citations=citations)
    return SearchResultPart("s", "t", "p", citations=citations)


@pytest.mark.parametrize("kind", ["document", "search_result"])
@pytest.mark.parametrize(("first", "second"), [(True, None), (True, False), (None, True)])
def test_citations_on_for_only_some_are_refused(kind, first, second):
    request = ask(user(citable(kind, first)), assistant(call("a")), tool_results(result("a", citable(kind, second))))
    error = EncodeError, "citations-mixed", at(2, 0, 0), f"turn citations on for every {kind} block, or for none"
    assert refusal(request) == refusal(request, repair="strict") == error
    assert sent(request, repair="off")[2] == []


def test_documents_and_search_results_choose_citations_apart():
    parts = (
        citable("document", True),
        citable("search_result", None),
        citable("search_result", False),
        citable("document", True),
    )
    request = ask(user(*parts, FilePart("image/png", data=PNG)))
    assert sent(request) == sent(request, repair="off")


@pytest.mark.parametrize("kind", ["document", "search_result"])
def test_citations_are_refused_with_an_output_schema(kind):
    error = EncodeError, "citations-with-format", at(0, 0), "citations cannot go with an output schema; choose one"
    assert refusal(ask(user(citable(kind, True)), output_schema={"type": "string"})) == error
    assert sent(ask(user(citable(kind, False)), output_schema={"type": "string"}))[2] == []


@pytest.mark.parametrize(
    "block",
    [
        {"type": "search_result", "source": "s", "title": "t", "content": blocks("p"), "citations": {"enabled": True}},
        PNG_BLOCK,
        plain("\ufeffa"),
        by_url("image", URL),
        {**PDF_BLOCK, "title": "T"},
        {"type": "image", "source": {"type": "file", "file_id": "file_1"}},
        {"type": "document", "source": {"type": "content", "content": "a"}},
        inline("document", "application/pdf", "AAAA"),
    ],
)
def test_files_inside_an_opaque_result_are_sent_as_they_came(block):
    answer = result_json("a", block)
    body, _, notes = sent(ask(HI, assistant(call("a")), user(opaque(answer))))
    assert (body["messages"], notes) == ([*CALLED, user_json(answer)], [])


def test_strict_blames_the_repair_that_dropped_an_unsendable_file_and_not_an_earlier_note():
    request = ask(user("", "Hi"), assistant("a", FilePart("image/tiff", data=b"II*")), HI, params=RequestParams(seed=1))
    assert refusal(request, repair="strict")[:3] == (EncodeError, "assistant-image", at(1, 1))


def test_a_data_url_that_names_no_type_takes_it_from_its_bytes():
    body, _, _ = sent(ask(user(FilePart("image/png", url="data:;base64,iVBORw0KGgo="))))
    assert body["messages"] == [user_json(PNG_BLOCK)]


def test_a_text_file_that_holds_the_base64_of_an_image_stays_text():
    data = PNG_BLOCK["source"]["data"]
    document = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": data}}
    assert_in_every_mode(ask(user(FilePart("text/plain", data=data.encode()))), sends(user_json(document)))
