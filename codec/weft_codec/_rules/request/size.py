"""The size of a request. No source says which megabyte a limit is in, so a request is refused past the binary one."""

from weft_codec._json import MAX_BYTES
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule

TOO_LARGE = Rule(
    "request-too-large",
    "a request may take at most 128 MB; trim it, or send files by id",
    refusal="a request may take at most 128 MB; trim the transcript, or send files by id",
    always=True,
)
OVER_PLATFORM = Rule("request-too-large", "{where} takes at most {limit} MB in a request; trim it", refusal=True)
IN_DOUBT = Rule("request-too-large", "{where} may take no more than {limit} MB in a request", "warning")

_LIMITS: dict[str, list[tuple[int, Rule, str, int]]] = {
    "anthropic": [(32 << 20, IN_DOUBT, "a cloud that serves Anthropic's own API", 32)],
    "vertex": [(30 << 20, OVER_PLATFORM, "Vertex", 30)],
    "bedrock": [(25_000_000, OVER_PLATFORM, "Bedrock", 25), (20_000_000, IN_DOUBT, "Bedrock", 20)],
}


def least_limit(review: Review) -> int:
    return min((limit[0] for limit in _LIMITS.get(review.target.platform, ())), default=MAX_BYTES)


def check(size: int, review: Review) -> None:
    for most, rule, where, limit in [(MAX_BYTES, TOO_LARGE, "", 128), *_LIMITS.get(review.target.platform, ())]:
        if size > most:
            review.found(rule, "request", at="body", where=where, limit=limit)
            return
