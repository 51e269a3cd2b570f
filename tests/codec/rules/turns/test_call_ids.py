"""Each call gets a valid, unique id. A new id ends in the SHA-256 of the old one as a JSON string."""

from collections import Counter

import pytest

from tests.codec.bodies import body, error, warning
from tests.codec.rules.support import (
    HI,
    HI_JSON,
    ask,
    assert_in_every_mode,
    assert_repaired,
    assistant_json,
    at,
    call,
    call_json,
    found_unanswered,
    invalid,
    repeated,
    result,
    result_block,
    result_json,
    sends,
    sent,
    user_json,
)
from weft_codec import assistant, lint, tool_results


def exchange(*ids):
    return assistant(*map(call, ids)), tool_results(*(result(id, str(place)) for place, id in enumerate(ids)))


def exchange_json(*ids):
    return assistant_json(*map(call_json, ids)), user_json(
        *(result_json(id, str(place)) for place, id in enumerate(ids))
    )


def test_repeated_ids_are_renamed_and_paired_by_position():
    renamed = *exchange_json("c1", "c1_b32a2bd4", "c1_b32a2bd4_2"), *exchange_json("c1_b32a2bd4_3")
    assert_repaired(
        ask(HI, *exchange("c1", "c1", "c1"), *exchange("c1")),
        auto=sends(HI_JSON, *renamed, notes=[repeated(at(1, 1)), repeated(at(1, 2)), repeated(at(3, 0))]),
        off=sends(HI_JSON, *exchange_json("c1", "c1", "c1"), *exchange_json("c1")),
    )


@pytest.mark.parametrize(
    ("given", "valid"),
    [("call:1", "call_1_83bf2fac"), ("", "_12ae32cb"), ("c1\n", "c1__0f14abcf"), ("A.b-_9", "A_b-_9_db008089")],
)
def test_an_invalid_id_is_replaced_on_both_sides(given, valid):
    assert_repaired(
        ask(HI, *exchange("fine", given)),
        auto=sends(HI_JSON, *exchange_json("fine", valid), notes=[invalid(at(1, 1))]),
        off=sends(HI_JSON, *exchange_json("fine", given)),
    )


def test_a_stand_in_never_collides_with_an_earlier_id():
    expected = sends(HI_JSON, *exchange_json("call_1_83bf2fac", "call_1_83bf2fac_2"), notes=[invalid(at(1, 1))])
    assert sent(ask(HI, *exchange("call_1_83bf2fac", "call:1"))) == expected


def test_a_long_valid_id_is_left_alone():
    assert_in_every_mode(ask(HI, *exchange("x" * 500)), sends(HI_JSON, *exchange_json("x" * 500)))


def test_an_id_repeated_in_a_turn_is_an_error_and_across_turns_a_warning():
    detail = "an earlier call has this id; rename one"
    messages = (
        assistant_json(call_json()),
        user_json(result_block()),
        assistant_json(call_json()),
        assistant_json(call_json()),
        user_json(result_block(), result_block()),
    )
    assert lint(body(*messages)) == [
        warning("tool-id-duplicate", "messages[2].content[0].id", detail),
        error("tool-id-duplicate", "messages[3].content[0].id", detail),
    ]


def test_calls_with_one_id_pair_by_position():
    assert Counter(lint(body(assistant_json(call_json(), call_json()), user_json(result_block())))) == Counter(
        [
            found_unanswered("messages[0].content[1]"),
            error("tool-id-duplicate", "messages[0].content[1].id", "an earlier call has this id; rename one"),
        ]
    )


@pytest.mark.parametrize("bad", ["functions.echo:0", "a b", "a\n", "é", "", None, 7])
def test_an_id_keeps_to_the_pattern(bad):
    assert lint(body(assistant_json(call_json(bad)), user_json(result_block(bad)))) == [
        error("tool-id-pattern", "messages[0].content[0].id", "an id holds only letters, digits, '_' and '-'")
    ]
