"""Whole conversations, and the ways in which they get damaged."""

import base64
import math

import attrs
from hypothesis import strategies as st

from weft_codec._api.limits import MANY_IMAGES, MAX_IMAGE_BASE64, MAX_MEDIA_IN_200K
from weft_codec._values.fields import Cache
from weft_codec._values.messages import Message, assistant, tool_results, user
from weft_codec._values.parts import (
    FilePart,
    OpaquePart,
    Part,
    ReasoningPart,
    RedactedReasoningPart,
    ResultPart,
    SearchResultPart,
    TextPart,
    ToolCallPart,
    ToolResultPart,
)
from weft_codec.strategies._basics import (
    PDF,
    PNG,
    TOOL_NAMES,
    arguments,
    citation,
    file_contents,
    id_endings,
    search_call,
    search_result,
    signatures,
    words,
)

_texts = words.map(TextPart)
_attachments: st.SearchStrategy[ResultPart] = st.sampled_from(
    [
        FilePart("image/png", data=PNG),
        FilePart("application/pdf", data=PDF, title="Report"),
        FilePart("text/plain; charset=utf-8", data="Grüße".encode(), context="A greeting"),
        FilePart("text/csv; charset=utf-16", data="a,b".encode("utf-16")),
        SearchResultPart("https://example.com", "Weft", ["One.", "Two."]),
    ]
)
_images = file_contents.map(lambda rest: FilePart("image/png", data=PNG + rest))
_said: st.SearchStrategy[list[ResultPart]] = st.lists(_texts | _attachments | _images, min_size=1, max_size=2)
_thinking = st.builds(ReasoningPart, st.just("") | words, signatures) | signatures.map(RedactedReasoningPart)
_answers = _texts | words.map(lambda text: TextPart(text, citations=[citation(text)]))


ON_NEWEST_API = st.shared(st.booleans(), key="weft_codec.ON_NEWEST_API")
"""One draw for a whole example. If true, transcripts hold what needs certain options, and the options suit."""
_EACH: list[Cache] = ["1h", "5m", True]
LIFETIMES = st.shared(st.sampled_from([[], _EACH, _EACH, _EACH[:1], _EACH[2:]]), key="weft_codec.LIFETIMES")
"""One draw for a whole example: the lifetimes of a transcript's cache markers, which `prompt_cache` must suit."""


@st.composite
def _plain(draw: st.DrawFn) -> list[Message]:
    messages, ending = [user(*draw(_said))], draw(id_endings)
    for turn in range(draw(st.integers(0, 4))):
        parts: list[Part] = [*draw(st.lists(_thinking, max_size=2))]
        if draw(st.integers(0, 3)) == 3:
            parts += [OpaquePart(search_call(f"srvtoolu_{turn}")), OpaquePart(search_result(f"srvtoolu_{turn}"))]
        names = draw(st.lists(st.sampled_from(TOOL_NAMES), max_size=2))
        calls = [ToolCallPart(f"toolu_{turn}_{at}{ending}", name, draw(arguments)) for at, name in enumerate(names)]
        messages.append(assistant(*parts, *draw(st.lists(_answers, min_size=0 if calls else 1, max_size=2)), *calls))
        results = [
            call.result(draw(words), True) if draw(st.booleans()) else call.result(draw(_said)) for call in calls
        ]
        messages.append(tool_results(*results) if calls else user(*draw(_said)))
    return messages


_GO_ON = user("Go on.")
_DIRECT = ToolCallPart("toolu_direct", TOOL_NAMES[0], {}, extra={"caller": {"type": "direct"}})
_FOR_ANY_API: list[list[Message]] = [
    # Beside thinking, a fingerprint that fits no request would make that thinking stale.
    [Message("assistant", "Noted.", fingerprint=f"{'0' * 32}."), _GO_ON],
    [
        Message("assistant", [OpaquePart(search_call("srvtoolu_resumed"))], paused=True),
        *(assistant(OpaquePart(search_result("srvtoolu_resumed")), "Found."), _GO_ON),
    ],
    [Message("assistant", "As I was", interrupted=True), _GO_ON],
    [assistant(_DIRECT), tool_results(_DIRECT.result("a,row\r\n" * 700))],
    [assistant(OpaquePart({"type": "compaction", "content": "A summary."}), "Summarised."), _GO_ON],
]
_SIGNED_URL = f"https://example.com/a%20b.png?Expires=1&Signature={'aB3-' * 600}"
_FOR_NEWEST_API: list[list[Message]] = [
    [assistant("Noted."), user(FilePart("application/pdf", file_id="file_011CNha8iCJcU1wXNR6q4V8w"))],
    [assistant("Noted."), user(FilePart("image/png", url=_SIGNED_URL))],
    [Message("system", "Answer in French."), assistant("Oui."), _GO_ON],
    [Message("system", "Be brief.", extra={"clear_at": "next_user_message"}), assistant("Yes."), _GO_ON],
]


@st.composite
def _sound(draw: st.DrawFn) -> list[Message]:
    runs = _FOR_ANY_API + _FOR_NEWEST_API if draw(ON_NEWEST_API) else _FOR_ANY_API
    messages = draw(_plain())
    if lifetimes := draw(LIFETIMES):
        messages += [assistant("Noted."), user(*(TextPart("Keep this.", cache=cache) for cache in lifetimes))]
    return messages + [message for run in runs if draw(st.booleans()) for message in run]


def _inline(kind: str, media_type: str, data: str) -> OpaquePart:
    return OpaquePart({"type": kind, "source": {"type": "base64", "media_type": media_type, "data": data}})


def _png(height: int) -> FilePart:
    return FilePart("image/png", data=PNG[:8] + b"\0\0\0\rIHDR\0\0\0\1" + height.to_bytes(4))


_SUMMARY = OpaquePart({"type": "compaction", "content": "A summary.", "signature": "signature"})
_SIGNED = ReasoningPart("Thinking.", "signature")
_CALL = ToolCallPart("toolu_again", "lookup", {})
_PAIR = [ToolCallPart(f"toolu_{name}", "lookup", {}) for name in ("one", "two")]
_FROM_CODE = {"caller": {"type": "code_execution_20260120", "tool_id": "srvtoolu_code"}}

_STRAY_PARTS: list[Part] = [
    *map(TextPart, ["", " \n", "Ends in a space ", "Half an emoji \ud83d"]),
    *(TextPart(text, cache=cache) for text in ("", "Marked") for cache in (True, "1h")),
    TextPart("Quoted", citations=[citation("Quoted")]),
    _SIGNED,
    ReasoningPart("Marked", "signature", extra={"cache_control": {"type": "ephemeral"}}),
    *(ReasoningPart("Another provider's"), ReasoningPart(""), RedactedReasoningPart("")),
    *(_CALL, _CALL.result("Late")),
    FilePart("image/jpeg", data=PNG, title="Mislabelled"),
    FilePart("image/png", data=PDF),
    FilePart("image/png", url=f"data:image/png;base64,{base64.b64encode(PNG).decode()}"),
    OpaquePart(search_call("srvtoolu_lost")),
    OpaquePart({"type": "compaction", "content": "A summary."}),
    OpaquePart({"type": "compaction", "content": ""}),
    OpaquePart({"type": "fallback", "from": {"model": "one"}, "to": {"model": "another"}}),
    *(OpaquePart(block("call:7")) for block in (search_call, search_result)),
    OpaquePart({"type": "input_json_delta", "partial_json": "{}"}),
    TextPart("Keyed", extra={"id": "block_1"}),
    ReasoningPart("A gateway's", "sealed@rs_1"),
    FilePart("application/pdf", data=PDF, title="t" * 501),
    _inline("image", "image/png", f"data:image/png;base64,{base64.b64encode(PNG).decode()}"),
    _inline("document", "text/markdown", "IyBB"),
    OpaquePart({"type": "text", "text": ""}),
    OpaquePart({"type": "thinking", "signature": "signature"}),
    OpaquePart({"type": "tool_use", "id": None, "name": "lookup", "input": "{}"}),
]
_REFUSED_PARTS: list[Part] = [
    *(FilePart("image/bmp", data=b"BM"), FilePart("image/png", data=b""), FilePart("audio/wav", data=b"RIFF")),
    FilePart("application/pdf", data=b""),
    FilePart("image/png", url="file:///photo.png"),
    FilePart("application/pdf", url="https://example.com/report.pdf", citations=True),
    SearchResultPart("https://example.com", "Empty", [" "]),
    OpaquePart({"type": "text", "text": 7}),
    OpaquePart({"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}),
    _SUMMARY,
]
_ODD_CALLS = [
    *(ToolCallPart(call_id, "lookup", "") for call_id in ("", "call:1", "call_1\n", "\udc00", "toolu_0_0")),
    *(ToolCallPart("toolu_named", name, '{"path": "a"}') for name in ("", "n" * 201, "files.read", "either")),
    ToolCallPart("toolu_nan", "lookup", {"ratio": math.nan, "\ud800": [math.inf]}),
    ToolCallPart("toolu_list", "lookup", "[1]", signature="another provider's"),
    ToolCallPart("toolu_odata", "odata", {"$filter": "a"}),
    ToolCallPart("toolu_member", "click", None, extra={"toolset_name": "browser"}),
    ToolCallPart("toolu_code", "lookup", {}, cache=True, extra=_FROM_CODE),
]
_ODD_CONTENT: list[list[ResultPart]] = [
    [],
    [TextPart(" ")],
    [TextPart("Marked", cache=True)],
    [FilePart("image/png", data=PNG)],
    [FilePart("image/bmp", data=b"BM"), FilePart("image/png", data=b""), SearchResultPart("source", "Empty", [])],
    [_png(8001), FilePart("application/pdf", data=b"<html>"), _inline("image", "image/png", "[lost]")],
    [FilePart("image/*", file_id="file_1"), FilePart("image/png", url="http://example.com/a.png")],
    [OpaquePart({"type": "json", "json": [1]}), OpaquePart({"type": "audio", "data": "AAAA", "mimeType": "audio/wav"})],
    [_png(2001), *[_png(1)] * MANY_IMAGES],
    [OpaquePart({"type": "tool_reference", "tool_name": "files.read"}), OpaquePart(search_call("srvtoolu_inside"))],
]
_STRAY_RUNS: list[list[Message]] = [
    *([user()], [assistant()], [tool_results()], [Message("system", " ")], [assistant(_SIGNED)]),
    [Message("system", "Answer in French.")],
    [Message("system", "Answer in French."), assistant(), user("Again")],
    [Message("system", [], extra={"output_config": {"effort": "low"}})],
    [Message("system", "Be brief.", extra={"clear_at": "next_user_message"})],
    [
        Message(
            "system", [OpaquePart({"type": "tool_addition", "tool": {"type": "tool_reference", "name": "files.read"}})]
        )
    ],
    [assistant(_SIGNED, "", _SIGNED, "Done.", FilePart("application/pdf", data=PDF)), user("Go on.")],
    [assistant(_CALL, _CALL), user("Wait."), tool_results(*[_CALL.result("Done")] * 3)],
    [assistant(_CALL), tool_results(ToolResultPart(_CALL.id, "Begun", extra={"status": "running"}))],
    [user(*[TextPart("Marked", cache=True)] * 5)],
    [user(*[FilePart("application/pdf", data=PDF)] * (MAX_MEDIA_IN_200K + 1))],
    [assistant(*[OpaquePart(block("srvtoolu_twice")) for block in (search_call, search_result)] * 2, "Done."), _GO_ON],
    [message for call in _PAIR for message in (assistant(*_PAIR), tool_results(call.result("Done")))],
    [Message("user", "Hello.", extra={"name": "planner"})],
    [assistant(_CALL, *(OpaquePart(block("srvtoolu_late")) for block in (search_call, search_result)))],
    [
        *(assistant(_SIGNED, "Kept."), user("Go on.")),
        *(Message("assistant", [" ", _SIGNED, "Stale."], fingerprint="of.another"), user("Go on.")),
        *(assistant(_SIGNED, "After a gap."), user("Go on.")),
    ],
]
_RUNNING_CODE = [
    assistant(OpaquePart(search_call("srvtoolu_code")), _ODD_CALLS[-1]),
    tool_results(_ODD_CALLS[-1].result("Done")),
]
_ENDINGS = [
    assistant("The answer is "),
    assistant(OpaquePart({**search_call("srvtoolu_advice"), "name": "advisor"})),
    Message("assistant", [OpaquePart(search_call("srvtoolu_paused"))], paused=True),
    Message("assistant", [OpaquePart(search_call("srvtoolu_paused")), "Searching. ", _SIGNED], paused=True),
]


@st.composite
def _odd_exchange(draw: st.DrawFn) -> list[Message]:
    call = draw(st.sampled_from(_ODD_CALLS))
    result = ToolResultPart(call.id, draw(st.sampled_from(_ODD_CONTENT)), draw(st.booleans()))
    return [assistant(call), tool_results(result)]


_strays = st.lists(st.sampled_from(_STRAY_PARTS), min_size=1, max_size=6)
# Runs weigh most: there are many of them, and a draw takes only one, while stray parts come several at a time.
_faults = st.sampled_from([*["parts"] * 2, "reply", *["run"] * 4, *["exchange"] * 2, "lose", "move"])


def _with_strays(draw: st.DrawFn, message: Message) -> Message:
    at = draw(st.integers(0, len(message.content)))
    return attrs.evolve(message, content=[*message.content[:at], *draw(_strays), *message.content[at:]])


@st.composite
def _damaged(draw: st.DrawFn) -> list[Message]:
    messages = draw(_plain())
    for fault in draw(st.lists(_faults, min_size=1, max_size=12)):
        at = draw(st.integers(0, len(messages)))
        here = messages[at : at + 1]
        if fault == "parts":
            messages[at : at + 1] = [_with_strays(draw, message) for message in here]
        elif fault == "reply":
            messages[at:at] = [assistant(*draw(_strays), "Done."), user("Go on.")]
        elif fault == "run":
            messages[at:at] = draw(st.sampled_from(_STRAY_RUNS))
        elif fault == "exchange":
            messages[at:at] = draw(_odd_exchange())
        else:
            del messages[at : at + 1]
            messages += here if fault == "move" else []
    # Most faults that end in a refusal are kept rare, since a refusal hides every other fault.
    ending = draw(st.integers(0, 9))
    if ending == 9:
        # None stands for an image too large to keep in a strategy, which Hypothesis may print.
        part = draw(st.sampled_from([*_REFUSED_PARTS, None]))
        return [*messages, user(part or FilePart("image/png", data=PNG + bytes(MAX_IMAGE_BASE64 * 3 // 4)))]
    if ending == 7:
        return draw(st.sampled_from([[assistant(_SUMMARY), *messages], messages + _RUNNING_CODE]))
    if ending == 8:
        return [*messages, draw(st.sampled_from(_ENDINGS))]
    return messages if ending == 6 else [*messages, user("Go on.")]


def transcripts(*, damaged: bool = False) -> st.SearchStrategy[list[Message]]:
    """Conversations with all that a store must keep. A sound one ends where a reply is due."""
    return _damaged() if damaged else _sound()
