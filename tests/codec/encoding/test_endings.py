"""How a transcript may end: prefills, paused turns, and server calls that wait for their result."""

import pytest

from tests.codec.encoding.support import (
    FOUND,
    FROM_CODE,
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
    call,
    call_json,
    call_line,
    opaque,
    refusal,
    result,
    result_json,
    sends,
    sent,
    skipped,
    system,
    system_json,
    text,
    user_json,
)
from weft_codec import EncodeError, Message, ModelRequest, Thinking, UnsupportedError, assistant, tool_results, user

NO_PREFILL = "this model cannot continue an assistant message; end with a user's"
CLOSED = {**NO_ARGS, "additionalProperties": False}
FORMAT = {"format": {"type": "json_schema", "schema": CLOSED}}
BUDGET = {"type": "enabled", "budget_tokens": 2000}
PREFILLED = HI_JSON, assistant_json("a")


@pytest.mark.parametrize(
    ("messages", "off"),
    [([], []), ([assistant()], []), ([system("Rule.")], [system_json("Rule.")])],
)
def test_a_request_with_no_message_to_send_is_refused(messages, off):
    error = EncodeError, "messages-count", "messages", "a request needs a message beside its system prompt"
    assert refusal(ModelRequest(messages)) == refusal(ModelRequest(messages), repair="strict") == error
    assert sent(ModelRequest(messages), repair="off")[0] == {"max_tokens": 4096, "messages": off}


def test_a_prefill_is_refused_at_the_last_message_that_is_sent():
    error = UnsupportedError, "prefill-unsupported", at(2), NO_PREFILL
    off = sends(*PREFILLED, assistant_json("b"), notes=[skipped(3)])
    assert_refused(ask(HI, assistant("a"), assistant("b"), assistant()), error, off)


def test_a_prefill_is_refused_while_thinking():
    error = EncodeError, "prefill-with-thinking", at(1), "a final assistant message cannot go with thinking; choose one"
    request = ask(HI, assistant("a"), thinking=Thinking(budget=2000))
    assert_refused(request, error, sends(*PREFILLED, thinking=BUDGET), HAIKU_4_5)


def test_a_prefill_is_refused_with_an_output_schema():
    error = EncodeError, "prefill-with-format", at(1), "a final assistant message cannot go with an output schema"
    assert_refused(
        ask(HI, assistant("a"), output_schema=CLOSED), error, sends(*PREFILLED, output_config=FORMAT), HAIKU_4_5
    )
    older = {"output_format": FORMAT["format"]}
    assert_refused(ask(HI, assistant("a")), error, sends(*PREFILLED, **older), HAIKU_4_5, extra_body=older)


def test_a_prefill_goes_with_thinking_turned_off():
    assert_in_every_mode(
        ask(HI, assistant("a")), sends(*PREFILLED, thinking={"type": "disabled"}), HAIKU_4_5, thinking=False
    )


def test_an_unknown_model_may_be_prefilled_with_any_settings():
    request = ask(HI, assistant("a"), thinking=Thinking(budget=2000), output_schema=CLOSED)
    assert_in_every_mode(request, sends(*PREFILLED, thinking=BUDGET, output_config=FORMAT), UNKNOWN)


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


def abandoned(path):
    return "server-call-unpaired", path, "left out: the conversation moved on without its result"


def test_server_calls_without_a_result_are_left_out_once_the_user_speaks():
    other, mcp = {**SEARCH, "id": "srvtoolu_2"}, {"type": "mcp_tool_use", "id": "m", "name": "send_email"}
    assert_repaired(
        ask(HI, assistant(opaque(SEARCH), opaque(FOUND), opaque(other)), HI, assistant(opaque(mcp)), HI),
        auto=sends(
            HI_JSON,
            assistant_json(SEARCH, FOUND, call_line()),
            HI_JSON,
            assistant_json(call_line("send_email")),
            HI_JSON,
            notes=[abandoned(at(1, 2)), abandoned(at(3, 0))],
        ),
        off=sends(HI_JSON, assistant_json(SEARCH, FOUND, other), HI_JSON, assistant_json(mcp), HI_JSON),
    )


WAITING = HI, assistant(opaque(SEARCH), call("a")), tool_results(result("a"))
WAITING_JSON = HI_JSON, assistant_json(SEARCH, call_json("a")), user_json(result_json("a"))


@pytest.mark.parametrize(
    ("later", "later_json"),
    [
        ([], []),
        ([assistant(opaque(FOUND), "a"), HI], [assistant_json(FOUND, "a"), HI_JSON]),
        (
            [assistant(call("b", extra=FROM_CODE)), tool_results(result("b"))],
            [assistant_json(call_json("b", **FROM_CODE)), user_json(result_json("b"))],
        ),
    ],
    ids=["only client results follow", "the next reply opens with its result", "its own code calls a tool"],
)
def test_a_server_call_may_wait_for_its_result(later, later_json):
    assert_in_every_mode(ask(*WAITING, *later, container="c"), sends(*WAITING_JSON, *later_json, container="c"))


@pytest.mark.parametrize(
    ("later", "later_json"),
    [
        ([HI], [HI_JSON]),
        (
            [assistant(call("srvtoolu_1")), tool_results(result("srvtoolu_1"))],
            [assistant_json(call_json("srvtoolu_1")), user_json(result_json("srvtoolu_1"))],
        ),
        (
            [
                assistant("a", call("b", extra={"caller": {"type": "code_execution_20250825"}})),
                tool_results(result("b")),
            ],
            [
                assistant_json("a", call_json("b", caller={"type": "code_execution_20250825"})),
                user_json(result_json("b")),
            ],
        ),
        (
            [assistant(call("b", extra={"caller": {"type": "code_execution_20250825"}})), user(result("b"), "Stop.")],
            [
                assistant_json(call_json("b", caller={"type": "code_execution_20250825"})),
                user_json(result_json("b"), "Stop."),
            ],
        ),
    ],
    ids=["user text", "a client result under its id", "the model's text", "user text after its own code's call"],
)
def test_a_server_call_stops_waiting_when_anything_else_follows(later, later_json):
    auto = sends(
        HI_JSON,
        assistant_json(call_line(), call_json("a")),
        user_json(result_json("a")),
        *later_json,
        notes=[abandoned(at(1, 0))],
    )
    assert_repaired(ask(*WAITING, *later), auto, off=sends(*WAITING_JSON, *later_json))


def test_a_request_for_a_compaction_may_end_in_an_assistant_turn():
    extra_body = {"compaction": {"type": "summarize"}}
    expected = sends(*PREFILLED, **extra_body, headers={"anthropic-beta": "compact-2026-09-04"})
    assert_in_every_mode(ask(HI, assistant("a")), expected, extra_body=extra_body)
