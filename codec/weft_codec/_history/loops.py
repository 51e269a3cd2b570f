"""What every loop must ask of its history: which calls still wait, and what to send after the model has refused."""

from collections.abc import Iterable

import attrs

from weft_codec._history.cuts import is_written
from weft_codec._history.gaps import is_gap_line
from weft_codec._values.fields import tuple_of
from weft_codec._values.messages import Message, tool_results, user
from weft_codec._values.parts import ToolCallPart, ToolResultPart

WORDS = "(A message was left out here, because the model declined to answer it. Do not go on with it.)"
RESULT = (
    "(This result was left out, because the model declined to go on. The call may have run: do not just repeat it.)"
)


def open_calls(messages: Iterable[Message]) -> list[ToolCallPart]:
    """The calls of the last reply that have no result yet, in order."""
    answered: list[str] = []
    for message in reversed(tuple_of(messages, "messages", Message)):
        if message.role == "assistant":
            return [call for call in message.tool_calls if call.id not in answered]
        answered += (part.call_id for part in message.content if isinstance(part, ToolResultPart))
    return []


def without_refused(messages: Iterable[Message]) -> list[Message]:
    """The messages to go on with after a `refusal`: lines for the user's newest words, and for the results since.

    After a second refusal in a row, lines for all since the model's last answer. Its own calls always stay.
    """
    given = tuple_of(messages, "messages", Message)
    start = max((at + 1 for at, message in enumerate(given) if _is_an_answer(message)), default=0)
    if user(WORDS) not in given[start:]:
        start = max((at for at in range(start, len(given)) if is_written(given[at])), default=start)
    return [*given[:start], *(kept for message in given[start:] for kept in _as_lines(message))]


def _is_an_answer(message: Message) -> bool:
    return message.role == "assistant" and bool(message.content) and not (message.tool_calls or message.paused)


def _as_lines(message: Message) -> list[Message]:
    if message.role in ("assistant", "system") or is_gap_line(message):
        return [message]
    lines = [attrs.evolve(part, content=RESULT) for part in message.content if isinstance(part, ToolResultPart)]
    return [tool_results(*lines)] * bool(lines) + [user(WORDS)] * (is_written(message) or not lines)
