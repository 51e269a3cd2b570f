"""What a reply has said so far, and the finish that it comes to."""

from weft_codec._api.encoded import Encoded, fingerprint
from weft_codec._api.kinds import CALLS, THINKING, is_signed_compaction
from weft_codec._api.to_wire import to_block
from weft_codec._decoding.blocks import TYPED, MalformedError, ReplyBlock
from weft_codec._decoding.usage import total_usage
from weft_codec._json import Object, as_object, as_text, without
from weft_codec._values.events import REASONS, FinishReason, ModelFinish, PartialReply
from weft_codec._values.messages import Message
from weft_codec._values.notes import Note
from weft_codec._values.parts import OpaquePart, Part, ReasoningPart, TextPart

_DISCARDED = ("refusal", "schema_enforcement_failed")
_NAMED_FIELDS = ("type", "role", "id", "model", "stop_reason", "stop_details")


def _stamp(encoded: Encoded | None, blocks: list[ReplyBlock]) -> str:
    """Only thinking and a signed compaction are bound to what was sent."""
    parts = [block.part for block in blocks if block.part is not None]
    is_signed = any(isinstance(part, OpaquePart) and is_signed_compaction(part.block) for part in parts)
    if encoded is None or not (is_signed or any(block.kind in THINKING for block in blocks)):
        return ""
    return fingerprint(encoded, [to_block(part) for part in parts])


class Reply:
    def __init__(self) -> None:
        self.blocks: list[ReplyBlock] = []
        self.notes: dict[Note, None] = {}
        self.rate_limits: Object = {}
        self._fields: Object = {}
        self._usage: Object = {}
        self._partial_stamp = 0, ""

    def update(self, fields: Object) -> None:
        """Take the fields of a message or of a message's delta. Counts are totals, so they overwrite."""
        given = {key: value for key, value in fields.items() if value is not None}
        if not isinstance(given.get("stop_reason", ""), str):
            raise MalformedError("the stop reason is no string")
        self._usage |= {key: value for key, value in as_object(given.get("usage")).items() if value is not None}
        self._fields |= without(given, "usage")

    @property
    def stop_reason(self) -> str:
        return as_text(self._fields.get("stop_reason"))

    def is_only_begun(self, id: object) -> bool:
        """Whether nothing has come but the start of the message with this id, which some gateways send twice."""
        return bool(id) and id == self._fields.get("id") and not self.blocks and not self.stop_reason

    def partial(self, encoded: Encoded | None) -> PartialReply:
        parts: list[Part] = []
        for block in self.blocks:
            if block.part is not None and block.kind != "tool_use":
                parts.append(block.part)
            elif not block.ended and block.kind == "text":
                parts.append(TextPart(block.text("text")))
            elif not block.ended and block.kind == "thinking":
                parts.append(ReasoningPart(block.text("thinking")))
        # A display may ask after each delta, and the fingerprint changes only when a block ends.
        whole = [block for block in self.blocks if block.part is not None]
        if len(whole) != self._partial_stamp[0]:
            self._partial_stamp = len(whole), _stamp(encoded, whole)
        message = Message("assistant", parts, fingerprint=self._partial_stamp[1], interrupted=True)
        return PartialReply(message, total_usage(self._usage))

    def finish(self, encoded: Encoded | None, request_id: str | None) -> ModelFinish:
        """Every block must have ended."""
        reason = REASONS.get(self.stop_reason, FinishReason.OTHER)
        if reason is FinishReason.STOP and self._has_half_written_call():
            # LiteLLM sends `end_turn` when its own upstream breaks off.
            reason = FinishReason.OTHER
        cut = self._cut_blocks(reason)
        kept = [] if self.stop_reason in _DISCARDED else [block for block in self.blocks if block not in cut]
        parts = [block.part for block in kept if block.part is not None]
        stamp = _stamp(encoded, kept)
        lost = [block for block in self.blocks if block in cut and block.kind not in TYPED]
        notes = [
            Note("server-call-cut", f"content[{b.index}]", "an unfinished server block was left out") for b in lost
        ]
        container = self._fields.get("container")
        is_paused, ended_early = reason is FinishReason.PAUSED, reason in (FinishReason.MAX_TOKENS, FinishReason.OTHER)
        finish = ModelFinish(
            reason,
            self.stop_reason,
            total_usage(self._usage),
            Message("assistant", parts, paused=is_paused, fingerprint=stamp, interrupted=ended_early),
            text=self._text(),
            cut_calls=[block.cut_call() for block in self.blocks if block in cut and block.kind == "tool_use"],
            notes=(*(encoded.notes if encoded else ()), *self.notes, *notes),
            raw_usage=self._usage,
            request_id=request_id,
            id=as_text(self._fields.get("id")),
            model=as_text(self._fields.get("model")),
            stop_details=as_object(self._fields.get("stop_details")) or None,
            container=as_text(as_object(container).get("id", container)) or None,
            rate_limits=self.rate_limits,
            extra=without(self._fields, *_NAMED_FIELDS),
        )
        if reason is FinishReason.REFUSAL:
            handovers = tuple(block.part for block in self.blocks if block.kind == "fallback")
            object.__setattr__(finish, "_refused", handovers)
        return finish

    def _cut_blocks(self, reason: FinishReason) -> set[ReplyBlock]:
        cut = {block for block in self.blocks if block.part is None}
        # No fragment came, so nothing tells a call without arguments from one that was cut before them.
        if reason is FinishReason.MAX_TOKENS and self.blocks and self.blocks[-1].is_empty_call():
            cut.add(self.blocks[-1])
        # A model that handed over to a fallback was declined, and its calls with it.
        return cut | {block for block in self.blocks[: self._handover()] if block.kind == "tool_use"}

    def _handover(self) -> int:
        return max((at for at, block in enumerate(self.blocks) if block.kind == "fallback"), default=0)

    def _has_half_written_call(self) -> bool:
        """A block that the API has begun again under the same index does not count."""
        latest = {block.index: block for block in self.blocks[self._handover() :]}
        return any(block.kind in CALLS and block.part is None for block in latest.values())

    def _text(self) -> str:
        """Unfinished text counts only at the end. Elsewhere a later block has taken its place."""
        said = (block for block in self.blocks if block.part is not None or block is self.blocks[-1])
        return "".join(block.text("text") for block in said if block.kind == "text")
