"""Whether an error is about a change of ours, and so would only puzzle the request's owner."""

import re

from weft_codec._json import without
from weft_codec._rejections.case import Case
from weft_codec._rejections.reading import Cause

_TAKE_THINKING = ("thinking-signature-invalid", "thinking-empty-unsigned", "thinking-last-block", "plain-form")


def is_our_doing(case: Case) -> bool:
    sent, rejection = case.sent, case.rejection
    if rejection.cause is Cause.TOKENS:
        # Its figures may hold a `max_tokens` of ours, but only the app can shorten the request.
        return False
    if rejection.cause is Cause.THINKING_MISSING:
        return not sent.rules.isdisjoint(_TAKE_THINKING)
    if rejection.cause is Cause.STALE_THINKING:
        return any(note.path.startswith("messages") for note in sent.notes)
    if "anthropic-beta" in sent.headers and "beta" in rejection.words:
        return True
    if any(block.is_placeholder or block.serial < 0 for block in case.named()):
        return True
    ours = _words(without(sent.body, "messages", "system", "tools"), list(sent.headers.values()))
    theirs = _words(without(case.outgoing.body, "messages", "system", "tools"), case.outgoing.headers)
    return not (ours - theirs - {"type"}).isdisjoint(_words(rejection.words))


def _words(*values: object) -> set[str]:
    return set(re.findall(r"[\w-]+", str(values)))
