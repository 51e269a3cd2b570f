"""The messages that depend on others outside their own exchange."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeAlias

from weft_codec._api.kinds import SERVER_CALLS, TOOLSET, defined_tools, is_running, is_server_result, referenced_tools
from weft_codec._api.result_matching import CallMention, ResultMention, match_results
from weft_codec._history.parts import Location, parts_of
from weft_codec._history.turns import copied_replies
from weft_codec._json import Object, as_object, as_text, kind_of
from weft_codec._values.messages import Message
from weft_codec._values.parts import OpaquePart, ToolCallPart, ToolResultPart

_Thing: TypeAlias = tuple[str, str]
"""A kind of thing that one message brings and another uses, and its name or id."""


class Dependencies:
    """Messages are known by their indexes. `exchange` gives, for each, the indexes of its whole exchange."""

    def __init__(self, messages: Sequence[Message], exchange: dict[int, range]) -> None:
        self.needs: defaultdict[int, set[int]] = defaultdict(set)
        """For each message, the other messages that must stay while it does."""
        self.compaction: int | None = None
        """The newest."""
        self.removals: dict[str, int] = {}
        """Where each tool was taken away. To drop that message would give the tool back."""
        self._messages = messages
        self._sources: dict[_Thing, int] = {}
        self._read_parts()
        self._read_stray_results(exchange)
        for copy, original in copied_replies(messages).items():
            self.needs[copy.start].add(original.start)
            self.needs[original.start].add(copy.start)

    def _read_parts(self) -> None:
        calls: dict[str, int] = {}
        for location, part in parts_of(self._messages):
            at = location.message
            uses: list[_Thing] = []
            if isinstance(part, ToolCallPart):
                calls[part.id], uses = at, [("tool", part.name), _caller(part.extra)]
            elif isinstance(part, ToolResultPart):
                uses = [("running", part.call_id)]
                if is_running(part.extra):
                    self._sources.setdefault(("running", part.call_id), calls.get(part.call_id, at))
            elif isinstance(part, OpaquePart):
                uses = self._read_block(part.block, at)
            for thing in uses:
                if thing in self._sources:
                    self.needs[at].add(self._sources[thing])

    def _read_block(self, block: Object, at: int) -> list[_Thing]:
        """Records what a block defines, and returns what the block refers to."""
        kind, answered = kind_of(block), ("server call", as_text(block.get("tool_use_id")))
        # A reference is held by another block, or is itself a block in a tool's result.
        names = [*referenced_tools(block), *referenced_tools({"tool": block})]
        role = self._messages[at].role
        if kind == "compaction" and block.get("content") and role != "system":
            self.compaction = at
        elif kind in SERVER_CALLS and role == "assistant":
            self._sources["server call", as_text(block.get("id"))] = at
        elif is_server_result(kind) and answered in self._sources:
            self.needs[self._sources[answered]].add(at)
        elif kind == "tool_removal":
            self.removals |= dict.fromkeys(names, at)
        elif kind == "tool_addition":
            for name in (*names, *defined_tools(block)):
                self.removals.pop(name, None)
        self._sources |= {("tool", name): at for name in defined_tools(block)}
        return [_caller(block), answered, *(("tool", name) for tool in names for name in (tool, TOOLSET))]

    def _read_stray_results(self, exchange: dict[int, range]) -> None:
        """A result that stands in another exchange than its call stays or goes with that call."""
        messages = self._messages
        mentions: list[CallMention | ResultMention[Location]] = []
        for at, indexes in exchange.items():
            ends_transcript = indexes.stop == len(messages) and messages[-1].role == "assistant"
            for index, part in enumerate(messages[at].content):
                if isinstance(part, ToolCallPart) and messages[at].role == "assistant":
                    mentions.append(CallMention(part.id, indexes.start, ends_transcript))
                elif isinstance(part, ToolResultPart):
                    mentions.append(
                        ResultMention(part.call_id, indexes.start, is_running(part.extra), Location(at, index))
                    )
        match_results(mentions, lambda location: messages[location.message].content[location.part])
        before: dict[str, int] = {}
        for result in (mention for mention in mentions if isinstance(mention, ResultMention)):
            at = result.source.message
            if result.home != result.exchange and result.id in before:
                # It may be a copy of that result. Alone, it could pass for the answer to a later call with its id.
                self.needs[at].add(before[result.id])
            if result.home is not None and result.home != result.exchange:
                self.needs[at].add(result.home)
                self.needs[result.home].add(at)
            before[result.id] = at


def _caller(fields: Object) -> _Thing:
    return "server call", as_text(as_object(fields.get("caller")).get("tool_id"))
