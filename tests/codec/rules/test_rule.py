"""A new check cannot be switched off by accident."""

import pytest

from weft_codec import ModelRequest, Options, TextPart, ToolCallPart, assistant, encode, tool_results, user
from weft_codec._engine import fold
from weft_codec._rules import order
from weft_codec._rules.rule import on_blocks, on_exchanges


@pytest.mark.parametrize("decorator", [on_blocks, on_exchanges])
def test_a_misspelled_kind_is_an_error(decorator):
    with pytest.raises(ValueError, match="tool_reslut"):
        decorator("tool_reslut")


def test_a_check_of_blocks_sees_the_system_prompt_and_the_inside_of_results(monkeypatch, request):
    places = []

    @on_blocks("text")
    def check(block, review):
        places.append(block.place)
        return block

    monkeypatch.setattr(order, "BLOCKS", (*order.BLOCKS, check))
    fold._checks_for.cache_clear()
    request.addfinalizer(fold._checks_for.cache_clear)
    call = ToolCallPart("a", "look", {})
    messages = [user("Hi"), assistant(call), tool_results(call.result(["One", TextPart("Two")]))]
    encode(ModelRequest(messages, system="Be brief."), Options("claude-sonnet-5"))
    assert places == ["prompt", "user", "tool_result", "tool_result"]
