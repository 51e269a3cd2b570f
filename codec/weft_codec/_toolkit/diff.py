"""Why a prompt cache missed: the first place where one request stops extending another."""

from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import Any, TypeAlias

import attrs

from weft_codec._api.kinds import CONTAINERS, blocks_of
from weft_codec._api.parameters import effort_of, output_format
from weft_codec._json import Object, as_list, as_object, as_text, canonical, kind_of, step, without
from weft_codec._toolkit.bodies import checked_body

_LEVELS = ("tools", "system", "messages")
# The prompt shows these as they were written, so their key order counts. A block's own keys are fields, in no order.
_VERBATIM = ("input", "input_schema", "input_examples", "schema")
_DEFAULTS = (("is_error", False), ("type", "custom"), ("disable_parallel_tool_use", False), ("strict", False))

_Item: TypeAlias = tuple[str, Any]
_Difference: TypeAlias = tuple[str, Any, Any]


@attrs.frozen
class PrefixChange:
    """What stands at `path` in each request (None for nothing), and the caches that miss from there on."""

    path: str
    before: Any
    after: Any
    invalidates: tuple[str, ...]


def diff_prefix(before: Mapping[str, Any], after: Mapping[str, Any]) -> PrefixChange | None:
    """None if the body `after` extends `before`, else the first change in the order that the cache reads."""
    old, new = _sections(checked_body(before, "before")), _sections(checked_body(after, "after"))
    for (level, may_grow, old_items), (_, _, new_items) in zip(old, new, strict=True):
        pairs = zip_longest(old_items, new_items[: len(old_items)] if may_grow else new_items, fillvalue=("", None))
        for (old_path, old_value), (new_path, new_value) in pairs:
            for path, was, now in _differences(new_path or old_path, old_value, new_value, verbatim=False):
                return PrefixChange(path, was, now, _LEVELS[_LEVELS.index(level) :])
    return None


def _sections(body: Object) -> list[tuple[str, bool, list[_Item]]]:
    """For each section: the first cache that it is part of, whether it may grow, and its items."""
    # A deferred tool is no part of the prompt until a message loads it. Web search is rendered into the system prompt.
    tools = [(f"tools[{i}]", _plain(tool)) for i, tool in enumerate(map(as_object, as_list(body.get("tools"))))]
    tools = [(path, tool) for path, tool in tools if not tool.get("defer_loading")]
    searches = [(path, tool) for path, tool in tools if kind_of(tool).startswith("web_search_")]
    choice = _plain(as_object(body.get("tool_choice"))) or {"type": "auto"}
    return [
        ("tools", False, [("model", body.get("model"))]),
        ("tools", False, [(path, tool) for path, tool in tools if not kind_of(tool).startswith("web_search_")]),
        ("system", False, searches),
        ("system", False, list(_blocks(body.get("system"), "system"))),
        ("system", False, [("speed", body.get("speed") or "standard"), ("output_config.format", output_format(body))]),
        ("messages", False, [("tool_choice", choice), ("thinking", _thinking(body))]),
        ("messages", False, [("output_config.effort", effort_of(body) or None)]),
        ("messages", True, list(_history(body["messages"]))),
    ]


def _thinking(body: Object) -> Object | None:
    return without(as_object(body.get("thinking")), "display", "block_binding") or None


def _history(messages: list[Any]) -> Iterator[_Item]:
    """The API joins consecutive messages of one role, so a boundary between them is no change."""
    role = None
    for index, message in enumerate(map(as_object, messages)):
        path = f"messages[{index}]"
        if message.get("role") != role:
            role = message.get("role")
            yield f"{path}.role", role
        if settings := without(message, "role", "content"):
            yield path, settings
        yield from _blocks(message.get("content"), f"{path}.content")


def _blocks(content: object, path: str) -> Iterator[_Item]:
    for index, block in enumerate(blocks_of(content)):
        yield path if isinstance(content, str) else f"{path}[{index}]", _plain(block)


def _plain(block: Object) -> Object:
    """Without markers, nulls and defaults, and with blocks in place of a string."""
    plain = {key: value for key, value in block.items() if value is not None and (key, value) not in _DEFAULTS}
    if kind_of(block) in CONTAINERS:
        plain["content"] = [_plain(item) for item in blocks_of(block.get("content"))]
    return without(plain, "cache_control")


def _differences(path: str, was: Any, now: Any, *, verbatim: bool) -> Iterator[_Difference]:
    """The smallest places that differ."""
    if isinstance(was, dict) and isinstance(now, dict) and as_text(was.get("type")) == as_text(now.get("type")):
        for key in was | now:
            inside = verbatim or key in _VERBATIM
            yield from _differences(step(path, key), was.get(key), now.get(key), verbatim=inside)
        if verbatim and list(was) != list(now):
            yield path, was, now
    elif isinstance(was, list) and isinstance(now, list):
        for index, (old, new) in enumerate(zip_longest(was, now)):
            yield from _differences(step(path, index), old, new, verbatim=verbatim)
        if len(was) != len(now):
            yield path, was, now
    elif canonical(was) != canonical(now):
        yield path, was, now
