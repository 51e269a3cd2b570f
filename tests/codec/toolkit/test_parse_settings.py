"""`parse_request` on all but the messages: each key becomes a value, or travels in `extra_body`."""

import pytest

from tests.codec.bodies import (
    ADAPTIVE,
    BEDROCK,
    BUDGET,
    CLOSED,
    DISABLED,
    FORMAT,
    MARKER,
    MCP_SERVER,
    OLD,
    ONE_HOUR,
    VERTEX,
    WEB_SEARCH,
    assistant,
    body,
    call,
    image,
    nested,
    result,
    text,
    tool,
    user,
)
from weft_codec import (
    LoadError,
    Message,
    ModelRequest,
    Options,
    ServerTool,
    TextPart,
    Thinking,
    Tool,
    ToolChoice,
    encode,
    parse_request,
)

OBJECT = {"type": "object"}
ECHO = Tool("echo", input_schema=OBJECT)
EDITS = {"edits": [{"type": "clear_tool_uses_20250919"}]}
OPTIONS = {
    "strict": True,
    "defer_loading": True,
    "eager_input_streaming": False,
    "input_examples": [{}],
    "allowed_callers": ["direct"],
}


def values(request=None, **options):
    options = {"model": "claude-sonnet-4-6", "max_tokens": 4096, **options}
    return ModelRequest([Message("user", "Hi")], **request or {}), Options(**options)


def choosing(choice, sequential=False, **options):
    return values({"tools": [ECHO], "tool_choice": choice, "sequential_tools": sequential}, **options)


def passed_through(**keys):
    return keys, values(extra_body=keys)


EXACT = [
    ({}, values()),
    ({"system": [text("A"), text("B", cache_control=MARKER)]}, values({"system": ["A", TextPart("B", cache=True)]})),
    ({"container": "container_1"}, values({"container": "container_1"})),
    ({"container": {"skills": []}}, values({"container": {"skills": []}})),
    ({"temperature": 0, "top_k": 5}, values(temperature=0, extra_body={"top_k": 5})),
    ({"top_p": 0.5, "stop_sequences": ["A", "B"]}, values(top_p=0.5, stop=["A", "B"])),
    ({"context_management": EDITS}, values(context_management=EDITS)),
    ({"max_tokens": 1}, values(max_tokens=1)),
    ({"max_tokens": 0}, values(max_tokens=0, extra_body={"max_tokens": 0})),
    passed_through(metadata={"user_id": "u"}, cache_control=MARKER, output_format=FORMAT, flavour=[None]),
    (
        {
            "tools": [
                tool("a", description="A.", input_schema=CLOSED, **OPTIONS),
                tool(cache_control=ONE_HOUR),
                WEB_SEARCH,
            ]
        },
        values(
            {
                "tools": [
                    Tool("a", "A.", CLOSED, **OPTIONS),
                    Tool("echo", "", OBJECT, cache="1h"),
                    ServerTool(WEB_SEARCH),
                ]
            }
        ),
    ),
    (
        {"tools": [tool(type="custom", rank=1)]},
        values({"tools": [Tool("echo", "", OBJECT, extra={"type": "custom", "rank": 1})]}),
    ),
    ({"tools": [tool()], "tool_choice": {"type": "any"}}, choosing(ToolChoice("any"))),
    ({"tools": [tool()], "tool_choice": {"type": "none"}}, choosing(ToolChoice("none"))),
    (
        {"tools": [tool()], "tool_choice": {"type": "auto", "disable_parallel_tool_use": True}},
        choosing(ToolChoice(), True),
    ),
    (
        {"tools": [tool()], "tool_choice": {"type": "tool", "name": "echo", "disable_parallel_tool_use": True}},
        choosing(ToolChoice("tool", "echo"), True),
    ),
    *(
        ({"tools": [tool()], "tool_choice": odd}, choosing(ToolChoice(odd["type"]), extra_body={"tool_choice": odd}))
        for odd in (
            {"type": "auto", "name": "echo"},
            {"type": "none", "disable_parallel_tool_use": True},
            {"type": "any", "disable_parallel_tool_use": "yes"},
        )
    ),
    (
        {"tools": [tool()], "tool_choice": {"type": "any"}, "mcp_servers": [MCP_SERVER]},
        choosing(ToolChoice("any"), extra_body={"mcp_servers": [MCP_SERVER]}),
    ),
    passed_through(tool_choice={"type": "any"}, mcp_servers=[MCP_SERVER]),
    passed_through(tool_choice={"type": "some"}),
    passed_through(tool_choice="auto", thinking=False, output_config=[]),
    ({"thinking": ADAPTIVE}, values(thinking=True)),
    ({"thinking": {**ADAPTIVE, "display": "omitted"}}, values(thinking=Thinking(display="omitted"))),
    ({"thinking": {**BUDGET, "display": "summarized"}}, values(thinking=Thinking(budget=1024, display="summarized"))),
    ({"thinking": DISABLED}, values(thinking=Thinking(level="off"))),
    (
        {"thinking": {**ADAPTIVE, "display": "not_yet_invented", "budget_tokens": 5}},
        values(thinking=True, extra_body={"thinking": {"display": "not_yet_invented", "budget_tokens": 5}}),
    ),
    (
        {"thinking": {**BUDGET, "block_binding": {}}},
        values(thinking=Thinking(budget=1024), extra_body={"thinking": {"block_binding": {}}}),
    ),
    passed_through(thinking={"type": "between_tools"}),
    passed_through(thinking={"type": "deep", "budget_tokens": 5}),
    passed_through(thinking={"type": "enabled"}),
    passed_through(thinking={"type": "enabled", "budget_tokens": 0}),
    passed_through(thinking={"type": "disabled", "budget_tokens": 0}),
    passed_through(thinking={"type": "disabled", "block_binding": {}}),
    ({"output_config": {"effort": "low"}}, values(effort="low")),
    (
        {"output_config": {"effort": "max", "format": FORMAT, "task_budget": {"total": 9}}},
        values({"output_schema": CLOSED}, effort="max", extra_body={"output_config": {"task_budget": {"total": 9}}}),
    ),
    passed_through(output_config={"effort": "ultra", "format": {**FORMAT, "name": "answer"}}),
    passed_through(output_config={"format": {"type": "regex", "schema": {}}}),
    passed_through(output_config={"format": {"type": "json_schema", "schema": True}}),
]
EQUIVALENT = [
    ({"stream": True}, values()),
    ({"system": "Be brief."}, values({"system": "Be brief."})),
    ({"system": [], "tools": [], "output_config": {}}, values()),
    (dict.fromkeys(["system", "tools", "tool_choice", "thinking", "output_config", "container", "top_p"]), values()),
    ({"max_tokens": None}, values(max_tokens=None)),
    ({"tools": [{"name": "echo"}]}, values({"tools": [Tool("echo")]})),
    (
        {"tools": [tool()], "tool_choice": {"type": "auto", "name": None, "disable_parallel_tool_use": False}},
        choosing(ToolChoice()),
    ),
    ({"thinking": {**DISABLED, "display": None}}, values(thinking=Thinking(level="off"))),
    ({"thinking": {**BUDGET, "budget_tokens": 1}}, values(thinking=Thinking(budget=1))),
    ({"output_config": {"effort": None, "format": None}}, values()),
]


@pytest.mark.parametrize(("keys", "expected"), EXACT + EQUIVALENT)
def test_settings_become_values(keys, expected):
    assert parse_request(body() | keys) == expected


@pytest.mark.parametrize("keys", [keys for keys, _ in EXACT])
def test_settings_come_back_whole(keys):
    encoded = encode(*parse_request(body(**keys)))
    assert (encoded.body, encoded.notes) == (body(**keys), ())


def test_the_key_order_of_schemas_and_arguments_survives():
    schema = {"type": "object", "properties": {"b": {}, "a": {}}}
    given = body(assistant(call(input={"b": 1, "a": 2})), user(result()), tools=[tool(input_schema=schema)])
    sent = encode(*parse_request(given)).body
    assert list(sent["tools"][0]["input_schema"]["properties"]) == ["b", "a"]
    assert list(sent["messages"][0]["content"][0]["input"]) == ["b", "a"]


@pytest.mark.parametrize(
    ("given", "sent", "rules"),
    [
        ({"thinking": {**DISABLED, "budget_tokens": 1024}}, {"thinking": DISABLED}, ["thinking-off-extra-fields"]),
        ({"thinking": {**DISABLED, "display": "omitted"}}, {"thinking": DISABLED}, ["thinking-off-extra-fields"]),
        (
            {"thinking": BUDGET, "temperature": 0},
            {"thinking": ADAPTIVE},
            ["thinking-enabled-unsupported", "sampling-model"],
        ),
        ({"tool_choice": {"type": "auto"}}, {}, ["tool-choice-no-tools"]),
    ],
)
def test_settings_that_would_be_rejected_are_repaired_with_a_note(given, sent, rules):
    encoded = encode(*parse_request(body(model="claude-sonnet-5", **given)))
    assert encoded.body == body(model="claude-sonnet-5", **sent)
    assert [note.rule for note in encoded.notes] == rules


def test_only_the_version_and_the_betas_are_kept_of_the_headers():
    headers = {"Anthropic-Version": " 2023-06-01 ", "anthropic-beta": "a", "ANTHROPIC-BETA": "b", "x-api-key": "fake"}
    assert parse_request(body(), headers=headers) == values(extra_headers={**OLD, "anthropic-beta": "a,b"})
    assert parse_request(body(), headers={"anthropic-beta": " ", "authorization": "fake"}) == values()


@pytest.mark.parametrize(("keys", "platform"), [(BEDROCK, "bedrock"), (VERTEX, "vertex")])
def test_a_cloud_body_gives_its_platform_and_takes_its_model_from_the_caller(keys, platform):
    kept = {"anthropic_version": keys["anthropic_version"], "anthropic_beta": ["b"]}
    parsed = parse_request(body(model=None, **kept), model="claude-haiku-4-5")
    assert parsed == values(model="claude-haiku-4-5", platform=platform, extra_body=kept)
    assert encode(*parsed).body == body(model="claude-haiku-4-5", **kept)


def test_the_model_that_a_body_names_wins():
    assert parse_request(body(), model="claude-haiku-4-5") == values()


TOO_DEEP = "nests deeper than the limit of 128 levels, or holds a cycle"


@pytest.mark.parametrize(
    ("given", "path", "detail"),
    [
        ([], "body", "a request must be an object, not list"),
        ({"model": "m"}, "messages", "a request needs a list of messages"),
        (body(user(object())), "messages[0].content[0]", "must be JSON data, not object"),
        (body(metadata=nested(200)), "body", TOO_DEEP),
        (body(metadata=nested(128)), "body", f"Options.extra_body: {TOO_DEEP} [json-limits]"),
        (body(model=None), "model", "the body names no model; give one"),
        (body(model=4), "model", "Options.model: must be str, not int"),
        (body(max_tokens="9"), "max_tokens", "Options.max_tokens: must be int or None, not str"),
        (body(top_p="1"), "top_p", "Options.top_p: must be float or int or None, not str"),
        (body(stop_sequences=["A", 1]), "stop_sequences", "stop[1]: must be str, not int"),
        (body(container=1), "container", "ModelRequest.container: must be dict, not int"),
        (body(system={}), "system", "must be a list, not dict"),
        (body(system=[text(1)]), "system[0]", "TextPart.text: must be str, not int"),
        (body(system=[image()]), "system", "ModelRequest.system[0]: must be str or TextPart, not FilePart"),
        (body(tools={}), "tools", "must be a list, not dict"),
        (body(tools=[tool(), "echo"]), "tools[1]", "must be an object, not str"),
        (body(tools=[tool(), tool(None)]), "tools[1]", "Tool.name: must be str, not NoneType"),
        (
            body(tool_choice={"type": "tool"}),
            "tool_choice",
            "ToolChoice.name: mode 'tool' needs a name, and no other mode takes one [invalid-value]",
        ),
        (
            body(output_config={"format": {"type": "json_schema", "schema": {"a": nested(128)}}}),
            "output_config",
            f"ModelRequest.output_schema: {TOO_DEEP} [json-limits]",
        ),
        (
            body(context_management={"edits": nested(128)}),
            "context_management",
            f"Options.context_management: {TOO_DEEP} [json-limits]",
        ),
    ],
)
def test_what_is_no_request_is_named(given, path, detail):
    with pytest.raises(LoadError) as caught:
        parse_request(given)
    assert (caught.value.path, caught.value.detail) == (path, detail)


def test_an_object_that_only_resembles_the_sdks_is_a_load_error():
    class Row:
        def to_dict(self):
            return text("Hi")

    with pytest.raises(LoadError, match="to_dict") as caught:
        parse_request(body(user(Row())))
    assert caught.value.path == "messages"


def test_a_bad_header_is_named_and_not_quoted():
    with pytest.raises(LoadError) as caught:
        parse_request(body(), headers={"anthropic-beta": "fake\nsecret"})
    assert caught.value.path == "headers"
    assert "secret" not in str(caught.value)
