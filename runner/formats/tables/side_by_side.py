"""Parts tables that stand side by side, with an empty column between them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from runner.formats.tables.cell_kinds import could_be_header
from runner.formats.tables.headers import header_in, sample
from runner.formats.tables.rows import TOP_ROWS, Row
from runner.formats.tables.sheets import Grid

_MAX_TABLES = 10


class Strip(NamedTuple):
    """Some of a sheet's columns. Its rows are empty to the left of them, so each cell keeps its place."""

    columns: range
    rows: list[Row]


def strips_of(rows: list[Row], grid: Grid) -> list[Strip]:
    """The sheet from left to right. It is one strip if its empty columns only space out a single table."""
    width = max((len(row.cells) for row in rows), default=0)
    whole, used = [Strip(range(width), rows)], set[int]()
    for row in rows:
        if len(used) == width:
            return whole
        # A title may be merged across all the tables.
        if len(row.filled()) > 1:
            used.update(at for at, cell in enumerate(row.cells) if cell)
    starts = [at for at in sorted(used) if at - 1 not in used and at + 1 in used]
    if not 1 < len(starts) <= _MAX_TABLES:
        return whole
    parts = [_strip(rows, range(*ends)) for ends in pairwise([0, *starts[1:], width])]
    cuts = [right.columns.start for left, right in pairwise(parts) if _are_apart(left, right, grid)]
    return [_strip(rows, range(*ends)) for ends in pairwise([0, *cuts, width])] if cuts else whole


def _strip(rows: list[Row], columns: range) -> Strip:
    def cut() -> Iterator[Row]:
        has_skipped = False
        for row in rows:
            cells = row.cells[columns.start : columns.stop]
            if is_filled := any(cell and not row.continues(at) for at, cell in enumerate(cells, columns.start)):
                yield row._replace(cells=[""] * columns.start + cells, after_gap=row.after_gap or has_skipped)
            has_skipped = not is_filled

    return Strip(columns, list(cut()))


def _are_apart(left: Strip, right: Strip, grid: Grid) -> bool:
    if not left.rows or not right.rows:
        return False
    for span in grid.filters:
        if span.left in left.columns or span.left in right.columns:
            return span.left in right.columns or span.right in left.columns
    headers, bodies = [], []
    for strip in (left, right):
        last = header_in(strip.rows[:TOP_ROWS], set())[0][-1]
        headers.append(strip.rows[last])
        bodies.append([row for row in strip.rows[last + 1 :] if len(row.filled()) > 1])
        if not bodies[-1] or not could_be_header(headers[-1], sample(strip.rows, last + 1)):
            return False
    names = [next(iter(header.filled().values())) for header in headers]
    if headers[0].number != headers[1].number or names[0] == names[1]:
        return True
    # Both run without a break from the header down, and one ends before the other.
    is_solid = all(body[-1].number - headers[0].number == len(body) for body in bodies)
    return is_solid and len(bodies[0]) != len(bodies[1])
