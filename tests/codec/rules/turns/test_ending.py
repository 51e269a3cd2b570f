"""How a transcript may end: prefills, paused turns and resumed ones."""

import pytest

from tests.codec.bodies import (
    BUDGET,
    DISABLED,
    FORMAT,
    UNKNOWN_MODEL,
    body,
    error,
    server_call,
    server_result,
    thinking,
    tool,
    warning,
)
from tests.codec.rules.support import (
    FOUND,
    HAIKU_4_5,
    HI,
    HI_JSON,
    NO_ARGS,
    SEARCH,
    SONNET_4_6,
    UNKNOWN,
    ask,
    assert_in_every_mode,
    assert_refused,
    assert_repaired,
    assistant_json,
    at,
    call_json,
    opaque,
    refusal,
    refused,
    said,
    sends,
    sent,
    skipped,
    system,
    system_json,
    text,
    user_json,
)
from weft_codec import (
    EncodeError,
    Message,
    ModelRequest,
    Thinking,
    UnsupportedError,
    assistant,
    encode,
    lint,
    parse_request,
    repair,
)


@pytest.mark.parametrize(
    ("messages", "off"),
    [([], []), ([assistant()], []), ([system("Rule.")], [system_json("Rule.")])],
)
def test_a_request_with_no_message_to_send_is_refused(messages, off):
    error = EncodeError, "messages-count", "messages", "a request needs a message beside its system prompt"
    assert refusal(ModelRequest(messages)) == refusal(ModelRequest(messages), repair="strict") == error
    assert sent(ModelRequest(messages), repair="off")[0] == {"max_tokens": 4096, "messages": off}


NO_PREFILL = "this model cannot continue an assistant message; end with a user's"
PREFILLED = HI_JSON, assistant_json("a")


def test_a_prefill_is_refused_at_the_last_message_that_is_sent():
    error = UnsupportedError, "prefill-unsupported", at(2), NO_PREFILL
    off = sends(*PREFILLED, assistant_json("b"), notes=[skipped(3)])
    assert_refused(ask(HI, assistant("a"), assistant("b"), assistant()), error, off)


BUDGET_2000 = {"type": "enabled", "budget_tokens": 2000}


def test_a_prefill_is_refused_while_thinking():
    error = EncodeError, "prefill-with-thinking", at(1), "a final assistant message cannot go with thinking; choose one"
    request = ask(HI, assistant("a"), thinking=Thinking(budget=2000))
    assert_refused(request, error, sends(*PREFILLED, thinking=BUDGET_2000), HAIKU_4_5)


CLOSED = {**NO_ARGS, "additionalProperties": False}
WITH_FORMAT = {"format": {"type": "json_schema", "schema": CLOSED}}


def test_a_prefill_is_refused_with_an_output_schema():
    error = EncodeError, "prefill-with-format", at(1), "a final assistant message cannot go with an output schema"
    assert_refused(
        ask(HI, assistant("a"), output_schema=CLOSED), error, sends(*PREFILLED, output_config=WITH_FORMAT), HAIKU_4_5
    )
    older = {"output_format": WITH_FORMAT["format"]}
    assert_refused(ask(HI, assistant("a")), error, sends(*PREFILLED, **older), HAIKU_4_5, extra_body=older)


def test_a_prefill_goes_with_thinking_turned_off():
    assert_in_every_mode(
        ask(HI, assistant("a")), sends(*PREFILLED, thinking={"type": "disabled"}), HAIKU_4_5, thinking=False
    )


def test_an_unknown_model_may_be_prefilled_with_any_settings():
    request = ask(HI, assistant("a"), thinking=Thinking(budget=2000), output_schema=CLOSED)
    assert_in_every_mode(request, sends(*PREFILLED, thinking=BUDGET_2000, output_config=WITH_FORMAT), UNKNOWN)


@pytest.mark.parametrize(("model", "paused"), [(HAIKU_4_5, False), (UNKNOWN, False), (SONNET_4_6, True)])
def test_only_the_very_last_text_loses_its_trailing_whitespace(model, paused):
    note = "prefill-trailing-space", at(2, 2), "trailing whitespace was removed"
    assert_repaired(
        ask(HI, assistant("a "), Message("assistant", ["b ", "c ", " d \n"], paused=paused)),
        sends(HI_JSON, assistant_json("a "), assistant_json("b ", "c ", " d"), notes=[note]),
        sends(HI_JSON, assistant_json("a "), assistant_json("b ", "c ", " d \n")),
        model,
    )


def test_a_prefill_with_whitespace_elsewhere_than_its_end_is_unchanged():
    assert_in_every_mode(ask(HI, assistant("  a b")), sends(HI_JSON, assistant_json("  a b")), HAIKU_4_5)


def test_a_paused_turn_is_no_prefill():
    request = ask(HI, Message("assistant", [opaque(SEARCH), opaque(FOUND), "a"], paused=True))
    assert_in_every_mode(request, sends(HI_JSON, assistant_json(SEARCH, FOUND, "a")))


@pytest.mark.parametrize("block", [[SEARCH], [SEARCH, FOUND], [{"type": "mcp_tool_use", "id": "m"}]])
def test_a_turn_that_ends_in_a_server_block_is_no_prefill(block):
    assert_in_every_mode(ask(HI, assistant("a ", *map(opaque, block))), sends(HI_JSON, assistant_json("a ", *block)))


def test_a_turn_that_ends_in_a_compaction_is_no_prefill():
    block = {"type": "compaction", "content": "So far."}
    expected = sends(HI_JSON, assistant_json(block), headers={"anthropic-beta": "compact-2026-01-12"})
    assert_in_every_mode(ask(HI, assistant(opaque(block))), expected)


@pytest.mark.parametrize("last", [text("a"), {"type": "new"}])
def test_a_finished_turn_is_a_prefill_though_it_holds_server_blocks(last):
    error = UnsupportedError, "prefill-unsupported", at(1), NO_PREFILL
    request = ask(HI, assistant(opaque(SEARCH), opaque(FOUND), opaque(last)))
    assert_refused(request, error, sends(HI_JSON, assistant_json(SEARCH, FOUND, last)))


def test_a_request_for_a_compaction_may_end_in_an_assistant_turn():
    extra_body = {"compaction": {"type": "summarize"}}
    expected = sends(*PREFILLED, **extra_body, headers={"anthropic-beta": "compact-2026-09-04"})
    assert_in_every_mode(ask(HI, assistant("a")), expected, extra_body=extra_body)


@pytest.mark.slow
def test_a_request_may_hold_100_000_messages():
    assert len(sent(ModelRequest([HI] * 100_000), repair="off")[0]["messages"]) == 100_000
    detail = "a request may hold at most 100,000 messages; trim or compact the transcript"
    assert_refused(ModelRequest([HI] * 100_001), (EncodeError, "messages-count", "messages", detail), off=None)


TOKENS = [{"resumption": {"type": "enabled", "token": "t"}}, {"fallback_credit_token": "t"}]
THOUGHT = {"type": "thinking", "thinking": "Hm.", "signature": "sig"}


@pytest.mark.parametrize("token", TOKENS)
@pytest.mark.parametrize("turn", [[text("It was a ")], [THOUGHT], [text("A"), text("\n")], [call_json("a")], []])
def test_a_turn_that_a_token_resumes_is_no_prefill_and_does_not_change(token, turn):
    given = body(HI_JSON, said("assistant", *turn), model="claude-opus-5-5", **token)
    assert (repair(given).body["messages"], encode(*parse_request(given)).body) == (given["messages"], given)


def test_resumption_without_a_token_resumes_nothing():
    refused(body(HI_JSON, said("assistant", text("It was")), resumption={"type": "enabled"}), "prefill-unsupported")


@pytest.mark.parametrize("last", [assistant_json("So"), assistant_json()])
def test_a_prefill_is_reported_at_the_last_message(last):
    assert lint(body(user_json("Hi"), assistant_json("Well"), last)) == [
        error("prefill-unsupported", "messages[2]", NO_PREFILL)
    ]


MAY_RESUME = warning("prefill-unsupported", "messages[1]", f"{NO_PREFILL}, unless this resumes a paused turn")


def test_a_final_turn_that_holds_a_server_block_may_be_paused():
    assert lint(body(user_json("Hi"), assistant_json(server_call(), server_result(), "So"))) == [MAY_RESUME]


@pytest.mark.parametrize(
    "kind",
    [
        "web_fetch_20250910",
        "code_execution_20250825",
        "tool_search_tool_bm25_20251119",
        "advisor_20260301",
        "mcp_toolset",
    ],
)
def test_a_final_turn_may_be_paused_where_the_server_runs_tools(kind):
    assert lint(body(user_json("Hi"), assistant_json("So"), tools=[tool(), {"type": kind, "name": kind[:-9]}])) == [
        MAY_RESUME
    ]


def test_tools_that_the_client_runs_never_pause_a_turn():
    assert lint(
        body(user_json("Hi"), assistant_json("So"), tools=[tool(), {"type": "bash_20250124", "name": "bash"}])
    ) == [error("prefill-unsupported", "messages[1]", NO_PREFILL)]


HAIKU, OPUS = "claude-haiku-4-5", "claude-opus-5"


def test_only_the_very_last_text_cannot_end_in_whitespace():
    assert lint(body(user_json("Hi "), assistant_json("A ", " B"), model=HAIKU)) == []
    assert lint(body(user_json("Hi"), assistant_json({"type": "caption", "text": "A "}), model=HAIKU)) == []
    assert lint(body(user_json("Hi"), assistant_json("A", "B", "So\n"), model=HAIKU)) == [
        error("prefill-trailing-space", "messages[1].content[2]", "the final text cannot end in whitespace; strip it")
    ]


def test_a_prefill_goes_with_neither_thinking_nor_a_format():
    messages = user_json("Hi"), assistant_json(thinking(), "So")
    assert lint(body(*messages, model=HAIKU, thinking=BUDGET)) == [
        error("prefill-with-thinking", "messages[1]", "a final assistant message cannot go with thinking; choose one")
    ]
    assert lint(
        body(user_json("Hi"), assistant_json("{"), model=HAIKU, thinking=DISABLED, output_config={"format": FORMAT})
    ) == [error("prefill-with-format", "messages[1]", "a final assistant message cannot go with an output schema")]
    assert lint(body(*messages, model=UNKNOWN_MODEL, thinking=BUDGET, output_config={"format": FORMAT})) == []
