import asyncio

from agents import Agent, RunConfig, Runner, function_tool, handoff

from baton.errors import ModelError
from baton.models.calls import Call, ask
from baton.models.in_process import Choice, InProcessModel, offers
from baton.settings.sections import Limits


@function_tool
def submit(body: str) -> str:
    """Submit a note."""
    return f"Got {body}"


class FirstOffer(InProcessModel):
    async def choose(self, call):
        offer = offers(call)[0]
        arguments = dict.fromkeys(offer.schema["properties"], "Grüße")
        return Choice(tool=offer.name, arguments=arguments, input_tokens=7, output_tokens=3)


CALL = Call("Write.", [{"role": "user", "content": "Go"}], [submit], [handoff(Agent(name="writer"))])


def test_tools_and_handoffs_are_offered_alike():
    tool, route = offers(CALL)
    assert (tool.name, tool.description, tool.schema["required"]) == ("submit", "Submit a note.", ["body"])
    assert route.name == "transfer_to_writer"


def test_a_choice_becomes_a_tool_call_with_its_usage_and_text():
    seen = []
    answer = asyncio.run(ask(FirstOffer(), "first", CALL, Limits(), seen.append))
    assert answer.response().output[0].name == "submit"
    assert (answer.input_tokens, answer.output_tokens, seen) == (7, 3, ["Grüße"])


def test_the_sdk_can_run_it_through_a_handoff():
    writer = Agent(name="writer", tools=[submit], tool_use_behavior="stop_on_first_tool")
    config = RunConfig(model=FirstOffer(), tracing_disabled=True)
    result = asyncio.run(Runner.run(Agent(name="triage", handoffs=[writer]), "Go", run_config=config))
    assert result.final_output == "Got Grüße"


def test_its_error_becomes_a_failure_with_no_retry():
    class Broken(InProcessModel):
        async def choose(self, call):
            raise ModelError("Nothing fits.", code="stuck")

    answer = asyncio.run(ask(Broken(), "broken", CALL, Limits()))
    assert (answer.failure.code, answer.attempts) == ("stuck", 1)
    assert "Nothing fits." in answer.failure.message


def test_starting_up_does_not_count_against_the_call():
    class Slow(FirstOffer):
        async def start(self):
            await asyncio.sleep(0.2)

    assert asyncio.run(ask(Slow(), "slow", CALL, Limits(call_seconds=0.1))).failure is None
