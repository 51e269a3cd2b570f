"""The kinds of file that `lint`, `fix` and `encode` take, and those that they do not."""

import json

import pytest

from tests.shell.cli.samples import BATCH, REPLY, REQUEST, TRANSCRIPT, UNANSWERED, lines

NO_RESULT = "No result was recorded for this tool call. It may have run, so check before you repeat it."
RESULT = {"type": "tool_result", "tool_use_id": "toolu_1", "content": [{"type": "text", "text": NO_RESULT}]}
ANSWER = {"role": "user", "content": [RESULT | {"is_error": True}, {"type": "text", "text": "Stop"}]}
FIXED = {**UNANSWERED, "messages": [*UNANSWERED["messages"][:2], ANSWER]}
FIXED_BATCH = [BATCH[0], {"custom_id": "bad", "params": FIXED}]
HI = {"role": "user", "content": "Hi"}


def test_lint_takes_a_list_of_messages(run):
    result = run("lint", "--json", file=UNANSWERED["messages"])
    assert [(found["rule"], found["path"]) for found in result.json] == [
        ("tool-use-unanswered", "messages[1].content[0]")
    ]


def test_fix_gives_a_list_of_messages_back_as_a_list(run):
    result = run("fix", file=UNANSWERED["messages"])
    assert (result.status, result.json, result.err.count("\n")) == (0, FIXED["messages"], 1)


def test_a_list_is_not_blamed_for_the_tools_that_it_cannot_hold(run):
    found = {**RESULT, "content": [{"type": "tool_reference", "tool_name": "weather"}]}
    messages = [
        *UNANSWERED["messages"][:2],
        {"role": "user", "content": [found]},
        {"role": "assistant", "content": "So."},
    ]
    assert run("lint", file=messages) == (0, "", "")
    assert run("fix", file=messages).json == messages


def test_the_system_message_that_leads_a_list_is_not_lost(run):
    result = run("fix", file=[{"role": "system", "content": "Be brief."}, HI])
    assert result.json == {"system": [{"type": "text", "text": "Be brief."}], "messages": [HI]}


@pytest.mark.parametrize(
    ("given", "fixed"),
    [
        ([REQUEST, UNANSWERED], [REQUEST, FIXED]),
        (BATCH, FIXED_BATCH),
        ([[HI], UNANSWERED["messages"]], [[HI], FIXED["messages"]]),
    ],
    ids=["bodies", "batch", "lists"],
)
def test_fix_gives_json_lines_back_as_json_lines(run, given, fixed):
    result = run("fix", file=lines(given))
    assert (result.status, list(map(json.loads, result.out.splitlines()))) == (0, fixed)
    assert result.err.startswith("in.json:2")


@pytest.mark.parametrize("wrap", [list, lambda entries: {"requests": entries, "note": "mine"}], ids=["list", "object"])
def test_fix_keeps_the_shape_of_a_batch(run, wrap):
    assert run("fix", file=wrap(BATCH)).json == wrap(FIXED_BATCH)


def test_a_request_that_cannot_be_repaired_stays_among_the_others_as_it_was(run):
    hopeless = {**UNANSWERED, "tool_choice": {"type": "tool", "name": "absent"}}
    result = run("fix", file=lines([hopeless, UNANSWERED]))
    assert (result.status, list(map(json.loads, result.out.splitlines()))) == (1, [hopeless, FIXED])
    assert result.err.splitlines()[-1].startswith("in.json:1: error: tool_choice")


def test_no_tool_of_a_batch_is_renamed_since_nothing_would_undo_that_in_its_results(run):
    batch = [
        {"custom_id": "dotted", "params": {**REQUEST, "tools": [{"name": "a.b", "input_schema": {"type": "object"}}]}}
    ]
    result = run("fix", file=[*batch, BATCH[1]])
    assert (result.status, result.json) == (1, [*batch, FIXED_BATCH[1]])
    assert result.err.endswith("[tool-name-pattern]\n")


def test_fix_prints_nothing_where_a_torn_line_would_be_lost(run):
    status, out, err = run("fix", file=lines([REQUEST]) + '{"model": "cla\n' + lines([REQUEST]))
    assert (status, out, "line 2" in err) == (2, "", True)


@pytest.mark.parametrize("command", ["lint", "fix"])
@pytest.mark.parametrize("file", [lines([{"status": 200, "request": REQUEST}] * 50), "7", "[]", REPLY], ids=range(4))
def test_a_file_of_another_kind_gets_one_message(run, command, file):
    expected = 'expected a body with "messages", a list of messages, a batch, or one of those on each line'
    assert run(command, file=file) == (2, "", f"weft-anthropic: in.json: holds no request; {expected}\n")


@pytest.mark.parametrize("command", ["lint", "fix"])
def test_a_stored_history_is_not_taken_for_the_apis_messages(run, command):
    message = "is a stored history, not the API's messages; turn it into those with encode"
    assert run(command, file=TRANSCRIPT) == (2, "", f"weft-anthropic: in.json: {message}\n")


@pytest.mark.parametrize("marked", [{"cache_control": {"type": "ephemeral", "ttl": "1h"}}, {"cache": "1h"}])
def test_encode_keeps_the_marker_of_a_history_that_is_all_text_in_either_format(run, marked):
    text = {"type": "text", "text": "Hi"}
    result = run("encode", "--model", "claude-sonnet-5", file=[{"role": "user", "content": [text | marked]}])
    assert result.json["messages"][0]["content"] == [text | {"cache_control": {"type": "ephemeral", "ttl": "1h"}}]


@pytest.mark.parametrize("malformed", [7, {**REQUEST, "messages": [{"role": "robot", "content": "Hi"}]}])
def test_a_malformed_request_among_others_stays_as_it_was(run, malformed):
    result = run("fix", file=lines([malformed, UNANSWERED]))
    assert (result.status, list(map(json.loads, result.out.splitlines()))) == (1, [malformed, FIXED])


def test_lint_goes_on_past_a_torn_list(run):
    status, out, err = run("lint", file=lines([[HI]]) + '[{"role": "us\n' + lines([UNANSWERED["messages"]]))
    assert (status, out.startswith("in.json:3: error"), "line 2" in err) == (2, True, True)


def test_encode_takes_only_one_history(run):
    message = "weft-anthropic: in.json: must hold one JSON value, and another starts on line 2\n"
    assert run("encode", "--model", "claude-sonnet-5", file=lines([[HI], [HI]])) == (2, "", message)
