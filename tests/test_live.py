"""The table of examples, the fake's words, and the check of the rules, which meets only servers of our own here."""

import json
import re
from pathlib import Path
from typing import get_args

import anthropic
import pytest

from tests.live import check
from tests.live.__main__ import main
from tests.live.examples import ACCEPTED, EXAMPLES, png
from weft_anthropic import Model
from weft_anthropic.testing import FakeAPI, Fault
from weft_anthropic.testing._server import Server
from weft_anthropic.testing._wire import error_body, json_answer, rejection
from weft_codec import (
    FilePart,
    ModelRequest,
    ReasoningPart,
    assistant,
    decode_error,
    lint,
    recover,
    user,
)
from weft_codec._for_fake import in_the_apis_words
from weft_codec._for_shell import RuleId
from weft_codec._rejections.reading import read_rejection
from weft_codec._rules.wordings import fact_in

RULES = (Path(__file__).parent.parent / "docs/rules.md").read_text()
ABOUT_THE_API, _, OURS = RULES.partition("## The library's own")
MODEL = "claude-sonnet-4-6"


def test_each_rule_about_the_api_has_an_example():
    ours = set(re.findall(r"^\| `([a-z-]+)` \|", OURS, re.MULTILINE)) - {"request-shape"}
    assert set(EXAMPLES) == set(get_args(RuleId)) - ours


def test_each_accepted_shape_is_one_that_the_manual_lists():
    listed = " ".join(OURS.partition("## Accepted shapes")[2].partition("\n## ")[0].split())
    for name in sorted(list(ACCEPTED)[2:], key=len, reverse=True):
        assert name in listed
        listed = listed.replace(name, "")
    assert set(re.findall(r"\w+", re.sub(r"\*\*.*?\*\*|^.*?repaired:", "", listed))) <= {
        *("and", "or", "if", "it", "fits", "the", "pattern", "Outside", "strict", "mode", "in")
    }


def test_each_example_breaks_its_rule_where_it_says_and_each_accepted_shape_breaks_none():
    said = {name: example.expectation(name, example.model, example.platform) for name, example in EXAMPLES.items()}
    assert [name for name in EXAMPLES if said[name] not in ("rejects", "may reject")] == []
    assert {example.expectation(name, MODEL, "anthropic") for name, example in ACCEPTED.items()} == {"takes"}


def reading(message):
    read = read_rejection(decode_error(400, error_body("invalid_request_error", message)))
    return read.rules or read.cause, read.paths, fact_in(read.words), read.file_kind


@pytest.mark.parametrize("rule", EXAMPLES)
def test_a_finding_is_put_in_words_that_are_read_as_the_apis(rule):
    example = EXAMPLES[rule]
    body, headers = example.on(example.model, example.platform)
    found = [item for item in lint(body, headers=headers, platform=example.platform) if item.rule == rule]
    assert found or example.unseen or rule in check.ALSO_FOUND_AS
    for finding in found:
        words = in_the_apis_words(finding, body, example.model)
        assert check.has_known_words(rule, words) or words.endswith(finding.detail)
        assert "[" not in words.partition(": ")[0]
        assert reading(f"{words} [{rule}]") == reading(words)


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("tool-id-pattern", "messages.1.content.0.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'"),
        ("schema-root-type", "tools.0.custom.input_schema.type: Field required"),
        ("thinking-off-extra-fields", "thinking.disabled.display: Extra inputs are not permitted"),
        ("document-type", "messages.2.content.0.tool_result.content.0.pdf.source.base64.data: The PDF specified was"),
        ("toolset-name-missing", "messages.2.content.0: copy toolset_name from the call"),
    ],
)
def test_the_fake_rejects_with_a_dotted_path_and_then_names_the_rule(rule, words):
    with pytest.raises(anthropic.BadRequestError) as caught:
        FakeAPI().client().messages.create(model=MODEL, **EXAMPLES[rule].body)
    message = caught.value.body["error"]["message"]
    assert (message[: len(words)], message.rpartition(" ")[2]) == (words, f"[{rule}]")


@pytest.mark.parametrize("bad", [png(8001), b"BM"])
def test_against_the_fake_recover_gives_up_the_bad_image_and_keeps_the_sound_one(bad):
    files = [FilePart("image/png", data=data) for data in (bad, png())]
    messages = [user(files[0]), assistant("Seen."), user(files[1]), assistant("Seen."), user("Go on.")]
    model = Model(MODEL, client=FakeAPI().client(), repair="off")
    with pytest.raises(anthropic.BadRequestError) as caught:
        model.generate(ModelRequest(messages))
    kept, _ = recover(caught.value, ModelRequest(messages), model.options)
    assert [part for message in kept for part in message.content if isinstance(part, FilePart)] == files[1:]


@pytest.fixture
def run(capsys, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "fake-key")
    # The two largest take seconds to send, and show nothing more about the check.
    small = {name: example for name, example in EXAMPLES.items() if name not in ("request-too-large", "image-bytes")}
    monkeypatch.setattr(check, "EXAMPLES", small)

    def run(server, *arguments):
        with server as url:
            status = main([*arguments, "--base-url", url])
        out = capsys.readouterr().out
        return status, out, re.findall(r"^  (.+?) on \S+: (.*)", out.partition("Contradicted:")[2], re.MULTILINE)

    return run


def thinks(request):
    return assistant(ReasoningPart("Real thinking.", "real"), "391.")


def answering(answer):
    return Server(lambda path, headers, content: answer).running()


def test_without_yes_it_names_the_most_that_it_can_cost_and_sends_nothing(run):
    fake = FakeAPI()
    status, out, _ = run(fake.serve(), MODEL, "claude-of-next-year")
    assert (status, fake.requests) == (0, [])
    assert re.fullmatch(
        r".*at most \d+ requests, .* for \$\d+\.\d\d\n.* for an unknown price\nNothing was sent.*\n", out
    )


def test_the_fake_contradicts_only_what_it_cannot_see(run, tmp_path):
    fake, models = FakeAPI(thinks), [MODEL, "claude-haiku-4-5", "claude-opus-5-6"]
    status, out, contradicted = run(fake.serve(), *models, "--yes", "--save", str(tmp_path / "new.jsonl"))
    assert (status, {name for name, _ in contradicted}) == (1, {"thinking-prefix-bound", "thinking-gap"})
    assert re.search(rf"^tool-use-unanswered +{MODEL} +rejects +rejected +known +taken$", out, re.MULTILINE)
    assert re.search(r"\n\nMay reject, and was taken: [1-9]\d*\n(  .*\n)*  tool-result-empty on", out)
    assert "\\u000a" not in out

    bounds = [check.most_tokens(model, "anthropic") for model in models]
    assert len(fake.requests) <= sum(requests for requests, _, _ in bounds)
    assert sum(sent.body.get("max_tokens", 0) for sent in fake.requests) <= sum(written for _, _, written in bounds)
    saved = [json.loads(line) for line in (tmp_path / "new.jsonl").read_text().splitlines()]
    assert [row["request"] for row in saved] == [sent.body for sent in fake.requests]
    assert len({row["id"] for row in saved}) == len(saved)
    assert '"signature": "real"' in json.dumps(saved)
    assert "fake-key" not in json.dumps(saved)


def test_a_server_that_takes_everything_contradicts_each_error(run):
    status, _, contradicted = run(answering(json_answer(200, {"content": []})), MODEL, "--yes")
    assert (status, {text for _, text in contradicted}) == (1, {"it was taken, but the rule says that it is rejected"})
    assert {"text-empty", "tool-use-unanswered"} <= dict(contradicted).keys()
    assert {"tool-result-empty", "lone-surrogate", *ACCEPTED}.isdisjoint(dict(contradicted))


def test_a_server_that_rejects_everything_contradicts_the_repairs_and_the_accepted_shapes(run):
    status, out, contradicted = run(answering(rejection("No.\x1b[2J")), MODEL, "--yes")
    assert (status, "\x1b" in out) == (1, False)
    assert dict(contradicted)["a plain request"].startswith("it was rejected, but the rules let it pass")
    assert dict(contradicted)["text-empty"].startswith("its repair was rejected")
    assert re.search(r"^prefill-unsupported .* rejected +other +-$", out, re.MULTILINE)


@pytest.mark.parametrize(
    ("code", "words"), [(401, "invalid x-api-key"), (400, "Your credit balance is too low to access the API.")]
)
def test_it_stops_at_the_first_error_that_is_not_about_the_request(run, code, words):
    fake = FakeAPI(lambda request: Fault.status(code, error_body("some_error", words)))
    status, out, contradicted = run(fake.serve(), MODEL, "--yes")
    assert (status, contradicted, words in out, len(fake.requests)) == (2, [], True, 1)


def test_it_waits_after_a_rate_limit_and_sends_only_what_is_named(run):
    fake = FakeAPI(Fault.rate_limit(0.01), thinks)
    status, out, _ = run(fake.serve(), MODEL, "--yes", "--only", "text-empty,tool-id-pattern")
    assert (status, re.findall(rf"^(\S+) +{MODEL}", out, re.MULTILINE)) == (0, ["text-empty", "tool-id-pattern"])
    with pytest.raises(SystemExit):
        run(fake.serve(), MODEL, "--only", "text-emtpy")


def test_on_a_cloud_it_sends_that_clouds_requests(run, monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "fake-token")
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    fake = FakeAPI(thinks)
    _, out, contradicted = run(fake.serve(), f"us.anthropic.{MODEL}", "--cloud", "bedrock", "--yes")
    assert (contradicted, fake.requests[0].path) == ([], f"/model/us.anthropic.{MODEL}/invoke")
    assert re.search(r"^media-file-id .* rejects +rejected", out, re.MULTILINE)


def test_it_overwrites_no_file(run, tmp_path):
    (tmp_path / "old.jsonl").write_text("kept")
    with pytest.raises(SystemExit):
        run(FakeAPI().serve(), MODEL, "--yes", "--save", str(tmp_path / "old.jsonl"))
    assert (tmp_path / "old.jsonl").read_text() == "kept"


def test_an_index_that_is_no_blocks_is_only_a_step_of_the_path():
    body = {"model": MODEL, "max_tokens": 1, "messages": [{"role": "user", "content": "Hi"}]}
    body["tools"] = [
        {"name": "a", "input_schema": {"type": "object", "properties": {"a": {"anyOf": [{"type": "str"}]}}}}
    ]
    [finding] = lint(body)
    assert in_the_apis_words(finding, body, MODEL).startswith("tools.0.custom.input_schema: JSON schema is invalid")
