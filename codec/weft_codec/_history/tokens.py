"""An estimate of a message's tokens that errs high. docs/context.md compares it with real counts."""

from weft_codec._api.images import NEWER_TIER, image_size, image_tokens
from weft_codec._api.media import is_text
from weft_codec._history.parts import kind_of_part
from weft_codec._json import Object, as_object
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
_DENSE = bytes(range(33, 65)) + bytes(range(91, 97)) + bytes(range(123, 127)) + b"\n"
"""Digits and marks, which are often a token each."""


def estimate(message: Message) -> int:
    return _MESSAGE + sum(map(part_tokens, message.content))


def text_tokens(text: str | bytes) -> int:
    data = text.encode(errors="replace") if isinstance(text, str) else text
    light = len(data.translate(None, _DENSE))
    return len(data) - light + (light * 2 + 4) // 5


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
    return image_tokens(size, NEWER_TIER) if size else NEWER_TIER[1]


def _file_tokens(file: FilePart) -> int:
    if kind_of_part(file) == "image":
        return picture_tokens(file.data or b"")
    if file.data is None:
        return _UNSEEN_PAGES * _PAGE
    return text_tokens(file.data) if is_text(file.media_type) else pdf_tokens(file.data)


def pdf_tokens(data: bytes) -> int:
    """A PDF that compresses its list of pages is judged by its size."""
    pages = sum(data.count(mark) - data.count(mark + b"s") for mark in (b"/Type /Page", b"/Type/Page"))
    return _PAGE * (pages or 1 + len(data) // _BYTES_A_PAGE)
