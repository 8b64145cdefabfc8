"""How each side is asked to draft and to decide, in a home of its own."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import environments
import loopback
import rig
from model import PEERS_MODEL

HERE = Path(__file__).parent
WHOLE_PAGE_TOKENS = 1_000_000


@dataclass(frozen=True)
class Home:
    """A side's store and outbox, and the processes that work on them."""

    folder: Path
    command: list[str | Path]
    environment: dict[str, str]

    def attempt(self, *arguments: str | Path) -> rig.Measured:
        return rig.measured([*self.command, *arguments], self.environment, stderr=subprocess.STDOUT)

    def run(self, *arguments: str | Path, guarded: bool = False) -> rig.Measured:
        guard = {"PYTHONPATH": str(HERE / "offline")} if guarded else {}
        done = rig.measured([*self.command, *arguments], self.environment | guard)
        if done.code:
            sys.exit(f"{self.folder.name}: `{arguments[0]}` ended with exit code {done.code}.\n{done.output}")
        return done

    def messages(self) -> int:
        return len(list(self.folder.rglob("*.eml")))

    def stored_bytes(self) -> int:
        """Every file counts. A SQLite file is first rid of its log and its free pages."""
        for file in [file for file in self._files() if file.read_bytes().startswith(b"SQLite format 3")]:
            with closing(sqlite3.connect(file)) as database:
                database.execute("VACUUM")
        return sum(file.stat().st_size for file in self._files())

    def _files(self) -> list[Path]:
        return [path for path in self.folder.rglob("*") if path.is_file()]


class Peer:
    def __init__(self, name: str, script: str, packages: str, served: rig.Rig, scratch: Path) -> None:
        folder = scratch / name
        command: list[str | Path] = [environments.interpreter(packages), HERE / "jobs" / script]
        settings = {
            "JOB_HOME": str(folder),
            "JOB_MODEL": PEERS_MODEL,
            "JOB_SENDER": json.dumps(loopback.SENDER),
            "CREWAI_STORAGE_DIR": str(folder),
        }
        self.name, self.served, self.home = name, served, _home(folder, command, served, settings)

    def draft(self, company: int, guarded: bool = False) -> tuple[str, rig.Measured]:
        done = self.home.run("draft", *_lead(self.served, company), guarded=guarded)
        return done.output.split()[-1], done

    def draft_many(self, companies: range) -> None:
        self.home.run("draft", *(word for company in companies for word in _lead(self.served, company)))

    def at_rest(self) -> int:
        return self.home.stored_bytes()


class Baton:
    def __init__(self, control: str, served: rig.Rig, scratch: Path, whole_page: bool = False) -> None:
        self.name = f"Baton {control}" + (", whole page" if whole_page else "")
        settings = {"BATON_PAGES__BUDGET_TOKENS": str(WHOLE_PAGE_TOKENS)} if whole_page else {}
        self.home = _home(scratch / self.name, [sys.executable, "-m", "baton"], served, settings)
        self.served, self.options = served, ("--control", control, "--json")

    def draft(self, company: int, guarded: bool = False) -> tuple[str, rig.Measured]:
        site, to = _lead(self.served, company)
        done = self.home.run("draft", site, "--to", to, *self.options, guarded=guarded)
        (draft,) = json.loads(done.output)["drafts"]
        if draft["flags"]:
            sys.exit(f"{self.name}: the draft is flagged, so this is no straight job: {draft['flags']}")
        return draft["ref"], done

    def draft_many(self, companies: range, contacts: int = 1) -> None:
        leads = self.served.leads(self.home.folder.parent / "leads.csv", companies, contacts)
        rows = json.loads(self.home.run("batch", leads, *self.options).output)["rows"]
        if len({row["ref"] for row in rows} - {None}) != len(companies) * contacts:
            sys.exit(f"{self.name}: not every lead got a draft.")

    def at_rest(self) -> int:
        self.home.run("prune", "--days", "0")
        return self.home.stored_bytes()


Side = Peer | Baton


def _lead(served: rig.Rig, company: int) -> tuple[str, str]:
    return served.site(company), f"person0@company{company}.example"


def _home(folder: Path, command: list[str | Path], served: rig.Rig, settings: dict[str, str]) -> Home:
    folder.mkdir(parents=True, exist_ok=True)
    environment = served.environment(folder) | environments.NO_TELEMETRY | settings
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    # CrewAI keeps preferences under the user's home, which must be neither read nor changed.
    return Home(folder, command, environment | {"HOME": str(folder.parent), "NO_PROXY": "127.0.0.1"})
