"""Text as people really save it and browsers label it."""

import pytest

from tests.codec.bodies import body, document, image, inline, plain_text
from tests.codec.rules.support import PNG_BLOCK, ask, assert_in_every_mode, found, plain, sends, sent, user_json
from weft_codec import FilePart, Message, ModelRequest, Options, UnsupportedError, encode, repair, user

TEXT = "# Größe\r\n1;2\r\n"
LABELS = ["text/csv", "text/plain", "application/vnd.ms-excel", "application/octet-stream", ""]


def source(label, data):
    body = encode(ModelRequest([user(FilePart(label, data=data))]), Options("claude-opus-5")).body
    return body["messages"][0]["content"][0]["source"]


@pytest.mark.parametrize("label", [*LABELS, "text/csv; charset=utf-8"])
@pytest.mark.parametrize("charset", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_text_with_a_byte_order_mark_is_sent_as_the_clean_file_is(label, charset):
    clean = {"type": "text", "media_type": "text/plain", "data": TEXT}
    assert source(label, f"\ufeff{TEXT}".encode(charset)) == source(label, TEXT.encode()) == clean


@pytest.mark.parametrize("label", LABELS)
def test_a_windows_code_page_is_refused_with_advice_that_works(label):
    with pytest.raises(UnsupportedError, match="declare the charset, as in 'text/csv; charset=windows-1252'"):
        source(label, TEXT.encode("cp1252"))
    assert source(f"{label}; charset=windows-1252", TEXT.encode("cp1252"))["data"] == TEXT


@pytest.mark.parametrize("data", [b"PK\x03\x04\xff", b"\xff\xfe\x01\x00\x02\x00", b""])
def test_other_bytes_without_a_label_are_no_text(data):
    with pytest.raises(UnsupportedError, match="convert it"):
        source("", data)


def test_a_data_url_without_a_type_holds_plain_text():
    assert sent(ask(user(FilePart("text/plain", url="data:,Hi"))))[0]["messages"] == [user_json(plain("Hi"))]


def test_a_text_file_that_holds_the_base64_of_an_image_stays_text():
    data = PNG_BLOCK["source"]["data"]
    document = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": data}}
    assert_in_every_mode(ask(user(FilePart("text/plain", data=data.encode()))), sends(user_json(document)))


def block_sent(part):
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
    assert block_sent(FilePart(kind + declared, data=data)) == expected
    result = repair(body(user_json((image if "svg" in kind else document)(inline(kind + declared, data)))))
    assert (result.body, [note.rule for note in result.notes]) == (body(user_json(expected)), ["document-type"])


def test_a_text_source_is_always_plain():
    given = body(user_json(document({**plain_text("# A"), "media_type": "text/markdown"})))
    assert repair(given).body == body(user_json(document(plain_text("# A"))))


@pytest.mark.parametrize(
    ("kind", "data"),
    [("text/csv", "é".encode("utf-16-le")), ("text/plain", "é".encode("cp1252")), ("text/csv; charset=no-such", b"a")],
)
def test_text_that_does_not_decode_asks_for_its_charset(kind, data):
    with pytest.raises(UnsupportedError, match=r"messages\[0\].content\[0\]: .*declare the charset"):
        block_sent(FilePart(kind, data=data))


def test_plain_text_in_utf_8_under_a_wrong_charset_is_still_sent():
    assert block_sent(FilePart("text/plain; charset=ascii", data="é".encode())) == document(plain_text("é"))


def test_an_svg_in_an_image_block_is_text_and_no_broken_image():
    source = {"type": "base64", "media_type": "image/svg+xml", "data": "PHN2Zy8+"}
    given = {"max_tokens": 9, "messages": [{"role": "user", "content": [{"type": "image", "source": source}]}]}
    assert found(given) == [("error", "document-type")]
