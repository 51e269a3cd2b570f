"""What people already have goes in as it is: pydantic's classes, the SDK's tools, and a real MCP server's."""

import asyncio
import base64
import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from types import MappingProxyType
from typing import Annotated, Literal

import anthropic
import attrs
import pytest
from pydantic import BaseModel, Field

from weft_codec import (
    EncodeError,
    FilePart,
    ModelFinish,
    ModelRequest,
    Options,
    OutputError,
    TextPart,
    Tool,
    ToolCallPart,
    assistant,
    encode,
    lint,
    user,
)

CALL = ToolCallPart("toolu_1", "look", {})
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
PNG = b"\x89PNG\r\n\x1a\n"


class Cat(BaseModel):
    kind: Literal["cat"]


class Dog(BaseModel):
    kind: Literal["dog"]
    name: str = Field(min_length=1, pattern=r"^\bR")


class Review(BaseModel):
    """Rate a pet.

    Be fair."""

    stars: int = Field(ge=1, le=5, description="How good.")
    pet: Annotated[Cat | Dog, Field(discriminator="kind")]
    seen: date | None = None


@dataclass
class Row:
    day: date
    price: Decimal


class Lookalike(BaseModel):
    content: list = ["a"]
    is_error: bool = True
    structured_content: None = None


def encoded(repair="auto", **keywords):
    return encode(ModelRequest([user("Hi")], **keywords), Options("claude-sonnet-5", repair=repair))


def test_a_class_is_a_tool():
    assert Tool.of(Review).input_schema == Review.model_json_schema()
    assert (Tool.of(Review).name, Tool.of(Review).description, Tool.of(Cat).description) == (
        "Review",
        "Rate a pet.\n\nBe fair.",
        "",
    )
    assert encoded(tools=[Tool.of(Review)]).notes == ()


@pytest.mark.parametrize("repair", ["auto", "strict", "off"])
def test_bounds_that_the_api_rejects_move_into_descriptions(repair):
    result = encoded(repair, output_schema=Review, tools=[attrs.evolve(Tool.of(Review), strict=True)])
    schema = result.body["output_config"]["format"]["schema"]
    assert schema == result.body["tools"][0]["input_schema"]
    assert schema["properties"]["stars"]["description"] == "How good. (minimum: 1, maximum: 5)"
    assert list(schema["properties"]["pet"]) == ["title", "anyOf"]
    assert lint(result.body) == []
    assert {note.rule for note in result.notes} == {"strict-bound-described"}
    assert "output_schema.properties.stars.minimum" in [note.path for note in result.notes]


def test_the_same_schema_as_a_dict_is_refused():
    with pytest.raises(EncodeError, match="strict-keywords"):
        encoded(output_schema=Review.model_json_schema())
    assert ModelRequest([], output_schema=Review) != ModelRequest([], output_schema=Review.model_json_schema())


def test_a_map_is_refused_by_name():
    class Tagged(BaseModel):
        tags: dict[str, str]

    with pytest.raises(EncodeError, match=r"^output_schema.properties.tags: .*a list of pairs"):
        encoded(output_schema=Tagged)


def test_a_class_without_a_schema_is_refused():
    class Odd(BaseModel):
        run: Callable

    with pytest.raises(EncodeError, match=r"^ModelRequest.output_schema: Odd has no JSON Schema"):
        ModelRequest([], output_schema=Odd)


def test_parsed_validates_what_the_api_could_not():
    def reply(stars):
        return ModelFinish(
            "stop", message=assistant(json.dumps({"stars": stars, "pet": {"kind": "cat"}, "seen": "2026-01-02"}))
        )

    assert reply(5).parsed(Review) == Review(stars=5, pet=Cat(kind="cat"), seen=date(2026, 1, 2))
    with pytest.raises(OutputError, match=r"not a valid Review(.|\n)*stars"):
        reply(6).parsed(Review)
    with pytest.raises(TypeError, match=r"^kind: "):
        reply(5).parsed(dict)


@pytest.mark.parametrize("decorator", [anthropic.beta_tool, anthropic.beta_async_tool])
def test_a_function_under_the_sdks_decorator_is_a_tool(decorator):
    def weather(days: Annotated[int, Field(ge=1)]):
        """Tell the weather."""

    async def later(days: Annotated[int, Field(ge=1)]):
        """Tell the weather."""

    source = decorator(weather if decorator is anthropic.beta_tool else later, name="weather")
    assert encoded(tools=[Tool.of(source)]).body["tools"] == [source.to_dict()]
    assert [note.rule for note in encoded(tools=[Tool.of(source, strict=True)]).notes] == ["strict-bound-described"]


@pytest.mark.parametrize(
    "source",
    [
        {"name": "weather", "description": "Today's.", "input_schema": SCHEMA, "type": "custom"},
        {
            "type": "function",
            "function": {"name": "weather", "description": "Today's.", "parameters": SCHEMA, "strict": None},
        },
        {"type": "function", "name": "weather", "description": "Today's.", "parameters": SCHEMA},
        {"name": "weather", "description": "Today's.", "inputSchema": SCHEMA, "annotations": {}},
        Tool("weather", "Today's.", SCHEMA),
    ],
)
def test_a_dict_is_a_tool_and_keywords_override(source):
    assert Tool.of(source) == Tool("weather", "Today's.", SCHEMA)
    assert Tool.of(source, name="other", cache=True) == Tool("other", "Today's.", SCHEMA, cache=True)


@pytest.mark.parametrize(
    ("source", "error", "words"),
    [
        (print, TypeError, "beta_tool"),
        (dict, TypeError, "the class dict"),
        ({"type": "bash_20250124"}, EncodeError, "ServerTool"),
        ({}, EncodeError, "name"),
        ({"name": "a", "schema": SCHEMA}, EncodeError, "input_schema"),
    ],
)
def test_anything_else_says_what_is_taken(source, error, words):
    with pytest.raises(error, match=f"^source.*: .*{words}"):
        Tool.of(source)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ({"city": "Tromsø"}, '{"city": "Tromsø"}'),
        (MappingProxyType({"pets": [Cat(kind="cat")]}), '{"pets": [{"kind": "cat"}]}'),
        (Cat(kind="cat"), '{"kind": "cat"}'),
        (Row(date(2026, 1, 2), Decimal("1.10")), '{"day": "2026-01-02", "price": "1.10"}'),
        (Lookalike(), '{"content": ["a"], "is_error": true, "structured_content": null}'),
        ([1, "a"], '[1, "a"]'),
        *((value, json.dumps(value)) for value in (0, 1.5, False, None)),
    ],
)
def test_data_is_a_result_as_json_text(value, text):
    assert CALL.result(value).content == text


def test_strings_and_parts_stay_parts():
    assert CALL.result(iter(["a", TextPart("b")])).content == (TextPart("a"), TextPart("b"))
    assert CALL.result([TextPart("a"), {"n": 1}]).content == (TextPart("a"), TextPart('{"n": 1}'))


def test_what_is_no_data_is_named():
    cycle = {}
    cycle["self"] = cycle
    for value, error in ((b"bytes", TypeError), ({"a": {1}}, TypeError), (cycle, EncodeError)):
        with pytest.raises(error, match=r"^content: "):
            CALL.result(value)


def test_a_real_mcp_servers_tools_and_results():
    from mcp import Client, types
    from mcp.server.mcpserver import Image, MCPServer

    server = MCPServer("files")

    @server.tool(name="files.read")
    def read(path: str):
        """Read a file."""
        if path == "missing":
            raise ValueError("No such file.")
        text = types.TextResourceContents(uri="file:///a.txt", text="Text.")
        blob = types.BlobResourceContents(
            uri="file:///a.pdf", blob=base64.b64encode(b"%PDF-").decode(), mime_type="application/pdf"
        )
        embedded = [types.EmbeddedResource(type="resource", resource=resource) for resource in (text, blob)]
        return [
            "Read.",
            Image(data=PNG, format="png"),
            *embedded,
            types.ResourceLink(type="resource_link", name="b", uri="file:///b"),
        ]

    async def main():
        async with Client(server) as client:
            results = [await client.call_tool("files.read", {"path": path}) for path in ("a", "missing")]
            return (await client.list_tools()).tools, results

    [listed], (found, failed) = asyncio.run(main())
    assert Tool.of(listed) == Tool("files.read", "Read a file.", listed.input_schema)
    *parts, link = CALL.result(found).content
    assert parts == [
        TextPart("Read."),
        FilePart("image/png", data=PNG),
        TextPart("file:///a.txt:\nText."),
        FilePart("application/pdf", data=b"%PDF-", title="file:///a.pdf"),
    ]
    assert CALL.result(found.content) == CALL.result(found)
    assert json.loads(link.text)["uri"] == "file:///b"
    assert (CALL.result(found).is_error, CALL.result(failed).is_error) == (False, True)
    assert CALL.result(types.CallToolResult(content=[], structured_content={"n": 1})).content == '{"n": 1}'
    with pytest.raises(EncodeError, match=r"^content.content\[0\]: the data is not base64"):
        CALL.result(types.CallToolResult(content=[types.ImageContent(type="image", data="a", mime_type="image/png")]))


def test_a_requests_extras_go_over_the_options():
    options = Options(
        "m", extra_body={"metadata": {"a": 1, "b": 1}}, extra_headers={"X-Id": "1", "x-a": "1", "anthropic-beta": "a"}
    )
    request = ModelRequest(
        [user("Hi")], extra_body={"metadata": {"b": 2}}, extra_headers={"x-id": "2", "Anthropic-Beta": "b"}
    )
    result = encode(request, options)
    assert result.body["metadata"] == {"a": 1, "b": 2}
    assert result.headers == {"x-a": "1", "x-id": "2", "Anthropic-Beta": "a,b"}
    for keywords in ({"extra_body": {"stream": True}}, {"extra_headers": {"x-id": "a\nb"}}):
        with pytest.raises(EncodeError, match=f"^ModelRequest.{next(iter(keywords))}"):
            ModelRequest([], **keywords)


def test_another_librarys_value_is_pointed_to_its_converter():
    with pytest.raises(TypeError, match=r"pass it to Tool\.of$"):
        ModelRequest([], tools=[Review])
    with pytest.raises(TypeError, match=r"parse_request or from_openai$"):
        ModelRequest([{"role": "user", "content": "Hi"}])
