"""What each model accepts, and the spellings that find it."""

import attrs
import pytest

from tests.codec.values.samples import raised
from weft_codec import EncodeError, ModelProfile

ALL = ("low", "medium", "high", "xhigh", "max")
EFFORTS = {"all": ALL, "no-xhigh": ("low", "medium", "high", "max"), "to-high": ALL[:3], "none": ()}
WORDS = {"yes": True, "no": False, "?": None}

# "low" in the column "off" means that thinking can be off only at effort `high` or below. "old" is 4.6 and earlier.
TABLE = """
model       thinking                   off  efforts   forced  prefill  sampling  system  binds  old  output  context
opus-5-6    adaptive                   -    all       no      no       defaults  yes     yes    no   128     1000
sonnet-5-6  adaptive                   -    all       no      no       defaults  yes     yes    no   128     1000
fable-5-2   adaptive                   -    all       no      no       defaults  yes     yes    no   128     1000
mythos-5-2  adaptive                   -    all       no      no       defaults  yes     yes    no   128     1000
haiku-5-5   adaptive,disabled          low  all       yes     no       defaults  yes     yes    no   128     1000
sonnet-5-5  adaptive,between_tools     low  all       no      no       defaults  yes     yes    no   128     1000
fable-5-1   adaptive                   -    all       no      no       defaults  yes     yes    no   128     1000
opus-5-5    adaptive                   -    all       no      no       defaults  yes     yes    no   128     1000
mythos-5-1  adaptive                   -    all       no      no       defaults  yes     yes    no   128     1000
sonnet-5    adaptive,disabled          -    all       yes     no       defaults  ?       no     no   128     1000
fable-5     adaptive                   -    all       yes     no       defaults  yes     no     no   128     1000
mythos-5    adaptive                   -    all       yes     no       defaults  yes     no     no   128     1000
opus-5      adaptive,disabled          low  all       yes     no       defaults  yes     no     no   128     1000
opus-4-8    adaptive,disabled          -    all       yes     no       defaults  yes     no     no   128     1000
opus-4-7    adaptive,disabled          -    all       yes     no       defaults  no      no     no   128     1000
opus-4-6    adaptive,enabled,disabled  -    no-xhigh  yes     no       one       no      no     yes  128     1000
sonnet-4-6  adaptive,enabled,disabled  -    no-xhigh  yes     no       one       no      no     yes  128     1000
haiku-4-5   enabled,disabled           -    none      yes     yes      one       no      no     yes  64      200
opus-4-5    enabled,disabled           -    to-high   yes     yes      one       no      no     yes  64      200
sonnet-4-5  enabled,disabled           -    none      yes     yes      one       no      no     yes  64      200
opus-4-1    enabled,disabled           -    none      yes     yes      one       no      no     yes  32      200
mythos-preview adaptive,enabled        -    no-xhigh  no      no       defaults  no      no     yes  128     1000
"""
DEFAULTS = """
model       thinks  effort  per-message  cache  strict
opus-5-6    yes     medium  all          ?      high
sonnet-5-6  yes     medium  all          ?      high
fable-5-2   yes     high    all          512
mythos-5-2  yes     high    all          512
haiku-5-5   yes     medium  all          512
sonnet-5-5  yes     high    all          512
fable-5-1   yes     high    all          512
opus-5-5    yes     medium  all          512
mythos-5-1  yes     high    all          512
sonnet-5    yes     high    none         1024
fable-5     yes     high    none         512
mythos-5    yes     high    none         512
opus-5      yes     high    no-bedrock   512
opus-4-8    no      high    none         1024
opus-4-7    no      high    none         2048
opus-4-6    no      high    none         4096
sonnet-4-6  no      high    none         1024
haiku-4-5   no      ?       none         4096
opus-4-5    no      high    none         4096
sonnet-4-5  no      ?       none         1024
opus-4-1    no      ?       none         1024
mythos-preview yes  high    none         2048
"""
PLATFORMS = {
    "all": ("anthropic", "bedrock", "bedrock-mantle", "vertex"),
    "no-bedrock": ("anthropic", "vertex"),
    "none": (),
}


def profile_of(thinking, off, efforts, forced, prefill, sampling, system, binds, old, output, context):
    return {
        "thinking_types": tuple(thinking.split(",")),
        "efforts": EFFORTS[efforts],
        "high_effort_needs_thinking": off == "low",
        "thinking_limits": WORDS[old],
        "binds_thinking": WORDS[binds],
        "forced_tool": WORDS[forced],
        "prefill": WORDS[prefill],
        "sampling": sampling,
        "system_role": WORDS[system],
        "bedrock_needs_pin": WORDS[old],
        "max_output": None if output == "?" else int(output) * 1000,
        "context_window": int(context) * 1000,
    }


STRICT = {"usual": (20, 24, 16), "high": (256, None, None), "none": (None, None, None)}


def strict_limits(name):
    return dict(zip(("max_strict_tools", "max_strict_optionals", "max_strict_unions"), STRICT[name], strict=True))


def defaults_of(thinks, effort, per_message, cache, strict="usual"):
    return strict_limits(strict) | {
        "thinks_by_default": WORDS[thinks],
        "unsigned_thinking": False,
        "default_effort": None if effort == "?" else effort,
        "message_effort_on": PLATFORMS[per_message],
        "cache_minimum": None if cache == "?" else int(cache),
    }


def read(table, row):
    return {name: row(*cells) for name, *cells in map(str.split, table.strip().splitlines()[1:])}


ROWS = {name: row | read(DEFAULTS, defaults_of)[name] for name, row in read(TABLE, profile_of).items()}


def found(model):
    return attrs.asdict(ModelProfile.for_model(model))


@pytest.mark.parametrize("name", ROWS)
def test_a_model_has_its_row_in_every_spelling(name):
    spellings = [
        "claude-{}",
        "claude-{}-latest",
        "claude-{}-20251001",
        "anthropic.claude-{}",
        "anthropic.claude-{}-v1",
        "anthropic.claude-{}-20251001-v1:0",
        "anthropic.claude-{}-20251001-v12:0:200k",
        "us.anthropic.claude-{}-20251001-v1:0",
        "us-gov.anthropic.claude-{}-v1:0",
        "global.anthropic.claude-{}",
        "arn:aws:bedrock:us-east-1::foundation-model/anthropic.claude-{}-20251001-v1:0",
        "arn:aws:bedrock:eu-west-1:123456789012:inference-profile/eu.anthropic.claude-{}-v1",
        "claude-{}@20251001",
        "claude-{}@default",
        "claude-{}-v2@20251001",
        "publishers/anthropic/models/claude-{}",
        "projects/my-project/locations/us-east5/publishers/anthropic/models/claude-{}@20251001",
    ]
    assert {text: found(text.format(name)) for text in spellings} == dict.fromkeys(spellings, ROWS[name])


@pytest.mark.parametrize(
    "model",
    [
        "claude-opus-4-20250514",
        "claude-opus-4-0",
        "claude-4-opus-20250514",
        "claude-sonnet-4-20250514",
        "claude-sonnet-4-0",
        "claude-4-sonnet-20250514",
        "claude-3-7-sonnet-latest",
        "claude-3-5-sonnet-v2@20241022",
        "us.anthropic.claude-3-5-haiku-20241022-v1:0",
        "claude-3-opus-20240229",
        "anthropic.claude-3-sonnet-20240229-v1:0:28k",
        "claude-3-haiku-20240307",
    ],
)
def test_the_families_before_4_5_share_a_row(model):
    output = None if "-3-" in model else 32_000 if "opus" in model else 64_000
    assert found(model) == ROWS["opus-4-1"] | {
        "sampling": "any",
        "max_output": output,
        "cache_minimum": 2048 if "haiku" in model else output and 1024,
    }


@pytest.mark.parametrize(
    "model",
    [
        "claude-opus-5-7",
        "claude-opus-50",
        "claude-opus-5-61",
        "claude-opus-4-9",
        "claude-haiku-5",
        "claude-opus",
        "claude-opus-5-turbo",
        "claude-opus-5-2025100",
        "claude-opus-5-202510011",
        "claude-opus-5\n",
        "my-claude-opus-5",
        "opus-5",
        "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/a1b2c3",
        "",
    ],
)
def test_a_model_is_never_found_by_prefix_and_an_unknown_one_is_not_restricted(model):
    assert found(model) == {
        "thinking_types": ("adaptive", "enabled", "disabled", "between_tools"),
        "efforts": ALL,
        "high_effort_needs_thinking": False,
        "thinking_limits": False,
        "binds_thinking": False,
        "forced_tool": True,
        "prefill": True,
        "sampling": "any",
        "system_role": True,
        "bedrock_needs_pin": True,
        "max_output": None,
        "context_window": None,
        **defaults_of("yes", "?", "all", "?", "none"),
    }


def test_deriving_a_profile_leaves_the_table_alone():
    derived = attrs.evolve(ModelProfile.for_model("claude-opus-5"), max_output=5)
    assert attrs.asdict(derived) == ROWS["opus-5"] | {"max_output": 5}
    assert found("claude-opus-5") == ROWS["opus-5"]


def test_levels_and_types_are_put_in_order_once_each():
    profile = ModelProfile(efforts=["max", "low", "max"], thinking_types=["disabled", "adaptive"])
    assert (profile.efforts, profile.thinking_types) == (("low", "max"), ("adaptive", "disabled"))


@pytest.mark.parametrize(
    ("name", "given", "words"),
    [
        ("efforts", ["low", "off"], "low, medium, high, xhigh, max"),
        ("thinking_types", ["on"], "adaptive, enabled, disabled, between_tools"),
    ],
)
def test_an_unknown_level_or_type_is_refused(name, given, words):
    error = raised(EncodeError, ModelProfile, **{name: given})
    assert str(error) == f"ModelProfile.{name}: can hold only {words} [invalid-value]"
