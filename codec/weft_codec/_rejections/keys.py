"""The remedy for `Extra inputs are not permitted`."""

from collections.abc import Iterator
from typing import NamedTuple

from weft_codec._api.kinds import CALLS, THINKING
from weft_codec._draft.nodes import blocks_in, walk
from weft_codec._json import Object, as_object, kind_of
from weft_codec._rejections.case import Case, Proposal, Scope
from weft_codec._rejections.paths import WirePath
from weft_codec._rules.blocks.foreign import OWN_MESSAGE_KEYS
from weft_codec._rules.plan import Fix
from weft_codec._rules.rejected.keys import NEVER_LEFT_OUT, key_fix, type_of, type_of_message
from weft_codec._values.block_keys import BLOCK_KEYS

_SUBSTANCE = {
    "text": ("text",),
    **dict.fromkeys(CALLS, ("id", "name")),
    **dict.fromkeys(THINKING, ("thinking", "signature", "data")),
}


class _Holder(NamedTuple):
    type: str
    json: Object


def leave_out(case: Case) -> Iterator[Proposal]:
    named = [fix for path in case.rejection.paths for fix in _named(path, case)]
    if named and case.is_last_send:
        yield Proposal(case.plan.adding([*named, *_all_unknown(case)]), Scope.CONVERSATION)
    yield Proposal(case.plan.adding(named), Scope.MODEL)


def _named(path: WirePath, case: Case) -> Iterator[Fix]:
    for holder in _holders(path, case):
        keys = _keys(path.tail, holder.json, holder.type)
        if keys and keys[-1] not in NEVER_LEFT_OUT and not _is_its_substance(holder.type, keys):
            yield key_fix(holder.type, keys)


def _is_its_substance(kind: str, keys: tuple[str, ...]) -> bool:
    """Without such a key the block would be another fault, and not a plainer block."""
    return len(keys) == 1 and keys[0] in _SUBSTANCE.get(kind, ("tool_use_id",))


def _holders(path: WirePath, case: Case) -> list[_Holder]:
    """A gateway may have shifted the path, so where it names a type, all of that type are asked."""
    if not path.indexes:
        return []
    if path.root == "messages" and len(path.indexes) == 1:
        holders = [_Holder(type_of_message(message.role), message.fields) for message in case.messages]
        return [each for each in holders[path.indexes[0] :][:1] if _keys(path.tail, each.json, each.type)] or holders
    head = case.review.head
    listed = {"tools": head.tools, "system": head.system}.get(path.root)
    blocks = [b for b in (walk(blocks_in(case.messages)) if listed is None else listed) if type_of(b) == path.kind]
    if not blocks:
        blocks = head.system if path.root == "system" else (listed or [])[path.indexes[0] :][:1]
    return [_Holder(type_of(block), block.json) for block in blocks]


def _keys(tail: tuple[str, ...], json: Object, tag: str) -> tuple[str, ...]:
    """The keys that the tail names, with the type of each object between them. Empty if they are not there."""
    keys: list[str] = []
    words = list(tail)
    while words:
        if len(words) > 1 and words[0] == tag:
            del words[0]
        key = words.pop(0)
        if key not in json:
            return ()
        keys += [tag, key] if keys else [key]
        json = as_object(json[key])
        tag = kind_of(json)
    return tuple(keys)


def _all_unknown(case: Case) -> Iterator[Fix]:
    for message in case.messages:
        unknown = message.fields.keys() - OWN_MESSAGE_KEYS - NEVER_LEFT_OUT
        yield from (key_fix(type_of_message(message.role), (key,)) for key in unknown)
        for block in (block for block in walk(message.blocks) if block.kind in BLOCK_KEYS):
            unknown = block.json.keys() - BLOCK_KEYS[block.kind] - NEVER_LEFT_OUT
            yield from (key_fix(block.kind, (key,)) for key in unknown)
