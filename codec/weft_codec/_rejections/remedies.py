"""The one table from what was rejected to what is done about it. adr/0016 has the reasons."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias, assert_never

from weft_codec._api.kinds import MEDIA
from weft_codec._rejections import by_rule, files, keys, plain, thinking
from weft_codec._rejections.case import Case, Left, Proposal
from weft_codec._rejections.mending import Mended, findings_in, mend
from weft_codec._rejections.reading import Cause
from weft_codec._rules.plan import Plan
from weft_codec._rules.rule import Finding

Remedy: TypeAlias = Callable[[Case], Iterable[Proposal | Left]]
"""Offers plans, the likeliest first, or says that the search is over."""


def _too_large(case: Case) -> list[Left]:
    return [Left("the request is too large, and only the app knows what it can spare", must_be_seen=True)]


_RULES = (by_rule.by_fact, by_rule.by_wording, by_rule.by_finding, thinking.instead_of_asking, by_rule.unless_skipped)
_LAST_RESORT = (plain.named_reply, by_rule.all_errors, plain.all_replies)


def remedies(cause: Cause) -> tuple[Remedy, ...]:
    match cause:
        case Cause.TOKENS | Cause.JSON_VALUES:
            return (_too_large,)
        case Cause.BYTES:
            return (by_rule.known_bad_files, _too_large)
        case Cause.FILE_COUNT:
            return (files.oldest, _too_large)
        case Cause.LARGE_AMONG_MANY:
            return (files.oldest, files.named, files.guessed)
        case Cause.FILE | Cause.DOWNLOAD:
            return (*_RULES, files.named, by_rule.known_bad_files, files.guessed, *_LAST_RESORT)
        case Cause.FILE_ID | Cause.URLS_FORBIDDEN:
            return (files.named, files.guessed)
        case Cause.STALE_THINKING:
            return (*_RULES, thinking.ask_to_drop, thinking.leave_out, by_rule.all_errors)
        case Cause.THINKING:
            return (*_RULES, thinking.leave_out, by_rule.all_errors)
        case Cause.THINKING_MISSING:
            return (*_RULES, by_rule.all_errors)
        case Cause.SEARCH:
            return (by_rule.unless_skipped, plain.searches, *_LAST_RESORT)
        case Cause.KEY:
            return (by_rule.beta_for_setting, keys.leave_out, *_RULES, by_rule.as_newest_model, *_LAST_RESORT)
        case Cause.VERSION:
            return (by_rule.older_version,)
        case Cause.PREFILL:
            return (by_rule.text_before_calls, *_RULES, by_rule.all_errors)
        case Cause.OTHER:
            return (*_RULES, by_rule.as_newest_model, *_LAST_RESORT)
        case _:
            assert_never(cause)


class Step(NamedTuple):
    proposal: Proposal
    plan: Plan
    """The proposal's, with the rules for each fault that its own fixes bring on."""
    mended: Mended


def next_step(case: Case) -> Step | Left:
    """The first proposal that changes what is sent. Raises LoadError for what is no request."""
    for remedy in remedies(_cause_of(case)):
        for offer in remedy(case):
            if isinstance(offer, Left):
                return offer
            if offer.guess == 0:
                return Step(offer, case.plan, case.sent)
            if offer.plan != case.plan and not (mended := mend(case.outgoing, offer.plan)).sends_the_same(case.sent):
                return _with_consequences(Step(offer, offer.plan, mended), case)
    return Left("no truthful remedy is known")


def _cause_of(case: Case) -> Cause:
    """Words about a file may be about a block of a reply that holds one, such as a fetched page."""
    is_typed = any(path.kind and path.kind not in MEDIA for path in case.rejection.paths)
    if case.rejection.cause is Cause.FILE and is_typed and any(b.place == "assistant" for b in case.named()):
        return Cause.OTHER
    return case.rejection.cause


def _with_consequences(step: Step, case: Case) -> Step:
    before = _errors(case.findings)
    while True:
        new = _errors(findings_in(step.mended, case.outgoing, step.plan)) - before
        if (wider := step.plan.adding_rules(new)) == step.plan:
            return step
        step = Step(step.proposal, wider, mend(case.outgoing, wider))


def _errors(findings: list[Finding]) -> Counter[str]:
    return Counter(finding.rule for finding in findings if finding.severity == "error")
