"""`extra_body` and `extra_headers`, which both the options and a request have."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from weft_codec._errors import EncodeError
from weft_codec._json import Frozen, step
from weft_codec._values.fields import filled_object, thaw, tuple_of, wrong_type

_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")  # RFC 9110, section 5.6.2


def checked_extra_body(value: Mapping[str, Any] | None, path: str) -> Frozen | None:
    frozen = filled_object(value, path)
    if "stream" in (thaw(frozen) or ()):
        raise EncodeError("is set by whoever sends the request; remove it", path=f"{path}.stream")
    return frozen


def checked_headers(value: Mapping[str, str | Sequence[str]] | None, path: str) -> Frozen | None:
    if value is None or isinstance(value, Frozen):
        return value
    if not isinstance(value, Mapping):
        raise wrong_type(path, [dict], value)
    return filled_object({name: _header(name, values, path) for name, values in value.items()}, path)


def _header(name: object, values: str | Sequence[str], path: str) -> str:
    # Neither a value nor a malformed name is ever quoted: each may hold a secret.
    if not (isinstance(name, str) and _HEADER_NAME.fullmatch(name)):
        raise EncodeError("a header's name may hold only letters, digits and marks such as '-'", path=path)
    value = ",".join(tuple_of(values, step(path, name), str, or_one=True))
    if not (value.isascii() and value.replace("\t", " ").isprintable()) or value != value.strip():
        detail = "a header's value must be printable ASCII, with no line break and no space at either end"
        raise EncodeError(detail, path=step(path, name))
    return value


def joined_headers(first: dict[str, str], second: dict[str, str]) -> dict[str, str]:
    """A header of the second replaces that of the first, in any letter case. Their betas add up."""
    names = {name.lower() for name in second}
    result = {name: value for name, value in first.items() if name.lower() not in names} | second
    earlier = [value for name, value in first.items() if name.lower() == "anthropic-beta"]
    for name, value in second.items():
        if name.lower() == "anthropic-beta":
            betas = ",".join([*earlier, value]).split(",")
            result[name] = ",".join(dict.fromkeys(map(str.strip, betas)))
    return result
