"""One call's clocks and errors, shared by the two loops. adr/0005 has the reasons."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic
from typing import Any

import anthropic
import httpx2

from weft_anthropic._errors import StreamDeadlineError, StreamIdleError
from weft_anthropic._retries import retryable
from weft_anthropic._watchdog import Watchdog
from weft_codec import ContextOverflowError, Decoder, Encoded, EncodeError, StreamError, decode_error

DRAIN = 0.25
"""How long the end of a body is awaited after the reply, so that the connection can be reused."""
_FOREVER = 1e6
_TICK = 0.02
"""How early a timer may fire: an event loop rounds to its clock's resolution, which is 16 ms on Windows."""
_BULK = ("messages", "system", "tools")


def seconds(value: object, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        raise TypeError(f"{name}: must be a number of seconds, not {type(value).__name__}")
    if not value >= 0:
        raise EncodeError("must not be negative", path=name)
    return min(value, _FOREVER)


def token_count(reply: object) -> int:
    """The SDK hands on whatever a 200 held, such as a proxy's page."""
    count = getattr(reply, "input_tokens", None)
    if not isinstance(count, int):
        raise StreamError("The reply holds no count of tokens")
    return count


class Call:
    """The times are on the monotonic clock, and are set by `opening`."""

    deadline: float
    first_gap_ends: float
    _client: Any

    def __init__(self, encoded: Encoded, idle_timeout: float, timeout: float | None) -> None:
        self.encoded = encoded
        self.decoder = Decoder(encoded)
        self.timeout = None if timeout is None else seconds(timeout, "timeout")
        self._idle = idle_timeout or _FOREVER
        self._body: dict[str, Any] | None = None
        self._last_error: anthropic.APIError | None = None

    def stream_kwargs(self, client: Any) -> dict[str, Any]:
        """The bulk of the body is put in by `attempt`, after the SDK has copied and walked the rest in Python."""
        body = self.encoded.body
        self._body = {**body, "stream": True}
        traced = client.open_telemetry["traces"]["content_mode"] == "content"
        return {
            "model": body["model"],
            "max_tokens": body["max_tokens"],
            "messages": [],
            "stream": True,
            "extra_body": {key: value for key, value in body.items() if traced or key not in _BULK},
            "extra_headers": self.encoded.headers,
        }

    @contextmanager
    def opening(self, client: Any) -> Iterator[float]:
        """Start the clocks, around the SDK's attempts. Yields the seconds that the first gap may take."""
        self._client = client
        self.deadline = monotonic() + (_FOREVER if self.timeout is None else self.timeout)
        self.first_gap_ends = min(self.deadline, monotonic() + self._idle)
        token = _CURRENT.set(self)
        try:
            yield self.first_gap_ends - monotonic()
        except TimeoutError:
            raise self.timed_out(deadline=self.first_gap_ends == self.deadline) from self._last_error
        except anthropic.APIStatusError as error:
            classified = decode_error(error.status_code, error.body, error.response.headers)
            if isinstance(classified, ContextOverflowError):
                raise classified from error
            raise
        finally:
            _CURRENT.reset(token)

    def attempt(self, request: anthropic.APIRequest) -> anthropic.APIRequest:
        left = self.first_gap_ends - monotonic()
        if left <= 0:
            raise TimeoutError
        connect = min(left, httpx2.Timeout(self._client.timeout).connect or left)
        return request.copy(body=self._body or request.json, timeout=httpx2.Timeout(left, connect=connect))

    def attempt_failed(self, request: anthropic.APIRequest, failure: anthropic.APIError | httpx2.Response) -> None:
        """Give up now if the SDK's sleep, which nothing can interrupt, would outlast the first gap."""
        error = (
            self._client._make_status_error_from_response(failure) if isinstance(failure, httpx2.Response) else failure
        )
        if isinstance(error, anthropic.APIStatusError) or not isinstance(self._last_error, anthropic.APIStatusError):
            self._last_error = error
        retries = request.retries_taken < self._client.max_retries and retryable(error)
        sleep = self._sleep(error, request.retries_taken) if retries else 0
        if (retries or isinstance(error, anthropic.APITimeoutError)) and monotonic() + sleep >= self.first_gap_ends:
            # With a cause, the SDK would retry it.
            raise TimeoutError from None

    def _sleep(self, error: anthropic.APIError, retries_taken: int) -> float:
        """The longest that the SDK may sleep before its next attempt."""
        headers = error.response.headers if isinstance(error, anthropic.APIStatusError) else None
        asked = self._client._parse_retry_after_header(headers) or 0
        return float(asked if asked > 0 else 0.5 * 2 ** min(retries_taken, 4))

    def opened(self, response: httpx2.Response) -> None:
        self.decoder.request_id = response.headers.get("request-id") or response.headers.get("x-amzn-requestid")
        # The transport reads this when the body is first read. It times each read, so a ping is a sign of life.
        response.request.extensions["timeout"]["read"] = max(min(self._idle, self.deadline - monotonic()), 0) + _TICK

    def drain_ends(self) -> float:
        return min(monotonic() + DRAIN, self.deadline)

    def check_deadline(self) -> None:
        if monotonic() >= self.deadline:
            raise self.timed_out(deadline=True)

    def broken(self, cause: Exception) -> StreamError:
        """The error for a failure after the response began."""
        past_deadline = monotonic() + _TICK >= self.deadline
        if not past_deadline and not isinstance(cause, anthropic.APITimeoutError):
            return self.decoder.fail(cause)
        return self.timed_out(deadline=past_deadline)

    def timed_out(self, *, deadline: bool) -> StreamError:
        facts: dict[str, Any] = {"partial": self.decoder.partial, "request_id": self.decoder.request_id}
        if deadline:
            return StreamDeadlineError(f"The call could not end within timeout={self.timeout} seconds", **facts)
        return StreamIdleError(f"No reply could come within idle_timeout={self._idle} seconds", retryable=True, **facts)


_CURRENT: ContextVar[Call] = ContextVar("weft_anthropic.call")


class Attempts(anthropic.Middleware):
    """Runs inside the SDK's retry loop, and holds each attempt to the time that the current call has left."""

    def handle(self, request: anthropic.APIRequest, call_next: anthropic.CallNext) -> anthropic.APIResponse[Any]:
        call = _CURRENT.get()
        try:
            response = call_next(call.attempt(request))
        except anthropic.APIError as error:
            call.attempt_failed(request, error)
            raise
        if not response.http_response.is_success:
            with Watchdog(response.http_response, call.first_gap_ends):
                response.http_response.read()
            call.attempt_failed(request, response.http_response)
        return response

    async def handle_async(
        self, request: anthropic.APIRequest, call_next: anthropic.AsyncCallNext
    ) -> anthropic.AsyncAPIResponse[Any]:
        call = _CURRENT.get()
        try:
            response = await call_next(call.attempt(request))
        except anthropic.APIError as error:
            call.attempt_failed(request, error)
            raise
        if not response.http_response.is_success:
            await response.http_response.aread()
            call.attempt_failed(request, response.http_response)
        return response
