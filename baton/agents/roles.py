"""How an agent is declared, and how a declaration becomes an SDK `Agent` for one turn."""

import hashlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from agents import Agent, FunctionTool, RunConfig, ToolsToFinalOutputResult
from agents.run_config import ToolExecutionConfig
from agents.strict_schema import ensure_strict_json_schema
from pydantic import AfterValidator, BaseModel, ValidationError

from baton.agents.job import Job, Mistake
from baton.agents.metering import MeteredModel
from baton.delivery import suppression
from baton.errors import BatonError
from baton.text import explain, one_line

Line = Annotated[str, AfterValidator(one_line)]

# A small model repeats a refused call word for word, and would do so until the turn's limit.
SAME_MISTAKES = 3

RUN_CONFIG = RunConfig(
    # The SDK would upload prompts to OpenAI with whatever key is set, another vendor's too.
    tracing_disabled=True,
    tool_not_found_behavior="return_error_to_model",
    # Tools that run side by side swap results on replay.
    tool_execution=ToolExecutionConfig(max_function_tool_concurrency=1),
)


def always(job: Job) -> bool:
    return True


@dataclass(frozen=True)
class Action:
    """A tool. `run` gets validated arguments, and raises `Mistake` to make the model try again."""

    name: str
    description: str
    arguments: type[BaseModel]
    run: Callable[[Job, Any], Awaitable[str | None]]
    when: Callable[[Job], bool] = always

    async def invoke(self, job: Job, arguments: str) -> str | None:
        try:
            try:
                parsed = self.arguments.model_validate_json(arguments or "{}")
            except ValidationError as error:
                raise Mistake(f"Wrong arguments. {explain(error)}.") from error
            return await self.run(job, parsed)
        except Mistake as mistake:
            await job.log("tool_call", status="failed", data={"tool": self.name, "error": str(mistake)})
            job.mistakes.append((self.name, arguments))
            if job.mistakes.count((self.name, arguments)) == SAME_MISTAKES:
                stuck = f"Stopped, as the model made the same refused call {SAME_MISTAKES} times. {mistake}"
                raise BatonError(stuck, code="limit") from None
            raise

    def tool(self, job: Job) -> FunctionTool:
        async def on_invoke(_: object, arguments: str) -> str:
            try:
                return await self.invoke(job, arguments) or "Done."
            except Mistake as mistake:
                return str(mistake)

        return FunctionTool(
            self.name,
            self.description,
            schema_of(self.arguments),
            on_invoke,
            is_enabled=lambda *_: self.when(job),
        )


@dataclass(frozen=True)
class Role:
    """An agent. Its prompt is the Markdown file of the same name; `brief` is all else that it is shown."""

    name: str
    doing: Callable[[Job], str]
    brief: Callable[[Job], Awaitable[str]]
    actions: Sequence[Action] = ()
    consults: Callable[[Job], FunctionTool] | None = None
    nudge: bool = True

    @property
    def prompt(self) -> str:
        return _prompt(self.name)

    def prompt_for(self, job: Job) -> str:
        """A fork may bring its own."""
        return job.request.fork.prompts.get(self.name, self.prompt) if job.request.fork else self.prompt

    def prompt_hash(self, job: Job) -> str:
        return hashlib.sha256(self.prompt_for(job).encode()).hexdigest()[:12]

    async def require_reachable(self, job: Job) -> None:
        if self.name != "triage" and (to := job.assignment.to) and to != job.reachable:
            await job.read(lambda session: suppression.require_allowed(session, to))
            job.reachable = to

    async def take_over(self, job: Job, *, as_tool: bool = False) -> str:
        await self.require_reachable(job)
        await job.pass_to(self.name, self.doing(job), as_tool=as_tool)
        return await self.brief(job)

    def agent(self, job: Job, stop: Callable[[], bool], extra: Sequence[Action] = ()) -> Agent[None]:
        """`stop` is asked after each tool call: a name alone cannot tell success from a send-back."""
        tools = [action.tool(job) for action in (*self.actions, *extra)]
        return Agent(
            name=self.name,
            instructions=self.prompt_for(job),
            model=MeteredModel(job, self.name, nudge=self.nudge),
            tools=[self.consults(job), *tools] if self.consults else [*tools],
            tool_use_behavior=lambda *_: ToolsToFinalOutputResult(stop(), final_output=""),
        )


def section(tag: str, *lines: str | None) -> str:
    """Marked text that cannot close its own mark, or nothing if there are no lines."""
    body = "\n".join(filter(None, lines)).replace("<", "‹")
    return f"<{tag}>\n{body}\n</{tag}>\n" if body else ""


@cache
def schema_of(arguments: type[BaseModel]) -> dict[str, Any]:
    return ensure_strict_json_schema(_lean(arguments.model_json_schema()))


def _lean(schema: Any) -> Any:
    """Titles repeat the field names and are paid for on every call. Strict mode has no defaults."""
    if isinstance(schema, dict):
        return {key: _lean(value) for key, value in schema.items() if key not in ("title", "default")}
    return [_lean(value) for value in schema] if isinstance(schema, list) else schema


@cache
def _prompt(name: str) -> str:
    return Path(__file__).with_name(f"{name}.md").read_text("utf-8").strip()
