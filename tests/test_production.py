"""The manual's production agent, as it is printed, against the fake and a real MCP server."""

import asyncio
import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.test_docs import EXAMPLE, read
from weft_anthropic import AsyncModel
from weft_anthropic.testing import FakeAPI, Fault
from weft_codec import (
    CutCall,
    FilePart,
    ModelFinish,
    ModelTextDelta,
    ReasoningPart,
    ToolCallPart,
    assistant,
    load_messages,
)

TURNS = 300
BUDGET = 15_000
BROKEN_PNG = b"\x89PNG broken"


class Screen:
    def __init__(self):
        self.finishes = []

    def show(self, event):
        if isinstance(event, ModelFinish):
            self.finishes.append(event)
        elif event == ModelTextDelta("Stop me."):
            asyncio.current_task().cancel()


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


def printed_agent():
    namespace = {"__name__": "example"}
    exec(EXAMPLE.search(read("docs/production.md"))[1], namespace)
    return namespace["agent"]


def run(api, path, screen=None, task="The task.", server=None, task_id=None, **keywords):
    """The agent's answer, or what it raised."""
    from mcp import Client

    async def with_server(mcp):
        model = AsyncModel("claude-sonnet-4-5", client=api.async_client(), prompt_cache=True)
        work = printed_agent()(task_id or task, task, model, mcp, path, screen or Screen(), budget=BUDGET, **keywords)
        return (await asyncio.gather(work, return_exceptions=True))[0]

    async def main():
        if server:
            return await with_server(server)
        async with Client(files_server()) as mcp:
            return await with_server(mcp)

    return asyncio.run(main())


class Bank:
    """Lists its tools on two pages, and is stopped in the middle of the second payment."""

    def __init__(self):
        self.payments = []

    async def list_tools(self, cursor=None):
        name, next_cursor = {None: ("balance", "2"), "2": ("pay", None)}[cursor]
        return SimpleNamespace(tools=[{"name": name, "inputSchema": {"type": "object"}}], next_cursor=next_cursor)

    async def call_tool(self, name, args):
        self.payments.append(args["to"])
        if len(self.payments) == 2:
            raise asyncio.CancelledError
        return "PAID"


def pay(to):
    return ToolCallPart(f"toolu_{to}", "pay", {"to": to})


def results(received):
    parts = (part for message in received.request.messages if message.role == "tool" for part in message.content)
    return {part.call_id: part.content[0].text for part in parts}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "agent.json"


@pytest.mark.slow
def test_it_runs_300_turns_through_every_kind_of_trouble_and_ends_with_its_answer(path):
    claude, screen = Claude(), Screen()
    api = FakeAPI(claude, simulate=True)
    stopped = run(api, path, screen)
    assert (type(stopped), claude.turn) == (asyncio.CancelledError, 150)
    assert run(api, path, screen) == run(api, path, screen) == "The answer."
    assert (claude.faults, claude.rejections, len(screen.finishes)) == ({}, 2, TURNS + 1)
    assert sum(finish.usage.cached_input_tokens > 0 for finish in screen.finishes) > 0.8 * TURNS
    assert 0.85 * BUDGET < max(finish.usage.input_tokens for finish in screen.finishes[:120]) < BUDGET
    history = load_messages(json.loads(path.read_text())["history"])
    assert len(history) == 2 * TURNS + 2
    assert history[2 * 180].content[0].content[0].text == "line " * 200_000


def test_a_tool_that_was_interrupted_is_not_run_again_and_the_model_is_told(path):
    api, bank = FakeAPI(assistant(pay("ann"), pay("bob")), "Done."), Bank()
    assert isinstance(run(api, path, server=bank), asyncio.CancelledError)
    assert (run(api, path, server=bank), bank.payments) == ("Done.", ["ann", "bob"])
    told = results(api.requests[1])
    assert (told["toolu_ann"], "outcome is unknown" in told["toolu_bob"]) == ("PAID", True)
    assert [tool["name"] for tool in api.requests[1].body["tools"]] == ["Add", "balance", "pay"]


def test_a_cut_call_is_not_run_and_the_model_is_told(path):
    cut = ModelFinish("max_tokens", message=assistant(pay("ann")), cut_calls=[CutCall("toolu_cut", "pay", '{"to": "b')])
    api, bank, screen = FakeAPI(cut, "Done."), Bank(), Screen()
    assert (run(api, path, screen, server=bank), bank.payments) == ("Done.", ["ann"])
    assert "cut off before its end" in results(api.requests[1])["toolu_cut"]
    assert screen.finishes[1].notes == ()


def test_a_finished_file_takes_a_new_task(path):
    api = FakeAPI("One.", "Two.")
    assert [run(api, path, task=task, server=Bank()) for task in ("First.", "First.", "Second.")] == [
        "One.",
        "One.",
        "Two.",
    ]
    assert [message.text for message in api.requests[1].request.messages] == ["First.", "One.", "Second."]


def test_it_gives_up_after_its_turns(path):
    api = FakeAPI(lambda request: ToolCallPart(f"toolu_{len(request.messages)}", "Add", {"numbers": [1]}))
    assert (str(run(api, path, server=Bank(), max_turns=3)), len(api.requests)) == ("No answer after 3 turns", 3)


def test_an_answer_that_reaches_max_tokens_is_continued(path):
    api = FakeAPI(*(ModelFinish("max_tokens", message=assistant(text)) for text in ("It is ", "now ")), "noon.")
    assert run(api, path, server=Bank()) == "It is now noon."


def test_an_empty_reply_is_no_answer(path):
    api = FakeAPI(ModelFinish("stop"), ModelFinish("stop"), "Done.")
    assert [str(run(api, path, server=Bank())) for _ in range(2)] == [
        "The model gave no whole answer: end_turn",
        "Done.",
    ]


def test_a_giant_result_is_clipped_before_it_is_sent(path):
    class Logs(Bank):
        async def call_tool(self, name, args):
            return FilePart("text/plain", data=b"line " * 600_000)

    api, screen = FakeAPI(pay("ann"), "Done.", simulate=True), Screen()
    assert run(api, path, screen, server=Logs()) == "Done."
    assert (len(api.requests), screen.finishes[-1].usage.input_tokens < BUDGET) == (2, True)


def test_a_second_process_on_the_same_file_runs_nothing(path):
    class Busy(Bank):
        async def call_tool(self, name, args):
            code = "import sys, pathlib; from tests.test_production import *\n"
            code += "print(run(FakeAPI(), pathlib.Path(sys.argv[1]), server=Bank()))"
            return subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True).stdout

    api = FakeAPI(pay("ann"), "Done.")
    assert run(api, path, server=Busy()) == "Done."
    assert results(api.requests[1]) == {"toolu_ann": f"Another agent is working on {path}\n"}


def test_it_has_a_system_prompt_and_gives_up_on_a_tool_that_hangs(path):
    class Hanging(Bank):
        async def call_tool(self, name, args):
            await asyncio.Event().wait()

    api = FakeAPI(pay("ann"), "Done.")
    assert run(api, path, server=Hanging(), tool_seconds=0.01) == "Done."
    assert ("outcome is unknown" in results(api.requests[1])["toolu_ann"], "system" in api.requests[1].body) == (
        True,
        True,
    )


def test_a_file_that_the_last_release_stored_goes_on(path):
    messages = [{"role": "user", "content": [{"type": "text", "text": "The task."}]}]
    saved = {"tasks": ["The task."], "answers": {}, "container": None, "history": messages, "window": messages}
    path.write_text(json.dumps(saved))
    api = FakeAPI("Done.")
    assert (run(api, path, server=Bank()), len(api.requests[0].body["messages"])) == ("Done.", 1)


def test_a_second_yes_is_a_task_of_its_own_and_an_old_id_is_not_run_again(path):
    api = FakeAPI("Paid Ann.", "Paid Bob.")
    answers = [run(api, path, task="yes", task_id=id, server=Bank()) for id in "121"]
    assert (answers, len(api.requests)) == (["Paid Ann.", "Paid Bob.", "Paid Ann."], 2)


def test_refused_words_are_not_sent_with_later_tasks_and_stay_in_the_history(path):
    def claude(request):
        if "forbidden" not in repr(request):
            return "Done."
        return ModelFinish("refusal") if request.messages[-1].role == "tool" else pay("ann")

    api, bank = FakeAPI(claude), Bank()
    outcomes = [str(run(api, path, task=task, server=bank)) for task in ("One.", "forbidden", "forbidden", "Two.")]
    assert outcomes == ["Done.", *["The model refused this task"] * 2, "Done."]
    assert (bank.payments, list(results(api.requests[-1]))) == (["ann"], ["toolu_ann"])
    assert "forbidden" in json.dumps(json.loads(path.read_text())["history"])


@pytest.mark.parametrize(("failures", "is_kept"), [(1, True), (2, False)])
def test_a_file_is_given_up_only_when_its_download_fails_twice(path, failures, is_kept):
    class Gallery(Bank):
        async def call_tool(self, name, args):
            return FilePart("image/png", url="https://example.com/a.png")

    failure = Fault.status(400, {"error": {"message": "Unable to download the file."}})
    api = FakeAPI(pay("ann"), *[failure] * failures, "Done.")
    assert run(api, path, server=Gallery()) == "Done."
    assert ('"type": "image"' in json.dumps(api.requests[-1].body)) == is_kept


def test_it_goes_on_without_a_container_that_has_expired_and_tells_the_model(path):
    def claude(request):
        gone = Fault.status(404, {"error": {"type": "not_found_error", "message": "Container not found: container_1"}})
        return gone if request.container else "Two."

    api = FakeAPI(ModelFinish("stop", message=assistant("One."), container="container_1"), claude)
    assert [run(api, path, task=task, server=Bank()) for task in "abc"] == ["One.", "Two.", "Two."]
    assert [sent.body.get("container") for sent in api.requests] == [None, "container_1", None, None]
    assert "container has expired" in json.dumps(api.requests[2].body)


def test_a_task_that_was_interrupted_is_resumed_as_that_after_another(path):
    api, bank = FakeAPI(assistant(pay("ann"), pay("bob")), "Two.", "One."), Bank()
    assert [run(api, path, task=task, server=bank) for task in ("Pay.", "Other.", "Pay.")][1:] == ["Two.", "One."]
    assert api.requests[-1].request.messages[-1].text.startswith("Go on with this earlier task.")
