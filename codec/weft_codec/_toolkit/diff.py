"""Why a prompt cache missed: the first place where one request stops extending another."""

from collections.abc import Iterator, Mapping
from itertools import groupby, zip_longest
from typing import Any, TypeAlias

import attrs

from weft_codec._api.bodies import checked_body
from weft_codec._api.kinds import CONTAINERS, blocks_of, referenced_tools
from weft_codec._api.parameters import effort_of, output_format
from weft_codec._json import Object, as_list, as_object, as_text, canonical, copied, kind_of, step, without
from weft_codec._values.profiles import ModelProfile

_LEVELS = ("tools", "system", "messages")
# The prompt shows these as they were written, so their key order counts. A block's own keys are fields, in no order.
_VERBATIM = ("input", "input_schema", "input_examples", "schema")
_DEFAULTS: tuple[tuple[str, object], ...] = (
    ("caller", {"type": "direct"}),
    ("citations", []),
    ("citations", {"enabled": False}),
    ("clear_at", "never"),
    ("defer_loading", False),
    ("description", ""),
    ("disable_parallel_tool_use", False),
    ("is_error", False),
    ("strict", False),
    ("type", "custom"),
)

_Items: TypeAlias = list[tuple[str, Any]]
"""Values of a body with their paths, in the order that the cache reads them."""
_Difference: TypeAlias = tuple[str, Any, Any]


@attrs.frozen
class PrefixChange:
    """What stands at `path` in each request (None for nothing), and the caches that miss from there on."""

    path: str
    before: Any
    after: Any
    invalidates: tuple[str, ...]


def diff_prefix(before: Mapping[str, Any], after: Mapping[str, Any]) -> PrefixChange | None:
    """None if the body `after` extends `before`, else the first change in the order that the cache reads.

    The path points into `after`, or into `before` for what is gone. Raises LoadError for what is no request.
    """
    old, new = copied(checked_body(before, "before")[0]), copied(checked_body(after, "after")[0])
    for level, old_items, new_items in _sections(old, new):
        for path, was, now in _item_differences(old_items, new_items):
            return PrefixChange(path, was, now, _LEVELS[_LEVELS.index(level) :])
    return None


def _sections(old: Object, new: Object) -> Iterator[tuple[str, _Items, _Items]]:
    """Each section of the prompt in both bodies, with the first cache that a change to it invalidates."""
    for (level, old_items), (_, new_items) in zip(_head(old), _head(new), strict=True):
        yield level, old_items, new_items
    # Citations are switched on in the messages, but explained to the model in the system prompt.
    level = "messages" if _cites(old) == _cites(new) else "system"
    old_turns, new_turns = _turns(old), iter(_turns(new))
    for turn in old_turns:
        counterpart = next(new_turns, [])
        yield level, turn, counterpart[: len(turn)] if turn is old_turns[-1] else counterpart


def _head(body: Object) -> list[tuple[str, _Items]]:
    # A deferred tool is no part of the prompt until a message loads it. Web search is rendered into the system prompt.
    tools = [(path, tool) for path, tool in _tools(body) if not tool.get("defer_loading")]
    choice = _plain(as_object(body.get("tool_choice"))) or {"type": "auto"}
    thinking = without(as_object(body.get("thinking")), "display", "block_binding") or None
    default_effort = ModelProfile.for_model(as_text(body.get("model"))).default_effort
    return [
        ("tools", [("model", body.get("model"))]),
        ("tools", [(path, tool) for path, tool in tools if not kind_of(tool).startswith("web_search_")]),
        ("system", [(path, tool) for path, tool in tools if kind_of(tool).startswith("web_search_")]),
        ("system", _blocks(body.get("system"), "system")),
        ("system", [("speed", body.get("speed") or "standard"), ("output_config.format", output_format(body))]),
        ("messages", [("tool_choice", choice), ("thinking", thinking)]),
        ("messages", [("output_config.effort", None if effort_of(body) in ("", default_effort) else effort_of(body))]),
    ]


def _tools(body: Object) -> _Items:
    return _blocks(as_list(body.get("tools")), "tools")


def _cites(body: Object) -> bool:
    blocks = [block for message in body["messages"] for block in blocks_of(as_object(message).get("content"))]
    blocks += [item for block in blocks for item in blocks_of(block.get("content"))]
    return any(as_object(block.get("citations")).get("enabled") for block in blocks)


def _turns(body: Object) -> list[_Items]:
    """The API joins consecutive messages of one role, so a boundary between them is no change."""
    deferred = {as_text(tool.get("name")): (path, tool) for path, tool in _tools(body) if tool.get("defer_loading")}
    messages = [(f"messages[{index}]", as_object(message)) for index, message in enumerate(body["messages"])]
    turns = []
    for role, group in groupby(messages, lambda item: item[1].get("role")):
        run = list(group)
        turn: _Items = [(f"{run[0][0]}.role", role)]
        for path, message in run:
            if settings := _plain(without(message, "role", "content")):
                turn.append((path, settings))
            for place, block in _blocks(message.get("content"), f"{path}.content"):
                turn += [(place, block), *(deferred.pop(name) for name in referenced_tools(block) if name in deferred)]
        turns.append(turn)
    return turns


def _blocks(content: object, path: str) -> _Items:
    blocks = enumerate(map(_plain, blocks_of(content)))
    return [(path if isinstance(content, str) else f"{path}[{index}]", block) for index, block in blocks]


def _plain(block: Object) -> Object:
    """Without its marker, nulls and defaults. Content that is one bare text block becomes the string that it equals."""
    plain = {key: value for key, value in block.items() if value is not None and (key, value) not in _DEFAULTS}
    if kind_of(block) in CONTAINERS:
        content = [_plain(item) for item in blocks_of(block.get("content"))]
        is_text = [item.keys() for item in content] == [{"type", "text"}]
        plain["content"] = content[0]["text"] if is_text else content
    return without(plain, "cache_control")


def _item_differences(old: _Items, new: _Items) -> Iterator[_Difference]:
    for (old_path, old_value), (new_path, new_value) in zip_longest(old, new, fillvalue=("", None)):
        place = new_path or old_path
        for path, was, now in _differences(place, old_value, new_value, verbatim=False):
            # Where a string stood for the block, the body has no `text` to point to.
            is_string = path == f"{place}.text" and not place.endswith("]")
            yield place if is_string else path, was, now


def _differences(path: str, was: Any, now: Any, *, verbatim: bool) -> Iterator[_Difference]:
    """The smallest places that differ, each before any place that holds it."""
    if isinstance(was, dict) and isinstance(now, dict) and kind_of(was) == kind_of(now):
        for key in was | now:
            if verbatim or key != "cache_control":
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
