"""The judge of a request body, whoever built it."""

from collections.abc import Mapping
from typing import cast

from weft_codec._errors import EncodeError, LoadError
from weft_codec._toolkit.bodies import checked_body
from weft_codec._toolkit.lint import blocks, markers, pairing, settings, tools, turns
from weft_codec._toolkit.lint.view import Finding, View, error
from weft_codec._values.notes import Rule
from weft_codec._values.profiles import ModelProfile

_CHECKS = (*settings.CHECKS, *tools.CHECKS, *turns.CHECKS, *pairing.CHECKS, *blocks.CHECKS, *markers.CHECKS)


def lint(
    body: object, *, headers: Mapping[str, str] | None = None, profile: ModelProfile | None = None
) -> list[Finding]:
    """What the API would reject in a request body, and what it might. Never raises, whatever JSON it gets.

    `profile` is for a body that names no model, or one that this release does not know.
    """
    try:
        wire = checked_body(body)
    except LoadError as fault:
        limit = fault.__cause__.rule if isinstance(fault.__cause__, EncodeError) else None
        return [error(cast(Rule, limit or "request-shape"), fault.path, fault.detail)]
    view = View.of(wire, headers or {}, profile)
    return [finding for check in _CHECKS for finding in check(view)]
