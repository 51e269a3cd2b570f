"""The work on a conversation that its next turn need not do again. adr/0015 has the reasons."""

import hashlib
import json
import operator
import weakref
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import attrs

from weft_codec._api.kinds import is_server_result
from weft_codec._api.names import Alias
from weft_codec._draft import nodes
from weft_codec._draft.carry import Carry
from weft_codec._draft.head import Head
from weft_codec._draft.reader import Marker
from weft_codec._engine import fold
from weft_codec._engine.values import ValueReader
from weft_codec._json import as_object, as_text, kind_of
from weft_codec._rules.review import Context, Entry, Mode, Review, Target
from weft_codec._rules.sendable import well_formed
from weft_codec._rules.turns.system import hoist_leading
from weft_codec._values.borrowed import ClassSchema
from weft_codec._values.messages import Message
from weft_codec._values.parts import OpaquePart
from weft_codec._values.request import ModelRequest
from weft_codec._values.tools import Tool

_FIRST_SERIAL = 1 << 40
"""The serial of the first block in the messages. It is fixed, so that no serial depends on the prompt's size."""


def _are(references: Sequence[Callable[[], object]], values: Sequence[object]) -> bool:
    """Equal values are not enough: they can differ in key order or fingerprint."""
    return len(references) == len(values) and all(map(operator.is_, map(operator.call, references), values))


def _hoistable(leading: list[Message], trial: Review) -> int:
    """A dry run, since the messages that do not join the prompt are read with the rest."""
    return len(leading) - len(hoist_leading(Head({}), ValueReader(trial).messages(leading, 0), trial))


def _from_class(request: ModelRequest) -> frozenset[str]:
    schemas = enumerate(getattr(tool, "_input_schema", None) for tool in request.tools)
    return frozenset(f"tools[{at}].input_schema" for at, schema in schemas if isinstance(schema, ClassSchema))


def _as_given(alias: Alias, tool: Tool | None) -> Alias:
    """Under the names that the caller gave, before any surrogate in one was replaced."""
    given = {well_formed(key): key for key in as_object(as_object(tool and tool.input_schema).get("properties"))}
    keys = tuple((given.get(key, key), wire) for key, wire in alias.keys)
    return attrs.evolve(alias, name=tool.name if tool else alias.name, keys=keys)


class _PromptKey(NamedTuple):
    mode: Mode
    target: Target
    system: str


@attrs.frozen
class Prompt:
    """The tools and the system prompt, with the leading system messages that joined it."""

    key: _PromptKey
    sources: list[weakref.ref[Any]]
    head: Head
    digest: bytes
    """The hash of the prompt's JSON."""
    hoisted: int
    aliases: tuple[Alias, ...]
    size: int
    markers: list[Marker]
    repairs: list[Entry]
    refusal: Entry | None

    @staticmethod
    def of(request: ModelRequest, mode: Mode, target: Target, previous: "Prompt | None") -> "Prompt":
        leading = list(takewhile(lambda message: message.role == "system", request.messages))
        text, parts = (request.system, ()) if isinstance(request.system, str) else ("", request.system)
        key, sources = _PromptKey(mode, target, text), [*request.tools, *parts, *leading]
        if previous and previous.key == key and _are(previous.sources, sources):
            return previous

        review = Review(mode, target, from_class=_from_class(request))
        reader = ValueReader(review)
        tools, system = reader.prompt(request)
        head = Head({}, tools=tools, system=system)
        hoisted = _hoistable(leading, Review(mode, target)) if leading else 0
        fold.check_prompt(head, reader.messages(leading[:hoisted], 0) if hoisted else [], review)
        own = {well_formed(tool.name): tool for tool in request.tools if head.aliases and isinstance(tool, Tool)}
        return Prompt(
            key,
            sources=list(map(weakref.ref, sources)),
            head=head,
            digest=hashlib.sha256(json.dumps(head.prompt_json()).encode()).digest(),
            hoisted=hoisted,
            aliases=tuple(_as_given(alias, own.get(name)) for name, alias in head.aliases.items()),
            size=reader.size,
            markers=reader.markers,
            repairs=review.repairs,
            refusal=review.refusal,
        )


class Conditions(NamedTuple):
    """All but the messages that the work on them depends on."""

    mode: Mode
    target: Target
    context: Context
    start: int
    """The index of the first message that did not join the prompt."""


@attrs.frozen
class Checked:
    """The rules' work on the first messages of a transcript. Nothing in it is changed once it is made."""

    conditions: Conditions
    sources: list[weakref.ref[Message]] = attrs.Factory(list)
    carry: Carry = attrs.Factory(Carry)
    serial: int = _FIRST_SERIAL
    size: int = 0
    markers: list[Marker] = attrs.Factory(list)
    repairs: list[Entry] = attrs.Factory(list)
    refusal: Entry | None = None
    pieces: list[bytes] = attrs.Factory(list)
    """The JSON of each message that is sent, without cache markers. The ending may yet change the last turn's."""

    @property
    def end(self) -> int:
        """The index of the first message that it does not cover."""
        return self.conditions.start + len(self.sources)

    def leads(self, messages: Sequence[Message]) -> bool:
        """Whether these messages begin with its own, and nothing after those could change what was done to them."""
        own, later = messages[self.conditions.start : self.end], messages[self.end :]
        if not later or later[0].role != "assistant" or not _are(self.sources, own):
            return False
        spoken = (message.role for message in reversed(self.carry.sent) if message.blocks)
        # An assistant's message could still turn out to be the last, and a server's call could still get its result.
        if next(spoken, "") == "assistant" or self.carry.awaits_server:
            return False
        return not self.carry.abandoned or self.carry.abandoned.isdisjoint(_server_results(later))

    def extended(self, messages: Sequence[Message], stop: int, *, moves_results: bool = False) -> "Checked":
        mode, target, context, _ = self.conditions
        carry = self.carry.copy() if self.sources else Carry()
        review = Review(mode, target, context, carry, repairs=list(self.repairs), refusal=self.refusal)
        reader = ValueReader(review, self.serial, self.size)
        new, is_whole = messages[self.end : stop], stop == len(messages)
        exchanges = nodes.exchanges(reader.messages(new, self.end))
        if exchanges and is_whole:
            exchanges[-1].is_last = True
        carry.kinds |= reader.kinds
        fold.check_exchanges(exchanges, review, moves_results=moves_results)
        finished = [] if is_whole else carry.sent[len(self.pieces) :]
        return Checked(
            self.conditions,
            sources=self.sources + list(map(weakref.ref, new)),
            carry=carry,
            serial=reader.serial,
            size=reader.size,
            markers=self.markers + reader.markers,
            repairs=review.repairs,
            refusal=review.refusal,
            pieces=self.pieces + [message.to_bytes() for message in finished],
        )


class Checkpoints(NamedTuple):
    kept: Checked
    """The work to reuse on the next turn. It leaves out the last exchange."""
    base: Checked
    """What `whole` was extended from."""
    whole: Checked


def check_messages(messages: Sequence[Message], conditions: Conditions, previous: Checked | None) -> Checkpoints:
    nothing = Checked(conditions)
    kept = previous if previous and previous.conditions == conditions and previous.leads(messages) else nothing
    start = _last_turn(messages)
    if start > kept.end and (further := kept.extended(messages, start)).leads(messages):
        kept = further
    whole = kept.extended(messages, len(messages))
    if whole.carry.has_strays and conditions.mode == "auto":
        # A stray result may belong to any call, so no earlier work holds.
        return Checkpoints(kept=kept, base=nothing, whole=nothing.extended(messages, len(messages), moves_results=True))
    return Checkpoints(kept=kept, base=kept, whole=whole)


def _last_turn(messages: Sequence[Message]) -> int:
    for at in reversed(range(1, len(messages))):
        if messages[at].role == "assistant" and messages[at - 1].role != "assistant":
            return at
    return 0


def _server_results(messages: Sequence[Message]) -> list[str]:
    blocks = (part.block for message in messages for part in message.content if isinstance(part, OpaquePart))
    return [well_formed(as_text(block.get("tool_use_id"))) for block in blocks if is_server_result(kind_of(block))]
