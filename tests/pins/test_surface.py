"""Commands, routes and the Python API change only on purpose, and never lose what was released."""

import pytest

from tests.support import snapshots, surface

SURFACES = {"commands": surface.commands, "http": surface.http, "python": surface.python}


@pytest.mark.parametrize("name", SURFACES)
def test_the_public_surface_is_as_pinned(name):
    snapshots.check(f"{name}.txt", surface.as_text(SURFACES[name]()))


def test_all_that_the_first_release_offered_is_still_offered():
    """released.txt was made from that release, and is never made again."""
    released = surface.from_text((snapshots.FOLDER / "released.txt").read_text("utf-8"))
    lost = list(losses(released, surface.commands() | surface.http() | surface.python()))
    assert not lost, "\n".join(lost)


@pytest.mark.parametrize(
    ("now", "loss"),
    [
        ("g ()", "f is gone"),
        ("f (_a: str; _b: int = 1)", "f lost --c"),
        ("f (_b: int = 1; _a: str; --c/-c: text = None)", "f takes its arguments in another order"),
        ("f (_a: str; _b: int; --c/-c: text = None)", "f now needs _b"),
        ("f (_a: str; _b: int = 1; --c/-c: text = None; d: int)", "f now needs d"),
    ],
)
def test_a_change_that_would_break_a_caller_is_noticed(now, loss):
    released = surface.from_text("f (_a: str; _b: int = 1; --c/-c: text = None)")
    assert loss in losses(released, surface.from_text(now))


def losses(released, current):
    for thing, parts in released.items():
        if thing not in current:
            yield f"{thing} is gone"
            continue
        before, now = _optional(parts), _optional(current[thing])
        yield from (f"{thing} lost {name}" for name in before if name not in now)
        positional = [name for name in before if name.startswith("_")]
        if [name for name in now if name.startswith("_")][: len(positional)] != positional:
            yield f"{thing} takes its arguments in another order"
        if thing != "baton":
            needed = (name for name, optional in now.items() if not optional)
            yield from (f"{thing} now needs {name}" for name in needed if before.get(name, True))


def _optional(parts):
    """Whether each name may be left out. A flag can have several names."""
    return {name: " = " in part for part in parts for name in part.partition(":")[0].split("/")}
