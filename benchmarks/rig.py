"""What the benchmarks share: a loopback server to run against, a scratch database, and a timed process."""

import json
import os
import socket
import subprocess
import sys
import time
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.request import urlopen

import loopback

MODEL = "loopback"


@dataclass(frozen=True)
class Rig:
    url: str

    def site(self, company: int) -> str:
        return f"{self.url}/company/{company}/"

    def counts(self) -> Counter[str]:
        """Model calls, their characters and pages served, since this was last asked."""
        with urlopen(f"{self.url}/counts") as response:
            return Counter(json.load(response))

    def leads(self, file: Path, companies: range, contacts: int = 1) -> Path:
        rows = (
            f"person{contact}@company{company}.example,{self.site(company)}\n"
            for company in companies
            for contact in range(contacts)
        )
        file.write_text("Email,Website\n" + "".join(rows))
        return file

    def environment(self, home: Path, database: str | None = None) -> dict[str, str]:
        """For a process that must reach nothing else, and use no key or setting of whoever runs this."""
        theirs = ("BATON_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_", "OTEL_", "CREWAI_", "DBOS_")
        return {name: value for name, value in os.environ.items() if not name.startswith(theirs)} | {
            "BATON_HOME": str(home),
            "BATON_DATABASE_URL": database or "",
            "BATON_MODEL": MODEL,
            "BATON_ALLOW_HOSTS": "127.0.0.1",
            "BATON_SENDERS": json.dumps({"default": loopback.SENDER}),
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": "none",
        }


@contextmanager
def running(seconds: float, server: str = loopback.__file__) -> Iterator[Rig]:
    """The model takes that long over each call. `server` is a script that calls `loopback.serve`."""
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        command = [sys.executable, server, str(listener.fileno()), str(seconds)]
        with subprocess.Popen(command, pass_fds=[listener.fileno()], env=environment) as process:
            try:
                yield Rig(f"http://127.0.0.1:{listener.getsockname()[1]}")
            finally:
                process.kill()


def postgresql() -> AbstractContextManager[str]:
    """A scratch database on the server that TEST_POSTGRES_URL names."""
    if not (server := os.environ.get("TEST_POSTGRES_URL")):
        sys.exit("Set TEST_POSTGRES_URL to a PostgreSQL server on which databases may be created.")
    return scratch_database(server)


@contextmanager
def scratch_database(server: str) -> Iterator[str]:
    from sqlalchemy import create_engine, make_url, text

    url, name = make_url(server).set(drivername="postgresql+psycopg"), f"benchmark_{uuid.uuid4().hex}"
    with create_engine(url, isolation_level="AUTOCOMMIT").connect() as connection:
        connection.execute(text(f"CREATE DATABASE {name}"))
        try:
            yield url.set(database=name).render_as_string(hide_password=False)
        finally:
            connection.execute(text(f"DROP DATABASE {name} WITH (FORCE)"))


@dataclass(frozen=True)
class Measured:
    output: str
    code: int
    seconds: float
    mebibytes: float


def measured(
    command: Sequence[str | Path], environment: dict[str, str], stderr: int | None = None
) -> Measured:
    """One whole process, from its start to its exit."""
    started = time.perf_counter()
    process = subprocess.Popen(
        command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=stderr, text=True
    )
    assert process.stdout
    with process.stdout:
        output = process.stdout.read()
    _, status, used = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return Measured(output, process.returncode, time.perf_counter() - started, used.ru_maxrss / 1024)
