"""Where a transcript can be cut, and what must stay with the part that is kept."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import pairwise

from weft_codec._history.dependencies import Dependencies
from weft_codec._history.gaps import answers, earliest_places, is_gap
from weft_codec._history.turns import exchanges_of, is_written, task_in_hand
from weft_codec._values.messages import Message


def _is_instruction(message: Message) -> bool:
    return message.role == "system" and message.extra.get("clear_at") in (None, "never")


class Cuts:
    """A cut is the index of the first message of the part that is kept whole."""

    def __init__(self, messages: Sequence[Message]) -> None:
        exchanges = exchanges_of(messages)
        self._messages = messages
        self._leading = exchanges[0].start if exchanges else len(messages)
        self._exchange = {at: indexes for indexes in exchanges for at in indexes}
        self._dependencies = Dependencies(messages, self._exchange)
        self.gap = len(messages)
        """The index that stands for the placeholder at a gap."""
        self._old_gaps = {at for at in self._exchange if is_gap(messages[at])}
        self._earliest = earliest_places(messages, self._exchange)
        replies = [indexes.start for indexes in exchanges if messages[indexes.start].role == "assistant"]
        written = [at for at, message in enumerate(messages) if is_written(message)]
        self.instructions = [at for at in self._exchange if _is_instruction(messages[at])]
        """The system messages that outlive their exchanges."""
        self._pinned = self._always_kept(written)
        self.last = (replies or written or [self._leading])[-1]
        """The cut that keeps the least."""
        compaction = self._dependencies.compaction
        first = self._leading if compaction is None else self._exchange[compaction].start
        self.allowed = sorted({first, *(at for at in map(self._with_question, replies) if at > first), self.last})

    def _always_kept(self, written: list[int]) -> list[int]:
        task = written[:1]
        if not written or (self.instructions and self.instructions[0] < written[0]):
            # The first exchange stands for the task, and keeps a system message from becoming a leading one.
            task += [at for at in self._exchange if at not in self._old_gaps][:1]
        pinned = [*task, *task_in_hand(self._messages), *self.instructions[-1:], *self._dependencies.removals.values()]
        if self._dependencies.compaction is not None:
            pinned.append(self._dependencies.compaction)
        return pinned

    def _with_question(self, reply: int) -> int:
        """A reply is kept with what the user said just before it."""
        start = reply
        for at in reversed(range(self._leading, reply)):
            message = self._messages[at]
            if message.role not in ("user", "system") or answers(message):
                break
            if message.role == "user":
                start = at
        return start

    def kept(self, cut: int, instructions: Iterable[int] = ()) -> list[int]:
        """The indexes of the messages that stay, with `gap` at each gap. `instructions` are older ones to keep."""
        kept = {*range(self._leading), *range(cut, len(self._messages))}
        due = [*self._pinned, *instructions]
        due += [need for at, needs in self._dependencies.needs.items() if at >= cut for need in needs]
        while due:
            at = due.pop()
            if at not in kept:
                new = [other for other in self._with(at) if other not in kept]
                kept.update(new)
                due += [need for other in new for need in self._dependencies.needs.get(other, ())]
        # An earlier placeholder is a gap like any other, so it gives way to one for all that went there.
        return self._in_order(kept - self._old_gaps, cut)

    def _with(self, at: int) -> list[int]:
        """A message, and those of its exchange that it cannot stand without."""
        message = self._messages[at]
        if not answers(message) and (message.role == "system" or is_written(message)):
            return [at]
        others = (other for other in self._exchange[at] if self._messages[other].role != "system")
        return [at, *others]

    def _gaps(self, kept: set[int]) -> set[int]:
        """The indexes before which a placeholder stands, never a system message's. `gap` stands for the end."""
        speakers = [*sorted(at for at in kept if self._messages[at].role != "system"), self.gap]
        gaps, is_due = set(), False
        for before, at in pairwise([self._leading - 1, *speakers]):
            is_due = is_due or not kept.issuperset(range(before + 1, at))
            # Nothing may stand between a reply and its results.
            if is_due and (at == self.gap or not (answers(self._messages[at]) or self._messages[at].role == "tool")):
                gaps.add(speakers[bisect_left(speakers, self._earliest.get(at, at))])
                is_due = False
        return gaps

    def _in_order(self, kept: set[int], cut: int) -> list[int]:
        """A system message cannot stand before a user's, so one from before the cut waits for the next reply."""
        gaps = self._gaps(kept)
        order = list(range(self._leading))
        waiting: list[int] = []
        recent: list[int] = []
        for at in sorted(kept)[self._leading :]:
            role = self._messages[at].role
            if role == "system":
                (waiting if waiting or at < cut else recent).append(at)
                continue
            if at in gaps:
                order.append(self.gap)
            order += recent
            recent = []
            if role == "assistant":
                order += waiting
                waiting = []
            order.append(at)
        if self.gap in gaps:
            order.append(self.gap)
        return order + recent + waiting
