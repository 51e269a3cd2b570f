"""What a caller iterates, whether a model made it or a wrapper around one."""

from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator
from itertools import groupby
from typing import Protocol, Self, cast, runtime_checkable

from weft_codec import (
    Decoder,
    ModelEvent,
    ModelFinish,
    ModelReasoningDelta,
    ModelRequest,
    ModelTextDelta,
    Part,
    PartialReply,
    ReasoningPart,
    StreamError,
    TextPart,
    ToolCallPart,
    assistant,
)


class _Progress:
    """How far a reply has come. A model's own stream asks its decoder; a wrapper's knows only the events."""

    def __init__(self) -> None:
        self._decoder: Decoder | None = None
        self._deltas: list[ModelTextDelta | ModelReasoningDelta] = []
        self._finish: ModelFinish | None = None
        self._error: Exception | None = None
        self._started = self._closed = False

    @property
    def finish(self) -> ModelFinish:
        """The complete reply. Raises StreamError until there is one."""
        if self._finish is None:
            message = "The reply is not complete: the stream failed, was left early, or is still to be read"
            raise StreamError(message, partial=self.partial) from self._error
        return self._finish

    @property
    def partial(self) -> PartialReply:
        """The reply so far, without its tool calls."""
        if self._decoder is not None:
            return self._decoder.partial
        if self._finish is not None:
            said = (part for part in self._finish.message.content if not isinstance(part, ToolCallPart))
            return PartialReply(assistant(*said), self._finish.usage)
        parts: list[Part] = []
        for (kind, _), deltas in groupby(self._deltas, lambda delta: (type(delta), delta.index)):
            text = "".join(delta.text for delta in deltas)
            parts.append(TextPart(text) if kind is ModelTextDelta else ReasoningPart(text))
        return PartialReply(assistant(*parts))

    def _record(self, event: ModelEvent) -> ModelEvent:
        if isinstance(event, ModelFinish):
            self._finish = event
        elif self._decoder is None and isinstance(event, (ModelTextDelta, ModelReasoningDelta)):
            self._deltas.append(event)
        return event

    def _check_end(self) -> None:
        """The events have run out. Only a finish, or the caller's own leaving, makes that a quiet end."""
        if self._finish is None and not self._closed:
            raise self._error or StreamError("The stream ended without a finish", partial=self.partial, retryable=True)


class ModelStream(_Progress):
    """The events of one reply. A wrapper builds one over its own generator, which is closed with the stream."""

    def __init__(self, events: Iterable[ModelEvent]) -> None:
        super().__init__()
        self._events: Iterator[ModelEvent | None] = iter(events)

    @classmethod
    def _of_call(cls, events: Iterator[ModelEvent | None], decoder: Decoder) -> Self:
        """The first of `events` is None, and says that the response has begun."""
        stream = cls(())
        stream._events, stream._decoder = events, decoder
        return stream

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> ModelEvent:
        self._started = True
        try:
            for event in self._events:
                if event is not None:
                    return self._record(event)
        except Exception as error:
            self._error = error
            raise
        self._check_end()
        raise StopIteration

    def __enter__(self) -> Self:
        if self._decoder is not None and not self._started:
            self._started = True
            try:
                next(self._events, None)
            except Exception as error:
                self._error = error
                raise
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop reading and release the response."""
        events, self._events, self._closed = self._events, iter(()), True
        if hasattr(events, "close"):
            events.close()


class AsyncModelStream(_Progress):
    """`ModelStream` for `async with` and `async for`."""

    def __init__(self, events: AsyncIterable[ModelEvent]) -> None:
        super().__init__()
        self._events: AsyncIterator[ModelEvent | None] = aiter(events)

    @classmethod
    def _of_call(cls, events: AsyncIterator[ModelEvent | None], decoder: Decoder) -> Self:
        stream = cls(cast(AsyncIterator[ModelEvent], events))
        stream._decoder = decoder
        return stream

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> ModelEvent:
        self._started = True
        if self._closed:
            raise StopAsyncIteration
        try:
            async for event in self._events:
                if event is not None:
                    return self._record(event)
        except Exception as error:
            self._error = error
            raise
        self._check_end()
        raise StopAsyncIteration

    async def __aenter__(self) -> Self:
        if self._decoder is not None and not self._started:
            self._started = True
            try:
                await anext(self._events, None)
            except Exception as error:
                self._error = error
                raise
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Stop reading and release the response."""
        self._closed = True
        if isinstance(self._events, AsyncModelStream):
            await self._events.close()
        elif hasattr(self._events, "aclose"):
            await self._events.aclose()


@runtime_checkable
class ModelLike(Protocol):
    """What agent code should ask for, so that a retrying, logging or fake model can stand in."""

    @property
    def name(self) -> str: ...

    def stream(self, request: ModelRequest, *, timeout: float | None = None) -> ModelStream: ...


@runtime_checkable
class AsyncModelLike(Protocol):
    """`ModelLike` for async code. `stream` is never awaited."""

    @property
    def name(self) -> str: ...

    def stream(self, request: ModelRequest, *, timeout: float | None = None) -> AsyncModelStream: ...
