"""A judge of whether the model is told the truth. It shares no code with the rules.

A transcript is a list of (role, items). An item is a text, a file, a call or a result, and ends in its mark.
"""

import json
import re
from collections import Counter

from tests.codec.laws.judge import blocks
from weft_codec import FilePart, Message, OpaquePart, SearchResultPart, TextPart, ToolCallPart, ToolResultPart

NO_RESULT = "No result was recorded"


def marked(shapes):
    """Gives each item a mark of its own. A call's is in its name."""
    numbers = iter(range(10**6))
    return [(role, [(*item, f"mark{next(numbers)}x") for item in items]) for role, items in shapes]


def as_part(item):
    match item:
        case "text", mark:
            return TextPart(mark)
        case "file", mark:
            return FilePart("text/plain", data=mark.encode())
        case "image", mark:
            return FilePart("image/png", url=f"https://a/{mark}")
        case "search", mark:
            return SearchResultPart("https://a", "A", mark)
        case "server call", call_id, mark:
            return OpaquePart({"type": "mcp_tool_use", "id": f"mcp_{call_id}", "name": mark, "input": {}})
        case "server result", call_id, mark:
            return OpaquePart({"type": "mcp_tool_result", "tool_use_id": f"mcp_{call_id}", "content": mark})
        case "call", call_id, mark:
            return ToolCallPart(call_id, mark, {})
        case "result", call_id, mark:
            return ToolResultPart(call_id, mark)


def as_messages(transcript):
    return [Message(role, map(as_part, items)) for role, items in transcript]


def answers_on_the_wire(body):
    """For each call's mark, the text of the results that answer it."""
    answers, names = {}, {}
    for block in (block for message in body["messages"] for block in blocks(message)):
        if block["type"] == "tool_use":
            names.setdefault(block["id"], []).append(block["name"])
        elif block["type"] == "tool_result":
            answers[names[block["tool_use_id"]].pop(0)] = json.dumps(block["content"])
    return answers


def lies(transcript, body):
    items = [(role, item) for role, said in transcript for item in said]
    wire, answers = json.dumps(body), answers_on_the_wire(body)
    ids = {item[2]: item[1] for _, item in items if item[0] == "call"}
    yield from (f"{mark} is sent twice" for mark, times in Counter(re.findall(r"mark\d+x", wire)).items() if times > 1)
    for at, (role, item) in enumerate(items):
        mark = item[-1]
        if item[0] != "result":
            if mark not in wire and (role == "user" or item[0] != "file"):
                yield f"{mark} is lost"
            continue
        answered = [name for name, text in answers.items() if mark in text]
        if mark in wire and [ids[name] for name in answered] != [item[1]]:
            yield f"{mark} is not sent as its call's result"
        if mark not in wire and has_call(items, at):
            yield f"{mark} is lost"
    # A call may lack a result only if no result of its id had to be joined to an earlier call's.
    for name, text in answers.items():
        if NO_RESULT in text and "mark" in text:
            yield f"{name} has a result and a placeholder"
        if NO_RESULT in text and list(ids.values()).count(ids[name]) == 1:
            if any(item[:2] == ("result", ids[name]) and item[-1] in wire for _, item in items):
                yield f"{name} had a result"


def has_call(items, at):
    """Whether the result here follows a call of its id, or comes before one that no result follows."""
    call_id = items[at][1][1]
    if any(item[:2] == ("call", call_id) for _, item in items[:at]):
        return True
    later = [(index, item[0]) for index, (_, item) in enumerate(items) if index > at and item[1:2] == (call_id,)]
    first_call = next((index for index, kind in later if kind == "call"), None)
    if first_call is None or any(kind == "result" and index > first_call for index, kind in later):
        return False
    return any(role != "assistant" for role, _ in items[first_call:])
