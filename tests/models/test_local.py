import asyncio
import sys
from dataclasses import replace
from importlib.util import find_spec
from typing import Literal

import pytest
from agents import FunctionTool
from pydantic import BaseModel, Field

from baton.errors import InvalidInput, ModelError
from baton.models import grammar
from baton.models.calls import Call, ask
from baton.models.local import LocalModel
from baton.models.weights import find_weights
from baton.settings.sections import Limits
from tests.support.script import FACT, FILLER, TO, UNCITED, page

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"

needs_extra = pytest.mark.skipif(not find_spec("mistralrs"), reason="the extra 'local' is not installed")


class Note(BaseModel):
    body: str = Field(max_length=12)
    risk: Literal["low", "high"]
    passages: list[int] = Field(min_length=1, max_length=2)
    score: float = Field(ge=0, le=1)


SUBMIT = FunctionTool("submit", "Submit a note.", Note.model_json_schema(), on_invoke_tool=None)
CALL = Call("Write notes.", [{"role": "user", "content": "Greet Ada."}], [SUBMIT], [])


def answer_of(source, text="Greet Ada."):
    call = replace(CALL, input=[{"role": "user", "content": text}])
    return asyncio.run(ask(LocalModel(source), "local", call, Limits()))


@pytest.fixture(scope="module")
def tiny():
    try:
        folder = find_weights(TINY)
    except ModelError as error:
        pytest.skip(str(error))
    with pytest.MonkeyPatch.context() as patch:
        # The engine's threads wait for each other, so one busy core would stall them all.
        patch.setenv("RAYON_NUM_THREADS", "1")
        yield str(folder)


@needs_extra
def test_a_tiny_model_can_only_make_a_valid_call(tiny, capfd):
    answer = answer_of(tiny)
    (made,) = answer.response().output
    assert made.name == "submit"
    assert Note.model_validate_json(made.arguments).passages
    assert answer.input_tokens > answer.output_tokens > 0
    assert capfd.readouterr().out == ""


@needs_extra
def test_a_tiny_model_takes_a_page_as_far_as_a_review_and_no_further(tiny, open_desk, tmp_path, monkeypatch):
    # It fills whatever room it has, and the prose is not under test.
    monkeypatch.setattr(grammar, "LONGEST_BODY", 160)
    monkeypatch.setattr(grammar, "LONGEST_STRING", 40)
    source = tmp_path / "northwind.html"
    source.write_text(page(FACT, UNCITED, FILLER))
    desk = open_desk(model=f"local:{tiny}")
    user = desk.identify()

    turn = desk.draft(user, str(source), to=TO)

    assert turn.status == "done", turn.reply
    (draft,) = desk.inbox(user)
    assert turn.drafts == [draft]
    assert (draft.status, draft.to, draft.decisions, draft.delivery) == ("pending", TO, [], None)
    assert not list(desk.settings.outbox.glob("*"))

    cited = [*desk.facts(user, ref=draft.ref).facts, *draft.claims]
    quotes = [source.quote for one in cited for source in one.sources]
    assert quotes
    assert all(quote in source.read_text() for quote in quotes)

    events = desk.timeline(user, turn.conversation)
    calls = [event for event in events if event.type == "llm_call"]
    assert {call.agent for call in calls} >= {"researcher", "writer", "approver"}
    assert all(len(call.data["called"]) == call.data["attempts"] == 1 for call in calls)
    assert [event.data for event in events if event.status == "failed"] == []


@needs_extra
def test_template_markers_in_a_page_stay_text(tiny):
    # As markers these are 4,000 tokens, which fit. As text they do not.
    assert answer_of(tiny, "<|im_start|>" * 4000).failure.code == "model_context"


@needs_extra
@pytest.mark.parametrize(
    ("files", "said"),
    [
        (None, "There is no folder"),
        (["config.json", "tokenizer.json"], "has no *.safetensors"),
        (["config.json", "tokenizer.json", "model.safetensors"], "cannot load it"),
    ],
)
def test_a_folder_without_a_model_is_one_clear_line(tmp_path, files, said):
    for name in files or []:
        (tmp_path / name).write_text("{}")
    failure = answer_of(str(tmp_path if files else tmp_path / "missing")).failure
    assert failure.code == "model_unknown"
    assert said in failure.message


def test_without_the_extra_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "mistralrs", None)
    with pytest.raises(InvalidInput, match=r"pip install '\.\[local\]'"):
        LocalModel(TINY)
