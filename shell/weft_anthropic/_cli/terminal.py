"""Output. Whatever comes from a file or a model is printed as text, never as a terminal's commands."""

import json
import os
import re
import sys
from itertools import accumulate
from typing import TextIO

# Controls, the marks that reorder text, and surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class UnwritableError(Exception):
    """The output cannot be written, as on a full disk."""


def escaped(text: str) -> str:
    """One line that is safe to print. The escapes are JSON's, so JSON text keeps its meaning."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def write(text: str, stream: TextIO | None) -> None:
    """`stream` is None in a process that was started with it closed."""
    if stream is None:
        return
    try:
        stream.buffer.write("\n".join(map(escaped, text.split("\n"))).encode())
        stream.flush()
    except OSError as error:
        # What is left in the buffer would fail again at exit.
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        # A reader that left has all that it wants. Carry on in silence, so that the exit status is still true.
        if stream is sys.stdout and not isinstance(error, BrokenPipeError):
            raise UnwritableError(f"standard output: {error.strerror}") from None


def say(line: object) -> None:
    write(escaped(str(line)) + "\n", sys.stdout)


def warn(line: object) -> None:
    write(escaped(str(line)) + "\n", sys.stderr)


def show(data: object, *, indent: int | None = 2) -> None:
    text = json.dumps(data, ensure_ascii=False)
    # Indenting what nests deep would multiply its size.
    pieces = json.JSONEncoder(ensure_ascii=False, indent=indent).iterencode(data)
    if indent and all(size <= 8 * len(text) + 100_000 for size in accumulate(map(len, pieces))):
        text = json.dumps(data, ensure_ascii=False, indent=indent)
    write(text + "\n", sys.stdout)
