"""Running a turn's agents to an outcome, and the handoff control, in which a model picks each next agent."""

import logging
from contextlib import suppress
from functools import partial
from typing import Any

from agents import Agent, Handoff, HandoffInputData

from baton.agents import answers, reading_ahead, sdk, tools
from baton.agents.tools import Context
from baton.errors import BatonError, StoreError
from baton.handoffs import single
from baton.handoffs.routes import Transfer
from baton.handoffs.team import Team
from baton.records import Failure
from baton.telemetry import logs
from baton.turn import ending
from baton.turn.context import TurnContext
from baton.turn.journal import Diverged, Superseded, TurnCancelled
from baton.turn.outcome import Drafted, EarlyOutcome, Failed, InvalidCall, Outcome

logger = logging.getLogger("baton")


async def run(turn: TurnContext) -> None:
    """Run the agents and commit the outcome. Whatever they do, a text that was submitted gets its review."""
    with logs.during(turn.opening.conversation, turn.opening.turn), suppress(TurnCancelled):
        outcome = await _within_limits(turn)
        if isinstance(outcome, Failed) and (words := turn.work.submitted):
            why = f"The approval agent did not pass this text. {outcome.failure.message}"
            outcome = Drafted(words.flagged("unchecked", why))
        await turn.store.awrite(partial(ending.commit, turn, outcome))


def failure_of(error: BaseException) -> Failure:
    if isinstance(error, BatonError):
        return Failure(code=error.code, message=str(error))
    # With no handler set up, Python would print the traceback to whoever ran the command.
    if logger.hasHandlers():
        logger.error("A turn failed unexpectedly", exc_info=error)
    return Failure(code="internal", message=f"Baton failed unexpectedly: {type(error).__name__}: {error}")


def handoffs_of(team: Team, agent: str) -> list[Handoff[TurnContext]]:
    return [_handoff(team, route) for route in team.transfers(agent)]


async def _within_limits(turn: TurnContext) -> Outcome:
    team, seconds = Team(turn.settings), turn.settings.limits.seconds
    if turn.opening.control == "graph":
        from baton.handoffs import graph  # LangGraph takes a second to import.

        control = graph.run
    else:
        control = single.run if turn.opening.control == "single" else _by_handoffs
    try:
        async with turn.pacer.time_limit(), reading_ahead.during(turn):
            result = await control(team, turn)
    except TimeoutError:
        message = f"Stopped at this turn's limit of {seconds:g} seconds (limits.seconds in baton.toml)."
        return Failed(Failure(code="limit", message=message))
    except Exception as error:
        if isinstance(cause := sdk.cause_of(error), Diverged | Superseded | TurnCancelled | StoreError):
            raise cause from None
        return cause.outcome if isinstance(cause, EarlyOutcome) else Failed(failure_of(cause))
    if not isinstance(result, str):
        return result
    if (role := turn.position.role) == "triage" and turn.in_chat:
        return answers.in_own_words(turn, result, [])
    return Failed(
        Failure(code="stalled", message=f"The {role} stopped without finishing, though asked again.")
    )


async def _by_handoffs(team: Team, turn: TurnContext) -> Outcome | str:
    """One run of the SDK. Like each control, it returns an outcome or the prose that an agent ended on."""
    first = await team.start(turn)
    agent, brief = await team.take_over(turn, first, handoffs_of(team, first))
    result: Outcome | str = await sdk.run(agent, brief, turn)
    return result


def _handoff(team: Team, route: Transfer) -> Handoff[TurnContext]:
    """Built without the SDK's `handoff()`, as a detour or a skip decides which agent it leads to."""
    name, brief = route.name, ""

    async def on_invoke(context: Context, sent: str) -> Agent[Any]:
        nonlocal brief
        turn = context.context
        target = await tools.call(turn, name, route.input_type, partial(team.transfer, route), sent)
        agent, brief = await team.take_over(turn, target, handoffs_of(team, target))
        return agent

    def only_the_brief(data: HandoffInputData) -> HandoffInputData:
        # Anything kept from before would carry page text past the researcher.
        return data.clone(input_history=brief, pre_handoff_items=(), input_items=())

    return Handoff(
        tool_name=name,
        tool_description=route.description,
        input_json_schema=sdk.schema_of(route.input_type),
        on_invoke_handoff=on_invoke,
        agent_name=route.target,
        input_filter=only_the_brief,
        is_enabled=lambda context, _: route.when(context.context),
        failure_error_function=_tell_the_model,
    )


def _tell_the_model(_: object, error: Exception) -> str:
    if isinstance(error, InvalidCall):
        return str(error)
    raise error
