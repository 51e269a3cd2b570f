"""What the fake answers, whichever way it is reached."""

import json
import re
import threading
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

import anthropic
import attrs
from attrs import field

from weft_anthropic._sdk import http
from weft_anthropic.testing._batches import Batches
from weft_anthropic.testing._faults import Fault, ScriptedReply, play
from weft_anthropic.testing._script import Responder, Script, described, prompt_tokens, reply_body, sets_usage
from weft_anthropic.testing._server import Server
from weft_anthropic.testing._transport import Transport
from weft_anthropic.testing._wire import Answer, Framing, error_body, json_answer, rejection
from weft_codec import Finding, ModelProfile, ModelRequest, lint, parse_request
from weft_codec._for_fake import Simulation, in_the_apis_words
from weft_codec._for_shell import require

_ROUTE = re.compile(
    r"""
    .*/v1/messages (?P<count> /count_tokens )?
    | .*/model/ (?P<bedrock> .+ ) /invoke (?P<frames> -with-response-stream )?
    | .*/models/ (?: (?P<vertex_count> count-tokens ) | (?P<vertex> .+ ) ) : (?: streamRaw | raw ) Predict
    """,
    re.VERBOSE,
)
_BATCH_ROUTE = re.compile(r"(?P<root>.*/v1/messages)/batches(?:/(?P<id>[^/]+)(?P<results>/results)?)?")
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
        request, _ = parse_request(self.body, model="unnamed")
        return request


class FakeAPI:
    """Answers each request with the next step of a script, or with a 400 if `lint` finds an error in it.

    A step is a string, a part or a `Message`; a `ModelFinish`, to set the stop reason or the usage; the body of a plain
    reply; or a `Fault`. The last step may be a function of the `ModelRequest`, which answers all further requests.
    With `simulate`, it models the prompt cache, the context window and `max_tokens`.
    """

    def __init__(self, *script: ScriptedReply | Fault | Responder, simulate: bool = False) -> None:
        require(simulate, "simulate", bool)
        self.requests: list[Received] = []
        """Every request so far, rejected ones too."""
        self._script, self._batches = Script(script), Batches()
        self._cache: set[bytes] | None = set() if simulate else None
        self._count, self._has_paused = 0, False
        self._lock = threading.Lock()

    @property
    def remaining(self) -> int:
        """The number of steps that no request has used."""
        return self._script.remaining

    def transport(self) -> Transport:
        """A transport for an `httpx2` client, sync or async, and so for any client of the SDK's."""
        return Transport(self._respond)

    def client(self, *, max_retries: int = 0) -> anthropic.Anthropic:
        """A real SDK client that reaches the fake in process, for `Model(client=...)`."""
        return anthropic.Anthropic(
            **_CLIENT, max_retries=max_retries, http_client=http.Client(transport=self.transport())
        )

    def async_client(self, *, max_retries: int = 0) -> anthropic.AsyncAnthropic:
        """An async SDK client that reaches the fake in process, for `AsyncModel(client=...)`."""
        http_client = http.AsyncClient(transport=self.transport())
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
            number = self._count = self._count + 1
        batch = _BATCH_ROUTE.fullmatch(path)
        answer = self._batch(received, batch, number) if batch else self._safely(received, str(number))
        return answer._replace(headers={"request-id": f"req_fake_{number}", **answer.headers})

    def _batch(self, received: Received, route: re.Match[str], number: int) -> Answer:
        url = f"http://{received.headers.get('host')}{received.path.removesuffix('/results')}"
        if not route["id"] and received.body is None:
            return json_answer(404, error_body("not_found_error", "FakeAPI does not list batches"))
        if route["id"]:
            return self._batches.read(route["id"], url, gives_results=bool(route["results"]))

        def answer(params: dict[str, Any], at: int) -> Answer:
            return self._safely(Received(route["root"], received.headers, params), f"{number}_{at}")

        return self._batches.create(received.body, url, answer)

    def _safely(self, received: Received, number: str) -> Answer:
        try:
            return self._answer(received, number)
        except Exception as error:
            # Raised from here, it would reach the caller as a connection error, and be retried.
            return rejection(f"FakeAPI could not answer request {number}: {described(error)}")

    def _answer(self, received: Received, number: str) -> Answer:
        route, body = _ROUTE.fullmatch(received.path), received.body
        if route is None:
            return json_answer(404, error_body("not_found_error", f"FakeAPI serves nothing at {received.path!r}"))
        if not isinstance(body, dict):
            return rejection("The request body is not a JSON object")
        cloud_model = route["bedrock"] or route["vertex"]
        if not isinstance(model := cloud_model or body.get("model"), str):
            return rejection("model: Field required")
        counting = bool(route["count"] or route["vertex_count"])
        for finding in self._findings(received, model, counting=counting):
            if finding.severity == "error":
                return rejection(f"{in_the_apis_words(finding, body, model)} [{finding.rule}]")
        simulation = None if self._cache is None else Simulation(body, model, self._cache, is_cloud=bool(cloud_model))
        if counting:
            return json_answer(200, {"input_tokens": simulation.tokens if simulation else prompt_tokens(body)})
        if simulation and (overflow := simulation.overflow()):
            return rejection(overflow)
        framing: Framing = "sse" if body.get("stream") else "json"
        if route["frames"]:
            framing = "bedrock"
        step = self._script.next(lambda: received.request)
        scripted = step._reply if isinstance(step, Fault) else step
        reply = reply_body(scripted, body, model, f"msg_fake_{number}")
        # A fault without a reply is an error status, which caches nothing.
        if simulation and (scripted != "" or scripted is step):
            reply = simulation.answered(reply, keeps_usage=sets_usage(scripted))
        self._has_paused = self._has_paused or reply.get("stop_reason") in ("pause_turn", "compaction")
        answer = play(reply, framing)
        return step._spoil(answer, framing) if isinstance(step, Fault) else answer

    def _findings(self, received: Received, model: str, *, counting: bool) -> list[Finding]:
        found = lint(received.body, headers=received.headers, profile=ModelProfile.for_model(model))
        # A body does not show that it resumes a turn, but the fake knows that it paused one.
        found = [finding for finding in found if not (self._has_paused and finding.rule in _PREFILL_RULES)]
        return [finding for finding in found if not (counting and finding.path == "max_tokens")]
