"""Settings are fitted to the model, or refused where no repair keeps their meaning."""

import pytest

from tests.codec.encoding.support import (
    HAIKU_4_5,
    NO_ARGS,
    OPUS_5,
    PIN,
    SONNET_4_6,
    UNKNOWN,
    ask,
    assert_in_every_mode,
    assert_refused,
    assert_repaired,
    refusal,
    sends,
    sent,
    tool_json,
)
from weft_codec import EncodeError, ModelProfile, RequestParams, Thinking, Tool, ToolChoice, UnsupportedError

ADAPTIVE = {"type": "adaptive"}
DISABLED = {"type": "disabled"}
INTERLEAVED = "interleaved-thinking-2025-05-14"
CLOSED = {**NO_ARGS, "additionalProperties": False}
FORCED = [(ToolChoice("any"), {"type": "any"}), (ToolChoice("tool", "echo"), {"type": "tool", "name": "echo"})]


def enabled(budget, **fields):
    return {"type": "enabled", "budget_tokens": budget, **fields}


def budgeted(budget, path="thinking"):
    return (
        "thinking-adaptive-unsupported",
        path,
        f"this model cannot think adaptively, so it got a budget of {budget} tokens",
    )


def resized(budget, limit):
    return "thinking-budget", "thinking", f"sent as a budget of {budget} within max_tokens {limit}"


def clamped(path, limit):
    return "max-tokens-ceiling", path, f"lowered to this model's limit of {limit}"


def test_max_tokens_is_lowered_to_the_models_limit():
    assert_in_every_mode(ask(), sends(max_tokens=128_000), max_tokens=128_000)
    off = sends(max_tokens=128_001)
    assert_repaired(
        ask(), sends(max_tokens=128_000, notes=[clamped("options.max_tokens", 128_000)]), off, max_tokens=128_001
    )
    request = ask(params=RequestParams(max_tokens=128_001))
    assert_repaired(request, sends(max_tokens=128_000, notes=[clamped("params.max_tokens", 128_000)]), off)


def test_a_beta_for_longer_output_lifts_the_models_limit():
    headers = {"anthropic-beta": "other,output-300k-2026-03-24"}
    assert_in_every_mode(ask(), sends(max_tokens=300_000, headers=headers), max_tokens=300_000, extra_headers=headers)
    expected = sends(max_tokens=204_096, thinking=enabled(200_000), headers=headers, notes=[resized(200_000, 204_096)])
    assert sent(ask(thinking=Thinking(budget=200_000)), extra_headers=headers) == expected
    assert sent(ask(), max_tokens=300_000, extra_headers={"anthropic-beta": "other"})[0]["max_tokens"] == 128_000


def test_the_default_max_tokens_is_lowered_without_a_note():
    assert sent(ask(), profile=ModelProfile(max_output=1000), repair="strict") == sends(max_tokens=1000)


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


SAMPLING_DETAILS = {
    "sampling-model": "not sent: this model takes no {} but its default",
    "sampling-with-thinking": "not sent: this model does not take this {} while it thinks",
    "temperature-with-top-p": "not sent: this model takes no {} together with temperature",
}


@pytest.mark.parametrize(
    ("model", "thinking", "given", "dropped"),
    [
        (OPUS_5, None, {"temperature": 0}, {"temperature": "sampling-model"}),
        (OPUS_5, None, {"temperature": 2, "top_p": 1}, {"temperature": "sampling-model", "top_p": "sampling-model"}),
        (OPUS_5, None, {"temperature": 1, "top_p": 0.99}, {"top_p": "sampling-model"}),
        (OPUS_5, None, {"temperature": 0.99, "top_p": 0.99}, {"temperature": "sampling-model"}),
        (SONNET_4_6, None, {"temperature": 0, "top_p": 0.5}, {"top_p": "temperature-with-top-p"}),
        (SONNET_4_6, True, {"temperature": 0.99}, {"temperature": "sampling-with-thinking"}),
        (SONNET_4_6, True, {"top_p": 0.949}, {"top_p": "sampling-with-thinking"}),
        (SONNET_4_6, True, {"temperature": 0.5, "top_p": 0.95}, {"temperature": "sampling-with-thinking"}),
        (SONNET_4_6, True, {"temperature": 1, "top_p": 1}, {"top_p": "temperature-with-top-p"}),
    ],
)
def test_sampling_that_the_model_rejects_is_not_sent(model, thinking, given, dropped):
    keys = {"thinking": ADAPTIVE} if thinking else {}
    kept = {key: value for key, value in given.items() if key not in dropped}
    for source, request, options in (("params", ask(params=RequestParams(**given)), {}), ("options", ask(), given)):
        notes = [(rule, f"{source}.{key}", SAMPLING_DETAILS[rule].format(key)) for key, rule in dropped.items()]
        auto = sends(**keys, **kept, headers=PIN if kept else {}, notes=notes)
        assert_repaired(request, auto, sends(**keys, **given, headers=PIN), model, thinking=thinking, **options)


def test_sampling_is_judged_against_a_budget_that_a_repair_made():
    note = (
        "sampling-with-thinking",
        "options.temperature",
        "not sent: this model does not take this temperature while it thinks",
    )
    expected = sends(thinking=enabled(2048), notes=[budgeted(2048, "options.thinking"), note])
    assert sent(ask(), HAIKU_4_5, thinking=True, temperature=0) == expected


@pytest.mark.parametrize(
    ("model", "thinking", "wire", "given"),
    [
        (OPUS_5, True, ADAPTIVE, {"temperature": 1.0}),
        (SONNET_4_6, False, DISABLED, {"temperature": 0.5}),
        (SONNET_4_6, False, DISABLED, {"top_p": 1.5}),
        (UNKNOWN, True, ADAPTIVE, {"temperature": 0.5, "top_p": 0.5}),
    ],
)
def test_sampling_that_the_model_takes_is_sent(model, thinking, wire, given):
    assert_in_every_mode(ask(), sends(thinking=wire, **given, headers=PIN), model, thinking=thinking, **given)


@pytest.mark.parametrize("model", [SONNET_4_6, UNKNOWN])
@pytest.mark.parametrize("temperature", [-0.01, 1.01])
def test_a_temperature_outside_0_to_1_is_refused(temperature, model):
    error = EncodeError, "temperature-range", "options.temperature", "must be between 0 and 1"
    assert_refused(ask(), error, sends(temperature=temperature, headers=PIN), model, temperature=temperature)


@pytest.mark.parametrize("sequence", ["", "\n "])
def test_a_blank_stop_sequence_is_refused(sequence):
    rule, detail = "stop-sequence-blank", "a stop sequence must hold more than whitespace"
    off = sends(stop_sequences=["END", sequence])
    assert_refused(ask(), (EncodeError, rule, "options.stop", detail), off, stop=["END", sequence])
    assert_refused(ask(params=RequestParams(stop=["END", sequence])), (EncodeError, rule, "params.stop", detail), off)


@pytest.mark.parametrize(("choice", "wire"), FORCED)
def test_a_forced_call_is_refused_on_a_model_without_it(choice, wire):
    detail = "this model cannot be forced to call a tool; for structured output use an output schema"
    error = UnsupportedError, "forced-tool-unsupported", "tool_choice", detail
    off = sends(tools=[tool_json("echo")], tool_choice=wire)
    assert_refused(ask(tools=[Tool("echo")], tool_choice=choice), error, off, "claude-opus-5-5")


@pytest.mark.parametrize(("choice", "wire"), FORCED)
def test_a_forced_call_is_refused_with_a_budget_but_not_with_adaptive_thinking(choice, wire):
    detail = "this model cannot be forced to call a tool while it thinks on a budget; turn one of them off"
    request, keys = ask(tools=[Tool("echo")], tool_choice=choice), {"tools": [tool_json("echo")], "tool_choice": wire}
    error, with_budget = (
        (EncodeError, "forced-tool-with-budget", "tool_choice", detail),
        sends(thinking=enabled(2000), **keys),
    )
    assert_refused(request, error, with_budget, thinking=Thinking(budget=2000))
    assert_in_every_mode(request, with_budget, UNKNOWN, thinking=Thinking(budget=2000))
    assert_in_every_mode(request, sends(thinking=ADAPTIVE, **keys), thinking=True)
