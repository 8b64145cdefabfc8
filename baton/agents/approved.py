"""A tool that needs approval, as an agent is offered it. Calling it runs nothing: it opens a review."""

from functools import partial
from typing import Any

from agents import FunctionTool
from pydantic import RootModel

from baton import replies
from baton.agents import reading
from baton.agents.prompts import section
from baton.agents.tools import always, tool_for
from baton.delivery import arguments
from baton.errors import InvalidInput
from baton.records import Draft, ProposedCall, draft_id
from baton.review import calls
from baton.settings.approvals import ApprovedTool
from baton.turn import mentions
from baton.turn.context import TurnContext
from baton.turn.outcome import Called, EarlyOutcome, InvalidCall, Replied
from baton.turn.request import Resumption, Revision

WAITS = "A person reviews the call before it runs, and you are then told the outcome. Do not ask first."
GO_ON = (
    "The request reports on your call, above. Go on with what the operator asked for: take the next step if "
    "one is left, or else tell them how it stands. Never repeat a call that was rejected or may have run.\n"
)
REDO = "The request is a reviewer's note on your call, above. Call the tool again, changed as it asks.\n"

Arguments = RootModel[dict[str, Any]]


def tool(approved: ApprovedTool, description: str, schema: dict[str, Any]) -> FunctionTool:
    """`schema` is the one that the model is shown."""
    function = approved.function
    parameters = arguments.described(arguments.schema_of(function), schema) if function else schema

    async def handle(turn: TurnContext, given: Arguments) -> Called | Replied:
        try:
            checked = arguments.checked(given.root, parameters, function)
        except InvalidInput as error:
            raise InvalidCall(str(error)) from error
        earlier = turn.opening.call and turn.opening.call.call
        call = ProposedCall(
            tool=approved.name,
            agent=turn.position.role,
            description=description,
            asked=earlier.asked if earlier else "\n".join(mentions.request_so_far(turn)),
            parameters=parameters,
            arguments=checked,
        )
        return await _propose(turn, call)

    return tool_for(approved.name, f"{description} {WAITS}".strip(), Arguments, handle, always, schema)


def holder(turn: TurnContext) -> str | None:
    """The agent that goes on from this turn's call: the one that made it, or else one that has the tool."""
    if not (draft := turn.opening.call) or not draft.call:
        return None
    approved = turn.settings.approved_tools.get(draft.call.tool)
    agents = approved.agents if approved else []
    return draft.call.agent if draft.call.agent in agents else next(iter(agents), "triage")


async def end_unheld(turn: TurnContext) -> None:
    """End the turn about a call whose tool has gone. Code reports the outcome, and no agent goes on."""
    assert turn.opening.call
    said = f"No agent has the tool {turn.opening.call.subject} any more."
    raise EarlyOutcome(Replied(said, gist=said))


async def result_to_cite(turn: TurnContext) -> str:
    """What this turn's call returned, as numbered evidence for the researcher."""
    draft = turn.opening.call
    if not (draft and draft.delivery and draft.delivery.state == "sent"):
        return ""
    result = draft.delivery.receipt or ""

    async def stored() -> str:
        return result

    return await reading.from_tool(turn, "read_result", f"tool:{draft.subject}", stored)


def what_next(turn: TurnContext) -> str:
    """The end of the brief of the agent whose call this turn is about."""
    if not (draft := turn.opening.call) or not draft.call:
        return ""
    return section("asked_for", draft.call.asked) + (GO_ON if isinstance(turn.request, Resumption) else REDO)


async def _propose(turn: TurnContext, call: ProposedCall) -> Called | Replied:
    """The same call made again gets the review that it has, whatever became of that."""
    find = partial(calls.made_before, conversation=turn.opening.conversation, call=call)
    made = await turn.journal.read_step("same_call", Draft | None, find)
    is_redone = made and isinstance(turn.request, Revision) and made.id == draft_id(turn.request.ref)
    turn.journal.log("tool_call", status="blocked", data={"tool": call.tool, "needs_approval": True})
    if made is None or is_redone:
        return Called(call, turn.failover.latest[turn.agent_for(turn.position.role)])
    lines = [f"That call was made before. {replies.state(made)}"]
    if made.status == "pending":
        lines.append(replies.how_to_decide(made.ref))
    elif made.status != "approved" or (made.delivery and made.delivery.state == "cancelled"):
        lines.append(f"To put it up for review again: /reopen {made.ref}")
    gist = f"The same call was made before: {made.ref} is {made.status}."
    return Replied("\n".join(lines), gist=gist, refs=[made.ref])
