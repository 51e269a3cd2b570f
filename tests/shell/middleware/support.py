import asyncio
import json

import anthropic
import pytest

from tests.codec.rejections import support
from tests.shell.support import KEY
from weft_anthropic import Repair
from weft_anthropic._sdk import http
from weft_codec import ToolCallPart

REPLY = {"id": "msg_1", "content": [{"type": "text", "text": "Done."}], "stop_reason": "end_turn"}
BY_PATH = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
ODD_TOOLS = [
    {"name": "files.read", "input_schema": {"anyOf": [BY_PATH]}},
    {"name": "query", "input_schema": {"type": "object", "properties": {"$top": {"type": "integer"}}}},
]


def call_of(request, args, at=0, id="toolu_9"):
    """A call of a tool under whatever name it has on the wire."""
    return ToolCallPart(id, request.tools[at].name, args)


class Server(support.Server):
    """The server that knows nothing of `lint`, behind the real SDK and the real `Repair`."""

    error = anthropic.APIStatusError

    def __init__(self, *judges, middleware=None, is_async=False):
        super().__init__(*judges)
        self.repair = middleware or Repair(on_notes=self.notes.extend)
        kind, http_kind = (
            (anthropic.AsyncAnthropic, http.AsyncClient) if is_async else (anthropic.Anthropic, http.Client)
        )
        http_client = http_kind(transport=http.MockTransport(self.respond))
        self.client = kind(api_key=KEY, http_client=http_client, middleware=[self.repair], max_retries=0)

    def respond(self, request):
        status, body = self.judge(json.loads(request.content), request.headers) or (200, REPLY)
        return http.Response(
            status, json=body, headers={"request-id": f"req_{len(self.bodies)}", "retry-after-ms": "1"}
        )

    def call(self, body, is_count):
        if is_count:
            del body["max_tokens"]
            reply = self.client.messages.count_tokens(model="", messages=[], extra_body=body)
        else:
            reply = self.client.messages.create(**support.CLEAN, extra_body=body)
        assert (asyncio.run(reply) if asyncio.iscoroutine(reply) else reply).id == "msg_1"

    def fails(self, *messages, **settings):
        with pytest.raises(anthropic.APIStatusError) as caught:
            self.send(*messages, **settings)
        return caught.value.body["error"]["message"]
