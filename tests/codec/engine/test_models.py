"""What each model accepts, seen through what `encode` sends it and what `lint` finds."""

import pytest

from tests.codec.bodies import ADAPTIVE, BUDGET, DISABLED, OLD, body, error, tool, warning
from tests.codec.rules.support import (
    HAIKU_4_5,
    HI,
    OPUS_5,
    ask,
    assistant_json,
    sent,
    system,
    system_json,
    thought,
    user_json,
)
from weft_codec import Message, ModelProfile, Thinking, Tool, ToolChoice, UnsupportedError, assistant, lint

# Columns: the thinking type sent for adaptive, for a budget and for off; the effort sent for xhigh, for max, and for
# max with thinking off; the sampling keys kept; the output limit; and what the model has of `features`.
TABLE = """
opus-5-6          adaptive adaptive -             xhigh max  max  -                 128000 system,binds
sonnet-5-6        adaptive adaptive -             xhigh max  max  -                 128000 system,binds
fable-5-2         adaptive adaptive -             xhigh max  max  -                 128000 system,binds
mythos-5-2        adaptive adaptive -             xhigh max  max  -                 128000 system,binds
haiku-5-5         adaptive adaptive disabled      xhigh max  high -                 128000 forced,system,binds
sonnet-5-5        adaptive adaptive between_tools xhigh max  high -                 128000 system,binds
fable-5-1         adaptive adaptive -             xhigh max  max  -                 128000 system,binds
opus-5-5          adaptive adaptive -             xhigh max  max  -                 128000 system,binds
mythos-5-1        adaptive adaptive -             xhigh max  max  -                 128000 system,binds
sonnet-5          adaptive adaptive disabled      xhigh max  max  -                 128000 forced
fable-5           adaptive adaptive -             xhigh max  max  -                 128000 forced,system
mythos-5          adaptive adaptive -             xhigh max  max  -                 128000 forced,system
opus-5            adaptive adaptive disabled      xhigh max  high -                 128000 forced,system
opus-4-8          adaptive adaptive disabled      xhigh max  max  -                 128000 forced,system
opus-4-7          adaptive adaptive disabled      xhigh max  max  -                 128000 forced
opus-4-6          adaptive enabled  disabled      high  max  max  temperature       128000 forced,pin,limits
sonnet-4-6        adaptive enabled  disabled      high  max  max  temperature       128000 forced,pin,limits
haiku-4-5         enabled  enabled  disabled      -     -    -    temperature       64000  forced,prefill,pin,limits
opus-4-5          enabled  enabled  disabled      high  high high temperature       64000  forced,prefill,pin,limits
sonnet-4-5        enabled  enabled  disabled      -     -    -    temperature       64000  forced,prefill,pin,limits
opus-4-1          enabled  enabled  disabled      -     -    -    temperature       32000  forced,prefill,pin,limits
sonnet-4          enabled  enabled  disabled      -     -    -    temperature,top_p 64000  forced,prefill,pin,limits
3-7-sonnet        enabled  enabled  disabled      -     -    -    temperature,top_p 999999 forced,prefill,pin,limits
opus-5-9          adaptive enabled  disabled      xhigh max  max  temperature,top_p 999999 forced,prefill,system,pin
"""
ROWS = {f"claude-{name}": row for name, *row in map(str.split, TABLE.strip().splitlines())}


def features(model, **options):
    def notes(request):
        try:
            return sent(request, model, **options)[2]
        except UnsupportedError as error:
            return [error]

    stale = Message("assistant", [thought("s"), "a"], fingerprint="other.")
    has = {
        "forced": not notes(ask(tools=[Tool("a")], tool_choice=ToolChoice("any"))),
        "prefill": not notes(ask(HI, assistant("a"))),
        "system": not notes(ask(HI, system("Rule."))),
        "binds": notes(ask(HI, stale, HI)),
        "pin": "anthropic_version" in sent(ask(), model, platform="bedrock", **options)[0],
        "limits": any(note[0] == "thinking-budget" for note in notes(ask(thinking=Thinking(budget=1)))),
    }
    return ",".join(name for name, found in has.items() if found)


def observed(model, **options):
    def body(**settings):
        return sent(ask(), model, **settings, **options)[0]

    types = [
        body(thinking=value).get("thinking", {}).get("type", "-") for value in (True, Thinking(budget=2000), False)
    ]
    bodies = body(effort="xhigh"), body(effort="max"), body(effort="max", thinking=False)
    efforts = [one.get("output_config", {}).get("effort", "-") for one in bodies]
    sampling = ",".join(key for key in ("temperature", "top_p") if key in body(temperature=0.5, top_p=0.5)) or "-"
    return [*types, *efforts, sampling, str(body(max_tokens=999_999)["max_tokens"]), features(model, **options)]


@pytest.mark.parametrize("model", ROWS)
def test_each_model_is_sent_only_what_it_accepts(model):
    assert observed(model) == ROWS[model]


@pytest.mark.parametrize(
    ("spelling", "model"),
    [
        ("claude-haiku-4-5-20251001", "claude-haiku-4-5"),
        ("claude-opus-4-5-20251101", "claude-opus-4-5"),
        ("claude-opus-4-5@20251101", "claude-opus-4-5"),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5"),
        ("anthropic.claude-opus-5", "claude-opus-5"),
        ("claude-3-7-sonnet-latest", "claude-3-7-sonnet"),
        ("claude-opus-5-turbo", "claude-opus-5-9"),
        ("my-gateway", "claude-opus-5-9"),
    ],
)
def test_a_model_is_known_by_any_spelling_but_never_by_a_prefix(spelling, model):
    assert observed(spelling) == ROWS[model]


def test_a_given_profile_wins_over_the_models_own():
    assert observed(HAIKU_4_5, profile=ModelProfile.for_model(OPUS_5)) == ROWS[OPUS_5]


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
    messages = user_json("Hi"), system_json("Be brief."), assistant_json("So")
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
