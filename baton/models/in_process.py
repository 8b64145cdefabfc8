"""The SDK's `Model` interface, written once for models that live in this process."""

import json
from abc import abstractmethod
from collections.abc import AsyncIterator
from typing import Any, NamedTuple
from uuid import uuid4

from agents import (
    AgentOutputSchemaBase,
    FunctionTool,
    Handoff,
    ItemHelpers,
    ModelResponse,
    ModelSettings,
    Tool,
    TResponseInputItem,
    Usage,
)
from agents.items import TResponseStreamEvent
from openai.types.responses import ResponseFunctionToolCall

from baton.models.calls import Call, SlowToStart
from baton.models.sdk import completed_event, delta_event, unchecked_response
from baton.records import Record


class Choice(Record):
    """The one tool or handoff that a model calls."""

    tool: str
    arguments: dict[str, Any]
    input_tokens: int = 0
    output_tokens: int = 0


class Offer(NamedTuple):
    name: str
    description: str
    schema: dict[str, Any]


def offers(call: Call) -> list[Offer]:
    """The call's tools, then its handoffs. To a model they are all tools."""
    tools = [tool for tool in call.tools if isinstance(tool, FunctionTool)]
    return [Offer(tool.name, tool.description, tool.params_json_schema) for tool in tools] + [
        Offer(route.tool_name, route.tool_description, route.input_json_schema) for route in call.handoffs
    ]


class InProcessModel(SlowToStart):
    @abstractmethod
    async def choose(self, call: Call) -> Choice:
        """Pick one of `offers(call)`, or raise `ModelError`."""

    async def get_response(
        self,
        system_instructions: str | None,
        input: str | list[TResponseInputItem],
        model_settings: ModelSettings,
        tools: list[Tool],
        output_schema: AgentOutputSchemaBase | None,
        handoffs: list[Handoff[Any, Any]],
        *args: Any,
        **kwargs: Any,
    ) -> ModelResponse:
        history = ItemHelpers.input_to_new_input_list(input)
        choice = await self.choose(Call(system_instructions or "", history, tools, handoffs))
        item = ResponseFunctionToolCall(
            type="function_call",
            call_id=f"call_{uuid4().hex}",
            name=choice.tool,
            arguments=json.dumps(choice.arguments, ensure_ascii=False),
        )
        usage = Usage(
            requests=1,
            input_tokens=choice.input_tokens,
            output_tokens=choice.output_tokens,
            total_tokens=choice.input_tokens + choice.output_tokens,
        )
        return ModelResponse([item], usage, response_id=None)

    async def stream_response(self, *args: Any, **kwargs: Any) -> AsyncIterator[TResponseStreamEvent]:
        answer = await self.get_response(*args, **kwargs)
        (item,) = answer.output
        assert item.type == "function_call"
        yield delta_event(0, item.arguments)
        response = unchecked_response(output=answer.output, status="completed", usage=vars(answer.usage))
        yield completed_event(response)
