"""An error shows its cause."""

import json

import anthropic
import httpx2
import pytest

from weft_anthropic import Model, retryable
from weft_anthropic.testing import FakeAPI, Fault
from weft_codec import ModelRequest, StreamError, decode, decode_message, user

HI = ModelRequest([user("Hi")])
UNTYPED = [{"error": {"message": "Upstream died"}}, {"error": "Upstream died"}, {"message": "Upstream died"}]


def answering(response, base_url="http://127.0.0.1"):
    http_client = httpx2.Client(transport=httpx2.MockTransport(lambda request: response))
    return Model(
        "claude-sonnet-5", client=anthropic.Anthropic(api_key="fake", base_url=base_url, http_client=http_client)
    )


@pytest.mark.parametrize("event", UNTYPED)
def test_an_error_event_without_a_type_is_quoted(event):
    stream = f"event: error\ndata: {json.dumps(event)}\n\n"
    model = answering(httpx2.Response(200, headers={"content-type": "text/event-stream"}, text=stream))
    for read in (lambda: list(decode([event], None)), lambda: decode_message(event, None), lambda: model.generate(HI)):
        with pytest.raises(StreamError, match="The API ended the reply with an error: 'Upstream died'"):
            read()


@pytest.mark.parametrize(("base_url", "is_told"), [("http://127.0.0.1/v1", True), ("http://127.0.0.1", False)])
def test_a_404_says_when_the_base_url_is_the_cause(base_url, is_told):
    with pytest.raises(anthropic.NotFoundError) as caught:
        answering(httpx2.Response(404, json={}), base_url).generate(HI)
    assert ("base URL must not end in /v1" in str(caught.value)) == is_told


def test_an_entry_of_a_batch_is_retryable_as_its_error_is():
    batches = (
        FakeAPI(Fault.overloaded(), Fault.status(400, {"error": {"type": "invalid_request_error"}}), "Hello.")
        .client()
        .messages.batches
    )
    params = {"model": "claude-sonnet-5", "max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}]}
    batch = batches.create(requests=[{"custom_id": name, "params": params} for name in "abc"])
    overloaded, invalid, succeeded = batches.results(batch.id)
    for entry, expected in ((overloaded, True), (invalid, False)):
        forms = (entry, entry.to_dict(), entry.result, entry.result.error, entry.result.error.error)
        assert list(map(retryable, forms)) == [expected] * 5
    assert list(map(retryable, (succeeded, {"type": "expired"}, {"type": "canceled"}, None))) == [
        False,
        True,
        False,
        False,
    ]
