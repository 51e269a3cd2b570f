"""The remedies for thinking that the API would not take back."""

from collections.abc import Iterator

from weft_codec._api.kinds import THINKING
from weft_codec._draft.nodes import Block, blocks_in
from weft_codec._json import as_object
from weft_codec._rejections.case import Case, GiveUp
from weft_codec._rejections.reading import Cause
from weft_codec._rules.plan import DROP_BLOCK, Fix, FixKind, Plan

_GROWTH = 4


def ask_to_drop(case: Case) -> Iterator[Plan | GiveUp]:
    """The API knows best which thinking is stale."""
    binding = as_object(as_object(case.outgoing.body.get("thinking")).get("block_binding"))
    if case.will_be_stored:
        return
    if binding.get("prefix_mismatch_behavior") == "error":
        yield GiveUp("error-requested")
    if case.times == 1:
        yield case.plan.adding([DROP_BLOCK])


def instead_of_asking(case: Case) -> Iterator[Plan]:
    """Drops the first thinking block, if the server has rejected our `drop_block`. Its next error shows the rest."""
    if DROP_BLOCK in case.sent.used and case.rejection.is_about_binding:
        yield _without(_thoughts(case)[:1], case)


def leave_out(case: Case) -> Iterator[Plan]:
    """Thinking goes from the start up to the block that is named, or all of it if none is."""
    thoughts, named = _thoughts(case), case.named(THINKING)
    if not named:
        yield _without(thoughts, case)
    elif case.will_be_stored and case.rejection.cause is Cause.STALE_THINKING:
        # Something before the named block has changed, so all later thinking is stale too.
        yield _without(thoughts[thoughts.index(named[0]) :], case)
    elif case.will_be_stored:
        reply = next(message for message in case.messages if named[-1] in message.blocks)
        last = [block for block in reply.blocks if block.kind in THINKING][-1]
        yield _without(thoughts[: thoughts.index(last) + 1], case)
    else:
        # The cut depends only on the start of the conversation, so each turn and each worker sends the same prefix.
        gone = sum(fix.kind is FixKind.THINKING for fix in case.plan.fixes)
        yield _without(thoughts[: max(thoughts.index(named[-1]) + 1, gone * _GROWTH - gone)], case)


def _thoughts(case: Case) -> list[Block]:
    return [block for block in blocks_in(case.messages) if block.kind in THINKING]


def _without(thoughts: list[Block], case: Case) -> Plan:
    return case.plan.without(DROP_BLOCK).adding(Fix(FixKind.THINKING, block.path) for block in thoughts)
