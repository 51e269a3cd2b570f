"""What `Repair` tells the operator and the app. A record holds no content, and so none of an error's words."""

import logging
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple, TypeAlias

from weft_codec import Note

_log = logging.getLogger("weft_anthropic")

Outcome: TypeAlias = Literal["mended", "would-mend", "left", "interrupted", "remembered", "cut", "would-raise"]
_SENTENCES: dict[Outcome, str] = {
    "mended": "was mended",
    "would-mend": "would be mended, but this is a dry run",
    "left": "is left to the app",
    "interrupted": "was mended, and then met an error that is not about the request",
    "remembered": "was mended from memory",
    "cut": "ended before its stop reason, and raises an error",
    "would-raise": "ended before its stop reason, and would raise an error, but this is a dry run",
}


class Subject(NamedTuple):
    """What a record is about."""

    what: str
    model: object
    request_id: str | None = None
    status: int | None = None


def record(subject: Subject, outcome: Outcome, rules: Iterable[str] = (), reason: str = "") -> None:
    model = subject.model[:200] if isinstance(subject.model, str) else None
    request_id, rules = subject.request_id and subject.request_id[:200], sorted(set(rules))
    details = [reason] * bool(reason) + [f"rules: {', '.join(rules)}"] * bool(rules)
    # The prefix keeps them from clashing with the fields that an app's own record factory sets.
    fields = {
        "weft_model": model,
        "weft_request_id": request_id,
        "weft_status": subject.status,
        "weft_outcome": outcome,
        "weft_rules": rules,
        "weft_reason": reason,
    }
    level = logging.DEBUG if outcome == "remembered" else logging.WARNING
    sentence = "; ".join([_SENTENCES[outcome], *details])
    _log.log(level, "Repair: %s (model %r, request %r) %s", subject.what, model, request_id, sentence, extra=fields)


def tell(on_notes: Callable[[tuple[Note, ...]], object] | None, notes: tuple[Note, ...]) -> None:
    try:
        if notes and on_notes:
            on_notes(notes)
    except Exception:
        # The reply has been paid for.
        _log.exception("Repair: on_notes raised an error, which was not passed on")
