"""The tries of one request: what to send next, and what is learned when one passes. adr/0016 has the reasons."""

from collections.abc import Mapping
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

import attrs

from weft_codec._api.versions import NEW_VERSION, betas_of, header, version_of
from weft_codec._errors import LoadError
from weft_codec._json import Object, as_object, as_text
from weft_codec._middleware.lessons import MOST_CONVERSATIONS, Endpoint, Lesson, Lessons, keep, lessons_from
from weft_codec._middleware.prefixes import Conversation, Prefix
from weft_codec._middleware.progress import Progress
from weft_codec._rejections.case import Case, Left, Scope
from weft_codec._rejections.mending import Outgoing, mend, unchanged
from weft_codec._rejections.paths import message_index
from weft_codec._rejections.reading import Rejection
from weft_codec._rejections.remedies import Step, next_step
from weft_codec._rules.plan import ALL_ERRORS, RENAMING, Fix, FixKind, Plan
from weft_codec._values.profiles import Platform

MOST_SENDS = 10
_CREDENTIALS = ("x-api-key", "authorization", "api-key")


def outgoing_of(body: Object, headers: Mapping[str, str], platform: Platform) -> Outgoing:
    """The SDK's default version is not the caller's choice. A cloud's client adds that version after we have run."""
    version = header(headers, "anthropic-version") or NEW_VERSION
    headers = {"anthropic-version": version, "anthropic-beta": header(headers, "anthropic-beta")}
    return Outgoing(body, headers, platform, may_pin=version == NEW_VERSION)


class Interrupted(NamedTuple):
    """A call whose mended request met an overload or a rate limit."""

    progress: Progress
    platform: Platform
    rejections: int
    prefix: Prefix


@attrs.frozen
class Settings:
    platform: Platform | None
    skipped: frozenset[str]
    is_dry_run: bool
    opaque: tuple[Platform, ...] = ()
    """The platforms whose replies cannot be changed, so that no tool may be renamed there."""
    lessons: Lessons = attrs.Factory(Lessons)
    interrupted: dict[object, Interrupted] = attrs.Factory(dict)


class State(Enum):
    """What is being sent."""

    AS_GIVEN = auto()
    ON_TRUST = auto()
    """A request that was mended from memory. The app's own is untried, so a lesson may be what is at fault."""
    CHECKING = auto()
    """The app's own request, to find that out."""
    MENDED = auto()


class Lead(NamedTuple):
    """A rejected request that may yet be mended."""

    progress: Progress
    rejection: Rejection


class Tries:
    """Send `sending`. Then call `passed`, `interrupted`, or `rejected`, which may leave something new to send.

    | Rejected in | The error | Next |
    |---|---|---|
    | AS_GIVEN, MENDED | has a remedy | MENDED |
    | ON_TRUST | names its remedy | ON_TRUST |
    | ON_TRUST | does not, or is about a block that was changed | CHECKING |
    | CHECKING | | MENDED: on from the lessons, and if that leads nowhere, from the app's own request |

    `call` is the same for all the SDK's attempts at one request, and `now` is the time in seconds. With
    `recalls`, it begins from the lessons that hold.
    """

    def __init__(
        self, settings: Settings, body: Object, headers: Mapping[str, str], call: object, now: float, *, recalls: bool
    ) -> None:
        self._settings, self._now = settings, now
        model, version = as_text(body.get("model"))[:200], version_of(body, headers) or ""
        self._endpoint = Endpoint(model, version, frozenset(betas_of(body, headers)))
        self._call = (call, self._endpoint)
        self._conversation = Conversation(body, "".join(header(headers, n) for n in _CREDENTIALS))
        self._lessons = settings.lessons.about(self._endpoint, self._conversation, now) if recalls else []
        self._leads: list[Lead] = []
        """The last is the one to follow."""

        fixes = dict(entry for lesson in self._lessons for entry in lesson.fixes)
        platform = self._lessons[-1].platform if self._lessons else "anthropic"
        self._progress, self._rejections = Progress(Plan(fixes, settings.skipped)), 0
        # Another middleware may send other messages within one call, and a plan names its blocks by their places.
        if (earlier := settings.interrupted.pop(self._call, None)) and self._conversation.begins_with(earlier.prefix):
            self._progress, platform, self._rejections, _ = earlier
        thread = as_text(as_object(body.get("thread")).get("previous_message_id"))
        outgoing = outgoing_of(body, headers, settings.platform or platform)
        self._outgoing = attrs.evolve(outgoing, inherited=settings.lessons.threads.get(thread, ()))
        self.sending = own = unchanged(self._outgoing)
        if self._progress.plan.fixes:
            with suppress(LoadError):
                self.sending = mend(self._outgoing, self._allowed(self._progress.plan))
        self.state = State.AS_GIVEN if self.sending.sends_the_same(own) else State.ON_TRUST
        self._lessons = [lesson for lesson in self._lessons if not self.sending.used.isdisjoint(dict(lesson.fixes))]

    def _allowed(self, plan: Plan) -> Plan:
        is_opaque = self._outgoing.platform in self._settings.opaque
        return attrs.evolve(plan, skipped=plan.skipped | RENAMING) if is_opaque else plan

    @property
    def is_own(self) -> bool:
        """Whether `sending` is the request as the app made it."""
        return self.state in (State.AS_GIVEN, State.CHECKING)

    def rejected(self, rejection: Rejection, platform: Platform | None) -> Left | None:
        """None if there is something new to send. `platform` is that of the request's URL, if it had one."""
        self._rejections += 1
        platform = self._settings.platform or platform or self._outgoing.platform
        self._outgoing = attrs.evolve(self._outgoing, platform=platform)
        lead = Lead(self._progress, rejection)
        self._leads = [lead, *self._leads] if self.state is State.CHECKING else [*self._leads[:-1], lead]
        step = self._step(self._leads[-1])
        if self.state is State.ON_TRUST and self._is_worth_checking(step, rejection):
            self.state, self.sending = State.CHECKING, unchanged(self._outgoing)
            self._progress = Progress(Plan(skipped=self._settings.skipped))
            return None
        if isinstance(step, Left) and len(self._leads) > 1 and not step.must_be_seen:
            self._leads.pop()
            step = self._step(self._leads[-1])
        if isinstance(step, Left):
            for file, blocks in step.waiting.items():
                keep(self._settings.lessons.waiting, file, blocks, MOST_CONVERSATIONS)
            return step
        self._take(step)
        return None

    def _step(self, lead: Lead) -> Step | Left:
        plan, next_guess = lead.progress.facing(lead.rejection)
        plan = self._allowed(plan)
        if self._settings.is_dry_run:
            next_guess = 1
        sends_left, waiting = MOST_SENDS - self._rejections, self._settings.lessons.waiting
        case = Case(
            self._outgoing, plan, lead.rejection, max(sends_left, 1), next_guess, waiting, self._conversation.credential
        )
        try:
            step = next_step(case)
        except LoadError:
            return Left("the body is no request")
        if sends_left <= 0 and isinstance(step, Step):
            return Left(f"it was still rejected after {MOST_SENDS} sends")
        return step

    def _is_worth_checking(self, step: Step | Left, rejection: Rejection) -> bool:
        places = {path.as_ours() for path in rejection.paths if len(path.indexes) > 1}
        if any(note.path in places for note in self.sending.notes):
            return self._rejections < MOST_SENDS - 1
        if isinstance(step, Left):
            return not step.must_be_seen and self._rejections < MOST_SENDS
        return not step.proposal.is_named and self._rejections < MOST_SENDS - 1

    def _take(self, step: Step) -> None:
        progress, rejection = self._leads[-1]
        self._progress, self.sending = progress.taking(step, rejection), step.mended
        if self._rejections == MOST_SENDS - 1:
            self._progress = attrs.evolve(self._progress, plan=step.plan.adding([ALL_ERRORS]))
            self.sending = mend(self._outgoing, self._progress.plan)
        if self.state is not State.ON_TRUST:
            self.state = State.MENDED

    def interrupted(self) -> None:
        """The answer was about something other than the request, and the SDK may try again."""
        if self._rejections:
            progress = self._leads[-1].progress if self.state is State.CHECKING else self._progress
            whole = self._conversation.prefix(len(self._conversation.messages))
            kept = Interrupted(progress, self._outgoing.platform, self._rejections, whole)
            keep(self._settings.interrupted, self._call, kept, MOST_CONVERSATIONS // 10)

    def passed(self) -> None:
        if not self._rejections:
            return
        plan, used, lessons = self._progress.plan, self.sending.used, self._settings.lessons
        lessons.forget(lesson for lesson in self._lessons if used.isdisjoint(dict(lesson.fixes)))
        known = {fix for lesson in self._lessons for fix, _ in lesson.fixes}
        # What `ALL_ERRORS` did was not named by any error.
        scopes = {fix: self._progress.scopes.get(fix, Scope.CONVERSATION) for fix in used - known}
        fixes = tuple((_as_remembered(fix), plan.fixes.get(fix, "")) for fix in scopes)
        scopes = {_as_remembered(fix): scope for fix, scope in scopes.items()}
        whole = Lesson(self._endpoint, self._outgoing.platform, fixes)
        changed = [message_index(note.path) for note in self.sending.notes]
        for lesson in lessons_from(whole, scopes, self._conversation, changed, self._now):
            lessons.learn(lesson)


def _as_remembered(fix: Fix) -> Fix:
    """Another user who has just sent the same file is still to be given the error."""
    return Fix(FixKind.FILE, fix.name) if fix.kind is FixKind.UNANSWERED_FILE else fix
