"""These fail when an upgrade of the Agents SDK moves an undocumented part that Baton uses."""

import asyncio

import pytest
from agents import Agent, FunctionTool, OpenAIChatCompletionsModel
from openai import AsyncOpenAI
from pydantic import BaseModel

from baton.agents import sdk
from tests.support.model_server import call


class Article(BaseModel):
    title: str
    default: bool = False


def agent_whose_tool(model, act):
    async def on_invoke(context, sent):
        return act(context.context)

    model.script(call("publish", title="News", default=True))
    client = AsyncOpenAI(
        base_url=model.settings()["openai_base_url"], api_key=model.settings()["openai_api_key"]
    )
    return Agent(
        name="editor",
        instructions="Publish it.",
        model=OpenAIChatCompletionsModel(model.settings()["model"], client),
        tools=[FunctionTool("publish", "Publish.", sdk.schema_of(Article), on_invoke)],
        tool_use_behavior=sdk.stop_at_result,
    )


def test_a_schema_keeps_arguments_that_are_named_like_its_keywords():
    assert sdk.schema_of(Article) == {
        "type": "object",
        "properties": {"title": {"type": "string"}, "default": {"type": "boolean"}},
        "required": ["title", "default"],
        "additionalProperties": False,
    }


def test_a_tools_value_ends_a_run_unchanged(model):
    assert asyncio.run(sdk.run(agent_whose_tool(model, lambda context: {context}), "Go", 7)) == {7}


def test_an_agent_called_as_a_tool_gets_the_context_and_returns_its_tools_value(model):
    agent = agent_whose_tool(model, lambda context: {context})
    assert asyncio.run(sdk.run_as_tool(agent, "Go", 7, max_turns=1)) == {7}


def test_a_tools_error_is_found_inside_the_sdks(model):
    with pytest.raises(Exception, match="division") as raised:
        asyncio.run(sdk.run(agent_whose_tool(model, lambda context: 1 / context), "Go", 0))
    assert isinstance(sdk.cause_of(raised.value), ZeroDivisionError)
