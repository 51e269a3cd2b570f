"""Rules for images and documents."""

import base64
import re
from urllib.parse import unquote_to_bytes

import attrs

from weft_codec._api.media import (
    PDF,
    PLAIN_TEXT,
    block_type,
    citation_faults,
    content_fault,
    essence,
    inline_source,
    sniffed_type,
    type_fault,
)
from weft_codec._encoding.draft import Block, Entries, Passed, Verdict, all_blocks, refusal, refuse, walk
from weft_codec._json import Object, as_object, as_text, kind_of, without
from weft_codec._values.notes import Note

_DATA_URL = re.compile(r"data:([^,]*),(.*)", re.IGNORECASE | re.DOTALL)  # RFC 2397
_DOCUMENT_FIELDS = ("title", "context", "citations")


def _with_source(block: Block, source: Object) -> Block:
    kind = block_type(source["media_type"])
    return attrs.evolve(block.replace(type=kind, source=source), kind=kind)


def data_url(block: Block, holder: str) -> Verdict:
    """`media-url`. One that does not decode stays, to be refused as a URL that cannot be fetched."""
    url = _DATA_URL.fullmatch(as_text(as_object(block.wire.get("source")).get("url")))
    if url is None:
        return None
    data = unquote_to_bytes(url[2])
    try:
        data = base64.b64decode(data) if url[1].lower().endswith(";base64") else data
    except ValueError:
        return None
    source = inline_source(essence(url[1]) or sniffed_type(inline_source("", data)) or PLAIN_TEXT, data)
    return _with_source(block, source), Note("media-url", block.path, "a data: URL was sent as inline data")


def mismatched_type(block: Block, holder: str) -> Verdict:
    source = as_object(block.wire.get("source"))
    declared, actual = as_text(source.get("media_type")), sniffed_type(source)
    if actual is None or (declared, block.kind) == (actual, block_type(actual)):
        return None
    if not declared.startswith("image/") and declared not in (PDF, "application/octet-stream", ""):
        return None
    note = Note(
        "document-invalid" if actual == PDF else "image-type-mismatch", block.path, f"sent as {actual}, which it is"
    )
    return _with_source(block, {**source, "media_type": actual}), note


def image_fields(block: Block, holder: str) -> Verdict:
    if block.kind != "image" or block.wire.keys().isdisjoint(_DOCUMENT_FIELDS):
        return None
    note = Note("image-fields-dropped", block.path, "only a document has a title, a context or citations")
    return attrs.evolve(block, wire=without(block.wire, *_DOCUMENT_FIELDS)), note


def unsupported_type(block: Block, holder: str) -> Verdict:
    return _stand_in(block, holder, type_fault(block.wire, block.path))


def unacceptable_content(block: Block, holder: str, platform: str) -> Verdict:
    return _stand_in(block, holder, content_fault(block.wire, block.path, platform))


def check_citations(entries: Entries, has_format: bool) -> Passed[Entries]:
    refuse(citation_faults(((block.path, block.wire) for block in walk(all_blocks(entries))), has_format))
    return entries, []


def _stand_in(block: Block, holder: str, fault: Note | None) -> Verdict:
    """A user can pick another file. What a tool returned is history, and refusing it would end the conversation."""
    if fault is None:
        return None
    source = as_object(block.wire.get("source"))
    what = as_text(source.get("media_type")) or f"{block.kind} by {kind_of(source)}"
    if holder != "tool_result":
        raise refusal(attrs.evolve(fault, detail=f"cannot send this {what!r}: {fault.detail}"))
    text = attrs.evolve(block, kind="text", wire={"type": "text", "text": f"(file left out: {what})"})
    return text, attrs.evolve(fault, detail=f"a line of text stands in for the file: {fault.detail}")
