"""One driver for both models, and a loopback server whose connections a test can watch."""

import asyncio
import inspect
import select
import socket
import ssl
import time
from contextlib import suppress
from itertools import chain

import anthropic
import pytest

from weft_anthropic import AsyncModel, AsyncModelStream, Model, ModelStream
from weft_anthropic._sdk import http
from weft_anthropic.testing import FakeAPI, Fault
from weft_anthropic.testing._server import Server
from weft_codec import ModelRequest, user

NAME = "claude-sonnet-4-6"
KEY = "fake-key-0123456789"
HELLO = ModelRequest([user("Hello")])
HTTPX2 = tuple(map(int, http.__version__.split(".")[:2]))
SDK = tuple(map(int, anthropic.__version__.split(".")[:2]))


def needs_sdk(major, minor, what):
    return pytest.mark.skipif((major, minor) > SDK, reason=f"this SDK lacks {what}")


SHORT = 0.4
"""A limit that a test means to outlast."""
PATIENCE = 10
"""A limit that only a bug outlasts."""


@pytest.fixture(params=["http", "https"], name="scheme")
def with_and_without_tls(request):
    """Import this into a module to run each of its tests both ways."""
    return request.param


def spoiled(change, reply="Hi"):
    """A fault that passes the steps of a sound reply through `change`."""
    return Fault(reply, lambda answer, framing: answer._replace(steps=change(list(answer.steps))))


def followed_by(steps, reply="Hi"):
    return spoiled(lambda sound: chain(sound, steps), reply)


def error_status(status, message, headers=None):
    return Fault.status(status, {"type": "error", "error": {"type": "some_error", "message": message}}, headers=headers)


def eventually(condition, sleep=time.sleep):
    give_up = time.monotonic() + PATIENCE
    while not condition() and time.monotonic() < give_up:
        sleep(0.005)
    return condition()


def has_ended(connection):
    """A server that has filled the client's window can stay blocked in its write long after the client has left."""
    try:
        readable, _, _ = select.select([connection], [], [], 0)
        return bool(readable) and not socket.socket.recv(connection, 1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
    except BlockingIOError:
        return False
    except (OSError, ValueError):
        return connection.fileno() == -1


class TlsServer(Server):
    def __init__(self, respond, authority):
        super().__init__(respond)
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(self.context)

    def get_request(self):
        connection, address = super().get_request()
        return self.context.wrap_socket(connection, server_side=True, do_handshake_on_connect=False), address

    def finish_request(self, request, client_address):
        # A client may leave in the handshake.
        with suppress(OSError):
            request.do_handshake()
            super().finish_request(request, client_address)


class Served:
    """A fake API on loopback."""

    def __init__(self, stack, script, respond, authority):
        api = FakeAPI(*script)
        self.requests = api.requests
        self.server = TlsServer(respond or api._respond, authority) if authority else Server(respond or api._respond)
        self.url = stack.enter_context(self.server.running()).replace("http", "https" if authority else "http")

    def is_left(self):
        """Whether the client closes every connection. The event loop stands still meanwhile."""
        return eventually(lambda: all(map(has_ended, list(self.server.connections))))


class Blocking:
    """An async model or stream with the interface of its sync twin."""

    def __init__(self, target, runner):
        self.target = target
        self.runner = runner

    def _run(self, awaitable):
        async def wait():
            return await awaitable

        return self.runner.run(wait())

    def __getattr__(self, name):
        member = getattr(self.target, name)
        if inspect.iscoroutinefunction(member):
            return lambda *args, **keywords: self._run(member(*args, **keywords))
        if name == "stream":
            return lambda *args, **keywords: Blocking(member(*args, **keywords), self.runner)
        return member

    def __repr__(self):
        return repr(self.target)

    def __enter__(self):
        self._run(self.target.__aenter__())
        return self

    def __exit__(self, *exc_info):
        return self._run(self.target.__aexit__(*exc_info))

    def __iter__(self):
        return self

    def __next__(self):
        try:
            return self._run(anext(self.target))
        except StopAsyncIteration:
            raise StopIteration from None


class Driver:
    """Builds models of one kind, sync or async, that a test uses as if they were all sync."""

    def __init__(self, stack, runner, *, is_async, authority):
        self.authority = authority
        self.is_async = is_async
        self.runner = runner
        self.served = []
        self.owned = []
        self._stack = stack

    def serve(self, *script, respond=None):
        self.served.append(Served(self._stack, script, respond, self.authority))
        return self.served[-1]

    def bare(self, name=NAME, **keywords):
        """A model with only the given arguments."""
        model = Blocking(AsyncModel(name, **keywords), self.runner) if self.is_async else Model(name, **keywords)
        self.owned.append(model)
        return model

    def model(self, api, name=NAME, **keywords):
        return self.bare(name, **{"api_key": KEY, "base_url": api.url, "max_retries": 0, **keywords})

    def client(self, kind="Anthropic", **keywords):
        client = getattr(anthropic, f"Async{kind}" if self.is_async else kind)(**{"max_retries": 0, **keywords})
        self.owned.append(Blocking(client, self.runner) if self.is_async else client)
        return client

    def in_process(self, api, **keywords):
        return self.bare(client=api.async_client() if self.is_async else api.client(), **keywords)

    def wrap(self, events):
        """The stream that a wrapper would build over a generator of these events."""
        if not self.is_async:
            return ModelStream(events)

        async def generate():
            try:
                for event in events:
                    yield event
            finally:
                getattr(events, "close", lambda: None)()

        return Blocking(AsyncModelStream(generate()), self.runner)

    def sleep(self, seconds):
        self.runner.run(asyncio.sleep(seconds))
