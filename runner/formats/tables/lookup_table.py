"""A whole table in memory, for looking things up in."""

import io
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path

from runner.core.records import record
from runner.core.text import squash
from runner.formats.tables.columns import Column, Header, columns_called
from runner.formats.tables.layout import Line, lines_of
from runner.formats.tables.records import empty, lacks_names, no_names, refuse_overflow
from runner.formats.tables.rows import MAX_CELLS, Row, TableError, column_letters, limited, too_many_cells
from runner.formats.tables.sheets import Grid, rows_of, unread_parts, unsaved_formulas
from runner.formats.tables.side_by_side import strips_of
from runner.formats.tables.workbooks import chosen_sheet, open_sheets
from runner.formats.wording import numbered

MAX_BYTES = 20 * 2**20
_MAX_UNPACKED_BYTES = 500 * 2**20


@record
class Table:
    columns: list[Column]
    # None where a row comes from a table of the sheet that does not have the column.
    rows: list[list[str | None]]
    # The indexes of rows that are remarks on the table.
    notes: set[int]
    # Says what could not be read or was left out, if anything.
    warning: str = ""

    def columns_called(self, name: str) -> list[int]:
        return columns_called(self.columns, name)

    def columns_under(self, name: str) -> list[int]:
        """Those of this name, and the visible ones into which a heading of this name is divided."""
        divided = (at for at, one in enumerate(self.columns) if squash(name) in map(squash, one.parts[:-1]))
        return sorted({*self.columns_called(name), *(at for at in divided if not self.columns[at].is_hidden)})


def read_table(
    path: Path, sheet: str | None = None, expected: Collection[str] = (), shown: Collection[str] = ()
) -> Table:
    """Joins the tables of a sheet that have the `expected` columns. `shown` are wanted too. Raises TableError."""
    name, wanted = path.name, {squash(column) for column in expected or shown}
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise TableError(f"{name} cannot be opened: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise TableError(f"{name} is larger than the limit of {MAX_BYTES // 2**20} MB.")
    with open_sheets(name, io.BytesIO(data), wanted, _MAX_UNPACKED_BYTES) as sheets:
        grid = chosen_sheet(name, sheets, sheet, wanted, "sheet:").read()
        rows = list(limited(name, rows_of(grid)))
    if not rows:
        raise empty(name, list(grid.unsaved))
    lines, left_out = _chosen(rows, grid, wanted, wanted | set(map(squash, shown)))
    for line in lines if grid.is_delimited else ():
        refuse_overflow(name, line)
    unnamed = [line.header for line in lines if line.kind == "header" and lacks_names(line.header, wanted)]
    hidden = [line.row.number for line in lines if grid.why_hidden(line.row) == "by hand"]
    warnings = [
        grid.warning,
        unread_parts(name, grid.unread - {"charts"}),
        no_names(name, unnamed[0]) if unnamed else "",
        unsaved_formulas(name, list(grid.unsaved)),
        left_out and f"{name} has another table {left_out}, which is not searched.",
        f"{name} has hidden rows, which are found too: {numbered('row', hidden)}." if hidden else "",
    ]
    return _joined(name, lines, " ".join(filter(None, warnings)))


def _chosen(rows: list[Row], grid: Grid, wanted: set[str], all_named: set[str]) -> tuple[list[Line], str]:
    """The lines of the tables that fit, and where there is one beside or below them that does not."""
    strips = strips_of(rows, grid)
    by_strip = [list(lines_of(strip.rows, wanted, grid.hidden_columns)) for strip in strips]
    lines = [line for part in by_strip for line in part if line.kind != "title"]
    if len(strips) > 1 and not any(line.header.has(all_named) for line in lines if line.kind == "header"):
        # The columns that are asked for lie on both sides, so it is one table after all.
        by_strip = [list(lines_of(rows, wanted, grid.hidden_columns))]
        lines = [line for line in by_strip[0] if line.kind != "title"]
    sizes = Counter(line.header for line in lines)
    if not (fitting := {header for header in sizes if wanted and header.has(wanted)}):
        largest = _names(sizes.most_common(1)[0][0])
        fitting = {header for header in sizes if _names(header) == largest}
    top = min(header.main.number for header in fitting)
    others = [line for line in lines if line.header not in fitting and line.kind == "record" and line.row.number > top]
    where = others and f"from {column_letters(min(others[0].header.main.filled()))}{others[0].header.main.number} on"
    return [line for line in lines if line.header in fitting], where or ""


def _names(header: Header) -> list[str]:
    return [column.name for column in header.columns if column.is_named]


def _joined(name: str, lines: list[Line], warning: str) -> Table:
    by_header: dict[Header, list[Line]] = {}
    for line in lines:
        by_header.setdefault(line.header, []).extend([line] * (line.kind != "header"))
    columns: dict[str, Column] = {}
    places: dict[Header, dict[str, int]] = {}
    for header, body in by_header.items():
        places[header] = {}
        for at in _used_columns(header, (line.row for line in body)):
            column = header.column(at)
            # The tables of a sheet may spell a name differently.
            alike = [key for key in columns if squash(key) == squash(column.name)] if len(places) > 1 else []
            key = alike[0] if len(alike) == 1 and alike[0] not in places[header] else column.name
            known = columns.setdefault(key, column)
            columns[key], places[header][key] = known._replace(is_hidden=known.is_hidden or column.is_hidden), at
        if len(columns) * len(lines) > MAX_CELLS:
            raise too_many_cells(name)
    rows: list[list[str | None]] = []
    notes = set()
    for header, body in by_header.items():
        order = [places[header].get(key) for key in columns]
        width = max(places[header].values(), default=0) + 1
        for line in body:
            cells = header.values(line.row)
            cells += [""] * (width - len(cells))
            if line.kind == "note":
                notes.add(len(rows))
            rows.append([None if at is None else cells[at] for at in order])
    return Table(list(columns.values()), rows, notes, warning)


def _used_columns(header: Header, rows: Iterable[Row]) -> list[int]:
    """Those with a name, and those with a value of their own."""
    used = {at for at, column in enumerate(header.columns) if column.is_named}
    is_all_named = len(used) == len(header.columns)
    for row in rows:
        if not is_all_named or len(row.cells) > len(header.columns):
            used.update(row.filled())
    return sorted(used)
