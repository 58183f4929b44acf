"""Read a CSV or Excel file as people save it. Every cell comes back as text."""

import io
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from itertools import chain, islice, zip_longest
from pathlib import Path

from runner.core.records import record
from runner.core.text import squash
from runner.formats.tables.delimited import csv_rows, csv_stream
from runner.formats.tables.rows import MAX_CELLS, TOP_ROWS, Row, TableError, filled, names_all
from runner.formats.tables.workbooks import (
    cells_of,
    chosen_sheet,
    excel_rows,
    fill_down,
    open_workbook,
    unread_parts,
    unsaved_formulas,
)

__all__ = ["MAX_BYTES", "Sheet", "Table", "TableError", "each_row", "read_sheets", "read_table"]

MAX_BYTES = 20 * 1024 * 1024


@record
class Table:
    columns: list[str]
    rows: list[list[str]]
    # Says which cells could not be read, if any.
    warning: str = ""

    def columns_called(self, name: str) -> list[int]:
        """The indexes of the columns of this name. Case, spaces and punctuation count only to tell two apart."""
        exact = [index for index, column in enumerate(self.columns) if column == name]
        return exact or [index for index, column in enumerate(self.columns) if squash(column) == squash(name) != ""]


def read_table(path: Path, sheet: str | None = None, expected: Collection[str] = ()) -> Table:
    """A whole table. `expected` names columns that help to tell the header from a title. Raises TableError."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise TableError(f"{path.name} cannot be opened: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise TableError(f"{path.name} is larger than the limit of {MAX_BYTES // 2**20} MB.")
    wanted, warning = {squash(name) for name in expected}, ""
    if _is_workbook(path.name, data):
        rows, warning = excel_rows(path.name, data, sheet, wanted)
    elif sheet is not None:
        raise TableError(f"{path.name} is not an Excel file, so it has no sheets. Remove 'sheet'.")
    else:
        rows = csv_rows(path.name, data, wanted)
    if not rows:
        raise TableError(warning or f"{path.name} is empty. Its first row should name the columns.")
    return _table(path.name, rows[_header_at(rows, wanted) :], warning)


def each_row(
    path: Path, sheet: str | None, expected: Collection[str], warn: Callable[[str], None]
) -> Iterator[dict[str, str]]:
    """Streams the rows of a table of any length, by the names of its columns. Raises TableError and OSError."""
    name, wanted = path.name, {squash(column) for column in expected}
    with path.open("rb") as file, ExitStack() as stack:
        if is_workbook := _is_workbook(name, file.read(4)):
            chosen = chosen_sheet(name, stack.enter_context(open_workbook(name, file)).worksheets, sheet, wanted)
            if doubt := unsaved_formulas(name, unread_parts(chosen).formulas):
                warn(doubt)
            rows = filled(name, cells_of(chosen), math.inf)
        elif sheet is not None:
            raise TableError(f"{name} is not an Excel file, so it has no sheets.")
        else:
            rows = csv_stream(name, file, wanted, warn)
        if not (top := list(islice(rows, TOP_ROWS))):
            raise TableError(f"{name} is empty. Its first row should name the columns.")
        first, *body = top[_header_at(top, wanted) :]
        header = [" ".join(cell.split()) for cell in first[1]]
        _table(name, [first], "")
        for number, row in chain(body, rows):
            if not is_workbook:
                _refuse_overflow(name, first, (number, row))
            cells = enumerate(zip_longest(header, row, fillvalue=""), 1)
            if row != first[1]:
                yield {column or f"Column {at}": cell for at, (column, cell) in cells if column or cell}


@record
class Sheet:
    title: str
    # The rows that hold anything, titles included, and which of them names the columns.
    rows: list[Row]
    header: int


def read_sheets(name: str, data: bytes) -> tuple[list[Sheet], str]:
    """Every sheet that holds anything, however untidy, and a warning of cells that could not be read.

    A CSV file is one sheet with no title. Raises TableError.
    """
    unsaved: list[str] = []
    if _is_workbook(name, data):
        found, cells = [], 0
        with open_workbook(name, io.BytesIO(data)) as book:
            for sheet in book.worksheets:
                found.append((sheet.title, rows := list(filled(name, cells_of(sheet)))))
                formulas, merged = unread_parts(sheet)
                unsaved += [f"{sheet.title}!{cell}" if len(book.worksheets) > 1 else cell for cell in formulas]
                fill_down(rows, merged)
                if (cells := cells + sum(len(row) for _, row in rows)) > MAX_CELLS:
                    raise TableError(f"{name} has more than the limit of {MAX_CELLS:,} cells.")
    else:
        found = [("", csv_rows(name, data, set()))]
    sheets = [Sheet(title, rows, _header_at(rows, set())) for title, rows in found if rows]
    return sheets, unsaved_formulas(name, unsaved)


def _is_workbook(name: str, data: bytes) -> bool:
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise TableError(f"{name} is an old Excel file (.xls) or has a password. Save it as .xlsx without one.")
    return data.startswith(b"PK\x03\x04")


def _header_at(rows: list[Row], wanted: set[str]) -> int:
    """The index of the header row. A title above it fills fewer cells than the rows of the table do."""
    widths = [sum(map(bool, row)) for _, row in rows[:TOP_ROWS]]
    usual = max(Counter(widths).items(), key=lambda item: item[0] * item[1])[0]
    wide = [index for index, width in enumerate(widths) if 2 * width > usual]
    named = [index for index in range(len(widths)) if names_all(rows[index][1], wanted)]
    return next(iter([index for index in named if index in wide] or named or wide))


def _refuse_overflow(name: str, header: Row, row: Row) -> None:
    if any(row[1][len(header[1]) :]):
        raise TableError(
            f"Line {row[0]} of {name} has more values than the header on line {header[0]} has names."
            ' Put "double quotes" round a value that holds the separator.'
        )


def _table(name: str, rows: list[Row], warning: str) -> Table:
    header = [" ".join(cell.split()) for cell in rows[0][1]]
    for numbered in rows:
        _refuse_overflow(name, rows[0], numbered)
    body = [row + [""] * (len(header) - len(row)) for _, row in rows[1:] if row != rows[0][1]]
    kept = [index for index, column in enumerate(header) if column or any(row[index] for row in body)]
    columns = [header[index] or f"Column {index + 1}" for index in kept]
    if twice := [column for column, times in Counter(columns).items() if times > 1]:
        raise TableError(f"{name} has two columns called '{twice[0]}', in row {rows[0][0]}. Rename one.")
    return Table(columns, [[row[index] for index in kept] for row in body], warning)
