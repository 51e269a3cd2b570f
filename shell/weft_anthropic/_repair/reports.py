"""What `Repair` tells the operator and the app. A record holds no content, and so none of an error's words."""

import logging
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple, TypeAlias

from weft_codec import Note

_log = logging.getLogger("weft_anthropic")

OnNotes: TypeAlias = Callable[[tuple[Note, ...]], object]
Outcome: TypeAlias = Literal["mended", "would-mend", "left", "interrupted", "cut", "would-raise"]
_SENTENCES: dict[Outcome, str] = {
    "mended": "was mended",
    "would-mend": "would be mended, but this is a dry run",
    "left": "is left to the app",
    "interrupted": "was mended, and then met an error that is not about the request",
    "cut": "ended before its stop reason, and raises an error",
    "would-raise": "ended before its stop reason, and would raise an error, but this is a dry run",
}


class Subject(NamedTuple):
    """What a record is about."""

    what: str
    model: object
    request_id: str | None = None
    status: int | None = None
    sends: int = 1
    passed_request_id: str | None = None


def record(subject: Subject, outcome: Outcome, rules: Iterable[str], reason: str = "") -> None:
    model, request_id, passed_id = map(_short, (subject.model, subject.request_id, subject.passed_request_id))
    rules = sorted(rules)
    details = [_SENTENCES[outcome], f"sends: {subject.sends}"]
    if passed_id:
        details.append(f"passed as {passed_id!r}")
    if reason:
        details.append(f"reason: {reason}")
    if rules:
        details.append(f"rules: {', '.join(rules)}")
    # The prefix keeps them from clashing with the fields that an app's own record factory sets.
    fields = {
        "weft_model": model,
        "weft_request_id": request_id,
        "weft_status": subject.status,
        "weft_outcome": outcome,
        "weft_rules": rules,
        "weft_reason": reason,
        "weft_sends": subject.sends,
        "weft_passed_request_id": passed_id,
    }
    sentence = "; ".join(details)
    _log.warning("Repair: %s (model %r, request %r) %s", subject.what, model, request_id, sentence, extra=fields)


def _short(text: object) -> str | None:
    return text[:200] if isinstance(text, str) else None


def tell(on_notes: OnNotes | None, notes: tuple[Note, ...]) -> None:
    try:
        if notes and on_notes:
            on_notes(notes)
    except Exception:
        # The reply has been paid for.
        _log.exception("Repair: on_notes raised an error, which was not passed on")
