"""The commands `encode`, `decode` and `diff`. Each returns its exit status."""

import json
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from unicodedata import normalize

import attrs

from weft_anthropic._cli.readers import (
    BadJsonError,
    UnreadableError,
    check_count,
    label,
    read_document,
    read_events,
)
from weft_anthropic._cli.terminal import say, show, warn
from weft_codec import (
    Decoder,
    Encoded,
    EncodeError,
    LoadError,
    Message,
    ModelEvent,
    ModelFinish,
    ModelRequest,
    Options,
    StreamError,
    diff_prefix,
    dump_event,
    encode,
    load_messages,
    parse_request,
)
from weft_codec._for_shell import has_api_keys, is_stored_format

_SHOWN = 400


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except LoadError as error:
        raise UnreadableError(name, str(error)) from None


def report(encoded: Encoded, name: str) -> None:
    for note in encoded.notes:
        warn(f"{label(name)}: note: {note}")
    for header, value in sorted(encoded.headers.items()):
        warn(f"{label(name)}: note: send this with the header {header}: {value}")


def encode_command(args: Namespace) -> int:
    stored = read_document(args.transcript)
    if not isinstance(stored, list | None):
        raise UnreadableError(args.transcript, "is no list of messages; for a request body, use lint or fix")
    check_count(stored, args.transcript)
    with _loading(args.transcript):
        messages: Sequence[Message] = load_messages(stored)
        if stored and has_api_keys(stored) and not is_stored_format(stored):
            # A history that is all text is valid in both formats.
            messages = parse_request({"messages": stored}, model=args.model)[0].messages
    # A stored transcript has no system prompt or tools, so its thinking cannot be checked against them.
    messages = [attrs.evolve(message, fingerprint="") for message in messages]
    try:
        encoded = encode(ModelRequest(messages), Options(args.model))
    except EncodeError as error:
        warn(f"{label(args.transcript)}: error: {error}")
        return 1
    report(encoded, args.transcript)
    show(encoded.body)
    return 0


def decode_command(args: Namespace) -> int:
    finish = None
    try:
        for event in _decoded(args.file):
            if args.events:
                show(dump_event(event), indent=None)
            finish = event if isinstance(event, ModelFinish) else finish
    except StreamError as error:
        warn(f"{label(args.file)}: {error}")
        return 1
    except BadJsonError as error:
        warn(f"{label(args.file)}: The reply broke off: the rest {error.cause}")
        return 1
    if finish and not args.events:
        show(dump_event(finish))
    return 0


def _decoded(name: str) -> Iterator[ModelEvent]:
    decoder = Decoder(None)
    for event in read_events(name):
        yield from decoder.feed(event)
    yield from decoder.end()


def diff_command(args: Namespace) -> int:
    bodies = read_document(args.before), read_document(args.after)
    try:
        change = diff_prefix(*bodies)
    except LoadError as error:
        raise UnreadableError(args.before if error.path.startswith("before") else args.after, error.detail) from None
    if change is None:
        say("The second request extends the first: the cached prefix holds.")
        return 0
    before, after = _quoted(change.before), _quoted(change.after)
    if normalize("NFKC", before) == normalize("NFKC", after):
        # They would look the same, as an accent composed in two ways does.
        before, after = json.dumps(change.before), json.dumps(change.after)
    # Long values are shown from a little before the first character that differs.
    same = next((at for at, (old, new) in enumerate(zip_longest(before, after)) if old != new), 0)
    start = max(same - _SHOWN // 4, 0) if max(len(before), len(after)) > _SHOWN else 0
    say(f"The cached prefix breaks at {change.path}")
    for title, text in (("before", before), ("after", after)):
        say(f"  {title}: {_excerpt(text, start)}")
    say(f"  invalidates: {', '.join(change.invalidates)}")
    return 1


def _quoted(value: object) -> str:
    return "(nothing)" if value is None else json.dumps(value, ensure_ascii=False)


def _excerpt(text: str, start: int) -> str:
    opening = "..." if start else ""
    closing = "..." if len(text) > start + _SHOWN else ""
    return opening + text[start : start + _SHOWN] + closing
