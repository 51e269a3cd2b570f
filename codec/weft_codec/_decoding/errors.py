"""The errors that are the API's or the network's doing, and how an error reply is classified."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from weft_codec._api.versions import header
from weft_codec._errors import WeftError
from weft_codec._json import Object, as_object, as_text, from_sdk, kind_of, without
from weft_codec._values.events import PartialReply
from weft_codec._values.fields import require

_TRANSIENT_TYPES = frozenset(
    {
        *("api_error", "overloaded_error", "rate_limit_error", "timeout_error"),
        # Bedrock's, lowered: it spells them in two ways.
        *("internalserverexception", "modelstreamerrorexception", "modeltimeoutexception"),
        *("serviceunavailableexception", "throttlingexception"),
    }
)
_OVERFLOW = re.compile(
    r"(prompt|input) (is )?too long|exceeds? (the )?(model'?s? |available |maximum )*(context|token limit)"
    r"|exceeded model token limit|maximum (context|model) length|too many total text bytes"
    r"|context[_ ]?(window|length|size)[_ ]?exceeded|max_prompt_tokens_exceeded|prompt token count of \d+ exceeds",
    re.IGNORECASE,
)
"""An overflow in the words of Anthropic, Bedrock, Vertex, vLLM, llama.cpp, LiteLLM, Kimi, oMLX and Copilot."""
_FIGURES = (
    r"(?P<tokens>\d+) \+ (?P<reply>\d+) > (?P<limit>\d+)",
    r"(?P<tokens>\d+) tokens > (?P<limit>\d+)",
    r"(?P<tokens>\d+)(?: tokens\)?)? exceeds \D+(?P<limit>\d+)",
    r"(?:token limit:|context length is) (?P<limit>\d+)\D+(?P<tokens>\d+)",
)
_QUOTED = 500
_MOST_GATEWAYS = 4
_LITELLM = re.compile(
    r"^(litellm\.(?!Context)\w+: )+(\w+Exception[\w ]*- )?|\s*(Received Model Group=|LiteLLM Retried:).*", re.DOTALL
)
"""The words that LiteLLM puts before and after the API's, apart from its name for an overflow."""
_API_PATH = re.compile(r"(messages|tools|system|output_config)\.\S+: ")
"""A message that begins so is the API's own, and any JSON in it is the caller's."""


class ErrorFields(NamedTuple):
    type: str | None
    message: str
    details: Object


class StreamError(WeftError):
    """A reply broke off or made no sense. `partial` is what had come, and `type` the API's word for the error."""

    def __init__(
        self,
        message: str,
        *,
        partial: PartialReply | None = None,
        retryable: bool = False,
        type: str | None = None,
        request_id: str | None = None,
    ) -> None:
        super().__init__(message)
        self.partial = partial or PartialReply()
        self.retryable = retryable
        self.type = type
        self.request_id = request_id


class StatusError(WeftError):
    """The API answered with an error status. `retry_after` is in seconds, and `code` is the API's `error_code`."""

    def __init__(
        self,
        message: str,
        *,
        status: int = 400,
        type: str | None = None,
        retryable: bool = False,
        retry_after: float | None = None,
        request_id: str | None = None,
        code: str | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.type = type
        self.retryable = retryable
        self.retry_after = retry_after
        self.request_id = request_id
        self.code = code
        self._wording = message
        self._all_wordings = message
        """The API's words and each gateway's. Only a gateway's may say that a guardrail has struck."""
        self._details: Object = {}
        self._is_json = True


class ContextOverflowError(StatusError):
    """The prompt does not fit the model's context window. Trim or compact the transcript; a retry will not help."""

    @property
    def tokens(self) -> int | None:
        """The tokens that the API counted, with `max_tokens` if it added those. None where it did not say."""
        return self._figure("tokens", "reply")

    @property
    def limit(self) -> int | None:
        """The most tokens that the model takes, or None where the API did not say."""
        return self._figure("limit")

    def _figure(self, *names: str) -> int | None:
        text = re.sub(r"(?<=\d),(?=\d{3})", "", self._wording[:_QUOTED])
        found = next(filter(None, (re.search(pattern, text) for pattern in _FIGURES)), None)
        return sum(int(found.groupdict().get(name, 0)) for name in names) if found else None


def decode_error(status: int, body: object, headers: Mapping[str, str] | None = None) -> StatusError:
    """Classify an error reply, whose body may be parsed JSON, text or bytes. The error is returned, not raised."""
    headers = headers or {}
    require(status, "status", int)
    require(headers, "headers", Mapping)
    waits = (_seconds(header(headers, "retry-after-ms"), 1000), _seconds(header(headers, "retry-after"), 1))
    error_type, message, details = read_error(body)
    all_wordings = " ".join(layer.message for layer in _layers(body))
    advice = header(headers, "x-should-retry")
    # A 429 speaks of too many tokens as well, and passes with time.
    overflows = status in (400, 413) and error_type != "request_too_large" and _OVERFLOW.search(all_wordings)
    # The SDK's documented policy.
    passes = advice == "true" or (advice != "false" and (status in (408, 409, 429) or status >= 500))
    error = (ContextOverflowError if overflows else StatusError)(
        f"The API answered {status}: {message!r}",
        status=status,
        type=error_type,
        retryable=passes and not is_spend_cap(details),
        retry_after=next((wait for wait in waits if wait is not None), None),
        request_id=header(headers, "request-id")
        or header(headers, "x-amzn-requestid")
        or as_text(as_object(body).get("request_id"))
        or None,
        code=as_text(details.get("error_code"))[:_QUOTED] or None,
    )
    error._wording, error._details, error._is_json = message, details, isinstance(_parsed(body), (dict, list))
    error._all_wordings = all_wordings
    return error


def is_error(event: Object) -> bool:
    """Some gateways say so only in the event's name, which is not part of its data."""
    if kind := kind_of(event):
        return kind == "error"
    return bool(event.get("error") or as_text(event.get("message")))


def is_transient(body: object) -> bool:
    """Whether a retry may help after an error without a status, in a stream or in a batch's results."""
    kind, _, details = read_error(body)
    return (kind or "").lower() in _TRANSIENT_TYPES and not is_spend_cap(details)


def is_transient_entry(entry: object) -> bool:
    """Whether a retry may help an entry of a batch's results. It also takes the entry's `result`, or its error."""
    result = as_object(from_sdk(entry))
    result = as_object(result.get("result")) or result
    if kind_of(result) == "errored":
        return is_transient(result.get("error"))
    return kind_of(result) == "expired" or is_transient(result)


def is_spend_cap(details: Object) -> bool:
    """A spend cap comes as a rate limit, but lasts until someone raises the cap."""
    return as_text(details.get("error_code")).endswith("_spend_limit_reached")


def read_error(body: object) -> ErrorFields:
    """The API's own error, as Anthropic, Bedrock or Vertex words it. A gateway's words around it are dropped."""
    layers = list(_layers(body))
    kind = next(filter(None, (layer.type for layer in reversed(layers))), None)
    return layers[-1]._replace(type=kind)


def _layers(body: object, depth: int = _MOST_GATEWAYS) -> Iterator[ErrorFields]:
    """An error, and then each error that it nests or quotes."""
    body = _parsed(body)
    outer = as_object(body[0] if isinstance(body, list) and body else body)
    error = as_object(outer.get("error")) or outer
    wordings = (body, *(error.get(key) for key in ("message", "Message", "detail", "error")))
    message = next(filter(None, map(as_text, wordings)), "")
    kind = as_text(error.get("type"))[:_QUOTED] or None
    yield ErrorFields(kind, _LITELLM.sub("", message[: 2 * _QUOTED])[:_QUOTED], as_object(error.get("details")))
    if depth == 0 or _API_PATH.match(message):
        return
    nested = (value for value in without(error, "details").values() if isinstance(value, dict))
    quoted = map(_quoted, filter(None, map(as_text, (message, *error.values()))))
    for inside in (error.get("raw"), *quoted, *nested):
        layers = list(_layers(inside, depth - 1)) if inside else []
        if layers and layers[-1].message:
            yield from layers
            return


def _parsed(body: object) -> object:
    if isinstance(body, bytes):
        body = body.decode(errors="replace")
    if isinstance(body, str):
        with suppress(ValueError, RecursionError):
            return json.loads(body)
    return body


def _quoted(message: str) -> object:
    """The JSON object inside a message, if there is one. LiteLLM may quote it as a literal of Python's bytes."""
    if (start := message.find('{"')) < 0:
        return None
    text = re.sub(r"\\(['\\])", r"\1", message[start:]) if message[:start].endswith("b'") else message[start:]
    try:
        return json.JSONDecoder().raw_decode(text)[0]
    except (ValueError, RecursionError):
        return None


def _seconds(text: str, per_second: int) -> float | None:
    try:
        value = float(text) / per_second
    except ValueError:
        return None
    return value if 0 <= value < math.inf else None
