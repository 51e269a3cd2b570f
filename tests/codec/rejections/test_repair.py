"""`repair` changes as little as it can."""

import math
from types import MappingProxyType

import pytest

from tests.codec.bodies import (
    ADAPTIVE,
    BUDGET,
    FIVE_MINUTES,
    MARKER,
    NEW,
    OLD,
    ONE_HOUR,
    answered,
    assistant,
    body,
    by_url,
    call,
    image,
    result,
    system,
    text,
    thinking,
    tool,
    user,
)
from tests.codec.rules.support import UNRECORDED
from weft_codec import EncodeError, LoadError, decode_message, lint, repair

HI = {"role": "user", "content": "Hi"}
NO_RESULT = result(
    "a",
    [text(UNRECORDED)],
    is_error=True,
)


def mended(given, **keywords):
    encoded = repair(given, **keywords)
    return encoded.body, [note.rule for note in encoded.notes]


def test_all_but_the_fault_keeps_its_spelling():
    rest = {"stream": True, "system": "Be brief.", "tools": [tool(description="")], "top_k": None, "stop_sequences": []}
    given = body(HI, assistant(call(), text("", citations=None)), user(result(is_error=False)), **rest)
    fixed, rules = mended(given)
    assert (fixed, rules) == (body(HI, assistant(call()), user(result(is_error=False)), **rest), ["text-empty"])
    assert list(fixed) == list(given)


def test_a_warning_is_left_alone():
    given = body(HI, assistant(" ", call()), user(result("a", "")), assistant(call()), user(result("a", " ")))
    assert (len(lint(given)), mended(given)) == (4, (given, []))


@pytest.mark.parametrize(
    ("messages", "expected", "rules"),
    [
        ([assistant(call()), HI], [assistant(call()), user(NO_RESULT, "Hi")], ["tool-use-unanswered"]),
        (
            [assistant(call()), user("Hi", result())],
            [assistant(call()), user(result(), "Hi")],
            ["tool-result-not-first"],
        ),
        ([user(text(None), "Hi")], [user("Hi")], ["request-shape"]),
        ([{"role": "user", "content": None}], [user("(empty message)")], ["message-empty"]),
        ([HI, {"role": "assistant", "content": None}, HI], [HI, HI], ["message-empty"]),
        ([HI, assistant()], [HI], ["message-empty"]),
        ([{**HI, "content": "Cut \ud83d"}], [{**HI, "content": "Cut \ufffd"}], ["lone-surrogate"]),
        (
            [HI, assistant({"type": "thinking", "signature": "s"}, "A"), HI],
            [HI, assistant(thinking(thinking="", signature="s"), "A"), HI],
            ["thinking-key-missing"],
        ),
        (answered(text("")), answered(text("(empty tool output)")), ["text-empty", "tool-result-empty"]),
        ([HI, assistant("A", thinking(), ""), HI], [HI, assistant("A"), HI], ["text-empty", "thinking-last-block"]),
    ],
)
def test_an_error_is_repaired_with_what_that_brings_on(messages, expected, rules):
    assert mended(body(*messages)) == (body(*expected), rules)


@pytest.mark.parametrize(
    ("content", "texts"),
    [({"a": "é"}, ['{"a":"é"}']), (7, ["7"]), (["a", "b"], ['["a","b"]']), ([text("a"), "b", 1], "ab1")],
)
def test_a_result_that_is_other_json_becomes_its_text(content, texts):
    assert mended(body(user("Hi"), assistant(call()), user(result("a", content))))[0] == body(
        *answered(*map(text, texts))
    )


@pytest.mark.parametrize(
    ("given", "sent"), [('{"a": 1}', {"a": 1}), (None, {}), ('{"a": NaN}', {"value": '{"a": NaN}'})]
)
def test_arguments_become_an_object(given, sent):
    assert mended(body(assistant(call(input=given)), user(result())))[0]["messages"][0] == assistant(call(input=sent))


def test_a_final_reply_loses_all_its_trailing_whitespace():
    assert mended(body(HI, assistant("So "), assistant(" "), model="claude-haiku-4-5"))[0]["messages"] == [
        HI,
        assistant("So"),
    ]


def test_a_leading_system_message_joins_the_prompt():
    assert mended(body(system("B"), HI, system="A"))[0] == body(HI, system=[text("A"), text("B")])
    assert mended(body(HI, system=" "))[0] == body(HI)


def test_a_marker_moves_or_goes_and_the_others_stay():
    marked = text("A", cache_control=MARKER)
    assert mended(body(HI, user(text("", cache_control=MARKER))))[0]["messages"][0] == user(
        text("Hi", cache_control=MARKER)
    )
    assert mended(body(user(*[marked] * 5)))[0] == body(user("A", *[marked] * 4))
    assert mended(body(user(marked, "B"), cache_control=ONE_HOUR))[0]["cache_control"] == FIVE_MINUTES


def test_what_cannot_be_repaired_stays():
    given = body(
        HI,
        assistant(call()),
        {"role": "tool"},
        temperature=math.inf,
        tools=[{"input_schema": 1}, tool(input_schema="x")],
    )
    given["messages"][1] = assistant("A")
    assert mended({**given, "temperature": 7}) == ({**given, "temperature": 7}, [])


def test_the_messages_of_a_continued_thread_are_left_alone():
    given = body(user(result("x"), ""), thread={"type": "continue"}, max_tokens=10**6)
    assert mended(given) == ({**given, "max_tokens": 128_000}, ["max-tokens-ceiling"])


def test_a_body_for_counting_gets_no_max_tokens():
    given = body(model="claude-haiku-4-5", max_tokens=None, thinking=ADAPTIVE)
    assert mended(given)[0] == {**given, "thinking": {**BUDGET, "budget_tokens": 2048}}


def test_thinking_is_left_alone_for_a_model_that_is_not_claude():
    given = body(HI, assistant(thinking(signature=""), "A"), HI, model="deepseek-v4-pro")
    assert (lint(given), mended(given)) == ([], (given, []))
    assert mended({**given, "model": "claude-next"})[1] == ["thinking-signature-invalid"]


def test_the_headers_are_those_to_add():
    given = body(temperature=0.5, context_management={"edits": [{"type": "compact_20260112"}]})
    assert repair(given, headers={"x-api-key": "k"}).headers == {"anthropic-beta": "compact-2026-01-12", **OLD}
    assert repair(given, headers={"Anthropic-Beta": "a", **OLD}).headers == {"anthropic-beta": "a,compact-2026-01-12"}
    assert repair(given, headers={"anthropic-beta": "compact-2026-01-12"}, platform="vertex").headers == {}
    assert mended(given, headers=NEW)[1] == ["sampling-removed"]


def test_the_platform_can_be_named():
    given = body(*answered(image(by_url())))
    assert (lint(given), [finding.rule for finding in lint(given, platform="vertex")]) == ([], ["media-url"])
    assert mended(given, platform="bedrock")[0] == body(*answered(text("(file left out: image by url)")))
    with pytest.raises(EncodeError, match="platform: must be one of"):
        lint(given, platform="aws")


def test_the_decoder_undoes_a_renaming():
    encoded = repair(body(tools=[tool("files.read")], tool_choice={"type": "tool", "name": "files.read"}))
    reply = {"content": [call(name=encoded.body["tool_choice"]["name"])], "stop_reason": "tool_use"}
    assert "." not in encoded.body["tools"][0]["name"]
    assert decode_message(reply, encoded).tool_calls[0].name == "files.read"


def test_any_mapping_will_do_but_only_a_request():
    assert repair(MappingProxyType({**body(), "messages": (HI,)})).body == body(HI)
    with pytest.raises(LoadError, match="messages: a request needs a list"):
        repair({"model": "m"})


@pytest.mark.parametrize("value", ["2023-06-01", ["2023-06-01"], ("2023-06-01",)])
def test_a_header_may_be_a_list_of_its_values(value):
    body = {
        "model": "claude-sonnet-4-6",
        "max_tokens": 9,
        "temperature": 0.5,
        "messages": [{"role": "user", "content": "Hi"}],
    }
    headers = {"Anthropic-Version": value}
    assert (len(lint(body)), lint(body, headers=headers), repair(body, headers=headers).headers) == (1, [], {})
