"""Checking that Baton can do its job here, and saying what to fix."""

import asyncio
from collections.abc import Callable
from datetime import datetime
from functools import partial

from baton.accounts import access
from baton.delivery import holds, ledger, mailboxes, outbox
from baton.delivery.records import Finding
from baton.desk.wiring import Wiring
from baton.errors import BatonError, InvalidInput, ToolError
from baton.persistence import backups, state
from baton.persistence.store import SQLITE_FILE
from baton.records import User
from baton.review import senders


class Doctor(Wiring):
    def doctor(self, user: User) -> list[Finding]:
        """Sends no mail and stores nothing. Each model on a server does an example job."""
        with self._store.read() as session:
            access.require(session, user, "operator", "reviewer")
        models = self.settings.model_names
        left_behind = not self._store.is_sqlite and (self.settings.home / SQLITE_FILE).exists()
        checks: dict[str, Callable[[], str]] = {
            "database": self._check_database,
            **({"sqlite store": self._check_sqlite_store} if left_behind else {}),
            **{f"model {name}": partial(self._check_model, name) for name in models},
            **({"bodies": self._check_bodies} if self.settings.bodies else {}),
            **{f"mcp {name}": partial(self._check_mcp, name) for name in self.settings.mcp},
            **({"specialists": self._check_specialists} if self.settings.specialists else {}),
            "senders": self._check_senders,
            **{f"mail {sender}": partial(self._check_mail, sender) for sender in self.settings.senders},
            "deliveries": self._check_deliveries,
        }
        return [_finding(name, check) for name, check in checks.items()]

    def _check_database(self) -> str:
        with self._store.write() as session:
            holds.lock(session)
        return f"{self._store.url.set(query={})} is up to date and can be written."

    def _check_sqlite_store(self) -> str:
        """A team that only sets BATON_DATABASE_URL leaves its opt-outs behind."""
        file = self.settings.home / SQLITE_FILE
        if (last := backups.last_change(file)) is None:
            return f"{file} is empty and not in use."
        with self._store.read() as session:
            taken = state.get(session, "restored").get("backed_up_at")
            if taken and last.store == state.store_id(session) and last.at <= datetime.fromisoformat(taken):
                return f"{file} was restored here. Move it away, so that no process sends its mail again."
        raise BatonError(
            f"{file} holds work or opt-outs that this database lacks. Run `baton backup FILE` without "
            "BATON_DATABASE_URL, and `baton restore FILE` with an empty database. If it is not needed, "
            "move it away."
        )

    def _check_specialists(self) -> str:
        from baton.handoffs.team import Team, check_tools

        check_tools(self.settings)
        return f"The agents are: {', '.join(Team(self.settings).roles)}."

    def _check_model(self, name: str) -> str:
        from baton.desk.trial import try_model

        agents = [agent for agent in self.settings.agents if self.settings.model_for(agent) == name]
        if name == self.settings.fallback_model:
            agents = self.settings.agents
        return try_model(self.settings, name, agents)

    def _check_bodies(self) -> str:
        settings = self.settings
        sent_as = [settings.locate(name).model for name in settings.model_names]
        if unused := sorted(set(settings.bodies) - {*settings.agents, *settings.model_names, *sent_as}):
            raise InvalidInput(f"No agent or model in use is named {unused[0]}. Rename it under [bodies].")
        return f"Extra fields are sent for {', '.join(settings.bodies)}."

    def _check_mcp(self, server: str) -> str:
        found = asyncio.run(self._tools_of(server))
        if missing := [tool for tool in self.settings.mcp[server].tools if tool not in found]:
            raise ToolError(f"It has no tool named {', '.join(missing)}. Mend tools under [mcp.{server}].")
        return f"It offers {', '.join(found)}."

    async def _tools_of(self, server: str) -> list[str]:
        from baton.evidence.mcp.servers import McpServers

        servers = McpServers(self.settings)
        try:
            return [tool.name for tool in await servers.tools(server)]
        finally:
            await servers.close()

    def _check_senders(self) -> str:
        if not self.settings.senders:
            raise InvalidInput(senders.how_to_set(self.settings))
        return ", ".join(self.settings.senders)

    def _check_mail(self, sender: str) -> str:
        transport = mailboxes.transport(self.settings, sender)
        if transport in self.settings.transports:
            return (
                f"Mail is handed to the transport {transport}. It was not called, so write to yourself first."
            )
        if transport == "outbox":
            outbox.check(self.settings.outbox)
            return f"Mail is only written to {self.settings.outbox}. Set BATON_SMTP_URL to send it."
        from baton.delivery import smtp

        return smtp.check(self.settings, sender)

    def _check_deliveries(self) -> str:
        with self._store.read() as session:
            stuck = sum(report.needs_person for report in ledger.listing(session, finished=False, limit=None))
            pause, faults = holds.pause(session), holds.account_faults(session)
        if held := [holds.explain(*pair) for pair in faults.items() if pair[0] in self.settings.senders]:
            raise BatonError("\n".join(held))
        if stuck:
            raise BatonError(f"{stuck} failed or uncertain. Resolve them with: baton deliveries")
        return f"{pause.by} has paused all mail." if pause.paused else "None needs a person."


def _finding(name: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(check=name, ok=True, detail=check())
    except BatonError as error:
        return Finding(check=name, ok=False, detail=str(error))
