"""The laws prove little unless the strategies behind them bring every rule into play."""

from typing import get_args

from hypothesis import Phase, given, seed, settings

from weft_codec import EncodeError, encode, lint
from weft_codec._values.notes import RuleId
from weft_codec.strategies import options, requests

OUT_OF_REACH = {
    "no value can hold the shape": {"thinking-modified", "json-limits"},
    "only extra_body can": {
        "between-tools-unsupported",
        "cache-auto-ttl-clash",
        "max-tokens-zero",
        "count-not-integer",
        "compaction-with-editing",
        "user-id-email",
    },
    "only another's body can": {"beta-missing", "count-unsupported"},
    "too large to draw": {"request-too-large"},
    "only a class's schema can": {"strict-bound-described"},
    "made by other functions": {"not-converted", "file-rejected", "history-trimmed", "search-rejected"},
    "made only after a rejection": {"text-after-call", "plain-form", "older-version", "stream-cut"},
    "the decoder's": {"unknown-delta", "server-call-cut"},
}


def rules_met(request, chosen):
    try:
        encoded = encode(request, chosen)
    except EncodeError as error:
        return {error.rule}
    return {item.rule for item in (*encoded.notes, *lint(encoded.body, headers=encoded.headers))}


def test_the_damaged_strategies_reach_every_rule():
    missing = set(get_args(RuleId)).difference(*OUT_OF_REACH.values())

    # Within one run Hypothesis follows each draw with near copies, which seldom meet a new rule. So each seed gets a
    # run of its own: the simplest example, and one that is fresh.
    @settings(max_examples=2, phases=[Phase.generate])
    @given(requests(damaged=True), options(damaged=True))
    def explore(request, chosen):
        missing.difference_update(rules_met(request, chosen))

    for number in range(5000):
        if missing:
            seed(number)(explore)()
    assert not missing
