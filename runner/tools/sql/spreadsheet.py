"""A session with a spreadsheet, whose sheets are copied into SQLite in memory."""

import sqlite3
import threading
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from decimal import Decimal
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from runner.core.text import count, listing, nearest, shorten, squash
from runner.definitions.files import Stamp, stamp_of
from runner.formats.tables import MAX_BYTES, TableError, read_table
from runner.formats.tables.total_rows import total_rows
from runner.formats.tables.typed_columns import TypedColumn, typed_columns
from runner.formats.tables.workbooks import open_sheets
from runner.formats.wording import some
from runner.tools.sql.binding import bind
from runner.tools.sql.results import Limits, Rows
from runner.tools.sql.session import Refusal, SqlError, TableInfo
from runner.tools.sql.sqlite import SqliteSession, columns_read
from runner.tools.sql.tokens import Token, code_of, quoted
from runner.tools.table_index import ADDRESS

_CALCULATIONS = {"SUM", "AVG", "TOTAL", "ROUND", "ABS", "CAST", "DATE", "DATETIME", "JULIANDAY", "STRFTIME"}
_OPERATORS = {"+", "-", "*", "/", "<", ">", "BETWEEN"}
_reading = threading.Lock()


class Wanted(NamedTuple):
    """What a tool uses of a spreadsheet."""

    # Those under `tables`, or else each name in the query.
    names: tuple[str, ...]
    is_query: bool
    # It is kept to one person's rows, so texts must match exactly, and no message may quote another row.
    is_personal: bool


class Workbook(NamedTuple):
    image: bytes
    tables: list[TableInfo]
    # By table and column, without their values.
    columns: dict[tuple[str, str], TypedColumn]


class SpreadsheetSession(SqliteSession):
    def __init__(self, path: Path, wanted: Wanted, limits: Limits) -> None:
        super().__init__(path, limits, writes=False)
        self._wanted = wanted
        self._workbook: Workbook
        self._not_numbers: list[str] = []

    def _open(self) -> sqlite3.Connection:
        try:
            self._workbook = workbook_at(self._path, self._wanted)
        except TableError as error:
            raise SqlError("The table cannot be read just now." if self._wanted.is_personal else str(error)) from None
        connection = sqlite3.connect(":memory:", isolation_level=None)
        connection.deserialize(self._workbook.image)
        for name in ("sum", "total", "avg"):
            connection.create_window_function(name, 1, partial(_ExactSum, name, self._not_numbers))
        return connection

    def _explained(self, error: sqlite3.Error) -> SqlError:
        if self._not_numbers:
            return Refusal("it adds up a column that holds text, not numbers, so the result would be wrong.")
        return super()._explained(error)

    def tables(self, names: Sequence[str]) -> list[TableInfo]:
        return self._workbook.tables

    def _execute(self, sql: str, values: Mapping[str, Any] | None, rows: Rows) -> None:
        rows.notes += notes_on(sql, values, self._workbook, is_personal=self._wanted.is_personal)
        super()._execute(sql, values, rows)


class _ExactSum:
    """SQLite's own sum takes a text for 0, or for the digits at its start, and its cents drift over many rows."""

    def __init__(self, function: str, not_numbers: list[str]) -> None:
        self._function, self._not_numbers = function, not_numbers
        self._sum: int | Decimal = 0
        self._count = 0

    def step(self, value: Any, sign: int = 1) -> None:
        if isinstance(value, str | bytes):
            self._not_numbers.append(self._function)
            raise TypeError
        if value is not None:
            self._sum += sign * (value if isinstance(value, int) else Decimal(repr(value)))
            self._count += sign

    def inverse(self, value: Any) -> None:
        self.step(value, -1)

    def value(self) -> Any:
        if not self._count:
            return 0.0 if self._function == "total" else None
        if self._function == "avg":
            return float(self._sum / self._count)
        return self._sum if self._function == "sum" and isinstance(self._sum, int) else float(self._sum)

    finalize = value


def notes_on(sql: str, values: Mapping[str, Any] | None, workbook: Workbook, *, is_personal: bool) -> list[str]:
    """What must be known of the tables and columns that a query reads. Raises SqlError if its result would be wrong."""
    text, bound = (sql, []) if values is None else bind(sql, "sqlite", values)
    read = columns_read(text, workbook.tables, bound)
    columns = [column for key, column in workbook.columns.items() if key in read and column.note]
    calculated = _calculated_with(code_of(sql, "sqlite"))
    for column in columns:
        if column.is_unclear and column.name.lower() in calculated:
            why = f"The column '{column.name}' has unclear values." if is_personal else column.note
            raise Refusal(f"the result could be wrong. {why}")
    used = {table.lower() for table, _ in read}
    notes = [note for table in workbook.tables if table.name.lower() in used for note in table.notes]
    return [] if is_personal else [*notes, *(column.note for column in columns)]


def _calculated_with(code: Sequence[Token]) -> set[str]:
    """The names that stand beside an operator such as * or <, or directly within a function such as sum."""
    names, calls, keys = set(), [""], ["", "", "", *(token.key for token in code), "", ""]
    for at, token in enumerate(code, 3):
        if token.key == "(":
            calls.append(keys[at - 1])
        elif token.key == ")" and len(calls) > 1:
            calls.pop()
        before = keys[at - 3] if keys[at - 1] == "." else keys[at - 1]
        is_tested = keys[at + 1] in ("=", "!", "IS", "IN", "LIKE", "NOT") or (keys[at + 1], keys[at + 2]) == ("<", ">")
        is_used = calls[-1] in _CALCULATIONS or {before, keys[at + 1]} & _OPERATORS
        if token.kind in ("word", "quoted") and is_used and not is_tested and keys[at + 1] != "(":
            names.add(token.name.lower())
    return names


def workbook_at(path: Path, wanted: Wanted) -> Workbook:
    """Read again only when the file has changed. Raises TableError."""
    with _reading:
        return _workbook(path, stamp_of(path), wanted)


@lru_cache(maxsize=8)
def _workbook(path: Path, stamp: Stamp, wanted: Wanted) -> Workbook:
    tables, described = [], dict[tuple[str, str], TypedColumn]()
    with closing(sqlite3.connect(":memory:")) as database:
        for name, title in _sheets(path, wanted).items():
            columns, notes = _read(path, title, wanted.names if wanted.is_query else ())
            declared = ", ".join(_declared(column, is_personal=wanted.is_personal) for column in columns)
            table, marks = quoted(name, "sqlite"), ", ".join("?" * len(columns))
            try:
                database.execute(f"CREATE TABLE {table} ({declared})")
                rows = zip(*(column.values for column in columns), strict=True)
                database.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)
            except sqlite3.Error as error:
                raise TableError(f"'{name}' in {path.name} cannot be used as a table: {error}.") from None
            tables.append(TableInfo(name, [(one.name, _type_shown(one)) for one in columns], notes=notes))
            described |= {(name, column.name): column._replace(values=[]) for column in columns}
        database.commit()
        return Workbook(database.serialize(), tables, described)


def _sheets(path: Path, wanted: Wanted) -> dict[str, str]:
    """The title of each sheet that is wanted, under the name that the tool has for it. A CSV file's is empty."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise TableError(f"{path.name} is larger than the limit of {MAX_BYTES // 2**20} MB.")
        with path.open("rb") as file, open_sheets(path.name, file, set(), 25 * MAX_BYTES) as sheets:
            titles = {sheet.title or path.stem: sheet.title for sheet in sheets}
            visible = [sheet.title for sheet in sheets if not sheet.is_hidden]
    except OSError as error:
        raise TableError(f"{path.name} cannot be opened: {error.strerror}.") from None
    by_file = dict.fromkeys((path.stem, path.name), visible[0]) if len(visible) == 1 else {}
    alike = {squash(name): title for name, title in (by_file | titles).items()}
    found: dict[str, str] = {}
    for name in wanted.names:
        title = titles.get(name, alike.get(squash(name)))
        if title is not None and name.lower() not in map(str.lower, found):
            found[path.stem if name == path.name else name] = title
        elif title is None and not wanted.is_query:
            close = nearest(name, titles)
            hint = f"Did you mean '{close[0]}'?" if close else f"It has {listing(map(repr, titles))}."
            raise TableError(f"{path.name} has no table called '{name}'. {hint}")
    if not found:
        raise TableError(f"The query names no table of {path.name}, which has {listing(map(repr, titles))}.")
    return found


def _read(path: Path, title: str, named: Collection[str]) -> tuple[list[TypedColumn], list[str]]:
    """A hidden column is left out unless it is `named`."""
    table, lowered = read_table(path, title or None), set(map(str.lower, named))
    kept = [at for at, column in enumerate(table.columns) if not column.is_hidden or column.name.lower() in lowered]
    rows = [[row[at] or "" for at in kept] for number, row in enumerate(table.rows) if number not in table.notes]
    totals, doubtful = total_rows(rows) if kept else ({}, {})
    rows = [row for at, row in enumerate(rows) if at not in totals and any(cell.strip("-–—") for cell in row)]
    names: list[str] = []
    for at in kept:
        # SQLite does not tell Name from name.
        name = table.columns[at].name
        names.append(f"{name} ({at + 1})" if name.lower() in map(str.lower, names) else name)
    notes = [
        table.warning,
        totals and f"Left out, so that nothing is counted twice: {_rows(totals, 'total row')}.",
        doubtful and f"Counted like the others, though perhaps a total of them: {_rows(doubtful, 'row')}.",
    ]
    return typed_columns(names, [[row[at] for row in rows] for at in range(len(kept))]), [one for one in notes if one]


def _rows(labels: Mapping[int, str], noun: str) -> str:
    named = [repr(shorten(label, 40)) for label in dict.fromkeys(labels.values()) if label]
    return count(len(labels), noun) + (f" ({some(named)})" if named else "")


def _declared(column: TypedColumn, *, is_personal: bool) -> str:
    name = quoted(column.name, "sqlite")
    if column.type in ("INTEGER", "REAL"):
        return f"{name} {column.type}"
    # North and north are one region, as they are to Excel. Two people's ids may differ in just that way.
    ignores_case = not is_personal or all(ADDRESS.fullmatch(value) for value in column.values if value)
    return f"{name} TEXT{' COLLATE NOCASE' * ignores_case}"


def _type_shown(column: TypedColumn) -> str:
    if column.type == "DATE":
        is_time = not any(value and value[4:5] == "-" for value in column.values)
        has_time = any(value and " " in value for value in column.values)
        return f"TEXT ({'HH:MM:SS' if is_time else 'YYYY-MM-DD' + ' HH:MM:SS' * has_time})"
    unit = "a fraction: 0.5 is 50%" if column.unit == "%" else column.unit and f"in {column.unit}"
    return f"{column.type} ({unit})" if unit else column.type
