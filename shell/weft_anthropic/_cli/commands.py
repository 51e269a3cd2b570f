"""The commands that work on files. Each returns its exit status."""

import json
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import zip_longest
from typing import Any
from unicodedata import normalize

import attrs

from weft_anthropic._cli.readers import (
    NotJsonError,
    UnreadableError,
    check_count,
    label,
    read_document,
    read_events,
    read_requests,
)
from weft_anthropic._cli.terminal import say, show, warn
from weft_codec import (
    Decoder,
    Encoded,
    EncodeError,
    Finding,
    LoadError,
    ModelEvent,
    ModelFinish,
    ModelProfile,
    ModelRequest,
    Options,
    StreamError,
    diff_prefix,
    dump_event,
    encode,
    lint,
    load_messages,
    parse_request,
)

_SHOWN = 400


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except LoadError as error:
        raise UnreadableError(name, str(error)) from None


def _encoded(request: ModelRequest, options: Options, name: str) -> Encoded | None:
    try:
        encoded = encode(request, options)
    except EncodeError as error:
        warn(f"{label(name)}: error: {error}")
        return None
    for note in encoded.notes:
        warn(f"{label(name)}: note: {note}")
    for header, value in sorted(encoded.headers.items() - options.extra_headers.items()):
        warn(f"{label(name)}: note: send this with the header {header}: {value}")
    return encoded


def encode_command(args: Namespace) -> int:
    stored = read_document(args.transcript)
    if not isinstance(stored, list | None):
        raise UnreadableError(args.transcript, "is no list of messages; for a request body, use lint or fix")
    check_count(stored, args.transcript)
    with _loading(args.transcript):
        # A stored transcript has no system prompt or tools, so its thinking cannot be checked against them.
        messages = [attrs.evolve(message, fingerprint="") for message in load_messages(stored)]
    encoded = _encoded(ModelRequest(messages), Options(args.model), args.transcript)
    if encoded is None:
        return 1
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
    except NotJsonError as error:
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


def _headers(args: Namespace) -> dict[str, str]:
    return {name: ",".join(value for key, value in args.header if key == name) for name, _ in args.header}


def _findings(body: Any, args: Namespace) -> list[Finding]:
    unnamed = args.model and isinstance(body, dict) and not body.get("model")
    return lint(body, headers=_headers(args), profile=ModelProfile.for_model(args.model) if unnamed else None)


def lint_command(args: Namespace) -> int:
    status, found = 0, []
    for name in args.requests:
        try:
            found += [(place, finding) for place, body in read_requests(name) for finding in _findings(body, args)]
        except UnreadableError as error:
            warn(f"weft-anthropic: {error}")
            status = 2
    if args.json:
        show([{"file": place, **attrs.asdict(finding)} for place, finding in found])
    else:
        for place, finding in found:
            say(f"{place}: {finding}")
    return status or int(any(finding.severity == "error" for _, finding in found))


def fix_command(args: Namespace) -> int:
    name, body = args.request, read_document(args.request)
    if isinstance(body, dict) and "messages" in body and not (body.get("model") or args.model):
        raise UnreadableError(name, "names no model; give one with --model")
    with _loading(name):
        request, options = parse_request(body, headers=_headers(args), model=args.model)
    found = _findings(body, args)
    if not found:
        show(body)
        return 0
    encoded = _encoded(request, options, name)
    if encoded is None:
        return 1
    if encoded.notes or _errors(found):
        # The model and `stream` travel beside the codec's body, and stay as the file had them.
        kept = {key: body[key] for key in ("model", "stream") if key in body}
        body = kept | {key: value for key, value in encoded.body.items() if key != "model"}
    if any(finding.path == "top_k" for finding in _errors(_findings(body, args))):
        # It travels in `extra_body`, which `encode` leaves alone.
        del body["top_k"]
    remaining = _errors(_findings(body, args))
    reported = {item.rule for item in encoded.notes} | {item.rule for item in remaining}
    for finding in _errors(found):
        # Some faults are mended in reading, such as arguments kept as text.
        if finding.rule not in reported:
            warn(f"{label(name)}: note: {finding.path}: repaired [{finding.rule}]")
    for finding in remaining:
        warn(f"{label(name)}: {finding}")
    show(body)
    return int(bool(remaining))


def _errors(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]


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
        say(f"  {title}: {'...' * (start > 0)}{text[start : start + _SHOWN]}{'...' * (len(text) > start + _SHOWN)}")
    say(f"  invalidates: {', '.join(change.invalidates)}")
    return 1


def _quoted(value: object) -> str:
    return "(nothing)" if value is None else json.dumps(value, ensure_ascii=False)
