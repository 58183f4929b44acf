"""Streams the records of a table of any length."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from runner.core.text import squash
from runner.formats.tables.columns import Header, columns_called
from runner.formats.tables.layout import Line, is_clearly_note, lines_of
from runner.formats.tables.rows import TableError
from runner.formats.tables.sheets import rows_of, unread_parts, unsaved_formulas
from runner.formats.tables.workbooks import chosen_sheet, open_sheets
from runner.formats.wording import numbered

_TOTALS = {"total", "totals", "subtotal", "grandtotal", "sum"}


def each_record(
    path: Path,
    sheet: str | None,
    expected: Collection[str],
    warn: Callable[[str], None],
    on_sheet: Callable[[str], None] = lambda title: None,
) -> Iterator[Line]:
    """The records of each table on the sheet that has the expected columns. Raises TableError and OSError."""
    name, wanted = path.name, {squash(column) for column in expected}
    with path.open("rb") as file, open_sheets(name, file, wanted) as sheets:
        chosen = chosen_sheet(name, sheets, sheet, wanted, "--sheet")
        on_sheet(chosen.title)
        grid = chosen.read()
        if not any(line.header.has(wanted) for line in lines_of(rows_of(grid), wanted) if line.kind == "header"):
            # The caller says which column is missing.
            wanted = set()
        passed_over, hidden, is_used, needed = list[int](), list[int](), None, list[int]()
        for line in lines_of(rows_of(grid), wanted):
            if line.kind == "header":
                is_used = line.header.has(wanted)
                if is_used and lacks_names(line.header, wanted):
                    warn(no_names(name, line.header))
                needed = [at for column in expected for at in columns_called(line.header.columns, column)]
            elif line.kind == "title":
                continue
            elif not is_used or _is_no_record(line, needed):
                passed_over.append(line.row.number)
            else:
                if grid.is_delimited:
                    refuse_overflow(name, line)
                if grid.why_hidden(line.row) == "by hand":
                    hidden.append(line.row.number)
                yield line
    if is_used is None:
        raise empty(name, list(grid.unsaved))
    unread = unread_parts(name, grid.unread - {"charts"})
    for doubt in filter(None, [grid.warning, unread, unsaved_formulas(name, list(grid.unsaved))]):
        warn(doubt)
    if passed_over:
        warn(f"{name} has notes, totals or another table, which are left out: {numbered('row', passed_over)}.")
    if hidden:
        warn(f"{name} has hidden rows, which are answered too: {numbered('row', hidden)}.")


def _is_no_record(line: Line, needed: list[int]) -> bool:
    row = line.row
    if any(row.at(at) for at in needed):
        first = next(filter(None, row.cells))
        is_total = squash(first) in _TOTALS and all(row.at(at) is row.at(0) for at in needed)
        if len(needed) > 1 and len(row.filled()) < line.header.width:
            # A message that is made of several columns may well use one that is summed.
            words = [cell for cell in row.cells if any(map(str.isalpha, cell))]
            is_total |= len(set(words)) == 1 and squash(words[0]) in _TOTALS
        return (line.kind == "note" and is_clearly_note(row)) or (is_total and len(row.filled()) > 1)
    return line.kind == "note" or squash(next(filter(None, row.cells))) in _TOTALS


def refuse_overflow(name: str, line: Line) -> None:
    if line.kind == "record" and any(line.row.cells[len(line.header.columns) :]):
        raise TableError(
            f"Line {line.row.number} of {name} has more values than the header on line {line.header.main.number} has"
            ' names. Put "double quotes" round a value that holds the separator.'
        )


def lacks_names(header: Header, wanted: set[str]) -> bool:
    """A row that has the names which the owner asks for is a header, whatever it looks like."""
    return header.verdict == "values" and not (wanted and header.has(wanted))


def no_names(name: str, header: Header) -> str:
    return (
        f"Row {header.main.number} of {name} looks like values, not like the names of columns."
        " If so, put a row of names above it."
    )


def empty(name: str, unsaved: list[str]) -> TableError:
    return TableError(unsaved_formulas(name, unsaved) or f"{name} is empty. Its first row should name the columns.")
