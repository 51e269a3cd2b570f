"""Thinking blocks. One is kept whole or left out: never edited (`thinking-modified`), and never turned into text."""

import re

from weft_codec._draft.nodes import Block
from weft_codec._json import as_text
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule, on_blocks

UNSIGNED = Rule(
    "thinking-signature-invalid",
    "thinking needs the signature that it came with; drop it",
    fix="reasoning without a signature was left out",
    always=True,
)
EMPTY_UNSIGNED = UNSIGNED.but(id="thinking-empty-unsigned")
FOREIGN = Rule(
    "thinking-signature-invalid",
    "this signature is another vendor's; drop the thinking",
    fix="reasoning with another vendor's signature was left out",
)
_FOREIGN_SIGNATURE = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[^@]+@[^@]+", re.IGNORECASE)
TEXT_MISSING = Rule(
    "thinking-key-missing",
    'signed thinking needs its text, if only ""',
    fix="thinking without text was given an empty one",
    always=True,
)


@on_blocks("thinking")
def unsigned(block: Block, review: Review) -> Block | None:
    # Compatible servers want their own thinking back, signed or not.
    target = review.target
    if target.profile.unsigned_thinking or (not target.is_claude and review.mode in ("lint", "repair")):
        return block
    text, signature = block.json.get("thinking"), as_text(block.json.get("signature"))
    if not signature:
        return None if review.found(UNSIGNED if text else EMPTY_UNSIGNED, block.path) else block
    if target.is_claude and ("@" in signature or len(signature) == 36) and _FOREIGN_SIGNATURE.fullmatch(signature):
        return None if review.found(FOREIGN, block.path) else block
    if not isinstance(text, str) and review.found(TEXT_MISSING, block.path):
        return block.with_fields(thinking="")
    return block


DATA_MISSING = Rule(
    "redacted-data-invalid",
    "redacted thinking needs the data that it came with; drop it",
    fix="redacted reasoning without data was left out",
)


@on_blocks("redacted_thinking")
def redacted(block: Block, review: Review) -> Block | None:
    return None if not as_text(block.json.get("data")) and review.found(DATA_MISSING, block.path) else block
