"""The loop of `Repair`: what it sends after each kind of rejection."""

import json

import pytest

from tests.codec.rejections.support import (
    ASK,
    CALL,
    CLEAN,
    DAMAGED,
    TOOL,
    UNREADABLE,
    YES,
    Answer,
    Server,
    always,
    bad_pdfs,
    blocks,
    error_body,
    extra,
    file,
    line,
    pdf,
    png,
    result,
    said,
    stale,
    thinking,
    unanswered,
    unsigned,
)
from weft_codec import decode_error, repair

NOT_VALID = "The PDF specified was not valid."
ODD = [
    said("user", file("image", "image/heic", b"heic")),
    said("assistant", thinking(""), {**CALL["content"][0], "id": "functions.look:0"}),
    said("user", {"type": "tool_result", "tool_use_id": "functions.look:0", "content": "Seen."}),
]


def test_what_the_server_takes_is_not_changed_whatever_our_rules_say():
    server = Server()
    assert (server.send(*ODD, temperature=0.5), server.bodies[0]["messages"], server.notes) == (1, ODD, [])


def test_only_what_the_error_is_about_is_repaired_on_each_call():
    server = Server(unanswered)
    assert [server.send(*ODD, *DAMAGED["messages"]) for _ in range(2)] == [2, 2]
    assert server.bodies[-1]["messages"][:3] == ODD
    assert [note.rule for note in server.notes] == ["tool-use-unanswered"] * 2


def test_a_late_result_is_moved_and_not_called_missing():
    def strict(body, headers):
        if isinstance(body["messages"][2]["content"], str):
            yield "messages.1: `tool_use` ids were found without `tool_result` blocks immediately after: toolu_1."

    history = [*DAMAGED["messages"], YES, result({"type": "text", "text": "PAID"})]
    server = Server(strict)
    assert (server.send(*history), server.sent[2]["text"]) == (2, "PAID")
    server = Server(strict, skip={"tool-result-misplaced"})
    assert "immediately after" in server.fails(*history)
    assert [body["messages"] for body in server.bodies] == [history]


def test_an_error_that_cannot_be_placed_gets_the_same_request_and_then_every_repair():
    server = Server(lambda body, headers: ["Something is wrong." for _ in unanswered(body, headers)])
    assert server.send(*ODD[1:], *DAMAGED["messages"]) == 3
    assert server.bodies[0] == server.bodies[1]
    assert {note.rule for note in server.notes} == {
        "thinking-signature-invalid",
        "tool-id-pattern",
        "tool-use-unanswered",
    }


@pytest.mark.parametrize(
    "last", ["prompt is too long: 200016 tokens > 200000 maximum", Answer(429, error_body("Slow down"))]
)
def test_a_last_answer_that_the_app_must_see(last):
    assert Server(unanswered, always(last)).fails(*DAMAGED["messages"]) in (last, "Slow down")


STALE = [ASK, said("assistant", thinking("stale"), "Yes."), ASK]


def test_the_api_is_asked_to_drop_stale_thinking_itself():
    server = Server(stale)
    assert [server.send(*STALE, model="claude-opus-5-5") for _ in range(2)] == [2, 2]
    assert server.bodies[-1]["messages"] == STALE


def no_binding(body, headers):
    if "block_binding" in body.get("thinking", {}):
        yield "thinking.adaptive.block_binding: Extra inputs are not permitted"


@pytest.mark.parametrize(("thinks", "calls"), [({"type": "between_tools"}, 2), ({"type": "adaptive"}, 3)])
def test_where_it_cannot_the_thinking_goes_and_later_thinking_stays(thinks, calls):
    server, later = Server(no_binding, stale), [said("assistant", thinking("good"), "Yes."), ASK]
    assert server.send(*STALE, model="claude-sonnet-5-5", thinking=thinks) == calls
    assert server.send(*STALE, *later, model="claude-sonnet-5-5", thinking=thinks) == calls
    assert [block["signature"] for block in server.sent if "signature" in block] == ["good"]


def test_an_app_that_asked_for_the_error_gets_it():
    server, thinks = Server(stale), {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "error"}}
    assert "different conversation" in server.fails(*STALE, thinking=thinks)
    assert len(server.bodies) == 1


def test_thinking_that_does_not_verify_goes():
    server = Server(unsigned)
    assert (server.send(ASK, said("assistant", thinking("forged")), ASK), server.bodies[-1]["messages"]) == (
        2,
        [ASK] * 2,
    )


def test_a_reply_that_was_cut_after_its_thinking():
    def ends_in_thinking(body, headers):
        if body["messages"][1]["content"][-1]["type"] == "thinking":
            yield "messages.1: The final block in an assistant message cannot be `thinking`."

    server = Server(ends_in_thinking)
    assert (server.send(ASK, said("assistant", "Yes.", thinking("good")), ASK), server.sent) == (2, YES["content"])


@pytest.mark.parametrize("label", ["image/jpeg", "image/jpg"])
def test_a_mislabelled_image_is_kept_under_its_true_type(label):
    def mislabelled(body, headers):
        for path, block in blocks(body):
            if block["type"] == "image" and block["source"]["media_type"] != "image/png":
                yield f"{path}.image.source.base64.data: Image does not match the provided media type {label}"

    server = Server(mislabelled)
    assert [server.send(ASK, CALL, result(png(text, label))) for text in "ab"] == [2, 2]
    assert server.sent[-1] == png("b")


def test_a_file_in_a_result_or_in_the_history_gets_a_placeholder_and_its_citations_go():
    cited = {"type": "text", "text": "Yes.", "citations": [{"type": "page_location", "document_index": 1}]}
    server = Server(bad_pdfs)
    history = [said("user", pdf("bad"), pdf("good")), said("assistant", cited), ASK, CALL, result(pdf("bad too"))]
    assert [server.send(*history) for _ in range(2)] == [3, 2]
    assert (server.sent[:3], server.sent[-1]) == ([line(UNREADABLE), pdf("good"), *YES["content"]], line(UNREADABLE))


@pytest.mark.parametrize(("count", "calls"), [(5, 6), (15, 10)])
def test_many_bad_files_get_through_in_one_call(count, calls):
    server, history = Server(bad_pdfs), [said("user", png(), *(pdf(f"bad {n}") for n in range(count))), YES, ASK]
    assert (server.send(*history), server.send(*history), server.sent[0]) == (calls, 2, png())


def test_the_users_new_file_is_the_apps_error_until_the_user_moves_on():
    server, upload = Server(unanswered, bad_pdfs), [*DAMAGED["messages"], said("user", pdf("bad"), "Read it.")]
    assert NOT_VALID in server.fails(*upload) and NOT_VALID in server.fails(*upload)
    server.send(*upload, ASK)
    assert line(UNREADABLE) in server.sent
    assert server.send(*upload, ASK, YES, ASK) == 3
    assert NOT_VALID in server.fails(said("user", pdf("bad"), "Another user's."))


def unreadable_png(body, headers):
    return ["Could not process image" for _, block in blocks(body) if block == png("bad")]


def test_an_unnamed_file_is_looked_for_and_each_guess_replaces_the_one_before():
    server, history = Server(unreadable_png), [said("user", png("bad")), YES, ASK, CALL, result(png("good"))]
    assert [server.send(*history), server.send(*history)] == [4, 2]
    assert (server.sent[0], server.sent[-1]) == (line(UNREADABLE, "image"), png("good"))


def test_a_prefill_is_no_sign_that_the_user_has_moved_on():
    server, upload = Server(bad_pdfs), said("user", pdf("bad"), "Read it.")
    assert NOT_VALID in server.fails(upload)
    assert NOT_VALID in server.fails(upload, said("assistant", "{"), model="claude-haiku-4-5")


def test_on_the_last_try_every_suspect_goes():
    later = [message for number in range(9) for message in (YES, said("user", png(f"{number}")))]
    assert Server(unreadable_png).send(said("user", png("bad")), *later, YES, ASK) == 6


MARKED = {"type": "text", "text": "Hi", "cache_control": {"type": "ephemeral", "scope": "global"}}


@pytest.mark.parametrize(
    ("path", "messages", "settings"),
    [
        ("messages.0.mood", [{**ASK, "mood": 1}, YES, {**ASK, "mood": 2}], {}),
        ("messages.0.content.0.text.mood", [said("user", *[{"type": "text", "text": "Hi", "mood": 1}] * 2)], {}),
        ("messages.2.content.0.tool_result.content.0.image.mood", [ASK, CALL, result({**png(), "mood": 1})], {}),
        ("messages.2.content.0.tool_result.status", [ASK, CALL, result(png(), status="success")], {}),
        ("messages.2.content.0.tool_result.isError", [ASK, CALL, result(png(), isError=False)], {}),
        ("system.0.cache_control.ephemeral.scope", [ASK], {"system": [MARKED]}),
        ("tools.1.custom.mood", [ASK], {"tools": [{**TOOL, "name": "a", "mood": 1}, {**TOOL, "mood": 1}]}),
    ],
)
def test_a_key_that_the_api_does_not_take_goes_wherever_it_stands(path, messages, settings):
    server = Server(extra(path, path.rpartition(".")[2]))
    assert [server.send(*messages, **settings) for _ in range(2)] == [2, 2]


@pytest.mark.parametrize(
    ("path", "messages", "settings"),
    [
        ("mood", [ASK], {"mood": 1}),
        ("tools.0.custom.strict", [ASK], {"tools": [{**TOOL, "strict": True}]}),
        ("messages.2.content.0.tool_result.output", [ASK, CALL, result(output="PAID")], {}),
        ("messages.2.content.0.tool_result.stdout", [ASK, CALL, result(stdout="PAID")], {}),
        ("messages.2.content.0.tool_result.isError", [ASK, CALL, result(png(), isError=True)], {}),
        ("messages.2.content.0.tool_result.status", [ASK, CALL, result(png(), status="error")], {}),
        ("messages.2.content.0.tool_result.success", [ASK, CALL, result(png(), success=False)], {}),
        ("messages.2.content.0.tool_result.stderr", [ASK, CALL, result(png(), stderr="Declined")], {}),
        ("messages.2.content.0.tool_result.exit_code", [ASK, CALL, result(png(), exit_code=1)], {}),
        ("messages.0.images", [{**ASK, "images": ["aGk="]}], {}),
        ("messages.0.content.0.text.lost", [said("user", "lost")], {}),
    ],
)
def test_a_setting_a_constraint_or_content_never_goes(path, messages, settings):
    assert Server(extra(path, path.rpartition(".")[2])).fails(*messages, **settings).startswith(path)


def test_a_file_id_gets_its_beta_where_the_api_wants_it():
    def wants_beta(body, headers):
        if "file_1" in json.dumps(body) and "files-api" not in headers.get("anthropic-beta", ""):
            yield "messages.0.content.0.image.source: Input tag 'file' found using 'type' does not match any of the expected tags"  # noqa: E501

    server, by_id = Server(wants_beta), said("user", {"type": "image", "source": {"type": "file", "file_id": "file_1"}})
    assert [server.send(by_id), server.send(by_id), server.send()] == [2, 2, 1]
    assert "anthropic-beta" not in server.headers[-1]


def new_model(body, headers):
    if "temperature" in body:
        yield "`temperature` is deprecated for this model."


def test_a_result_that_a_system_message_repeats_stays_while_another_fault_is_repaired():
    paid = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "PAID"}
    history = [ASK, CALL, said("user", paid), said("assistant", thinking("forged"), "Paid."), ASK, said("system", paid)]
    server = Server(unsigned)
    assert (server.send(*history), server.bodies[-1]["messages"][-1]) == (2, history[-1])


def test_a_skipped_rule_is_left_to_the_api():
    server = Server(new_model, skip={"sampling-model"})
    assert "deprecated" in server.fails(model="claude-sonnet-5", temperature=0.2)
    assert all(body["temperature"] == 0.2 for body in server.bodies)


@pytest.mark.parametrize("status", [400, 500])
def test_an_error_that_a_gateway_quotes_with_a_shifted_path(status):
    def gateway(body, headers):
        for fault in bad_pdfs(body, headers):
            quoted = json.dumps(error_body(fault.replace("content.2", "content.1")))
            yield Answer(status, {"error": {"message": f"litellm.BadRequestError: Anthropic - {quoted}"}})

    server = Server(gateway)
    server.send(said("user", "", png(), pdf("bad")), YES, ASK)
    assert png() in server.sent and line(UNREADABLE) in server.sent


def test_a_renamed_tool_has_its_new_name_everywhere():
    def names(body, headers):
        if "files.read" in json.dumps(body):
            yield "tools.0.custom.name: String should match pattern '^[a-zA-Z0-9_-]{1,128}$'"

    search = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "tool_search_tool_regex", "input": {}}
    found = {"tool_references": [{"type": "tool_reference", "tool_name": "files.read"}]}
    reply = said(
        "assistant", search, {"type": "tool_search_tool_result", "tool_use_id": "srvtoolu_1", "content": found}
    )
    edit = {"type": "clear_tool_uses_20250919", "exclude_tools": ["files.read"], "clear_tool_inputs": ["files.read"]}
    settings = {"tool_choice": {"type": "tool", "name": "files.read"}, "context_management": {"edits": [edit]}}
    assert Server(names).send(ASK, reply, ASK, tools=[{**TOOL, "name": "files.read"}], **settings) == 2


def test_repair_alone_repairs_what_one_rejection_is_about():
    body = {**CLEAN, "messages": [*ODD, *DAMAGED["messages"]]}
    [message] = unanswered(body, {})
    assert [note.rule for note in repair(body, rejection=decode_error(400, error_body(message))).notes] == [
        "tool-use-unanswered"
    ]
    for error in (decode_error(429, error_body(message)), decode_error(400, "prompt is too long"), KeyError()):
        assert repair(body, rejection=error).body == body


def test_a_message_that_only_looks_like_a_quoted_error_is_read_as_it_is():
    assert 'Bad {"key' in str(decode_error(400, error_body('Bad {"key')))


def test_a_file_that_failed_with_only_a_code_is_looked_for():
    def failed(body, headers):
        error = {
            "type": "invalid_request_error",
            "message": "It failed.",
            "details": {"error_code": "media_processing_failed"},
        }
        return [Answer(400, {"error": error}) for _ in bad_pdfs(body, headers)]

    server = Server(failed)
    assert (server.send(ASK, CALL, result(pdf("bad"))), server.sent[-1]) == (3, line(UNREADABLE))


def test_a_skipped_beta_and_a_skipped_signature_are_left_to_the_api():
    history = [ASK, said("assistant", thinking("forged"), "Yes."), ASK]
    server = Server(unsigned, skip={"thinking-signature-invalid", "beta-missing"})
    assert ("Invalid `signature`" in server.fails(*history), len(server.bodies)) == (True, 1)


def test_a_cache_marker_that_the_server_does_not_take_goes():
    server = Server(extra("messages.0.content.0.text.cache_control", "cache_control"))
    assert (server.send(said("user", MARKED)), server.sent) == (2, [{"type": "text", "text": "Hi"}])


def test_a_skipped_rule_is_not_repaired_for_the_sake_of_another():
    history = [{"role": "system", "content": "Be brief."}, *DAMAGED["messages"]]
    server = Server(unanswered, skip={"system-role-position", "system-role-unsupported"})
    assert (server.send(*history), server.bodies[-1]["messages"][0]) == (2, history[0])


@pytest.mark.parametrize(("count", "calls"), [(5, 6), (15, 16)])
def test_many_unknown_keys_get_through_in_one_call(count, calls):
    keys = [f"key{number}" for number in range(count)]
    server = Server(*(extra(f"messages.0.{key}", key) for key in keys))
    message = said("user", {"type": "text", "text": "Hi"}) | dict.fromkeys(keys, 1)
    assert [server.send(message), server.send(message)] == [calls, calls]


def test_the_placeholder_for_a_file_that_breaks_a_rule_gives_the_reason():
    def unreadable(body, headers):
        return [f"{at}.image.source: Could not process image" for at, b in blocks(body) if b["type"] == "image"]

    server = Server(unreadable)
    server.send(ASK, CALL, result(file("image", "image/bmp", b"BM")))
    assert server.sent[-1]["text"] == "(file left out: image/bmp; an image must be JPEG, PNG, GIF or WebP; convert it)"
