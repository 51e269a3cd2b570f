"""The commands `lint` and `fix`. Each returns its exit status."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import attrs

from weft_anthropic._cli.commands import report
from weft_anthropic._cli.readers import UnreadableError
from weft_anthropic._cli.requests import Request, read_requests
from weft_anthropic._cli.terminal import say, show, warn
from weft_codec import Finding, LoadError, ModelProfile, lint, repair
from weft_codec._for_shell import RENAMING, as_object, body_around, is_message_list

_REPEATED_ID = Finding("request-shape", "error", "custom_id", "an earlier request of the batch has this id; rename one")


def _body(request: Request) -> Any:
    return body_around(request.value) if is_message_list(request.value) else request.value


def _keywords(body: object, args: Namespace) -> dict[str, Any]:
    """The keywords for `lint` and `repair`."""
    headers = {name: [value for key, value in args.header if key == name] for name, _ in args.header}
    needs_model = args.model and not as_object(body).get("model")
    return {"headers": headers, "profile": ModelProfile.for_model(args.model) if needs_model else None}


def _findings(request: Request, body: object, args: Namespace) -> list[Finding]:
    found = lint(body, **_keywords(body, args))
    return [_REPEATED_ID, *found] if request.repeats_id else found


def _errors(request: Request, body: object, args: Namespace) -> list[Finding]:
    return [finding for finding in _findings(request, body, args) if finding.severity == "error"]


def lint_command(args: Namespace) -> int:
    status, found = 0, []
    for name in args.requests:
        errors: Sequence[UnreadableError]
        try:
            _, requests, errors = read_requests(name)
        except UnreadableError as error:
            requests, errors = [], [error]
        for unreadable in errors:
            warn(f"weft-anthropic: {unreadable}")
            status = 2
        for request in requests:
            found += [(request.place, finding) for finding in _findings(request, _body(request), args)]
    if args.json:
        show([{"file": place, **attrs.asdict(finding)} for place, finding in found])
    else:
        for place, finding in found:
            say(f"{place}: {finding}")
    return status or int(any(finding.severity == "error" for _, finding in found))


def fix_command(args: Namespace) -> int:
    values, requests, torn_lines = read_requests(args.request)
    if torn_lines:
        raise torn_lines[0]
    remaining = [(request.place, finding) for request in requests for finding in _fix(request, args)]
    if len(requests) == 1 and (malformed := next((f for _, f in remaining if _is_malformed(f)), None)):
        raise UnreadableError(requests[0].place, f"{malformed.path}: {malformed.detail}")
    # A lone request that would still be rejected is printed only if a setting is malformed, for that to be seen.
    if len(requests) > 1 or _can_be_printed([finding for _, finding in remaining]):
        is_lines = len(values) > 1 or args.request.endswith((".jsonl", ".ndjson"))
        for value in values:
            show(value, indent=None if is_lines else 2)
    for place, finding in remaining:
        warn(f"{place}: {finding}")
    return int(bool(remaining))


def _is_malformed(finding: Finding) -> bool:
    return finding.rule == "request-shape" and finding.path.startswith(("messages", "body"))


def _can_be_printed(remaining: list[Finding]) -> bool:
    return all(finding.rule == "request-shape" and not _is_malformed(finding) for finding in remaining)


def _fix(request: Request, args: Namespace) -> list[Finding]:
    """Gives the errors that remain. A request that cannot be repaired stays as it was."""
    body, is_list = _body(request), is_message_list(request.value)
    if not is_list and "messages" in as_object(body) and not (body.get("model") or args.model):
        raise UnreadableError(request.place, "names no model; give one with --model")
    try:
        repaired = repair(body, **_keywords(body, args))
    except LoadError:
        return _errors(request, body, args)
    if request.is_in_batch and any(note.rule in RENAMING for note in repaired.notes):
        # Nothing would give the batch's results their own names back.
        return _errors(request, body, args)
    fixed = repaired.body
    # `repair` cannot tell a body for counting tokens, which has no max_tokens, but this command takes none.
    if is_unset := fixed.get("max_tokens") is None:
        fixed["max_tokens"] = 4096
    remaining = _errors(request, fixed, args)
    if _can_be_printed(remaining):
        report(repaired, request.place)
        if is_unset:
            warn(f"{request.place}: note: max_tokens: set to 4096 [max-tokens-ceiling]")
        request.replace(_as_list(fixed) if is_list else fixed)
    return remaining


def _as_list(body: dict[str, Any]) -> object:
    """A system message that became the system prompt has no place in a list."""
    return {"system": body["system"], "messages": body["messages"]} if "system" in body else body["messages"]
