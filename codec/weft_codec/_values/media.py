"""Images and documents: their types and their sources."""

import base64
import codecs
import re
from contextlib import suppress
from urllib.parse import unquote_to_bytes

from weft_codec._api.kinds import PDF
from weft_codec._json import Object, as_text, kind_of, lenient_base64

ANY_IMAGE = "image/*"
PLAIN_TEXT = "text/plain"
OCTET_STREAM = "application/octet-stream"
DATA_URL = re.compile(r"data:(?P<type>[^,]*),(?P<data>.*)", re.IGNORECASE | re.DOTALL)  # RFC 2397

_MAGIC = (
    (re.compile(rb"\x89PNG"), "image/png"),
    (re.compile(rb"\xff\xd8\xff"), "image/jpeg"),
    (re.compile(rb"GIF8"), "image/gif"),
    (re.compile(rb"RIFF....WEBP", re.DOTALL), "image/webp"),
    (re.compile(rb"%PDF-"), PDF),
)


_TEXT_TYPE = re.compile(
    r"text/.+|application/(x-)?(nd)?(json|jsonl|jsonlines|xml|yaml|toml|javascript)|.+\+(json|xml|yaml)"
)
_VAGUE_TYPES = ("application/vnd.ms-excel", OCTET_STREAM, "")
"""Browsers give the first to a CSV file, and the others to Markdown and to all else that they do not know."""
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")
_MARKS = ((codecs.BOM_UTF32_LE, "utf-32"), (codecs.BOM_UTF16_LE, "utf-16"), (codecs.BOM_UTF16_BE, "utf-16"))
_CHARSET = re.compile(r';\s*charset\s*=\s*"?([^";\s]+)', re.IGNORECASE)
_NO_PDF = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<[!?a-z]|[{\[]\s*[\"{]|{\\rtf)|PK\x03\x04|\xd0\xcf\x11\xe0|\x1f\x8b|II\*\0|MM\0\*",
    re.IGNORECASE,
)
"""Markup, JSON, RTF, a zip, an older Office file, gzip and TIFF."""


def essence(media_type: str) -> str:
    """A media type without case or parameters."""
    return media_type.partition(";")[0].strip().lower()


def is_text(media_type: str) -> bool:
    return bool(_TEXT_TYPE.fullmatch(essence(media_type)))


def inline_source(media_type: str, data: bytes) -> Object:
    """Text that does not decode stays base64 under the type as it was given, where the rules find it."""
    if (text := text_of(media_type, data)) is not None:
        return {"type": "text", "media_type": PLAIN_TEXT, "data": text}
    if not is_text(media_type):
        media_type = essence(media_type)
    return {"type": "base64", "media_type": media_type, "data": base64.b64encode(data).decode()}


def may_be_text(media_type: str) -> bool:
    return is_text(media_type) or essence(media_type) in _VAGUE_TYPES


def text_of(media_type: str, data: bytes) -> str | None:
    """None unless the file is text, by its label or, where the label says little, by its bytes."""
    if is_text(media_type):
        return _decoded(media_type, data)
    if not may_be_text(media_type) or sniffed_type(data) or not (text := _decoded(media_type, data)):
        return None
    return None if _CONTROL.search(text.encode(errors="replace")) else text


def looks_like_text(source: Object) -> bool:
    """Whether a file under a label that says little begins as text does, in whatever charset."""
    head = bytes_at(source, 0, 1024)
    is_vague = essence(as_text(source.get("media_type"))) in _VAGUE_TYPES
    return is_vague and bool(head) and not sniffed_type(head) and not _CONTROL.search(head)


def _decoded(media_type: str, data: bytes) -> str | None:
    declared = _CHARSET.findall(media_type)[:1]
    charsets = [*(charset for mark, charset in _MARKS if data.startswith(mark)), *declared]
    # Stored transcripts may hold plain text in UTF-8 under a charset that it does not have.
    if not declared or essence(media_type) == PLAIN_TEXT:
        charsets.append("utf-8")
    for charset in charsets:
        with suppress(ValueError, LookupError):
            return data.decode(charset).removeprefix("\ufeff")
    return None


def read_data_url(url: str) -> tuple[str, bytes] | None:
    """Its media type, with any parameters, and its data. None for any other URL, or one that does not decode."""
    if (parts := DATA_URL.fullmatch(url)) is None:
        return None
    media_type = parts["type"]
    try:
        data = unquote_to_bytes(parts["data"])
        if media_type.lower().endswith(";base64"):
            data = lenient_base64(data)
    except ValueError:
        return None
    if not essence(media_type):
        media_type = sniffed_type(data) or PLAIN_TEXT + media_type
    return media_type, data


def bytes_at(source: Object | bytes, start: int, count: int) -> bytes:
    """A part of a file, or of a base64 source's data without decoding the rest. Empty for any other source."""
    if isinstance(source, bytes):
        return source[start : start + count]
    text = as_text(source.get("data")) if kind_of(source) == "base64" else ""
    try:
        return base64.b64decode(text[start // 3 * 4 : (start + count + 2) // 3 * 4])[start % 3 :][:count]
    except ValueError:
        return b""


def sniffed_type(source: Object | bytes) -> str | None:
    """The media type that its first bytes show."""
    head = bytes_at(source, 0, 12)
    return next((media_type for magic, media_type in _MAGIC if magic.match(head)), None)


def is_plainly_no_pdf(source: Object) -> bool:
    """A PDF may begin anywhere in its first kilobyte."""
    head = bytes_at(source, 0, 1024)
    return b"%PDF-" not in head and bool(_NO_PDF.match(head))
