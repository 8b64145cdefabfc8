"""Commands for a first day: the demo, and a settings file of one's own."""

from typing import Annotated

import typer

from baton.desk import setup
from baton.fronts.cli import output
from baton.fronts.cli.output import Json, say
from baton.settings import Settings

app = typer.Typer()

QUESTIONS = {
    "name": "Your name",
    "address": "Your email address",
    "company": "Your company",
    "offer": "What you offer, in one sentence",
    "postal_address": "Your postal address (the law asks for one in commercial mail)",
}


@app.command()
def demo(
    serve: Annotated[bool, typer.Option("--serve", help="Open the console on example data.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65_535, help="With --serve. 0 takes any free port.")] = 0,
    json: Json = False,
) -> int:
    """The whole job on an example site, in a scratch home, with no key and no network."""
    from baton.fronts.cli import tour

    return tour.serve(port) if serve else tour.run()


@app.command()
def init(
    name: str | None = None,
    address: str | None = None,
    company: str | None = None,
    offer: Annotated[str | None, typer.Option(help="What you offer, in one sentence.")] = None,
    postal_address: str | None = None,
    json: Json = False,
) -> None:
    """Write baton.toml and make the database. At a terminal it asks who is writing."""
    settings = Settings()
    given = dict(zip(QUESTIONS, (name, address, company, offer, postal_address), strict=True))
    if created := not setup.has_settings(settings.file):
        if output.at_terminal():
            given = {key: value or typer.prompt(QUESTIONS[key]) for key, value in given.items()}
        setup.write_settings(settings.file, {key: value for key, value in given.items() if value})
    with output.desk() as (desk, _):
        senders = list(desk.settings.senders)
    if output.mode.json:
        output.document({"file": str(settings.file), "created": created, "senders": senders})
        return
    say(f"Wrote {settings.file}" if created else f"{settings.file} exists, and was left as it is.")
    say(
        "Next: baton draft COMPANY-SITE --to ADDRESS" if senders else "Next: fill in [senders.default] there."
    )
