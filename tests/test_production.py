"""The manual's production agent, as it is printed, against the fake and a real MCP server."""

import asyncio
import json

import pytest

from tests.test_docs import EXAMPLE, read
from weft_anthropic import AsyncModel
from weft_anthropic.testing import FakeAPI, Fault
from weft_codec import ModelFinish, ModelTextDelta, ReasoningPart, ToolCallPart, assistant

TURNS = 300
BROKEN_PNG = b"\x89PNG broken"


class Screen:
    def __init__(self):
        self.costs, self.cached = [], []

    def show(self, shown):
        if isinstance(shown, str):
            self.costs.append(float(shown[1:]))
        elif isinstance(shown, ModelFinish):
            self.cached.append(shown.usage.cached_input_tokens)
        elif shown == ModelTextDelta("Stop me."):
            asyncio.get_running_loop().call_soon(self.stop)


class Claude:
    """Works through 300 turns, and fails once at each of some."""

    def __init__(self):
        overflow = Fault.status(400, {"error": {"message": "prompt is too long: 250000 tokens > 200000 maximum"}})
        self.faults = {40: Fault.cut(), 41: Fault.cut(reset=True), 90: Fault.error_event(), 120: overflow}
        self.faults |= {150: Fault.stall("Stop me.", after=3), 200: Fault.rate_limit(0.001), 260: overflow}
        self.turn = self.rejections = 0

    def __call__(self, request):
        assert request.messages[0].text == "The task."
        assert request.container == ("container_1" if self.turn > 5 else None)
        if "image/png" in repr(request.messages[-1]):
            self.rejections += 1
            return Fault.status(400, {"error": {"message": "Could not process image"}})
        if self.turn in self.faults:
            return self.faults.pop(self.turn)
        self.turn += 1
        if self.turn > TURNS:
            return "The answer."
        path = {70: "broken.png", 180: "huge.log", 181: "missing"}.get(self.turn, "a.txt")
        name, args = (
            ("Add", {"numbers": [1, "x" if self.turn == 3 else 2]})
            if self.turn % 7 == 3
            else (request.tools[1].name, {"path": path})
        )
        reply = assistant(ReasoningPart("", f"sig_{self.turn}"), ToolCallPart(f"toolu_{self.turn}", name, args))
        return ModelFinish("tool_calls", message=reply, container="container_1" if self.turn == 6 else None)


def files_server():
    from mcp.server.mcpserver import Image, MCPServer

    server = MCPServer("files")

    @server.tool(name="files.read")
    async def read_file(path: str):
        return {
            "broken.png": Image(data=BROKEN_PNG, format="png"),
            "huge.log": "line " * 200_000,
            "a.txt": "word " * 200,
        }[path]

    return server


def run(api, path, screen):
    from mcp import Client

    namespace = {"__name__": "example"}
    exec(EXAMPLE.search(read("docs/production.md"))[1], namespace)

    async def main():
        model = AsyncModel("claude-sonnet-4-5", client=api.async_client(), prompt_cache=True)
        async with Client(files_server()) as mcp:
            work = namespace["agent"]("The task.", model, mcp, path, screen, budget=15_000)
            return (await asyncio.gather(work, return_exceptions=True))[0]

    return asyncio.run(main())


@pytest.mark.slow
def test_it_runs_300_turns_through_every_kind_of_trouble_and_ends_with_its_answer(tmp_path):
    claude, screen, path = Claude(), Screen(), tmp_path / "agent.json"
    api = FakeAPI(claude, simulate=True)
    stopped = run(api, path, screen)
    assert (type(stopped), claude.turn) == (asyncio.CancelledError, 150)
    assert run(api, path, screen) == run(api, path, screen) == "The answer."
    assert (claude.faults, claude.rejections, len(screen.costs)) == ({}, 1, TURNS + 1)
    assert any("the rest was left out" in json.dumps(sent.body["messages"][-1]) for sent in api.requests[180:200])
    assert min(screen.costs) > 0
    assert sum(tokens > 0 for tokens in screen.cached) > 0.8 * TURNS


def test_an_incomplete_reply_is_an_error_and_is_not_saved(tmp_path):
    outcome = run(FakeAPI(ModelFinish("refusal")), tmp_path / "agent.json", Screen())
    assert (str(outcome), list(tmp_path.iterdir())) == ("The reply is incomplete: refusal", [])
