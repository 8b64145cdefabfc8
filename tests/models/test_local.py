import asyncio
import sys
from dataclasses import replace
from importlib.util import find_spec
from typing import Literal

import pytest
from agents import FunctionTool
from pydantic import BaseModel, Field

from baton.errors import InvalidInput, ModelError
from baton.models.calls import Call, ask
from baton.models.local import LocalModel
from baton.models.weights import find_weights
from baton.settings import Limits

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
        return str(find_weights(TINY))
    except ModelError as error:
        pytest.skip(str(error))


@needs_extra
def test_a_tiny_model_can_only_make_a_valid_call(tiny, capfd):
    answer = answer_of(tiny)
    (made,) = answer.response().output
    assert made.name == "submit"
    assert Note.model_validate_json(made.arguments).passages
    assert answer.input_tokens > answer.output_tokens > 0
    assert capfd.readouterr().out == ""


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
