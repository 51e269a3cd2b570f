"""The little that `Repair` keeps between calls, and what it must not do to another call."""

import json
from itertools import islice

import pytest

from tests.codec.rejections.support import (
    ASK,
    CALL,
    CLEAN,
    DAMAGED,
    TOOL,
    UNREADABLE,
    YES,
    Answer,
    Server,
    bad_pdfs,
    blocks,
    by,
    corrupt,
    error_body,
    line,
    pdf,
    result,
    said,
    seen,
    shot,
    stale,
    thinking,
    unanswered,
)
from weft_codec import decode_error
from weft_codec._for_repair import Endpoint, Memory, Tries, read_rejection


def passing(*errors):
    """A judge that gives these errors, one a send, and then no more."""
    rest = iter(errors)
    return lambda body, headers: islice(rest, 1)


def images_sent(server):
    return sum(block["type"] == "image" for block in server.sent)


def screenshots(*names):
    return [message for name in names for message in (said("user", shot(name)), YES)]


HANDBOOK = {"type": "document", "source": {"type": "file", "file_id": "file_1"}}
NOT_FOUND = Answer(404, error_body("File not found: file_1"))


@pytest.mark.parametrize(("book", "errors"), [(HANDBOOK, [NOT_FOUND]), (pdf("book"), ["Could not process PDF"] * 2)])
def test_a_passing_error_takes_a_shared_file_from_no_other_user(book, errors):
    server = Server(passing(*errors))
    server.send(*seen(book))
    assert book not in server.sent
    assert (server.send(*seen(book)), server.sent[0]) == (1, book)


def test_a_set_is_forgotten_once_a_request_passes_with_one_of_its_files():
    server = Server(passing(*["Could not process PDF"] * 2))
    server.send(*seen(pdf("book")))
    server.send(*seen(pdf("book")))
    server.judges = [passing("Could not process PDF")]
    assert (server.send(*seen(pdf("book"))), server.sent[0]) == (2, pdf("book"))


def test_one_corrupt_old_screenshot_costs_none_of_those_that_come_later():
    server, names = Server(corrupt), ["first", "bad"]
    assert server.send(*screenshots(*names), ASK) == 3
    for number in range(31):
        names.append(number)
        assert server.send(*screenshots(*names), ASK) == 2
    assert images_sent(server) == 32


def test_a_set_is_tried_only_if_the_request_holds_all_of_it():
    server = Server(corrupt)
    server.send(ASK, CALL, result(shot("sound"), shot("bad")))
    server.judges = [passing("Could not process image")]
    assert (server.send(*seen(shot("sound"))), images_sent(server)) == (2, 1)


def test_later_guesses_add_to_a_set_and_a_file_that_a_passing_error_took_comes_back():
    server = Server(corrupt)
    server.send(*screenshots("bad"), ASK)
    server.judges.append(passing("Could not process image"))
    assert (server.send(*screenshots("bad", 1, 2), ASK), images_sent(server)) == (3, 1)
    assert (server.send(*screenshots("bad", 1, 2), ASK), images_sent(server)) == (2, 2)


def test_if_the_api_names_one_file_of_a_set_all_go_with_their_own_reasons():
    def judge(body, headers):
        for path, block in blocks(body):
            if block in faults:
                yield f"{path}.pdf.source.base64.data: {words[faults.index(block)]}"

    faults = [pdf("locked"), pdf("long"), pdf("huge")]
    words = ["The PDF is password protected.", "A maximum of 100 PDF pages may be provided.", "It exceeds 32 MB"]
    server = Server(judge)
    assert [server.send(*seen(*faults)) for _ in range(2)] == [4, 2]
    reasons = ["it is protected by a password", "it has too many pages", "it is too large"]
    assert server.sent[:3] == list(map(line, reasons))


@pytest.mark.parametrize("url", ["https://a/b.png", "http://a/b.png"])
def test_a_set_with_a_url_lasts_ten_minutes(url):
    def download(body, headers):
        return ["Unable to download the file." for _, block in blocks(body) if block["type"] == "image"]

    server, sends = Server(download), []
    for server.now in (0, 599, 601, 602):
        sends.append(server.send(*seen(by("url", url))))
    assert (sends, server.sent[0]) == ([3, 2, 3, 2], line("it could not be fetched", f"image {url}"))


@pytest.mark.parametrize("bad", [shot("bad"), by("file", "file_1")])
def test_any_other_set_lasts(bad):
    server, sends = Server(lambda body, headers: ["Could not process image" for _, b in blocks(body) if b == bad]), []
    for server.now in (0, 1_000_000):
        sends.append(server.send(*seen(bad)))
    assert sends == [3, 2]


def test_files_that_went_for_their_number_enter_no_set():
    server = Server(passing("too many images and documents: 4 + 0 > 2"))
    server.send(*screenshots(1, 2, 3, 4), ASK)
    server.judges = [passing("Could not process image")]
    assert (server.send(*screenshots(1, 2, 3, 4), ASK), images_sent(server)) == (2, 4)


def test_a_count_of_tokens_leaves_nothing_behind():
    server, upload = Server(bad_pdfs), said("user", pdf("bad"), "Read it.")
    server.fails(upload, is_count=True)
    server.fails(upload, ASK)
    server.judges = [passing(*["Could not process PDF"] * 2)]
    server.send(*seen(pdf("sound")), is_count=True)
    server.judges = [passing("Could not process PDF")]
    assert (server.send(*seen(pdf("sound"))), server.sent[0]) == (2, pdf("sound"))


def test_an_error_about_stale_thinking_confirms_no_guess():
    def stale_after_an_edit(body, headers):
        return stale(body, headers) if "left out" in json.dumps(body) else []

    history = [
        said("user", shot("bad")),
        YES,
        said("user", by("url", "https://a")),
        said("assistant", thinking("stale")),
    ]
    server = Server(stale_after_an_edit, corrupt)
    server.send(*history, ASK, model="claude-opus-5-5")
    assert (server.sent[0], server.sent[2]) == (line(UNREADABLE, "image"), by("url", "https://a"))


POLICY = ["Follow this policy.", pdf("bad policy")]


@pytest.mark.parametrize(
    ("later", "has_moved_on"),
    [
        ([said("user", *POLICY, "Ann asks."), ASK], True),
        ([said("user", *POLICY, "Ann asks.", "Hello?")], True),
        ([said("user", *POLICY, "Ann asks again."), ASK], True),
        ([said("user", *POLICY, "Ann asks.")], False),
        ([said("user", *POLICY, "Bob asks.", "At length.")], False),
        ([said("user", "Another policy.", POLICY[1], "Ann asks."), ASK], False),
    ],
)
def test_who_has_moved_on(later, has_moved_on):
    server = Server(bad_pdfs)
    server.fails(said("user", *POLICY, "Ann asks."))
    if has_moved_on:
        server.send(*later)
    else:
        server.fails(*later)
    assert (server.reason, line(UNREADABLE) in server.sent) == ("new-file", has_moved_on)


@pytest.mark.parametrize(("key", "words"), [("another key", "Ann asks."), ("a key", "Bob asks.")])
def test_another_user_with_the_same_file_and_more_messages_gets_the_error(key, words):
    server = Server(bad_pdfs)
    server.fails(said("user", pdf("bad"), "Ann asks."))
    server.key = key
    assert "not valid" in server.fails(said("user", pdf("bad"), words), ASK)


def test_a_continued_thread_keeps_its_tools_names_and_no_other_thread_gets_them():
    error = error_body("tools.0.custom.name: String should match pattern '^[a-zA-Z0-9_-]{1,128}$'")
    memory = Memory()
    first = Tries(CLEAN | {"tools": [{**TOOL, "name": "files.read"}]}, memory, 0)
    first.rejected(read_rejection(decode_error(400, error)), Endpoint())
    [alias] = first.sending.aliases
    memory.remember_thread("msg_1", (alias,))
    threads = (CLEAN | {"thread": {"previous_message_id": reply}} for reply in ("msg_1", "msg_2"))
    assert [Tries(thread, memory, 0).sending.aliases for thread in threads] == [(alias,), ()]


@pytest.mark.parametrize(
    ("call", "body", "goes_on"), [("a", DAMAGED, True), ("b", DAMAGED, False), ("a", DAMAGED | {"model": "x"}, False)]
)
def test_only_the_same_call_with_the_same_body_goes_on_after_an_overload(call, body, goes_on):
    memory = Memory()
    tries = Tries(DAMAGED, memory, 0)
    tries.rejected(read_rejection(decode_error(400, error_body(*unanswered(DAMAGED, {})))), Endpoint())
    tries.interrupted("a")
    retry = Tries(body, memory, 0)
    retry.resume(call)
    assert retry.sending.body == (tries.sending.body if goes_on else body)


def test_the_memory_is_bounded_and_holds_no_content(monkeypatch):
    monkeypatch.setattr("weft_codec._middleware.memory.MOST_ENTRIES", 10)
    server = Server(corrupt, bad_pdfs)
    for number in range(30):
        server.send(*seen(pdf(f"bad {number}")))
        server.fails(said("user", pdf(f"bad {number}"), "s3cr3t"))
    tables = [vars(server.memory.bad_files), vars(server.memory.given_errors)]
    assert [len(table) for each in tables for table in each.values()] == [10, 10]
    assert not {"s3cr3t", pdf("bad 29")["source"]["data"]} & set(repr(tables).split("'"))


def test_junk_passes_while_sets_are_remembered():
    server = Server(bad_pdfs)
    server.send(*seen(pdf("bad")))
    server.judges = []
    junk = [None, {"role": "user", "content": [None, {"source": {}}, {"content": [5]}]}]
    assert (server.send(*junk), server.bodies[-1]) == (1, CLEAN | {"messages": junk})
