"""Images and documents: their types, their sources, and what makes one unacceptable."""

import base64
import re
from collections.abc import Iterable, Iterator

from weft_codec._api.limits import MAX_BEDROCK_IMAGE_BASE64, MAX_IMAGE_BASE64
from weft_codec._json import Object, as_object, as_text, kind_of
from weft_codec._values.notes import Note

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
    """Text that is not UTF-8 stays base64, where `type_fault` finds it."""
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


def type_fault(block: Object, path: str) -> Note | None:
    """Why the API has no way to take the media type that this block declares."""
    source = as_object(block.get("source"))
    declared = as_text(source.get("media_type"))
    if "media_type" not in source or kind_of(source) == "text":
        return None
    if kind_of(block) == "image":
        detail = "an image must be JPEG, PNG, GIF or WebP; convert it"
        return None if declared in IMAGE_TYPES else Note("image-unsupported", path, detail)
    if declared == PLAIN_TEXT:
        return Note("document-invalid", path, "plain text must be given as UTF-8 data or as a file id")
    detail = "a file must be a JPEG, PNG, GIF or WebP image, a PDF, or text/plain; convert it"
    return None if declared == PDF else Note("document-invalid", path, detail)


def content_fault(block: Object, path: str, platform: str) -> Note | None:
    """Why the API would reject the data or the URL of this block."""
    source = as_object(block.get("source"))
    data = as_text(source.get("data"))
    match kind_of(block), kind_of(source):
        case _, "url" if platform != "anthropic":
            return Note("media-url", path, f"{platform} fetches no URL; pass the file's data")
        case _, "url" if not as_text(source.get("url")).lower().startswith(("http://", "https://")):
            return Note("media-url", path, "the API fetches only http and https URLs; pass the file's data")
        case "image", "base64" if sniffed_type(source) is None:
            return Note("image-unsupported", path, "the data is empty, or is no JPEG, PNG, GIF or WebP image")
        case "image", "base64" if sniffed_type(source) == PDF:
            return Note("document-invalid", path, "a PDF must be sent as a document")
        case "image", "base64":
            limit = MAX_BEDROCK_IMAGE_BASE64 if platform.startswith("bedrock") else MAX_IMAGE_BASE64
            detail = f"an image may take at most {limit >> 20} MB as base64; scale it down"
            return Note("image-bytes", path, detail) if len(data) > limit else None
        case "document", "base64" | "text" if not data:
            return Note("document-invalid", path, "a document cannot be empty")
    return None


def citation_faults(blocks: Iterable[tuple[str, Object]], has_format: bool) -> Iterator[Note]:
    """Citations are on for all documents or none, likewise for search results, and never with an output format."""
    first: dict[str, bool] = {}
    for path, block in blocks:
        kind = kind_of(block)
        if kind in ("document", "search_result"):
            enabled = as_object(block.get("citations")).get("enabled") is True
            if first.setdefault(kind, enabled) != enabled:
                yield Note("citations-mixed", path, f"turn citations on for every {kind} block, or for none")
            if enabled and has_format:
                yield Note("citations-with-format", path, "citations cannot go with an output schema; choose one")
