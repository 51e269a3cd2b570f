"""What the fake remembers and counts under `simulate=True`."""

from collections.abc import Mapping
from typing import Any

from weft_codec import ModelProfile
from weft_codec._for_fake import cached, positions, within

_LEAST_CACHED = 1024
"""For a model whose own minimum is not known."""


class Simulation:
    """One request. `cache` is shared between all of them, and never expires."""

    def __init__(self, body: dict[str, Any], model: str, cache: set[bytes], *, is_cloud: bool) -> None:
        self._profile, self._cache, self._max_tokens = ModelProfile.for_model(model), cache, body.get("max_tokens", 0)
        self._prompt = positions({**body, "model": model}, joins_runs=not is_cloud)
        self.tokens = self._prompt[-1].tokens

    def overflow(self) -> str | None:
        window = self._profile.context_window
        return (
            f"prompt is too long: {self.tokens} tokens > {window} maximum" if window and self.tokens > window else None
        )

    def answered(self, reply: Mapping[str, Any], *, keeps_usage: bool) -> dict[str, Any]:
        """The reply with its usage, cut at `max_tokens`. The request is in the cache from now on."""
        usage, entries = cached(self._prompt, self._cache, self._profile.cache_minimum or _LEAST_CACHED)
        self._cache.update(entries)
        body, tokens = within(dict(reply), self._max_tokens)
        return body if keeps_usage else {**body, "usage": {**usage, "output_tokens": tokens}}
