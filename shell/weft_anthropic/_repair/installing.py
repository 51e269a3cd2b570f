"""Wraps the SDK's public constructors, as instrumentation libraries do, for frameworks that build their own clients."""

import functools
from collections.abc import Callable
from typing import Any
from weakref import WeakSet

import anthropic

from weft_anthropic._sdk import ModelMiddleware, client_classes

_installed: list[anthropic.Middleware] = []
"""The last is the one that new clients get."""
_wrappers: WeakSet[Callable[..., None]] = WeakSet()


def install(repair: anthropic.Middleware) -> None:
    _installed[:] = [*(other for other in _installed if other is not repair), repair]
    for kind in client_classes():
        # Another library's patch may hide ours, or its undoing may have removed ours. A second wrapper adds nothing.
        if not _is_ours(kind.__init__):
            kind.__init__ = _adding_repair(kind.__init__)


def uninstall(repair: anthropic.Middleware) -> None:
    _installed[:] = [other for other in _installed if other is not repair]
    if _installed:
        return
    for kind in client_classes():
        # If another library has wrapped ours since, ours must stay. It then adds nothing.
        if _is_ours(kind.__init__):
            kind.__init__ = kind.__init__.__wrapped__


def _is_ours(constructor: object) -> bool:
    """By identity, since another library's proxy may equal what it wraps."""
    return any(constructor is wrapper for wrapper in _wrappers)


def _adding_repair(construct: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(construct)
    def wrapper(client: object, *args: Any, **keywords: Any) -> None:
        if _installed:
            keywords["middleware"] = _with_repair(list(keywords.get("middleware") or ()), _installed[-1])
        construct(client, *args, **keywords)

    _wrappers.add(wrapper)
    return wrapper


def _with_repair(middleware: list[Any], newest: anthropic.Middleware) -> list[Any]:
    """A copy of a client comes here with its original's middleware. A model's client does its own repairs."""
    installed = [entry for entry in middleware if entry in _installed]
    others = [entry for entry in middleware if entry not in installed]
    if any(isinstance(entry, (type(newest), ModelMiddleware)) for entry in others):
        return others
    return [*others, installed[-1] if installed else newest]
