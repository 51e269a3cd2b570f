"""What an operator reads: ids, rate limits and arguments so far."""

import json

import jiter
import pytest

from tests.shell.support import HELLO
from weft_anthropic.testing import FakeAPI, Fault
from weft_codec import (
    ModelFinish,
    ModelRequest,
    ModelToolCallDelta,
    Tool,
    ToolCallPart,
    assistant,
    dump_event,
    user,
)


def test_the_id_is_known_once_the_stream_is_open_and_the_limits_at_its_end(drive):
    headers = {
        "Anthropic-RateLimit-Tokens-Remaining": "9000",
        "anthropic-ratelimit-tokens-reset": "2026-01-02T03:04:05Z",
    }
    api = drive.serve(Fault("Hi", lambda answer, framing: answer._replace(headers={**answer.headers, **headers})))
    stream = drive.model(api).stream(HELLO)
    assert stream.request_id is None
    with stream:
        assert stream.request_id == "req_fake_1"
        wrapper = drive.wrap(list(stream))
    list(wrapper)
    assert wrapper.request_id == "req_fake_1"
    limits = {"tokens-remaining": 9000, "tokens-reset": "2026-01-02T03:04:05Z"}
    assert stream.finish.rate_limits == dump_event(stream.finish)["rate_limits"] == limits


def shown(stream):
    return [stream.partial_args(event.index) for event in stream if isinstance(event, ModelToolCallDelta)]


def test_arguments_are_shown_as_they_come_in_the_callers_shape(drive):
    tool = Tool("write", "", {"anyOf": [{"type": "object"}]})
    calls = [
        ToolCallPart("toolu_1", "write", {"wrapped_input": {"text": "Hello, world"}}),
        ToolCallPart("toolu_2", "other", {}),
    ]
    with drive.in_process(FakeAPI(assistant("Writing.", *calls))).stream(
        ModelRequest([user("Hi")], tools=[tool])
    ) as stream:
        assert shown(stream) == [{}] * 4 + [{"text": "Hello,"}, *[{"text": "Hello, world"}] * 2, {}]
    assert [stream.partial_args(index) for index in range(4)] == [{}, {"text": "Hello, world"}, {}, {}]
    with pytest.raises(TypeError, match=r"^index: "):
        stream.partial_args("1")


@pytest.mark.parametrize("row", ["plain", "} {} {} {}"])
def test_asking_after_each_fragment_parses_a_bounded_multiple_of_the_text(sync, monkeypatch, row):
    args, parsed, parse = {"rows": [{"name": row}] * 5000}, [], jiter.from_json
    monkeypatch.setattr(jiter, "from_json", lambda data, **k: parsed.append(len(data)) or parse(data, **k))
    text = json.dumps(args)
    deltas = [ModelToolCallDelta(0, "toolu_1", "write", text[at : at + 20]) for at in range(0, len(text), 20)]
    stream = sync.wrap([*deltas, ModelFinish("tool_calls")])
    last = shown(stream)[-1]
    assert len(last["rows"]) >= (5000 if row == "plain" else 4500)
    assert (stream.partial_args(0), sum(parsed) < 25 * len(text)) == (args, True)
