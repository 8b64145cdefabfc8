"""A comparison of controls in a terminal."""

from collections.abc import Iterator

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from baton.compare import report
from baton.compare.summary import Summary
from baton.text import one_line


def table(summary: Summary) -> RenderableType:
    return Group(*_parts(summary))


def _parts(summary: Summary) -> Iterator[RenderableType]:
    for notice in summary.notices:
        yield Text(notice, "bold yellow")
    yield Text(one_line(report.setting(summary)), "dim")
    for group in summary.groups:
        yield Text(f"\n{report.heading(group)}", "bold underline")
        yield from map(Text, report.findings(group))
        for grid in report.grids(group, summary):
            yield Text()
            yield _grid(grid)
    if summary.groups:
        yield Text(f"\n{report.caution(summary)}", "dim")


def _grid(grid: report.Grid) -> Table:
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    drawn.add_column(grid.title, overflow="fold")
    for column in grid.columns:
        drawn.add_column(column, justify="right", overflow="fold")
    for name, cells in grid.rows.items():
        drawn.add_row(Text(one_line(name)), *map(_cell, cells))
    return drawn


def _cell(cell: report.Cell) -> Text:
    note = f"\n{cell.note}" if cell.note else ""
    return Text.assemble((cell.text, "bold" if cell.decisive else ""), (note, "" if cell.decisive else "dim"))
