"""Finished comparisons, read back from their folders and put together as one."""

from pathlib import Path
from typing import get_args

from pydantic import ValidationError

from baton.compare.results import Results, paired_runs
from baton.errors import InvalidInput
from baton.records import Control
from baton.text import read_utf8

MAX_BYTES = 1_000_000_000


def merged(folders: list[Path]) -> Results:
    """Each folder brings other controls. Only the runs that all of them finished are kept."""
    parts = list(map(_read, folders))
    controls = [control for part in parts for control in part.controls]
    if twice := next((control for control in controls if controls.count(control) > 1), None):
        raise InvalidInput(f"More than one of these folders holds {twice}. Give each control once.")
    asked: dict[str, list[str]] = {}
    for folder, part in zip(folders, parts, strict=True):
        differing = [
            *(name for name in ("model", "fault_rate", "seed") if vars(part)[name] != vars(parts[0])[name]),
            *(
                f"task {run.task}"
                for run in part.runs
                if asked.setdefault(run.task, run.messages) != run.messages
            ),
        ]
        if differing:
            raise InvalidInput(f"{folder} differs from the folders before it in its {differing[0]}.")
    whole = parts[0].model_copy(
        update={
            "controls": [control for control in get_args(Control) if control in controls],
            "repeats": min(part.repeats for part in parts),
            "planned": min(part.planned // len(part.controls) for part in parts) * len(controls),
            "runs": [run for part in parts for run in part.runs],
            "started_at": min(part.started_at for part in parts),
            "timed": parts[0].timed and len(parts) == 1,
            "judging": parts[0].judging if len(parts) == 1 else None,
        }
    )
    return whole.model_copy(update={"runs": paired_runs(whole)})


def _read(folder: Path) -> Results:
    if not (file := folder / "results.json").is_file():
        raise InvalidInput(f"{folder} holds no results.json. Name the --out folder of a comparison.")
    try:
        results = Results.model_validate_json(read_utf8(file, MAX_BYTES))
    except ValidationError as error:
        raise InvalidInput(f"{file} is not the results of a comparison.") from error
    if not (results.controls and results.runs):
        raise InvalidInput(f"{file} holds no runs.")
    return results
