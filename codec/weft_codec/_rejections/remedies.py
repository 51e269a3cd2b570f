"""The one table from what was rejected to what is done about it. adr/0016 has the reasons."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias, assert_never

import attrs

from weft_codec._api.kinds import MEDIA
from weft_codec._rejections import by_rule, files, keys, plain, thinking
from weft_codec._rejections.applying import Repaired, apply_plan, findings_in
from weft_codec._rejections.case import Case, GiveUp, Guess
from weft_codec._rejections.reading import Cause
from weft_codec._rules.plan import Plan
from weft_codec._rules.rule import Finding
from weft_codec._values.notes import RuleId

Remedy: TypeAlias = Callable[[Case], Iterable[Plan | Guess | GiveUp]]
"""Offers what to send next, the likeliest first."""


def _too_large(case: Case) -> Iterator[GiveUp]:
    """Only the app knows what it can spare."""
    yield GiveUp("too-large")


def _unless_skipped(rule: RuleId) -> Remedy:
    """No later remedy may stand in for one that the app has turned off."""
    return lambda case: [GiveUp("skipped")] if rule in case.plan.skipped else []


_RULES = (by_rule.by_fact, by_rule.by_wording, by_rule.by_finding, thinking.instead_of_asking, by_rule.unless_skipped)
_MAY_LOSE_FILES = _unless_skipped("file-rejected")
_LAST_RESORT = (files.unknown_output, plain.named_block, by_rule.all_errors)


def remedies(cause: Cause) -> tuple[Remedy, ...]:
    match cause:
        case Cause.TOKENS | Cause.JSON_VALUES:
            return (_too_large,)
        case Cause.BYTES:
            return (by_rule.invalid_files, _too_large)
        case Cause.FILE_COUNT:
            return (_MAY_LOSE_FILES, files.oldest, _too_large)
        case Cause.LARGE_AMONG_MANY:
            return (_MAY_LOSE_FILES, files.oldest, files.named, files.guessed)
        case Cause.FILE | Cause.DOWNLOAD:
            return (*_RULES, _MAY_LOSE_FILES, files.named, by_rule.invalid_files, files.guessed, *_LAST_RESORT)
        case Cause.FILE_ID | Cause.URLS_FORBIDDEN:
            return (_MAY_LOSE_FILES, files.named, files.guessed)
        case Cause.STALE_THINKING:
            return (*_RULES, _unless_skipped("thinking-prefix-bound"), thinking.ask_to_drop, thinking.leave_out)
        case Cause.THINKING:
            return (*_RULES, _unless_skipped("thinking-signature-invalid"), thinking.leave_out, by_rule.all_errors)
        case Cause.THINKING_MISSING:
            return (*_RULES, by_rule.all_errors)
        case Cause.SEARCH:
            return (_unless_skipped("search-rejected"), plain.searches, *_LAST_RESORT)
        case Cause.COMPACTION:
            return (_unless_skipped("plain-form"), plain.signed_compaction)
        case Cause.KEY:
            return (by_rule.beta_for_setting, keys.leave_out, *_RULES, *_LAST_RESORT)
        case Cause.VERSION:
            return (_unless_skipped("older-version"), by_rule.older_version)
        case Cause.PREFILL:
            return (by_rule.text_before_calls, *_RULES, by_rule.all_errors)
        case Cause.OTHER:
            return (*_RULES, *_LAST_RESORT)
        case _:
            assert_never(cause)


class Step(NamedTuple):
    """What to send next, and the part of its plan that is only a guess."""

    plan: Plan
    repaired: Repaired
    guess: Guess = Guess()


def next_step(case: Case) -> Step | GiveUp:
    """The first offer that is worth a send. Raises LoadError if the body is no request."""
    for remedy in remedies(_cause_of(case)):
        for offer in remedy(case):
            if isinstance(offer, GiveUp):
                return offer
            if step := _guessing(offer, case) if isinstance(offer, Guess) else _following(offer, case):
                return step
    return GiveUp("no-remedy")


def _cause_of(case: Case) -> Cause:
    """Words about a file may be about a block of a reply that holds one, such as a fetched page."""
    is_typed = any(path.kind and path.kind not in MEDIA for path in case.rejection.paths)
    if case.rejection.cause is Cause.FILE and is_typed and any(b.place == "assistant" for b in case.named()):
        return Cause.OTHER
    return case.rejection.cause


def _guessing(guess: Guess, case: Case) -> Step | None:
    if guess in case.tried:
        return None
    if not guess.fixes:
        # Once is enough to see whether an error passes by itself.
        return Step(case.plan, case.sent, guess) if case.may_resend and not case.tried else None
    step = _following(attrs.evolve(case.plan, fixes={**case.plan.fixes, **guess.fixes}), case)
    return step._replace(guess=guess) if step else None


def _following(plan: Plan, case: Case) -> Step | None:
    """None if the plan changes nothing. The step also repairs each fault that the plan's own fixes bring on."""
    if plan == case.plan or (repaired := apply_plan(case.outgoing, plan)).sends_the_same(case.sent):
        return None
    before = _errors(case.findings)
    while (wider := plan.adding_rules(_errors(findings_in(repaired, case.outgoing, plan)) - before)) != plan:
        plan, repaired = wider, apply_plan(case.outgoing, wider)
    return Step(plan, repaired)


def _errors(findings: list[Finding]) -> Counter[str]:
    return Counter(finding.rule for finding in findings if finding.severity == "error")
