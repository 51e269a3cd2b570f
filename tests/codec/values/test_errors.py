"""Errors hold their facts as fields, and survive a trip to another process."""

import copy
import pickle

import pytest

import weft_anthropic as shell
import weft_codec as w
from tests.codec.values.samples import label

STREAM = {"partial": w.PartialReply(w.assistant("a"), w.Usage(1)), "retryable": True, "type": "t", "request_id": "r"}
STATUS = {"status": 429, "type": "t", "retryable": True, "retry_after": 1.5, "request_id": "r", "code": "c"}
PLACE = {"rule": "text-empty", "path": "messages[1]"}
NO_FACTS = {"retryable": False, "type": None, "request_id": None}

ERRORS = [
    (w.WeftError("bad"), "bad", {}),
    (
        w.EncodeError("bad"),
        "request: bad [invalid-value]",
        {"rule": "invalid-value", "path": "request", "detail": "bad"},
    ),
    (w.EncodeError("bad", **PLACE), "messages[1]: bad [text-empty]", {**PLACE, "detail": "bad"}),
    (w.UnsupportedError("bad", **PLACE), "messages[1]: bad [text-empty]", {**PLACE, "detail": "bad"}),
    (w.LoadError("bad", path="messages"), "messages: bad", {"path": "messages", "detail": "bad"}),
    (w.OutputError("bad", raw="refusal", text="No"), "bad", {"raw": "refusal", "text": "No"}),
    (w.StreamError("bad"), "bad", {"partial": w.PartialReply(w.assistant(), w.Usage()), **NO_FACTS}),
    (w.StreamError("bad", **STREAM), "bad", STREAM),
    (w.StatusError("bad"), "bad", {"status": 400, "retry_after": None, "code": None, **NO_FACTS}),
    (w.StatusError("bad", **STATUS), "bad", STATUS),
    (w.ContextOverflowError("bad", **STATUS), "bad", STATUS),
    (shell.StreamIdleError("bad", **STREAM), "bad", STREAM),
    (shell.StreamDeadlineError("bad", **STREAM), "bad", STREAM),
    (shell.RequestsDeniedError("bad"), "bad", {}),
]


@pytest.mark.parametrize(("error", "text", "fields"), ERRORS)
def test_an_error_and_its_copies_have_the_same_class_text_and_fields(error, text, fields):
    for twin in (error, pickle.loads(pickle.dumps(error)), copy.copy(error), copy.deepcopy(error)):
        public = {name: value for name, value in vars(twin).items() if not name.startswith("_")}
        assert (type(twin), str(twin), twin.args, public) == (type(error), text, (text,), fields)


def test_a_note_added_to_an_error_pickles_with_it():
    error = w.LoadError("bad", path="messages")
    error.add_note("in history.json")
    assert pickle.loads(pickle.dumps(error)).__notes__ == ["in history.json"]


@pytest.mark.parametrize(
    ("kind", "bases"),
    [
        (w.WeftError, (Exception,)),
        (w.EncodeError, (w.WeftError, ValueError)),
        (w.UnsupportedError, (w.EncodeError,)),
        (w.LoadError, (w.WeftError, ValueError)),
        (w.OutputError, (w.WeftError, ValueError)),
        (w.StreamError, (w.WeftError,)),
        (w.StatusError, (w.WeftError,)),
        (w.ContextOverflowError, (w.StatusError,)),
        (shell.StreamIdleError, (w.StreamError, TimeoutError)),
        (shell.StreamDeadlineError, (w.StreamError, TimeoutError)),
        (shell.RequestsDeniedError, (w.WeftError,)),
    ],
    ids=label,
)
def test_an_error_is_caught_by_its_bases(kind, bases):
    assert kind.__bases__ == bases


def test_an_error_is_not_retryable_unless_it_says_so():
    assert w.StreamError("a").retryable is False
    assert (w.StatusError("a").retryable, w.StatusError("a").status) == (False, 400)
