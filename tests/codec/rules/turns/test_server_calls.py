"""The calls that the server runs, and the calls that its code makes."""

import pytest

from tests.codec.bodies import body, error, server_call, server_result, thinking
from tests.codec.rules.support import (
    CODE_CALLER,
    FOUND,
    FROM_CODE,
    HI,
    HI_JSON,
    SEARCH,
    ask,
    assert_in_every_mode,
    assert_kept,
    assert_repaired,
    assistant_json,
    at,
    call,
    call_json,
    call_placeholder,
    found_orphan,
    opaque,
    orphan_placeholder,
    refused,
    repaired,
    replying,
    result,
    result_block,
    result_json,
    sends,
    sent,
    text,
    thought,
    thought_json,
    user_json,
)
from weft_codec import assistant, lint, tool_results, user


def abandoned(path):
    return "server-call-unpaired", path, "left out: the conversation moved on without its result"


def test_server_calls_without_a_result_are_left_out_once_the_user_speaks():
    other, mcp = {**SEARCH, "id": "srvtoolu_2"}, {"type": "mcp_tool_use", "id": "m", "name": "send_email"}
    assert_repaired(
        ask(HI, assistant(opaque(SEARCH), opaque(FOUND), opaque(other)), HI, assistant(opaque(mcp)), HI),
        auto=sends(
            HI_JSON,
            assistant_json(SEARCH, FOUND, call_placeholder()),
            HI_JSON,
            assistant_json(call_placeholder("send_email")),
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
        assistant_json(call_placeholder(), call_json("a")),
        user_json(result_json("a")),
        *later_json,
        notes=[abandoned(at(1, 0))],
    )
    assert_repaired(ask(*WAITING, *later), auto, off=sends(*WAITING_JSON, *later_json))


def test_an_earlier_server_result_answers_no_later_call():
    body, _, notes = sent(ask(HI, assistant(opaque(SEARCH), opaque(FOUND)), HI, assistant("So", opaque(SEARCH)), HI))
    assert (body["messages"][3], notes[-1][0]) == (assistant_json("So", call_placeholder()), "server-call-unpaired")


S1, S2, S3 = thought_json("s1"), thought_json("s2"), thought_json("s3")


@pytest.mark.parametrize(("rest", "kept"), [([thought("s2"), "a"], [thought_json("s2"), "a"]), ([], [])])
def test_the_placeholder_for_an_abandoned_server_call_parts_thinking_and_ends_the_turn(rest, kept):
    gone = "server-call-unpaired", at(1, 2), "left out: the conversation moved on without its result"
    request = ask(HI, assistant("x", thought("s1"), opaque(SEARCH), *rest), HI)
    assert sent(request) == sends(HI_JSON, assistant_json("x", S1, call_placeholder(), *kept), HI_JSON, notes=[gone])


DONE = user_json(result_block("a", [text("Done")]))


def test_another_vendors_server_id_is_renamed_wherever_it_stands():
    def history(id):
        from_code = call_json(caller={**CODE_CALLER, "tool_id": id})
        return body(
            HI_JSON, assistant_json(server_call(id), from_code), DONE, assistant_json(server_result(id), "So."), HI_JSON
        )

    sent = repaired(history("call-7"), "server-id-pattern")
    assert sent == history(sent["messages"][1]["content"][0]["id"])
    assert_kept({**history("call-7"), "model": "glm-5"})


FOUND_LINE = orphan_placeholder("web search tool result srvtoolu_s")


def test_a_server_result_needs_an_earlier_call_unless_the_server_holds_it():
    given = replying(thinking(), server_result(), thinking(), "So.")
    assert repaired(given, "server-result-orphan") == replying(thinking(), FOUND_LINE, thinking(), "So.")
    assert_kept({**given, "thread": {"type": "continue"}})


def test_a_client_call_moves_after_the_servers_call_and_result():
    given = body(
        HI_JSON, assistant_json(thinking(), call_json(), server_call()), assistant_json(server_result(), "So."), DONE
    )
    expected = body(
        HI_JSON, assistant_json(thinking(), server_call()), assistant_json(server_result(), call_json(), "So."), DONE
    )
    assert repaired(given, "tool-use-not-last") == expected
    assert_kept(body(HI_JSON, assistant_json(call_json(), server_call()), DONE))


def test_a_call_outlives_the_code_that_made_it():
    given = body(HI_JSON, assistant_json(server_call(), call_json(caller=CODE_CALLER)), DONE, HI_JSON)
    assert repaired(given, "server-call-unpaired", "caller-orphan") == body(
        HI_JSON, assistant_json(call_placeholder(), call_json()), DONE, HI_JSON
    )


def test_a_call_from_code_that_is_gone_keeps_no_other_server_call_waiting():
    later = call_json(id="toolu_2", caller={**CODE_CALLER, "tool_id": "srvtoolu_gone"})
    rest = DONE, assistant_json(later), user_json(result_block(tool_use_id="toolu_2", content=[text("Done")]))
    mended_body = repaired(
        body(HI_JSON, assistant_json(server_call(), call_json()), *rest), "server-call-unpaired", "caller-orphan"
    )
    assert mended_body == body(
        HI_JSON,
        assistant_json(call_placeholder(), call_json()),
        DONE,
        assistant_json(call_json(id="toolu_2")),
        rest[-1],
    )


def test_code_that_waits_for_a_result_needs_its_container():
    messages = HI_JSON, assistant_json(server_call(), call_json(caller=CODE_CALLER)), DONE
    assert "finish.container" in refused(body(*messages), "container-missing").detail
    assert_kept(body(*messages, container="container_1"))


def found_abandoned(path):
    return error("server-call-unpaired", path, "this call never got its result; drop it")


def test_server_calls_need_results_once_the_conversation_has_moved_on():
    first = assistant_json(
        server_call("srvtoolu_a"),
        server_call("srvtoolu_b"),
        server_result("srvtoolu_b"),
        server_call("c", type="mcp_tool_use"),
    )
    assert lint(
        body(
            first,
            user_json("Stop"),
            assistant_json(server_call("srvtoolu_d")),
            user_json("Stop"),
            assistant_json(server_call("srvtoolu_e")),
        )
    ) == [
        found_abandoned("messages[0].content[0]"),
        found_abandoned("messages[0].content[3]"),
        found_abandoned("messages[2].content[0]"),
    ]


def test_a_server_call_may_wait_while_its_code_calls_tools():
    waiting = assistant_json(server_call(), call_json("a")), user_json(result_block("a"))
    assert (
        lint(
            body(
                *waiting,
                assistant_json(call_json("b", caller=CODE_CALLER)),
                user_json(result_block("b")),
                container="c",
            )
        )
        == []
    )
    assert lint(
        body(*waiting, assistant_json(call_json("b", caller={"type": "direct"})), user_json(result_block("b")))
    ) == [found_abandoned("messages[0].content[0]")]
    assert lint(body(*waiting, user_json("Stop"))) == [found_abandoned("messages[0].content[0]")]


def test_a_server_call_that_code_made_does_not_move_the_conversation_on():
    assert lint(body(assistant_json(server_call(), server_call("srvtoolu_b", caller=CODE_CALLER)))) == []


def test_the_inside_of_a_servers_result_is_not_judged():
    assert (
        lint(
            body(user_json("Hi"), assistant_json(server_call(), server_result(content=[text("")])), user_json("Go on"))
        )
        == []
    )


def test_a_clients_result_does_not_answer_a_server_call():
    assert lint(body(assistant_json(server_call()), user_json(result_block("srvtoolu_s"), "Go on"))) == [
        found_orphan("messages[1].content[0]"),
        found_abandoned("messages[0].content[0]"),
    ]
