"""The rules over a body that someone else built: `lint`, and the run that `repair` is made of."""

from collections.abc import Mapping, Sequence
from typing import Any, cast, get_args

from weft_codec._api.bodies import Survey, checked_body
from weft_codec._api.parameters import continues_thread, effort_of
from weft_codec._api.versions import (
    NEW_VERSION,
    betas_of,
    platform_of,
    version_of,
)
from weft_codec._draft.head import Head
from weft_codec._draft.nodes import Block, DraftMessage, Exchange, exchanges, walk
from weft_codec._draft.reader import BlockReader, Marker
from weft_codec._draft.traits import Trait
from weft_codec._engine import fold
from weft_codec._errors import EncodeError, LoadError
from weft_codec._json import Object, as_list, as_object, as_text, step, without, written
from weft_codec._rules import order
from weft_codec._rules.order import Stage
from weft_codec._rules.rejected import keys as rejected_keys
from weft_codec._rules.request import cache, settings, size
from weft_codec._rules.review import UNNAMED_CLOUD, Context, Mode, Review, Target
from weft_codec._rules.rule import Finding
from weft_codec._rules.sendable import sendable
from weft_codec._values import notes
from weft_codec._values.fields import require
from weft_codec._values.profiles import ModelProfile, Platform


def lint(
    body: object,
    *,
    headers: Mapping[str, str | Sequence[str]] | None = None,
    platform: Platform = "anthropic",
    profile: ModelProfile | None = None,
) -> list[Finding]:
    """What the API would reject in a request body, and what it might. Never raises, whatever JSON it gets.

    `platform` is for a body that does not show it, and `profile` for one that names no model, or an unknown one.
    """
    try:
        plain, survey = checked_body(body)
    except LoadError as fault:
        limit = fault.__cause__.rule if isinstance(fault.__cause__, EncodeError) else "request-shape"
        return [Finding(cast(notes.RuleId, limit), "error", fault.path, fault.detail)]
    review = review_of("lint", plain, headers or {}, platform, profile)
    reviewed(plain, survey, review)
    return review.findings


def review_of(
    mode: Mode, body: Object, headers: Mapping[str, object], platform: str, profile: ModelProfile | None
) -> Review:
    require(headers, "headers", Mapping)
    require(profile, "profile", ModelProfile, type(None))
    if platform not in get_args(Platform):
        raise EncodeError(f"must be one of {', '.join(get_args(Platform))}, not {platform!r}", path="platform")
    if platform == "anthropic":
        # Only Bedrock and Vertex take a version in the body, and they spell the newer one alike.
        platform = UNNAMED_CLOUD if body.get("anthropic_version") == NEW_VERSION else platform_of(body)
    profile = profile or ModelProfile.for_model(as_text(body.get("model")))
    target = Target.of(body.get("model"), profile, platform, version_of(body, headers), betas_of(body, headers))
    return Review(mode, target)


def reviewed(body: Object, survey: Survey, review: Review) -> Object:
    """The body as it is to be sent. It shares with the one given all that did not change."""
    fold.run([settings.shape], Stage.READING, body, review)
    if not survey.is_sendable:
        body = _sendable(body, review)
    body = settings.without_nulls(settings.with_integers(body, review), review)
    body = rejected_keys.with_moved_markers(body, review)
    reader = BlockReader()
    reader.kinds.add(Trait.UNCHECKED_BLOCK)
    head = _head(body, reader)
    given_system, given_tools = head.system, head.tools
    leaves_messages = review.mode == "repair" and continues_thread(body)
    messages = [] if leaves_messages else [_message(item, at, reader) for at, item in enumerate(body["messages"])]
    review.carry.kinds = reader.kinds
    messages = fold.check_prompt(head, messages, review)
    fold.run(order.ASKED, Stage.ASKED, head, review)
    fold.run(order.SETTINGS, Stage.SETTINGS, head, review)
    review.head = head
    review.context = Context.of(head, body, {"system": body.get("system"), "tools": [tool.json for tool in head.tools]})
    fold.check_exchanges(_exchanges(messages), review, moves_results=review.mode == "repair")
    fold.run(order.ENDING, Stage.ENDING, head.settings, review)
    review.rank = Stage.CACHE
    given_markers = rejected_keys.in_markers(reader.markers, review)
    marks = cache.place(head, given_markers, review, prompt_cache=False, automatic=body.get("cache_control"))
    if review.mode == "lint":
        fold.run(order.ADVICE, Stage.ADVICE, body, review)
        if survey.most_bytes > size.least_limit(review):
            fold.run([size.check], Stage.SIZE, _size(body), review)
    if not review.repairs:
        return body
    markers = _changed_markers(head, given_markers, marks, review)
    changed = {**head.settings, "messages": body["messages"] if leaves_messages else _written(review, markers)}
    for key, blocks, given in (("system", head.system, given_system), ("tools", head.tools, given_tools)):
        if blocks != given or not markers.keys().isdisjoint(blocks):
            if blocks:
                changed[key] = [block.to_json(markers) for block in blocks]
        elif key in body:
            changed[key] = body[key]
    return {key: changed[key] for key in body | changed if key in changed}


def _size(body: Object) -> int:
    try:
        return len(written(without(body, "messages"))) + len('"messages":,') + len(written(body["messages"]))
    except ValueError:
        return 0


def _sendable(body: Object, review: Review) -> Object:
    review.rank = Stage.SENDABLE
    result = {}
    for key, value in body.items():
        path = step("", key)
        name = sendable(key, path, review, is_setting=True)
        if key == "messages":
            result[name] = [sendable(item, step(path, at), review, is_setting=False) for at, item in enumerate(value)]
        else:
            result[name] = sendable(value, path, review, is_setting=key != "system")
    return result


def _head(body: Object, reader: BlockReader) -> Head:
    given = without(body, "system", "tools", "messages")
    paths = {key: key for key in given} | {"effort": "output_config.effort"}
    tools = reader.content(as_list(body.get("tools")), "tools", "tools")
    return Head(given, paths, effort_of(body), tools, reader.content(body.get("system"), "system", "prompt"))


def _message(given: Any, index: int, reader: BlockReader) -> DraftMessage:
    json, path = as_object(given), f"messages[{index}]"
    role, content = as_text(json.get("role")), json.get("content")
    fields = {} if len(json) == 2 and "content" in json and role else without(json, "role", "content")
    if fields:
        reader.kinds.add(Trait.MESSAGE_FIELDS)
    if role == "system":
        reader.kinds.add(Trait.SYSTEM_MESSAGE)
    if role not in ("user", "assistant") or not isinstance(content, (str, list)):
        reader.kinds.add(Trait.MALFORMED_MESSAGE)
    place = role if role in ("user", "assistant", "system") else "elsewhere"
    return DraftMessage(role, reader.content(content, f"{path}.content", place), path, fields, given)


def _exchanges(messages: list[DraftMessage]) -> list[Exchange]:
    """To the API, a message that only sets the effort does not end a turn."""
    result: list[Exchange] = []
    for exchange in exchanges(messages):
        if result and result[-1].turn and all(message.only_sets_effort for message in result[-1].sequel):
            result[-1].turn += result[-1].sequel + exchange.turn
            result[-1].sequel = exchange.sequel
        else:
            result.append(exchange)
    if result:
        result[-1].is_last = True
    return result


def _changed_markers(head: Head, given: list[Marker], marks: list[cache.Mark], review: Review) -> dict[Block, object]:
    if not given:
        return {}
    wanted = {mark.block: mark.control for mark in marks}
    blocks = walk([*head.tools, *head.system, *(block for message in review.carry.sent for block in message.blocks)])
    return {block: wanted.get(block) for block in blocks if wanted.get(block) is not block.json.get("cache_control")}


def _written(review: Review, markers: dict[Block, object]) -> list[Any]:
    return [
        message.to_json(markers if markers and message.holds_any(markers) else None) for message in review.carry.sent
    ]
