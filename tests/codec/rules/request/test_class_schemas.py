"""A strict schema that came from a class or a `TypeAdapter`."""

import dataclasses
from typing import Annotated, Literal, NamedTuple

import jsonschema
import pytest
from pydantic import BaseModel, Field, TypeAdapter, create_model
from typing_extensions import TypedDict

from tests.codec.bodies import STRING
from tests.codec.rules.request.strict_support import closed, encoded, schema_sent
from weft_codec import EncodeError, ModelFinish, ModelRequest, Options, OutputError, Tool, assistant, encode, user


def test_a_tuple_with_a_tail_becomes_an_array_of_either():
    class Row:
        @staticmethod
        def model_json_schema():
            row = {"type": "array", "prefixItems": [{"type": "string"}], "items": {"type": "integer"}}
            return {"type": "object", "properties": {"row": row}, "required": ["row"]}

        model_validate_json = None

    body = encode(ModelRequest([user("Hi")], output_schema=Row), Options("claude-opus-5")).body
    row = body["output_config"]["format"]["schema"]["properties"]["row"]
    assert row["items"] == {"anyOf": [{"type": "string"}, {"type": "integer"}]}


def reply(text):
    return ModelFinish("stop", message=assistant(text))


class Point(NamedTuple):
    x: float
    label: str


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [(tuple[float, float], [1.5, 2], [1.5]), (tuple[str, int], ["a", 1], [1, "a"]), (Point, [1, "a"], [1, "a", 2])],
)
def test_a_tuple_from_a_class_is_an_array_that_parsed_checks(kind, good, bad):
    model = create_model("Holder", at=(kind, ...))
    for value in (good, bad):
        jsonschema.validate({"at": value}, schema_sent(model))
    assert list(reply(f'{{"at": {good}}}'.replace("'", '"')).parsed(model).at) == good
    with pytest.raises(OutputError):
        reply(f'{{"at": {bad}}}'.replace("'", '"')).parsed(model)


def test_the_model_is_told_the_order_of_a_tuple():
    assert schema_sent(TypeAdapter(tuple[str, int])) == {
        "type": "array",
        "items": {"anyOf": [STRING, {"type": "integer"}]},
        "description": '(maxItems: 2, prefixItems: [{"type":"string"},{"type":"integer"}], minItems: 2)',
    }


class Cat(BaseModel):
    kind: Literal["cat"]


class Dog(BaseModel):
    kind: Literal["dog"]
    friend: Cat | None


def test_a_union_of_classes_has_no_definitions_beside_it():
    pets = TypeAdapter(Annotated[Cat | Dog, Field(discriminator="kind")])
    schema = schema_sent(pets)
    assert list(schema) == ["anyOf"]
    jsonschema.validate({"kind": "dog", "friend": {"kind": "cat"}}, schema)
    assert not jsonschema.Draft202012Validator(schema).is_valid({"kind": "dog", "friend": {"kind": "dog"}})
    assert reply('{"kind": "cat"}').parsed(pets) == Cat(kind="cat")


@dataclasses.dataclass
class City:
    """A place."""

    name: str


class Row(TypedDict):
    name: str


@pytest.mark.parametrize(("kind", "value"), [(City, City("Lima")), (Row, {"name": "Lima"})])
def test_a_type_adapter_serves_as_a_class_does(kind, value):
    adapter = TypeAdapter(kind)
    assert schema_sent(adapter)["additionalProperties"] is False
    assert reply('{"name": "Lima"}').parsed(adapter) == value
    assert (Tool.of(adapter).name, Tool.of(adapter).input_schema) == (kind.__name__, adapter.json_schema())
    with pytest.raises(OutputError, match="not a valid value of this TypeAdapter"):
        reply('{"name": 1}').parsed(adapter)


@dataclasses.dataclass
class Tree:
    children: "list[Tree]"


def test_a_tool_of_a_type_adapter_has_the_types_name_or_asks_for_one():
    assert (Tool.of(TypeAdapter(City)).description, Tool.of(TypeAdapter(Tree)).name) == ("A place.", "Tree")
    with pytest.raises(EncodeError, match="name="):
        Tool.of(TypeAdapter(dict[str, int]))
    assert Tool.of(TypeAdapter(dict[str, int]), name="counts").name == "counts"


@pytest.mark.parametrize("take", [Tool.of, encoded, reply("{}").parsed])
@pytest.mark.parametrize(
    ("given", "way"),
    [
        (City, "pydantic.TypeAdapter(City)"),
        (list[int], "pydantic.TypeAdapter(list[int])"),
        (closed, "beta_tool(closed)"),
    ],
)
def test_a_bare_type_or_function_is_shown_the_way(take, given, way):
    with pytest.raises(TypeError) as caught:
        take(given)
    assert way in str(caught.value)
