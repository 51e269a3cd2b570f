"""Checks of one block at a time, and of media across the request."""

from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType, NoneType

from weft_codec._api import kinds, limits, media
from weft_codec._api.parameters import output_format
from weft_codec._json import as_object, as_text
from weft_codec._toolkit.lint.view import Finding, Spot, View, error, errors, inner, warning
from weft_codec._values.notes import Rule

_SYSTEM = ("prompt", "system")


def _placement(spot: Spot, view: View) -> Iterator[Finding]:
    detail = f"no {spot.kind} block can stand in {spot.holder} content; drop it"
    if not spot.kind:
        yield error("request-shape", spot.path, "a block is an object with a type")
    elif spot.holder == "prompt" and spot.kind != "text":
        yield error("request-shape", spot.path, "the system prompt holds only text")
    elif spot.holder == "system" and spot.kind in kinds.NEVER_IN["system"]:
        yield error("system-role-content", spot.path, detail)
    elif (spot.holder, spot.kind) == ("assistant", "document"):
        yield from view.in_new_version("assistant-document", spot.path, detail)
    elif spot.kind in kinds.NEVER_IN.get(spot.holder, ()):
        yield error("assistant-image", spot.path, detail)


def _text(spot: Spot, view: View) -> Iterator[Finding]:
    text = spot.block.get("text")
    if not isinstance(text, str):
        yield error("request-shape", spot.path, "a text block needs its text")
    elif not text.strip() and spot.holder in _SYSTEM:
        yield error("system-blank", spot.path, "system text cannot be blank; drop it")
    elif not text:
        yield error("text-empty", spot.path, "a text block cannot be empty; drop it")
    if spot.block.get("citations") and spot.holder in ("user", "tool_result"):
        detail = "only the model's text has citations; strip them"
        yield from view.in_new_version("citations-in-user", spot.path, detail)


def _thinking(spot: Spot, view: View) -> Iterator[Finding]:
    if not as_text(spot.block.get("signature")):
        rule: Rule = "thinking-signature-invalid" if spot.block.get("thinking") else "thinking-empty-unsigned"
        yield error(rule, spot.path, "thinking needs the signature that it came with; drop it")
    elif not isinstance(spot.block.get("thinking"), str):
        yield error("thinking-key-missing", spot.path, 'signed thinking needs its text, if only ""')


def _redacted_thinking(spot: Spot, view: View) -> Iterator[Finding]:
    if not as_text(spot.block.get("data")):
        yield error("redacted-data-invalid", spot.path, "redacted thinking needs the data that it came with; drop it")


def _call(spot: Spot, view: View) -> Iterator[Finding]:
    if not limits.TOOL_ID.fullmatch(as_text(spot.block.get("id"))):
        yield error("tool-id-pattern", f"{spot.path}.id", "an id holds only letters, digits, '_' and '-'")
    if not 0 < len(as_text(spot.block.get("name"))) <= limits.MAX_CALL_NAME:
        yield warning("tool-use-name", f"{spot.path}.name", f"must have from 1 to {limits.MAX_CALL_NAME} characters")
    if not isinstance(spot.block.get("input"), dict):
        yield error("tool-input-not-object", f"{spot.path}.input", "must be an object; parse it if it is JSON text")


def _result(spot: Spot, view: View) -> Iterator[Finding]:
    given, content = spot.block.get("content"), inner(spot)
    if not isinstance(given, (str, list, NoneType)):
        yield error("request-shape", f"{spot.path}.content", "must be a string or a list of blocks")
    elif not spot.block.get("is_error"):
        if given in ("", []):
            yield warning("tool-result-empty", spot.path, "an empty result may be rejected; give it some text")
    elif not content:
        yield error("error-result-empty", spot.path, "an error result cannot be empty; say what failed")
    else:
        detail = "an error result holds only text; put this after the results"
        yield from (error("error-result-non-text", item.path, detail) for item in content if item.kind != "text")


def _file(spot: Spot, view: View) -> Iterator[Finding]:
    source = as_object(spot.block.get("source"))
    fault = media.type_fault(spot.block, spot.path) or media.content_fault(spot.block, spot.path, view.platform)
    actual = media.sniffed_type(source)
    if not source:
        yield error("request-shape", spot.path, "a file needs a source")
    elif fault:
        yield from errors([fault])
    elif actual not in (None, source.get("media_type")):
        yield warning("image-type-mismatch", spot.path, f"the data is {actual}; declare that type")


_BY_KIND: Mapping[str, Callable[[Spot, View], Iterator[Finding]]] = MappingProxyType(
    {
        "text": _text,
        "thinking": _thinking,
        "redacted_thinking": _redacted_thinking,
        "tool_use": _call,
        "tool_result": _result,
        "image": _file,
        "document": _file,
    }
)


def each_block(view: View) -> Iterator[Finding]:
    for spot in view.spots:
        yield from _placement(spot, view)
        if spot.kind in _BY_KIND:
            yield from _BY_KIND[spot.kind](spot, view)


def _is_whitespace(spot: Spot) -> bool:
    return spot.kind == "text" and as_text(spot.block.get("text")).isspace()


def whitespace(view: View) -> Iterator[Finding]:
    """Recordings show it accepted beside the model's other blocks. A result's string is not strictly a block."""
    replies = [turn for turn in view.turns if turn.role == "assistant" and not all(map(_is_whitespace, turn.spots))]
    tolerated = {spot.path for turn in replies for spot in turn.spots}
    tolerated |= {f"{spot.path}.content" for spot in view.spots if spot.kind == "tool_result"}
    for spot in filter(_is_whitespace, view.spots):
        if spot.path in tolerated:
            yield warning("text-whitespace", spot.path, "whitespace alone may be rejected; join it to other text")
        elif spot.holder not in _SYSTEM:
            yield error("text-whitespace", spot.path, "a text block needs more than whitespace; drop it")


def all_media(view: View) -> Iterator[Finding]:
    blocks = ((spot.path, spot.block) for spot in view.spots)
    yield from errors(media.citation_faults(blocks, bool(output_format(view.body))))
    limit = limits.MAX_MEDIA_IN_200K if view.profile.context_window == 200_000 else limits.MAX_MEDIA
    if sum(spot.kind in kinds.MEDIA for spot in view.spots) > limit:
        yield warning("media-count", "messages", f"this model takes {limit} images and documents in a request")


CHECKS = (each_block, whitespace, all_media)
