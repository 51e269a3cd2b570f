"""Checks of cache markers."""

from collections.abc import Iterator

from weft_codec._api.kinds import CONTAINERS, blocks_of, is_programmatic, lifetime, marker_fault
from weft_codec._api.limits import MAX_MARKERS
from weft_codec._json import as_text
from weft_codec._toolkit.lint.view import Finding, Spot, View, error, warning


def _marked(view: View) -> list[Spot]:
    return [spot for spot in (*view.tools, *view.spots) if spot.block.get("cache_control") is not None]


def carriers(view: View) -> Iterator[Finding]:
    programmatic = {as_text(spot.block.get("id")) for spot in view.spots if is_programmatic(spot.block)}
    for spot in _marked(view):
        if rule := marker_fault(spot.block, programmatic):
            yield error(rule, spot.path, "this cannot carry a cache marker; move it to an earlier block")
        elif spot.holder in CONTAINERS:
            yield warning("cache-inside-result", spot.path, "a marker here may be rejected; put it on the result")
    for path, message in view.messages:
        marked = any(block.get("cache_control") is not None for block in blocks_of(message.get("content")))
        if marked and message.get("clear_at") == "next_user_message":
            yield error("system-role-content", path, "a system message with clear_at cannot carry a cache marker")


def count_and_order(view: View) -> Iterator[Finding]:
    marked, automatic = _marked(view), view.body.get("cache_control")
    if len(marked) + (automatic is not None) > MAX_MARKERS:
        yield error("cache-too-many", marked[-1].path, f"a request may have {MAX_MARKERS} markers; drop the oldest")
    short = False
    for spot in marked:
        if short and lifetime(spot.block["cache_control"]) == "1h":
            yield error("cache-ttl-order", spot.path, "a 1h marker cannot follow a 5m one; lower it")
        short = short or lifetime(spot.block["cache_control"]) == "5m"
    last = [spot.block.get("cache_control") for turn in view.turns[-1:] for spot in turn.spots[-1:]]
    if automatic and any(last) and lifetime(last[0]) != lifetime(automatic):
        yield warning(
            "cache-auto-ttl-clash", "cache_control", "its lifetime differs from that of the last block's marker"
        )


CHECKS = (carriers, count_and_order)
