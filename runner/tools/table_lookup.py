"""Finds the rows of a `table` tool's spreadsheet that match a call."""

import asyncio
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

from runner.core.events import owner_notice
from runner.core.first_release import is_first_release
from runner.core.messages import Json
from runner.core.text import listing
from runner.definitions.files import Stamp, stamp_of
from runner.engine.run import Run
from runner.engine.tool import ToolError
from runner.formats.links import link_text
from runner.formats.tables import Table, TableError, read_table
from runner.formats.tables.rows import link_of
from runner.plugin.tool_declaration import Declaration
from runner.tools.table_index import ADDRESS, Index, folded

_EMPTY = "The table has no rows."


@lru_cache(maxsize=4)
def _read(path: Path, stamp: Stamp, sheet: str | None, expected: tuple[str, ...], shown: tuple[str, ...]) -> Index:
    """Cached so that checking a file and then using it reads it once."""
    return Index(read_table(path, sheet, expected, shown))


class Lookup:
    def __init__(self, tool: Declaration) -> None:
        self.path, self.settings = tool.path("table", "path"), tool.kind_settings("path")
        match = self.settings.get("match", {})
        self.column_of: dict[str, str] = {name: match.get(name, name) for name in tool.parameters.get("properties", {})}
        self._required = tool.parameters.get("required", [])
        self.fixed = [name for name in self.column_of if tool.is_fixed(name)]
        self._gives_data = tool.gives_data
        self._held: tuple[Stamp, Index] | None = None
        self._lock = threading.Lock()

    def index(self) -> Index:
        if is_first_release():
            from runner.formats import first_release

            return Index(first_release.read_table(self.path, self.settings.get("sheet"), self.column_of.values()))
        with self._lock:
            stamp = stamp_of(self.path)
            if self._held is None or self._held[0] != stamp:
                named = tuple(self.column_of.values()), tuple(self.settings.get("columns", ()))
                self._held = stamp, _read(self.path, stamp, self.settings.get("sheet"), *named)
            return self._held[1]

    async def call(self, run: Run, args: Json) -> Any:
        try:
            return await asyncio.to_thread(self.find, args)
        except TableError as error:
            if not self.fixed:
                raise ToolError(str(error)) from None
            # It may quote someone else's row.
            run.emit(owner_notice(str(error)))
            raise ToolError("The table cannot be read just now.") from None

    def find(self, args: Json) -> Any:
        free = [name for name in self.column_of if name not in self.fixed]
        given = {name: str(args[name]) for name in free if args.get(name) is not None}
        given = {name: text for name, text in given.items() if folded(text)}
        # Skipping a required value would let an order be found without, say, the email address that guards it.
        if empty := [name for name in self._required if name in free and name not in given]:
            raise ToolError(f"Give a value for {listing(empty)}.")
        if free and not (given or self.fixed):
            raise ToolError(f"Give a value for {listing(free, 'or')}.")
        index = self.index()
        table, most, contains = index.table, self.settings["maxRows"], self.settings["contains"]
        values = {self._column(table, self.column_of[name]): text for name, text in given.items()}
        fixed = {self._column(table, self.column_of[name]): str(args[name]) for name in self.fixed}
        shown = [at for at in self.shown(table) if at not in fixed or "columns" in self.settings]
        found = index.find(values, fixed, contains=contains)
        if not found and not self._gives_data:
            asked = [f"{name} {text!r}" for name, text in given.items()]
            return f"No row matches {listing(asked)}." if asked else "No row matches." if fixed else _EMPTY
        rows = [
            {table.columns[at].name: link_text(cell, link_of(cell)) for at in shown if (cell := row[at]) is not None}
            for row in found[:most]
        ]
        if len(found) > most:
            return {"rows": rows, "note": f"{len(found):,} rows match, and only the first {most:,} are shown."}
        return rows

    def shown(self, table: Table) -> list[int]:
        """The columns that the model gets. A hidden one is among them only if the agent's file names it."""
        if "columns" not in self.settings:
            matched = {at for name in self.column_of.values() for at in table.columns_called(name)}
            return [at for at, column in enumerate(table.columns) if at in matched or not column.is_hidden]
        named = {name: table.columns_under(name) for name in self.settings["columns"]}
        if gone := [name for name, found in named.items() if not found]:
            raise TableError(f"{self.path.name} no longer has one column called '{gone[0]}'.")
        return [at for found in named.values() for at in found]

    def _column(self, table: Table, name: str) -> int:
        if len(found := table.columns_called(name)) != 1:
            raise TableError(f"{self.path.name} no longer has one column called '{name}'.")
        return found[0]


def visible_columns(tool: Declaration) -> dict[str, bool]:
    """The columns that the model can read or search, and whether each has email addresses in it."""
    lookup = Lookup(tool)
    table = lookup.index().table
    searched = (at for name in lookup.column_of.values() for at in table.columns_called(name))
    return {
        table.columns[at].name: any(ADDRESS.fullmatch(row[at] or "") for row in table.rows[:200])
        for at in sorted({*lookup.shown(table), *searched})
    }
