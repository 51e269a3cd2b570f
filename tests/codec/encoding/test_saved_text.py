"""Text as people really save it and browsers label it."""

import pytest

from weft_codec import FilePart, ModelRequest, Options, UnsupportedError, encode, user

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
