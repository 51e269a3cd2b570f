"""The order of the passes over a transcript."""

from collections.abc import Callable, Iterator, Set
from functools import partial
from typing import TypeAlias

import attrs

from weft_codec._api.kinds import ATTACHMENTS, MEDIA, NEVER_IN_RESULT, SERVER_CALLS, THINKING
from weft_codec._api.parameters import output_format
from weft_codec._encoding import content, endings, files, pairing, reasoning, system, tools
from weft_codec._encoding.draft import BlockRule, Entries, Passed, rewrite
from weft_codec._json import Object
from weft_codec._values.profiles import ModelProfile

Pass: TypeAlias = Callable[[Entries], Passed[Entries]]

_TEXT = frozenset({"text"})
_NAMING = frozenset({"tool_use", "tool_reference", "tool_addition", "tool_removal"})


@attrs.frozen
class Context:
    """What the passes know beside the transcript."""

    kinds: frozenset[str]
    nested: bool
    profile: ModelProfile
    platform: str
    aliases: dict[str, tools.Alias]
    head: Object
    """The body as it will be sent, less its messages."""


def tidy(entries: Entries, context: Context) -> Passed[Entries]:
    """What every mode does."""
    return _run(entries, _tidying(context))


def repair(entries: Entries, context: Context) -> Passed[Entries]:
    """What `tidy` does, and every repair."""
    return _run(entries, _repairs(entries, context))


def _run(entries: Entries, passes: Iterator[Pass]) -> Passed[Entries]:
    notes = []
    for step in passes:
        entries, found = step(entries)
        notes += found
    return entries, notes


def _each(context: Context, kinds: Set[str], *rules: BlockRule) -> Iterator[Pass]:
    if kinds & context.kinds:
        yield from (partial(rewrite, kinds=kinds, rule=rule) for rule in rules)


def _blanks(context: Context) -> Iterator[Pass]:
    yield from _each(context, MEDIA, files.unsupported_type, files.image_fields)
    yield from _each(context, {"thinking"}, content.unsigned_thinking)
    yield from _each(context, _TEXT, content.blank_text)


def _tidying(context: Context) -> Iterator[Pass]:
    yield from _blanks(context)
    yield from _each(context, {"tool_result"}, content.empty_result)
    yield content.fill_empty_user
    yield partial(content.settle_whitespace, join=False)
    yield content.skip_empty


def _repairs(given: Entries, context: Context) -> Iterator[Pass]:
    yield from _block_repairs(context)
    yield content.fill_empty_user
    if not context.profile.system_role:
        yield system.without_system_role
    yield pairing.pair_calls
    if SERVER_CALLS & context.kinds:
        yield pairing.drop_abandoned_server_calls
    # Thinking is judged after all that may drop a block beside it.
    if THINKING & context.kinds:
        yield reasoning.strip_trailing_thinking
    yield partial(content.settle_whitespace, join=True)
    if THINKING & context.kinds:
        yield reasoning.drop_joined_thinking
    yield system.position_system
    if context.profile.binds_thinking:
        yield endings.strip_paused
    if context.profile.binds_thinking and THINKING & context.kinds:
        # Last of the edits to history, since a fingerprint is of what is really sent.
        head = context.head
        yield partial(reasoning.drop_stale_thinking, given=given, system=head.get("system"), tools=head.get("tools"))
    yield content.skip_empty
    if ATTACHMENTS & context.kinds:
        yield partial(files.check_citations, has_format=bool(output_format(context.head)))
    yield partial(endings.check_ending, head=context.head, profile=context.profile)


def _block_repairs(context: Context) -> Iterator[Pass]:
    yield content.drop_misplaced
    yield content.drop_bare_tool_output
    if context.nested:
        yield from _each(context, NEVER_IN_RESULT, content.misplaced_in_result)
    yield from _each(context, MEDIA, files.data_url, files.mismatched_type)
    yield from _blanks(context)
    yield from _each(context, MEDIA, partial(files.unacceptable_content, platform=context.platform))
    yield from _each(context, {"redacted_thinking"}, content.empty_redacted_thinking)
    yield from _each(context, _TEXT, content.citations_in_user)
    if context.nested:
        yield from _each(context, {"search_result"}, content.empty_search_result)
        yield from _each(context, {"tool_result"}, content.empty_result)
    if context.aliases:
        yield from _each(context, {"tool_use"}, partial(tools.wrapped_in_history, aliases=context.aliases))
        yield from _each(context, _NAMING, partial(tools.renamed_in_history, aliases=context.aliases))
    yield from _each(context, {"tool_use"}, tools.call_name)
