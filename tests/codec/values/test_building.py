"""The forms that a value can be built from, and what it derives from its fields."""

import pytest

import weft_codec as w
from tests.codec.values.samples import CALL, build, label, raised

A, B = w.TextPart("a"), w.TextPart("b")
IMAGE = w.FilePart("image/png", data=b"png")
SEARCH = w.OpaquePart({"type": "server_tool_use"})


@pytest.mark.parametrize(("helper", "role"), [(w.user, "user"), (w.assistant, "assistant"), (w.tool_results, "tool")])
def test_a_helper_builds_a_message_from_strings_and_parts(helper, role):
    message = helper("a", IMAGE, B)
    assert (message.role, message.content) == (role, (A, IMAGE, B))
    assert helper().content == ()


@pytest.mark.parametrize(
    ("kind", "name", "given", "kept"),
    [
        (w.Message, "content", "a", (A,)),
        (w.Message, "content", "", (w.TextPart(""),)),
        (w.Message, "content", CALL, (CALL,)),
        (w.ToolResultPart, "content", "a", "a"),
        (w.ToolResultPart, "content", IMAGE, (IMAGE,)),
        (w.ToolResultPart, "content", ["a", IMAGE, SEARCH], (A, IMAGE, SEARCH)),
        (w.ToolResultPart, "content", [], ()),
        (w.SearchResultPart, "content", "a", (A,)),
        (w.SearchResultPart, "content", ["a", B], (A, B)),
        (w.FilePart, "data", b"", b""),
        (w.ModelRequest, "system", None, ""),
        (w.ModelRequest, "system", A, (A,)),
        (w.ModelRequest, "system", ["a", B], (A, B)),
        (w.ModelRequest, "tools", None, ()),
        (w.ModelRequest, "tools", [w.ServerTool({"type": "x"})], (w.ServerTool({"type": "x"}),)),
        (w.ModelRequest, "params", None, w.RequestParams()),
        (w.ModelRequest, "container", "container_1", "container_1"),
        (w.ModelRequest, "output_schema", {}, {}),
        (w.RequestParams, "stop", "END", ("END",)),
        (w.RequestParams, "stop", [], ()),
        (w.Options, "stop", "END", ("END",)),
        (w.Options, "thinking", True, True),
        (w.Options, "thinking", w.Thinking(level="low"), w.Thinking(level="low")),
        (w.Tool, "allowed_callers", [], ()),
    ],
    ids=label,
)
def test_a_field_takes_each_of_its_forms(kind, name, given, kept):
    assert getattr(build(kind, **{name: given}), name) == kept


@pytest.mark.parametrize(
    ("kind", "unset"),
    [
        (w.TextPart, {"citations": [], "extra": {}}),
        (w.Tool, {"input_schema": None, "input_examples": [], "allowed_callers": None}),
        (w.ModelRequest, {"output_schema": None, "container": None}),
        (w.Options, {"stop": None, "context_management": None, "extra_body": {}, "extra_headers": {}}),
        (w.ModelFinish, {"raw_usage": {}, "stop_details": None, "tool_calls": ()}),
    ],
    ids=label,
)
def test_an_unset_field_reads_as_empty(kind, unset):
    assert {name: getattr(build(kind), name) for name in unset} == unset


def test_an_empty_list_or_object_equals_none_where_they_read_the_same():
    assert w.TextPart("a", citations=[], extra={}) == A
    assert w.Tool("t", input_examples=[]) == w.Tool("t")
    assert w.Options("m", extra_body={}, extra_headers={}) == w.Options("m")
    assert w.ModelFinish("stop", raw_usage={}) == w.ModelFinish("stop")


def test_the_text_of_a_message_joins_only_its_text_parts():
    message = w.assistant(w.ReasoningPart("hm"), "a", CALL, CALL.result("x"), "b")
    assert message.text == w.PartialReply(message).text == "ab"


@pytest.mark.parametrize(
    ("given", "args"),
    [
        (' {"a": [1]} ', {"a": [1]}),
        *((blank, {}) for blank in (None, "", " \n", "null", "{}", '""')),
        ("[1]", {"value": [1]}),
        ('"text"', {"value": "text"}),
        ("0", {"value": 0}),
        ('{"a": ', {"value": '{"a": '}),
        ([], {"value": []}),
        (False, {"value": False}),
    ],
)
def test_arguments_are_always_an_object(given, args):
    assert w.ToolCallPart("a", "n", given).args == args


def test_a_call_builds_its_answer():
    assert CALL.result("done") == w.ToolResultPart("toolu_1", "done", False, name="echo")
    assert CALL.result([IMAGE], True) == w.ToolResultPart("toolu_1", [IMAGE], True, name="echo")


def test_an_answer_echoes_the_toolset_and_nothing_else():
    call = w.ToolCallPart("a", "click", {}, cache=True, extra={"toolset_name": "computer", "caller": {}})
    assert call.result("x") == w.ToolResultPart("a", "x", name="click", extra={"toolset_name": "computer"})
    assert w.ToolCallPart("a", "n", {}, extra={"toolset_name": None}).result("x").extra == {}


def test_a_note_prints_as_one_placeholder():
    assert str(w.Note("seed-dropped", "params.seed", "was dropped")) == "params.seed: was dropped [seed-dropped]"


def test_usages_add_field_by_field_from_zero():
    assert w.Usage(1, 2, 3, 4, 5, 6, 7) + w.Usage(10, 20, 30, 40, 50, 60, 70) == w.Usage(11, 22, 33, 44, 55, 66, 77)
    assert w.Usage() == w.Usage(0, 0, 0, 0, 0, 0, 0)


def test_a_usage_adds_only_to_a_usage():
    with pytest.raises(TypeError, match="unsupported operand"):
        w.Usage() + 1


@pytest.mark.parametrize(
    ("reason", "raw"),
    [
        ("stop", "end_turn"),
        ("tool_calls", "tool_use"),
        ("max_tokens", "max_tokens"),
        ("refusal", "refusal"),
        ("paused", "pause_turn"),
        ("other", "other"),
    ],
)
def test_a_finish_built_by_hand_gets_the_usual_raw_reason(reason, raw):
    finish = w.ModelFinish(reason)
    assert finish.reason is w.FinishReason[reason.upper()]
    assert (finish.reason, f"{finish.reason}", finish.raw) == (reason, reason, raw)


def test_a_finish_takes_its_text_and_calls_from_its_message():
    other = w.ToolCallPart("b", "n", {})
    finish = w.ModelFinish("tool_calls", message=w.assistant("a", CALL, SEARCH, "b", other))
    assert (finish.text, finish.tool_calls) == ("ab", (CALL, other))


@pytest.mark.parametrize(
    ("parts", "value"),
    [
        (['{"a": [1]}'], {"a": [1]}),
        (['{"a"', ": ", "1}\n"], {"a": 1}),
        (["null"], None),
        ([w.ReasoningPart("hm", "s"), "[1]"], [1]),
        (["Let me search.", SEARCH, "[1,", "2]"], [1, 2]),
    ],
)
def test_the_output_is_the_json_that_ends_the_reply(parts, value):
    assert w.ModelFinish("stop", message=w.assistant(*parts)).parsed() == value


@pytest.mark.parametrize("reason", ["tool_calls", "max_tokens", "refusal", "paused", "other"])
def test_a_reply_that_did_not_stop_has_no_output_even_if_its_text_parses(reason):
    error = raised(w.OutputError, w.ModelFinish(reason, "word", message=w.assistant("12")).parsed)
    assert (str(error), vars(error)) == ("The reply ended with 'word' before its output", {"raw": "word", "text": "12"})


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("", "Expecting value: line 1 column 1 (char 0)"),
        ("{} and more", "Extra data: line 1 column 4 (char 3)"),
        ("[NaN]", "NaN is not JSON"),
        ("-Infinity", "-Infinity is not JSON"),
    ],
)
def test_text_that_is_not_json_is_an_output_error(text, why):
    error = raised(w.OutputError, w.ModelFinish("stop", message=w.assistant(text)).parsed)
    assert (str(error), vars(error)) == (f"The reply is not JSON: {why}", {"raw": "end_turn", "text": text})


def test_endless_nesting_is_an_output_error():
    with pytest.raises(w.OutputError, match=r"^The reply is not JSON: "):
        w.ModelFinish("stop", message=w.assistant("[" * 1_000_000)).parsed()
