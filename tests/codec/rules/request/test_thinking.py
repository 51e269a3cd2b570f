"""Thinking and effort are fitted to the model, or refused where no repair keeps their meaning."""

import pytest

from tests.codec.bodies import ADAPTIVE, BUDGET, DISABLED, OLD, UNKNOWN_MODEL, body, error, tool, warning
from tests.codec.rules.support import (
    HAIKU_4_5,
    NO_ARGS,
    OPUS_5,
    SONNET_4_6,
    UNKNOWN,
    ask,
    assert_in_every_mode,
    assert_kept,
    assert_refused,
    assert_repaired,
    assistant_json,
    budgeted,
    clamped,
    enabled,
    refusal,
    repaired,
    resized,
    sends,
    sent,
    system_json,
    user_json,
)
from weft_codec import (
    EncodeError,
    ModelProfile,
    RequestParams,
    Thinking,
    diff_prefix,
    lint,
)


def test_sonnet_5_6_has_a_default_effort_of_medium():
    assert ModelProfile.for_model("claude-sonnet-5-6").default_effort == "medium"


def test_a_budget_becomes_adaptive_thinking_with_its_display_and_effort():
    note = "thinking-enabled-unsupported", "thinking", "this model takes no budget, so it thinks adaptively"
    assert_repaired(
        ask(thinking=Thinking(level="low", budget=9000, display="omitted")),
        sends(thinking={"type": "adaptive", "display": "omitted"}, output_config={"effort": "low"}, notes=[note]),
        sends(thinking=enabled(9000, display="omitted"), output_config={"effort": "low"}),
        OPUS_5,
    )


@pytest.mark.parametrize(
    ("level", "budget", "limit"),
    [
        (None, 2048, 4096),
        ("low", 1024, 4096),
        ("medium", 4096, 8192),
        ("high", 8192, 12288),
        ("xhigh", 16384, 20480),
        ("max", 24576, 28672),
    ],
)
def test_adaptive_thinking_becomes_a_budget_that_grows_with_the_level(level, budget, limit):
    notes = [budgeted(budget), resized(budget, limit)] if limit > 4096 else [budgeted(budget)]
    assert_repaired(
        ask(thinking=Thinking(level=level, display="summarized")),
        sends(max_tokens=limit, thinking=enabled(budget, display="summarized"), notes=notes),
        sends(thinking={"type": "adaptive", "display": "summarized"}),
        HAIKU_4_5,
    )


@pytest.mark.parametrize(("limit", "budget"), [(1025, 1024), (3001, 1500), (4096, 2048), (9000, 2048)])
def test_a_budget_of_ours_takes_at_most_half_of_a_given_max_tokens(limit, budget):
    expected = sends(max_tokens=limit, thinking=enabled(budget), notes=[budgeted(budget, "options.thinking")])
    assert sent(ask(), HAIKU_4_5, thinking=True, max_tokens=limit) == expected


@pytest.mark.parametrize(
    ("model", "keys", "detail"),
    [
        (
            "claude-sonnet-5-5",
            {"thinking": {"type": "between_tools"}},
            "sent as between_tools, the least that this model thinks",
        ),
        ("claude-opus-5-5", {}, "this model cannot stop thinking, so thinking stays on"),
    ],
)
def test_thinking_is_turned_as_far_off_as_the_model_allows(model, keys, detail):
    note = "thinking-disabled-unsupported", "options.thinking", detail
    assert_repaired(ask(), sends(**keys, notes=[note]), sends(thinking=DISABLED), model, thinking=False)


def test_thinking_is_not_sent_to_a_profile_that_has_none():
    note = (
        "thinking-adaptive-unsupported",
        "options.thinking",
        "this model has no such setting, so none was sent and its default holds",
    )
    assert sent(ask(), thinking=True, profile=ModelProfile(thinking_types=())) == sends(notes=[note])


@pytest.mark.parametrize(("budget", "options"), [(1024, {}), (4095, {}), (1024, {"max_tokens": 1025})])
def test_a_budget_from_1024_to_just_under_max_tokens_is_unchanged(budget, options):
    assert_in_every_mode(ask(thinking=Thinking(budget=budget)), sends(thinking=enabled(budget), **options), **options)


@pytest.mark.parametrize(
    ("model", "given", "budget", "limit"),
    [
        (SONNET_4_6, 1023, 1024, 4096),
        (SONNET_4_6, 4096, 4096, 8192),
        (HAIKU_4_5, 63_999, 63_999, 64_000),
        (HAIKU_4_5, 64_000, 59_904, 64_000),
        ("claude-3-7-sonnet", 200_000, 200_000, 204_096),
    ],
)
def test_a_budget_and_the_default_max_tokens_are_made_to_fit(model, given, budget, limit):
    auto = sends(max_tokens=limit, thinking=enabled(budget), notes=[resized(budget, limit)])
    assert_repaired(ask(thinking=Thinking(budget=given)), auto, sends(thinking=enabled(given)), model)


def test_a_budget_is_lowered_where_max_tokens_can_rise_no_further():
    notes = [clamped("options.max_tokens", 64_000), resized(59_904, 64_000)]
    expected = sends(max_tokens=64_000, thinking=enabled(59_904), notes=notes)
    assert sent(ask(thinking=Thinking(budget=70_000)), HAIKU_4_5, max_tokens=80_000) == expected


def too_low(path, limit, budget):
    detail = f"max_tokens is {limit}, and must be above the thinking budget of {budget}; raise it or leave it unset"
    return EncodeError, "thinking-budget", path, detail


@pytest.mark.parametrize(("given", "limit", "budget"), [(2000, 2000, 2000), (2000, 100, 2000), (500, 1024, 1024)])
def test_a_max_tokens_that_was_set_too_low_for_the_budget_is_refused(given, limit, budget):
    request = ask(thinking=Thinking(budget=given), params=RequestParams(max_tokens=limit))
    assert_refused(
        request, too_low("params.max_tokens", limit, budget), sends(max_tokens=limit, thinking=enabled(given))
    )


def test_a_profile_with_no_room_for_any_budget_is_blamed():
    profile = ModelProfile(thinking_limits=True, max_output=1024)
    assert refusal(ask(thinking=Thinking(budget=2000)), profile=profile) == too_low("options.profile", 1024, 1024)


INTERLEAVED = "interleaved-thinking-2025-05-14"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (
            {"extra_headers": {"Anthropic-Beta": f"x, {INTERLEAVED}"}},
            {"headers": {"Anthropic-Beta": f"x, {INTERLEAVED}"}},
        ),
        ({"extra_body": {"anthropic_beta": [INTERLEAVED]}}, {"anthropic_beta": [INTERLEAVED]}),
    ],
)
def test_interleaved_thinking_lets_a_budget_exceed_max_tokens(options, expected):
    assert_in_every_mode(ask(thinking=Thinking(budget=9000)), sends(thinking=enabled(9000), **expected), **options)


def test_another_beta_does_not_let_a_budget_exceed_max_tokens():
    options = {"max_tokens": 2000, "extra_headers": {"anthropic-beta": "other"}}
    assert refusal(ask(thinking=Thinking(budget=9000)), **options) == too_low("options.max_tokens", 2000, 9000)


@pytest.mark.parametrize("budget", [1, 9000])
def test_an_unknown_models_budget_is_unchanged(budget):
    assert_in_every_mode(ask(thinking=Thinking(budget=budget)), sends(thinking=enabled(budget)), UNKNOWN)


def test_an_effort_that_the_model_lacks_falls_to_the_nearest_below():
    def note(path):
        return "effort-unsupported", path, "this model has no effort 'xhigh', so 'high' was sent"

    high, xhigh = {"effort": "high"}, {"effort": "xhigh"}
    assert_repaired(ask(effort="xhigh"), sends(output_config=high, notes=[note("effort")]), sends(output_config=xhigh))
    assert sent(ask(), effort="xhigh") == sends(output_config=high, notes=[note("options.effort")])
    assert sent(ask(thinking=Thinking(level="xhigh"))) == sends(
        thinking=ADAPTIVE, output_config=high, notes=[note("thinking")]
    )


CLOSED = {**NO_ARGS, "additionalProperties": False}


def test_an_effort_with_none_below_it_is_not_sent_and_the_format_stays():
    note = "effort-unsupported", "effort", "this model has no effort 'low', so none was sent"
    assert_repaired(ask(effort="low"), sends(notes=[note]), sends(output_config={"effort": "low"}), HAIKU_4_5)
    expected = sends(output_config={"format": {"type": "json_schema", "schema": CLOSED}}, notes=[note])
    assert sent(ask(effort="low", output_schema=CLOSED), profile=ModelProfile(efforts=["max"])) == expected


@pytest.mark.parametrize("effort", ["xhigh", "max"])
def test_an_effort_above_high_is_lowered_while_thinking_is_off(effort):
    note = "thinking-off-high-effort", "effort", "lowered to 'high', the most that this model takes with thinking off"
    output_format = {"type": "json_schema", "schema": CLOSED}
    assert_repaired(
        ask(effort=effort, output_schema=CLOSED),
        sends(thinking=DISABLED, output_config={"effort": "high", "format": output_format}, notes=[note]),
        sends(thinking=DISABLED, output_config={"effort": effort, "format": output_format}),
        OPUS_5,
        thinking=False,
    )


@pytest.mark.parametrize(("thinking", "wire", "effort"), [(False, DISABLED, "high"), (True, ADAPTIVE, "max")])
def test_high_effort_goes_without_thinking_and_any_effort_with_it(thinking, wire, effort):
    assert_in_every_mode(
        ask(effort=effort), sends(thinking=wire, output_config={"effort": effort}), OPUS_5, thinking=thinking
    )


CLEAR, COMPACT = {"type": "clear_thinking_20251015"}, {"type": "compact_20260112"}


def test_thinking_cannot_be_cleared_while_it_is_off():
    assert repaired(body(context_management={"edits": [CLEAR]}), "clear-thinking-off") == body()
    off = {"model": "claude-opus-5", "thinking": DISABLED}
    given = body(context_management={"edits": [CLEAR, COMPACT]}, **off)
    assert repaired(given, "clear-thinking-off") == body(context_management={"edits": [COMPACT]}, **off)
    assert_kept(body(context_management={"edits": [CLEAR]}, model="claude-opus-5"))
    assert_kept(body(context_management={"edits": [CLEAR]}, thinking=ADAPTIVE))


@pytest.mark.parametrize(("model", "holds"), [("opus-5-5", "medium"), ("opus-5", "high"), ("opus-5-6", "medium")])
def test_naming_the_default_effort_keeps_the_cache(model, holds):
    plain = body(model=f"claude-{model}")
    for effort in ("medium", "high"):
        assert (diff_prefix(plain, {**plain, "output_config": {"effort": effort}}) is None) == (effort == holds)


FIVE = "low, medium, high, xhigh, max"
BAD_BUDGET = error("thinking-budget", "thinking.budget_tokens", "must be at least 1024, and below max_tokens")


@pytest.mark.parametrize("model", [UNKNOWN_MODEL, "claude-opus-5-7", None])
def test_an_unknown_model_gets_no_error_of_any_models_own(model):
    messages = user_json("Hi"), system_json("Be brief."), assistant_json("So")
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


def test_a_bad_budget_is_an_error_in_a_body_that_names_no_model():
    request = body(thinking={"type": "enabled", "budget_tokens": 10}, anthropic_version="vertex-2023-10-16")
    del request["model"]
    assert lint(request) == [BAD_BUDGET]
