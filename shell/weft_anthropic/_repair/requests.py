"""Carries one request of the SDK's through the codec's `Tries`."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import anthropic
import attrs

from weft_anthropic._repair import replies
from weft_anthropic._repair.reports import Outcome, Subject, record, tell
from weft_anthropic._sdk import OPAQUE_STREAMS, ClientHeaders, body_of, changed, http
from weft_codec import Note, decode_error
from weft_codec._for_repair import Alias, Left, Rejection, Settings, Tries, mend_batch, outgoing_of, read_rejection
from weft_codec._for_shell import Platform

CREATE, COUNT, BATCH = "/v1/messages", "/v1/messages/count_tokens", "/v1/messages/batches"

T = TypeVar("T")


@attrs.frozen
class Shared:
    """What all the requests of one `Repair` have in common."""

    settings: Settings
    on_notes: Callable[[tuple[Note, ...]], object] | None
    client_headers: ClientHeaders = attrs.Factory(ClientHeaders)


def route_of(request: anthropic.APIRequest) -> str:
    route, _, _ = request.url.partition("?")
    return route


class Sender:
    """Send `request()`, and give the outcome to one of the two `retries_` methods, until that says no."""

    def __init__(self, request: anthropic.APIRequest, client: object, shared: Shared) -> None:
        self._request, self._client, self._shared = request, client, shared
        self._body = body_of(request)
        self._own_answer: Any = None
        self._rejections: list[Subject] = []
        self._left: Left | None = None
        self._begin()

    def _begin(self) -> None:
        """No lesson is used until the client's headers are known, since each holds only under the same ones."""
        headers, self._knows_client = self._shared.client_headers.of(self._request, self._client)
        call, now = self._request.options.idempotency_key, time.monotonic()
        settings = attrs.evolve(self._shared.settings, opaque=OPAQUE_STREAMS if self._request.stream else ())
        self._tries = Tries(settings, self._body, headers, call, now, recalls=self._knows_client)

    @property
    def aliases(self) -> tuple[Alias, ...]:
        """Those that the reply is to be rid of."""
        return self._tries.sending.aliases if route_of(self._request) == CREATE else ()

    def request(self) -> anthropic.APIRequest:
        sending = self._tries.sending
        if sending.body is self._body and not sending.headers:
            return self._request
        return changed(self._request, sending.body, sending.headers)

    def retries_failure(self, error: Exception) -> bool:
        if (rejection := read_rejection(error)) is None:
            return self._interrupted()
        return self._rejected(rejection, None)

    def retries_response(self, response: Any) -> bool:
        answer, was_own = replies.http_of(response), self._tries.is_own
        is_news = answer is not None and was_own and not self._knows_client
        if answer is not None and is_news:
            self._shared.client_headers.learn(self._request, self._client, answer)
        if answer is None or answer.is_success:
            return self._passed()
        if (rejection := read_rejection(decode_error(answer.status_code, answer.content, answer.headers))) is None:
            return self._interrupted()
        if was_own:
            self._own_answer = response
        if is_news:
            self._begin()
        if is_news and not self._tries.is_own:
            self._note(rejection)
            return True
        return self._rejected(rejection, _platform(answer.request.url))

    def _note(self, rejection: Rejection) -> None:
        error = rejection.error
        self._rejections.append(Subject("a rejected request", self._body.get("model"), error.request_id, error.status))

    def _rejected(self, rejection: Rejection, platform: Platform | None) -> bool:
        self._note(rejection)
        self._left = self._tries.rejected(rejection, platform)
        if self._left:
            return self._end("left", self._left.why)
        if self._shared.settings.is_dry_run:
            tell(self._shared.on_notes, self._tries.sending.notes)
            return self._end("would-mend")
        return True

    def _interrupted(self) -> bool:
        self._tries.interrupted()
        return self._end("interrupted")

    def _passed(self) -> bool:
        self._tries.passed()
        rules = self._tries.sending.rules
        if rules and not self._rejections:
            record(Subject("a request", self._body.get("model")), "remembered", rules)
        tell(self._shared.on_notes, self._tries.sending.notes)
        return self._end("mended", "" if rules else "it passed when it was sent as the app made it")

    def _end(self, outcome: Outcome, reason: str = "") -> bool:
        """Each rejection gets its record only now, when it is known what came of it."""
        for subject in self._rejections:
            record(subject, outcome, self._tries.sending.rules, reason)
        return False

    def answer(self, response: T) -> T:
        """What the app gets."""
        if self._left and self._own_answer is not None and not self._left.must_be_seen:
            if self._own_answer is not response:
                # The SDK would retry a gateway's 5xx, and every mend with it.
                self._own_answer.http_response.headers["x-should-retry"] = "false"
            own: T = self._own_answer
            return own
        settings = self._shared.settings
        remember = settings.lessons.remember_thread if self._body.get("thread") else None
        if self._request.stream:
            replies.check_stream(response, self._body.get("model"), raises=not settings.is_dry_run)
            replies.restore_stream(response, self.aliases, remember)
        else:
            replies.restore_message(response, self.aliases, remember)
        return response


def mended_batch(request: anthropic.APIRequest, client: object, shared: Shared) -> anthropic.APIRequest:
    settings, body = shared.settings, body_of(request)
    headers, knows_client = shared.client_headers.of(request, client)
    # A beta of ours would push out those of a client whose headers are not known.
    may_add_betas = knows_client or "anthropic-beta" in headers
    skipped = settings.skipped if may_add_betas else settings.skipped | {"beta-missing"}
    mended = mend_batch(outgoing_of(body, headers, settings.platform or "anthropic"), skipped)
    if mended.notes and not request.retries_taken:
        record(Subject("a batch", None), "would-mend" if settings.is_dry_run else "mended", mended.rules)
        tell(shared.on_notes, mended.notes)
    if settings.is_dry_run or not (mended.notes or mended.headers):
        return request
    return changed(request, mended.body, mended.headers)


def _platform(url: http.URL) -> Platform:
    if "/model/" in url.path and url.path.endswith(("/invoke", "/invoke-with-response-stream", "/count-tokens")):
        return "bedrock"
    if url.path.endswith((":rawPredict", ":streamRawPredict")):
        return "vertex"
    return "bedrock-mantle" if url.host.startswith("bedrock-mantle.") else "anthropic"
