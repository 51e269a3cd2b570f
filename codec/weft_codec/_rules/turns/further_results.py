"""A call that has more than one result, as when a real one follows "cancelled". The API takes only one."""

from weft_codec._api.kinds import blocks_of, unmarked
from weft_codec._draft.nodes import Block
from weft_codec._json import as_text, canonical
from weft_codec._rules.blocks.calls import EMPTY_RESULT, NO_RESULT
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule

REPEATED = Rule(
    "tool-result-duplicate",
    "the call has a result already; keep one",
    fix="left out: it repeats the call's result",
)
JOINED = REPEATED.but(
    problem="the call has another result already; join the two", fix="joined to the call's earlier result"
)
_NO_RESULT_AS_STORED = (NO_RESULT, "No result was recorded for this tool call.")
"""Stored histories may hold the shorter form."""


def what_it_says(result: Block) -> str:
    """A text that is equal for two results which differ only in spelling and cache markers."""
    content = [unmarked(block) for block in blocks_of(result.to_json().get("content"))]
    return canonical([content, bool(result.json.get("is_error"))])


def as_one(results: list[Block], review: Review, *, needed: bool) -> list[Block]:
    """One result with the contents of all of these, and after it any that are to be left as they are."""
    if len(results) == 1:
        return results
    first, *further = results
    seen, different, left = {what_it_says(first)}, [first], []
    for result in further:
        said = what_it_says(result)
        if not review.found(REPEATED if said in seen else JOINED, result.path, needed=needed):
            left.append(result)
        elif said not in seen:
            seen.add(said)
            different.append(result)
    return [_joined(different) if len(different) > 1 else first, *left]


def _joined(results: list[Block]) -> Block:
    real = [result for result in results if not _is_only(result, *_NO_RESULT_AS_STORED)] or results
    spoken = [result for result in real if not _is_only(result, EMPTY_RESULT)] or real[:1]
    joined = results[0].without("is_error")
    if all(result.json.get("is_error") for result in real):
        joined = joined.with_fields(is_error=True)
    return joined.holding([block for result in spoken for block in result.content()])


def _is_only(result: Block, *placeholders: str) -> bool:
    texts = [as_text(block.json.get("text")) for block in result.content()]
    return len(texts) == 1 and texts[0] in placeholders
