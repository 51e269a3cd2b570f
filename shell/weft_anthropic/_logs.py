"""Notes in the log: a warning the first time for what the caller would want to know, and otherwise debug."""

import logging
from collections.abc import Iterable

from weft_codec import Note
from weft_codec._for_shell import loses_content

_log = logging.getLogger("weft_anthropic")
_SETTINGS = ("options.", "params.", "thinking", "effort")


class NoteLog:
    def __init__(self) -> None:
        self._warned: dict[tuple[str, str], object] = {}

    def notes(self, owner: object, notes: Iterable[Note]) -> None:
        for note in notes:
            is_setting = note.path.startswith(_SETTINGS)
            matters = is_setting or loses_content(note)
            warns = matters and self._is_first((note.rule, note.path if is_setting else ""))
            _log.log(logging.WARNING if warns else logging.DEBUG, "%r: %s", owner, note)

    def _is_first(self, key: tuple[str, str]) -> bool:
        """`setdefault` lets only one thread in. It needs no lock, which a fork could inherit in its held state."""
        ticket = object()
        return self._warned.setdefault(key, ticket) is ticket
