"""The remedies that a rule provides, once the error or the profile points to it."""

import re
from collections.abc import Iterator

from weft_codec._api.kinds import MEDIA
from weft_codec._json import as_object
from weft_codec._rejections.applying import apply_plan
from weft_codec._rejections.case import Case, GiveUp, Guess
from weft_codec._rejections.paths import placed
from weft_codec._rules.plan import ALL_ERRORS, OLDER_VERSION, Fix, FixKind, Plan
from weft_codec._rules.request.headers import unnamed_betas
from weft_codec._rules.rule import Finding
from weft_codec._rules.turns.placeholders import TEXT_AFTER_CALL
from weft_codec._rules.wordings import fact_in


def by_wording(case: Case) -> Iterator[Plan]:
    yield case.plan.adding_rules(case.rejection.rules)
    if "beta-missing" in case.rejection.rules:
        yield _with_betas(case)


def beta_for_setting(case: Case) -> Iterator[Plan]:
    """A setting that the API does not know may only lack its beta."""
    if any(not path.indexes for path in case.rejection.paths):
        yield _with_betas(case)


def _with_betas(case: Case) -> Plan:
    betas = unnamed_betas(case.sent.body, case.review)
    return case.plan.adding(Fix(FixKind.BETA, beta) for beta in betas)


def by_finding(case: Case) -> Iterator[Plan]:
    there = _meant(case.findings, case)
    yield case.plan.adding_rules(f.rule for f in there if f.severity == "error")
    yield case.plan.adding_rules(f.rule for f in there)
    if any(finding.rule == "beta-missing" for finding in there):
        yield _with_betas(case)


def _meant(findings: list[Finding], case: Case) -> list[Finding]:
    """The findings at a place that the error names, or in a setting that the error speaks of."""
    places = [path.as_ours() for path in case.rejection.paths if path.indexes]
    if not places:
        spoken = set(re.findall(r"\w+", case.rejection.words))
        settings = {key: as_object(value) for key, value in case.sent.body.items() if key != "messages"}
        places = [key for key, inside in settings.items() if not spoken.isdisjoint((key, *inside.keys() - {"type"}))]
    prefixes = tuple(places)
    return [finding for finding in findings if finding.path.startswith(prefixes)]


def by_fact(case: Case) -> Iterator[Plan]:
    if found := fact_in(case.rejection.words):
        rule, fact = found
        # A request that sets its thinking shows nothing about the default.
        if not (fact.field == "thinks_by_default" and case.sent.body.get("thinking")):
            yield case.plan.adding([Fix(FixKind.FACT, fact)]).adding_rules([rule])


def unless_skipped(case: Case) -> Iterator[GiveUp]:
    """No other remedy may stand in for a rule that the app has turned off."""
    if case.plan.skipped:
        meant = {*case.rejection.rules, *(finding.rule for finding in _meant(case.findings, case))}
        if meant & case.plan.skipped:
            yield GiveUp("skipped")


def older_version(case: Case) -> Iterator[Plan]:
    yield case.plan.adding([OLDER_VERSION])


def text_before_calls(case: Case) -> Iterator[Plan]:
    """The API takes text that follows a reply's call for a prefill."""
    if case.messages and case.messages[-1].role != "assistant":
        yield case.plan.adding_rules([TEXT_AFTER_CALL.id])


def invalid_files(case: Case) -> Iterator[Plan]:
    """Before any guess, the files in which `lint` finds an error."""
    files = {path for path, block in placed(case.messages) if block.kind in MEDIA}
    rules = (finding.rule for finding in case.findings if finding.path in files and finding.severity == "error")
    yield case.plan.adding_rules(rules)


def all_errors(case: Case) -> Iterator[Plan | Guess]:
    """All that `lint` finds. An error that names no block may be a passing one, so the same request goes first."""
    plan = case.plan.adding([ALL_ERRORS])
    if case.will_be_stored or apply_plan(case.outgoing, plan).sends_the_same(case.sent):
        return
    if not case.named():
        yield Guess()
    yield plan
