"""Running a tool's approved call, which is a delivery like any other, and telling its agent the outcome."""

import json
from concurrent.futures import Future
from functools import partial

from sqlalchemy import select
from sqlalchemy.orm import Session

from baton.delivery import arguments, transports
from baton.delivery.transports import Outcome
from baton.errors import InvalidInput, Refused, ToolError
from baton.persistence import drafts, turns
from baton.persistence.store_session import StoreSession
from baton.persistence.tables import TurnRow, VersionRow
from baton.persistence.turns import Ending
from baton.records import Request, User
from baton.settings import Settings
from baton.settings.approvals import ApprovedTool
from baton.text import plain

MAX_RESULT_CHARS = 4_000
# An MCP call is three requests, each with the server's own time limit: connect, list, call.
_MCP_REQUESTS = 3


def action_of(tool: str, schema: dict[str, object]) -> str:
    return f"tool:{tool}:{arguments.signature(schema)}"


def tool_of(settings: Settings, action: str) -> ApprovedTool | None:
    return settings.approved_tools.get(action.split(":")[1])


def require_unchanged(settings: Settings, action: str) -> None:
    """Raise if this process has the function, and its signature is no longer that of the call.

    An MCP server is asked for its tool's signature only when the call is about to run.
    """
    tool = tool_of(settings, action)
    if tool and tool.function and action != action_of(tool.name, arguments.schema_of(tool.function)):
        raise Refused(_changed(tool))


def start(settings: Settings, action: str, body: str) -> tuple[Future[Outcome], float]:
    """Start the call. Returns its outcome to come, and the seconds to wait for it."""
    tool = tool_of(settings, action)
    assert tool
    if function := tool.function:
        seconds = settings.mail.timeout_seconds
        return transports.start(partial(_call_function, function, body), seconds, TOOL), seconds
    seconds = _MCP_REQUESTS * settings.mcp[tool.server].timeout_seconds
    return transports.start(partial(_call_server, settings, tool, action, body), seconds, TOOL), seconds


def report_back(session: Session, version: VersionRow) -> None:
    """Queue a turn that gives the agent the outcome of its call, if this version is one.

    It commits with that outcome, so that no crash can come between them. Its text is code's own: the
    result and a reviewer's note reach the agent only as evidence.
    """
    if version.does != "tool" or version.draft.forgotten_at:
        return
    draft, delivery = version.draft, version.delivery
    outcomes = {"sent": "was approved, and has run", "uncertain": "was approved, and may or may not have run"}
    outcome = outcomes.get(delivery.state, "was approved, but did not run") if delivery else "was rejected"
    first = drafts.find(session, f"{draft.id}@1").turn
    assert first
    request = Request(
        text=f"The call of {version.subject} ({version.ref}) {outcome}.",
        resumes=version.ref,
        relayed=first.request.get("relayed", False),
    )
    _drop_unread_report(session, version)
    asker = User(id=draft.author_id, name=draft.author.name, auth=first.request.get("auth", "os"))
    model = StoreSession.of(session).settings.model_for()
    turns.add(session, asker, draft.conversation_id, request, first.control, model)


def turn_after(session: Session, version: VersionRow) -> str | None:
    """The id of the latest turn that `report_back` queued for this version."""
    query = select(TurnRow.id).filter_by(conversation_id=version.draft.conversation_id)
    query = query.where(TurnRow.request["resumes"].as_string() == version.ref)
    return session.scalar(query.order_by(TurnRow.seq.desc()).limit(1))


def _drop_unread_report(session: Session, version: VersionRow) -> None:
    """An outcome that the agent has yet to be told is out of date, and it must not go on twice."""
    earlier = turn_after(session, version)
    row = turns.lock_open(session, earlier, version.draft.conversation_id) if earlier else None
    if row and row.status == "queued":
        turns.end(
            session, row, Ending(reply=f"A later turn tells what became of {version.ref}."), "cancelled"
        )


def _call_function(function: arguments.Function, body: str) -> object:
    try:
        given = arguments.for_call(function, body)
    except InvalidInput as error:
        raise transports.NotSent(str(error), retry=False) from error
    return function(**given)


async def _call_server(settings: Settings, tool: ApprovedTool, action: str, body: str) -> Outcome:
    """The connection is this call's own, so that no other request's failure can cut it short."""
    from baton.evidence.mcp.servers import McpServers

    servers = McpServers(settings)
    try:
        try:
            listed = [one for one in await servers.tools(tool.server) if one.name == tool.remote]
        except ToolError as error:
            return Outcome(state="failed", receipt=str(error), passing=True)
        if not listed:
            return Outcome(state="cancelled", receipt=f"Its server no longer has the tool {tool.name}.")
        if [action_of(tool.name, one.parameters) for one in listed] != [action]:
            return Outcome(state="cancelled", receipt=_changed(tool))
        try:
            return _ran(await servers.call(tool.server, tool.remote, json.loads(body)))
        except ToolError as error:
            return Outcome(state="uncertain", receipt=f"{error} {TOOL.doubt}")
    finally:
        await servers.close()


def _ran(result: object) -> Outcome:
    if isinstance(result, Outcome):
        return result
    text = result if isinstance(result, str | None) else _as_json(result)
    return Outcome(state="sent", receipt=plain((text or "")[:MAX_RESULT_CHARS]) or "It returned nothing.")


def _as_json(result: object) -> str:
    from pydantic_core import to_json

    try:
        return to_json(result, fallback=str).decode()
    except ValueError:  # The tool has run, whatever it returned.
        return ascii(result)


def _changed(tool: ApprovedTool) -> str:
    return (
        f"The signature of the tool {tool.name} has changed since this call was made, so it cannot be run. "
        "Reject the call if it still waits, and ask the agent again."
    )


TOOL = transports.Callee("tool", "did nothing", "It may have run.", _ran)
