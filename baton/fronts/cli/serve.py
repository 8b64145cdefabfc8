"""`baton serve`, with the console, the API, the chat fronts and a worker inside, and `baton mcp`."""

import asyncio
import signal
import sys
from collections.abc import Callable
from contextlib import closing, redirect_stdout, suppress
from typing import Annotated

import typer

from baton.desk import Desk, assistant
from baton.fronts.cli import output
from baton.fronts.cli.output import Json, say
from baton.records import User
from baton.telemetry import logs

HOST, PORT = "127.0.0.1", 8000

app = typer.Typer()


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = HOST,
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes any free port.")] = PORT,
    json: Json = False,
) -> None:
    """Serve the console, the API and the chat fronts until Ctrl-C."""
    desk = Desk()
    with closing(desk.blocking):
        run(desk, desk.blocking.identify(), host, port)


@app.command()
def mcp(json: Json = False) -> None:
    """Serve MCP on stdio, so that your assistant can research and draft. It cannot decide or send."""
    # What a team's own code prints must not get into the protocol.
    with redirect_stdout(sys.stderr), closing((desk := Desk(live=False)).blocking):
        user = assistant.identify(desk.blocking)
        say(f"Serving MCP on stdio as {user.name}.", "dim", output.err)
        # Imported late: no other command needs the MCP server.
        from baton.fronts.mcp import stdio

        asyncio.run(stdio.serve(desk))


def run(
    desk: Desk,
    user: User,
    host: str = HOST,
    port: int = PORT,
    on_ready: Callable[[str], object] | None = None,
) -> None:
    """Serve until stopped. The link that signs `user` in is printed, and given to `on_ready`."""
    # Imported late: no other command needs FastAPI.
    from baton.fronts.server import Server, create_app, listen, url_of

    with listen(host, port) as listener:

        def ready() -> None:
            url = url_of(listener)
            sign_in = f"{desk.settings.public_url or url}/signin?code={desk.blocking.sign_in_code(user)}"
            _announce(url, sign_in, user)
            if on_ready:
                on_ready(sign_in)

        # Uvicorn raises the signal again once it has stopped, and SIGTERM would skip closing the desk.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            # Before Uvicorn starts, where a failure would be a traceback.
            desk.blocking.warm_up()
            server = Server(create_app(desk), ready)
            if logs.are_json():
                # Requests are logged only here, where the secrets in their URLs are taken out.
                logs.adopt_loggers("uvicorn", "uvicorn.error", "uvicorn.access")
            server.run([listener])


def _announce(url: str, sign_in: str, user: User) -> None:
    if output.mode.json:
        output.document({"url": url, "sign_in": sign_in})
        return
    say(f"Baton is serving at {url}. Stop it with Ctrl-C.")
    say(f"Sign in as {user.name}, once, with this link:")
    say(sign_in, "bold")
