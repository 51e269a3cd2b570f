"""A loop that appends the reply once for each of its calls."""

import attrs
import pytest

from weft_codec import (
    EncodeError,
    ModelRequest,
    Options,
    ToolCallPart,
    assistant,
    decode_error,
    encode,
    open_calls,
    repair,
    tool_results,
    trim,
    user,
)

A, B, C = (ToolCallPart(f"toolu_{name}", "refund", {"order": name}) for name in "abc")
ASK, REPLY = user("Refund them."), assistant("On it.", A, B)
FIRST, SECOND = (tool_results(call.result(f"Refunded {call.id}")) for call in (A, B))
OPTIONS = Options("claude-sonnet-5")


def blocks(body):
    return [(message["role"], block) for message in body["messages"] for block in message["content"]]


def sent(*messages, **keywords):
    return encode(ModelRequest(messages), attrs.evolve(OPTIONS, **keywords)).body


@pytest.mark.parametrize(
    ("stored", "meant"),
    [
        ([REPLY, FIRST, REPLY, SECOND], [REPLY, FIRST, SECOND]),
        ([REPLY, REPLY, FIRST, SECOND], [REPLY, FIRST, SECOND]),
        ([REPLY, FIRST, user("Wait."), REPLY, SECOND], [REPLY, FIRST, SECOND, user("Wait.")]),
        ([REPLY, FIRST, SECOND, REPLY, user("And?")], [REPLY, FIRST, SECOND, user("And?")]),
        ([REPLY, FIRST, REPLY, SECOND] * 2, [REPLY, FIRST, SECOND] * 2),
        ([assistant(A, B, C), FIRST, assistant(A, B, C), SECOND], [assistant(A, B, C), FIRST, SECOND]),
    ],
)
def test_it_is_sent_once_with_all_its_results(stored, meant):
    assert blocks(sent(ASK, *stored)) == blocks(sent(ASK, *meant))


@pytest.mark.parametrize(
    "words", ["`tool_use` ids must be unique", "ids were found without `tool_result` blocks immediately after"]
)
def test_also_after_a_rejection(words):
    error = decode_error(400, {"error": {"message": words}})
    repaired = repair(sent(ASK, REPLY, FIRST, REPLY, SECOND, repair="off"), rejection=error)
    assert blocks(repaired.body) == blocks(sent(ASK, REPLY, FIRST, SECOND))


@pytest.mark.parametrize(
    "stored",
    [
        [REPLY, FIRST, SECOND] * 2,
        [REPLY, FIRST, REPLY, FIRST, SECOND],
        [REPLY, REPLY, FIRST, FIRST, SECOND],
        [REPLY, FIRST, assistant("Again.", A, B), SECOND],
    ],
)
def test_a_call_with_its_own_result_or_in_another_reply_stays(stored):
    assert [block["type"] for _, block in blocks(sent(ASK, *stored))].count("tool_use") == 4


def test_a_copy_at_the_very_end_is_still_to_be_run():
    with pytest.raises(EncodeError, match="ends in a tool call"):
        sent(ASK, REPLY, FIRST, REPLY)


@pytest.mark.parametrize(
    ("stored", "waiting"),
    [([REPLY, FIRST, REPLY], [B]), ([REPLY, FIRST, REPLY, SECOND], []), ([REPLY, FIRST, SECOND, REPLY], [A, B])],
)
def test_open_calls_does_not_offer_a_call_that_ran_under_an_earlier_copy(stored, waiting):
    assert open_calls([ASK, *stored]) == waiting


def test_open_calls_offers_every_call_of_another_reply_with_the_same_ids():
    assert open_calls([ASK, REPLY, FIRST, assistant("Again.", A, B)]) == [A, B]


def test_trim_keeps_the_copies_together():
    assert trim([ASK, REPLY, FIRST, REPLY, SECOND], max_tokens=0) == [ASK, REPLY, FIRST, REPLY, SECOND]


def test_a_reply_that_got_no_result_and_was_asked_for_again_is_no_copy():
    body = repair(sent(ASK, REPLY, user("That crashed. Run both again."), REPLY, FIRST, SECOND, repair="off")).body
    assert [message["role"] for message in body["messages"]][:4] == ["user", "assistant", "user", "assistant"]
    assert [block["content"][0]["text"] for _, block in blocks(body)[-2:]] == ["Refunded toolu_a", "Refunded toolu_b"]
