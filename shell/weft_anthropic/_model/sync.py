"""`Model`: opens the SDK's stream, and feeds it through the codec."""

import os
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import Any, Self

from weft_anthropic._model.base import ModelBase
from weft_anthropic._model.call import Call
from weft_anthropic._model.clients import Client
from weft_anthropic._model.pools import Readers, sync_pool
from weft_anthropic._model.sending import open_count, open_stream, token_count
from weft_anthropic._model.sync_reader import SyncReader
from weft_anthropic._stream.sync import ModelStream
from weft_codec import ModelEvent, ModelFinish, ModelRequest


class Model(ModelBase[Client]):
    """A Claude model and its options. Immutable, and safe to share between threads. Building one does no IO."""

    __slots__ = ()
    _client_types = Client

    def stream(self, request: ModelRequest, *, timeout: float | None = None) -> ModelStream:
        """The reply's events, as they come. `timeout` is the hard limit, in seconds, on the whole call."""
        call = self._call(request, timeout, streams=True)
        return ModelStream._of_call(self._decoded_events(call), call.decoder, call.abandon)

    def generate(self, request: ModelRequest, *, timeout: float | None = None) -> ModelFinish:
        """The complete reply."""
        with self.stream(request, timeout=timeout) as stream:
            for _ in stream:
                pass
        return stream.finish

    def count_tokens(self, request: ModelRequest, *, timeout: float | None = None) -> int:
        """The API's count of the input tokens in what `stream` would send."""
        call = self._call(request, timeout, streams=False)
        with call.failures(), closing(self._reader(call, _count)) as replies:
            [reply] = replies
        return token_count(reply)

    def close(self) -> None:
        """Stop the model's calls and release its connections. A later call opens new ones. A client stays open."""
        self._conversations.clear()
        if readers := self._pools.pop(os.getpid(), None):
            readers.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def _decoded_events(self, call: Call) -> Iterator[ModelEvent | None]:
        """The first is None, and says that the response has begun."""
        with call.failures(), closing(self._reader(call, _stream)) as events:
            yield next(events)
            for event in events:
                decoded = call.decoder.feed(event)
                if decoded and isinstance(decoded[-1], ModelFinish):
                    events.drain()
                    break
                yield from decoded
            else:
                decoded = call.decoder.end()
        yield from decoded

    def _reader(self, call: Call, work: Callable[[Any, Call], Generator[object]]) -> SyncReader:
        """Starts the call's clocks."""
        keywords = self._credentials.read() if self._injected is None else {}
        if (readers := self._pools.get(os.getpid())) is None:
            pool = sync_pool(keywords) if self._injected is None else None
            readers = self._pools.setdefault(os.getpid(), Readers(pool))
        client = readers.pool.client(keywords) if readers.pool else self._injected
        call.start()
        reader = SyncReader(call, work(client, call), readers.discard)
        readers.add(reader)
        return reader


def _stream(client: Any, call: Call) -> Generator[object]:
    with closing(open_stream(client, call)) as stream:
        call.opened(stream)
        yield None
        yield from stream


def _count(client: Any, call: Call) -> Generator[object]:
    with open_count(client, call) as response:
        yield response.parse()
