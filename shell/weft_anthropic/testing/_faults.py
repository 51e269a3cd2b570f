"""The ways in which the fake can fail."""

import math
from collections.abc import Callable, Iterable, Mapping
from itertools import chain, cycle, islice
from typing import Any, TypeAlias

import attrs

from weft_anthropic.testing._wire import (
    CONTENT_TYPES,
    Answer,
    Framing,
    Pause,
    Reset,
    Step,
    error_body,
    frame,
    json_answer,
)
from weft_codec import Message, ModelFinish, Part, reply_events

Reply: TypeAlias = str | Part | Message | ModelFinish | Mapping[str, Any]

_REPLY = "This is a reply that meets a fault on its way to the client."


def play(body: Mapping[str, Any], framing: Framing) -> Answer:
    """A reply as it comes when nothing fails: one step for each event."""
    if framing == "json":
        return json_answer(200, body)
    return Answer(
        200, {"content-type": CONTENT_TYPES[framing]}, [frame(event, framing) for event in reply_events(body)]
    )


def _split(answer: Answer, after: int | None) -> tuple[list[Step], list[Step]]:
    steps = list(answer.steps)
    at = len(steps) // 2 if after is None else after
    return steps[:at], steps[at:]


@attrs.frozen
class Fault:
    """One step of a script that fails. Build it with the methods below.

    `after` is the number of events of `reply` that are sent first. It counts from the end if negative, and is half of
    them by default. A plain reply counts as one event.
    """

    _reply: Reply
    _spoil: Callable[[Answer, Framing], Answer] = attrs.field(repr=False)

    @staticmethod
    def status(status: int, body: str | Mapping[str, Any] = "", *, headers: Mapping[str, str] | None = None) -> "Fault":
        """Any answer at all. A mapping is sent as JSON."""
        if isinstance(body, str):
            return Fault("", lambda *_: Answer(status, dict(headers or {}), [body.encode()]))
        return Fault("", lambda *_: json_answer(status, dict(body), headers))

    @staticmethod
    def rate_limit(retry_after: float = 1) -> "Fault":
        """A 429 that asks for a wait of `retry_after` seconds."""
        body = error_body("rate_limit_error", "The rate limit was reached")
        return Fault.status(429, body, headers={"retry-after": f"{retry_after:g}"})

    @staticmethod
    def overloaded() -> "Fault":
        """A 529."""
        return Fault.status(529, error_body("overloaded_error", "Overloaded"))

    @staticmethod
    def error_event(reply: Reply = _REPLY, *, after: int | None = None, type: str = "overloaded_error") -> "Fault":
        """An `error` event in the stream. A request that is not streamed gets the error with status 500."""
        event = error_body(type, "The reply could not be finished")

        def spoil(answer: Answer, framing: Framing) -> Answer:
            if framing == "json":
                return json_answer(500, event)
            return answer._replace(steps=[*_split(answer, after)[0], frame(event, framing)])

        return Fault(reply, spoil)

    @staticmethod
    def stall(
        reply: Reply = _REPLY, *, after: int | None = None, seconds: float = 600, ping_every: float | None = None
    ) -> "Fault":
        """Silence, or only pings, and then the rest. Silence before the first event holds back the headers too."""

        def spoil(answer: Answer, framing: Framing) -> Answer:
            sent, rest = _split(answer, after)
            waiting: Iterable[Step] = [Pause(seconds)]
            if ping_every and framing != "json":
                beat: list[Step] = [Pause(ping_every), frame({"type": "ping"}, framing)]
                waiting = islice(cycle(beat), 2 * math.ceil(seconds / ping_every))
            elif not sent:
                return answer._replace(delay=seconds)
            return answer._replace(steps=chain(sent, waiting, rest))

        return Fault(reply, spoil)

    @staticmethod
    def cut(reply: Reply = _REPLY, *, after: int | None = None, reset: bool = False) -> "Fault":
        """The body ends early: cleanly, as a proxy ends it, or with a broken connection."""

        def spoil(answer: Answer, framing: Framing) -> Answer:
            # A plain reply has no clean early end: an empty body would not be an error to the SDK.
            broken = [Reset()] if reset or framing == "json" else []
            return answer._replace(steps=[*_split(answer, after)[0], *broken])

        return Fault(reply, spoil)
