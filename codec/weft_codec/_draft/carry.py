"""What the rules for an exchange know of those before it."""

import copy
import math

import attrs
from attrs import Factory

from weft_codec._api.citations import Sources
from weft_codec._api.fingerprint import Prefix
from weft_codec._api.names import Names
from weft_codec._draft.nodes import Block, DraftMessage
from weft_codec._json import Object


@attrs.define
class Carry:
    sent: list[DraftMessage] = Factory(list)
    """The messages that are finished."""
    kinds: set[str] = Factory(set)
    """The kinds of block and the `Trait`s that have been met. A check that needs none of them is not run."""
    ids: Names = Factory(Names)
    running: dict[str, Block] = Factory(dict)
    """The calls that a result has left open, by the ids that they came with."""
    has_strays: bool = False
    """Whether a tool's output was met that no call was waiting for, or a reply that may be a copy."""
    last_calls: list[str] = Factory(list)
    """The ids that the calls of the exchange before came with."""
    first_move: float = math.inf
    """The serial of the last block that is sent as before, where results were moved to their calls."""
    unmoved: set[str] = Factory(set)
    """The ids of the results that have a call, but that `repair` was told not to move."""
    abandoned: set[str] = Factory(set)
    """The ids of the server calls that were left out for want of a result."""
    open_server_calls: set[str] = Factory(set)
    """The ids of the server calls that may yet get their results."""
    awaits_server: bool = False
    server_ids: dict[str, str] = Factory(dict)
    """The id that each server call is sent under, by the one that it came with."""
    callers: set[str] = Factory(set)
    """The ids of the server calls that are sent."""
    defined_tools: set[str] = Factory(set)
    """The names that messages have defined, with `TOOLSET` for a toolset, whose names are not known."""
    compactions: list[bool] = Factory(list)
    """For each compaction block with content, whether it is signed."""
    keeps_thinking: bool = False
    """Whether the turns that were kept after a signed compaction may keep their thinking."""
    unsettled: set[int] = Factory(set)
    """The serials of the blocks whose repair makes the thinking after them stale."""
    last_block: Block | None = None
    after_system: bool = False
    thinking_begun: bool = False
    thinking_broken: bool = False
    cites: dict[str, bool] = Factory(dict)
    """Whether the first document, and the first search result, had citations on."""
    sources: Sources = Factory(Sources)
    images: int = 0
    documents: int = 0
    betas: dict[str, None] = Factory(dict)
    hashed: tuple[Prefix, int] | None = None
    """The hash of the prompt and of so many of `sent`. It is replaced, never changed."""

    def copy(self) -> "Carry":
        twin = copy.copy(self)
        for name in _CONTAINERS:
            setattr(twin, name, getattr(self, name).copy())
        return twin

    def prefix(self, prompt: Object) -> Prefix:
        """The hash of all that is sent so far, for the caller to add to. Nothing is hashed until it is asked for."""
        prefix, count = self.hashed or (Prefix(prompt.get("system"), prompt.get("tools")), 0)
        prefix = prefix.copy()
        for message in self.sent[count:]:
            prefix.add(message.role, [block.to_json() for block in message.blocks])
        self.hashed = prefix, len(self.sent)
        return prefix.copy()


_CONTAINERS = [field.name for field in attrs.fields(Carry) if isinstance(field.default, Factory)]  # type: ignore[arg-type]
