"""A request body as the prompt cache reads it."""

from typing import Any, NamedTuple

from weft_codec._api.kinds import CONTAINERS, blocks_of, referenced_tools
from weft_codec._api.parameters import effort_of, output_format
from weft_codec._json import Object, as_list, as_object, as_text, kind_of, without
from weft_codec._values.profiles import ModelProfile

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


class Item(NamedTuple):
    """A value of a body that the cache reads: a tool, a block, a role or a setting."""

    path: str
    value: Any
    is_block: bool = False
    """Whether it is a tool or a block, which has tokens and can end a cached prefix."""
    is_string: bool = False
    """Whether the body has a bare string for this text block."""


def head_of(body: Object) -> list[tuple[str, list[Item]]]:
    """The sections before the messages, each with the first cache that a change to it invalidates."""
    # A deferred tool is no part of the prompt until a message loads it. Web search is rendered into the system prompt.
    tools = [tool for tool in _tools(body) if not tool.value.get("defer_loading")]
    searches = [tool for tool in tools if kind_of(tool.value).startswith("web_search_")]
    choice = _plain(as_object(body.get("tool_choice"))) or {"type": "auto"}
    thinking = without(as_object(body.get("thinking")), "display", "block_binding") or None
    default_effort = ModelProfile.for_model(as_text(body.get("model"))).default_effort
    effort = None if effort_of(body) in ("", default_effort) else effort_of(body)
    return [
        ("tools", [Item("model", body.get("model"))]),
        ("tools", [tool for tool in tools if tool not in searches]),
        ("system", searches),
        ("system", _blocks(body.get("system"), "system")),
        ("system", [Item("speed", body.get("speed") or "standard"), Item("output_config.format", output_format(body))]),
        ("messages", [Item("tool_choice", choice), Item("thinking", thinking), Item("output_config.effort", effort)]),
    ]


def _all_blocks(body: Object) -> list[Object]:
    blocks = [block for message in body["messages"] for block in blocks_of(as_object(message).get("content"))]
    return blocks + [item for block in blocks for item in blocks_of(block.get("content"))]


def cites(body: Object) -> bool:
    """Citations are switched on in the messages, but explained to the model in the system prompt."""
    return any(as_object(block.get("citations")).get("enabled") for block in _all_blocks(body))


def has_image(body: Object) -> bool:
    return any(kind_of(block) == "image" for block in _all_blocks(body))


def _tools(body: Object) -> list[Item]:
    return _blocks(as_list(body.get("tools")), "tools")


def turns_of(body: Object) -> list[list[Item]]:
    """The items of each turn, led by its role. The API joins consecutive messages of one role into one turn."""
    deferred = {as_text(tool.value.get("name")): tool for tool in _tools(body) if tool.value.get("defer_loading")}
    turns: list[list[Item]] = []
    last_role = None
    for index, message in enumerate(map(as_object, body["messages"])):
        path, role = f"messages[{index}]", message.get("role")
        if not turns or role != last_role:
            turns.append([Item(f"{path}.role", role)])
        turn, last_role = turns[-1], role
        if settings := _plain(without(message, "role", "content")):
            turn.append(Item(path, settings))
        for block in _blocks(message.get("content"), f"{path}.content"):
            turn.append(block)
            turn += [deferred.pop(name) for name in referenced_tools(block.value) if name in deferred]
    return turns


def _blocks(content: object, path: str) -> list[Item]:
    blocks = map(_plain, blocks_of(content))
    if isinstance(content, str):
        return [Item(path, block, is_block=True, is_string=True) for block in blocks]
    return [Item(f"{path}[{index}]", block, is_block=True) for index, block in enumerate(blocks)]


def _plain(block: Object) -> Object:
    """The block without its marker, nulls and defaults. Content that is one bare text becomes that string."""
    plain = {key: value for key, value in block.items() if value is not None and (key, value) not in _DEFAULTS}
    if kind_of(block) in CONTAINERS:
        content = [_plain(item) for item in blocks_of(block.get("content"))]
        is_text = [item.keys() for item in content] == [{"type", "text"}]
        plain["content"] = content[0]["text"] if is_text else content
    return without(plain, "cache_control")
