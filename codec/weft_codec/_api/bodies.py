"""A request body that comes from outside."""

import math
from collections.abc import Mapping
from itertools import chain
from types import NoneType
from typing import Any, NamedTuple

from weft_codec._errors import EncodeError, LoadError
from weft_codec._json import MAX_BODY_DEPTH, MAX_BYTES, SURROGATE, NotJsonError, Object, freeze, levels, step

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
        return freeze(body, root, MAX_BODY_DEPTH, as_sdk=True).thaw()
    except EncodeError as error:
        raise LoadError(error.detail, path=root or "body") from error
    except NotJsonError as error:
        raise LoadError(error.detail, path=error.path or "body") from None


def _survey(body: object) -> Survey | None:
    """A quick look at a body. None unless it is plain JSON data, small and shallow."""
    characters, count, is_sendable = 0, 0, True
    for depth, (values, dicts, lists) in enumerate(levels(body)):
        kinds = set(map(type, values))
        count += sum(map(len, dicts)) + sum(map(len, lists))
        if not kinds <= _PLAIN or count > _MOST_VALUES or depth > MAX_BODY_DEPTH:
            return None
        keys = list(chain.from_iterable(dicts))
        if not set(map(type, keys)) <= {str}:
            return None
        texts = [item for item in values if type(item) is str] + keys
        characters += sum(map(len, texts))
        if characters > MAX_BYTES:
            return None
        if not all(map(str.isascii, texts)) and any(SURROGATE.search(text) for text in texts if not text.isascii()):
            is_sendable = False
        if float in kinds and not all(math.isfinite(item) for item in values if type(item) is float):
            is_sendable = False
    return Survey(6 * characters + 32 * count, is_sendable)
