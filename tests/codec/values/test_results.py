"""`call.result` tells blocks and files from data that merely has a `type`."""

import dataclasses
import datetime
import decimal
import enum
import json
import pathlib
import sqlite3
import uuid
from collections import namedtuple
from contextlib import closing

import pytest
from mcp import types

from weft_codec import FilePart, OpaquePart, SearchResultPart, TextPart, ToolCallPart

PICTURE, BASE64 = FilePart("image/png", data=b"\x89PNG\r\n\x1a\n"), "iVBORw0KGgo="
BLOCK = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": BASE64}}
MCP = {"type": "image", "data": BASE64, "mimeType": "image/png"}
TEXT = {"type": "text", "text": "Hi"}
REFERENCE = {"type": "tool_reference", "tool_name": "a"}


def content(value):
    return ToolCallPart("a", "look", {}).result(value).content


@pytest.mark.parametrize(
    ("value", "parts"),
    [
        ([TEXT, BLOCK], [TextPart("Hi"), PICTURE]),
        ([TEXT], [TextPart("Hi")]),
        (BLOCK, [PICTURE]),
        ([{"rows": 1}, BLOCK], [TextPart('{"rows": 1}'), PICTURE]),
        (types.ImageContent(**MCP), [PICTURE]),
        (MCP, [PICTURE]),
        ({"content": [TEXT, MCP], "isError": False}, [TextPart("Hi"), PICTURE]),
        ({"type": "resource", "resource": {"uri": "a:b", "blob": BASE64}}, [PICTURE]),
        ([REFERENCE], [OpaquePart(REFERENCE)]),
        (
            [{"type": "search_result", "source": "s", "title": "t", "content": [TEXT]}],
            [SearchResultPart("s", "t", "Hi")],
        ),
    ],
)
def test_blocks_and_mcp_content_become_parts(value, parts):
    assert content(value) == tuple(parts)


def test_one_mcp_text_is_its_text():
    assert content(types.TextContent(**TEXT)) == (TextPart("Hi"),)


@pytest.mark.parametrize(
    "data",
    [
        TEXT,
        [TEXT, {"type": "row"}],
        [{**TEXT, "author": "A"}],
        [{"type": "text", "text": 5}],
        [{"type": "image", "source": "camera"}],
        [{"type": "image", "data": "2026"}],
        [{"type": "document", "source": {"type": "url"}}],
        [{"type": "tool_use", "id": "a", "name": "b", "input": {}}],
        {"content": [TEXT]},
    ],
)
def test_data_with_a_type_stays_data(data):
    assert json.loads(content(data)) == data


def test_everyday_values_are_written_as_json_in_keys_too():
    key, color = uuid.UUID(int=1), enum.Enum("Color", {"RED": "red"}).RED
    value = {key: [pathlib.PurePosixPath("/a/b"), decimal.Decimal("1.10"), datetime.date(2026, 1, 2)], color: color}
    assert json.loads(ToolCallPart("id", "tool", {}).result(value).content) == {
        "00000000-0000-0000-0000-000000000001": ["/a/b", "1.10", "2026-01-02"],
        "red": "red",
    }


@pytest.mark.parametrize("row", [("Ann", "", "500"), ["Ann", "500", ""]])
def test_several_strings_are_data(row):
    assert json.loads(content(row)) == list(row)


@pytest.mark.parametrize(
    ("text", "structured", "more"),
    [
        ("Found one.", {"id": 7}, ['{"id": 7}']),
        (" ", {"id": 7}, ['{"id": 7}']),
        ('{"ok": 1}', {"ok": True}, ['{"ok": true}']),
        ('{\n "b": 2, "a": 1}', {"a": 1, "b": 2}, []),
        ("Hi", {"result": "Hi"}, []),
        ("7", {"result": 7}, []),
        ("7", {"result": 7, "unit": "kg"}, ['{"result": 7, "unit": "kg"}']),
    ],
)
def test_structured_content_is_sent_unless_a_text_repeats_it(text, structured, more):
    result = types.CallToolResult(content=[types.TextContent(type="text", text=text)], structuredContent=structured)
    assert [part.text for part in content(result)] == [text, *more]


def test_a_whole_result_block_gives_its_content_and_its_failure():
    state = {"type": "browser_state", "tabs": []}
    block = {"type": "tool_result", "tool_use_id": "a", "content": [BLOCK, state], "is_error": True, "status": "failed"}
    result = ToolCallPart("a", "look", {}).result(block)
    assert (result.content, result.is_error, result.extra) == ((PICTURE, OpaquePart(state)), True, {"status": "failed"})
    assert content([BLOCK, state]) == result.content


def test_an_mcp_dict_may_have_a_link_or_a_resource_beside_its_picture():
    link = {"type": "resource_link", "uri": "a:b", "name": "b"}
    resource = {"type": "resource", "resource": {"uri": "a:c", "text": "Hi"}}
    assert content({"content": [MCP, link, resource]}) == (PICTURE, TextPart(json.dumps(link)), TextPart("a:c:\nHi"))


def test_a_dataclass_that_can_be_iterated_keeps_its_fields():
    @dataclasses.dataclass
    class Page:
        rows: list
        error: str

        def __iter__(self):
            return iter(self.rows)

    assert ToolCallPart("a", "b", {}).result(Page([1], "Timed out")).content == '{"rows": [1], "error": "Timed out"}'


PAY, WEATHER = ToolCallPart("call_0", "pay", {}), ToolCallPart("call_0", "weather", {})


def test_a_row_of_a_database_is_not_sent_without_its_names():
    with closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = sqlite3.Row
        row = database.execute("select 77 as invoice").fetchone()
    with pytest.raises(TypeError, match="not Row"):
        PAY.result(row)


def test_an_mcp_result_that_was_dumped_under_its_python_names():
    picture = types.ImageContent(type="image", data="aGk=", mime_type="image/png")
    result = PAY.result(types.CallToolResult(content=[picture], is_error=True).model_dump())
    assert (result.content, result.is_error) == ((FilePart("image/png", data=b"hi"),), True)


def test_a_named_tuple_keeps_its_names():
    row = namedtuple("Row", "invoice status")(77, "PAID")
    assert (PAY.result(row).content, PAY.result([row]).content[1:-1]) == ('{"invoice": 77, "status": "PAID"}',) * 2


def test_data_that_only_looks_like_a_block_goes_as_json():
    data = [{"type": "search_result", "source": 7, "title": "A", "content": [{"type": "text", "text": "a"}]}]
    assert json.loads(ToolCallPart("a", "look", {}).result(data).content) == data
