"""The pipeline: render, settle the settings, repair the transcript, mark the cache, merge `extra_body`."""

from collections.abc import Iterator

import attrs

from weft_codec._api.versions import OLD_BODY_VERSIONS, betas_for_message, betas_for_settings, betas_of, version_of
from weft_codec._encoding import content, transcript
from weft_codec._encoding.cache import Mark, place_markers
from weft_codec._encoding.draft import Block, Entry, Passed, T, refusal, rewrite
from weft_codec._encoding.encoded import Encoded
from weft_codec._encoding.fitting import Target, fit
from weft_codec._encoding.headers import join_betas, pin_version
from weft_codec._encoding.render import Draft, render
from weft_codec._encoding.sendable import draft_size, make_sendable, sendable
from weft_codec._encoding.settings import Settings, fold
from weft_codec._encoding.size import check_size
from weft_codec._encoding.system import hoist_leading
from weft_codec._encoding.tools import Alias, check_strict_limits, fit_strict, fit_tools
from weft_codec._errors import EncodeError
from weft_codec._json import MAX_BYTES, Object, as_list, as_object, wire_size
from weft_codec._values.fields import require
from weft_codec._values.notes import Note, Rule
from weft_codec._values.options import Options
from weft_codec._values.profiles import ModelProfile
from weft_codec._values.request import ModelRequest
from weft_codec._values.tools import Tool

_EVERYDAY_KINDS = frozenset({"tool", "text", "tool_use", "tool_result", "thinking", "redacted_thinking"})


def encode(request: ModelRequest, options: Options) -> Encoded:
    """The body and headers for a request, with a note for each change. Raises EncodeError for one that is refused."""
    require(request, "request", ModelRequest)
    require(options, "options", Options)
    encoded = _encode(request, options, repair=options.repair != "off")
    if options.repair == "strict" and encoded.notes:
        for note in _repairs_among(encoded.notes, request, options):
            raise refusal(attrs.evolve(note, detail=f"repair='strict' forbids this repair ({note.detail})"))
    return encoded


def _repairs_among(notes: tuple[Note, ...], request: ModelRequest, options: Options) -> list[Note]:
    """The notes that `repair="off"` would not give."""
    try:
        plain = set(_encode(request, options, repair=False).notes)
    except EncodeError as error:
        # Only a repair made the request possible, and it is the one at that place or at a result around it.
        return [note for note in notes if error.path.startswith(note.path)]
    return [note for note in notes if note not in plain]


def _encode(request: ModelRequest, options: Options, *, repair: bool) -> Encoded:
    profile = options.profile or ModelProfile.for_model(options.model)
    extra_body, notes = sendable(options.extra_body, "options.extra_body", is_setting=True)

    def take(passed: Passed[T]) -> T:
        notes.extend(passed[1])
        return passed[0]

    draft, is_large = take(_sendable_draft(request))
    settings = take(fold(request, options, profile, draft.tools))
    draft = take(_fit_system(draft, profile, repair))
    aliases: dict[str, Alias] = {}
    if repair:
        draft, settings, aliases = take(_fit_tools(draft, settings))
        settings = take(fit(settings, _target(options, profile, extra_body)))
    head = _merged(_body(settings, attrs.evolve(draft, entries=[]), []), extra_body)
    context = transcript.Context(draft.kinds, draft.nested, profile, options.platform, aliases, head)
    draft = attrs.evolve(
        draft, entries=take((transcript.repair if repair else transcript.tidy)(draft.entries, context))
    )
    reserved = int(extra_body.get("cache_control") is not None)
    marks = take(place_markers(draft, options.prompt_cache, repair=repair, reserved=reserved))
    body = _merged(_body(settings, draft, marks), extra_body)
    body, headers = pin_version(body, options.extra_headers, options.platform, profile)
    check_size(wire_size(body if is_large else [settings.body, extra_body]))
    headers = join_betas(headers, _needed_betas(body, draft))
    return Encoded(body, headers, tuple(notes), _aliases=_as_the_caller_named(aliases, request))


def _sendable_draft(request: ModelRequest) -> Passed[tuple[Draft, bool]]:
    """The draft, and whether it is so large that repairs, a few hundred bytes each, could take it past the limit."""
    draft, notes = render(request)
    size = draft_size(draft)
    if size is None:
        draft, cleaned = make_sendable(draft)
        return (draft, True), notes + cleaned
    check_size(size)
    return (draft, size > MAX_BYTES // 16), notes


def _target(options: Options, profile: ModelProfile, extra_body: Object) -> Target:
    headers = options.extra_headers
    version = version_of(extra_body, {} if options.platform in OLD_BODY_VERSIONS else headers)
    return Target(profile, version, betas_of(extra_body, headers))


def _fit_system(draft: Draft, profile: ModelProfile, repair: bool) -> Passed[Draft]:
    blocks, entries = draft.system, draft.entries
    notes: list[Note] = []
    if repair:
        rule: Rule = "system-role-position" if profile.system_role else "system-role-unsupported"
        (hoisted, entries), notes = hoist_leading(entries, rule)
        blocks = blocks + hoisted
    prompt = [Entry("system", blocks, "system")]
    for text_rule in (content.blank_text, content.citations_in_user) if repair else (content.blank_text,):
        prompt, found = rewrite(prompt, {"text"}, text_rule)
        notes += found
    return attrs.evolve(draft, system=prompt[0].blocks, entries=entries), notes


def _fit_tools(draft: Draft, settings: Settings) -> Passed[tuple[Draft, Settings, dict[str, Alias]]]:
    (tools, aliases), notes = fit_tools(draft.tools)
    choice, config = settings.body.get("tool_choice", {}), settings.body.get("output_config", {})
    if choice.get("name") in aliases:
        settings = settings.replace(tool_choice={**choice, "name": aliases[choice["name"]].wire_name})
    schema = None
    if "format" in config:
        schema, found = fit_strict(config["format"]["schema"], "output_schema", is_tool=False)
        settings = settings.replace(output_config={**config, "format": {**config["format"], "schema": schema}})
        notes += found
    check_strict_limits(tools, schema)
    return (attrs.evolve(draft, tools=tools), settings, aliases), notes


def _as_the_caller_named(aliases: dict[str, Alias], request: ModelRequest) -> tuple[Alias, ...]:
    """A name with a lone surrogate was repaired before it got its alias."""
    if not aliases:
        return ()
    given = {sendable(t.name, "", is_setting=True)[0]: t.name for t in request.tools if isinstance(t, Tool)}
    return tuple(attrs.evolve(alias, name=given.get(name, name)) for name, alias in aliases.items())


def _body(settings: Settings, draft: Draft, marks: list[Mark]) -> Object:
    controls = {id(mark.block): mark.control for mark in marks}

    def marked(block: Block) -> Object:
        wire = block.wire if block.inner is None else {**block.wire, "content": list(map(marked, block.inner))}
        return {**wire, "cache_control": controls[id(block)]} if id(block) in controls else wire

    body = dict(settings.body)
    for key, blocks in (("system", draft.system), ("tools", draft.tools)):
        if blocks:
            body[key] = list(map(marked, blocks))
    body["messages"] = [
        {"role": entry.role, "content": list(map(marked, entry.blocks)), **(entry.extra or {})}
        for entry in draft.entries
    ]
    return body


def _merged(body: Object, extra: Object) -> Object:
    result = dict(body)
    for key, value in extra.items():
        both_objects = isinstance(value, dict) and isinstance(body.get(key), dict)
        result[key] = _merged(body[key], value) if both_objects else value
    return result


def _needed_betas(body: Object, draft: Draft) -> Iterator[str]:
    yield from betas_for_settings(body)
    if not draft.kinds <= _EVERYDAY_KINDS or any(entry.extra for entry in draft.entries):
        for message in as_list(body["messages"]):
            yield from betas_for_message(as_object(message))
