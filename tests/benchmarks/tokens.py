"""The default count of `trim` over the API's own. Run `python -m tests.benchmarks.tokens`, with WEFT_CORPUS set."""

import json
import statistics
from contextlib import suppress

from tests.test_corpus import accepted, events_of
from weft_codec import OpaquePart, WeftError, decode, decode_message, parse_request
from weft_codec._history.parts import kind_of_part, parts_of
from weft_codec._history.tokens import estimate

PLAIN = {"model", "max_tokens", "temperature", "top_p", "top_k", "stop_sequences", "anthropic_version", "metadata"}
"""The settings that add nothing to a prompt."""


def counted_requests():
    """Each request's messages and real tokens, by all else that it holds. A server's own runs would add to them."""
    groups = {}
    for row in accepted():
        with suppress(WeftError):
            finish = list(decode(events_of(row), None))[-1] if row.get("sse") else decode_message(row["response"], None)
            request, _ = parse_request(row["request"], model=finish.model or "unnamed")
            if finish.usage.input_tokens and not any(isinstance(part, OpaquePart) for part in finish.message.content):
                head = {key: value for key, value in row["request"].items() if key not in ("messages", "stream")}
                groups.setdefault(json.dumps([finish.model, head]), {})[request.messages] = finish.usage.input_tokens
    return groups


def samples():
    """Messages, and what they took: all of a request with no prompt or tools, or what one adds to the one before it."""
    for key, requests in counted_requests().items():
        is_bare = json.loads(key)[1].keys() <= PLAIN
        for messages, tokens in requests.items():
            end = next((end for end in reversed(range(1, len(messages))) if messages[:end] in requests), 0)
            if (end or is_bare) and (added := tokens - requests.get(messages[:end], 0)) > 0:
                yield messages[end:], added


if __name__ == "__main__":
    ratios = {
        "Text and calls": [],
        "Of those, over 500 tokens": [],
        "With images": [],
        "With documents": [],
        "Other": [],
    }
    for messages, tokens in samples():
        kinds, ratio = (
            {kind_of_part(part) for _, part in parts_of(messages)} - {""},
            sum(map(estimate, messages)) / tokens,
        )
        name = (
            "With documents" if "document" in kinds else "With images" if "image" in kinds else "Other" if kinds else ""
        )
        for row in [name] if name else ["Text and calls"] + ["Of those, over 500 tokens"] * (tokens > 500):
            ratios[row].append(ratio)
    print("| Messages | Samples | Median | Lowest | Under 1 |\n|---|---|---|---|---|")
    for name, found in ratios.items():
        under = sum(ratio < 1 for ratio in found)
        print(f"| {name} | {len(found)} | {statistics.median(found):.2f} | {min(found):.2f} | {under} |")
