"""A bad value of the right type is an EncodeError that names the place, when the value is built."""

import json
import math

import pytest

import weft_codec as w
from tests.codec.values.samples import build, label, nested, raised

EFFORTS = ["low", "medium", "high", "xhigh", "max"]
TOO_DEEP = "nests deeper than the limit of 128 levels, or holds a cycle"
BAD_HEADER = "a header's value must be printable ASCII, with no line break and no space at either end"


def refusal(kind, **keywords):
    error = raised(w.EncodeError, build, kind, **keywords)
    return error.rule, error.path, error.detail


@pytest.mark.parametrize(
    ("kind", "name", "words"),
    [
        (w.Message, "role", ["user", "assistant", "tool", "system"]),
        (w.TextPart, "cache", ["5m", "1h"]),
        (w.Thinking, "level", ["off", *EFFORTS]),
        (w.Thinking, "display", ["summarized", "omitted", "updates", "titles"]),
        (w.ModelRequest, "effort", EFFORTS),
        (w.Options, "effort", EFFORTS),
        (w.Options, "prompt_cache", ["5m", "1h"]),
        (w.Options, "platform", ["anthropic", "bedrock", "bedrock-mantle", "vertex"]),
        (w.Options, "repair", ["auto", "strict", "off"]),
        (w.ModelProfile, "sampling", ["any", "one", "defaults"]),
    ],
    ids=label,
)
def test_a_choice_takes_its_words_and_no_other(kind, name, words):
    assert [getattr(build(kind, **{name: word}), name) for word in words] == words
    detail = f"must be one of {str(words)[1:-1]}, not 'other'"
    assert refusal(kind, **{name: "other"}) == ("invalid-value", f"{kind.__name__}.{name}", detail)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (w.Options, "max_tokens"),
        (w.RequestParams, "max_tokens"),
        (w.Thinking, "budget"),
        (w.ModelProfile, "max_output"),
        (w.ModelProfile, "context_window"),
    ],
    ids=label,
)
def test_a_count_runs_from_zero_to_the_end_of_64_bits(kind, name):
    assert [getattr(build(kind, **{name: count}), name) for count in (0, 2**63 - 1)] == [0, 2**63 - 1]
    expected = ("invalid-value", f"{kind.__name__}.{name}", "must not be negative, and must fit 64 bits")
    assert refusal(kind, **{name: -1}) == refusal(kind, **{name: 2**63}) == expected


@pytest.mark.parametrize("kind", [w.Options, w.RequestParams], ids=label)
@pytest.mark.parametrize("name", ["temperature", "top_p"])
def test_a_sampling_number_must_be_finite(kind, name):
    assert [getattr(build(kind, **{name: number}), name) for number in (-1e308, 0, 1e308)] == [-1e308, 0, 1e308]
    refusals = {refusal(kind, **{name: number}) for number in (math.nan, math.inf, -math.inf)}
    assert refusals == {("non-finite-number", f"{kind.__name__}.{name}", "must be a finite number")}


@pytest.mark.parametrize("model", ["", " \n"])
def test_options_need_a_model(model):
    detail = "must name a model, such as 'claude-sonnet-5'"
    assert refusal(w.Options, model=model) == ("invalid-value", "Options.model", detail)


@pytest.mark.parametrize("stream", [True, False, None])
def test_extra_body_cannot_set_stream(stream):
    expected = ("invalid-value", "Options.extra_body.stream", "is set by whoever sends the request; remove it")
    assert refusal(w.Options, extra_body={"stream": stream}) == expected
    assert w.Options("m", extra_body={"metadata": {"stream": stream}}).extra_body == {"metadata": {"stream": stream}}


@pytest.mark.parametrize(
    "value", ["a\nb", "a\rb", "a\n", "a\0b", "a\x7fb", "a\u2028b", "é", " a", "a ", "\ta", ["a", "b\nc"]]
)
def test_a_header_that_cannot_be_sent_is_named_and_its_value_is_not_quoted(value):
    assert refusal(w.Options, extra_headers={"x-a": value}) == (
        "invalid-value",
        "Options.extra_headers.x-a",
        BAD_HEADER,
    )


@pytest.mark.parametrize("name", ["", "x a", "x-a:", "x-a\n", "é", "(a)", "a,b", 1])
def test_a_malformed_header_name_is_not_quoted(name):
    detail = "a header's name may hold only letters, digits and marks such as '-'"
    assert refusal(w.Options, extra_headers={name: "a"}) == ("invalid-value", "Options.extra_headers", detail)


def test_sound_headers_are_kept_verbatim_and_lists_are_joined():
    headers = {"X-Az09!#$%&'*+.^_`|~": "a b\tc", "empty": "", "list": ["a", "b"], "one": ("a",)}
    assert w.Options("m", extra_headers=headers).extra_headers == headers | {"list": "a,b", "one": "a"}


def test_a_wrong_item_of_a_header_is_named():
    error = raised(TypeError, w.Options, "m", extra_headers={"x-a": ["a", 1]})
    assert str(error) == "Options.extra_headers.x-a[1]: must be str, not int"


@pytest.mark.parametrize(
    "sources",
    [
        {},
        {"url": ""},
        {"file_id": ""},
        {"data": b"a", "url": "u"},
        {"data": b"", "file_id": "f"},
        {"url": "u", "file_id": "f"},
        {"data": b"a", "url": "u", "file_id": "f"},
    ],
)
def test_a_file_needs_exactly_one_source(sources):
    expected = ("invalid-value", "FilePart", "needs exactly one of data=, url= and file_id=")
    assert refusal(w.FilePart, **{"data": None} | sources) == expected


@pytest.mark.parametrize("block", [{}, {"type": ""}, {"type": 1}, {"type": None}])
def test_an_opaque_block_needs_a_type(block):
    assert refusal(w.OpaquePart, block=block) == (
        "invalid-value",
        "OpaquePart.block",
        'needs a "type" that is a string',
    )


@pytest.mark.parametrize(("mode", "name"), [("tool", None), ("auto", "t"), ("any", "t"), ("none", "t")])
def test_a_choice_has_a_name_in_mode_tool_and_only_there(mode, name):
    detail = "mode 'tool' needs a name, and no other mode takes one"
    assert refusal(w.ToolChoice, mode=mode, name=name) == ("invalid-value", "ToolChoice.name", detail)
    assert w.ToolChoice(mode, None if name else "t").mode == mode


def test_a_choice_needs_a_known_mode():
    detail = "must be one of 'auto', 'any', 'tool', 'none', not 'required'"
    assert refusal(w.ToolChoice, mode="required", name=None) == ("invalid-value", "ToolChoice.mode", detail)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (w.ToolCallPart, "args"),
        (w.OpaquePart, "block"),
        (w.Tool, "input_schema"),
        (w.ServerTool, "definition"),
        (w.ModelRequest, "output_schema"),
        (w.ModelRequest, "container"),
        (w.Options, "extra_body"),
        (w.Options, "context_management"),
        (w.ModelServerBlock, "block"),
    ],
    ids=label,
)
def test_json_nests_128_deep_and_no_deeper(kind, name):
    deepest = {"type": "x", **nested(128)}
    assert getattr(build(kind, **{name: deepest}), name) == deepest
    assert refusal(kind, **{name: {"type": "x", **nested(129)}}) == ("json-limits", f"{kind.__name__}.{name}", TOO_DEEP)


def test_lists_count_as_levels_and_leaves_do_not():
    deepest = '{"a":' + "[" * 127 + '"leaf"' + "]" * 127 + "}"
    assert w.ToolCallPart("a", "n", deepest).args == json.loads(deepest)
    too_deep = deepest.replace('"leaf"', "[]")
    assert refusal(w.ToolCallPart, args=too_deep) == ("json-limits", "ToolCallPart.args", TOO_DEEP)


def test_a_shared_value_is_measured_at_each_depth_where_it_stands():
    shared = nested(127)
    assert w.ToolCallPart("a", "n", {"x": shared, "y": shared}).args == {"x": shared, "y": shared}
    assert refusal(w.ToolCallPart, args={"x": shared, "y": [shared]}) == ("json-limits", "ToolCallPart.args", TOO_DEEP)


def test_a_cycle_is_refused():
    cycle = {"items": []}
    cycle["items"] += [cycle, cycle]
    assert refusal(w.Tool, input_schema=cycle) == ("json-limits", "Tool.input_schema", TOO_DEEP)


@pytest.mark.parametrize("leaf", [0, "", None, []])
def test_a_small_value_that_would_expand_without_end_is_refused(leaf):
    value = leaf
    for _ in range(100):
        value = [value, value]
    expected = ("request-too-large", "ToolCallPart.args", "is larger than the limit of 128 MB")
    assert refusal(w.ToolCallPart, args={"a": value}) == expected


@pytest.mark.slow
def test_a_value_may_come_near_128_mb_but_not_pass_it():
    megabyte = "a" * 2**20
    assert w.Tool("t", "", {"enum": [megabyte] * 127}).name == "t"
    expected = ("request-too-large", "Tool.input_schema", "is larger than the limit of 128 MB")
    assert refusal(w.Tool, input_schema={"enum": [megabyte] * 128}) == expected


def test_keys_count_towards_the_size():
    expected = ("request-too-large", "Tool.input_schema", "is larger than the limit of 128 MB")
    assert refusal(w.Tool, input_schema={"enum": [{"a" * 2**20: 0}] * 128}) == expected


def test_argument_text_that_nests_without_end_names_the_limit():
    assert refusal(w.ToolCallPart, args="[" * 1_000_000) == ("json-limits", "ToolCallPart.args", TOO_DEEP)


def test_a_finish_needs_one_of_our_reasons():
    detail = "must be one of stop, tool_calls, max_tokens, refusal, paused, other, not 'end_turn'"
    assert refusal(w.ModelFinish, reason="end_turn") == ("invalid-value", "ModelFinish.reason", detail)
