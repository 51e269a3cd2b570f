"""The loopback server, as a client that is not the SDK meets it."""

import json
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection, IncompleteRead

import pytest

from tests.shell.testing.support import ASK
from weft_anthropic.testing import FakeAPI, Fault

BODY = json.dumps(ASK).encode()


def connect(url):
    return HTTPConnection(url.removeprefix("http://"), timeout=30)


@contextmanager
def connected(fake):
    with fake.serve() as url, closing(connect(url)) as connection:
        yield connection


def reply_text(connection):
    return json.load(connection.getresponse())["content"][0]["text"]


def test_one_connection_carries_plain_and_chunked_requests(capfd):
    with connected(FakeAPI("one", "two", "three")) as connection:
        texts, sockets = [], set()
        for body in (BODY, iter([BODY[:20], BODY[20:]]), BODY):
            connection.request("POST", "/v1/messages", body)
            sockets.add(connection.sock)
            texts.append(reply_text(connection))
    assert (texts, len(sockets)) == (["one", "two", "three"], 1)
    assert capfd.readouterr() == ("", "")


def test_a_repeated_header_keeps_all_its_values():
    fake = FakeAPI("Hi")
    with connected(fake) as connection:
        connection.putrequest("POST", "/v1/messages")
        for name, value in (("Anthropic-Beta", "a"), ("anthropic-beta", "b"), ("content-length", len(BODY))):
            connection.putheader(name, value)
        connection.endheaders(BODY)
        reply_text(connection)
    assert fake.requests[0].headers["anthropic-beta"] == "a, b"


def test_a_get_is_told_that_nothing_is_there():
    with connected(FakeAPI()) as connection:
        connection.request("GET", "/v1/models")
        response = connection.getresponse()
        assert (response.status, json.load(response)["error"]["type"]) == (404, "not_found_error")


def test_a_length_that_is_no_number_is_a_quiet_400(capfd):
    with connected(FakeAPI()) as connection:
        connection.request("POST", "/v1/messages", headers={"content-length": "many"})
        with connection.getresponse() as response:
            assert (response.status, b"is no number" in response.read()) == (400, True)
    assert capfd.readouterr() == ("", "")


def test_leaving_the_block_ends_a_stall_and_every_thread():
    before = set(threading.enumerate())
    with FakeAPI(Fault.stall()).serve() as url:
        connection = connect(url)
        connection.request("POST", "/v1/messages", json.dumps(ASK | {"stream": True}))
        response = connection.getresponse()
    assert set(threading.enumerate()) <= before
    with closing(connection), response, pytest.raises(IncompleteRead):
        response.read()
