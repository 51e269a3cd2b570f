"""Messages with nothing to send, and the whitespace in a reply."""

from collections import Counter

import pytest

from tests.codec.bodies import body, error, warning
from tests.codec.rules.support import (
    HI,
    HI_JSON,
    ask,
    assert_in_every_mode,
    assert_repaired,
    assistant_json,
    at,
    blank,
    call,
    call_json,
    filled,
    messages_sent,
    opaque,
    result,
    result_block,
    result_json,
    sends,
    sent,
    skipped,
    system_json,
    thought,
    thought_json,
    user_json,
)
from weft_codec import (
    EncodeError,
    Message,
    ToolCallPart,
    assistant,
    lint,
    tool_results,
    user,
)


def test_a_user_or_tool_message_with_nothing_left_travels_as_a_placeholder():
    empty = user_json("(empty message)")
    notes = [blank("text-whitespace", at(2, 0)), filled(0), filled(2), filled(3)]
    expected = sends(empty, assistant_json("a"), empty, empty, notes=notes)
    assert_in_every_mode(ask(user(), assistant("a"), user(" "), tool_results()), expected)


def test_an_assistant_message_with_nothing_left_is_skipped():
    request = ask(HI, assistant(), HI, assistant(""), HI, assistant(" "), HI)
    notes = [blank("text-empty", at(3, 0)), blank("text-whitespace", at(5, 0)), skipped(1), skipped(3), skipped(5)]
    assert_in_every_mode(request, sends(HI_JSON, HI_JSON, HI_JSON, HI_JSON, notes=notes))


NEW = {"type": "new"}


@pytest.mark.parametrize(
    ("content", "joined", "dropped", "places"),
    [
        (["a", " ", "b"], ["a ", "b"], ["a", "b"], [1]),
        ([" ", "\n", "a"], [" \na"], ["a"], [0, 1]),
        (["a", "b", "c", " ", "\n"], ["a", "b", "c \n"], ["a", "b", "c"], [3, 4]),
        ([" ", "a", "\n", "b", "\t"], [" a\n", "b\t"], ["a", "b"], [0, 2, 4]),
        ([thought("s"), " ", "a"], [thought_json("s"), " a"], [thought_json("s"), "a"], [1]),
        (["a", opaque(NEW), " ", "b"], ["a", NEW, " b"], ["a", NEW, "b"], [2]),
    ],
)
def test_the_models_whitespace_joins_the_text_beside_it(content, joined, dropped, places):
    notes = [("text-whitespace", at(1, place), "blank text was joined to the text beside it") for place in places]
    assert_repaired(
        ask(HI, assistant(*content), HI),
        auto=sends(HI_JSON, assistant_json(*joined), HI_JSON, notes=notes),
        off=sends(
            HI_JSON,
            assistant_json(*dropped),
            HI_JSON,
            notes=[blank("text-whitespace", at(1, place)) for place in places],
        ),
    )


def test_the_models_whitespace_with_no_text_beside_it_is_left_out():
    request = ask(HI, assistant("\n", call("a"), " ", "\t"), tool_results(result("a")))
    notes = [blank("text-whitespace", at(1, place)) for place in (0, 2, 3)]
    assert_in_every_mode(
        request, sends(HI_JSON, assistant_json(call_json("a")), user_json(result_json("a")), notes=notes)
    )


def test_whitespace_before_signed_thinking_stays_as_the_api_wrote_it():
    reply = assistant("a", " ", thought("s1"), "\n", thought("s2"), "b")
    expected = assistant_json("a", " ", thought_json("s1"), "\n", thought_json("s2"), "b")
    assert_in_every_mode(ask(HI, reply, HI), sends(HI_JSON, expected, HI_JSON))


PAY, WEATHER = ToolCallPart("call_0", "pay", {}), ToolCallPart("call_0", "weather", {})


def test_a_system_message_does_not_hide_that_the_last_turn_is_empty():
    with pytest.raises(EncodeError, match="answers no call"):
        messages_sent(tool_results(PAY.result("PAID")), Message("system", "Be brief."))


def test_a_messages_extra_goes_with_its_placeholder_and_its_results():
    assert sent(ask(Message("user", [], extra={"a": 1})))[0]["messages"] == [{**user_json("(empty message)"), "a": 1}]
    first, second = Message("tool", result("a"), extra={"a": 1}), Message("tool", result("b"), extra={"b": 2})
    body, _, notes = sent(ask(HI, assistant(call("a"), call("b")), user("Wait"), first, second))
    assert body["messages"][2:] == [{**user_json(result_json("a"), result_json("b")), "a": 1}, user_json("Wait")]
    assert notes[-1][:2] == ("message-empty", "messages[4]")


def test_an_empty_turn_stays_between_the_users_words_and_a_running_calls_result():
    begun = result("a", extra={"status": "running"})
    body = sent(ask(assistant(call("a")), user(begun, "Wait"), assistant(), tool_results(result("a"))))[0]
    assert body["messages"][::2] == [assistant_json(call_json("a")), assistant_json("(empty message)")]


MAYBE_WHITESPACE = "whitespace alone may be rejected; join it to other text"


def test_whitespace_is_a_warning_beside_the_models_other_blocks_and_as_a_results_string():
    assert Counter(
        lint(
            body(
                user_json("Hi"),
                assistant_json("\n"),
                assistant_json(call_json(), " "),
                user_json(result_block("a", "\n")),
            )
        )
    ) == Counter(
        [
            warning("text-whitespace", "messages[1].content[0]", MAYBE_WHITESPACE),
            warning("text-whitespace", "messages[2].content[1]", MAYBE_WHITESPACE),
            warning("text-whitespace", "messages[3].content[0].content", MAYBE_WHITESPACE),
        ]
    )


EMPTY_MESSAGE = "a message cannot be empty; drop it, or give it some text"
HAIKU, OPUS = "claude-haiku-4-5", "claude-opus-5"


def test_only_a_final_assistant_message_may_be_empty():
    assert Counter(
        lint(body(user_json(), assistant_json(), {"role": "user", "content": ""}, assistant_json(), model=HAIKU))
    ) == Counter([error("message-empty", f"messages[{index}]", EMPTY_MESSAGE) for index in (0, 1, 2)])


@pytest.mark.parametrize(
    "last",
    [
        user_json(),
        system_json(),
        {"role": "system"},
        system_json(output_config={}),
        user_json(output_config={"effort": "low"}),
    ],
)
def test_no_other_final_message_may_be_empty(last):
    assert lint(body(user_json("Hi"), last, model=OPUS)) == [error("message-empty", "messages[1]", EMPTY_MESSAGE)]
