"""A batch shows no rejection in time, so it is repaired before it is sent."""

import attrs

from weft_codec._errors import LoadError
from weft_codec._json import as_list, as_object
from weft_codec._rejections.applying import Outgoing, Repaired, apply_plan
from weft_codec._rules.plan import ALL_ERRORS, RENAMING, Plan
from weft_codec._values.extras import joined_headers


def repair_batch(batch: Outgoing, skipped: frozenset[str]) -> Repaired:
    """No tool is renamed, since the results are read later, perhaps by another process."""
    plan = Plan({ALL_ERRORS: ""}, skipped | RENAMING)
    items = as_list(batch.body.get("requests"))
    each = _repair_each(items, batch, plan)
    if version := next((m.headers["anthropic-version"] for m in each if "anthropic-version" in m.headers), None):
        # All are sent under the version that one of them needs.
        each = _repair_each(items, attrs.evolve(batch, headers={**batch.headers, "anthropic-version": version}), plan)
    headers: dict[str, str] = {}
    notes, requests = [], []
    for at, (item, repaired) in enumerate(zip(items, each, strict=True)):
        headers = joined_headers(headers, repaired.headers)
        notes += [attrs.evolve(note, path=f"requests[{at}].params.{note.path}") for note in repaired.notes]
        requests.append({**item, "params": repaired.body} if repaired.notes else item)
    return Repaired({**batch.body, "requests": requests} if notes else batch.body, headers, tuple(notes))


def _repair_each(items: list[object], batch: Outgoing, plan: Plan) -> list[Repaired]:
    each = []
    for item in items:
        outgoing = attrs.evolve(batch, body=as_object(as_object(item).get("params")))
        try:
            each.append(apply_plan(outgoing, plan))
        except LoadError:
            each.append(Repaired(outgoing.body))
    return each
