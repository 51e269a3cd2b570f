"""`recover`: a transcript without what the API rejected. adr/0017 has the reasons."""

from collections.abc import Iterator
from contextlib import suppress

import attrs

from weft_codec._api.encoded import untouched_source
from weft_codec._api.kinds import ATTACHMENTS, MEDIA
from weft_codec._decoding.errors import ContextOverflowError
from weft_codec._engine.encode import encode
from weft_codec._engine.work import Work
from weft_codec._errors import EncodeError, LoadError
from weft_codec._history import shrink
from weft_codec._history.applying import apply_to_transcript
from weft_codec._history.parts import kind_of_part, parts_of, path_of
from weft_codec._history.shrink import Outcome
from weft_codec._rejections.applying import Outgoing
from weft_codec._rejections.case import Case
from weft_codec._rejections.paths import placed
from weft_codec._rejections.reading import Cause, Rejection, read_rejection
from weft_codec._rejections.remedies import Step, next_step
from weft_codec._rules.plan import RENAMING, Fix, FixKind, Plan
from weft_codec._values.fields import require
from weft_codec._values.messages import Message
from weft_codec._values.notes import Note
from weft_codec._values.options import Options
from weft_codec._values.request import ModelRequest

_BY_PATH = (FixKind.FILE, FixKind.THINKING, FixKind.PLAIN)
_OF_THE_MODEL = RENAMING | {"system-role-unsupported", "system-role-position"}
"""The rules that fit a request to one model. Their fixes must not be stored."""


def recover(error: BaseException, request: ModelRequest, options: Options) -> tuple[list[Message], tuple[Note, ...]]:
    """A transcript to store and send again after `request` failed with `error`, and notes of what it lost.

    Raises `error` itself where it cannot help, so a loop around it ends. Takes our errors and the SDK's.
    """
    require(error, "error", BaseException)
    require(request, "request", ModelRequest)
    require(options, "options", Options)
    notes: list[Note] = []
    if isinstance(error, EncodeError):
        messages, notes = _after_refusal(error, request)
    elif (rejection := read_rejection(error)) and rejection.error.status < 500:
        messages, notes = _after_rejection(rejection, request, options)
    if not notes:
        raise error
    return messages, tuple(notes)


def _after_refusal(error: EncodeError, request: ModelRequest) -> Outcome:
    messages = list(request.messages)
    if error.rule == "media-count":
        return shrink.to_images(messages, error._limit)
    if error.rule == "request-too-large":
        return shrink.to_bytes(request, error._limit)
    if error.rule == "messages-count" and error._limit:
        return shrink.trimmed(messages, error._limit, lambda message: 1)
    files = [location for location, part in parts_of(messages) if kind_of_part(part) in ATTACHMENTS]
    named = [location for location in files if path_of(location) == error.path and error._is_bad_file]
    return shrink.without_files(messages, named, error.detail)


def _after_rejection(rejection: Rejection, request: ModelRequest, options: Options) -> Outcome:
    with suppress(LoadError):
        messages, notes = _remedied(rejection, request, options)
        if notes:
            return messages, notes
    return _smaller(rejection, request)


def _smaller(rejection: Rejection, request: ModelRequest) -> Outcome:
    """What `Repair` leaves to the app."""
    messages, error = list(request.messages), rejection.error
    match rejection.cause:
        case Cause.TOKENS if isinstance(error, ContextOverflowError):
            # No trimming shortens the room that the API keeps for the reply.
            reply = error._figure("reply") or 0
            return shrink.to_tokens(request, error._figure("tokens"), error.limit and error.limit - reply)
        case Cause.BYTES:
            return shrink.to_bytes(request, rejection.limit if error.status == 400 else None)
        case Cause.JSON_VALUES:
            return shrink.to_json_values(request)
        case Cause.FILE_COUNT if rejection.pages and rejection.limit:
            return shrink.to_pages(messages, rejection.pages, rejection.limit)
        case Cause.FILE_COUNT:
            return shrink.to_images(messages, rejection.limit)
        case _:
            return messages, []


def _remedied(rejection: Rejection, request: ModelRequest, options: Options) -> Outcome:
    """The remedy is chosen for the body, since that is what the error's paths are about."""
    cases = list(_cases(rejection, request, options))
    if not cases:
        return [], []
    case, origins = next((pair for pair in cases if pair[0].named(MEDIA)), cases[0])
    if not isinstance(step := next_step(case), Step):
        return [], []
    fixes = {
        Fix(fix.kind, origins.get(str(fix.name))) if fix.kind in _BY_PATH else fix: reason
        for fix, reason in step.plan.fixes.items()
    }
    return apply_to_transcript(list(request.messages), case.outgoing, attrs.evolve(step.plan, fixes=fixes))


def _cases(rejection: Rejection, request: ModelRequest, options: Options) -> Iterator[tuple[Case, dict[str, str]]]:
    """For the body that `encode` sends, and then for the messages as they are, since they may have gone out so.

    Each comes with the transcript's path for each path of the body.
    """
    for way in (options, attrs.evolve(options, repair="off")):
        with suppress(EncodeError):
            encoded = encode(request, way)
            if isinstance(work := untouched_source(encoded), Work):
                outgoing = Outgoing(work.shared_body(), encoded.headers, options.platform, options.profile)
                case = Case(outgoing, Plan(skipped=_OF_THE_MODEL), rejection, will_be_stored=True)
                yield case, {path: block.path for path, block in placed(work.messages)}
