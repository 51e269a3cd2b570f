"""Every check, in the order that its repairs need. Notes, findings and refusals come in this order too."""

from collections.abc import Callable
from enum import IntEnum
from typing import TypeAlias

from weft_codec._draft.head import Head
from weft_codec._json import Object
from weft_codec._rules.blocks import calls, files, foreign, placement, text
from weft_codec._rules.blocks import thinking as thinking_blocks
from weft_codec._rules.rejected import blocks as rejected_blocks
from weft_codec._rules.rejected import keys as rejected_keys
from weft_codec._rules.request import advice, headers, settings, strict, strict_limits, tools
from weft_codec._rules.request import thinking as thinking_settings
from weft_codec._rules.review import Review
from weft_codec._rules.turns import (
    compaction,
    ending,
    fallback,
    media,
    messages,
    pairing,
    placeholders,
    references,
    repeated_replies,
    server_calls,
    stray_results,
    system,
    thinking,
)

HeadCheck: TypeAlias = Callable[[Head, Review], None]
FinalCheck: TypeAlias = Callable[[Object, Review], None]

# The head.
TOOLS: tuple[HeadCheck, ...] = (foreign.tool_keys, tools.definitions, tools.deferral, tools.built_in)
ASKED: tuple[HeadCheck, ...] = (thinking_settings.off_alone, tools.choice)
SETTINGS: tuple[HeadCheck, ...] = (
    strict.output,
    strict_limits.check,
    settings.max_tokens,
    thinking_settings.kind,
    thinking_settings.budget,
    thinking_settings.effort,
    thinking_settings.clearing,
    settings.sampling,
    settings.ranges,
    tools.forced,
    tools.mentions,
    rejected_keys.in_head,
    rejected_blocks.ask_to_drop,
)

# The messages. Each stage is done for all new exchanges before the next begins.
MESSAGES = (messages.malformed, foreign.message_keys, placement.loose_output)
# Every block gets these, in the system prompt too. The blocks inside a result get them between the two lists.
BLOCKS_BEFORE_INSIDE = (
    placement.malformed,
    foreign.block_kind,
    foreign.tool_output,
    placement.wrong_place,
    placement.bare_output,
    placement.result_content,
)
BLOCKS = (
    files.data_url,
    files.encoding,
    files.true_type,
    files.text_type,
    files.declared_type,
    files.image_fields,
    thinking_blocks.unsigned,
    text.blank,
    files.content,
    thinking_blocks.redacted,
    text.citations,
    files.empty_search_result,
    calls.empty_result,
    calls.arguments,
    calls.follow_schema,
    calls.follow_name,
    calls.follow_found_names,
    calls.name,
    files.plain_http,
    files.title,
    files.empty_labels,
    compaction.empty,
    compaction.null_seal,
    foreign.block_keys,
)
REJECTED = (rejected_keys.in_messages, rejected_blocks.in_replies, rejected_blocks.files)
HANDOVERS = (fallback.declined,)
HOMING = (repeated_replies.join_copies, stray_results.send_home)
PAIRING = (
    stray_results.outside_user_turn,
    server_calls.repeats,
    server_calls.ids,
    references.tools,
    messages.empty_user,
    system.role,
    system.effort,
    pairing.calls_and_results,
    placeholders.inside_result,
)
LOOK_AHEAD = server_calls.unpaired
TURNS = (
    fallback.after_join,
    server_calls.callers,
    server_calls.client_calls_last,
    placeholders.text_before_calls,
    placeholders.before_calls,
    placeholders.citations,
    # Thinking is judged after all that may drop a block beside it.
    thinking.trailing,
    messages.whitespace,
    thinking.separators,
    system.position,
    ending.resumed,
    # Last of the edits to history, since a fingerprint is of what is really sent.
    thinking.stale,
    messages.other_empty,
    compaction.position,
    media.citations,
    headers.collect_betas,
)

RESUMED_BLOCKS = (calls.follow_schema, calls.follow_name, calls.follow_found_names)
"""The checks of a resumed turn. They only undo what the decoder did to the calls of a renamed tool."""
RESUMED_TURN = (headers.collect_betas,)

# The whole.
ENDING: tuple[FinalCheck, ...] = (
    ending.count,
    ending.prefill,
    media.count,
    server_calls.container,
    system.effort_while_off,
)
ADVICE: tuple[FinalCheck, ...] = (
    thinking.open_turn,
    media.dimensions,
    references.citations,
    headers.missing_betas,
    advice.advisor,
    advice.compaction,
    advice.counting,
    advice.user_id,
)
"""The checks that only `lint` runs."""


class Stage(IntEnum):
    """Notes and refusals are ordered by rank: a stage's number, plus the position of a check within the stage."""

    EXTRA_BODY = 0
    READING = 100
    SENDABLE = 200
    ASKED = 300
    SETTINGS_GIVEN = 400
    LEADING = 500
    PROMPT = 600
    TOOLS = 700
    SETTINGS = 800
    MESSAGES = 900
    BLOCKS = 1000
    REJECTED = 1100
    HANDOVERS = 1200
    HOMING = 1300
    PAIRING = 1400
    LOOK_AHEAD = 1500
    TURNS = 1600
    RESUMED = 1700
    ENDING = 1800
    ADVICE = 1900
    CACHE = 2000
    SIZE = 2100
