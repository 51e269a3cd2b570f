"""`recover`: a transcript without what the API rejected. adr/0017 has the reasons."""

from collections.abc import Iterator
from contextlib import suppress

import attrs

from weft_codec._api.encoded import untouched_source
from weft_codec._api.kinds import ATTACHMENTS, MEDIA, THINKING
from weft_codec._api.limits import MANY_IMAGES
from weft_codec._decoding.errors import ContextOverflowError
from weft_codec._draft import nodes
from weft_codec._engine.encode import encode
from weft_codec._engine.work import Work
from weft_codec._errors import EncodeError
from weft_codec._history import sealed, shrink
from weft_codec._history.parts import Location, kind_of_part, last_reply, parts_of, path_of
from weft_codec._history.shrink import Outcome
from weft_codec._json import as_object
from weft_codec._rejections.files import SentFile, suspects
from weft_codec._rejections.paths import blocks_at
from weft_codec._rejections.reading import ABOUT_FILES, Cause, Rejection, read_rejection
from weft_codec._values.fields import require
from weft_codec._values.messages import Message
from weft_codec._values.notes import Note
from weft_codec._values.options import Options
from weft_codec._values.request import ModelRequest


def recover(error: BaseException, request: ModelRequest, options: Options) -> tuple[list[Message], tuple[Note, ...]]:
    """A transcript to store and send again after `request` failed with `error`, and notes of what it lost.

    Raises `error` itself where it cannot help, so a loop around it ends. Takes our errors and the SDK's.
    """
    require(error, "error", BaseException)
    require(request, "request", ModelRequest)
    require(options, "options", Options)
    notes: list[Note] = []
    if isinstance(error, EncodeError):
        messages, notes = _after_refusal(error, request)
    elif (rejection := read_rejection(error)) and rejection.error.status < 500:
        messages, notes = _after_rejection(rejection, _Sent(request, options))
    if not notes:
        raise error
    return messages, tuple(notes)


def _after_refusal(error: EncodeError, request: ModelRequest) -> Outcome:
    messages = list(request.messages)
    if error.rule == "media-count":
        return shrink.to_images(messages, error._limit)
    if error.rule == "request-too-large":
        return shrink.to_bytes(request, error._limit)
    if error.rule == "messages-count" and error._limit:
        return shrink.trimmed(messages, error._limit, lambda message: 1)
    files = [location for location, part in parts_of(messages) if kind_of_part(part) in ATTACHMENTS]
    named = [location for location in files if path_of(location) == error.path and error._is_bad_file]
    return shrink.without_files(messages, named, error.detail)


@attrs.frozen
class _Sent:
    """Traces what was on the wire back to the transcript."""

    request: ModelRequest
    options: Options

    def versions(self) -> Iterator[list[nodes.DraftMessage]]:
        """The messages as `encode` sends them, and then as they are, since they may have gone out another way."""
        for options in (self.options, attrs.evolve(self.options, repair="off")):
            with suppress(EncodeError):
                if isinstance(work := untouched_source(encode(self.request, options)), Work):
                    yield work.messages

    def named(self, rejection: Rejection, kinds: frozenset[str]) -> list[Location]:
        for messages in self.versions():
            if blocks := blocks_at(rejection.paths, messages, kinds):
                return self._locations(blocks)
        return []

    def named_turn(self, rejection: Rejection) -> set[int]:
        """The indexes of the messages of the turn that the error names."""
        for messages in self.versions():
            if blocks := blocks_at(rejection.paths, messages, None):
                turns = (nodes.blocks_in(exchange.turn) for exchange in nodes.exchanges(messages))
                return {location.message for turn in turns if blocks[0] in turn for location in self._locations(turn)}
        return set()

    def suspects(self, rejection: Rejection) -> list[Location]:
        locations, reply_at = self._by_path(), last_reply(self.request.messages)
        blocks = nodes.walk(nodes.blocks_in(next(self.versions(), [])))
        files = [
            SentFile(block, locations[block.path].message, is_seen=locations[block.path].message < reply_at)
            for block in blocks
            if block.kind in MEDIA and block.path in locations and as_object(block.json.get("source"))
        ]
        return self._locations(suspects(rejection, files))

    def _by_path(self) -> dict[str, Location]:
        return {path_of(location): location for location, _ in parts_of(self.request.messages)}

    def _locations(self, blocks: list[nodes.Block]) -> list[Location]:
        locations = self._by_path()
        return [locations[block.path] for block in blocks if block.path in locations]


def _after_rejection(rejection: Rejection, sent: _Sent) -> Outcome:
    request, messages, error = sent.request, list(sent.request.messages), rejection.error
    match rejection.cause:
        case Cause.TOKENS if isinstance(error, ContextOverflowError):
            # No trimming shortens the room that the API keeps for the reply.
            reply = error._figure("reply") or 0
            return shrink.to_tokens(request, error._figure("tokens"), error.limit and error.limit - reply)
        case Cause.BYTES:
            return shrink.to_bytes(request, rejection.limit if error.status == 400 else None)
        case Cause.JSON_VALUES:
            return shrink.to_json_values(request)
        case Cause.FILE_COUNT if rejection.pages and rejection.limit:
            return shrink.to_pages(messages, rejection.pages, rejection.limit)
        case Cause.FILE_COUNT:
            return shrink.to_images(messages, rejection.limit)
        case Cause.THINKING:
            return sealed.without_thinking(messages, sent.named(rejection, THINKING))
        case Cause.SEARCH:
            return sealed.without_searches(messages, sent.named_turn(rejection), rejection.reason)
        case cause if cause in ABOUT_FILES:
            return _without_files(rejection, sent)
        case _:
            return messages, []


def _without_files(rejection: Rejection, sent: _Sent) -> Outcome:
    files = sent.named(rejection, MEDIA) or sent.suspects(rejection)
    messages, notes = shrink.without_files(sent.request.messages, files, rejection.reason)
    are_many = sum(kind_of_part(part) in MEDIA for _, part in parts_of(messages)) > MANY_IMAGES
    if "many-image" in rejection.words and are_many:
        messages, more = shrink.to_images(messages, MANY_IMAGES)
        notes += more
    return messages, notes
