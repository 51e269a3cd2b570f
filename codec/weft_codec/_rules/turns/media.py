"""Rules about files that hold across the whole request."""

from weft_codec._api.images import NEWER_TIER, OLDER_TIER, fits, image_size
from weft_codec._api.kinds import ATTACHMENTS
from weft_codec._api.limits import MANY_IMAGES, MAX_MEDIA, MAX_MEDIA_IN_200K, SAFE_SIDE_AMONG_MANY
from weft_codec._draft.nodes import Exchange, blocks_in, walk
from weft_codec._json import Object, as_object, as_text
from weft_codec._rules.review import Review
from weft_codec._rules.rule import Rule, on_exchanges

MIXED = Rule("citations-mixed", "turn citations on for every {kind} block, or for none", refusal=True)
WITH_FORMAT = Rule("citations-with-format", "citations cannot go with an output schema; choose one", refusal=True)


@on_exchanges(*ATTACHMENTS)
def citations(exchange: Exchange, review: Review) -> None:
    for block in walk(blocks_in(exchange.messages)):
        if block.kind == "image":
            review.carry.images += 1
        elif block.kind == "document":
            review.carry.documents += 1
        if block.kind in ("document", "search_result"):
            enabled = as_object(block.json.get("citations")).get("enabled") is True
            if review.carry.cites.setdefault(block.kind, enabled) != enabled:
                review.found(MIXED, block.path, kind=block.kind)
            if enabled and review.context.has_format:
                review.found(WITH_FORMAT, block.path)


TOO_MANY = Rule(
    "media-count",
    "this model takes {limit} images and documents in a request",
    refusal="this model takes {limit} images in a request; drop the oldest with trim(messages, max_images=...)",
)
PERHAPS_TOO_MANY = TOO_MANY.but(severity="warning", refusal=False)


def count(settings: Object, review: Review) -> None:
    window, carry = review.target.profile.context_window, review.carry
    limit = MAX_MEDIA_IN_200K if window == 200_000 else MAX_MEDIA
    if carry.images + carry.documents > limit:
        review.found(TOO_MANY if window and carry.images > limit else PERHAPS_TOO_MANY, "messages", limit=limit)


LARGE_AMONG_MANY = Rule(
    "image-many-dimensions",
    f"among over {MANY_IMAGES} images, a side over {SAFE_SIDE_AMONG_MANY} px may be rejected; scale it down, or trim",
    "warning",
)
LARGE_SCREENSHOT = Rule("image-dimensions", "a toolset's screenshot is not shrunk to fit; scale it down", "warning")


def dimensions(body: Object, review: Review) -> None:
    """A repair would rewrite history when one image too many comes."""
    carry, target = review.carry, review.target
    if not carry.images:
        return
    # The clouds count documents as images.
    files = carry.images if target.platform == "anthropic" else carry.images + carry.documents
    tier = OLDER_TIER if target.profile.thinking_limits else NEWER_TIER
    for top in blocks_in(carry.sent):
        is_screenshot = as_text(top.json.get("toolset_name")).startswith(("computer", "browser"))
        if files <= MANY_IMAGES and not is_screenshot:
            continue
        for block in walk([top]):
            if block.kind == "image" and (size := image_size(as_object(block.json.get("source")))):
                if files > MANY_IMAGES and max(size) > SAFE_SIDE_AMONG_MANY:
                    review.found(LARGE_AMONG_MANY, block.path)
                if is_screenshot and not fits(size, tier):
                    review.found(LARGE_SCREENSHOT, block.path)
