"""The errors that only a shell can know of."""

from weft_codec import StreamError, WeftError


class StreamIdleError(StreamError, TimeoutError):
    """Nothing came for `idle_timeout` seconds. The provider's last error, if it gave one, is the `__cause__`."""


class StreamDeadlineError(StreamError, TimeoutError):
    """The whole call outlasted its `timeout`."""


class RequestsDeniedError(WeftError):
    """`WEFT_MODEL_REQUESTS=deny` forbids calls through a client that this library built."""
