"""Histories that passed through another vendor, a gateway, a framework or a trimmer."""

import pytest

from tests.codec.encoding.support import call_line, orphan_line
from tests.codec.rules.support import assert_kept, found, mended, refused
from tests.codec.toolkit.support import (
    FROM_CODE,
    NEW,
    VERTEX,
    answered,
    assistant,
    body,
    call,
    document,
    redacted,
    result,
    search_result,
    server_call,
    server_result,
    system,
    text,
    thinking,
    tool,
    user,
)
from weft_codec import (
    Message,
    ModelProfile,
    ModelRequest,
    OpaquePart,
    Options,
    ReasoningPart,
    encode,
    parse_request,
    repair,
)

HI, DONE = user("Hi"), user(result("a", [text("Done")]))
FALLBACK = {"type": "fallback", "from": {"model": "one"}, "to": {"model": "another"}}
GONE, KNOWN = ({"type": "tool_reference", "tool_name": name} for name in ("gone", "echo"))


def replying(*blocks, **keys):
    return body(HI, assistant(*blocks), HI, **keys)


FOUND_LINE = orphan_line("web search tool result srvtoolu_s")


def test_another_vendors_server_id_is_renamed_wherever_it_stands():
    def history(id):
        from_code = call(caller={**FROM_CODE, "tool_id": id})
        return body(HI, assistant(server_call(id), from_code), DONE, assistant(server_result(id), "So."), HI)

    sent = mended(history("call-7"), "server-id-pattern")
    assert sent == history(sent["messages"][1]["content"][0]["id"])
    assert_kept({**history("call-7"), "model": "glm-5"})


def test_a_server_result_needs_an_earlier_call_unless_the_server_holds_it():
    given = replying(thinking(), server_result(), thinking(), "So.")
    assert mended(given, "server-result-orphan") == replying(thinking(), FOUND_LINE, thinking(), "So.")
    assert_kept({**given, "thread": {"type": "continue"}})


def test_a_client_call_moves_after_the_servers_call_and_result():
    given = body(HI, assistant(thinking(), call(), server_call()), assistant(server_result(), "So."), DONE)
    expected = body(HI, assistant(thinking(), server_call()), assistant(server_result(), call(), "So."), DONE)
    assert mended(given, "tool-use-not-last") == expected
    assert_kept(body(HI, assistant(call(), server_call()), DONE))


def test_a_call_outlives_the_code_that_made_it():
    given = body(HI, assistant(server_call(), call(caller=FROM_CODE)), DONE, HI)
    assert mended(given, "server-call-unpaired", "caller-orphan") == body(HI, assistant(call_line(), call()), DONE, HI)


def test_a_call_from_code_that_is_gone_keeps_no_other_server_call_waiting():
    later = call(id="toolu_2", caller={**FROM_CODE, "tool_id": "srvtoolu_gone"})
    rest = DONE, assistant(later), user(result(tool_use_id="toolu_2", content=[text("Done")]))
    mended_body = mended(body(HI, assistant(server_call(), call()), *rest), "server-call-unpaired", "caller-orphan")
    assert mended_body == body(HI, assistant(call_line(), call()), DONE, assistant(call(id="toolu_2")), rest[-1])


def test_a_system_message_that_becomes_a_users_loses_its_citations():
    cited = {"role": "system", "content": [{"type": "text", "text": "A", "citations": [{"type": "char_location"}]}]}
    given = body(HI, cited, model="claude-haiku-4-5")
    assert repair(given, headers=NEW).body["messages"][-1] == user(text("<system>\nA\n</system>"))


def test_code_that_waits_for_a_result_needs_its_container():
    messages = HI, assistant(server_call(), call(caller=FROM_CODE)), DONE
    assert "finish.container" in refused(body(*messages), "container-missing").detail
    assert_kept(body(*messages, container="container_1"))


def test_what_a_declined_model_made_is_left_out_but_for_text_and_finished_work():
    finished, after = [server_call(), server_result(), "So"], [FALLBACK, thinking(), "on."]
    declined = [thinking(), redacted(), {"type": "connector_text"}, server_call("srvtoolu_2"), *finished, call()]
    given = body(HI, assistant(*declined, *after), DONE, HI)
    expected = body(HI, assistant(*finished, *after), user(orphan_line("tool result a")), HI)
    assert mended(given, "fallback-declined-blocks", "tool-result-orphan") == expected


def test_a_result_before_a_declined_call_does_not_answer_it():
    given = body(HI, assistant(server_result(), server_call(), FALLBACK), HI, assistant(server_result(), "So"), HI)
    rules = "fallback-declined-blocks", "server-result-orphan", "server-result-orphan"
    assert mended(given, *rules) == body(HI, assistant(FOUND_LINE, FALLBACK), HI, assistant(FOUND_LINE, "So"), HI)


@pytest.mark.parametrize("settings", [{}, {"output_config": {"effort": "low"}}])
@pytest.mark.parametrize(
    ("earlier", "kinds"), [([ReasoningPart("", "s"), "A"], ["text"]), (["A"], ["fallback", "text"])]
)
def test_a_handover_goes_if_it_would_disown_the_turn_that_it_joins(settings, earlier, kinds):
    first, second = Message("assistant", earlier), Message("assistant", [OpaquePart(FALLBACK), "B"])
    messages = [Message("user", "Hi"), first, Message("system", [], extra=settings), second, Message("user", "Hi")]
    sent = encode(ModelRequest(messages), Options("claude-opus-5")).body["messages"]
    assert len(sent[1]["content"]) == len(earlier)
    assert [block["type"] for block in sent[-2]["content"]] == kinds


def test_a_cloud_takes_no_fallback_block():
    result = repair(replying("A", FALLBACK, "B", **VERTEX))
    assert (result.body, result.headers) == (replying("A", "B", **VERTEX), {})


def test_a_reference_to_a_tool_that_is_gone_is_dropped():
    def searched(*references):
        found = server_result(type="tool_search_tool_result", content={"tool_references": list(references)})
        return replying(server_call(), found, tools=[tool()])

    assert mended(searched(GONE, KNOWN), "tool-reference-dangling") == searched(KNOWN)
    emptied = mended(body(*answered(GONE)), "tool-reference-dangling", "tool-result-empty")
    assert emptied == body(*answered(text("(empty tool output)")))
    removal = system({"type": "tool_removal", "tool": {"type": "tool_reference", "name": "gone"}})
    assert mended(body(HI, removal, model="claude-opus-5"), "tool-reference-dangling", "message-empty")["messages"] == [
        HI
    ]


def test_a_reference_may_be_to_a_tool_that_the_tools_do_not_name():
    assert_kept(body(*answered(GONE), tools=[{"type": "mcp_toolset", "mcp_server_name": "files"}]))
    assert_kept(body(*answered(GONE), thread={"type": "continue"}))
    defined = system({"type": "tool_addition", "tool": {"type": "tool_definition", "definition": tool("gone")}})
    assert_kept(body(HI, defined, *answered(GONE)[1:], model="claude-opus-5"), "beta-missing")


@pytest.mark.parametrize(
    ("citation", "before", "beside"),
    [
        ({"type": "char_location", "document_index": 0}, [document()], []),
        ({"type": "search_result_location", "search_result_index": 0}, [search_result()], []),
        ({"type": "web_search_result_location"}, [], [server_call(), server_result()]),
    ],
)
def test_a_citation_needs_its_source(citation, before, beside):
    cited = text("So.", citations=[citation])
    assert_kept(replying(cited), "citation-dangling")
    assert_kept(body(user("Hi", *before), assistant(*beside, cited), HI))


def test_an_empty_compaction_is_dropped_and_a_failed_one_kept():
    assert mended(replying({"type": "compaction", "content": ""}, "So."), "compaction-empty") == replying("So.")
    assert_kept(replying({"type": "compaction", "content": None}, "So."))


def test_a_signed_compaction_comes_first_and_alone():
    unsigned = {"type": "compaction", "content": "So far."}
    signed = {**unsigned, "signature": "s"}
    assert_kept(body(assistant(signed), HI))
    assert "replaces the messages" in refused(replying(signed), "compaction-misplaced").detail
    refused(body(assistant("A", signed), HI), "compaction-misplaced")
    refused(body(assistant(signed), HI, assistant(unsigned), HI), "compaction-ambiguous")


def test_other_libraries_keys_are_dropped_and_unknown_ones_sent():
    said = assistant(
        text("A", index=0), call(text="", partial_json="{}", index=1), reasoning_content="Hm", tool_calls=None
    )
    given = body(user("Hi", name="planner"), said, user(result("a", [text("Done", id="lc_1")])))
    assert mended(given, "foreign-key") == body(
        user('(This message is from "planner".)', "Hi"), assistant("A", call()), DONE
    )
    assert_kept(body(user(text("Hi", new=1), newer=2)), "foreign-key", "foreign-key")
    assert_kept(body(HI, assistant("A", reasoning_content="Hm"), HI, model="deepseek-v4"), "foreign-key")


def test_a_stored_delta_is_dropped():
    assert mended(replying("A", {"type": "input_json_delta", "partial_json": "{}"}), "foreign-block") == replying("A")


@pytest.mark.parametrize(
    "message",
    [
        user({"type": "input_audio", "input_audio": {"data": "AAAA"}}),
        *({"role": "assistant", "content": content, "tool_calls": [{"id": "a"}]} for content in (None, "", "So.")),
        {"role": "tool", "tool_call_id": "a", "content": "Done"},
        {"role": "tool", "content": "Done"},
        {"role": "developer", "content": "Be brief."},
    ],
)
def test_an_openai_shape_is_left_whole_and_points_to_from_openai(message):
    given = body(HI, message, HI)
    assert (found(given), repair(given).body) == ([("error", "foreign-block")], given)
    with pytest.raises(ValueError, match=r"messages\[1\].*from_openai"):
        encode(*parse_request(given))


@pytest.mark.parametrize("signature", ["c2VhbGVk@rs_1", "00000000-1111-4222-8333-44444444444A"])
def test_another_vendors_signature_is_dropped_for_claude_alone(signature):
    given = replying(thinking(signature=signature), "So.")
    assert mended(given, "thinking-signature-invalid") == replying("So.")
    assert_kept(other := {**given, "model": "deepseek-v4"})
    assert encode(*parse_request(other)).notes == ()


@pytest.mark.parametrize("signature", ["sig_1", "fake signature", "s" * 36])
def test_a_made_up_signature_is_kept(signature):
    assert_kept(replying(thinking(signature=signature), "So."))


def test_a_profile_can_ask_for_unsigned_thinking():
    request = ModelRequest([Message("assistant", [ReasoningPart("Hm."), "So."]), Message("user", "Hi")])
    encoded = encode(request, Options("deepseek-v4", profile=ModelProfile(unsigned_thinking=True)))
    assert (encoded.body["messages"][0], encoded.notes) == (assistant(thinking(signature=""), "So."), ())
