"""The file to which each finished run is added, so that an interrupted comparison can go on."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from pydantic import ValidationError

from baton.compare.outcomes import Trial
from baton.compare.tasks import Task
from baton.settings import Settings

_BEARS_ON_A_RUN = {"model", "models", "openai_model", "openai_base_url", "openai_api"}
_BEARS_ON_A_RUN |= {"openai_body", "providers", "bodies", "prices", "limits", "pages"}


class Journal:
    """Its name is a hash of all that bears on a run, so runs under other conditions never mix with it.

    It holds no grades, so what a task expects may change without a run being lost.
    """

    def __init__(self, folder: Path, settings: Settings, tasks: list[Task], *conditions: object) -> None:
        parts = [
            settings.model_dump(mode="json", include=_BEARS_ON_A_RUN),
            [task.model_dump(mode="json", exclude={"expect", "kind"}) for task in tasks],
            [prompt.read_text("utf-8") for prompt in sorted(Path(__file__).parents[1].glob("agents/*.md"))],
            version("baton-desk"),
            conditions,
            *settings.prompts.items(),
            *((name, one.model_dump(exclude={"tools"})) for name, one in settings.specialists.items()),
        ]
        digest = hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
        self.file = folder / f"runs-{digest[:12]}.jsonl"

    def trials(self) -> Iterator[Trial]:
        for line in self.file.read_bytes().splitlines() if self.file.exists() else []:
            # A process that was killed may have left half a line. That run is done again.
            with suppress(ValidationError):
                yield Trial.model_validate_json(line)

    def add(self, trial: Trial) -> None:
        with self.file.open("a", encoding="utf-8") as stream:
            stream.write(f"\n{trial.model_dump_json()}")

    def clear(self) -> None:
        self.file.unlink(missing_ok=True)
