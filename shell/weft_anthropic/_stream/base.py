"""What a stream knows of its reply, whether a model made it or a wrapper around one."""

import weakref
from collections import defaultdict
from collections.abc import Callable
from itertools import groupby
from typing import Any

from weft_anthropic._stream.arguments import PartialArguments
from weft_codec import (
    Decoder,
    Message,
    ModelFinish,
    ModelReasoningDelta,
    ModelTextDelta,
    ModelToolCallDelta,
    Part,
    PartialReply,
    ReasoningPart,
    StreamError,
    TextPart,
    ToolCallPart,
)
from weft_codec._for_shell import call_at, require

END: Any = object()
DELTAS = (ModelTextDelta, ModelToolCallDelta, ModelReasoningDelta)


class StreamBase:
    """How far a reply has come. A model's own stream asks its decoder; a wrapper's knows only the events."""

    def __init__(self) -> None:
        self._reply_decoder: Decoder | None = None
        self._deltas: list[ModelTextDelta | ModelReasoningDelta] = []
        self._fragments: defaultdict[int, list[str]] = defaultdict(list)
        self._arguments: defaultdict[object, PartialArguments] = defaultdict(PartialArguments)
        self._unrecorded: tuple[type, ...] = ()
        """The kinds of event of which nothing need be kept."""
        self._finish: ModelFinish | None = None
        self._error: Callable[[], Exception | None] = lambda: None
        self._has_failed = False
        self._failed_request_id: str | None = None
        self._started = self._closed = False
        self._stopped = False
        """Whether it was closed by another thread or task than its reader, who must then get an error."""

    @property
    def finish(self) -> ModelFinish:
        """The complete reply. Raises StreamError until there is one."""
        if self._finish is None:
            message = "The reply is not complete: the stream failed, was left early, or is still to be read"
            raise StreamError(message, partial=self.partial) from self._error()
        return self._finish

    @property
    def partial(self) -> PartialReply:
        """The reply so far, without its tool calls."""
        if self._reply_decoder is not None:
            return self._reply_decoder.partial
        if self._finish is not None:
            said = (part for part in self._finish.message.content if not isinstance(part, ToolCallPart))
            message = Message("assistant", said, fingerprint=self._finish.message.fingerprint, interrupted=True)
            return PartialReply(message, self._finish.usage)
        parts: list[Part] = []
        for (kind, _), deltas in groupby(self._deltas, lambda delta: (type(delta), delta.index)):
            text = "".join(delta.text for delta in deltas)
            parts.append(TextPart(text) if kind is ModelTextDelta else ReasoningPart(text))
        return PartialReply(Message("assistant", parts, interrupted=True))

    @property
    def request_id(self) -> str | None:
        """The id to quote to support, once the response has begun. A wrapper's stream learns it at its end."""
        source = self._reply_decoder or self._finish
        return source.request_id if source else self._failed_request_id

    def partial_args(self, index: int) -> dict[str, Any]:
        """The arguments so far of the call at `index`, for display only. Long ones can lag by a tenth."""
        require(index, "index", int)
        if self._reply_decoder is None:
            return self._arguments[index].read(self._fragments[index], has_ended=self._finish is not None)
        if (call := call_at(self._reply_decoder, index)) is None:
            return {}
        if not call.fragments:
            return call.part.args if isinstance(call.part, ToolCallPart) else {}
        return call.own_args(self._arguments[call].read(call.fragments, has_ended=call.ended))

    def _stop_error(self) -> StreamError:
        return StreamError("The stream was closed before its end", partial=self.partial, request_id=self.request_id)

    def _failed(self, error: Exception) -> Exception:
        """Holds it weakly. Its traceback leads back here, and that cycle would keep the request's body."""
        self._has_failed, self._failed_request_id = True, getattr(error, "request_id", None)
        # Python's own exceptions take no weak reference.
        self._error = weakref.ref(error) if hasattr(error, "__weakref__") else lambda: error
        return error

    def _settle(self, outcome: Any) -> Any:
        """What a read gives or raises. Only a finish, or the reader's own leaving, makes for a quiet end."""
        if self._stopped:
            raise self._failed(self._error() or self._stop_error())
        if outcome is END and self._finish is None and not self._closed:
            message, is_cut = "The stream ended without a finish", not self._has_failed
            raise self._failed(self._error() or StreamError(message, partial=self.partial, retryable=is_cut))
        if isinstance(outcome, ModelFinish):
            self._finish = outcome
        elif self._reply_decoder is None and isinstance(outcome, (ModelTextDelta, ModelReasoningDelta)):
            self._deltas.append(outcome)
        elif self._reply_decoder is None and isinstance(outcome, ModelToolCallDelta):
            self._fragments[outcome.index].append(outcome.args)
        return outcome
