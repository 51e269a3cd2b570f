"""The laws of `encode`: Total, Pure, Wire, Valid, Gentle, Append-only, Cache, Merge and Inverse."""

import json
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator

import anthropic
import attrs
import httpx2
import pydantic
import pytest
from anthropic.types.beta.message_create_params import MessageCreateParamsNonStreaming
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.codec.laws import judge
from tests.codec.laws.support import (
    accepted,
    any_options,
    any_requests,
    containers,
    modes,
    stored,
    unmarked,
    wire_blocks,
)
from weft_anthropic import Model
from weft_codec import (
    EncodeError,
    ModelProfile,
    ReasoningPart,
    assistant,
    decode_message,
    diff_prefix,
    encode,
    lint,
    parse_request,
    tool_results,
    user,
)
from weft_codec.strategies import options, replies, requests, transcripts


@given(any_requests, any_options, modes)
def test_total_encode_returns_sendable_json_or_says_where_it_refuses(request, chosen, mode):
    try:
        encoded = encode(request, attrs.evolve(chosen, repair=mode))
    except EncodeError as error:
        assert error.rule and error.path
    else:
        assert json.loads(json.dumps(encoded.body, ensure_ascii=False, allow_nan=False).encode()) == encoded.body


@given(any_requests, any_options, modes)
def test_pure_the_input_is_untouched_and_shares_nothing_with_the_output(request, chosen, mode):
    chosen = attrs.evolve(chosen, repair=mode)
    before = pickle.dumps((request, chosen))
    first = accepted(request, chosen)
    text = json.dumps([first.body, first.headers])
    for container in [*containers(first.body), first.headers]:
        container.clear()
    second = encode(request, chosen)
    assert json.dumps([second.body, second.headers]) == text
    assert second.notes == first.notes
    assert (request, chosen) == pickle.loads(before)


@pytest.fixture(scope="module")
def other_process():
    program = """if True:
        import json, pickle, sys, weft_codec
        for line in sys.stdin:
            encoded = weft_codec.encode(*pickle.loads(bytes.fromhex(line)))
            print(json.dumps([encoded.body, encoded.headers, list(map(str, encoded.notes))]), flush=True)
    """
    environment = {**os.environ, "PYTHONHASHSEED": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], env=environment, **pipes) as process:
        yield process


@given(any_requests, any_options)
def test_pure_another_process_gives_the_same_bytes(other_process, request_, chosen):
    encoded = accepted(request_, chosen)
    print(pickle.dumps((request_, chosen)).hex(), file=other_process.stdin, flush=True)
    assert (
        other_process.stdout.readline()
        == json.dumps([encoded.body, encoded.headers, list(map(str, encoded.notes))]) + "\n"
    )


@pytest.mark.filterwarnings("ignore:The model .* is deprecated", "ignore:Using Claude with")
@given(any_requests, any_options, st.sampled_from(["auto", "off"]))
def test_wire_the_sdk_sends_the_body_and_stream(request, chosen, mode):
    sent = []

    def record(http_request):
        sent.append(http_request)
        return httpx2.Response(200)

    client = anthropic.Anthropic(
        api_key="fake", base_url="http://127.0.0.1", http_client=httpx2.Client(transport=httpx2.MockTransport(record))
    )
    keywords = {field.alias: getattr(chosen, field.alias) for field in attrs.fields(type(chosen))}
    model = Model(keywords.pop("model"), client=client, **{**keywords, "repair": mode})
    encoded = accepted(request, model.options)
    with model.stream(request):
        client.messages.create(**encoded.sdk_kwargs(), stream=True).close()
    assert len(sent) == 2
    for http_request in sent:
        assert json.loads(http_request.content.decode("utf-8")) == {**encoded.body, "stream": True}
        assert all(http_request.headers[name] == value for name, value in encoded.headers.items())


SDK_REQUEST = pydantic.TypeAdapter(MessageCreateParamsNonStreaming)


def exhaust(value):
    """Pydantic validates an `Iterable` only as it is read."""
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, (list, Iterator)) else ():
        exhaust(item)


@given(any_requests, any_options)
def test_valid_lint_and_the_sdk_types_accept_what_encode_returns(request, chosen):
    encoded = accepted(request, chosen)
    # On these platforms the header has no say, and the body names the version.
    headers = {
        k: v for k, v in encoded.headers.items() if chosen.platform == "anthropic" or k.lower() == "anthropic-beta"
    }
    assert [finding for finding in lint(encoded.body, headers=headers) if finding.severity == "error"] == []
    assert list(judge.faults(encoded.body)) == []
    exhaust(SDK_REQUEST.validate_python(encoded.body))


@given(requests(), options())
def test_gentle_a_sound_request_gives_no_note_and_one_body(request, chosen):
    results = [encode(request, attrs.evolve(chosen, repair=mode)) for mode in ("auto", "strict", "off")]
    assert [result.notes for result in results] == [(), (), ()]
    assert len({json.dumps([result.body, result.headers]) for result in results}) == 1


@given(any_requests, any_options)
def test_gentle_every_repair_has_a_note_that_off_lacks(request, chosen):
    auto, off = accepted(request, chosen), accepted(request, attrs.evolve(chosen, repair="off"))
    assert auto.body == off.body or set(auto.notes) - set(off.notes)


@given(
    any_requests, any_options, transcripts(damaged=True), st.sampled_from([(), ("Yes.",), (ReasoningPart("", "s"),)])
)
def test_append_only_a_later_turn_leaves_earlier_content_alone(request, chosen, later, said):
    assume(request.messages and (request.messages[-1].role != "assistant" or request.messages[-1].paused))
    grown = attrs.evolve(request, messages=[*request.messages, assistant(*said), *later, user("And now?")])
    before, after = accepted(request, chosen), accepted(grown, chosen)
    excused = {note.rule for note in set(before.notes) ^ set(after.notes) if within(note, len(request.messages))}
    assume(excused.isdisjoint({"prefill-trailing-space", "server-call-unpaired"}))
    assume(all(note.rule != "tool-result-misplaced" for note in set(before.notes) ^ set(after.notes)))
    # A misplaced result may also go to a later call that has its id.
    reused = {call.id for m in later for call in m.tool_calls} & {c.id for m in request.messages for c in m.tool_calls}
    assume(not reused or all(note.rule != "tool-result-misplaced" for note in before.notes))
    assume(not (request.messages[-1].paused and "fallback-declined-blocks" in excused))
    assert wire_blocks(after.body)[: len(wire_blocks(before.body))] == wire_blocks(before.body)
    assert diff_prefix(before.body, after.body) is None


def within(note, count):
    return note.path.startswith(tuple(f"messages[{index}]" for index in range(count)))


def with_own_ids(reply, turn):
    """The API never uses an id twice, but separately drawn replies do."""
    return json.loads(json.dumps(reply).replace("toolu_", f"toolu_turn{turn}_"))


@given(any_requests, options(), st.lists(replies(), max_size=3))
def test_append_only_so_the_thinking_of_a_growing_conversation_never_goes_stale(request, chosen, answers):
    chosen = attrs.evolve(chosen, profile=attrs.evolve(ModelProfile.for_model(chosen.model), binds_thinking=True))
    messages = [*request.messages, user("Go on.")]
    for turn, answer in enumerate([*answers, None]):
        encoded = accepted(attrs.evolve(request, messages=messages), chosen)
        stale = [note for note in encoded.notes if note.rule in ("thinking-prefix-bound", "thinking-gap")]
        assert all(within(note, len(request.messages)) for note in stale)
        if answer:
            finish = decode_message(with_own_ids(answer, turn), encoded)
            results = [call.result("Done.") for call in finish.tool_calls]
            messages = stored([*messages, finish.message, tool_results(*results) if results else user("More.")])


@given(any_requests, any_options, st.sampled_from(["auto", "off"]), st.sampled_from([True, "1h"]))
def test_cache_the_switch_changes_only_markers_and_there_are_at_most_four(request, chosen, mode, switch):
    on, off = (accepted(request, attrs.evolve(chosen, repair=mode, prompt_cache=value)) for value in (switch, False))
    assert (unmarked(on.body), on.headers) == (unmarked(off.body), off.headers)
    assert sum("cache_control" in item for item in containers(on.body)) <= 4


KEYS = st.sampled_from(
    ["thinking", "output_config", "metadata", "top_k", "max_tokens", "type", "effort", "tool_choice"]
)
LEAVES = st.none() | st.integers(0, 9) | st.text(max_size=2) | st.lists(st.booleans(), max_size=2)


def assert_merged(merged, plain, extra):
    assert merged.keys() == plain.keys() | extra.keys()
    for key, value in merged.items():
        if key not in extra:
            assert value == plain[key]
        elif isinstance(extra[key], dict):
            assert_merged(value, plain[key] if isinstance(plain.get(key), dict) else {}, extra[key])
        else:
            assert value == extra[key]


@given(requests(), any_options, st.dictionaries(KEYS, st.recursive(LEAVES, lambda inner: st.dictionaries(KEYS, inner))))
def test_merge_extra_body_wins_and_changes_nothing_else(request, chosen, extra):
    merged, plain = (accepted(request, attrs.evolve(chosen, extra_body=value)).body for value in (extra, None))
    for body in (merged, plain):
        body.pop("anthropic_version", None)
        if "thinking" in extra:
            body.pop("context_management", None)
    assert_merged(merged, plain, extra)


@given(any_requests, any_options)
def test_inverse_encoding_a_parsed_body_gives_that_body(request, chosen):
    encoded = accepted(request, chosen)
    again = encode(*parse_request(encoded.body, headers=encoded.headers))
    assert (again.body, again.notes) == (encoded.body, ())


@given(transcripts(damaged=True))
def test_a_stored_transcript_loads_equal(messages):
    loaded = stored(messages)
    assert loaded == messages
    assert [message.fingerprint for message in loaded] == [message.fingerprint for message in messages]
