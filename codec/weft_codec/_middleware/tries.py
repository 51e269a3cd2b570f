"""The loop of one call: send, read the rejection, take the next plan. adr/0016 has the reasons."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress

import attrs

from weft_codec._api.bodies import checked_body
from weft_codec._api.versions import NEW_VERSION, header
from weft_codec._errors import LoadError
from weft_codec._json import Object, as_object, as_text, canonical, written
from weft_codec._middleware.memory import Memory, keep
from weft_codec._rejections.applying import Outgoing, apply_plan, unchanged
from weft_codec._rejections.blame import is_our_doing
from weft_codec._rejections.case import SENDS_FOR_A_CAUSE, Case, GiveUp, Guess
from weft_codec._rejections.files import FOR_THEIR_NUMBER
from weft_codec._rejections.reading import FILE_CAUSES, Cause, Rejection
from weft_codec._rejections.remedies import next_step
from weft_codec._rules.plan import RENAMING, FixKind, Plan
from weft_codec._values.profiles import Platform

SENDS_FOR_A_CALL = 20


@attrs.frozen
class Endpoint:
    """Where a request went, and how. Only the response shows all of this."""

    platform: Platform = "anthropic"
    headers: Mapping[str, str] = attrs.Factory(dict)
    """The API version and the betas of the app's own request."""
    can_rename: bool = True
    """Whether we will see the reply, and so can undo the renaming of a tool."""

    def outgoing(self, body: Object) -> Outgoing:
        # The SDK's default version is no choice of the app's. A cloud's client adds it only after we have run.
        version = header(self.headers, "anthropic-version") or NEW_VERSION
        headers = {"anthropic-version": version, "anthropic-beta": header(self.headers, "anthropic-beta")}
        return Outgoing(body, headers, self.platform, may_pin=version == NEW_VERSION)


@attrs.frozen
class _Search:
    """The guesses that one error has been answered with. `current` is the one that the plan holds."""

    error: object = None
    tried: tuple[Guess, ...] = ()
    current: Guess = Guess()


@attrs.define
class Progress:
    """How far a call has come. It holds no content, so it can wait in memory for the SDK's retry."""

    plan: Plan
    endpoint: Endpoint = Endpoint()
    search: _Search = _Search()
    causes: list[object] = attrs.Factory(list)
    """The subject of each rejection so far."""
    sends: int = 0
    request_id: str | None = None
    """The id of the first send that was rejected, and then its status."""
    status: int | None = None


class Tries:
    """Send `sending`, and call `passed`, `rejected` or `interrupted`. The first send is the app's own request.

    `now` is the time in seconds. `is_count` is for a count of tokens, which proves nothing about a later call.
    """

    def __init__(
        self,
        body: Object,
        memory: Memory,
        now: float,
        *,
        skipped: frozenset[str] = frozenset(),
        is_count: bool = False,
        is_dry_run: bool = False,
    ) -> None:
        self._body, self._memory, self._now = body, memory, now
        self._is_count, self._is_dry_run = is_count, is_dry_run
        self._inherited = memory.threads.get(as_text(as_object(body.get("thread")).get("previous_message_id")), ())
        self.progress = Progress(Plan(skipped=skipped))
        self.sending = unchanged(body, self._inherited)
        self.caused_error = False
        """Whether a change of ours brought on the last rejection."""

    def rejected(self, rejection: Rejection, endpoint: Endpoint, credential: str = "") -> GiveUp | None:
        """Puts the next request in `sending` and returns None, or says why it gives up."""
        progress = self.progress
        if not progress.causes:
            progress.request_id, progress.status = rejection.error.request_id, rejection.error.status
        progress.sends += 1
        progress.causes.append(rejection.subject)
        progress.endpoint = endpoint
        try:
            case = self._case(rejection, credential)
            self.caused_error = progress.sends > 1 and is_our_doing(case)
            step = next_step(case)
        except LoadError:
            return GiveUp("not-a-request")
        if isinstance(step, GiveUp):
            if step.new_files and not self._is_count:
                self._memory.given_errors.add(self._body, credential, step.new_files)
            return step
        if case.times == SENDS_FOR_A_CAUSE or len(progress.causes) == SENDS_FOR_A_CALL:
            return GiveUp("too-many-sends")
        progress.plan, self.sending = step.plan, step.repaired
        # Leaving out any file makes later thinking stale, so that error says nothing about a guess.
        if rejection.cause is not Cause.STALE_THINKING:
            progress.search = _Search(rejection.identity, (*case.tried, step.guess), step.guess)
        return None

    def _case(self, rejection: Rejection, credential: str) -> Case:
        plan, search = self.progress.plan, self.progress.search
        if not self.progress.endpoint.can_rename:
            plan = attrs.evolve(plan, skipped=plan.skipped | RENAMING)
        times = self.progress.causes.count(rejection.subject)
        case = Case(self._outgoing(), plan, rejection, times, may_resend=not self._is_dry_run)
        if search.error == rejection.identity:
            # The last guess was wrong, so it is taken back. After any other error it was right, and stays.
            case = attrs.evolve(case, plan=plan.without(*search.current.fixes), tried=search.tried)
        if rejection.cause not in FILE_CAUSES:
            return case
        return attrs.evolve(
            case,
            known_bad=self._memory.bad_files.held_by(self._body, self._now),
            moved_on=self._memory.given_errors.moved_on_from(self._body, credential),
        )

    def _outgoing(self) -> Outgoing:
        return attrs.evolve(self.progress.endpoint.outgoing(self._body), inherited=self._inherited)

    def passed(self) -> None:
        self.progress.sends += 1
        if self._is_count:
            return
        fixes = self.progress.plan.fixes
        files = {str(fix.name): fixes[fix] for fix in self.sending.used if fix.kind is FixKind.FILE}
        bad = {path: why for path, why in files.items() if why not in FOR_THEIR_NUMBER}
        self._memory.bad_files.passed(self._body, bad, self._now)

    def interrupted(self, call: object) -> None:
        """The answer was not about the request. `call` is the same for each of the SDK's attempts at one call."""
        self.progress.sends += 1
        if self.progress.causes:
            keep(self._memory.interrupted, call, (self._digest(), self.progress))

    def resume(self, call: object) -> None:
        """Go on from where `call` was interrupted, unless another middleware has changed its body since."""
        earlier = self._memory.interrupted.pop(call, None)
        with suppress(LoadError):
            if earlier and earlier[0] == self._digest():
                self.progress = earlier[1]
                self.sending = apply_plan(self._outgoing(), self.progress.plan)

    def _digest(self) -> bytes:
        plain, _ = checked_body(self._body)
        return hashlib.sha256(written(plain, canonical)).digest()
