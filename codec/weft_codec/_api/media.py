"""Images and documents: their types and their sources."""

import base64
import re

from weft_codec._json import Object, as_text, kind_of

IMAGE_TYPES = frozenset({"image/jpeg", "image/png", "image/gif", "image/webp"})
ANY_IMAGE = "image/*"
PDF = "application/pdf"
PLAIN_TEXT = "text/plain"

_MAGIC = (
    (re.compile(rb"\x89PNG"), "image/png"),
    (re.compile(rb"\xff\xd8\xff"), "image/jpeg"),
    (re.compile(rb"GIF8"), "image/gif"),
    (re.compile(rb"RIFF....WEBP", re.DOTALL), "image/webp"),
    (re.compile(rb"%PDF-"), PDF),
)


def essence(media_type: str) -> str:
    """A media type without case or parameters."""
    return media_type.partition(";")[0].strip().lower()


def block_type(media_type: str) -> str:
    return "image" if media_type.startswith("image/") else "document"


def inline_source(media_type: str, data: bytes) -> Object:
    """Text that is not UTF-8 stays base64, where the rules find it."""
    if media_type == PLAIN_TEXT:
        try:
            return {"type": "text", "media_type": PLAIN_TEXT, "data": data.decode("utf-8-sig")}
        except UnicodeDecodeError:
            pass
    return {"type": "base64", "media_type": media_type, "data": base64.b64encode(data).decode()}


def sniffed_type(source: Object) -> str | None:
    """The media type that the first bytes of a base64 source show."""
    try:
        head = base64.b64decode(as_text(source.get("data"))[:16]) if kind_of(source) == "base64" else b""
    except ValueError:
        return None
    return next((media_type for magic, media_type in _MAGIC if magic.match(head)), None)
