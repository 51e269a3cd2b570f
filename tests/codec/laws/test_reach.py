"""The laws prove little unless the strategies behind them bring every rule into play."""

from typing import get_args

import attrs
import pytest
from hypothesis import Phase, given, settings

from weft_codec import EncodeError, encode, lint
from weft_codec._values.notes import Rule
from weft_codec.strategies import options, requests

OUT_OF_REACH = {
    "no value can hold the shape": {"thinking-modified", "json-limits"},
    "only extra_body can": {"between-tools-unsupported", "cache-auto-ttl-clash", "max-tokens-zero"},
    "too large to draw": {"request-too-large"},
    "the decoder's": {"unknown-delta", "server-call-cut"},
}


class AllReachedError(Exception):
    pass


def rules_met(request, chosen):
    for mode in ("auto", "off"):
        try:
            encoded = encode(request, attrs.evolve(chosen, repair=mode))
        except EncodeError as error:
            yield error.rule
        else:
            yield from (item.rule for item in (*encoded.notes, *lint(encoded.body, headers=encoded.headers)))


def test_the_damaged_strategies_reach_every_rule():
    missing = set(get_args(Rule)).difference(*OUT_OF_REACH.values())

    # The search stops at the last rule. The cap is wide, since the draws change with the version of Hypothesis.
    @settings(max_examples=30_000, phases=[Phase.generate])
    @given(requests(damaged=True), options(damaged=True))
    def explore(request, chosen):
        missing.difference_update(rules_met(request, chosen))
        if not missing:
            raise AllReachedError

    with pytest.raises(AllReachedError):
        explore()
        print("Not reached:", missing)
