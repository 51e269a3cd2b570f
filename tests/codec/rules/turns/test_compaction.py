"""Where a compaction may stand, and the thinking of the turns that are kept after a signed one."""

import attrs
import pytest

from tests.codec.bodies import body
from tests.codec.laws.support import stored
from tests.codec.rules.support import HI_JSON, assert_kept, assistant_json, refused, repaired, replying
from weft_codec import Message, ModelRequest, Options, decode_message, encode, user

MODEL = "claude-fable-5-2"
SUMMARY = {"type": "compaction", "content": "So far.", "signature": "signed"}


def reply(messages, *content, model=MODEL, reason="end_turn"):
    encoded = encode(ModelRequest(messages, system="Be brief."), Options(model))
    return stored([decode_message({"content": list(content), "stop_reason": reason}, encoded).message])[0]


def continued(messages, turns):
    for _ in range(turns):
        thinking = {"type": "thinking", "thinking": "", "signature": f"sig_{len(messages)}"}
        messages = [*messages, reply(messages, thinking, {"type": "text", "text": "So."}), user("Go on.")]
    return messages


def stale(messages, system="Be brief."):
    return [
        int(note.path[9])
        for note in encode(ModelRequest(messages, system=system), Options(MODEL)).notes
        if "thinking" in note.rule
    ]


HISTORY = continued([user("Hi")], 3)
COMPACTED = [reply(HISTORY[:3], SUMMARY, reason="compaction"), *HISTORY[3:]]


def test_kept_turns_and_new_ones_keep_their_thinking():
    assert stale(COMPACTED) == stale(continued(COMPACTED, 2)) == []


def test_another_system_prompt_makes_it_stale():
    assert stale(COMPACTED, system="Be long.") == [1, 3]


def test_a_new_turn_is_still_checked():
    messages = continued(COMPACTED, 2)
    messages[6] = user("Edited.")
    assert stale(messages) == [7]


@pytest.mark.parametrize(
    "summary",
    [
        attrs.evolve(COMPACTED[0], fingerprint=""),
        reply(HISTORY[:3], SUMMARY, reason="compaction", model="claude-opus-5"),
    ],
    ids=["no stamp", "a model that does not preserve thinking"],
)
def test_a_compaction_that_cannot_vouch_for_them_leaves_them_stale(summary):
    assert stale([summary, *HISTORY[3:]]) == [1, 3]


@pytest.mark.parametrize("first", [[user("Also.")], [Message("system", "Also."), user("Also.")]])
def test_the_first_kept_message_must_differ_in_role_from_the_last_summarised(first):
    assert stale([COMPACTED[0], *first, *HISTORY[3:]]) == [1 + len(first), 3 + len(first)]


def test_an_empty_compaction_is_dropped_and_a_failed_one_kept():
    assert repaired(replying({"type": "compaction", "content": ""}, "So."), "compaction-empty") == replying("So.")
    assert_kept(replying({"type": "compaction", "content": None}, "So."))


def test_a_signed_compaction_comes_first_and_alone():
    unsigned = {"type": "compaction", "content": "So far."}
    signed = {**unsigned, "signature": "s"}
    assert_kept(body(assistant_json(signed), HI_JSON))
    assert "replaces the messages" in refused(replying(signed), "compaction-misplaced").detail
    refused(body(assistant_json("A", signed), HI_JSON), "compaction-misplaced")
    refused(body(assistant_json(signed), HI_JSON, assistant_json(unsigned), HI_JSON), "compaction-ambiguous")
