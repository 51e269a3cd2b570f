"""The remedies that a rule provides, once the error or the profile points to it."""

import re
from collections.abc import Iterator

from weft_codec._api.kinds import MEDIA
from weft_codec._json import as_object
from weft_codec._rejections.case import Case, Left, Proposal, Scope
from weft_codec._rejections.mending import findings_in
from weft_codec._rejections.paths import placed
from weft_codec._rules.plan import ALL_ERRORS, NEWEST_PROFILE, OLDER_VERSION, Fix, FixKind
from weft_codec._rules.request.headers import unnamed_betas
from weft_codec._rules.rule import Finding
from weft_codec._rules.turns.lines import TEXT_AFTER_CALL


def by_wording(case: Case) -> Iterator[Proposal]:
    yield Proposal(case.plan.adding_rules(case.rejection.rules), Scope.MODEL)
    if "beta-missing" in case.rejection.rules:
        yield _with_betas(case)


def beta_for_setting(case: Case) -> Iterator[Proposal]:
    """A setting that the API does not know may only lack its beta."""
    if any(not path.indexes for path in case.rejection.paths):
        yield _with_betas(case)


def _with_betas(case: Case) -> Proposal:
    betas = unnamed_betas(case.sent.body, case.review)
    return Proposal(case.plan.adding(Fix(FixKind.BETA, beta) for beta in betas), Scope.MODEL)


def by_finding(case: Case) -> Iterator[Proposal]:
    there = _meant(case.findings, case)
    yield Proposal(case.plan.adding_rules(f.rule for f in there if f.severity == "error"), Scope.MODEL)
    yield Proposal(case.plan.adding_rules(f.rule for f in there), Scope.MODEL)


def _meant(findings: list[Finding], case: Case) -> list[Finding]:
    """Those at a place that the error names, or in a setting that the error speaks of."""
    places = [path.as_ours() for path in case.rejection.paths if path.indexes]
    if not places:
        spoken = set(re.findall(r"\w+", case.rejection.words))
        settings = {key: as_object(value) for key, value in case.sent.body.items() if key != "messages"}
        places = [key for key, inside in settings.items() if not spoken.isdisjoint((key, *inside.keys() - {"type"}))]
    prefixes = tuple(places)
    return [finding for finding in findings if finding.path.startswith(prefixes)]


def by_fact(case: Case) -> Iterator[Proposal]:
    fact = case.rejection.fact
    # A request that sets its thinking shows nothing about the default.
    if fact and not (fact.field == "thinks_by_default" and case.sent.body.get("thinking")):
        yield Proposal(case.plan.adding([Fix(FixKind.FACT, fact)]).adding_rules([fact.rule]), Scope.MODEL)


def unless_skipped(case: Case) -> Iterator[Left]:
    """No other remedy may stand in for a rule that the app has turned off."""
    if case.plan.skipped:
        meant = {*case.rejection.rules, *(finding.rule for finding in _meant(case.findings, case))}
        if skipped := meant & case.plan.skipped:
            yield Left(f"skip= names {', '.join(sorted(skipped))}")


def older_version(case: Case) -> Iterator[Proposal]:
    yield Proposal(case.plan.adding([OLDER_VERSION]), Scope.MODEL)


def as_newest_model(case: Case) -> Iterator[Proposal]:
    """For new words about a setting of a new Claude model."""
    if case.outgoing.lacks_profile and not any(path.indexes for path in case.rejection.paths):
        plan = case.plan.adding([NEWEST_PROFILE])
        there = _meant(findings_in(case.sent, case.outgoing, plan), case)
        yield Proposal(plan.adding_rules(finding.rule for finding in there), Scope.CONVERSATION, is_named=False)


def text_before_calls(case: Case) -> Iterator[Proposal]:
    """The API takes text that follows a reply's call for a prefill."""
    if case.messages and case.messages[-1].role != "assistant":
        yield Proposal(case.plan.adding_rules([TEXT_AFTER_CALL.id]), Scope.CONVERSATION)


def known_bad_files(case: Case) -> Iterator[Proposal]:
    """Before any guess, the files in which `lint` finds an error."""
    files = {path for path, block in placed(case.messages) if block.kind in MEDIA}
    rules = (finding.rule for finding in case.findings if finding.path in files and finding.severity == "error")
    yield Proposal(case.plan.adding_rules(rules), Scope.CONVERSATION, is_named=False)


def all_errors(case: Case) -> Iterator[Proposal]:
    if not case.is_for_good:
        yield Proposal(case.plan.adding([ALL_ERRORS]), Scope.CONVERSATION, is_named=False)
