"""Damaged copies of valid input raise our own errors and no others."""

import json
from contextlib import suppress

import attrs
from hypothesis import given
from hypothesis import strategies as st

from tests.codec.laws.support import accepted, any_options, any_requests, containers
from weft_codec import (
    EncodeError,
    Finding,
    LoadError,
    Message,
    ModelFinish,
    ModelRequest,
    Options,
    StreamError,
    decode_message,
    diff_prefix,
    dump_event,
    dump_messages,
    encode,
    lint,
    load_messages,
    parse_request,
)
from weft_codec.strategies import replies, transcripts

JUNK = [None, True, 0, -1, 1.5, 10**30, float("nan"), "", " ", "\ud800", "\x1b[2J", "#", [], [None], [[]], [{}], {}]
KINDS = [
    "text",
    "tool_use",
    "tool_result",
    "search_result",
    "image",
    "document",
    "thinking",
    "system",
    "enabled",
    "url",
]
FIELDS = ["cache_control", "content", "type", "source", "citations", "caller", "$ref", "extra", "parts", "clear_at"]


def damaged(data, value):
    """A copy with a few values replaced by junk or by another of its own, removed or added."""
    holder = [json.loads(json.dumps(value))]
    for _ in range(data.draw(st.integers(1, 4))):
        places = list(containers(holder))
        place, other = data.draw(st.sampled_from(places[::-1])), data.draw(st.sampled_from(places))
        new = json.loads(json.dumps(data.draw(st.sampled_from([*JUNK, *KINDS, other]))))
        keys = [*place, *place, *FIELDS] if isinstance(place, dict) else range(len(place))
        if keys:
            key = data.draw(st.sampled_from(keys))
            place[key] = new
            if place is not holder and data.draw(st.integers(0, 3)) == 3:
                del place[key]
    return holder[0]


@given(any_requests, any_options, st.data())
def test_a_damaged_body_is_linted_parsed_and_compared_without_a_crash(request, chosen, data):
    sound = accepted(request, attrs.evolve(chosen, repair="off")).body
    body = damaged(data, sound)
    assert all(isinstance(finding, Finding) for finding in lint(body))
    with suppress(LoadError):
        diff_prefix(sound, body)
        assert diff_prefix(body, body) is None
    with suppress(LoadError, EncodeError):
        assert json.dumps(encode(*parse_request(body)).body, ensure_ascii=False, allow_nan=False).encode()


@given(transcripts(damaged=True), st.data())
def test_a_damaged_stored_transcript_loads_or_names_its_fault(messages, data):
    try:
        loaded = load_messages(damaged(data, dump_messages(messages)))
    except LoadError as error:
        assert error.path.startswith("messages")
    else:
        assert all(isinstance(message, Message) for message in loaded)
        with suppress(EncodeError):
            encode(ModelRequest(loaded), Options("claude-fable-5-2", prompt_cache=True))


@given(replies(), st.data())
def test_a_damaged_plain_reply_decodes_or_is_a_stream_error(reply, data):
    with suppress(StreamError):
        finish = decode_message(damaged(data, reply), None)
        assert isinstance(finish, ModelFinish) and dump_event(finish)["type"] == "finish"
