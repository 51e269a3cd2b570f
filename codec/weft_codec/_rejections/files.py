"""The remedies that put a line in the place of a file."""

import hashlib
from collections.abc import Iterator

from weft_codec._api.bodies import checked_body
from weft_codec._api.images import images_to_drop
from weft_codec._api.kinds import MEDIA, blocks_of, unmarked
from weft_codec._api.limits import MANY_IMAGES
from weft_codec._json import as_list, as_object, as_text, canonical, kind_of, written
from weft_codec._rejections.case import Case, Left, Proposal, Scope
from weft_codec._rejections.reading import Cause
from weft_codec._rejections.suspects import SentFile, best_guess, files_in, guesses, suspects
from weft_codec._rules.plan import Fix, FixKind, Plan
from weft_codec._rules.rejected.blocks import FILE


def named(case: Case) -> Iterator[Proposal | Left]:
    """The file at the error's path or with its id, and each copy of that file."""
    files, blocks, rejection = files_in(case.messages), set(case.named(MEDIA)), case.rejection
    chosen = [file for file in files if file.block in blocks or rejection.names(file.source.get("file_id"))]
    if rejection.cause is Cause.URLS_FORBIDDEN:
        chosen += suspects(rejection, files)
    elif chosen and case.is_last_send:
        chosen += [file for file in files if _is_alike(file, chosen[0]) and not file.is_the_users_new]
    elif chosen and not case.is_for_good:
        chosen += [file for file in files if _is_copy(file, chosen[0]) and not file.is_the_users_new]
    if chosen:
        gate = _Gate(case)
        yield Proposal(gate.without(chosen, rejection.reason), _scope(case))
        yield from gate.refusal()


def _is_alike(file: SentFile, other: SentFile) -> bool:
    return (file.block.kind, kind_of(file.source)) == (other.block.kind, kind_of(other.source))


def _is_copy(file: SentFile, original: SentFile) -> bool:
    return unmarked(file.block.json) == unmarked(original.block.json)


def guessed(case: Case) -> Iterator[Proposal | Left]:
    possible, reason = suspects(case.rejection, files_in(case.messages)), case.rejection.reason
    if not possible or FILE.id in case.plan.skipped:
        return
    gate = _Gate(case)
    if case.is_for_good:
        tries = [best_guess(possible, case.rejection.cause)]
    else:
        tries = [possible] if case.is_last_send else list(guesses(possible))
    # Guess 0 is the same request once more, since these errors are often passing.
    plans = [case.plan]
    for chosen in tries:
        if (plan := gate.without(chosen, reason)) not in plans:
            plans.append(plan)
    for number, plan in enumerate(plans):
        if number >= (1 if case.is_last_send else case.next_guess):
            yield Proposal(plan, _scope(case), is_named=False, guess=number)
    yield from gate.refusal()


def oldest(case: Case) -> Iterator[Proposal | Left]:
    """Only where our own count is over the limit too. Otherwise the API has counted something else."""
    files, rejection = files_in(case.messages), case.rejection
    images = [file for file in files if file.block.kind == "image"]
    limit = MANY_IMAGES if rejection.cause is Cause.LARGE_AMONG_MANY else rejection.limit
    if limit is None or rejection.pages > limit:
        return
    room = limit - (rejection.pages or len(files) - len(images))
    if room < 0:
        chosen, why = files[: len(files) - limit], "too many files"
    else:
        seen = sum(file.is_seen for file in images)
        chosen, why = images[: images_to_drop(len(images), seen, room)], "too many images"
    if chosen:
        gate = _Gate(case)
        yield Proposal(gate.without(chosen, why), Scope.LENGTH)
        yield from gate.refusal()


def _scope(case: Case) -> Scope:
    return Scope.PASSING if case.rejection.cause is Cause.DOWNLOAD else Scope.CONVERSATION


class _Gate:
    """Keeps a file that the user has just sent, since an answer without it would be wrong, until the user moves on."""

    def __init__(self, case: Case) -> None:
        self._case = case
        messages = map(as_object, as_list(case.outgoing.body.get("messages")))
        self._user_blocks = sum(len(blocks_of(m.get("content"))) for m in messages if m.get("role") == "user")
        self._digests: dict[str, bytes] = {}
        self._kept: dict[bytes, int] = {}

    def without(self, files: list[SentFile], reason: str) -> Plan:
        going = [file for file in files if not file.is_the_users_new or self._has_moved_on(file)]
        kinds = {False: FixKind.FILE, True: FixKind.UNANSWERED_FILE}
        return self._case.plan.adding((Fix(kinds[file.is_the_users_new], file.block.path) for file in going), reason)

    def refusal(self) -> Iterator[Left]:
        if self._kept:
            yield Left("it is about a file that the user has just sent", must_be_seen=True, waiting=self._kept)

    def _has_moved_on(self, file: SentFile) -> bool:
        if self._case.is_for_good:
            return True
        if not self._digests:
            body, _ = checked_body(self._case.outgoing.body)
            self._digests = _digests_of_files(body["messages"], self._case.credential)
        digest = self._digests[file.block.path]
        has_more = self._case.waiting.get(digest, self._user_blocks) < self._user_blocks
        if not has_more:
            self._kept[digest] = self._user_blocks
        return has_more


def _digests_of_files(messages: list[object], credential: str) -> dict[str, bytes]:
    """By each block's path, a digest of the conversation up to that block, and of the first text in its message."""
    running, digests = hashlib.sha256(credential.encode(errors="replace")), {}
    for at, message in enumerate(messages):
        blocks = blocks_of(as_object(message).get("content"))
        text = next((as_text(block.get("text")) for block in blocks if kind_of(block) == "text"), "")
        words = hashlib.sha256(text.encode(errors="surrogatepass")).digest()
        for index, block in enumerate(blocks):
            running.update(written(unmarked(block), canonical))
            digests[f"messages[{at}].content[{index}]"] = running.digest() + words
    return digests
