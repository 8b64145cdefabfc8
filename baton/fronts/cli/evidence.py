"""Commands for looking at evidence."""

from json import dumps
from pathlib import Path
from typing import Annotated

import typer

from baton import replies
from baton.errors import InvalidInput
from baton.evidence.checks.file import check_file
from baton.fronts.cli import output
from baton.fronts.cli.output import Json
from baton.settings import Settings

app = typer.Typer()


@app.command()
def read(
    source: Annotated[str, typer.Argument(help="A URL, a domain or a file.")], json: Json = False
) -> None:
    """Print the passages that a researcher would get, one to a line."""
    with output.desk() as (desk, user):
        page = desk.read(user, source)
    if output.mode.json:
        output.document(page.model_dump(mode="json"))
    else:
        print(*(passage.text for passage in page.passages), sep="\n")


@app.command()
def facts(
    ref: Annotated[str, typer.Argument(help="A draft.")],
    strike: Annotated[list[int] | None, typer.Option(metavar="N", help="Drop a fact.")] = None,
    correct: Annotated[list[str] | None, typer.Option(metavar="N=TEXT", help="Replace a fact.")] = None,
    add: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="State a fact.")] = None,
    paste: Annotated[Path | None, typer.Option(help="Take facts from a text file, or - for input.")] = None,
    json: Json = False,
) -> None:
    """List the facts behind a draft, or amend them before a redraft."""
    corrections = dict(map(_correction, correct or []))
    pasted = output.read_text(paste) if paste else None
    with output.desk() as (desk, user):
        found = desk.facts(
            user, ref=ref, strike=strike or [], correct=corrections, add=add or [], paste=pasted
        )
    output.emit(found, replies.facts)


@app.command()
def check(
    file: Annotated[Path, typer.Argument(help="JSON Lines of {id, evidence, claim}.")],
    model: Annotated[bool, typer.Option("--model", help="Also ask the approver's model.")] = False,
    json: Json = False,
) -> None:
    """Run the claim checks on a file, and print JSON Lines of {id, supported, flags}."""
    if model:
        # Imported late: it loads the SDK.
        from baton.desk.claims import check_with_model
    checked = check_with_model(Settings(), file) if model else check_file(file)
    results = [result.model_dump(mode="json") for result in checked]
    if output.mode.json:
        output.document(results)
    else:
        for result in results:
            print(dumps(result))


def _correction(option: str) -> tuple[int, str]:
    number, _, text = option.partition("=")
    if not (number.strip().isdecimal() and text):
        raise InvalidInput('Give a correction as --correct "2=They have three depots."')
    return int(number), text
