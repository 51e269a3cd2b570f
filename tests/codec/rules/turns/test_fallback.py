"""A reply in which one model declined and another took over."""

import pytest

from tests.codec.bodies import VERTEX, body, redacted, server_call, server_result, thinking
from tests.codec.rules.support import (
    HI_JSON,
    assistant_json,
    call_json,
    orphan_placeholder,
    repaired,
    replying,
    result_block,
    text,
    user_json,
)
from weft_codec import Message, ModelRequest, OpaquePart, Options, ReasoningPart, encode, repair

DONE = user_json(result_block("a", [text("Done")]))
FALLBACK = {"type": "fallback", "from": {"model": "one"}, "to": {"model": "another"}}


def test_what_a_declined_model_made_is_left_out_but_for_text_and_finished_work():
    finished, after = [server_call(), server_result(), "So"], [FALLBACK, thinking(), "on."]
    declined = [thinking(), redacted(), {"type": "connector_text"}, server_call("srvtoolu_2"), *finished, call_json()]
    given = body(HI_JSON, assistant_json(*declined, *after), DONE, HI_JSON)
    expected = body(HI_JSON, assistant_json(*finished, *after), user_json(orphan_placeholder("tool result a")), HI_JSON)
    assert repaired(given, "fallback-declined-blocks", "tool-result-orphan") == expected


FOUND_LINE = orphan_placeholder("web search tool result srvtoolu_s")


def test_a_result_before_a_declined_call_does_not_answer_it():
    given = body(
        HI_JSON,
        assistant_json(server_result(), server_call(), FALLBACK),
        HI_JSON,
        assistant_json(server_result(), "So"),
        HI_JSON,
    )
    rules = "fallback-declined-blocks", "server-result-orphan", "server-result-orphan"
    assert repaired(given, *rules) == body(
        HI_JSON, assistant_json(FOUND_LINE, FALLBACK), HI_JSON, assistant_json(FOUND_LINE, "So"), HI_JSON
    )


@pytest.mark.parametrize("settings", [{}, {"output_config": {"effort": "low"}}])
@pytest.mark.parametrize(
    ("earlier", "kinds"), [([ReasoningPart("", "s"), "A"], ["text"]), (["A"], ["fallback", "text"])]
)
def test_a_handover_goes_if_it_would_disown_the_turn_that_it_joins(settings, earlier, kinds):
    first, second = Message("assistant", earlier), Message("assistant", [OpaquePart(FALLBACK), "B"])
    messages = [Message("user", "Hi"), first, Message("system", [], extra=settings), second, Message("user", "Hi")]
    sent = encode(ModelRequest(messages), Options("claude-opus-5")).body["messages"]
    assert len(sent[1]["content"]) == len(earlier)
    assert [block["type"] for block in sent[-2]["content"]] == kinds


def test_a_cloud_takes_no_fallback_block():
    result = repair(replying("A", FALLBACK, "B", **VERTEX))
    assert (result.body, result.headers) == (replying("A", "B", **VERTEX), {})
