"""Recorded traffic as the judge. WEFT_CORPUS names a file of exchanges, in the form of tests/README.md."""

import json
import os
import re
from collections import Counter
from functools import cache
from pathlib import Path

import anthropic
import httpx2
import pytest
from anthropic.lib.streaming._beta_messages import accumulate_event

from weft_anthropic import Repair
from weft_anthropic._cli.main import main
from weft_codec import (
    ContextOverflowError,
    Decoder,
    EncodeError,
    ModelFinish,
    ModelRequest,
    ModelToolCall,
    Options,
    StreamError,
    decode,
    decode_error,
    decode_message,
    dump_messages,
    encode,
    lint,
    load_messages,
    parse_request,
    repair,
    user,
)

pytestmark = pytest.mark.skipif(not os.environ.get("WEFT_CORPUS"), reason="WEFT_CORPUS names no file of recordings")

PAIRING = {
    "tool-use-unanswered",
    "tool-result-orphan",
    "tool-result-duplicate",
    "tool-id-duplicate",
    "server-call-unpaired",
    "server-result-orphan",
}
REJECTIONS = {
    r"effort level": "effort-unsupported",
    r"property '\w+' is not supported": "strict-keywords",
    r"role 'system'": "system-role-unsupported",
    r"input_schema": "schema-root-type",
    r"[Tt]oo many (optional|parameters with|strict)": "strict-limits",
    r"prefill": "prefill-unsupported",
    r"budget_tokens": "thinking-budget",
    r"unexpected `tool_use_id`": "tool-result-orphan",
    r"temperature: range": "temperature-range",
    r"Circular reference": "strict-recursion",
    r"Malformed input|valid list|messages.0: Input does not match|schema: Field required": "request-shape",
}


@cache
def rows():
    return [json.loads(line) for line in Path(os.environ["WEFT_CORPUS"]).read_bytes().splitlines()]


def accepted():
    return [row for row in rows() if row["status"] == 200 and row["request"]]


def rejected_for_a_rule():
    for row in rows():
        for pattern, rule in REJECTIONS.items():
            if row["status"] == 400 and row["request"] and re.search(pattern, json.dumps(row["response"])):
                yield row, rule


def events_of(row):
    return [json.loads(line[5:]) for line in row["sse"].split("\n") if line.startswith("data:")]


def headers_of(row):
    return {"anthropic-version": row.get("version", "2023-06-01"), "anthropic-beta": ",".join(row.get("betas") or [])}


def accumulated(events):
    message, buffers = None, {}
    for event in events:
        if event["type"] != "ping":
            message = accumulate_event(
                event=event, current_snapshot=message, json_bufs=buffers, request_headers=httpx2.Headers()
            )
    return message.to_dict(mode="json", warnings=False)["content"]


def is_blank(block):
    return block["type"] == "text" and not block["text"].strip()


def without_nulls(block):
    return {key: value for key, value in block.items() if value is not None}


def test_every_reply_goes_back_as_it_came():
    replies = [row for row in rows() if row["status"] == 200]
    for row in replies:
        if row.get("sse"):
            *_, finish = decode(events_of(row), None)
            sent = accumulated(events_of(row))
        else:
            finish, sent = decode_message(row["response"], None), row["response"]["content"]
        stored = load_messages(json.loads(json.dumps(dump_messages([user("Hi"), finish.message]))))
        body = encode(ModelRequest(stored), Options("claude-sonnet-5", repair="off")).body
        replayed = [block for message in body["messages"][1:] for block in message["content"] if not is_blank(block)]
        cut = {call.id for call in finish.cut_calls}
        expected = [block for block in sent if not is_blank(block) and block.get("id") not in cut]
        # The accumulator adds null fields of its own.
        assert list(map(without_nulls, replayed)) == list(map(without_nulls, expected)), row["id"]
        assert not cut or finish.reason == "max_tokens", row["id"]
    assert replies


def test_no_stream_cut_before_its_stop_reason_passes():
    for events in (events_of(row) for row in rows() if row["status"] == 200 and row.get("sse")):
        stop = next(at for at, e in enumerate(events) if (e.get("delta") or e.get("message") or {}).get("stop_reason"))
        for length in {0, 1, stop // 3, stop // 2, stop - 1, stop} & set(range(stop + 1)):
            decoder = Decoder(None)
            seen = [item for event in events[:length] for item in decoder.feed(event)]
            assert not any(isinstance(item, (ModelToolCall, ModelFinish)) for item in seen)
            with pytest.raises(StreamError):
                decoder.end()


def test_lint_finds_no_error_in_what_the_api_accepted():
    wrong = [
        (row["id"], finding)
        for row in accepted()
        for finding in lint(row["request"], headers=headers_of(row))
        if finding.severity == "error" and not (row.get("normalized") and finding.rule in PAIRING)
    ]
    assert wrong == []


def test_repair_leaves_what_the_api_accepted_as_it_is():
    for row in (row for row in accepted() if not row.get("normalized")):
        mended = repair(row["request"], headers=headers_of(row))
        assert (json.dumps(mended.body), mended.notes) == (json.dumps(row["request"]), ()), row["id"]


def test_repair_repairs_rejected_requests():
    def has_error(body, row):
        return any(finding.severity == "error" for finding in lint(body, headers=headers_of(row)))

    faulty = [row for row in rows() if row["status"] == 400 and row["request"] and has_error(row["request"], row)]
    requests = [row for row in faulty if isinstance(row["request"].get("messages"), list)]
    mended = [row for row in requests if not has_error(repair(row["request"], headers=headers_of(row)).body, row)]
    print(f"{len(mended)} of {len(faulty)} mended")
    assert mended


def test_lint_finds_the_error_that_the_api_rejected():
    cases = list(rejected_for_a_rule())
    for row, rule in cases:
        findings = lint(row["request"], headers=headers_of(row))
        assert rule in {finding.rule for finding in findings if finding.severity == "error"}, row["id"]
    assert cases


def test_fix_repairs_each_rejected_request_that_is_not_refused(tmp_path, capsys):
    mended = set()
    for row, rule in rejected_for_a_rule():
        (tmp_path / "request.json").write_text(json.dumps(row["request"]))
        status = main(
            [
                "fix",
                str(tmp_path / "request.json"),
                "--header",
                f"anthropic-version:{headers_of(row)['anthropic-version']}",
            ]
        )
        printed = capsys.readouterr().out
        if status == 0:
            assert [f for f in lint(json.loads(printed), headers=headers_of(row)) if f.severity == "error"] == []
            mended.add(rule)
    assert mended >= {"effort-unsupported", "system-role-unsupported", "schema-root-type"}
    assert "tool-result-orphan" not in mended, "The one that was recorded is a loop that did not store its reply."


def test_only_a_prompt_too_long_is_an_overflow():
    for row in (row for row in rows() if row["status"] != 200):
        body = row.get("response") or row.get("raw_body")
        too_long = row["status"] == 400 and bool(re.search("too long|total text bytes", json.dumps(body)))
        assert isinstance(decode_error(row["status"], body, {}), ContextOverflowError) == too_long


DEFAULTS = [
    ("is_error", False),
    ("strict", False),
    ("defer_loading", False),
    ("description", ""),
    ("disable_parallel_tool_use", False),
    ("tool_choice", {"type": "auto"}),
    *((key, []) for key in ("tools", "system", "stop_sequences")),
]


def meaning(value):
    """Blocks in place of a string, and no null or default field. Schemas and arguments are compared as they are."""
    if isinstance(value, list):
        return [meaning(item) for item in value]
    if not isinstance(value, dict):
        return value
    result = {}
    for key, item in value.items():
        if key in ("content", "system") and isinstance(item, str):
            item = [{"type": "text", "text": item}] if item else []
        item = item if key in ("input", "input_schema", "schema") else meaning(item)
        if item is not None and (key, item) not in DEFAULTS:
            result[key] = item
    return result


def test_accepted_requests_mean_the_same_when_parsed_and_encoded():
    changed = {}
    for row in accepted():
        body = {"model": "unnamed", **row["request"], "stream": None}
        try:
            encoded = encode(*parse_request(row["request"], headers=headers_of(row), model="unnamed"))
        except EncodeError as error:
            changed[row["id"]] = {error.rule}
        else:
            if meaning(encoded.body) != meaning(body):
                changed[row["id"]] = {note.rule for note in encoded.notes}
    print(f"{len(changed)} of {len(accepted())} changed: {changed}")
    assert all(changed.values()), "a change without a note"
    assert len(changed) <= len(accepted()) // 100


def test_the_middleware_sends_every_accepted_first_party_body_byte_for_byte():
    sent = []
    transport = httpx2.MockTransport(lambda request: sent.append(request.content) or httpx2.Response(200, json={}))
    bare = anthropic.Anthropic(api_key="fake", http_client=httpx2.Client(transport=transport))
    clients = bare, bare.with_options(middleware=[Repair()])
    for row in accepted():
        if not row.get("normalized") and "model" in row["request"]:
            options = {"headers": {"anthropic-beta": headers_of(row)["anthropic-beta"]}}
            for client in clients:
                client.post("/v1/messages", body=row["request"], cast_to=object, options=options)
            assert sent[-1] == sent[-2], row["id"]
    assert sent


def test_the_recorded_rejections_are_repaired_or_left():
    """A mend is judged by the error's words alone, since the recordings hold no second answer."""
    outcomes = Counter()
    for row in rows():
        if row["status"] == 400 and isinstance((row["request"] or {}).get("messages"), list):
            error = decode_error(400, row.get("response") or row.get("raw_body"))
            headers = headers_of(row) | {"anthropic-beta": ""} if "Input tag" in str(error) else headers_of(row)
            mended = repair(row["request"], headers=headers, platform=row["host"], rejection=error)
            is_changed = mended.body != row["request"] or bool(mended.headers)
            outcomes[is_changed, re.sub(r"\d+|anthropic\.\S+", "N", str(error))[21:90]] += 1
    print(
        *(
            f"{count} {'mended' if is_changed else 'left'}: {words}"
            for (is_changed, words), count in sorted(outcomes.items())
        ),
        sep="\n",
    )
    assert any(is_changed for is_changed, _ in outcomes)
    assert not any(is_changed for is_changed, words in outcomes if "too long" in words)
