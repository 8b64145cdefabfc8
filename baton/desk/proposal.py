"""Proposing a sender's profile from their own site, for them to edit."""

import asyncio
from collections.abc import Sequence
from typing import Any, Literal

from agents import FunctionTool
from pydantic import BaseModel, ValidationError

from baton.agents import prompts, sdk
from baton.desk.setup import Proposal, Proposed
from baton.errors import ModelError
from baton.evidence import checks
from baton.evidence.pages import read_links, read_page
from baton.evidence.ranking import select
from baton.evidence.sources import locate
from baton.models.calls import Call, ask
from baton.models.choice import open_model
from baton.records import EXTRACTIVE, Line, Source
from baton.settings import Settings
from baton.text import explain, one_line

TOOL = "propose_sender"
# For a capable model. It is read once, and must cover more than a note's hook.
BUDGET_TOKENS = 4_000
SOUGHT = "customers results pricing questions"
ONLY_QUOTES = (
    f"{EXTRACTIVE} only quotes the site. For serves, problems and objections, name a language model."
)
# Drafts repeat these as facts, so one that its passages do not bear out is not put to use.
_CLAIMS = ("proof_points", "objections")


class Entry(BaseModel):
    field: Literal["company", "offer", "serves", "problems", "proof_points", "objections"]
    text: Line
    passages: list[int]


class Entries(BaseModel):
    entries: list[Entry]


def propose(settings: Settings, site: str, model: str) -> Proposal:
    """Read the site and ask the model once. Raises `PageError` or `ModelError`, and stores nothing."""
    return asyncio.run(_propose(settings, locate(site, files=False), model))


async def _propose(settings: Settings, url: str, model: str) -> Proposal:
    home = await read_page(url, settings)
    linked, skipped = await read_links(home, home.links[: settings.pages.links], settings)
    budget = settings.pages.budget_tokens if settings.is_small(model) else BUDGET_TOKENS
    best = select([home, *linked.values()], SOUGHT, budget)
    passages = {number: Source(url=page.url, quote=one.text) for number, (page, one) in enumerate(best, 1)}
    numbered = (f"[{number}] {source.quote}" for number, source in passages.items())
    brief = prompts.section("evidence", f"Site: {home.site_name}", f"Title: {home.title}", *numbered)
    title = Source(url=home.url, quote=f"{home.site_name} {home.title}".strip())
    entries = [
        _checked(entry, [passages[number] for number in entry.passages if number in passages], title)
        for entry in await _ask(settings, model, brief)
        if entry.text
    ]
    return Proposal(entries=entries, notes=[*skipped, *([ONLY_QUOTES] if model == EXTRACTIVE else [])])


async def _ask(settings: Settings, name: str, brief: str) -> list[Entry]:
    tool = FunctionTool(TOOL, "Propose the profile.", sdk.schema_of(Entries), _never_run)
    call = Call(prompts.built_in("profile"), [{"role": "user", "content": brief}], [tool], [])
    model = open_model(name, settings)
    try:
        answer = await ask(model, name, call, settings.limits)
    finally:
        await model.close()
    if answer.failure:
        raise ModelError(answer.failure.message, code=answer.failure.code)
    sent = next((item["arguments"] for item in answer.output if item.get("name") == TOOL), "{}")
    try:
        return Entries.model_validate_json(sent).entries
    except ValidationError as error:
        raise ModelError(
            f"{name} proposed no profile ({explain(error)}). Try again, name another model, or omit --site."
        ) from error


async def _never_run(context: Any, arguments: str) -> None:
    """The SDK needs a handler, but the call's arguments are the whole answer."""


def _checked(entry: Entry, cited: Sequence[Source], title: Source) -> Proposed:
    if entry.field == "company" and entry.text.casefold() in title.quote.casefold():
        return Proposed(field=entry.field, text=entry.text, sources=[title])
    if not cited:
        doubts = ["It cites no passage of the site."]
        return Proposed(field=entry.field, text=entry.text, doubts=doubts, in_use=False)
    # An objection's question is the customer's, and claims nothing.
    claim = (entry.field == "objections" and entry.text.partition("?")[2].strip()) or entry.text
    flags = checks.check_claim(claim, "\n".join(source.quote for source in cited))
    return Proposed(
        field=entry.field,
        text=entry.text,
        sources=list(dict.fromkeys(cited)),
        doubts=[one_line(flag.text) for flag in flags],
        in_use=not (flags and entry.field in _CLAIMS),
    )
