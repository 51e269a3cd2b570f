"""A two-step conversation with an echo tool, shown as it streams."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator

import anthropic

from weft_anthropic import Model, RequestsDeniedError
from weft_anthropic._cli.terminal import say, warn, write
from weft_anthropic._sdk import http
from weft_anthropic.testing import FakeAPI
from weft_codec import (
    Message,
    ModelEvent,
    ModelFinish,
    ModelReasoningDelta,
    ModelRequest,
    ModelTextDelta,
    ModelToolCallDelta,
    ReasoningPart,
    Thinking,
    Tool,
    ToolCallPart,
    ToolResultPart,
    Usage,
    WeftError,
    assistant,
    tool_results,
    user,
)

_ECHO = Tool("echo", "Echo a message.", {"type": "object", "properties": {"message": {"type": "string"}}})
_THINKING = Thinking(level="medium", display="summarized")


def demo_command(args: Namespace) -> int:
    try:
        if args.live:
            with Model(args.model, thinking=_THINKING) as model:
                return _converse(model)
        # A proxy named in the environment must not get loopback traffic.
        with FakeAPI(_script).serve() as url, http.Client(trust_env=False) as pool:
            say(f"Talking through the real SDK to a scripted API on loopback, at {url}. No model is called.")
            client = anthropic.Anthropic(api_key="fake-key", base_url=url, http_client=pool)
            return _converse(Model(args.model, client=client, thinking=_THINKING))
    except (WeftError, anthropic.AnthropicError, http.InvalidURL) as error:
        warn(f"weft-anthropic: {error}")
        return 2 if type(error) in (WeftError, RequestsDeniedError, http.InvalidURL) else 1


def _script(request: ModelRequest) -> Message:
    last = request.messages[-1]
    if isinstance(result := last.content[0], ToolResultPart):
        return assistant(f"The tool answered: {Message('tool', result.content).text}")
    call = ToolCallPart("toolu_demo", _ECHO.name, {"message": last.text.removeprefix("Echo: ")})
    return assistant(ReasoningPart("The user wants an echo, and there is a tool for that.", "scripted-signature"), call)


def _converse(model: Model) -> int:
    messages, usage = [user("Echo: hello")], Usage()
    say(f"user: {messages[0].text}")
    for _ in range(10):
        finish = _stream(model, ModelRequest(messages, tools=[_ECHO]))
        messages.append(finish.message)
        usage += finish.usage
        results = [call.result(str(call.args.get("message", ""))) for call in finish.tool_calls]
        for call, result in zip(finish.tool_calls, results, strict=True):
            say(f"call: {call.name}({json.dumps(call.args, ensure_ascii=False)})")
            say(f"result: {result.content}")
        if results:
            messages.append(tool_results(*results))
        elif finish.reason != "paused":
            break
    say(f"usage: {usage.input_tokens} input tokens, {usage.output_tokens} output tokens; stop reason {finish.raw}")
    return int(finish.reason != "stop")


def _stream(model: Model, request: ModelRequest) -> ModelFinish:
    shown = None
    try:
        with model.stream(request) as stream:
            for title, text in _pieces(stream):
                if title != shown:
                    write(f"\n{title}: " if shown else f"{title}: ", sys.stdout)
                    shown = title
                write(text, sys.stdout)
    finally:
        if shown:
            say("")
    return stream.finish


def _pieces(events: Iterable[ModelEvent]) -> Iterator[tuple[str, str]]:
    for event in events:
        if isinstance(event, ModelReasoningDelta):
            yield "thinking", event.text
        elif isinstance(event, ModelToolCallDelta):
            yield f"argument fragments for {event.name}", event.args and f"[{event.args}]"
        elif isinstance(event, ModelTextDelta):
            yield "answer", event.text
