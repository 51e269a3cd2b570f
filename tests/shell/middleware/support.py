from weft_codec import ToolCallPart

MODEL = "claude-sonnet-4-6"
ASK = {"role": "user", "content": "Hi"}
CALL = {"role": "assistant", "content": [{"type": "tool_use", "id": "toolu_1", "name": "look", "input": {}}]}
CLEAN = {"model": MODEL, "max_tokens": 100, "messages": [ASK]}
DAMAGED = {**CLEAN, "messages": [ASK, CALL, {"role": "user", "content": "No, wait!"}]}

BY_PATH = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
ODD_TOOLS = [
    {"name": "files.read", "input_schema": {"anyOf": [BY_PATH]}},
    {"name": "query", "input_schema": {"type": "object", "properties": {"$top": {"type": "integer"}}}},
]


def call_of(request, args, at=0, id="toolu_9"):
    """A call of a tool under whatever name it has on the wire."""
    return ToolCallPart(id, request.tools[at].name, args)
