"""The API version and the betas that a request needs."""

from collections.abc import Iterable

from weft_codec._api.versions import (
    BLOCKS_WITH_BETAS,
    OLD_BODY_VERSIONS,
    OLD_VERSION,
    SAMPLING_KEYS,
    betas_for_message,
    betas_of,
    header,
)
from weft_codec._draft.nodes import Exchange
from weft_codec._json import Object, as_object
from weft_codec._rules.review import Review, Target
from weft_codec._rules.rule import on_exchanges


def pin_version(body: Object, headers: dict[str, str], target: Target) -> tuple[Object, dict[str, str]]:
    """`sampling-removed`: the SDK's own version rejects every sampling key. A version of the caller's wins."""
    is_older_only = target.platform.startswith("bedrock") and target.profile.bedrock_needs_pin
    if body.keys().isdisjoint(SAMPLING_KEYS) and not is_older_only:
        return body, headers
    if target.platform in OLD_BODY_VERSIONS:
        return {"anthropic_version": OLD_BODY_VERSIONS[target.platform], **body}, headers
    return body, headers if header(headers, "anthropic-version") else {**headers, "anthropic-version": OLD_VERSION}


@on_exchanges(*BLOCKS_WITH_BETAS, "fields")
def collect_betas(exchange: Exchange, review: Review) -> None:
    for message in exchange.messages:
        review.carry.betas |= dict.fromkeys(betas_for_message(as_object(message.to_json())))


def join_betas(headers: dict[str, str], needed: Iterable[str]) -> dict[str, str]:
    """One `anthropic-beta` header with the caller's betas, then ours."""
    given = betas_of({}, headers)
    # The versions of the MCP connector exclude each other, so the caller's choice among them holds.
    chose_mcp = any(beta.startswith("mcp-client-") for beta in given)
    added = [beta for beta in needed if beta not in given and not (chose_mcp and beta.startswith("mcp-client-"))]
    names = [name for name in headers if name.lower() == "anthropic-beta"]
    if not added and len(names) < 2:
        return headers
    others = {name: value for name, value in headers.items() if name not in names}
    return {**others, "anthropic-beta": ",".join(dict.fromkeys(given + added))}
