"""The API version and the betas of a finished body."""

from collections.abc import Iterable

from weft_codec._api.versions import OLD_BODY_VERSIONS, OLD_VERSION, SAMPLING_KEYS, betas_of, header
from weft_codec._json import Object
from weft_codec._values.options import Platform
from weft_codec._values.profiles import ModelProfile


def pin_version(
    body: Object, headers: dict[str, str], platform: Platform, profile: ModelProfile
) -> tuple[Object, dict[str, str]]:
    """`sampling-removed`: the SDK's own version rejects every sampling key. A version of the caller's wins."""
    if body.keys().isdisjoint(SAMPLING_KEYS) and not (platform.startswith("bedrock") and profile.bedrock_needs_pin):
        return body, headers
    if platform in OLD_BODY_VERSIONS:
        return {"anthropic_version": OLD_BODY_VERSIONS[platform], **body}, headers
    return body, headers if header(headers, "anthropic-version") else {**headers, "anthropic-version": OLD_VERSION}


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
