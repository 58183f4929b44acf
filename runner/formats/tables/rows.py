"""What a row and a cell are, whichever kind of file they come from."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from runner.core.errors import InputError
from runner.core.text import squash

MAX_CELLS = 5_000_000
TOP_ROWS = 50


class TableError(InputError):
    """The message is a whole sentence or two, and names the file."""


class Span(NamedTuple):
    """A range of cells, ends included. Rows count from 1 and columns from 0."""

    top: int
    left: int
    bottom: int
    right: int


class NumberFormat(NamedTuple):
    code: str = "General"
    # Whether dates count from 1904, as in workbooks begun on old Macs.
    is_1904: bool = False


GENERAL = NumberFormat()


class Cell(str):
    """What a cell shows, with what is behind it. A cell that is only its text is a plain str."""

    __slots__ = ("link", "number_format", "own_format", "span", "value")
    # As stored: a number, which a date is too, or text without marks.
    value: float | str
    number_format: NumberFormat
    # The code of the format that it has in its file, where `number_format` tells only its type.
    own_format: str
    link: str
    # A merged cell is the same object in each place that it covers.
    span: Span | None

    def __new__(cls, shown: str, value: float | str, number_format: NumberFormat = GENERAL) -> Self:
        cell = super().__new__(cls, shown.strip())
        cell.value, cell.number_format, cell.link, cell.span = value, number_format, "", None
        cell.own_format = ""
        return cell


class Row(NamedTuple):
    # As the file numbers it.
    number: int
    cells: list[str]
    is_bold: bool = False
    is_hidden: bool = False
    # Whether there is an empty row above it.
    after_gap: bool = False
    # Whether it has the buttons of a filter, or heads a range that is formatted as a table.
    starts_table: bool = False
    # Whether it is in a group that can be folded away.
    is_grouped: bool = False
    # Whether its first cell is bold, and not all the others are.
    has_bold_label: bool = False

    def at(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def own(self, column: int) -> str:
        """The cell, unless it is part of a merged one that starts elsewhere."""
        span = span_of(cell := self.at(column))
        return cell if span is None or (span.top, span.left) == (self.number, column) else ""

    def continues(self, column: int) -> bool:
        """Whether the cell is one with that to its left."""
        span = span_of(self.at(column))
        return span is not None and span.left < column

    def filled(self) -> dict[int, str]:
        """The cells that show something, by column. A merged one comes once."""
        return {at: cell for at, cell in enumerate(self.cells) if cell and not self.continues(at)}


def styled_row(number: int, cells: list[str], bold: list[bool], is_hidden: bool, is_grouped: bool) -> Row:
    """`bold` has an entry for each cell that is filled."""
    is_bold = all(bold)
    return Row(number, cells, is_bold, is_hidden, False, False, is_grouped, not is_bold and bold[0])


def span_of(cell: str) -> Span | None:
    return cell.span if isinstance(cell, Cell) else None


def link_of(cell: str) -> str:
    return cell.link if isinstance(cell, Cell) else ""


def too_many_cells(name: str) -> TableError:
    return TableError(f"{name} has more than the limit of {MAX_CELLS:,} cells.")


def limited(name: str, rows: Iterable[Row], max_cells: float = MAX_CELLS) -> Iterator[Row]:
    cells = 0
    for row in rows:
        if (cells := cells + max(len(row.cells), 1)) > max_cells:
            raise too_many_cells(name)
        yield row


def names_all(row: Row, wanted: set[str]) -> bool:
    return bool(wanted) and wanted <= {squash(row.own(at)) for at in range(len(row.cells))}


def column_letters(column: int) -> str:
    rest, last = divmod(column, 26)
    return (column_letters(rest - 1) if rest else "") + chr(ord("A") + last)
