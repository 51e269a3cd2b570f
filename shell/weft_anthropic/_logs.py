"""Notes in the log: a warning the first time for what the caller would want to know, and otherwise debug."""

import logging
from collections.abc import Iterable

from weft_codec import Note
from weft_codec._for_shell import loses_content

_log = logging.getLogger("weft_anthropic")
_SETTINGS = ("options.", "params.", "thinking", "effort")


class NoteLog:
    def __init__(self, *, warns_of_all: bool = False) -> None:
        self._warns_of_all = warns_of_all
        self._warned: dict[tuple[str, str], object] = {}

    def notes(self, owner: object, notes: Iterable[Note]) -> None:
        for note in notes:
            is_setting, mine = note.path.startswith(_SETTINGS), object()
            key = (note.rule, note.path if is_setting else "")
            # With no lock, which a fork could inherit in its held state.
            matters = self._warns_of_all or is_setting or loses_content(note)
            is_first = matters and self._warned.setdefault(key, mine) is mine
            _log.log(logging.WARNING if is_first else logging.DEBUG, "%r: %s", owner, note)
