"""Sends examples and their repairs to a server, and compares its answers with the rules."""

import json
import re
import time
from typing import NamedTuple

import anthropic

from tests.live.examples import ACCEPTED, ADAPTIVE, ALSO_FOUND_AS, ANOTHERS, BUDGET, EXAMPLES, SIGNED, asks
from weft_anthropic import retry_after, retryable
from weft_anthropic._sdk import http
from weft_codec import ModelProfile, StatusError, decode_error, repair
from weft_codec._api.versions import version_of
from weft_codec._rejections.reading import read_rejection
from weft_codec._rules.wordings import WORDINGS, plainly

REJECTED, TAKEN = "rejected", "taken"

MOST_WAITS, LONGEST_WAIT = 5, 120


class NoVerdictError(Exception):
    """An error that is not about the request, such as a key without credit. Every later request would get it too."""


class Answer(NamedTuple):
    outcome: str
    """`REJECTED`, `TAKEN`, or why the server gave no verdict."""
    error: Exception | None = None
    message: str = ""
    reply: object = None


class Row(NamedTuple):
    name: str
    model: str
    expected: str
    answer: Answer
    known_words: bool | None = None
    repaired: Answer | None = None

    @property
    def contradiction(self):
        if (self.expected, self.answer.outcome) == ("rejects", TAKEN):
            return "it was taken, but the rule says that it is rejected"
        if (self.expected, self.answer.outcome) == ("takes", REJECTED):
            return f"it was rejected, but the rules let it pass: {self.answer.message}"
        if self.repaired and self.repaired.outcome == REJECTED:
            return f"its repair was rejected: {self.repaired.message}"
        return None


def planned(model, platform, only=()):
    """Each example that can show its own rule on this model, with what is expected."""
    for name, example in (ACCEPTED | EXAMPLES).items():
        if (not only or name in only) and (expected := example.expectation(name, model, platform)):
            yield name, example, expected


def seed(model):
    """A request whose reply should hold real, signed thinking."""
    is_adaptive = "adaptive" in ModelProfile.for_model(model).thinking_types
    return asks(thinking=ADAPTIVE if is_adaptive else BUDGET, max_tokens=1025)


def has_known_words(rule, message):
    """None if no words are known."""
    known = [wording for wording in WORDINGS if wording.rule in (rule, ALSO_FOUND_AS.get(rule))]
    texts = [[wording.sign] if wording.sign else re.split(r"\{+\w*\}*", wording.text) for wording in known]
    return (
        any(all(plainly(piece.strip(" .:")) in plainly(message) for piece in text) for text in texts) if known else None
    )


class Check:
    def __init__(self, client, platform, record):
        self._client, self._platform, self._record = client, platform, record

    def rows(self, models, only=()):
        thoughts = {model: self._thinking_of(model) for model in models}
        for model in models:
            others = [thought for name, thought in thoughts.items() if thought and name != model]
            real = {SIGNED["signature"]: thoughts[model], ANOTHERS["signature"]: next(iter(others), None)}
            for name, example, expected in planned(model, self._platform, only):
                body, headers = example.on(model, self._platform)
                try:
                    body["messages"] = [_signed(message, real) for message in body["messages"]]
                except LookupError:
                    yield Row(name, model, expected, Answer("not sent, for want of real thinking"))
                else:
                    yield self._row(name, expected, body, headers)

    def _thinking_of(self, model):
        reply = self._send(f"thinking/{model}", *seed(model).on(model, self._platform)).reply
        blocks = reply.get("content", []) if isinstance(reply, dict) else []
        return next((block for block in blocks if block.get("type") == "thinking"), None)

    def _row(self, name, expected, body, headers):
        row = Row(name, body["model"], expected, self._send(f"{name}/{body['model']}", body, headers))
        if name in ACCEPTED or row.answer.outcome not in (REJECTED, TAKEN):
            return row
        if row.answer.outcome == REJECTED:
            row = row._replace(known_words=has_known_words(name, row.answer.message))
        if "max_tokens" not in body:
            return row
        try:
            mended = repair(body, headers=headers, platform=self._platform, rejection=row.answer.error)
        except (StatusError, ValueError):
            return row
        if mended.body == body and not mended.headers:
            return row
        return row._replace(repaired=self._send(f"{name}/{row.model}/repair", mended.body, headers | mended.headers))

    def _post(self, body, headers):
        """Waits out a rate limit or an overload."""
        path = "/v1/messages" if "max_tokens" in body else "/v1/messages/count_tokens"
        waits = 0
        while True:
            try:
                return self._client.post(path, body=dict(body), cast_to=http.Response, options={"headers": headers})
            except anthropic.APIStatusError as error:
                if waits == MOST_WAITS or not retryable(error):
                    return error.response
                time.sleep(min(retry_after(error) or 5 * 2**waits, LONGEST_WAIT))
                waits += 1

    def _send(self, name, body, headers):
        try:
            response = self._post(body, headers)
        except ValueError as error:
            return Answer(REJECTED, error, f"the SDK says: {error}")
        except anthropic.AnthropicError as error:
            raise NoVerdictError(f"{name}: {type(error).__name__}") from error
        try:
            reply, raw = response.json(), {}
        except ValueError:
            reply, raw = None, {"raw_body": response.text}
        betas = list(filter(None, headers.get("anthropic-beta", "").split(",")))
        version = version_of(body, headers)
        exchange = {"id": name, "status": response.status_code, "request": body, "response": reply}
        self._record(exchange | raw | {"betas": betas, "version": version, "host": self._platform})
        if response.is_success:
            return Answer(TAKEN, reply=reply)
        error = decode_error(response.status_code, response.content)
        # A server may lack the count of tokens, or the file that an example names, and still judge the rest.
        if read_rejection(error) is None and "max_tokens" in body:
            raise NoVerdictError(f"{name}: {error}")
        outcome = REJECTED if response.status_code in (400, 413, 422) else f"no verdict: HTTP {response.status_code}"
        return Answer(outcome, error, str(error))


def _signed(message, real):
    """The message with real thinking for each stand-in. An example's own change to the text stays."""

    def signed(block):
        if block.get("signature") not in real or block["type"] != "thinking":
            return block
        if (thought := real[block["signature"]]) is None:
            raise LookupError
        keys = ("signature", "thinking") if block.get("thinking") == SIGNED["thinking"] else ("signature",)
        return block | {key: thought[key] for key in keys}

    return message | {"content": [signed(block) for block in message["content"]]}


def most_tokens(model, platform, only=()):
    """The requests, input tokens and output tokens of a run in which every example and every repair is billed."""
    examples = {name: example.body for name, example, _ in planned(model, platform, only)}
    bodies = [seed(model).body, *examples.values(), *(body for name, body in examples.items() if name in EXAMPLES)]
    # A token takes at least a byte, and an image at most 5,000 tokens. As many again cover the API's own prompts.
    read = sum(len(re.sub(r'("data": "[^"]{5000})[^"]*', r"\1", json.dumps(body))) + 5_000 for body in bodies)
    # A repair may raise `max_tokens` to make room for thinking.
    written = sum(int(body.get("max_tokens", 0)) + 5_120 * ("thinking" in body) for body in bodies)
    return len(bodies), read, written
