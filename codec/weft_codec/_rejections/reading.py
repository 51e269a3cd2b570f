"""Reads an error of the API's. `recover` and `repair` both learn from here what it is about, and where."""

import re
from enum import Enum, auto
from functools import cached_property

import attrs

from weft_codec._decoding.errors import ContextOverflowError, StatusError, decode_error
from weft_codec._json import as_list, as_text
from weft_codec._rejections.paths import WirePath, parse_path
from weft_codec._rules.wordings import rules_for
from weft_codec._values.notes import RuleId


class Cause(Enum):
    TOKENS = auto()
    BYTES = auto()
    JSON_VALUES = auto()
    FILE_COUNT = auto()
    LARGE_AMONG_MANY = auto()
    """An image that would pass among fewer."""
    FILE = auto()
    """A file's content. The error may not say which file."""
    DOWNLOAD = auto()
    FILE_ID = auto()
    URLS_FORBIDDEN = auto()
    THINKING = auto()
    STALE_THINKING = auto()
    THINKING_MISSING = auto()
    SEARCH = auto()
    """The sealed results of a web search, which only the account that made the search can send back."""
    COMPACTION = auto()
    """A signed compaction that does not verify."""
    KEY = auto()
    VERSION = auto()
    PREFILL = auto()
    OTHER = auto()


FILE_CAUSES = frozenset(
    {Cause.FILE_COUNT, Cause.LARGE_AMONG_MANY, Cause.FILE, Cause.DOWNLOAD, Cause.FILE_ID, Cause.URLS_FORBIDDEN}
)

_CODES = {
    "request_json_values_limit_exceeded": Cause.JSON_VALUES,
    "organization_media_urls_disabled": Cause.URLS_FORBIDDEN,
    "organization_url_fetch_disabled": Cause.URLS_FORBIDDEN,
    "media_download_failed": Cause.DOWNLOAD,
    "file_expired": Cause.FILE_ID,
    "compaction_signature_invalid": Cause.COMPACTION,
    "compaction_content_mismatch": Cause.COMPACTION,
    "compaction_tool_changes_mismatch": Cause.COMPACTION,
}

_WORDS = (
    (Cause.KEY, r"extra inputs are not permitted"),
    (Cause.VERSION, r"invalid (anthropic.|api )version|anthropic.version.{0,40}(not (a )?valid|invalid|not supported)"),
    (Cause.PREFILL, r"assistant message prefill|must end with a user message"),
    (Cause.BYTES, r"member must have length less than or equal to \d{8}"),
    (Cause.LARGE_AMONG_MANY, r"many-image"),
    (Cause.FILE_COUNT, r"too (many images|much media)|maximum of \d+ images"),
    (Cause.STALE_THINKING, r"bound to a different conversation"),
    (Cause.THINKING, r"invalid .?(signature|data).? in .?(redacted_)?thinking|thinking\.signature"),
    (Cause.THINKING, r"blocks in the latest assistant message cannot be modified"),
    (Cause.THINKING_MISSING, r"(expected|must be) .?thinking.? or .?redacted_thinking|must be passed back"),
    (Cause.SEARCH, r"invalid .?encrypted_(content|index).? in"),
    (Cause.OTHER, r"cache_control|citation|tool_use|does not match any of the expected tags"),
    (Cause.OTHER, r"anthropic-beta|\btools?\b"),
    (Cause.FILE_ID, r"invalid.{0,20}\bfile.{0,8}id\b|\bfile.{0,8}id\b.{0,30}(invalid|not (a )?valid|malformed)"),
    (Cause.DOWNLOAD, r"download|robots\.txt|URL (image )?sources are not|only https urls"),
    # A word in quotation marks is a name that the caller chose.
    (Cause.FILE, r"(?<![`'\"])\b(images?|pdfs?|documents?|media|files?)(\b|_)"),
)
"""The first that matches holds."""

_PLACE = re.compile(r"(?<![\w.])((?:messages|tools|system)\.\d[^\s:]*):\s+")
"""A gateway may put words of its own in front."""
_SETTING = re.compile(r"(?:The model returned the following errors: )?([a-z_]+(?:\.[^\s:]+)?):\s+")
_FILE_ID = re.compile(r"\bfile_\w+")
_NOT_ABOUT_THE_REQUEST = re.compile(
    r"blocked by content filtering policy|(?<![\w.`'\"-])guardrails?(?![\w`'\"-])|content blocked:"
    r"|credit balance is too low|reached your specified|spend limit|_spend_limit_reached"
    r"|in the token counting endpoint",
    re.IGNORECASE,
)
"""No repair is an answer to these, and the first two may come after a reply that was paid for."""


@attrs.frozen(slots=False)
class Rejection:
    error: StatusError
    cause: Cause
    words: str
    """The API's message and its code."""
    paths: tuple[WirePath, ...]

    @cached_property
    def rules(self) -> list[RuleId]:
        """The rules whose wordings the error has."""
        return rules_for(self.words)

    @property
    def subject(self) -> object:
        """What stays the same while one cause does, though a gateway may add a time or an id to the words."""
        key = [path.tail[-1:] for path in self.paths] if self.cause is Cause.KEY else []
        return self.cause, self.file_kind, *self.rules, *key

    @property
    def identity(self) -> object:
        """What stays the same while one fault does: its cause and its place."""
        return self.subject, self.paths, *self.file_ids

    @property
    def is_about_binding(self) -> bool:
        is_thinking = self.cause in (Cause.THINKING, Cause.STALE_THINKING)
        return not is_thinking and bool(re.search("block_binding|thinking-binding|beta", self.words))

    @cached_property
    def speaks_of_urls(self) -> bool:
        return "url" in self.words.lower()

    @property
    def limit(self) -> int | None:
        """The most files or bytes that the API takes, where it says so."""
        found = re.search(r"(?:>|maximum of|equal to) ?(\d{1,12})", self.words)
        return int(found[1]) if found else None

    @property
    def pages(self) -> int:
        """The pages of PDFs that the API counted among too many files, where it says so."""
        found = re.search(r"(\d{1,12}) document pages \+", self.words)
        return int(found[1]) if found else 0

    @cached_property
    def file_kind(self) -> str:
        """The kind of file that it speaks of: `image`, `pdf` or `document`. Empty if it does not say."""
        found = re.search(r"\b(image|pdf|document)s?(\b|_)", self.words, re.IGNORECASE)
        return found[1].lower() if found else ""

    @property
    def file_ids(self) -> list[str]:
        return [word for word in _FILE_ID.findall(self.words) if word not in ("file_id", "file_expired")]

    def names(self, file_id: object) -> bool:
        return bool(file_id) and file_id in re.findall(r"[\w-]+", self.words)


def read_rejection(error: BaseException) -> Rejection | None:
    """None unless it is the API's own word on the request. Takes our errors and the SDK's."""
    if isinstance(status := getattr(error, "status_code", None), int):
        error = decode_error(status, getattr(error, "body", None))
    elif type(error) in (ValueError, UnicodeEncodeError) and rules_for(str(error)):
        # The SDK could not serialise the body.
        error = StatusError(str(error))
    if not isinstance(error, StatusError) or _NOT_ABOUT_THE_REQUEST.search(f"{error._all_wordings} {error.code}"):
        return None
    message = error._wording
    lead = _PLACE.search(message) or _SETTING.match(message)
    named = [*map(as_text, as_list(error._details.get("paths"))), lead[1] if lead else ""]
    paths = tuple(parse_path(path) for path in named if path)
    words = f"{message} {error.code or ''}"
    if (cause := _cause(error, words, paths)) is None:
        return None
    return Rejection(error, cause, words, paths)


def _cause(error: StatusError, words: str, paths: tuple[WirePath, ...]) -> Cause | None:
    is_page = error._wording.lstrip().startswith("<")
    if isinstance(error, ContextOverflowError) and not is_page:
        return Cause.TOKENS
    if error.status == 413 or error.type == "request_too_large":
        return Cause.BYTES
    if not error._is_json:
        # A proxy's words say nothing that we could act on.
        return Cause.OTHER if error.status in (400, 422) and not is_page else None
    if error.code in _CODES:
        return _CODES[error.code]
    if error.status in (403, 404) and _FILE_ID.search(error._wording):
        return Cause.FILE_ID
    # A gateway may pass the API's 400 on as an error of its own.
    if error.status not in (400, 422) and not (error.status >= 500 and error.type == "invalid_request_error"):
        return None
    cause = next((cause for cause, pattern in _WORDS if re.search(pattern, words, re.IGNORECASE)), None)
    if cause not in (Cause.KEY, Cause.VERSION) and any(path.root != "messages" for path in paths):
        return Cause.OTHER
    return cause or (Cause.FILE if error._details.get("paths") or _FILE_ID.search(error._wording) else Cause.OTHER)
