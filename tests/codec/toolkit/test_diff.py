"""`diff_prefix`: where a request stops extending another, and which caches that costs."""

import pytest

from tests.codec.bodies import (
    ADAPTIVE,
    BUDGET,
    DISABLED,
    FORMAT,
    MARKER,
    ONE_HOUR,
    PNG,
    WEB_SEARCH,
    answered,
    assistant,
    body,
    call,
    document,
    image,
    inline,
    nested,
    result,
    search_result,
    server_result,
    system,
    text,
    thinking,
    tool,
    user,
)
from weft_codec import LoadError, PrefixChange, diff_prefix

ALL, FROM_SYSTEM, MESSAGES = ("tools", "system", "messages"), ("system", "messages"), ("messages",)
TALK = user("A"), assistant("B"), user("C")


def said(role, content):
    return {"role": role, "content": content}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (TALK, TALK),
        ((), TALK),
        (TALK, (*TALK, assistant("D"), user(image(), document(citations={"enabled": True})))),
        (TALK, (*TALK, system(output_config={"effort": "low"}))),
        (TALK, (*TALK[:2], user("C", "D"), user("E"))),
    ],
)
def test_a_longer_history_extends_a_shorter(before, after):
    assert diff_prefix(body(messages=before), body(messages=after)) is None


def marked(marker):
    mark = {"cache_control": marker} if marker else {}
    chunks = document({"type": "content", "content": [text("A", **mark)]})
    messages = answered(text("A", **mark), search_result(content=[text("B", **mark)]), chunks, **mark)
    return body(*messages, tools=[tool(**mark)], system=[text("A", **mark)], **mark)


SAME = {
    "markers added": (marked(None), marked(MARKER)),
    "lifetimes": (marked(ONE_HOUR), marked(MARKER)),
    "a marker moved": (
        body(user(text("A", cache_control=MARKER), "B")),
        body(user("A", text("B", cache_control=MARKER))),
    ),
    "strings for blocks": (
        body(said("user", "Hi"), said("assistant", [call()]), user(result("a", "Done")), system="A"),
        body(*answered(text("Done", cache_control=MARKER)), system=[text("A")]),
    ),
    "messages joined": (
        body(user("A"), user("B"), assistant("C"), assistant("D"), user("E")),
        body(user("A", "B"), assistant("C", "D"), user("E")),
    ),
    "the order of a block's keys": (
        body(user({"text": "A", "type": "text"}), tools=[{"input_schema": {"type": "object"}, "name": "echo"}]),
        body(user("A"), tools=[tool()]),
    ),
    "nulls and defaults in messages": (
        body(
            user(text("A", citations=None), text("B", citations=[]), document(citations={"enabled": False})),
            system("C", clear_at="never", output_config=None),
            assistant(call(caller={"type": "direct"})),
            user(result(is_error=False)),
        ),
        body(user("A", "B", document()), system("C"), assistant(call()), user(result())),
    ),
    "defaults in settings": (
        body(
            tools=[tool(type="custom", description="", strict=False, defer_loading=False)],
            tool_choice={"type": "auto", "disable_parallel_tool_use": False},
            speed="standard",
            system="",
        ),
        body(tools=[tool()]),
    ),
    "settings outside the prompt": (
        body(max_tokens=1, temperature=0, stream=True, stop_sequences=["A"], metadata={"user_id": "u"}),
        body(),
    ),
    "how thinking is shown and bound": (
        body(thinking={**ADAPTIVE, "display": "omitted", "block_binding": {}}),
        body(thinking=ADAPTIVE),
    ),
    "the spelling of the format": (body(output_format=FORMAT), body(output_config={"format": FORMAT})),
    "deferred tools": (
        body(tools=[tool("a", defer_loading=True), tool()]),
        body(tools=[tool(), tool("b", defer_loading=True)]),
    ),
}


@pytest.mark.parametrize("name", SAME)
def test_this_is_no_change_either_way(name):
    one, other = SAME[name]
    assert (diff_prefix(one, other), diff_prefix(other, one)) == (None, None)


def test_changes_are_found_in_the_order_that_the_cache_reads():
    steps = [
        ("model", "claude-opus-5", PrefixChange("model", "claude-sonnet-4-6", "claude-opus-5", ALL)),
        ("tools", [tool(), WEB_SEARCH], PrefixChange("tools[0]", None, tool(), ALL)),
        ("tools", [WEB_SEARCH], PrefixChange("tools[0]", None, WEB_SEARCH, FROM_SYSTEM)),
        ("system", [text("A")], PrefixChange("system[0]", None, text("A"), FROM_SYSTEM)),
        ("speed", "fast", PrefixChange("speed", "standard", "fast", FROM_SYSTEM)),
        ("output_format", FORMAT, PrefixChange("output_config.format", None, FORMAT, FROM_SYSTEM)),
        ("tool_choice", {"type": "any"}, PrefixChange("tool_choice", {"type": "auto"}, {"type": "any"}, MESSAGES)),
        ("thinking", ADAPTIVE, PrefixChange("thinking", None, ADAPTIVE, MESSAGES)),
        ("output_config", {"effort": "low"}, PrefixChange("output_config.effort", None, "low", MESSAGES)),
        ("messages", [user("Ho")], PrefixChange("messages[0].content[0].text", "Hi", "Ho", MESSAGES)),
    ]
    after = body()
    for key, value, change in reversed(steps):
        after[key] = value
        assert diff_prefix(body(), after) == change


@pytest.mark.parametrize(
    ("key", "before", "after", "change"),
    [
        ("tools", [tool("a"), tool("b")], [tool("b"), tool("a")], ("tools[0].name", "a", "b", ALL)),
        ("tools", [tool("a")], [tool("a"), tool("b", cache_control=MARKER)], ("tools[1]", None, tool("b"), ALL)),
        ("tools", [tool("a"), tool("b")], [tool("a")], ("tools[1]", tool("b"), None, ALL)),
        ("tools", [tool()], [WEB_SEARCH, tool(description="A.")], ("tools[1].description", None, "A.", ALL)),
        ("tools", [tool(), WEB_SEARCH], [tool()], ("tools[1]", WEB_SEARCH, None, FROM_SYSTEM)),
        ("system", "9:00", "9:01", ("system", "9:00", "9:01", FROM_SYSTEM)),
        ("system", "A", [text("B")], ("system[0].text", "A", "B", FROM_SYSTEM)),
        ("system", [text("A", tone="dry")], "A", ("system.tone", "dry", None, FROM_SYSTEM)),
        ("system", "A", [text("A"), text("B")], ("system[1]", None, text("B"), FROM_SYSTEM)),
        ("thinking", BUDGET, {**BUDGET, "budget_tokens": 2048}, ("thinking.budget_tokens", 1024, 2048, MESSAGES)),
        ("thinking", BUDGET, DISABLED, ("thinking", BUDGET, DISABLED, MESSAGES)),
        (
            "tool_choice",
            None,
            {"type": "auto", "disable_parallel_tool_use": True},
            ("tool_choice.disable_parallel_tool_use", None, True, MESSAGES),
        ),
    ],
)
def test_a_changed_setting_is_named_at_the_smallest_place(key, before, after, change):
    assert diff_prefix(body(**{key: before}), body(**{key: after})) == PrefixChange(*change)


@pytest.mark.parametrize(
    ("before", "after", "change"),
    [
        (TALK, [user("A"), assistant("X"), user("Y")], ("messages[1].content[0].text", "B", "X")),
        (TALK, [*TALK[:2], said("user", "CD")], ("messages[2].content", "C", "CD")),
        (TALK, TALK[:2], ("messages[2].role", "user", None)),
        (TALK, [assistant("B"), assistant("C")], ("messages[0].role", "user", "assistant")),
        (TALK, [user("A", "X"), *TALK[1:]], ("messages[0].content[1]", None, text("X"))),
        ([user("A", "X"), *TALK[1:]], TALK, ("messages[0].content[1]", text("X"), None)),
        ([user("A", "X")], TALK, ("messages[0].content[1]", text("X"), None)),
        ([user("A", "B")], [user("A"), user("X")], ("messages[1].content[0].text", "B", "X")),
        (
            [user("A"), assistant("B"), user("A")],
            [user("A", "X"), assistant("B"), user("A")],
            ("messages[0].content[1]", None, text("X")),
        ),
        ([assistant(thinking(), "A")], [assistant("A")], ("messages[0].content[0]", thinking(), text("A"))),
        ([user(result("a", "A"))], [user(result("a", "B"))], ("messages[0].content[0].content", "A", "B")),
        (
            answered(text("A"), image()),
            answered(text("A"), text("B", cache_control=MARKER)),
            ("messages[2].content[0].content[1]", image(), text("B")),
        ),
        (
            [system(output_config={"effort": "low"})],
            [system(output_config={"effort": "max"})],
            ("messages[0].output_config.effort", "low", "max"),
        ),
    ],
)
def test_a_changed_history_costs_the_cache_of_the_messages(before, after, change):
    assert diff_prefix(body(*before), body(*after)) == PrefixChange(*change, MESSAGES)


@pytest.mark.parametrize(
    ("before", "after", "place", "was", "now"),
    [
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}, "", {"a": 1, "b": 2}, {"b": 2, "a": 1}),
        ({"a": [{"b": 1, "c": 2}]}, {"a": [{"c": 2, "b": 1}]}, ".a[0]", {"b": 1, "c": 2}, {"c": 2, "b": 1}),
        ({"a": None}, {}, "", {"a": None}, {}),
        ({"a": [1]}, {"a": [1, None]}, ".a", [1], [1, None]),
        ({"a": [1]}, {"a": [1, 2]}, ".a[1]", None, 2),
        ({"a": [1]}, {"a": {}}, ".a", [1], {}),
        ({"a": {}}, {"a": []}, ".a", {}, []),
        ({"a b": 1}, {"a b": True}, "['a b']", 1, True),
        ({"cache_control": 1}, {"cache_control": 2}, ".cache_control", 1, 2),
        ({"strict": False}, {}, ".strict", False, None),
    ],
)
def test_arguments_are_compared_as_they_were_written(before, after, place, was, now):
    change = diff_prefix(body(assistant(call(input=before))), body(assistant(call(input=after))))
    assert change == PrefixChange(f"messages[0].content[0].input{place}", was, now, MESSAGES)


def test_key_order_counts_in_schemas_and_examples():
    one, other = {"a": {}, "b": {}}, {"b": {}, "a": {}}
    for build, path, levels in [
        (lambda value: body(tools=[tool(input_schema=value)]), "tools[0].input_schema", ALL),
        (lambda value: body(tools=[tool(input_examples=[value])]), "tools[0].input_examples[0]", ALL),
        (lambda value: body(output_config={"format": {"schema": value}}), "output_config.format.schema", FROM_SYSTEM),
    ]:
        assert diff_prefix(build(one), build(other)) == PrefixChange(path, one, other, levels)


def test_key_order_does_not_count_in_a_list_of_blocks():
    reordered = {"source": inline("image/png", PNG), "type": "image"}
    assert diff_prefix(body(*answered(image())), body(*answered(reordered))) is None


@pytest.mark.parametrize(
    ("build", "path"),
    [
        (lambda block: body(user("A", block)), "messages[0].content[1]"),
        (lambda block: body(*answered(block)), "messages[2].content[0].content[0]"),
    ],
)
def test_switching_citations_costs_the_system_cache_too(build, path):
    on = {"enabled": True}
    cited = build(document(citations=on))
    assert diff_prefix(build(document()), cited) == PrefixChange(f"{path}.citations", None, on, FROM_SYSTEM)
    assert diff_prefix(cited, build(document(citations=on, title="T"))) == PrefixChange(
        f"{path}.title", None, "T", MESSAGES
    )


REFERENCE = {"type": "tool_reference", "tool_name": "late"}


@pytest.mark.parametrize(
    "loading",
    [
        user(result("a", [REFERENCE, REFERENCE, {**REFERENCE, "tool_name": "echo"}])),
        assistant(server_result(type="tool_search_tool_result", content={"tool_references": [REFERENCE]})),
        system({"type": "tool_addition", "tool": {"type": "tool_reference", "name": "late"}}),
    ],
)
def test_a_deferred_tool_counts_from_the_message_that_loads_it(loading):
    before, after = ([tool(), tool("late", defer_loading=True, description=words)] for words in ("A.", "B."))
    assert diff_prefix(body(user("Hi"), tools=before), body(user("Hi"), loading, tools=after)) is None
    assert diff_prefix(body(loading, tools=before), body(loading, tools=after)) == PrefixChange(
        "tools[1].description", "A.", "B.", MESSAGES
    )


@pytest.mark.parametrize(
    ("before", "after", "path", "detail"),
    [
        ([], body(), "before", "a request must be an object, not list"),
        (body(), {}, "after.messages", "a request needs a list of messages"),
        (body(), body(system=b"A"), "after.system", "must be JSON data, not bytes"),
        (body(system=nested(200)), body(), "before", "nests deeper than the limit of 128 levels, or holds a cycle"),
    ],
)
def test_an_error_says_which_body_is_no_request(before, after, path, detail):
    with pytest.raises(LoadError) as caught:
        diff_prefix(before, after)
    assert (caught.value.path, caught.value.detail) == (path, detail)
