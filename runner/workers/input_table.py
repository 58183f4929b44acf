"""The table that a batch is given."""

import codecs
import hashlib
import json
import os
import re
import sqlite3
from array import array
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from itertools import chain, repeat
from pathlib import Path

from runner.core.messages import Json
from runner.core.text import listing, nearest
from runner.definitions.yaml.scalars import shown_as
from runner.formats.links import link_text
from runner.formats.tables.columns import Column, columns_called
from runner.formats.tables.layout import Line
from runner.formats.tables.plain_values import plain_text, plain_value
from runner.formats.tables.records import each_record
from runner.formats.tables.rows import Cell, TableError
from runner.store.batches import BatchSettings, Row
from runner.workers.message_template import MESSAGE, MessageTemplate

JSON_ENDINGS = (".jsonl", ".ndjson", ".json")
MAX_COLUMNS = 1000
# In the input of a spreadsheet's row, under a name that no column has: the plain values of its formatted cells.
PLAIN_VALUES = ""
_MAX_LINE_LENGTH = 20_000_000


class Table:
    def __init__(self, path: Path, sheet: str | None, expected: Collection[str], warn: Callable[[str], None]) -> None:
        """A batch's input. It is read through once, so that a fault is found before anything runs."""
        self.path, self._sheet, self._expected = path, sheet, expected
        # Where the table stands in its workbook. Any other file has no sheet title.
        self.sheet_title, self.header_rows, self.row_numbers = "", set[int](), array("L")
        self._template: MessageTemplate | None = None
        self._template_columns: dict[str, str] = {}
        self.is_json = path.suffix.lower() in JSON_ENDINGS
        self._columns: dict[str, Column] = {}
        first: Json = {}
        for cells, line in self._cells(warn):
            self._columns |= {name: _column_named(name, line) for name in cells if name not in self._columns}
            first = first or cells
            if line and self.sheet_title:
                self.header_rows.add(line.header.main.number)
                self.row_numbers.append(line.row.number)
            if len(self._columns) > MAX_COLUMNS:
                raise TableError(f"{path.name} has more than the limit of {MAX_COLUMNS:,} columns.")
        if not first:
            raise TableError(f"{path.name} has no rows below the names of its columns.")
        self.columns = list(self._columns)
        self._messages = {name for column in expected for name in self._called(column)}
        self.first = self._input(first)

    def _cells(self, warn: Callable[[str], None]) -> Iterator[tuple[Json, Line | None]]:
        if self.is_json:
            yield from ((cells, None) for cells in _json_lines(self.path))
            return
        for line in each_record(self.path, self._sheet, self._expected, warn, self._note_sheet):
            cells, columns = line.header.values(line.row), line.header.columns
            columns = columns + [line.header.column(at) for at in range(len(columns), len(cells))]
            named = zip(columns, chain(cells, repeat("")), strict=False)
            yield {column.name: cell for column, cell in named if cell or column.is_named}, line

    def _note_sheet(self, title: str) -> None:
        self.sheet_title = title

    def use_template(self, template: MessageTemplate) -> list[str]:
        """Make each row's message from `template`. Returns the columns that it uses."""
        for name in template.names:
            self._refuse_repeated(columns := self._called(name))
            if columns:
                self._template_columns[name] = columns[0]
            elif name in template.required:
                names = {_variable_for(column): column for column in self.columns[:15]}
                close = nearest(name, map(_variable_for, self.columns))
                hint = f"Did you mean {{{{ {close[0]} }}}}?" if close else f"It can use {listing(names)}."
                raise TableError(f"--message uses {{{{ {name} }}}}, but {self.path.name} has no such column. {hint}")
        self._template, self._messages = template, set()
        return list(dict.fromkeys(self._template_columns.values()))

    def _message(self, cells: Json, where: str) -> Json:
        if not self._template:
            return {}
        values = {name: cells.get(column) for name, column in self._template_columns.items()}
        for name, cell in values.items():
            if cell is None:
                values[name] = ""
            elif not self.is_json:
                shown = link_text(str(cell), cell.link) if isinstance(cell, Cell) else cell
                values[name] = shown_as(shown, plain_value(cell))
        return {MESSAGE: self._template.render(values, f"{where} of {self.path.name}")}

    def _input(self, cells: Json) -> Json:
        """The cells as the model gets them, with the plain value of each that is formatted."""
        formatted = {name: cell for name, cell in cells.items() if isinstance(cell, Cell)}
        if not formatted:
            return cells
        shown = {name: link_text(str(cell), cell.link) for name, cell in formatted.items()}
        # A copy of the message would escape the guardrails that mask it.
        plain = {name: plain_value(cell) for name, cell in formatted.items() if name not in self._messages}
        differing = {name: text for name, text in plain.items() if text != shown[name]}
        return cells | shown | ({PLAIN_VALUES: differing} if differing else {})

    def _called(self, name: str) -> list[str]:
        columns = list(self._columns.values())
        return [columns[at].name for at in columns_called(columns, name)]

    def column(self, name: str, option: str) -> str:
        """Find a column by name. Letter case and spaces count only when they tell two columns apart."""
        if len(alike := self._called(name)) == 1:
            return alike[0]
        self._refuse_repeated(alike)
        close = alike or nearest(name, self.columns)
        hint = f"Did you mean  {option} '{close[0]}'?" if close else f"Say which with {option}."
        if option == "--column" and not close:
            hint += (
                f' Or make the message from columns:  --message "Reply to {{{{ {_variable_for(self.columns[0])} }}}}"'
            )
        has = listing([repr(column[:40]) for column in self.columns[:15]])
        raise TableError(f"{self.path.name} has no column called '{name}'. It has {has}. {hint}")

    def _refuse_repeated(self, names: list[str]) -> None:
        if len(names) > 1 and (heading := self._columns[names[0]].heading) == self._columns[names[1]].heading:
            raise TableError(f"{self.path.name} has two columns called '{heading}'. Rename one.")

    def variables(self, wanted: Collection[str]) -> dict[str, str]:
        """For each name, its column. "Order ID" is order_id, or orderId if that is what the agent's file calls it."""
        plain = {_variable_for(column): column for column in self.columns}
        found = {name: columns for name in wanted if (columns := self._called(name))}
        for columns in found.values():
            self._refuse_repeated(columns)
        spelt = {name: columns[-1] for name, columns in found.items()}
        return plain | spelt | {column: column for column in self.columns if column.isidentifier()}

    def in_present_names(self, settings: BatchSettings) -> BatchSettings:
        """An earlier start may have called a column by one row of its header alone."""

        def renamed(name: str) -> str:
            return next(iter(self._called(name)), name) if name not in (*self._columns, MESSAGE) else name

        user = settings["userColumn"]
        return settings | {"column": renamed(settings["column"]), "userColumn": user and renamed(user)}

    def rows(self, user_column: str | None, *, keys_as_shown: bool = False) -> Iterator[tuple[int, Row]]:
        """A row's key is a digest of its cells: as they are shown, or as the batches of earlier versions read them."""
        # On the disk, so that memory does not grow with the table.
        with closing(sqlite3.connect("")) as seen:
            seen.execute("CREATE TABLE seen (digest TEXT PRIMARY KEY, times INTEGER) WITHOUT ROWID")
            for number, (cells, line) in enumerate(self._cells(lambda warning: None), 1):
                filled = {name: value for name, value in self._input(cells).items() if value != ""}
                known_by = _plain_cells(line) if line and not keys_as_shown else filled
                digest = hashlib.sha256(json.dumps(known_by, sort_keys=True).encode()).hexdigest()[:24]
                seen.execute(
                    "INSERT INTO seen VALUES (?, 1) ON CONFLICT (digest) DO UPDATE SET times = times + 1", (digest,)
                )
                (times,) = seen.execute("SELECT times FROM seen WHERE digest = ?", (digest,)).fetchone()
                # A format must not change whose memory a row uses.
                user = str(plain_text(cells.get(user_column or "", "")) or "")
                message = self._message(cells, f"row {line.row.number if line else number}")
                yield number, Row(f"{digest}-{times}", user, filled | message, run_id=os.urandom(8).hex())


def _variable_for(column: str) -> str:
    return re.sub(r"\W+", "_", column).strip("_").lower()


def _column_named(name: str, line: Line | None) -> Column:
    known = (column for column in line.header.columns if column.name == name) if line else iter(())
    return next(known, Column(name, (name,)))


def _plain_cells(line: Line) -> dict[str, str]:
    """Under one row of the header, and with a merged cell only where it starts."""
    cells = ((at, plain_text(line.row.own(at))) for at in range(len(line.row.cells)))
    names = line.header.main
    return {" ".join(plain_text(names.own(at)).split()) or f"Column {at + 1}": cell for at, cell in cells if cell}


def _json_lines(path: Path) -> Iterator[Json]:
    with path.open("rb") as file:
        if file.peek(100).removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"["):
            raise TableError(
                f"{path.name} is one JSON list, and a batch needs one object on each line. To convert it:"
                f"  jq -c '.[]' {path.name} > rows.jsonl"
            )
        for number, line in enumerate(iter(lambda: file.readline(_MAX_LINE_LENGTH), b""), 1):
            try:
                if text := line.decode("utf-8-sig").strip():
                    # Half a character could be neither stored nor written out.
                    whole = json.dumps(json.loads(text), ensure_ascii=False, allow_nan=False).encode(errors="replace")
                    yield from filter(None, [dict(json.loads(whole).items())])
            except UnicodeDecodeError:
                raise TableError(f"Line {number} of {path.name} is not UTF-8 text. Save it as UTF-8.") from None
            except (ValueError, AttributeError, RecursionError):
                example = '{"message": "Where is my order?"}'
                raise TableError(f"Line {number} of {path.name} is not one JSON object, such as  {example}") from None
