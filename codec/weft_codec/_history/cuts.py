"""Where a transcript can be cut, and what must stay with the part that is kept."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import TypeAlias

from weft_codec._api.kinds import SERVER_CALLS, defined_tools, is_running, is_server_result, referenced_tools
from weft_codec._history.parts import parts_of
from weft_codec._json import Object, as_object, as_text, kind_of, without
from weft_codec._values.messages import Message
from weft_codec._values.parts import OpaquePart, ToolCallPart, ToolResultPart

_Tie: TypeAlias = tuple[str, str]
"""A kind of thing that one message brings and another uses, and its name or id."""
_ANY_OF_A_TOOLSET = ""


def _answers(message: Message) -> bool:
    return any(isinstance(part, ToolResultPart) for part in message.content)


def _is_written(message: Message) -> bool:
    """Whether the user wrote it. Some histories keep results in a user's message."""
    return message.role == "user" and {type(part) for part in message.content} != {ToolResultPart}


def _is_tool_output(message: Message) -> bool:
    return message.role in ("tool", "user") and not _is_written(message)


class Cuts:
    """A cut is the index of the first message of the part that is kept whole."""

    def __init__(self, messages: Sequence[Message]) -> None:
        self._messages = messages
        self._leading = len(list(takewhile(lambda message: message.role == "system", messages)))
        roles = enumerate(pairwise(["", *(message.role for message in messages)]))
        turns = [at for at, (before, role) in roles if role == "assistant" != before]
        edges = [self._leading, *turns, len(messages)]
        self._exchange = {at: range(start, stop) for start, stop in pairwise(edges) for at in range(start, stop)}
        written = [at for at, message in enumerate(messages) if _is_written(message)]
        self._needs: defaultdict[int, set[int]] = defaultdict(set)
        """For a message, those that cannot go while it stays."""
        self._compaction: list[int] = []
        self._removals: dict[str, int] = {}
        """Where each tool was taken away. To drop that message would give it back."""
        self._read_links()
        # The newest may hold only a screenshot, as when results came through the OpenAI format.
        worded = next(([at] for at in reversed(written) if messages[at].text.strip()), [])
        # If the user wrote nothing, the first exchange stands for the task.
        task = (written or list(self._exchange))[:1]
        self._pinned = [*task, *written[-1:], *worded, *self._compaction, *self._removals.values()]
        self.last = (turns or written or [self._leading])[-1]
        """The cut that keeps the least."""
        first = self._exchange[self._compaction[0]].start if self._compaction else self._leading
        self.places = sorted({first, *(at for at in map(self._with_question, turns) if at > first), self.last})

    def _with_question(self, turn: int) -> int:
        """A reply is kept with what the user said just before it."""
        start = turn
        for at in reversed(range(self._leading, turn)):
            message = self._messages[at]
            if message.role not in ("user", "system") or _answers(message):
                break
            start = at if message.role == "user" else start
        return start

    def kept(self, cut: int) -> list[int]:
        """The indexes of the messages that stay."""
        kept = {*range(self._leading), *range(cut, len(self._messages))}
        due = [*self._pinned, *(need for at, needs in self._needs.items() if at >= cut for need in needs)]
        while due:
            at = due.pop()
            is_alone = _is_written(self._messages[at]) and not _answers(self._messages[at])
            due += self._keep([at] if is_alone else self._exchange.get(at, ()), kept)
            # A system message that ends an exchange cannot come to stand before a user's.
            for before, after in () if due else pairwise(sorted(kept)):
                if after - 1 > before >= self._leading and self._ends_with_system(before):
                    due += self._keep(self._exchange[after], kept)
        return sorted(kept)

    def _ends_with_system(self, at: int) -> bool:
        """Results are sent first, wherever they stand."""
        while at > self._leading and _is_tool_output(self._messages[at]):
            at -= 1
        return self._messages[at].role == "system"

    def _keep(self, indexes: Sequence[int], kept: set[int]) -> list[int]:
        """Gives what the new ones need."""
        new = [at for at in indexes if at not in kept]
        kept.update(new)
        return [need for at in new for need in self._needs.get(at, ())]

    def _read_links(self) -> None:
        """Most calls are answered within their exchange. These are the ties that can reach further."""
        sources: dict[_Tie, int] = {}
        calls: dict[str, int] = {}
        for (at, *_), part in parts_of(self._messages):
            uses: list[_Tie] = []
            if isinstance(part, ToolCallPart):
                calls[part.id], uses = at, [("tool", part.name), _caller(part.extra)]
            elif isinstance(part, ToolResultPart):
                uses = [("running", part.call_id)]
                if is_running(part.extra):
                    sources.setdefault(uses[0], calls.get(part.call_id, at))
            elif isinstance(part, OpaquePart):
                uses = self._read_block(part.block, at, sources)
            for source in sources.keys() & uses:
                self._needs[at].add(sources[source])

    def _read_block(self, block: Object, at: int, sources: dict[_Tie, int]) -> list[_Tie]:
        kind, answered = kind_of(block), ("server call", as_text(block.get("tool_use_id")))
        names = [*referenced_tools(block), *referenced_tools({"tool": block})]
        role = self._messages[at].role
        if kind == "compaction" and block.get("content") and role != "system":
            self._compaction = [at]
        elif kind in SERVER_CALLS and role == "assistant":
            sources["server call", as_text(block.get("id"))] = at
        elif is_server_result(kind) and answered in sources:
            self._needs[sources[answered]].add(at)
        elif kind == "tool_removal":
            self._removals |= dict.fromkeys(names, at)
        elif kind == "tool_addition":
            self._removals = without(self._removals, *names, *defined_tools(block))
        sources |= {("tool", name): at for name in defined_tools(block)}
        return [_caller(block), answered, *(("tool", name) for tool in names for name in (tool, _ANY_OF_A_TOOLSET))]


def _caller(fields: Object) -> _Tie:
    return "server call", as_text(as_object(fields.get("caller")).get("tool_id"))
