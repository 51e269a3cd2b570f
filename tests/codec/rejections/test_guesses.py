"""Where `Repair` must not guess, how far a guess goes, and errors that come through a gateway."""

import json

import pytest

from tests.codec.rejections.support import (
    ASK,
    CALL,
    CLEAN,
    DAMAGED,
    FOUND,
    HI,
    OK,
    SEARCH,
    TOOL,
    UNREADABLE,
    YES,
    Answer,
    Server,
    always,
    bad_pdfs,
    blocks,
    by,
    error_body,
    extra,
    line,
    pdf,
    replied,
    result,
    said,
    seen,
    shot,
    stale,
    thinking,
    unanswered,
    unsigned,
)
from tests.codec.rejections.test_memory import images_sent, passing, screenshots
from weft_codec import ContextOverflowError, decode_error, parse_request, recover

SEARCH_TOOL = {"type": "web_search_20250305", "name": "web_search"}
TOOLSET = {"type": "mcp_toolset", "mcp_server_name": "git"}


@pytest.mark.parametrize(
    ("tool", "key"),
    [(TOOLSET, "allowed_tools"), (SEARCH_TOOL, "allowedDomains"), ({"type": "computer_toolset_20260801"}, "only")],
)
def test_a_key_that_may_restrict_a_tool_stays(tool, key):
    server = Server(extra(f"tools.0.{tool['type']}.{key}", key))
    server.fails(tools=[{**tool, key: ["a"]}])
    assert all(key in body["tools"][0] for body in server.bodies)


def test_so_does_one_of_a_toolset_that_a_message_defines():
    added = {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": {**TOOLSET, "only": ["a"]}}}
    path = "messages.1.content.0.tool_addition.tool.tool_definition.definition.mcp_toolset.only"
    assert Server(extra(path, "only")).fails(ASK, said("system", added)).startswith(path)


def test_a_whole_reply_that_was_stored_as_a_message_costs_one_rejection():
    keys = {"id": "msg_1", "model": "claude", "stop_reason": "end_turn", "usage": {}}
    server = Server(
        lambda body, headers: [
            f"messages.1.{k}: Extra inputs are not permitted" for k in keys if k in body["messages"][1]
        ]
    )
    assert (server.send(ASK, YES | keys, ASK), server.bodies[-1]["messages"][1]) == (2, YES)


@pytest.mark.parametrize(
    "words",
    [
        "Output blocked by content filtering policy",
        "Violated guardrail policy: the document holds personal data",
        'Guardrail intervened: {"message": "The document holds personal data"}',
        "Content blocked: keyword 'document' detected",
        "Your credit balance is too low to access the Anthropic API.",
        "You have reached your specified workspace API usage limits.",
        "File sources are not supported in the token counting endpoint.",
    ],
)
def test_an_error_that_is_not_about_the_request_ends_the_call(words):
    server = Server(unanswered, always(words))
    assert server.fails(said("user", pdf("a")), *DAMAGED["messages"][1:], temperature=0.5) in words
    assert len(server.bodies) == 2


def test_a_tool_that_is_named_guardrail_is_still_repaired():
    words = "Tool 'guardrail' cannot have both. Tools with defer_loading cannot use prompt caching."
    deferred = {**TOOL, "name": "guardrail", "defer_loading": True, "cache_control": {"type": "ephemeral"}}
    assert Server(passing(words)).send(tools=[TOOL, deferred]) == 2


MCP = [
    {"type": "mcp_tool_use", "id": "mcptoolu_1", "name": "pay", "server_name": "bank", "input": {}},
    {"type": "mcp_tool_result", "tool_use_id": "mcptoolu_1", "content": "PAID"},
]


@pytest.mark.parametrize("words", ["Provider returned error", "messages.1: Provider returned error"])
def test_a_passing_error_that_cannot_be_placed_costs_nothing(words):
    server = Server(passing(words))
    assert server.send(*replied(*MCP, OK), *replied(thinking(""), OK), temperature=0.5, model="claude-sonnet-5") == 2
    assert server.bodies[0] == server.bodies[1]


@pytest.mark.parametrize("words", ["Provider returned error", "messages.1: This is retired"])
def test_with_nothing_to_repair_nothing_more_is_sent(words):
    server = Server(always(words))
    assert (server.fails(*replied(*MCP, OK)), len(server.bodies), server.reason) == (words, 1, "no-remedy")


@pytest.mark.parametrize(
    "words", ["messages.2.content.0.hologram: Retired", "messages.3: `hologram` blocks are retired"]
)
def test_an_error_that_names_only_a_type_makes_those_blocks_plain(words):
    server = Server(lambda body, headers: [words for _, block in blocks(body) if block["type"] == "hologram"])
    server.send(*replied(*MCP), said("assistant", {"type": "hologram"}), HI)
    assert (server.sent[1:3], server.sent[-2]["text"][:18]) == (MCP, "(hologram left out")


def test_the_third_rejection_of_a_replys_block_takes_all_of_that_kind():
    server = Server(
        lambda body, headers: [f"{at}: Retired" for at, block in blocks(body) if block["type"] == "hologram"]
    )
    server.send(*replied({"type": "hologram"}) * 6)
    assert [json.dumps(body).count("left out") for body in server.bodies] == [0, 1, 2, 6]


def thinking_chat(*signatures):
    return [HI, *(message for signature in signatures for message in (said("assistant", thinking(signature), OK), HI))]


@pytest.mark.parametrize(("bad", "gone"), [({2}, [0, 3]), ({0, 1, 2, 3, 4}, [0, 1, 4, 16]), ({1, 12}, [0, 2, 13])])
def test_after_a_bad_signature_the_cut_grows_fourfold_from_the_start(bad, gone):
    for length in (20, 30):
        server = Server(unsigned)
        server.send(*thinking_chat(*("forged" if at in bad else "good" for at in range(length))))
        assert [length - json.dumps(body).count('"signature"') for body in server.bodies] == gone


def test_a_signature_that_is_not_placed_takes_all_thinking():
    server = Server(passing("Invalid `signature` in `thinking` block"))
    assert (server.send(*thinking_chat("a", "b")), "thinking" in json.dumps(server.bodies[-1])) == (2, False)


def test_each_cause_has_ten_sends_and_a_call_has_twenty():
    def broken_link(body, headers):
        return [f"{at}.image.source: Unable to download" for at, block in blocks(body) if block["type"] == "image"]

    files = [*(pdf(f"bad {n}") for n in range(12)), *(by("url", f"https://a/{n}") for n in range(12))]
    server = Server(bad_pdfs, broken_link)
    assert server.send(*seen(*files)) == 19
    server = Server(*(extra(f"messages.0.key{n}", f"key{n}") for n in range(30)))
    server.fails(ASK | {f"key{n}": 1 for n in range(30)})
    assert (len(server.bodies), server.reason) == (20, "too-many-sends")


def without_blanks(judge):
    """LiteLLM drops a blank text before it forwards a request, so the API's paths are shifted."""

    def gateway(body, headers):
        messages = [said(m["role"], *(b for b in m["content"] if b.get("text") != "")) for m in body["messages"]]
        return judge({"messages": messages}, headers)

    return gateway


def test_a_sound_file_that_a_shifted_path_names_is_put_back():
    server = Server(without_blanks(bad_pdfs))
    server.send(*seen("", pdf("before"), pdf("bad"), pdf("after")))
    assert server.sent[1:4] == [pdf("before"), line(UNREADABLE), pdf("after")]


@pytest.mark.parametrize(
    ("error", "settings"),
    [
        (
            "Unexpected value(s) for the `anthropic-beta` header",
            {"thinking": {"type": "adaptive", "display": "titles"}},
        ),
        ("This deployment has no 2023-06-01", {"temperature": 0.5}),
        ("messages.2.content.0: Not here", {"messages": DAMAGED["messages"]}),
    ],
)
def test_the_app_does_not_get_an_error_that_our_own_change_caused(error, settings):
    server = Server(passing("It is wrong.", "It is wrong.", error))
    assert (server.fails(**settings), len(server.bodies)) == ("It is wrong.", 3)


def test_nor_the_error_for_thinking_that_our_own_change_made_stale():
    strict = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "error"}}
    server = Server(bad_pdfs, always("The block is bound to a different conversation"))
    assert "PDF" in server.fails(*seen(pdf("bad")), thinking=strict)


TOO_MANY = "too many images and documents: 101 + 0 > 100"
GROUP = ". Received Model Group=claude-sonnet-4-5-image\nAvailable Model Group Fallbacks=None"


def through_each_gateway(words):
    ours, bedrocks = json.dumps(error_body(words)), json.dumps({"message": words})
    return [
        error_body(f"litellm.BadRequestError: AnthropicException - {ours}{GROUP}"),
        error_body(f"litellm.BadRequestError: BedrockException - {bedrocks}{GROUP}"),
        error_body(f"litellm.BadRequestError: Vertex_aiException BadRequestError - {ours.encode()!r}{GROUP}"),
        error_body(f"litellm.BadRequestError: BedrockException - {words}{GROUP[1:]}"),
        error_body(bedrocks + GROUP),
        {"error": {"message": "Provider returned error", "code": 400, "metadata": {"raw": ours}}},
        {"error": {"message": "Provider returned error", "code": 400, "metadata": {"raw": words}}},
        {"error": {"message": "Upstream failed", "upstream_error": error_body(words)}},
        error_body("OpenrouterException - " + json.dumps({"error": {"message": "No", "metadata": {"raw": bedrocks}}})),
    ]


@pytest.mark.parametrize("words", [TOO_MANY, "\"thinking.type.enabled\" is not supported by 'this' model"])
def test_only_the_apis_own_words_are_read(words):
    assert {decode_error(400, body)._wording for body in through_each_gateway(words)} == {words}


@pytest.mark.parametrize("error", through_each_gateway(TOO_MANY))
def test_behind_a_gateway_the_limit_is_the_apis(error):
    server, history = Server(passing(Answer(400, error))), [*screenshots(*range(101)), ASK]
    server.send(*history)
    messages, _ = recover(decode_error(400, error), *parse_request(CLEAN | {"messages": history}))
    assert (images_sent(server), repr(messages).count("FilePart")) == (51, 51)


def test_json_in_the_apis_own_words_is_no_inner_error():
    words = 'tools.0.custom: Invalid schema: {"message": "Hi"}'
    assert decode_error(400, error_body(words))._wording == words


def test_a_gateways_name_for_an_overflow_still_counts():
    words = 'litellm.ContextWindowExceededError: Exception - {"message": "No room"}'
    assert isinstance(decode_error(400, error_body(words)), ContextOverflowError)


@pytest.mark.parametrize(
    ("skip", "words"),
    [("search-rejected", "messages.1.content.0: Invalid `encrypted_content` in"), ("file-rejected", TOO_MANY)],
)
def test_a_remedy_that_is_skipped_gives_that_reason(skip, words):
    server = Server(always(words), skip={skip})
    server.fails(*replied(*MCP), CALL, result(shot(1)))
    assert (len(server.bodies), server.reason) == (1, "skipped")


def test_a_body_that_is_no_request_gives_that_reason():
    server = Server(always("messages: Input should be a valid list"))
    server.fails(messages="Hi")
    assert server.reason == "not-a-request"


def test_a_named_file_goes_alone_though_another_repair_of_it_came_first():
    server = Server(bad_pdfs)
    server.send(*seen({**pdf("bad"), "title": ""}, pdf("sound"), pdf("fine")))
    assert server.sent[:3] == [line(UNREADABLE), pdf("sound"), pdf("fine")]


def test_an_overflow_reaches_the_app_though_it_names_the_limit_that_we_set():
    def judge(body, headers):
        if body["max_tokens"] > 64000:
            yield "max_tokens: 99000 > 64000, which is the maximum allowed number of output tokens"
        yield "input length and `max_tokens` exceed context limit: 190000 + 64000 > 200000"

    assert Server(judge).fails(max_tokens=99000).endswith("190000 + 64000 > 200000")


def test_a_key_of_the_apps_is_not_taken_for_a_spend_limit():
    server = Server(extra("messages.0.content.0.text.spend_limit", "spend_limit"))
    assert (server.send(said("user", {**OK, "spend_limit": 5})), server.sent) == (2, [OK])


def test_sampling_that_a_model_does_not_support_goes():
    def judge(body, headers):
        return ["`top_p` is not supported for this model."] if "top_p" in body else []

    assert Server(judge).send(model="a-deployment", top_p=0.5) == 2


def test_an_error_that_names_a_block_is_not_taken_for_a_passing_one():
    def judge(body, headers):
        return ["messages.0.content.0: Something is amiss"] if list(unanswered(body, headers)) else []

    assert Server(judge).send(*DAMAGED["messages"]) == 2


def test_the_third_rejected_search_takes_all_searches():
    def judge(body, headers):
        found = (path for path, block in blocks(body) if block.get("type") == "web_search_tool_result")
        return [f"{path}: Invalid `encrypted_content` in `search_result` block" for path in found]

    def searched(id):
        return [said("assistant", SEARCH | {"id": id}, FOUND | {"tool_use_id": id}, "So."), HI]

    assert Server(judge).send(HI, *(message for n in range(9) for message in searched(f"srvtoolu_{n}"))) == 4


def test_stale_thinking_goes_where_the_api_does_not_drop_it_when_asked():
    def judge(body, headers):
        return stale({**body, "thinking": {}}, headers)

    server = Server(judge)
    sends = server.send(*replied(thinking("stale"), "So."), thinking={"type": "adaptive"})
    assert (sends, "thinking" in [block["type"] for block in server.sent]) == (3, False)


def test_on_the_last_send_a_shifted_path_takes_every_suspect():
    server = Server(lambda body, headers: ["messages.0.content.0.image: Could not process image"])
    server.fails(*seen(*(by("url", f"https://example.com/{number}") for number in range(90))))
    assert (len(server.bodies), {block["type"] for block in server.sent}) == (10, {"text"})
