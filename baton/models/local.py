"""A language model in this process, run by mistral.rs and held to a grammar of the offered tools."""

import asyncio
import json
import os
import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from baton import next_steps
from baton.errors import InvalidInput, ModelError
from baton.models import faults
from baton.models.calls import Call
from baton.models.grammar import grammar
from baton.models.in_process import Choice, InProcessModel, offers
from baton.models.transcript import transcript
from baton.models.weights import find_weights

DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B"
CACHED_PROMPTS = 16
QUANTISE_ABOVE_BYTES = 1_000_000_000

_loading = threading.Lock()


@dataclass(frozen=True)
class _Engine:
    runner: Any
    markers: re.Pattern[str]

    def as_text(self, text: str) -> str:
        """Break up the chat template's markers, with which a page could open a turn of its own."""
        return self.markers.sub(lambda marker: f"{marker[0][0]} {marker[0][1:]}", text)


class LocalModel(InProcessModel):
    def __init__(self, source: str, *, prompt_cache: bool = True) -> None:
        if not (find_spec("mistralrs") and find_spec("huggingface_hub")):
            raise InvalidInput(
                f"A local model needs the extra 'local'. {next_steps.INSTALL_LOCAL()}",
                code="model_not_installed",
            )
        self._source = source or DEFAULT_MODEL
        self._cached_prompts = CACHED_PROMPTS if prompt_cache else 0
        self._engine: _Engine | None = None

    async def start(self) -> None:
        await self._started()

    async def _started(self) -> _Engine:
        self._engine = self._engine or await asyncio.to_thread(_load_once, self._source, self._cached_prompts)
        return self._engine

    async def choose(self, call: Call) -> Choice:
        engine = await self._started()
        text, last = "", None
        try:
            chunks = _generate(engine, call)
            # A token at a time, so that a cancelled call drops the stream, which stops the engine.
            while chunk := await asyncio.to_thread(next, chunks, None):
                text, last = text + (chunk.choices[0].delta.content or ""), chunk
        except ValueError as error:
            if "sequence length" in str(error):
                raise faults.context_full() from error
            raise ModelError(f"mistral.rs failed: {_first_line(error)}") from error
        if last is None or last.choices[0].finish_reason != "stop":
            raise faults.context_full()  # The grammar ends every answer that has the room.
        usage = last.usage
        return Choice(
            **json.loads(text), input_tokens=usage.prompt_tokens, output_tokens=usage.completion_tokens
        )


def _generate(engine: _Engine, call: Call) -> Iterator[Any]:
    from mistralrs import ChatCompletionRequest

    request = ChatCompletionRequest(
        model="default",
        messages=[message | {"content": engine.as_text(message["content"])} for message in transcript(call)],
        grammar=json.dumps(grammar(offers(call))),
        grammar_type="json_schema",
        temperature=0,
        enable_thinking=False,
        stream=True,
    )
    chunks: Iterator[Any] = engine.runner.send_chat_completion_request(request)
    return chunks


def _load_once(source: str, cached_prompts: int) -> _Engine:
    with _loading:
        return _load(source, cached_prompts)


@cache
def _load(source: str, cached_prompts: int) -> _Engine:
    folder = find_weights(source)
    os.environ["RUST_LOG"] = "off"  # mistral.rs logs to stdout, which belongs to the command's result.
    from mistralrs import Runner, Which

    try:
        which: Any = Which.Plain(model_id=str(folder))
        runner = Runner(
            which, in_situ_quant=_quantisation(folder), token_source="none", prefix_cache_n=cached_prompts
        )
        return _Engine(runner, _markers(folder))
    except (ValueError, OSError) as error:
        message = f"mistral.rs cannot load it ({_first_line(error)}). Name a chat model that it supports."
        raise ModelError(message, code="model_unknown") from error


def _quantisation(folder: Path) -> str | None:
    """Q4K is the fastest on a CPU, but a tiny model reads its prompt faster as it is.

    These are mistral.rs 0.9.5's own counts for one prompt of 100 or 230 tokens, on two shared AMD EPYC cores.

    SmolLM2  Format  Load, s  Tokens/s in  Tokens/s out  Peak memory, GB
    1.7B     Q4K     43       47           6.9           7.7
    1.7B     Q8_0    24       3            6.2           5.3
    1.7B     F32     30       21           1.4           9.9
    135M     F32     3        146          15            0.8
    135M     Q8_0    3        19           8.4           0.5
    """
    size = sum(file.stat().st_size for file in folder.glob("*.safetensors"))
    return "Q4K" if size > QUANTISE_ABOVE_BYTES else None


def _markers(folder: Path) -> re.Pattern[str]:
    added = json.loads((folder / "tokenizer.json").read_bytes()).get("added_tokens", [])
    return re.compile("|".join(re.escape(token["content"]) for token in added if token["special"]) or "(?!)")


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200]
