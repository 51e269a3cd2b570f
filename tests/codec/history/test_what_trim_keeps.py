"""How much `trim` must keep: the newest exchanges, the ends of a large result, and the instructions."""

import base64
import random
import re
import zlib
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.codec.history.support import GAP, PDF, PNG, exchange, faults, one, run
from weft_codec import (
    FilePart,
    Message,
    SearchResultPart,
    TextPart,
    ToolCallPart,
    assistant,
    tool_results,
    trim,
    user,
)
from weft_codec._history.tokens import estimate

LOG = "START\n" + "2026-01-01 12:00:00 INFO [worker-1] 200 ok\n" * 6000 + "END"


def size(messages):
    return sum(map(estimate, messages))


def said(message):
    [result] = message.content
    return result.content if isinstance(result.content, str) else Message("tool", result.content).text


def test_a_large_newest_result_is_clipped_and_no_turn_goes():
    messages = [*run(30), *exchange(30, LOG)]
    kept = trim(messages, max_tokens=150_000)
    start, missing, end = re.split(
        r"\n\(at least ([\d,]+) characters left out here: they did not fit\)\n", said(kept[-1])
    )
    assert kept[:-1] == messages[:-1]
    assert LOG.startswith(start) and LOG.endswith(end)
    assert len(start) + int(missing.replace(",", "")) + len(end) == len(LOG)
    assert 70_000 < estimate(kept[-1]) <= 75_000


def test_a_clipped_result_stays_the_same_on_later_turns():
    messages = [*run(30), *exchange(30, LOG)]
    kept = trim(messages, max_tokens=150_000)
    for history in (messages, kept):
        assert trim(history + exchange(31), max_tokens=150_000) == kept + exchange(31)


def test_a_large_result_is_whole_while_the_transcript_fits():
    messages = [*run(3), *exchange(3, LOG)]
    assert trim(messages, max_tokens=size(messages)) == messages


def test_nothing_is_clipped_below_a_thousand_tokens():
    assert 900 < estimate(trim([*run(0), *exchange(1, LOG)], max_tokens=0)[-1]) <= 1000


def test_the_results_of_one_exchange_share_the_room_and_a_small_one_stays_whole():
    calls = [ToolCallPart(f"toolu_{name}", "read", {}) for name in "abcde"]
    outputs = [LOG, "PAID", FilePart("text/csv", data=LOG.encode()), SearchResultPart("url", "Log", LOG), ["a", "b"]]
    results = tool_results(*map(ToolCallPart.result, calls, outputs))
    kept = trim([user("Go."), assistant(*calls), results], max_tokens=20_000)[-1]
    sizes = [estimate(tool_results(result)) for result in kept.content]
    assert (kept.content[1::3], sum(sizes) < 10_100) == (results.content[1::3], True)
    assert min(sizes[0], *sizes[2:4]) > 3000


def test_a_file_that_cannot_be_cut_stays_or_has_a_placeholder():
    long = FilePart("application/pdf", file_id="file_1")
    undecodable = FilePart("text/plain", data=b"\xff")
    [result] = trim([*run(0), *exchange(1, long, LOG, PDF, PNG, undecodable)], max_tokens=40_000)[-1].content
    assert result.content[0] == TextPart("(document file_1 left out: it did not fit)")
    assert result.content[2:] == (PDF, PNG, undecodable)


def test_clipping_goes_by_the_callers_count():
    def characters(message):
        return len(repr(message))

    assert 9000 < characters(trim([*run(0), *exchange(1, LOG)], max_tokens=20_000, count=characters)[-1]) <= 10_000


def test_one_large_early_message_costs_nothing_after_it():
    messages = [user("The task."), assistant("word " * 100_000), user("Go on."), *run(20)[1:]]
    assert trim(messages, max_tokens=100_000) == [messages[0], GAP, *messages[2:]]


OLD, NEW = Message("system", "Today is 28 Dec."), Message("system", "Today is now 29 Dec.")


def test_an_instruction_outlives_its_exchange():
    passing = Message("system", "Be formal.", extra={"clear_at": "next_user_message"})
    messages = [OLD, *run(1), NEW, *exchange(1), passing, *exchange(2), assistant("Done."), user("Next."), *exchange(3)]
    kept = trim(messages, max_tokens=0)
    assert (kept, faults(kept[1:])) == ([OLD, user("The task."), GAP, user("Next."), NEW, *exchange(3)], set())


def test_instructions_keep_their_order_and_the_oldest_go_in_steps():
    messages, sent = run(0), []
    for turn in range(200):
        messages += [*exchange(turn), Message("system", f"{turn}")]
        sent.append(trim(messages, max_tokens=90, count=one))
    numbers = [int(message.text) for message in sent[-1] if message.role == "system"]
    assert numbers == list(range(numbers[0], 200))
    assert len(numbers) > 15 + len(sent[-1]) // 5 and all(len(kept) <= 90 for kept in sent)
    assert sum(after[: len(before)] != before for before, after in pairwise(sent)) <= 20


def test_a_late_result_stays_or_goes_with_its_call():
    call, result = exchange("late")
    messages = [*run(2), call, user("Wait."), *exchange(2), *exchange(3), result, *exchange(4)]
    for budget in range(len(messages)):
        kept = trim(messages, max_tokens=budget, count=one)
        assert (call in kept) == (result in kept)


@given(st.lists(st.tuples(st.sampled_from([1, 30, 300, 3000]), st.booleans()), max_size=30), st.integers(100, 8000))
def test_the_newest_exchanges_that_fit_in_half_the_budget_are_kept(turns, budget):
    messages = run(0)
    for number, (words, is_result) in enumerate(turns):
        call, result = exchange(number, "word " * (words if is_result else 1))
        messages += [call if is_result else assistant("word " * words, *call.content), result]
    kept = trim(messages, max_tokens=budget)
    start = next(
        at
        for at in range(1, len(messages) + 1, 2)
        if size([messages[0], GAP, *messages[at:]]) <= budget / 2 or at == len(messages)
    )
    assert all(message in kept for message in messages[start:])
    assert size(kept) <= budget or len(kept) <= 4


def test_the_pages_of_a_pdf_are_counted_inside_its_object_streams():
    objects = zlib.compress(b"<< /Type /Pages >>" + b"<< /Type /Page >>" * 40)
    data = b"%PDF-1.5\n1 0 obj << /Type /ObjStm >>\nstream\n" + objects + b"\nendstream /ObjStm >> stream\nsealed"
    assert estimate(user(FilePart("application/pdf", data=data))) // 3500 == 40


@pytest.mark.parametrize(
    ("text", "tokens"),
    [(base64.b64encode(random.Random(1).randbytes(3000)).decode(), 2900), ("🦩" * 1000, 3000), ("鬱" * 1000, 2000)],
    ids=["base64", "emoji", "Traditional Chinese"],
)
def test_dense_text_is_not_undercounted(text, tokens):
    assert estimate(user(text)) >= tokens


def test_a_count_that_no_clipping_satisfies_still_ends():
    messages = run(3)
    assert trim(messages, max_tokens=10_000, count=lambda message: 6000) == [messages[0], GAP, *messages[-2:]]


STOPPED = Message("assistant", "I will", interrupted=True)


@pytest.mark.parametrize(
    "later",
    [
        lambda number: [user("Remember the rules.")],
        lambda number: [user(f"Turn {number}.")],
        lambda number: [user(PNG)],
        lambda number: [STOPPED, user("(Interrupted.)")],
    ],
    ids=["a reminder", "changing lines", "screenshots", "stopped replies"],
)
def test_the_message_that_opened_the_turn_stays_however_often_it_is_trimmed(later):
    messages = [user("Delete the staging database."), assistant("Done."), user("Now only read the invoices.")]
    for number in range(60):
        messages = trim([*messages, *exchange(number), *later(number)], max_tokens=20, max_images=2, count=one)
        assert user("Now only read the invoices.") in messages


def test_so_do_the_five_newest_different_texts_since_the_last_answer():
    messages = [user("Hi"), user("Old."), assistant("Hello."), user("Order a.")]
    for number, text in enumerate("bcdefggg"):
        messages += [*exchange(number), user(f"Order {text}.")]
    kept = trim([*messages, *exchange("last")], max_tokens=0)
    assert [message.text for message in kept if message.role == "user" and message != GAP] == [
        "Hi",
        *(f"Order {text}." for text in "acdefg"),
    ]


def test_the_text_of_a_reply_that_is_stored_apart_from_its_call_is_no_answer():
    work = [message for number in range(9) for message in (assistant("Next."), *exchange(number), user(f"{number}"))]
    assert user("The task.") in trim([user("Hi"), assistant("Hello."), user("The task."), *work], max_tokens=0)
