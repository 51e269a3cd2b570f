"""`request-too-large`."""

from weft_codec._errors import EncodeError
from weft_codec._json import MAX_BYTES
from weft_codec._values.parts import FilePart, OpaquePart, Part, ReasoningPart, TextPart, ToolCallPart, ToolResultPart


def check_size(size: int | None) -> None:
    if size and size > MAX_BYTES:
        detail = "a request may take at most 128 MB; trim the transcript, or send files by id"
        raise EncodeError(detail, rule="request-too-large", path="request")


def least_size(part: Part) -> int:
    """The bulk of a part, known before it is rendered: one large part many times over would exhaust the memory."""
    if isinstance(part, (TextPart, ReasoningPart)):
        return len(part.text)
    if isinstance(part, ToolCallPart):
        return len(part._args.text)
    if isinstance(part, ToolResultPart):
        return len(part.content) if isinstance(part.content, str) else sum(map(least_size, part.content))
    if isinstance(part, FilePart):
        return len(part.data or b"")
    return len(part._block.text) if isinstance(part, OpaquePart) else 0
