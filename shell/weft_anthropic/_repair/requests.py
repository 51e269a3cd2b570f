"""Carries one request of the SDK's through the codec's `Tries`."""

import copy
import logging
import time
from collections.abc import Callable
from typing import Any, TypeVar

import anthropic
import httpx2

from weft_anthropic._repair import replies
from weft_codec import Note, decode_error
from weft_codec._for_repair import (
    Alias,
    Left,
    Mended,
    Rejection,
    Settings,
    Tries,
    mend_batch,
    outgoing_of,
    read_rejection,
)
from weft_codec._for_shell import Platform

CREATE, COUNT, BATCH = "/v1/messages", "/v1/messages/count_tokens", "/v1/messages/batches"

T = TypeVar("T")
_log = logging.getLogger("weft_anthropic")


def route_of(request: anthropic.APIRequest) -> str:
    route, _, _ = request.url.partition("?")
    return route


class Sender:
    """Send `request()`, and give the outcome to one of the two `retries_` methods, until that says no."""

    def __init__(
        self,
        request: anthropic.APIRequest,
        settings: Settings,
        report: Callable[[tuple[Note, ...]], None],
    ) -> None:
        self._request, self._lessons, self._report, self._dry_run = (
            request,
            settings.lessons,
            report,
            settings.is_dry_run,
        )
        body: Any = request.json
        self._is_on_thread = bool(body.get("thread"))
        self._tries = Tries(settings, body, _headers(request), request.options.idempotency_key, time.monotonic())
        self._own_answer: Any = None
        self._left: Left | None = None

    @property
    def aliases(self) -> tuple[Alias, ...]:
        """Those that the reply is to be rid of."""
        return self._tries.sending.aliases if route_of(self._request) == CREATE else ()

    def request(self) -> anthropic.APIRequest:
        return _changed(self._request, self._tries.sending)

    def retries_failure(self, error: Exception) -> bool:
        if (rejection := read_rejection(error)) is None:
            self._tries.interrupted()
            return False
        return self._rejected(rejection, None)

    def retries_response(self, response: Any) -> bool:
        if not replies.is_failure(response):
            self._tries.passed()
            self._report(self._tries.sending.notes)
            return False
        http: httpx2.Response = response.http_response
        if (rejection := read_rejection(decode_error(http.status_code, http.content))) is None:
            self._tries.interrupted()
            return False
        if self._tries.is_own:
            self._own_answer = response
        return self._rejected(rejection, _platform(http.request.url))

    def _rejected(self, rejection: Rejection, platform: Platform | None) -> bool:
        self._left = self._tries.rejected(rejection, platform)
        if self._left is None and self._dry_run:
            self._report(self._tries.sending.notes)
            return False
        return self._left is None

    def answer(self, response: T) -> T:
        """What the app gets."""
        if self._left and self._own_answer is not None and not self._left.must_be_seen:
            if self._own_answer is not response:
                # The SDK would retry a gateway's 5xx, and every mend with it.
                self._own_answer.http_response.headers["x-should-retry"] = "false"
            own: T = self._own_answer
            return own
        remember = self._lessons.remember_thread if self._is_on_thread else None
        if self._request.stream:
            replies.check_stream(response, raises=not self._dry_run)
            replies.restore_stream(response, self.aliases, remember)
        else:
            replies.restore_message(response, self.aliases, remember)
        return response


def mended_batch(request: anthropic.APIRequest, settings: Settings) -> tuple[anthropic.APIRequest, tuple[Note, ...]]:
    body: Any = request.json
    mended = mend_batch(outgoing_of(body, _headers(request), settings.platform or "anthropic"), settings.skipped)
    return _changed(request, mended), mended.notes


def _headers(request: anthropic.APIRequest) -> dict[str, str]:
    return {name: value for name, value in request.headers.items() if isinstance(value, str)}


def _changed(request: anthropic.APIRequest, mended: Mended) -> anthropic.APIRequest:
    if mended.body is request.json and not mended.headers:
        return request
    # `copy` would first copy the old body, all the way down. The method is `copy` in pydantic 1.
    shallow, options = copy.copy(request), request.options
    shallow.options = (getattr(options, "model_copy", None) or options.copy)(update={"json_data": None})
    return shallow.copy(body=mended.body, headers={**request.headers, **mended.headers})


def _platform(url: httpx2.URL) -> Platform:
    if "/model/" in url.path and url.path.endswith(("/invoke", "/invoke-with-response-stream", "/count-tokens")):
        return "bedrock"
    if url.path.endswith((":rawPredict", ":streamRawPredict")):
        return "vertex"
    return "bedrock-mantle" if url.host.startswith("bedrock-mantle.") else "anthropic"
