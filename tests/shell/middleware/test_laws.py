"""What holds of `Repair` for any conversation, against a server that knows nothing of `lint`."""

import json

from hypothesis import given
from hypothesis import strategies as st

from tests.shell.middleware.test_rejections import Server, bad_pdfs, blocks, pdf, said, thinking, unsigned
from tests.shell.middleware.test_remedies import CITED, FOUND, OK, SEARCH, USE, by, corrupt, shot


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


@given(troubles(), st.lists(st.sampled_from(SOUND), max_size=4))
def test_no_request_that_would_pass_is_changed_for_the_sake_of_another_conversation(trouble, outputs):
    judge, troubled = trouble
    server, healthy = Server(judge), json.loads(json.dumps(conversation("Bob", outputs)).replace('"good"', '"stale"'))
    for turn in turns(troubled):
        server.send(*turn)
    assert (server.send(*healthy), server.bodies[-1]["messages"]) == (1, healthy)


@given(troubles())
def test_a_new_process_gets_through_whatever_an_old_one_does(trouble):
    judge, messages = trouble
    old = Server(judge)
    for turn in turns(messages):
        assert old.send(*turn) <= 10
    assert Server(judge).send(*messages) <= 10


@given(troubles())
def test_a_mended_conversation_stays_append_only(trouble):
    judge, messages = trouble
    server = Server(judge)
    server.send(*messages)
    before = server.bodies[-1]["messages"]
    later = [said("assistant", thinking("good"), "So."), said("user", "And?")]
    if judge is unsigned:
        later[0] = said("assistant", thinking("stale"), "So.")
    assert (server.send(*messages, *later), server.bodies[-1]["messages"]) == (1, [*before, *later])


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
