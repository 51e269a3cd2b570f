"""Each cause has one remedy, whether `Repair`, `repair(rejection=)` or `recover` carries it out."""

import json

import attrs
import pytest

from tests.codec.rejections.support import (
    ASK,
    CALL,
    CITED,
    CLEAN,
    FOUND,
    HI,
    MARKER,
    OK,
    SEARCH,
    TOOL,
    UNREADABLE,
    USE,
    YES,
    Answer,
    Server,
    always,
    bad_pdfs,
    by,
    corrupt,
    error_body,
    extra,
    line,
    pdf,
    png,
    replied,
    result,
    said,
    seen,
    shot,
    thinking,
)
from tests.codec.rules.support import UNRECORDED
from weft_codec import StatusError, decode_error, encode, parse_request, recover, repair

SUMMARY = {"type": "compaction", "content": "So far."}
CALL_LINE = "(call of the tool web_search left out: the API did not take it back. It may have run.)"
FOUND_LINE = "(web search tool result left out: the API did not take it back)"


CASES = {
    "a rule's words": (
        "messages.1: `tool_use` ids were found without `tool_result` blocks immediately after: toolu_1.",
        [HI, CALL, HI],
        [
            HI,
            CALL,
            said(
                "user",
                result(
                    {
                        **OK,
                        "text": UNRECORDED,
                    },
                    is_error=True,
                )["content"][0],
                "Hi",
            ),
        ],
    ),
    "a finding": (
        "messages.0.content.0.document.title: String should have at least 1 character",
        seen({**pdf(""), "title": ""}),
        seen(pdf("")),
    ),
    "a key": (
        "The model returned the following errors: messages.1.content.0.tool_use.caller: Extra inputs are not permitted",
        [HI, said("assistant", {**USE, "caller": {"type": "direct"}}), result(OK)],
        [HI, CALL, result(OK)],
    ),
    "a message's marker": (
        "messages.0.cache_control: Extra inputs are not permitted",
        [said("user", "Hi", "ok") | MARKER],
        [said("user", "Hi", OK | MARKER)],
    ),
    "a named file": (
        "The model returned the following errors: messages.0.content.0.image.source.base64: Bad.",
        seen(shot(1), shot(2)),
        seen(line(UNREADABLE, "image"), shot(2)),
    ),
    "a file in a result": (
        "messages.2.content.0.tool_result.content.1.pdf.source: Bad.",
        [HI, CALL, result(OK, pdf(""))],
        [HI, CALL, result(OK, line(UNREADABLE))],
    ),
    "a deleted file": (
        (404, "File `file_1` not found."),
        seen(by("file", "file_2"), by("file", "file_1")),
        seen(by("file", "file_2"), line("it was deleted or has expired", "image file_1")),
    ),
    "a cut file": (
        "Could not process image",
        seen(shot(1, b""), shot(2)),
        seen(line(UNREADABLE, "image"), shot(2)),
    ),
    "a download": (
        "This URL is disallowed by robots.txt",
        seen(by("url", "https://a"), shot(1)),
        seen(line("it could not be fetched", "image https://a"), shot(1)),
    ),
    "too many images": (
        "Too much media: 0 document pages + 4 images > 3",
        seen(*map(shot, range(4))),
        seen(*[line("too many images", "image")] * 2, shot(2), shot(3)),
    ),
    "large among many": (
        "messages.0.content.20.image.source: dimensions exceed max allowed size for many-image requests: 2000 pixels",
        seen(*map(shot, range(25))),
        seen(*[line("too many images", "image")] * 10, *map(shot, range(10, 25))),
    ),
    "a signature": (
        "messages.1.content.0: Invalid `signature` in `thinking` block",
        replied(thinking("a"), OK),
        replied(OK),
    ),
    "blank thinking": (
        "messages.1.content.0.thinking: each thinking block must contain non-whitespace thinking",
        replied({**thinking("a"), "thinking": " "}, OK),
        replied(OK),
    ),
    "text after a call": (
        "This model does not support assistant message prefill. The conversation must end with a user message.",
        [HI, said("assistant", USE, OK), result(OK)],
        [HI, said("assistant", OK, USE), result(OK)],
    ),
    "a citation": (
        "messages.1.content.1: Could not find search result for citation index",
        replied(OK, CITED),
        replied(OK, "So."),
    ),
    "a search": (
        "messages.1.content.0: Invalid `encrypted_content` in `search_result` block",
        replied(SEARCH, FOUND | MARKER, CITED),
        replied(CALL_LINE, {"type": "text", "text": FOUND_LINE, **MARKER}, "So."),
    ),
    "new words about a block": (
        "messages.1.content.2.web_search_tool_result.content.0.document: This file is retired",
        replied(thinking("a"), SEARCH, FOUND, thinking("b"), CITED),
        replied(thinking("a"), CALL_LINE, FOUND_LINE, "So."),
    ),
    "new words about a reply": (
        "messages.1.content.3: This is retired",
        replied(SUMMARY, thinking("a"), {"type": "hologram"}, OK),
        replied(SUMMARY, "(hologram left out: the API did not take it back)", OK),
    ),
    "a compaction": ("messages.1.content.0: This is retired", replied(SUMMARY, OK), replied("So far.", OK)),
}


@pytest.mark.parametrize("name", CASES)
def test_the_three_agree(name):
    words, given, expected = CASES[name]
    status, words = words if isinstance(words, tuple) else (400, words)
    body, error = {**CLEAN, "messages": given}, decode_error(status, error_body(words))
    server = Server(lambda sent, headers: [Answer(status, error_body(words))] * (sent["messages"] == given))
    server.send(*given)
    request, options = parse_request(body)
    options = attrs.evolve(options, repair="off")
    recovered, _ = recover(error, request, options)
    assert server.bodies[-1]["messages"] == expected
    assert repair(body, rejection=error).body["messages"] == expected
    assert encode(attrs.evolve(request, messages=recovered), options).body["messages"] == expected


def test_recover_keeps_what_the_wire_has_no_place_for():
    request, options = parse_request(
        {**CLEAN, "messages": [HI, said("assistant", {**USE, "mood": 1}), result(pdf(""))]}
    )
    question, reply, answer = request.messages
    reply = attrs.evolve(reply, content=attrs.evolve(reply.content[0], signature="theirs"), fingerprint="a.b")
    answer = attrs.evolve(answer, content=attrs.evolve(answer.content[0], name="look"))
    messages = [question, reply, answer]
    for words in ("messages.1.content.0.tool_use.mood: Extra inputs are not permitted", "The PDF is locked."):
        messages, _ = recover(decode_error(400, error_body(words)), attrs.evolve(request, messages=messages), options)
    kept = messages[1].content[0].signature, messages[1].fingerprint, messages[2].content[0].name
    assert (messages[0] is question, kept) == (True, ("theirs", "a.b", "look"))


CODE = {**SEARCH, "name": "code_execution"}
FROM_CODE = {**USE, "caller": {"type": "code_execution_20260120", "tool_id": "srvtoolu_1"}}


@pytest.mark.parametrize(
    "messages",
    [
        [HI, said("assistant", CITED)],
        [HI, said("assistant", CODE, FROM_CODE), result(OK)],
        [HI, said("assistant", {**USE, "arguments": "{}"}), result(OK)],
    ],
    ids=["the last message", "running code", "a key that holds content"],
)
def test_what_is_never_made_plain(messages):
    server = Server(always("messages.1.content.0: This is retired"))
    server.fails(*messages, model="claude-haiku-4-5", container="c")
    assert len(server.bodies) == 1


@pytest.mark.parametrize(
    ("skip", "words", "settings"),
    [
        ("plain-form", "This is retired", {}),
        ("thinking-prefix-bound", "The block is bound to a different conversation", {}),
        ("file-rejected", "Could not process image", {}),
    ],
)
def test_a_skipped_remedy_has_no_stand_in(skip, words, settings):
    server = Server(always(f"messages.1.content.0: {words}" if "image" not in words else words), skip={skip})
    server.fails(said("user", png()), said("assistant", thinking("a"), OK), HI, **settings)
    assert len(server.bodies) == 1


@pytest.mark.parametrize(
    ("words", "given", "sent"),
    [
        ("max_tokens: 9000 > 8192, which is the maximum allowed", {"max_tokens": 9000}, {"max_tokens": 8192}),
        ("`temperature` is deprecated for this model.", {"temperature": 0.5}, {"temperature": None}),
        (
            '"thinking.type.enabled" is not supported for this model.',
            {"thinking": {"type": "enabled", "budget_tokens": 1024}, "max_tokens": 2000, "top_k": 5},
            {"thinking": {"type": "adaptive"}, "top_k": 5},
        ),
        (
            '"thinking.type.disabled" is not supported',
            {"thinking": {"type": "disabled"}, "max_tokens": 2000},
            {"thinking": None},
        ),
        (
            "This model does not support effort level 'xhigh'. Supported levels: low, max, medium.",
            {"output_config": {"effort": "xhigh"}},
            {"output_config": {"effort": "medium"}},
        ),
        ("tools: Input should be a valid array", {"tools": None}, {"tools": None}),
    ],
)
def test_a_fact_about_the_model_corrects_one_setting_whatever_its_name(words, given, sent):
    server = Server(lambda body, headers: [words] * (given.items() <= body.items()))
    assert [server.send(model="prod-chat", **given) for _ in range(2)] == [2, 2]
    assert {key: server.bodies[-1].get(key) for key in sent} == sent


def test_thinking_is_not_turned_on_where_it_would_crowd_out_the_answer():
    server = Server(always('"thinking.type.disabled" is not supported for this model.'))
    server.fails(model="claude-opus-5-5", thinking={"type": "disabled"}, max_tokens=50)
    assert len(server.bodies) == 1


def test_a_key_goes_only_from_tools_of_that_exact_type():
    built_in = {"type": "web_search_20250305", "name": "web_search", "description": "Search."}
    own = {**TOOL, "description": "Look."}
    server = Server(lambda body, headers: extra("tools.0.web_search_20250305.description", "Search.")(body, headers))
    server.send(tools=[built_in, own])
    assert (server.send(tools=[own]), [body["tools"][-1] for body in server.bodies]) == (1, [own] * 3)


@pytest.mark.parametrize(("bad", "kept"), [(shot("bad", b""), 10), (shot("bad"), 1)], ids=["cut", "corrupt"])
def test_the_users_new_image_outlives_the_search_for_an_old_one(bad, kept):
    server, old = Server(corrupt), [m for image in (bad, *map(shot, range(9))) for m in (said("user", image), YES)]
    server.send(*old, said("user", shot("new")))
    assert (sum(block["type"] == "image" for block in server.sent), server.sent[-1]) == (kept, shot("new"))


def test_an_error_that_passes_costs_no_file():
    server = Server(lambda body, headers: ["Unable to download the file."] * (len(server.bodies) == 1))
    assert [server.send(*seen(by("url", "https://a"))) for _ in range(2)] == [2, 1]
    assert server.notes == []


def test_another_user_with_the_same_bad_file_and_more_words_has_not_moved_on():
    server = Server(bad_pdfs)
    server.fails(said("user", pdf("bad"), "Read it."))
    server.fails(said("user", pdf("bad"), "Sum it up.", "Briefly."))


def test_files_by_url_are_guessed_oldest_first_in_growing_numbers():
    server = Server(always("Unable to download the file."))
    server.fails(*seen(*(by("url", f"https://a/{number}") for number in range(20))))
    assert [json.dumps(body).count("left out") for body in server.bodies] == [0, 0, 1, 2, 4, 8, 16, 20]


@pytest.mark.parametrize(
    "words", ["Could not process image", "messages.1.content.0: Odd", "a" + "." * 400, "a.b" * 160]
)
def test_junk_in_a_request_or_an_error_still_gives_the_apis_error(words):
    junk = [said("user", None, png(), 5), said("assistant", None, {"type": []}), None, said("user", None, png("new"))]
    server = Server(always(words))
    assert server.fails(*junk) == words
    with pytest.raises(StatusError):
        recover(decode_error(400, error_body(words)), *parse_request({**CLEAN, "messages": [ASK]}))
