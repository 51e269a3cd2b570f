"""Thinking and effort, fitted to the profile, so that one set of options works on every model."""

from weft_codec._api.limits import MIN_BUDGET
from weft_codec._api.parameters import DEFAULT_MAX_TOKENS, asks_not_to_think, effort_of
from weft_codec._api.versions import budget_may_exceed_max_tokens, output_limit
from weft_codec._draft.head import Head
from weft_codec._json import Object, as_count, as_list, as_object, kind_of, without
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule
from weft_codec._values.profiles import EFFORTS, UNKNOWN

_BUDGETS = {"low": 1024, "medium": 4096, "high": 8192, "xhigh": 16384, "max": 24576}
_BUDGET_WITHOUT_LEVEL = 2048

OFF_WITH_MORE = Rule(
    "thinking-off-extra-fields",
    "with thinking off, send its type alone",
    fix="thinking is off, so its budget and display were not sent",
    always=True,
)


def off_alone(head: Head, review: Review) -> None:
    config = as_object(head.settings.get("thinking"))
    keys = [key for key in ("display", "budget_tokens", "block_binding") if config.get(key) is not None]
    if keys and asks_not_to_think(head.settings):
        if review.found(OFF_WITH_MORE, head.path("thinking"), at=[f"thinking.{key}" for key in keys]):
            head.set(thinking=without(config, *keys))


_NO_SUCH_TYPE = Rule("thinking-enabled-unsupported", "this model takes only {accepted}", fix="{outcome}")
NO_SUCH_TYPE = {
    "enabled": _NO_SUCH_TYPE,
    "adaptive": _NO_SUCH_TYPE.but(id="thinking-adaptive-unsupported"),
    "disabled": _NO_SUCH_TYPE.but(id="thinking-disabled-unsupported"),
    "between_tools": _NO_SUCH_TYPE.but(id="between-tools-unsupported", severity="warning"),
}


def kind(head: Head, review: Review) -> None:
    asked, accepted = kind_of(head.settings.get("thinking")), review.target.profile.thinking_types
    if asked in NO_SUCH_TYPE and asked not in accepted:
        config, outcome = _nearest(head, asked, accepted)
        rule, path = NO_SUCH_TYPE[asked], head.path("thinking")
        if review.plan.is_unattended and _would_crowd_out_answer(head.settings, config):
            return
        if review.found(rule, path, at="thinking.type", accepted=" or ".join(accepted), outcome=outcome):
            head.set(thinking=config)


def _would_crowd_out_answer(settings: Object, config: Object | None) -> bool:
    turns_on = asks_not_to_think(settings) and not asks_not_to_think({"thinking": config})
    return turns_on and 0 < as_count(settings.get("max_tokens")) < MIN_BUDGET


def _nearest(head: Head, asked: str, accepted: tuple[str, ...]) -> tuple[Object | None, str]:
    shown = without(head.settings["thinking"], "type", "budget_tokens")
    if asked == "disabled" and "between_tools" in accepted:
        return {"type": "between_tools"}, "sent as between_tools, the least that this model thinks"
    if asked == "disabled":
        return None, "this model cannot stop thinking, so thinking stays on"
    if "adaptive" in accepted:
        return {"type": "adaptive", **shown}, "this model takes no budget, so it thinks adaptively"
    if "enabled" not in accepted:
        return None, "this model has no such setting, so none was sent and its default holds"
    tokens = _BUDGETS.get(head.level or "", _BUDGET_WITHOUT_LEVEL)
    if "max_tokens" in head.paths:
        tokens = max(MIN_BUDGET, min(tokens, as_count(head.settings.get("max_tokens")) // 2))
    outcome = f"this model cannot think adaptively, so it got a budget of {tokens} tokens"
    return {"type": "enabled", "budget_tokens": tokens, **shown}, outcome


BUDGET = Rule(
    "thinking-budget",
    f"must be at least {MIN_BUDGET}, and below max_tokens",
    fix="sent as a budget of {budget} within max_tokens {limit}",
)
NO_ROOM = BUDGET.but(
    fix=None,
    refusal="max_tokens is {limit}, and must be above the thinking budget of {budget}; raise it or leave it unset",
)
BUDGET_IN_DOUBT = BUDGET.but(fix=None, severity="warning")


def budget(head: Head, review: Review) -> None:
    config, target = head.settings.get("thinking"), review.target
    if not isinstance(config, dict) or kind_of(config) != "enabled":
        return
    given = as_count(config.get("budget_tokens"))
    tokens, limit = max(given, MIN_BUDGET), as_count(head.settings.get("max_tokens"))
    is_bounded = limit > 0 and not budget_may_exceed_max_tokens(target.betas)
    if tokens == given and not (is_bounded and tokens >= limit):
        return
    ceiling = output_limit(target.profile, target.betas)
    if is_bounded and tokens >= limit and ("max_tokens" not in head.paths or limit == ceiling):
        limit = min(tokens + DEFAULT_MAX_TOKENS, ceiling or tokens + DEFAULT_MAX_TOKENS)
        tokens = tokens if tokens < limit else max(MIN_BUDGET, limit - DEFAULT_MAX_TOKENS)
    rule, path = BUDGET, head.path("thinking")
    # A body that names no model is for Bedrock or Vertex, where each model that takes a budget has these limits.
    if not target.profile.thinking_limits and "model" in head.settings:
        rule = BUDGET_IN_DOUBT
    elif is_bounded and tokens >= limit:
        rule, path = NO_ROOM, head.paths.get("max_tokens", "options.profile")
    if review.found(rule, path, at="thinking.budget_tokens", budget=tokens, limit=limit):
        head.set(thinking={**config, "budget_tokens": tokens})
        if limit:
            head.set(max_tokens=limit)


NO_SUCH_EFFORT = Rule(
    "effort-unsupported", "this model takes {accepted}", fix="this model has no effort {asked!r}, so {sent} was sent"
)
HIGH_WHILE_OFF = Rule(
    "thinking-off-high-effort",
    "with thinking off, this model takes 'high' at most",
    fix="lowered to 'high', the most that this model takes with thinking off",
)


def effort(head: Head, review: Review) -> None:
    asked, profile, path = effort_of(head.settings), review.target.profile, head.path("effort")
    if asked and asked not in profile.efforts:
        below = EFFORTS[: EFFORTS.index(asked)] if asked in EFFORTS else ()
        lower = [effort for effort in below if effort in profile.efforts]
        rule = NO_SUCH_EFFORT.but(severity="warning") if profile == UNKNOWN else NO_SUCH_EFFORT
        accepted, sent = ", ".join(profile.efforts) or "no effort", repr(lower[-1]) if lower else "none"
        if review.found(rule, path, accepted=accepted, asked=asked[:80], sent=sent):
            _set_effort(head, lower[-1] if lower else None)
    is_high = effort_of(head.settings) in ("xhigh", "max")
    if is_high and profile.high_effort_needs_thinking and asks_not_to_think(head.settings):
        if review.found(HIGH_WHILE_OFF, path):
            _set_effort(head, "high")


def _set_effort(head: Head, effort: str | None) -> None:
    config = head.settings["output_config"]
    head.set(output_config={**config, "effort": effort} if effort else without(config, "effort") or None)


NOTHING_TO_CLEAR = Rule(
    "clear-thinking-off",
    "this edit needs thinking to be on; drop it",
    fix="the edit that clears thinking was not sent, since thinking is off",
)


def clearing(head: Head, review: Review) -> None:
    config = as_object(head.settings.get("context_management"))
    edits = as_list(config.get("edits"))
    kept = [edit for edit in edits if not kind_of(edit).startswith("clear_thinking_")]
    if len(kept) == len(edits) or not all(_is_off(body, review) for body in (head.settings, head.sent)):
        return
    if review.found(NOTHING_TO_CLEAR, head.path("context_management"), at="context_management.edits"):
        head.set(context_management={**config, "edits": kept} if kept else without(config, "edits") or None)


def _is_off(body: Object, review: Review) -> bool:
    return asks_not_to_think(body) if body.get("thinking") else not review.target.profile.thinks_by_default
