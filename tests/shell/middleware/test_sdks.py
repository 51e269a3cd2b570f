"""What must hold on each release of the SDK, though they show a middleware different things."""

import runpy

import anthropic
import pytest

from tests.codec.rejections.support import CLEAN, DAMAGED
from tests.shell.middleware.test_requests import CLOUDS
from tests.shell.support import NAME, SDK
from weft_anthropic import AsyncModel, Model, Repair, _sdk
from weft_anthropic.testing import FakeAPI
from weft_codec import WeftError

NEEDS_A_BETA = {"thinking": {"type": "adaptive", "display": "titles"}}


def test_a_beta_of_ours_never_pushes_out_the_clients():
    api, repair = FakeAPI(lambda request: "Done."), Repair()
    for beta in ("first", "second"):
        client = api.client().with_options(middleware=[repair], default_headers={"anthropic-beta": beta})
        for _ in range(2):
            client.messages.create(**CLEAN, extra_body=NEEDS_A_BETA)
            own, ours = api.requests[-1].headers["anthropic-beta"].split(",")
            assert (own, ours[:8]) == (beta, "thinking")


@pytest.mark.parametrize("shows_headers", {_sdk.SHOWS_CLIENT_HEADERS, False})
def test_nor_in_a_batch(monkeypatch, shows_headers):
    monkeypatch.setattr("weft_anthropic._repair.requests.SHOWS_CLIENT_HEADERS", shows_headers)
    api = FakeAPI("Done.")
    client = api.client().with_options(middleware=[Repair()], default_headers={"anthropic-beta": "mine"})
    client.messages.batches.create(requests=[{"custom_id": "a", "params": CLEAN | NEEDS_A_BETA}])
    assert api.requests[-1].headers["anthropic-beta"].split(",")[0] == "mine"


def test_what_extra_body_holds_is_repaired_and_what_it_omits_stays_out():
    api = FakeAPI("Done.")
    extra = {"messages": DAMAGED["messages"], "metadata": anthropic.Omit()}
    api.client().with_options(middleware=[Repair()]).messages.create(**CLEAN, metadata={}, extra_body=extra)
    assert [sent.body["messages"][-1]["content"][0]["type"] for sent in api.requests[1:]] == ["tool_result"]
    assert "metadata" not in api.requests[1].body


@pytest.mark.parametrize("kind", [Model, AsyncModel] if SDK < (2, 0) else [_sdk.ModelNeedsNewerSdk])
def test_a_model_names_the_sdk_that_is_too_old(kind):
    with pytest.raises(WeftError, match=f"needs anthropic 2.0 or later, and {anthropic.__version__} is installed"):
        kind(NAME)


@pytest.mark.skipif(SDK < (2, 0), reason="this SDK runs no model")
def test_a_model_refuses_a_bedrock_client_whose_copy_would_lose_its_proxy(sync, monkeypatch):
    monkeypatch.setattr(_sdk, "_COPIES_BEDROCK_CLIENTS", False)
    kind, keywords = CLOUDS["bedrock"]
    with pytest.raises(WeftError, match=r"Model on Bedrock needs anthropic 2\.6 or later"):
        Model(NAME, client=sync.client(kind, **keywords))


def test_an_sdk_without_middleware_is_named(monkeypatch):
    monkeypatch.setattr(anthropic, "__version__", "0.75.0")
    with pytest.raises(ImportError, match=r"needs anthropic 0\.108 or later, and 0\.75\.0 is installed"):
        runpy.run_path(_sdk.__file__)


def test_where_the_clients_betas_cannot_be_seen_a_batch_gets_none(monkeypatch):
    monkeypatch.setattr("weft_anthropic._repair.requests.SHOWS_CLIENT_HEADERS", False)
    api, requests = FakeAPI("Done."), [{"custom_id": "a", "params": CLEAN | NEEDS_A_BETA}]
    api.client().with_options(middleware=[Repair()]).messages.batches.create(requests=requests)
    assert "thinking" not in api.requests[-1].headers.get("anthropic-beta", "")
