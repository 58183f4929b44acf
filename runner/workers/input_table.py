"""The table that a batch is given."""

import codecs
import hashlib
import json
import os
import re
import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from pathlib import Path

from runner.core.messages import Json
from runner.core.text import listing, nearest, squash
from runner.formats.tables import TableError, each_row
from runner.store.batches import Row

JSON_ENDINGS = (".jsonl", ".ndjson", ".json")
MAX_COLUMNS = 1000
_MAX_LINE_LENGTH = 20_000_000


class Table:
    def __init__(self, path: Path, sheet: str | None, expected: Collection[str], warn: Callable[[str], None]) -> None:
        """A batch's input. It is read through once, so that a fault is found before anything runs."""
        self._path, self._sheet, self._expected = path, sheet, expected
        self.is_json = path.suffix.lower() in JSON_ENDINGS
        columns: dict[str, None] = {}
        self.first: Json = {}
        for cells in self._cells(warn):
            columns |= dict.fromkeys(cells)
            self.first = self.first or cells
            if len(columns) > MAX_COLUMNS:
                raise TableError(f"{path.name} has more than the limit of {MAX_COLUMNS:,} columns.")
        if not self.first:
            raise TableError(f"{path.name} has no rows below the names of its columns.")
        self.columns = list(columns)

    def _cells(self, warn: Callable[[str], None]) -> Iterator[Json]:
        return _json_lines(self._path) if self.is_json else each_row(self._path, self._sheet, self._expected, warn)

    def column(self, name: str, option: str) -> str:
        """Find a column by name. Letter case and spaces count only when they tell two columns apart."""
        alike = [column for column in self.columns if squash(column) == squash(name)]
        if name in self.columns or len(alike) == 1:
            return name if name in self.columns else alike[0]
        close = alike or nearest(name, self.columns)
        hint = f"Did you mean  {option} '{close[0]}'?" if close else f"Say which with {option}."
        has = listing([repr(column[:40]) for column in self.columns[:15]])
        raise TableError(f"{self._path.name} has no column called '{name}'. It has {has}. {hint}")

    def variables(self, wanted: Collection[str]) -> dict[str, str]:
        """For each name, its column. "Order ID" is order_id, or orderId if that is what the agent's file calls it."""
        plain = {re.sub(r"\W+", "_", column).strip("_").lower(): column for column in self.columns}
        spelt = {name: column for name in wanted for column in self.columns if squash(name) == squash(column)}
        return plain | spelt | {column: column for column in self.columns if column.isidentifier()}

    def rows(self, user_column: str | None) -> Iterator[tuple[int, Row]]:
        # On the disk, so that memory does not grow with the table.
        with closing(sqlite3.connect("")) as seen:
            seen.execute("CREATE TABLE seen (digest TEXT PRIMARY KEY, times INTEGER) WITHOUT ROWID")
            for number, cells in enumerate(self._cells(lambda warning: None), 1):
                filled = {name: value for name, value in cells.items() if value != ""}
                digest = hashlib.sha256(json.dumps(filled, sort_keys=True).encode()).hexdigest()[:24]
                seen.execute(
                    "INSERT INTO seen VALUES (?, 1) ON CONFLICT (digest) DO UPDATE SET times = times + 1", (digest,)
                )
                (times,) = seen.execute("SELECT times FROM seen WHERE digest = ?", (digest,)).fetchone()
                user = str(cells.get(user_column or "") or "")
                yield number, Row(f"{digest}-{times}", user, filled, run_id=os.urandom(8).hex())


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
