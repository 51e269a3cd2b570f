"""Each contender takes a URL and a model's name, and gives three functions: prepare, call, and call in async code.

`prepare` turns a request into what a real program would hold already, in the library's own types. It is not timed.
"""

import json
from itertools import cycle

import anthropic
import httpx2

from tests.benchmarks.workloads import SENTENCE
from weft_anthropic import AsyncModel, Model, Repair
from weft_codec import ModelRequest, Options, ToolResultPart, dump_messages, encode, load_messages

KEY = "fake-key"


def _iterating(open_sync, open_async):
    def call(item):
        with open_sync(item) as stream:
            for _ in stream:
                pass

    async def acall(item):
        async with await open_async(item) as stream:
            async for _ in stream:
                pass

    return call, acall


def _keywords(name):
    last = [None]

    def prepare(request):
        last[0] = encode(request, Options(name), previous=last[0])
        return {**last[0].sdk_kwargs(), "stream": True}

    return prepare


def bare_sdk(url, name, **keywords):
    kinds = anthropic.Anthropic, anthropic.AsyncAnthropic
    return _bare(name, *(kind(api_key=KEY, base_url=url, **keywords) for kind in kinds))


def _bare(name, client, aclient):
    return _keywords(name), *_iterating(lambda k: client.messages.create(**k), lambda k: aclient.messages.create(**k))


class Watching(anthropic.Middleware):
    def handle(self, request, call_next):
        return call_next(request)

    async def handle_async(self, request, call_next):
        return await call_next(request)


def ours(url, name, timeout=600, *, is_watched=False):
    model, amodel = (kind(name, api_key=KEY, base_url=url) for kind in (Model, AsyncModel))
    if is_watched:
        keywords = {"api_key": KEY, "base_url": url, "middleware": [Watching()]}
        model = Model(name, client=anthropic.Anthropic(**keywords))
        amodel = AsyncModel(name, client=anthropic.AsyncAnthropic(**keywords))
    return _ours(model, amodel, timeout)


def _ours(model, amodel, timeout):
    async def open_async(request):
        return amodel.stream(request, timeout=timeout)

    return lambda request: request, *_iterating(lambda request: model.stream(request, timeout=timeout), open_async)


def _vertex_clients(url):
    keywords = {"access_token": "fake-token", "project_id": "p", "region": "us-east5", "base_url": url}
    return anthropic.AnthropicVertex(**keywords), anthropic.AsyncAnthropicVertex(**keywords)


def bare_vertex(url, name):
    return _bare(name, *_vertex_clients(url))


def ours_on_vertex(url, name):
    client, aclient = _vertex_clients(url)
    return _ours(Model(name, client=client), AsyncModel(name, client=aclient), 600)


def bare_service(url, name):
    """A web service's turn: it parses the stored history, sends it, adds the reply and serialises it."""
    keywords_for, client = _keywords(name), anthropic.Anthropic(api_key=KEY, base_url=url)

    def prepare(request):
        keywords = keywords_for(request)
        return json.dumps(keywords.pop("messages")), keywords

    def call(item):
        stored, keywords = item
        messages = json.loads(stored)
        with client.messages.create(messages=messages, **keywords) as stream:
            text = "".join(event.delta.text for event in stream if event.type == "content_block_delta")
        json.dumps([*messages, {"role": "assistant", "content": text}])

    return prepare, call, None


def our_service(url, name):
    model = Model(name, api_key=KEY, base_url=url)

    def call(item):
        stored, tools = item
        messages = load_messages(json.loads(stored))
        finish = model.generate(ModelRequest(messages, tools=tools), timeout=600)
        json.dumps(dump_messages([*messages, finish.message]))

    return lambda request: (json.dumps(dump_messages(request.messages)), request.tools), call, None


def floor(url, name):
    client, aclient = httpx2.Client(), httpx2.AsyncClient()

    def call(body):
        with client.stream("POST", f"{url}/v1/messages", json=body) as response:
            for line in response.iter_lines():
                if line.startswith("data:"):
                    json.loads(line[5:])

    async def acall(body):
        async with aclient.stream("POST", f"{url}/v1/messages", json=body) as response:
            async for line in response.aiter_lines():
                if line.startswith("data:"):
                    json.loads(line[5:])

    return _keywords(name), call, acall


def _turns(request):
    """Each message as its role, its text, and its call or result if it has one."""
    for message in request.messages:
        last = message.content[-1]
        yield message.role, message.text, last if hasattr(last, "args") or isinstance(last, ToolResultPart) else None


def pydantic_ai(url, name):
    from pydantic_ai import messages as m
    from pydantic_ai.models import ModelRequestParameters
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider
    from pydantic_ai.tools import ToolDefinition

    model = AnthropicModel(name, provider=AnthropicProvider(api_key=KEY, base_url=url))

    def prepare(request):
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
        return history, None, ModelRequestParameters(function_tools=tools)

    async def acall(arguments):
        async with model.request_stream(*arguments) as stream:
            async for _ in stream:
                pass
            stream.get()

    return prepare, None, acall


def langchain(url, name):
    from langchain_anthropic import ChatAnthropic
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

    model = ChatAnthropic(model=name, api_key=KEY, base_url=url, streaming=True)

    def prepare(request):
        history = []
        for role, text, part in _turns(request):
            if role == "assistant":
                calls = [{"id": part.id, "name": part.name, "args": part.args}] if part else []
                history.append(AIMessage(text, tool_calls=calls))
            else:
                history.append(ToolMessage(part.content, tool_call_id=part.call_id) if part else HumanMessage(text))
        tools = [{"name": t.name, "description": t.description, "input_schema": t.input_schema} for t in request.tools]
        return model.bind_tools(tools) if tools else model, history

    return prepare, lambda item: item[0].invoke(item[1]), lambda item: item[0].ainvoke(item[1])


def after_other_conversations(name):
    """A `Repair` that has met the bad files and the bad thinking of 200 other conversations."""

    def respond(request):
        for kind, words in ((b'"image"', "messages.2.content.0.image: Bad."), (b'"signature"', "thinking.signature")):
            if kind in request.content:
                return httpx2.Response(400, json={"error": {"type": "invalid_request_error", "message": words}})
        return httpx2.Response(200, json={})

    repair, transport = Repair(), httpx2.MockTransport(respond)
    client = anthropic.Anthropic(api_key=KEY, http_client=httpx2.Client(transport=transport), middleware=[repair])
    for number in range(200):
        image = {"type": "image", "source": {"type": "url", "url": f"https://example.com/{number}.png"}}
        thought = {"type": "thinking", "thinking": "", "signature": f"other {number}"}
        contents = [SENTENCE, SENTENCE, [image], [thought, {"type": "text", "text": SENTENCE}], SENTENCE]
        messages = [{"role": role, "content": c} for role, c in zip(cycle(["user", "assistant"]), contents)]
        client.messages.create(model=name, max_tokens=9, messages=messages)
    return repair


def repaired(url, name):
    """Each request has a blank text, which the server rejects. So each call takes two sends."""
    prepare, call, acall = bare_sdk(url, name, middleware=[Repair()], default_headers={"x-rejects-blanks": "1"})

    def damaged(request):
        keywords = prepare(request)
        first, *rest = keywords["messages"]
        return {
            **keywords,
            "messages": [{**first, "content": [{"type": "text", "text": ""}, *first["content"]]}, *rest],
        }

    return damaged, call, acall


CONTENDERS = {
    "SDK": bare_sdk,
    "ours": ours,
    "ours, watched": lambda url, name: ours(url, name, is_watched=True),
    "SDK with Repair": lambda url, name: bare_sdk(url, name, middleware=[Repair()]),
    "Repair, after others": lambda url, name: bare_sdk(url, name, middleware=[after_other_conversations(name)]),
    "Repair, repaired": repaired,
    "HTTP and json.loads": floor,
}
ON_VERTEX = {"SDK": bare_vertex, "ours": ours_on_vertex}
AS_A_SERVICE = {"SDK": bare_service, "ours": our_service}
BOTH_WATCHED = {
    "SDK": lambda url, name: bare_sdk(url, name, middleware=[Watching()]),
    "ours, watched": CONTENDERS["ours, watched"],
}
FRAMEWORKS = {"pydantic-ai": pydantic_ai, "langchain-anthropic": langchain}
"""They are given no thinking or images, so they sit out the work that has those."""
