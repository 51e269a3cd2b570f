"""What every loop must ask of its history: which calls still wait, and what to send after the model has refused."""

from collections.abc import Iterable, Sequence

import attrs

from weft_codec._history.gaps import is_gap
from weft_codec._history.parts import Location, kind_of_part, replaced, without_stale_citations
from weft_codec._history.turns import (
    REFUSED,
    after_last_answer,
    answered_in,
    copied_replies,
    exchanges_of,
    is_whole_reply,
    is_written,
    reply_in,
    results_of,
)
from weft_codec._values.fields import tuple_of
from weft_codec._values.messages import Message, tool_results
from weft_codec._values.parts import ToolCallPart
from weft_codec._values.placeholders import REFUSED_REPLY, REFUSED_RESULT


def open_calls(messages: Iterable[Message]) -> list[ToolCallPart]:
    """The calls of the last reply that have no result yet, in order. The reply may be stored as several messages."""
    given = tuple_of(messages, "messages", Message)
    if not (exchanges := exchanges_of(given)):
        return []
    last = exchanges[-1]
    answered = answered_in(given, range(copied_replies(given).get(last, last).start, last.stop))
    return [call for message in reply_in(given, last) for call in message.tool_calls if call.id not in answered]


def without_refused(messages: Iterable[Message]) -> list[Message]:
    """The messages to go on with after a `refusal`: placeholders for the user's newest message and the results since.

    Each further refusal in a row goes back one more message of the user's, as far as the model's last whole answer.
    An interrupted reply on the way gets a placeholder too. The model's calls always stay.
    """
    given = tuple_of(messages, "messages", Message)
    start = _first_to_go(given)
    gone = {Location(at) for at in range(start, len(given)) if not _stays(given[at])}
    kept = replaced(given, without_stale_citations(given, gone))
    return [*kept[:start], *(placeholder for message in kept[start:] for placeholder in _placeholders(message))]


def _first_to_go(messages: Sequence[Message]) -> int:
    turn = range(after_last_answer(messages), len(messages))
    row = range(max((at for at in turn if is_whole_reply(messages[at])), default=turn.start), turn.stop)
    written = [at for at in turn if is_written(messages[at])]
    if refusals := [at for at in row if _was_refused(messages[at])]:
        written = [at for at in written if at < refusals[-1] and messages[at] != REFUSED]
    return written[-1] if written else turn.start


def _was_refused(message: Message) -> bool:
    return message == REFUSED or any(result.content == REFUSED_RESULT for result in results_of(message))


def _stays(message: Message) -> bool:
    if message.role == "assistant":
        return is_whole_reply(message) or not message.content
    return message.role == "system" or is_gap(message)


def _placeholders(message: Message) -> list[Message]:
    if _stays(message):
        return [message]
    if message.role == "assistant":
        # A compaction holds all that was said before it.
        compactions = [part for part in message.content if kind_of_part(part) == "compaction"]
        return [attrs.evolve(message, content=[*compactions, REFUSED_REPLY, *message.tool_calls])]
    placeholders = []
    if results := results_of(message):
        placeholders.append(tool_results(*(attrs.evolve(result, content=REFUSED_RESULT) for result in results)))
    if is_written(message) or not results:
        placeholders.append(REFUSED)
    return placeholders
