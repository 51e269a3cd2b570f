"""A judge of pairing, order and emptiness that shares no code with the rules."""

from itertools import groupby


def blocks(message):
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def faults(body):
    spoken = [m for m in body["messages"] if m["content"] or not m.get("output_config")]
    yield from (f"an empty {message['role']} message" for message in spoken if not blocks(message))
    waiting, running = [], set()
    for role, run in groupby(spoken, lambda message: message["role"]):
        said = [block for message in run for block in blocks(message)]
        results = [block for block in said if block["type"] == "tool_result"]
        if said[: len(results)] != results or (results and role != "user"):
            yield "results that do not lead a user's turn"
        for result in results:
            if result["tool_use_id"] in waiting:
                waiting.remove(result["tool_use_id"])
            elif result["tool_use_id"] not in running:
                yield "a result without a call"
            (running.add if result.get("status") == "running" else running.discard)(result["tool_use_id"])
        if waiting:
            yield "a call without a result"
        waiting = [block["id"] for block in said if block["type"] == "tool_use"]
        if len(set(waiting)) < len(waiting):
            yield "two calls with one id"
        texts = [b["text"] for b in said + [b for result in results for b in blocks(result)] if b["type"] == "text"]
        if not all(text if role == "assistant" else text.strip() for text in texts):
            yield "blank text"
    if waiting:
        yield "a last call without a result"
