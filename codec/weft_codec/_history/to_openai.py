"""A transcript as Chat Completions messages."""

import base64
from collections.abc import Iterable, Sequence

from weft_codec._api.kinds import PDF
from weft_codec._api.to_wire import to_block
from weft_codec._history.parts import document_text, kind_of_part, placeholder_for
from weft_codec._json import Object, as_text
from weft_codec._values.fields import tuple_of
from weft_codec._values.media import essence, sniffed_type
from weft_codec._values.messages import Message
from weft_codec._values.notes import Note
from weft_codec._values.openai_files import UNNAMED_PDF
from weft_codec._values.parts import (
    FilePart,
    OpaquePart,
    Part,
    ReasoningPart,
    RedactedReasoningPart,
    SearchResultPart,
    TextPart,
    ToolCallPart,
    ToolResultPart,
)
from weft_codec._values.placeholders import FAILED, is_content, missing_output

_NO_PLACE = "left out: the OpenAI format has no place for it here"
_WHY = "the format of this history cannot hold it"


def to_openai(messages: Iterable[Message]) -> tuple[list[Object], tuple[Note, ...]]:
    """A transcript as Chat Completions messages, and a note for each thing that they could not carry.

    Thinking goes into `thinking_blocks` and `reasoning_content`, as litellm has it.
    """
    writer = _Writer()
    for at, message in enumerate(tuple_of(messages, "messages", Message)):
        writer.add(message, f"messages[{at}]")
    writer.release_files()
    return writer.messages, tuple(writer.notes)


def _placed(parts: Sequence[Part], path: str) -> list[tuple[str, Part]]:
    return [(f"{path}.content[{at}]", part) for at, part in enumerate(parts)]


def _content(parts: list[Object]) -> str | list[Object]:
    return parts[0]["text"] if len(parts) == 1 and parts[0].get("text") else parts or ""


class _Writer:
    def __init__(self) -> None:
        self.messages: list[Object] = []
        self.notes: list[Note] = []
        self._files: list[Object] = []
        """The files and placeholders of the last results. Nothing may stand between one reply's results."""

    def _lose(self, path: str, what: str = _NO_PLACE) -> None:
        self.notes.append(Note("not-converted", path, what))

    def _lose_fields(self, value: object, path: str, *names: str) -> None:
        for name in (*names, "cache", "extra"):
            if getattr(value, name, None):
                self._lose(f"{path}.{name}")

    def add(self, message: Message, path: str) -> None:
        self._lose_fields(message, path, "paused")
        parts, count = _placed(message.content, path), len(self.messages)
        if message.role == "assistant":
            self.release_files()
            self.messages.append(self._reply(parts, path))
            return
        said: list[Object] = []
        for at, part in parts:
            if isinstance(part, ToolResultPart) and message.role != "system":
                self.messages.append(self._result(part, at))
            elif message.role == "user" and isinstance(part, FilePart):
                said += self._file(part, at)
            elif message.role == "tool":
                self._lose(at, "left out: a tool's output must be inside a result")
                self._files.append({"type": "text", "text": missing_output("tool output", "it stood in no result")})
            else:
                said += self._text(part, at)
        if said or (len(self.messages) == count and not (message.role == "tool" and parts)):
            self.release_files()
            self.messages.append({"role": "system" if message.role == "system" else "user", "content": _content(said)})

    def release_files(self) -> None:
        if self._files:
            self.messages.append({"role": "user", "content": self._files})
            self._files = []

    def _reply(self, parts: list[tuple[str, Part]], path: str) -> Object:
        thoughts: list[Object] = []
        said: list[Object] = []
        calls: list[Object] = []
        is_reordered = False
        for at, part in parts:
            if isinstance(part, (ReasoningPart, RedactedReasoningPart)):
                is_reordered |= bool(said or calls)
                thoughts.append(to_block(part))
            elif isinstance(part, ToolCallPart):
                self._lose_fields(part, at, "signature")
                function = {"name": part.name, "arguments": part._args.text}
                calls.append({"id": part.id, "type": "function", "function": function})
            else:
                is_reordered |= bool(calls)
                end = "" if isinstance(part, TextPart) else "\n"
                said += [{"text": item["text"] + end} for item in self._text(part, at)]
        if is_reordered:
            self._lose(path, "the order of its parts was lost: thinking comes first, then text, then calls")
        reasoning = "".join(thought.get("thinking", "") for thought in thoughts)
        more = {"tool_calls": calls, "thinking_blocks": thoughts, "reasoning_content": reasoning}
        content = "".join(part["text"] for part in said) or (None if calls else "")
        return {"role": "assistant", "content": content, **{key: value for key, value in more.items() if value}}

    def _result(self, result: ToolResultPart, path: str) -> Object:
        self._lose_fields(result, path, "is_error")
        if isinstance(result.content, str):
            text = f"{FAILED}\n{result.content}" if result.is_error else result.content
            return {"role": "tool", "tool_call_id": result.call_id, "content": text}
        said: list[Object] = [{"type": "text", "text": FAILED}] if result.is_error else []
        for at, part in _placed(result.content, path):
            written = self._file(part, at) if isinstance(part, FilePart) else self._text(part, at)
            for item in written:
                if item["type"] == "text":
                    said.append(item)
                else:
                    self._lose(at, "moved to a user message after the results, since a tool message holds only text")
                    self._files.append(item)
        return {"role": "tool", "tool_call_id": result.call_id, "content": said or ""}

    def _text(self, part: Part, path: str) -> list[Object]:
        if isinstance(part, TextPart):
            self._lose_fields(part, path, "citations")
            return [{"type": "text", "text": part.text}]
        if isinstance(part, SearchResultPart):
            self._lose(path, "a search result became plain text")
            return [{"type": "text", "text": "\n".join([part.title, part.source, *(p.text for p in part.content)])}]
        if isinstance(part, OpaquePart) and kind_of_part(part) == "compaction":
            self._lose(path, "a compaction became plain text")
            return [{"type": "text", "text": summary}] if (summary := as_text(part.block.get("content"))) else []
        return self._placeholder(part, path)

    def _placeholder(self, part: Part, path: str) -> list[Object]:
        self._lose(path)
        if isinstance(part, (ReasoningPart, RedactedReasoningPart)) or not is_content(kind_of_part(part)):
            return []
        return [{"type": "text", "text": placeholder_for(part, _WHY).text}]

    def _file(self, part: FilePart, path: str) -> list[Object]:
        """OpenAI takes images and PDFs as files, and no other kind."""
        if (text := document_text(part)) is not None:
            self._lose(path, "a text document became plain text")
            return [{"type": "text", "text": text}]
        media_type, url = essence(part.media_type), part.url
        if part.data is not None:
            if not media_type.startswith("image/"):
                media_type = sniffed_type(part.data) or media_type
            url = f"data:{media_type};base64,{base64.b64encode(part.data).decode()}"
        if url and media_type.startswith("image/"):
            self._lose_fields(part, path, "title", "context", "citations")
            return [{"type": "image_url", "image_url": {"url": url}}]
        if media_type != PDF or part.url:
            return self._placeholder(part, path)
        self._lose_fields(part, path, "context", "citations")
        if part.file_id:
            file = {"file_id": part.file_id, "filename": part.title} if part.title else {"file_id": part.file_id}
        else:
            file = {"file_data": as_text(url), "filename": part.title or UNNAMED_PDF}
        return [{"type": "file", "file": file}]
