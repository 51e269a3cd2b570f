"""What a retry library needs to know about an error."""

import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

import anthropic

from weft_anthropic._sdk import http
from weft_codec import StatusError, StreamError, decode_error
from weft_codec._for_shell import is_transient_entry


def retryable(error: object) -> bool:
    """Whether the same request may succeed later: after an overload, a rate limit, a lost connection or silence.

    Takes an exception, or an entry of a batch's results.
    """
    if isinstance(error, anthropic.APIStatusError):
        return decode_error(error.status_code, error.body, error.response.headers).retryable
    if isinstance(error, (StreamError, StatusError)):
        return error.retryable
    if isinstance(error, BaseException):
        return isinstance(error, anthropic.APIConnectionError)
    return is_transient_entry(error)


def retry_after(error: BaseException | None) -> float | None:
    """The seconds that the provider asked to wait, in this error or in the one that caused it."""
    source = error.__cause__ if isinstance(error, StreamError) else error
    if not isinstance(source, anthropic.APIStatusError):
        return source.retry_after if isinstance(source, StatusError) else None
    return retry_after_of(source.response, source.body)


def retry_after_of(response: http.Response, body: object = None) -> float | None:
    headers = response.headers
    wait = decode_error(response.status_code, body, headers).retry_after
    # A date needs the clock, which the codec does not read.
    with suppress(ValueError, OverflowError):
        if wait is None and (date := parsedate_tz(headers.get("retry-after", ""))):
            return max(mktime_tz(date) - time.time(), 0)
    return wait
