"""Limits that differ by model, the betas of settings, and an output schema in another vendor's wrapper."""

import pytest

from weft_codec import EncodeError, ModelProfile, ModelRequest, Options, Tool, encode, user

HI = [user("Hi")]
CLOSED = {"type": "object", "additionalProperties": False}
SMALL = {**CLOSED, "properties": {"a": {"type": "string"}}, "required": ["a"]}
NULLABLE = {**CLOSED, "properties": {f"p{at}": {"type": ["string", "null"]} for at in range(25)}}


def strict_tools(count):
    return {"tools": [Tool(f"t{at}", "A tool.", SMALL, strict=True) for at in range(count)]}


def is_refused(model, platform="anthropic", **fields):
    try:
        encode(ModelRequest(HI, **fields), Options(model, platform=platform))
    except EncodeError as error:
        return error.rule == "strict-limits"
    return False


@pytest.mark.parametrize(
    ("model", "platform", "refused"),
    [
        ("claude-opus-5-5", "anthropic", [True, True, True]),
        ("claude-opus-5-6", "anthropic", [False, True, False]),
        ("claude-sonnet-5-6", "anthropic", [False, True, False]),
        ("claude-sonnet-5-6", "vertex", [True, True, True]),
        ("claude-of-next-year", "anthropic", [False, False, False]),
        ("claude-of-next-year", "bedrock", [False, False, False]),
    ],
)
def test_the_limits_on_strict_schemas_are_the_models(model, platform, refused):
    asked = [strict_tools(21), strict_tools(257), {"output_schema": NULLABLE}]
    assert [is_refused(model, platform, **fields) for fields in asked] == refused


def test_parameters_under_defs_do_not_count_but_a_property_of_that_name_does():
    by_reference = {**CLOSED, "properties": {"a": {"$ref": "#/$defs/A"}}, "$defs": {"A": NULLABLE}}
    inline = {**CLOSED, "properties": {"definitions": NULLABLE}}
    assert [is_refused("claude-opus-5", output_schema=schema) for schema in (by_reference, inline)] == [False, True]


def test_sonnet_5_6_has_a_default_effort_of_medium():
    assert ModelProfile.for_model("claude-sonnet-5-6").default_effort == "medium"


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
    assert encode(ModelRequest(HI, extra_body=settings), Options("claude-opus-5")).headers.get("anthropic-beta") == beta


def test_the_callers_version_of_the_mcp_beta_holds():
    headers = {"anthropic-beta": "mcp-client-2026-09-15"}
    assert (
        encode(ModelRequest(HI, extra_body=SERVER), Options("claude-opus-5", extra_headers=headers)).headers == headers
    )


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ({"name": "answer", "schema": SMALL}, SMALL),
        ({"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": SMALL}}, SMALL),
        ({"name": "answer", "description": "Outer.", "schema": SMALL}, SMALL | {"description": "Outer."}),
        (
            {"description": "Outer.", "schema": SMALL | {"description": "Inner."}},
            SMALL | {"description": "Outer.\n\nInner."},
        ),
    ],
)
def test_an_output_schema_is_taken_out_of_openais_wrapper(given, sent):
    body = encode(ModelRequest(HI, output_schema=given), Options("claude-opus-5")).body
    assert body["output_config"]["format"]["schema"] == sent


def test_a_schema_that_has_such_keys_of_its_own_is_kept():
    own = SMALL | {"schema": {}}
    assert ModelRequest(HI, output_schema=own).output_schema == own
