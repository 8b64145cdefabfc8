"""The `baton` command's process."""

import gc
import sys
from typing import NoReturn

# Python's defaults suit neither a start that makes half a million objects and drops none, nor a worker
# whose threads would change places every 5 ms. Together they cost a quarter of the CPU.
YOUNG_OBJECTS = 100_000
SWITCH_SECONDS = 0.02
# More than a command keeps that loads the SDK, DBOS and LangGraph and runs one turn.
START_OBJECTS = 600_000


def main() -> NoReturn:
    gc.set_threshold(START_OBJECTS)
    gc.callbacks.append(_end_start)
    from baton.fronts import cli

    sys.setswitchinterval(SWITCH_SECONDS)
    try:
        cli.main()
    finally:
        # Spares the exit a search of every object for garbage.
        gc.freeze()


def _end_start(phase: str, _: object) -> None:
    """Keep what survives the first collection, which is mostly modules, out of all later ones."""
    if phase == "stop":
        gc.callbacks.remove(_end_start)
        gc.freeze()
        gc.set_threshold(YOUNG_OBJECTS, 3, 3)


if __name__ == "__main__":
    main()
