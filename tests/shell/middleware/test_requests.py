"""What `Repair` sends, through the real SDK."""

import copy
import json
import logging
from concurrent.futures import ThreadPoolExecutor

import anthropic
import pydantic
import pytest

from tests.codec.rejections.support import ASK, CLEAN, DAMAGED, MODEL
from tests.shell.middleware.support import ODD_TOOLS
from tests.shell.support import HELLO, KEY, SDK, Blocking, needs_sdk
from weft_anthropic import Repair
from weft_anthropic._sdk import http
from weft_anthropic.testing import FakeAPI, Fault
from weft_codec import EncodeError

CLOUDS = {
    "anthropic": ("Anthropic", {"api_key": KEY}),
    "bedrock": ("AnthropicBedrock", {"aws_region": "us-east-1", "aws_access_key": "fake", "aws_secret_key": "fake"}),
    "vertex": ("AnthropicVertex", {"project_id": "p", "region": "global", "access_token": "fake"}),
}


def mending(api, **keywords):
    return api.client().with_options(middleware=[Repair(**keywords)])


def create(drive, api, platform, middleware, **body):
    kind, keywords = CLOUDS[platform]
    client = drive.client(kind, base_url=api.url, middleware=middleware, **keywords)
    reply = client.messages.create(**body)
    return Blocking(None, drive.runner)._run(reply) if drive.is_async else reply


@pytest.mark.parametrize("platform", CLOUDS)
def test_a_damaged_history_gets_a_reply_in_place_of_a_400(drive, platform):
    api, given = drive.serve("Done."), copy.deepcopy(DAMAGED)
    with pytest.raises(anthropic.BadRequestError, match="tool-use-unanswered"):
        create(drive, api, platform, [], **given)
    assert create(drive, api, platform, [Repair()], **given).content[0].text == "Done."
    assert given == DAMAGED


@pytest.mark.parametrize("platform", CLOUDS)
def test_a_clean_request_is_the_same_as_without_it(sync, platform):
    api = sync.serve("One", "Two")
    for middleware in ([], [Repair()]):
        create(sync, api, platform, middleware, **CLEAN)
    bare, ours = api.requests
    assert json.dumps(ours.body) == json.dumps(bare.body)
    assert [ours.headers.get(name) for name in ("anthropic-version", "anthropic-beta")] == [
        bare.headers.get(name) for name in ("anthropic-version", "anthropic-beta")
    ]


@pytest.mark.parametrize(
    ("platform", "version"),
    [("anthropic", "2023-06-01"), ("bedrock", "bedrock-2023-05-31"), ("vertex", "vertex-2023-10-16")],
)
@needs_sdk(2, 0, "the newer API version")
def test_a_temperature_is_kept_by_naming_the_version_that_takes_it(sync, platform, version):
    api = sync.serve("Done.")
    create(sync, api, platform, [Repair()], **CLEAN, extra_body={"temperature": 0.2})
    _, sent = api.requests
    assert sent.body["temperature"] == 0.2
    assert sent.body.get("anthropic_version", sent.headers.get("anthropic-version")) == version


@needs_sdk(2, 0, "the newer API version")
def test_a_temperature_that_the_model_rejects_goes_and_the_version_stays():
    api = FakeAPI("Done.")
    mending(api).messages.create(**CLEAN | {"model": "claude-sonnet-5"}, extra_body={"temperature": 0.2})
    assert ("temperature" in api.requests[1].body, api.requests[1].headers["anthropic-version"]) == (
        False,
        "2026-10-21",
    )


def test_a_beta_is_added_only_where_its_lack_is_an_error():
    api = FakeAPI("One", "Two")
    by_id = [{"role": "user", "content": [{"type": "document", "source": {"type": "file", "file_id": "file_1"}}]}]
    mending(api).messages.create(**CLEAN | {"messages": by_id})
    mending(api).beta.messages.create(**CLEAN, betas=["mine"], thinking={"type": "adaptive", "display": "titles"})
    assert [sent.headers.get("anthropic-beta") for sent in api.requests] == [
        None,
        "mine",
        "mine,thinking-display-titles-2026-12-01",
    ]


def streamed(messages, /, **body):
    with messages.stream(**body) as stream:
        return stream.get_final_message()


@pytest.mark.parametrize("is_beta", [False, True])
@pytest.mark.parametrize(
    "send", [streamed, lambda messages, /, **body: messages.parse(**body)], ids=["stream", "parse"]
)
def test_each_way_to_send_is_covered(send, is_beta):
    if send is not streamed and SDK < (2, 25) and pydantic.VERSION.startswith("1."):
        pytest.skip("this SDK cannot parse with pydantic 1")
    client = mending(FakeAPI("Done."))
    assert send(client.beta.messages if is_beta else client.messages, **DAMAGED).content[0].text == "Done."


@pytest.mark.parametrize("is_beta", [False, True])
def test_a_count_is_repaired_and_gets_no_max_tokens(is_beta):
    client = mending(api := FakeAPI())
    assert (
        (client.beta if is_beta else client)
        .messages.count_tokens(model=MODEL, messages=DAMAGED["messages"])
        .input_tokens
    )
    assert ["max_tokens" in sent.body for sent in api.requests] == [False, False]


@pytest.mark.parametrize("is_beta", [False, True])
def test_a_batch_is_repaired_but_no_tool_in_it_is_renamed(is_beta):
    notes = []
    client = mending(api := FakeAPI("One", "Two"), on_notes=notes.extend)
    params = [CLEAN, DAMAGED, {**DAMAGED, "tools": ODD_TOOLS}, {"model": MODEL}]
    batches = (client.beta if is_beta else client).messages.batches
    batch = batches.create(requests=[{"custom_id": str(at), "params": item} for at, item in enumerate(params)])
    assert [entry.result.type for entry in batches.results(batch.id)] == ["succeeded"] * 2 + ["errored"] * 2
    sent = [item["params"] for item in api.requests[0].body["requests"]]
    assert (sent[0], sent[2]["tools"], sent[3]) == (CLEAN, ODD_TOOLS, params[3])
    assert [note.path for note in notes] == [f"requests[{at}].params.messages[1].content[0]" for at in (1, 2)]


@pytest.mark.parametrize("messages", [[], [ASK, DAMAGED["messages"][1]], "Hi", [{"role": "tool", "content": "x"}]])
def test_what_it_cannot_repair_goes_out_for_the_api_to_judge(messages):
    api = FakeAPI()
    with pytest.raises(anthropic.BadRequestError):
        mending(api).messages.create(**CLEAN | {"messages": messages})
    assert api.requests[0].body["messages"] == messages


def test_a_repair_is_kept_across_retries_and_reported_once():
    api, reports = FakeAPI(Fault.rate_limit(0.001), "Done."), []
    mending(api, on_notes=reports.append).with_options(max_retries=1).messages.create(**DAMAGED)
    assert api.requests[0].body == DAMAGED != api.requests[1].body == api.requests[2].body
    assert [(type(notes), notes[0].rule) for notes in reports] == [(tuple, "tool-use-unanswered")]


def test_a_dry_run_reports_and_changes_nothing(caplog):
    api, reports = FakeAPI(Fault.cut()), []
    client = mending(api, dry_run=True, on_notes=reports.append)
    with caplog.at_level(logging.DEBUG, "weft_anthropic"):
        for _ in range(2):
            with pytest.raises(anthropic.BadRequestError):
                client.messages.create(**DAMAGED)
    assert (api.requests[0].body, len(reports)) == (DAMAGED, 2)
    assert list(client.messages.create(**CLEAN, stream=True))[-1].type != "message_stop"
    assert [r.weft_outcome for r in caplog.records if r.name == "weft_anthropic"] == [
        *["would-mend"] * 2,
        "would-raise",
    ]
    assert ("would be mended" in caplog.text, "was mended" in caplog.text) == (True, False)


def test_one_serves_many_threads():
    api = FakeAPI(lambda request: request.messages[-1].text)
    client = mending(api)

    def ask(number):
        messages = [*DAMAGED["messages"][:2], {"role": "user", "content": str(number)}]
        return int(client.messages.create(**CLEAN | {"messages": messages}).content[0].text)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, range(40))) == list(range(40))


def test_a_model_can_use_a_client_that_has_it(drive):
    api = drive.serve("Hi")
    assert (
        drive.bare(client=drive.client(api_key=KEY, base_url=api.url, middleware=[Repair()])).generate(HELLO).text
        == "Hi"
    )


def test_other_endpoints_are_left_alone():
    transport = http.MockTransport(lambda request: http.Response(200, json={"id": MODEL}))
    client = anthropic.Anthropic(api_key=KEY, http_client=http.Client(transport=transport), middleware=[Repair()])
    assert client.models.retrieve(MODEL).id == MODEL


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("platform", "aws", EncodeError),
        ("dry_run", 1, TypeError),
        ("on_notes", [], TypeError),
        ("skip", "text-empty", TypeError),
        ("skip", {"sampling"}, EncodeError),
    ],
)
def test_a_wrong_argument_is_named(name, value, error):
    with pytest.raises(error, match=f"^{name}: "):
        Repair(**{name: value})


def test_a_batch_goes_under_the_version_that_one_request_needs_and_is_reported_once(aio):
    answers, sent, notes = [http.Response(200, json={"id": "batch_1"}), http.Response(529, json={})], [], []

    def respond(request):
        sent.append(request.headers["anthropic-version"])
        answers[-1].headers["retry-after-ms"] = "1"
        return answers.pop()

    http_client = http.AsyncClient(transport=http.MockTransport(respond))
    client = aio.client(api_key=KEY, http_client=http_client, middleware=[Repair(on_notes=notes.append)], max_retries=1)
    params = [DAMAGED, {**CLEAN, "temperature": 0.5}]
    requests = [{"custom_id": str(at), "params": item} for at, item in enumerate(params)]
    assert aio.runner.run(client.messages.batches.create(requests=requests)).id == "batch_1"
    assert (sent, len(notes)) == (["2023-06-01"] * 2, 1)
