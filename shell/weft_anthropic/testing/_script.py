"""The steps that the fake plays."""

import json
import threading
import traceback
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import attrs

from weft_anthropic.testing._faults import Fault, ScriptedReply, is_reply
from weft_codec import Message, ModelFinish, ModelRequest, Usage, assistant, dump_messages, encode_reply

Responder: TypeAlias = Callable[[ModelRequest], ScriptedReply | Fault]


class _ScriptError(Exception):
    """The script has no step to play."""


def _is_step(step: object) -> bool:
    return is_reply(step) or isinstance(step, Fault)


class Script:
    def __init__(self, steps: tuple[ScriptedReply | Fault | Responder, ...]) -> None:
        for index, step in enumerate(steps):
            if not _is_step(step) and not (callable(step) and index == len(steps) - 1):
                kind = type(step).__name__
                raise TypeError(f"script[{index}]: must be a reply, a Fault or a last function, not {kind}")
        self._steps, self.remaining, self._lock = steps, len(steps), threading.Lock()

    def next(self, request: Callable[[], ModelRequest]) -> ScriptedReply | Fault:
        with self._lock:
            if self.remaining:
                step = self._steps[-self.remaining]
                self.remaining -= 1
            elif self._steps and callable(self._steps[-1]):
                step = self._steps[-1]
            else:
                raise _ScriptError(f"the script has run out; it had {count_of_steps(len(self._steps))}")
        result = step(request()) if callable(step) else step
        if not _is_step(result):
            raise _ScriptError(f"the script's function must return a reply or a Fault, not {type(result).__name__}")
        return result


def count_of_steps(count: int) -> str:
    return "1 step" if count == 1 else f"{count} steps"


def described(error: Exception) -> str:
    """An error with its place, since the traceback does not travel and a bare `assert` says nothing."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    return str(error) if isinstance(error, _ScriptError) else f"{error!r} at {place.filename}, line {place.lineno}"


def prompt_tokens(body: Mapping[str, Any]) -> int:
    """A stand-in: four characters to a token."""
    return len(json.dumps([body.get(key) for key in ("tools", "system", "messages")])) // 4


def sets_usage(reply: ScriptedReply) -> bool:
    return "usage" in reply if isinstance(reply, Mapping) else getattr(reply, "usage", Usage()) != Usage()


def reply_body(reply: ScriptedReply, request: Mapping[str, Any], model: str, id: str) -> Mapping[str, Any]:
    if isinstance(reply, Mapping):
        return reply
    if not isinstance(reply, ModelFinish):
        message = reply if isinstance(reply, Message) else assistant(reply)
        usage = Usage(prompt_tokens(request), len(json.dumps(dump_messages([message]))) // 4)
        reason = "tool_calls" if message.tool_calls else "stop"
        reply = ModelFinish("paused" if message.paused else reason, usage=usage, message=message)
    return encode_reply(attrs.evolve(reply, id=reply.id or id, model=reply.model or model))
