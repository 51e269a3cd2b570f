"""What each model accepts, seen through what `encode` sends it."""

import pytest

from tests.codec.encoding.support import HAIKU_4_5, HI, OPUS_5, ask, sent, system, thought
from weft_codec import Message, ModelProfile, Thinking, Tool, ToolChoice, UnsupportedError, assistant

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
