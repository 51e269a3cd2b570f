"""What holds for every value: it is frozen, compares by content, pickles and evolves."""

import copy
import json
import pickle
from collections import OrderedDict
from types import MappingProxyType

import attrs
import pytest

import weft_codec as w
from tests.codec.values.samples import CALL, SAMPLES, build, label

FIELDS = [(kind, name) for kind, (_, others) in SAMPLES.items() for name in others]
JSON_FIELDS = [(kind, name) for kind, name in FIELDS if isinstance(SAMPLES[kind][1][name], (dict, list))]
TUPLE_FIELDS = [(kind, name) for kind, name in FIELDS if isinstance(SAMPLES[kind][1][name], tuple)]


def full(kind):
    return build(kind, **SAMPLES[kind][1])


def empty_out(value):
    if isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            empty_out(item)
        value.clear()


@pytest.mark.parametrize(("kind", "name"), FIELDS, ids=label)
def test_a_field_reads_back_and_counts_in_equality(kind, name):
    other = SAMPLES[kind][1][name]
    value = build(kind, **{name: other})
    assert getattr(value, name) == other
    assert value != build(kind)
    assert attrs.evolve(build(kind), **{name: other}) == value


@pytest.mark.parametrize(("kind", "name"), FIELDS, ids=label)
def test_a_field_cannot_be_set_or_deleted(kind, name):
    value = build(kind)
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        setattr(value, name, SAMPLES[kind][1][name])
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        delattr(value, name)


@pytest.mark.parametrize("kind", SAMPLES, ids=label)
def test_a_copy_is_equal_and_hashes_alike(kind):
    for value in (build(kind), full(kind)):
        pickled = [pickle.loads(pickle.dumps(value, protocol)) for protocol in range(pickle.HIGHEST_PROTOCOL + 1)]
        for twin in (*pickled, copy.copy(value), copy.deepcopy(value), attrs.evolve(value)):
            assert (twin, hash(twin), repr(twin)) == (value, hash(value), repr(value))
    assert len({build(kind), build(kind), full(kind), full(kind)}) == 2


@pytest.mark.parametrize(("kind", "name"), JSON_FIELDS, ids=label)
def test_json_is_snapshotted_and_handed_out_as_fresh_plain_copies(kind, name):
    expected = SAMPLES[kind][1][name]
    given = copy.deepcopy(expected)
    value = build(kind, **{name: given})
    empty_out(given)
    empty_out(getattr(value, name))
    assert json.dumps(getattr(value, name)) == json.dumps(expected)


@pytest.mark.parametrize(("kind", "name"), TUPLE_FIELDS, ids=label)
def test_a_list_or_an_iterator_is_snapshotted_as_a_tuple(kind, name):
    expected = SAMPLES[kind][1][name]
    given = list(expected)
    value = build(kind, **{name: given})
    given.clear()
    assert getattr(value, name) == expected
    assert build(kind, **{name: iter(expected)}) == value


@pytest.mark.parametrize("wrap", [lambda buffer: buffer, memoryview], ids=["bytearray", "memoryview"])
def test_a_buffer_is_snapshotted_as_bytes(wrap):
    buffer = bytearray(b"abc")
    part = w.FilePart("image/png", data=wrap(buffer))
    buffer[0] = 0
    assert (type(part.data), part.data) == (bytes, b"abc")


def test_any_mapping_or_tuple_comes_back_as_plain_json():
    args = w.ToolCallPart("a", "n", MappingProxyType({"x": (1, OrderedDict(y=MappingProxyType({})))})).args
    assert repr(args) == "{'x': [1, {'y': {}}]}"


def test_every_kind_of_json_survives_the_snapshot():
    args = {"null": None, "flag": True, "big": 2**70, "float": 1.0, "text": 'é😀\ud83d\x00"\\', "": []}
    assert repr(w.ToolCallPart("a", "n", args).args) == repr(args)


def test_key_order_is_kept_but_takes_no_part_in_equality():
    one, other = w.Tool("t", "", {"b": {"y": 1, "x": 2}, "a": 3}), w.Tool("t", "", {"a": 3, "b": {"x": 2, "y": 1}})
    assert json.dumps(one.input_schema) == '{"b": {"y": 1, "x": 2}, "a": 3}'
    assert (one, hash(one)) == (other, hash(other))


@pytest.mark.parametrize(("one", "other"), [(1, True), (0, False), (1, "1"), ([1, 2], [2, 1]), (None, {})])
def test_json_that_differs_on_the_wire_is_unequal_and_hashes_apart(one, other):
    first, second = w.ToolCallPart("a", "n", {"x": one}), w.ToolCallPart("a", "n", {"x": other})
    assert first != second
    assert hash(first) != hash(second)


def test_a_value_that_holds_nan_equals_its_twin():
    assert w.ToolCallPart("a", "n", {"x": float("nan")}) == w.ToolCallPart("a", "n", '{"x": NaN}')


def test_values_of_different_kinds_are_unequal():
    assert w.TextPart("a") != w.RedactedReasoningPart("a")
    assert w.TextPart("a") != "a"


def test_a_fingerprint_is_kept_but_takes_no_part_in_equality():
    stamped = w.Message("assistant", "a", fingerprint="f.g")
    assert (stamped, hash(stamped)) == (w.assistant("a"), hash(w.assistant("a")))
    assert pickle.loads(pickle.dumps(stamped)).fingerprint == attrs.evolve(stamped, paused=True).fingerprint == "f.g"


def test_evolve_checks_what_it_is_given():
    with pytest.raises(TypeError, match=r"^ToolCallPart\.name: must be str, not int$"):
        attrs.evolve(CALL, name=1)


def test_evolve_keeps_a_container_id():
    assert attrs.evolve(w.ModelRequest([], container="container_1"), system="s").container == "container_1"


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (w.user("a"), "Message(role='user', content=(TextPart(text='a'),))"),
        (CALL, "ToolCallPart(id='toolu_1', name='echo', args={'message': 'hi'})"),
        (w.TextPart("a", extra={"x": 1}, cache=True), "TextPart(text='a', extra={'x': 1}, cache=True)"),
        (w.ReasoningPart("", "s"), "ReasoningPart(text='', signature='s')"),
        (w.RedactedReasoningPart("d"), "RedactedReasoningPart(data='d')"),
        (w.ToolResultPart("a", "x", True), "ToolResultPart(call_id='a', content='x', is_error=True)"),
        (w.FilePart("image/png", data=b"pixels"), "FilePart(media_type='image/png', data=...)"),
        (w.FilePart("image/png", file_id="f"), "FilePart(media_type='image/png', file_id='f')"),
        (w.SearchResultPart("s", "t", []), "SearchResultPart(source='s', title='t', content=())"),
        (w.OpaquePart({"type": "x"}), "OpaquePart(block={'type': 'x'})"),
        (w.Tool("t", input_schema={}), "Tool(name='t', input_schema={})"),
        (w.ServerTool({"type": "x"}), "ServerTool(definition={'type': 'x'})"),
        (w.ToolChoice(), "ToolChoice()"),
        (w.Thinking(budget=0), "Thinking(budget=0)"),
        (w.RequestParams(stop=[]), "RequestParams(stop=())"),
        (w.ModelRequest([], system="s"), "ModelRequest(messages=(), system='s')"),
        (w.Options("m", temperature=0, thinking=False), "Options(model='m', temperature=0, thinking=False)"),
        (w.ModelProfile(system_role=None), "ModelProfile(system_role=None)"),
        (w.ModelTextDelta("a"), "ModelTextDelta(text='a', index=0)"),
        (w.ModelServerBlock(0, {"type": "x"}), "ModelServerBlock(index=0, block={'type': 'x'})"),
        (w.ModelFinish("stop"), "ModelFinish(reason=<FinishReason.STOP: 'stop'>, raw='end_turn', text='')"),
    ],
)
def test_a_repr_reads_like_the_call_that_builds_the_value(value, text):
    assert repr(value) == text


def test_a_repr_hides_what_may_hold_a_secret():
    options = w.Options("m", extra_body={"token": "secret"}, extra_headers={"x-token": "secret"})
    assert repr(options) == "Options(model='m', extra_body=..., extra_headers=...)"


def test_a_pattern_binds_plain_json_by_position():
    match CALL, w.OpaquePart({"type": "a"}), w.Tool("t", "d", {}), w.ServerTool({"b": 1}), w.ModelServerBlock(2, {}):
        case w.ToolCallPart(a, b, c), w.OpaquePart(d), w.Tool(e, f, g), w.ServerTool(h), w.ModelServerBlock(i, j):
            bound = [a, b, c, d, e, f, g, h, i, j]
    assert bound == ["toolu_1", "echo", {"message": "hi"}, {"type": "a"}, "t", "d", {}, {"b": 1}, 2, {}]
