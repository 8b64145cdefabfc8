from typing import Literal

from agents import function_tool
from pydantic import BaseModel, Field

from baton.models.calls import Call
from baton.models.transcript import transcript


class Fact(BaseModel):
    passage: int = Field(description="Its number")


@function_tool
def report(facts: list[Fact], risk: Literal["low", "high"] | None) -> str:
    """Report the facts."""
    return f"{facts} {risk}"


def test_tools_are_listed_briefly_after_the_instructions():
    (system,) = transcript(Call("Research.", [], [report], []))
    assert system["content"].startswith("Research.")
    assert system["content"].splitlines()[-4:] == [
        "report: Report the facts.",
        "- facts (list of object)",
        "  - passage (integer): Its number",
        '- risk ("low" or "high" or null)',
    ]


def test_history_becomes_turns_that_alternate():
    history = [
        {"role": "user", "content": "Look."},
        {"type": "reasoning", "id": "rs_1", "summary": []},
        {"type": "function_call", "call_id": "1", "name": "report", "arguments": '{"facts": []}'},
        {"type": "function_call_output", "call_id": "1", "output": "Too few."},
        {"role": "developer", "content": [{"type": "input_text", "text": "Try again."}]},
    ]
    assert transcript(Call("", history, [report], []))[1:] == [
        {"role": "user", "content": "Look."},
        {"role": "assistant", "content": '{"tool": "report", "arguments": {"facts": []}}'},
        {"role": "user", "content": "Result of report:\nToo few.\n\nTry again."},
    ]
