"""The synchronous loop."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from typing import Any, Self

import anthropic

from weft_anthropic import _sdk
from weft_anthropic._base import ModelBase
from weft_anthropic._call import CURRENT, Call
from weft_anthropic._clients import Client, Pool
from weft_anthropic._line import LINE, Line
from weft_anthropic._streams import ModelStream
from weft_codec import ModelEvent, ModelFinish, ModelRequest


class Model(ModelBase[Client]):
    """A Claude model and its options. Immutable, and safe to share between threads. Building one does no IO."""

    __slots__ = ()
    _client_types = Client

    def stream(self, request: ModelRequest, *, timeout: float | None = None) -> ModelStream:
        """The reply's events, as they come. `timeout` is the hard limit, in seconds, on the whole call."""
        line = Line(call := self._call(request, timeout, streams=True))
        return ModelStream._of_call(self._events(call, line), call.decoder, line.cut)

    def generate(self, request: ModelRequest, *, timeout: float | None = None) -> ModelFinish:
        """The complete reply."""
        with self.stream(request, timeout=timeout) as stream:
            for _ in stream:
                pass
        return stream.finish

    def count_tokens(self, request: ModelRequest, *, timeout: float | None = None) -> int:
        """The API's count of the input tokens in what `stream` would send."""
        line = Line(call := self._call(request, timeout, streams=False))
        with self._client(line) as client, call.failures():
            return call.token_count(copy_context().run(_sent, line, client.messages.count_tokens, call.start(client)))

    def close(self) -> None:
        """Release the model's connections; a later call opens new ones. An injected client stays open."""
        if pool := self._pools.pop(os.getpid(), None):
            for line in list(pool.lines):
                line.cut()
            pool.owner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    @contextmanager
    def _client(self, line: Line) -> Iterator[Any]:
        client, lines = self._injected, set()
        if client is None:
            keywords, pid = self._credentials.read(), os.getpid()
            pool = self._pools.get(pid) or self._pools.setdefault(pid, Pool(anthropic.Anthropic, keywords))
            client, lines = pool.client(keywords), pool.lines
        try:
            lines.add(line)
            yield client
        finally:
            lines.discard(line)

    def _events(self, call: Call, line: Line) -> Iterator[ModelEvent | None]:
        with (
            self._client(line) as client,
            call.failures(),
            copy_context().run(_sent, line, client.messages.create, call.start(client)) as stream,
        ):
            call.opened(stream.response)
            events = _sdk.events(stream, call)
            yield None
            call.listen()
            for event in events:
                decoded = call.decoder.feed(event)
                if decoded and isinstance(decoded[-1], ModelFinish):
                    call.finished()
                    # A failure here costs only the connection.
                    with suppress(Exception):
                        for _ in events:
                            call.listen()
                    break
                yield from decoded
                call.listen()
            else:
                decoded = call.decoder.end()
        yield from decoded


def _sent(line: Line, method: Callable[..., Any], keywords: dict[str, Any]) -> Any:
    CURRENT.set(line.call)
    LINE.set(line)
    return method(**keywords)
