"""`Repair` against a server of the tests' own, which rejects in the API's words and knows nothing of `lint`."""

import asyncio
import base64
import json
import math
from datetime import date

import anthropic
import pytest

from tests.shell.middleware.support import ASK, CALL, CLEAN, DAMAGED
from tests.shell.support import KEY, needs_sdk
from weft_anthropic import Repair
from weft_anthropic._sdk import http
from weft_codec import decode_error, repair

REPLY = {"id": "msg_1", "content": [{"type": "text", "text": "Done."}], "stop_reason": "end_turn"}


def error_body(message):
    return {"type": "error", "error": {"type": "invalid_request_error", "message": message}}


def blocks(body):
    """Each block with its path, as the API spells it."""
    for at, message in enumerate(body["messages"]):
        for index, block in enumerate([] if isinstance(message["content"], str) else message["content"]):
            yield f"messages.{at}.content.{index}", block
            for inner, item in enumerate(block["content"] if isinstance(block.get("content"), list) else []):
                yield f"messages.{at}.content.{index}.tool_result.content.{inner}", item


class Server:
    """Each judge takes a body and its headers, and yields the API's message for each fault."""

    def __init__(self, *judges, middleware=None, is_async=False):
        self.judges, self.bodies, self.headers, self.notes = list(judges), [], [], []
        self.repair = middleware or Repair(on_notes=self.notes.extend)
        kind, http_kind = (
            (anthropic.AsyncAnthropic, http.AsyncClient) if is_async else (anthropic.Anthropic, http.Client)
        )
        http_client = http_kind(transport=http.MockTransport(self.respond))
        self.client = kind(api_key=KEY, http_client=http_client, middleware=[self.repair], max_retries=0)

    def respond(self, request):
        self.bodies.append(body := json.loads(request.content))
        self.headers.append(request.headers)
        for fault in (fault for judge in self.judges for fault in judge(body, request.headers)):
            return fault if isinstance(fault, http.Response) else http.Response(400, json=error_body(fault))
        return http.Response(200, json=REPLY)

    def send(self, *messages, **settings):
        """The number of calls that it took."""
        before = len(self.bodies)
        reply = self.client.messages.create(**CLEAN, extra_body={"messages": list(messages) or [ASK], **settings})
        assert (asyncio.run(reply) if asyncio.iscoroutine(reply) else reply).content[0].text == "Done."
        return len(self.bodies) - before

    def fails(self, *messages, **settings):
        with pytest.raises(anthropic.APIStatusError) as caught:
            self.send(*messages, **settings)
        return caught.value.body["error"]["message"]

    @property
    def sent(self):
        return [block for _, block in blocks(self.bodies[-1])]


def unanswered(body, headers):
    answered = [block.get("tool_use_id") for _, block in blocks(body)]
    for path, block in blocks(body):
        if block["type"] == "tool_use" and block["id"] not in answered:
            yield f"{path[:10]}: `tool_use` ids were found without `tool_result` blocks immediately after: toolu_1."


def unsigned(body, headers):
    for path, block in blocks(body):
        if block["type"] == "thinking" and block.get("signature") not in ("good", "stale"):
            yield f"{path}: Invalid `signature` in `thinking` block"


def bad_pdfs(body, headers):
    for path, block in blocks(body):
        if block["type"] == "document" and b"bad" in base64.b64decode(block["source"]["data"]):
            yield f"{path}.pdf.source.base64.data: The PDF specified was not valid."


def always(*faults):
    return lambda body, headers: faults


def said(role, *content):
    return {"role": role, "content": [{"type": "text", "text": c} if isinstance(c, str) else c for c in content]}


def thinking(signature):
    return {"type": "thinking", "thinking": "Hm.", "signature": signature}


def file(kind, media_type, data):
    return {
        "type": kind,
        "source": {"type": "base64", "media_type": media_type, "data": base64.b64encode(data).decode()},
    }


def pdf(text):
    return file("document", "application/pdf", b"%PDF-1.7 " + text.encode())


def png(text="", media_type="image/png"):
    return file("image", media_type, b"\x89PNG\r\n\x1a\n" + text.encode())


def result(*content, **fields):
    return said("user", {"type": "tool_result", "tool_use_id": "toolu_1", "content": list(content), **fields})


def line(reason, kind="document"):
    return {"type": "text", "text": f"({kind} left out: {reason})"}


NOT_VALID = "The PDF specified was not valid."
YES = said("assistant", "Yes.")
ODD = [
    said("user", file("image", "image/heic", b"heic")),
    said("assistant", thinking(""), {**CALL["content"][0], "id": "functions.look:0"}),
    said("user", {"type": "tool_result", "tool_use_id": "functions.look:0", "content": "Seen."}),
]


def test_what_the_server_takes_is_not_changed_whatever_our_rules_say():
    server = Server()
    assert (server.send(*ODD, temperature=0.5), server.bodies[0]["messages"], server.notes) == (1, ODD, [])


@pytest.mark.parametrize("is_async", [False, True])
def test_only_what_the_error_is_about_is_mended_and_then_remembered(is_async):
    server = Server(unanswered, is_async=is_async)
    assert [server.send(*ODD, *DAMAGED["messages"]) for _ in range(2)] == [2, 1]
    assert server.bodies[-1]["messages"][:3] == ODD
    assert [note.rule for note in server.notes] == ["tool-use-unanswered"] * 2
    assert server.send(*DAMAGED["messages"], model="claude-opus-5") == 2


def test_a_late_result_is_moved_and_not_called_missing():
    def strict(body, headers):
        if isinstance(body["messages"][2]["content"], str):
            yield "messages.1: `tool_use` ids were found without `tool_result` blocks immediately after: toolu_1."

    history = [*DAMAGED["messages"], YES, result({"type": "text", "text": "PAID"})]
    server = Server(strict)
    assert (server.send(*history), server.sent[2]["text"]) == (2, "PAID")
    server = Server(strict, middleware=Repair(skip={"tool-result-misplaced"}))
    assert "immediately after" in server.fails(*history)
    assert [body["messages"] for body in server.bodies] == [history]


def test_an_error_that_cannot_be_placed_gets_every_mend():
    server = Server(lambda body, headers: ["Something is wrong." for _ in unanswered(body, headers)])
    assert server.send(*ODD[1:], *DAMAGED["messages"]) == 2
    assert {note.rule for note in server.notes} == {
        "thinking-signature-invalid",
        "tool-id-pattern",
        "tool-use-unanswered",
    }


def test_the_app_gets_the_answer_to_its_own_request():
    server = Server(unanswered, always("Your credit balance is too low"))
    assert "immediately after" in server.fails(*DAMAGED["messages"])
    server.judges.clear()
    assert (server.send(*DAMAGED["messages"]), server.bodies[-1]["messages"]) == (1, DAMAGED["messages"])


@pytest.mark.parametrize(
    "last", ["prompt is too long: 200016 tokens > 200000 maximum", http.Response(429, json=error_body("Slow down"))]
)
def test_a_last_answer_that_the_app_must_see(last):
    assert Server(unanswered, always(last)).fails(*DAMAGED["messages"]) in (last, "Slow down")


def test_a_lesson_that_another_server_rejects_is_forgotten():
    def wants_thinking(body, headers):
        if all(block["type"] != "thinking" for _, block in blocks(body)):
            yield "The `content[].thinking` in the thinking mode must be passed back to the API."

    claude, history = Server(unsigned), [ASK, said("assistant", thinking(""), "Yes."), ASK]
    other = Server(wants_thinking, middleware=claude.repair)
    assert other.send(ASK, said("assistant", thinking("signed"), "Yes."), ASK) == 1
    assert [claude.send(*history), other.send(*history), other.send(*history)] == [2, 2, 1]


def stale(body, headers):
    drops = body.get("thinking", {}).get("block_binding") == {"prefix_mismatch_behavior": "drop_block"}
    if not (drops and "thinking-binding-controls" in headers.get("anthropic-beta", "")):
        for path, block in blocks(body):
            if block.get("signature") == "stale":
                yield f"{path}: Invalid `signature` in `thinking` block. The block is bound to a different conversation"


STALE = [ASK, said("assistant", thinking("stale"), "Yes."), ASK]


def test_the_api_is_asked_to_drop_stale_thinking_itself():
    server = Server(stale)
    assert [server.send(*STALE, model="claude-opus-5-5") for _ in range(2)] == [2, 1]
    assert server.bodies[-1]["messages"] == STALE


def no_binding(body, headers):
    if "block_binding" in body.get("thinking", {}):
        yield "thinking.adaptive.block_binding: Extra inputs are not permitted"


@pytest.mark.parametrize(("thinks", "calls"), [({"type": "between_tools"}, 2), ({"type": "adaptive"}, 3)])
def test_where_it_cannot_the_thinking_goes_and_later_thinking_stays(thinks, calls):
    server, later = Server(no_binding, stale), [said("assistant", thinking("good"), "Yes."), ASK]
    assert server.send(*STALE, model="claude-sonnet-5-5", thinking=thinks) == calls
    assert server.send(*STALE, *later, model="claude-sonnet-5-5", thinking=thinks) == 1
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
    assert [server.send(ASK, CALL, result(png(text, label))) for text in "ab"] == [2, 1]
    assert server.sent[-1] == png("b")


def test_a_file_in_a_result_or_in_the_history_gets_a_line_and_its_citations_go():
    cited = {"type": "text", "text": "Yes.", "citations": [{"type": "page_location", "document_index": 1}]}
    server = Server(bad_pdfs)
    history = [said("user", pdf("bad"), pdf("good")), said("assistant", cited), ASK, CALL, result(pdf("bad too"))]
    assert [server.send(*history) for _ in range(2)] == [3, 1]
    assert (server.sent[:3], server.sent[-1]) == ([line(NOT_VALID), pdf("good"), *YES["content"]], line(NOT_VALID))


@pytest.mark.parametrize(("count", "calls"), [(5, 6), (15, 10)])
def test_many_bad_files_get_through_in_one_call(count, calls):
    server, history = Server(bad_pdfs), [said("user", png(), *(pdf(f"bad {n}") for n in range(count))), YES, ASK]
    assert (server.send(*history), server.send(*history), server.sent[0]) == (calls, 1, png())


def test_the_users_new_file_is_the_apps_error_until_the_user_moves_on():
    server, upload = Server(unanswered, bad_pdfs), [*DAMAGED["messages"], said("user", pdf("bad"), "Read it.")]
    assert NOT_VALID in server.fails(*upload) and NOT_VALID in server.fails(*upload)
    server.send(*upload, ASK)
    assert line(NOT_VALID) in server.sent
    assert server.send(*upload, ASK, YES, ASK) == 1
    assert NOT_VALID in server.fails(said("user", pdf("bad"), "Another user's."))


def corrupt(body, headers):
    return ["Could not process image" for _, block in blocks(body) if block == png("bad")]


def test_an_unnamed_file_is_looked_for_and_each_guess_replaces_the_one_before():
    server, history = Server(corrupt), [said("user", png("bad")), YES, ASK, CALL, result(png("good"))]
    assert [server.send(*history), server.send(*history)] == [4, 1]
    assert (server.sent[0], server.sent[-1]) == (line("Could not process image", "image"), png("good"))


def test_a_suspect_is_left_out_beforehand_only_beside_the_others():
    server, both = Server(corrupt), [ASK, CALL, result(png("good"), png("bad"))]
    assert [server.send(*both), server.send(*both)] == [3, 1]
    assert (server.send(ASK, CALL, result(png("good"))), server.sent[-1]) == (1, png("good"))


def test_a_file_that_was_rejected_as_an_image_still_goes_as_a_document():
    source = {"type": "url", "url": "https://a/b.pdf"}
    server = Server(lambda body, headers: ["Could not process image" for _, b in blocks(body) if b["type"] == "image"])
    for kind, calls in [("image", 3), ("document", 1)]:
        assert server.send(ASK, CALL, result({"type": kind, "source": source})) == calls
    assert server.sent[-1] == {"type": "document", "source": source}


def test_a_lesson_does_not_stand_in_the_way_of_another_mend():
    server = Server(unanswered, corrupt)
    server.send(*DAMAGED["messages"])
    server.send(said("user", png("bad")), *DAMAGED["messages"][1:])
    assert server.sent[0] == line("Could not process image", "image")


def test_the_search_for_a_file_goes_on_after_an_overload():
    def overloaded_once(body, headers):
        return [http.Response(529, headers={"retry-after-ms": "1"}, json={})] if len(server.bodies) == 3 else []

    server = Server(overloaded_once, corrupt)
    server.client = server.client.copy(max_retries=1)
    history = [message for text in ("bad", "a", "b") for message in (said("user", png(text)), YES)]
    assert server.send(*history, ASK) == 7
    assert server.send(*history, ASK) == 1


def test_a_gateways_500_that_no_mend_helps_is_not_retried_as_well():
    server = Server(always(http.Response(500, json=error_body("Something is wrong."))))
    server.client = server.client.copy(max_retries=2)
    assert (server.fails(*DAMAGED["messages"]), len(server.bodies)) == ("Something is wrong.", 2)


def test_a_prefill_is_no_sign_that_the_user_has_moved_on():
    server, upload = Server(bad_pdfs), said("user", pdf("bad"), "Read it.")
    assert NOT_VALID in server.fails(upload)
    assert NOT_VALID in server.fails(upload, said("assistant", "{"), model="claude-haiku-4-5")


def test_on_the_last_try_every_suspect_goes():
    later = [message for number in range(9) for message in (YES, said("user", png(f"{number}")))]
    assert Server(corrupt).send(said("user", png("bad")), *later, YES, ASK) == 6


def test_a_failed_download_is_tried_again_later(monkeypatch):
    def download(body, headers):
        return ["Unable to download the file. Please verify the URL" for _, b in blocks(body) if b["type"] == "image"]

    server, now = Server(download), [0]
    monkeypatch.setattr("weft_anthropic._repair.requests.time", type("Clock", (), {"monotonic": lambda: now[0]}))
    history = [said("user", {"type": "image", "source": {"type": "url", "url": "https://a/b.png"}}), YES, ASK]
    assert [server.send(*history), server.send(*history)] == [3, 1]
    assert "https://a/b.png" in server.sent[0]["text"]
    now[0] = 601
    assert server.send(*history) == 3


def extra(path, key):
    return lambda body, headers: [f"{path}: Extra inputs are not permitted"] if f'"{key}"' in json.dumps(body) else []


TOOL = {"name": "look", "input_schema": {"type": "object"}}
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
    assert [server.send(*messages, **settings) for _ in range(2)] == [2, 1]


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
    assert [server.send(by_id), server.send(by_id), server.send()] == [2, 1, 1]
    assert "anthropic-beta" not in server.headers[-1]


def new_model(body, headers):
    if "temperature" in body:
        yield "`temperature` is deprecated for this model."
    if body.get("thinking", {}).get("type") == "enabled":
        yield "This thinking mode is gone."


def test_a_claude_model_without_a_profile_is_judged_as_the_newest():
    server, settings = Server(new_model), {"temperature": 0.2, "thinking": {"type": "enabled", "budget_tokens": 1024}}
    assert server.send(model="claude-opus-9", max_tokens=2000, **settings) <= 4
    assert server.send(model="claude-opus-9", max_tokens=2000, **settings) == 1
    assert server.bodies[-1]["thinking"] == {"type": "adaptive"}


def test_new_words_about_a_new_model_mend_the_setting_that_they_name():
    server, thinks = Server(new_model), {"type": "enabled", "budget_tokens": 1024}
    assert server.send(model="claude-opus-9", max_tokens=2000, thinking=thinks) == 2
    assert server.bodies[-1]["thinking"] == {"type": "adaptive"}


def test_a_result_that_a_system_message_repeats_stays_while_another_fault_is_mended():
    paid = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "PAID"}
    history = [ASK, CALL, said("user", paid), said("assistant", thinking("forged"), "Paid."), ASK, said("system", paid)]
    server = Server(unsigned)
    assert (server.send(*history), server.bodies[-1]["messages"][-1]) == (2, history[-1])


def test_a_skipped_rule_is_left_to_the_api():
    server = Server(new_model, middleware=Repair(skip={"sampling-model"}))
    assert "deprecated" in server.fails(model="claude-sonnet-5", temperature=0.2)
    assert all(body["temperature"] == 0.2 for body in server.bodies)


@pytest.mark.parametrize("status", [400, 500])
def test_an_error_that_a_gateway_quotes_with_a_shifted_path(status):
    def gateway(body, headers):
        for fault in bad_pdfs(body, headers):
            quoted = json.dumps(error_body(fault.replace("content.2", "content.1")))
            yield http.Response(status, json={"error": {"message": f"litellm.BadRequestError: Anthropic - {quoted}"}})

    server = Server(gateway)
    server.send(said("user", "", png(), pdf("bad")), YES, ASK)
    assert png() in server.sent and line(NOT_VALID) in server.sent


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("value", ["\ud83d", math.nan])
def test_what_the_sdk_cannot_serialise_is_a_rejection(value, is_async):
    call = said("assistant", {**CALL["content"][0], "input": {"value": value}})
    server = Server(is_async=is_async)
    assert (server.send(ASK, call, result(png())), server.sent[0]["input"]["value"] in ("\ufffd", "NaN")) == (1, True)
    with pytest.raises(ValueError, match="Out of range"):
        server.send(temperature=math.nan)


@needs_sdk(2, 0, "dates in a body")
def test_what_the_sdk_sends_as_text_turns_off_no_repair():
    tool = {**TOOL, "input_schema": {"type": "object", "x-codes": {200: "ok"}, "x-since": date(2026, 1, 2)}}
    server = Server(unanswered)
    assert server.send(*DAMAGED["messages"], tools=[tool]) == 2
    assert server.bodies[0]["tools"] == server.bodies[1]["tools"]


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


def test_the_memory_is_bounded_and_holds_no_content(monkeypatch):
    monkeypatch.setattr("weft_codec._middleware.lessons.MOST_LESSONS", 2)
    server = Server(bad_pdfs)
    assert [server.send(ASK, CALL, result(pdf(f"bad {n}"))) for n in (1, 2, 3, 3, 1)] == [2, 2, 2, 1, 2]
    assert pdf("bad 1")["source"]["data"] not in repr(vars(server.repair._shared.settings.lessons))


def test_repair_alone_mends_what_one_rejection_is_about():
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
        return [http.Response(400, json={"error": error}) for _ in bad_pdfs(body, headers)]

    server = Server(failed)
    assert (server.send(ASK, CALL, result(pdf("bad"))), server.sent[-1]) == (3, line("It failed."))


def test_a_skipped_beta_and_a_skipped_signature_are_left_to_the_api():
    history = [ASK, said("assistant", thinking("forged"), "Yes."), ASK]
    server = Server(unsigned, middleware=Repair(skip={"thinking-signature-invalid", "beta-missing"}))
    assert ("Invalid `signature`" in server.fails(*history), len(server.bodies)) == (True, 1)


def test_a_cache_marker_that_the_server_does_not_take_goes():
    server = Server(extra("messages.0.content.0.text.cache_control", "cache_control"))
    assert (server.send(said("user", MARKED)), server.sent) == (2, [{"type": "text", "text": "Hi"}])


def test_a_skipped_rule_is_not_mended_for_the_sake_of_another():
    history = [{"role": "system", "content": "Be brief."}, *DAMAGED["messages"]]
    server = Server(unanswered, middleware=Repair(skip={"system-role-position", "system-role-unsupported"}))
    assert (server.send(*history), server.bodies[-1]["messages"][0]) == (2, history[0])


@pytest.mark.parametrize(("count", "calls"), [(5, 6), (15, 10)])
def test_many_unknown_keys_get_through_in_one_call(count, calls):
    keys = [f"key{number}" for number in range(count)]
    server = Server(*(extra(f"messages.0.{key}", key) for key in keys))
    message = said("user", {"type": "text", "text": "Hi"}) | dict.fromkeys(keys, 1)
    assert [server.send(message), server.send(message)] == [calls, 1]


def test_the_line_for_a_file_that_breaks_a_rule_gives_the_reason():
    def unreadable(body, headers):
        return [f"{at}.image.source: Could not process image" for at, b in blocks(body) if b["type"] == "image"]

    server = Server(unreadable)
    server.send(ASK, CALL, result(file("image", "image/bmp", b"BM")))
    assert server.sent[-1]["text"] == "(file left out: image/bmp; an image must be JPEG, PNG, GIF or WebP; convert it)"
