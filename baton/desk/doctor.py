"""Checking that Baton can do its job here, and saying what to fix."""

import asyncio
from collections.abc import Callable
from datetime import datetime
from functools import partial

from baton import next_steps
from baton.accounts import access
from baton.delivery import holds, mailboxes, outbox, states
from baton.errors import BatonError, InvalidInput, ToolError
from baton.persistence import backups, state
from baton.persistence.store import SQLITE_FILE, Store
from baton.records import Record, User
from baton.review import senders
from baton.settings import Settings
from baton.settings.kinds import Kind
from baton.telemetry.redaction import Redactor
from baton.text import counted


class Finding(Record):
    """One check by `baton doctor`. If it failed, `detail` says what to fix."""

    check: str
    ok: bool
    detail: str


def check(store: Store, settings: Settings, user: User) -> list[Finding]:
    with store.read() as session:
        access.require(session, user, "operator", "reviewer", in_person=True)
    models = settings.model_names
    left_behind = not store.is_sqlite and (settings.home / SQLITE_FILE).exists()
    checks: dict[str, Callable[[], str]] = {
        "database": partial(_check_database, store),
        **({"sqlite store": partial(_check_sqlite_store, store, settings)} if left_behind else {}),
        **{f"model {name}": partial(_check_model, settings, name) for name in models},
        **({"bodies": partial(_check_bodies, settings)} if settings.bodies else {}),
        **{f"mcp {name}": partial(_check_mcp, settings, name) for name in settings.mcp},
        **({"specialists": partial(_check_specialists, settings)} if settings.specialists else {}),
        **{
            f"kind {name}": partial(_check_evidence, store, kind)
            for name, kind in settings.kinds.items()
            if kind.evidence
        },
        "senders": partial(_check_senders, settings),
        **{f"mail {sender}": partial(_check_mail, settings, sender) for sender in settings.senders},
        **{
            f"inbox {', '.join(sharing)}": partial(_check_inbox, settings, sharing[0])
            for sharing in mailboxes.inboxes(settings)
        },
        "deliveries": partial(_check_deliveries, store, settings),
    }
    redactor = Redactor()
    redactor.learn(settings)
    return [_finding(name, check, redactor) for name, check in checks.items()]


def _check_database(store: Store) -> str:
    with store.write() as session:
        holds.lock(session)
    return f"{store.url.set(query={})} is up to date and can be written."


def _check_sqlite_store(store: Store, settings: Settings) -> str:
    """Whether an unused SQLite file holds work, as when a team only sets BATON_DATABASE_URL."""
    file = settings.home / SQLITE_FILE
    if (last := backups.last_change(file)) is None:
        return f"{file} is empty and not in use."
    with store.read() as session:
        taken = state.get(session, "restored").get("backed_up_at")
        if taken and last.store == state.store_id(session) and last.at <= datetime.fromisoformat(taken):
            return f"{file} was restored here. Move it away, so that no process sends its mail again."
    raise BatonError(f"{file} holds work or opt-outs that this database lacks. {next_steps.MOVE_STORE()}")


def _check_specialists(settings: Settings) -> str:
    from baton.handoffs.team import Team, check_tools

    check_tools(settings)
    return f"The agents are: {', '.join(Team(settings).roles)}."


def _check_model(settings: Settings, name: str) -> str:
    from baton.desk.trial import try_model

    agents = [agent for agent in settings.agents if settings.model_for(agent) == name]
    if name == settings.fallback_model:
        agents = settings.agents
    return try_model(settings, name, agents)


def _check_bodies(settings: Settings) -> str:
    sent_as = [settings.locate(name).model for name in settings.model_names]
    if unused := sorted(set(settings.bodies) - {*settings.agents, *settings.model_names, *sent_as}):
        raise InvalidInput(f"No agent or model in use is named {unused[0]}. Rename it under [bodies].")
    return f"Extra fields are sent for {', '.join(settings.bodies)}."


def _check_evidence(store: Store, kind: Kind) -> str:
    from baton.evidence import own_pages

    return f"Read {counted(len(asyncio.run(own_pages.read(store, kind, since=None))), 'page')} of evidence."


def _check_mcp(settings: Settings, server: str) -> str:
    found = asyncio.run(_tools_of(settings, server))
    if missing := [tool for tool in settings.mcp[server].tools if tool not in found]:
        raise ToolError(f"It has no tool named {', '.join(missing)}. Mend tools under [mcp.{server}].")
    return f"It offers {', '.join(found)}."


async def _tools_of(settings: Settings, server: str) -> list[str]:
    from baton.evidence.mcp.servers import McpServers

    servers = McpServers(settings)
    try:
        return [tool.name for tool in await servers.tools(server)]
    finally:
        await servers.close()


def _check_senders(settings: Settings) -> str:
    if not settings.senders:
        raise InvalidInput(senders.how_to_set(settings))
    return ", ".join(settings.senders)


def _check_mail(settings: Settings, sender: str) -> str:
    transport = mailboxes.transport(settings, sender)
    if transport in settings.transports:
        return f"Mail is handed to the transport {transport}. It was not called, so write to yourself first."
    if transport == "outbox":
        outbox.check(settings.outbox)
        return f"Mail is only written to {settings.outbox}. {next_steps.SET_SMTP()}"
    from baton.delivery import smtp

    return smtp.check(settings, sender)


def _check_inbox(settings: Settings, sender: str) -> str:
    from baton.delivery.inbound import polling

    return polling.check(settings, sender)


def _check_deliveries(store: Store, settings: Settings) -> str:
    with store.read() as session:
        stuck = sum(report.needs_person for report in states.listing(session, finished=False, limit=None))
        pause, faults = holds.pause(session), holds.account_faults(session)
        held = [reason for sender in settings.senders if (reason := holds.over_rate(session, sender))]
    if held := held + [holds.explain(*pair) for pair in faults.items() if pair[0] in settings.senders]:
        raise BatonError("\n".join(held))
    if stuck:
        raise BatonError(f"{stuck} failed or uncertain. {next_steps.DELIVERIES()}")
    return f"{pause.by} has paused all mail." if pause.paused else "None needs a person."


def _finding(name: str, check: Callable[[], str], redactor: Redactor) -> Finding:
    try:
        ok, detail = True, check()
    except BatonError as error:
        ok, detail = False, str(error)
    # A server's refusal may repeat the key or password that it was given.
    return Finding(check=name, ok=ok, detail=redactor.text(detail))
