"""The synchronous loop."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from time import monotonic
from typing import Any, Self

import anthropic

from weft_anthropic._base import ModelBase
from weft_anthropic._call import Call, token_count
from weft_anthropic._clients import Client, Pool
from weft_anthropic._streams import ModelStream
from weft_anthropic._watchdog import Watchdog
from weft_codec import ModelEvent, ModelFinish, ModelRequest, StreamError


class Model(ModelBase[Client]):
    """A Claude model and its options. Immutable, and safe to share between threads. Building one does no IO."""

    __slots__ = ()
    _client_types = Client

    def stream(self, request: ModelRequest, *, timeout: float | None = None) -> ModelStream:
        """The reply's events, as they come. `timeout` is the hard limit, in seconds, on the whole call."""
        call = self._call(request, timeout)
        return ModelStream._of_call(self._events(call), call.decoder)

    def generate(self, request: ModelRequest, *, timeout: float | None = None) -> ModelFinish:
        """The complete reply."""
        with self.stream(request, timeout=timeout) as stream:
            for _ in stream:
                pass
        return stream.finish

    def count_tokens(self, request: ModelRequest, *, timeout: float | None = None) -> int:
        """The API's count of the input tokens in what `stream` would send."""
        call, client = self._call(request, timeout), self._client()
        with call.opening(client):
            return token_count(client.messages.count_tokens(**call.encoded.count_kwargs()))

    def close(self) -> None:
        """Release the model's connections; a later call opens new ones. An injected client stays open."""
        if pool := self._pools.pop(None, None):
            pool.owner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def _client(self) -> Any:
        if self._injected is not None:
            return self._injected
        keywords = self._credentials.read()
        with self._lock:
            pool = self._pools[None] = self._pools.get(None) or Pool(anthropic.Anthropic, keywords)
        return pool.client(keywords)

    def _events(self, call: Call) -> Iterator[ModelEvent | None]:
        client = self._client()
        with ExitStack() as stack:
            with call.opening(client):
                raw = stack.enter_context(client.messages.with_streaming_response.create(**call.stream_kwargs(client)))
            call.opened(raw.http_response)
            watchdog = stack.enter_context(Watchdog(raw.http_response, None if call.timeout is None else call.deadline))
            events = iter(raw.parse(to=anthropic.Stream[object]))
            yield None
            try:
                for event in events:
                    call.check_deadline()
                    decoded = call.decoder.feed(event)
                    if decoded and isinstance(decoded[-1], ModelFinish):
                        _drain(events, watchdog, call.drain_ends())
                        break
                    yield from decoded
                else:
                    call.check_deadline()
                    decoded = call.decoder.end()
            except StreamError:
                raise
            except Exception as error:
                raise call.broken(error) from error
        yield from decoded


def _drain(events: Iterator[object], watchdog: Watchdog, give_up: float) -> None:
    # Without a socket to cut, nothing could end the wait.
    if not watchdog.cut_at(give_up):
        return
    # The reply is complete, so a failure here costs only the connection.
    with suppress(Exception):
        # A socket that was cut still hands over what it had buffered.
        while monotonic() < give_up:
            next(events)
