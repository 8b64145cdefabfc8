"""The commands for a first run: `demo` and `init`."""

from typing import Annotated

import typer

from baton.desk import setup
from baton.desk.doctor import Finding
from baton.desk.setup import QUESTIONS, Proposal
from baton.errors import InvalidInput
from baton.fronts.cli import output
from baton.fronts.cli.output import Json, say
from baton.records import EXTRACTIVE
from baton.settings import Settings
from baton.settings.providers import BUILT_IN

app = typer.Typer()


@app.command()
def demo(
    serve: Annotated[bool, typer.Option("--serve", help="Open the console on example data.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65_535, help="With --serve. 0 takes any free port.")] = 0,
    json: Json = False,
) -> int:
    """The whole job on an example site, in a scratch home, with no key and no network."""
    from baton.fronts.cli.demo import run_console, run_job

    return run_console(port) if serve else run_job()


@app.command()
def init(
    name: str | None = None,
    address: str | None = None,
    company: str | None = None,
    offer: Annotated[str | None, typer.Option(help="What you offer, in one sentence.")] = None,
    postal_address: str | None = None,
    model: Annotated[
        str | None, typer.Option(help="The model to use and try, such as gemini:gemini-2.5-flash.")
    ] = None,
    site: Annotated[
        str | None, typer.Option(metavar="URL", help="Your own site, from which to propose your profile.")
    ] = None,
    json: Json = False,
) -> int:
    """Write baton.toml and make the database. At a terminal it asks who is writing, and with which model."""
    settings, model = Settings(), (model or "").strip()
    given = dict(zip(QUESTIONS, (name, address, company, offer, postal_address), strict=True))
    created = not setup.has_settings(settings.file)
    asks, proposal = created and output.at_terminal(), None
    if site is not None:
        # Before the other questions, so that a site or a model that fails costs no answers.
        model = model or (_ask_for_model(settings) if asks else "")
        proposal = _propose(settings, site, model or settings.model_for())
    if asks:
        given = {
            key: value or _ask(key, proposal.value(key) if proposal else None) for key, value in given.items()
        }
        model = model or _ask_for_model(settings)
    sender = {key: value for key, value in given.items() if value}
    if created:
        setup.write_settings(settings.file, sender, model, proposal)
    with output.desk() as (desk, _):
        settings, senders = desk.settings, list(desk.settings.senders)
    if not output.mode.json:
        say(f"Wrote {settings.file}" if created else f"{settings.file} exists, and was left as it is.")
        if proposal:
            table = f"To use any of this, copy it there:\n\n{setup.proposed_table(sender, proposal)}"
            say("Read the proposed profile there, and edit it: drafts will repeat it." if created else table)
            for note in proposal.notes:
                say(note, "yellow")
    tried = _try_model(settings, model) if model else None
    if output.mode.json:
        result = {"file": str(settings.file), "created": created, "senders": senders}
        result |= {"proposal": proposal.model_dump(mode="json")} if proposal else {}
        output.document(result | ({"model": tried.model_dump(mode="json")} if tried else {}))
    else:
        if model and model != (in_use := settings.model_for()):
            where = "BATON_MODEL overrides the file" if created else "Set model in that file to change it"
            say(f"The model in use is {in_use}, not {model}. {where}.")
        say(_next_step(senders, tried))
    return int(bool(tried and not tried.ok))


def _propose(settings: Settings, site: str, model: str) -> Proposal:
    from baton.desk.proposal import propose

    if not output.mode.json:
        say(f"Reading {site} with {model} …", "dim")
    return propose(settings, site, model)


def _ask(key: str, proposed: str | None) -> str:
    """Asks again after a wrong answer, so that a typing mistake does not cost the other answers."""
    while True:
        answer = str(typer.prompt(QUESTIONS[key], default=proposed))
        try:
            return setup.sender_field(key, answer)
        except InvalidInput as error:
            say(str(error), "red")


def _ask_for_model(settings: Settings) -> str:
    say(f"Name a model as PROVIDER:MODEL, such as gemini:gemini-2.5-flash. Providers: {', '.join(BUILT_IN)}.")
    say(f"{EXTRACTIVE} needs no key: it writes with rules and a template.")
    return str(typer.prompt("Model", default=settings.model_for())).strip()


def _try_model(settings: Settings, model: str) -> Finding:
    if not output.mode.json and model != EXTRACTIVE:
        say(f"Trying {model} …", "dim")
    with output.desk(setup.only_model(settings, model)) as (desk, user):
        findings = [finding for finding in desk.doctor(user) if finding.check.startswith("model ")]
    finding = min(findings, key=lambda finding: finding.ok)
    if not output.mode.json:
        say(finding.detail, "" if finding.ok else "red")
    return finding


def _next_step(senders: list[str], tried: Finding | None) -> str:
    if tried and not tried.ok:
        return "Next: put that right, and check with: baton doctor"
    return (
        "Next: baton draft COMPANY-SITE --to ADDRESS" if senders else "Next: fill in [senders.default] there."
    )
