"""A body as the checks read it, and what they report."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, pairwise
from typing import Literal, NamedTuple, TypeAlias

import attrs

from weft_codec._api.kinds import CONTAINERS, blocks_of
from weft_codec._api.versions import NEW_VERSION, betas_of, platform_of, version_of
from weft_codec._json import Object, as_list, as_object, as_text, kind_of
from weft_codec._values.notes import Note, Rule
from weft_codec._values.profiles import ModelProfile

Severity: TypeAlias = Literal["error", "warning"]


@attrs.frozen
class Finding:
    """A rule that a body breaks. An error is known to be rejected; a warning may be."""

    rule: Rule
    severity: Severity
    path: str
    detail: str

    def __str__(self) -> str:
        return f"{self.severity}: {self.path}: {self.detail} [{self.rule}]"


def error(rule: Rule, path: str, detail: str) -> Finding:
    return Finding(rule, "error", path, detail)


def warning(rule: Rule, path: str, detail: str) -> Finding:
    return Finding(rule, "warning", path, detail)


def errors(faults: Iterable[Note | None]) -> Iterator[Finding]:
    return (error(fault.rule, fault.path, fault.detail) for fault in faults if fault)


class Spot(NamedTuple):
    """A block or a tool. `holder` is a role, `prompt`, `tools`, or the kind of the result that it is inside."""

    path: str
    kind: str
    block: Object
    holder: str


class Turn(NamedTuple):
    """Consecutive messages of one role, which the API joins before it checks them. `path` is that of the last."""

    role: str
    path: str
    spots: list[Spot]

    def calls(self) -> list[Spot]:
        return [spot for spot in self.spots if (spot.holder, spot.kind) == ("assistant", "tool_use")]

    def results(self) -> list[Spot]:
        return [spot for spot in self.spots if (spot.holder, spot.kind) == ("user", "tool_result")]


NO_TURN = Turn("", "", [])


@attrs.frozen
class View:
    """A body of any shape, taken apart once for all the checks."""

    body: Object
    profile: ModelProfile
    version: str | None
    betas: list[str]
    platform: str
    messages: list[tuple[str, Object]]
    tools: list[Spot]
    turns: list[Turn]
    spots: list[Spot]
    """The blocks of the system prompt and of the messages, each followed by those inside it."""

    @staticmethod
    def of(body: Object, headers: Mapping[str, str], profile: ModelProfile | None) -> "View":
        messages = [(f"messages[{index}]", as_object(item)) for index, item in enumerate(body["messages"])]
        turns = list(_turns(messages))
        top = [*_spots(body.get("system"), "system", "prompt"), *(spot for turn in turns for spot in turn.spots)]
        return View(
            body,
            profile or ModelProfile.for_model(as_text(body.get("model"))),
            version_of(body, headers),
            betas_of(body, headers),
            _platform(body),
            messages,
            list(_spots(as_list(body.get("tools")), "tools", "tools")),
            turns,
            list(_with_inner(top)),
        )

    def neighbours(self) -> Iterator[tuple[Turn, Turn]]:
        """Each turn with the next. `NO_TURN` stands before the first and after the last."""
        return pairwise([NO_TURN, *self.turns, NO_TURN])

    def in_new_version(self, rule: Rule, path: str, detail: str) -> Iterator[Finding]:
        """A finding for what only the newer API version rejects."""
        if self.version is None:
            yield warning(rule, path, f"{detail} (under API version {NEW_VERSION})")
        elif self.version >= NEW_VERSION:
            yield error(rule, path, detail)


def only_sets_effort(message: Object) -> bool:
    """Such a message is no turn: it may stand anywhere."""
    return message.get("role") == "system" and not message.get("content") and bool(message.get("output_config"))


def _turns(messages: list[tuple[str, Object]]) -> Iterator[Turn]:
    spoken = [(path, message) for path, message in messages if not only_sets_effort(message)]
    for role, group in groupby(spoken, lambda item: as_text(item[1].get("role"))):
        run = list(group)
        spots = [spot for path, message in run for spot in _spots(message.get("content"), f"{path}.content", role)]
        yield Turn(role, run[-1][0], spots)


def _platform(body: Object) -> str:
    """Only Bedrock and Vertex take a version in the body, and they spell the newer one alike."""
    return "this platform" if body.get("anthropic_version") == NEW_VERSION else platform_of(body)


def _spots(content: object, path: str, holder: str) -> Iterator[Spot]:
    for index, block in enumerate(blocks_of(content)):
        yield Spot(path if isinstance(content, str) else f"{path}[{index}]", kind_of(block), block, holder)


def inner(spot: Spot) -> list[Spot]:
    return list(_spots(spot.block.get("content"), f"{spot.path}.content", spot.kind)) if spot.kind in CONTAINERS else []


def _with_inner(spots: list[Spot]) -> Iterator[Spot]:
    for spot in spots:
        yield spot
        yield from _with_inner(inner(spot))
