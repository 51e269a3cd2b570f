"""A finding as the API would say it, for a fake."""

import re
from collections import Counter
from contextlib import suppress
from typing import Any

from weft_codec._api.kinds import blocks_of
from weft_codec._json import Object, as_list, as_object, kind_of
from weft_codec._rules.rule import Finding
from weft_codec._rules.wordings import WORDINGS

_STEP = re.compile(r"""\[(\d+)\]|\[["'](.*?)["']\]|([^.\[]+)""")
_TAGGED = ("content", "system", "tools", "source", "thinking", "cache_control", "tool_choice", "edits")
"""The API's path names the type of an object under these keys before it names a key of that object."""


def in_the_apis_words(finding: Finding, body: Object, model: str) -> str:
    """The API's error for a finding. If its words are not known, ours stand in, with the API's form of path."""
    facts = _place(finding.path, body) | _counts(body) | {"model": model}
    about = f"{finding.path}: {finding.detail} = {facts['value']!s:.20}"
    for wording in WORDINGS:
        if wording.rule == finding.rule and (found := re.search(wording.when, about)):
            # Words that name what this fault lacks are those of another fault.
            with suppress(LookupError):
                return re.sub("[«»]", "", wording.text).format_map(facts | found.groupdict())
    return f"{facts['path']}: {finding.detail}" if facts["path"] else finding.detail


def _place(path: str, body: Object) -> dict[str, Any]:
    """The dotted path and its beginnings, and the fields of the last block or tool on it."""
    facts: dict[str, Any] = {}
    steps: list[str] = []
    value: Any = body
    holder = ""
    for index, quoted, name in _STEP.findall(path):
        if index:
            value, steps = next(iter(as_list(value)[int(index) :]), None), [*steps, index]
            facts |= _facts_of_item(".".join(steps), holder, as_object(value), facts)
            continue
        tag = kind_of(value) or ("custom" if holder == "tools" else "")
        if holder in _TAGGED and name != "type" and tag:
            steps.append(tag)
        holder = quoted or name
        value, steps = as_object(value).get(holder), [*steps, holder]
    schema = f"{facts['block']}.custom" if "block" in facts else ".".join(steps).partition(".schema")[0] + ".schema"
    return facts | {"path": ".".join(steps), "value": value, "schema": schema}


def _facts_of_item(path: str, holder: str, item: Object, known: dict[str, Any]) -> dict[str, Any]:
    if holder == "messages":
        return {"message": path}
    if holder not in _TAGGED:
        return {}
    fields = {"id": item.get("tool_use_id"), **as_object(item.get("source")), **item}
    named = {key: fields[key] for key in ("id", "name", "type", "tool_name", "media_type") if fields.get(key)}
    return {"block": path, "outer": known.get("outer", path), **named}


def _counts(body: Object) -> dict[str, int]:
    blocks = [block for item in as_list(body.get("messages")) for block in blocks_of(as_object(item).get("content"))]
    kinds = Counter(kind_of(item) for block in blocks for item in (block, *blocks_of(block.get("content"))))
    return {"images": kinds["image"], "documents": kinds["document"]}
