"""Rules that fit the settings to a model's profile, so that one set of options works on every model."""

from types import MappingProxyType

import attrs

from weft_codec._api.limits import MIN_BUDGET
from weft_codec._api.parameters import (
    THINKING_TYPE_RULES,
    effort_needs_thinking,
    effort_of,
    sampling_faults,
    setting_faults,
)
from weft_codec._api.versions import budget_may_exceed_max_tokens, output_limit
from weft_codec._encoding.draft import Passed, refuse
from weft_codec._encoding.settings import DEFAULT_MAX_TOKENS, Settings
from weft_codec._errors import EncodeError
from weft_codec._json import Object, kind_of, without
from weft_codec._values.notes import Note
from weft_codec._values.profiles import EFFORTS, ModelProfile

_BUDGETS = MappingProxyType({"low": 1024, "medium": 4096, "high": 8192, "xhigh": 16384, "max": 24576})
_BUDGET_WITHOUT_LEVEL = 2048


@attrs.frozen
class Target:
    """The model, and the version and betas that the caller named."""

    profile: ModelProfile
    version: str | None
    betas: list[str]


def fit(settings: Settings, target: Target) -> Passed[Settings]:
    notes = []
    for rule in (_max_tokens, _thinking_type, _budget, _effort, _effort_without_thinking, _sampling):
        settings, found = rule(settings, target)
        notes += found
    refuse(
        attrs.evolve(fault, path=settings.paths[fault.path]) for fault in setting_faults(settings.body, target.profile)
    )
    return settings, notes


def _max_tokens(settings: Settings, target: Target) -> Passed[Settings]:
    ceiling = output_limit(target.profile, target.betas)
    if not ceiling or settings.body["max_tokens"] <= ceiling:
        return settings, []
    path = settings.paths.get("max_tokens")
    notes = [Note("max-tokens-ceiling", path, f"lowered to this model's limit of {ceiling}")] if path else []
    return settings.replace(max_tokens=ceiling), notes


def _thinking_type(settings: Settings, target: Target) -> Passed[Settings]:
    thinking, accepted = settings.body.get("thinking", {}), target.profile.thinking_types
    kind = kind_of(thinking)
    if not kind or kind in accepted:
        return settings, []
    shown = without(thinking, "type", "budget_tokens")
    config: Object | None = None
    detail = "this model has no such setting, so none was sent and its default holds"
    if kind == "disabled" and "between_tools" in accepted:
        config, detail = {"type": "between_tools"}, "sent as between_tools, the least that this model thinks"
    elif kind == "disabled":
        detail = "this model cannot stop thinking, so thinking stays on"
    elif "adaptive" in accepted:
        config, detail = {"type": "adaptive", **shown}, "this model takes no budget, so it thinks adaptively"
    elif "enabled" in accepted:
        budget = _BUDGETS.get(settings.level or "", _BUDGET_WITHOUT_LEVEL)
        if "max_tokens" in settings.paths:
            budget = max(MIN_BUDGET, min(budget, settings.body["max_tokens"] // 2))
        config = {"type": "enabled", "budget_tokens": budget, **shown}
        detail = f"this model cannot think adaptively, so it got a budget of {budget} tokens"
    return settings.replace(thinking=config), [Note(THINKING_TYPE_RULES[kind], settings.paths["thinking"], detail)]


def _budget(settings: Settings, target: Target) -> Passed[Settings]:
    thinking = settings.body.get("thinking", {})
    if kind_of(thinking) != "enabled" or not target.profile.thinking_limits:
        return settings, []
    budget, limit = max(thinking["budget_tokens"], MIN_BUDGET), settings.body["max_tokens"]
    ceiling = output_limit(target.profile, target.betas)
    if budget >= limit and not budget_may_exceed_max_tokens(target.betas):
        if "max_tokens" not in settings.paths or limit == ceiling:
            limit = min(budget + DEFAULT_MAX_TOKENS, ceiling or budget + DEFAULT_MAX_TOKENS)
            budget = budget if budget < limit else max(MIN_BUDGET, limit - DEFAULT_MAX_TOKENS)
        if budget >= limit:
            detail = (
                f"max_tokens is {limit}, and must be above the thinking budget of {budget}; raise it or leave it unset"
            )
            raise EncodeError(detail, rule="thinking-budget", path=settings.paths.get("max_tokens", "options.profile"))
    if (budget, limit) == (thinking["budget_tokens"], settings.body["max_tokens"]):
        return settings, []
    note = Note(
        "thinking-budget", settings.paths["thinking"], f"sent as a budget of {budget} within max_tokens {limit}"
    )
    return settings.replace(max_tokens=limit, thinking={**thinking, "budget_tokens": budget}), [note]


def _with_effort(settings: Settings, effort: str | None) -> Settings:
    config = without(settings.body["output_config"], "effort")
    return settings.replace(output_config={"effort": effort, **config} if effort else config or None)


def _effort(settings: Settings, target: Target) -> Passed[Settings]:
    asked = effort_of(settings.body)
    if not asked or asked in target.profile.efforts:
        return settings, []
    lower = [effort for effort in EFFORTS[: EFFORTS.index(asked)] if effort in target.profile.efforts]
    effort = lower[-1] if lower else None
    detail = f"this model has no effort {asked!r}, so {repr(effort) if effort else 'none'} was sent"
    return _with_effort(settings, effort), [Note("effort-unsupported", settings.paths["effort"], detail)]


def _effort_without_thinking(settings: Settings, target: Target) -> Passed[Settings]:
    if not effort_needs_thinking(settings.body, target.profile):
        return settings, []
    detail = "lowered to 'high', the most that this model takes with thinking off"
    return _with_effort(settings, "high"), [Note("thinking-off-high-effort", settings.paths["effort"], detail)]


def _sampling(settings: Settings, target: Target) -> Passed[Settings]:
    faults = list(sampling_faults(settings.body, target.profile, target.version))
    notes = [Note(fault.rule, settings.paths[fault.path], f"not sent: {fault.detail}") for fault in faults]
    return settings.replace(**dict.fromkeys(fault.path for fault in faults)), notes
