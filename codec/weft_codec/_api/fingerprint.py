"""What a thinking block is bound to: the prompt before it, and the thinking block before it.

Fingerprints are stored with transcripts, so what is hashed here is part of the stored format.
"""

import copy
import hashlib
from typing import NamedTuple

from weft_codec._api.kinds import THINKING, blocks_of, is_signed_compaction, referenced_tools, unmarked
from weft_codec._json import Object, as_list, as_object, as_text, canonical, kind_of, written
from weft_codec._values.profiles import UNKNOWN, ModelProfile


def _digest(value: object) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()[:16]


def _resets(block: Object) -> bool:
    # A compaction that failed has no content, and the API ignores it.
    return kind_of(block) == "compaction" and block.get("content") is not None


def _without_queries(block: Object) -> Object:
    """A file's URL that was signed again has another query, and is the same history to the API."""
    source = as_object(block.get("source"))
    if isinstance(url := source.get("url"), str):
        return {**block, "source": {**source, "url": url.partition("?")[0]}}
    if isinstance(source.get("content"), list):
        return {**block, "source": _without_queries(source)}
    if kind_of(block) in ("tool_result", "content") and isinstance(inner := block.get("content"), list):
        return {**block, "content": [_without_queries(item) if isinstance(item, dict) else item for item in inner]}
    return block


class Fingerprint(NamedTuple):
    """A `Message.fingerprint` holds these, with dots between them. adr/0009 explains each."""

    prompt: str
    """The hash of all that was sent before the reply."""
    thinking_before: str
    """The hash of the last thinking block that was sent, if there was one."""
    compaction: str = ""
    """For a signed compaction, the role of the last message that it summarised. For a later reply, its hash."""

    @staticmethod
    def parse(text: str) -> "Fingerprint":
        prompt, _, rest = text.partition(".")
        thinking_before, _, compaction = rest.partition(".")
        return Fingerprint(prompt, thinking_before, compaction)

    def __str__(self) -> str:
        text = f"{self.prompt}.{self.thinking_before}"
        return f"{text}.{self.compaction}" if self.compaction else text


class Prefix:
    """A running hash of a request, in the order that the model reads it.

    Cache markers, key order, message boundaries, earlier thinking and deferred tools that nothing has loaded are left
    out, since the API ignores them too.
    """

    def __init__(self, system: object, tools: object) -> None:
        definitions = [unmarked(as_object(tool)) for tool in as_list(tools)]
        self._deferred = {as_text(tool.get("name")): _digest(tool) for tool in definitions if tool.get("defer_loading")}
        head = [
            [unmarked(block) for block in blocks_of(system)],
            [t for t in definitions if not t.get("defer_loading")],
        ]
        self._head = hashlib.sha256(canonical(head).encode())
        self._hash = self._head.copy()
        self._last_thinking = self._last_role = ""
        self.compaction = ""
        """Names the signed compaction that the prompt begins with, if there is one."""

    def copy(self) -> "Prefix":
        twin = copy.copy(self)
        twin._hash = self._hash.copy()
        return twin

    def add(self, role: object, blocks: list[Object]) -> None:
        for block in blocks:
            self._last_role = as_text(role)
            if kind_of(block) in THINKING:
                self._last_thinking = as_text(block.get("signature", block.get("data")))
                continue
            if _resets(block):
                self._hash, self._last_thinking = self._head.copy(), ""
                self.compaction = _digest(block["signature"]) if is_signed_compaction(block) else ""
            loaded = [self._deferred.get(name) for name in referenced_tools(block)] if self._deferred else []
            has_file = "source" in block or "content" in block
            entry = [
                role,
                _without_queries(unmarked(block)) if has_file else unmarked(block),
                list(filter(None, loaded)),
            ]
            self._hash.update(written(entry, canonical) if has_file else canonical(entry).encode())

    def fingerprint(self, reply: list[Object]) -> Fingerprint:
        """The fingerprint of a reply that comes next, without the part about compaction."""
        first = next((block for block in reply if kind_of(block) in THINKING or _resets(block)), {})
        if _resets(first):
            return Fingerprint(self._head.hexdigest()[:32], "")
        return Fingerprint(self._hash.hexdigest()[:32], _digest(self._last_thinking) if self._last_thinking else "")

    def stamp(self, reply: list[Object], model: object) -> str:
        """The whole fingerprint, as it is stored."""
        compaction = self.compaction
        if any(map(is_signed_compaction, reply)):
            profile = ModelProfile.for_model(as_text(model))
            compaction = self._last_role if profile.binds_thinking or profile is UNKNOWN else ""
        return str(self.fingerprint(reply)._replace(compaction=compaction))


def stamp(body: Object, reply: list[Object]) -> str:
    """The `Message.fingerprint` of a reply to `body`."""
    prefix = Prefix(body.get("system"), body.get("tools"))
    for message in map(as_object, as_list(body.get("messages"))):
        prefix.add(message.get("role"), blocks_of(message.get("content")))
    return prefix.stamp(reply, body.get("model"))
