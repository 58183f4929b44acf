"""The load-time checks of a `table` tool against its spreadsheet."""

from collections.abc import Iterator

from runner.core.text import listing, nearest
from runner.definitions.path_suggestions import read_named, suggest
from runner.definitions.problems import DefinitionError, Problem, warning
from runner.definitions.setting import is_known
from runner.formats.tables import Table, TableError
from runner.formats.tables.workbooks import SheetError
from runner.formats.wording import some
from runner.plugin.tool_declaration import Declaration
from runner.tools.table_lookup import Lookup


def table_problems(tool: Declaration) -> list[Problem]:
    lookup, files, setting = Lookup(tool), tool.definition.files, tool.written.nearest("table", "path")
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


def _column_problems(tool: Declaration, lookup: Lookup, table: Table) -> Iterator[Problem]:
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
