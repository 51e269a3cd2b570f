"""The remedies that put a placeholder where a file was."""

import re
from collections.abc import Iterator, Mapping

from weft_codec._api.images import images_to_drop
from weft_codec._api.kinds import MEDIA, unmarked
from weft_codec._api.limits import MANY_IMAGES
from weft_codec._json import kind_of
from weft_codec._rejections.case import Case, GiveUp, Guess
from weft_codec._rejections.paths import placed
from weft_codec._rejections.reading import Cause, Rejection
from weft_codec._rejections.suspects import SentFile, best_guess, files_in, guesses, suspects
from weft_codec._rules.plan import Fix, FixKind, Plan

_TOO_MANY_FILES, _TOO_MANY_IMAGES, _LARGE_AMONG_MANY = "too many files", "too many images", "too large among so many"
FOR_THEIR_NUMBER = (_TOO_MANY_FILES, _TOO_MANY_IMAGES, _LARGE_AMONG_MANY)
"""The reasons for leaving out a file that is sound in itself."""

# The model reads these, so they are our words. The server's could hold anything.
_REASON_BY_CAUSE = {
    Cause.DOWNLOAD: "it could not be fetched",
    Cause.FILE_ID: "it was deleted or has expired",
    Cause.URLS_FORBIDDEN: "the API may not fetch it",
    Cause.LARGE_AMONG_MANY: _LARGE_AMONG_MANY,
}
_REASON_BY_WORDS = (
    ("password|encrypted", "it is protected by a password"),
    (r"\bpages\b", "it has too many pages"),
    ("exceed|too.large", "it is too large"),
)


def named(case: Case) -> Iterator[Guess | GiveUp]:
    """The file at the error's path or with its id. That is a guess too, since a gateway may have shifted the path."""
    files, blocks, rejection = files_in(case.messages), set(case.named(MEDIA)), case.rejection
    chosen = [file for file in files if file.block in blocks or rejection.names(file.source.get("file_id"))]
    if rejection.cause is Cause.URLS_FORBIDDEN:
        chosen += suspects(rejection, files)
    if not chosen:
        return
    if case.will_be_stored:
        yield _leaving_out(chosen, case)
    elif not any(guess.fixes for guess in case.tried):
        is_meant = _is_alike if case.is_last_chance else _is_copy
        others = [file for file in files if is_meant(file, chosen[0]) and not file.is_the_users_new]
        guess = _leaving_out(chosen + others, case, _known_with(chosen, case))
        if any(not _must_stay(file, case) for file in chosen):
            yield guess
        yield from _give_up_for_new(chosen, case)
    elif not case.is_last_chance:
        # A gateway that drops a blank text makes the path name a block before the right one.
        later = suspects(rejection, files[files.index(chosen[-1]) + 1 :])
        yield _leaving_out(later[:1], case)


def _is_alike(file: SentFile, other: SentFile) -> bool:
    return (file.block.kind, kind_of(file.source)) == (other.block.kind, kind_of(other.source))


def _is_copy(file: SentFile, original: SentFile) -> bool:
    return unmarked(file.block.json) == unmarked(original.block.json)


def _known_with(files: list[SentFile], case: Case) -> dict[str, str]:
    """The files of each remembered set that has one of these."""
    paths = {file.block.path for file in files}
    return {path: why for known in case.known_bad if not paths.isdisjoint(known) for path, why in known.items()}


def guessed(case: Case) -> Iterator[Guess | GiveUp]:
    possible = suspects(case.rejection, files_in(case.messages))
    if possible and case.will_be_stored:
        yield _leaving_out(best_guess(possible, case.rejection.cause), case)
    elif possible:
        yield from _search(possible, case)


def _search(possible: list[SentFile], case: Case) -> Iterator[Guess | GiveUp]:
    known = _known_with(possible, case)
    if case.is_last_chance:
        yield _leaving_out(possible, case, known)
    elif known:
        # The set as it was before it last grew comes first, so that a file which a passing error took comes back.
        sets = [each for each in case.known_bad if each.keys() <= known.keys()]
        yield from (_leaving_out([], case, each) for each in (*sets[-2:-1], known))
    elif not case.tried:
        yield Guess()
    for chosen in guesses([file for file in possible if file.block.path not in known]):
        if (guess := _leaving_out(chosen, case, known)).fixes:
            yield guess
    yield from _give_up_for_new(possible, case)


def oldest(case: Case) -> Iterator[Plan | GiveUp]:
    """Leaves out the oldest of too many files, unless the API has counted something that we cannot see."""
    files, rejection = files_in(case.messages), case.rejection
    images = [file for file in files if file.block.kind == "image"]
    limit = MANY_IMAGES if rejection.cause is Cause.LARGE_AMONG_MANY else rejection.limit
    if limit is None or rejection.pages > limit:
        return
    room = limit - (rejection.pages or len(files) - len(images))
    if room < 0:
        chosen, why = files[: len(files) - limit], _TOO_MANY_FILES
    else:
        seen = sum(file.is_seen for file in images)
        chosen, why = images[: images_to_drop(len(images), seen, room)], _TOO_MANY_IMAGES
    yield case.plan.adding((_fix(file) for file in chosen if not _must_stay(file, case)), why)
    yield from _give_up_for_new(chosen, case)


def unknown_output(case: Case) -> Iterator[Plan]:
    """A block in a tool's result that no rule can convert. The error names its type, or else its place."""
    inside = [block for _, block in placed(case.messages) if block.place == "tool_result"]
    tags = re.findall(r"Input tag '([^']+)' found using 'type'", case.rejection.words)
    chosen = [block for block in inside if block.kind in tags]
    if not chosen and any(len(path.indexes) > 2 for path in case.rejection.paths):
        chosen = [block for block in case.named() if block in inside]
    others = (block for block in chosen if block.kind != "text" and block.kind not in MEDIA)
    yield case.plan.adding((Fix(FixKind.FILE, block.path) for block in others), "the API does not take it")


def _leaving_out(files: list[SentFile], case: Case, known: Mapping[str, str] | None = None) -> Guess:
    """These files and the `known` ones, which keep their reasons, so that the cached prefix stays the same."""
    reasons = {**dict.fromkeys((file.block.path for file in files), _reason(case.rejection)), **(known or {})}
    going = (file for file in files_in(case.messages) if file.block.path in reasons and not _must_stay(file, case))
    return Guess({_fix(file): reasons[file.block.path] for file in going})


def _fix(file: SentFile) -> Fix:
    return Fix(FixKind.FILE, file.block.path)


def _reason(rejection: Rejection) -> str:
    by_words = (why for pattern, why in _REASON_BY_WORDS if re.search(pattern, rejection.words, re.IGNORECASE))
    return _REASON_BY_CAUSE.get(rejection.cause) or next(by_words, "the API could not read it")


def _must_stay(file: SentFile, case: Case) -> bool:
    """An answer without a file that the user has just sent would be wrong, until the user moves on."""
    return file.is_the_users_new and not case.will_be_stored and file.block.path not in case.moved_on


def _give_up_for_new(files: list[SentFile], case: Case) -> Iterator[GiveUp]:
    if paths := frozenset(file.block.path for file in files if _must_stay(file, case)):
        yield GiveUp("new-file", paths)
