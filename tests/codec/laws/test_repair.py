"""The laws of `repair`: Harmless, Idempotent, Append-only, and no less able than `encode`."""

import json
from contextlib import suppress
from itertools import takewhile

import attrs
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.codec.laws import judge
from tests.codec.laws.support import accepted, any_options, any_requests, containers, unmarked
from tests.codec.laws.test_fuzz import damaged
from weft_codec import LoadError, assistant, diff_prefix, lint, repair, user
from weft_codec.strategies import transcripts


def unrepaired(request, chosen):
    encoded = accepted(request, attrs.evolve(chosen, repair="off"))
    return encoded.body, {"headers": encoded.headers, "platform": chosen.platform}


def errors(body, keywords):
    return [finding for finding in lint(body, **keywords) if finding.severity == "error"]


def assert_laws(body, keywords):
    text = json.dumps(body)
    once = repair(body, **keywords)
    assert json.dumps(body) == text
    assert not {id(item) for item in containers(body)} & {id(item) for item in containers(once.body)}
    assert bool(once.notes) == (json.dumps(once.body) != text)
    assert errors(body, keywords) or not once.notes
    twice = repair(once.body, **keywords)
    assert (json.dumps(twice.body), twice.notes) == (json.dumps(once.body), ())


@given(any_requests, any_options)
def test_it_changes_only_a_body_with_an_error_and_only_once(request, chosen):
    assert_laws(*unrepaired(request, chosen))


@given(any_requests, any_options, st.data())
def test_so_too_for_json_of_any_shape(request, chosen, data):
    body, keywords = unrepaired(request, chosen)
    with suppress(LoadError):
        assert_laws(damaged(data, body), keywords)


@given(any_requests, any_options)
def test_it_repairs_all_that_encode_would(request, chosen):
    rules = {note.rule for note in accepted(request, chosen).notes}
    body, keywords = unrepaired(request, chosen)
    # A blank system message parts two turns in a transcript only. A call in a body's last turn is still to be run.
    spoken = [message for message in body["messages"] if message["content"] or message["role"] != "system"]
    last_turn = takewhile(lambda message: message["role"] == "assistant", reversed(spoken))
    assume(all(block["type"] != "tool_use" for message in last_turn for block in message["content"]))
    repaired = repair(body, **keywords)
    keywords["headers"] = keywords["headers"] | repaired.headers
    # A body does not show that a turn was paused, or that its max_tokens is a default that may rise.
    excused = ("prefill-", "thinking-budget")
    if "assistant-document" in rules:
        # The older API version takes that document, so `repair` keeps it, and it may clash with the others.
        excused += ("citations-mixed",)
    if "system-role-unsupported" in rules:
        # Where the role is in doubt, `repair` keeps the system message, with whatever else is wrong with it.
        excused += ("system-role-content",)
    assert [finding for finding in errors(repaired.body, keywords) if not finding.rule.startswith(excused)] == []
    assert list(judge.faults(repaired.body)) == []


@given(any_requests, any_options, transcripts(damaged=True))
def test_a_later_turn_leaves_earlier_content_alone(request, chosen, later):
    first = attrs.evolve(request, messages=[*request.messages, user("Go on.")])
    grown = attrs.evolve(first, messages=[*first.messages, assistant("Yes."), *later])
    before, after = (repair(body, **keywords) for body, keywords in (unrepaired(r, chosen) for r in (first, grown)))
    changed = {note.rule for note in set(before.notes) ^ set(after.notes)}
    assume(changed.isdisjoint({"server-call-unpaired", "tool-result-misplaced"}))
    assert unmarked(after.body["messages"])[: len(before.body["messages"])] == unmarked(before.body["messages"])
    assert diff_prefix(before.body, after.body) is None
