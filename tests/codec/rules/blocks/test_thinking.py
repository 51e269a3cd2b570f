"""A thinking block is kept whole or left out, never edited."""

import pytest

from tests.codec.bodies import body, error, redacted, thinking
from tests.codec.rules.support import (
    HI,
    HI_JSON,
    ask,
    assert_in_every_mode,
    assert_kept,
    assert_repaired,
    assistant_json,
    at,
    call_json,
    opaque,
    repaired,
    replying,
    result_json,
    said,
    sends,
    skipped,
    thought,
    thought_json,
    user_json,
)
from weft_codec import (
    Message,
    ModelProfile,
    ModelRequest,
    Options,
    ReasoningPart,
    RedactedReasoningPart,
    assistant,
    encode,
    lint,
    parse_request,
)

REDACTED = {"type": "redacted_thinking", "data": "d"}
S1, S2, S3 = thought_json("s1"), thought_json("s2"), thought_json("s3")


def test_signed_and_redacted_thinking_go_back_untouched_and_in_order():
    reply = assistant(ReasoningPart(" \n", "s"), RedactedReasoningPart("d"), thought("s1"), "a", thought("s2"), "b")
    expected = assistant_json({"type": "thinking", "thinking": " \n", "signature": "s"}, REDACTED, S1, "a", S2, "b")
    assert_in_every_mode(ask(HI, reply, HI), sends(HI_JSON, expected, HI_JSON))


def test_unsigned_reasoning_is_left_out_and_never_becomes_text():
    detail = "reasoning without a signature was left out"
    notes = [
        ("thinking-signature-invalid", at(1, 0), detail),
        ("thinking-empty-unsigned", at(3, 0), detail),
        skipped(3),
    ]
    request = ask(HI, assistant(ReasoningPart("Theirs."), "a"), HI, assistant(ReasoningPart("")), HI)
    assert_in_every_mode(request, sends(HI_JSON, assistant_json("a"), HI_JSON, HI_JSON, notes=notes))


def test_a_signed_block_without_text_gets_an_empty_one():
    whole = {"type": "thinking", "thinking": "", "signature": "s"}
    request = ask(HI, assistant(opaque({"type": "thinking", "signature": "s"}), opaque(whole), "a"), HI)
    note = "thinking-key-missing", at(1, 0), "thinking without text was given an empty one"
    assert_in_every_mode(request, sends(HI_JSON, assistant_json(whole, whole, "a"), HI_JSON, notes=[note]))


@pytest.mark.parametrize("part", [RedactedReasoningPart(""), opaque({"type": "redacted_thinking"})])
def test_redacted_thinking_without_data_is_left_out(part):
    note = "redacted-data-invalid", at(1, 0), "redacted reasoning without data was left out"
    assert_repaired(
        ask(HI, assistant(part, "a"), HI),
        auto=sends(HI_JSON, assistant_json("a"), HI_JSON, notes=[note]),
        off=sends(HI_JSON, assistant_json({**REDACTED, "data": ""}, "a"), HI_JSON),
    )


@pytest.mark.parametrize("signature", ["c2VhbGVk@rs_1", "00000000-1111-4222-8333-44444444444A"])
def test_another_vendors_signature_is_dropped_for_claude_alone(signature):
    given = replying(thinking(signature=signature), "So.")
    assert repaired(given, "thinking-signature-invalid") == replying("So.")
    assert_kept(other := {**given, "model": "deepseek-v4"})
    assert encode(*parse_request(other)).notes == ()


@pytest.mark.parametrize("signature", ["sig_1", "fake signature", "s" * 36])
def test_a_made_up_signature_is_kept(signature):
    assert_kept(replying(thinking(signature=signature), "So."))


def test_a_profile_can_ask_for_unsigned_thinking():
    request = ModelRequest([Message("assistant", [ReasoningPart("Hm."), "So."]), Message("user", "Hi")])
    encoded = encode(request, Options("deepseek-v4", profile=ModelProfile(unsigned_thinking=True)))
    assert (encoded.body["messages"][0], encoded.notes) == (assistant_json(thinking(signature=""), "So."), ())


THOUGHT = {"type": "thinking", "thinking": "Hm.", "signature": "sig"}


@pytest.mark.parametrize("model", ["deepseek-v4-pro", "kimi-k3", "moonshotai/Kimi-K3"])
def test_these_models_get_their_own_thinking_and_ids_back(model):
    turn = [
        said("assistant", THOUGHT | {"signature": ""}, call_json("functions.echo:0")),
        said("user", result_json("functions.echo:0")),
    ]
    given = body(HI_JSON, *turn, *turn, model=model)
    assert_kept(given)
    assert encode(*parse_request(given)).body == given


def test_thinking_needs_its_signature_its_text_and_its_data():
    unsigned = "thinking needs the signature that it came with; drop it"
    no_data = "redacted thinking needs the data that it came with; drop it"
    blocks = [
        thinking(signature=""),
        {"type": "thinking", "thinking": "Hm."},
        thinking(thinking="", signature=None),
        {"type": "thinking", "signature": "sig"},
        redacted(data=""),
        {"type": "redacted_thinking"},
    ]
    assert lint(body(assistant_json(*blocks, "A"), user_json("Hi"))) == [
        error("thinking-signature-invalid", "messages[0].content[0]", unsigned),
        error("thinking-signature-invalid", "messages[0].content[1]", unsigned),
        error("thinking-empty-unsigned", "messages[0].content[2]", unsigned),
        error("thinking-key-missing", "messages[0].content[3]", 'signed thinking needs its text, if only ""'),
        error("redacted-data-invalid", "messages[0].content[4]", no_data),
        error("redacted-data-invalid", "messages[0].content[5]", no_data),
    ]
