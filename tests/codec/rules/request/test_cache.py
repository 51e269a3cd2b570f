"""Where cache markers go: those of `prompt_cache`, and the caller's own."""

import pytest

from tests.codec.bodies import (
    MARKER,
    answered,
    body,
    error,
    redacted,
    server_call,
    server_result,
    thinking,
    tool,
    warning,
)
from tests.codec.rules.support import (
    CODE_CALLER,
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
    assert_repaired,
    assistant_json,
    at,
    blank,
    blocks,
    cached,
    call,
    call_json,
    filled,
    opaque,
    orphan_placeholder,
    result,
    result_block,
    result_json,
    said,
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
    FilePart,
    Message,
    Options,
    SearchResultPart,
    ServerTool,
    Tool,
    assistant,
    encode,
    lint,
    parse_request,
    tool_results,
    user,
)

PLAIN = {"cache_control": {"type": "ephemeral"}}
SHORT = {"cache_control": {"type": "ephemeral", "ttl": "5m"}}
LONG = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}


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


MARKED_HI = user_json(text("Hi", **PLAIN))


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


BY_CODE = {"caller": {"type": "code_execution_20250825"}}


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


CANNOT_CARRY = "this cannot carry a cache marker, which went to the nearest block before it that can, if any"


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


LEFT_OUT = "its block was left out, so the cache marker went to the nearest block before it, if any"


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


def test_a_marker_stays_on_the_placeholder_for_a_block_that_a_repair_drops():
    notes = [("tool-result-orphan", at(1, 0), "left out: the turn before has no such call")]
    line = text(orphan_placeholder("tool result x"), cache_control={"type": "ephemeral"})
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


def test_prompt_cache_marks_a_servers_result():
    body, _, _ = sent(ask(HI, assistant(opaque(SEARCH), opaque(FOUND))), prompt_cache=True)
    assert body["messages"][1] == assistant_json(SEARCH, {**FOUND, **PLAIN})


WITH_MARKER = {"cache_control": {"type": "ephemeral"}}
TOKENS = [{"resumption": {"type": "enabled", "token": "t"}}, {"fallback_credit_token": "t"}]


def test_cache_markers_stay_where_the_resumed_request_had_them():
    request, _ = parse_request(body(HI_JSON, said("assistant", text("It was"))))
    options = Options("claude-opus-5-5", prompt_cache=True, extra_body=TOKENS[1])
    assert encode(request, options).body["messages"] == [
        said("user", text("Hi", **WITH_MARKER)),
        said("assistant", text("It was")),
    ]


MOVE = "this cannot carry a cache marker; move it to an earlier block"
MARKED_TEXT = text("Hi", cache_control=MARKER)


def test_thinking_and_empty_text_carry_no_marker():
    blocks = thinking(cache_control=MARKER), redacted(cache_control=MARKER), MARKED_TEXT, text("", cache_control=MARKER)
    assert lint(body(assistant_json(*blocks), user_json("Hi"))) == [
        error("text-empty", "messages[0].content[3]", "a text block cannot be empty; drop it"),
        error("cache-on-thinking", "messages[0].content[0]", MOVE),
        error("cache-on-thinking", "messages[0].content[1]", MOVE),
        error("cache-on-empty-text", "messages[0].content[3]", MOVE),
    ]


def test_a_marker_inside_a_result_is_a_warning():
    assert lint(body(*answered(text("A"), MARKED_TEXT, cache_control=MARKER))) == [
        warning(
            "cache-inside-result",
            "messages[2].content[0].content[1]",
            "a marker here may be rejected; put it on the result",
        )
    ]


def test_a_deferred_tool_carries_no_marker():
    tools = [tool("a", cache_control=MARKER, defer_loading=False), tool("b", cache_control=MARKER, defer_loading=True)]
    assert lint(body(tools=tools)) == [error("cache-ineligible", "tools[1]", MOVE)]


def test_what_code_execution_called_carries_no_marker():
    calls = assistant_json(
        call_json("a", cache_control=MARKER), call_json("b", caller={"type": CODE_CALLER["type"]}, cache_control=MARKER)
    )
    assert lint(
        body(calls, user_json(result_block("a", cache_control=MARKER), result_block("b", cache_control=MARKER)))
    ) == [
        error("cache-ineligible", "messages[0].content[1]", MOVE),
        error("cache-ineligible", "messages[1].content[1]", MOVE),
    ]


def test_a_server_result_from_code_execution_does_not_bar_other_blocks():
    searched = assistant_json(
        server_call(),
        server_call("srvtoolu_b", caller=CODE_CALLER),
        server_result("srvtoolu_b", caller=CODE_CALLER),
        server_result(),
    )
    assert lint(body(searched, user_json(MARKED_TEXT))) == []


@pytest.mark.parametrize("kind", ["fallback", "mcp_tool_listing"])
def test_blocks_that_have_no_such_field_carry_no_marker(kind):
    assert lint(
        body(assistant_json({"type": kind, "cache_control": MARKER}), user_json("Hi")),
        headers={"anthropic-beta": "server-side-fallback-2026-06-01"},
    ) == [error("cache-ineligible", "messages[0].content[0]", MOVE)]
