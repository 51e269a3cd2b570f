"""Thinking is bound to what was sent before it. Each reply here is decoded and stored before it is replayed."""

import json

import attrs
import pytest

from tests.codec.rules.support import (
    FOUND,
    HI,
    HI_JSON,
    SEARCH,
    ask,
    assert_repaired,
    assistant_json,
    at,
    blocks,
    call,
    call_json,
    opaque,
    result,
    sends,
    sent,
    system,
    thought,
    thought_json,
)
from weft_codec import (
    FilePart,
    ModelFinish,
    ModelRequest,
    OpaquePart,
    Options,
    ReasoningPart,
    RequestParams,
    TextPart,
    Tool,
    ToolCallPart,
    assistant,
    decode_message,
    dump_messages,
    encode,
    encode_reply,
    load_messages,
    tool_results,
    user,
)

BINDING = "claude-fable-5-2"
PROMPT = {"system": "Be brief.", "tools": [Tool("echo")]}
S1, S2, S3 = thought_json("s1"), thought_json("s2"), thought_json("s3")


def reply(request, *content, **options):
    """The stored reply to a request."""
    body = {"type": "message", "role": "assistant", "content": blocks(*content), "stop_reason": "end_turn"}
    finish = decode_message(body, encode(request, Options(BINDING, **options)))
    return load_messages(json.loads(json.dumps(dump_messages([finish.message]))))[0]


def test_fingerprints_keep_their_stored_values():
    # Each is from sha256sum, over the prompt and the signature written out as sorted, compact ASCII JSON.
    first = reply(ask(**PROMPT), S1, "One.")
    second = reply(ask(HI, first, user("Café"), **PROMPT), S2, "Two.")
    assert first.fingerprint == "ba273fa4000595ca6448b9d039173058."
    assert second.fingerprint == "4c33f8a831bed6c9f92f96e9a67381a4.0fc34686741291b4"


def test_a_fingerprint_over_the_servers_own_blocks_keeps_its_stored_value():
    earlier = assistant(*map(opaque, [{"type": "compaction", "content": "So far."}, SEARCH, FOUND]))
    assert reply(ask(HI, earlier, HI), S1, "One.").fingerprint == "dfcdb0f4cb9db7c229a1ba86af68a055."


def test_a_reply_without_thinking_has_no_fingerprint():
    assert reply(ask(), "a").fingerprint == ""


def conversation(*replies, **keywords):
    messages = [HI]
    for content in replies:
        messages += [reply(ask(*messages, **keywords), *content), HI]
    return messages


def replayed(request, **options):
    """The content of each assistant message, and the notes."""
    body, _, notes = sent(request, BINDING, **options)
    return [message["content"] for message in body["messages"] if message["role"] == "assistant"], notes


def test_thinking_stays_while_the_transcript_only_grows():
    messages = conversation([S1, "a"], ["b"], [S2, "c", S3, "d"], [S1, "e"], **PROMPT)
    assert replayed(ask(*messages, **PROMPT), repair="strict") == (
        [blocks(S1, "a"), blocks("b"), blocks(S2, "c", S3, "d"), blocks(S1, "e")],
        [],
    )


def stale(*place):
    detail = "thinking was left out: the system prompt, the tools or the history before it have changed"
    return "thinking-prefix-bound", at(*place), detail


def test_a_changed_system_prompt_stales_all_thinking():
    redacted = {"type": "redacted_thinking", "data": "d"}
    messages = conversation([S1, "a", redacted, "b"], [S2, "c"], system="Old.")
    notes = [stale(1, 0), stale(1, 2), stale(3, 0)]
    assert_repaired(
        ask(*messages, system="New."),
        sends(
            HI_JSON, assistant_json("a", "b"), HI_JSON, assistant_json("c"), HI_JSON, system=blocks("New."), notes=notes
        ),
        sends(
            HI_JSON,
            assistant_json(S1, "a", redacted, "b"),
            HI_JSON,
            assistant_json(S2, "c"),
            HI_JSON,
            system=blocks("New."),
        ),
        BINDING,
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (ask(), ask(system="New.")),
        (ask(tools=[Tool("a")]), ask(tools=[Tool("a", "Changed.")])),
        (ask(tools=[Tool("a"), Tool("b")]), ask(tools=[Tool("b"), Tool("a")])),
        (ask(user("One.")), ask(user("Two."))),
        (ask(HI, assistant("x"), HI), ask(HI)),
        (ask(HI, assistant("x"), HI), ask(HI, user("x"), HI)),
        (ask(HI, assistant(call("a")), user(result("a", "1"))), ask(HI, assistant(call("a")), user(result("a", "2")))),
        (
            ask(HI, assistant(call("a")), user(result("a", ["1", "2"]))),
            ask(HI, assistant(call("a")), user(result("a", ["1", "3"]))),
        ),
    ],
    ids=["system", "description", "tool order", "text", "trimmed", "role", "result", "inside a result"],
)
def test_any_change_to_what_came_before_stales_thinking(before, after):
    answer = reply(before, S1, "a")
    assert replayed(attrs.evolve(before, messages=[*before.messages, answer, HI]))[1] == []
    contents, notes = replayed(attrs.evolve(after, messages=[*after.messages, answer, HI]))
    assert (contents[-1], notes) == (blocks("a"), [stale(len(after.messages), 0)])


LATE = Tool("late", defer_loading=True)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (ask(user("a", "b")), ask(user("a"), user("b"))),
        (ask(system="S"), ask(system=[TextPart("S", cache="1h")])),
        (ask(tools=[Tool("a")]), ask(tools=[Tool("a", cache=True)])),
        (ask(tools=[Tool("a")]), ask(tools=[Tool("a", "", {"properties": {}, "type": "object"})])),
        (ask(tools=[Tool("a")]), ask(tools=[Tool("a"), LATE])),
        (ask(), ask(effort="low", params=RequestParams(max_tokens=9))),
    ],
    ids=["message boundaries", "system marker", "tool marker", "key order", "unloaded deferred tool", "parameters"],
)
def test_what_the_api_ignores_does_not_stale_thinking(before, after):
    for made, replay in ((before, after), (after, before)):
        request = attrs.evolve(replay, messages=[*replay.messages, reply(made, S1, "a"), HI])
        assert replayed(request) == ([blocks(S1, "a")], [])


@pytest.mark.parametrize("options", [{"prompt_cache": True}, {"repair": "off"}])
def test_markers_in_messages_and_inside_results_do_not_stale_thinking(options):
    def history(cache):
        return HI, assistant(call("a")), user(result("a", ["1", TextPart("2", cache=cache)]), "Go.")

    answer = reply(ask(*history("repair" in options)), S1, "a", **options)
    assert replayed(ask(*history(False), answer, HI)) == ([[call_json("a")], blocks(S1, "a")], [])


REFERENCE = {"type": "tool_reference", "tool_name": "late"}


@pytest.mark.parametrize(
    "loading",
    [
        [assistant(call("a")), tool_results(result("a", opaque(REFERENCE)))],
        [
            assistant(
                opaque(SEARCH),
                opaque({**FOUND, "type": "tool_search_tool_result", "content": {"tool_references": [REFERENCE]}}),
            ),
            HI,
        ],
        [system(opaque({"type": "tool_addition", "tool": {"type": "tool_reference", "name": "late"}}))],
    ],
    ids=["a client's search", "the server's search", "a system message"],
)
def test_a_deferred_tool_counts_once_it_is_loaded(loading):
    other = Tool("other", defer_loading=True)
    messages = HI, *loading, reply(ask(HI, *loading, tools=[LATE]), S1, "a"), HI
    assert replayed(ask(*messages, tools=[LATE, other]))[1] == []
    assert replayed(ask(*messages, tools=[attrs.evolve(LATE, description="New.")]))[1] == [stale(len(loading) + 1, 0)]


def test_an_edit_stales_only_the_thinking_after_it():
    messages = conversation([S1, "a"], [S2, "b"], [S3, "c"])
    messages[2] = user("Edited.")
    assert replayed(ask(*messages)) == ([blocks(S1, "a"), blocks("b"), blocks("c")], [stale(3, 0), stale(5, 0)])


def test_a_reply_made_after_stale_thinking_was_dropped_is_kept():
    messages = conversation([S1, "a"], system="Old.")
    messages += [reply(ask(*messages, system="New."), S2, "b"), HI]
    assert replayed(ask(*messages, system="New.")) == ([blocks("a"), blocks(S2, "b")], [stale(1, 0)])


def test_the_fingerprint_is_of_the_repaired_request():
    messages = [system("Rule."), user("", "Hi"), assistant(call("a:1", "a.b")), HI]
    tools = [Tool("a.b")]
    contents, notes = replayed(ask(*messages, reply(ask(*messages, tools=tools), S1, "a"), HI, tools=tools))
    assert contents[-1] == blocks(S1, "a")
    assert notes == sent(ask(*messages, tools=tools), BINDING)[2]


@pytest.mark.parametrize("extra_body", [{"system": "Merged."}, {"tools": [{"name": "merged"}]}])
def test_the_fingerprint_sees_extra_body(extra_body):
    request = ask(HI, reply(ask(), S1, "a", extra_body=extra_body), HI)
    assert replayed(request, extra_body=extra_body) == ([blocks(S1, "a")], [])
    assert replayed(request) == ([blocks("a")], [stale(1, 0)])


@pytest.mark.parametrize(("merged", "given"), [("S", "S"), ("", None)])
def test_a_string_for_the_system_prompt_is_the_same_as_its_block(merged, given):
    request = ask(HI, reply(ask(), S1, "a", extra_body={"system": merged}), HI, system=given)
    assert replayed(request) == ([blocks(S1, "a")], [])


def test_whitespace_that_stale_thinking_held_in_place_is_settled():
    note = "text-whitespace", at(1, 0), "blank text was joined to the text beside it"
    assert replayed(ask(*conversation([" ", S1, "a"]), system="New.")) == ([blocks(" a")], [stale(1, 1), note])


def test_a_stale_reply_is_found_even_as_the_first_message():
    assert replayed(ask(*conversation([S1, "a"])[1:])) == ([blocks("a")], [stale(0, 0)])


def test_thinking_without_a_fingerprint_is_trusted():
    messages = HI, assistant(thought("s1"), "a"), HI, assistant(thought("s2"), "b"), HI
    assert replayed(ask(*messages, system="Any.")) == ([blocks(S1, "a"), blocks(S2, "b")], [])


def without_thinking(message):
    return assistant(message.text)


def test_the_caller_may_drop_the_oldest_thinking():
    messages = conversation([S1, "a"], [S2, "b"], [S3, "c"])
    messages[1] = without_thinking(messages[1])
    assert replayed(ask(*messages)) == ([blocks("a"), blocks(S2, "b"), blocks(S3, "c")], [])


def gap(*place):
    detail = "thinking was left out: the thinking that it followed is not the last that is sent before it"
    return "thinking-gap", at(*place), detail


@pytest.mark.parametrize("kind", ["thinking", "redacted_thinking"])
def test_thinking_after_a_gap_that_the_caller_made_is_left_out(kind):
    first, *rest = (thought_json(mark) if kind == "thinking" else {"type": kind, "data": mark} for mark in "1234")
    messages = conversation([first, "a"], *([block, "b"] for block in rest))
    messages[3] = without_thinking(messages[3])
    assert replayed(ask(*messages)) == ([blocks(first, "a"), *[blocks("b")] * 3], [gap(5, 0), gap(7, 0)])


def test_a_reply_made_after_a_gap_was_closed_is_kept():
    messages = conversation([S1, "a"], [S2, "b"], [S3, "c"])
    messages[3] = without_thinking(messages[3])
    messages += [reply(ask(*messages), S2, "d"), HI, assistant(thought("s3"), "e"), HI]
    assert replayed(ask(*messages)) == (
        [blocks(S1, "a"), blocks("b"), blocks("c"), blocks(S2, "d"), blocks(S3, "e")],
        [gap(5, 0)],
    )


def test_unstamped_thinking_does_not_resume_after_stale_thinking_in_the_middle():
    messages = conversation([S1, "a"], [S2, "b"])
    messages[2] = user("Edited.")
    later = assistant("c"), HI, assistant(thought("s3"), "d"), HI, assistant(thought("s4"), "e"), HI
    assert replayed(ask(*messages, *later)) == (
        [blocks(S1, "a"), *map(blocks, "bcde")],
        [stale(3, 0), gap(7, 0), gap(9, 0)],
    )


def test_unstamped_thinking_may_follow_when_all_before_it_is_gone():
    messages = *conversation([S1, "a"], [S2, "b"]), assistant(thought("s3"), "c"), HI
    assert replayed(ask(*messages, system="New.")) == (
        [blocks("a"), blocks("b"), blocks(S3, "c")],
        [stale(1, 0), stale(3, 0)],
    )


COMPACTION = {"type": "compaction", "content": "So far."}


@pytest.mark.parametrize(
    "replies",
    [[[COMPACTION, "b"], [S2, "c"]], [[COMPACTION, S2, "b"], [S3, "c"]]],
    ids=["in an earlier reply", "at the head of the same reply"],
)
def test_only_the_prompt_and_the_messages_from_a_compaction_on_count(replies):
    trimmed = conversation([S1, "a"], *replies, system="S")[3:]
    assert replayed(ask(*trimmed, system="S")) == ([blocks(*content) for content in replies], [])
    assert replayed(ask(*trimmed, system="New."))[0] == [blocks(COMPACTION, "b"), blocks("c")]


@pytest.mark.parametrize("replies", [[[COMPACTION, "b"], [S2, "c"]], [[COMPACTION, S2, "b"]]])
def test_thinking_before_a_compaction_is_no_part_of_the_fingerprint(replies):
    assert conversation([S1, "a"], *replies)[-2].fingerprint == conversation(*replies)[-2].fingerprint


def test_a_compaction_that_failed_resets_nothing():
    failed = {"type": "compaction", "content": None}
    messages = conversation([failed, S1, "a"], [S2, "b"])
    assert replayed(ask(user("Edited."), *messages[1:])) == (
        [blocks(failed, "a"), blocks("b")],
        [stale(1, 1), stale(3, 0)],
    )


def test_thinking_ahead_of_a_compaction_in_its_reply_is_bound_to_the_history():
    messages = conversation([S1, COMPACTION, "a"])
    assert replayed(ask(user("Edited."), *messages[1:])) == ([blocks(COMPACTION, "a")], [stale(1, 0)])


def by_url(url):
    image = {"type": "image", "source": {"type": "url", "url": url}}
    inside = OpaquePart({"type": "document", "source": {"type": "content", "content": [image]}})
    call, file = ToolCallPart("toolu_1", "look", {}), FilePart("image/png", url=url)
    return [user(file, inside), assistant(call), tool_results(call.result(file))]


@pytest.mark.parametrize(("url", "is_kept"), [("https://a/b?date=2&sig=y", True), ("https://a/c?date=1&sig=x", False)])
def test_a_url_that_is_signed_again_keeps_the_thinking_after_it(url, is_kept):
    options, thought = Options("claude-opus-5-5"), {"type": "thinking", "thinking": "", "signature": "s"}
    reply = {"content": [thought, {"type": "text", "text": "Seen."}], "stop_reason": "end_turn"}
    finish = decode_message(reply, encode(ModelRequest(by_url("https://a/b?date=1&sig=x")), options))
    sent = encode(ModelRequest([*by_url(url), finish.message, user("And?")]), options).body["messages"]
    assert (thought in sent[3]["content"], sent[0]["content"][0]["source"]["url"]) == (is_kept, url)


def test_bound_thinking_goes_when_a_call_before_it_loses_its_caller():
    options, question = Options("claude-opus-5-5"), user("Hi")
    call = ToolCallPart("toolu_1", "look", {}, extra={"caller": {"type": "code_execution_20260120", "tool_id": "x"}})
    reply = ModelFinish("tool_calls", message=assistant(call, ReasoningPart("Hm.", "signature"), "Wait."))
    stamped = decode_message(encode_reply(reply), encode(ModelRequest([question]), options)).message
    encoded = encode(ModelRequest([question, stamped, tool_results(call.result("Done."))]), options)
    assert [note.rule for note in encoded.notes] == ["caller-orphan", "thinking-prefix-bound"]
