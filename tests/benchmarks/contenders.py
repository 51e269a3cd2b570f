"""Each contender takes a URL and a request, and gives a sync and an async function that make one whole call.

What a real program would keep between calls (its client, and its history in the library's own types) is built first.
"""

import json
from importlib.util import find_spec

import anthropic
import httpx2

from tests.benchmarks.workloads import MODEL
from weft_anthropic import AsyncModel, Model
from weft_codec import Options, ToolResultPart, encode

KEY = "fake-key"


def _iterating(open_sync, open_async):
    def call():
        with open_sync() as stream:
            for _ in stream:
                pass

    async def acall():
        async with await open_async() as stream:
            async for _ in stream:
                pass

    return call, acall


def bare_sdk(url, request):
    keywords = {**encode(request, Options(MODEL)).sdk_kwargs(), "stream": True}
    client, aclient = (kind(api_key=KEY, base_url=url) for kind in (anthropic.Anthropic, anthropic.AsyncAnthropic))
    return _iterating(lambda: client.messages.create(**keywords), lambda: aclient.messages.create(**keywords))


def ours(url, request, timeout=None):
    model, amodel = (kind(MODEL, api_key=KEY, base_url=url) for kind in (Model, AsyncModel))

    async def open_async():
        return amodel.stream(request, timeout=timeout)

    return _iterating(lambda: model.stream(request, timeout=timeout), open_async)


def floor(url, request):
    body = {**encode(request, Options(MODEL)).body, "stream": True}
    client, aclient = httpx2.Client(), httpx2.AsyncClient()

    def call():
        with client.stream("POST", f"{url}/v1/messages", json=body) as response:
            for line in response.iter_lines():
                if line.startswith("data:"):
                    json.loads(line[5:])

    async def acall():
        async with aclient.stream("POST", f"{url}/v1/messages", json=body) as response:
            async for line in response.aiter_lines():
                if line.startswith("data:"):
                    json.loads(line[5:])

    return call, acall


def _turns(request):
    """Each message as its role, its text, and its call or result if it has one."""
    for message in request.messages:
        last = message.content[-1]
        yield message.role, message.text, last if hasattr(last, "args") or isinstance(last, ToolResultPart) else None


def pydantic_ai(url, request):
    from pydantic_ai import messages as m
    from pydantic_ai.models import ModelRequestParameters
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider
    from pydantic_ai.tools import ToolDefinition

    history = []
    for role, text, part in _turns(request):
        if role == "assistant":
            calls = [m.ToolCallPart(part.name, part.args, part.id)] if part else []
            history.append(m.ModelResponse([m.TextPart(text), *calls]))
        else:
            said = m.ToolReturnPart(part.name, part.content, part.call_id) if part else m.UserPromptPart(text)
            history.append(m.ModelRequest([said]))
    tools = [
        ToolDefinition(name=t.name, description=t.description, parameters_json_schema=t.input_schema)
        for t in request.tools
    ]
    model = AnthropicModel(MODEL, provider=AnthropicProvider(api_key=KEY, base_url=url))

    async def acall():
        async with model.request_stream(history, None, ModelRequestParameters(function_tools=tools)) as stream:
            async for _ in stream:
                pass
            stream.get()

    return None, acall


def langchain(url, request):
    from langchain_anthropic import ChatAnthropic
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

    history = []
    for role, text, part in _turns(request):
        if role == "assistant":
            history.append(
                AIMessage(text, tool_calls=[{"id": part.id, "name": part.name, "args": part.args}] if part else [])
            )
        else:
            history.append(ToolMessage(part.content, tool_call_id=part.call_id) if part else HumanMessage(text))
    tools = [{"name": t.name, "description": t.description, "input_schema": t.input_schema} for t in request.tools]
    model = ChatAnthropic(model=MODEL, api_key=KEY, base_url=url, streaming=True)
    model = model.bind_tools(tools) if tools else model
    return lambda: model.invoke(history), lambda: model.ainvoke(history)


CONTENDERS = {
    "SDK": bare_sdk,
    "ours": ours,
    "ours, with a timeout": lambda url, request: ours(url, request, timeout=600),
    "HTTP and json.loads": floor,
    **({"pydantic-ai": pydantic_ai} if find_spec("pydantic_ai") else {}),
    **({"langchain-anthropic": langchain} if find_spec("langchain_anthropic") else {}),
}
