"""The errors whose words state a fact about the model. Each corrects one field of its profile, whatever its id is."""

import re
from typing import Any, NamedTuple

import attrs

from weft_codec._rules.wordings import plainly
from weft_codec._values.notes import RuleId
from weft_codec._values.profiles import EFFORTS, ModelProfile


class Fact(NamedTuple):
    rule: RuleId
    """The one that acts on the corrected profile."""
    field: str
    value: Any = None
    lacks: tuple[str, ...] = ()
    """For a field that lists choices, those to take out. `value` then holds those to put in."""

    def correct(self, profile: ModelProfile) -> ModelProfile:
        value = self.value
        if self.lacks:
            value = [*(choice for choice in getattr(profile, self.field) if choice not in self.lacks), *(value or ())]
        return attrs.evolve(profile, **{self.field: value})


_TYPES = "thinking_types"
_FACTS = (
    (
        "to turn thinking off on this model.*between_tools",
        Fact("thinking-disabled-unsupported", _TYPES, ("between_tools",), ("disabled",)),
    ),
    (
        "thinking.type.disabled is not supported",
        Fact("thinking-disabled-unsupported", _TYPES, lacks=("disabled", "between_tools")),
    ),
    (
        "thinking.type.enabled is not supported",
        Fact("thinking-enabled-unsupported", _TYPES, ("adaptive",), ("enabled",)),
    ),
    (
        "(adaptive thinking|thinking.type.adaptive) is not supported|thinking: input tag adaptive",
        Fact("thinking-adaptive-unsupported", _TYPES, ("enabled",), ("adaptive",)),
    ),
    ("type.between_tools is not supported", Fact("between-tools-unsupported", _TYPES, lacks=("between_tools",))),
    (
        "(temperature|top_p|top_k) is (deprecated|not supported) for this",
        Fact("sampling-model", "sampling", "defaults"),
    ),
    ("temperature and top_p cannot both be", Fact("temperature-with-top-p", "sampling", "one")),
    ("(temperature|top_p|top_k) m.* when thinking is enabled", Fact("sampling-with-thinking", "thinking_limits", True)),
    (
        "greater than thinking.budget_tokens|budget_tokens: input should be gr",
        Fact("thinking-budget", "thinking_limits", True),
    ),
    ("role system is not supported|unexpected role system", Fact("system-role-unsupported", "system_role", False)),
    (
        r"does not support the effort parameter|(?<![\w.])output_config(.effort)?: extra inputs",
        Fact("effort-unsupported", "efforts", ()),
    ),
    (
        "is not supported when thinking is disabled",
        Fact("thinking-off-high-effort", "high_effort_needs_thinking", True),
    ),
    ("supports per-turn effort", Fact("message-effort-unsupported", "message_effort_on", ())),
    ("strategy requires thinking to be enabled", Fact("clear-thinking-off", "thinks_by_default", False)),
)
"""The first that matches holds."""


def fact_in(words: str) -> Fact | None:
    said = plainly(words)
    if most := re.search(r"max_tokens: \d{1,12} > ([1-9]\d{0,11}), which is the maximum", said):
        return Fact("max-tokens-ceiling", "max_output", int(most[1]))
    if effort := re.search(r"does not support effort level (\w+)", said):
        listed = re.findall(r"\w+", said.partition("supported levels:")[2])
        lacks = [level for level in EFFORTS if level not in listed] if listed else [effort[1]]
        return Fact("effort-unsupported", "efforts", lacks=tuple(lacks)) if lacks else None
    return next((fact for pattern, fact in _FACTS if re.search(pattern, said)), None)
