"""Rules about files that hold across the whole request."""

from weft_codec._api.kinds import MEDIA
from weft_codec._api.limits import MAX_MEDIA, MAX_MEDIA_IN_200K
from weft_codec._draft.nodes import Exchange, blocks_in, walk
from weft_codec._json import Object, as_object
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule, on_exchanges

MIXED = Rule("citations-mixed", "turn citations on for every {kind} block, or for none", refusal=True)
WITH_FORMAT = Rule("citations-with-format", "citations cannot go with an output schema; choose one", refusal=True)


@on_exchanges("document", "search_result", "image")
def citations(exchange: Exchange, review: Review) -> None:
    for block in walk(blocks_in(exchange.messages)):
        review.carry.media += block.kind in MEDIA
        if block.kind in ("document", "search_result"):
            enabled = as_object(block.json.get("citations")).get("enabled") is True
            if review.carry.cites.setdefault(block.kind, enabled) != enabled:
                review.found(MIXED, block.path, kind=block.kind)
            if enabled and review.context.has_format:
                review.found(WITH_FORMAT, block.path)


TOO_MANY = Rule("media-count", "this model takes {limit} images and documents in a request", "warning")


def count(settings: Object, review: Review) -> None:
    limit = MAX_MEDIA_IN_200K if review.target.profile.context_window == 200_000 else MAX_MEDIA
    if review.carry.media > limit:
        review.found(TOO_MANY, "messages", limit=limit)
