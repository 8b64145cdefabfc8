"""Running an SDK agent. All that Baton's agents need of the SDK beyond its documented use is here."""

import json
from functools import cache
from typing import Any, TypeVar

from agents import (
    Agent,
    AgentsException,
    FunctionToolResult,
    RunConfig,
    Runner,
    RunResult,
    RunResultStreaming,
    ToolCallOutputItem,
    ToolsToFinalOutputResult,
)
from agents.run_config import ToolExecutionConfig
from agents.strict_schema import ensure_strict_json_schema
from agents.tool_context import ToolContext
from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

C = TypeVar("C")

RUN_CONFIG = RunConfig(
    # The SDK would upload prompts to OpenAI with whatever key is set, another vendor's too.
    tracing_disabled=True,
    tool_not_found_behavior="return_error_to_model",
    # Tools that run side by side swap results on replay.
    tool_execution=ToolExecutionConfig(max_function_tool_concurrency=1),
)


def stop_at_result(_: object, results: list[FunctionToolResult]) -> ToolsToFinalOutputResult:
    """A `tool_use_behavior`: text from a tool goes back to the model, and any other value ends the run."""
    return ToolsToFinalOutputResult(any(not isinstance(one.output, str) for one in results), final_output="")


async def run(agent: Agent[C], brief: str, context: C) -> Any:
    """Run an agent. Returns the value that ended the run, or the prose that the last agent ended on."""
    return await _result(
        await Runner.run(agent, brief, context=context, run_config=RUN_CONFIG, max_turns=None)
    )


async def run_as_tool(agent: Agent[C], brief: str, context: C, *, max_turns: int) -> Any:
    """Call an agent as a tool, from code. Returns what `run` does."""
    tool = agent.as_tool(
        agent.name,
        None,
        custom_output_extractor=_result,
        run_config=RUN_CONFIG,
        max_turns=max_turns,
        failure_error_function=None,
    )
    arguments = json.dumps({"input": brief})
    call = ToolContext(context, tool_name=tool.name, tool_call_id=tool.name, tool_arguments=arguments)
    return await tool.on_invoke_tool(call, arguments)


def cause_of(error: BaseException) -> BaseException:
    """The error that a tool raised, which the SDK wraps in its own."""
    while isinstance(error, AgentsException) and error.__cause__:
        error = error.__cause__
    return error


@cache
def schema_of(arguments: type[BaseModel]) -> dict[str, Any]:
    """A strict JSON schema for a tool's arguments."""
    return ensure_strict_json_schema(arguments.model_json_schema(schema_generator=_Lean))


class _Lean(GenerateJsonSchema):
    """Leaves out titles, which repeat the names and cost tokens, and defaults, which strict mode refuses."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        return {key: value for key, value in super().model_schema(schema).items() if key != "title"}


async def _result(result: RunResult | RunResultStreaming) -> Any:
    """The SDK turns a final output into a string, so a tool's value is read from the run's items."""
    last = result.new_items[-1]
    return last.output if isinstance(last, ToolCallOutputItem) else str(result.final_output)
