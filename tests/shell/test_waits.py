"""What `_model/waits.py` relies on in httpcore2, and that its wrappers touch no other request."""

import contextvars
import socket
from types import SimpleNamespace

import anthropic
import httpcore2
import httpx2
import pytest

from tests.shell.support import HELLO, KEY, NAME, SHORT, error_status, with_and_without_tls  # noqa: F401
from weft_anthropic import StreamIdleError, retry_after
from weft_anthropic._model.waits import WAITING, watch_connection
from weft_anthropic.testing import FakeAPI, Fault
from weft_codec import ModelRequest, user

BARE = {"model": NAME, "max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}]}


def test_a_connection_does_its_io_through_the_stream_that_the_trace_and_the_response_show(sync):
    api, traced, used = sync.serve("One", "Two"), [], set()

    def trace(event, info):
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            traced.append(info["return_value"])

    def spy(stream, name):
        def method(*args, timeout):
            used.add(name)
            return getattr(type(stream), name)(stream, *args, timeout)

        return method

    with httpx2.Client() as client:
        stream = client.post(f"{api.url}/v1/messages", json=BARE, extensions={"trace": trace}).extensions[
            "network_stream"
        ]
        assert stream is traced[-1]
        with pytest.raises(httpcore2.ReadTimeout):
            stream.read(1, 0.01)
        stream.read, stream.write = spy(stream, "read"), spy(stream, "write")
        assert client.post(f"{api.url}/v1/messages", json=BARE).json()["content"][0]["text"] == "Two"
    assert (used, api.server.accepted) == ({"read", "write"}, 1)


def test_the_apps_own_requests_on_a_wrapped_connection_keep_their_own_timeouts(sync):
    api = sync.serve("Hi", Fault.stall("Slow", after=0, seconds=2 * SHORT), Fault.stall(after=0))
    client = sync.client(api_key=KEY, base_url=api.url)
    sync.bare(client=client, idle_timeout=SHORT).generate(HELLO)
    assert client.messages.create(**BARE).content[0].text == "Slow"
    with pytest.raises(anthropic.APITimeoutError):
        client.messages.create(**BARE, timeout=0.05)
    assert api.server.accepted == 1


def test_a_context_that_a_hook_copied_has_no_clock_once_the_call_has_ended(sync):
    api, contexts = sync.serve("Hi", Fault.stall("Slow", after=0, seconds=2 * SHORT)), []
    http = httpx2.Client(event_hooks={"request": [lambda _: contexts.append(contextvars.copy_context())]})
    client = sync.client(api_key=KEY, base_url=api.url, http_client=http)
    sync.bare(client=client).generate(HELLO)
    assert contexts[0].run(client.messages.create, **BARE).content[0].text == "Slow"


def test_a_shorter_timeout_that_a_middleware_sets_still_holds(sync):
    api = sync.serve("Warm", Fault.stall(after=0))
    hurried = [lambda request, call_next: call_next(request.copy(timeout=SHORT))]
    model = sync.bare(client=sync.client(api_key=KEY, base_url=api.url, middleware=hurried), idle_timeout=0)
    model.generate(HELLO)
    with pytest.raises(anthropic.APITimeoutError):
        model.generate(HELLO)


def test_a_large_body_arrives_whole(sync):
    api, text = sync.serve("Hi"), "".join(map(str, range(300_000)))
    sync.model(api).generate(ModelRequest([user(text)]))
    assert api.requests[0].request.messages[0].text == text


def test_a_middleware_sees_a_429_at_once_and_as_it_came(sync):
    def fall_back(request, call_next):
        seen.append(call_next(request).headers.get("retry-after-ms"))
        return call_next(request)

    api, seen = sync.serve(error_status(429, "Wait", {"retry-after-ms": "900000"}), "Hi"), []
    client = sync.client(api_key=KEY, base_url=api.url, middleware=[fall_back], max_retries=1)
    assert (sync.bare(client=client, idle_timeout=0).generate(HELLO).text, seen) == ("Hi", ["900000"])


def test_a_timeout_after_a_retry_names_the_wait_that_was_asked_for(drive):
    api = drive.serve(Fault.rate_limit(0.02), Fault.stall(after=0))
    with pytest.raises(StreamIdleError) as caught:
        drive.model(api, idle_timeout=2 * SHORT, max_retries=1).generate(HELLO)
    assert retry_after(caught.value) == 0.02


def test_a_connection_error_fails_at_once_if_the_backoff_would_outlast_a_clock(sync, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: pytest.fail("The call slept"))
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(StreamIdleError) as caught:
            sync.bare(api_key=KEY, base_url=url, idle_timeout=SHORT).generate(HELLO)
    assert isinstance(caught.value.__cause__, anthropic.APIConnectionError)


def test_a_large_write_on_a_stream_that_has_no_socket_goes_out_whole():
    class Pipe(httpcore2.NetworkStream):
        written = b""

        def write(self, buffer, timeout=None):
            self.written += bytes(buffer)

    pipe, data = Pipe(), bytes(range(256)) * 1000
    watch_connection(httpx2.Response(200, extensions={"network_stream": pipe}))
    context = contextvars.copy_context()
    context.run(WAITING.set, SimpleNamespace(has_ended=False, look=lambda: None, left=lambda: 1))
    context.run(pipe.write, data)
    assert pipe.written == data


def test_a_lost_connection_is_retried_while_there_is_time(sync):
    failures, fake = [httpx2.ConnectError("No route")], FakeAPI("Hi").transport()

    def respond(request):
        if failures:
            raise failures.pop()
        return fake.handle_request(request)

    client = sync.client(api_key=KEY, max_retries=1, http_client=httpx2.Client(transport=httpx2.MockTransport(respond)))
    assert sync.bare(client=client).generate(HELLO).text == "Hi"
