"""All that a `Repair` keeps between sends. None of it changes a call's first send, but for a thread's tool names.

Each change is one operation on a dict, so there is no lock for a fork or a copy to trip on.
"""

import hashlib
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

import attrs

from weft_codec._api.bodies import checked_body
from weft_codec._api.kinds import blocks_of, unmarked
from weft_codec._api.names import Alias
from weft_codec._json import Object, as_list, as_object, as_text, canonical, kind_of, written

K = TypeVar("K")
V = TypeVar("V")

MOST_ENTRIES = 10_000
URL_SECONDS = 600


def keep(entries: dict[K, V], key: K, value: V) -> None:
    """Add an entry, and forget the oldest if there are too many."""
    entries.pop(key, None)
    entries[key] = value
    if len(entries) > MOST_ENTRIES:
        for old in list(entries)[: MOST_ENTRIES // 10]:
            entries.pop(old, None)


@attrs.frozen(eq=False)
class _FileSet:
    reasons: Mapping[int, str]
    """Why each file went, by the hash of its data, URL or id."""
    until: float


class BadFiles:
    """Sets of files without which a request passed. They spare each later turn the search, and its losses."""

    def __init__(self) -> None:
        self._sets: dict[int, _FileSet] = {}
        """A set is filed under the sketch of each file that was in no smaller set."""

    def held_by(self, body: Object, now: float) -> tuple[dict[str, str], ...]:
        """The sets of which the body holds every file, smallest first. Each maps a path to its reason."""
        files = dict(_files(body))
        return tuple(
            {path: each.reasons[hash(file)] for path, file in files.items() if hash(file) in each.reasons}
            for each in self._held(files, now)
        )

    def passed(self, body: Object, left_out: Mapping[str, str], now: float) -> None:
        """The request passed without the files at these paths."""
        if not self._sets and not left_out:
            return
        files = dict(_files(body))
        if not (held := self._held(files, now)) and not left_out:
            return
        sent = {hash(file) for path, file in files.items() if path not in left_out}
        for file in files.values():
            if (each := self._sets.get(_sketch(file))) in held and not sent.isdisjoint(each.reasons):
                self._sets.pop(_sketch(file), None)
        gone = {file: left_out[path] for path, file in files.items() if hash(file) not in sent}
        has_url = any(file.lower().startswith(("http:", "https:")) for file in gone)
        new = _FileSet({hash(file): why for file, why in gone.items()}, now + URL_SECONDS if has_url else math.inf)
        for file in gone:
            if self._sets.get(_sketch(file)) not in held:
                keep(self._sets, _sketch(file), new)

    def _held(self, files: Mapping[str, str], now: float) -> list[_FileSet]:
        filed = dict.fromkeys(filter(None, (self._sets.get(_sketch(file)) for file in files.values())))
        # Only a request that may hold a set pays for hashing its files.
        hashes = set(map(hash, files.values())) if filed else set()
        held = (each for each in filed if now < each.until and each.reasons.keys() <= hashes)
        return sorted(held, key=lambda each: len(each.reasons))


def _sketch(file: str) -> int:
    return hash((len(file), file[-200:]))


def _files(body: Object) -> Iterator[tuple[str, str]]:
    """The path of each file, with its data, URL or id. Every request that passes may come here, so it is lean."""
    for at, message in enumerate(as_list(body.get("messages"))):
        if type(message) is dict and message.get("role") == "user" and type(message.get("content")) is list:
            yield from _files_in(message["content"], f"messages[{at}]")


def _files_in(content: list[Any], path: str) -> Iterator[tuple[str, str]]:
    for at, block in enumerate(content):
        if type(block) is not dict:
            continue
        if type(source := block.get("source")) is dict:
            if file := as_text(source.get("data") or source.get("url") or source.get("file_id")):
                yield f"{path}.content[{at}]", file
        elif type(block.get("content")) is list:
            yield from _files_in(block["content"], f"{path}.content[{at}]")


class _UserBlock(NamedTuple):
    path: str
    prefix: bytes
    """A digest of the API key and of all blocks up to this one."""
    key: bytes
    """A digest of the same, and of the first text in the block's message."""
    messages: int
    """How many messages the user has sent, this one included."""


class GivenErrors:
    """The new files whose errors the app was given. One request cannot show that the user has written on since."""

    def __init__(self) -> None:
        self._last_blocks: dict[bytes, _UserBlock] = {}
        """By the key of each such file, the last block of its request."""

    def add(self, body: Object, credential: str, paths: frozenset[str]) -> None:
        blocks = list(_user_blocks(body, credential))
        for block in blocks:
            if block.path in paths:
                keep(self._last_blocks, block.key, blocks[-1])

    def moved_on_from(self, body: Object, credential: str) -> frozenset[str]:
        """The paths of such files, if the request has more messages of the user's, or all it had and more blocks."""
        blocks = list(_user_blocks(body, credential)) if self._last_blocks else []
        continued = {block.prefix for block in blocks[:-1]}
        ends = ((block.path, self._last_blocks.get(block.key)) for block in blocks)
        return frozenset(
            path for path, end in ends if end and (end.messages < blocks[-1].messages or end.prefix in continued)
        )


def _user_blocks(body: Object, credential: str) -> Iterator[_UserBlock]:
    plain, _ = checked_body(body)
    running, count = hashlib.sha256(canonical(credential).encode()), 0
    for at, message in enumerate(map(as_object, plain["messages"])):
        blocks, is_users = blocks_of(message.get("content")), message.get("role") == "user"
        text = next((block.get("text") for block in blocks if kind_of(block) == "text"), "")
        words = hashlib.sha256(canonical(text).encode()).digest()
        if is_users:
            count += 1
        for index, block in enumerate(blocks):
            running.update(written(unmarked(block), canonical))
            if is_users:
                yield _UserBlock(f"messages[{at}].content[{index}]", running.digest(), running.digest() + words, count)


@attrs.frozen
class Memory:
    threads: dict[str, tuple[Alias, ...]] = attrs.Factory(dict)
    """The tool renamings behind each recent reply on a server-side thread, since a continued thread has no tools."""
    interrupted: dict[object, Any] = attrs.Factory(dict)
    """The progress of each call that met an overload or a rate limit, for the SDK's retry of that call."""
    bad_files: BadFiles = attrs.Factory(BadFiles)
    given_errors: GivenErrors = attrs.Factory(GivenErrors)

    def remember_thread(self, reply_id: str, aliases: tuple[Alias, ...]) -> None:
        keep(self.threads, reply_id, aliases)
