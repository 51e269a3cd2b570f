"""Rules for how a transcript may end."""

from weft_codec._api.kinds import is_server_block
from weft_codec._api.limits import MAX_MESSAGES
from weft_codec._api.parameters import prefill_faults
from weft_codec._encoding.draft import Entries, Entry, Passed, refuse, rewrite_entries
from weft_codec._errors import EncodeError
from weft_codec._json import Object
from weft_codec._values.notes import Note
from weft_codec._values.profiles import ModelProfile


def check_count(count: int) -> None:
    if count > MAX_MESSAGES:
        detail = f"a request may hold at most {MAX_MESSAGES:,} messages; trim or compact the transcript"
        raise EncodeError(detail, rule="messages-count", path="messages")


def check_ending(entries: Entries, head: Object, profile: ModelProfile) -> Passed[Entries]:
    """`messages-count`, which repairs may have raised, and the rules for a prefill."""
    check_count(len(entries))
    # An entry that carries settings alone is no turn.
    at = next((index for index in reversed(range(len(entries))) if entries[index].blocks), None)
    if at is None:
        raise EncodeError("a request needs a message beside its system prompt", rule="messages-count", path="messages")
    last = entries[at]
    if last.role != "assistant":
        return entries, []
    if not last.paused and not is_server_block(last.blocks[-1].kind):
        refuse(prefill_faults(head, profile, last.path))
    stripped, notes = _strip(last)
    return [*entries[:at], stripped, *entries[at + 1 :]], notes


def strip_paused(entries: Entries) -> Passed[Entries]:
    """A paused reply was resumed without its last whitespace, and the thinking after it is bound to that."""
    return rewrite_entries(entries, lambda entry: entry.paused and entry.blocks, _strip)


def _strip(entry: Entry) -> Passed[Entry]:
    final = entry.blocks[-1]
    if final.kind != "text" or not final.wire["text"][-1].isspace():
        return entry, []
    stripped = entry.holding([*entry.blocks[:-1], final.replace(text=final.wire["text"].rstrip())])
    return stripped, [Note("prefill-trailing-space", final.path, "trailing whitespace was removed")]
