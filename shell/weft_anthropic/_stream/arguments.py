"""A call's arguments while they stream, for display."""

from contextlib import suppress
from typing import Any

_ALWAYS_PARSED = 2000


class PartialArguments:
    """Parses again only after a tenth more has come, or when the text may be whole, so that the work stays linear."""

    def __init__(self) -> None:
        self._text = bytearray()
        self._taken = self._parsed = self._open_braces = 0
        self._may_guess = True
        """Braces inside strings can make the text seem whole again and again, so that is tried once between growths."""
        self._value: dict[str, Any] = {}

    def read(self, fragments: list[str], *, has_ended: bool) -> dict[str, Any]:
        """`fragments` are all that have come."""
        import jiter  # It comes with the SDK, which the commands that read files do without.

        new = "".join(fragments[self._taken :]).encode(errors="replace")
        self._taken = len(fragments)
        self._text += new
        self._open_braces += new.count(b"{") - new.count(b"}")
        size = len(self._text)
        has_grown = size <= _ALWAYS_PARSED or size >= self._parsed * 1.1
        if size > self._parsed and (has_grown or has_ended or (self._may_guess and not self._open_braces)):
            self._parsed, self._may_guess = size, has_grown
            with suppress(ValueError):
                value = jiter.from_json(bytes(self._text), partial_mode="trailing-strings")
                self._value = value if isinstance(value, dict) else {}
        return self._value
