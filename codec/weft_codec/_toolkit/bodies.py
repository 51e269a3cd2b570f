"""A request body that comes from outside."""

from collections.abc import Mapping

from weft_codec._errors import EncodeError, LoadError
from weft_codec._json import MAX_BODY_DEPTH, Object, freeze


def checked_body(body: object, name: str) -> Object:
    """A copy that is JSON and has a list of messages. Raises LoadError, caused by an EncodeError if past a limit."""
    if not isinstance(body, Mapping):
        raise LoadError(f"a request must be an object, not {type(body).__name__}", path=name)
    try:
        copy = dict(freeze(body, name, MAX_BODY_DEPTH).thaw())
    except EncodeError as error:
        raise LoadError(error.detail, path=name) from error
    except TypeError as error:
        raise LoadError(f"is not JSON data ({error})", path=name) from None
    if not isinstance(copy.get("messages"), list):
        raise LoadError("a request needs a list of messages", path="messages" if name == "body" else f"{name}.messages")
    return copy
