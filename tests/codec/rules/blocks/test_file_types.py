"""The types of images, documents and search results."""

import pytest

from tests.codec.bodies import answered, body, by_url, document, error, image, inline, plain_text, warning
from tests.codec.rules.support import (
    HI,
    HI_JSON,
    PDF,
    PDF_BLOCK,
    PDF_DATA,
    PNG,
    PNG_BLOCK,
    PNG_DATA,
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
    left_out,
    opaque,
    plain,
    refusal,
    repaired,
    result,
    result_json,
    sends,
    sent,
    text,
    url_block,
    user_json,
)
from weft_codec import (
    EncodeError,
    FilePart,
    ModelRequest,
    Options,
    SearchResultPart,
    TextPart,
    UnsupportedError,
    assistant,
    encode,
    lint,
    tool_results,
    user,
)

URL = "https://example.com/file"
CALLED = HI_JSON, assistant_json(call_json("a"))


def inline_block(kind, media_type, data):
    return {"type": kind, "source": {"type": "base64", "media_type": media_type, "data": data}}


def returned(*content):
    return ask(HI, assistant(call("a")), tool_results(result("a", content)))


@pytest.mark.parametrize(
    ("part", "block"),
    [
        (FilePart("image/png", data=PNG), PNG_BLOCK),
        (FilePart(" Image/PNG ; a=1; b=2", data=PNG), PNG_BLOCK),
        (FilePart("image/jpeg", data=b"\xff\xd8\xff"), inline_block("image", "image/jpeg", "/9j/")),
        (FilePart("image/gif", data=b"GIF89a"), inline_block("image", "image/gif", "R0lGODlh")),
        (
            FilePart("image/webp", data=b"RIFF\n\0\0\0WEBPVP8"),
            inline_block("image", "image/webp", "UklGRgoAAABXRUJQVlA4"),
        ),
        (FilePart("application/pdf", data=PDF), PDF_BLOCK),
        (FilePart("application/pdf", data=b"abc"), inline_block("document", "application/pdf", "YWJj")),
        (FilePart("text/plain; charset=utf-8", data="\ufeffCafé".encode()), plain("Café")),
        (FilePart("text/plain", data=b"JVBERi0xLjc="), plain("JVBERi0xLjc=")),
        (FilePart("image/png", url=URL), url_block("image", URL)),
        (FilePart("image/*", url="HTTP://example.com/a"), url_block("image", "HTTP://example.com/a")),
        (FilePart("application/pdf", url=URL), url_block("document", URL)),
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


NOT_AN_IMAGE = "an image must be JPEG, PNG, GIF or WebP; convert it"
NOT_A_FILE = "a file must be a JPEG, PNG, GIF or WebP image, a PDF, or text; convert it"
NOT_TEXT = "text must be given as data, or as a file id of type text/plain"


def stood_in(rule, what, detail):
    note = rule, at(2, 0, 0), f"a placeholder stands in for the file: {detail}"
    return sends(*CALLED, user_json(result_json("a", f"(file left out: {what})")), notes=[note])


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
def test_a_file_of_another_type_is_refused_but_a_tools_becomes_a_placeholder(part, rule, detail):
    error = UnsupportedError, rule, at(0, 1), f"cannot send this {part.media_type!r}: {detail}"
    assert_refused(ask(user("a", part)), error, off=None)
    assert_in_every_mode(returned(part), stood_in(rule, part.media_type, detail))


CORRUPT = "the data is empty, or is no JPEG, PNG, GIF or WebP image"
NOT_HTTP = "the API fetches only http and https URLs; pass the file's data"


@pytest.mark.parametrize(
    ("block", "rule", "what", "detail"),
    [
        (inline_block("image", "image/png", ""), "image-unsupported", "image/png", CORRUPT),
        (inline_block("image", "image/png", "YWJj"), "image-unsupported", "image/png", CORRUPT),
        (inline_block("image", "image/png", "a"), "media-base64", "image/png", "the data is not base64"),
        (
            inline_block("document", "application/pdf", ""),
            "document-invalid",
            "application/pdf",
            "a document cannot be empty",
        ),
        (plain(""), "document-invalid", "text/plain", "a document cannot be empty"),
        (url_block("image", "file:///a.png"), "media-url", "image by url", NOT_HTTP),
        (url_block("document", "data:application/pdf;base64,a"), "media-url", "document by url", NOT_HTTP),
    ],
)
def test_unusable_content_is_refused_but_a_tools_becomes_a_placeholder(block, rule, what, detail):
    error = UnsupportedError, rule, at(0, 0), f"cannot send this {what!r}: {detail}"
    assert_refused(ask(user(opaque(block))), error, off=sends(user_json(block)))
    assert_repaired(
        returned(opaque(block)), stood_in(rule, what, detail), off=sends(*CALLED, user_json(result_json("a", block)))
    )


def test_a_placeholder_stays_inside_an_error_result():
    request = ask(HI, assistant(call("a")), tool_results(result("a", FilePart("image/bmp", data=b"BM"), True)))
    assert sent(request)[0]["messages"][2] == user_json(result_json("a", "(file left out: image/bmp)", is_error=True))


@pytest.mark.parametrize(
    ("given", "block", "rule"),
    [
        (inline_block("image", "image/jpeg", "iVBORw0KGgo="), PNG_BLOCK, "image-type-mismatch"),
        (inline_block("document", "application/pdf", "iVBORw0KGgo="), PNG_BLOCK, "image-type-mismatch"),
        (inline_block("image", "image/png", "JVBERi0xLjc="), PDF_BLOCK, "document-invalid"),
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


@pytest.mark.parametrize(
    "block",
    [
        {"type": "search_result", "source": "s", "title": "t", "content": blocks("p"), "citations": {"enabled": True}},
        PNG_BLOCK,
        plain("\ufeffa"),
        url_block("image", URL),
        {**PDF_BLOCK, "title": "T"},
        {"type": "image", "source": {"type": "file", "file_id": "file_1"}},
        {"type": "document", "source": {"type": "content", "content": "a"}},
        inline_block("document", "application/pdf", "AAAA"),
    ],
)
def test_files_inside_an_opaque_result_are_sent_as_they_came(block):
    answer = result_json("a", block)
    body, _, notes = sent(ask(HI, assistant(call("a")), user(opaque(answer))))
    assert (body["messages"], notes) == ([*CALLED, user_json(answer)], [])


def test_a_data_url_that_names_no_type_takes_it_from_its_bytes():
    body, _, _ = sent(ask(user(FilePart("image/png", url="data:;base64,iVBORw0KGgo="))))
    assert body["messages"] == [user_json(PNG_BLOCK)]


def test_a_file_without_a_source_is_refused():
    assert refusal(ask(user(opaque({"type": "image"}))))[1:] == (
        "request-shape",
        "messages[0].content[0]",
        "a file needs a source",
    )


@pytest.mark.parametrize("data", [b"\n<!DOCTYPE html>", b"<HTML>", b"PK\x03\x04", b'{"error": 1}'])
def test_a_false_pdf_is_left_out(data):
    assert repaired(body(*answered(document(inline("application/pdf", data)))), "document-type") == left_out(
        "application/pdf"
    )


def test_an_image_under_the_name_of_a_pdf_goes_as_what_it_is():
    assert repaired(body(user_json(document(inline("application/pdf", PNG_DATA)))), "image-type-mismatch") == body(
        user_json(image())
    )


def upload(label, data):
    request = ModelRequest([user(FilePart(label, data=data))])
    return encode(request, Options("claude-sonnet-5")).body["messages"][0]["content"][0]


def test_a_pdf_in_plain_ascii_is_still_a_pdf():
    assert upload("application/octet-stream", PDF) == PDF_BLOCK


FIRST = "messages[0].content[0]"
IMAGES = {
    "image/png": PNG_DATA,
    "image/jpeg": b"\xff\xd8\xff\xe0",
    "image/gif": b"GIF89a",
    "image/webp": b"RIFF\n\0\0\0WEBPVP8 ",
}


@pytest.mark.parametrize("actual", IMAGES)
@pytest.mark.parametrize("declared", IMAGES)
def test_an_image_should_declare_the_type_of_its_bytes(declared, actual):
    finding = warning("image-type-mismatch", FIRST, f"the data is {actual}; declare that type")
    assert lint(body(user_json(image(inline(declared, IMAGES[actual]))))) == ([] if declared == actual else [finding])


def test_every_kind_of_source_is_accepted():
    by_id = {"type": "file", "file_id": "file_1"}
    sources = by_id, by_url(), by_url("HTTPS://example.com/a")
    others = (
        plain_text("GIF89a"),
        {"type": "content", "content": [text("A")]},
        inline("application/pdf", b"\n" + PDF_DATA),
    )
    assert lint(body(user_json(*map(image, sources), *map(document, sources + others)))) == []


NO_IMAGE = "the data is empty, or is no JPEG, PNG, GIF or WebP image"


@pytest.mark.parametrize(
    ("block", "rule", "detail"),
    [
        (
            image(inline("image/bmp", PNG_DATA)),
            "image-unsupported",
            "an image must be JPEG, PNG, GIF or WebP; convert it",
        ),
        (image(inline("image/png", b"")), "image-unsupported", NO_IMAGE),
        (image(inline("image/webp", b"RIFF\0\0\0\0WAVE")), "image-unsupported", NO_IMAGE),
        (image({**inline("image/png", b""), "data": "abcde"}), "media-base64", "the data is not base64"),
        (image({**inline("image/png", b""), "data": "é"}), "media-base64", "the data is not base64"),
        (image(inline("image/png", PDF_DATA)), "document-invalid", "a PDF must be sent as a document"),
        (document(inline("application/pdf", b"")), "document-invalid", "a document cannot be empty"),
        (document(plain_text("")), "document-invalid", "a document cannot be empty"),
        *(
            (document(inline(kind, b"A")), "document-type", "text must be sent as a text source of type text/plain")
            for kind in ("text/plain", "text/csv")
        ),
        (
            document(inline("audio/wav", b"A")),
            "document-invalid",
            "a file must be a JPEG, PNG, GIF or WebP image, a PDF, or text; convert it",
        ),
        (
            image(by_url("data:image/png;base64,AAAA")),
            "media-url",
            "the API fetches only http and https URLs; pass the file's data",
        ),
        (
            document(by_url("file:///a.pdf")),
            "media-url",
            "the API fetches only http and https URLs; pass the file's data",
        ),
    ],
)
def test_a_file_that_the_api_cannot_read_is_an_error_in_a_message_and_in_a_result(block, rule, detail):
    assert lint(body(user_json(block), *answered(block))) == [
        error(rule, FIRST, detail),
        error(rule, "messages[3].content[0].content[0]", detail),
    ]
