"""What release 0.1 sent for stored conversations is sent still, or users would lose their caches and their thinking.

Each line of released.jsonl is a damaged transcript with the `outcome` that commit 8ac0730 gave for it. Where
that commit left content out without a placeholder, or did not say that a call may have run, the outcome is today's."""

import hashlib
import json
from pathlib import Path

import pytest

from weft_codec import ModelRequest, Options, Tool, decode_message, encode, load_messages

TOOLS = [Tool("lookup"), Tool("files.read", "Read.", {"type": "object"}), Tool("either", "", {"anyOf": [{}]})]
THOUGHT = {"content": [{"type": "thinking", "thinking": "", "signature": "s"}], "stop_reason": "end_turn"}


def outcome(case):
    request = ModelRequest(load_messages(case["messages"]), system="Be brief.", tools=TOOLS)
    encoded = encode(request, Options(**case["options"]))
    return {
        "fingerprint": decode_message(THOUGHT, encoded).message.fingerprint,
        "sha256": hashlib.sha256(json.dumps(encoded.body).encode()).hexdigest(),
        "headers": encoded.headers,
        "notes": sorted(f"{note.rule} {note.path}" for note in encoded.notes),
    }


@pytest.mark.parametrize("line", Path(__file__).with_name("released.jsonl").read_text().splitlines(), ids=len)
def test_the_bytes_notes_and_fingerprint_are_as_released(line):
    case = json.loads(line)
    assert outcome(case) == case["outcome"] | {"notes": sorted(case["outcome"]["notes"])}
