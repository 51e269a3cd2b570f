"""What each file command prints, and its exit status."""

import json
from pathlib import Path

import pytest

from tests.shell.cli.samples import BATCH, CALL, EVENTS, REPLY, REQUEST, UNANSWERED, lines, saying, sse

ENCODE = ("encode", "--model", "claude-sonnet-5")
SAMPLED = {**REQUEST, "model": "claude-sonnet-4-6", "temperature": 0.5}
NAMELESS = {key: value for key, value in SAMPLED.items() if key != "model"}
OLD, NEW = "Anthropic-Version: 2023-06-01", "anthropic-version:2026-10-21"


def test_encode_prints_the_body(run):
    result = run(*ENCODE, file=[{"role": "user", "content": "Héllo"}])
    messages = [{"role": "user", "content": [{"type": "text", "text": "Héllo"}]}]
    assert result.json == {"model": "claude-sonnet-5", "max_tokens": 4096, "messages": messages}
    assert (result.status, result.err) == (0, "")
    assert "Héllo" in result.out


def test_encode_sends_notes_to_stderr(run):
    result = run(*ENCODE, file=[{"role": "user", "content": " "}])
    assert (result.status, result.json["messages"][0]["content"][0]["text"]) == (0, "(empty message)")
    assert result.err.startswith("in.json: note: messages[0]")


def test_encode_names_a_header_that_the_body_needs(run):
    part = {"type": "file", "media_type": "application/pdf", "file_id": "file_1"}
    result = run(*ENCODE, file=[{"role": "user", "content": [part]}])
    assert result.err == "in.json: note: send this with the header anthropic-beta: files-api-2025-04-14\n"


def test_encode_of_a_refused_transcript_is_status_1(run):
    status, out, err = run(*ENCODE, file=[{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}])
    assert (status, out) == (1, "")
    assert err.startswith("in.json: error: messages[1]") and err.endswith("[prefill-unsupported]\n")


def test_encode_of_a_damaged_transcript_names_the_place(run):
    status, out, err = run(*ENCODE, file=[{"role": "user", "content": [{"type": "video"}]}])
    assert (status, out) == (2, "")
    assert err.startswith("weft-anthropic: in.json: messages[0].content[0]: unknown part type 'video'")


def test_encode_of_a_request_points_to_the_right_commands(run):
    message = "weft-anthropic: in.json: is no list of messages; for a request body, use lint or fix\n"
    assert run(*ENCODE, file=REQUEST) == (2, "", message)


@pytest.mark.parametrize("file", [sse(EVENTS), lines(EVENTS), EVENTS, REPLY], ids=["stream", "lines", "list", "reply"])
def test_decode_prints_the_finish_of_each_form(run, file):
    result = run("decode", file=file)
    finish = result.json
    assert (result.status, result.err) == (0, "")
    assert (finish["reason"], finish["text"], finish["usage"]["output_tokens"]) == ("tool_calls", "Héllo", 9)
    assert finish["tool_calls"] == [{"type": "tool_call", "id": "toolu_1", "name": "echo", "args": {"message": "hé"}}]


def test_decode_prints_each_event_on_a_line(run):
    events = [json.loads(line) for line in run("decode", "--events", file=sse(EVENTS)).out.splitlines()]
    assert events[0] == {"type": "text_delta", "text": "Hé", "index": 0}
    assert [event["type"] for event in events] == [*["text_delta"] * 2, *["tool_call_delta"] * 2, "tool_call", "finish"]


OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (sse(EVENTS[:-2]), "before its stop reason"),
        (sse([*EVENTS[:3], OVERLOADED]), "overloaded_error"),
        (OVERLOADED, "overloaded_error"),
        (sse(EVENTS * 2), "a second message"),
        (lines([*EVENTS[:3], 7]), "malformed"),
        (
            sse(EVENTS[:3]) + 'data: {"type": "con',
            "the rest is not JSON: Unterminated string starting at line 10, column 16",
        ),
    ],
    ids=["cut", "error-event", "error-body", "two-replies", "no-event", "cut-in-a-line"],
)
def test_decode_of_a_broken_stream_is_status_1_and_prints_no_reply(run, file, cause):
    status, out, err = run("decode", file=file)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert err.startswith("in.json: ") and cause in err


def test_decode_prints_the_events_before_a_break(run):
    result = run("decode", "--events", file=sse(EVENTS[:3]))
    assert (result.status, result.json["text"]) == (1, "Hé")


@pytest.mark.parametrize("file", [REQUEST, "[]", "[1]", "<html>Bad gateway</html>", ": only a comment\n"])
def test_decode_of_something_else_is_status_2(run, file):
    assert run("decode", file=file) == (2, "", "weft-anthropic: in.json: is no event stream and no reply\n")


def test_lint_of_a_clean_request_is_silent(run):
    assert run("lint", "request.json") == (0, "", "")


def test_lint_prints_file_severity_path_and_rule(run):
    status, out, err = run("lint", file=UNANSWERED)
    assert (status, err, out.count("\n")) == (1, "", 1)
    assert out.startswith("in.json: error: messages[1].content[0]: ") and out.endswith(" [tool-use-unanswered]\n")


def test_lint_prints_json_if_asked(run):
    [finding] = run("lint", "--json", file=UNANSWERED).json
    assert finding.pop("detail")
    assert finding == {
        "file": "in.json",
        "rule": "tool-use-unanswered",
        "severity": "error",
        "path": "messages[1].content[0]",
    }
    assert run("lint", "--json", "request.json") == (0, "[]\n", "")


@pytest.mark.parametrize(
    ("file", "place"),
    [
        (lines([REQUEST]) + "\n" + lines([UNANSWERED]), "in.json:3"),
        ([REQUEST, UNANSWERED], "in.json[1]"),
        ({"requests": BATCH}, "in.json[1] (bad)"),
        (lines(BATCH), "in.json:2 (bad)"),
        ({"params": UNANSWERED}, "in.json (no custom_id)"),
        (lines([REQUEST, 7]), "in.json:2"),
    ],
    ids=["lines", "list", "batch", "batch-lines", "no-id", "number"],
)
def test_lint_says_which_request_of_a_file_is_at_fault(run, file, place):
    result = run("lint", "--json", file=file)
    assert (result.status, [finding["file"] for finding in result.json]) == (1, [place])


@pytest.mark.parametrize(
    ("headers", "status", "severities"),
    [((), 0, ["warning"]), (("--header", OLD), 0, []), (("--header", NEW), 1, ["error"])],
)
def test_lint_judges_by_the_version_header(run, headers, status, severities):
    result = run("lint", "--json", *headers, file=SAMPLED)
    assert (result.status, [finding["severity"] for finding in result.json]) == (status, severities)


@pytest.mark.parametrize(("file", "rules"), [(NAMELESS, ["sampling-model"]), (SAMPLED, [])])
def test_the_model_option_is_only_for_a_body_that_names_none(run, file, rules):
    result = run("lint", "--json", "--header", OLD, "--model", "claude-sonnet-5", file=file)
    assert [finding["rule"] for finding in result.json] == rules


def test_lint_goes_on_after_an_unreadable_file(run):
    status, out, err = run("lint", "missing.json", file=UNANSWERED)
    assert (status, err) == (2, "weft-anthropic: missing.json: No such file or directory\n")
    assert "tool-use-unanswered" in out


def test_fix_prints_a_sound_request_as_it_is(run):
    body = {"stream": True, **REQUEST, "metadata": {"user_id": "u"}}
    result = run("fix", file=body)
    assert (result.status, list(result.json.items()), result.err) == (0, list(body.items()), "")


def test_fix_prints_a_request_that_passes_lint(run):
    result = run("fix", file={**UNANSWERED, "stream": True, "metadata": {"user_id": "u"}})
    fixed = result.json
    assert result.status == 0
    assert result.err.startswith("in.json: note: messages[1]") and "[tool-use-unanswered]" in result.err
    assert (fixed["model"], fixed["stream"], fixed["metadata"]) == ("claude-sonnet-5", True, {"user_id": "u"})
    assert fixed["messages"][2]["content"][0]["tool_use_id"] == "toolu_1"
    assert run("lint", file=result.out) == (0, "", "")
    assert run("fix", file=result.out) == (0, result.out, "")


def test_fix_names_the_header_that_a_request_needs(run):
    result = run("fix", file=SAMPLED)
    assert (result.status, result.json) == (0, SAMPLED)
    assert result.err == "in.json: note: send this with the header anthropic-version: 2023-06-01\n"


def test_fix_counts_every_value_of_a_repeated_header(run):
    body = {**REQUEST, "model": "claude-sonnet-4-5", "thinking": {"type": "enabled", "budget_tokens": 2000}}
    betas = ("--header", "anthropic-beta:interleaved-thinking-2025-05-14", "--header", "anthropic-beta:other")
    body["tools"] = UNANSWERED["tools"]
    assert run("fix", file=body).status == 1
    assert run("fix", *betas, file=body).json == body


def test_fix_fits_a_nameless_body_to_the_given_model_and_leaves_it_nameless(run):
    result = run("fix", "--model", "claude-sonnet-5", file=NAMELESS)
    assert (result.status, sorted(result.json)) == (0, ["max_tokens", "messages"])


def test_fix_asks_for_a_model_if_there_is_none(run):
    assert run("fix", file=NAMELESS) == (2, "", "weft-anthropic: in.json: names no model; give one with --model\n")


def test_fix_reports_what_it_repaired_in_reading(run):
    answer = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "toolu_1", "content": "ok"}]}
    messages = [*REQUEST["messages"], {"role": "assistant", "content": [{**CALL, "input": '{"a": 1}'}]}, answer]
    result = run("fix", file={**UNANSWERED, "messages": messages})
    assert (result.status, result.json["messages"][1]["content"][0]["input"]) == (0, {"a": 1})
    assert result.err.endswith(": the arguments were made an object [tool-input-not-object]\n")


def test_fix_of_a_refused_request_is_status_1_and_prints_none(run):
    status, out, err = run("fix", file={**SAMPLED, "temperature": 7})
    assert (status, out) == (1, "")
    assert err.startswith("in.json: error: ") and err.endswith("[temperature-range]\n")


def test_fix_says_what_it_could_not_repair(run):
    result = run("fix", file={**REQUEST, "thinking": "yes"})
    assert (result.status, result.json["thinking"]) == (1, "yes")
    assert result.err.startswith("in.json: error: thinking: ")


@pytest.mark.parametrize("file", ["[]", {"model": "m"}, {"model": "m", "messages": ["text"]}])
def test_fix_of_what_is_no_request_is_status_2(run, file):
    status, out, err = run("fix", file=file)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert err.startswith("weft-anthropic: in.json: ")


def test_diff_of_a_request_that_grew_is_status_0(run):
    longer = {**REQUEST, "messages": UNANSWERED["messages"]}
    holds = "The second request extends the first: the cached prefix holds.\n"
    assert run("diff", "request.json", file=longer) == (0, holds, "")


def test_diff_shows_the_place_both_values_and_the_cost(run):
    result = run("diff", "request.json", file={**REQUEST, "system": "Be brief"})
    assert result.status == 1
    assert result.out.splitlines() == [
        "The cached prefix breaks at system",
        "  before: (nothing)",
        '  after: {"type": "text", "text": "Be brief"}',
        "  invalidates: system, messages",
    ]


def test_diff_shows_texts_that_look_alike_as_escapes(run):
    shown = run("diff", "request.json", file=saying("He\u0301llo")).out.splitlines()
    assert shown[1:3] == [r'  before: "H\u00e9llo"', r'  after: "He\u0301llo"']


def test_diff_shows_long_values_around_their_first_difference(run):
    Path("long.json").write_text(json.dumps(saying("a" * 5000 + "MONDAY" + "z" * 5000)))
    shown = run("diff", "long.json", file=saying("a" * 5000 + "FRIDAY" + "z" * 5000)).out.splitlines()
    assert shown[1:3] == [
        f"  {title}: ...{'a' * 100}{day}{'z' * 294}..." for title, day in (("before", "MONDAY"), ("after", "FRIDAY"))
    ]


@pytest.mark.parametrize("files", [("bad.json", "request.json"), ("request.json", "bad.json")])
def test_diff_names_the_file_that_is_no_request(run, files):
    Path("bad.json").write_text("{}")
    assert run("diff", *files) == (2, "", "weft-anthropic: bad.json: a request needs a list of messages\n")


def test_fix_drops_a_top_k_that_the_model_rejects(run):
    result = run("fix", file={**REQUEST, "model": "claude-sonnet-5", "top_k": 5})
    assert (result.status, "top_k" in result.json) == (0, False)
    assert "in.json: note: top_k: not sent: this model takes no top_k but its default [sampling-model]\n" in result.err


def test_encode_trusts_thinking_since_it_has_no_prompt_to_check_it_against(run):
    parts = [{"type": "reasoning", "text": "", "signature": "s"}, {"type": "text", "text": "Yes."}]
    question = {"role": "user", "content": "Hi"}
    transcript = [question, {"role": "assistant", "content": parts, "fingerprint": "of.another"}, question]
    result = run("encode", "--model", "claude-opus-5-5", file=transcript)
    assert (result.json["messages"][1]["content"][0]["signature"], result.err) == ("s", "")


def test_fix_does_not_indent_what_nests_deep(run):
    deep = [0] * 20_000
    for _ in range(100):
        deep = [deep]
    result = run("fix", file={**REQUEST, "metadata": {"a": deep}})
    assert (result.json["metadata"], len(result.out) < 100_000) == ({"a": deep}, True)


def test_fix_gives_a_request_its_max_tokens(run):
    result = run("fix", file={"model": "claude-sonnet-5", "messages": REQUEST["messages"]})
    assert (result.status, result.json["max_tokens"], "[max-tokens-ceiling]" in result.err) == (0, 4096, True)
