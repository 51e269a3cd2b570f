"""What the fake answers, whichever way it is reached."""

import json
import re
import threading
import traceback
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any, TypeAlias

import anthropic
import attrs
import httpx2
from attrs import field

from weft_anthropic.testing._faults import Fault, Reply, is_reply, play
from weft_anthropic.testing._server import Server
from weft_anthropic.testing._transport import Transport
from weft_anthropic.testing._wire import Answer, Framing, error_body, json_answer
from weft_codec import (
    Message,
    ModelFinish,
    ModelProfile,
    ModelRequest,
    ToolCallPart,
    Usage,
    assistant,
    dump_messages,
    encode_reply,
    lint,
    parse_request,
)

Responder: TypeAlias = Callable[[ModelRequest], Reply | Fault]

_ROUTE = re.compile(
    r"""
    .*/v1/messages (?P<count> /count_tokens )?
    | .*/model/ (?P<bedrock> .+ ) /invoke (?P<frames> -with-response-stream )?
    | .*/models/ (?: (?P<vertex_count> count-tokens ) | (?P<vertex> .+ ) ) : (?: streamRaw | raw ) Predict
    """,
    re.VERBOSE,
)
_PREFILL_RULES = ("prefill-unsupported", "prefill-with-thinking", "prefill-with-format")
_CLIENT: dict[str, Any] = {"api_key": "fake-key", "base_url": "http://127.0.0.1"}


@attrs.frozen
class Received:
    """A request that the fake got. The names of its headers are in lower case."""

    path: str
    headers: dict[str, str] = field(repr=False)
    body: Any

    @property
    def request(self) -> ModelRequest:
        """The body as values."""
        return parse_request(self.body, model="unnamed")[0]


class FakeAPI:
    """Answers each request with the next step of a script, or with a 400 if `lint` finds an error in it.

    A step is a string, a part or a `Message`; a `ModelFinish`, to set the stop reason or the usage; the body of a plain
    reply; or a `Fault`. The last step may be a function of the `ModelRequest`, which answers all further requests.
    """

    def __init__(self, *script: Reply | Fault | Responder) -> None:
        for index, step in enumerate(script):
            if not _is_step(step) and not (callable(step) and index == len(script) - 1):
                raise TypeError(
                    f"script[{index}]: must be a reply, a Fault or a last function, not {type(step).__name__}"
                )
        self.requests: list[Received] = []
        """Every request so far, rejected ones too."""
        self._script = script
        self._played = 0
        self._has_paused = False
        self._lock = threading.Lock()

    def transport(self) -> Transport:
        """A transport for an `httpx2` client, sync or async, and so for any client of the SDK's."""
        return Transport(self._respond)

    def client(self, *, max_retries: int = 0) -> anthropic.Anthropic:
        """A real SDK client that reaches the fake in process, for `Model(client=...)`."""
        return anthropic.Anthropic(
            **_CLIENT, max_retries=max_retries, http_client=httpx2.Client(transport=self.transport())
        )

    def async_client(self, *, max_retries: int = 0) -> anthropic.AsyncAnthropic:
        """The same, for `AsyncModel(client=...)`."""
        http_client = httpx2.AsyncClient(transport=self.transport())
        return anthropic.AsyncAnthropic(**_CLIENT, max_retries=max_retries, http_client=http_client)

    def serve(self) -> AbstractContextManager[str]:
        """Serve on a free loopback port for the length of a `with` block, which gets the base URL."""
        return Server(self._respond).running()

    def _respond(self, path: str, headers: Mapping[str, str], content: bytes) -> Answer:
        try:
            body = json.loads(content)
        except (ValueError, RecursionError):
            body = None
        received = Received(path, {name.lower(): value for name, value in headers.items()}, body)
        with self._lock:
            self.requests.append(received)
            number = len(self.requests)
        try:
            answer = self._answer(received, number)
        except Exception as error:
            # Raised from here, it would reach the caller as a connection error, and be retried.
            cause = error if isinstance(error, _ScriptError) else _described(error)
            answer = _rejection(f"FakeAPI could not answer request {number}: {cause}")
        return answer._replace(headers={"request-id": f"req_fake_{number}", **answer.headers})

    def _answer(self, received: Received, number: int) -> Answer:
        route, body = _ROUTE.fullmatch(received.path), received.body
        if route is None:
            return json_answer(404, error_body("not_found_error", f"FakeAPI serves nothing at {received.path!r}"))
        if not isinstance(body, dict):
            return _rejection("The request body is not a JSON object")
        model = route["bedrock"] or route["vertex"] or body.get("model")
        if not isinstance(model, str):
            return _rejection("model: Field required")
        counting = route["count"] or route["vertex_count"]
        profile = ModelProfile.for_model(model)
        for finding in lint(body, headers=received.headers, profile=profile):
            # A body does not show that it resumes a turn, but the fake knows that it paused one.
            if self._has_paused and finding.rule in _PREFILL_RULES:
                continue
            if finding.severity == "error" and not (counting and finding.path == "max_tokens"):
                return _rejection(f"{finding.path}: {finding.detail} [{finding.rule}]")
        if counting:
            return json_answer(200, {"input_tokens": _prompt_tokens(body)})
        framing: Framing = "bedrock" if route["frames"] else "sse" if body.get("stream") else "json"
        step = self._next_step(received)
        reply = _reply_body(step._reply if isinstance(step, Fault) else step, body, model, number)
        self._has_paused = self._has_paused or reply.get("stop_reason") in ("pause_turn", "compaction")
        answer = play(reply, framing)
        return step._spoil(answer, framing) if isinstance(step, Fault) else answer

    def _next_step(self, received: Received) -> Reply | Fault:
        with self._lock:
            if self._played == len(self._script):
                raise _ScriptError(f"the script has run out; it had {self._played} step{'s' * (self._played != 1)}")
            step = self._script[self._played]
            self._played += not callable(step)
        result = step(received.request) if callable(step) else step
        if not _is_step(result):
            raise _ScriptError(f"the script's function must return a reply or a Fault, not {type(result).__name__}")
        return result


class _ScriptError(Exception):
    """The script has no step to play."""


def _described(error: Exception) -> str:
    """With its place, since the traceback does not travel and a bare `assert` says nothing."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{error!r} at {place.filename}, line {place.lineno}"


def _is_step(step: object) -> bool:
    return is_reply(step) or isinstance(step, Fault)


def _rejection(message: str) -> Answer:
    return json_answer(400, error_body("invalid_request_error", message))


def _prompt_tokens(body: Mapping[str, Any]) -> int:
    """A stand-in: four characters to a token."""
    return len(json.dumps([body.get(key) for key in ("tools", "system", "messages")])) // 4


def _reply_body(reply: Reply, request: Mapping[str, Any], model: str, number: int) -> Mapping[str, Any]:
    if isinstance(reply, Mapping):
        return reply
    if not isinstance(reply, ModelFinish):
        message = reply if isinstance(reply, Message) else assistant(reply)
        calls = any(isinstance(part, ToolCallPart) for part in message.content)
        usage = Usage(_prompt_tokens(request), len(json.dumps(dump_messages([message]))) // 4)
        reply = ModelFinish(
            "paused" if message.paused else "tool_calls" if calls else "stop", usage=usage, message=message
        )
    return encode_reply(attrs.evolve(reply, id=reply.id or f"msg_fake_{number}", model=reply.model or model))
