"""`trim`, by example and by law."""

import math
import random
from itertools import pairwise

import attrs
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

from tests.codec.history.support import GAP, OPTIONS, PDF, PNG, exchange, faults, one, run
from weft_codec import (
    EncodeError,
    FilePart,
    Message,
    ModelRequest,
    OpaquePart,
    ReasoningPart,
    RedactedReasoningPart,
    SearchResultPart,
    TextPart,
    ToolCallPart,
    ToolResultPart,
    assistant,
    encode,
    tool_results,
    trim,
    user,
)
from weft_codec._history.parts import kind_of_part, parts_of
from weft_codec._history.tokens import estimate
from weft_codec.strategies import transcripts


def least(messages):
    return trim(messages, max_tokens=0)


def images(messages):
    return [part for _, part in parts_of(messages) if kind_of_part(part) == "image"]


def test_what_fits_is_kept_as_the_same_objects():
    messages = run(5)
    for kept in (trim(messages), trim(iter(messages), max_tokens=11, max_images=0, count=one)):
        assert kept is not messages
        assert list(map(id, kept)) == list(map(id, messages))


def test_a_run_with_one_user_message_loses_its_oldest_exchanges():
    messages = [Message("system", "Be brief."), *run(30)]
    assert trim(messages, max_tokens=30, count=one) == [*messages[:2], GAP, *messages[-22:]]
    assert least(messages) == [*messages[:2], GAP, *messages[-2:]]


def test_the_users_orders_stay_though_their_exchanges_go():
    messages = [*run(2), user("Old."), *exchange(2), user("New."), *exchange(3), *exchange(4)]
    assert least(messages) == [user("The task."), GAP, user("Old."), GAP, user("New."), GAP, *exchange(4)]


def test_a_reply_stays_with_its_question():
    chat = [message for n in range(20) for message in (user(f"Q{n}"), assistant(f"A{n}"))][:-1]
    assert [message.text for message in trim(chat, max_tokens=7, count=one)] == [
        "Q0",
        GAP.text,
        "Q17",
        "A17",
        "Q18",
        "A18",
        "Q19",
    ]


def test_an_instruction_that_shares_a_message_with_results_keeps_their_calls():
    call, results = exchange(1)
    mixed = user(*results.content, "Also this.")
    assert least([*run(1), call, mixed, *exchange(2), *exchange(3)]) == [
        user("The task."),
        GAP,
        call,
        mixed,
        GAP,
        *exchange(3),
    ]


def test_the_newest_compaction_stays_and_what_precedes_it_goes_first():
    old, new = (assistant(OpaquePart({"type": "compaction", "content": text})) for text in ("Old.", "New."))
    later = [new, user("Go on."), *run(9)[5:]]
    messages = [*run(2), old, user("More."), *later]
    assert trim(messages, max_tokens=len(messages) - 1, count=one) == [messages[0], GAP, *later]
    assert least(messages) == [messages[0], GAP, *later[:2], GAP, *later[-2:]]


def test_a_compaction_in_a_system_message_is_no_place_to_cut():
    messages = [Message("system", [OpaquePart({"type": "compaction", "content": "A summary."})]), *run(3)]
    assert least(messages) == [*messages[:2], GAP, *messages[-2:]]


def server(kind, **fields):
    return OpaquePart({"type": kind, **fields})


CODE = server("server_tool_use", id="srvtoolu_1", name="code_execution", input={})
FROM_CODE = ToolCallPart(
    "toolu_c", "read", {}, extra={"caller": {"type": "code_execution_20260120", "tool_id": "srvtoolu_1"}}
)
LONG = ToolCallPart("toolu_long", "wait", {})
NEW_TOOL = server("tool_addition", tool={"type": "tool_definition", "definition": {"name": "later"}})
TIES = {
    "a server's result in a later turn": [
        *(assistant(CODE, FROM_CODE), tool_results(FROM_CODE.result("1"))),
        *(
            assistant(server("code_execution_tool_result", tool_use_id="srvtoolu_1", content={}), "Done."),
            user("Good."),
        ),
    ],
    "a call that is still running": [
        *(assistant(LONG), tool_results(ToolResultPart(LONG.id, "Begun.", extra={"status": "running"}))),
        *exchange(7),
        *(assistant("Waiting."), tool_results(LONG.result("Done."))),
    ],
    "a tool that a message defined": [
        *(*exchange(7), Message("system", [NEW_TOOL]), *exchange(8), user("Use it.")),
        *exchange(9, server("tool_reference", tool_name="later")),
    ],
}


def test_a_server_result_keeps_its_call_and_not_a_misplaced_copy():
    done = assistant(server("code_execution_tool_result", tool_use_id="srvtoolu_1", content={}))
    assert assistant(CODE) in least([*run(1), assistant(CODE), user("A"), assistant("B"), user(CODE), done])


def test_a_call_from_code_keeps_the_code_that_made_it():
    later = attrs.evolve(FROM_CODE, id="toolu_d")
    running = [message for call in (FROM_CODE, later) for message in (assistant(call), tool_results(call.result("1")))]
    running[0] = assistant(CODE, FROM_CODE)
    assert least([*run(3), *running]) == [*run(0), GAP, *running]


@pytest.mark.parametrize("name", TIES)
def test_what_a_kept_message_depends_on_stays(name):
    messages = [*run(3), *TIES[name]]
    for budget in range(len(messages)):
        kept = trim(messages, max_tokens=budget, count=one)
        assert (faults(kept), len(kept) < len(messages)) == (set(), True)


def test_a_tool_that_a_leading_message_defined_needs_nothing_more():
    messages = [Message("system", [NEW_TOOL]), *run(3), *exchange(9, server("tool_reference", tool_name="later"))]
    assert least(messages) == [*messages[:2], GAP, *messages[-2:]]


def test_a_tool_that_was_taken_away_is_not_given_back():
    removal, addition = (
        Message("system", [server(kind, tool={"type": "tool_reference", "name": "rm"})])
        for kind in ("tool_removal", "tool_addition")
    )
    assert removal in least([*run(1), removal, *run(4)[3:]])
    assert removal not in least([*run(1), removal, *exchange(9), addition, *run(4)[3:]])


def test_a_screenshot_does_not_take_the_place_of_the_users_last_words():
    assert user("New.") in least([*run(1), user("New."), *exchange(1), user(PNG), *exchange(2), user(PNG)])


def test_a_citation_goes_if_its_source_goes_or_moves():
    def cite(**where):
        return {"type": "char_location", "cited_text": "A", **where}

    def search(url):
        call = server("server_tool_use", id=f"srvtoolu_{url}", name="web_search", input={})
        return call, server("web_search_tool_result", tool_use_id=f"srvtoolu_{url}", content=[{"url": url}])

    stay = [cite(document_index=0), {"type": "web_search_result_location", "url": "b"}]
    go = [cite(document_index=1), cite(document_index=2), cite(search_result_index=0), {**stay[1], "url": "a"}]
    hit = SearchResultPart("https://a", "A", "Text.")
    messages = [user(PDF), *exchange(1, PDF, hit, PDF), assistant(*search("a"), "Found."), user(PDF, "And?")]
    reply = Message("assistant", [*search("b"), TextPart("So.", citations=stay + go)], fingerprint="a.b")
    kept = least([*messages, reply])
    assert (kept[-1].content[-1].citations, kept[-1].fingerprint) == (stay, "a.b")


def test_the_oldest_images_become_text_in_steps():
    counts = [len(images(trim(run(turns, lambda n: [PNG]), max_images=6))) for turns in range(5, 14)]
    assert counts == [5, 6, 4, 5, 6, 4, 5, 6, 4]
    kept = trim([user(PNG, PDF), *exchange(1, PNG)], max_images=1)
    assert kept == [user("(image left out: too many images)", PDF), *exchange(1, PNG)]


def test_before_any_reply_what_follows_the_newest_message_stays():
    messages = [user("The task."), user("First."), user("Now."), user("Now."), Message("system", "Be brief.")]
    assert trim(messages, max_tokens=0) == [*messages[:2], GAP, *messages[3:]]
    assert trim([tool_results()], max_tokens=0) == [tool_results()]


def test_a_step_takes_no_image_that_the_model_has_yet_to_see():
    assert len(images(trim([user(PNG), *exchange(1, *[PNG] * 6)], max_images=6))) == 6


@pytest.mark.parametrize("speaks_every", [1, 7, 1000])
def test_trimming_on_each_of_300_turns_misses_the_cache_on_at_most_one_in_ten(speaks_every):
    sizes, messages, ends = random.Random(speaks_every), [user("The task.")], []
    for turn in range(300):
        messages += exchange(turn, "word " * int(sizes.paretovariate(1.5) * 40))
        messages += [assistant("Done."), user(f"Next: {turn}")] * (turn % speaks_every == speaks_every - 1)
        ends.append(len(messages))
    tokens = {id(message): estimate(message) for message in messages}
    budget = sum(tokens.values()) // 6
    sent = [trim(messages[:end], max_tokens=budget, count=lambda m: tokens.get(id(m)) or estimate(m)) for end in ends]
    assert sum(after[: len(before)] != before for before, after in pairwise(sent)) <= 30
    assert budget / 2 < sum(map(estimate, sent[-1])) <= budget


def test_the_first_exchange_stands_for_the_task_if_the_user_wrote_nothing():
    first, second = (ToolCallPart(name, "look", {}) for name in "ab")
    opening = [assistant(first), tool_results(first.result("Done"))]
    messages = [*opening, assistant(second), tool_results(second.result("Done")), assistant()]
    assert trim(messages, max_tokens=0) == [*opening, GAP, assistant()]


def test_a_system_message_from_before_the_users_first_does_not_become_a_leading_one():
    call = ToolCallPart("a", "look", {})
    opening = [assistant(call), tool_results(call.result("Done")), Message("system", "In French.")]
    messages = [*opening, assistant("Oui."), user("More")]
    assert least(messages) == messages


@pytest.mark.parametrize("role", ["tool", "user"])
def test_a_system_message_that_only_results_follow_does_not_come_to_stand_before_a_users(role):
    summary = assistant(OpaquePart({"type": "compaction", "content": "So far", "signature": "s"}))
    orphan = Message(role, [ToolCallPart("a", "look", {}).result("Done")])
    messages = [summary, Message("system", [TextPart("In French.")]), orphan, assistant("Oui."), user("More")]
    messages += [assistant("Non."), user("Again"), assistant("Fin.")]
    assert least(messages) == [summary, orphan, GAP, messages[4], GAP, messages[6], messages[1], messages[7]]


@pytest.mark.parametrize("copy", ["PAID", [TextPart("PAID", cache=True)]])
def test_a_result_that_was_stored_twice_never_comes_to_answer_a_later_call_with_its_id(copy):
    pay, refund = ToolCallPart("call_0", "pay", {"note": "word " * 500}), ToolCallPart("call_0", "refund", {})
    paid, again = tool_results(pay.result("PAID")), tool_results(pay.result(copy))
    messages = [user("Pay."), assistant(pay), paid, assistant("Done."), again, user("Undo it.")]
    messages += [assistant(refund), user("Well?")]
    for budget in range(0, sum(map(estimate, messages)), 20):
        sent = encode(ModelRequest(trim(messages, max_tokens=budget)), OPTIONS).body["messages"]
        assert "No result was recorded" in str(sent[-2:])


def test_nor_does_the_copy_of_a_result_that_came_before_its_call():
    pay, refund = ToolCallPart("call_0", "pay", {}), ToolCallPart("call_0", "refund", {})
    paid, refused = tool_results(pay.result("PAID")), tool_results(refund.result("REFUSED"))
    messages = [user("Pay."), paid, assistant("Wait."), paid, refused, assistant(pay), user("Undo it.")]
    *_, answer, _ = encode(ModelRequest(least([*messages, assistant(refund), user("Well?")])), OPTIONS).body["messages"]
    assert answer["content"][0]["content"] == [{"type": "text", "text": "REFUSED"}]


def test_an_image_in_openais_spelling_counts_as_the_image_that_it_is_sent_as():
    leftover = OpaquePart({"type": "image_url", "image_url": {"url": "https://a/b"}})
    kept = trim([user(leftover), assistant("A cat."), user(PNG)], max_images=1)
    assert (images(kept), "left out" in kept[0].text) == ([PNG], True)
    assert estimate(user(leftover)) > 4000


def test_a_citation_that_is_left_with_only_an_orphan_search_is_sent_as_plain_text():
    search = server("server_tool_use", id="srvtoolu_1", name="web_search", input={})
    found, orphan = (
        server("web_search_tool_result", tool_use_id=call_id, content=[{"url": "https://a"}])
        for call_id in ("srvtoolu_1", "srvtoolu_2")
    )
    cited = TextPart("So.", citations=[{"type": "web_search_result_location", "url": "https://a"}])
    messages = [
        user("Look."),
        assistant(search, found, "Found."),
        user("Again."),
        assistant(orphan, cited),
        user("And?"),
    ]
    whole, trimmed = (encode(ModelRequest(each), OPTIONS).body["messages"] for each in (messages, least(messages)))
    assert whole[-2]["content"][-1]["citations"] == cited.citations
    assert trimmed[-2]["content"][-1] == {"type": "text", "text": "So."}


@given(transcripts() | transcripts(damaged=True), st.floats(0, 1), st.none() | st.integers(0, 3))
def test_the_laws(messages, share, max_images):
    budget = int(sum(map(estimate, messages)) * share)
    kept = trim(messages, max_tokens=budget, max_images=max_images)
    floor = trim(messages, max_tokens=0, max_images=max_images)
    assert sum(map(estimate, kept)) <= budget or kept == floor
    assert max_images is None or len(images(kept)) <= max_images
    shapes = [(m.role, len(m.content)) for m in kept if m != GAP]
    assert (GAP in kept) == (len(shapes) < len(messages))
    written = [m for m in messages if m.role == "user" and not any(isinstance(p, ToolResultPart) for p in m.content)]
    if all(message in written for message in messages if message.role == "user"):
        assert all(("user", len(message.content)) in shapes for message in written[:1] + written[-1:])
    last = max((at for at, message in enumerate(messages) if message.role == "assistant"), default=len(messages) - 1)
    if all(message.role != "assistant" for message in messages) and messages[-1:] and messages[-1].role != "system":
        # An instruction waits for the next reply, so here it comes last.
        shapes = [shape for shape in shapes if shape[0] != "system"]
    assert all(shapes[::-1][at] == (m.role, len(m.content)) for at, m in enumerate(messages[last:][::-1]) if written)
    try:
        before = {note.rule for note in encode(ModelRequest(messages), OPTIONS).notes}
    except EncodeError:
        reject()
    # A marker whose block is left out can land on another marker, which hides what else was wrong with it.
    if before & {"cache-ineligible", "cache-on-empty-text", "cache-on-thinking"}:
        before |= {"cache-on-thinking", "cache-too-many", "cache-ttl-order"}
    # So does leaving a marker out. And the placeholder for an opening orphan gives a system message a user to follow.
    if "cache-too-many" in before:
        before.add("cache-ttl-order")
    if next((message.role for message in messages if message.role != "system"), None) == "tool":
        before.add("system-role-position")
    # Two copies of a result that were clipped differently are two results.
    if "tool-result-duplicate" in before and any(message not in messages for message in kept if message != GAP):
        before.add("tool-result-misplaced")
    # A late result is only out of order once the turns between it and its call have joined.
    if "tool-result-misplaced" in before:
        before.add("tool-result-not-first")
    # An earlier search of the same URL hides that a citation's own source is an orphan.
    if "server-result-orphan" in before:
        before.add("citation-dangling")
    assert {note.rule for note in encode(ModelRequest(kept), OPTIONS).notes} <= before


@pytest.mark.parametrize(
    ("part", "tokens"),
    [
        (TextPart("word " * 100), 200),
        (TextPart("1," * 100), 200),
        (ReasoningPart("", "s" * 300), 100),
        (RedactedReasoningPart("d" * 300), 100),
        (FilePart("image/png", data=PNG.data + b"\0\0\0\rIHDR" + (1000).to_bytes(4) * 2), 1296 + 50),
        (FilePart("image/*", url="https://a/b"), 4784 + 50),
        (FilePart("application/pdf", data=b"%PDF- /Type /Pages /Type /Page /Type/Page"), 7000 + 50),
        (FilePart("application/pdf", data=b"%PDF-" + bytes(100_000)), 10_500 + 50),
        (FilePart("application/pdf", file_id="file_1"), 35_000 + 50),
        (TextPart("", citations=[{"cited_text": "c" * 381}]), 100),
    ],
)
def test_the_default_count(part, tokens):
    assert estimate(user(part)) - estimate(user()) == tokens


@pytest.mark.parametrize(
    ("keywords", "error"),
    [
        ({"max_tokens": "9"}, TypeError),
        ({"max_tokens": -1}, EncodeError),
        ({"max_images": True}, TypeError),
        ({"count": 5}, TypeError),
        ({"count": lambda message: None, "max_tokens": 1}, TypeError),
        ({"count": lambda message: math.nan, "max_tokens": 1}, EncodeError),
    ],
)
def test_a_wrong_argument_is_named(keywords, error):
    with pytest.raises(error, match=f"^{next(iter(keywords))}: "):
        trim(run(1), **keywords)
