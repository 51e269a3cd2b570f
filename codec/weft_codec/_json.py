"""JSON at the boundary: its limits, immutable snapshots, and reads that suit any shape."""

import base64
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any, NamedTuple, NoReturn, TypeAlias, TypeGuard

import attrs

from weft_codec._errors import EncodeError

Object: TypeAlias = dict[str, Any]

MAX_DEPTH = 128
MAX_BODY_DEPTH = MAX_DEPTH + 16
"""A whole body may hold a value of the greatest depth inside its own messages and blocks."""
MAX_BYTES = 128 * 1024 * 1024
TOO_DEEP = f"nests deeper than the limit of {MAX_DEPTH} levels, or holds a cycle"

BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
SURROGATE = re.compile("[\ud800-\udfff]")

_PLAIN_KEY = re.compile(r"[\w$-]+", re.ASCII)
_write = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=lambda value: _plain(value)).encode
_read = json.JSONDecoder().raw_decode
compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False, check_circular=False).encode
"""The text that the SDK sends. Raises ValueError for NaN and infinity."""
canonical = json.JSONEncoder(separators=(",", ":"), sort_keys=True, check_circular=False).encode
"""The same ASCII text for the same value, whatever its key order."""


@attrs.frozen(eq=False, repr=False)
class Frozen:
    """A JSON value kept as text, so that nobody can change it and a fresh copy is one call into C."""

    text: str

    def thaw(self) -> Any:
        value, _ = _read(self.text)
        return value

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and canonical(self.thaw()) == canonical(other.thaw())

    def __hash__(self) -> int:
        return hash(canonical(self.thaw()))

    def __repr__(self) -> str:
        return repr(self.thaw())


class NotJsonError(TypeError):
    def __init__(self, detail: str, path: str = "") -> None:
        super().__init__(f"{path}: {detail}")
        self.detail, self.path = detail, path
        self.keys: list[str | int] = []
        """The keys that lead to the value, the innermost first."""


def freeze(value: object, path: str, depth: int = MAX_DEPTH, *, as_sdk: bool = False) -> Frozen:
    """Snapshot `value`. Raises TypeError if it is not JSON, and EncodeError if it is past a limit.

    `as_sdk` also takes what the SDK would send as text: a key that is a number, and a date.
    """
    if isinstance(value, Frozen):
        return value
    try:
        if _Measure(as_sdk).least_size(value, depth) <= MAX_BYTES:
            return Frozen(_write(value))
    except NotJsonError as error:
        for key in reversed(error.keys):
            path = step(path, key)
        raise (NotJsonError(error.detail, path) if as_sdk else TypeError(f"{path}: {error.detail}")) from None
    except ValueError as error:
        raise EncodeError(str(error), rule="json-limits", path=path) from None
    raise EncodeError("is larger than the limit of 128 MB", rule="request-too-large", path=path)


def _plain(value: Any) -> object:
    return dict(value) if isinstance(value, Mapping) else value.isoformat()


def freeze_parsed(value: Object, path: str) -> Frozen:
    """A quicker `freeze` for what `parse` gave: it is JSON and shares nothing, so only its depth is in doubt."""
    if is_deeper(value, MAX_DEPTH):
        raise EncodeError(TOO_DEEP, rule="json-limits", path=path)
    return Frozen(_write(value))


class JsonLevel(NamedTuple):
    """The values at one depth of a JSON value."""

    values: list[Any]
    dicts: list[Object]
    lists: list[list[Any]]


def levels(value: object) -> Iterator[JsonLevel]:
    """A level at a time, which leaves the loops to C. The last has no dict or list; a cycle has no last."""
    values = [value]
    while True:
        dicts, lists = [item for item in values if type(item) is dict], [item for item in values if type(item) is list]
        yield JsonLevel(values, dicts, lists)
        if not dicts and not lists:
            return
        values = [*chain.from_iterable(map(dict.values, dicts)), *chain.from_iterable(lists)]


def is_deeper(value: object, depth: int) -> bool:
    """Whether parsed JSON nests more dicts and lists than that."""
    return next(islice(levels(value), depth + 1, None), None) is not None


class _Measure:
    """Checks the types and the depth of any Python value."""

    def __init__(self, as_sdk: bool) -> None:
        self._as_sdk = as_sdk
        self._sizes: dict[tuple[int, int], int] = {}
        """The sizes so far, without which a value that is shared many times over would take exponential time."""

    def least_size(self, value: object, room: int) -> int:
        if isinstance(value, str):
            return len(value) + 1
        if value is None or isinstance(value, (int, float)) or (self._as_sdk and hasattr(value, "isoformat")):
            return 1
        if not isinstance(value, (dict, list, tuple, Mapping)):
            raise NotJsonError(f"must be JSON data, not {type(value).__name__}")
        if room == 0:
            raise ValueError(TOO_DEEP)
        if (id(value), room) not in self._sizes:
            self._sizes[id(value), room] = self._size_inside(value, room - 1)
        return self._sizes[id(value), room]

    def _size_inside(self, holder: Any, room: int) -> int:
        size, is_array = 1, isinstance(holder, (list, tuple))
        for key, item in entries(holder):
            if isinstance(key, str):
                size += len(key)
            elif not is_array and not (self._as_sdk and (key is None or isinstance(key, (int, float)))):
                raise NotJsonError(f"keys must be str, not {type(key).__name__}")
            try:
                size += self.least_size(item, room)
            except NotJsonError as error:
                error.keys.append(key)
                raise
        return size


def entries(holder: Any) -> Iterable[tuple[Any, Any]]:
    """The items of an array with their indexes, or those of an object with their keys."""
    return enumerate(holder) if isinstance(holder, (list, tuple)) else holder.items()


def wire_size(value: object) -> int | None:
    """The bytes that `value` takes on the wire, or None if it holds a surrogate, NaN or infinity."""
    try:
        return len(compact(value).encode())
    except ValueError:
        return None


def is_finite(value: object) -> bool:
    """Whether it holds no NaN or infinity."""
    try:
        compact(value)
    except ValueError:
        return False
    return True


def written(value: Any, write: Callable[[Any], str] = compact) -> bytes:
    """`write(value)` as bytes. The base64 of a file needs no escape, and is spliced in at a fraction of the cost."""
    files: list[bytes] = []
    pieces = write(_without_files(value, files)).encode().split(b'"\\u0000file"')
    if len(pieces) != len(files) + 1:
        return write(value).encode()
    spliced = (part for data, piece in zip(files, pieces[1:], strict=True) for part in (b'"', data, b'"', piece))
    return b"".join([pieces[0], *spliced])


def written_each(values: list[Any]) -> list[bytes]:
    """The JSON of each of many small values, in one call into C."""
    pieces = compact([item for value in values for item in (value, "\0")]).encode()[1:-1].split(b',"\\u0000"')
    if len(pieces) != len(values) + 1:
        return list(map(written, values))
    return [piece.removeprefix(b",") for piece in pieces[:-1]]


def _without_files(value: Any, files: list[bytes]) -> Any:
    if type(value) is list:
        return [_without_files(item, files) for item in value]
    if type(value) is not dict:
        return value
    if "content" in value:
        return {**value, "content": _without_files(value["content"], files)}
    data = as_text(as_object(value.get("source")).get("data"))
    if len(data) < 4096 or not data.isascii() or (raw := data.encode()).translate(None, BASE64):
        return value
    files.append(raw)
    return {**value, "source": {**value["source"], "data": "\0file"}}


def copied(value: Any) -> Any:
    """A copy that shares no dict or list."""
    if type(value) is dict:
        return {key: item if type(item) is str else copied(item) for key, item in value.items()}
    return list(map(copied, value)) if type(value) is list else value


def merged(body: Object, extra: Object) -> Object:
    result = dict(body)
    for key, value in extra.items():
        both_objects = isinstance(value, dict) and isinstance(body.get(key), dict)
        result[key] = merged(body[key], value) if both_objects else value
    return result


def parse(text: str) -> Any:
    """Parse JSON without NaN and Infinity. A raw line break in a string, as gateways leave it, has only one meaning."""
    return json.loads(text, parse_constant=_no_constant, strict=False)


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


def lenient_base64(data: bytes) -> bytes:
    """Decodes base64 in either alphabet, and across line breaks."""
    return base64.b64decode(data.replace(b"-", b"+").replace(b"_", b"/"))


def join_surrogates(text: str, lone: str) -> str:
    """Join the halves of each surrogate pair. `lone` is the codec error handler for a half on its own."""
    if text.isascii() or not SURROGATE.search(text):
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", lone)


def step(path: str, key: str | int) -> str:
    """The path of `key` inside `path`. An odd key is quoted, and a huge path shortened, so that it is safe to print."""
    if isinstance(key, str) and _PLAIN_KEY.fullmatch(key):
        path = f"{path}.{key}" if path else key
    else:
        path = f"{path}[{key!r}]"
    return path if len(path) <= 2000 else f"{path[:200]}...{path[-200:]}"


def from_sdk(value: Any) -> Any:
    """The JSON of one of the SDK's objects. Any other value is returned as it is."""
    return value.to_dict(mode="json", **no_warnings(value)) if hasattr(value, "to_dict") else value


def no_warnings(model: object) -> dict[str, bool]:
    """The keyword that stops pydantic 2 from warning of a field that it does not know. Under pydantic 1 it raises."""
    return {"warnings": False} if hasattr(type(model), "model_fields") else {}


def as_object(value: object) -> Object:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_count(value: object) -> int:
    return value if type(value) is int else 0


def is_whole(value: object) -> TypeGuard[float]:
    """Whether it is an integer that is spelled as a float, as a slider gives it."""
    return type(value) is float and value.is_integer()


def kind_of(value: object) -> str:
    """The `type` of a block, a tool or a setting; empty when it has none."""
    return as_text(as_object(value).get("type"))


def without(value: Mapping[str, Any], *keys: str) -> Object:
    return {key: item for key, item in value.items() if key not in keys}
