"""`Repair`: changes only a request that the API has just rejected. adr/0016 has the reasons."""

import inspect
import os
from collections.abc import Callable, Iterable
from typing import Any, Self, get_args

import anthropic

from weft_anthropic._repair import installing
from weft_anthropic._repair.replies import is_failure, needs_body
from weft_anthropic._repair.requests import BATCH, COUNT, CREATE, Sender, Settings, repaired_batch, route_of
from weft_codec import EncodeError, Note
from weft_codec._for_repair import Memory
from weft_codec._for_shell import Platform, RuleId, require


class Repair(anthropic.Middleware):
    """Repairs a request that the API has rejected and sends it again, and raises for a stream that ends early.

    `platform` overrides what the URL shows. `skip` names rules to leave to the API. `dry_run` only reports. `on_notes`
    gets the notes of each request that was repaired. The variable `WEFT_REPAIR`, set to `off` or `dry-run`, overrides
    the code. Safe to share.
    """

    def __init__(
        self,
        *,
        platform: Platform | None = None,
        skip: Iterable[str] = (),
        dry_run: bool = False,
        on_notes: Callable[[tuple[Note, ...]], object] | None = None,
    ) -> None:
        require(dry_run, "dry_run", bool)
        if on_notes is not None and (not callable(on_notes) or inspect.iscoroutinefunction(on_notes)):
            raise TypeError(f"on_notes: must be a function that is not async, or None, not {on_notes!r:.80}")
        if platform is not None and platform not in get_args(Platform):
            raise EncodeError(f"must be one of {', '.join(get_args(Platform))}, not {platform!r}", path="platform")
        mode = os.environ.get("WEFT_REPAIR", "").strip().lower()
        if mode not in ("", "on", "off", "dry-run"):
            raise EncodeError(f"must be on, off or dry-run, not {mode!r:.80}", path="WEFT_REPAIR")
        self._is_off = mode == "off"
        self._settings = Settings(platform, _rule_ids(skip), dry_run or mode == "dry-run", on_notes)
        self._memory = Memory()

    def __repr__(self) -> str:
        if self._is_off:
            return "Repair(WEFT_REPAIR=off)"
        return "Repair(dry_run=True)" if self._settings.is_dry_run else "Repair()"

    def install(self) -> Self:
        """Add this to every client of the SDK's that is built from now on, unless it has a `Repair` of its own."""
        installing.install(self)
        return self

    def uninstall(self) -> None:
        """Undo `install`. The clients that were built meanwhile keep it."""
        installing.uninstall(self)

    def handle(self, request: anthropic.APIRequest, call_next: anthropic.CallNext) -> anthropic.APIResponse[Any]:
        """What a sync client calls for each attempt."""
        if (sender := self._sender(request)) is None:
            return call_next(self._beforehand(request))
        while True:
            try:
                response = call_next(sender.request())
            except (ValueError, anthropic.APIConnectionError) as error:
                if sender.retries_failure(error):
                    continue
                raise
            if is_failure(response) or needs_body(response, sender.aliases, streams=request.stream):
                response.read()
            if not sender.retries_response(response):
                return sender.answer(response)

    async def handle_async(
        self, request: anthropic.APIRequest, call_next: anthropic.AsyncCallNext
    ) -> anthropic.AsyncAPIResponse[Any]:
        """What an async client calls for each attempt."""
        if (sender := self._sender(request)) is None:
            return await call_next(self._beforehand(request))
        while True:
            try:
                response = await call_next(sender.request())
            except (ValueError, anthropic.APIConnectionError) as error:
                if sender.retries_failure(error):
                    continue
                raise
            if is_failure(response) or needs_body(response, sender.aliases, streams=request.stream):
                await response.read()
            if not sender.retries_response(response):
                return sender.answer(response)

    def _sender(self, request: anthropic.APIRequest) -> Sender | None:
        return Sender(request, self._settings, self._memory) if self._covers(request, CREATE, COUNT) else None

    def _beforehand(self, request: anthropic.APIRequest) -> anthropic.APIRequest:
        return repaired_batch(request, self._settings) if self._covers(request, BATCH) else request

    def _covers(self, request: anthropic.APIRequest, *routes: str) -> bool:
        return not self._is_off and route_of(request) in routes and isinstance(request.json, dict)


def _rule_ids(given: Iterable[str]) -> frozenset[str]:
    if isinstance(given, (str, bytes)) or not isinstance(given, Iterable):
        raise TypeError(f"skip: must be a set of the ids of rules, not {type(given).__name__}")
    ids = list(given)
    for rule_id in ids:
        if rule_id not in get_args(RuleId):
            raise EncodeError(
                f"{rule_id!r:.80} is not the id of a rule; the manual's page of rules has them", path="skip"
            )
    return frozenset(ids)
