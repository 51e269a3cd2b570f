"""The API version, the betas, and the keywords for the SDK."""

import inspect

import anthropic
import pytest

from tests.codec.bodies import ADAPTIVE, body, server_call, server_result, tool
from tests.codec.rules.support import (
    HI,
    HI_JSON,
    OPUS_5,
    PIN,
    SONNET_4_6,
    UNKNOWN,
    ask,
    assert_in_every_mode,
    assert_repaired,
    assistant_json,
    blocks,
    call,
    found,
    opaque,
    result,
    sends,
    sent,
    system,
    system_json,
    thought,
    tool_json,
)
from weft_codec import (
    FilePart,
    Message,
    ModelRequest,
    Options,
    ServerTool,
    Thinking,
    Tool,
    ToolChoice,
    assistant,
    encode,
    parse_request,
    repair,
    tool_results,
    user,
)

BEDROCK = {"anthropic_version": "bedrock-2023-05-31"}
VERTEX = {"anthropic_version": "vertex-2023-10-16"}
PINS = {"anthropic": {"headers": PIN}, "bedrock-mantle": {"headers": PIN}, "bedrock": BEDROCK, "vertex": VERTEX}


@pytest.mark.parametrize("platform", PINS)
@pytest.mark.parametrize("key", ["temperature", "top_p", "top_k"])
def test_a_sampling_key_pins_the_version_that_takes_it(key, platform):
    expected = sends(**{key: 1}, **PINS[platform])
    assert_in_every_mode(ask(), expected, OPUS_5, platform=platform, extra_body={key: 1})


@pytest.mark.parametrize("platform", PINS)
def test_nothing_is_pinned_once_the_sampling_keys_are_dropped(platform):
    assert sent(ask(), OPUS_5, platform=platform, temperature=0.5)[:2] == sends()[:2]


@pytest.mark.parametrize("model", [SONNET_4_6, UNKNOWN])
@pytest.mark.parametrize("platform", PINS)
def test_only_bedrock_pins_old_and_unknown_models_without_sampling(platform, model):
    assert_in_every_mode(ask(), sends(**PINS[platform]) if "bedrock" in platform else sends(), model, platform=platform)


def test_the_pin_joins_the_callers_headers():
    assert_in_every_mode(ask(), sends(top_p=1, headers={"X-Team": "a", **PIN}), top_p=1, extra_headers={"X-Team": "a"})


@pytest.mark.parametrize("version", ["2023-06-01", "2026-10-20"])
def test_the_callers_older_version_wins_and_keeps_sampling(version):
    headers = {"Anthropic-Version": version}
    assert_in_every_mode(ask(), sends(temperature=0, headers=headers), temperature=0, extra_headers=headers)


@pytest.mark.parametrize(("platform", "version"), [("bedrock", BEDROCK), ("vertex", VERTEX)])
def test_the_callers_own_pin_in_the_body_keeps_sampling(platform, version):
    assert_in_every_mode(ask(), sends(temperature=0, **version), platform=platform, temperature=0, extra_body=version)


NEW = {"Anthropic-Version": "2026-10-21"}


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"extra_headers": NEW}, {"headers": NEW}),
        ({"extra_headers": NEW, "platform": "bedrock-mantle"}, {"headers": NEW}),
        ({"extra_headers": {"anthropic-version": "2027-01-01"}}, {"headers": {"anthropic-version": "2027-01-01"}}),
        (
            {"extra_body": {"anthropic_version": "2026-10-21"}, "platform": "bedrock"},
            {"anthropic_version": "2026-10-21"},
        ),
    ],
)
def test_the_callers_newer_version_wins_and_sampling_is_dropped(options, named):
    notes = [
        ("sampling-removed", f"options.{key}", f"not sent: API version 2026-10-21 takes no {key}")
        for key in ("temperature", "top_p")
    ]
    assert_repaired(
        ask(), sends(**named, notes=notes), sends(temperature=1, top_p=1, **named), temperature=1, top_p=1, **options
    )


def test_a_version_header_means_nothing_where_the_version_is_in_the_body():
    assert_in_every_mode(
        ask(), sends(temperature=0, headers=NEW, **VERTEX), platform="vertex", temperature=0, extra_headers=NEW
    )


@pytest.mark.parametrize(
    ("kind", "beta"),
    [
        ("advisor_20260301", "advisor-tool-2026-03-01"),
        ("bash_20241022", "computer-use-2024-10-22"),
        ("computer_20241022", "computer-use-2024-10-22"),
        ("text_editor_20241022", "computer-use-2024-10-22"),
        ("computer_20250124", "computer-use-2025-01-24"),
        ("computer_20251124", "computer-use-2025-11-24"),
        ("code_execution_20250522", "code-execution-2025-05-22"),
        ("mcp_toolset", "mcp-client-2025-11-20"),
        ("web_search_20250305", None),
        ("code_execution_20250825", None),
        ("bash_20250124", None),
    ],
)
def test_a_server_tool_brings_the_beta_that_it_needs(kind, beta):
    expected = sends(tools=[tool_json("a"), {"type": kind}], headers={"anthropic-beta": beta} if beta else {})
    assert_in_every_mode(ask(tools=[Tool("a"), ServerTool({"type": kind})]), expected)


EDITING = "context-management-2025-06-27"


@pytest.mark.parametrize(
    ("kinds", "beta"),
    [
        (["clear_tool_uses_20250919"], EDITING),
        (["clear_thinking_20251015"], EDITING),
        (["compact_20260112", "clear_thinking_20251015", "clear_tool_uses_20250919"], f"compact-2026-01-12,{EDITING}"),
    ],
)
def test_context_management_is_sent_whole_with_each_of_its_betas_once(kinds, beta):
    settings = {"edits": [{"type": kind, "trigger": {"type": "input_tokens", "value": 50_000}} for kind in kinds]}
    assert_in_every_mode(
        ask(), sends(context_management=settings, headers={"anthropic-beta": beta}), OPUS_5, context_management=settings
    )


def betas(request, model=OPUS_5, **options):
    _, headers, notes = sent(request, model, **options)
    assert notes == []
    assert sent(request, model, repair="off", **options)[1] == headers
    return headers


@pytest.mark.parametrize(
    ("extra_body", "beta"),
    [
        ({"compaction": {"type": "summarize"}}, "compact-2026-09-04"),
        ({"output_config": {"task_budget": {"type": "tokens", "total": 50_000}}}, "task-budgets-2026-03-13"),
    ],
)
def test_a_feature_in_extra_body_brings_its_beta(extra_body, beta):
    assert betas(ask(), extra_body=extra_body) == {"anthropic-beta": beta}


FILES = "files-api-2025-04-14"
TOOL_CHANGES = "mid-conversation-tool-changes-2026-07-01"
BY_ID = FilePart("application/pdf", file_id="file_1")


@pytest.mark.parametrize(
    ("messages", "beta"),
    [
        ([user("a", BY_ID)], FILES),
        ([assistant(call("a")), tool_results(result("a", ["a", BY_ID]))], FILES),
        ([user(opaque({"type": "container_upload", "file_id": "file_1"}))], FILES),
        ([assistant(opaque({"type": "compaction", "content": "So far."})), HI], "compact-2026-01-12"),
        ([system(opaque({"type": "tool_addition"}))], TOOL_CHANGES),
        ([system(opaque({"type": "tool_removal"}))], TOOL_CHANGES),
        ([system("a", clear_at="next_user_message")], "mid-conversation-system-clear-at-2026-08-21"),
        ([assistant(thought("s"), opaque({"type": "new", "content": [{"source": {"type": "file"}}]})), HI], None),
    ],
)
def test_the_transcript_brings_the_betas_that_it_needs(messages, beta):
    assert betas(ask(HI, *messages)) == ({"anthropic-beta": beta} if beta else {})


def test_a_block_that_was_left_out_brings_no_beta():
    assert sent(ask(HI, assistant("a", BY_ID), HI))[1] == {}


@pytest.mark.parametrize("platform", ["anthropic", "bedrock", "vertex"])
@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"Anthropic-Beta": ["b", "a"], "X-Team": "t"}, {"anthropic-beta": f"b,a,{FILES}", "X-Team": "t"}),
        ({"anthropic-beta": "a, b,,a"}, {"anthropic-beta": f"a,b,{FILES}"}),
        ({"Anthropic-Beta": f"a, {FILES}"}, {"Anthropic-Beta": f"a, {FILES}"}),
        ({"Anthropic-Beta": FILES, "anthropic-beta": "a"}, {"anthropic-beta": f"{FILES},a"}),
    ],
)
def test_our_betas_follow_the_callers_in_one_header(given, expected, platform):
    assert betas(ask(user(opaque({"type": "container_upload"}))), extra_headers=given, platform=platform) == expected


@pytest.mark.parametrize(
    ("given", "expected"),
    [("a,mcp-client-2025-04-04", f"a,mcp-client-2025-04-04,{FILES}"), ("a", f"a,mcp-client-2025-11-20,{FILES}")],
)
def test_the_callers_version_of_the_mcp_connector_excludes_ours(given, expected):
    request = ask(user(BY_ID), tools=[ServerTool({"type": "mcp_toolset"})])
    assert betas(request, extra_headers={"anthropic-beta": given}) == {"anthropic-beta": expected}


COUNTED = {
    "model": UNKNOWN,
    "messages": [HI_JSON],
    "system": blocks("S"),
    "tools": [tool_json("a")],
    "tool_choice": {"type": "any"},
    "thinking": {"type": "adaptive"},
    "output_config": {"effort": "low"},
}
FOR_THE_REPLY = dict.fromkeys(
    (
        "top_k",
        "metadata",
        "service_tier",
        "inference_geo",
        "diagnostics",
        "billing_policy",
        "fallbacks",
        "fallback_credit_token",
        "resumption",
        "server_timeout_minutes",
    ),
    1,
)
FULL_HEADERS = PIN | {
    "anthropic-beta": "server-side-fallback-2026-07-01,fallback-credit-2026-07-01,resumption-2026-10-08"
}


def full_request():
    request = ask(
        system="S", tools=[Tool("a")], tool_choice=ToolChoice("any"), thinking=Thinking(level="low"), container="c"
    )
    return encode(request, Options(UNKNOWN, temperature=0, top_p=1, stop="END", extra_body={"new": 2, **FOR_THE_REPLY}))


def test_sdk_kwargs_puts_what_the_sdk_has_no_keyword_for_in_extra_body():
    assert full_request().sdk_kwargs() == {
        **COUNTED,
        "max_tokens": 4096,
        "stop_sequences": ["END"],
        "container": "c",
        "extra_body": {"temperature": 0, "top_p": 1, "new": 2, **FOR_THE_REPLY},
        "extra_headers": FULL_HEADERS,
    }


def test_count_kwargs_leaves_out_what_only_shapes_the_reply():
    assert full_request().count_kwargs() == {**COUNTED, "extra_body": {"new": 2}, "extra_headers": FULL_HEADERS}


def test_the_keywords_of_a_plain_request_have_no_extras():
    encoded = encode(ask(), Options(OPUS_5))
    assert encoded.sdk_kwargs() == {"model": OPUS_5, "max_tokens": 4096, "messages": [HI_JSON]}
    assert encoded.count_kwargs() == {"model": OPUS_5, "messages": [HI_JSON]}


def test_the_sdk_has_every_keyword():
    messages, encoded = anthropic.resources.Messages, full_request()
    assert set(encoded.sdk_kwargs()) <= set(inspect.signature(messages.create).parameters)
    assert set(encoded.count_kwargs()) <= set(inspect.signature(messages.count_tokens).parameters)


def test_changing_the_keywords_leaves_the_headers_alone():
    encoded = full_request()
    encoded.sdk_kwargs()["extra_headers"].clear()
    assert encoded.headers == FULL_HEADERS


def test_the_repr_shows_no_content_and_no_header():
    assert repr(encode(ask(user("Private.")), Options(OPUS_5, extra_headers={"x-key": "fake"}))) == "Encoded(notes=())"


ONE_MESSAGE = [user("Hi")]
SERVER = {"mcp_servers": [{"type": "url", "name": "files", "url": "https://example.com"}]}


@pytest.mark.parametrize(
    ("settings", "beta"),
    [
        ({"speed": "fast"}, "fast-mode-2026-02-01"),
        ({"speed": "standard"}, None),
        ({"thread": {"type": "create"}}, "message-threads-2026-08-12"),
        ({"resumption": {"type": "enabled"}}, "resumption-2026-10-08"),
        ({"fallbacks": [{"model": "claude-opus-5"}]}, "server-side-fallback-2026-07-01"),
        (SERVER, "mcp-client-2025-04-04"),
        (SERVER | {"tools": [{"type": "mcp_toolset", "mcp_server_name": "files"}]}, "mcp-client-2025-11-20"),
    ],
)
def test_a_setting_gets_its_beta(settings, beta):
    assert (
        encode(ModelRequest(ONE_MESSAGE, extra_body=settings), Options("claude-opus-5")).headers.get("anthropic-beta")
        == beta
    )


def test_the_callers_version_of_the_mcp_beta_holds():
    headers = {"anthropic-beta": "mcp-client-2026-09-15"}
    assert (
        encode(ModelRequest(ONE_MESSAGE, extra_body=SERVER), Options("claude-opus-5", extra_headers=headers)).headers
        == headers
    )


ADVICE = server_call(name="advisor"), server_result(type="advisor_tool_result")


def defining(definition):
    addition = {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": definition}}
    return body(HI_JSON, system_json(addition), model="claude-opus-5")


INLINE = "mid-conversation-tool-changes-2026-07-01,inline-tools-2026-09-15"


@pytest.mark.parametrize(
    ("given", "betas"),
    [
        (body(HI_JSON, assistant_json(*ADVICE), HI_JSON), "advisor-tool-2026-03-01"),
        (body(HI_JSON, assistant_json({"type": "fallback"}, "A"), HI_JSON), "server-side-fallback-2026-07-01"),
        (defining(tool()), INLINE),
        (defining({"type": "mcp_toolset"}), f"{INLINE},mcp-client-2026-09-15"),
        (body(thinking={**ADAPTIVE, "display": "updates"}), "thinking-display-updates-2026-08-18"),
        (body(thinking={**ADAPTIVE, "display": "titles"}), "thinking-display-titles-2026-12-01"),
    ],
)
def test_a_missing_beta_is_added_without_a_note(given, betas):
    headers = {"anthropic-beta": "other"}
    assert (set(found(given)), set(found(given, headers=headers))) == (
        {("warning", "beta-missing")},
        {("error", "beta-missing")},
    )
    for made in (repair(given, headers=headers), encode(*parse_request(given, headers=headers))):
        assert (made.body, made.headers, made.notes) == (given, {"anthropic-beta": f"other,{betas}"}, ())
        assert found(given, headers=made.headers) == []


def test_the_callers_version_of_a_beta_holds_unless_it_is_too_old():
    fallback = body(HI_JSON, assistant_json({"type": "fallback"}, "A"), HI_JSON)
    assert repair(fallback, headers={"anthropic-beta": "server-side-fallback-2026-06-01"}).headers == {}
    for chosen, expected in (("2026-11-21", "2026-11-21"), ("2025-11-20", "2026-09-15")):
        betas = repair(defining({"type": "mcp_toolset"}), headers={"anthropic-beta": f"mcp-client-{chosen}"}).headers
        assert set(betas["anthropic-beta"].split(",")) == {*INLINE.split(","), f"mcp-client-{expected}"}


def test_messages_in_extra_body_bring_their_betas():
    messages = [{"role": "user", "content": [{"type": "container_upload", "file_id": "file_1"}]}]
    encoded = encode(
        ModelRequest([Message("user", "Hi")], extra_body={"messages": messages}), Options("claude-sonnet-5")
    )
    assert encoded.headers == {"anthropic-beta": "files-api-2025-04-14"}
