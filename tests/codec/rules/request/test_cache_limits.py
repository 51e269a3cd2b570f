"""The number of cache markers, the order of their lifetimes, and their lookback of 20 positions."""

import pytest

from tests.codec.bodies import FIVE_MINUTES, MARKER, ONE_HOUR, UNKNOWN_MODEL, body, error, tool, warning
from tests.codec.rules.support import (
    ask,
    assert_in_every_mode,
    assert_repaired,
    assistant_json,
    at,
    cached,
    sends,
    sent,
    text,
    tool_json,
    user_json,
)
from weft_codec import (
    Message,
    ModelRequest,
    OpaquePart,
    Options,
    TextPart,
    Tool,
    ToolCallPart,
    assistant,
    encode,
    lint,
    tool_results,
    user,
)


def marked(*later, system="Be brief.", **options):
    """The indexes of the messages that have a marker."""
    encoded = encode(
        ModelRequest([user("Hi"), *later], system=system), Options("claude-sonnet-5", prompt_cache=True, **options)
    )
    assert encoded.notes == ()
    return [at for at, message in enumerate(encoded.body["messages"]) if "cache_control" in str(message)]


@pytest.mark.parametrize(("count", "expected"), [(18, [2]), (19, [0, 2])])
def test_the_last_requests_marker_is_repeated_only_when_it_is_out_of_reach(count, expected):
    assert marked(assistant("Send them."), user(*["A passage."] * count)) == expected


CALLS = [ToolCallPart(f"toolu_{number}", "look", {}) for number in range(12)]
PARALLEL = [assistant(*CALLS), tool_results(*(call.result("Done") for call in CALLS))]


def test_a_run_of_calls_or_results_is_one_position_but_not_on_a_cloud():
    assert (marked(*PARALLEL), marked(*PARALLEL, platform="vertex")) == ([2], [0, 2])


def test_it_takes_no_slot_that_the_caller_uses():
    system = [TextPart(letter, cache=True) for letter in "abc"]
    assert marked(assistant("So"), user(*["A"] * 30), system=system) == [2]


def test_a_resumed_turn_was_a_request_of_its_own():
    paused = Message("assistant", ["So"], paused=True)
    assert marked(paused, assistant(*["A"] * 30), user("Go on.")) == [1, 3]


def test_a_prompt_that_can_carry_no_marker_gets_no_bridge():
    request = ModelRequest([user(OpaquePart({"type": "new"}))])
    assert "cache_control" not in str(encode(request, Options("claude-sonnet-5", prompt_cache=True)).body)


PLAIN = {"cache_control": {"type": "ephemeral"}}


def too_many(path):
    return "cache-too-many", path, "a cache marker was left out, since a request may have 4"


PROMPT = {"system": "S", "tools": [Tool("a")]}
MARKED_PROMPT = {"system": [text("S", **PLAIN)], "tools": [tool_json("a", **PLAIN)]}


def test_with_prompt_cache_the_oldest_message_markers_give_way_in_every_mode():
    notes = [too_many(at(0, 0)), too_many(at(0, 1))]
    expected = sends(user_json("a", "b", text("c", **PLAIN), text("d", **PLAIN)), **MARKED_PROMPT, notes=notes)
    assert_in_every_mode(ask(user(*map(cached, "abc"), "d"), **PROMPT), expected, prompt_cache=True)


def test_a_fifth_marker_of_the_callers_costs_the_oldest():
    marked = [text(words, **PLAIN) for words in "abcde"]
    auto = sends(user_json("a", *marked[1:]), notes=[too_many(at(0, 0))])
    assert_repaired(ask(user(*map(cached, "abcde"))), auto, off=sends(user_json(*marked)))


MARKED_HI = user_json(text("Hi", **PLAIN))


def test_the_last_marker_stays_though_the_prompt_holds_four():
    request = ask(system=list(map(cached, "bcd")), tools=[Tool("a")])
    expected = sends(
        MARKED_HI,
        system=[text(words, **PLAIN) for words in "bcd"],
        tools=[tool_json("a")],
        notes=[too_many("options.prompt_cache")],
    )
    assert sent(request, prompt_cache=True) == expected


def test_a_top_level_marker_takes_one_breakpoint():
    request, marked = ask(user(*map(cached, "abcd"))), [text(words, **PLAIN) for words in "abcd"]
    assert sent(request, extra_body=PLAIN) == sends(user_json("a", *marked[1:]), **PLAIN, notes=[too_many(at(0, 0))])
    assert sent(request, extra_body={"cache_control": None}) == sends(user_json(*marked), cache_control=None)


SHORT = {"cache_control": {"type": "ephemeral", "ttl": "5m"}}
LONG = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}


def lowered(path):
    return "cache-ttl-order", path, "lowered to 5m, since a 1h marker cannot follow a 5m one"


def test_a_long_lifetime_after_a_short_one_is_lowered():
    start = {"tools": [tool_json("a", **LONG)], "system": [text("S", **PLAIN)]}
    assert_repaired(
        ask(user(cached("a", "1h"), "b"), tools=[Tool("a", cache="1h")], system=[cached("S")]),
        auto=sends(
            user_json(text("a", **SHORT), text("b", **SHORT)),
            **start,
            notes=[lowered(at(0, 0)), lowered("options.prompt_cache")],
        ),
        off=sends(user_json(text("a", **LONG), text("b", **LONG)), **start),
        prompt_cache="1h",
    )


def test_a_short_marker_that_was_dropped_lowers_nothing():
    expected = sends(user_json("a", *(text(words, **LONG) for words in "bcde")), notes=[too_many(at(0, 0))])
    assert sent(ask(user(cached("a"), *(cached(words, "1h") for words in "bcde")))) == expected


TOO_MANY = "a request may have 4 markers; drop the oldest"
MARKED_TEXT = text("Hi", cache_control=MARKER)


def test_markers_are_counted_over_tools_system_and_messages():
    head = {"tools": [tool(cache_control=MARKER)], "system": [MARKED_TEXT]}
    assert lint(body(user_json(MARKED_TEXT, MARKED_TEXT), **head)) == []
    assert lint(body(user_json(MARKED_TEXT, MARKED_TEXT, MARKED_TEXT, "Hi"), **head)) == [
        error("cache-too-many", "messages[0].content[2]", TOO_MANY)
    ]


def test_the_top_level_marker_takes_a_slot():
    assert lint(body(user_json(*[MARKED_TEXT] * 3), cache_control=MARKER)) == []
    assert lint(body(user_json(*[MARKED_TEXT] * 4), cache_control=MARKER)) == [
        error("cache-too-many", "messages[0].content[3]", TOO_MANY)
    ]


ORDER = "a 1h marker cannot follow a 5m one; lower it"


@pytest.mark.parametrize("short", [MARKER, FIVE_MINUTES])
def test_long_lifetimes_come_first(short):
    long = text("Hi", cache_control=ONE_HOUR)
    assert (
        lint(body(user_json(text("Hi", cache_control=short)), tools=[tool(cache_control=ONE_HOUR)], system=[long]))
        == []
    )
    assert lint(body(user_json(MARKED_TEXT, long), tools=[tool(cache_control=short)], system=[long])) == [
        error("cache-ttl-order", "system[0]", ORDER),
        error("cache-ttl-order", "messages[0].content[1]", ORDER),
    ]


def test_the_top_level_marker_comes_last():
    assert lint(body(user_json(text("Hi", cache_control=ONE_HOUR), "Hi"), cache_control=MARKER)) == []
    assert lint(body(user_json(MARKED_TEXT, "Hi"), cache_control=ONE_HOUR)) == [
        error("cache-ttl-order", "cache_control", ORDER)
    ]


@pytest.mark.parametrize(
    ("automatic", "on_last", "agree"),
    [(MARKER, FIVE_MINUTES, True), (ONE_HOUR, ONE_HOUR, True), (MARKER, ONE_HOUR, False), (ONE_HOUR, MARKER, False)],
)
def test_the_top_level_marker_agrees_with_that_on_the_last_block(automatic, on_last, agree):
    detail = "its lifetime differs from that of the last block's marker; make them the same"
    messages = (
        user_json("A"),
        assistant_json("B"),
        user_json("C", "D", text("E", cache_control=on_last)),
        assistant_json(),
    )
    findings = lint(body(*messages, cache_control=automatic, model=UNKNOWN_MODEL))
    assert findings == ([] if agree else [warning("cache-auto-ttl-clash", "cache_control", detail)])
