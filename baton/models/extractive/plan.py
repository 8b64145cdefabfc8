"""Graph control's plan, from the choice that triage would make among its tools."""

from collections.abc import Iterable
from typing import Any

from baton.models.extractive.brief import use
from baton.models.in_process import Choice

# The tool that triage is offered whenever a plan may have the step.
_TOOLS = {
    "draft": "transfer_to_researcher",
    "research": "do_several",
    "write": "transfer_to_writer",
    "change_all": "change_several",
    "follow_up": "transfer_to_writer_in_thread",
    "follow_up_all": "follow_up_several",
}
_RENAMED = {"text": "say", "refs": "drafts", "show": "drafts", "draft": "drafts", "contact": "contacts"}


def tools_for(steps: Iterable[str]) -> frozenset[str]:
    return frozenset(_TOOLS.get(step, step) for step in steps)


def of(choice: Choice) -> Choice:
    given: dict[str, Any] = {
        _RENAMED.get(name, name): [value] if name in ("draft", "contact") else value
        for name, value in choice.arguments.items()
        if value is not None
    }
    step = {tool: step for step, tool in _TOOLS.items()}.get(choice.tool, choice.tool)
    if step == "draft":
        given["companies"] = [{name: given.pop(name, None) for name in ("site", "to", "goal")}]
    if step in ("draft", "research"):
        step = "draft" if given.pop("write", True) else "research"
    elif step == "follow_up" and given.pop("kind") == "reply":
        step = "answer_mail"
    elif step == "show":
        step = f"list_{given.pop('what')}"
    return use("plan", step=step, **given)
