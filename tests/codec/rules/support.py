import pytest

from weft_codec import EncodeError, encode, lint, parse_request, repair


def found(given, **keywords):
    return [(finding.severity, finding.rule) for finding in lint(given, **keywords)]


def mended(given, rule, *also):
    """The body that `repair` gives, once `lint` has found the error and `encode` has agreed."""
    assert ("error", rule) in found(given)
    result, encoded = repair(given), encode(*parse_request(given, model="claude-sonnet-4-6"))
    assert {note.rule for note in result.notes} == {note.rule for note in encoded.notes} == {rule, *also}
    assert "error" not in dict(found(result.body, headers=result.headers))
    assert [encoded.body.get(key) for key in ("messages", "tools")] == [
        result.body.get(key) for key in ("messages", "tools")
    ]
    return result.body


def refused(given, rule):
    """The error of `encode`, for what `lint` finds and `repair` must leave."""
    assert ("error", rule) in found(given)
    assert repair(given).body == given
    with pytest.raises(EncodeError) as caught:
        encode(*parse_request(given, model="claude-sonnet-4-6"))
    assert caught.value.rule == rule
    return caught.value


def assert_kept(given, *warnings):
    assert found(given) == [("warning", rule) for rule in warnings]
    assert (repair(given).body, repair(given).notes) == (given, ())
