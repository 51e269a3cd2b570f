"""What `Repair` tells the operator."""

import logging
from pathlib import Path
from typing import get_args

import anthropic
import pytest

from tests.codec.rejections.support import (
    ASK,
    CLEAN,
    DAMAGED,
    MODEL,
    bad_pdfs,
    error_body,
    pdf,
    seen,
    unanswered,
)
from tests.shell.middleware.support import Server
from tests.shell.middleware.test_requests import streamed
from tests.shell.support import needs_sdk
from weft_anthropic import Repair
from weft_anthropic.testing import FakeAPI, Fault
from weft_codec._rejections.case import Reason

SIGNED = "https://files.example/scan.png?signature=s3cr3t"


@pytest.fixture
def records(caplog):
    caplog.set_level(logging.DEBUG, "weft_anthropic")
    return lambda: [record for record in caplog.records if record.name == "weft_anthropic"]


def client_of(api, **settings):
    return api.client().with_options(middleware=[Repair(**settings)], max_retries=0)


def fields(record):
    return {name.removeprefix("weft_"): value for name, value in vars(record).items() if name.startswith("weft_")}


def test_a_repaired_rejection_gives_one_record_and_a_clean_request_none(records):
    messages = client_of(FakeAPI("One", "Two")).messages
    messages.create(**DAMAGED)
    messages.create(**CLEAN)
    [record] = records()
    assert (record.levelname, record.getMessage()) == (
        "WARNING",
        f"Repair: a rejected request (model {MODEL!r}, request 'req_fake_1') was mended; sends: 2; "
        "passed as 'req_fake_2'; rules: tool-use-unanswered",
    )
    assert fields(record) == {
        "model": MODEL,
        "request_id": "req_fake_1",
        "status": 400,
        "outcome": "mended",
        "rules": ["tool-use-unanswered"],
        "reason": "",
        "sends": 2,
        "passed_request_id": "req_fake_2",
    }


def test_a_rejection_that_is_left_says_why(records):
    with pytest.raises(anthropic.BadRequestError):
        client_of(FakeAPI(Fault.status(400, error_body("Something new.")))).messages.create(**CLEAN)
    assert [(r.weft_outcome, r.weft_request_id, r.weft_reason) for r in records()] == [
        ("left", "req_fake_1", "no-remedy")
    ]


def test_a_repair_that_meets_an_overload_is_not_called_a_success(records):
    with pytest.raises(anthropic.APIStatusError):
        client_of(FakeAPI(Fault.overloaded())).messages.create(**DAMAGED)
    assert [record.weft_outcome for record in records()] == ["interrupted"]


@pytest.mark.parametrize(("dry_run", "outcome"), [(False, "cut"), (True, "would-raise")])
def test_a_cut_stream_gives_a_record(records, dry_run, outcome):
    messages = client_of(FakeAPI(Fault.cut("Hello there", after=-2)), dry_run=dry_run).messages
    try:
        streamed(messages, **CLEAN)
    except anthropic.APIConnectionError:
        assert not dry_run
    assert [(r.weft_outcome, r.weft_model, r.weft_request_id) for r in records()] == [(outcome, MODEL, "req_fake_1")]


@pytest.mark.parametrize("is_new", [True, False])
def test_no_record_holds_content(records, is_new):
    def cannot_fetch(body, headers):
        if any(block["type"] == "image" for block in body["messages"][0]["content"]):
            yield f"Unable to download the file {SIGNED}. Please verify the URL and try again."

    image = {"role": "user", "content": [{"type": "image", "source": {"type": "url", "url": SIGNED}}]}
    server = Server(cannot_fetch)
    if is_new:
        server.fails(image)
    else:
        server.send(image, {"role": "assistant", "content": "s3cr3t"}, ASK)
    assert records()
    assert "s3cr3t" not in repr([vars(record) for record in records()])


def test_a_models_name_and_a_requests_id_stay_on_one_line(records):
    api = FakeAPI(Fault.status(400, error_body("No."), headers={"request-id": "a\tb"}))
    with pytest.raises(anthropic.BadRequestError):
        client_of(api).messages.create(**CLEAN | {"model": "x\n\x1b[2Jy"})
    assert records()[0].getMessage().isprintable()


def test_an_exception_in_on_notes_is_logged_and_the_reply_is_kept(records):
    assert Server(unanswered, middleware=Repair(on_notes=lambda notes: 1 / 0)).send(*DAMAGED["messages"]) == 2
    assert [record.exc_info[0] for record in records() if record.levelname == "ERROR"] == [ZeroDivisionError]


def test_a_call_gives_one_record_however_often_it_was_rejected(records):
    Server(bad_pdfs).send(*seen(pdf("bad 1"), pdf("bad 2"), pdf("bad 3")))
    assert [(r.weft_request_id, r.weft_sends, r.weft_passed_request_id) for r in records()] == [("req_1", 4, "req_4")]


def test_an_error_that_passed_by_itself_says_so(records):
    server = Server(lambda body, headers: ["Could not process PDF"] * (len(server.bodies) == 1))
    server.send(*seen(pdf("sound")))
    assert [(r.weft_outcome, r.weft_reason, r.weft_rules) for r in records()] == [("mended", "passed-unchanged", [])]


def test_the_check_of_streams_has_an_id_that_skip_takes(records):
    with pytest.raises(anthropic.APIConnectionError):
        streamed(client_of(FakeAPI(Fault.cut("Hello there", after=-2))).messages, **CLEAN)
    [record] = records()
    messages = client_of(FakeAPI(Fault.cut("Hello there", after=-2)), skip=record.weft_rules).messages
    assert (streamed(messages, **CLEAN).stop_reason, len(records())) == (None, 1)


@needs_sdk(2, 0, "the newer API version")
def test_so_has_the_older_version(records):
    def old(body, headers):
        return ["Invalid API version: 2026-10-21"] * (headers["anthropic-version"] != "2023-06-01")

    Server(old).send()
    Server(old, middleware=Repair(skip=records()[0].weft_rules)).fails()
    assert [(r.weft_rules, r.weft_reason) for r in records()] == [(["older-version"], ""), ([], "skipped")]


def test_the_manual_lists_each_reason():
    page = Path("docs/existing-app.md").read_text()
    assert [reason for reason in (*get_args(Reason), "passed-unchanged") if f"| `{reason}` |" not in page] == []
