"""The remedies for thinking that the API would not take back."""

from collections.abc import Iterator

from weft_codec._api.kinds import THINKING
from weft_codec._draft.nodes import blocks_in
from weft_codec._json import as_object
from weft_codec._rejections.case import Case, Left, Proposal, Scope
from weft_codec._rules.plan import DROP_BLOCK
from weft_codec._rules.rejected.blocks import STALE, thinking_fix


def ask_to_drop(case: Case) -> Iterator[Proposal | Left]:
    binding = as_object(as_object(case.outgoing.body.get("thinking")).get("block_binding"))
    if case.is_for_good:
        return
    if binding.get("prefix_mismatch_behavior") == "error":
        yield Left("the request asks for this error", must_be_seen=True)
    if STALE.id in case.plan.skipped:
        yield Left(f"skip= names {STALE.id}")
    yield Proposal(case.plan.adding([DROP_BLOCK]), Scope.THINKING)


def leave_out(case: Case) -> Iterator[Proposal]:
    """A transcript keeps what follows the named message, since its fingerprints show whether that is stale."""
    messages, named = case.messages, set(case.named(THINKING))
    if named and case.is_for_good:
        messages = messages[: 1 + max(at for at, message in enumerate(messages) if message.holds_any(named))]
    thoughts = (block for block in blocks_in(messages) if block.kind in THINKING)
    yield Proposal(case.plan.without(DROP_BLOCK).adding(map(thinking_fix, thoughts)), Scope.THINKING)


def instead_of_asking(case: Case) -> Iterator[Proposal]:
    """The server does not take the `drop_block` that we added."""
    if DROP_BLOCK in case.sent.used and case.rejection.is_about_binding:
        yield from leave_out(case)
