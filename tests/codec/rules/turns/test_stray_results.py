"""What a tool said reaches the model as its call's result, wherever it stood, from `encode` and from `repair`."""

import attrs
import pytest

from tests.codec.bodies import body, error
from tests.codec.rules.support import (
    HI,
    HI_JSON,
    OPUS_5,
    PNG,
    PNG_BLOCK,
    SONNET_4_6,
    ask,
    assistant_json,
    at,
    call,
    call_json,
    found_unanswered,
    messages_sent,
    opaque,
    orphan_placeholder,
    refusal,
    result,
    result_block,
    result_json,
    sent,
    system,
    texts,
    thought,
    thought_json,
    user_json,
)
from weft_codec import (
    EncodeError,
    FilePart,
    Message,
    ModelRequest,
    Options,
    Tool,
    ToolCallPart,
    UnsupportedError,
    assistant,
    decode_message,
    encode,
    lint,
    parse_request,
    repair,
    tool_results,
    user,
)

NO_RESULT = "No result was recorded for this tool call. It may have run, so check before you repeat it."
MOVED = user_json("(A tool result came here. It is shown with its call.)")
A, A_JSON = assistant(call("a")), assistant_json(call_json("a"))
SO, SO_JSON = assistant("So."), assistant_json("So.")


def unrepaired(*messages, model=SONNET_4_6, **keywords):
    return encode(ask(*messages, **keywords), Options(model, repair="off")).body


def blocks(messages):
    return [(message["role"], block) for message in messages for block in message["content"]]


def paid(content="PAID", is_error=False):
    return tool_results(result("a", content, is_error))


PAID = user_json(result_json("a", "PAID"))
CASES = {
    "after a later reply": ([A, HI, SO, paid()], [A_JSON, PAID, HI_JSON, SO_JSON, MOVED]),
    "before its call": ([paid(), A, HI], [MOVED, A_JSON, PAID, HI_JSON]),
    "inside the reply": ([HI, assistant(call("a"), result("a", "PAID"))], [HI_JSON, A_JSON, PAID]),
    "in a system message": ([A, system(result("a", "PAID")), HI], [A_JSON, PAID, HI_JSON]),
    "wrapped twice": ([A, paid([opaque(result_json("a", "PAID"))])], [A_JSON, PAID]),
    "beside another's result": (
        [
            *(assistant(call("a"), call("b")), tool_results(result("a"))),
            *(assistant(call("c")), tool_results(result("b", "B"), result("c", "C"))),
        ],
        [
            *(assistant_json(call_json("a"), call_json("b")), user_json(result_json("a"), result_json("b", "B"))),
            *(assistant_json(call_json("c")), user_json(result_json("c", "C"))),
        ],
    ),
    "after cancelled": (
        [A, paid("cancelled", True), paid(), paid()],
        [A_JSON, user_json(result_json("a", "cancelled", "PAID"))],
    ),
    "after cancelled and a reply": (
        [A, paid("cancelled", True), SO, user(result("a", ["PAID", FilePart("image/png", data=PNG)]), "Hi")],
        [A_JSON, user_json(result_json("a", "cancelled", "PAID", PNG_BLOCK)), SO_JSON, HI_JSON],
    ),
    "two errors": (
        [A, paid("1", True), paid("2", True)],
        [A_JSON, user_json(result_json("a", "1", "2", is_error=True))],
    ),
    "after a stored placeholder": ([A, paid(NO_RESULT, True), paid()], [A_JSON, PAID]),
    "after no output": ([A, paid([]), paid()], [A_JSON, PAID]),
    "a late repeat": ([A, paid(), SO, paid(), HI], [A_JSON, PAID, SO_JSON, HI_JSON]),
    "not for a call that has its own": (
        [paid("Old"), HI, A, paid()],
        [user_json(orphan_placeholder("tool result a")), HI_JSON, A_JSON, PAID],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_result_is_sent_with_its_call(name):
    messages, expected = CASES[name]
    assert blocks(sent(ask(*messages))[0]["messages"]) == blocks(expected)
    assert blocks(repair(unrepaired(*messages)).body["messages"]) == blocks(expected)


def answers(*messages):
    return [
        block["content"][0]["text"] for _, block in blocks(sent(ask(*messages))[0]["messages"]) if "content" in block
    ]


def test_calls_that_share_an_id_take_their_results_in_order():
    assert answers(A, HI, A, paid("1"), paid("2")) == ["1", "2"]
    assert answers(paid("1"), paid("2"), A, HI, A, HI) == ["1", "2"]


def test_a_result_stays_with_the_call_just_before_it():
    assert answers(A, HI, A, paid()) == [NO_RESULT, "PAID"]


def test_an_early_result_never_passes_a_call_that_has_its_own():
    assert answers(paid("Old"), A, paid(), A, HI) == ["PAID", NO_RESULT]


def test_an_early_result_does_not_answer_the_call_that_is_still_to_run():
    assert refusal(ask(HI, paid("Old"), A))[1] == "tool-use-unanswered"


def test_a_moved_result_has_one_note():
    assert sent(ask(A, HI, SO, paid()))[2] == [("tool-result-misplaced", at(3, 0), "moved to the turn after its call")]


def test_a_message_that_a_result_leaves_says_that_its_fields_go():
    notes = sent(ask(A, HI, SO, attrs.evolve(paid(), extra={"a": 1}), HI))[2]
    assert [rule for rule, *_ in notes] == ["tool-result-misplaced", "message-empty"]


def test_bare_output_answers_the_one_call_that_has_no_result():
    assert sent(ask(A, tool_results("PAID")))[0]["messages"] == [A_JSON, PAID]
    assert refusal(ask(assistant(call("a"), call("b")), tool_results("PAID")))[1:3] == ("tool-output-loose", at(1, 0))


@pytest.mark.parametrize(
    "messages",
    [[paid()], [HI, SO, paid()], [HI, SO, paid(), assistant()], [assistant(call("b")), paid()]],
    ids=["alone", "after a reply", "before an empty reply", "under a wrong id"],
)
def test_a_last_turn_of_only_orphans_is_refused(messages):
    assert refusal(ask(*messages))[:2] == (EncodeError, "tool-result-orphan")
    mended = repair(unrepaired(*messages)).body
    assert PAID in mended["messages"]
    assert "tool-result-orphan" in [finding.rule for finding in lint(mended)]


def test_an_earlier_turn_of_only_orphans_is_a_placeholder():
    assert sent(ask(paid(), SO, HI))[0]["messages"] == [
        user_json(orphan_placeholder("tool result a")),
        SO_JSON,
        HI_JSON,
    ]


BINDING = "claude-opus-5-5"


def signatures(body):
    return [block["signature"] for _, block in blocks(body["messages"]) if block["type"] == "thinking"]


@pytest.mark.parametrize(("model", "kept"), [(BINDING, ["1"]), (OPUS_5, ["1", "2"])])
def test_bound_thinking_after_a_moved_result_goes(model, kept):
    messages = HI, assistant(thought("1"), call("a")), HI, assistant(thought("2"), "So."), paid()
    assert signatures(sent(ask(*messages), model)[0]) == kept
    assert signatures(repair(unrepaired(*messages, model=model)).body) == kept


def test_thinking_that_was_made_after_the_move_stays():
    messages, encoded = [HI, A, HI], None
    for number, then in enumerate([paid(), HI, HI]):
        encoded = encode(ask(*messages), Options(BINDING), previous=encoded)
        reply = {"content": [thought_json(str(number)), *SO_JSON["content"]], "stop_reason": "end_turn"}
        messages += [decode_message(reply, encoded).message, then]
    assert signatures(encode(ask(*messages), Options(BINDING), previous=encoded).body) == ["1", "2"]


@pytest.mark.parametrize("kind", ["tool_addition", "tool_removal"])
@pytest.mark.parametrize(("model", "before"), [(SONNET_4_6, [HI]), (OPUS_5, [HI, SO])], ids=["no role", "no place"])
def test_a_change_of_tools_that_cannot_be_sent_is_refused(kind, model, before):
    change = system(opaque({"type": kind, "tool": {"type": "tool_reference", "name": "rm"}}))
    assert refusal(ask(*before, change, tools=[Tool("rm")]), model)[0] is UnsupportedError
    body = unrepaired(*before, change, tools=[Tool("rm")], model=model)
    assert repair(body).body == body


SCHEMA = {"type": "object", "properties": {"q": {"type": "string"}}}


@pytest.mark.parametrize("key", ["inputSchema", "parameters"])
def test_a_schema_under_another_librarys_key_is_the_tools_schema(key):
    body = {**unrepaired(HI), "tools": [{"name": "look", "title": "Look", key: SCHEMA, "outputSchema": SCHEMA}]}
    for mended in (repair(body), encode(*parse_request(body))):
        assert mended.body["tools"] == [{"name": "look", "input_schema": SCHEMA}]


def test_a_schema_under_an_unknown_key_never_gets_an_empty_one_beside_it():
    body = {**unrepaired(HI), "tools": [{"name": "look", "args": SCHEMA}]}
    assert repair(body).body == body
    assert refusal(parse_request(body)[0])[1:3] == ("foreign-key", "tools[0].args")


PAY, WEATHER = ToolCallPart("call_0", "pay", {}), ToolCallPart("call_0", "weather", {})


def test_a_result_that_was_stored_twice_does_not_answer_an_older_call():
    twice = tool_results(WEATHER.result("Sunny."), WEATHER.result("Sunny."))
    _, _, paid, *_, weather = messages_sent(user("Pay."), assistant(PAY), user("No, wait."), assistant(WEATHER), twice)
    assert "No result was recorded" in texts(paid["content"][0])[0]
    assert list(map(texts, weather["content"])) == [["Sunny."]]


@pytest.mark.parametrize("mode", ["encode", "repair"])
def test_a_result_that_a_system_message_holds_twice_is_sent_once(mode):
    twice = Message("system", [PAY.result("PAID")] * 2)
    request = ModelRequest([user("Pay."), assistant(PAY), user("Well?"), assistant("Soon."), twice, user("Now?")])
    if mode == "encode":
        body = encode(request, Options("claude-opus-5")).body
    else:
        given = encode(request, Options("claude-opus-5", repair="off")).body
        assert lint(given) != []
        body = repair(given).body
    assert (str(body).count("PAID"), lint(body)) == (1, [])


def test_in_a_continued_thread_only_a_result_whose_call_is_at_hand_is_moved():
    earlier, call = ToolCallPart("toolu_1", "look", {}), ToolCallPart("toolu_2", "look", {})
    messages = [tool_results(earlier.result("One.")), assistant(call), user("Well?"), assistant("Soon.")]
    options = Options("claude-opus-5", extra_body={"thread": {"type": "continue", "previous_message_id": "msg_1"}})
    encoded = encode(ModelRequest([*messages, tool_results(call.result("Two.")), user("Now?")]), options)
    firsts = [message["content"][0] for message in encoded.body["messages"]]
    sent = [block.get("text") or block.get("tool_use_id") or block["type"] for block in firsts]
    assert sent == ["toolu_1", "tool_use", "toolu_2", "Well?", "Soon.", "Now?"]
    assert [note.rule for note in encoded.notes] == ["tool-result-misplaced"]


def late(path):
    return error("tool-result-orphan", path, "its call is in an earlier turn; move the result to just after that turn")


def test_a_result_that_comes_a_turn_late_answers_nothing():
    assert lint(
        body(assistant_json(call_json()), user_json("Wait"), assistant_json("Yes?"), user_json(result_block()))
    ) == [
        found_unanswered("messages[0].content[0]"),
        late("messages[3].content[0]"),
    ]
