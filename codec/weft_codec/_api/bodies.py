"""A request body that comes from outside."""

import math
from collections.abc import Mapping
from itertools import chain
from types import NoneType
from typing import Any, NamedTuple

from weft_codec._errors import EncodeError, LoadError
from weft_codec._json import MAX_BODY_DEPTH, MAX_BYTES, SURROGATE, Object, freeze, step

_PLAIN = frozenset({dict, list, str, int, float, bool, NoneType})
_MOST_VALUES = 2_000_000


class Survey(NamedTuple):
    most_bytes: int
    """No less than the body takes on the wire."""
    is_sendable: bool
    """Whether it is known to hold no surrogate, NaN or infinity."""


def checked_body(body: object, root: str = "") -> tuple[Object, Survey]:
    """The body as plain JSON with a list of messages: itself if it is that, so it must not be changed.

    Raises LoadError, caused by an EncodeError if past a limit. `root` begins each path, where there are two bodies.
    """
    if not isinstance(body, Mapping):
        raise LoadError(f"a request must be an object, not {type(body).__name__}", path=root or "body")
    survey = _survey(body)
    plain: Any = body if survey else _plain_copy(body, root)
    if not isinstance(plain.get("messages"), list):
        raise LoadError("a request needs a list of messages", path=step(root, "messages"))
    return plain, survey or Survey(MAX_BYTES + 1, False)


def _plain_copy(body: object, root: str) -> Any:
    try:
        return freeze(body, root, MAX_BODY_DEPTH).thaw()
    except EncodeError as error:
        raise LoadError(error.detail, path=root or "body") from error
    except TypeError as error:
        path, _, detail = str(error).rpartition(": ")
        raise LoadError(detail, path=path or "body") from None


def _survey(body: object) -> Survey | None:
    """A level at a time, which leaves the loops to C. None for all that is not plain, small and shallow."""
    level: list[Any] = [body]
    characters, count, is_sendable = 0, 0, True
    for _ in range(MAX_BODY_DEPTH + 1):
        kinds = set(map(type, level))
        dicts, lists = [item for item in level if type(item) is dict], [item for item in level if type(item) is list]
        count += sum(map(len, dicts)) + sum(map(len, lists))
        if not kinds <= _PLAIN or count > _MOST_VALUES:
            return None
        keys = list(chain.from_iterable(dicts))
        if not set(map(type, keys)) <= {str}:
            return None
        texts = [item for item in level if type(item) is str] + keys
        characters += sum(map(len, texts))
        if characters > MAX_BYTES:
            return None
        if not all(map(str.isascii, texts)) and any(SURROGATE.search(text) for text in texts if not text.isascii()):
            is_sendable = False
        if float in kinds and not all(math.isfinite(item) for item in level if type(item) is float):
            is_sendable = False
        if not dicts and not lists:
            return Survey(6 * characters + 32 * count, is_sendable)
        level = [*chain.from_iterable(map(dict.values, dicts)), *chain.from_iterable(lists)]
    return None
