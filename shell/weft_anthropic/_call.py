"""One call's clocks, and the error that each failure becomes. adr/0005 has the reasons."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic
from typing import Any

import anthropic
import httpx2

from weft_anthropic._errors import StreamDeadlineError, StreamIdleError
from weft_codec import ContextOverflowError, Decoder, Encoded, EncodeError, StreamError, decode_error
from weft_codec._for_shell import betas_of, join_betas

DRAIN = 0.25
"""How long the end of a body is awaited after the reply, so that the connection can be reused."""
CURRENT: ContextVar["Call"] = ContextVar("weft_anthropic.call")
"""The call that the SDK is working for."""
_FOREVER = 1e6
_MARGIN = 0.05


class OutOfTimeError(anthropic.AnthropicError):
    """Ends the SDK's work on a call. The SDK neither wraps nor retries an error of its own base class."""


class HaltError(anthropic.AnthropicError):
    """The same, for another reason, which is the message."""


async def working_for(call: "Call", method: Callable[..., Awaitable[Any]], *args: Any, **keywords: Any) -> Any:
    token = CURRENT.set(call)
    try:
        return await method(*args, **keywords)
    finally:
        CURRENT.reset(token)


def seconds(value: object, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        raise TypeError(f"{name}: must be a number of seconds, not {type(value).__name__}")
    if not value >= 0:
        raise EncodeError("must not be negative", path=name)
    return min(value, _FOREVER)


class Call:
    """Times are on the monotonic clock. The present silence began at `heard`."""

    def __init__(
        self, model: str, encoded: Encoded, idle_timeout: float, timeout: float | None, *, streams: bool
    ) -> None:
        self.model, self.encoded, self.decoder, self.streams = model, encoded, Decoder(encoded), streams
        self.heard = self._deadline = 0.0
        self.answered = self.is_late = False
        self.last_error: BaseException | None = None
        self.report: Callable[[Exception], None] = lambda error: None
        self._timeout = None if timeout is None else seconds(timeout, "timeout")
        self._idle = idle_timeout or _FOREVER
        self._request: httpx2.Request | None = None

    def start(self, client: Any) -> dict[str, Any]:
        """Start the clocks. Gives the keywords for the SDK, whose own timeouts only back ours up."""
        self.heard = monotonic()
        self._deadline = self.heard + (_FOREVER if self._timeout is None else self._timeout)
        self.listen()
        connect = min(self.left() + _MARGIN, httpx2.Timeout(client.timeout).connect or _FOREVER)
        timeout = httpx2.Timeout(self._idle + _MARGIN, connect=connect)
        headers = self.encoded.headers
        # A request's header replaces the client's, which may have come from ANTHROPIC_CUSTOM_HEADERS.
        if betas_of({}, headers):
            headers = join_betas(headers, betas_of({}, client.default_headers))
        if not self.streams:
            return {**self.encoded.count_kwargs(), "extra_headers": headers, "timeout": timeout}
        stub = {"model": self.model, "max_tokens": 1, "messages": [], "stream": True}
        return {**stub, "extra_headers": headers, "timeout": timeout}

    def listen(self) -> None:
        """A wait begins. The time before it was the consumer's, which counts only towards the deadline."""
        self.heard = monotonic()
        if self.heard >= self._deadline:
            raise self.timed_out()

    def left(self) -> float:
        return min(self._deadline, self.heard + self._idle) - monotonic()

    def finished(self) -> None:
        """The reply is complete, and the rest of its body gets only a short time."""
        self._deadline, self.report = min(monotonic() + DRAIN, self._deadline), lambda error: None

    def retrying(self, error: BaseException | None, sleep: float) -> None:
        if isinstance(error, anthropic.APIStatusError) or not isinstance(self.last_error, anthropic.APIStatusError):
            self.last_error = error
        if sleep + _MARGIN >= self.left():
            raise OutOfTimeError("The next attempt would come too late")

    def opened(self, response: httpx2.Response) -> None:
        self.decoder.read_headers(response.headers)
        self._request, self.last_error, self.heard = response.request, None, monotonic()

    def token_count(self, reply: object) -> int:
        """The SDK hands on whatever a 200 held, such as a proxy's page."""
        count = getattr(reply, "input_tokens", None)
        if not isinstance(count, int):
            raise StreamError("The reply holds no count of tokens")
        return count

    def timed_out(self) -> StreamError:
        facts: dict[str, Any] = {"partial": self.decoder.partial, "request_id": self.decoder.request_id}
        cause, after = self.last_error if self._request is None else anthropic.APITimeoutError(self._request), ""
        if isinstance(cause, anthropic.APIStatusError):
            status = decode_error(cause.status_code, cause.body, cause.response.headers)
            facts |= {"type": status.type, "request_id": status.request_id}
            after = f". The last answer was: {status}"
        error: StreamError
        if self._deadline <= self.heard + self._idle:
            message = f"The call could not end within timeout={self._timeout} seconds{after}"
            error = StreamDeadlineError(message, **facts)
        else:
            message = f"No reply could come within idle_timeout={self._idle} seconds{after}"
            error = StreamIdleError(message, retryable=True, **facts)
        error.__cause__, self.is_late = cause, True
        self.report(error)
        return error

    @contextmanager
    def failures(self) -> Iterator[None]:
        """Turns what the SDK raises into the errors of the manual."""
        try:
            yield
        except StreamError:
            raise
        except HaltError as error:
            raise StreamError(str(error), partial=self.decoder.partial, request_id=self.decoder.request_id) from None
        except Exception as error:
            began = self._request is not None
            if isinstance(error, OutOfTimeError) or (isinstance(error, anthropic.APITimeoutError) and self.left() <= 0):
                timeout = self.timed_out()
                raise timeout from timeout.__cause__
            if began or (self.answered and not self.streams and not isinstance(error, anthropic.AnthropicError)):
                raise self.decoder.fail(error) from error
            if isinstance(error, anthropic.APIStatusError):
                status = decode_error(error.status_code, error.body, error.response.headers)
                if isinstance(status, ContextOverflowError):
                    raise status from error
            raise
