"""Checking a file of claims with the approver's judgement, as well as the rules."""

import asyncio
from dataclasses import replace
from pathlib import Path

from agents import FunctionTool, Model
from pydantic import ValidationError

from baton.agents import approver, prompts
from baton.agents.approver import Screening
from baton.errors import InvalidInput, ModelError
from baton.evidence.checks.file import CheckedClaim, Row, check_row, read_rows
from baton.models.calls import Call, ask
from baton.models.choice import open_model
from baton.records import EXTRACTIVE, Flag
from baton.settings import Settings
from baton.text import plain
from baton.turn import arguments

CALLS_AT_ONCE = 8
FREE_STANDING = "This draft is no email but a claim. Judge only whether the evidence bears all of it out."


def check_with_model(settings: Settings, path: Path) -> list[CheckedClaim]:
    """One call for each claim. A claim that the model fails to judge is flagged `unchecked`."""
    rows = read_rows(path)
    if settings.model_for("approver") == EXTRACTIVE:
        raise InvalidInput("--model needs a language model. Set BATON_MODEL, or leave --model out.")
    results = asyncio.run(_check_all(settings, rows))
    if all(result.flags and result.flags[-1].kind == "unchecked" for result in results):
        raise ModelError(results[0].flags[-1].text)
    return results


async def _check_all(settings: Settings, rows: list[Row]) -> list[CheckedClaim]:
    model, slots = open_model(settings.model_for("approver"), settings), asyncio.Semaphore(CALLS_AT_ONCE)

    async def check(row: Row) -> CheckedClaim:
        async with slots:
            flags = check_row(row).flags
            flags += await _judge(settings, model, row, flags)
        return CheckedClaim(id=row.id, supported=not flags, flags=flags)

    try:
        return await asyncio.gather(*map(check, rows))
    finally:
        await model.close()


async def _judge(settings: Settings, model: Model, row: Row, flags: list[Flag]) -> list[Flag]:
    name, claim = settings.model_for("approver"), plain(row.claim)
    brief = prompts.section("evidence", plain(row.evidence)) + approver.judged(claim, flags) + FREE_STANDING
    capable = not settings.is_small(name)
    call = Call(
        prompts.in_use(settings, "approver").text,
        [{"role": "user", "content": brief}],
        [
            replace(
                tool,
                params_json_schema=arguments.offered(tool.params_json_schema, capable=capable, in_chat=False),
            )
            for tool in approver.build().tools
            if isinstance(tool, FunctionTool)
        ],
        [],
        settings.bodies.get("approver", {}),
    )
    answer = await ask(model, name, call, settings.limits)
    for item in answer.output:
        if item["type"] == "function_call" and item["name"] in approver.ANSWERS:
            try:
                said = approver.ANSWERS[item["name"]][1].model_validate_json(item["arguments"])
            except ValidationError:
                break
            screening = Screening.of(said, claim)
            objection = Flag(kind="objection", text=f"The approval agent objects: {screening.note}")
            return screening.flags if screening.passed else [objection]
    why = answer.failure.message if answer.failure else "It made no valid call."
    return [Flag(kind="unchecked", text=f"The approval agent did not check this claim. {why}")]
