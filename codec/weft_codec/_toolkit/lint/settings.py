"""Checks of a body as a whole, and of its top-level settings."""

import math
from collections.abc import Iterator
from typing import Any

from weft_codec._api import parameters
from weft_codec._api.limits import MAX_MESSAGES, MIN_BUDGET
from weft_codec._api.versions import NEW_VERSION, OLD_VERSION, SAMPLING_KEYS, budget_may_exceed_max_tokens, output_limit
from weft_codec._json import MAX_BYTES, as_count, as_object, join_surrogates, kind_of, step, wire_size
from weft_codec._toolkit.lint.view import Finding, View, error, errors, warning
from weft_codec._values.profiles import UNKNOWN

_TYPES: tuple[tuple[str, tuple[type, ...], str], ...] = (
    ("model", (str,), "a string"),
    ("max_tokens", (int,), "a whole number"),
    ("system", (str, list), "a string or a list"),
    *((key, (list,), "a list") for key in ("tools", "stop_sequences")),
    *((key, (dict,), "an object") for key in ("thinking", "tool_choice", "output_config", "cache_control")),
    *((key, (int, float), "a number") for key in SAMPLING_KEYS),
)


def shape(view: View) -> Iterator[Finding]:
    for key, kinds, name in _TYPES:
        if view.body.get(key) is not None and type(view.body[key]) not in kinds:
            yield error("request-shape", key, f"must be {name}")
    if not 0 < len(view.messages) <= MAX_MESSAGES:
        yield error("messages-count", "messages", f"a request needs from 1 to {MAX_MESSAGES:,} messages")


def serialisable(view: View) -> Iterator[Finding]:
    size = wire_size(view.body)
    if size is None:
        yield from _unsendable(view.body, "")
    elif size > MAX_BYTES:
        yield error("request-too-large", "body", "a request may take at most 128 MB; trim it, or send files by id")


def _unsendable(value: Any, path: str) -> Iterator[Finding]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _unsendable(key, step(path, key))
            yield from _unsendable(item, step(path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _unsendable(item, step(path, index))
    elif isinstance(value, float) and not math.isfinite(value):
        yield error("non-finite-number", path, "JSON has no NaN or infinity; send it as a string")
    elif isinstance(value, str) and join_surrogates(value, "replace") != value:
        yield error("lone-surrogate", path, "holds a surrogate, as text cut inside an emoji does; replace it")


def max_tokens(view: View) -> Iterator[Finding]:
    body, ceiling = view.body, output_limit(view.profile, view.betas)
    limit = as_count(body.get("max_tokens"))
    needs_output = body.get("stream") or parameters.output_format(body) or parameters.forces_tool(body)
    if body.get("max_tokens") is None or limit < 0:
        yield error("max-tokens-ceiling", "max_tokens", "max_tokens is required, and cannot be negative")
    elif ceiling and limit > ceiling:
        yield error("max-tokens-ceiling", "max_tokens", f"this model writes at most {ceiling} tokens")
    elif body["max_tokens"] == 0 and (needs_output or kind_of(body.get("thinking")) == "enabled"):
        detail = "0 cannot go with streaming, a budget, a format or a forced tool"
        yield warning("max-tokens-zero", "max_tokens", detail)


def thinking(view: View) -> Iterator[Finding]:
    config = as_object(view.body.get("thinking"))
    kind = kind_of(config)
    if kind in parameters.THINKING_TYPE_RULES and kind not in view.profile.thinking_types:
        report = warning if kind == "between_tools" else error
        detail = f"this model takes only {' or '.join(view.profile.thinking_types)}"
        yield report(parameters.THINKING_TYPE_RULES[kind], "thinking.type", detail)
    for key in ("display", "budget_tokens", "block_binding"):
        if config.get(key) is not None and parameters.asks_not_to_think(view.body):
            yield error("thinking-off-extra-fields", f"thinking.{key}", "with thinking off, send its type alone")
    if kind == "adaptive" and parameters.forces_tool(view.body):
        detail = "a forced call is sometimes rejected while thinking is on"
        yield warning("forced-tool-with-budget", "tool_choice", detail)


def budget(view: View) -> Iterator[Finding]:
    config = as_object(view.body.get("thinking"))
    tokens, limit = as_count(config.get("budget_tokens")), as_count(view.body.get("max_tokens"))
    too_large = tokens >= limit > 0 and not budget_may_exceed_max_tokens(view.betas)
    if kind_of(config) == "enabled" and (tokens < MIN_BUDGET or too_large):
        # A body that names no model is for Bedrock or Vertex, where each model that takes a budget has these limits.
        report = error if view.profile.thinking_limits or "model" not in view.body else warning
        detail = f"must be at least {MIN_BUDGET}, and below max_tokens"
        yield report("thinking-budget", "thinking.budget_tokens", detail)


def effort(view: View) -> Iterator[Finding]:
    asked, path = parameters.effort_of(view.body), "output_config.effort"
    if asked and asked not in view.profile.efforts:
        report = warning if view.profile == UNKNOWN else error
        yield report("effort-unsupported", path, f"this model takes {', '.join(view.profile.efforts) or 'no effort'}")
    if parameters.effort_needs_thinking(view.body, view.profile):
        yield error("thinking-off-high-effort", path, "with thinking off, this model takes 'high' at most")


def sampling(view: View) -> Iterator[Finding]:
    faults = list(parameters.sampling_faults(view.body, view.profile, view.version))
    yield from errors(faults)
    for key in SAMPLING_KEYS:
        if view.version is None and view.body.get(key) is not None and all(fault.path != key for fault in faults):
            yield warning("sampling-removed", key, f"API version {NEW_VERSION} takes no {key}; pin {OLD_VERSION}")


def other_settings(view: View) -> Iterator[Finding]:
    return errors(parameters.setting_faults(view.body, view.profile))


CHECKS = (shape, serialisable, max_tokens, thinking, budget, effort, sampling, other_settings)
