"""The names of a table's columns, from the rows of its header."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from runner.core.text import squash
from runner.formats.tables.column_names import Verdict
from runner.formats.tables.rows import Cell, Row, span_of


class Column(NamedTuple):
    # Unlike that of any other column: "Price / Adult", "Phone (2)" or "Column 3".
    name: str
    # What the header says, from its top row down. Empty if it says nothing.
    parts: tuple[str, ...] = ()
    # What else it answers to: each heading that starts in this column, or else its number.
    aliases: tuple[str, ...] = ()
    # Whether it is only the further reach of a merged heading to its left.
    is_extension: bool = False
    is_hidden: bool = False

    @property
    def heading(self) -> str:
        return " / ".join(self.parts)

    @property
    def is_named(self) -> bool:
        return bool(self.parts) and not self.is_extension


class Header:
    def __init__(
        self, rows: Sequence[Row], main: Row, hidden: Collection[int] = (), verdict: Verdict = "names"
    ) -> None:
        """`verdict` says whether the rows name the columns, or are only the first of a table that has no header."""
        self.rows, self.main, self.verdict, self._hidden = rows, main, verdict, hidden
        self.columns: list[Column] = []
        texts = [_headings(row, rows[at + 1 :], rows[:at]) for at, row in enumerate(rows)]
        for at in range(max(len(row.cells) for row in rows)):
            parts = tuple(dict.fromkeys(filter(None, (row.get(at) for row in texts))))
            aliases = (*(_tidy(row.own(at)) for row in rows), "" if main.own(at) else f"Column {at + 1}")
            is_extension = bool(parts) and all(row.continues(at) or not row.at(at) for row in rows)
            name = " / ".join(parts) or f"Column {at + 1}"
            self.columns.append(Column(name, parts, tuple(filter(None, aliases)), is_extension, at in hidden))
        self._number_repeats()
        self.width = sum(column.is_named for column in self.columns)

    def _number_repeats(self) -> None:
        taken, times = {column.name for column in self.columns}, Counter[str]()
        for at, column in sorted(enumerate(self.columns), key=lambda item: item[1].is_hidden):
            times[column.name] += 1
            if times[column.name] > 1:
                while (name := f"{column.name} ({times[column.name]})") in taken:
                    times[column.name] += 1
                self.columns[at] = column._replace(name=name)

    def column(self, at: int) -> Column:
        if at < len(self.columns):
            return self.columns[at]
        return Column(f"Column {at + 1}", is_hidden=at in self._hidden)

    def has(self, wanted: set[str]) -> bool:
        return wanted <= {squash(name) for column in self.columns for name in (column.name, *column.aliases)}

    def values(self, row: Row) -> list[str]:
        """The row's cells. A merged one counts under each heading that it reaches, and a note only once."""
        cells = list(row.cells)
        if Cell in map(type, cells) and any(map(span_of, cells)):
            is_note = len(row.filled()) == 1
            for at in range(len(row.cells)):
                if row.continues(at) and (is_note or not self.column(at).is_named):
                    cells[at] = ""
        return cells


def columns_called(columns: Sequence[Column], name: str) -> list[int]:
    """The indexes of the columns of this name. Case, spaces and punctuation count only to tell two apart."""
    squashed = squash(name)
    for fits in (
        lambda column: column.is_named and column.heading == name,
        lambda column: column.is_named and squash(column.heading) == squashed != "",
        lambda column: not column.is_extension and squash(column.name) == squashed != "",
        lambda column: squashed in map(squash, column.aliases) and squashed,
        lambda column: column.name == name,
    ):
        if found := [at for at, column in enumerate(columns) if fits(column)]:
            return [at for at in found if not columns[at].is_hidden] or found
    return []


def _tidy(cell: str) -> str:
    return " ".join(cell.split())


def _headings(row: Row, lower: Sequence[Row], upper: Sequence[Row]) -> dict[int, str]:
    """By column. Without merged cells, a heading reaches over the names under the empty cells to its right."""
    headings = {at: _tidy(cell) for at, cell in enumerate(row.cells) if cell and not (upper and cell == "-")}
    if lower and not any(map(span_of, row.cells)):
        for at in range(1, len(lower[0].cells)):
            if at - 1 in headings and lower[0].at(at) and lower[0].at(at - 1) and not any(one.own(at) for one in upper):
                headings.setdefault(at, headings[at - 1])
    return headings
