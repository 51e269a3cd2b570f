"""Plays a script through one `Model` and the real SDK, and records the bytes of each request."""

import json
from functools import cache
from itertools import groupby

import anthropic
import httpx2
from hypothesis import strategies as st

from weft_anthropic import Model
from weft_anthropic.testing._wire import frame
from weft_codec import ModelRequest, Tool, dump_messages, load_messages, tool_results, user

BINDS_THINKING, OLDER = "claude-opus-5-5", "claude-haiku-4-5"
TOOLS = [Tool("first"), Tool("look", "Look.", {"type": "object"})]
WAYS = ("plain", "watched", "vertex", "bedrock")
ways, models = st.sampled_from(WAYS), st.sampled_from([BINDS_THINKING, OLDER])


class Watching(anthropic.Middleware):
    def handle(self, request, call_next):
        return call_next(request)


class Api:
    """It takes whatever comes, and streams `reply`."""

    def __init__(self, way):
        self.reply, self.received, self._way = [], b"", way
        keywords = {"base_url": "http://127.0.0.1", "http_client": httpx2.Client(transport=httpx2.MockTransport(self))}
        if way == "vertex":
            self.client = anthropic.AnthropicVertex(project_id="p", region="global", access_token="fake", **keywords)
        elif way == "bedrock":
            self.client = anthropic.AnthropicBedrock(aws_region="us-east-1", api_key="fake", **keywords)
        else:
            middleware = [Watching()] if way == "watched" else []
            self.client = anthropic.Anthropic(api_key="fake", middleware=middleware, **keywords)

    def __call__(self, request):
        self.received = request.read()
        has_calls = any(block["type"] == "tool_use" for block in self.reply)
        events = [{"type": "message_start", "message": {"id": "msg_1", "role": "assistant", "content": []}}]
        for index, block in enumerate(self.reply):
            events.append({"type": "content_block_start", "index": index, "content_block": block})
            events.append({"type": "content_block_stop", "index": index})
        events.append({"type": "message_delta", "delta": {"stop_reason": "tool_use" if has_calls else "end_turn"}})
        framing, media_type = "sse", "text/event-stream"
        if self._way == "bedrock":
            framing, media_type = "bedrock", "application/vnd.amazon.eventstream"
        frames = (frame(event, framing) for event in (*events, {"type": "message_stop"}))
        return httpx2.Response(200, content=frames, headers={"content-type": media_type})


api_for = cache(Api)


def play(script, way, name, request=lambda number: {}, edit=None, **options):
    """The body of each request: one before each turn's reply, and one at the end.

    `request` gives each request's keywords. Before the request with the number `edit`, the user rewrites the opening.
    """
    api, bodies, late = api_for(way), [], []
    model, messages = Model(name, client=api.client, **options), [user(*script.opening)]
    for number, turn in enumerate([*script.turns, None]):
        api.reply = turn.reply if turn else []
        if number == edit:
            messages[0] = user("Rewritten.")
        finish = model.generate(ModelRequest(messages, **{"system": "Be brief.", "tools": TOOLS, **request(number)}))
        bodies.append(json.loads(api.received.decode("utf-8")))
        if turn is None:
            break
        results = {"now": late, "late": [], "never": []}
        for part, call in zip(finish.tool_calls, turn.calls, strict=True):
            results[call.arrives].append(part.result(call.output or "", call.is_error))
        messages.append(finish.message)
        if results["now"]:
            messages.append(tool_results(*results["now"]))
        if turn.said is not None:
            messages.append(user(*turn.said))
        if turn.is_reloaded:
            messages = load_messages(json.loads(json.dumps(dump_messages(messages))))
        late = results["late"]
    return bodies


def unmarked(value):
    """Without its cache markers."""
    if isinstance(value, dict):
        return {key: unmarked(item) for key, item in value.items() if key != "cache_control"}
    return list(map(unmarked, value)) if isinstance(value, list) else value


def blocks_of(body, role=None):
    return [block for message in body["messages"] if role in (None, message["role"]) for block in message["content"]]


def turns_of(body):
    """The role and the blocks of each turn. To the API, messages of one role in a row are one turn."""
    runs = groupby(body["messages"], lambda message: message["role"])
    return [(role, unmarked(blocks_of({"messages": list(run)}))) for role, run in runs]
