"""A request body that comes from outside."""

from collections.abc import Mapping

from weft_codec._errors import EncodeError, LoadError
from weft_codec._json import MAX_BODY_DEPTH, Object, freeze, step


def checked_body(body: object, root: str = "") -> Object:
    """A copy that is JSON and has a list of messages. Raises LoadError, caused by an EncodeError if past a limit.

    `root` begins each path, where there is more than one body.
    """
    if not isinstance(body, Mapping):
        raise LoadError(f"a request must be an object, not {type(body).__name__}", path=root or "body")
    try:
        copy: Object = freeze(body, root, MAX_BODY_DEPTH).thaw()
    except EncodeError as error:
        raise LoadError(error.detail, path=root or "body") from error
    except TypeError as error:
        path, _, detail = str(error).rpartition(": ")
        raise LoadError(detail, path=path or "body") from None
    if not isinstance(copy.get("messages"), list):
        raise LoadError("a request needs a list of messages", path=step(root, "messages"))
    return copy
