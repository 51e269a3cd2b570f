"""Images, documents and search results."""

import binascii

from weft_codec._api.images import image_size
from weft_codec._api.kinds import FILE_TYPES, IMAGE_TYPES, MEDIA, PDF, block_type
from weft_codec._api.limits import MAX_BEDROCK_IMAGE_BASE64, MAX_IMAGE_BASE64, MAX_IMAGE_SIDE, MAX_TITLE
from weft_codec._draft.nodes import EDITED, Block
from weft_codec._draft.traits import Trait
from weft_codec._errors import UnsupportedError
from weft_codec._json import Object, as_object, as_text, kind_of
from weft_codec._rules.review import Review
from weft_codec._rules.rule import WITHOUT_A_NOTE, Rule, on_blocks
from weft_codec._values import notes
from weft_codec._values.media import (
    DATA_URL,
    OCTET_STREAM,
    PLAIN_TEXT,
    essence,
    inline_source,
    is_plainly_no_pdf,
    is_text,
    looks_like_text,
    may_be_text,
    read_data_url,
    sniffed_type,
)

_DOCUMENT_FIELDS = ("title", "context", "citations")


def _source(block: Block) -> Object:
    return as_object(block.json.get("source"))


def _with_source(block: Block, source: Object) -> Block:
    return block.as_kind({**block.json, "type": block_type(source["media_type"]), "source": source})


def _unsendable(id: notes.RuleId, problem: str) -> Rule:
    return Rule(
        id, problem, refusal=f"cannot send this {{what!r}}: {problem}", error=UnsupportedError, is_bad_file=True
    )


def _placeholder_or_refusal(block: Block, review: Review, rule: Rule | None) -> Block:
    """A user can pick another file. What a tool returned is history, and refusing it would end the conversation."""
    if rule is None:
        return block
    what = as_text(_source(block).get("media_type")) or f"{block.kind} by {kind_of(_source(block))}"
    if block.place == "tool_result":
        rule = rule.but(refusal=False, fix=f"a placeholder stands in for the file: {rule.problem}", loses=True)
    what = essence(what) if is_text(what) else what
    if not review.found(rule, block.path, what=what, platform=review.target.platform):
        return block
    # `encode` keeps to the short placeholder that stored conversations were sent with.
    if review.plan.is_unattended and rule.problem:
        what += f"; {rule.problem.format(platform=review.target.platform)}"
    return block.as_placeholder(f"(file left out: {what})")


INLINED = Rule("media-url", fix="a data: URL was sent as inline data", error=UnsupportedError)


@on_blocks(*MEDIA)
def data_url(block: Block, review: Review) -> Block:
    """Inlines a `data:` URL. A URL that does not decode stays, and a later check refuses it."""
    if (read := read_data_url(as_text(_source(block).get("url")))) is None:
        return block
    source = inline_source(*read)
    fault = _content_fault(block, review.target.platform)
    needed = fault is not None and review.will_fix(fault)
    return _with_source(block, source) if review.found(INLINED, block.path, needed=needed) else block


NOT_BASE64 = _unsendable("media-base64", "the data is not base64")
LOOSE_BASE64 = Rule(
    "media-base64",
    "the data must be padded, standard base64, with no data: prefix and no line break",
    fix="the data was sent as plain base64",
)


def _bytes(text: str) -> bytes | None:
    try:
        return binascii.a2b_base64(text, strict_mode=True)
    except ValueError:
        return None


def _is_garbled(block: Block, review: Review) -> bool:
    # What a FilePart gives is base64 for certain, and dear to check.
    is_in_doubt = Trait.UNCHECKED_BLOCK in review.carry.kinds and kind_of(_source(block)) == "base64"
    return is_in_doubt and _bytes(as_text(_source(block).get("data"))) is None


@on_blocks(*MEDIA)
def encoding(block: Block, review: Review) -> Block:
    if not _is_garbled(block, review):
        return block
    source = _source(block)
    given = as_text(source.get("data"))
    url = DATA_URL.fullmatch(given)
    text = "".join((url["data"] if url else given).split()).replace("-", "+").replace("_", "/").rstrip("=")
    repaired = {**source, "data": text + "=" * (-len(text) % 4)}
    # A sentence, too, is base64 once its spaces are gone.
    is_file = url or sniffed_type(repaired) or (is_text(as_text(source.get("media_type"))) and " " not in given)
    if not is_file or _bytes(repaired["data"]) is None:
        return _placeholder_or_refusal(block, review, NOT_BASE64)
    return block.with_fields(source=repaired) if review.found(LOOSE_BASE64, block.path) else block


TEXT_TYPE = Rule(
    "document-type", "text must be sent as a text source of type text/plain", fix=WITHOUT_A_NOTE, always=True
)


def _as_plain_text(source: Object) -> Object | None:
    """The source to send instead, for one that holds text in any other way."""
    declared = as_text(source.get("media_type"))
    if kind_of(source) == "text":
        return None if declared == PLAIN_TEXT else {**source, "media_type": PLAIN_TEXT}
    data = _bytes(as_text(source.get("data"))) if kind_of(source) == "base64" and may_be_text(declared) else None
    repaired = None if data is None else inline_source(declared, data)
    return repaired if kind_of(repaired) == "text" else None


@on_blocks(*MEDIA)
def text_type(block: Block, review: Review) -> Block:
    rule = TEXT_TYPE.but(fix="sent as a plain text document") if review.mode == "repair" else TEXT_TYPE
    source = _as_plain_text(_source(block))
    return _with_source(block, source) if source and review.found(rule, block.path) else block


MISLABELLED = Rule(
    "image-type-mismatch", "the data is {actual}; declare that type", "warning", fix="sent as {actual}, which it is"
)
IMAGE_AS_PDF = MISLABELLED.but(severity="error")
MISLABELLED_PDF = MISLABELLED.but(id="document-invalid", error=UnsupportedError)


@on_blocks(*MEDIA)
def true_type(block: Block, review: Review) -> Block:
    source = _source(block)
    declared, actual = as_text(source.get("media_type")), sniffed_type(source)
    if actual is None or (declared, block.kind) == (actual, block_type(actual)):
        return block
    if not declared.startswith("image/") and declared not in (PDF, OCTET_STREAM, ""):
        return block
    fault = _type_fault(block) or _content_fault(block, review.target.platform)
    as_image = IMAGE_AS_PDF if block.kind == "document" else MISLABELLED
    rule = MISLABELLED_PDF if actual == PDF else as_image
    needed = block.given is EDITED or (fault is not None and review.will_fix(fault))
    # `lint` reports the fault that the wrong label causes.
    if review.found(rule.unlinted() if fault else rule, block.path, needed=needed, actual=actual):
        return _with_source(block, {**source, "media_type": actual})
    return block


NO_SOURCE = Rule("request-shape", "a file needs a source", refusal=True)
IMAGE_TYPE = _unsendable("image-unsupported", "an image must be JPEG, PNG, GIF or WebP; convert it").but(always=True)
TEXT_FORM = _unsendable("document-invalid", "text must be given as data, or as a file id of type text/plain").but(
    always=True
)
CHARSET = _unsendable(
    "document-invalid",
    "the text is not in UTF-8, or not in its declared charset; declare the charset, as in "
    "'text/csv; charset=windows-1252'",
).but(always=True)
FILE_TYPE = _unsendable(
    "document-invalid", "a file must be a JPEG, PNG, GIF or WebP image, a PDF, or text; convert it"
).but(always=True)


def _type_fault(block: Block) -> Rule | None:
    source = _source(block)
    declared = as_text(source.get("media_type"))
    if not source:
        return NO_SOURCE
    if "media_type" not in source or kind_of(source) == "text" or _as_plain_text(source):
        return None
    if (is_text(declared) and kind_of(source) == "base64") or looks_like_text(source):
        return CHARSET
    if declared in FILE_TYPES[block.kind]:
        return None
    if block.kind == "image":
        return IMAGE_TYPE
    return TEXT_FORM if is_text(declared) else FILE_TYPE


@on_blocks(*MEDIA)
def declared_type(block: Block, review: Review) -> Block:
    return _placeholder_or_refusal(block, review, _type_fault(block))


IMAGE_FIELDS = Rule(
    "image-fields-dropped", fix="only a document has a title, a context or citations", always=True, loses=True
)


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
FILE_ID_ON_CLOUD = _unsendable("media-file-id", "{platform} has no Files API; pass the file's data")
TOO_LONG = _unsendable("image-dimensions", f"no side of an image may be over {MAX_IMAGE_SIDE} px; scale it down")
FALSE_PDF = _unsendable("document-type", "the data is another kind of file, not a PDF")
EMPTY_DOCUMENT = _unsendable("document-invalid", "a document cannot be empty")


def _content_fault(block: Block, platform: str) -> Rule | None:
    source = _source(block)
    data = as_text(source.get("data"))
    match block.kind, kind_of(source):
        case _, "url" if platform != "anthropic":
            return URL_ON_CLOUD
        case _, "url" if not as_text(source.get("url")).lower().startswith(("http://", "https://")):
            return URL_SCHEME
        case _, "file" if platform != "anthropic":
            return FILE_ID_ON_CLOUD
        case "image", "base64" if is_text(as_text(source.get("media_type"))):
            return None
        case "image", "base64" if (actual := sniffed_type(source)) not in IMAGE_TYPES:
            return PDF_AS_IMAGE if actual == PDF else NO_IMAGE
        case "image", "base64" if max(image_size(source) or [0]) > MAX_IMAGE_SIDE:
            return TOO_LONG
        case "image", "base64":
            limit = MAX_BEDROCK_IMAGE_BASE64 if platform.startswith("bedrock") else MAX_IMAGE_BASE64
            return IMAGE_BYTES[limit] if len(data) > limit else None
        case "document", "base64" | "text" if not data:
            return EMPTY_DOCUMENT
        case "document", "base64" if source.get("media_type") == PDF and is_plainly_no_pdf(source):
            return FALSE_PDF
    return None


@on_blocks(*MEDIA)
def content(block: Block, review: Review) -> Block:
    rule = None if _type_fault(block) else _content_fault(block, review.target.platform)
    is_reported = rule is NO_IMAGE and review.mode == "lint" and _is_garbled(block, review)
    return block if is_reported else _placeholder_or_refusal(block, review, rule)


PLAIN_HTTP = Rule("media-http", "the API may fetch only https URLs", "warning")


@on_blocks(*MEDIA)
def plain_http(block: Block, review: Review) -> Block:
    if as_text(_source(block).get("url")).lower().startswith("http://"):
        review.found(PLAIN_HTTP, block.path)
    return block


LONG_TITLE = Rule(
    "document-title", f"a title may have at most {MAX_TITLE} characters", fix="the title was cut short", loses=True
)


@on_blocks("document")
def title(block: Block, review: Review) -> Block:
    given = as_text(block.json.get("title"))
    if len(given) > MAX_TITLE and review.found(LONG_TITLE, block.path, at=f"{block.path}.title"):
        return block.with_fields(title=given[:MAX_TITLE])
    return block


EMPTY_LABEL = Rule(
    "document-title",
    "may not be empty; drop the key",
    "warning",
    fix="an empty {key} was left out",
    awaits_rejection=True,
)


@on_blocks("document")
def empty_labels(block: Block, review: Review) -> Block:
    empty = [key for key in ("title", "context") if block.json.get(key) == ""]
    keys = [key for key in empty if review.found(EMPTY_LABEL, block.path, at=f"{block.path}.{key}", key=key)]
    return block.without(*keys) if keys else block


EMPTY_SEARCH = Rule(
    "document-invalid", refusal="a search result cannot be without text", error=UnsupportedError, is_bad_file=True
)
EMPTY_SEARCH_IN_RESULT = EMPTY_SEARCH.but(
    refusal=False, fix=f"a placeholder stands in for it: {EMPTY_SEARCH.refusal}", loses=True
)


@on_blocks("search_result")
def empty_search_result(block: Block, review: Review) -> Block:
    rule = EMPTY_SEARCH_IN_RESULT if block.place == "tool_result" else EMPTY_SEARCH
    if block.inner == [] and review.found(rule, block.path, needed=block.given is EDITED):
        return block.left_out("it has no text")
    return block
