"""The models reuse a conversation's last encoding, and forget it with the conversation."""

import gc
import logging
import tracemalloc

import anthropic
import pytest

from tests.shell.support import HELLO, KEY
from weft_anthropic._model import conversations as module
from weft_anthropic.testing import FakeAPI
from weft_anthropic.testing._faults import play
from weft_codec import (
    EncodeError,
    ModelFinish,
    ModelRequest,
    Options,
    Tool,
    ToolCallPart,
    ToolResultPart,
    assistant,
    encode,
    encode_reply,
    tool_results,
    user,
)


def test_interleaved_conversations_each_reuse_their_own_and_leave_nothing(drive, monkeypatch):
    reused = []

    def encode(request, options, *, previous, real=module.encode):
        reused.append(previous and previous.body["messages"][0]["content"][0]["text"])
        return real(request, options, previous=previous)

    monkeypatch.setattr(module, "encode", encode)
    model, conversations = (
        drive.in_process(FakeAPI(lambda request: "Yes.")),
        [[user(name), assistant("Hm."), user("Well?")] for name in "AB"],
    )
    for _ in range(3):
        for messages in conversations:
            messages += [model.generate(ModelRequest(messages)).message, user("And?")]
    assert (reused, len(model._conversations._entries)) == ([None, "A", "A", "B", "A", "B"], 2)
    del conversations, messages
    assert model._conversations._entries == {}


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


@pytest.mark.parametrize("turns", [[], [assistant, user]], ids=["questions", "conversations"])
def test_what_the_caller_holds_keeps_no_copy_of_the_prompt(drive, turns):
    model, held = drive.model(drive.serve(respond=lambda *_: play(encode_reply(ModelFinish("stop")), "sse"))), []
    prompt = {"system": "word " * 40_000, "tools": [Tool("look", "word " * 40_000)]}
    model.generate(ModelRequest(HELLO.messages, **prompt))
    tracemalloc.start()
    for number in range(30):
        held.append([user(f"{number}"), *(build("So.") for build in turns)])
        model.generate(ModelRequest(held[-1], **prompt))
    gc.collect()
    used, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert used < 3_000_000
    model.close()
    assert model._conversations._entries == {}


def test_a_conversation_may_outlive_its_models_memory():
    memory, messages = module.Conversations(), [user("Hi"), assistant("Hello"), user("Bye")]
    memory.encode(ModelRequest(messages), Options("claude-sonnet-5"))
    entries = memory._entries
    del memory
    messages.clear()
    assert [watcher() for entry in entries.values() for watcher in entry.watchers] == [None, None]


def test_first_questions_share_the_work_on_their_prompt_and_nothing_else():
    memory, options, tools = module.Conversations(), Options("claude-sonnet-5"), [Tool("look")]
    asked = [("Mine", "Be brief."), ("Yours", "Be brief."), ("Theirs", "Be kind.")]
    requests = [ModelRequest([user(question)], system=system, tools=tools) for question, system in asked]
    results = [memory.encode(request, options) for request in requests]
    assert results[0]._source.prompt is results[1]._source.prompt
    assert results == [encode(request, options) for request in requests]
    assert memory._last_prompt.body["messages"] == []


def scribble(value):
    """Changes every dict inside it, and gives how many had been changed before."""
    if isinstance(value, list):
        return sum(map(scribble, value))
    if not isinstance(value, dict):
        return 0
    found = value.pop("scribbled", 0) + sum(map(scribble, value.values()))
    value["scribbled"] = 1
    return found


@pytest.mark.parametrize("watcher", ["middleware", "wrapper"])
def test_a_watcher_that_edits_the_body_in_place_spoils_no_later_call(sync, monkeypatch, watcher):
    found = []

    def middleware(request, call_next):
        found.append(scribble([request.json[key] for key in ("messages", "tools", "system")]))
        return call_next(request)

    def wrapper(self, real=anthropic.resources.Messages.create, **keywords):
        found.append(scribble([keywords[key] for key in ("messages", "tools", "system")]))
        return real(self, **keywords)

    if watcher == "wrapper":
        monkeypatch.setattr(anthropic.resources.Messages, "create", wrapper)
    url = sync.serve(respond=lambda *_: play(encode_reply(ModelFinish("stop", message=assistant("So."))), "sse")).url
    own = [middleware] if watcher == "middleware" else []
    model = sync.bare(client=sync.client(api_key=KEY, base_url=url, middleware=own))
    call = ToolCallPart("toolu_1", "look", {"at": {"x": 1}})
    messages = [user("Hi"), assistant(call), tool_results(call.result("Done"))]
    prompt = {"system": "Be brief.", "tools": [Tool("look", "", {"type": "object", "properties": {"at": {}}})]}
    for _ in range(3):
        messages += [model.generate(ModelRequest(messages, **prompt)).message, user("And?")]
    assert found == [0, 0, 0]
