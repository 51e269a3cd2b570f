"""One content block, from its start through its deltas to the part that it becomes."""

from collections import defaultdict
from collections.abc import Mapping
from types import MappingProxyType

from weft_codec._api.kinds import THINKING
from weft_codec._api.names import Alias
from weft_codec._json import MAX_DEPTH, Object, as_list, as_text, freeze, freeze_parsed, join_surrogates, kind_of, parse
from weft_codec._values.events import CutCall, ModelEvent, ModelReasoningDelta, ModelTextDelta, ModelToolCallDelta
from weft_codec._values.from_wire import from_block
from weft_codec._values.parts import OpaquePart, Part, ToolCallPart

TYPED = THINKING | {"text", "tool_use"}
"""The kinds of block that have a part of their own. Any other is the server's."""

FRAGMENTS = MappingProxyType(
    {
        "text_delta": ("text", "text"),
        "thinking_delta": ("thinking", "thinking"),
        "signature_delta": ("signature", "thinking"),
        "input_json_delta": ("partial_json", "tool_use"),
    }
)
"""For each delta that carries a piece of a string: its key, and the one typed block that it may extend."""

_new, _set = object.__new__, object.__setattr__


class MalformedError(ValueError):
    """The stream breaks the protocol. The decoder turns this into a StreamError."""


class ReplyBlock:
    """Once it has ended, a block has a `part`, or it is cut and has none."""

    def __init__(self, index: int, start: Object, aliases: Mapping[str, Alias]) -> None:
        self.index = index
        self.kind = kind_of(start)
        self.id, self.name = as_text(start.get("id")), as_text(start.get("name"))
        self.part: Part | None = None
        self.ended = self.skipped_delta = False
        self._start = start
        self._pieces: defaultdict[str, list[str]] = defaultdict(list)
        self._citations: list[Object] = []
        self._alias = aliases.get(self.name) if self.kind == "tool_use" else None
        if not self.kind:
            raise MalformedError(f"block {index} has no type")
        if self.kind == "tool_use" and not (self.id and self.name):
            raise MalformedError(f"the tool call in block {index} has no id or no name")
        if self._alias:
            self.name = self._alias.name

    def opening_events(self) -> list[ModelEvent]:
        """Live events for what came whole with the start."""
        text, signature = as_text(self._start.get(self.kind)), as_text(self._start.get("signature"))
        if self.kind == "tool_use":
            return [ModelToolCallDelta(self.index, self.id, self.name, self._raw_input())]
        if self.kind == "text" and text:
            return [ModelTextDelta(text, index=self.index)]
        if self.kind == "thinking" and (text or signature):
            return [ModelReasoningDelta(text, signature, index=self.index)]
        return []

    def extend(self, key: str, owner: str, piece: str) -> list[ModelEvent]:
        """Add a piece of the string at `key`."""
        if self.kind != owner and self.kind in TYPED:
            raise MalformedError(f"block {self.index} is a {self.kind} block, and got a delta for a {owner} block")
        if not piece:
            return []
        self._pieces[key].append(piece)
        if self.kind != owner:
            return []
        if key == "text":
            return [_text_delta(piece, self.index)]
        if key == "partial_json":
            return [_call_delta(self.index, self.id, self.name, piece)]
        text, signature = (piece, "") if key == "thinking" else ("", piece)
        return [ModelReasoningDelta(text, signature, index=self.index)]

    def cite(self, citation: Object) -> None:
        self._citations.append(citation)

    def compact(self, delta: Object) -> None:
        for key, value in delta.items():
            if key == "content" and isinstance(value, str):
                self._pieces[key].append(value)
            elif key != "type":
                self._start[key] = value

    def _joined(self, key: str) -> str:
        # A proxy that counts in UTF-16 can cut a pair in two.
        return join_surrogates("".join(self._pieces.get(key, ())), "surrogatepass")

    def text(self, key: str) -> str:
        """The string at `key` so far."""
        return as_text(self._start.get(key)) + self._joined(key)

    def _raw_input(self) -> str:
        whole = self._start.get("input")
        if "partial_json" in self._pieces or whole in (None, {}):
            return self._joined("partial_json")
        return whole if isinstance(whole, str) else freeze(whole, f"block {self.index}.input").text

    @property
    def fragments(self) -> list[str]:
        """The fragments of a call's arguments. The list grows as they come."""
        return self._pieces.get("partial_json", [])

    def own_args(self, args: Object) -> Object:
        return self._alias.own_args(args) if self._alias else args

    def cut_call(self) -> CutCall:
        return CutCall(self.id, self.name, "" if self.is_empty_call() else self._raw_input())

    def is_empty_call(self) -> bool:
        return isinstance(self.part, ToolCallPart) and not self.part.args

    def _input(self, stopped: bool) -> Object | None:
        """None if the arguments are not whole."""
        raw = self._raw_input()
        if raw.strip():
            return _arguments(raw)
        # No fragment means no arguments, unless they were still to come, or came in a delta that we cannot read.
        return {} if stopped and not self.skipped_delta else None

    def end(self, *, stopped: bool) -> None:
        """`stopped` is false for a block that the reply's end closed."""
        self.part = self._part(stopped)
        self.ended = True

    def _part(self, stopped: bool) -> Part | None:
        block = dict(self._start)
        for key in self._pieces:
            if key != "partial_json":
                block[key] = self._joined(key) if key == "signature" else self.text(key)
        if self.kind == "text":
            block.setdefault("text", "")
        if self._citations:
            block["citations"] = as_list(block.get("citations")) + self._citations
        if self.kind == "tool_use" or "partial_json" in self._pieces:
            block["input"] = self._input(stopped)
            if block["input"] is None:
                return None
        if self.kind == "tool_use":
            args = self.own_args(block["input"])
            block |= {"name": self.name, "input": freeze_parsed(args, f"block {self.index}.input")}
        return from_block(block, f"block {self.index}") if self.kind in TYPED else OpaquePart(block)


# A reply has thousands of deltas, whose fields the decoder has checked already. These two skip the validators.
def _text_delta(text: str, index: int) -> ModelTextDelta:
    delta = _new(ModelTextDelta)
    _set(delta, "text", text)
    _set(delta, "index", index)
    return delta


def _call_delta(index: int, call_id: str, name: str, args: str) -> ModelToolCallDelta:
    delta = _new(ModelToolCallDelta)
    _set(delta, "index", index)
    _set(delta, "id", call_id)
    _set(delta, "name", name)
    _set(delta, "args", args)
    return delta


def _arguments(raw: str) -> Object | None:
    try:
        value = parse(raw)
    except ValueError:
        return None
    except RecursionError:
        raise MalformedError(f"a call's arguments nest deeper than the limit of {MAX_DEPTH} levels") from None
    return value if isinstance(value, dict) else None
