"""A tool that looks up rows in a CSV or Excel file."""

import asyncio
import threading
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from runner.core.messages import Json
from runner.core.text import listing, nearest
from runner.definitions.files import Stamp, stamp_of
from runner.definitions.path_suggestions import read_named, suggest
from runner.definitions.problems import DefinitionError, Problem, warning
from runner.engine.run import Run
from runner.engine.tool import Tool, ToolError
from runner.formats.tables import Table, TableError, read_table
from runner.plugin.tool_declaration import Declaration
from runner.tools.table_index import Index, folded


@lru_cache(maxsize=4)
def _read(path: Path, stamp: Stamp, sheet: str | None, expected: tuple[str, ...]) -> Index:
    """Cached so that checking a file and then using it reads it once."""
    return Index(read_table(path, sheet, expected))


class _Lookup:
    def __init__(self, tool: Declaration) -> None:
        self.path, self.settings = tool.path("table", "path"), tool.kind_settings("path")
        match = self.settings.get("match", {})
        self.column_of: dict[str, str] = {name: match.get(name, name) for name in tool.parameters.get("properties", {})}
        self._required = tool.parameters.get("required", [])
        self._held: tuple[Stamp, Index] | None = None
        self._lock = threading.Lock()

    def index(self) -> Index:
        with self._lock:
            stamp = stamp_of(self.path)
            if self._held is None or self._held[0] != stamp:
                self._held = stamp, _read(self.path, stamp, self.settings.get("sheet"), tuple(self.column_of.values()))
            return self._held[1]

    def find(self, args: Json) -> Any:
        given = {name: str(args[name]) for name in self.column_of if args.get(name) is not None}
        given = {name: text for name, text in given.items() if folded(text)}
        # Skipping a required value would let an order be found without, say, the email address that guards it.
        if empty := [name for name in self._required if name in self.column_of and name not in given]:
            raise ToolError(f"Give a value for {listing(empty)}.")
        if self.column_of and not given:
            raise ToolError(f"Give a value for {listing(self.column_of, 'or')}.")
        index = self.index()
        table, most, contains = index.table, self.settings["maxRows"], self.settings["contains"]
        values = {self._column(table, self.column_of[name]): text for name, text in given.items()}
        shown = [self._column(table, name) for name in self.settings.get("columns", table.columns)]
        found = index.find(values, contains=contains)
        if not found:
            asked = [f"{name} {text!r}" for name, text in given.items()]
            return f"No row matches {listing(asked)}." if asked else "The table has no rows."
        rows = [{table.columns[at]: row[at] for at in shown} for row in found[:most]]
        if len(found) > most:
            return {"rows": rows, "note": f"{len(found):,} rows match, and only the first {most:,} are shown."}
        return rows

    def _column(self, table: Table, name: str) -> int:
        if len(found := table.columns_called(name)) != 1:
            raise TableError(f"{self.path.name} no longer has one column called '{name}'.")
        return found[0]


def check(tool: Declaration) -> list[Problem]:
    lookup, files, setting = _Lookup(tool), tool.definition.files, tool.written.nearest("table", "path")
    try:
        if not lookup.path.is_file():
            read_named(setting, files)
        problems = list(_column_problems(tool, lookup, lookup.index().table))
        if doubt := lookup.index().table.warning:
            problems.append(warning(setting.place, doubt))
        if not (data := lookup.path.read_bytes()).startswith((b"PK", b"\xff\xfe")) and "\ufffd" in data.decode(
            errors="replace"
        ):
            message = (
                f"{lookup.path.name} is not saved as UTF-8, so signs such as £ and é are a guess and may be wrong."
            )
            problems.append(warning(setting.place, message, "In Excel, save it as CSV UTF-8 or as .xlsx."))
    except DefinitionError as error:
        problems = error.problems
    except TableError as error:
        problems = [Problem(setting.place, str(error))]
    if problems:
        # Mending the table must reload the agent. Other edits to it need not, since each lookup notices them.
        files.kind(lookup.path)
    return problems


def _column_problems(tool: Declaration, lookup: _Lookup, table: Table) -> Iterator[Problem]:
    file, settings = lookup.path.name, tool.written.nearest("table").entries
    has = f"Its columns are {listing(map(repr, table.columns[:40]))}."
    match = settings["match"].entries if "match" in settings else {}
    for name, column in match.items():
        if name not in lookup.column_of:
            close = nearest(name, lookup.column_of)
            hint = f"Did you mean '{close[0]}'?" if close else "Write the parameter first, and then its column."
            yield Problem(column.key_place, f"'{tool.name}' has no parameter called '{name}'.", hint)
    for column in [*match.values(), *(settings["columns"].value if "columns" in settings else ())]:
        if len(table.columns_called(column.value)) != 1:
            message, close = f"{file} has no column called '{column.value}'.", nearest(column.value, table.columns)
            yield suggest(column, message, close, has)
    parameters = tool.written.nearest("parameters")
    parameters = parameters.nearest("properties") if parameters.nearest("type").value == "object" else parameters
    taken: dict[int, str] = {}
    for name, wanted in lookup.column_of.items():
        place, found = parameters.nearest(name).key_place, table.columns_called(wanted)
        if len(found) != 1 and name not in match:
            guess = (nearest(name, table.columns, cutoff=0.4) or table.columns)[0]
            yield Problem(
                place,
                f"{file} has {'several columns' if found else 'no column'} for the parameter '{name}'.",
                f"{has}\nRename the parameter, or name its column:\n"
                f"  table: {{path: {lookup.settings['path']}, match: {{{name}: {guess}}}}}",
            )
        elif found and taken.setdefault(found[0], name) != name:
            message = f"'{taken[found[0]]}' and '{name}' are both matched against the column '{wanted}'."
            yield Problem(place, message, "Keep one of them.")
        if parameters.nearest(name, "type").value in ("array", "object"):
            yield Problem(
                place, f"A cell holds one value, so '{name}' cannot be a list or a group.", "Use  type: string"
            )


def build(tool: Declaration) -> list[Tool]:
    lookup = _Lookup(tool)

    async def look_up(run: Run, args: Json) -> Any:
        try:
            return await asyncio.to_thread(lookup.find, args)
        except TableError as error:
            raise ToolError(str(error)) from None

    return [Tool(tool.spec(), look_up)]
