"""A model compares the notes and the answers of each pair of runs: blind, and in both orders."""

import asyncio
import hashlib
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import Literal, get_args

from agents import FunctionTool, Model
from pydantic import BaseModel, ValidationError

from baton.agents.sdk import schema_of
from baton.compare.results import Judgement, Judging, Results, Run, Subject, grouped, paired_runs
from baton.desk import example
from baton.errors import InvalidInput, ModelError
from baton.models.calls import Call, ask
from baton.models.choice import LOCAL, open_model
from baton.records import EXTRACTIVE, Record, Usage
from baton.settings import Settings

PROMPT = Path(__file__).with_name("judge.md").read_text("utf-8")
# These failures are of one request. Any other would meet every later request too.
_OF_ONE_REQUEST = (
    "model_context",
    "model_refusal",
    "model_cut_off",
    "model_empty",
    "model_length",
    "model_unable",
)
_REF = re.compile(r"\b([a-z0-9]{4,12})@\d+\b(?![.\w-]*\.[a-z])")
_TELLTALES = (
    (re.compile(r" \(batch \w+\)"), ""),
    (re.compile(r"(?<!\S)\S+\.eml\b"), "a file"),
    (re.compile(r"\b(?:handoff|graph|single) (?:agent|control)\b", re.IGNORECASE), "desk"),
)

Side = Literal["A", "B", "tie"]


class Verdict(BaseModel):
    reason: str
    notes: Side
    answers: Side


class Reading(Record):
    """One request to the judge. `key` is a hash of all that it was shown, and of its name."""

    key: str
    verdict: Verdict | None
    usage: Usage


def require_judge(settings: Settings, name: str) -> None:
    if name == EXTRACTIVE or not name.strip():
        raise InvalidInput("--judge needs a language model, such as openai:gpt-5.")
    if not name.startswith(LOCAL):
        settings.endpoint(name)


class Judge:
    def __init__(
        self, settings: Settings, name: str, results: Results, folder: Path, *, fresh: bool = False
    ) -> None:
        """Takes up the verdicts that `folder` holds of the same texts by the same judge, unless `fresh`."""
        self._settings, self._name = settings, name
        cells = grouped(paired_runs(results), lambda run: (run.task, run.repeat)).values()
        self._pairs = [pair for runs in cells for pair in combinations(runs, 2)]
        briefs = (_brief(*order) for pair in self._pairs if _differ(*pair) for order in (pair, pair[::-1]))
        # By their hashes, so that the two orders of a pair do not come one after the other.
        self._briefs = dict(sorted((self._key(brief), brief) for brief in briefs))
        self._file = folder / f"verdicts-{self._key('')[:12]}.jsonl"
        if fresh:
            self._file.unlink(missing_ok=True)
        self._readings = [one for one in self._stored() if one.key in self._briefs]

    @property
    def planned(self) -> int:
        return len(self._briefs)

    @property
    def left(self) -> int:
        return self.planned - len(self._verdicts())

    def run(self, at_once: int = 1, on_reading: Callable[[], None] = lambda: None) -> None:
        """Ask for every verdict that is missing. Raises `ModelError` if the judge cannot be used."""
        if self.left:
            asyncio.run(self._run(at_once, on_reading))

    def judging(self) -> Judging:
        verdicts, judgements, unjudged = self._verdicts(), [], 0
        for pair in self._pairs:
            found = [verdicts.get(self._key(_brief(*order))) for order in (pair, pair[::-1])]
            if _differ(*pair) and not all(found):
                unjudged += 1
                continue
            judgements += [_judgement(*pair, one, list(filter(None, found))) for one in _subjects(*pair)]
        usages = [reading.usage for reading in self._readings]
        costs = [usage.cost_usd for usage in usages if usage.cost_usd is not None]
        usage = Usage(
            calls=sum(usage.calls for usage in usages),
            input_tokens=sum(usage.input_tokens for usage in usages),
            output_tokens=sum(usage.output_tokens for usage in usages),
            cost_usd=sum(costs) if len(costs) == len(usages) else None,
        )
        return Judging(model=self._name, judgements=judgements, unjudged=unjudged, usage=usage)

    async def _run(self, at_once: int, on_reading: Callable[[], None]) -> None:
        model, known = open_model(self._name, self._settings), self._verdicts()
        waiting = (key for key in self._briefs if key not in known)

        async def work() -> None:
            for key in waiting:
                await self._read(model, key)
                on_reading()

        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(at_once):
                    group.create_task(work())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        finally:
            await model.close()

    async def _read(self, model: Model, key: str) -> None:
        call = Call(PROMPT, [{"role": "user", "content": self._briefs[key]}], [_TOOL], [])
        answer = await ask(model, self._name, call, self._settings.limits)
        verdict, tokens = None, (answer.input_tokens, answer.output_tokens, answer.cached_tokens)
        with suppress(StopIteration, ValidationError):
            sent = next(item["arguments"] for item in answer.output if item.get("name") == _TOOL.name)
            verdict = Verdict.model_validate_json(sent)
        cost = None if answer.unreported else self._settings.cost(self._name, *tokens)
        usage = Usage(calls=answer.attempts, input_tokens=tokens[0], output_tokens=tokens[1], cost_usd=cost)
        self._readings.append(reading := Reading(key=key, verdict=verdict, usage=usage))
        with self._file.open("a", encoding="utf-8") as stream:
            stream.write(f"\n{reading.model_dump_json()}")
        if (failure := answer.failure) and failure.code not in _OF_ONE_REQUEST:
            raise ModelError(f"The judge stopped. {failure.message}", code=failure.code)

    def _stored(self) -> Iterator[Reading]:
        for line in self._file.read_bytes().splitlines() if self._file.exists() else []:
            with suppress(ValidationError):
                yield Reading.model_validate_json(line)

    def _verdicts(self) -> dict[str, Verdict]:
        return {one.key: one.verdict for one in self._readings if one.verdict}

    def _key(self, brief: str) -> str:
        return hashlib.sha256(json.dumps([self._name, PROMPT, brief]).encode()).hexdigest()


async def _never_run(*_: object) -> None:
    raise TypeError("The judge's call is read, and not run.")


_TOOL = FunctionTool("verdict", "Say which desk did better.", schema_of(Verdict), _never_run)


def _brief(a: Run, b: Run) -> str:
    """JSON, so that no text can pass for the end of its own side, or for part of the other."""
    document = {
        "sender": example.SENDER,
        "messages": [message.replace("{ref}", "DRAFT") for message in a.messages],
        "evidence": sorted({*a.evidence, *b.evidence}),
        "A": _shown(a),
        "B": _shown(b),
    }
    return json.dumps(document, ensure_ascii=False, indent=1)


def _shown(run: Run) -> dict[Subject, list[str]]:
    """What the operator saw, without ids, and without errors that name an agent or a control's limit."""
    ids = dict.fromkeys(_REF.findall("\n".join(run.replies)))
    errors = [why.partition(": ")[2] for why in run.problems if re.match(r"Turn \d+ failed", why)]

    def blind(text: str) -> str:
        for error in filter(None, errors):
            text = text.replace(error, "The desk broke down.")
        for number, draft in enumerate(ids, 1):
            text = re.sub(rf"\b{draft}(?:@\d+)?\b", f"DRAFT-{number}", text)
        for telltale, instead in _TELLTALES:
            text = telltale.sub(instead, text)
        return text

    # Sorted, as drafts that are written side by side end in any order.
    return {"answers": list(map(blind, run.replies)), "notes": sorted(map(blind, run.drafts))}


def _subjects(first: Run, second: Run) -> list[Subject]:
    """Code writes every answer to a structured request."""
    present = (first.drafts or second.drafts, first.request == "free_text")
    return [subject for subject, there in zip(get_args(Subject), present, strict=True) if there]


def _differ(first: Run, second: Run) -> list[Subject]:
    ours, theirs = _shown(first), _shown(second)
    return [subject for subject in _subjects(first, second) if ours[subject] != theirs[subject]]


def _judgement(first: Run, second: Run, subject: Subject, verdicts: list[Verdict]) -> Judgement:
    """`verdicts` are with `first` as A, then as B. Texts that are the same tie, whatever the judge says."""
    tie = Judgement(
        task=first.task,
        repeat=first.repeat,
        subject=subject,
        first=first.control,
        second=second.control,
        winner=None,
    )
    if subject not in _differ(first, second):
        return tie
    one, other = (
        {"A": a.control, "B": b.control}.get(getattr(verdict, subject))
        for verdict, (a, b) in zip(verdicts, ((first, second), (second, first)), strict=True)
    )
    reasons = [verdict.reason for verdict in verdicts]
    return tie.model_copy(
        update={"winner": one if one == other else None, "flipped": one != other, "reasons": reasons}
    )
