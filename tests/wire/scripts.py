"""Scripts of conversations: what the model replies, what the tools return and what the user says, turn by turn.

Each text is unique, so a judge can find it on the wire.
"""

from itertools import count
from typing import NamedTuple

from hypothesis import strategies as st

from weft_codec import FilePart, TextPart

AWKWARD = [
    "",
    " padded ",
    'a "quote" and \\',
    "CR\r\nLF",
    "\0",
    "é e\u0301 \u2028 🧵",
    "half an emoji \ud83d",
    "long " * 999,
]
BLANK = ["", " ", "\n\t"]
PNG, PDF = b"\x89PNG\r\n\x1a\n", b"%PDF-1.7\n"


class Call(NamedTuple):
    block: dict
    output: list
    is_error: bool
    arrives: str
    """`now`, `late` (after the next reply) or `never`."""


class Turn(NamedTuple):
    reply: list
    """The API's blocks."""
    calls: list
    said: list | None
    """The parts of the user's message after the results, if there is one."""
    is_reloaded: bool
    """Whether the app then stores its history and loads it again."""


class Script(NamedTuple):
    opening: list
    turns: list


@st.composite
def scripts(draw, arrivals=("now", "now", "now", "never", "late"), markers=(False,)):
    numbers, file_size = count(), draw(st.sampled_from([0, 20]))

    def pick(*choices):
        return draw(st.sampled_from(choices))

    def text():
        return f"{pick(*AWKWARD)}<{next(numbers)}>{pick('', ' ')}"

    def part(kinds=("text", "text", "blank", "image", "pdf"), markers=(False,)):
        kind = pick(*kinds)
        if kind in ("text", "blank"):
            return TextPart(text(), cache=pick(*markers)) if kind == "text" else TextPart(pick(*BLANK))
        data = str(next(numbers)).encode() + bytes(range(256)) * file_size
        return (
            FilePart("image/png", data=PNG + data) if kind == "image" else FilePart("application/pdf", data=PDF + data)
        )

    def said():
        many = [TextPart(f"<{next(numbers)}>") for _ in range(pick(0, 0, 0, 0, 24))]
        return [*(part(markers=markers) for _ in range(pick(1, 1, 3, 0))), *many]

    def call():
        number, is_error = next(numbers), pick(False, False, True)
        arguments = {"z": number, "a": pick(None, 2**70, 0.1, ["é", {}])}
        block = {"type": "tool_use", "id": f"{pick('toolu_', 'toolu_', 'call:')}{number}", "name": "look"}
        output = [part(("text", "blank")) if is_error else part() for _ in range(pick(1, 1, 2, 0))]
        return Call(block | {"input": arguments}, output, is_error, pick(*arrivals))

    def thought():
        signature = f"{next(numbers)}+/{'Sig' * pick(1, 400)}=="
        if pick(False, False, True):
            return {"type": "redacted_thinking", "data": signature}
        return {"type": "thinking", "thinking": pick("", " Let me see.\r\n"), "signature": signature}

    def turn():
        calls = [call() for _ in range(pick(1, 0, 2, 3))]
        words = [{"type": "text", "text": text()} for _ in range(pick(1, 0, 2))]
        thoughts = [thought() for _ in range(pick(1, 0, 2))] if words or calls else []
        blank = [{"type": "text", "text": ""}] if pick(False, False, True) else []
        is_answered = calls and all(call.arrives == "now" for call in calls)
        reply = [*thoughts, *words, *blank, *(call.block for call in calls)]
        return Turn(
            reply, calls, None if is_answered and pick(True, False) else said(), pick(False, False, False, True)
        )

    return Script(said(), [turn() for _ in range(pick(3, 1, 2, 4))])
