"""`repair`: a body with its faults repaired, or only the one that the API rejected."""

from collections.abc import Mapping, Sequence

from weft_codec._api.bodies import checked_body
from weft_codec._api.encoded import Encoded
from weft_codec._api.versions import header, header_text, pinned
from weft_codec._json import copied
from weft_codec._rejections.applying import Outgoing, Repaired, apply_and_review
from weft_codec._rejections.case import Case
from weft_codec._rejections.reading import read_rejection
from weft_codec._rejections.remedies import Step, next_step
from weft_codec._rules.plan import EVERY_ERROR, Plan
from weft_codec._rules.request.headers import join_betas, unnamed_betas
from weft_codec._values.fields import require
from weft_codec._values.profiles import ModelProfile, Platform


def repair(
    body: object,
    *,
    headers: Mapping[str, str | Sequence[str]] | None = None,
    platform: Platform = "anthropic",
    profile: ModelProfile | None = None,
    rejection: BaseException | None = None,
) -> Encoded:
    """The body with what `lint` calls an error repaired where it can be, and all else as it was.

    With `rejection`, the error that the body got, it repairs what that error is about. The result's `headers` are those
    to add. Raises LoadError for what is no request at all.
    """
    require(rejection, "rejection", BaseException, type(None))
    require(headers or {}, "headers", Mapping)
    plain, _ = checked_body(body)
    given = {name: header_text(value) for name, value in (headers or {}).items()}
    if rejection is None:
        repaired = _all_errors(Outgoing(plain, given, platform, profile))
    else:
        outgoing = Outgoing(plain, given, platform, profile, may_pin=not header(given, "anthropic-version"))
        repaired = _what_was_rejected(outgoing, rejection)
    return Encoded(
        copied(repaired.body), dict(sorted(repaired.headers.items())), repaired.notes, _aliases=repaired.aliases
    )


def _all_errors(outgoing: Outgoing) -> Repaired:
    """Repairs every error, and names each beta that the body uses. A version that goes in the body is not added."""
    repaired, review = apply_and_review(outgoing, EVERY_ERROR)
    given, target = dict(outgoing.headers), review.target
    version: dict[str, str] = {}
    if "anthropic_version" not in repaired.body:
        _, version = pinned(repaired.body, given, target.platform, target.profile)
    betas = unnamed_betas(repaired.body, review)
    wanted = join_betas(given | version, betas) if betas else given | version
    return Repaired(repaired.body, dict(wanted.items() - given.items()), repaired.notes, repaired.aliases)


def _what_was_rejected(outgoing: Outgoing, error: BaseException) -> Repaired:
    rejection = read_rejection(error)
    step = next_step(Case(outgoing, Plan(), rejection)) if rejection else None
    return step.repaired if isinstance(step, Step) else Repaired(outgoing.body)
