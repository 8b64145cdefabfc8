"""Rules cannot follow a team's own prompt, so a specialist lets every job go on."""

from baton.models.extractive.brief import Brief, use
from baton.models.in_process import Choice


def choose(brief: Brief) -> Choice:
    onward = brief.value("specialist", "Next")
    tools = (tool for tool in (f"transfer_to_{onward}", f"go_to_{onward}") if tool in brief.tools)
    return use(tool) if (tool := next(tools, None)) else use("finish", text="")
