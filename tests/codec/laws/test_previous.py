"""The law that `previous` never changes the result, and that it does save the work."""

import copy
import gc
import json
import pickle
import weakref

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.codec.laws.support import any_options, any_requests, containers, modes
from weft_codec import (
    Encoded,
    EncodeError,
    Message,
    ModelProfile,
    ModelRequest,
    OpaquePart,
    Options,
    Tool,
    ToolCallPart,
    assistant,
    decode_message,
    encode,
    tool_results,
    user,
)
from weft_codec._engine import values

REPLY = {
    "content": [{"type": "thinking", "thinking": "", "signature": "s"}, {"type": "text", "text": "A"}],
    "stop_reason": "end_turn",
}
OPTIONS = Options("claude-fable-5-2")


def outcome(request, chosen, previous=None):
    """All that can be seen of an encoding, and the encoding, whose body is then wrecked."""
    try:
        encoded = encode(request, chosen, previous=previous)
    except EncodeError as error:
        return str(error), previous
    stamp = decode_message(REPLY, encoded).message.fingerprint
    seen = json.dumps([encoded.body, encoded.headers]), encoded.notes, stamp
    assert decode_message(REPLY, encoded).message.fingerprint == stamp
    for container in list(containers(encoded.body)):
        container.clear()
    return seen, encoded


@given(any_requests, any_options, modes, st.booleans(), st.lists(st.integers(0, 30), max_size=4))
def test_any_earlier_or_later_turn_changes_nothing(request, chosen, mode, binds, lengths):
    profile = attrs.evolve(ModelProfile.for_model(chosen.model), binds_thinking=binds)
    chosen, messages, previous = attrs.evolve(chosen, repair=mode, profile=profile), list(request.messages), None
    for length in [*lengths, 99]:
        turn = attrs.evolve(request, messages=messages[:length])
        seen, previous = outcome(turn, chosen, previous)
        assert seen == outcome(turn, chosen)[0]
        if not isinstance(seen, str):
            messages.insert(length, attrs.evolve(decode_message(REPLY, None).message, fingerprint=seen[2]))


@given(any_requests, any_options, any_requests, any_options, st.booleans())
def test_another_request_changes_nothing(request, chosen, other, others, same_options):
    previous = outcome(attrs.evolve(other, messages=request.messages), chosen if same_options else others)[1]
    assert outcome(request, chosen, previous)[0] == outcome(request, chosen)[0]


def conversation(args):
    call = ToolCallPart("a", "look", args)
    return ModelRequest([user("Hi"), assistant(call), tool_results(call.result("Done")), assistant("So"), user("And?")])


def test_an_equal_value_with_its_keys_in_another_order_is_not_reused():
    first, second = conversation({"a": 1, "b": 2}), conversation({"b": 2, "a": 1})
    assert list(
        encode(second, OPTIONS, previous=encode(first, OPTIONS)).body["messages"][1]["content"][0]["input"]
    ) == ["b", "a"]


def test_a_late_result_saves_a_server_call_that_was_left_out():
    call = OpaquePart({"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}})
    found = OpaquePart({"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []})
    messages = [user("Hi"), assistant("A", call), user("Stop"), assistant("B"), user("Go")]
    previous = encode(ModelRequest(messages), OPTIONS)
    later = encode(ModelRequest([*messages, assistant(found, "C"), user("Thanks")]), OPTIONS, previous=previous)
    assert ([note.rule for note in previous.notes], later.notes) == (["server-call-unpaired"], ())


def test_only_what_is_new_and_the_last_exchange_are_rendered_again(monkeypatch):
    first, rendered = attrs.evolve(conversation({}), tools=[Tool("look")]), []
    previous = encode(first, OPTIONS)
    monkeypatch.setattr(values, "to_definition", None)
    monkeypatch.setattr(values, "to_block", lambda part, render=values.to_block: rendered.append(part) or render(part))
    encode(attrs.evolve(first, messages=[*first.messages, assistant("New"), user("Too")]), OPTIONS, previous=previous)
    assert [part.text for part in rendered] == ["So", "And?", "New", "Too"]


def test_an_encoding_keeps_no_message_alive():
    request = ModelRequest([Message("system", "Be brief."), *conversation({}).messages])
    encoded, references = encode(request, OPTIONS), list(map(weakref.ref, request.messages))
    del request
    gc.collect()
    assert [reference() for reference in references] == [None] * 6
    assert len(encoded.body["messages"]) == 5


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, attrs.evolve, lambda e: pickle.loads(pickle.dumps(e))])
def test_a_copy_of_an_encoding_is_equal_and_may_be_previous(duplicate):
    request = conversation({})
    twin = duplicate(encoded := encode(request, OPTIONS))
    assert twin == encoded == encode(request, OPTIONS, previous=twin) == Encoded(encoded.body, {}, ())


def test_the_fingerprint_is_of_the_body_as_the_caller_changed_it():
    changed, same = (encode(conversation({}), OPTIONS) for _ in "ab")
    changed.body["system"] = "Be brief."
    assert decode_message(REPLY, changed).message.fingerprint != decode_message(REPLY, same).message.fingerprint


def test_previous_must_be_an_encoding():
    with pytest.raises(TypeError, match=r"^previous: "):
        encode(conversation({}), OPTIONS, previous={})
