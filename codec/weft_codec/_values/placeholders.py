"""The placeholders that tell the model what is missing.

A placeholder depends only on the block and its fault, so it is the same on every turn. It never quotes a tool's
output, which the model would take for the user's words or its own. Stored conversations were sent with these words.
"""

import json
import re

from weft_codec._json import Object, as_object, as_text, kind_of

GAP = "(Messages were left out here. Part of what was asked may be done already, so check before you repeat it.)"
REFUSED_MESSAGE = "(A message was left out here, because the model declined to answer it. Do not go on with it.)"
REFUSED_RESULT = (
    "(This result was left out, because the model declined to go on. The call may have run: do not just repeat it.)"
)
REFUSED_REPLY = "(An unfinished reply was left out here, because the model declined to go on. A tool may have run.)"
FAILED = "(The tool call failed.)"

_LONGEST_NAME = 128
_NOT_CONTENT = ("thinking", "redacted_thinking", "reasoning", "reasoning_text", "summary_text", "fallback")


def is_content(kind: str) -> bool:
    """Whether a block of this kind needs a placeholder when it is left out."""
    return kind not in _NOT_CONTENT and not kind.endswith("_delta")


def missing(block: Object, why: str) -> str:
    """The placeholder in the place of one of the API's blocks."""
    kind = kind_of(block)
    what = _word(kind).replace("_", " ")
    if kind.endswith("tool_use"):
        return f"(call of the tool {_word(block.get('name'))} left out: {why}. It may have run.)"
    if kind.endswith("tool_result"):
        return missing_output(f"{what} {_word(block.get('tool_use_id'))}".rstrip(), why)
    source = block.get("source")
    address = as_text(as_object(source).get("url") or as_object(source).get("file_id") or source)
    return missing_file(what, address, as_text(block.get("title")), why)


def missing_output(what: str, why: str) -> str:
    return f"({what} left out: {why}. A tool may have run, so check before you repeat a call.)"


def missing_file(what: str, address: str, title: str, why: str) -> str:
    """The placeholder for a file. It keeps a URL or an id, since the file may have been sound."""
    name = title[:_LONGEST_NAME] if not address or address.lower().startswith("data:") else address
    return f"({' '.join([what, *name.split()])} left out: {why})"


def _word(name: object) -> str:
    """A kind, a name or an id may come from anywhere, and must not pass for a sentence."""
    return re.sub(r"[^\w.:-]", "_", as_text(name)[:_LONGEST_NAME])


def author(name: str) -> str:
    """The API has no place for a message's `name`. It is quoted, so that it cannot pass for anything but a name."""
    return f"(This message is from {json.dumps(name, ensure_ascii=False)}.)"
