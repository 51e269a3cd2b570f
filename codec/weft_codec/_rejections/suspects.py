"""Which files an error may mean, and in what order to try doing without them."""

import re
from collections.abc import Iterator
from contextlib import suppress

import attrs

from weft_codec._api.kinds import MEDIA, PDF, blocks_of
from weft_codec._draft.nodes import Block, DraftMessage, exchanges, walk
from weft_codec._json import Object, as_object, as_text, kind_of, lenient_base64
from weft_codec._rejections.reading import Cause, Rejection
from weft_codec._values.media import sniffed_type


@attrs.frozen(eq=False)
class SentFile:
    block: Block
    message: int
    is_seen: bool
    """Whether the model has answered since."""

    @property
    def source(self) -> Object:
        return as_object(self.block.json.get("source"))

    @property
    def is_remote(self) -> bool:
        return kind_of(self.source) in ("url", "file")

    @property
    def is_the_users_new(self) -> bool:
        return not self.is_seen and self.block.place == "user"


def files_in(messages: list[DraftMessage]) -> list[SentFile]:
    """Oldest first."""
    # A prefill is no answer, so the last exchange may not be the one in which the user last spoke.
    unseen = set(next((exchange.sequel for exchange in reversed(exchanges(messages)) if exchange.sequel), []))
    return [
        SentFile(block, at, is_seen=message not in unseen)
        for at, message in enumerate(messages)
        for block in walk(message.blocks)
        if block.kind in MEDIA
    ]


def suspects(rejection: Rejection, files: list[SentFile]) -> list[SentFile]:
    """The files of the kind, or with the type of source, that the error speaks of."""
    if rejection.cause is Cause.FILE_ID and rejection.file_ids:
        return []
    names_a_bare_place = any(path.indexes and not path.kind for path in rejection.paths)
    if rejection.cause is Cause.FILE and names_a_bare_place and not rejection.file_kind:
        return []
    return [file for file in files if _could_be_meant(file, rejection)]


def _could_be_meant(file: SentFile, rejection: Rejection) -> bool:
    form = kind_of(file.source)
    if rejection.cause is Cause.FILE_ID:
        return form == "file"
    if rejection.cause in (Cause.DOWNLOAD, Cause.URLS_FORBIDDEN):
        return form == "url" or (form == "file" and not rejection.speaks_of_urls)
    if rejection.file_kind == "pdf":
        return file.block.kind == "document" and file.source.get("media_type", PDF) == PDF
    if rejection.file_kind:
        return rejection.file_kind in map(kind_of, (file.block.json, *blocks_of(file.source.get("content"))))
    return rejection.error.code == "media_processing_failed"


def guesses(files: list[SentFile]) -> Iterator[list[SentFile]]:
    """The smallest loss first. A rejection is not billed, and a request that passes ends the search."""
    seen = [file for file in files if file.is_seen]
    inline = [file for file in reversed(seen) if not file.is_remote]
    yield broken(files)
    yield [file for file in files if not file.is_seen]
    # Each of these could be fetched once, so one has expired since, and the oldest is the likeliest.
    yield from _doubling([file for file in seen if file.is_remote])
    yield from (inline[:count] for count in (1, 2, 4, len(inline)))
    yield seen
    yield files


def _doubling(files: list[SentFile]) -> Iterator[list[SentFile]]:
    """The first one, two, four and so on, and at last all."""
    return (files[: 2**power] for power in range(len(files).bit_length() + 1))


def best_guess(files: list[SentFile], cause: Cause) -> list[SentFile]:
    """The files most likely at fault, for a caller that cannot take a guess back."""
    files = broken(files) or files
    if unseen := [file for file in files if not file.is_seen]:
        return unseen
    return [file for file in files if file.message == files[-1].message] if cause is Cause.FILE else files[:1]


def broken(files: list[SentFile]) -> list[SentFile]:
    """The files with bytes of no known type, a PNG's cut bytes or a malformed id. If all are so, it points to none."""
    chosen = [file for file in files if _is_broken(file.source)]
    return chosen if len(chosen) < len(files) else []


def _is_broken(source: Object) -> bool:
    if kind_of(source) == "file":
        return not re.fullmatch("file_[A-Za-z0-9]+", as_text(source.get("file_id")))
    if kind_of(source) != "base64":
        return False
    media_type = sniffed_type(source)
    return not media_type or (media_type == "image/png" and not _has_end(source))


def _has_end(source: Object) -> bool:
    with suppress(ValueError):
        return b"IEND" in lenient_base64(as_text(source.get("data")).encode())
    return False
