"""The remedy for `Extra inputs are not permitted`."""

from collections.abc import Iterator
from typing import NamedTuple

from weft_codec._api.kinds import CALLS, THINKING
from weft_codec._draft.nodes import blocks_in, walk
from weft_codec._json import Object, as_object, kind_of
from weft_codec._rejections.case import Case
from weft_codec._rejections.paths import WirePath
from weft_codec._rules.plan import Fix, Plan
from weft_codec._rules.rejected.keys import KEY, NEVER_LEFT_OUT, key_fix, type_of, type_of_message

_SUBSTANCE = {
    "text": ("text",),
    **dict.fromkeys(CALLS, ("id", "name")),
    **dict.fromkeys(THINKING, ("thinking", "signature", "data")),
}


class _Holder(NamedTuple):
    type: str
    json: Object


def leave_out(case: Case) -> Iterator[Plan]:
    plan = case.plan.adding(fix for path in case.rejection.paths for fix in _named(path, case))
    ends = tuple(f".{key}" for path in case.rejection.paths for key in path.tail[-1:])
    if any(f.rule == KEY.id and f.severity == "error" and f.path.endswith(ends) for f in case.findings):
        # Another library's keys come by the dozen, as in a whole reply that was stored as a message.
        plan = plan.adding_rules([KEY.id])
    yield plan


def _named(path: WirePath, case: Case) -> Iterator[Fix]:
    for holder in _holders(path, case):
        keys = _keys(path.tail, holder.json, holder.type)
        if not keys or keys[-1] in NEVER_LEFT_OUT or _is_its_substance(holder.type, keys):
            continue
        if not _may_restrict(path, holder.type, keys):
            yield key_fix(holder.type, keys)


def _may_restrict(path: WirePath, kind: str, keys: tuple[str, ...]) -> bool:
    """Any key of a toolset, or of a tool that the server runs, may limit what that tool can do."""
    if kind == "tool_addition":
        return keys[0] == "tool"
    is_run_by_the_app = kind.startswith(("custom", "bash_2", "text_editor_2", "computer_2", "memory_2"))
    return path.root == "tools" and not is_run_by_the_app and keys[0] not in ("cache_control", "description")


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
    candidates = walk(blocks_in(case.messages)) if listed is None else listed
    blocks = [block for block in candidates if type_of(block) == path.kind]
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
