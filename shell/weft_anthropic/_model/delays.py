"""The waits between the SDK's attempts."""

import random
import time
from typing import Any

import anthropic
import httpx2

from weft_anthropic._bodies import replace_body
from weft_anthropic._model.call import GLANCE, MARGIN, Call, OutOfTimeError, current_call
from weft_anthropic._retries import retry_after_of
from weft_anthropic._sdk import ModelMiddleware
from weft_codec import decode_error

_JITTER = 0.25


def shortest_delay(response: httpx2.Response | None, retries_taken: int, *, jitter: float = _JITTER) -> float:
    """The least that the SDK would sleep. Its own backoff doubles from half a second, less some jitter."""
    if response is not None and response.headers.get("retry-after") == "inf":
        # The SDK reads this as a number, and `retry_after` gives only finite ones.
        return float("inf")
    asked = None if response is None else retry_after_of(response)
    return asked or (1 - jitter) * min(0.5 * 2.0 ** min(retries_taken, 4), 8)


class Delays(ModelMiddleware):
    """Sleeps in the place of a sync client, whose own sleep nothing could end.

    It is the outermost middleware, so the caller's own see each answer at once and as it came.
    """

    def __init__(self, max_retries: int) -> None:
        self._max_retries = max_retries

    def handle(self, request: anthropic.APIRequest, call_next: anthropic.CallNext) -> Any:
        if request.retries_taken >= self._max_retries:
            return call_next(request)
        try:
            response = call_next(request)
        except anthropic.APIConnectionError:
            if shortest_delay(None, request.retries_taken, jitter=0) >= current_call().left():
                raise OutOfTimeError from None
            raise
        if isinstance(response, anthropic.APIResponse) and _is_retried(response.http_response):
            response.close()
            delay = shortest_delay(response.http_response, request.retries_taken, jitter=_JITTER * random.random())
            _sleep(delay, current_call())
            # On a copy, since a later timeout may name this answer and the wait that it asked for.
            replace_body(response, content=b"").headers["retry-after-ms"] = "1"
        return response


def _is_retried(response: httpx2.Response) -> bool:
    return not response.is_success and decode_error(response.status_code, None, response.headers).retryable


def _sleep(seconds: float, call: Call) -> None:
    until = time.monotonic() + min(seconds, call.left() + MARGIN)
    while (rest := until - time.monotonic()) > 0:
        call.look()
        time.sleep(min(rest, GLANCE))
