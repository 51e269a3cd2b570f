"""Files as people really send them, with Pillow as the judge of an image's size."""

import base64
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.codec.rules.support import assert_kept, found, mended, refused
from tests.codec.toolkit.support import (
    BEDROCK,
    PNG,
    VERTEX,
    answered,
    body,
    by_url,
    document,
    image,
    inline,
    plain_text,
    text,
    user,
)
from weft_codec import FilePart, Message, ModelRequest, Options, UnsupportedError, encode, repair
from weft_codec._api.images import NEWER_TIER, OLDER_TIER, image_size, image_tokens

FORMATS = [
    ("PNG", "RGB", {}),
    ("GIF", "P", {}),
    ("GIF", "L", {"comment": b"A"}),
    ("JPEG", "RGB", {}),
    ("JPEG", "L", {"progressive": True, "comment": b"\xff\xc0" * 20_000, "icc_profile": bytes(70_000)}),
    ("WEBP", "RGB", {"method": 0}),
    ("WEBP", "RGB", {"lossless": True, "method": 0}),
    ("WEBP", "RGBA", {"method": 0}),
]


def picture(width, height, form="PNG", mode="RGB", settings=()):
    Image.new(mode, (width, height)).save(file := io.BytesIO(), form, **dict(settings))
    return inline(f"image/{form.lower()}", file.getvalue())


def left_out(kind):
    return body(*answered(text(f"(file left out: {kind})")))


@given(st.sampled_from(FORMATS), st.integers(1, 9000), st.integers(1, 3), st.booleans(), st.integers(0, 300))
def test_an_images_size_is_what_pillow_reads_and_a_cut_header_gives_no_other(form, long, short, is_wide, length):
    source = picture(*((long, short) if is_wide else (short, long)), *form)
    size = Image.open(io.BytesIO(base64.b64decode(source["data"]))).size
    assert image_size(source) == size
    assert image_size({**source, "data": source["data"][:length]}) in (None, size)


@pytest.mark.parametrize("form", FORMATS)
def test_a_side_may_have_8000_pixels_and_no_more(form):
    assert_kept(body(user(image(picture(8000, 1, *form)))))
    tall = image(picture(1, 8001, *form))
    refused(body(user(tall)), "image-dimensions")
    assert mended(body(*answered(tall)), "image-dimensions") == left_out(tall["source"]["media_type"])


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        ("image/png", PNG + b"not a real image at all"),
        ("image/gif", b"GIF89a and then nothing real"),
        ("image/jpeg", b"\xff\xd8\xff\xe0\0\2 not a real image"),
        ("image/jpeg", b"\xff\xd8" + b"\xff" * 3000),
        ("image/webp", b"RIFF....WEBPVP8 not a real image"),
        ("application/pdf", b"fake pdf"),
        ("application/pdf", b"<junk>%PDF-1.7"),
    ],
)
def test_stub_data_is_sent(kind, data):
    assert_kept(body(user((document if "pdf" in kind else image)(inline(kind, data)))))


@pytest.mark.parametrize(
    ("size", "tokens"),
    [
        ((1000, 1000), [1296, 1296]),
        ((1920, 1080), [1560, 2691]),
        ((2000, 1500), [1564, 3888]),
        ((2160, 3840), [1560, 4784]),
    ],
)
def test_an_image_costs_what_the_documentation_says(size, tokens):
    assert [image_tokens(size, tier) for tier in (OLDER_TIER, NEWER_TIER)] == tokens


def test_a_large_image_among_many_is_warned_of():
    large, small = image(picture(2001, 1)), image(picture(2000, 1))
    assert_kept(body(user(large, *[small] * 19, document())))
    assert_kept(body(user(large), *answered(*[small] * 20)), "image-many-dimensions")
    assert_kept(body(user(large, *[small] * 19, document()), **VERTEX), "image-many-dimensions")


def test_a_toolsets_screenshot_must_fit_the_model():
    messages = answered(image(picture(1600, 1)), toolset_name="computer")
    assert_kept(body(*messages), "image-dimensions")
    assert_kept(body(*messages, model="claude-opus-5"))


@pytest.mark.parametrize(
    "spoil",
    [
        "data:image/png;base64,{}".format,
        lambda data: f"{data[:4]}\r\n{data[4:]}\n",
        lambda data: data.rstrip("="),
        lambda data: data.replace("/", "_").replace("+", "-"),
    ],
)
def test_base64_in_another_spelling_is_made_plain(spoil):
    source = inline("image/png", PNG + b"\xfb\xff\xfe\xff")
    given = body(user(image({**source, "data": spoil(source["data"])})))
    assert mended(given, "media-base64") == body(user(image(source)))


@pytest.mark.parametrize("data", ["[no longer stored]", "no longer stored", "data:,%"])
def test_what_is_not_base64_is_left_out(data):
    given = body(*answered(document({**inline("application/pdf", b""), "data": data})))
    assert mended(given, "media-base64") == left_out("application/pdf")


@pytest.mark.parametrize("data", [b"\n<!DOCTYPE html>", b"<HTML>", b"PK\x03\x04", b'{"error": 1}'])
def test_a_false_pdf_is_left_out(data):
    assert mended(body(*answered(document(inline("application/pdf", data)))), "document-type") == left_out(
        "application/pdf"
    )


def test_an_image_under_the_name_of_a_pdf_goes_as_what_it_is():
    assert mended(body(user(document(inline("application/pdf", PNG)))), "image-type-mismatch") == body(user(image()))


def sent(part):
    encoded = encode(ModelRequest([Message("user", [part])]), Options("claude-sonnet-5", repair="strict"))
    assert encoded.notes == ()
    return encoded.body["messages"][0]["content"][0]


@pytest.mark.parametrize(
    "kind",
    ["text/csv", "Text/Markdown", "application/json", "application/x-yaml", "application/ld+json", "image/svg+xml"],
)
@pytest.mark.parametrize(
    ("declared", "charset"),
    [
        ("", "utf-8"),
        ("", "utf-8-sig"),
        ("; charset=UTF-8", "utf-8-sig"),
        (';Charset="windows-1252"', "cp1252"),
        ("; charset=utf-16", "utf-16"),
    ],
)
def test_text_of_any_type_goes_as_a_text_document(kind, declared, charset):
    expected, data = document(plain_text("Grüße\r\n")), "Grüße\r\n".encode(charset)
    assert sent(FilePart(kind + declared, data=data)) == expected
    result = repair(body(user((image if "svg" in kind else document)(inline(kind + declared, data)))))
    assert (result.body, [note.rule for note in result.notes]) == (body(user(expected)), ["document-type"])


def test_a_text_source_is_always_plain():
    given = body(user(document({**plain_text("# A"), "media_type": "text/markdown"})))
    assert repair(given).body == body(user(document(plain_text("# A"))))


@pytest.mark.parametrize(
    ("kind", "data"),
    [("text/csv", "é".encode("utf-16-le")), ("text/plain", "é".encode("cp1252")), ("text/csv; charset=no-such", b"a")],
)
def test_text_that_does_not_decode_asks_for_its_charset(kind, data):
    with pytest.raises(UnsupportedError, match=r"messages\[0\].content\[0\]: .*declare the charset"):
        sent(FilePart(kind, data=data))


def test_plain_text_in_utf_8_under_a_wrong_charset_is_still_sent():
    assert sent(FilePart("text/plain; charset=ascii", data="é".encode())) == document(plain_text("é"))


def test_a_title_is_cut_to_500_characters():
    assert mended(body(user(document(title="é" * 501))), "document-title") == body(user(document(title="é" * 500)))


def test_a_plain_http_url_is_warned_of():
    assert_kept(body(user(image(by_url("http://example.com/a.png")))), "media-http")


@pytest.mark.parametrize("cloud", [BEDROCK, VERTEX])
def test_a_cloud_takes_no_file_id(cloud):
    refused(body(user(image({"type": "file", "file_id": "file_1"})), **cloud), "media-file-id")


@pytest.mark.parametrize(("cloud", "limit"), [(BEDROCK, 25_000_000), (VERTEX, 30 * 2**20)])
def test_a_cloud_has_a_smaller_limit_on_the_body(cloud, limit):
    refused(body(user("a" * limit), **cloud), "request-too-large")
    assert_kept(body(user("a" * (limit - 200)), **cloud), *["request-too-large"] * (cloud is BEDROCK))


def test_an_svg_in_an_image_block_is_text_and_no_broken_image():
    source = {"type": "base64", "media_type": "image/svg+xml", "data": "PHN2Zy8+"}
    given = {"max_tokens": 9, "messages": [{"role": "user", "content": [{"type": "image", "source": source}]}]}
    assert found(given) == [("error", "document-type")]
