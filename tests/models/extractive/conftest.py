import asyncio
import json

import pytest
from agents import FunctionTool

from baton.models.calls import Call, ask
from baton.models.extractive import ExtractiveModel
from baton.settings.sections import Limits


@pytest.fixture
def answer():
    """The model's answer to a brief made of these sections, with these tools on offer."""

    def answer(tools, results=(), **sections):
        brief = "".join(f"<{tag}>\n{text}\n</{tag}>\n" for tag, text in sections.items() if text)
        items = [{"role": "user", "content": brief}]
        for number, result in enumerate(results):
            items += [
                {"type": "function_call", "call_id": f"c{number}", "name": tools[0], "arguments": "{}"},
                {"type": "function_call_output", "call_id": f"c{number}", "output": result},
            ]
        offered = [FunctionTool(name, "", {}, None, strict_json_schema=False) for name in tools]
        return asyncio.run(ask(ExtractiveModel(), "extractive", Call("", items, offered, []), Limits()))

    return answer


@pytest.fixture
def call(answer):
    """The one call in that answer: its arguments, and the tool's name under `tool`."""

    def call(*args, **sections):
        found = answer(*args, **sections)
        assert found.failure is None
        (item,) = found.output
        return {"tool": item["name"], **json.loads(item["arguments"])}

    return call
