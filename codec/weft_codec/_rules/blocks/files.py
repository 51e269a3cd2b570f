"""Images, documents and search results."""

import base64
import re
from urllib.parse import unquote_to_bytes

from weft_codec._api.kinds import MEDIA
from weft_codec._api.limits import MAX_BEDROCK_IMAGE_BASE64, MAX_IMAGE_BASE64
from weft_codec._api.media import IMAGE_TYPES, PDF, PLAIN_TEXT, block_type, essence, inline_source, sniffed_type
from weft_codec._draft.nodes import EDITED, Block
from weft_codec._errors import UnsupportedError
from weft_codec._json import Object, as_object, as_text, kind_of
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule, on_blocks
from weft_codec._values import notes

_DATA_URL = re.compile(r"data:([^,]*),(.*)", re.IGNORECASE | re.DOTALL)  # RFC 2397
_DOCUMENT_FIELDS = ("title", "context", "citations")


def _source(block: Block) -> Object:
    return as_object(block.json.get("source"))


def _with_source(block: Block, source: Object) -> Block:
    return block.as_kind({**block.json, "type": block_type(source["media_type"]), "source": source})


def _unsendable(id: notes.Rule, problem: str) -> Rule:
    return Rule(id, problem, refusal=f"cannot send this {{what!r}}: {problem}", error=UnsupportedError)


def _stand_in(block: Block, review: Review, rule: Rule | None) -> Block:
    """A user can pick another file. What a tool returned is history, and refusing it would end the conversation."""
    if rule is None:
        return block
    what = as_text(_source(block).get("media_type")) or f"{block.kind} by {kind_of(_source(block))}"
    if block.place == "tool_result":
        rule = rule.but(refusal=False, fix=f"a line of text stands in for the file: {rule.problem}")
    if review.found(rule, block.path, what=what, platform=review.target.platform):
        return block.as_kind({"type": "text", "text": f"(file left out: {what})"})
    return block


DATA_URL = Rule("media-url", fix="a data: URL was sent as inline data", error=UnsupportedError)


@on_blocks(*MEDIA)
def data_url(block: Block, review: Review) -> Block:
    """One that does not decode stays, to be refused as a URL that cannot be fetched."""
    url = _DATA_URL.fullmatch(as_text(_source(block).get("url")))
    if url is None:
        return block
    try:
        data = unquote_to_bytes(url[2])
        data = base64.b64decode(data) if url[1].lower().endswith(";base64") else data
    except ValueError:
        return block
    source = inline_source(essence(url[1]) or sniffed_type(inline_source("", data)) or PLAIN_TEXT, data)
    is_error = _content_fault(block, review.target.platform) is not None
    return _with_source(block, source) if review.found(DATA_URL, block.path, needed=is_error) else block


MISLABELLED = Rule(
    "image-type-mismatch", "the data is {actual}; declare that type", "warning", fix="sent as {actual}, which it is"
)
MISLABELLED_PDF = MISLABELLED.but(id="document-invalid", error=UnsupportedError)


@on_blocks(*MEDIA)
def true_type(block: Block, review: Review) -> Block:
    source = _source(block)
    declared, actual = as_text(source.get("media_type")), sniffed_type(source)
    if actual is None or (declared, block.kind) == (actual, block_type(actual)):
        return block
    if not declared.startswith("image/") and declared not in (PDF, "application/octet-stream", ""):
        return block
    is_error = bool(_type_fault(block) or _content_fault(block, review.target.platform))
    rule = MISLABELLED_PDF if actual == PDF else MISLABELLED
    if review.found(
        rule.but(problem=None) if is_error else rule,
        block.path,
        needed=is_error or block.given is EDITED,
        actual=actual,
    ):
        return _with_source(block, {**source, "media_type": actual})
    return block


NO_SOURCE = Rule("request-shape", "a file needs a source", refusal=True)
IMAGE_TYPE = _unsendable("image-unsupported", "an image must be JPEG, PNG, GIF or WebP; convert it").but(always=True)
TEXT_FORM = _unsendable("document-invalid", "plain text must be given as UTF-8 data or as a file id").but(always=True)
FILE_TYPE = _unsendable(
    "document-invalid", "a file must be a JPEG, PNG, GIF or WebP image, a PDF, or text/plain; convert it"
).but(always=True)


def _type_fault(block: Block) -> Rule | None:
    source = _source(block)
    declared = as_text(source.get("media_type"))
    if not source:
        return NO_SOURCE
    if "media_type" not in source or kind_of(source) == "text":
        return None
    if block.kind == "image":
        return None if declared in IMAGE_TYPES else IMAGE_TYPE
    return None if declared == PDF else TEXT_FORM if declared == PLAIN_TEXT else FILE_TYPE


@on_blocks(*MEDIA)
def declared_type(block: Block, review: Review) -> Block:
    return _stand_in(block, review, _type_fault(block))


IMAGE_FIELDS = Rule("image-fields-dropped", fix="only a document has a title, a context or citations", always=True)


@on_blocks("image")
def image_fields(block: Block, review: Review) -> Block:
    if block.json.keys().isdisjoint(_DOCUMENT_FIELDS) or not review.found(
        IMAGE_FIELDS, block.path, needed=block.given is EDITED
    ):
        return block
    return block.without(*_DOCUMENT_FIELDS)


URL_ON_CLOUD = _unsendable("media-url", "{platform} fetches no URL; pass the file's data")
URL_SCHEME = _unsendable("media-url", "the API fetches only http and https URLs; pass the file's data")
NO_IMAGE = _unsendable("image-unsupported", "the data is empty, or is no JPEG, PNG, GIF or WebP image")
PDF_AS_IMAGE = _unsendable("document-invalid", "a PDF must be sent as a document")
IMAGE_BYTES = {
    limit: _unsendable("image-bytes", f"an image may take at most {limit >> 20} MB as base64; scale it down")
    for limit in (MAX_IMAGE_BASE64, MAX_BEDROCK_IMAGE_BASE64)
}
EMPTY_DOCUMENT = _unsendable("document-invalid", "a document cannot be empty")


def _content_fault(block: Block, platform: str) -> Rule | None:
    source = _source(block)
    data = as_text(source.get("data"))
    match block.kind, kind_of(source):
        case _, "url" if platform != "anthropic":
            return URL_ON_CLOUD
        case _, "url" if not as_text(source.get("url")).lower().startswith(("http://", "https://")):
            return URL_SCHEME
        case "image", "base64" if (actual := sniffed_type(source)) not in IMAGE_TYPES:
            return PDF_AS_IMAGE if actual == PDF else NO_IMAGE
        case "image", "base64":
            limit = MAX_BEDROCK_IMAGE_BASE64 if platform.startswith("bedrock") else MAX_IMAGE_BASE64
            return IMAGE_BYTES[limit] if len(data) > limit else None
        case "document", "base64" | "text" if not data:
            return EMPTY_DOCUMENT
    return None


@on_blocks(*MEDIA)
def content(block: Block, review: Review) -> Block:
    return block if _type_fault(block) else _stand_in(block, review, _content_fault(block, review.target.platform))


EMPTY_SEARCH = Rule("document-invalid", refusal="a search result cannot be without text", error=UnsupportedError)
EMPTY_SEARCH_IN_RESULT = EMPTY_SEARCH.but(refusal=False, fix=f"left out: {EMPTY_SEARCH.refusal}")


@on_blocks("search_result")
def empty_search_result(block: Block, review: Review) -> Block | None:
    rule = EMPTY_SEARCH_IN_RESULT if block.place == "tool_result" else EMPTY_SEARCH
    return None if block.inner == [] and review.found(rule, block.path, needed=block.given is EDITED) else block
