"""What holds of `Repair` for any conversation, against a server that knows nothing of `lint`."""

import json
from contextlib import suppress
from itertools import islice

from hypothesis import assume, given
from hypothesis import strategies as st

from tests.codec.rejections.support import (
    CITED,
    FOUND,
    MODEL,
    OK,
    SEARCH,
    USE,
    Server,
    bad_pdfs,
    blocks,
    by,
    corrupt,
    pdf,
    said,
    shot,
    thinking,
    unsigned,
)


def expired(body, headers):
    return ["Unable to download the file." for _, block in blocks(body) if "gone" in json.dumps(block.get("source"))]


def many(body, headers):
    if (count := sum(block["type"] == "image" for _, block in blocks(body))) > 4:
        yield f"too many images and documents: {count} + 0 > 4"


SOUND = [OK, pdf("shared"), shot("shared"), by("url", "https://a/shared")]
FAULTS = {
    "named": (bad_pdfs, pdf("bad")),
    "cut": (corrupt, shot("bad", b"")),
    "corrupt": (corrupt, shot("bad")),
    "expired": (expired, by("url", "https://a/gone")),
    "many": (many, shot("more")),
    "thinking": (unsigned, OK),
}


def conversation(name, outputs, thought="good"):
    """An agent's run on a file that every user shares."""
    messages = [said("user", pdf("shared"), name)]
    for number, output in enumerate(outputs):
        call = {**USE, "id": f"toolu_{number}"}
        messages.append(said("assistant", thinking(thought if number % 2 else "good"), call))
        messages.append(said("user", {"type": "tool_result", "tool_use_id": call["id"], "content": [output]}))
    return messages


@st.composite
def troubles(draw):
    fault = draw(st.sampled_from(list(FAULTS)))
    judge, bad = FAULTS[fault]
    outputs = draw(st.lists(st.sampled_from([*SOUND, bad, bad]), min_size=1, max_size=14))
    return judge, conversation("Ann", outputs, "forged" if fault == "thinking" else "good")


def turns(messages):
    return [messages[:end] for end in range(1, len(messages) + 1, 2)]


PASSING = [
    "Could not process PDF",
    "Provider returned error",
    "max_tokens: 100 > 50, which is the maximum allowed",
    "messages.0.content.0.pdf.source: The PDF specified was not valid.",
    "messages.1.content.0: Invalid `signature` in `thinking` block",
    "Invalid API version: 2026-10-21",
]
CALLS = st.lists(st.tuples(troubles(), st.lists(st.sampled_from(PASSING), max_size=3), st.booleans()), max_size=5)
"""For each call, a conversation with its judge, the errors that pass by themselves, and whether it only counts."""


def assert_that_each_first_send_is_the_apps_own(server, calls):
    for (judge, messages), passing, is_count in calls:
        errors = iter(passing)
        server.judges, first = [lambda body, headers, errors=errors: islice(errors, 1), judge], len(server.bodies)
        with suppress(server.error):
            server.send(*messages, is_count=is_count, temperature=0.5)
        own = {"model": MODEL, "temperature": 0.5, "messages": messages}
        assert {key: value for key, value in server.bodies[first].items() if key != "max_tokens"} == own
        assert server.bodies[first].get("max_tokens", 100) == 100
        assert server.headers[first].get("anthropic-version") == server.headers[0].get("anthropic-version")


@given(CALLS)
def test_whatever_went_before_a_calls_first_send_is_the_apps_own_request(calls):
    assert_that_each_first_send_is_the_apps_own(Server(), calls)


@given(troubles())
def test_a_new_process_gets_through_whatever_an_old_one_does(trouble):
    judge, messages = trouble
    old = Server(judge)
    for turn in turns(messages):
        assert old.send(*turn) <= 10
    assert Server(judge).send(*messages) <= 10


@given(troubles())
def test_a_repaired_conversation_stays_append_only(trouble):
    judge, messages = trouble
    server = Server(judge)
    server.send(*messages)
    before = server.bodies[-1]["messages"]
    # A sound file that a guess took comes back, if the request passed with a copy of it.
    given_blocks = [block for _, block in blocks({"messages": messages})]
    assume(
        all(server.sent.count(block) in (0, given_blocks.count(block)) for block in given_blocks if "source" in block)
    )
    later = [said("assistant", thinking("good"), "So."), said("user", "And?")]
    server.send(*messages, *later)
    assert server.bodies[-1]["messages"][: len(before)] == before
    assert server.sent[-2:] == [{"type": "text", "text": "So."}, {"type": "text", "text": "And?"}]


def reply(number):
    """One with every kind of block, and with each key that is no part of a plain form."""
    server_id = f"srvtoolu_{number}"
    return [
        {"type": "compaction", "content": "So far.", "encrypted_content": "e"},
        thinking(f"s{number}"),
        {"type": "redacted_thinking", "data": f"d{number}"},
        {**SEARCH, "id": server_id, "caller": {"type": "direct"}},
        {**FOUND, "tool_use_id": server_id},
        {"type": "hologram", "depth": 3},
        CITED,
        {**USE, "id": f"toolu_{number}", "caller": {"type": "direct"}},
    ]


PLAIN = {"text": {"type", "text"}, "tool_use": {"type", "id", "name", "input"}}
REFUSABLE = [(block["type"], key) for block in reply(0) for key in block if key not in PLAIN.get(block["type"], ())]


@given(
    st.sampled_from(REFUSABLE),
    st.sampled_from(
        [
            "{path}: This is retired",
            "{path}.{kind}.{key}: Invalid",
            "{path}.{kind}.{key}: Extra inputs are not permitted",
        ]
    ),
    st.sampled_from([1, 3, 12]),
)
def test_a_server_that_newly_refuses_any_block_or_key_of_a_reply_sticks_no_conversation(refused, words, count):
    kind, key = refused

    def judge(body, headers):
        found = (path for path, block in blocks(body) if block.get("type") == kind and key in block)
        return [words.format(path=path, kind=kind, key=key) for path in found]

    messages = [said("user", "Go.")]
    for number in range(count):
        answer = {"type": "tool_result", "tool_use_id": f"toolu_{number}", "content": "PAID"}
        messages += [said("assistant", *reply(number)), said("user", answer)]
    server = Server(judge)
    server.send(*messages)
    assert json.dumps(server.bodies[-1]).count("PAID") == count
