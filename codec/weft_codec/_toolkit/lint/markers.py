"""Checks of cache markers."""

from collections.abc import Iterator
from itertools import dropwhile

from weft_codec._api.kinds import CONTAINERS, blocks_of, is_programmatic, lifetime, marker_fault
from weft_codec._api.limits import MAX_MARKERS
from weft_codec._json import as_text
from weft_codec._toolkit.lint.view import Finding, Spot, View, error, warning


def _marked(view: View) -> list[Spot]:
    return [spot for spot in (*view.tools, *view.spots) if spot.block.get("cache_control") is not None]


def carriers(view: View) -> Iterator[Finding]:
    programmatic = {as_text(spot.block.get("id")) for spot in view.spots if is_programmatic(spot.block)} - {""}
    for spot in _marked(view):
        if rule := marker_fault(spot.block, programmatic):
            yield error(rule, spot.path, "this cannot carry a cache marker; move it to an earlier block")
        elif spot.holder in CONTAINERS:
            yield warning("cache-inside-result", spot.path, "a marker here may be rejected; put it on the result")
    for path, message in view.messages:
        marked = any(block.get("cache_control") is not None for block in blocks_of(message.get("content")))
        if marked and message.get("clear_at") == "next_user_message":
            yield error("system-role-content", path, "a system message with clear_at cannot carry a cache marker")


def count(view: View) -> Iterator[Finding]:
    marked = _marked(view)
    if len(marked) + (view.body.get("cache_control") is not None) > MAX_MARKERS:
        yield error("cache-too-many", marked[-1].path, f"a request may have {MAX_MARKERS} markers; drop the oldest")


def lifetimes(view: View) -> Iterator[Finding]:
    """The top-level marker stands for one on the last block."""
    markers = [(spot.path, spot.block["cache_control"]) for spot in _marked(view)]
    automatic = view.body.get("cache_control")
    on_last = next((turn.spots[-1].block.get("cache_control") for turn in reversed(view.turns) if turn.spots), None)
    if automatic and not on_last:
        markers.append(("cache_control", automatic))
    elif automatic and lifetime(on_last) != lifetime(automatic):
        detail = "its lifetime differs from that of the last block's marker; make them the same"
        yield warning("cache-auto-ttl-clash", "cache_control", detail)
    for path, marker in dropwhile(lambda item: lifetime(item[1]) != "5m", markers):
        if lifetime(marker) == "1h":
            yield error("cache-ttl-order", path, "a 1h marker cannot follow a 5m one; lower it")


CHECKS = (carriers, count, lifetimes)
