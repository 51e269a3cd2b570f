"""Where an SDK client comes from: the caller, or a key."""

import os
from types import NoneType
from typing import Any, TypeAlias

import anthropic
import attrs
from attrs import field

from weft_anthropic._errors import RequestsDeniedError
from weft_anthropic._model.attempts import Attempts
from weft_anthropic._model.delays import Delays
from weft_anthropic._sdk import check_can_copy
from weft_codec import Options, WeftError
from weft_codec._for_shell import Platform, joined_headers, require

Client: TypeAlias = (
    anthropic.Anthropic | anthropic.AnthropicBedrock | anthropic.AnthropicBedrockMantle | anthropic.AnthropicVertex
)
AsyncClient: TypeAlias = (
    anthropic.AsyncAnthropic
    | anthropic.AsyncAnthropicBedrock
    | anthropic.AsyncAnthropicBedrockMantle
    | anthropic.AsyncAnthropicVertex
)

_PLATFORMS: dict[Platform, tuple[type, ...]] = {
    "bedrock": (anthropic.AnthropicBedrock, anthropic.AsyncAnthropicBedrock),
    "bedrock-mantle": (anthropic.AnthropicBedrockMantle, anthropic.AsyncAnthropicBedrockMantle),
    "vertex": (anthropic.AnthropicVertex, anthropic.AsyncAnthropicVertex),
}


def adapted(client: Any) -> Any:
    """A copy that shares the client's connections, and works for the current call."""
    outermost = [] if isinstance(client, AsyncClient) else [Delays(client.max_retries)]
    return client.copy(middleware=[*outermost, *client.middleware, Attempts(client.max_retries)])


def adopt(client: Any, options: Options) -> tuple[Any, Options]:
    """A copy of the caller's client that shares its connections, and the options as that client changes them."""
    platform: Platform = next((name for name, kinds in _PLATFORMS.items() if isinstance(client, kinds)), "anthropic")
    check_can_copy(platform)
    # A request's header replaces the client's, so the codec must know the client's betas and version to keep them.
    headers = joined_headers(_own_headers(client), options.extra_headers)
    return adapted(client), attrs.evolve(options, platform=platform, extra_headers=headers)


def _own_headers(client: Any) -> dict[str, str]:
    """The betas and the version that the caller gave the client."""
    defaults = client.copy(set_default_headers={}).default_headers
    named = ((name, value) for name, value in client.default_headers.items() if isinstance(value, str))
    return {
        name.lower(): value
        for name, value in named
        if name.lower() == "anthropic-beta" or (name.lower() == "anthropic-version" and value != defaults.get(name))
    }


@attrs.frozen
class Credentials:
    """What was given. The environment fills in the rest at each call."""

    api_key: str | None = field(repr=False)
    base_url: str | None = field(repr=False)
    max_retries: int | None

    def __attrs_post_init__(self) -> None:
        require(self.api_key, "api_key", str, NoneType)
        require(self.base_url, "base_url", str, NoneType)
        require(self.max_retries, "max_retries", int, NoneType)

    def read(self) -> dict[str, Any]:
        """The keywords of an SDK client for a call made now."""
        if os.environ.get("WEFT_MODEL_REQUESTS", "").strip().lower() == "deny":
            raise RequestsDeniedError("WEFT_MODEL_REQUESTS=deny forbids this call; unset it, or pass client=")
        key = (self.api_key or os.environ.get("ANTHROPIC_API_KEY", "")).strip()
        if not key:
            raise WeftError("There is no API key: set ANTHROPIC_API_KEY, or pass api_key= or client=")
        if not (key.isascii() and key.isprintable()):
            raise WeftError("The API key holds a line break or another character that no key has")
        return {
            "api_key": key,
            "base_url": self.base_url or os.environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com",
            "max_retries": anthropic.DEFAULT_MAX_RETRIES if self.max_retries is None else max(self.max_retries, 0),
        }
