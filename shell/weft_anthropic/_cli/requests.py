"""The requests in a file: one body, a list of messages, a batch, or JSON lines of those."""

from typing import Any, NamedTuple

from weft_anthropic._cli.readers import BadJsonError, UnreadableError, check_count, documents, label, read_text
from weft_codec._for_shell import as_object, is_message_list, is_stored_format

_MOST_TORN = 20
_EXPECTED = 'expected a body with "messages", a list of messages, a batch, or one of those on each line'


class Request(NamedTuple):
    place: str
    """Words that say where it is."""
    holder: Any
    key: str | int
    repeats_id: bool = False
    """Whether an earlier entry of its batch has its `custom_id`."""

    @property
    def value(self) -> Any:
        return self.holder[self.key]

    @property
    def is_in_batch(self) -> bool:
        return self.key == "params"

    def replace(self, value: object) -> None:
        """Put another in its place among the file's values."""
        self.holder[self.key] = value


class RequestFile(NamedTuple):
    values: list[Any]
    requests: list[Request]
    torn_lines: list[BadJsonError]


def read_requests(name: str) -> RequestFile:
    numbered, errors = _whole_lines(read_text(name), name)
    values = [value for _, value in numbered]
    requests: list[Request] = []
    ids_of_lines: set[str] = set()
    for at, (line, value) in enumerate(numbered):
        place = label(name) if len(values) + len(errors) == 1 else f"{label(name)}:{line}"
        batch = value.get("requests") if isinstance(value, dict) and "messages" not in value else value
        if isinstance(batch, list) and batch and not is_message_list(batch):
            ids: set[str] = set()
            requests += [_request(batch, index, f"{place}[{index}]", ids) for index in range(len(batch))]
        else:
            requests.append(_request(values, at, place, ids_of_lines))
    _check_kind(requests, errors, name)
    return RequestFile(values, requests, errors)


def _check_kind(requests: list[Request], errors: list[BadJsonError], name: str) -> None:
    """A file of another kind gets one error, however many lines it has."""
    if not any(is_message_list(request.value) or "messages" in as_object(request.value) for request in requests):
        raise errors[0] if errors else UnreadableError(name, f"holds no request; {_EXPECTED}")
    for request in requests:
        check_count(as_object(request.value).get("messages", request.value), name)
        if is_message_list(request.value) and is_stored_format(request.value):
            raise UnreadableError(name, "is a stored history, not the API's messages; turn it into those with encode")


def _whole_lines(text: str, name: str) -> tuple[list[tuple[int, Any]], list[BadJsonError]]:
    """After a value that is torn, reading goes on at the next line that opens one of its kind."""
    values: list[tuple[int, Any]] = []
    errors: list[BadJsonError] = []
    offset = 0
    while offset >= 0:
        try:
            for value in documents(text, name, offset):
                values.append(value)
            break
        except BadJsonError as error:
            errors.append(error)
            # The objects of a torn list are no requests of their own.
            opening = "\n[" if text[error.start] == "[" else "\n{"
            offset = text.find(opening, error.start) if len(errors) < _MOST_TORN else -1
    return values, errors


def _request(holder: list[Any], index: int, place: str, ids: set[str]) -> Request:
    """`ids` are those of the batch so far, and take this entry's."""
    item = as_object(holder[index])
    if "params" not in item or "messages" in item:
        return Request(place, holder, index)
    custom_id = str(item.get("custom_id", "no custom_id"))
    repeats_id = "custom_id" in item and custom_id in ids
    ids.add(custom_id)
    return Request(f"{place} ({custom_id})", item, "params", repeats_id)
