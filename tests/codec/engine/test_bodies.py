"""What is no request, what is odd but accepted, and JSON of every shape."""

import contextlib
import copy
import math
from collections import Counter
from types import MappingProxyType

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.codec.bodies import (
    ADAPTIVE,
    BUDGET,
    FORMAT,
    MARKER,
    NEW,
    OLD,
    ONE_HOUR,
    WEB_SEARCH,
    answered,
    body,
    document,
    error,
    image,
    nested,
    redacted,
    search_result,
    server_call,
    server_result,
    thinking,
    tool,
)
from tests.codec.rules.support import CODE_CALLER, assistant_json, call_json, result_block, system_json, text, user_json
from weft_codec import Finding, LoadError, diff_prefix, lint, parse_request


def test_a_finding_reads_as_one_placeholder():
    assert str(Finding("text-empty", "error", "system", "drop it")) == "error: system: drop it [text-empty]"


@pytest.mark.parametrize(
    ("given", "path", "detail"),
    [
        (None, "body", "a request must be an object, not NoneType"),
        ([], "body", "a request must be an object, not list"),
        ("{}", "body", "a request must be an object, not str"),
        ({}, "messages", "a request needs a list of messages"),
        ({"messages": "Hi"}, "messages", "a request needs a list of messages"),
        ({(1,): 2}, "body", "keys must be str, not tuple"),
        (body(user_json(text(b"Hi"))), "messages[0].content[0].text", "must be JSON data, not bytes"),
        (body(metadata={"a: b": {1}}), "metadata['a: b']", "must be JSON data, not set"),
    ],
)
def test_what_is_no_request_gives_one_finding(given, path, detail):
    assert lint(given) == [error("request-shape", path, detail)]


def test_any_mapping_is_a_body_and_a_tuple_is_a_list():
    assert lint(MappingProxyType(body(messages=(user_json("Hi"),)))) == []


def test_a_value_of_the_greatest_depth_fits_inside_a_body():
    assert (
        lint(body(user_json("Hi"), assistant_json(call_json(input={"a": nested(127)})), user_json(result_block())))
        == []
    )


def test_too_deep_a_body_and_a_cycle_are_past_the_limits():
    cycle = body()
    cycle["metadata"] = cycle
    expected = [error("json-limits", "body", "nests deeper than the limit of 128 levels, or holds a cycle")]
    assert lint(body(metadata=nested(5000))) == expected
    assert lint(cycle) == expected


def test_a_body_far_too_large_is_not_even_copied():
    expected = [error("request-too-large", "body", "is larger than the limit of 128 MB")]
    assert lint(body(metadata=["x" * 2**20] * 129)) == expected


@pytest.mark.slow
def test_the_size_of_a_body_is_counted_in_bytes():
    frame = len('{"messages":[{"role":"user","content":""}],"max_tokens":1}')
    filler = "\U0001f600" * (2**25 - 100) + "x" * (400 - frame)
    assert lint({"messages": [{"role": "user", "content": filler}], "max_tokens": 1}, platform="bedrock-mantle") == []
    assert lint({"messages": [{"role": "user", "content": filler}], "max_tokens": 10}) == [
        error("request-too-large", "body", "a request may take at most 128 MB; trim it, or send files by id")
    ]


@pytest.mark.slow
def test_a_large_body_that_cannot_be_written_is_reported_for_that():
    findings = lint(body(user_json("x" * 2**25 + "\ud83d")), platform="bedrock")
    assert [finding.path for finding in findings] == ["messages[0].content[0].text"]


@pytest.mark.parametrize(("count", "fits"), [(0, False), (1, True), (100_000, True), (100_001, False)])
@pytest.mark.slow
def test_the_number_of_messages_is_bounded(count, fits):
    finding = error("messages-count", "messages", "a request needs from 1 to 100,000 messages")
    assert lint(body(messages=[{"role": "user", "content": "Hi"}] * count)) == ([] if fits else [finding])


@pytest.mark.parametrize(
    ("key", "value", "wanted"),
    [
        ("model", 4, "a string"),
        ("max_tokens", "4096", "a whole number"),
        ("max_tokens", 1.5, "a whole number"),
        ("max_tokens", True, "a whole number"),
        ("system", {"text": "Be brief."}, "a string or a list"),
        ("tools", "echo", "a list"),
        ("stop_sequences", "END", "a list"),
        ("thinking", True, "an object"),
        ("tool_choice", "auto", "an object"),
        ("output_config", [], "an object"),
        ("cache_control", "ephemeral", "an object"),
        ("temperature", "0.5", "a number"),
        ("top_p", [], "a number"),
        ("top_k", True, "a number"),
    ],
)
def test_a_setting_of_the_wrong_type_is_named(key, value, wanted):
    assert lint(body(**{key: value}), headers=OLD) == [error("request-shape", key, f"must be {wanted}")]


BAD_ROLE = "a message is an object whose role is 'user', 'assistant' or 'system'"
BAD_CONTENT = "must be a string or a list of blocks"


def test_each_malformed_message_is_named():
    messages = ["Hi", {"role": "bot", "content": "x"}, {"role": []}, {"role": "user"}, {"role": "user", "content": {}}]
    assert lint(body(*messages)) == [
        error("request-shape", "messages[0]", BAD_ROLE),
        error("request-shape", "messages[1]", BAD_ROLE),
        error("request-shape", "messages[2]", BAD_ROLE),
        error("request-shape", "messages[3].content", BAD_CONTENT),
        error("request-shape", "messages[4].content", BAD_CONTENT),
    ]


def test_a_system_message_may_lack_content_but_not_have_it_malformed():
    assert lint(body(user_json("Hi"), {"role": "system", "content": 1}, model="claude-opus-5")) == [
        error("request-shape", "messages[1].content", BAD_CONTENT)
    ]


def test_each_malformed_block_is_named():
    blocks = [7, {"text": "Hi"}, {"type": "text"}, text(["Hi"]), {"type": "image"}, {"type": "document", "source": "x"}]
    assert lint(body(user_json(*blocks), system=[text("Be brief."), image(), "Hi"])) == [
        error("request-shape", "system[1]", "the system prompt holds only text"),
        error("request-shape", "system[2]", "a block is an object with a type"),
        error("request-shape", "messages[0].content[0]", "a block is an object with a type"),
        error("request-shape", "messages[0].content[1]", "a block is an object with a type"),
        error("request-shape", "messages[0].content[2]", "a text block needs its text"),
        error("request-shape", "messages[0].content[3]", "a text block needs its text"),
        error("request-shape", "messages[0].content[4]", "a file needs a source"),
        error("request-shape", "messages[0].content[5]", "a file needs a source"),
    ]


@pytest.mark.parametrize("content", [{"ok": True}, {}, 0, 42, False])
def test_a_result_holds_a_string_or_blocks(content):
    assert lint(body(user_json("Hi"), assistant_json(call_json()), user_json(result_block("a", content)))) == [
        error("request-shape", "messages[2].content[0].content", BAD_CONTENT)
    ]


def test_what_json_cannot_carry_is_found_in_keys_and_values():
    surrogate = "holds a surrogate, as text cut inside an emoji does; replace it"
    number = "JSON has no NaN or infinity; send it as a string"
    args = {"\udc00": 1.5, "whole": "\U0001f600", "numbers": [1, math.nan, -math.inf, None]}
    assert Counter(
        lint(body(user_json("Hi \ud83d"), assistant_json(call_json(input=args)), user_json(result_block())))
    ) == Counter(
        [
            error("lone-surrogate", "messages[0].content[0].text", surrogate),
            error("lone-surrogate", r"messages[1].content[0].input['\udc00']", surrogate),
            error("non-finite-number", "messages[1].content[0].input.numbers[1]", number),
            error("non-finite-number", "messages[1].content[0].input.numbers[2]", number),
        ]
    )


ACCEPTED = {
    "consecutive messages of one role": body(
        user_json("A"), user_json("B"), assistant_json("C"), assistant_json("D"), user_json("E")
    ),
    "calls and results over several messages": body(
        user_json("Hi"),
        assistant_json(call_json("a")),
        assistant_json(call_json("b")),
        user_json(result_block("b")),
        user_json(result_block("a")),
        user_json("Go on"),
    ),
    "an assistant message first": body(assistant_json("Hello"), user_json("Hi")),
    "calls without tools": body(*answered(text("Done"))),
    "calls of a tool that is gone": body(*answered(text("Done")), tools=[tool("other")]),
    "an empty description": body(tools=[tool(description="")]),
    "an empty system string": body(system=""),
    "empty lists": body(tools=[], system=[], stop_sequences=[]),
    "null settings": body() | dict.fromkeys(["container", "cache_control"]),
    "null fields": body(
        user_json(text("Hi", citations=None, cache_control=None)),
        assistant_json(thinking(cache_control=None), call_json(caller=None, toolset_name=None)),
        user_json(result_block("a", None, is_error=None)),
        thinking=ADAPTIVE,
    ),
    "another provider's ids": body(
        user_json("Hi"), assistant_json(call_json("call_9-Z")), user_json(result_block("call_9-Z"))
    ),
    "signed thinking without text": body(user_json("Hi"), assistant_json(thinking(thinking=""), "A"), user_json("B")),
    "text before thinking": body(user_json("Hi"), assistant_json("A", thinking(), "B"), user_json("C")),
    "a server's result in the next reply": body(
        user_json("Hi"),
        assistant_json(server_call(), call_json()),
        user_json(result_block()),
        assistant_json(server_result(), "A"),
        user_json("B"),
    ),
    "kinds and keys not yet invented": body(user_json({"type": "hologram"}), thinking={"type": "deep"}, flavour="new"),
}


@pytest.mark.parametrize("headers", [None, OLD, NEW])
@pytest.mark.parametrize("name", ACCEPTED)
def test_what_the_api_accepts_gives_no_finding(name, headers):
    assert lint(ACCEPTED[name], headers=headers) == []


EVERYTHING = body(
    user_json("Hi", image(), document(citations={"enabled": True}), search_result()),
    system_json("Be brief.", clear_at="next_user_message", output_config={"effort": "low"}),
    assistant_json(
        thinking(), redacted(), server_call(), server_result(), call_json(caller=CODE_CALLER, toolset_name="t")
    ),
    user_json(
        result_block(
            "a", [text("x", cache_control=MARKER), {"type": "tool_reference", "tool_name": "echo"}], is_error=True
        )
    ),
    assistant_json(text("So", citations=[{"type": "char_location"}])),
    system=[text("Be kind.", cache_control=ONE_HOUR)],
    tools=[
        tool(
            strict=True,
            defer_loading=True,
            input_schema={
                "properties": {"a": {"$ref": "#/$defs/a", "pattern": "a", "enum": [1], "minItems": 1}},
                "$defs": {"a": {"allOf": [{"type": ["object"]}]}},
                "required": ["a"],
            },
        ),
        WEB_SEARCH,
    ],
    tool_choice={"type": "tool", "name": "echo", "disable_parallel_tool_use": True},
    thinking={**BUDGET, "display": "omitted"},
    output_config={"effort": "max", "format": FORMAT},
    cache_control=MARKER,
    temperature=0.5,
    stop_sequences=["END"],
    container="c",
    anthropic_beta=["b"],
    anthropic_version="v",
)


def with_one_value_replaced(value, replacement):
    yield replacement
    if isinstance(value, (dict, list)):
        for key in value if isinstance(value, dict) else range(len(value)):
            for changed in with_one_value_replaced(value[key], replacement):
                whole = copy.copy(value)
                whole[key] = changed
                yield whole


def check_the_toolkit_survives(given):
    untouched = copy.deepcopy(given)
    findings = lint(given)
    assert {finding.severity for finding in findings} <= {"error", "warning"}
    with contextlib.suppress(LoadError):
        parse_request(given)
    with contextlib.suppress(LoadError):
        assert diff_prefix(given, untouched) is None
        diff_prefix(EVERYTHING, given)
    assert given == untouched


@pytest.mark.parametrize("replacement", [None, True, -1, "text", [[]], {"type": []}], ids=repr)
@pytest.mark.slow
def test_any_value_anywhere_in_a_body_is_survived(replacement):
    for changed in with_one_value_replaced(EVERYTHING, replacement):
        check_the_toolkit_survives(changed)


WORDS = st.sampled_from(
    ["type", "role", "content", "text", "user", "assistant", "system", "tool_use", "tool_result", "id", "source", ""]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
)


@given(st.lists(JSON, max_size=4), st.dictionaries(st.sampled_from(sorted(EVERYTHING)), JSON, max_size=3))
@pytest.mark.slow
def test_any_json_is_survived(messages, settings):
    check_the_toolkit_survives({"model": "claude-haiku-4-5", "messages": messages, **settings})
