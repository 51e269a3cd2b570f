"""The placeholder that stands where messages were dropped, and the places where it cannot stand."""

from collections.abc import Sequence

from weft_codec._api.kinds import SERVER_CALLS, is_programmatic, is_server_result
from weft_codec._json import as_text, kind_of
from weft_codec._values.messages import Message, user
from weft_codec._values.parts import OpaquePart, ToolCallPart, ToolResultPart
from weft_codec._values.placeholders import GAP

GAP_MESSAGE = user(GAP)


def is_gap(message: Message) -> bool:
    return message.role == "user" and len(message.content) == 1 and message.text == GAP


def answers(message: Message) -> bool:
    return any(isinstance(part, ToolResultPart) for part in message.content)


def earliest_places(messages: Sequence[Message], exchange: dict[int, range]) -> dict[int, int]:
    """For each message that a server's call is waiting for or across, the start of the reply that made the call.

    A user's message in between would abandon the call, so the placeholder goes before that reply.
    """
    calls: dict[str, int] = {}
    ends: dict[int, int] = {}
    for at, indexes in exchange.items():
        for block in (part.block for part in messages[at].content if isinstance(part, OpaquePart)):
            if kind_of(block) in SERVER_CALLS and messages[at].role == "assistant":
                calls[as_text(block.get("id"))] = indexes.start
            elif is_server_result(kind_of(block)) and (call_id := as_text(block.get("tool_use_id"))) in calls:
                ends[calls.pop(call_id)] = at
    if calls:
        moved_on = max((at for at in exchange if _moves_on(messages[at])), default=0)
        for start in calls.values():
            if moved_on <= start or (moved_on in exchange[start] and messages[moved_on].role == "assistant"):
                ends[start] = len(messages)
    places: dict[int, int] = {}
    covered = 0
    for start, end in sorted(ends.items()):
        places |= dict.fromkeys(range(max(start, covered) + 1, end + 1), places.get(start, start))
        covered = max(covered, end)
    return places


def _moves_on(message: Message) -> bool:
    """Whether it holds more than results, and calls that running code made."""
    return not all(
        isinstance(part, ToolResultPart) or (isinstance(part, ToolCallPart) and is_programmatic(part.extra))
        for part in message.content
    )
