"""How a history in the OpenAI format is told from ours and from the API's."""

from weft_codec._json import Object

OPENAI_PARTS = frozenset({"image_url", "file", "input_audio", "refusal"})
FROM_OPENAI = "this is in the OpenAI format; convert the history with from_openai"


def is_openai_message(message: Object) -> bool:
    """Whether it is a Chat Completions message that would lose something if it were read as another."""
    has_calls = bool(message.get("tool_calls") or message.get("function_call") or message.get("tool_call_id"))
    return has_calls or message.get("role") in ("developer", "function")
