"""The fake's Message Batches. A batch ends as soon as it is created."""

import json
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any

from weft_anthropic.testing._wire import Answer, error_body, json_answer, rejection


class Batches:
    def __init__(self) -> None:
        self._numbers = count(1)
        self._results: dict[str, tuple[datetime, list[dict[str, Any]]]] = {}

    def create(self, body: Any, url: str, answer: Callable[[dict[str, Any], int], Answer]) -> Answer:
        """`answer` takes one request's parameters, and its place in the batch."""
        requests = body.get("requests") if isinstance(body, dict) else None
        if not isinstance(requests, list) or not requests:
            return rejection("requests: must be a list of one or more requests")
        ids: set[str] = set()
        for at, item in enumerate(requests):
            if not (
                isinstance(item, dict)
                and isinstance(item.get("params"), dict)
                and isinstance(item.get("custom_id"), str)
            ):
                return rejection(f"requests.{at}: needs a custom_id and params")
            if item["custom_id"] in ids:
                return rejection(f"requests.{at}.custom_id: must be unique within a batch")
            ids.add(item["custom_id"])
        results = [
            {"custom_id": item["custom_id"], "result": _result(answer({**item["params"], "stream": False}, at))}
            for at, item in enumerate(requests)
        ]
        batch_id = f"msgbatch_fake_{next(self._numbers)}"
        self._results[batch_id] = datetime.now(UTC), results
        return self.read(batch_id, f"{url}/{batch_id}", gives_results=False)

    def read(self, batch_id: str, url: str, *, gives_results: bool) -> Answer:
        if batch_id not in self._results:
            return json_answer(404, error_body("not_found_error", f"There is no batch {batch_id!r}"))
        created, results = self._results[batch_id]
        if gives_results:
            return Answer(
                200, {"content-type": "application/x-jsonl"}, [f"{json.dumps(r)}\n".encode() for r in results]
            )
        kinds = [entry["result"]["type"] for entry in results]
        batch = {
            "id": batch_id,
            "type": "message_batch",
            "processing_status": "ended",
            "request_counts": {
                k: kinds.count(k) for k in ("processing", "succeeded", "errored", "canceled", "expired")
            },
            **dict.fromkeys(("created_at", "ended_at"), created.isoformat()),
            "expires_at": (created + timedelta(days=1)).isoformat(),
            **dict.fromkeys(("archived_at", "cancel_initiated_at")),
            "results_url": f"{url}/results",
        }
        return json_answer(200, batch)


def _result(answer: Answer) -> dict[str, Any]:
    try:
        body = json.loads(b"".join(step for step in answer.steps if isinstance(step, bytes)))
    except ValueError:
        body = None
    if answer.status == 200 and isinstance(body, dict):
        return {"type": "succeeded", "message": body}
    is_error = isinstance(body, dict) and "error" in body
    return {"type": "errored", "error": body if is_error else error_body("api_error", "The request failed")}
