"""A gateway that repairs a request gives its client the tools' own names and shapes back."""

import pytest

from weft_codec import Restorer, decode, repair, reply_events

EITHER = {"anyOf": [{"type": "object", "required": ["path"]}, {"type": "object", "required": ["url"]}]}
TOOLS = [{"name": "files.read", "input_schema": EITHER}, {"name": "clock", "input_schema": {"type": "object"}}]
BODY = {"model": "claude-sonnet-5", "max_tokens": 9, "tools": TOOLS, "messages": [{"role": "user", "content": "Hi"}]}


def reply(name, arguments):
    calls = [("toolu_1", name, arguments), ("toolu_2", "clock", {"wrapped_input": 1})]
    content = [{"type": "tool_use", "id": id, "name": name, "input": args} for id, name, args in calls]
    return {"id": "msg_1", "type": "message", "role": "assistant", "content": content, "stop_reason": "tool_use"}


AS_SENT = reply("files_read_8cfc5747", {"wrapped_input": {"path": "a"}})


def test_a_plain_reply_gets_them_back():
    assert Restorer(repair(BODY)).message(AS_SENT) == reply("files.read", {"path": "a"})


def test_a_stream_gets_them_back():
    restorer = Restorer(repair(BODY))
    *_, finish = decode([passed for event in reply_events(AS_SENT) for passed in restorer.feed(event)], None)
    calls = [(call.name, call.args) for call in finish.tool_calls]
    assert calls == [("files.read", {"path": "a"}), ("clock", {"wrapped_input": 1})]


def test_a_reply_passes_unchanged_where_nothing_was_renamed():
    restorer, events = Restorer(repair({**BODY, "tools": TOOLS[1:]})), [*reply_events(AS_SENT), {}, {"type": []}]
    assert [restorer.feed(event) for event in events] == [[event] for event in events]


def test_text_that_was_not_parsed_is_a_type_error():
    with pytest.raises(TypeError, match=r"^event: must be dict, not str$"):
        Restorer(repair(BODY)).feed('{"type": "ping"}')
