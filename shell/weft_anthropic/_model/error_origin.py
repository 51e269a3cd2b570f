"""Tells a failure of the exchange with the API from an exception of the app's own, such as a signal handler's."""

import traceback

import anthropic
import httpx2

_HTTP_STACK = ("httpx2", "httpcore2", "h11", "h2", "hpack", "hyperframe", "aiohttp", "anyio", "socket", "ssl")
_PARSERS = ("json", "base64", "binascii", "zlib", "botocore", "pydantic", "pydantic_core")
_PACKAGES = frozenset({"anthropic", "weft_codec", "weft_anthropic", *_HTTP_STACK, *_PARSERS})


def is_of_the_exchange(error: BaseException) -> bool:
    """Whether the error is one of the SDK, of its HTTP stack, or of reading the bytes."""
    if isinstance(error, (anthropic.AnthropicError, httpx2.HTTPError, ConnectionError)):
        return True
    module = type(error).__module__
    if module == "builtins":
        if isinstance(error, OSError):
            return True
        # Anyone may raise a ValueError, so its class says nothing, and the code that raised it does.
        for frame, _ in traceback.walk_tb(error.__traceback__):
            module = frame.f_globals.get("__name__", "")
    return module.partition(".")[0] in _PACKAGES
