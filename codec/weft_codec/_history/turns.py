"""Who said what in a transcript, and where the turn in hand begins."""

from collections.abc import Sequence
from itertools import groupby, pairwise, takewhile

from weft_codec._api.result_matching import ReplyMention, find_copies
from weft_codec._history.gaps import answers, is_gap
from weft_codec._values.messages import Message, user
from weft_codec._values.parts import ToolResultPart
from weft_codec._values.placeholders import REFUSED_MESSAGE

REFUSED = user(REFUSED_MESSAGE)
_NEWEST_TEXTS = 5


def is_written(message: Message) -> bool:
    """Whether the user wrote it. Some histories keep results in a user's message."""
    if is_gap(message):
        return False
    return message.role == "user" and {type(part) for part in message.content} != {ToolResultPart}


def is_whole_reply(message: Message) -> bool:
    return message.role == "assistant" and bool(message.content) and not message.interrupted


def after_last_answer(messages: Sequence[Message]) -> int:
    """The index after the last reply that came whole and waits for nothing. It may be stored as several messages."""
    start = end = 0
    for role, run in groupby(messages, lambda message: message.role):
        turn = list(run)
        end += len(turn)
        if role == "assistant" and is_whole_reply(turn[-1]):
            if not turn[-1].paused and not any(message.tool_calls for message in turn):
                start = end
    return start


def task_in_hand(messages: Sequence[Message]) -> list[int]:
    """The user's messages that may say what the model is to do now. The newest alone may be only a reminder."""
    written = [at for at, message in enumerate(messages) if is_written(message)]
    start = after_last_answer(messages)
    # The conversation's first stays anyway. Passing it by finds the task again once a trim has removed the answer.
    since = [at for at in written[1:] if at >= start and messages[at].content and messages[at] != REFUSED]
    opener = [at for at in since if not answers(messages[at])][:1]
    # Without these, an order that was cancelled would outlive the order that replaced it.
    by_text = {messages[at].text: at for at in since if messages[at].text.strip()}
    return [*opener, *sorted(by_text.values())[-_NEWEST_TEXTS:], *newest_words(messages), *written[-1:]]


def newest_words(messages: Sequence[Message]) -> list[int]:
    """The index of the user's newest message that has text, if there is one."""
    return [at for at, message in enumerate(messages) if is_written(message) and message.text.strip()][-1:]


def exchanges_of(messages: Sequence[Message]) -> list[range]:
    """The indexes of each exchange. The leading system messages are in none."""
    leading = len(list(takewhile(lambda message: message.role == "system", messages)))
    roles = enumerate(pairwise(["", *(message.role for message in messages)]))
    replies = [at for at, (before, role) in roles if role == "assistant" and before != "assistant"]
    return [range(start, stop) for start, stop in pairwise([leading, *replies, len(messages)]) if start < stop]


def reply_in(messages: Sequence[Message], exchange: range) -> list[Message]:
    """A message that was stored twice counts once."""
    reply = [messages[at] for at in exchange if messages[at].role == "assistant"]
    return [message for message, _ in groupby(reply)]


def results_of(message: Message) -> list[ToolResultPart]:
    return [part for part in message.content if isinstance(part, ToolResultPart)]


def answered_in(messages: Sequence[Message], exchange: range) -> list[str]:
    return [result.call_id for at in exchange for result in results_of(messages[at])]


def copied_replies(messages: Sequence[Message]) -> dict[range, range]:
    """Each exchange whose reply is only a copy, with the exchange of the original."""
    exchanges, mentions = exchanges_of(messages), []
    for exchange in exchanges:
        reply = reply_in(messages, exchange)
        calls = [call.id for message in reply for call in message.tool_calls]
        ends_transcript = messages[exchange.stop - 1].role == "assistant"
        mentions.append(ReplyMention(reply, calls, answered_in(messages, exchange), ends_transcript))
    return {exchanges[copy]: exchanges[original] for copy, original in find_copies(mentions).items()}
