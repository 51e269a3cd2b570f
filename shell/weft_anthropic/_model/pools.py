"""The connections of a model, and the calls that are using them."""

import os
import weakref
from typing import Any

import anthropic

from weft_anthropic._model.call import Call
from weft_anthropic._model.clients import adapted
from weft_anthropic._model.sync_reader import SyncReader
from weft_anthropic._model.waits import watch_new_connections


class Pool:
    """One process's set of connections, which outlives a change of key or URL."""

    def __init__(self, owner: Any, keywords: dict[str, Any]) -> None:
        self.owner = owner
        self._latest = (keywords, adapted(owner))
        _POOLS.add(self)

    def client(self, keywords: dict[str, Any]) -> Any:
        made_with, client = self._latest
        if made_with != keywords:
            client = adapted(self.owner.copy(**keywords))
            self._latest = (keywords, client)
        return client


class AsyncPool(Pool):
    def __init__(self, keywords: dict[str, Any]) -> None:
        super().__init__(anthropic.AsyncAnthropic(**keywords), keywords)
        self.calls: weakref.WeakSet[Call] = weakref.WeakSet()
        """Closing the pool must end these with an error that is not retried."""


def sync_pool(keywords: dict[str, Any]) -> Pool:
    http_client = anthropic.DefaultHttpxClient(event_hooks={"request": [watch_new_connections]})
    pool = Pool(anthropic.Anthropic(**keywords, http_client=http_client), keywords)
    # Not at exit, when a daemon thread may still be reading.
    weakref.finalize(pool, http_client.close).atexit = False
    return pool


class Readers:
    """A model's sync calls in one process, up to its next `close`. The last to end closes the pool, if it has one.

    Each side writes before it reads what the other wrote, so there is no lock for a signal handler to run into.
    """

    def __init__(self, pool: Pool | None) -> None:
        self.pool = pool
        self._open: set[SyncReader] = set()
        self._is_closed = False

    def add(self, reader: SyncReader) -> None:
        self._open.add(reader)
        if self._is_closed:
            reader.stop()

    def discard(self, reader: SyncReader) -> None:
        self._open.discard(reader)
        self._close_if_unused()

    def close(self) -> None:
        self._is_closed = True
        for reader in list(self._open):
            reader.stop()
        self._close_if_unused()

    def _close_if_unused(self) -> None:
        if self._is_closed and self.pool and not self._open:
            self.pool.owner.close()


# A pool closes its connections when it is collected, so a forked child keeps its parent's pools for good.
_POOLS: weakref.WeakSet[Pool] = weakref.WeakSet()
_INHERITED: list[Pool] = []
if hasattr(os, "register_at_fork"):  # pragma: no branch
    os.register_at_fork(after_in_child=lambda: _INHERITED.extend(_POOLS))
