"""The API version and the betas that a request needs."""

from collections.abc import Iterable

from weft_codec._api.versions import (
    BLOCKS_WITH_BETAS,
    INLINE_MCP,
    betas_for_display,
    betas_for_message,
    betas_for_settings,
    betas_for_tag,
    betas_of,
    covers,
    is_older_mcp,
)
from weft_codec._draft.nodes import Exchange, blocks_in
from weft_codec._draft.traits import Trait
from weft_codec._json import Object, as_object
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule, on_exchanges


@on_exchanges(*BLOCKS_WITH_BETAS, Trait.MESSAGE_FIELDS)
def collect_betas(exchange: Exchange, review: Review) -> None:
    for message in exchange.messages:
        review.carry.betas |= dict.fromkeys(betas_for_message(as_object(message.to_json())))


def join_betas(headers: dict[str, str], needed: Iterable[str]) -> dict[str, str]:
    """One `anthropic-beta` header with the caller's betas, then ours."""
    given, needed = betas_of({}, headers), list(needed)
    if INLINE_MCP in needed:
        given = [beta for beta in given if not is_older_mcp(beta)]
        needed = [beta for beta in needed if not is_older_mcp(beta)]
    added = [beta for beta in needed if not any(covers(chosen, beta) for chosen in given)]
    names = [name for name in headers if name.lower() == "anthropic-beta"]
    if not added and len(names) < 2:
        return headers
    others = {name: value for name, value in headers.items() if name not in names}
    return {**others, "anthropic-beta": ",".join(dict.fromkeys(given + added))}


MISSING = Rule("beta-missing", "this needs the beta {beta}")


def lacking_betas(body: Object, review: Review) -> dict[str, str]:
    """The missing betas that are known to cause a rejection, each with the first place that needs it."""
    places = dict.fromkeys(betas_for_display(body), "thinking.display")
    if review.carry.betas:
        for block in blocks_in(review.carry.sent):
            places |= {beta: block.path for beta in betas_for_tag(block.json) if beta not in places}
    return {beta: path for beta, path in places.items() if not _is_named(beta, review)}


def unnamed_betas(body: Object, review: Review) -> list[str]:
    """All that the body has a use for and the request does not name. The API may take it without some of them."""
    return [
        beta for beta in dict.fromkeys([*betas_for_settings(body), *review.carry.betas]) if not _is_named(beta, review)
    ]


def _is_named(beta: str, review: Review) -> bool:
    return any(covers(named, beta) for named in review.target.betas)


def missing_betas(body: Object, review: Review) -> None:
    """A saved body comes without its headers, so it is an error only where some beta is named."""
    for beta, path in lacking_betas(body, review).items():
        review.found(MISSING if review.target.betas else MISSING.but(severity="warning"), path, beta=beta)
