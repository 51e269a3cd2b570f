"""Where cache markers go: those of `prompt_cache`, and the caller's own."""

import pytest

from tests.codec.encoding.support import (
    FOUND,
    HI,
    HI_JSON,
    OPUS_5,
    PDF_BLOCK,
    PNG,
    PNG_BLOCK,
    SEARCH,
    UNKNOWN,
    ask,
    assert_in_every_mode,
    assert_refused,
    assert_repaired,
    assistant_json,
    at,
    blank,
    blocks,
    call,
    call_json,
    filled,
    opaque,
    orphan_line,
    result,
    result_json,
    sends,
    sent,
    skipped,
    system,
    system_json,
    text,
    thought,
    thought_json,
    tool_json,
    user_json,
)
from weft_codec import (
    EncodeError,
    FilePart,
    Message,
    SearchResultPart,
    ServerTool,
    TextPart,
    Tool,
    assistant,
    tool_results,
    user,
)

PLAIN = {"cache_control": {"type": "ephemeral"}}
SHORT = {"cache_control": {"type": "ephemeral", "ttl": "5m"}}
LONG = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
MARKED_HI = user_json(text("Hi", **PLAIN))
BY_CODE = {"caller": {"type": "code_execution_20250825"}}
CANNOT_CARRY = "this cannot carry a cache marker, which went to the nearest block before it that can, if any"
LEFT_OUT = "its block was left out, so the cache marker went to the nearest block before it, if any"


def cached(words, cache=True):
    return TextPart(words, cache=cache)


def too_many(path):
    return "cache-too-many", path, "a cache marker was left out, since a request may have 4"


def lowered(path):
    return "cache-ttl-order", path, "lowered to 5m, since a 1h marker cannot follow a 5m one"


@pytest.mark.parametrize(("prompt_cache", "marker"), [(False, {}), (True, PLAIN), ("5m", SHORT), ("1h", LONG)])
def test_prompt_cache_marks_the_last_tool_the_system_prompt_and_the_last_block(prompt_cache, marker):
    messages = HI, assistant(call("a"), call("b")), tool_results(result("a"), result("b", ["1", "2"]))
    expected = sends(
        HI_JSON,
        assistant_json(call_json("a"), call_json("b")),
        user_json(result_json("a"), result_json("b", "1", "2", **marker)),
        system=[text("One."), text("Two.", **marker)],
        tools=[tool_json("a"), tool_json("b", **marker)],
    )
    assert_in_every_mode(
        ask(*messages, system=["One.", "Two."], tools=[Tool("a"), Tool("b")]), expected, prompt_cache=prompt_cache
    )


def test_prompt_cache_marks_only_what_there_is():
    assert_in_every_mode(ask(), sends(MARKED_HI), prompt_cache=True)
    expected = sends(MARKED_HI, tools=[{"type": "web_search_20250305", **PLAIN}])
    assert_in_every_mode(ask(tools=[ServerTool({"type": "web_search_20250305"})]), expected, prompt_cache=True)


def test_prompt_cache_marks_what_the_repairs_left_last():
    expected = sends(HI_JSON, user_json(text("(empty message)", **PLAIN)), notes=[filled(1), skipped(2)])
    assert_in_every_mode(ask(HI, user(), assistant()), expected, prompt_cache=True)


def test_prompt_cache_passes_over_deferred_tools():
    late, late_json = Tool("late", defer_loading=True), tool_json("late", defer_loading=True)
    assert_in_every_mode(
        ask(tools=[Tool("a"), late]), sends(MARKED_HI, tools=[tool_json("a", **PLAIN), late_json]), prompt_cache=True
    )
    assert_in_every_mode(ask(tools=[late]), sends(MARKED_HI, tools=[late_json]), prompt_cache=True)


@pytest.mark.parametrize(
    ("later", "later_json"),
    [
        ([user(opaque({"type": "new"}))], [user_json({"type": "new"})]),
        (
            [assistant(opaque({"type": "fallback"}), thought("s"), opaque({"type": "new"}))],
            [assistant_json({"type": "fallback"}, thought_json("s"), {"type": "new"})],
        ),
        (
            [assistant(call("a", extra=BY_CODE)), tool_results(result("a"))],
            [assistant_json(call_json("a", **BY_CODE)), user_json(result_json("a"))],
        ),
        ([system("a", "b", clear_at="next_user_message")], [system_json("a", "b", clear_at="next_user_message")]),
    ],
    ids=["an unknown kind", "thinking", "a call from code", "a turn-scoped message"],
)
def test_prompt_cache_falls_back_to_the_nearest_block_that_can_carry_it(later, later_json):
    body, _, notes = sent(ask(HI, *later), UNKNOWN, prompt_cache=True)
    assert (body["messages"], notes) == ([MARKED_HI, *later_json], [])


@pytest.mark.parametrize(
    ("role", "block"),
    [
        *(("user", block) for block in (PNG_BLOCK, PDF_BLOCK, {"type": "container_upload"})),
        *(("assistant", block) for block in (SEARCH, {"type": "compaction"}, {**SEARCH, "caller": {"type": "direct"}})),
        *(("system", block) for block in ({"type": "tool_addition"}, {"type": "tool_removal"}, text("a"))),
    ],
)
def test_prompt_cache_marks_any_kind_known_to_carry_it(role, block):
    message = Message(role, opaque(block), extra={"clear_at": "never"} if role == "system" else None)
    body, _, _ = sent(ask(HI, message), OPUS_5, prompt_cache=True)
    assert [message["content"] for message in body["messages"]] == [blocks("Hi"), [{**block, **PLAIN}]]


@pytest.mark.parametrize(
    ("part", "block"),
    [
        (cached("a", "1h"), text("a", **LONG)),
        (FilePart("image/png", data=PNG, cache="5m"), {**PNG_BLOCK, **SHORT}),
        (
            SearchResultPart("s", "t", "p", cache=True),
            {"type": "search_result", "source": "s", "title": "t", "content": blocks("p"), **PLAIN},
        ),
        (opaque({"type": "new"}, cache=True), {"type": "new", **PLAIN}),
        (opaque(text("a", cache_control={"type": "new"})), text("a", cache_control={"type": "new"})),
    ],
)
def test_the_callers_marker_is_sent_where_it_was_put(part, block):
    assert_in_every_mode(ask(user(part, "Hi")), sends(user_json(block, "Hi")))


def test_tools_calls_and_results_carry_the_callers_markers():
    tools = [Tool("a", cache="1h"), ServerTool({"type": "new"}, cache="1h")]
    request = ask(HI, assistant(call("a", cache=True)), tool_results(result("a", cache=True)), tools=tools)
    expected = sends(
        HI_JSON,
        assistant_json(call_json("a", **PLAIN)),
        user_json(result_json("a", **PLAIN)),
        tools=[tool_json("a", **LONG), {"type": "new", **LONG}],
    )
    assert_in_every_mode(request, expected)


PROMPT = {"system": "S", "tools": [Tool("a")]}
MARKED_PROMPT = {"system": [text("S", **PLAIN)], "tools": [tool_json("a", **PLAIN)]}


def test_the_callers_marker_spends_the_fourth_breakpoint():
    expected = sends(user_json(text("a", **PLAIN), text("b", **PLAIN)), **MARKED_PROMPT)
    assert_in_every_mode(ask(user(cached("a"), "b"), **PROMPT), expected, prompt_cache=True)


def test_the_callers_marker_wins_on_a_block_that_prompt_cache_would_mark():
    expected = sends(MARKED_HI, system=[text("S", **LONG)])
    assert_in_every_mode(ask(system=[cached("S", "1h")]), expected, prompt_cache=True)


def test_with_prompt_cache_the_oldest_message_markers_give_way_in_every_mode():
    notes = [too_many(at(0, 0)), too_many(at(0, 1))]
    expected = sends(user_json("a", "b", text("c", **PLAIN), text("d", **PLAIN)), **MARKED_PROMPT, notes=notes)
    assert_in_every_mode(ask(user(*map(cached, "abc"), "d"), **PROMPT), expected, prompt_cache=True)


def test_a_fifth_marker_of_the_callers_costs_the_oldest():
    marked = [text(words, **PLAIN) for words in "abcde"]
    auto = sends(user_json("a", *marked[1:]), notes=[too_many(at(0, 0))])
    assert_repaired(ask(user(*map(cached, "abcde"))), auto, off=sends(user_json(*marked)))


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


@pytest.mark.parametrize(
    ("block", "rule"),
    [
        (thought_json("s"), "cache-on-thinking"),
        ({"type": "redacted_thinking", "data": "d"}, "cache-on-thinking"),
        ({"type": "mcp_tool_listing"}, "cache-ineligible"),
    ],
)
def test_a_marker_moves_back_from_a_block_that_cannot_carry_it(block, rule):
    assert_repaired(
        ask(HI, assistant("a", opaque(block), opaque(block, "1h"), "b"), HI),
        auto=sends(
            HI_JSON,
            assistant_json(text("a", **LONG), block, block, "b"),
            HI_JSON,
            notes=[(rule, at(1, 2), CANNOT_CARRY)],
        ),
        off=sends(HI_JSON, assistant_json("a", block, {**block, **LONG}, "b"), HI_JSON),
    )


def test_markers_on_a_call_from_code_and_its_result_move_back_and_the_later_holds():
    notes = [("cache-ineligible", at(index, 0), CANNOT_CARRY) for index in (1, 2)]
    assert_repaired(
        ask(HI, assistant(call("a", extra=BY_CODE, cache="1h")), tool_results(result("a", cache=True))),
        auto=sends(MARKED_HI, assistant_json(call_json("a", **BY_CODE)), user_json(result_json("a")), notes=notes),
        off=sends(HI_JSON, assistant_json(call_json("a", **BY_CODE, **LONG)), user_json(result_json("a", **PLAIN))),
    )


def test_a_marker_on_a_deferred_tool_moves_to_an_earlier_tool_or_is_dropped():
    late, late_json = Tool("late", defer_loading=True, cache=True), tool_json("late", defer_loading=True)
    expected = sends(tools=[tool_json("a", **PLAIN), late_json], notes=[("cache-ineligible", "tools[1]", CANNOT_CARRY)])
    assert sent(ask(tools=[Tool("a"), late])) == expected
    assert sent(ask(tools=[late])) == sends(tools=[late_json], notes=[("cache-ineligible", "tools[0]", CANNOT_CARRY)])


@pytest.mark.parametrize(("words", "rule"), [("", "text-empty"), (" ", "text-whitespace")])
def test_a_marker_on_blank_text_moves_to_the_block_before_it(words, rule):
    def notes(place):
        return [blank(rule, at(0, place)), ("cache-on-empty-text", at(0, place), LEFT_OUT)]

    assert_in_every_mode(ask(user("a", cached(words), "b")), sends(user_json(text("a", **PLAIN), "b"), notes=notes(1)))
    expected = sends(user_json("a", "b", text("c", **PLAIN)), notes=notes(3))
    assert_in_every_mode(ask(user("a", "b", "c", cached(words))), expected)
    assert_in_every_mode(ask(user(cached(words), "b")), sends(user_json("b"), notes=notes(0)))


def test_a_marker_on_a_dropped_block_never_moves_forward_onto_a_placeholder():
    notes = [blank("text-empty", at(0, 0)), filled(0), ("cache-on-empty-text", at(0, 0), LEFT_OUT)]
    assert_in_every_mode(ask(user(cached("")), HI), sends(user_json("(empty message)"), HI_JSON, notes=notes))


def test_a_marker_stays_on_the_line_for_a_block_that_a_repair_drops():
    notes = [("tool-result-orphan", at(1, 0), "left out: the turn before has no such call")]
    line = text(orphan_line("tool result x"), cache_control={"type": "ephemeral"})
    assert sent(ask(HI, user(result("x", cache=True), "b"))) == sends(HI_JSON, user_json(line, "b"), notes=notes)


def test_a_marker_inside_a_result_is_lifted_onto_it():
    start = HI_JSON, assistant_json(call_json("a"))
    note = "cache-inside-result", at(2, 0, 0), "the cache marker was lifted onto the result"
    assert_repaired(
        ask(HI, assistant(call("a")), user(result("a", cached("ok", "1h")), "b")),
        auto=sends(*start, user_json(result_json("a", **LONG), "b"), notes=[note]),
        off=sends(*start, user_json(result_json("a", text("ok", **LONG)), "b")),
    )


def test_a_marker_follows_its_block_through_a_move():
    body, _, _ = sent(
        ask(system(cached("S", "1h")), HI, assistant(call("a")), user(cached("b"), result("a", cache="1h")))
    )
    assert body["system"] == [text("S", **LONG)]
    assert body["messages"][2:] == [user_json(result_json("a", **LONG)), user_json(text("b", **PLAIN))]


def test_a_marker_on_a_turn_scoped_message_is_refused():
    detail = "a system message with clear_at cannot carry a cache marker; remove one of them"
    off = sends(
        HI_JSON,
        system_json(text("a", **PLAIN), clear_at="next_user_message"),
        headers={"anthropic-beta": "mid-conversation-system-clear-at-2026-08-21"},
    )
    request = ask(HI, system(cached("a"), clear_at="next_user_message"))
    assert_refused(request, (EncodeError, "system-role-content", at(1, 0), detail), off, OPUS_5)


def test_prompt_cache_marks_a_servers_result():
    body, _, _ = sent(ask(HI, assistant(opaque(SEARCH), opaque(FOUND))), prompt_cache=True)
    assert body["messages"][1] == assistant_json(SEARCH, {**FOUND, **PLAIN})
