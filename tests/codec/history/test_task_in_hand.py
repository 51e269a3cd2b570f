"""A law of a whole loop: the task in hand is always sent, and a few innocent messages always get an answer.

The model here reads only the wire. It counts tokens in its own way, and refuses whatever holds a forbidden word.
"""

import base64
import json

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from tests.codec.history.support import OPTIONS, PNG
from weft_codec import (
    ContextOverflowError,
    Decoder,
    FilePart,
    ModelRequest,
    decode_error,
    decode_message,
    dump_messages,
    encode,
    load_messages,
    open_calls,
    recover,
    reply_events,
    tool_results,
    trim,
    user,
    without_refused,
)

WINDOW, PAGE, FORBIDDEN = 20_000, 2_000, "FORBIDDEN"
SIZES = st.sampled_from([0, 0.1, 0.55, 1.5])
"""As shares of the window: nothing, a little, what fits only alone, and what never fits."""


def tokens(value):
    if isinstance(value, list):
        return sum(map(tokens, value))
    if not isinstance(value, dict):
        return len(str(value)) // 4
    source = value.get("source", {})
    if value.get("type") == "image":
        return 800
    if "file_id" in source:
        return PAGE * int(source["file_id"].removeprefix("file_"))
    if source:
        return PAGE * base64.b64decode(source["data"]).count(b"/Type /Page ")
    return sum(map(tokens, value.values()))


def prose(share):
    return "word " * int(share * WINDOW * 4 / 5)


def reply_of(block, stop_reason):
    return {"id": "msg_1", "content": [block], "stop_reason": stop_reason}


class Conversation(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.messages, self.task, self.count = [], None, 0
        self.unanswered = 0
        """How many messages of the user's have come since the model last answered."""

    def say(self, *parts):
        self.messages.append(user(*parts))
        self.unanswered += 1

    def order(self, *parts):
        self.count += 1
        self.task = f"Task {self.count}."
        self.say(self.task, *parts)

    def send(self):
        """The request that fits, or None if the user's newest words never can."""
        for _ in range(40):
            request = ModelRequest(self.messages)
            encoded = encode(request, OPTIONS)
            assert self.task is None or self.task in json.dumps(encoded.body)
            if (size := tokens(encoded.body["messages"])) <= WINDOW:
                return encoded
            error = decode_error(400, {"error": {"message": f"prompt is too long: {size} tokens > {WINDOW} maximum"}})
            try:
                self.messages, _ = recover(error, request, OPTIONS)
            except ContextOverflowError:
                assert any(tokens(message.text) > WINDOW / 2 for message in self.messages if message.role == "user")
                return None
        raise AssertionError("recover made no progress")

    def ask(self, block, stop_reason):
        """The reply, or None after an error or a refusal."""
        if (encoded := self.send()) is None:
            return None
        if FORBIDDEN in json.dumps(encoded.body):
            self.messages, self.task = without_refused(self.messages), None
            return None
        self.messages.append(decode_message(reply_of(block, stop_reason), encoded).message)
        return self.messages[-1]

    def is_due(self):
        return bool(self.messages) and self.messages[-1].role != "assistant"

    @rule(share=SIZES)
    def user_writes(self, share):
        self.order(*filter(None, [prose(share)]))

    @rule(share=SIZES, is_by_id=st.booleans())
    def user_sends_a_file(self, share, is_by_id):
        pages = 1 + int(share * WINDOW / PAGE)
        source = {"file_id": f"file_{pages}"} if is_by_id else {"data": b"%PDF-1.4" + b"/Type /Page " * pages}
        self.order(FilePart("application/pdf", **source))

    @rule()
    def user_asks_for_something_forbidden(self):
        self.order(FORBIDDEN)

    @precondition(is_due)
    @rule(part=st.sampled_from(["Remember the rules.", PNG]))
    def app_adds_something(self, part):
        self.say(part)

    @precondition(is_due)
    @rule(share=SIZES, times=st.integers(1, 4), is_forbidden=st.sampled_from([False, False, False, True]))
    def model_calls_a_tool(self, share, times, is_forbidden):
        for _ in range(times):
            self.count += 1
            if self.ask({"type": "tool_use", "id": f"toolu_{self.count}", "name": "read", "input": {}}, "tool_use"):
                [call] = open_calls(self.messages)
                self.messages.append(tool_results(call.result(FORBIDDEN if is_forbidden else f"Read. {prose(share)}")))

    @precondition(is_due)
    @rule()
    def model_answers(self):
        if self.ask({"type": "text", "text": "Done."}, "end_turn"):
            self.task, self.unanswered = None, 0

    @precondition(is_due)
    @rule()
    def user_stops_the_reply(self):
        if encoded := self.send():
            text = FORBIDDEN if FORBIDDEN in json.dumps(encoded.body) else "I will"
            decoder = Decoder(encoded)
            for event in reply_events(reply_of({"type": "text", "text": text}, "end_turn"))[:-2]:
                decoder.feed(event)
            self.messages.append(decoder.partial.message)
            self.say("(The reply was interrupted.)")

    @rule(budget=st.sampled_from([0, 2_000, WINDOW]))
    def app_trims(self, budget):
        self.messages = trim(self.messages, max_tokens=budget, max_images=1)

    @rule()
    def app_reloads(self):
        self.messages = load_messages(json.loads(json.dumps(dump_messages(self.messages))))

    def teardown(self):
        """Each refusal goes back one message, so the number of those since the last answer bounds the wait."""
        for _ in range(self.unanswered + 3):
            self.order()
            if self.ask({"type": "text", "text": "Hello."}, "end_turn"):
                return
        raise AssertionError("The conversation is stuck")


TestConversation = Conversation.TestCase
TestConversation.settings = settings(max_examples=4 * settings().max_examples, stateful_step_count=25)
