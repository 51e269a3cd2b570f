"""An estimate of a message's tokens that errs high. adr/0017 compares it with real counts."""

import math
import re
import string
import zlib
from contextlib import suppress
from itertools import pairwise

from weft_codec._api.images import NEWER_TIER, image_size, image_tokens
from weft_codec._history.parts import kind_of_part
from weft_codec._json import Object, as_object
from weft_codec._values.media import is_text, text_of
from weft_codec._values.messages import Message
from weft_codec._values.parts import (
    FilePart,
    OpaquePart,
    Part,
    ReasoningPart,
    RedactedReasoningPart,
    SearchResultPart,
    TextPart,
    ToolCallPart,
)

_MESSAGE = 12
_CALL = 50
_PAGE = 3500
_BYTES_A_PAGE = 50_000
_UNSEEN_PAGES = 10
_DENSE = (string.digits + string.ascii_uppercase + string.punctuation + "\n").encode()
"""The characters that are often a token each. Capitals are rare in prose, and common in base64."""
_SURCHARGES = (
    (bytes([*range(0xC2, 0xD0), *range(0xD2, 0xE0)]), 2),  # Greek, Hebrew, Arabic and accents, but not Cyrillic
    (bytes(range(0xE0, 0xF0)), 4),  # Chinese, Japanese, Korean and the scripts of India
    (bytes(range(0xF0, 0x100)), 7),  # Emoji
)
"""By the first byte of a character in UTF-8, the fifths of a token that it takes beyond its bytes."""
_OBJECT_STREAM = re.compile(rb"/ObjStm\b.{0,1000}?stream\r?\n", re.DOTALL)
_PAGE_MARK = re.compile(rb"/Type\s*/Page\b")
_MOST_UNPACKED = 64_000_000


def estimate(message: Message) -> int:
    return _MESSAGE + sum(map(part_tokens, message.content))


def text_tokens(text: str | bytes) -> int:
    data = text.encode(errors="replace") if isinstance(text, str) else text
    dense = _count(data, _DENSE)
    fifths = 5 * dense + 2 * (len(data) - dense)
    if not data.isascii():
        fifths += sum(more * _count(data, first_bytes) for first_bytes, more in _SURCHARGES)
    return math.ceil(fifths / 5)


def _count(data: bytes, chosen: bytes) -> int:
    return len(data) - len(data.translate(None, chosen))


def part_tokens(part: Part) -> int:
    if isinstance(part, TextPart):
        return text_tokens(part.text) + (len(part._citations.text) // 4 if part._citations else 0)
    if isinstance(part, ToolCallPart):
        return _CALL + text_tokens(part.name + part._args.text)
    if isinstance(part, ReasoningPart):
        # The signature holds the whole thinking, of which the text may be a summary.
        return max(text_tokens(part.text), len(part.signature) // 3)
    if isinstance(part, RedactedReasoningPart):
        return len(part.data) // 3
    if isinstance(part, FilePart):
        return _CALL + text_tokens((part.title or "") + (part.context or "")) + _file_tokens(part)
    if isinstance(part, SearchResultPart):
        return 2 * _CALL + text_tokens(part.source + part.title) + sum(_MESSAGE + part_tokens(p) for p in part.content)
    if isinstance(part, OpaquePart):
        is_image = kind_of_part(part) == "image"
        return picture_tokens(as_object(part.block.get("source"))) if is_image else text_tokens(part._block.text)
    return _CALL + (text_tokens(part.content) if isinstance(part.content, str) else sum(map(part_tokens, part.content)))


def picture_tokens(source: Object | bytes) -> int:
    size = image_size(source)
    return image_tokens(size, NEWER_TIER) if size else NEWER_TIER.tokens


def _file_tokens(file: FilePart) -> int:
    if kind_of_part(file) == "image":
        return picture_tokens(file.data or b"")
    if file.data is None:
        return _UNSEEN_PAGES * _PAGE
    return text_tokens(file.data) if is_text_file(file) else pdf_tokens(file.data)


def is_text_file(file: FilePart) -> bool:
    return is_text(file.media_type) or text_of(file.media_type, file.data or b"") is not None


def pdf_tokens(data: bytes) -> int:
    """A PDF whose pages cannot be counted, as when it is encrypted, is judged by its size."""
    return _PAGE * (_pages(data) or 1 + len(data) // _BYTES_A_PAGE)


def is_unmeasured(part: Part) -> bool:
    """Whether it is a document whose estimate is only a guess."""
    if not isinstance(part, FilePart) or kind_of_part(part) != "document":
        return False
    return part.data is None or not (is_text_file(part) or _pages(part.data))


def _pages(data: bytes) -> int:
    """Since PDF 1.5, a page's object may be packed into a compressed stream of objects."""
    pages, room = len(_PAGE_MARK.findall(data)), _MOST_UNPACKED
    edges = [stream.end() for stream in _OBJECT_STREAM.finditer(data)]
    for start, stop in pairwise([*edges, len(data)]):
        with suppress(zlib.error):
            objects = zlib.decompressobj().decompress(data[start:stop], max(room, 1))
            room -= len(objects)
            pages += len(_PAGE_MARK.findall(objects))
    return pages
