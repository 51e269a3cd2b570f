"""What the SDK cannot serialise. These rules hold in every repair mode."""

import pytest

from tests.codec.rules.support import (
    HI,
    HI_JSON,
    ask,
    assert_in_every_mode,
    assert_refused,
    assistant_json,
    at,
    blocks,
    call,
    call_json,
    found,
    opaque,
    result,
    result_json,
    sends,
    sent,
    tool_json,
    user_json,
)
from weft_codec import (
    EncodeError,
    Message,
    Options,
    Tool,
    ToolCallPart,
    ToolChoice,
    assistant,
    encode,
    tool_results,
    user,
)


def mended(path):
    return "lone-surrogate", path, "surrogate pairs were joined, and lone halves replaced with U+FFFD"


@pytest.mark.parametrize(
    ("given", "expected"),
    [("cut \ud83d", "cut \ufffd"), ("\ud83d\ude00", "😀"), ("é\ude00\ud83d😀", "é\ufffd\ufffd😀")],
)
def test_surrogate_pairs_are_joined_and_lone_halves_replaced(given, expected):
    assert_in_every_mode(ask(user("é😀", given)), sends(user_json("é😀", expected), notes=[mended(at(0, 1))]))


@pytest.mark.parametrize("place", [0, 255, 256, 599])
def test_a_surrogate_is_found_anywhere_in_a_long_transcript(place):
    before, after = ["a"] * place, ["a"] * (599 - place)
    expected = sends(user_json(*before, "\ufffd", *after), notes=[mended(at(0, place))])
    assert sent(ask(user(*before, "\ud800", *after))) == expected


def test_surrogates_are_repaired_in_every_part_of_the_transcript():
    bad, good = "\ud800", "\ufffd"
    messages = HI, assistant(ToolCallPart("a", "echo", {bad: [bad, 1, None]})), tool_results(result("a", ["ok", bad]))
    expected = sends(
        HI_JSON,
        assistant_json(call_json("a", input={good: [good, 1, None]})),
        user_json(result_json("a", "ok", good)),
        system=blocks(good),
        tools=[tool_json("t", description=good)],
        notes=map(mended, ["tools[0]", "system", at(1, 0), at(2, 0, 1)]),
    )
    assert_in_every_mode(ask(*messages, system=bad, tools=[Tool("t", bad)]), expected)


@pytest.mark.parametrize(
    ("messages", "expected", "path"),
    [
        ([Message("user", "Hi", extra={"new": "\ud800"})], [{**HI_JSON, "new": "\ufffd"}], at(0)),
        (
            [user(opaque({"type": "new", "cache_control": {"type": "\ud800"}}))],
            [user_json({"type": "new", "cache_control": {"type": "\ufffd"}})],
            at(0, 0),
        ),
        (
            [HI, assistant(call("a")), tool_results(result("a", ["ok", "\ud800"]))],
            [HI_JSON, assistant_json(call_json("a")), user_json(result_json("a", "ok", "\ufffd"))],
            at(2, 0, 1),
        ),
    ],
    ids=["a message's own field", "a marker", "inside a result"],
)
def test_a_single_surrogate_is_found_wherever_it_hides(messages, expected, path):
    assert_in_every_mode(ask(*messages), sends(*expected, notes=[mended(path)]))


def test_surrogates_are_repaired_in_settings():
    notes = map(mended, ["options.extra_body", "options.stop", "container"])
    expected = sends(new="\ufffd", stop_sequences=["\ufffd"], container="\ufffd", notes=notes)
    assert_in_every_mode(ask(container="\ud800"), expected, stop="\ud800", extra_body={"new": "\ud800"})


def test_a_surrogate_in_the_models_name_is_traced_to_its_option():
    encoded = encode(ask(), Options("model\ud800"))
    assert (encoded.body["model"], [note.path for note in encoded.notes]) == ("model\ufffd", ["options.model"])


def test_a_tool_with_a_surrogate_in_its_name_can_be_forced():
    body, _, _ = sent(ask(tools=[Tool("a\ud800")], tool_choice=ToolChoice("tool", "a\ud800")))
    assert (body["tools"], body["tool_choice"]) == ([tool_json("a__ed914a45")], {"type": "tool", "name": "a__ed914a45"})


NAN, INFINITY = float("nan"), float("inf")


def spelled(path):
    return "non-finite-number", path, "NaN or infinity was sent as a string"


@pytest.mark.parametrize(
    ("args", "expected", "notes"),
    [
        (
            {"x": [NAN, {"y": INFINITY}, -INFINITY, 1.5, 0]},
            {"x": ["NaN", {"y": "Infinity"}, "-Infinity", 1.5, 0]},
            [spelled],
        ),
        ('{"x": NaN, "y": "\ud800"}', {"x": "NaN", "y": "\ufffd"}, [spelled, mended]),
    ],
)
def test_nan_and_infinity_in_history_are_sent_as_strings(args, expected, notes):
    request = ask(HI, assistant(ToolCallPart("a", "echo", args)), tool_results(result("a")))
    history = assistant_json(call_json("a", input=expected)), user_json(result_json("a"))
    assert_in_every_mode(request, sends(HI_JSON, *history, notes=[note(at(1, 0)) for note in notes]))


def test_nan_in_a_messages_own_field_is_sent_as_a_string():
    assert_in_every_mode(
        ask(Message("user", "Hi", extra={"new": NAN})), sends({**HI_JSON, "new": "NaN"}, notes=[spelled(at(0))])
    )


@pytest.mark.parametrize(
    ("keywords", "options", "path"),
    [
        ({"tools": [Tool("a"), Tool("b", "", {"type": "object", "default": NAN})]}, {}, "tools[1]"),
        ({"output_schema": {"const": INFINITY}}, {}, "output_schema"),
        ({}, {"extra_body": {"new": NAN}}, "options.extra_body"),
        ({}, {"context_management": {"edits": [NAN]}}, "options.context_management"),
    ],
)
def test_nan_and_infinity_in_a_schema_or_a_setting_are_refused(keywords, options, path):
    error = EncodeError, "non-finite-number", path, "JSON has no NaN or infinity; remove it"
    assert_refused(ask(**keywords), error, off=None, **options)


def test_arguments_of_the_greatest_depth_are_sent():
    args = {"leaf": "\ud800"}
    expected = {"leaf": "\ufffd"}
    for _ in range(127):
        args, expected = {"a": args}, {"a": expected}
    body, _, _ = sent(ask(HI, assistant(ToolCallPart("a", "echo", args)), tool_results(result("a"))))
    assert body["messages"][1] == assistant_json(call_json("a", input=expected))


def test_a_body_that_cannot_be_written_is_reported_for_that_alone():
    given = {"max_tokens": 9, "messages": [{"role": "user", "content": "\ud83d"}]}
    assert found(given) == [("error", "lone-surrogate")]
