"""Carries out a plan on a request that someone else built."""

from collections.abc import Mapping

import attrs

from weft_codec._api.bodies import checked_body
from weft_codec._api.names import Alias, with_wire_names
from weft_codec._api.versions import BINDING, OLD_BODY_VERSIONS, OLD_VERSION, has_sampling, header, version_of
from weft_codec._engine.bodies import lint, review_of, reviewed
from weft_codec._json import Object, as_text
from weft_codec._rules.plan import ALL_ERRORS, DROP_BLOCK, OLDER_VERSION, Fix, FixKind, Plan
from weft_codec._rules.request.headers import join_betas, lacking_betas, unnamed_betas
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Finding
from weft_codec._rules.wordings import Fact
from weft_codec._values.notes import Note
from weft_codec._values.profiles import ModelProfile, Platform

PIN = Fix(FixKind.RULE, "sampling-removed")
_SAMPLING_RULES = ("sampling-removed", "sampling-model", "sampling-with-thinking", "temperature-with-top-p")


@attrs.frozen
class Outgoing:
    """A request as its owner made it."""

    body: Object
    headers: Mapping[str, str]
    platform: Platform
    profile: ModelProfile | None = None
    may_pin: bool = False
    """Whether its API version is only a default, which gives way to its sampling."""
    inherited: tuple[Alias, ...] = ()
    """The aliases of the thread that it continues, whose tools only the server has."""

    def profile_under(self, plan: Plan) -> ModelProfile | None:
        profile = self.profile
        for _, fact in plan.fixes:
            if isinstance(fact, Fact):
                profile = fact.correct(profile or ModelProfile.for_model(as_text(self.body.get("model"))))
        return profile


@attrs.frozen
class Repaired:
    body: Object
    """The very object that was given, unless it changed."""
    headers: dict[str, str] = attrs.Factory(dict)
    """The headers to set."""
    notes: tuple[Note, ...] = ()
    aliases: tuple[Alias, ...] = ()
    used: frozenset[Fix] = frozenset()
    """The fixes that decided something."""

    @property
    def rules(self) -> set[str]:
        """The ids of the rules that were applied. One that only sets a header has no note."""
        unnoted = {FixKind.BETA: "beta-missing", FixKind.OLDER_VERSION: "older-version"}
        quiet = [str(PIN.name) if fix == PIN else unnoted.get(fix.kind) for fix in self.used]
        return {*(note.rule for note in self.notes), *filter(None, quiet)}

    def sends_the_same(self, other: "Repaired") -> bool:
        return self.headers == other.headers and (self.body is other.body or self.body == other.body)


def unchanged(body: Object, inherited: tuple[Alias, ...]) -> Repaired:
    """The owner's request. On a thread, a setting must name a tool as the server already knows it."""
    return Repaired(with_wire_names(body, inherited), aliases=inherited)


def apply_plan(outgoing: Outgoing, plan: Plan) -> Repaired:
    """Raises LoadError if the body is no request."""
    repaired, _ = apply_and_review(outgoing, plan)
    return repaired


def apply_and_review(outgoing: Outgoing, plan: Plan) -> tuple[Repaired, Review]:
    """The review holds the blocks as they are to be sent."""
    plain, survey = checked_body(outgoing.body)
    keeps_sampling = outgoing.may_pin and "anthropic_version" not in plain and has_sampling(plain)
    pins = keeps_sampling and _fixes_sampling(plan)
    must_pin = OLDER_VERSION in plan.fixes and version_of(plain, outgoing.headers) != OLD_VERSION
    judged = dict(outgoing.headers)
    if pins or must_pin:
        judged = {name: value for name, value in judged.items() if name.lower() != "anthropic-version"}
        judged["anthropic-version"] = OLD_VERSION
    review = review_of("repair", plain, judged, outgoing.platform, outgoing.profile_under(plan))
    review.plan = plan
    body = reviewed(plain, survey, review)
    if not review.repairs:
        body = outgoing.body

    headers = _beta_header(body, outgoing, review)
    if must_pin or (pins and has_sampling(body)):
        body, version = _under_older_version(body, outgoing.platform)
        headers |= version
        review.used.add(OLDER_VERSION if must_pin else PIN)
    aliases = tuple(review.context.aliases.values()) or outgoing.inherited
    body = with_wire_names(body, outgoing.inherited)
    return Repaired(body, headers, review.notes(), aliases, frozenset(review.used)), review


def _under_older_version(body: Object, platform: str) -> tuple[Object, dict[str, str]]:
    """The body, and the header to set. A version in the body of an unnamed cloud is taken for Bedrock's."""
    if platform not in OLD_BODY_VERSIONS and "anthropic_version" not in body:
        return body, {"anthropic-version": OLD_VERSION}
    version = {"anthropic_version": OLD_BODY_VERSIONS.get(platform, OLD_BODY_VERSIONS["bedrock"])}
    return {**version, **body, **version}, {}


def _fixes_sampling(plan: Plan) -> bool:
    """The newer version rejects all sampling, so the other rules about it can be judged only under the older."""
    is_asked = ALL_ERRORS in plan.fixes or any(Fix(FixKind.RULE, rule) in plan.fixes for rule in _SAMPLING_RULES)
    return is_asked and PIN.name not in plan.skipped


def _beta_header(body: Object, outgoing: Outgoing, review: Review) -> dict[str, str]:
    plan = review.plan
    wanted = [BINDING] if DROP_BLOCK in review.used else []
    if "beta-missing" not in plan.skipped:
        essential = lacking_betas(body, review) if ALL_ERRORS in plan.fixes else {}
        betas = [
            beta for beta in unnamed_betas(body, review) if beta in essential or Fix(FixKind.BETA, beta) in plan.fixes
        ]
        review.used |= {Fix(FixKind.BETA, beta) for beta in betas}
        wanted += betas
    named = {"anthropic-beta": header(outgoing.headers, "anthropic-beta")}
    joined = join_betas(named, wanted)
    return {} if joined is named else joined


def findings_in(repaired: Repaired, outgoing: Outgoing, plan: Plan) -> list[Finding]:
    headers = {name.lower(): value for name, value in (*outgoing.headers.items(), *repaired.headers.items())}
    return lint(repaired.body, headers=headers, platform=outgoing.platform, profile=outgoing.profile_under(plan))
