"""Damaged histories in two real frameworks pass with `Repair`."""

import asyncio

import pytest

from tests.codec.rejections.support import MODEL
from weft_anthropic import Repair
from weft_anthropic.testing import FakeAPI


def pydantic_ai_histories():
    from pydantic_ai import messages as m

    ask = m.ModelRequest([m.UserPromptPart("Hi")])

    def exchange(call_id, *more):
        result = m.ToolReturnPart("look", "Seen.", call_id)
        return [ask, m.ModelResponse([m.ToolCallPart("look", {}, call_id)]), m.ModelRequest([result, *more])]

    foreign = m.ThinkingPart("Hm.", signature="sealed@rs_1", provider_name="anthropic")
    return {
        "foreign id": exchange("functions.look:0"),
        "second result": exchange("toolu_1", m.ToolReturnPart("look", "Again.", "toolu_1")),
        "blank question": [m.ModelRequest([m.UserPromptPart(" ")]), m.ModelResponse([m.TextPart("Yes?")])],
        "foreign thinking": [ask, m.ModelResponse([foreign, m.TextPart("Yes.")], provider_name="anthropic")],
    }


def run_pydantic_ai(name, middleware):
    from pydantic_ai import Agent
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = FakeAPI("Done.").async_client().with_options(middleware=middleware)
    agent = Agent(AnthropicModel(MODEL, provider=AnthropicProvider(anthropic_client=client)))
    return asyncio.run(agent.run("Go on.", message_history=pydantic_ai_histories()[name])).output


@pytest.mark.parametrize("name", ["foreign id", "second result", "blank question", "foreign thinking"])
def test_a_pydantic_ai_agent(name):
    assert run_pydantic_ai(name, [Repair()]) == "Done."


def langchain_histories():
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

    ask, result = HumanMessage("Hi"), ToolMessage("Seen.", tool_call_id="toolu_1")
    call = AIMessage("", tool_calls=[{"id": "toolu_1", "name": "look", "args": {}}])
    return {
        "no result": [ask, call, HumanMessage("No, wait!")],
        "orphan": [result, ask],
        "late result": [ask, call, HumanMessage("Hurry."), result],
        "second result": [ask, call, result, result],
        "unsigned thinking": [
            ask,
            AIMessage([{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Yes."}]),
            ask,
        ],
    }


def chat_anthropic(middleware):
    from langchain_anthropic import ChatAnthropic

    api = FakeAPI(lambda request: "Done.")
    client, async_client = (
        c.with_options(middleware=middleware, timeout=600) for c in (api.client(), api.async_client())
    )
    return ChatAnthropic(model=MODEL, client=client, async_client=async_client)


@pytest.mark.parametrize("name", ["no result", "orphan", "late result", "second result", "unsigned thinking"])
def test_langchains_chat_anthropic(name):
    history, model = langchain_histories()[name], chat_anthropic([Repair()])
    assert model.invoke(history).text == asyncio.run(model.ainvoke(history)).text == "Done."
    assert "".join(chunk.text for chunk in model.stream(history)) == "Done."


def test_langchain_builds_its_own_client_and_keeps_its_url_and_headers(sync):
    from langchain_anthropic import ChatAnthropic

    api, repair = sync.serve("Done."), Repair().install()
    try:
        model = ChatAnthropic(model=MODEL, api_key="fake", base_url=api.url, default_headers={"x-team": "blue"})
        assert model.invoke(langchain_histories()["no result"]).text == "Done."
    finally:
        repair.uninstall()
    sync.owned.append(model._client)
    assert api.requests[-1].headers["x-team"] == "blue"
