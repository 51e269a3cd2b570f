"""One file for each file of `_rules`, with each rule as `encode`, `lint` and `repair` see it."""

import pytest

pytest.register_assert_rewrite("tests.codec.rules.support", "tests.codec.rules.request.strict_support")
