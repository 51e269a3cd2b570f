"""`max_tokens`, sampling and stop sequences, by model, API version and platform."""

import pytest

from tests.codec.bodies import ADAPTIVE, BEDROCK, BUDGET, DISABLED, FORMAT, NEW, OLD, VERTEX, body, error, tool, warning
from tests.codec.rules.support import (
    HAIKU_4_5,
    OPUS_5,
    PIN,
    SONNET_4_6,
    UNKNOWN,
    ask,
    assert_in_every_mode,
    assert_refused,
    assert_repaired,
    budgeted,
    clamped,
    enabled,
    found,
    repaired,
    resized,
    sends,
    sent,
)
from weft_codec import EncodeError, ModelProfile, RequestParams, Thinking, encode, lint, parse_request, repair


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


HI_AS_STRING = {"role": "user", "content": "Hi"}


def test_a_body_for_counting_tokens_gains_no_max_tokens_with_its_budget():
    body = {
        "model": "claude-sonnet-4-5",
        "messages": [HI_AS_STRING],
        "thinking": {"type": "enabled", "budget_tokens": 10},
    }
    assert repair(body).body == {**body, "thinking": {"type": "enabled", "budget_tokens": 1024}}


def test_a_whole_float_is_sent_as_an_integer():
    given = body(max_tokens=4096.0, thinking={**BUDGET, "budget_tokens": 1024.0})
    assert found(given) == [("error", "count-not-integer")] * 2
    for made in (repaired(given, "count-not-integer"), encode(*parse_request(given)).body):
        assert repr([made["max_tokens"], made["thinking"]]) == repr([4096, BUDGET])


def test_a_budget_that_is_no_number_is_refused():
    with pytest.raises(EncodeError, match=r"thinking.budget_tokens: must be an integer"):
        encode(*parse_request(body(thinking={**BUDGET, "budget_tokens": "1024"})))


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
