"""A turn's log as AG-UI events. An agent that holds the baton is a step; one called as a tool, a subagent."""

from collections.abc import Iterator

from ag_ui.core import (
    BaseEvent,
    CustomEvent,
    StepFinishedEvent,
    StepStartedEvent,
    SubagentErrorEvent,
    SubagentFinishedEvent,
    SubagentStartedEvent,
)

from baton.fronts import markdown
from baton.records import Event


class Steps:
    """The log says only when an agent starts, so this keeps track of what is still to be closed."""

    def __init__(self) -> None:
        self.holder: str | None = None
        self._subagent: str | None = None

    def translate(self, event: Event) -> Iterator[BaseEvent]:
        if event.type == "step_start" and event.parent_step_id:
            yield from self._close_subagent()
            self._subagent = event.step_id
            doing = markdown.text(event.data["doing"])
            yield SubagentStartedEvent(subagent_run_id=event.step_id, name=event.agent, description=doing)
        elif event.type == "step_start":
            yield from self._close()
            self.holder = event.agent
            yield StepStartedEvent(step_name=event.agent)
        elif event.type == "wait":
            yield CustomEvent(name="wait", value={"doing": markdown.text(event.data["doing"])})
        elif event.type == "llm_call" and "passed_to" in event.data:
            return
        elif event.type == "llm_call" and event.status == "failed" and self._subagent:
            failed, self._subagent = self._subagent, None
            yield SubagentErrorEvent(subagent_run_id=failed, message=markdown.text(event.data["error"]))
        elif event.type == "turn_end":
            yield from self._close()

    def _close(self) -> Iterator[BaseEvent]:
        yield from self._close_subagent()
        if self.holder:
            yield StepFinishedEvent(step_name=self.holder)

    def _close_subagent(self) -> Iterator[BaseEvent]:
        if self._subagent:
            yield SubagentFinishedEvent(subagent_run_id=self._subagent)
            self._subagent = None
