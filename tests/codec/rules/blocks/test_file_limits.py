"""A file's source, size and title, with Pillow as the judge of an image's size."""

import base64
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.codec.bodies import BEDROCK, VERTEX, answered, body, by_url, document, error, image, inline
from tests.codec.rules.support import (
    OPUS_5,
    PDF_BLOCK,
    PNG,
    PNG_BLOCK,
    PNG_DATA,
    ask,
    assert_kept,
    assert_refused,
    assert_repaired,
    at,
    left_out,
    picture,
    plain,
    refusal,
    refused,
    repaired,
    sends,
    sent,
    url_block,
    user_json,
)
from weft_codec import FilePart, UnsupportedError, lint, user
from weft_codec._api.images import NEWER_TIER, OLDER_TIER, image_size, image_tokens

URL = "https://example.com/file"


@pytest.mark.parametrize("platform", ["bedrock", "bedrock-mantle", "vertex"])
def test_a_url_is_refused_where_the_platform_fetches_none(platform):
    detail = f"cannot send this 'image by url': {platform} fetches no URL; pass the file's data"
    error, off = (UnsupportedError, "media-url", at(0, 0), detail), sends(user_json(url_block("image", URL)))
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
    off = sends(user_json(url_block("image", url)))
    assert_repaired(ask(user(FilePart("image/png", url=url))), auto, off, OPUS_5, platform=platform)


@pytest.mark.parametrize(
    ("platform", "megabytes"), [("anthropic", 10), ("vertex", 10), ("bedrock", 5), ("bedrock-mantle", 5)]
)
def test_an_image_may_take_up_to_the_platforms_limit_as_base64(platform, megabytes):
    data = PNG.ljust(megabytes * 1024 * 1024 * 3 // 4, b"\0")
    assert sent(ask(user(FilePart("image/png", data=data))), platform=platform)[2] == []
    detail = f"cannot send this 'image/png': an image may take at most {megabytes} MB as base64; scale it down"
    error = UnsupportedError, "image-bytes", at(0, 0), detail
    assert refusal(ask(user(FilePart("image/png", data=data + b"\0"))), platform=platform) == error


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


@given(st.sampled_from(FORMATS), st.integers(1, 9000), st.integers(1, 3), st.booleans(), st.integers(0, 300))
def test_an_images_size_is_what_pillow_reads_and_a_cut_header_gives_no_other(form, long, short, is_wide, length):
    source = picture(*((long, short) if is_wide else (short, long)), *form)
    size = Image.open(io.BytesIO(base64.b64decode(source["data"]))).size
    assert image_size(source) == size
    assert image_size({**source, "data": source["data"][:length]}) in (None, size)


@pytest.mark.parametrize("form", FORMATS)
def test_a_side_may_have_8000_pixels_and_no_more(form):
    assert_kept(body(user_json(image(picture(8000, 1, *form)))))
    tall = image(picture(1, 8001, *form))
    refused(body(user_json(tall)), "image-dimensions")
    assert repaired(body(*answered(tall)), "image-dimensions") == left_out(tall["source"]["media_type"])


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        ("image/png", PNG_DATA + b"not a real image at all"),
        ("image/gif", b"GIF89a and then nothing real"),
        ("image/jpeg", b"\xff\xd8\xff\xe0\0\2 not a real image"),
        ("image/jpeg", b"\xff\xd8" + b"\xff" * 3000),
        ("image/webp", b"RIFF....WEBPVP8 not a real image"),
        ("application/pdf", b"fake pdf"),
        ("application/pdf", b"<junk>%PDF-1.7"),
    ],
)
def test_stub_data_is_sent(kind, data):
    assert_kept(body(user_json((document if "pdf" in kind else image)(inline(kind, data)))))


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
    source = inline("image/png", PNG_DATA + b"\xfb\xff\xfe\xff")
    given = body(user_json(image({**source, "data": spoil(source["data"])})))
    assert repaired(given, "media-base64") == body(user_json(image(source)))


@pytest.mark.parametrize("data", ["[no longer stored]", "no longer stored", "data:,%"])
def test_what_is_not_base64_is_left_out(data):
    given = body(*answered(document({**inline("application/pdf", b""), "data": data})))
    assert repaired(given, "media-base64") == left_out("application/pdf")


def test_a_title_is_cut_to_500_characters():
    assert repaired(body(user_json(document(title="é" * 501))), "document-title") == body(
        user_json(document(title="é" * 500))
    )


def test_a_plain_http_url_is_warned_of():
    assert_kept(body(user_json(image(by_url("http://example.com/a.png")))), "media-http")


@pytest.mark.parametrize("cloud", [BEDROCK, VERTEX])
def test_a_cloud_takes_no_file_id(cloud):
    refused(body(user_json(image({"type": "file", "file_id": "file_1"})), **cloud), "media-file-id")


@pytest.mark.parametrize(
    ("keys", "name"), [(BEDROCK, "bedrock"), (VERTEX, "vertex"), ({"anthropic_version": "2026-10-21"}, "this platform")]
)
def test_the_cloud_platforms_fetch_no_url(keys, name):
    assert lint(body(user_json(image(by_url()), image(), document(by_url())), **keys)) == [
        error("media-url", f"messages[0].content[{index}]", f"{name} fetches no URL; pass the file's data")
        for index in (0, 2)
    ]


FIRST = "messages[0].content[0]"


@pytest.mark.parametrize(("keys", "megabytes"), [({}, 10), (VERTEX, 10), (BEDROCK, 5)])
def test_the_size_of_an_image_depends_on_the_platform(keys, megabytes):
    source = inline("image/png", PNG_DATA)
    largest = source["data"].ljust(megabytes * 1024 * 1024, "A")
    assert lint(
        body(user_json(image({**source, "data": largest + "AAAA"}), image({**source, "data": largest})), **keys)
    ) == [error("image-bytes", FIRST, f"an image may take at most {megabytes} MB as base64; scale it down")]
