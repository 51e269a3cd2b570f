"""Images, documents and citations."""

import pytest

from tests.codec.toolkit.support import (
    BEDROCK,
    FORMAT,
    NEW,
    OLD,
    PDF,
    PNG,
    UNKNOWN_MODEL,
    VERTEX,
    answered,
    assistant,
    body,
    by_url,
    document,
    error,
    image,
    inline,
    plain_text,
    search_result,
    text,
    user,
    warning,
)
from weft_codec import lint

FIRST = "messages[0].content[0]"
IMAGES = {
    "image/png": PNG,
    "image/jpeg": b"\xff\xd8\xff\xe0",
    "image/gif": b"GIF89a",
    "image/webp": b"RIFF\n\0\0\0WEBPVP8 ",
}
NO_IMAGE = "the data is empty, or is no JPEG, PNG, GIF or WebP image"
CITED, UNCITED = {"enabled": True}, {"enabled": False}


@pytest.mark.parametrize("actual", IMAGES)
@pytest.mark.parametrize("declared", IMAGES)
def test_an_image_should_declare_the_type_of_its_bytes(declared, actual):
    finding = warning("image-type-mismatch", FIRST, f"the data is {actual}; declare that type")
    assert lint(body(user(image(inline(declared, IMAGES[actual]))))) == ([] if declared == actual else [finding])


def test_every_kind_of_source_is_accepted():
    by_id = {"type": "file", "file_id": "file_1"}
    sources = by_id, by_url(), by_url("HTTPS://example.com/a")
    others = plain_text("GIF89a"), {"type": "content", "content": [text("A")]}, inline("application/pdf", b"\n" + PDF)
    assert lint(body(user(*map(image, sources), *map(document, sources + others)))) == []


@pytest.mark.parametrize(
    ("block", "rule", "detail"),
    [
        (image(inline("image/bmp", PNG)), "image-unsupported", "an image must be JPEG, PNG, GIF or WebP; convert it"),
        (image(inline("image/png", b"")), "image-unsupported", NO_IMAGE),
        (image(inline("image/webp", b"RIFF\0\0\0\0WAVE")), "image-unsupported", NO_IMAGE),
        (image({**inline("image/png", b""), "data": "abcde"}), "media-base64", "the data is not base64"),
        (image({**inline("image/png", b""), "data": "é"}), "media-base64", "the data is not base64"),
        (image(inline("image/png", PDF)), "document-invalid", "a PDF must be sent as a document"),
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
    assert lint(body(user(block), *answered(block))) == [
        error(rule, FIRST, detail),
        error(rule, "messages[3].content[0].content[0]", detail),
    ]


@pytest.mark.parametrize(
    ("keys", "name"), [(BEDROCK, "bedrock"), (VERTEX, "vertex"), ({"anthropic_version": "2026-10-21"}, "this platform")]
)
def test_the_cloud_platforms_fetch_no_url(keys, name):
    assert lint(body(user(image(by_url()), image(), document(by_url())), **keys)) == [
        error("media-url", f"messages[0].content[{index}]", f"{name} fetches no URL; pass the file's data")
        for index in (0, 2)
    ]


@pytest.mark.parametrize(("keys", "megabytes"), [({}, 10), (VERTEX, 10), (BEDROCK, 5)])
def test_the_size_of_an_image_depends_on_the_platform(keys, megabytes):
    source = inline("image/png", PNG)
    largest = source["data"].ljust(megabytes * 1024 * 1024, "A")
    assert lint(
        body(user(image({**source, "data": largest + "AAAA"}), image({**source, "data": largest})), **keys)
    ) == [error("image-bytes", FIRST, f"an image may take at most {megabytes} MB as base64; scale it down")]


@pytest.mark.parametrize(("model", "limit"), [("claude-haiku-4-5", 100), ("claude-opus-5", 600), (UNKNOWN_MODEL, 600)])
def test_the_number_of_files_depends_on_the_context_window(model, limit):
    messages = answered(*[image()] * limit)
    assert lint(body(*messages, model=model)) == []
    assert lint(body(*messages, user(document()), model=model)) == [
        warning("media-count", "messages", f"this model takes {limit} images and documents in a request")
    ]


def test_citations_on_the_callers_text_depend_on_the_version():
    cited = text("A", citations=[{"type": "char_location"}])
    request = body(user(cited, text("B", citations=[])), assistant(cited), *answered(cited))
    places, detail = (FIRST, "messages[4].content[0].content[0]"), "only the model's text has citations; strip them"
    assert lint(request, headers=OLD) == []
    assert lint(request, headers=NEW) == [error("citations-in-user", place, detail) for place in places]
    assert lint(request) == [
        warning("citations-in-user", place, f"{detail} (under API version 2026-10-21)") for place in places
    ]


def test_citations_are_on_for_all_blocks_of_a_kind_or_for_none():
    first = user(
        document(citations=CITED), document(citations=CITED), search_result(), search_result(citations=UNCITED)
    )
    assert lint(body(first)) == []
    assert lint(body(first, *answered(document(), search_result(citations=CITED)))) == [
        error(
            "citations-mixed",
            "messages[3].content[0].content[0]",
            "turn citations on for every document block, or for none",
        ),
        error(
            "citations-mixed",
            "messages[3].content[0].content[1]",
            "turn citations on for every search_result block, or for none",
        ),
    ]


def test_citations_do_not_go_with_an_output_format():
    assert lint(body(user(document(citations=CITED), search_result()), output_config={"format": FORMAT})) == [
        error("citations-with-format", FIRST, "citations cannot go with an output schema; choose one")
    ]
