"""Knows a conversation by how it begins, without keeping any of it. Every function takes JSON of any shape."""

import hashlib
import json
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from weft_codec._api.kinds import THINKING, blocks_of, unmarked
from weft_codec._json import Object, as_list, as_object, as_text, without

_write = json.JSONEncoder(separators=(",", ":"), default=str, skipkeys=True, check_circular=False).encode


class Prefix(NamedTuple):
    """The first messages of a request, cache markers aside. The sketches rule out others without hashing them."""

    length: int
    first_sketch: int
    last_sketch: int
    digest: bytes


class Conversation:
    """The messages of one request. Each thing about them is worked out when it is first asked for."""

    def __init__(self, body: Object, credential: str) -> None:
        self.messages, self.credential, self._body = as_list(body.get("messages")), credential, body
        self._sketches: dict[int, int] = {}
        self._digests = [hashlib.sha256()]

    def prefix(self, length: int) -> Prefix:
        return Prefix(length, self._sketch(0), self._sketch(length - 1), self._digest(length))

    def begins_with(self, prefix: Prefix) -> bool:
        return (
            prefix.length <= len(self.messages)
            and prefix.first_sketch == self._sketch(0)
            and prefix.last_sketch == self._sketch(prefix.length - 1)
            and prefix.digest == self._digest(prefix.length)
        )

    @cached_property
    def head(self) -> bytes:
        """A digest of the settings, the tools and the system prompt."""
        return hashlib.sha256(_write(without(self._body, "messages", "metadata", "stream")).encode()).digest()

    @cached_property
    def signatures(self) -> frozenset[int]:
        """Hashes of those of its thinking."""
        replies = (message.get("content") for message in map(as_object, self.messages))
        blocks = (block for content in replies if type(content) is list for block in content if type(block) is dict)
        signatures = (b.get("signature") or b.get("data") for b in blocks if as_text(b.get("type")) in THINKING)
        return frozenset(map(hash, filter(None, map(as_text, signatures))))

    def _sketch(self, at: int) -> int:
        if at not in self._sketches:
            content = as_object(self.messages[at]).get("content") if self.messages else None
            self._sketches[at] = hash((self.credential, *_ends(content)))
        return self._sketches[at]

    def _digest(self, length: int) -> bytes:
        """A long conversation may have many lessons, so each message is hashed once."""
        for message in self.messages[len(self._digests) - 1 : length]:
            self._digests.append(digest := self._digests[-1].copy())
            digest.update(_write(_as_read(message)).encode())
        secret = self.credential.encode(errors="replace")
        return hashlib.sha256(secret + self._digests[min(length, len(self.messages))].digest()).digest()


def _as_read(message: Any) -> object:
    message = as_object(message)
    return [message.get("role"), list(map(unmarked, blocks_of(message.get("content"))))]


def _ends(content: object) -> Iterator[tuple[int, str]]:
    for block in blocks_of(content):
        source = as_object(block.get("source"))
        texts = (block.get("text"), block.get("id"), block.get("tool_use_id"), source.get("data"), source.get("url"))
        yield from ((len(text), text[:64] + text[-64:]) for text in texts if type(text) is str)
