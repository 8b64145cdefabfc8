"""How an agent is declared, and how a declaration becomes an SDK `Agent` for one turn."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

from agents import Agent, FunctionTool, RunConfig, Tool, ToolsToFinalOutputResult
from agents.run_config import ToolExecutionConfig
from agents.strict_schema import ensure_strict_json_schema
from pydantic import AfterValidator, BaseModel, ValidationError

from baton.agents import prompts
from baton.agents.job import Job, Mistake
from baton.agents.metering import MeteredModel
from baton.delivery import suppression
from baton.errors import BatonError
from baton.records import Research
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
    """A tool. `run` gets validated arguments, and raises `Mistake` to make the model try again.

    `schema` is for a tool that is not Baton's, whose arguments strict mode may not be able to describe.
    """

    name: str
    description: str
    arguments: type[BaseModel]
    run: Callable[[Job, Any], Awaitable[str | None]]
    when: Callable[[Job], bool] = always
    schema: dict[str, Any] | None = None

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
            self.schema or schema_of(self.arguments),
            on_invoke,
            strict_json_schema=not self.schema,
            is_enabled=lambda *_: self.when(job),
        )


@dataclass
class _Agent(Agent[None]):
    remote: Callable[[], list[Tool]] = list

    async def get_mcp_tools(self, run_context: object) -> list[Tool]:
        """The SDK's own would call a server outside any step, and hand the model its answer unmarked."""
        return self.remote()


@dataclass(frozen=True)
class Role:
    """An agent. Its prompt is the Markdown file of the same name; `brief` is all else that it is shown."""

    name: str
    doing: Callable[[Job], str]
    brief: Callable[[Job], Awaitable[str]]
    actions: Sequence[Action] = ()
    consults: Callable[[Job], FunctionTool] | None = None
    remote: Callable[[Job], Sequence[Action]] = lambda job: ()
    nudge: bool = True
    given_prompt: str | None = None

    @property
    def prompt(self) -> str:
        return self.given_prompt or prompts.built_in(self.name)

    def prompt_for(self, job: Job) -> str:
        """A fork's outranks the home folder's, which outranks its own."""
        forked = job.request.fork.prompts if job.request.fork else {}
        return forked.get(self.name) or job.settings.prompts.get(self.name) or self.prompt

    def prompt_hash(self, job: Job) -> str:
        return prompts.digest(self.prompt_for(job))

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
        return _Agent(
            name=self.name,
            instructions=self.prompt_for(job),
            model=MeteredModel(job, self.name, nudge=self.nudge),
            tools=[self.consults(job), *tools] if self.consults else [*tools],
            remote=lambda: [action.tool(job) for action in self.remote(job) if action.when(job)],
            tool_use_behavior=lambda *_: ToolsToFinalOutputResult(stop(), final_output=""),
        )


def section(tag: str, *lines: str | None) -> str:
    """Marked text that cannot close its own mark, or nothing if there are no lines."""
    body = "\n".join(filter(None, lines)).replace("<", "‹")
    return f"<{tag}>\n{body}\n</{tag}>\n" if body else ""


def quotes(found: Research) -> list[str]:
    """All that an agent past the researcher sees of a page."""
    cited = (" ".join(source.quote for source in fact.sources) for fact in found.facts)
    return [f"Company: {found.company}", *(f"[{number}] {text}" for number, text in enumerate(cited, 1))]


@cache
def schema_of(arguments: type[BaseModel]) -> dict[str, Any]:
    return ensure_strict_json_schema(_lean(arguments.model_json_schema()))


def _lean(schema: Any) -> Any:
    """Titles repeat the field names and are paid for on every call. Strict mode has no defaults."""
    if isinstance(schema, dict):
        return {key: _lean(value) for key, value in schema.items() if key not in ("title", "default")}
    return [_lean(value) for value in schema] if isinstance(schema, list) else schema
