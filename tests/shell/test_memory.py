"""The models reuse a conversation's last encoding, and forget it with the conversation."""

import logging

import pytest

from tests.shell.support import HELLO
from weft_anthropic import _memory
from weft_anthropic.testing import FakeAPI
from weft_codec import EncodeError, ModelRequest, ToolResultPart, assistant, tool_results, user


def test_interleaved_conversations_each_reuse_their_own_and_leave_nothing(drive, monkeypatch):
    reused = []

    def encode(request, options, *, previous, real=_memory.encode):
        reused.append(previous and previous.body["messages"][0]["content"][0]["text"])
        return real(request, options, previous=previous)

    monkeypatch.setattr(_memory, "encode", encode)
    model, conversations = drive.in_process(FakeAPI(lambda request: "Yes.")), [[user("A")], [user("B")]]
    for _ in range(3):
        for messages in conversations:
            messages += [model.generate(ModelRequest(messages)).message, user("And?")]
    assert (reused, len(model._memory._latest)) == ([None, None, "A", "B", "A", "B"], 2)
    del conversations, messages
    assert model._memory._latest == {}


def test_a_request_without_messages_may_be_sent_unrepaired(drive):
    with pytest.raises(EncodeError):
        drive.in_process(FakeAPI()).stream(ModelRequest([]))
    drive.in_process(FakeAPI(), repair="off").stream(ModelRequest([])).close()


def test_losing_what_a_tool_wrote_is_a_warning_once(drive, caplog):
    late = ModelRequest(
        [*HELLO.messages, assistant("", "Hi"), tool_results(ToolResultPart("a", "Late")), user("Well?")]
    )
    model = drive.in_process(FakeAPI(lambda request: "Yes."))
    with caplog.at_level(logging.WARNING, "weft_anthropic"):
        model.generate(late), model.generate(late)
    assert [record.getMessage().split("[")[-1] for record in caplog.records] == ["tool-result-orphan]"]
