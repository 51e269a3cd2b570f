"""A pure codec between provider-neutral transcripts and the Anthropic Messages API. It does no IO."""

from importlib import import_module
from typing import TYPE_CHECKING

from weft_codec._api.encoded import Encoded
from weft_codec._decoding.decoder import Decoder, decode, decode_message
from weft_codec._decoding.errors import ContextOverflowError, StatusError, StreamError, decode_error
from weft_codec._decoding.restorer import Restorer
from weft_codec._engine.bodies import lint
from weft_codec._engine.encode import encode
from weft_codec._errors import EncodeError, LoadError, OutputError, UnsupportedError, WeftError
from weft_codec._rejections.repair import repair
from weft_codec._rules.rule import Finding
from weft_codec._values.events import (
    CutCall,
    FinishReason,
    ModelEvent,
    ModelFinish,
    ModelReasoningDelta,
    ModelServerBlock,
    ModelTextDelta,
    ModelToolCall,
    ModelToolCallDelta,
    PartialReply,
    Usage,
)
from weft_codec._values.messages import Message, assistant, tool_results, user
from weft_codec._values.notes import Note
from weft_codec._values.options import Options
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
from weft_codec._values.profiles import ModelProfile
from weft_codec._values.request import ModelRequest, RequestParams, Thinking
from weft_codec._values.storage import dump_event, dump_messages, load_messages
from weft_codec._values.tools import ServerTool, Tool, ToolChoice

__all__ = [
    "ContextOverflowError",
    "CutCall",
    "Decoder",
    "EncodeError",
    "Encoded",
    "FilePart",
    "Finding",
    "FinishReason",
    "LoadError",
    "Message",
    "ModelEvent",
    "ModelFinish",
    "ModelProfile",
    "ModelReasoningDelta",
    "ModelRequest",
    "ModelServerBlock",
    "ModelTextDelta",
    "ModelToolCall",
    "ModelToolCallDelta",
    "Note",
    "OpaquePart",
    "Options",
    "OutputError",
    "Part",
    "PartialReply",
    "PrefixChange",
    "ReasoningPart",
    "RedactedReasoningPart",
    "RequestParams",
    "Restorer",
    "SearchResultPart",
    "ServerTool",
    "StatusError",
    "StreamError",
    "TextPart",
    "Thinking",
    "Tool",
    "ToolCallPart",
    "ToolChoice",
    "ToolResultPart",
    "UnsupportedError",
    "Usage",
    "WeftError",
    "assistant",
    "decode",
    "decode_error",
    "decode_message",
    "diff_prefix",
    "dump_event",
    "dump_messages",
    "encode",
    "encode_reply",
    "from_openai",
    "lint",
    "load_messages",
    "open_calls",
    "parse_request",
    "recover",
    "repair",
    "reply_events",
    "to_openai",
    "tool_results",
    "trim",
    "user",
    "without_refused",
]

# The tools load on first use, so that they stay off the production path.
_TOOLS = {
    "PrefixChange": "_toolkit.diff",
    "diff_prefix": "_toolkit.diff",
    "encode_reply": "_toolkit.replies",
    "from_openai": "_history.from_openai",
    "open_calls": "_history.loops",
    "parse_request": "_toolkit.parse",
    "recover": "_history.recover",
    "reply_events": "_toolkit.replies",
    "to_openai": "_history.to_openai",
    "trim": "_history.trim",
    "without_refused": "_history.loops",
}

if TYPE_CHECKING:
    from weft_codec._history.from_openai import from_openai
    from weft_codec._history.loops import open_calls, without_refused
    from weft_codec._history.recover import recover
    from weft_codec._history.to_openai import to_openai
    from weft_codec._history.trim import trim
    from weft_codec._toolkit.diff import PrefixChange, diff_prefix
    from weft_codec._toolkit.parse import parse_request
    from weft_codec._toolkit.replies import encode_reply, reply_events
else:

    def __getattr__(name: str) -> object:
        if name not in _TOOLS:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_TOOLS[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
