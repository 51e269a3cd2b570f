"""The errors that are the API's or the network's doing, and how an error reply is classified."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress

from weft_codec._api.versions import header
from weft_codec._errors import WeftError
from weft_codec._json import as_object, as_text
from weft_codec._values.events import PartialReply
from weft_codec._values.fields import require

TRANSIENT_TYPES = frozenset(
    {
        *("api_error", "overloaded_error", "rate_limit_error", "timeout_error"),
        # Bedrock's, lowered: it spells them in two ways.
        *("internalserverexception", "modelstreamerrorexception", "modeltimeoutexception"),
        *("serviceunavailableexception", "throttlingexception"),
    }
)
_OVERFLOW = re.compile(r"(prompt|input) is too long|exceed context limit|too many total text bytes", re.IGNORECASE)
_QUOTED = 500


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
    """The API answered with an error status. `retry_after` is in seconds."""

    def __init__(
        self,
        message: str,
        *,
        status: int = 400,
        type: str | None = None,
        retryable: bool = False,
        retry_after: float | None = None,
        request_id: str | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.type = type
        self.retryable = retryable
        self.retry_after = retry_after
        self.request_id = request_id


class ContextOverflowError(StatusError):
    """The prompt does not fit the model's context window. Trim or compact the transcript; a retry will not help."""


def decode_error(status: int, body: object, headers: Mapping[str, str] | None = None) -> StatusError:
    """Classify an error reply, whose body may be parsed JSON, text or bytes. The error is returned, not raised."""
    headers = headers or {}
    require(status, "status", int)
    require(headers, "headers", Mapping)
    waits = (_seconds(header(headers, "retry-after-ms"), 1000), _seconds(header(headers, "retry-after"), 1))
    error_type, message = read_error(body)
    advice = header(headers, "x-should-retry")
    # Only a 400: a 429 speaks of too many tokens as well, and passes with time.
    kind = ContextOverflowError if status == 400 and _OVERFLOW.search(message) else StatusError
    return kind(
        f"The API answered {status}: {message!r}",
        status=status,
        type=error_type,
        retryable=advice == "true" or (advice != "false" and (status in (408, 409, 429) or status >= 500)),
        retry_after=next((wait for wait in waits if wait is not None), None),
        request_id=header(headers, "request-id")
        or header(headers, "x-amzn-requestid")
        or as_text(as_object(body).get("request_id"))
        or None,
    )


def read_error(body: object) -> tuple[str | None, str]:
    """The type and the message of an error, as Anthropic, Bedrock, Vertex or a proxy words it."""
    if isinstance(body, (str, bytes)):
        body = body if isinstance(body, str) else body.decode(errors="replace")
        with suppress(ValueError, RecursionError):
            body = json.loads(body)
    outer = as_object(body[0] if isinstance(body, list) and body else body)
    error = as_object(outer.get("error")) or outer
    wordings = (body, *(error.get(key) for key in ("message", "Message", "detail", "error")))
    return as_text(error.get("type"))[:_QUOTED] or None, next(filter(None, map(as_text, wordings)), "")[:_QUOTED]


def _seconds(text: str, per_second: int) -> float | None:
    try:
        value = float(text) / per_second
    except ValueError:
        return None
    return value if 0 <= value < math.inf else None
