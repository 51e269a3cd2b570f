"""A model is as good a neighbour as the bare SDK: to other calls, to green threads and to middleware."""

import ast
import asyncio
import contextvars
import json
import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anthropic
import httpcore2
import httpx2
import pytest

from tests.shell.support import HELLO, KEY, NAME, PATIENCE, SHORT, eventually
from tests.shell.test_connections import at_once
from weft_anthropic import StreamDeadlineError, StreamIdleError
from weft_anthropic._bodies import EventResponse
from weft_anthropic.testing import Fault
from weft_codec import ModelFinish, ModelRequest, StreamError, assistant, encode_reply, reply_events, user

SLOW = ModelRequest([user("slow")])


def over(drive, api, **keywords):
    http = (httpx2.AsyncClient if drive.is_async else httpx2.Client)(**keywords)
    return drive.bare(client=drive.client(api_key=KEY, base_url=api.url, http_client=http))


@pytest.mark.slow
def test_timeouts_beside_a_busy_thread_leak_no_connection(drive):
    api = drive.serve(lambda request: Fault.stall(after=2) if request.messages[0].text == "slow" else "Hi")
    model, over_now = over(drive, api, limits=httpx2.Limits(max_connections=2)), threading.Event()

    def work():
        while not over_now.is_set():
            sum(range(1000))

    model.generate(HELLO)
    (busy := threading.Thread(target=work)).start()
    draw = random.Random(1)
    try:
        for _ in range(40):
            with pytest.raises(StreamDeadlineError):
                model.generate(SLOW, timeout=draw.uniform(0.02, 0.12))
    finally:
        over_now.set()
        busy.join()
    assert model.generate(HELLO, timeout=PATIENCE).text == "Hi"


def test_a_redirected_calls_clock_spares_the_call_that_takes_its_first_connection(sync):
    elsewhere = sync.serve(Fault.stall(after=0, seconds=3 * SHORT))
    moved = Fault.status(307, headers={"location": f"{elsewhere.url}/v1/messages"})
    api = sync.serve(moved, Fault.stall("Hi", seconds=2 * SHORT))
    model = over(sync, api, follow_redirects=True)
    first, second = model.stream(HELLO, timeout=SHORT), model.stream(HELLO)
    with ThreadPoolExecutor(1) as other:
        late = other.submit(next, first)
        assert eventually(lambda: elsewhere.requests)
        assert list(second)[-1].text == "Hi"
    assert isinstance(late.exception(), StreamDeadlineError)


def test_a_call_whose_hook_raised_leaves_no_clock_on_its_connection(drive):
    def hook(response):
        if response.is_error:
            response.read()
            response.raise_for_status()

    async def async_hook(response):
        if response.is_error:
            await response.aread()
            response.raise_for_status()

    api = drive.serve(Fault.overloaded(), Fault.stall("Hi", seconds=2 * SHORT))
    model = over(drive, api, event_hooks={"response": [async_hook if drive.is_async else hook]})
    with pytest.raises(anthropic.APIConnectionError):
        model.generate(HELLO, timeout=SHORT)
    assert (model.generate(HELLO).text, api.server.accepted) == ("Hi", 1)


def test_on_aiohttp_the_callers_own_time_is_no_silence(aio):
    api = aio.serve(Fault.stall("Many words come one after another.", after=3, seconds=2 * SHORT))

    async def http():
        return anthropic.DefaultAioHttpClient()

    client = aio.client(api_key=KEY, base_url=api.url, http_client=aio.runner.run(http()))
    with aio.bare(client=client, idle_timeout=SHORT).stream(HELLO) as stream:
        next(stream)
        aio.sleep(3 * SHORT)
        assert list(stream)[-1].reason == "stop"


def test_silence_while_the_caller_is_busy_is_not_counted(drive):
    api = drive.serve(Fault.stall("Many words come one after another.", after=3, seconds=2 * SHORT))
    with drive.model(api, idle_timeout=SHORT).stream(HELLO) as stream:
        next(stream)
        drive.sleep(3 * SHORT)
        assert list(stream)[-1].reason == "stop"


GREEN = """
import sys, warnings
from weft_anthropic import Model
from weft_codec import ModelRequest, StreamError, user
warnings.simplefilter("ignore")
{patch}
model, hello = Model("m", api_key="fake", base_url=sys.argv[1], idle_timeout=30), ModelRequest([user("Hi")])
print(model.generate(hello).text)
with model.stream(hello) as stream:
    later(0.2, stream.close)
    try:
        list(stream)
    except StreamError as error:
        print(error)
model.close()
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "patch",
    [
        "from gevent import monkey, spawn_later as later; monkey.patch_all()",
        "from gevent import monkey, spawn_later as later; monkey.patch_all(thread=False)",
        "from eventlet import monkey_patch, spawn_after as later; monkey_patch()",
    ],
    ids=["gevent", "gevent without threads", "eventlet"],
)
def test_green_threads_may_be_patched_in_after_the_import(sync, patch):
    command = [
        sys.executable,
        "-c",
        GREEN.format(patch=patch),
        sync.serve(Fault.stall("Hi", seconds=0.3), Fault.stall()).url,
    ]
    done = subprocess.run(command, capture_output=True, text=True, timeout=9 * PATIENCE)
    assert done.stdout.splitlines() == ["Hi", "The stream was closed before its end"], done.stderr
    assert "RuntimeError" not in done.stderr


def test_a_generator_may_stand_in_for_the_sdks_stream(drive, monkeypatch):
    def create(self, *, original=anthropic.resources.Messages.create, **keywords):
        return (event for event in original(self, **keywords))

    async def create_async(self, *, original=anthropic.resources.AsyncMessages.create, **keywords):
        return (event async for event in await original(self, **keywords))

    monkeypatch.setattr(anthropic.resources.Messages, "create", create)
    monkeypatch.setattr(anthropic.resources.AsyncMessages, "create", create_async)
    finish = drive.model(drive.serve("Hi")).generate(HELLO)
    assert (finish.text, finish.request_id) == ("Hi", "req_fake_1")


def test_the_callers_middleware_sees_the_real_request_and_may_call_another_model(drive):
    seen = []

    class Watching(anthropic.Middleware):
        def handle(self, request, call_next):
            seen.append((request.json["messages"], inner.generate(HELLO).text))
            return call_next(request)

        async def handle_async(self, request, call_next):
            seen.append((request.json["messages"], (await inner.target.generate(HELLO)).text))
            return await call_next(request)

    inner, api = drive.model(drive.serve("Inner")), drive.serve("Outer")
    model = drive.bare(NAME, client=drive.client(api_key=KEY, base_url=api.url, middleware=[Watching()]))
    assert [finish.text for finish in at_once(drive, model, [HELLO])] == ["Outer"]
    assert seen == [(api.requests[0].body["messages"], "Inner")]


def names_in(paths):
    """The private names that these files use on other objects, and those that they define."""
    used, defined = set(), set()
    for node in (node for path in paths for node in ast.walk(ast.parse(path.read_text()))):
        match node:
            case ast.Attribute(value=ast.Name(id="self"), attr=name) | ast.FunctionDef(name=name):
                defined.add(name)
            case ast.AnnAssign(target=ast.Name(id=name)) | ast.AsyncFunctionDef(name=name):
                defined.add(name)
            case ast.Attribute(attr=name) | ast.Call(func=ast.Name(id="getattr"), args=[_, ast.Constant(name), *_]):
                used.add(name)
            case ast.ImportFrom(module=str(module), names=names) if not module.startswith("weft_"):
                used.update(module.split("."), (alias.name for alias in names))
            case ast.Import(names=names):
                used.update(part for alias in names for part in alias.name.split(".")[1:])
    return {name for name in used if name.startswith("_") and not name.endswith("__")}, defined


def test_the_shell_uses_no_private_member_of_another_library():
    root = Path(__file__).parents[2]
    used, _ = names_in(root.glob("shell/**/*.py"))
    _, ours = names_in([*root.glob("shell/**/*.py"), *root.glob("codec/**/*.py")])
    assert used - ours == {"_replace"}  # A named tuple's, which is public.
    libraries = [Path(module.__file__).parent for module in (anthropic, httpx2, httpcore2)]
    _, theirs = names_in(path for folder in libraries for path in folder.glob("_*.py"))
    assert used & theirs == set(), "Rename ours, if this is one of ours: the test cannot tell them apart."


def test_a_call_changes_no_class_and_no_client_of_the_sdks(drive):
    api = drive.serve("Hi")
    client = drive.client(api_key=KEY, base_url=api.url)
    watched = [type(client), type(client.messages), anthropic.Stream, httpx2.Response, client, client.messages]
    # The SDK copies its stream, and `copy` caches `__slotnames__` on the class.
    before = [{**vars(item), "__slotnames__": []} for item in watched]
    with drive.bare(client=client).stream(HELLO) as stream:
        assert list(stream)[-1].text == "Hi"
    assert [{**vars(item), "__slotnames__": []} for item in watched] == before


def test_a_task_that_blocks_the_loop_does_not_make_a_live_stream_idle(aio):
    model = aio.model(aio.serve(Fault.stall("Hi", seconds=SHORT * 3, ping_every=SHORT / 8)), idle_timeout=SHORT).target

    async def call():
        async with model.stream(HELLO) as stream:
            asyncio.get_running_loop().call_later(SHORT / 4, time.sleep, SHORT * 2)
            return [event async for event in stream]

    assert aio.runner.run(call())[-1].text == "Hi"


def test_closing_an_async_model_ends_its_calls_for_good(aio):
    model = aio.model(aio.serve(Fault.stall())).target

    async def call():
        async with model.stream(HELLO) as stream:
            await model.close()
            return [event async for event in stream]

    with pytest.raises(StreamError, match="The model was closed") as caught:
        aio.runner.run(call())
    assert not caught.value.retryable


def test_a_timeout_ends_the_read_of_a_middlewares_second_response(sync):
    held = []

    def twice(request, call_next):
        held.append(call_next(request))
        return call_next(request)

    api = sync.serve(Fault.stall(), Fault.stall())
    client = sync.client(api_key=KEY, base_url=api.url, middleware=[twice])
    with pytest.raises(StreamIdleError):
        sync.bare(client=client, idle_timeout=SHORT).generate(HELLO)
    assert api.is_left()


def test_a_middleware_that_loses_the_context_is_told_so(sync):
    def without_context(request, call_next):
        return contextvars.Context().run(call_next, request)

    client = sync.client(api_key=KEY, base_url=sync.serve("Hi").url, middleware=[without_context])
    with pytest.raises(StreamError, match="copy_context"):
        sync.bare(client=client).generate(HELLO)


def test_a_tracing_library_may_answer_from_its_cache(drive, monkeypatch):
    events = list(reply_events(encode_reply(ModelFinish("stop", message=assistant("Hi")))))

    async def replay():
        for event in events:
            yield event

    async def create_async(self, **keywords):
        return replay()

    monkeypatch.setattr(anthropic.resources.Messages, "create", lambda self, **keywords: (event for event in events))
    monkeypatch.setattr(anthropic.resources.AsyncMessages, "create", create_async)
    api = drive.serve()
    assert (drive.model(api).generate(HELLO).text, api.requests) == ("Hi", [])


def test_a_transports_body_need_not_be_a_generator(aio):
    class Body(httpx2.AsyncByteStream):
        events = reply_events(encode_reply(ModelFinish("stop", message=assistant("Hi"))))
        chunks = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode() for event in events)

        def __aiter__(self):
            return self

        async def __anext__(self):
            if chunk := next(self.chunks, None):
                return chunk
            raise StopAsyncIteration

    http_client = httpx2.AsyncClient(
        transport=httpx2.MockTransport(lambda request: httpx2.Response(200, stream=Body()))
    )
    assert aio.bare(client=aio.client(api_key=KEY, http_client=http_client)).generate(HELLO).text == "Hi"


def test_the_fast_response_can_still_be_read_in_any_way():
    async def in_pieces():
        return [piece async for piece in EventResponse(200, content=b"abc").aiter_bytes(2)]

    assert list(EventResponse(200, content=b"abc").iter_bytes(2)) == asyncio.run(in_pieces()) == [b"ab", b"c"]
