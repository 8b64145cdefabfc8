"""The tools, and the server that offers them over either transport. Docstrings here are read by a model."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from inspect import getdoc
from typing import Annotated, Any

import anyio
from mcp.server import MCPServer, Server
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError, UnexpectedToolError
from mcp.types import CallToolResult, InputRequiredResult, ToolAnnotations
from pydantic import Field

from baton.delivery.contacts import ContactStatus
from baton.desk import Desk, assistant
from baton.errors import BatonError, StoreError
from baton.fronts.mcp import results
from baton.fronts.mcp.results import ContactList, DraftList, DraftResult, Linker, ThreadResult, TurnResult
from baton.records import DraftStatus, Turn, User

logger = logging.getLogger("baton")

# Who is calling, and how to link to a review for them.
Identify = Callable[[Context], Awaitable[tuple[User, Linker]]]

# Many clients give up on a call after a minute.
WAIT_SECONDS = 40
PAGE = 20

INSTRUCTIONS = (
    "Baton researches companies and writes drafts with cited claims. Nothing leaves until a person approves "
    "it in Baton. You cannot approve, reject or send: show the user the draft, its flags and how to review "
    "it. What you write backs no claim, so a fact with no source is flagged. "
    f"{results.NOTICE} Kinds of draft: {{kinds}}."
)

Site = Annotated[str, Field(description="A URL or a domain. Not a file.")]
Ref = Annotated[str, Field(description="Such as 7k2m@2. A bare id means the newest version.")]
To = Annotated[str | None, Field(description="The recipient's email address, as the user gave or chose it.")]
Sender = Annotated[str | None, Field(description="A sender's key in Baton. Leave out for the default.")]
Kind = Annotated[str | None, Field(description="email (the default), text to copy, or a team's own kind.")]
Key = Annotated[
    str | None, Field(max_length=200, description="A repeat with this key gets the first result.")
]
Fresh = Annotated[bool, Field(description="Read the site again, even if recent research exists.")]
Wait = Annotated[float, Field(ge=0, le=600, description="If it takes longer, collect it with get_turn.")]
Limit = Annotated[int, Field(ge=1, le=100)]
After = Annotated[str | None, Field(description="`after` from the page before.")]

LOOKS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
ADDS = ToolAnnotations(
    read_only_hint=False, destructive_hint=False, idempotent_hint=False, open_world_hint=True
)
# A new version voids the approvals of the one before, and stops its mail.
REPLACES = ADDS.model_copy(update={"destructive_hint": True})


class Tools:
    def __init__(self, desk: Desk, identify: Identify) -> None:
        self._desk, self._identify = desk, identify

    async def research(
        self,
        context: Context,
        site: Site,
        goal: Annotated[str | None, Field(description="What the facts are wanted for.")] = None,
        sender: Sender = None,
        fresh: Fresh = False,
        wait_seconds: Wait = WAIT_SECONDS,
    ) -> TurnResult:
        """Read a company's site and return facts with exact quotes. Writes no draft."""
        user, link = await self._identify(context)
        turn = await asyncio.to_thread(
            assistant.research, self._desk.blocking, user, site, goal, sender, fresh
        )
        return await self._outcome(context, user, link, turn, wait_seconds)

    async def draft(
        self,
        context: Context,
        site: Annotated[
            str | None, Field(description="A URL or a domain, if the kind needs research.")
        ] = None,
        to: To = None,
        goal: Annotated[str | None, Field(description="What the text should say or achieve.")] = None,
        kind: Kind = None,
        sender: Sender = None,
        language: str | None = None,
        fresh: Fresh = False,
        key: Key = None,
        wait_seconds: Wait = WAIT_SECONDS,
    ) -> TurnResult:
        """Have Baton research a site and write a draft, which then waits for a person's review."""
        user, link = await self._identify(context)
        turn = await self._desk.draft(
            user,
            site,
            to=to,
            sender=sender,
            goal=goal,
            language=language,
            fresh=fresh,
            kind=kind,
            key=key,
            files=False,
            wait=False,
        )
        return await self._outcome(context, user, link, turn, wait_seconds)

    async def revise(
        self,
        context: Context,
        ref: Ref,
        note: Annotated[str, Field(description='What to change, or "send it to ADDRESS instead".')],
        wait_seconds: Wait = WAIT_SECONDS,
    ) -> TurnResult:
        """Have one of the user's own drafts rewritten. The new version replaces it and needs a new review."""
        user, link = await self._identify(context)
        turn = await asyncio.to_thread(assistant.revise, self._desk.blocking, user, ref, note)
        return await self._outcome(context, user, link, turn, wait_seconds)

    async def submit(
        self,
        context: Context,
        body: Annotated[str, Field(description="Plain text. Baton adds any footer.")],
        subject: Annotated[str, Field(description="An email needs one.")] = "",
        to: To = None,
        sources: Annotated[
            tuple[Site, ...], Field(description="Pages that back its claims. Baton reads them.")
        ] = (),
        kind: Kind = None,
        sender: Sender = None,
        key: Key = None,
    ) -> DraftResult:
        """Put a text that you wrote through Baton's checks and up for a person's review, unchanged."""
        user, link = await self._identify(context)
        await context.report_progress(1, message="Checking the text")
        draft = await self._desk.submit(
            user, subject, body, to=to, sender=sender, kind=kind, sources=sources, key=key
        )
        return DraftResult(**dict(results.whole(draft, link)))

    async def get_turn(
        self,
        context: Context,
        turn: Annotated[str | None, Field(description="Leave out for the last that you started.")] = None,
        wait_seconds: Wait = WAIT_SECONDS,
    ) -> TurnResult:
        """Collect the result of a research, draft or revise call that was still running or timed out."""
        user, link = await self._identify(context)
        found = await asyncio.to_thread(assistant.collect, self._desk.blocking, user, turn)
        return await self._outcome(context, user, link, found, wait_seconds)

    async def list_drafts(
        self,
        context: Context,
        status: Annotated[DraftStatus | None, Field(description="Null for all.")] = "pending",
        limit: Limit = PAGE,
        after: After = None,
    ) -> DraftList:
        """List drafts, newest first. By default, those that wait for review."""
        user, link = await self._identify(context)
        found = await self._desk.inbox(user, status, limit=limit + 1, after=after)
        page = [results.line(draft, link) for draft in found[:limit]]
        return DraftList(drafts=page, after=page[-1].ref if found[limit:] else None)

    async def get_draft(self, context: Context, ref: Ref) -> DraftResult:
        """Show a draft's text, sources, flags and decisions, and whether it was sent."""
        user, link = await self._identify(context)
        return DraftResult(**dict(results.whole(await self._desk.show(user, ref), link)))

    async def list_contacts(
        self,
        context: Context,
        status: ContactStatus | None = None,
        search: Annotated[str, Field(description="Part of an address, a name or a company.")] = "",
        limit: Limit = PAGE,
        after: After = None,
    ) -> ContactList:
        """List the people who have a draft or were written to, and where things stand with each."""
        user, _ = await self._identify(context)
        found = await self._desk.contacts(user, status=status, search=search, limit=limit + 1, after=after)
        page = list(map(results.contact, found[:limit]))
        return ContactList(contacts=page, after=page[-1].address if found[limit:] else None)

    async def get_thread(self, context: Context, address: str, limit: Limit = PAGE) -> ThreadResult:
        """Show the latest mail that went to an email address and came back from it."""
        user, _ = await self._identify(context)
        return results.thread(await self._desk.thread(user, address), limit)

    async def _outcome(
        self, context: Context, user: User, link: Linker, turn: Turn, seconds: float
    ) -> TurnResult:
        """The turn once it has ended or the time is up. Each step is reported as progress."""
        with anyio.move_on_after(0 if turn.ended else seconds):
            async for event in self._desk.follow(user, turn.id):
                if event.type in ("step_start", "wait"):
                    await context.report_progress(event.seq, message=f"{event.agent}: {event.data['doing']}")
        turn = await self._desk.turn(user, turn.id)
        found = (
            await asyncio.to_thread(assistant.findings, self._desk.blocking, user, turn.id)
            if turn.ended
            else None
        )
        return results.turn(turn, found, link)


class _Server(MCPServer[Any]):
    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context | None = None
    ) -> CallToolResult | InputRequiredResult:
        """Refuse an unknown argument, which would be dropped in silence, and report Baton's errors."""
        for tool in await self.list_tools():
            known = tool.input_schema["properties"]
            if tool.name == name and (unknown := arguments.keys() - known):
                raise ToolError(
                    f"{name} has no argument {min(unknown)[:40]!r}. It takes: {', '.join(known)}."
                )
        try:
            result = await super().call_tool(name, arguments, context)
        except UnexpectedToolError as crash:
            if isinstance(error := crash.__cause__, StoreError):
                # Its message names the database.
                logger.error("%s", error)
                raise ToolError("The database cannot be used just now. The server's log says why.") from error
            if isinstance(error, BatonError):
                raise ToolError(f"{error} ({error.code})") from error
            raise
        if isinstance(result, CallToolResult) and (result.structured_content or {}).get("error"):
            return result.model_copy(update={"is_error": True})
        return result


def server(desk: Desk, identify: Identify) -> Server[Any]:
    kinds = ", ".join(dict.fromkeys(["email", "text", *desk.settings.kinds]))
    offered = _Server(
        "baton",
        title="Baton",
        instructions=INSTRUCTIONS.format(kinds=kinds),
        version=version("baton-desk"),
        log_level=None,
        subscriptions=False,
    )
    tools = Tools(desk, identify)
    hints: dict[Callable[..., Any], ToolAnnotations] = {
        tools.research: ADDS,
        tools.draft: ADDS,
        tools.revise: REPLACES,
        tools.submit: ADDS,
        tools.get_turn: LOOKS,
        tools.list_drafts: LOOKS,
        tools.get_draft: LOOKS,
        tools.list_contacts: LOOKS,
        tools.get_thread: LOOKS,
    }
    for tool, annotations in hints.items():
        title = tool.__name__.replace("_", " ").capitalize()
        offered.add_tool(tool, title=title, description=getdoc(tool), annotations=annotations)
    # The one public way to the protocol's own server, which the transports run.
    offered.streamable_http_app()
    return offered.session_manager.app
