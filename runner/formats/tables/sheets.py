"""A sheet of any kind of file, and its rows with merged cells, links and filters worked in."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, NamedTuple

from runner.core.patterns import lazy_pattern
from runner.core.text import listing
from runner.formats.tables.rows import Cell, Row, Span, span_of
from runner.formats.wording import some

MAX_COLUMNS = 16_384
# A few bytes can merge or link any range.
_MAX_MERGED_COLUMNS, _MAX_LINKED_CELLS = 256, 500_000
# A link to a file, or to a place in the workbook, is of no use to whoever reads the answer.
_PUBLIC_LINK = lazy_pattern(r"https?://|mailto:|tel:|ftps?://", re.IGNORECASE)


@dataclass(eq=False, repr=False)
class Grid:
    """What a reader finds in a sheet."""

    # Reads them anew at each call, in order. Empty ones may be left out.
    rows: Callable[[], Iterable[Row]] = list
    merged: list[Span] = field(default_factory=list)
    links: list[tuple[Span, str]] = field(default_factory=list)
    hidden_columns: set[int] = field(default_factory=set)
    # Ranges with the buttons of a filter, and whether it is known to be hiding rows.
    filters: dict[Span, bool] = field(default_factory=dict)
    # Cells whose formula has no saved value, as in a file that a program wrote. Known once the rows have been read.
    unsaved: dict[str, None] = field(default_factory=dict)
    # What floats over the cells: the text of each box, and a function that gives the bytes of each picture.
    drawings: Callable[[], Iterable[str | Callable[[], bytes]]] = list
    # What it has beside its cells that is never read: "comments", "charts", "conditional formats".
    unread: set[str] = field(default_factory=set)
    # Whether the file has text boxes or pictures that its reader cannot give.
    has_unread_drawings: bool = False
    # Says what was guessed at or may be shown otherwise, if anything.
    warning: str = ""
    # In a CSV file, a row that is longer than the header has a separator within a value.
    is_delimited: bool = False

    def why_hidden(self, row: Row) -> Literal["", "filter", "by hand", "unclear"]:
        """A file marks every hidden row alike, whether a filter, a folded group or a person has hidden it."""
        if not row.is_hidden:
            return ""
        in_use = [state for span, state in self.filters.items() if span.top < row.number <= span.bottom]
        return "filter" if any(in_use) else "unclear" if in_use or row.is_grouped else "by hand"


class Sheet(NamedTuple):
    # Empty for a CSV file.
    title: str
    is_hidden: bool
    read: Callable[[], Grid]


def rows_of(grid: Grid) -> Iterator[Row]:
    """The rows that hold anything. A merged cell is in each place that it covers."""
    if grid.is_delimited:
        yield from grid.rows()
        return
    links, tops = _links_by_row(grid.links), {span.top for span in grid.filters}
    waiting, last = sorted(grid.merged, reverse=True), 0
    tall: list[tuple[Span, Cell]] = []
    for row in grid.rows():
        cells = list(row.cells)
        for column, address in links.get(row.number, ()):
            if row.at(column):
                cells[column] = linked(cells[column], address)
        tall = [(span, cell) for span, cell in tall if span.bottom >= row.number]
        # The empty rows that a tall cell covers are no gap.
        after_gap = 0 < last < row.number - 1 and not tall
        for span, cell in tall:
            _cover(cells, span, cell)
        while waiting and waiting[-1].top <= row.number:
            span = waiting.pop()
            if span.top == row.number and row.at(span.left) and not span_of(cells[span.left]):
                (cell := _copy(cells[span.left])).span = span
                _cover(cells, span, cell)
                tall.append((span, cell))
        if any(row.cells):
            yield row._replace(cells=cells, after_gap=after_gap, starts_table=row.number in tops)
            last = max(row.number, min((span.bottom for span, _ in tall), default=0))


def linked(cell: str, address: str) -> str:
    if not cell or not _PUBLIC_LINK.match(address):
        return cell
    (cell := _copy(cell)).link = address
    return cell


def _copy(cell: str) -> Cell:
    if not isinstance(cell, Cell):
        return Cell(cell, cell)
    copy = Cell(cell, cell.value, cell.number_format)
    copy.link, copy.own_format = cell.link, cell.own_format
    return copy


def _cover(cells: list[str], span: Span, cell: Cell) -> None:
    width = max(1, min(span.right + 1 - span.left, _MAX_MERGED_COLUMNS))
    cells += [""] * (span.left - len(cells))
    cells[span.left : span.left + width] = [cell] * width


def _links_by_row(links: list[tuple[Span, str]]) -> dict[int, list[tuple[int, str]]]:
    places = (
        (number, column, address)
        for span, address in links
        if span.left <= span.right
        for number in range(span.top, span.bottom + 1)
        for column in range(span.left, span.right + 1)
    )
    by_row: dict[int, list[tuple[int, str]]] = {}
    for number, column, address in islice(places, _MAX_LINKED_CELLS):
        by_row.setdefault(number, []).append((column, address))
    return by_row


def unread_parts(name: str, kinds: set[str]) -> str:
    if not kinds:
        return ""
    return f"{name} has {listing(sorted(kinds))}, which are not read. If they say something, write it in cells too."


def conditional_numbers(name: str, title: str) -> str:
    return (
        f"{name} has conditional formatting that sets how numbers look on the sheet '{title}'. They are read without"
        " it, so a currency or a unit may differ. Set it under Format Cells instead."
    )


def unsaved_formulas(name: str, cells: list[str]) -> str:
    if not cells:
        return ""
    return (
        f"{name} has formulas with no saved value, which are read as empty: {some(cells)}."
        " Open it in Excel and save it again."
    )
