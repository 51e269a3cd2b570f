"""The line that `trim` puts where it dropped messages."""

from tests.codec.history.support import GAP, exchange, faults, one, run
from tests.codec.history.test_trim import CODE, FROM_CODE, least, server
from tests.codec.laws.support import stored
from weft_codec import Message, OpaquePart, ToolCallPart, assistant, tool_results, trim, user
from weft_codec.strategies._basics import search_call


def test_an_order_is_not_left_without_word_that_it_may_be_done():
    chat = [
        user("Refund order 17 now."),
        assistant("Done, refunded."),
        user("Hours?"),
        assistant("9 to 5."),
        user("Bye"),
    ]
    assert least(chat) == [chat[0], GAP, *chat[-2:]]


def test_the_placeholder_counts_towards_the_budget():
    assert all(len(trim(run(20), max_tokens=budget, count=one)) <= budget for budget in range(4, 42))


def test_a_stored_line_is_known_again():
    window = run(0)
    for number in range(30):
        window = trim(stored([*window, *exchange(number)]), max_tokens=9, count=one)
    assert (window[:2], window.count(GAP), least(least(window))) == ([*run(0), GAP], 1, [*run(0), GAP, *exchange(29)])


def test_the_placeholder_is_not_taken_for_the_users_first_or_newest_message():
    messages = [GAP, *exchange(0), user("Old."), *exchange(1), user("New."), *exchange(2), GAP, *exchange(3)]
    assert least(messages) == [GAP, user("Old."), GAP, user("New."), GAP, *exchange(3)]


def test_gaps_that_only_system_messages_part_are_one():
    rule = Message("system", "Be brief.")
    assert least([*run(1), rule, *run(4)[3:]]) == [*run(0), GAP, rule, *exchange(3)]


def test_no_line_stands_between_a_reply_and_its_results():
    call, results = exchange(1)
    passing, mixed = Message("system", "Now.", extra={"clear_at": "next_user_message"}), user(*results.content, "Also.")
    assert least([*run(0), call, passing, mixed, *exchange(2)]) == [*run(0), call, mixed, GAP, *exchange(2)]


def test_no_line_stands_where_it_would_abandon_running_code():
    def step(name):
        call = ToolCallPart(name, "read", {}, extra=FROM_CODE.extra)
        return [assistant(call), tool_results(call.result("1"))]

    opening = [assistant(CODE, FROM_CODE), tool_results(FROM_CODE.result("1"))]
    done = [assistant(server("code_execution_tool_result", tool_use_id="srvtoolu_1", content={}), "Done."), user("So?")]
    for ending in (step("b"), done):
        assert least([*run(0), *opening, *step("a"), *ending]) == [*run(0), GAP, *opening, *ending]
    assert faults(least([*run(0), *opening, *step("a"), *done])) == set()


def test_a_servers_call_that_the_user_has_abandoned_does_not_move_the_placeholder():
    abandoned = [user("Search."), assistant(OpaquePart(search_call("srvtoolu_1"))), user("No, read.")]
    assert least([*abandoned, *exchange(0), *exchange(1)])[-3:] == [GAP, *exchange(1)]
