"""How the request's settings fold over the options, in every repair mode."""

import pytest

from tests.codec.rules.support import (
    OPUS_5,
    PIN,
    SONNET_4_6,
    ask,
    assert_in_every_mode,
    assert_refused,
    sends,
    sent,
    tool_json,
)
from weft_codec import EncodeError, Options, RequestParams, Thinking, Tool, ToolChoice, encode


@pytest.mark.parametrize(
    ("params", "options", "expected"),
    [
        ({}, {"max_tokens": 100}, sends(max_tokens=100)),
        ({"max_tokens": 1}, {"max_tokens": 100}, sends(max_tokens=1)),
        ({"max_tokens": 0}, {"max_tokens": 100}, sends(max_tokens=100)),
        ({"max_tokens": 0}, {"max_tokens": 0}, sends(max_tokens=4096)),
        ({}, {"temperature": 0.7}, sends(temperature=0.7, headers=PIN)),
        ({"temperature": 0}, {"temperature": 0.7}, sends(temperature=0, headers=PIN)),
        ({}, {"top_p": 0.9}, sends(top_p=0.9, headers=PIN)),
        ({"top_p": 0}, {"top_p": 0.9}, sends(top_p=0, headers=PIN)),
        ({}, {"stop": "END"}, sends(stop_sequences=["END"])),
        ({"stop": ["A", " B\n"]}, {"stop": "END"}, sends(stop_sequences=["A", " B\n"])),
        ({"stop": []}, {"stop": "END"}, sends()),
        ({"seed": 0}, {}, sends(notes=[("seed-dropped", "params.seed", "the API has no seed")])),
    ],
)
def test_the_requests_parameters_win_over_the_options(params, options, expected):
    assert_in_every_mode(ask(params=RequestParams(**params)), expected, **options)


ADAPTIVE = {"type": "adaptive"}
DISABLED = {"type": "disabled"}


@pytest.mark.parametrize(
    ("asked", "option", "thinking", "effort"),
    [
        (None, None, None, None),
        (Thinking(), Thinking(), None, None),
        (None, True, ADAPTIVE, None),
        (Thinking(), True, ADAPTIVE, None),
        (None, False, DISABLED, None),
        (None, Thinking(level="off"), DISABLED, None),
        (None, Thinking(level="low"), ADAPTIVE, "low"),
        (None, Thinking(budget=2000), {"type": "enabled", "budget_tokens": 2000}, None),
        (None, Thinking(budget=0), None, None),
        (None, Thinking(display="omitted"), {"type": "adaptive", "display": "omitted"}, None),
        (Thinking(level="off"), True, DISABLED, None),
        (Thinking(level="off"), Thinking(level="max", budget=2000, display="omitted"), DISABLED, None),
        (Thinking(budget=2000), True, {"type": "enabled", "budget_tokens": 2000}, None),
        (Thinking(budget=2000), Thinking(level="low"), {"type": "enabled", "budget_tokens": 2000}, None),
        (Thinking(level="high", budget=2000), False, {"type": "enabled", "budget_tokens": 2000}, "high"),
        (Thinking(level="medium"), None, ADAPTIVE, "medium"),
        (Thinking(level="max"), Thinking(budget=2000), ADAPTIVE, "max"),
        (Thinking(level="low"), Thinking(display="summarized"), {"type": "adaptive", "display": "summarized"}, "low"),
        (Thinking(display="omitted"), None, {"type": "adaptive", "display": "omitted"}, None),
        (Thinking(display="omitted"), False, {"type": "adaptive", "display": "omitted"}, None),
        (
            Thinking(display="omitted"),
            Thinking(level="low", budget=2000, display="summarized"),
            {"type": "enabled", "budget_tokens": 2000, "display": "omitted"},
            "low",
        ),
    ],
)
def test_the_requests_thinking_wins_over_the_option(asked, option, thinking, effort):
    keys = ({"thinking": thinking} if thinking else {}) | ({"output_config": {"effort": effort}} if effort else {})
    assert_in_every_mode(ask(thinking=asked), sends(**keys), thinking=option)


@pytest.mark.parametrize("thinking", [Thinking(level="off", budget=2000), Thinking(level="off", display="omitted")])
def test_thinking_that_is_off_is_sent_as_its_type_alone(thinking):
    rule, detail = "thinking-off-extra-fields", "thinking is off, so its budget and display were not sent"
    assert_in_every_mode(ask(thinking=thinking), sends(thinking=DISABLED, notes=[(rule, "thinking", detail)]))
    assert_in_every_mode(ask(), sends(thinking=DISABLED, notes=[(rule, "options.thinking", detail)]), thinking=thinking)


@pytest.mark.parametrize(
    ("asked", "option", "expected"), [("low", "max", "low"), (None, "max", "max"), (None, None, "high")]
)
def test_an_explicit_effort_wins_over_the_level(asked, option, expected):
    request = ask(effort=asked, thinking=Thinking(level="high"))
    assert_in_every_mode(request, sends(thinking=ADAPTIVE, output_config={"effort": expected}), effort=option)


def test_an_effort_does_not_turn_thinking_on():
    assert_in_every_mode(ask(effort="low"), sends(output_config={"effort": "low"}))


CLOSED = {"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"], "additionalProperties": False}
FORMAT = {"type": "json_schema", "schema": CLOSED}


def test_an_output_schema_shares_output_config_with_the_effort():
    assert_in_every_mode(ask(output_schema=CLOSED), sends(output_config={"format": FORMAT}))
    request = ask(output_schema=CLOSED, thinking=Thinking(level="low"))
    assert_in_every_mode(request, sends(thinking=ADAPTIVE, output_config={"effort": "low", "format": FORMAT}))


@pytest.mark.parametrize("container", ["container_1", {"id": "container_1", "skills": [{"skill_id": "pdf"}]}])
def test_a_container_is_sent_by_id_or_with_its_settings(container):
    assert_in_every_mode(ask(container=container), sends(container=container))


ECHO = [Tool("echo")]
ONE_AT_A_TIME = {"disable_parallel_tool_use": True}


@pytest.mark.parametrize(
    ("choice", "sequential", "expected"),
    [
        (None, False, None),
        (ToolChoice("auto"), False, None),
        (ToolChoice("any"), False, {"type": "any"}),
        (ToolChoice("tool", "echo"), False, {"type": "tool", "name": "echo"}),
        (ToolChoice("none"), False, {"type": "none"}),
        (None, True, {"type": "auto", "disable_parallel_tool_use": True}),
        (ToolChoice("any"), True, {"type": "any", **ONE_AT_A_TIME}),
        (ToolChoice("tool", "echo"), True, {"type": "tool", "name": "echo", **ONE_AT_A_TIME}),
        (ToolChoice("none"), True, {"type": "none"}),
    ],
)
def test_the_tool_choice_is_sent_unless_it_is_plain_auto(choice, sequential, expected):
    request = ask(tools=[Tool("other"), *ECHO], tool_choice=choice, sequential_tools=sequential)
    keys = {"tool_choice": expected} if expected else {}
    assert_in_every_mode(request, sends(tools=[tool_json("other"), tool_json("echo")], **keys))


def test_sequential_tools_sends_nothing_without_tools():
    assert_in_every_mode(ask(sequential_tools=True), sends())


@pytest.mark.parametrize(
    ("choice", "tools", "detail"),
    [
        (ToolChoice("any"), [], "a call cannot be forced without tools"),
        (ToolChoice("tool", "echo"), [], "no tool is named 'echo'"),
        (ToolChoice("tool", "other"), ECHO, "no tool is named 'other'"),
    ],
)
def test_forcing_a_tool_that_is_not_there_is_refused(choice, tools, detail):
    assert_refused(
        ask(tools=tools, tool_choice=choice), (EncodeError, "tool-choice-no-tools", "tool_choice", detail), off=None
    )


def test_extra_body_merges_objects_and_replaces_all_else():
    extra_body = {
        "max_tokens": 7,
        "stop_sequences": ["B"],
        "thinking": None,
        "container": {"id": "c"},
        "output_config": {"format": {"schema": {"required": [], "title": "T"}}},
        "metadata": {"user_id": "u"},
    }
    expected = sends(
        max_tokens=7,
        stop_sequences=["B"],
        thinking=None,
        container={"id": "c"},
        output_config={
            "effort": "low",
            "format": {"type": "json_schema", "schema": {**CLOSED, "required": [], "title": "T"}},
        },
        metadata={"user_id": "u"},
    )
    request = ask(output_schema=CLOSED, container="old", thinking=Thinking(level="low"))
    assert_in_every_mode(request, expected, stop="A", extra_body=extra_body)


def test_what_extra_body_adds_is_not_repaired():
    extra_body = {"temperature": 5, "messages": "raw", "tools": [None]}
    assert sent(ask(), OPUS_5, extra_body=extra_body) == ({"max_tokens": 4096, **extra_body}, PIN, [])


def test_extra_body_cannot_set_stream():
    with pytest.raises(EncodeError) as caught:
        Options(SONNET_4_6, extra_body={"stream": False})
    assert caught.value.path == "Options.extra_body.stream"


def test_extra_body_and_headers_are_snapshots_that_no_result_shares():
    extra_body, extra_headers = {"metadata": {"user_id": "u"}}, {"X-Tags": ["a", "b"], "Authorization": "Bearer fake"}
    options = Options(SONNET_4_6, extra_body=extra_body, extra_headers=extra_headers)
    extra_body["metadata"]["user_id"] = "changed"
    extra_headers["X-Tags"].append("changed")
    first = encode(ask(), options)
    first.body["metadata"].clear()
    first.headers.clear()
    second = encode(ask(), options)
    assert second.body["metadata"] == {"user_id": "u"}
    assert second.headers == {"X-Tags": "a,b", "Authorization": "Bearer fake"}
