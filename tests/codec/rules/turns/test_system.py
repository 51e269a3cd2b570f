"""System messages in the transcript, on models with the role and without."""

import pytest

from tests.codec.bodies import (
    NEW,
    body,
    document,
    error,
    image,
    redacted,
    search_result,
    server_call,
    server_result,
    thinking,
    warning,
)
from tests.codec.rules.support import (
    FOUND,
    HI,
    HI_JSON,
    OPUS_5,
    PDF_BLOCK,
    PNG_BLOCK,
    SEARCH,
    SONNET_4_6,
    ask,
    assert_in_every_mode,
    assert_refused,
    assert_repaired,
    assistant_json,
    at,
    blank,
    blocks,
    call_json,
    filled,
    opaque,
    out_of_place,
    result_block,
    result_json,
    sends,
    sent,
    skipped,
    system,
    system_json,
    text,
    thought_json,
    user_json,
)
from weft_codec import EncodeError, assistant, lint, repair, user

RULE = system("Rule.")
RULE_JSON = system_json("Rule.")


@pytest.mark.parametrize(("model", "rule"), [(SONNET_4_6, "system-role-unsupported"), (OPUS_5, "system-role-position")])
def test_leading_system_messages_join_the_system_prompt(model, rule):
    notes = [(rule, at(index), "a leading system message was added to the system prompt") for index in (0, 1)]
    dropped = blank("system-blank", at(1, 0))
    assert_repaired(
        ask(RULE, system(" ", "Two."), HI, system="First."),
        sends(system=blocks("First.", "Rule.", "Two."), notes=[*notes, dropped]),
        sends(RULE_JSON, system_json("Two."), HI_JSON, system=blocks("First."), notes=[dropped]),
        model,
    )


LOW = {"output_config": {"effort": "low"}}
LOW_BETA = {"anthropic-beta": "mid-conversation-output-config-2026-07-01"}


def slid(message):
    return "system-role-position", at(message), "moved after the user messages that follow it"


def test_a_leading_system_message_with_settings_or_other_blocks_is_not_hoisted():
    assert sent(ask(system("Rule.", **LOW), HI), OPUS_5) == sends(
        HI_JSON, system_json("Rule.", **LOW), headers=LOW_BETA, notes=[slid(0)]
    )
    request = ask(system("Rule.", opaque({"type": "new"})), RULE, HI)
    assert sent(request, OPUS_5) == sends(
        HI_JSON, system_json("Rule.", {"type": "new"}), RULE_JSON, notes=[slid(0), slid(1)]
    )


MARKED = user_json("<system>\nRule.\n</system>")
REPLY = assistant("a")
REPLY_JSON = assistant_json("a")
AS_TEXT = "a system message was sent as marked user text"


def test_without_the_role_a_later_system_message_is_marked_user_text_in_place():
    both = user_json("<system>\nOne.\n</system>", "<system>\nTwo.\n</system>")
    assert_repaired(
        ask(HI, RULE, REPLY, system("One.", "Two."), HI),
        auto=sends(
            HI_JSON,
            MARKED,
            REPLY_JSON,
            both,
            HI_JSON,
            notes=[("system-role-unsupported", at(index), AS_TEXT) for index in (1, 3)],
        ),
        off=sends(HI_JSON, RULE_JSON, REPLY_JSON, system_json("One.", "Two."), HI_JSON),
    )


def test_marked_user_text_loses_the_settings():
    note = "system-role-unsupported", at(1), f"{AS_TEXT}, without its settings"
    assert sent(ask(HI, system("Rule.", **LOW))) == sends(HI_JSON, MARKED, notes=[note])


def test_without_the_role_a_system_message_with_no_text_is_not_sent():
    note = "system-role-unsupported", at(1), "a system message without text was left out"
    assert sent(ask(HI, system(**LOW))) == sends(notes=[note, skipped(1)])


@pytest.mark.parametrize("model", [SONNET_4_6, OPUS_5])
def test_a_blank_system_message_is_skipped(model):
    request = ask(HI, system(""), HI, system(clear_at="next_user_message"))
    assert_in_every_mode(
        request, sends(HI_JSON, HI_JSON, notes=[blank("system-blank", at(1, 0)), skipped(1), skipped(3)]), model
    )


def test_a_group_of_system_messages_is_native_after_a_user_turn():
    expected = sends(HI_JSON, RULE_JSON, RULE_JSON, REPLY_JSON, HI_JSON, RULE_JSON)
    assert_in_every_mode(ask(HI, RULE, RULE, REPLY, HI, RULE), expected, OPUS_5)


def test_a_system_message_is_native_after_a_servers_result():
    request = ask(HI, assistant("a", opaque(SEARCH), opaque(FOUND)), RULE)
    assert_in_every_mode(request, sends(HI_JSON, assistant_json("a", SEARCH, FOUND), RULE_JSON), OPUS_5)


def test_system_messages_slide_past_the_user_messages_that_follow():
    one, two, three = (system_json(words) for words in "123")
    assert_repaired(
        ask(HI, system("1"), user("b"), system("2"), user("c"), system("3"), REPLY, RULE, HI),
        sends(
            HI_JSON,
            user_json("b"),
            user_json("c"),
            one,
            two,
            three,
            REPLY_JSON,
            HI_JSON,
            RULE_JSON,
            notes=[slid(1), slid(3), slid(7)],
        ),
        sends(HI_JSON, one, user_json("b"), two, user_json("c"), three, REPLY_JSON, RULE_JSON, HI_JSON),
        OPUS_5,
    )


def test_with_no_user_turn_to_follow_a_system_message_is_marked_user_text():
    searched = assistant_json(SEARCH, FOUND, "a")
    notes = [("system-role-position", at(index), AS_TEXT) for index in (2, 4)]
    assert_repaired(
        ask(HI, assistant(opaque(SEARCH), opaque(FOUND), "a"), RULE, REPLY, RULE),
        sends(HI_JSON, searched, MARKED, REPLY_JSON, MARKED, notes=notes),
        sends(HI_JSON, searched, RULE_JSON, REPLY_JSON, RULE_JSON),
        OPUS_5,
    )


def test_an_empty_turn_between_a_system_message_and_a_user_travels_as_a_placeholder():
    assert_repaired(
        ask(HI, HI, RULE, assistant(), assistant(), HI),
        sends(HI_JSON, HI_JSON, RULE_JSON, assistant_json("(empty message)"), HI_JSON, notes=[filled(3), skipped(4)]),
        sends(HI_JSON, HI_JSON, RULE_JSON, HI_JSON, notes=[skipped(3), skipped(4)]),
        OPUS_5,
    )


def test_the_placeholder_keeps_the_note_of_the_move_that_called_for_it():
    notes = sent(ask(HI, RULE, HI, assistant(), HI), OPUS_5)[2]
    assert [note[:2] for note in notes] == [("system-role-position", at(1)), ("message-empty", at(3))]


def test_the_placeholder_is_the_last_of_several_empty_turns():
    notes = [filled(4), skipped(2), skipped(3)]
    expected = sends(HI_JSON, RULE_JSON, assistant_json("(empty message)"), HI_JSON, notes=notes)
    assert sent(ask(HI, RULE, assistant(), system(), assistant(), HI), OPUS_5) == expected


@pytest.mark.parametrize(
    ("later", "later_json", "empty"),
    [
        ([assistant()], [], [2]),
        ([REPLY, HI, assistant(), HI], [REPLY_JSON, HI_JSON, HI_JSON], [4]),
        ([REPLY, system(), assistant(), HI], [REPLY_JSON, HI_JSON], [3, 4]),
    ],
)
def test_any_other_empty_turn_after_a_system_message_is_skipped(later, later_json, empty):
    assert_in_every_mode(
        ask(HI, RULE, *later), sends(HI_JSON, RULE_JSON, *later_json, notes=map(skipped, empty)), OPUS_5
    )


@pytest.mark.parametrize("model", [SONNET_4_6, OPUS_5])
@pytest.mark.parametrize("block", [PNG_BLOCK, PDF_BLOCK, thought_json("s"), call_json("a"), result_json("a")])
def test_a_system_message_with_a_file_thinking_or_a_tool_block_is_refused(block, model):
    detail = f"a system message cannot hold a {block['type']} block; move it to a message of another role"
    error = EncodeError, "system-role-content", at(0, 1), detail
    assert_refused(ask(system("Rule.", opaque(block)), HI), error, sends(system_json("Rule.", block), HI_JSON), model)


def test_a_system_message_that_becomes_a_users_loses_its_citations():
    cited = {"role": "system", "content": [{"type": "text", "text": "A", "citations": [{"type": "char_location"}]}]}
    given = body(HI_JSON, cited, model="claude-haiku-4-5")
    assert repair(given, headers=NEW).body["messages"][-1] == user_json(text("<system>\nA\n</system>"))


LOW_EFFORT = system_json(output_config={"effort": "low"})


NO_SYSTEM_ROLE = "this model has no system role; use the system prompt"


def test_a_model_without_the_system_role_rejects_each_such_message_wherever_it_is():
    assert lint(body(system_json("A"), system_json("B"), user_json("Hi"), LOW_EFFORT)) == [
        error("system-role-unsupported", f"messages[{index}]", NO_SYSTEM_ROLE) for index in (0, 1, 3)
    ]


POSITION = "a system message must follow a user turn, not precede one"


def test_where_the_role_is_in_doubt_its_position_is_still_an_error():
    assert lint(body(system_json("A"), user_json("Hi"), model="claude-sonnet-5")) == [
        warning("system-role-unsupported", "messages[0]", NO_SYSTEM_ROLE),
        error("system-role-position", "messages[0]", POSITION),
    ]


HAIKU, OPUS = "claude-haiku-4-5", "claude-opus-5"


@pytest.mark.parametrize(
    ("messages", "misplaced"),
    [
        ([user_json("A"), system_json("B")], []),
        ([user_json("A"), system_json("B"), system_json("C"), assistant_json("D"), user_json("E")], []),
        ([user_json("A"), assistant_json(server_call(), server_result()), system_json("B")], []),
        ([system_json("A")], [0]),
        ([system_json("A"), assistant_json("B"), user_json("C")], [0]),
        (
            [user_json("A"), system_json("B"), user_json("C"), system_json("D"), system_json("E"), user_json("F")],
            [1, 4],
        ),
        ([user_json("A"), assistant_json(server_call(), server_result(), "B"), system_json("C")], [2]),
        ([user_json("A"), assistant_json(server_call(), server_result()), system_json("B"), user_json("C")], [2]),
        ([user_json("A"), assistant_json("B"), system_json("C", output_config={"effort": "low"}), user_json("D")], [2]),
    ],
)
def test_system_messages_follow_a_user_or_a_servers_result_and_precede_no_user(messages, misplaced):
    expected = [error("system-role-position", f"messages[{index}]", POSITION) for index in misplaced]
    assert lint(body(*messages, model=OPUS)) == expected


MEDIA = [image(), document(), search_result()]
MODELS_OWN = [thinking(), redacted(), call_json(), server_call(), server_call(type="mcp_tool_use")]


def test_a_system_message_holds_only_text_and_opaque_blocks():
    blocks = [*MEDIA, *MODELS_OWN, result_block()]
    findings = lint(body(user_json("Hi"), system_json(*blocks, "A", {"type": "tool_addition"}), model=OPUS))
    assert findings == out_of_place("system-role-content", "messages[1]", blocks, "system")


@pytest.mark.parametrize("kind", ["compaction", "fallback", "mcp_tool_listing", "web_search_tool_result"])
def test_a_system_message_holds_nothing_that_the_server_wrote(kind):
    findings = lint(body(user_json("Hi"), system_json({"type": kind, "content": "A"}), model=OPUS))
    assert out_of_place("system-role-content", "messages[1]", [{"type": kind}], "system")[0] in findings
