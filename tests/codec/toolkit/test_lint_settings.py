"""Top-level settings, by model, API version and platform."""

import pytest

from tests.codec.toolkit.support import (
    ADAPTIVE,
    BEDROCK,
    BUDGET,
    DISABLED,
    FORMAT,
    NEW,
    OLD,
    UNKNOWN_MODEL,
    VERTEX,
    assistant,
    body,
    error,
    system,
    tool,
    user,
    warning,
)
from weft_codec import ModelProfile, lint

FIVE = "low, medium, high, xhigh, max"
# Model, thinking types, efforts, greatest output, and what else it takes.
MODELS = [
    *((name, "adaptive", FIVE, 128_000, {"system"}) for name in ("opus-5-6", "sonnet-5-6", "fable-5-2", "mythos-5-2")),
    *((name, "adaptive", FIVE, 128_000, {"system"}) for name in ("fable-5-1", "opus-5-5", "mythos-5-1")),
    ("sonnet-5-5", "adaptive or between_tools", FIVE, 128_000, {"system"}),
    *((name, "adaptive", FIVE, 128_000, {"system", "forced"}) for name in ("fable-5", "mythos-5")),
    *(
        (name, "adaptive or disabled", FIVE, 128_000, {"system", "forced"})
        for name in ("haiku-5-5", "opus-5", "opus-4-8")
    ),
    ("sonnet-5", "adaptive or disabled", FIVE, 128_000, {"perhaps system", "forced"}),
    ("opus-4-7", "adaptive or disabled", FIVE, 128_000, {"forced"}),
    *(
        (name, "adaptive or enabled or disabled", "low, medium, high, max", 128_000, {"forced", "sampling"})
        for name in ("opus-4-6", "sonnet-4-6")
    ),
    ("opus-4-5-20251101", "enabled or disabled", "low, medium, high", 64_000, {"forced", "sampling", "prefill"}),
    ("haiku-4-5-20251001", "enabled or disabled", "no effort", 64_000, {"forced", "sampling", "prefill"}),
    *(
        (name, "enabled or disabled", "no effort", output, {"forced", "sampling", "prefill"})
        for name, output in (
            ("sonnet-4-5", 64_000),
            ("opus-4-1", 32_000),
            ("sonnet-4-20250514", 64_000),
            ("3-7-sonnet-latest", None),
        )
    ),
]


@pytest.mark.parametrize(("model", "types"), [(f"claude-{row[0]}", row[1]) for row in MODELS])
def test_each_model_takes_its_own_types_of_thinking(model, types):
    for config, report, rule in [
        (ADAPTIVE, error, "thinking-adaptive-unsupported"),
        (BUDGET, error, "thinking-enabled-unsupported"),
        (DISABLED, error, "thinking-disabled-unsupported"),
        ({"type": "between_tools"}, warning, "between-tools-unsupported"),
    ]:
        finding = report(rule, "thinking.type", f"this model takes only {types}")
        assert lint(body(model=model, thinking=config)) == ([] if config["type"] in types else [finding])


@pytest.mark.parametrize(("model", "efforts"), [(f"claude-{row[0]}", row[2]) for row in MODELS])
def test_each_model_takes_its_own_efforts(model, efforts):
    finding = error("effort-unsupported", "output_config.effort", f"this model takes {efforts}")
    for effort in ("low", "medium", "high", "xhigh", "max", "minimal"):
        expected = [] if effort in efforts.split(", ") else [finding]
        assert lint(body(model=model, output_config={"effort": effort})) == expected


@pytest.mark.parametrize(("model", "ceiling"), [(f"claude-{row[0]}", row[3]) for row in MODELS])
def test_each_model_has_its_own_ceiling(model, ceiling):
    finding = error("max-tokens-ceiling", "max_tokens", f"this model writes at most {ceiling} tokens")
    limit = ceiling or 10**9
    assert lint(body(model=model, max_tokens=limit)) == []
    assert lint(body(model=model, max_tokens=limit + 1)) == ([finding] if ceiling else [])


@pytest.mark.parametrize(("model", "takes"), [(f"claude-{row[0]}", row[4]) for row in MODELS])
def test_each_model_rejects_the_features_that_it_lacks(model, takes):
    messages = user("Hi"), system("Be brief."), assistant("So")
    request = body(*messages, model=model, temperature=0.5, tools=[tool()], tool_choice={"type": "any"})
    no_force = "this model cannot be forced to call a tool; for structured output use an output schema"
    no_role = "this model has no system role; use the system prompt"
    no_prefill = "this model cannot continue an assistant message; end with a user's"
    findings = {
        "sampling": error("sampling-model", "temperature", "this model takes no temperature but its default"),
        "forced": error("forced-tool-unsupported", "tool_choice", no_force),
        "system": (warning if "perhaps system" in takes else error)("system-role-unsupported", "messages[1]", no_role),
        "prefill": error("prefill-unsupported", "messages[2]", no_prefill),
    }
    assert lint(request, headers=OLD) == [finding for feature, finding in findings.items() if feature not in takes]


@pytest.mark.parametrize("model", [UNKNOWN_MODEL, "claude-opus-5-7", None])
def test_an_unknown_model_gets_no_error_of_any_models_own(model):
    messages = user("Hi"), system("Be brief."), assistant("So")
    settings = {
        "max_tokens": 10**6,
        "temperature": 0.5,
        "top_p": 0.5,
        "tools": [tool()],
        "tool_choice": {"type": "any"},
    }
    config = {"type": "enabled", "budget_tokens": 5}
    assert lint(
        body(*messages, model=model, thinking=config, output_config={"effort": "ultra"}, **settings), headers=OLD
    ) == [
        (warning if model else error)("thinking-budget", "thinking.budget_tokens", BAD_BUDGET.detail),
        warning("effort-unsupported", "output_config.effort", f"this model takes {FIVE}"),
    ]


@pytest.mark.parametrize("naming", [{}, BEDROCK, VERTEX])
def test_a_given_profile_wins(naming):
    assert lint(body(**naming), profile=ModelProfile(max_output=100)) == [
        error("max-tokens-ceiling", "max_tokens", "this model writes at most 100 tokens")
    ]


@pytest.mark.parametrize("limit", [None, -1])
def test_max_tokens_is_required(limit):
    assert lint(body(max_tokens=limit)) == [
        error("max-tokens-ceiling", "max_tokens", "max_tokens is required, and cannot be negative")
    ]


def test_a_beta_for_longer_output_lifts_the_ceiling():
    assert lint(body(max_tokens=300_000), headers={"anthropic-beta": "other, output-300k-2026-03-24"}) == []
    assert lint(body(max_tokens=300_000), headers={"anthropic-beta": "other"}) == [
        error("max-tokens-ceiling", "max_tokens", "this model writes at most 128000 tokens")
    ]


@pytest.mark.parametrize(
    "settings",
    [
        {"stream": True},
        {"thinking": BUDGET},
        {"output_config": {"format": FORMAT}},
        {"tools": [tool()], "tool_choice": {"type": "any"}},
    ],
)
def test_zero_tokens_only_fill_the_cache(settings):
    assert lint(body(max_tokens=0, stream=False, thinking=ADAPTIVE)) == []
    assert lint(body(max_tokens=0, **settings)) == [
        warning("max-tokens-zero", "max_tokens", "0 cannot go with streaming, a budget, a format or a forced tool")
    ]


BAD_BUDGET = error("thinking-budget", "thinking.budget_tokens", "must be at least 1024, and below max_tokens")


@pytest.mark.parametrize(
    ("budget", "limit", "fits"),
    [
        (None, 4096, False),
        (1023, 4096, False),
        (1024, 1025, True),
        (4095, 4096, True),
        (4096, 4096, False),
        (1024, 1, False),
    ],
)
def test_a_budget_lies_between_the_least_and_max_tokens(budget, limit, fits):
    request = body(thinking={"type": "enabled", "budget_tokens": budget}, max_tokens=limit)
    assert lint(request) == ([] if fits else [BAD_BUDGET])


def test_interleaved_thinking_lifts_only_the_upper_bound_of_a_budget():
    beta = "interleaved-thinking-2025-05-14"
    assert lint(body(thinking=BUDGET, max_tokens=100), headers={"Anthropic-Beta": f"other,{beta}"}) == []
    assert lint(body(thinking=BUDGET, max_tokens=100, anthropic_beta=[beta])) == []
    assert lint(body(thinking={**BUDGET, "budget_tokens": 1023}, anthropic_beta=[beta])) == [BAD_BUDGET]


@pytest.mark.parametrize("kind", ["disabled", "between_tools"])
def test_thinking_that_is_off_has_no_other_field(kind):
    fields = {"display": "omitted", "budget_tokens": 0, "block_binding": {}}
    assert lint(body(model=UNKNOWN_MODEL, thinking={"type": kind, **dict.fromkeys(fields)})) == []
    assert lint(body(model=UNKNOWN_MODEL, thinking={"type": kind, **fields})) == [
        error("thinking-off-extra-fields", f"thinking.{key}", "with thinking off, send its type alone")
        for key in fields
    ]


@pytest.mark.parametrize("effort", ["xhigh", "max"])
@pytest.mark.parametrize(
    ("model", "off"),
    [("claude-opus-5", "disabled"), ("claude-haiku-5-5", "disabled"), ("claude-sonnet-5-5", "between_tools")],
)
def test_some_models_need_thinking_above_high_effort(model, off, effort):
    assert lint(body(model=model, thinking={"type": off}, output_config={"effort": "high"})) == []
    assert lint(body(model="claude-sonnet-5", thinking=DISABLED, output_config={"effort": effort})) == []
    assert lint(body(model=model, thinking={"type": off}, output_config={"effort": effort})) == [
        error("thinking-off-high-effort", "output_config.effort", "with thinking off, this model takes 'high' at most")
    ]


SAMPLING = {"temperature": 0, "top_p": 0.5, "top_k": 5}
REMOVED = [error("sampling-removed", key, f"API version 2026-10-21 takes no {key}") for key in SAMPLING]
MAYBE_REMOVED = [
    warning("sampling-removed", key, f"API version 2026-10-21 takes no {key}; pin 2023-06-01") for key in SAMPLING
]


@pytest.mark.parametrize(
    ("keys", "headers", "expected"),
    [
        ({}, None, MAYBE_REMOVED),
        ({}, OLD, []),
        ({}, NEW, REMOVED),
        ({}, {"Anthropic-Version": " 2027-01-01"}, REMOVED),
        (BEDROCK, None, []),
        (VERTEX, NEW, []),
        ({"anthropic_version": "2026-10-21"}, OLD, REMOVED),
    ],
)
def test_sampling_depends_on_the_version_in_the_body_or_else_the_headers(keys, headers, expected):
    assert lint(body(**{"model": "claude-sonnet-4-0", **SAMPLING, **keys}), headers=headers) == expected


def test_what_both_versions_reject_is_an_error_without_a_version():
    assert lint(body(model="claude-opus-5", temperature=1, top_k=5)) == [
        error("sampling-model", "top_k", "this model takes no top_k but its default"),
        MAYBE_REMOVED[0],
    ]


@pytest.mark.parametrize(
    ("settings", "rejected"),
    [
        ({"temperature": 1.0}, []),
        ({"top_p": 0.99}, []),
        ({"top_p": 1}, ["top_p"]),
        ({"temperature": 1, "top_p": 0.99}, ["top_p"]),
        (SAMPLING, ["temperature", "top_p", "top_k"]),
    ],
)
def test_recent_models_take_one_default_at_most(settings, rejected):
    assert lint(body(model="claude-opus-4-7", **settings), headers=OLD) == [
        error("sampling-model", key, f"this model takes no {key} but its default") for key in rejected
    ]


@pytest.mark.parametrize("config", [BUDGET, ADAPTIVE])
@pytest.mark.parametrize(
    ("settings", "rejected"),
    [
        ({"temperature": 1}, []),
        ({"top_p": 0.95}, []),
        ({"temperature": 0.99, "top_p": 1}, ["temperature"]),
        ({"top_p": 0.94, "top_k": 1}, ["top_p", "top_k"]),
    ],
)
def test_thinking_narrows_sampling(config, settings, rejected):
    assert lint(body(thinking=config, **settings), headers=OLD) == [
        error("sampling-with-thinking", key, f"this model does not take this {key} while it thinks") for key in rejected
    ]


@pytest.mark.parametrize("model", ["claude-sonnet-4-5", "claude-haiku-4-5", "claude-opus-4-6"])
def test_some_models_take_temperature_or_top_p(model):
    assert lint(body(model=model, top_p=0.5, top_k=5, thinking=DISABLED), headers=OLD) == []
    assert lint(body(model=model, **SAMPLING), headers=OLD) == [
        error("temperature-with-top-p", "top_p", "this model takes no top_p together with temperature")
    ]


@pytest.mark.parametrize(("temperature", "fits"), [(-0.1, False), (0, True), (1, True), (1.1, False), (2, False)])
def test_temperature_lies_between_zero_and_one(temperature, fits):
    finding = error("temperature-range", "temperature", "must be between 0 and 1")
    assert lint(body(temperature=temperature), headers=OLD) == ([] if fits else [finding])


@pytest.mark.parametrize("blank", ["", "\n"])
def test_a_stop_sequence_is_not_blank(blank):
    assert lint(body(stop_sequences=["\nEND "])) == []
    assert lint(body(stop_sequences=["END", blank])) == [
        error("stop-sequence-blank", "stop_sequences", "a stop sequence must hold more than whitespace")
    ]


def test_a_bad_budget_is_an_error_in_a_body_that_names_no_model():
    request = body(thinking={"type": "enabled", "budget_tokens": 10}, anthropic_version="vertex-2023-10-16")
    del request["model"]
    assert lint(request) == [BAD_BUDGET]
