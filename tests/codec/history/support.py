from weft_codec import (
    FilePart,
    ModelRequest,
    Options,
    TextPart,
    ToolCallPart,
    assistant,
    encode,
    lint,
    tool_results,
    user,
)

GAP = user("(Messages were left out here. Part of what was asked may be done already, so check before you repeat it.)")
OPTIONS = Options("claude-opus-5")
PNG = FilePart("image/png", data=b"\x89PNG\r\n\x1a\n")
PDF = FilePart("application/pdf", data=b"%PDF-1.4")


def exchange(number, *output):
    call = ToolCallPart(f"toolu_{number}", "read", {})
    parts = [TextPart(item) if isinstance(item, str) else item for item in output]
    return [assistant(call), tool_results(call.result(parts or f"Output {number}."))]


def run(turns, output=lambda number: ()):
    """An agent's history, with one message from the user."""
    return [user("The task."), *(message for number in range(turns) for message in exchange(number, *output(number)))]


def one(message):
    return 1


def faults(messages):
    encoded = encode(ModelRequest(messages), OPTIONS)
    return {item.rule for item in (*encoded.notes, *lint(encoded.body, headers=encoded.headers))}
