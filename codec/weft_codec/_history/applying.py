"""Carries out on a transcript a plan that was made for the body that it was sent as."""

from typing import Any

import attrs

from weft_codec._api.to_wire import to_block
from weft_codec._draft.nodes import Block, DraftMessage
from weft_codec._history.parts import parts_of, path_of
from weft_codec._history.shrink import Outcome
from weft_codec._json import Object, without
from weft_codec._rejections.applying import Outgoing, apply_and_review
from weft_codec._rejections.paths import message_index
from weft_codec._rules.plan import Plan
from weft_codec._values.from_wire import from_block
from weft_codec._values.messages import Message
from weft_codec._values.parts import Part, ToolCallPart, ToolResultPart


def apply_to_transcript(messages: list[Message], outgoing: Outgoing, plan: Plan) -> Outcome:
    """The plan's paths must be the transcript's. What it does not change stays the same object."""
    given = [
        {
            "role": _wire_role(message),
            "content": list(map(to_block, message.content)),
            **without(message.extra, "role", "content"),
        }
        for message in messages
    ]
    repaired, review = apply_and_review(attrs.evolve(outgoing, body={**outgoing.body, "messages": given}), plan)
    notes = [note for note in repaired.notes if message_index(note.path) is not None]
    if not notes:
        return messages, []
    origin = _Origin(messages, given)
    written = zip(review.carry.sent, repaired.body["messages"], strict=True)
    return [origin.message(draft, json) for draft, json in written], notes


def _wire_role(message: Message) -> str:
    return "user" if message.role == "tool" else message.role


class _Origin:
    """Turns the repaired JSON back into values. JSON that the plan did not touch is still the same object."""

    def __init__(self, messages: list[Message], given: list[Object]) -> None:
        self._messages, self._given = messages, given
        self._parts: dict[str, tuple[Part, Object]] = {}
        for at, part in parts_of(messages):
            json = given[at.message]["content"][at.part]
            self._parts[path_of(at)] = part, json if at.inner < 0 else json["content"][at.inner]

    def message(self, draft: DraftMessage, json: Object) -> Message:
        at = message_index(draft.path) or 0
        original = self._messages[at]
        if json is self._given[at]:
            return original
        content = [self._part(block, item) for block, item in zip(draft.blocks, json["content"], strict=True)]
        if draft.role != _wire_role(original):
            # It holds results that a repair added after a reply.
            return Message("user", content)
        return attrs.evolve(original, content=content, extra=without(json, "role", "content"))

    def _part(self, block: Block, json: Object) -> Any:
        """A block has no place for a result's name, a call's signature or a file's own media type."""
        original, given = self._parts.get(block.path, (None, None))
        if json is given:
            return original
        part = from_block(json, block.path)
        if isinstance(part, ToolCallPart) and isinstance(original, ToolCallPart):
            return attrs.evolve(part, signature=original.signature)
        if isinstance(part, ToolResultPart) and isinstance(original, ToolResultPart):
            inside = zip(block.inner or (), json["content"], strict=False)
            content = original.content if block.inner is None else [self._part(item, wire) for item, wire in inside]
            return attrs.evolve(part, content=content, name=original.name)
        return part
