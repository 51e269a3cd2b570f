"""The law of conservation: each text, file and result is on the wire once, and each result is with its call."""

import os
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.codec.laws import judge
from tests.codec.laws.conservation import answers_on_the_wire, as_messages, lies, marked
from weft_codec import EncodeError, ModelRequest, Options, encode, from_openai, lint, repair, to_openai, trim

TEXT, FILE = ("text",), ("file",)
CALL_A, CALL_B, RESULT_A, RESULT_B = ("call", "a"), ("call", "b"), ("result", "a"), ("result", "b")
MESSAGES = [
    *(("user", [TEXT]), ("user", [FILE, RESULT_A]), ("tool", [RESULT_A]), ("tool", [RESULT_B])),
    *(("assistant", [TEXT]), ("assistant", [CALL_A]), ("assistant", [CALL_A, CALL_B]), ("assistant", [RESULT_A])),
]
LONGEST = 4 if int(os.environ.get("WEFT_EXAMPLES_FACTOR", "1")) < 10 else 6


def may_be_refused(transcript):
    """Only for how it ends: in the assistant's turn, or in a result that no words of the user's follow."""
    last_turn = []
    for role, items in reversed(transcript):
        if role == "assistant":
            break
        last_turn += reversed(items)
    return [item[0] for item in last_turn if item[0] != "file"][:1] in ([], ["result"])


def assert_conserved(shapes, model):
    transcript = marked(shapes)
    request = ModelRequest(as_messages(transcript))
    try:
        body = encode(request, Options(model)).body
    except EncodeError:
        assert may_be_refused(transcript), transcript
    else:
        assert [*judge.faults(body), *lies(transcript, body)] == [], transcript

    mended = repair(encode(request, Options(model, repair="off")).body).body
    if any(finding.severity == "error" for finding in lint(mended)):
        assert may_be_refused(transcript), transcript
    else:
        assert [*judge.faults(mended), *lies(transcript, mended)] == [], transcript


@pytest.mark.slow
@pytest.mark.parametrize("first", range(len(MESSAGES)))
def test_every_small_transcript(first):
    for length in range(LONGEST):
        for rest in product(MESSAGES, repeat=length):
            assert_conserved([MESSAGES[first], *rest], "claude-haiku-4-5")


def holding(role, *items):
    return st.tuples(st.just(role), st.lists(st.sampled_from(items), min_size=1, max_size=3))


RESULTS = [("result", call_id) for call_id in "abcd"]
scattered = st.lists(
    holding("user", TEXT, FILE, *RESULTS)
    | holding("tool", *RESULTS)
    | holding("assistant", TEXT, *RESULTS[:1], *(("call", call_id) for call_id in "abc"))
    | holding("system", TEXT),
    min_size=1,
    max_size=14,
)


@given(scattered, st.sampled_from(["claude-haiku-4-5", "claude-opus-5-5"]))
def test_scattered_marks(shapes, model):
    assert_conserved([*shapes, ("user", [TEXT])], model)


@given(scattered, st.integers(0, 14))
def test_trim_keeps_a_result_and_its_call_together(shapes, budget):
    # Each call has an id of its own, so that the judge can tell whose result is whose.
    seen, unique = set(), []
    for role, items in shapes:
        items = [item for item in items if item[0] != "call" or not (item in seen or seen.add(item))]
        unique.append((role, items or [TEXT]))
    messages = as_messages(transcript := marked([*unique, ("user", [TEXT])]))
    whole, short = (
        encode(ModelRequest(kept), Options("claude-opus-5")).body
        for kept in (messages, trim(messages, max_tokens=budget, count=lambda message: 1))
    )
    assert answers_on_the_wire(short).items() <= answers_on_the_wire(whole).items(), transcript


def outputs(transcript):
    """What each of the four ways makes of it. None stands for an error."""
    messages = as_messages(transcript)
    raw = encode(ModelRequest(messages), Options("claude-opus-5", repair="off")).body
    mended = repair(raw).body
    yield None if any(finding.severity == "error" for finding in lint(mended)) else mended
    try:
        yield encode(ModelRequest(messages), Options("claude-opus-5")).body
    except EncodeError:
        yield None
    yield (converted := to_openai(messages)[0])
    yield from_openai(converted)[0]


SERVER = [("server call", "a"), ("server call", "b"), ("server result", "a"), ("server result", "b")]
ANYTHING = [TEXT, FILE, ("image",), ("search",), CALL_A, CALL_B, RESULT_A, RESULT_B, *SERVER]


@given(st.lists(st.one_of(holding(role, *ANYTHING) for role in ("user", "assistant", "tool")), min_size=1, max_size=6))
def test_nothing_can_be_taken_out_unnoticed(shapes):
    transcript = marked([*shapes, ("user", [TEXT])])
    whole = list(outputs(transcript))
    has_result = any(item[0] == "result" for _, items in transcript for item in items)
    # What stands loose in a tool's message is part of a result beside it, and one line stands for a whole result.
    own = (i for role, items in transcript[:-1] for i in items if not (has_result and role == "tool" and len(i) == 2))
    for taken in own:
        less = outputs([(role, [item for item in items if item is not taken]) for role, items in transcript])
        assert all(one is None or one != other for one, other in zip(whole, less, strict=True)), taken


def test_the_judge_sees_a_lost_result():
    transcript = marked([("assistant", [CALL_A]), ("user", [TEXT]), ("assistant", [TEXT]), ("tool", [RESULT_A])])
    body = encode(ModelRequest(as_messages(transcript[:3] + transcript[1:2])), Options("claude-opus-5")).body
    assert list(lies(transcript, body)) == ["mark1x is sent twice", "mark3x is lost"]
