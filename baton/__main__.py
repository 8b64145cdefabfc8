"""The `baton` command's process."""

import gc
import sys
from typing import NoReturn

# Python's defaults suit neither a start that makes half a million objects and drops none, nor a worker
# whose threads would change places every 5 ms. Together they cost a quarter of the CPU.
YOUNG_OBJECTS = 100_000
SWITCH_SECONDS = 0.02


def main() -> NoReturn:
    gc.disable()
    from baton.fronts import cli

    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS, 3, 3)
    gc.enable()
    sys.setswitchinterval(SWITCH_SECONDS)
    try:
        cli.main()
    finally:
        # Spares the exit a search of every object for garbage.
        gc.freeze()


if __name__ == "__main__":
    main()
