"""Faults that only the caller can repair, and of which `lint` warns."""

import re

from weft_codec._api.kinds import MEDIA, is_server_run
from weft_codec._draft.nodes import blocks_in, walk
from weft_codec._json import Object, as_list, as_object, as_text, kind_of
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule

EMAIL = Rule("user-id-email", "this looks like an e-mail address; send a hash or another opaque id", "warning")


def user_id(body: Object, review: Review) -> None:
    if re.search(r"[\w.+-]@[\w-]{1,63}\.[a-zA-Z]", as_text(as_object(body.get("metadata")).get("user_id"))):
        review.found(EMAIL, "metadata.user_id")


WITH_EDITING = Rule("compaction-with-editing", "compaction cannot go with context_management; choose one", "warning")


def compaction(body: Object, review: Review) -> None:
    if body.get("compaction") and body.get("context_management"):
        review.found(WITH_EDITING, "compaction")


NO_ADVISOR = Rule("advisor-call-no-tool", "a call that is still to run needs the advisor in tools", "warning")


def advisor(body: Object, review: Review) -> None:
    if review.carry.awaits_server and not review.may_have_tool("advisor"):
        blocks = blocks_in(review.carry.sent)
        answered = [block.json.get("tool_use_id") for block in blocks if block.kind == "advisor_tool_result"]
        for block in blocks:
            is_call = block.kind == "server_tool_use" and block.json.get("name") == "advisor"
            if is_call and block.json.get("id") not in answered:
                review.found(NO_ADVISOR, block.path)


NOT_COUNTED = Rule("count-unsupported", "if this body is for count_tokens, the API may reject this", "warning")


def counting(body: Object, review: Review) -> None:
    """A body for counting is known by having no `max_tokens`."""
    if body.get("max_tokens") is not None:
        return
    if body.get("mcp_servers"):
        review.found(NOT_COUNTED, "mcp_servers")
    for at, tool in enumerate(as_list(body.get("tools"))):
        if is_server_run(tool) and not kind_of(tool).startswith("advisor_"):
            review.found(NOT_COUNTED, f"tools[{at}]")
    for block in walk(blocks_in(review.carry.sent)):
        if block.kind in MEDIA and kind_of(block.json.get("source")) in ("url", "file"):
            review.found(NOT_COUNTED, block.path)
