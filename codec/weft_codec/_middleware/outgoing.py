"""What a middleware does to a request that it passes on. One with no error is left exactly as it is."""

from collections.abc import Mapping

import attrs

from weft_codec._api.bodies import checked_body
from weft_codec._api.names import Alias
from weft_codec._api.versions import NEW_VERSION, OLD_BODY_VERSIONS, OLD_VERSION, SAMPLING_KEYS, header
from weft_codec._engine.foreign import review_of, reviewed
from weft_codec._engine.outcome import notes_of
from weft_codec._errors import LoadError
from weft_codec._json import Object, as_list, as_object, as_text
from weft_codec._rules.request.headers import join_betas, lacking_betas
from weft_codec._values.notes import Note

_RENAMINGS = frozenset({"tool-name-pattern", "schema-root-combinator", "schema-property-key"})


@attrs.frozen
class Mended:
    """`body` is the very one that was given, unless it changed. `headers` are those to set."""

    body: Object
    headers: dict[str, str] = attrs.Factory(dict)
    notes: tuple[Note, ...] = ()
    aliases: tuple[Alias, ...] = ()


def mend(body: Object, headers: Mapping[str, str], platform: str, inherited: tuple[Alias, ...]) -> Mended:
    """`inherited` are the aliases of the thread that the request continues, whose tools only the server has."""
    [mended], added = _mend_together([body], headers, platform, frozenset())
    choice, aliases = as_object(mended.body.get("tool_choice")), mended.aliases or inherited
    if chosen := next((alias for alias in inherited if alias.name == choice.get("name")), None):
        return Mended(
            {**mended.body, "tool_choice": {**choice, "name": chosen.wire_name}}, added, mended.notes, aliases
        )
    return Mended(mended.body, added, mended.notes, aliases)


def mend_batch(body: Object, headers: Mapping[str, str], platform: str) -> Mended:
    """No tool is renamed, since the results are read later, perhaps by another process."""
    items = as_list(body.get("requests"))
    given = [as_object(as_object(item).get("params")) for item in items]
    each, added = _mend_together(given, headers, platform, _RENAMINGS)
    notes = tuple(
        attrs.evolve(note, path=f"requests[{at}].params.{note.path}") for at, m in enumerate(each) for note in m.notes
    )
    requests = [{**item, "params": m.body} if m.notes else item for item, m in zip(items, each, strict=True)]
    return Mended({**body, "requests": requests} if notes else body, added, notes)


def _mend_together(
    bodies: list[Object], headers: Mapping[str, str], platform: str, withheld: frozenset[str]
) -> tuple[list[Mended], dict[str, str]]:
    """The SDK's default version is not the caller's choice, so it gives way to their sampling."""
    named = NEW_VERSION if platform in OLD_BODY_VERSIONS else header(headers, "anthropic-version") or NEW_VERSION
    betas = {"anthropic-beta": header(headers, "anthropic-beta")}

    def under(version: str) -> list[tuple[Mended, list[str]]]:
        return [_mend(body, {**betas, "anthropic-version": version}, platform, withheld) for body in bodies]

    results = under(OLD_VERSION) if named == NEW_VERSION and any(map(_samples, bodies)) else []
    pins = any(_samples(mended.body) for mended, _ in results)
    results = results if pins else under(named)
    each, joined = [mended for mended, _ in results], join_betas(betas, (b for _, lacking in results for b in lacking))
    added = {} if joined is betas else joined
    if pins and platform in OLD_BODY_VERSIONS:
        return [attrs.evolve(m, body={"anthropic_version": OLD_BODY_VERSIONS[platform], **m.body}) for m in each], added
    return each, {**added, "anthropic-version": OLD_VERSION} if pins else added


def _samples(body: Object) -> bool:
    return not body.keys().isdisjoint(SAMPLING_KEYS) and not as_text(body.get("anthropic_version"))


def _mend(body: Object, headers: dict[str, str], platform: str, withheld: frozenset[str]) -> tuple[Mended, list[str]]:
    try:
        plain, survey = checked_body(body)
    except LoadError:
        return Mended(body), []
    review = review_of("repair", plain, headers, platform, None)
    review.withheld = withheld
    sent = reviewed(plain, survey, review)
    aliases = tuple(review.context.aliases.values())
    return Mended(sent if review.repairs else body, {}, notes_of(review), aliases), list(lacking_betas(sent, review))
