"""The order of the passes over a transcript, and the rules for how it may end."""

from collections.abc import Callable, Iterator, Set
from functools import partial
from typing import TypeAlias

import attrs

from weft_codec._api.kinds import ATTACHMENTS, MEDIA, NEVER_IN_RESULT, SERVER_CALLS, THINKING, is_server_block
from weft_codec._api.media import citation_faults
from weft_codec._api.parameters import output_format, prefill_faults
from weft_codec._encoding import content, files, pairing, reasoning, system, tools
from weft_codec._encoding.draft import BlockRule, Entries, Passed, all_blocks, refuse, rewrite, walk
from weft_codec._errors import EncodeError
from weft_codec._json import Object
from weft_codec._values.notes import Note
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
    return _run(entries, _repairs(context))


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


def _repairs(context: Context) -> Iterator[Pass]:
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
        # Last of the edits to history, since a fingerprint is of what is really sent.
        head = context.head
        yield partial(reasoning.drop_stale_thinking, system=head.get("system"), tools=head.get("tools"))
    yield content.skip_empty
    yield partial(_ending, context=context)


def _block_repairs(context: Context) -> Iterator[Pass]:
    yield content.drop_misplaced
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


def _ending(entries: Entries, context: Context) -> Passed[Entries]:
    # An entry that carries settings alone is no turn.
    at = next((index for index in reversed(range(len(entries))) if entries[index].blocks), None)
    if at is None:
        raise EncodeError("a request needs a message beside its system prompt", rule="messages-count", path="messages")
    if ATTACHMENTS & context.kinds:
        blocks = ((block.path, block.wire) for block in walk(all_blocks(entries)))
        refuse(citation_faults(blocks, bool(output_format(context.head))))
    last = entries[at]
    if last.role != "assistant":
        return entries, []
    final = last.blocks[-1]
    if not last.paused and not is_server_block(final.kind):
        refuse(prefill_faults(context.head, context.profile, last.path))
    if final.kind != "text" or not final.wire["text"][-1].isspace():
        return entries, []
    stripped = last.holding([*last.blocks[:-1], final.replace(text=final.wire["text"].rstrip())])
    return [*entries[:at], stripped, *entries[at + 1 :]], [
        Note("prefill-trailing-space", final.path, "trailing whitespace was removed")
    ]
