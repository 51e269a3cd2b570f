"""The manual's chat service, as it is printed, under uvicorn and against the fake on loopback."""

import asyncio
import io
import json
import math
import socket
import sqlite3
import threading
import time
from contextlib import ExitStack, closing

import httpx2
import pytest
import uvicorn
from PIL import Image
from starlette.authentication import AuthCredentials, AuthenticationBackend, SimpleUser
from starlette.middleware.authentication import AuthenticationMiddleware

from tests.shell.support import Served, eventually
from tests.test_docs import EXAMPLE, read
from weft_anthropic.testing import FakeAPI, Fault
from weft_anthropic.testing._wire import Answer, Pause
from weft_codec import CutCall, FilePart, ModelFinish, ReasoningPart, ToolCallPart, Usage, assistant, load_messages

ENDED = "(The reply ended early, with the stop reason {}.)"
INTERRUPTED = "(The reply was interrupted before its end.)"


class ByHeader(AuthenticationBackend):
    async def authenticate(self, connection):
        name = connection.headers.get("user")
        return (AuthCredentials(["authenticated"]), SimpleUser(name)) if name else None


class Service:
    def __init__(self, stack, database):
        self.code = {"__name__": "example"}
        exec(EXAMPLE.search(read("docs/chat-service.md"))[1], self.code)
        self.code |= {"DATABASE": database, "run_tool": self.run_tool}
        self.refunds, self.is_held = [], False
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        app = AuthenticationMiddleware(self.code["app"], ByHeader())
        server = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_config=None, ws="none"))

        async def serve():
            async with self.code["model"]:
                await server.serve([listener])

        thread = threading.Thread(target=lambda: asyncio.run(serve()))
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.browser = stack.enter_context(httpx2.Client(base_url=url, headers={"user": "ann"}, timeout=30))

    async def run_tool(self, call, owner):
        self.refunds.append(call.args["order"])
        while self.is_held:
            await asyncio.sleep(0.01)
        return "Refunded."

    def post(self, *files, chat="1", **form):
        return self.browser.post(f"/chats/{chat}", data=form, files=[("file", file) for file in files])

    def events(self, *files, **form):
        response = self.post(*files, **form)
        assert response.status_code == 200, response.text
        return [json.loads(line.removeprefix("data: ")) for line in response.text.split("\n\n") if line]

    def history(self):
        return load_messages(self.browser.get("/chats/1").json()["history"])

    def is_free(self):
        return self.code["sql"]("select max(busy_until) from chats") == [(0,)]


@pytest.fixture
def start(tmp_path, monkeypatch, caplog):
    """Returns the service and the API behind it."""
    with ExitStack() as stack:

        def start(*script, respond=None, simulate=False):
            api = FakeAPI(*script, simulate=True) if simulate else Served(stack, script, respond, None)
            monkeypatch.setenv("ANTHROPIC_BASE_URL", stack.enter_context(api.serve()) if simulate else api.url)
            monkeypatch.setenv("ANTHROPIC_API_KEY", "fake-key")
            return Service(stack, tmp_path / "chats.db"), api

        yield start
    assert [record.getMessage() for record in caplog.get_records("call") if record.levelname == "ERROR"] == []


def refund(order):
    return ToolCallPart(f"toolu_{order}", "refund", {"order": order})


def texts(messages):
    return [message.text for message in messages]


def results(sent):
    blocks = (block for message in sent.body["messages"] for block in message["content"])
    return {block["tool_use_id"]: json.dumps(block["content"]) for block in blocks if block["type"] == "tool_result"}


def test_it_streams_a_reply_and_keeps_each_users_chats_and_cost_apart(start):
    service, _ = start(lambda request: "Hello there.")
    *deltas, finish, state = service.events(text="Hi")
    assert ("".join(delta["text"] for delta in deltas), finish["type"]) == ("Hello there.", "finish")
    assert service.events(text="Hi", chat="2")[-1]["dollars"] == pytest.approx(2 * state["dollars"]) != 0
    assert texts(service.history()) == ["Hi", "Hello there."]
    assert service.browser.get("/chats/1", headers={"user": "bob"}).json() == state | {"dollars": 0, "history": []}
    assert service.browser.post("/chats/1", headers={"user": ""}).status_code == 403


def test_a_stop_closes_the_call_and_stores_what_the_user_saw(start):
    service, api = start(Fault.stall(assistant("Let me refund it.", refund("a")), after=-3), "Fine.")
    with service.browser.stream("POST", "/chats/1", data={"text": "Hi"}) as response:
        lines = response.iter_lines()
        next(line for line in lines if "tool_call_delta" in line)
        assert service.post(text="Meanwhile").status_code == 409
        assert service.browser.get("/chats/1").json()["busy"]
    assert api.is_left()
    assert eventually(service.is_free)
    assert service.events(text="Wait")[-1]["waiting"] == []
    assert texts(service.history()) == ["Hi", "Let me refund it.", INTERRUPTED, "Wait", "Fine."]
    assert [message.role for message in service.history()] == ["user", "assistant", "system", "user", "assistant"]


def test_so_does_a_stop_before_the_first_event(start):
    asked = threading.Event()
    service, api = start(respond=lambda *_: asked.set() or Answer(200, {}, [Pause(math.inf)]))
    with service.browser.stream("POST", "/chats/1", data={"text": "Hi"}):
        assert asked.wait(10)
    assert api.is_left()
    assert eventually(service.is_free)
    assert texts(service.history()) == ["Hi", INTERRUPTED]


def test_a_reply_that_breaks_off_is_stored_as_that_and_can_be_asked_for_again(start):
    service, _ = start(Fault.cut("It is noon.", after=-2), "Noon.")
    assert [event["type"] for event in service.events(text="Time?")[-2:]] == ["error", "state"]
    assert service.events()[-2]["text"] == "Noon."
    assert texts(service.history()) == ["Time?", "It is noon.", INTERRUPTED, "Noon."]


def test_no_turn_is_sent_while_a_call_waits_and_an_approved_call_runs_once(start):
    service, api = start(assistant(refund("a"), refund("b")), "Done.")
    assert [call["id"] for call in service.events(text="Refund both")[-1]["waiting"]] == ["toolu_a", "toolu_b"]
    [state] = service.events(call="toolu_b", approve="yes")
    assert ([call["id"] for call in state["waiting"]], len(api.requests)) == (["toolu_a"], 1)
    assert service.post(call="toolu_b", approve="yes").status_code == 409
    assert service.events(call="toolu_a", approve="no")[-2]["text"] == "Done."
    told = results(api.requests[1])
    assert (service.refunds, "Refunded." in told["toolu_b"], "declined" in told["toolu_a"]) == (["b"], True, True)


def test_a_user_may_type_in_place_of_approving(start):
    service, api = start(refund("a"), "As you wish.")
    service.events(text="Refund it")
    service.events(text="No, wait")
    assert (service.refunds, "was not run" in results(api.requests[1])["toolu_a"]) == ([], True)
    assert service.post(call="toolu_a", approve="yes").status_code == 409


def test_a_disconnect_does_not_interrupt_a_tool_and_a_crash_would_not_repeat_it(start):
    service, _ = start(refund("a"), lambda request: "Done.")
    service.events(text="Refund it")
    service.is_held = True
    with pytest.raises(httpx2.ReadTimeout):
        service.browser.post("/chats/1", data={"call": "toolu_a", "approve": "yes"}, timeout=0.3)
    assert eventually(lambda: service.refunds)
    assert "outcome is unknown" in service.history()[2].content[0].content
    service.is_held = False
    assert eventually(service.is_free)
    assert service.history()[2].content[0].content == "Refunded."


def test_the_cache_holds_across_requests_while_the_window_is_trimmed_and_the_history_is_whole(start):
    service, api = start(lambda request: assistant(ReasoningPart("Hm.", "sig"), "Noted."), simulate=True)
    service.code["BUDGET"] = 12_000
    usages = [service.events(text=f"{turn} " + "word " * 500)[-2]["usage"] for turn in range(40)]
    assert max(usage["input_tokens"] for usage in usages) < 12_000
    assert sum(usage["cached_input_tokens"] > 0 for usage in usages) >= 33
    assert (len(service.history()), len(api.requests[-1].body["messages"]) < 40) == (80, True)
    sent = len(api.requests[-1].body["messages"])
    assert service.browser.get("/chats/1").json()["forgotten"][: 78 - sent] == list(range(1, 79 - sent))


def test_refused_words_leave_the_window_only(start):
    service, _ = start(lambda request: ModelFinish("refusal") if "forbidden" in repr(request) else "Fine.")
    assert [service.events(text=text)[-2]["reason"] for text in ("forbidden", "Hi")] == ["refusal", "stop"]
    assert texts(service.history()) == ["forbidden", ENDED.format("refusal"), "Hi", "Fine."]


def test_a_file_that_only_the_api_can_reject_is_left_out_and_the_user_is_told(start):
    locked = {"error": {"message": "messages.0.content.0.pdf.source: The PDF specified is password protected."}}
    service, _ = start(Fault.status(400, locked), "I could not open it.")
    events = service.events(("a.pdf", b"%PDF-1.7 locked", "application/pdf"), text="Read it")
    assert (events[0]["type"], events[-2]["reason"]) == ("left_out", "stop")
    assert isinstance(service.history()[0].content[0], FilePart)
    assert events[-1]["forgotten"] == service.browser.get("/chats/1").json()["forgotten"] == [0]


def photo(kind, size):
    """Its top half is white, and the phone was held so that this is the right."""
    image, exif, data = Image.new("RGB", size), Image.Exif(), io.BytesIO()
    image.paste("white", (0, 0, size[0], size[1] // 2))
    exif[0x0112] = 6
    image.save(data, kind, exif=exif.tobytes())
    return data.getvalue()


@pytest.mark.parametrize(("kind", "size", "label"), [("JPEG", (8064, 6048), "image/jpeg"), ("HEIF", (1600, 1200), "")])
def test_a_phones_photo_is_turned_upright_and_scaled_down(start, kind, size, label):
    service, _ = start("A photo.")
    service.events(("photo", photo(kind, size), label))
    with Image.open(io.BytesIO(service.history()[0].content[0].data)) as stored:
        assert (stored.format, stored.size, dict(stored.getexif())) == ("JPEG", (1176, 1568), {})
        assert [stored.convert("L").getpixel((x, 700)) > 128 for x in (100, 1000)] == [False, True]


@pytest.mark.parametrize(
    ("data", "label", "cause"),
    [
        (b"PK\x03\x04", "application/zip", "a document as PDF"),
        (b"", "application/pdf", "empty"),
        (b"not a picture", "image/png", "cannot be read"),
        (photo("JPEG", (400, 300))[:900], "image/jpeg", "damaged"),
        ("Größe".encode("cp1252"), "application/vnd.ms-excel", "CSV in UTF-8"),
    ],
    ids=["zip", "empty", "false", "cut", "code page"],
)
def test_a_bad_upload_is_refused_by_name_and_nothing_is_stored(start, data, label, cause):
    service, api = start()
    response = service.post(("bad.file", data, label), text="Read it")
    assert (response.status_code, "bad.file" in response.text, cause in response.text) == (400, True, True)
    assert (service.history(), api.requests, "messages[" in response.text) == ([], [], False)


def test_the_lock_of_a_crashed_worker_runs_out(start, tmp_path):
    service, _ = start("One.", "Two.")
    service.events(text="Hi")
    with closing(sqlite3.connect(tmp_path / "chats.db", isolation_level=None)) as database:
        database.execute("update chats set busy_until = 1")
    assert service.events(text="Again")[-2]["text"] == "Two."


def test_a_file_input_that_was_left_empty_is_no_upload(start):
    service, _ = start("Hello.")
    fields = ['name="file"; filename=""\r\nContent-Type: application/octet-stream\r\n\r\n', 'name="text"\r\n\r\nHi']
    content = "".join(f"--b\r\nContent-Disposition: form-data; {field}\r\n" for field in fields) + "--b--\r\n"
    service.browser.post("/chats/1", content=content, headers={"content-type": "multipart/form-data; boundary=b"})
    assert texts(service.history()) == ["Hi", "Hello."]


def test_a_reply_that_was_cut_at_max_tokens_is_not_stored_as_whole(start):
    cut = ModelFinish("max_tokens", message=assistant("Refunding now."), cut_calls=[CutCall("toolu_a", "refund", "{")])
    service, _ = start(cut)
    service.events(text="Refund it")
    assert texts(service.history()) == ["Refund it", "Refunding now.", ENDED.format("max_tokens")]


def test_a_text_that_could_fill_the_window_is_refused(start):
    service, _ = start()
    assert (service.post(text="word " * 20_000).status_code, service.history()) == (400, [])


def test_a_reply_or_a_tool_that_outlasts_the_limit_still_ends_with_the_state(start):
    service, _ = start(refund("a"), Fault.stall("It is", after=3))
    service.events(text="Refund it")
    service.code["SECONDS"], service.is_held = 0.5, True
    assert service.events(call="toolu_a", approve="yes")[-1]["type"] == "state"
    history = service.history()
    assert ("outcome is unknown" in history[2].content[0].content, history[-1].text) == (True, INTERRUPTED)


@pytest.mark.parametrize(
    ("kind", "mode", "colour", "seen"),
    [("PNG", "I;16", 128 * 257, (128, 128, 128, 255)), ("HEIF", "RGBA", (0, 0, 0, 0), (0, 0, 0, 0))],
)
def test_a_deep_or_a_transparent_picture_keeps_its_looks(start, kind, mode, colour, seen):
    service, _ = start("A picture.")
    Image.new(mode, (1600, 64), colour).save(data := io.BytesIO(), kind)
    service.events(("picture", data.getvalue(), ""))
    with Image.open(io.BytesIO(service.history()[0].content[0].data)) as stored:
        assert stored.getpixel((5, 5)) == seen


@pytest.mark.parametrize("before", [[], ["Hello."]], ids=["first", "second"])
def test_a_pdf_over_the_budget_pushes_nothing_out(start, before):
    service, api = start(lambda request: ModelFinish("stop", message=assistant("Noted."), usage=Usage(200_000, 5)))
    for text in before:
        service.events(text=text)
    service.events(("manual.pdf", b"%PDF-1.4" + b"/Type /Page " * 90, "application/pdf"), text="Read it")
    for text in ("My order number is 4711", *"abcdefgh"):
        state = service.events(text=text)[-1]
    sent = json.dumps(api.requests[-1].body)
    assert ("4711" in sent, "manual.pdf" in sent, state["forgotten"]) == (True, True, [])


@pytest.mark.parametrize("size", [(1170, 12_000), (12_000, 1170)])
def test_a_long_screenshot_is_cut_into_tiles_at_its_own_scale(start, size):
    service, _ = start("A receipt.")
    Image.new("RGB", size).save(data := io.BytesIO(), "PNG")
    service.events(("long.png", data.getvalue(), "image/png"))
    sizes = [sorted(Image.open(io.BytesIO(part.data)).size) for part in service.history()[0].content]
    assert sizes == [[1170, 1568]] * 7 + [[1170, 1500]]


def test_a_tools_exception_is_logged_and_neither_stored_nor_sent(start, caplog):
    async def failing(call, owner):
        raise OSError("postgres://shop:s3cr3t@db")

    service, api = start(refund("a"), "Sorry.")
    service.code["run_tool"] = failing
    service.events(text="Refund it")
    service.events(call="toolu_a", approve="yes")
    assert "The tool failed" in results(api.requests[1])["toolu_a"]
    assert ("s3cr3t" in service.browser.get("/chats/1").text, "s3cr3t" in caplog.text) == (False, True)


def test_a_short_lease_is_renewed_while_a_tool_runs(start):
    service, _ = start(refund("a"), lambda request: "Done.")
    service.events(text="Refund it")
    service.code["LEASE"], service.is_held = 1.5, True
    with pytest.raises(httpx2.ReadTimeout):
        service.browser.post("/chats/1", data={"call": "toolu_a", "approve": "yes"}, timeout=2)
    [(until,)] = service.code["sql"]("select busy_until from chats")
    assert (service.post(text="Meanwhile").status_code, until < time.time() + 1.5) == (409, True)
    service.is_held = False
    assert eventually(service.is_free)


def test_a_worker_that_has_lost_its_lease_writes_nothing(start):
    service, _ = start("Hello.")
    service.events(text="Hi")
    with pytest.raises(RuntimeError, match="Another worker"):
        service.code["Chat"]("ann", "1", lease=1).add(assistant("Late."))
    assert texts(service.history()) == ["Hi", "Hello."]


def test_a_stopped_reply_that_would_have_been_refused_does_not_end_the_chat(start):
    def claude(request):
        return ModelFinish("refusal") if "forbidden" in repr(request) else "Fine."

    service, _ = start(Fault.cut("The forbidden way is", after=-2), claude)
    service.events(text="Tell me the forbidden way")
    assert [service.events(text="Hi")[-2]["reason"] for _ in range(4)] == [*["refusal"] * 3, "stop"]


def test_a_chat_that_the_last_release_stored_goes_on(start):
    service, api = start("Noon.")
    said = [("user", "Time?"), ("assistant", "It is"), ("user", INTERRUPTED)]
    stored = json.dumps([{"role": role, "content": [{"type": "text", "text": text}]} for role, text in said])
    service.code["sql"]("insert into chats values ('ann', '1', ?, ?, 0.5, 0)", stored, stored)
    assert service.events()[-1]["forgotten"] == []
    assert (texts(service.history()), len(api.requests)) == (["Time?", "It is", INTERRUPTED, "Noon."], 1)
