"""Chat Completions messages as a transcript. This only maps: repairs are left to `encode`."""

import json
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from typing import Any, NamedTuple, get_args

import attrs

from weft_codec._api.kinds import KNOWN_KINDS, is_server_result
from weft_codec._errors import LoadError
from weft_codec._history.parts import placeholder_for
from weft_codec._json import MAX_BODY_DEPTH, Object, as_object, as_text, freeze, kind_of, no_warnings, step, without
from weft_codec._values.fields import cache_of
from weft_codec._values.from_wire import from_block
from weft_codec._values.messages import Message
from weft_codec._values.notes import Note
from weft_codec._values.openai_files import INPUT_FILES, is_held_by_openai, read_file, read_image, read_input, text_at
from weft_codec._values.parts import (
    FilePart,
    Part,
    ReasoningPart,
    RedactedReasoningPart,
    ResultPart,
    TextPart,
    ToolCallPart,
    ToolResultPart,
)
from weft_codec._values.placeholders import author, is_content, missing
from weft_codec._values.storage import loading

_KEYS = {
    **dict.fromkeys(("system", "developer"), ()),
    "user": ("name",),
    "assistant": ("tool_calls", "function_call", "refusal", "thinking_blocks", "reasoning_content"),
    **dict.fromkeys(("tool", "function"), ("tool_call_id", "name", "is_error")),
}
"""For each role, what is carried beside the content."""
_CONTENT_KEYS = ("audio", "images", "refusal", "tool_calls", "function_call")
"""The keys of a message that need a placeholder where its role cannot carry them."""
_NOT_TAKEN = "Claude cannot take it"
_THOUGHTS = (ReasoningPart, RedactedReasoningPart)


class _Turn(NamedTuple):
    role: Any
    parts: list[Part]


def from_openai(messages: Iterable[object]) -> tuple[list[Message], tuple[Note, ...]]:
    """Chat Completions messages as a transcript, and a note for each thing that it could not carry.

    A message may be a dict or one of the `openai` package's objects. Raises LoadError, naming the place.
    """
    if isinstance(messages, (str, bytes)):
        raise LoadError("must be a list, not text; parse it with json.loads first", path="messages")
    if isinstance(messages, Mapping) or hasattr(messages, "model_dump") or not isinstance(messages, Iterable):
        raise LoadError(f"must be a list, not {type(messages).__name__}", path="messages")
    reader = _Reader()
    turns: list[_Turn] = []
    for path, item in _objects(list(messages), "messages"):
        with loading(path):
            role, parts = reader.message(item, path)
        if role == "tool" and turns and turns[-1].role == "tool":
            turns[-1].parts.extend(parts)
        else:
            turns.append(_Turn(role, parts))
    return [Message(role, parts) for role, parts in turns], tuple(reader.notes)


def _object(value: Any, path: str) -> Object:
    if hasattr(type(value), "model_dump"):
        value = value.model_dump(exclude_none=True, **no_warnings(value))
    if not isinstance(value, Mapping):
        raise LoadError(f"must be an object, not {type(value).__name__}", path=path)
    # The `openai` package types its lists as `Iterable`, which pydantic validates into iterators.
    return {key: list(item) if _is_sequence(item) else item for key, item in value.items()}


def _is_sequence(value: object) -> bool:
    is_other = isinstance(value, (str, bytes, Mapping, Set)) or hasattr(value, "model_dump")
    return isinstance(value, Iterable) and not is_other


def _objects(values: object, path: str) -> list[tuple[str, Object]]:
    if values is not None and not isinstance(values, (list, tuple)):
        raise LoadError(f"must be a list, not {type(values).__name__}", path=path)
    return [(f"{path}[{at}]", _object(value, f"{path}[{at}]")) for at, value in enumerate(values or ())]


class _Reader:
    def __init__(self) -> None:
        self.notes: list[Note] = []
        self._names: dict[str, str] = {}
        """The tool that each id called."""
        self._function_call = ""
        """The id that was made up for the last `function_call`, until it is answered."""

    def _lose(self, path: str, what: str) -> None:
        self.notes.append(Note("not-converted", path, what))

    def _lose_others(self, item: Object, path: str, *carried: str) -> None:
        for key in without(item, *carried, "index", "cache_control"):
            if item[key] not in (None, "", [], {}):
                self._lose(step(path, key), "left out: a transcript has no place for it")

    def message(self, item: Object, path: str) -> tuple[str, list[Part]]:
        if (role := as_text(item.get("role"))) not in _KEYS:
            raise LoadError(f"must be one of {', '.join(_KEYS)}", path=f"{path}.role")
        self._lose_others(item, path, "role", "content", *_KEYS[role])
        parts = self._content(item.get("content"), f"{path}.content")
        for key in _CONTENT_KEYS:
            if item.get(key) and key not in _KEYS[role]:
                _add_placeholder(parts, TextPart(missing({"type": key}, _NOT_TAKEN)))
        if role == "assistant":
            parts = self._reply(item, parts, path)
        elif role in ("tool", "function"):
            parts = [self._result(item, parts, path)]
        elif role == "user" and (name := text_at(item, "name", path, "")):
            after_results = max((at + 1 for at, p in enumerate(parts) if isinstance(p, ToolResultPart)), default=0)
            parts.insert(after_results, TextPart(author(name)))
        if parts and (cache := cache_of(item)) and not isinstance(parts[-1], _THOUGHTS):
            parts[-1] = attrs.evolve(parts[-1], cache=cache)
        return {"developer": "system", "function": "tool"}.get(role, role), parts

    def _reply(self, item: Object, said: list[Part], path: str) -> list[Part]:
        blocks = _objects(item.get("thinking_blocks"), f"{path}.thinking_blocks")
        inline_thoughts = {part for part in said if isinstance(part, _THOUGHTS)}
        thoughts = [part for at, block in blocks if (part := self._part(block, at)) and part not in inline_thoughts]
        reasoning = text_at(item, "reasoning_content", path, "")
        if reasoning and not any(isinstance(part, ReasoningPart) for part in (*thoughts, *said)):
            thoughts.append(ReasoningPart(reasoning))
        refusal = [TextPart(text)] if (text := text_at(item, "refusal", path, "")) else []
        calls = [self._call(call, at) for at, call in _objects(item.get("tool_calls"), f"{path}.tool_calls")]
        if item.get("function_call"):
            self._function_call = _made_up_id(path)
            calls.append(self._call({"id": self._function_call, "function_call": item["function_call"]}, path))
        inline = {part.id: part.name for part in said if isinstance(part, ToolCallPart)}
        self._names |= inline | {call.id: call.name for call in calls}
        return [*thoughts, *said, *refusal, *(call for call in calls if call.id not in inline)]

    def _call(self, call: Object, path: str) -> ToolCallPart:
        key = next((key for key in ("function_call", "custom") if call.get(key)), "function")
        function = _object(call.get(key), place := f"{path}.{key}")
        self._lose_others(call, path, "id", "type", key)
        given = {"input": function.get("input")} if key == "custom" else function.get("arguments")
        given = self._arguments(given, f"{place}.arguments")
        with loading(place):
            return ToolCallPart(
                text_at(call, "id", path, ""), text_at(function, "name", place), given, cache=cache_of(call)
            )

    def _arguments(self, given: object, path: str) -> object:
        with suppress(ValueError, RecursionError):
            given = json.loads(given.strip() or "{}") if isinstance(given, str) else given
        if given is None or isinstance(given, Mapping):
            return given or {}
        self._lose(path, "the arguments are no JSON object, and were put under 'value'")
        return {"value": given}

    def _result(self, item: Object, parts: list[Any], path: str) -> ToolResultPart:
        if item["role"] == "function":
            call_id, self._function_call = self._function_call or _made_up_id(path), ""
        else:
            call_id = text_at(item, "tool_call_id", path)
        said = (part for part in parts if not isinstance(part, _THOUGHTS))
        content = [
            part if isinstance(part, get_args(ResultPart)) else placeholder_for(part, _NOT_TAKEN) for part in said
        ]
        if content != parts:
            self._lose(f"{path}.content", "left out: a result cannot hold thinking, a call or another result")
        is_text = not isinstance(item.get("content"), (list, tuple)) and len(parts) == bool(item.get("content"))
        name = text_at(item, "name", path, self._names.get(call_id, ""))
        return ToolResultPart(
            call_id, as_text(item.get("content")) if is_text else content, item.get("is_error") is True, name=name
        )

    def _content(self, content: object, path: str) -> list[Part]:
        if content is None or isinstance(content, str):
            return [TextPart(content)] if content else []
        if not isinstance(content, (list, tuple)):
            raise LoadError(f"must be a string, a list or null, not {type(content).__name__}", path=path)
        blocks = [{"type": "text", "text": item} if isinstance(item, str) else item for item in content]
        parts: list[Part] = []
        for at, block in _objects(blocks, path):
            if part := self._part(block, at):
                parts.append(part)
            elif is_content(kind_of(block)):
                _add_placeholder(parts, TextPart(missing({"type": block["type"]}, _NOT_TAKEN), cache=cache_of(block)))
        return parts

    def _part(self, block: Object, path: str) -> Part | None:
        kind = kind_of(block) or text_at(block, "type", path)
        if kind in ("text", "input_text", "output_text", "refusal") and not block.get("citations"):
            key = "refusal" if kind == "refusal" else "text"
            self._lose_others(block, path, "type", key)
            return TextPart(text_at(block, key, path), cache=cache_of(block))
        if kind in ("image_url", "file"):
            self._lose_others(block, path, "type", kind)
            read = self._image if kind == "image_url" else self._file
            return attrs.evolve(read(block.get(kind), f"{path}.{kind}"), cache=cache_of(block))
        if kind in INPUT_FILES:
            carried = ("type", "image_url", "file_data", "file_id", "file_url", "filename")
            self._lose_others(without(block, "detail") if block.get("detail") == "auto" else block, path, *carried)
            return attrs.evolve(self._checked(read_input(block, path), path), cache=cache_of(block))
        if kind == "reasoning" and "reasoning" in block:  # LangChain's standard form of thinking.
            return ReasoningPart(
                text_at(block, kind, path, ""), as_text(as_object(block.get("extras")).get("signature"))
            )
        if kind in KNOWN_KINDS or is_server_result(kind):
            if block.get("partial_json") and not block.get("input"):  # As LangChain leaves a streamed call.
                block = {**block, "input": self._arguments(block["partial_json"], f"{path}.partial_json")}
            with loading(path):
                plain = freeze(without(block, "index", "partial_json"), "block", MAX_BODY_DEPTH).thaw()
            return from_block(plain, path)
        self._lose(path, f"left out: Claude takes no part of type {kind[:80]!r}")
        return None

    def _image(self, given: object, path: str) -> FilePart:
        image = {"url": given} if isinstance(given, str) else _object(given, path)
        if image.get("detail") == "auto":
            del image["detail"]
        self._lose_others(image, path, "url", "format")
        return read_image(image, path)

    def _file(self, given: object, path: str) -> FilePart:
        return self._checked(read_file(_object(given, path), path), path)

    def _checked(self, part: FilePart, path: str) -> FilePart:
        if is_held_by_openai(part):
            self._lose(f"{path}.file_id", "only the id was carried; upload the file to Anthropic, or give its data")
        return part


def _add_placeholder(parts: list[Part], placeholder: TextPart) -> None:
    """The API can reject a reply in which text follows a call."""
    parts.insert(next((at for at, part in enumerate(parts) if isinstance(part, ToolCallPart)), len(parts)), placeholder)


def _made_up_id(path: str) -> str:
    return "function_call_" + "".join(filter(str.isdigit, path))
