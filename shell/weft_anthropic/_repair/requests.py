"""Carries one request of the SDK's through the codec's `Tries`."""

import time
from typing import Any, TypeVar, cast

import anthropic
import attrs

from weft_anthropic._repair import replies
from weft_anthropic._repair.reports import OnNotes, Outcome, Subject, record, tell
from weft_anthropic._sdk import DEFAULT_API_VERSION, OPAQUE_STREAMS, SHOWS_CLIENT_HEADERS, body_of, changed, http
from weft_codec import decode_error
from weft_codec._for_repair import STREAM_CUT, Alias, Endpoint, Memory, Rejection, Tries, read_rejection, repair_batch
from weft_codec._for_shell import Platform

CREATE, COUNT, BATCH = "/v1/messages", "/v1/messages/count_tokens", "/v1/messages/batches"
_API_HEADERS = ("anthropic-version", "anthropic-beta")

T = TypeVar("T")


@attrs.frozen
class Settings:
    platform: Platform | None
    skipped: frozenset[str]
    is_dry_run: bool
    on_notes: OnNotes | None


def route_of(request: anthropic.APIRequest) -> str:
    route, _, _ = request.url.partition("?")
    return route


class Sender:
    """Send `request()`, and give the outcome to one of the two `retries_` methods, until that says no."""

    def __init__(self, request: anthropic.APIRequest, settings: Settings, memory: Memory) -> None:
        self._request, self._settings, self._memory = request, settings, memory
        self._body, self._is_count = body_of(request), route_of(request) == COUNT
        self._tries = Tries(
            self._body,
            memory,
            time.monotonic(),
            skipped=settings.skipped,
            is_count=self._is_count,
            is_dry_run=settings.is_dry_run,
        )
        if request.retries_taken:
            self._tries.resume(request.options.idempotency_key)
        self._apps_error: Any = None
        """The newest rejected response that no change of ours brought on."""

    @property
    def aliases(self) -> tuple[Alias, ...]:
        """The tool renamings to undo in the reply."""
        return () if self._is_count else self._tries.sending.aliases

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
        answer = replies.http_of(response)
        if answer is None or answer.is_success:
            return self._passed(answer)
        if (rejection := read_rejection(decode_error(answer.status_code, answer.content, answer.headers))) is None:
            return self._interrupted()
        retries = self._rejected(rejection, answer.request)
        if self._apps_error is None or not self._tries.caused_error:
            self._apps_error = response
        return retries

    def _rejected(self, rejection: Rejection, sent: http.Request | None) -> bool:
        endpoint = self._endpoint(sent)
        if give_up := self._tries.rejected(rejection, endpoint, _credential(sent, endpoint.platform)):
            return self._end("left", give_up.reason)
        if self._settings.is_dry_run:
            tell(self._settings.on_notes, self._tries.sending.notes)
            return self._end("would-mend")
        return True

    def _endpoint(self, sent: http.Request | None) -> Endpoint:
        if self._tries.sending.headers:
            # That send had headers of ours.
            return self._tries.progress.endpoint
        platform = self._settings.platform or (_platform(sent.url) if sent else "anthropic")
        can_rename = not (self._request.stream and platform in OPAQUE_STREAMS)
        return Endpoint(platform, _api_headers(self._request, sent), can_rename)

    def _interrupted(self) -> bool:
        self._tries.interrupted(self._request.options.idempotency_key)
        self._apps_error = None
        return self._end("interrupted")

    def _passed(self, answer: http.Response | None) -> bool:
        self._tries.passed()
        self._apps_error = None
        if not self._tries.progress.causes:
            return False
        tell(self._settings.on_notes, self._tries.sending.notes)
        reason = "" if self._tries.sending.rules else "passed-unchanged"
        return self._end("mended", reason, replies.request_id_of(answer) if answer else None)

    def _end(self, outcome: Outcome, reason: str = "", passed_id: str | None = None) -> bool:
        if (progress := self._tries.progress).causes:
            subject = Subject("a rejected request", self._body.get("model"), progress.request_id, progress.status)
            subject = subject._replace(sends=progress.sends, passed_request_id=passed_id)
            record(subject, outcome, self._tries.sending.rules, reason)
        return False

    def answer(self, response: T) -> T:
        """What the app gets."""
        if self._apps_error is not None:
            if self._tries.progress.sends > 1:
                # The SDK would retry a gateway's 5xx, and every repair with it.
                self._apps_error.http_response.headers["x-should-retry"] = "false"
            return cast(T, self._apps_error)
        remember = self._memory.remember_thread if self._body.get("thread") else None
        if not self._request.stream:
            replies.restore_message(response, self.aliases, remember)
            return response
        if STREAM_CUT not in self._settings.skipped:
            replies.check_stream(response, self._body.get("model"), raises=not self._settings.is_dry_run)
        replies.restore_stream(response, self.aliases, remember)
        return response


def repaired_batch(request: anthropic.APIRequest, settings: Settings) -> anthropic.APIRequest:
    headers, skipped = _api_headers(request, None), settings.skipped
    if not SHOWS_CLIENT_HEADERS and "anthropic-beta" not in headers:
        # A beta of ours would push out the client's.
        skipped |= {"beta-missing"}
    repaired = repair_batch(Endpoint(settings.platform or "anthropic", headers).outgoing(body_of(request)), skipped)
    if repaired.notes and not request.retries_taken:
        record(Subject("a batch", None), "would-mend" if settings.is_dry_run else "mended", repaired.rules)
        tell(settings.on_notes, repaired.notes)
    if settings.is_dry_run or not (repaired.notes or repaired.headers):
        return request
    return changed(request, repaired.body, repaired.headers)


def _api_headers(request: anthropic.APIRequest, sent: http.Request | None) -> dict[str, str]:
    """An older SDK shows a middleware only the call's own headers. What was really sent has the client's too."""
    given = {name.lower(): value for name, value in request.headers.items() if isinstance(value, str)}
    headers = {"anthropic-version": DEFAULT_API_VERSION, **(sent.headers if sent else {}), **given}
    return {name: headers[name] for name in _API_HEADERS if name in headers}


def _credential(sent: http.Request | None, platform: Platform) -> str:
    """A cloud's signatures and tokens change from call to call, so they name no account."""
    if sent is None or platform != "anthropic":
        return ""
    token = sent.headers.get("authorization", "")
    return sent.headers.get("x-api-key") or sent.headers.get("api-key") or token.partition("Bearer ")[2]


def _platform(url: http.URL) -> Platform:
    if "/model/" in url.path and url.path.endswith(("/invoke", "/invoke-with-response-stream", "/count-tokens")):
        return "bedrock"
    if url.path.endswith((":rawPredict", ":streamRawPredict")):
        return "vertex"
    return "bedrock-mantle" if url.host.startswith("bedrock-mantle.") else "anthropic"
