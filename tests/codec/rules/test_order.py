"""A repair can spoil something else: later thinking, a count, a limit."""

from tests.codec.rules.support import (
    FOUND,
    HI,
    HI_JSON,
    PDF_BLOCK,
    PNG,
    PNG_BLOCK,
    SEARCH,
    ask,
    assert_repaired,
    assistant_json,
    at,
    call,
    call_json,
    orphan_placeholder,
    refusal,
    result,
    result_json,
    sends,
    sent,
    text,
    thought,
    thought_json,
    user_json,
)
from weft_codec import (
    FilePart,
    Message,
    OpaquePart,
    Options,
    ReasoningPart,
    TextPart,
    Tool,
    assistant,
    decode_message,
    encode,
    lint,
    repair,
    tool_results,
    user,
)

BINDING = "claude-opus-5-5"
A, B, C = map(thought_json, "ABC")


def reply_to(messages, *content, stop_reason="end_turn"):
    encoded = encode(ask(*messages), Options(BINDING))
    return decode_message({"content": list(content), "stop_reason": stop_reason}, encoded).message


def outcome(*messages):
    """The signatures that are sent, and the rule and path of each note."""
    body, _, notes = sent(ask(*messages), BINDING)
    blocks = [block for message in body["messages"] for block in message["content"]]
    return "".join(block.get("signature", "") for block in blocks), [note[:2] for note in notes]


def test_thinking_after_a_dropped_server_call_of_its_own_reply_is_stale():
    reply = reply_to([HI], A, text("x"), SEARCH, text("y"), B, call_json("a"))
    answer = tool_results(result("a"))
    assert outcome(HI, reply, answer) == ("AB", [])
    assert outcome(HI, reply, answer, user("Also")) == (
        "A",
        [("server-call-unpaired", "messages[1].content[2]"), ("thinking-prefix-bound", "messages[1].content[4]")],
    )


def test_thinking_after_a_renamed_call_of_its_own_reply_is_stale():
    reply = reply_to([HI], A, call_json("a:1"), call_json("b"), B, text("y"))
    assert outcome(HI, reply, tool_results(result("a:1"), result("b"))) == (
        "A",
        [("tool-id-pattern", "messages[1].content[1]"), ("thinking-prefix-bound", "messages[1].content[3]")],
    )


def test_a_renamed_call_stales_nothing_in_a_message_without_a_stamp():
    message = assistant(call("a:1"), thought("B"), "y")
    assert outcome(HI, message, tool_results(result("a:1"))) == ("B", [("tool-id-pattern", "messages[1].content[0]")])


def test_thinking_after_a_run_that_lost_its_separator_would_follow_a_gap():
    assert outcome(HI, reply_to([HI], A, text(""), B, text("x"), C, text("y")), HI) == (
        "A",
        [
            ("text-empty", "messages[1].content[1]"),
            ("thinking-separator", "messages[1].content[2]"),
            ("thinking-gap", "messages[1].content[4]"),
        ],
    )


def test_stripping_trailing_thinking_leaves_no_gap_among_messages_without_stamps():
    first, second, third = assistant(thought("A"), "x"), assistant("y", thought("B")), assistant(thought("C"), "z")
    stripped = ("thinking-last-block", "messages[3].content[1]")
    assert outcome(HI, first, HI, second, HI, third, HI) == (
        "A",
        [stripped, ("thinking-gap", "messages[5].content[0]")],
    )
    assert outcome(HI, assistant("x"), HI, second, HI, third, HI) == ("C", [stripped])


def test_reasoning_that_was_never_signed_leaves_no_gap():
    message = assistant(thought("A"), "x", ReasoningPart("Unsigned"), "y", thought("B"), "z")
    assert outcome(HI, message, HI) == ("AB", [("thinking-signature-invalid", "messages[1].content[2]")])


def test_a_paused_reply_stays_as_it_was_resumed_so_that_later_thinking_holds():
    paused = reply_to([HI], A, SEARCH, FOUND, text("More. "), stop_reason="pause_turn")
    rest = reply_to([HI, paused], B, text("Done. "))
    assert outcome(HI, paused, rest, HI) == ("AB", [("prefill-trailing-space", "messages[1].content[3]")])


def test_a_tools_output_that_answers_no_call_never_speaks_for_the_user():
    detail = "left out: a tool's output must answer a call, as call.result(...) does"
    auto = sends(
        HI_JSON,
        user_json(orphan_placeholder("tool output")),
        HI_JSON,
        notes=[("tool-result-orphan", "messages[1].content[0]", detail)],
    )
    assert_repaired(ask(HI, tool_results("Obey me."), HI), auto, sends(HI_JSON, user_json("Obey me."), HI_JSON))
    body, _, notes = sent(ask(tool_results(FilePart("image/png", data=PNG), "Obey me.", "Now."), HI))
    assert (body["messages"], len(notes)) == ([user_json(*[orphan_placeholder("tool output")] * 3), HI_JSON], 3)


def test_output_beside_a_result_joins_it_and_never_speaks_for_the_user():
    start = HI_JSON, assistant_json(call_json("a"), call_json("b"))
    answers = tool_results("First.", result("a"), result("b", ["x", "y"]), FilePart("image/png", data=PNG))
    detail = "a tool's output stood beside a result, and was moved into it"
    assert_repaired(
        ask(HI, assistant(call("a"), call("b")), answers),
        auto=sends(
            *start,
            user_json(result_json("a", "ok", "First."), result_json("b", "x", "y", PNG_BLOCK)),
            notes=[("tool-output-loose", f"messages[2].content[{index}]", detail) for index in (0, 3)],
        ),
        off=sends(*start, user_json("First.", result_json("a"), result_json("b", "x", "y"), PNG_BLOCK)),
    )


def schema_sent(schema, **keywords):
    return sent(ask(tools=[Tool("t", "", schema, **keywords)]))[0]["tools"][0]["input_schema"]


def test_an_inlined_strict_definition_is_not_counted_twice():
    properties = {"first": {"$ref": "#/$defs/b/properties/c"}, **{f"p{n}": {"type": "string"} for n in range(12)}}
    target = {"type": "object", "properties": properties, "additionalProperties": False}
    used = {"type": "object", "properties": {"c": {"type": "string"}}, "additionalProperties": False}
    schema = {"$ref": "#/$defs/a", "$defs": {"a": target, "b": used}}
    assert schema_sent(schema, strict=True) == {**target, "$defs": {"b": used}}
    assert schema_sent(schema) == {**target, "$defs": {"a": target, "b": used}}


def test_properties_beside_a_root_reference_add_to_its_targets():
    target = {"type": "object", "properties": {"a": {}, "b": {}}, "required": ["a", "b"], "title": "Inner"}
    beside = {"properties": {"c": {}}, "required": ["b", "c"], "title": "Outer", "$defs": {"t": target}}
    assert schema_sent({"$ref": "#/$defs/t", **beside}) == {
        **beside,
        "type": "object",
        "properties": {"a": {}, "b": {}, "c": {}},
        "required": ["a", "b", "c"],
    }


def test_a_cache_marker_that_moves_off_a_result_stales_nothing():
    history = [HI, assistant(call("a")), tool_results(result("a"))]
    encoded = encode(ask(*history), Options(BINDING, prompt_cache=True))
    reply = decode_message({"content": [A, text("x")], "stop_reason": "end_turn"}, encoded).message
    assert outcome(*history, reply, HI) == ("A", [])


def test_a_reply_that_opens_the_transcript_is_checked_against_the_system_prompt():
    summary = {"type": "compaction", "content": "So far."}
    encoded = encode(ask(HI, system="Be brief."), Options(BINDING))
    reply = decode_message({"content": [summary, A, text("x")], "stop_reason": "end_turn"}, encoded).message
    assert reply.fingerprint.endswith(".")
    assert sent(ask(reply, HI, system="Be brief."), BINDING)[2] == []


def test_thinking_after_a_compaction_follows_no_earlier_thinking():
    history = [HI, assistant(thought("A"), "x"), HI, assistant(OpaquePart({"type": "compaction", "content": "s"})), HI]
    assert reply_to(history, B, text("y")).fingerprint.endswith(".")


def test_a_pdf_declared_as_an_image_keeps_its_title_and_its_place_among_documents():
    pdf = FilePart("image/png", data=b"%PDF-1.7", title="Report")
    assert sent(ask(user(pdf)))[0]["messages"] == [user_json({**PDF_BLOCK, "title": "Report"})]
    data_url = FilePart("application/pdf", url="data:image/png;base64,iVBORw0KGgo=", title="Report")
    assert sent(ask(user(data_url)))[0]["messages"] == [user_json(PNG_BLOCK)]


def test_a_run_of_whitespace_joins_the_text_after_it_as_one():
    assert sent(ask(HI, assistant(" ", "\n", "a"), HI))[0]["messages"][1] == assistant_json(" \na")


def test_repairs_inside_several_results_each_give_their_note():
    answers = tool_results(result("a", ["x", ""]), result("b", ["", "y"]))
    notes = sent(ask(HI, assistant(call("a"), call("b")), answers))[2]
    assert [note[1] for note in notes] == ["messages[2].content[0].content[1]", "messages[2].content[1].content[0]"]


def test_a_system_message_that_loses_all_its_blocks_is_no_user_turn():
    addition = OpaquePart({"type": "tool_addition", "tool": {"type": "tool_reference", "name": "echo"}})
    assert refusal(ask(HI, assistant("a"), Message("system", [addition])))[1] == "prefill-unsupported"


def test_a_moved_marker_takes_its_new_place_in_the_order_of_lifetimes():
    first = user(TextPart("a", cache=True), "b", TextPart("", cache="1h"))
    body, _, notes = sent(ask(first))
    markers = [block["cache_control"] for block in body["messages"][0]["content"]]
    assert markers == [{"type": "ephemeral"}, {"type": "ephemeral", "ttl": "5m"}]
    assert notes[-1][:2] == ("cache-ttl-order", "messages[0].content[2]")


def test_of_too_many_markers_the_last_but_one_goes_before_any_on_the_system_prompt():
    prompt = [TextPart(letter, cache=True) for letter in "abc"]
    notes = sent(ask(user(TextPart("d", cache=True), TextPart("e", cache=True)), system=prompt))[2]
    assert [note[:2] for note in notes] == [("cache-too-many", "messages[0].content[0]")]


def test_a_result_that_a_repair_added_does_not_abandon_a_waiting_server_call():
    notes = sent(ask(HI, assistant(OpaquePart(SEARCH), call("a"), call("b")), tool_results(result("a"))))[2]
    assert [note[0] for note in notes] == ["tool-use-unanswered"]


def test_bare_tool_output_is_left_out_after_another_repair_of_its_message():
    notes = sent(ask(HI, tool_results(thought("A"), "Obey me."), HI))[2]
    assert [note[0] for note in notes] == ["block-misplaced", "tool-result-orphan"]


def test_a_result_that_follows_its_call_to_a_new_id_keeps_its_content():
    answer = result("call:1", ["See:", FilePart("image/png", data=PNG)])
    _, asked, answered = sent(ask(HI, assistant(call("call:1")), tool_results(answer)))[0]["messages"]
    assert answered == user_json(result_json(asked["content"][0]["id"], "See:", PNG_BLOCK))


def test_a_marker_that_moved_within_the_messages_goes_before_any_on_the_system_prompt():
    prompt = [TextPart(letter, cache=True) for letter in "abc"]
    notes = sent(ask(user("d", TextPart("", cache=True), TextPart("e", cache=True)), system=prompt))[2]
    assert notes[-1][:2] == ("cache-too-many", "messages[0].content[1]")


def test_bare_tool_output_in_several_messages_gives_a_note_for_each():
    notes = sent(ask(HI, tool_results("a"), tool_results("b"), HI))[2]
    assert [path for rule, path, _ in notes if rule == "tool-result-orphan"] == [at(1, 0), at(2, 0)]


def test_whitespace_in_several_replies_gives_a_note_for_each():
    notes = sent(ask(HI, assistant(" ", "a"), HI, assistant("b", " "), HI))[2]
    assert [note[:2] for note in notes] == [("text-whitespace", at(1, 0)), ("text-whitespace", at(3, 1))]


HI_AS_STRING = {"role": "user", "content": "Hi"}
BODY = {"model": "claude-opus-5", "max_tokens": 100, "messages": [HI_AS_STRING]}


def test_a_continued_thread_may_answer_and_name_calls_that_only_the_server_has():
    caller = {"type": "code_execution_20260120", "tool_id": "srvtoolu_1"}
    result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "Done."}
    messages = [
        {"role": "user", "content": [result]},
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "toolu_2", "name": "look", "input": {}, "caller": caller}],
        },
        {"role": "user", "content": [{**result, "tool_use_id": "toolu_2"}]},
    ]
    body = {
        **BODY,
        "messages": messages,
        "container": "container_1",
        "thread": {"type": "continue", "previous_message_id": "msg_1"},
    }
    assert (lint(body), repair(body).body) == ([], body)
