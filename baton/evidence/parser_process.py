"""The program that `parser_pool` runs: it takes apart one page after another, until its input ends."""

import faulthandler
import pickle
import sys
from contextlib import suppress

from resiliparse.parse.html import HTMLParserException

from baton.errors import PageError
from baton.evidence.parsing import Parts, take_apart

MAX_MEGABYTES = 1000

_DAY = 86_400


def main() -> None:
    if sys.platform == "linux":
        import resource

        # A lower limit may be in force already.
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEGABYTES << 20,) * 2)
    with suppress(EOFError):
        while True:
            url, html, seconds = pickle.load(sys.stdin.buffer)
            # This timer needs no GIL, and ends the process even if its parent has been killed.
            faulthandler.dump_traceback_later(min(seconds, _DAY), exit=True)
            answer = _answer(url, html)
            faulthandler.cancel_dump_traceback_later()
            pickle.dump(answer, sys.stdout.buffer)
            sys.stdout.buffer.flush()


def _answer(url: str, html: str) -> Parts | str:
    """The page's parts, or why there are none."""
    try:
        return take_apart(url, html)
    except PageError as error:
        return str(error)
    except (MemoryError, HTMLParserException):
        # HTML has no syntax errors, so both mean that memory ran out. Ending gives it back.
        raise
    except Exception as error:
        return f"{url} could not be parsed ({type(error).__name__}). Paste its text instead."


if __name__ == "__main__":
    main()
