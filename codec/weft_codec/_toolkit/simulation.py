"""How the API counts tokens, caches a prompt and cuts a reply, as far as a fake needs it."""

import base64
import hashlib
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from weft_codec._api.kinds import THINKING, blocks_of, lifetime
from weft_codec._api.limits import LOOKBACK
from weft_codec._history.tokens import pdf_tokens, picture_tokens
from weft_codec._json import Object, as_list, as_object, as_text, compact, kind_of, without
from weft_codec._toolkit.prompt import Item, cites, has_image, head_of, turns_of
from weft_codec._values.profiles import ModelProfile

_CHARACTERS = 4
"""The characters in one token."""
_LEAST_CACHED = 1024
"""The fewest tokens that a model caches, where its profile does not say."""


class Simulation:
    """One request. `cache` is shared between all of them, and never expires."""

    def __init__(self, body: Object, model: str, cache: set[bytes], *, is_cloud: bool) -> None:
        self._profile, self._cache, self._max_tokens = ModelProfile.for_model(model), cache, body.get("max_tokens", 0)
        self._prompt = _positions({**body, "model": model}, joins_runs=not is_cloud)
        self.tokens = self._prompt[-1].tokens

    def overflow(self) -> str | None:
        window = self._profile.context_window
        return (
            f"prompt is too long: {self.tokens} tokens > {window} maximum" if window and self.tokens > window else None
        )

    def answered(self, reply: Mapping[str, Any], *, keeps_usage: bool) -> Object:
        """The reply with its usage, cut at `max_tokens`. The request is in the cache from now on."""
        usage, entries = _cached(self._prompt, self._cache, self._profile.cache_minimum or _LEAST_CACHED)
        self._cache.update(entries)
        body, tokens = _within(dict(reply), self._max_tokens)
        return body if keeps_usage else {**body, "usage": {**usage, "output_tokens": tokens}}


class Position(NamedTuple):
    """A place at which the cache can end: the hash and the tokens of the prompt up to there."""

    key: bytes
    tokens: int
    lifetime: str
    """The lifetime of its marker; empty if it has none."""
    number: int
    """Its number among the positions that a marker looks back over."""


def _tokens(item: object) -> int:
    block = as_object(item)
    source = as_object(block.get("source"))
    if kind_of(block) == "image":
        return picture_tokens(source)
    with suppress(ValueError):
        if kind_of(block) == "document" and kind_of(source) == "base64":
            return pdf_tokens(base64.b64decode(as_text(source.get("data"))))
    if inner := as_list(block.get("content")):
        return _tokens(without(block, "content")) + sum(map(_tokens, inner))
    return math.ceil(len(as_text(block.get("text")) or compact(item)) / _CHARACTERS)


def _markers(body: Object) -> Iterator[tuple[str, str]]:
    lists = {"tools": body.get("tools"), "system": body.get("system")}
    lists |= {f"messages[{at}].content": as_object(m).get("content") for at, m in enumerate(body["messages"])}
    for path, blocks in lists.items():
        for at, block in enumerate(blocks_of(blocks)):
            marked = (item for item in (block, *blocks_of(block.get("content"))) if item.get("cache_control"))
            yield from ((f"{path}[{at}]", lifetime(item["cache_control"])) for item in marked)


def _items(body: Object) -> list[Item]:
    """All that the cache reads, in order. Turning citations on, or the first image, changes all that comes after."""
    sections = head_of(body)
    head = [item for level, section in sections if level == "tools" for item in section]
    head.append(Item("citations", cites(body)))
    head += [item for level, section in sections if level != "tools" for item in section]
    head.append(Item("images", has_image(body)))
    turns = turns_of(body)
    if _strips_thinking(body):
        turns = _without_old_thinking(turns)
    said: list[Item] = []
    for item in chain.from_iterable(turns):
        # What precedes a compaction is not read.
        if kind_of(item.value) == "compaction" and item.value.get("content"):
            said.clear()
        said.append(item)
    return head + said


def _strips_thinking(body: Object) -> bool:
    """The models that keep earlier thinking are those that take an effort: from Opus 4.5 and Sonnet 4.6 on."""
    edits = as_list(as_object(body.get("context_management")).get("edits"))
    is_managed = any(kind_of(edit).startswith("clear_thinking") for edit in edits)
    return not is_managed and not ModelProfile.for_model(as_text(body.get("model"))).efforts


def _without_old_thinking(turns: list[list[Item]]) -> list[list[Item]]:
    """Without the thinking before the last turn in which the user said more than tool results."""
    last = 0
    for at, (role, *blocks) in enumerate(turns):
        if role.value == "user" and any(kind_of(block.value) != "tool_result" for block in blocks):
            last = at
    stripped = [[item for item in turn if kind_of(item.value) not in THINKING] for turn in turns[:last]]
    return stripped + turns[last:]


def _positions(body: Object, *, joins_runs: bool) -> list[Position]:
    """`joins_runs` makes one position of a run of calls, or of results, as Anthropic's own API does."""
    markers, digest, last_kind = dict(_markers(body)), hashlib.sha256(), ""
    result = [Position(b"", 0, "", 0)]
    for path, value, is_block, _ in _items(body):
        block = dict(sorted(value.items())) if isinstance(value, dict) else value
        digest.update(ascii(block).encode())
        if is_block:
            in_run = joins_runs and kind_of(value) == last_kind and last_kind in ("tool_use", "tool_result")
            last, last_kind = result[-1], kind_of(value)
            number = last.number if in_run else last.number + 1
            result.append(Position(digest.digest(), last.tokens + _tokens(value), markers.get(path, ""), number))
    if body.get("cache_control"):
        result[-1] = result[-1]._replace(lifetime=lifetime(body["cache_control"]))
    return result


def _cached(prompt: list[Position], cache: set[bytes], minimum: int) -> tuple[Object, set[bytes]]:
    """The input counts of `usage`, and the entries that the request writes."""
    marks = [position for position in prompt if position.lifetime and position.tokens >= minimum]
    in_reach = (p for p in prompt if any(p.tokens <= m.tokens and m.number - p.number < LOOKBACK for m in marks))
    read = max((position.tokens for position in in_reach if position.key in cache), default=0)
    written = max([read, *(mark.tokens for mark in marks)]) - read
    for_an_hour = max([read, *(mark.tokens for mark in marks if mark.lifetime == "1h")]) - read
    usage = {
        "input_tokens": prompt[-1].tokens - read - written,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
        "cache_creation": {
            "ephemeral_1h_input_tokens": for_an_hour,
            "ephemeral_5m_input_tokens": written - for_an_hour,
        },
    }
    return usage, {mark.key for mark in marks}


def _said(block: Object) -> str:
    kind = kind_of(block)
    if kind == "tool_use":
        return compact(block.get("input"))
    return as_text(block.get(kind)) if kind in ("text", "thinking") else ""


def _within(reply: Object, max_tokens: int) -> tuple[Object, int]:
    """The reply as far as `max_tokens` lets it come, and its tokens."""
    tokens = 0
    for at, block in enumerate(map(as_object, as_list(reply.get("content")))):
        text, room = _said(block), max_tokens - tokens
        tokens += math.ceil(len(text) / _CHARACTERS)
        if tokens > max_tokens:
            return _cut(reply, at, text[: room * _CHARACTERS]), max_tokens
    return reply, max(tokens, min(max_tokens, 1))


def _cut(reply: Object, at: int, start: str) -> Object:
    """The reply up to the `start` of its block at this index."""
    block = as_object(reply["content"][at])
    cut = {**without(reply, "incomplete_content"), "content": reply["content"][:at], "stop_reason": "max_tokens"}
    if kind_of(block) == "tool_use":
        call = {"tool_use_id": block.get("id"), "name": block.get("name"), "partial_json": start}
        cut["incomplete_content"] = [{"type": "incomplete_tool_use", **call}]
    elif start:
        cut["content"].append({**block, kind_of(block): start})
    return cut
