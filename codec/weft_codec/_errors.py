"""The root of every error, and the errors that are the caller's to fix."""

from typing import Any


class WeftError(Exception):
    """The base of every error that this library defines."""

    def __reduce__(self) -> tuple[Any, ...]:
        # The default calls __init__ with `args`, which lacks the keyword-only fields.
        return _rebuild, (type(self), self.args), self.__dict__


def _rebuild(kind: type[WeftError], args: tuple[Any, ...]) -> WeftError:
    error = kind.__new__(kind)
    error.args = args
    return error


class EncodeError(WeftError, ValueError):
    """A request, or a value meant for one, cannot be sent. `path` points into the caller's input."""

    def __init__(self, detail: str, *, rule: str = "invalid-value", path: str = "request") -> None:
        super().__init__(f"{path}: {detail} [{rule}]")
        self.rule = rule
        self.path = path
        self.detail = detail
        self._limit: int | None = None
        """The limit that the request is over, where a smaller one would do."""
        self._is_bad_file = False


class UnsupportedError(EncodeError):
    """The API, the model or the platform has no way to take this content or setting."""


class LoadError(WeftError, ValueError):
    """Stored data is not the transcript or the request that it should be."""

    def __init__(self, detail: str, *, path: str) -> None:
        super().__init__(f"{path}: {detail}")
        self.path = path
        self.detail = detail


class OutputError(WeftError, ValueError):
    """A reply holds no whole JSON value, or no valid object. `raw` is its stop reason and `text` what it said."""

    def __init__(self, message: str, *, raw: str, text: str) -> None:
        super().__init__(message)
        self.raw = raw
        self.text = text
