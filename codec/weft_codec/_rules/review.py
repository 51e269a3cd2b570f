"""One run of the rules: what they are judging for, and what becomes of each fault that they find."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias

import attrs
from attrs import Factory

from weft_codec._api.kinds import TOOLSET
from weft_codec._api.names import Alias
from weft_codec._api.parameters import continues_thread, output_format, resumes_turn
from weft_codec._api.versions import NEW_VERSION
from weft_codec._draft.carry import Carry
from weft_codec._draft.head import Head
from weft_codec._errors import EncodeError
from weft_codec._json import Object, as_list, as_object, as_text
from weft_codec._rules.plan import ALL_ERRORS, EVERY_ERROR, Fix, FixKind, Plan
from weft_codec._rules.rule import Finding, Rule, Severity
from weft_codec._values.notes import Note
from weft_codec._values.profiles import ModelProfile, is_claude, wants_own_history

UNNAMED_CLOUD = "this platform"
"""The platform of a body that is for Bedrock or Vertex and does not say which. Findings show these words."""

Mode: TypeAlias = Literal["lint", "repair", "auto", "off"]
"""`lint` and `repair` are those functions. The others are those of `encode`, where `strict` runs as `auto`."""


@attrs.frozen
class Target:
    """Where the request goes, with the version and the betas that the caller named."""

    profile: ModelProfile
    platform: str
    version: str | None
    betas: list[str]
    is_claude: bool
    """False only where the model is plainly another's."""
    takes_any_call_id: bool

    @staticmethod
    def of(model: object, profile: ModelProfile, platform: str, version: str | None, betas: list[str]) -> "Target":
        return Target(profile, platform, version, betas, is_claude(model), wants_own_history(as_text(model)))


@attrs.frozen
class Context:
    """All that the rules for messages may know of the head. While it stays equal, their work can be reused."""

    aliases: Mapping[str, Alias] = Factory(dict)
    has_format: bool = False
    continues_thread: bool = False
    resumes_turn: bool = False
    prompt: Object = attrs.field(factory=dict, eq=False)
    """The `system` and `tools` that are sent."""
    prompt_digest: bytes = b""
    tool_names: frozenset[str] = frozenset()
    has_unnamed_tools: bool = False
    """Whether a toolset, an MCP server or a thread brings tools whose names the request does not show."""

    @staticmethod
    def of(head: Head, settings: Object, prompt: Object, prompt_digest: bytes = b"") -> "Context":
        """`settings` and `prompt` are as they are sent."""
        is_thread = continues_thread(settings)
        names = frozenset(as_text(as_object(tool).get("name")) for tool in as_list(prompt.get("tools")))
        return Context(
            aliases=head.aliases,
            has_format=bool(output_format(settings)),
            continues_thread=is_thread,
            resumes_turn=resumes_turn(settings),
            prompt=prompt,
            prompt_digest=prompt_digest,
            tool_names=names,
            has_unnamed_tools=is_thread or bool(settings.get("mcp_servers")) or "" in names,
        )


class Entry(NamedTuple):
    """A repair or a refusal. `rank` is the place of its check in the order."""

    rank: int
    rule: Rule
    note: Note
    limit: int | None = None

    def error(self, detail: str) -> EncodeError:
        error = self.rule.error(detail, rule=self.rule.id, path=self.note.path)
        error._limit, error._is_bad_file = self.limit, self.rule.is_bad_file
        return error


@attrs.define
class Review:
    mode: Mode
    target: Target
    context: Context = Context()
    carry: Carry = Factory(Carry)
    rank: int = 0
    head: Head = Factory(lambda: Head({}))
    """A body's settings, tools and system prompt, as they are to be sent."""
    subject: str = ""
    """What a refusal begins with."""
    findings: list[Finding] = Factory(list)
    repairs: list[Entry] = Factory(list)
    refusal: Entry | None = None
    """The first in the order."""
    plan: Plan = EVERY_ERROR
    """The fixes to make, in the mode `repair`."""
    used: set[Fix] = Factory(set)
    """The fixes that decided something."""
    from_class: frozenset[str] = frozenset()
    """The paths of the schemas that came from a class, which checks what the API cannot."""

    def found(
        self,
        rule: Rule,
        path: str,
        *,
        at: str | list[str] = "",
        needed: bool = False,
        limit: int | None = None,
        **facts: object,
    ) -> bool:
        """Report a fault, and learn whether to fix it.

        `path` is its place in the caller's input, and `at` its exact places in the body, if those differ. `repair`
        fixes what its plan says, and what is `needed` because of that. `facts` fill the braces in the rule's texts.
        """
        facts["limit"] = limit
        if self.mode == "lint":
            self._tell(rule, [at or path] if isinstance(at, str) else at, facts)
            return False
        if not self._acts_on(rule, needed):
            return False
        if rule.refusal and self.mode != "repair" and (self.refusal is None or self.rank < self.refusal.rank):
            text = rule.refusal if isinstance(rule.refusal, str) else rule.problem or ""
            self.refusal = Entry(self.rank, rule, Note(rule.id, path, self.subject + text.format(**facts)), limit)
        if rule.fix:
            note = Note(rule.id, path, rule.fix.format(**facts), _loses=rule.loses)
            self.repairs.append(Entry(self.rank, rule, note))
        return rule.fix is not None

    def _acts_on(self, rule: Rule, needed: bool) -> bool:
        if self.mode == "repair":
            return rule.fix is not None and rule.id not in self.plan.skipped and (needed or self.will_fix(rule))
        return (self.mode == "auto" and not rule.awaits_rejection) or rule.always

    def will_fix(self, rule: Rule) -> bool:
        """Whether `repair` is to fix this rule's fault. Ask only where the fault is, since the answer is recorded."""
        fix, fixes = Fix(FixKind.RULE, rule.id), self.plan.fixes
        if rule.id in self.plan.skipped:
            return False
        if fix not in fixes and not (ALL_ERRORS in fixes and self._severity(rule) == "error"):
            return False
        self.used.add(fix)
        return True

    def applies(self, fix: Fix, rule: Rule, path: str) -> bool:
        """Like `found`, for a fix that only the API's rejection can call for."""
        if fix not in self.plan.fixes or not self.found(rule, path, needed=True):
            return False
        self.used.add(fix)
        return True

    def notes(self) -> tuple[Note, ...]:
        return tuple(entry.note for entry in sorted(self.repairs, key=lambda entry: entry.rank))

    def raise_refusal(self, *, is_strict: bool = False) -> None:
        """Strictly, the first repair is a refusal too."""
        if self.refusal:
            raise self.refusal.error(self.refusal.note.detail)
        if is_strict:
            forbidden = (entry for entry in self.repairs if not entry.rule.always)
            if first := min(forbidden, key=lambda entry: entry.rank, default=None):
                raise first.error(f"repair='strict' forbids this repair ({first.note.detail})")

    def may_have_tool(self, name: str) -> bool:
        defined = self.carry.defined_tools
        return (
            name in self.context.tool_names or name in defined or self.context.has_unnamed_tools or TOOLSET in defined
        )

    def _severity(self, rule: Rule) -> Severity | None:
        if rule.problem is None:
            return None
        if rule.severity != "by version":
            return rule.severity
        version = self.target.version
        if version is None:
            return "warning"
        return "error" if version >= NEW_VERSION else None

    def _tell(self, rule: Rule, paths: list[str], facts: Object) -> None:
        if rule.problem and (severity := self._severity(rule)):
            detail = rule.problem.format(**facts)
            if rule.severity == "by version" and severity == "warning":
                detail += f" (under API version {NEW_VERSION})"
            self.findings += [Finding(rule.id, severity, path, detail) for path in paths]
