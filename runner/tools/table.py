"""A tool that looks up rows in a spreadsheet."""

import asyncio
import threading
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from runner.core.events import owner_notice
from runner.core.first_release import is_first_release
from runner.core.messages import Json
from runner.core.text import listing, nearest
from runner.definitions.files import Stamp, stamp_of
from runner.definitions.path_suggestions import read_named, suggest
from runner.definitions.problems import DefinitionError, Problem, warning
from runner.engine.run import Run
from runner.engine.tool import Tool, ToolError
from runner.formats.links import link_text
from runner.formats.tables import Table, TableError, read_table
from runner.formats.tables.rows import link_of
from runner.formats.tables.workbooks import SheetError
from runner.formats.wording import some
from runner.plugin.tool_declaration import Declaration
from runner.tools.request_parts import is_known
from runner.tools.table_index import ADDRESS, Index, folded

_EMPTY = "The table has no rows."


@lru_cache(maxsize=4)
def _read(path: Path, stamp: Stamp, sheet: str | None, expected: tuple[str, ...], shown: tuple[str, ...]) -> Index:
    """Cached so that checking a file and then using it reads it once."""
    return Index(read_table(path, sheet, expected, shown))


class _Lookup:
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


def check(tool: Declaration) -> list[Problem]:
    lookup, files, setting = _Lookup(tool), tool.definition.files, tool.written.nearest("table", "path")
    try:
        if not lookup.path.is_file():
            read_named(setting, files)
        table = lookup.index().table
        problems = list(_column_problems(tool, lookup, table))
        if table.warning:
            problems.append(warning(setting.place, table.warning))
        if "columns" not in lookup.settings:
            shown = set(lookup.shown(table))
            if hidden := [repr(column.name) for at, column in enumerate(table.columns) if at not in shown]:
                message = f"{lookup.path.name} has hidden columns, which are left out: {some(hidden)}."
                problems.append(
                    warning(setting.place, message, "To choose what the model gets, list it under 'columns'.")
                )
    except DefinitionError as error:
        problems = error.problems
    except SheetError as error:
        problems = [Problem(tool.written.nearest("table", "sheet").place, str(error))]
    except TableError as error:
        problems = [Problem(setting.place, str(error))]
    if problems:
        # Mending the table must reload the agent. Other edits to it need not, since each lookup notices them.
        files.kind(lookup.path)
    return problems


def _column_problems(tool: Declaration, lookup: _Lookup, table: Table) -> Iterator[Problem]:
    file, settings = lookup.path.name, tool.written.nearest("table").entries
    names = [column.name for column in table.columns]
    has = f"Its columns are {listing(map(repr, names[:40]))}."
    match = settings["match"].entries if "match" in settings else {}
    for name, column in match.items():
        if name not in lookup.column_of:
            close = nearest(name, lookup.column_of)
            hint = f"Did you mean '{close[0]}'?" if close else "Write the parameter first, and then its column."
            yield Problem(column.key_place, f"'{tool.name}' has no parameter called '{name}'.", hint)
    for column in [*match.values(), *(settings["columns"].value if "columns" in settings else ())]:
        if not table.columns_called(column.value):
            message, close = f"{file} has no column called '{column.value}'.", nearest(column.value, names)
            yield suggest(column, message, close, has)
    parameters = tool.written.nearest("parameters")
    parameters = parameters.nearest("properties") if parameters.nearest("type").value == "object" else parameters
    taken: dict[int, str] = {}
    for name, wanted in lookup.column_of.items():
        place, found = tool.parameter_place(name), table.columns_called(wanted)
        alike = [table.columns[at] for at in found]
        if len(alike) > 1 and alike[0].heading == alike[1].heading:
            message = f"{file} has two columns called '{alike[0].heading}', so '{name}' could be looked for in either."
            yield Problem(place, message, "Rename one.")
        elif len(found) > 1 or (not found and name not in match):
            guess = alike[0].name if alike else (nearest(name, names, cutoff=0.4) or names)[0]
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
    for name, item in tool.written.entries_at("fixed").items():
        if (isinstance(item.value, list | dict) or item.value == "") and is_known(item):
            yield Problem(item.key_place, f"A fixed column is matched against one value, which '{name}' does not have.")


def columns(tool: Declaration) -> dict[str, bool]:
    """The columns that the model can read or search, and whether each has email addresses in it."""
    lookup = _Lookup(tool)
    table = lookup.index().table
    searched = (at for name in lookup.column_of.values() for at in table.columns_called(name))
    return {
        table.columns[at].name: any(ADDRESS.fullmatch(row[at] or "") for row in table.rows[:200])
        for at in sorted({*lookup.shown(table), *searched})
    }


def build(tool: Declaration) -> list[Tool]:
    lookup = _Lookup(tool)

    async def look_up(run: Run, args: Json) -> Any:
        try:
            return await asyncio.to_thread(lookup.find, args)
        except TableError as error:
            if not lookup.fixed:
                raise ToolError(str(error)) from None
            # It may quote someone else's row.
            run.emit(owner_notice(str(error)))
            raise ToolError("The table cannot be read just now.") from None

    return [Tool(tool.spec(), look_up)]
