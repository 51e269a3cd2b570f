"""The README and the manual are true: their examples run, their links lead somewhere, and the rules page is whole."""

import doctest
import inspect
import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import get_args

import anthropic
import httpx2
import pytest

from tests import reference
from weft_anthropic import Model, Repair
from weft_anthropic.testing import FakeAPI, Fault
from weft_codec import (
    CutCall,
    ModelFinish,
    ModelRequest,
    OpaquePart,
    Options,
    ReasoningPart,
    TextPart,
    ToolCallPart,
    Usage,
    assistant,
    encode,
    user,
)
from weft_codec._api.names import valid_name
from weft_codec._rules.wordings import WORDINGS, plainly
from weft_codec._values.notes import RuleId

ROOT = Path(__file__).parent.parent
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]
RECORDS = sorted(f"adr/{path.name}" for path in ROOT.glob("adr/*.md"))
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL)
CONSOLE = re.compile(r"^```console\n(.*?)^```\n", re.MULTILINE | re.DOTALL)


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def finish(reason, *parts, **keywords):
    return ModelFinish(reason, message=assistant(*parts), **keywords)


def server_call(name):
    return OpaquePart({"type": "server_tool_use", "id": f"srvtoolu_{name}", "name": name, "input": {}})


def server_result(name):
    return OpaquePart({"type": f"{name}_tool_result", "tool_use_id": f"srvtoolu_{name}", "content": []})


THOUGHT = ReasoningPart("Let me see.", "signature")
ECHO = ToolCallPart("toolu_1", "echo", {"message": "hello"})
CITATION = {"type": "char_location", "cited_text": "Refunds take five days.", "document_index": 0}
COMPACTED = {
    "content": [{"type": "compaction", "content": "We are planning a migration."}],
    "stop_reason": "compaction",
    "usage": {"input_tokens": 0, "output_tokens": 0, "iterations": [{"type": "compaction", "input_tokens": 100_000}]},
}

# What the API answers to each page's examples, in order.
SCRIPTS = {
    "README.md": [assistant(THOUGHT, ECHO), "The tool answered: hello"],
    "docs/replies.md": ["Hello!", ToolCallPart("toolu_1", "weather", {"city": "Oslo"}), "Hello!"],
    "docs/cost.md": [
        finish("max_tokens"),
        Fault.error_event(),
        *[finish("stop", "So.", usage=Usage(1000, 100))] * 3,
        "Paris.",
        "Lima.",
    ],
    "docs/options.md": ["Hello from Bedrock.", "Hello from Vertex."],
    "docs/codec.md": ["Hello!", "Hello!"],
    "docs/content.md": [TextPart("Five days.", citations=[CITATION])],
    "docs/context.md": [
        Fault.status(
            400, {"error": {"message": "messages.0.content.1.pdf.source: The PDF specified is password protected."}}
        ),
        "I could not open it.",
        COMPACTED,
        finish("stop", "First, a backup.", usage=Usage(900, 5), extra={"context_management": {"applied_edits": []}}),
    ],
    "docs/errors.md": [
        Fault.cut("Once upon a time, a stream broke.", after=4),
        Fault.rate_limit(0.01),
        Fault.error_event(after=1),
        "Once upon a time, a retry worked.",
    ],
    "docs/existing-app.md": ["Let me check whether it was deleted.", "Hello!"],
    "docs/storage.md": ["It is noon."],
    "docs/tools.md": [
        ToolCallPart("toolu_1", "forecast", {"city": "Oslo"}),
        finish("paused", server_call("web_search"), server_result("web_search"), container="container_1"),
        finish("paused", server_call("bash_code_execution")),
        assistant(server_result("bash_code_execution"), "About 800 mm a year."),
        ToolCallPart("toolu_1", "bash", {"command": "ls"}),
        ToolCallPart("toolu_2", "clock", {}),
        ToolCallPart("toolu_1", valid_name("files.read"), {"wrapped_input": {"path": "notes.txt"}}),
    ],
    "docs/structured-output.md": [
        assistant(THOUGHT, '{"city": "Paris", "stars": 5}'),
        finish("max_tokens", '{"city": "Mad'),
    ],
    "docs/thinking.md": [assistant(THOUGHT, "No.")],
}


def environment(url):
    return {
        **dict.fromkeys(("ANTHROPIC_BASE_URL", "ANTHROPIC_BEDROCK_BASE_URL", "ANTHROPIC_VERTEX_BASE_URL"), url),
        **dict.fromkeys(("ANTHROPIC_API_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "VERTEX_TOKEN"), "fake"),
        **dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), os.devnull),
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def run_example(page, example, namespace):
    before = set(namespace)
    # The blank lines make a traceback name the line of the page.
    source = "\n" * example.string.count("\n", 0, example.start(1)) + example[1]
    exec(compile(source, str(ROOT / page), "exec"), namespace)
    for test in [value for name, value in namespace.items() if name.startswith("test_") and name not in before]:
        with pytest.MonkeyPatch.context() as patch:
            test(**dict.fromkeys(inspect.signature(test).parameters, patch))


def undone_by(stack, install=Repair.install):
    def install_until_the_page_ends(repair):
        stack.callback(repair.uninstall)
        return install(repair)

    return install_until_the_page_ends


@pytest.fixture
def run_page(monkeypatch, capsys):
    """Runs a page's examples against a script. Returns the fake, and what each example printed."""

    def run(page, script):
        api, namespace, printed = FakeAPI(*script), {"__name__": "example"}, []
        with ExitStack() as stack:
            url = stack.enter_context(api.serve())
            monkeypatch.setattr(Repair, "install", undone_by(stack))
            for name, value in environment(url).items():
                monkeypatch.setenv(name, value)
            for example in EXAMPLE.finditer(read(page)):
                try:
                    run_example(page, example, namespace)
                finally:
                    for value in namespace.values():
                        if isinstance(value, (Model, anthropic.Anthropic)):
                            stack.callback(value.close)
                printed.append(capsys.readouterr().out.rstrip("\n"))
        return api, printed

    return run


@pytest.mark.parametrize("page", [page for page in PAGES if "```python" in read(page)])
def test_the_examples_of_a_page_run_and_print_what_it_shows(page, run_page):
    script = SCRIPTS.get(page, [])
    api, printed = run_page(page, script)
    assert printed == [output.rstrip("\n") for _, output in EXAMPLE.findall(read(page))]
    assert len(printed) == read(page).count("```python")
    assert api.remaining == 0


def test_the_server_tools_example_passes_the_last_container_on(run_page):
    api, _ = run_page("docs/tools.md", SCRIPTS["docs/tools.md"])
    assert [sent.body.get("container") for sent in api.requests[1:4]] == [None, "container_1", "container_1"]


@pytest.mark.parametrize(
    ("model", "keywords"),
    [
        ("us.anthropic.claude-sonnet-5", {"context_management": {"edits": [{"type": "compact_20260112"}]}}),
        ("anthropic.claude-haiku-4-5-20251001-v1:0", {"temperature": 0.5}),
        (
            "arn:aws:bedrock:us-east-1:1:application-inference-profile/a",
            {"extra_headers": {"anthropic-beta": ["a", "b"]}},
        ),
    ],
)
def test_the_bedrock_example_sends_what_the_sdks_client_sends(model, keywords):
    [source] = [source for source, _ in EXAMPLE.findall(read("docs/codec.md")) if "def for_bedrock" in source]
    exec(source.partition("\n\n\npath")[0], example := {})
    encoded, sent = encode(ModelRequest([user("Hi")]), Options(model, platform="bedrock", **keywords)), []
    http = httpx2.Client(transport=httpx2.MockTransport(lambda request: sent.append(request) or httpx2.Response(200)))
    client = anthropic.AnthropicBedrock(
        aws_region="us-east-1", api_key="fake", base_url="http://127.0.0.1", http_client=http
    )
    client.messages.create(**encoded.sdk_kwargs(), stream=True)
    path, body, headers = example["for_bedrock"](encoded)
    assert (sent[0].url.raw_path.decode(), json.loads(sent[0].content)) == (path, body)
    assert (headers, "anthropic-beta" in sent[0].headers) == ({}, False)


def roles(sent):
    return [message["role"] for message in sent.body["messages"]]


def test_the_readme_loop_resumes_a_paused_turn(run_page):
    api, printed = run_page("README.md", [finish("paused", server_call("web_search")), "Done."])
    assert printed[0] == "Done."
    assert [roles(sent) for sent in api.requests] == [["user"], ["user", "assistant"]]


def test_the_readme_loop_answers_the_whole_calls_of_a_cut_reply_and_no_other(run_page):
    cut = finish("max_tokens", ECHO, cut_calls=[CutCall("toolu_2", "echo", '{"mess')])
    api, printed = run_page("README.md", [cut, "Done."])
    _, calls, results = api.requests[1].body["messages"]
    assert [block["id"] for block in calls["content"]] == ["toolu_1"]
    assert [block["tool_use_id"] for block in results["content"]] == ["toolu_1"]
    assert printed[0] == "Done."


@pytest.mark.parametrize(
    ("script", "raw"),
    [
        ([finish("max_tokens", "The answer is")], "max_tokens"),
        ([finish("max_tokens", cut_calls=[CutCall("toolu_1", "echo", '{"mess')])], "max_tokens"),
        ([finish("refusal", "I would", ECHO)], "refusal"),
        ([finish("paused", server_call("web_search"), server_result("web_search"))] * 10, "pause_turn"),
        ([ECHO] * 10, "tool_use"),
    ],
    ids=["cut text", "cut call", "refused", "paused for ever", "calling for ever"],
)
def test_the_readme_loop_fails_on_an_incomplete_reply(script, raw, run_page):
    with pytest.raises(SystemExit, match=f"^The reply is incomplete: {raw}$"):
        run_page("README.md", script)


@pytest.mark.parametrize("page", [page for page in PAGES if "$ weft-anthropic" in read(page)])
def test_the_commands_of_a_page_print_what_it_shows(page, tmp_path):
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    env["WEFT_MODEL_REQUESTS"] = "deny"
    steps = re.split(r"^\$ ", "".join(CONSOLE.findall(read(page))), flags=re.MULTILINE)[1:]
    for step, following in zip(steps, [*steps[1:], ""], strict=True):
        command, _, shown = step.partition("\n")
        if command.startswith("cat ") and not (tmp_path / command[4:]).exists():
            (tmp_path / command[4:]).write_text(shown)
        elif command != "echo $?":
            done = subprocess.run(f"exec 2>&1; {command}", shell=True, cwd=tmp_path, env=env, capture_output=True)
            printed = done.stdout.decode()
            assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), f"{command}\n{printed}"
            assert done.returncode == (int(following.split()[-1]) if following.startswith("echo $?") else 0), command


def test_the_readme_has_the_test_command_that_ci_runs():
    assert re.findall(r"^python3 -m venv .*pytest$", read("README.md"), re.MULTILINE) == [
        "python3 -m venv .venv && .venv/bin/pip install -q -e '.[test]' && .venv/bin/python -m pytest"
    ]


def prose(page):
    return re.sub(r"^```.*?^```$", "", read(page), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, *RECORDS, "tests/README.md"])
def test_each_relative_link_leads_to_a_file_and_a_heading(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = (ROOT / page).parent / path if path else ROOT / page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append((path, anchor))
    assert broken == []


def test_the_reference_is_what_the_public_names_say():
    assert read("docs/reference.md") == reference.page()


def test_the_readme_lists_every_page():
    assert [page for page in PAGES[1:] if f"]({page})" not in read("README.md")] == []


@pytest.mark.parametrize("record", RECORDS)
def test_a_decision_record_has_its_three_sections(record):
    assert re.findall(r"^## (.*)", prose(record), re.MULTILINE) == ["Context", "Decision", "Consequences"]


def test_the_rules_page_has_one_row_for_each_rule():
    rows = re.findall(r"^\| `([a-z0-9-]+)` \|.*\|.*\|", read("docs/rules.md"), re.MULTILINE)
    assert sorted(rows) == sorted(get_args(RuleId))


def test_each_rule_can_be_found_in_the_source_by_its_id():
    files = [path for path in ROOT.glob("codec/**/*.py") if path.name != "notes.py" and "strategies" not in path.parts]
    named = {name for path in files for name in re.findall(r'(?<=["`])[a-z0-9-]+(?=["`])', read(path))}
    assert set(get_args(RuleId)) - named == set()


def test_the_rules_page_has_each_wording_that_the_code_knows():
    rows = {row.split("`")[1]: plainly(row) for row in re.findall(r"^\| `.*", read("docs/rules.md"), re.MULTILINE)}
    assert [words for words in WORDINGS if plainly(words.sign) not in rows[words.rule]] == []
