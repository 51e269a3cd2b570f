"""A cache marker looks back 20 positions, its own included."""

import pytest

from weft_codec import (
    Message,
    ModelRequest,
    OpaquePart,
    Options,
    TextPart,
    ToolCallPart,
    assistant,
    encode,
    tool_results,
    user,
)

CALLS = [ToolCallPart(f"toolu_{number}", "look", {}) for number in range(12)]
PARALLEL = [assistant(*CALLS), tool_results(*(call.result("Done") for call in CALLS))]


def marked(*later, system="Be brief.", **options):
    """The indexes of the messages that have a marker."""
    encoded = encode(
        ModelRequest([user("Hi"), *later], system=system), Options("claude-sonnet-5", prompt_cache=True, **options)
    )
    assert encoded.notes == ()
    return [at for at, message in enumerate(encoded.body["messages"]) if "cache_control" in str(message)]


@pytest.mark.parametrize(("count", "expected"), [(18, [2]), (19, [0, 2])])
def test_the_last_requests_marker_is_repeated_only_when_it_is_out_of_reach(count, expected):
    assert marked(assistant("Send them."), user(*["A passage."] * count)) == expected


def test_a_run_of_calls_or_results_is_one_position_but_not_on_a_cloud():
    assert (marked(*PARALLEL), marked(*PARALLEL, platform="vertex")) == ([2], [0, 2])


def test_it_takes_no_slot_that_the_caller_uses():
    system = [TextPart(letter, cache=True) for letter in "abc"]
    assert marked(assistant("So"), user(*["A"] * 30), system=system) == [2]


def test_a_resumed_turn_was_a_request_of_its_own():
    paused = Message("assistant", ["So"], paused=True)
    assert marked(paused, assistant(*["A"] * 30), user("Go on.")) == [1, 3]


def test_a_prompt_that_can_carry_no_marker_gets_no_bridge():
    request = ModelRequest([user(OpaquePart({"type": "new"}))])
    assert "cache_control" not in str(encode(request, Options("claude-sonnet-5", prompt_cache=True)).body)
