"""The size of a request."""

from weft_codec._json import (
    MAX_BYTES,
)
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule

TOO_LARGE = Rule(
    "request-too-large",
    "a request may take at most 128 MB; trim it, or send files by id",
    refusal="a request may take at most 128 MB; trim the transcript, or send files by id",
    always=True,
)


def least_limit(review: Review) -> int:
    return MAX_BYTES


def check(size: int, review: Review) -> None:
    if size > least_limit(review):
        review.found(TOO_LARGE, "request", at="body")
