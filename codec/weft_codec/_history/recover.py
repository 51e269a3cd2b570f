"""`recover`: a transcript without what the API rejected. adr/0017 has the reasons."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import groupby
from typing import TypeAlias

import attrs

from weft_codec._api.encoded import untouched_source
from weft_codec._api.kinds import ATTACHMENTS, MEDIA, THINKING
from weft_codec._api.limits import MANY_IMAGES, MAX_MESSAGES
from weft_codec._decoding.errors import ContextOverflowError, StatusError, decode_error
from weft_codec._draft import nodes
from weft_codec._engine.encode import Work, encode
from weft_codec._errors import EncodeError
from weft_codec._history import shrink
from weft_codec._history.parts import Place, kind_of_part, parts_of, path_of
from weft_codec._history.shrink import Outcome
from weft_codec._json import as_list, as_text
from weft_codec._values.fields import require
from weft_codec._values.messages import Message
from weft_codec._values.notes import Note
from weft_codec._values.options import Options
from weft_codec._values.parts import FilePart, Part, ReasoningPart, RedactedReasoningPart
from weft_codec._values.profiles import ModelProfile
from weft_codec._values.request import ModelRequest

_WirePath: TypeAlias = tuple[int, ...]

_WIRE_PATH = re.compile(r"messages\.(\d{1,9})\.content\.(\d{1,9})(?:(?:\.tool_result)?\.content\.(\d{1,9}))?")
_ANY_PATH = re.compile(r"[a-z_]+\.[\w.]+:\s*")
_BAD_THINKING = re.compile(
    r"invalid .?(signature|data).? in .?(redacted_)?thinking|thinking\.signature|bound to a different conversation"
    r"|thinking.? blocks in the latest assistant message cannot be modified",
    re.IGNORECASE,
)
_TOO_MANY = re.compile(r"too (many images|much media)|maximum of \d+ images", re.IGNORECASE)
_ABOUT_FILES = re.compile(r"image|pdf|document|media|file|source|url", re.IGNORECASE)
_NOT_THE_FILE = re.compile(r"cache_control|citations|tool_use", re.IGNORECASE)
_OF_A_FILE = ("image-", "media-", "document-")


def recover(error: BaseException, request: ModelRequest, options: Options) -> tuple[list[Message], tuple[Note, ...]]:
    """A transcript to store and send again after `request` failed with `error`, and notes of what it lost.

    Raises `error` itself where it cannot help, so a loop around it ends. Takes our errors and the SDK's.
    """
    require(error, "error", BaseException)
    require(request, "request", ModelRequest)
    require(options, "options", Options)
    notes: list[Note] = []
    if isinstance(error, EncodeError):
        messages, notes = _after_refusal(error, list(request.messages))
    elif (status := _as_status(error)) and status.status in (400, 404, 413, 422):
        messages, notes = _after_rejection(status, request, options)
    if not notes:
        raise error
    return messages, tuple(notes)


def _as_status(error: BaseException) -> StatusError | None:
    if isinstance(status := getattr(error, "status_code", None), int):
        return decode_error(status, getattr(error, "body", None))
    return error if isinstance(error, StatusError) else None


def _numbers(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"(?<!\w)\d{1,12}", text)]


def _after_refusal(error: EncodeError, messages: list[Message]) -> Outcome:
    if error.rule == "media-count":
        return shrink.to_images(messages, _numbers(error.detail)[0])
    if error.rule == "request-too-large":
        return shrink.to_bytes(messages, _numbers(error.detail)[0] * 1_000_000)
    if error.rule == "messages-count" and len(messages) > MAX_MESSAGES:
        return shrink.trimmed(messages, MAX_MESSAGES, lambda message: 1)
    files = [place for place, part in parts_of(messages) if kind_of_part(part) in ATTACHMENTS]
    named = [place for place in files if path_of(place) == error.path and error.rule.startswith(_OF_A_FILE)]
    return shrink.without_files(messages, named, error.detail)


def _after_rejection(error: StatusError, request: ModelRequest, options: Options) -> Outcome:
    messages, said = list(request.messages), error._wording
    if isinstance(error, ContextOverflowError):
        profile = options.profile or ModelProfile.for_model(options.model)
        return shrink.to_tokens(request, profile.context_window, error.tokens, error.limit)
    if error.status == 413 or error.type == "request_too_large":
        return shrink.to_bytes(messages, None)
    lead = _ANY_PATH.match(said)
    why = said[lead.end() :] if lead else said
    if lead and not lead[0].startswith("messages."):
        return messages, []
    if _TOO_MANY.search(said):
        return shrink.to_images(messages, min(_numbers(why.rpartition(">")[2]), default=None))
    named = [*map(as_text, as_list(error._details.get("paths"))), said]
    paths = [tuple(int(n) for n in found.groups() if n) for found in map(_WIRE_PATH.match, named) if found]
    sent = _sent(request, options)
    if _BAD_THINKING.search(said):
        return _without_thinking(messages, _places(paths, sent, THINKING))
    words = f"{said} {error.code or ''}"
    if _NOT_THE_FILE.search(said) or not (_ABOUT_FILES.search(words) or len(named) > 1):
        return messages, []
    files = _places(paths, sent, MEDIA)
    if not files and (not lead or _ABOUT_FILES.search(lead[0])):
        files = _suspects(messages, words, sent)
    messages, notes = shrink.without_files(messages, files, why)
    if "many-image" in said and sum(kind_of_part(part) in MEDIA for _, part in parts_of(messages)) > MANY_IMAGES:
        messages, more = shrink.to_images(messages, MANY_IMAGES)
        notes += more
    return messages, notes


def _sent(request: ModelRequest, options: Options) -> list[nodes.Message]:
    """What was on the wire. Each block knows its place in the transcript."""
    with suppress(EncodeError):
        if isinstance(work := untouched_source(encode(request, options)), Work):
            return work.messages
    return []


def _place(block: nodes.Block) -> Place:
    return tuple(_numbers(block.path))


def _places(paths: list[_WirePath], sent: list[nodes.Message], kinds: frozenset[str]) -> list[Place]:
    """The API may count messages as they were sent, or after it has joined those of one role."""
    turns = [nodes.blocks_in(list(run)) for _, run in groupby(sent, lambda message: message.role)]
    for counted in ([message.blocks for message in sent], turns):
        found = []
        for at, *indexes in paths:
            blocks = counted[at][indexes[0] : indexes[0] + 1] if at < len(counted) else []
            if blocks and indexes[1:]:
                blocks = (blocks[0].inner or [])[indexes[1] : indexes[1] + 1]
            found += [_place(block) for block in nodes.walk(blocks) if block.kind in kinds]
        if found:
            return found
    return []


def _suspects(messages: Sequence[Message], said: str, sent: list[nodes.Message]) -> list[Place]:
    """The files that an error without a path may mean, in the newest message that sent one."""
    on_wire = {_place(block) for block in nodes.walk(nodes.blocks_in(sent)) if block.kind in MEDIA}
    files = [(place, part) for place, part in parts_of(messages) if place in on_wire]
    if by_id := [
        place for place, part in files if isinstance(part, FilePart) and part.file_id in re.findall(r"[\w-]+", said)
    ]:
        return by_id
    tests: dict[str, Callable[[Part], object]] = {
        r"download|\bURLs?\b": lambda part: getattr(part, "url", None),
        r"\bimages?\b": lambda part: kind_of_part(part) == "image",
        r"\bPDFs?\b": lambda part: "pdf" in getattr(part, "media_type", "").lower(),
        r"\bdocuments?\b|document_": lambda part: kind_of_part(part) == "document",
        r"media_processing": lambda part: True,
    }
    for words, test in tests.items():
        if re.search(words, said, re.IGNORECASE) and (places := [place for place, part in files if test(part)]):
            return [place for place in places if place[0] == places[-1][0]]
    return []


def _without_thinking(messages: list[Message], named: list[Place]) -> Outcome:
    """All of it up to there, since what is left may have no gap. With no place named, that is all."""
    stop, notes = max(named)[0] + 1 if named else len(messages), []
    result = []
    for at, message in enumerate(messages[:stop]):
        thoughts = [
            index
            for index, part in enumerate(message.content)
            if isinstance(part, (ReasoningPart, RedactedReasoningPart)) or kind_of_part(part) in THINKING
        ]
        detail = "thinking was removed, up to the block that the API rejected"
        notes += [Note("thinking-signature-invalid", path_of((at, index)), detail) for index in thoughts]
        rest = [part for index, part in enumerate(message.content) if index not in thoughts]
        result += [attrs.evolve(message, content=rest)] * bool(rest) if thoughts else [message]
    return result + messages[stop:], notes
