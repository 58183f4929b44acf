"""The header of a pivot table as pandas saves it.

Each level of the columns has a row, with the level's name to its left. The names of the first columns follow on a row
of their own:

            Year  2025  2026
    Region  Item
"""

from collections.abc import Sequence
from itertools import pairwise

from runner.formats.tables.cell_kinds import kind_of
from runner.formats.tables.column_names import is_common_name
from runner.formats.tables.rows import Row, span_of

_MAX_LEVELS = 4


def pivot_header(rows: Sequence[Row], start: int) -> range | None:
    """The indexes of the header's rows, if such a one starts here."""
    for last in range(start + 2, min(start + _MAX_LEVELS + 1, len(rows) - 1)):
        if is_pivot_header(rows[start : last + 1]):
            names, body = rows[last].filled().keys(), rows[last + 1 :]
            # One of several subheadings looks the same.
            is_only = len(names) > 1 or not any(row.filled().keys() == names for row in body[:-1])
            has_figures = any(kind_of(cell) != "text" for cell in body[0].cells[max(names) + 1 :])
            if is_only and has_figures and not body[0].after_gap and names <= body[0].filled().keys():
                return range(start, last + 1)
    return None


def is_pivot_header(rows: Sequence[Row]) -> bool:
    *levels, names = rows
    if len(levels) < 2 or any(row.after_gap for row in rows[1:]) or any(map(span_of, names.cells)):
        return False
    cells = names.filled()
    edge, width = max(cells), max(levels[-1].filled()) + 1
    if width <= edge + 1 or len(cells) <= edge - min(cells) or any(kind_of(cell) != "text" for cell in cells.values()):
        return False
    for row in levels:
        corner = list(filter(None, row.cells[: edge + 1]))
        if len(corner) > 1 or span_of(row.at(edge)) or not row.at(edge + 1) or kind_of("".join(corner)) != "text":
            return False
    if not (named := _named_levels(levels, edge)):
        return True
    # With a name only in the top corner, it is an ordinary header of two rows, above a subheading.
    is_grouped = any(left == right != "" for left, right in pairwise(levels[0].cells[edge + 1 :]))
    return is_grouped and named[-1] is levels[-1]


def _named_levels(levels: Sequence[Row], edge: int) -> list[Row]:
    return [row for row in levels if any(row.cells[: edge + 1])]


def without_level_names(rows: Sequence[Row]) -> list[Row]:
    """A level's name does not name the column that it stands in. It is kept for bare numbers: "Store 4"."""
    *levels, names = rows
    edge = max(names.filled())
    # What may be a subheading joins the name above it instead of taking its place.
    if len(names.filled()) == len(_named_levels(levels, edge)) == 1 and not is_common_name(names.at(edge)):
        return list(rows)

    def moved(row: Row) -> Row:
        name = "".join(row.cells[: edge + 1])
        cells = [f"{name} {cell}" if name and kind_of(cell) == "value" else cell for cell in row.cells[edge + 1 :]]
        return row._replace(cells=[""] * (edge + 1) + cells)

    return [*map(moved, levels), names]
