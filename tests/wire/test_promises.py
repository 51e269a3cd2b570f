"""What the library promises of the bytes on the wire.

Each property plays a random conversation, turn by turn, through one `Model` and the real SDK: a plain client, one with
a middleware, Vertex's or Bedrock's. It then judges the requests that the SDK sent. No judge asks the library anything.
"""

import base64
import json
import re
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.wire.scripts import scripts
from tests.wire.sending import BINDS_THINKING, WAYS, blocks_of, models, play, turns_of, unmarked, ways
from weft_codec import FilePart

HUNDREDS = settings(max_examples=7 * settings().max_examples)
ON_TIME = ("now", "now", "now", "never")
NO_RESULT = "No result was recorded for this tool call. It may have run, so check before you repeat it."


def text(words):
    # Half an emoji cannot be written in UTF-8.
    return {"type": "text", "text": words.replace("\ud83d", "\ufffd")}


def as_blocks(parts, placeholder):
    """The blocks that these parts must be sent as."""
    blocks = []
    for part in parts:
        if isinstance(part, FilePart):
            source = {"type": "base64", "media_type": part.media_type, "data": base64.b64encode(part.data).decode()}
            blocks.append({"type": "image" if part.media_type == "image/png" else "document", "source": source})
        elif part.text.strip():
            blocks.append(text(part.text))
    return blocks or [text(placeholder)]


def of_type(blocks, *types):
    return [block for block in blocks if block["type"] in types]


def thinking_in(turns):
    return [block for turn in turns for block in of_type(turn.reply, "thinking", "redacted_thinking")]


@HUNDREDS
@given(scripts(), ways, models)
def test_all_that_the_user_and_the_model_said_is_sent_once_and_in_order(script, way, model):
    for number, body in enumerate(play(script, way, model)):
        turns = script.turns[:number]
        said = [script.opening, *(turn.said for turn in turns if turn.said is not None)]
        users = [block for parts in said for block in as_blocks(parts, "(empty message)")]
        replies = [text(block["text"]) for turn in turns for block in of_type(turn.reply, "text") if block["text"]]
        assert of_type(blocks_of(body, "user"), "text", "image", "document") == users
        assert of_type(blocks_of(body, "assistant"), "text") == replies
        # As text, since the model reads the arguments in their key order.
        calls = [[call.block["name"], call.block["input"]] for turn in turns for call in turn.calls]
        assert json.dumps([[b["name"], b["input"]] for b in of_type(blocks_of(body), "tool_use")]) == json.dumps(calls)


@HUNDREDS
@given(scripts(), ways, models)
def test_each_call_is_followed_by_its_own_result_or_by_word_that_there_is_none(script, way, model):
    for number, body in enumerate(play(script, way, model)):
        sent = []
        for (_, reply), (_, following) in pairwise(turns_of(body)):
            ids = [call["id"] for call in of_type(reply, "tool_use")]
            assert all(re.fullmatch(r"[a-zA-Z0-9_-]+", id) for id in ids)
            assert of_type(following, "tool_result") == following[: len(ids)]
            results = {result["tool_use_id"]: result for result in following[: len(ids)]}
            sent += [(results[id]["content"], results[id].get("is_error", False)) for id in ids]
        expected = []
        for at, turn in enumerate(script.turns[:number], 1):
            for call in turn.calls:
                has_come = call.arrives == "now" or (call.arrives == "late" and at < number)
                result = as_blocks(call.output, "(empty tool output)"), call.is_error
                expected.append(result if has_come else ([text(NO_RESULT)], True))
        assert sent == expected


@HUNDREDS
@given(scripts(), ways, models, st.sampled_from(["auto", "off"]), st.sampled_from(["", " ", "Be brief."]))
def test_nothing_empty_is_sent_in_any_repair_mode(script, way, model, mode, system):
    for body in play(script, way, model, lambda number: {"system": system}, repair=mode):
        holders = [*body["messages"], *of_type(blocks_of(body), "tool_result")]
        assert all(holder["content"] for holder in holders)
        blocks = [*body.get("system", []), *(block for holder in holders for block in holder["content"])]
        assert all(block["text"].strip() for block in of_type(blocks, "text"))
        assert ("system" in body) == bool(system.strip())


@HUNDREDS
@given(scripts(ON_TIME), ways, models, st.integers(0, 5), st.booleans())
def test_thinking_goes_back_as_it_came_unless_its_model_binds_it_to_a_prompt_that_has_changed(
    script, way, model, change, is_of_tools
):
    def prompt(number):
        changed = {"tools": []} if is_of_tools else {"system": "Be thorough."}
        return changed if number >= change else {}

    for number, body in enumerate(play(script, way, model, prompt)):
        first = change if model == BINDS_THINKING and number >= change else 0
        assert of_type(blocks_of(body), "thinking", "redacted_thinking") == thinking_in(script.turns[first:number])
        for message in body["messages"]:
            thoughts = of_type(message["content"], "thinking", "redacted_thinking")
            assert message["content"][: len(thoughts)] == thoughts


@HUNDREDS
@given(scripts(), ways, models, st.integers(0, 4))
def test_thinking_without_a_signature_is_never_sent(script, way, model, at):
    unsigned = {"type": "thinking", "thinking": "Another vendor's.", "signature": ""}
    turns = [turn._replace(reply=[unsigned, *turn.reply]) if n == at else turn for n, turn in enumerate(script.turns)]
    assert "Another vendor's." not in json.dumps(play(script._replace(turns=turns), way, model))


def marker(lifetime):
    return {"type": "ephemeral"} if lifetime is True else {"type": "ephemeral", "ttl": lifetime}


def positions(body):
    """All that can carry a cache marker, in the order that the cache reads."""
    return [*body["tools"], *body["system"], *blocks_of(body)]


def marked(body):
    return [at for at, block in enumerate(positions(body)) if "cache_control" in block]


@HUNDREDS
@given(scripts(ON_TIME), ways, models, st.sampled_from([True, "5m", "1h"]))
def test_prompt_cache_marks_the_tools_the_system_prompt_and_the_end_within_reach_of_the_last_entry(
    script, way, model, lifetime
):
    bodies = play(script, way, model, prompt_cache=lifetime)
    for body in bodies:
        assert [block["cache_control"] for block in positions(body) if "cache_control" in block] in (
            [marker(lifetime)] * 3,
            [marker(lifetime)] * 4,
        )
        assert {1, 2, len(positions(body)) - 1} <= set(marked(body))
    # The API looks back 20 positions from a marker, and finds only what an earlier request wrote.
    for turn, (before, after) in zip(script.turns, pairwise(bodies), strict=True):
        if turn.calls or any(block.get("text") for block in turn.reply):
            assert any(0 <= at - marked(before)[-1] < 20 for at in marked(after))
    assert unmarked(bodies) == play(script, way, model)


@HUNDREDS
@given(scripts(markers=(False, True, "5m", "1h")), ways, models, st.sampled_from([False, True, "1h"]))
def test_the_newest_of_the_users_own_markers_stay_within_the_limit_of_four(script, way, model, lifetime):
    body = play(script, way, model, prompt_cache=lifetime)[-1]
    parts = [*script.opening, *(part for turn in script.turns for part in turn.said or ())]
    own = {text(part.text)["text"]: part.cache for part in parts if part.cache}
    sent = [block for block in positions(body) if "cache_control" in block]
    assert json.dumps(body).count('"cache_control"') == len(sent) <= 4
    kept = [block["text"] for block in sent if block.get("text") in own]
    if lifetime:
        assert kept[-1:] == list(own)[-1:]
    else:
        assert (kept, len(sent)) == (list(own)[-4:], len(kept))
    # An hour cannot follow five minutes, and only that may shorten a marker.
    is_short = False
    for block in sent:
        asked = own.get(block.get("text"), lifetime)
        assert block["cache_control"] == marker("5m" if is_short and asked == "1h" else asked)
        is_short = is_short or asked != "1h"


LEAVES = st.sampled_from([None, False, 0, "", "low", [], [1], [{"a": 1}], {}])


def objects(depth):
    """With so few keys that two of them often meet, deep down."""
    inner = objects(depth - 1) if depth else LEAVES
    return st.fixed_dictionaries({"deeper": inner}, optional={"effort": LEAVES, "other": LEAVES | inner})


EXTRAS = st.fixed_dictionaries({}, optional={"output_config": objects(2), "novel": LEAVES | objects(2)})


def over(lower, upper):
    if not (isinstance(lower, dict) and isinstance(upper, dict)):
        return upper
    return {key: over(lower.get(key), upper[key]) if key in upper else lower[key] for key in lower | upper}


@HUNDREDS
@given(scripts(), ways, EXTRAS, EXTRAS, st.integers(0, 2))
def test_extra_body_merges_key_by_key_with_the_requests_over_the_models_over_ours(script, way, shared, own, when):
    def extra(number):
        return {"extra_body": own if number == when else {}}

    plain = play(script, way, BINDS_THINKING, effort="high")
    merged = play(script, way, BINDS_THINKING, extra, effort="high", extra_body=shared)
    assert plain[0]["output_config"] == {"effort": "high"}
    assert merged == [over(body, over(shared, extra(number)["extra_body"])) for number, body in enumerate(plain)]


@HUNDREDS
@given(scripts(ON_TIME, markers=(False, False, True)), ways, models, st.booleans())
def test_each_request_begins_with_the_whole_of_the_one_before(script, way, model, caches):
    for before, after in pairwise(unmarked(play(script, way, model, prompt_cache=caches))):
        start = after | {"messages": after["messages"][: len(before["messages"])]}
        assert json.dumps(start) == json.dumps(before)


@HUNDREDS
@given(scripts(ON_TIME), ways, models, st.integers(1, 4))
def test_an_edit_to_an_earlier_message_is_sent_and_takes_only_the_thinking_that_was_bound_to_it(script, way, model, at):
    for number, body in list(enumerate(play(script, way, model, edit=at)))[at:]:
        assert body["messages"][0]["content"] == [text("Rewritten.")]
        kept = script.turns[at if model == BINDS_THINKING else 0 : number]
        assert of_type(blocks_of(body), "thinking", "redacted_thinking") == thinking_in(kept)


@HUNDREDS
@given(scripts(markers=(False, False, "1h")), st.sampled_from(WAYS[1:]), models)
def test_every_client_sends_the_same_prompt_whether_or_not_the_history_was_reloaded(script, way, model):
    def prompts(way, is_reloaded):
        turns = [turn._replace(is_reloaded=is_reloaded) for turn in script.turns]
        bodies = play(script._replace(turns=turns), way, model, prompt_cache="1h")
        return json.dumps([[body[key] for key in ("tools", "system", "messages", "max_tokens")] for body in bodies])

    assert prompts("plain", is_reloaded=False) == prompts(way, is_reloaded=True)
