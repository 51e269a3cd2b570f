"""The top-level settings: their shape, `max_tokens`, sampling and stop sequences."""

from weft_codec._api.parameters import asks_to_think, forces_tool, output_format
from weft_codec._api.versions import NEW_VERSION, OLD_VERSION, SAMPLING_KEYS, output_limit
from weft_codec._draft.head import Head
from weft_codec._json import Object, as_count, as_list, as_object, as_text, is_whole, kind_of, merged, without
from weft_codec._rules.review import Review
from weft_codec._rules.rule import WITHOUT_A_NOTE, Rule

WRONG_TYPE = Rule("request-shape", "must be {name}")
_TYPES: tuple[tuple[str, tuple[type, ...], str], ...] = (
    ("model", (str,), "a string"),
    ("max_tokens", (int,), "a whole number"),
    ("system", (str, list), "a string or a list"),
    *((key, (list,), "a list") for key in ("tools", "stop_sequences")),
    *((key, (dict,), "an object") for key in ("thinking", "tool_choice", "output_config", "cache_control")),
    *((key, (int, float), "a number") for key in SAMPLING_KEYS),
)


def shape(body: Object, review: Review) -> None:
    for key, kinds, name in _TYPES:
        if body.get(key) is not None and type(body[key]) not in kinds and not (int in kinds and is_whole(body[key])):
            review.found(WRONG_TYPE, key, name=name)


NULL = Rule("request-shape", "cannot be null; drop the key", fix="a null was left out", always=True)
_NEVER_NULL = (
    *("system", "tools", "tool_choice", "thinking", "output_config", "stop_sequences", "metadata", "service_tier"),
    *("mcp_servers", "stream", *SAMPLING_KEYS),
)


def without_nulls(body: Object, review: Review) -> Object:
    nulls = [key for key in _NEVER_NULL if key in body and body[key] is None and review.found(NULL, key)]
    return without(body, *nulls) if nulls else body


NOT_INTEGER = Rule(
    "count-not-integer", "must be an integer, with no decimal point", fix="sent as an integer", always=True
)
NO_COUNT = NOT_INTEGER.but(problem=None, fix=None, refusal="must be an integer", always=False)


def with_integers(settings: Object, review: Review) -> Object:
    """Turns a count such as `100.0` into an integer. `lint` does so too, for the sake of the later checks."""
    limit, budget = settings.get("max_tokens"), as_object(settings.get("thinking")).get("budget_tokens")
    if is_whole(limit):
        review.found(NOT_INTEGER, "max_tokens")
        settings = {**settings, "max_tokens": int(limit)}
    if is_whole(budget):
        review.found(NOT_INTEGER, "thinking.budget_tokens")
        settings = merged(settings, {"thinking": {"budget_tokens": int(budget)}})
    elif isinstance(budget, (str, float)):
        review.found(NO_COUNT, "thinking.budget_tokens")
    return settings


SEED = Rule("seed-dropped", fix="the API has no seed", always=True)

UNSET = Rule("max-tokens-ceiling", "max_tokens is required, and cannot be negative")
"""A missing `max_tokens` is not filled in, since a body for counting tokens must have none."""
CEILING = Rule(
    "max-tokens-ceiling", "this model writes at most {ceiling} tokens", fix="lowered to this model's limit of {ceiling}"
)
ZERO = Rule("max-tokens-zero", "0 cannot go with streaming, a budget, a format or a forced tool", "warning")


def max_tokens(head: Head, review: Review) -> None:
    body, ceiling = head.settings, output_limit(review.target.profile, review.target.betas)
    given = body.get("max_tokens")
    if given is None or as_count(given) < 0:
        review.found(UNSET, "max_tokens")
    elif ceiling and as_count(given) > ceiling:
        rule = CEILING if "max_tokens" in head.paths else CEILING.but(fix=WITHOUT_A_NOTE)
        if review.found(rule, head.path("max_tokens"), ceiling=ceiling):
            head.set(max_tokens=ceiling)
    elif given == 0:
        if body.get("stream") or output_format(body) or forces_tool(body) or kind_of(body.get("thinking")) == "enabled":
            review.found(ZERO, "max_tokens")


def _dropped(rule: Rule) -> Rule:
    return rule.but(fix=f"not sent: {rule.problem}")


REMOVED = _dropped(Rule("sampling-removed", f"API version {NEW_VERSION} takes no {{key}}"))
UNPINNED = Rule("sampling-removed", f"{REMOVED.problem}; pin {OLD_VERSION}", "warning")
ONLY_DEFAULT = _dropped(Rule("sampling-model", "this model takes no {key} but its default"))
WHILE_THINKING = _dropped(Rule("sampling-with-thinking", "this model does not take this {key} while it thinks"))
BOTH = _dropped(Rule("temperature-with-top-p", "this model takes no top_p together with temperature"))
_DEFAULTS = (("temperature", 1), ("top_p", 0.99))
_LEAST_TOP_P_WHILE_THINKING = 0.95


def sampling(head: Head, review: Review) -> None:
    profile, version = review.target.profile, review.target.version
    kept: list[str] = []
    for key in SAMPLING_KEYS:
        if not isinstance(value := head.settings.get(key), (int, float)):
            continue
        suits_thinking = (key, value) == ("temperature", 1) or (key == "top_p" and value >= _LEAST_TOP_P_WHILE_THINKING)
        if version is not None and version >= NEW_VERSION:
            rule = REMOVED
        elif profile.sampling == "defaults" and (kept or (key, value) not in _DEFAULTS):
            rule = ONLY_DEFAULT
        elif profile.thinking_limits and asks_to_think(head.settings) and not suits_thinking:
            rule = WHILE_THINKING
        elif profile.sampling == "one" and key == "top_p" and kept:
            rule = BOTH
        else:
            kept.append(key)
            continue
        if review.found(rule, head.path(key), key=key):
            head.set(**{key: None})
    if version is None:
        for key in kept:
            review.found(UNPINNED, key, key=key)


TEMPERATURE = Rule("temperature-range", "must be between 0 and 1", refusal=True)
BLANK_STOP = Rule("stop-sequence-blank", "a stop sequence must hold more than whitespace", refusal=True)


def ranges(head: Head, review: Review) -> None:
    temperature = head.settings.get("temperature")
    if isinstance(temperature, (int, float)) and not 0 <= temperature <= 1:
        review.found(TEMPERATURE, head.path("temperature"))
    if any(not as_text(sequence).strip() for sequence in as_list(head.settings.get("stop_sequences"))):
        review.found(BLANK_STOP, head.path("stop_sequences"))
