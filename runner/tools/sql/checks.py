"""Checks of a `sql` tool. None of them connects to a database."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from runner.core.text import listing, nearest
from runner.definitions.path_suggestions import missing_file
from runner.definitions.problems import Fix, Problem, errors_in, warning
from runner.definitions.setting import Setting, is_known
from runner.plugin.tool_declaration import Declaration
from runner.store.location import state_folder
from runner.tools.placeholders import place_of, unused_parameters, variable_names
from runner.tools.sql.address import AddressError, Server, is_spreadsheet
from runner.tools.sql.session import SqlError
from runner.tools.sql.settings import SqlSettings, missing_driver
from runner.tools.sql.tokens import Dialect, Token, code_of, writing_word

_BRACES = re.compile(r"\{\{\s*([^\W\d]\w*)\s*(?:[|.-][^{}]*)?\}\}")
_BRACES_IN_TEXT = re.compile(rf"'[^'\n]*{_BRACES.pattern}[^'\n]*'|{_BRACES.pattern}")
_DIALECTS: tuple[Dialect, ...] = ("postgres", "mysql", "sqlite")


def check(tool: Declaration) -> list[Problem]:
    if problems := list(_shape_problems(tool)):
        return problems
    settings, written = SqlSettings(tool), tool.written.nearest("sql")
    database, query = written.entries["database"], written.entries.get("query")
    try:
        address = settings.address if is_known(database) else None
    except AddressError as error:
        return [Problem(database.key_place, error.message, error.hint)]
    if query and is_known(query):
        # Where a variable that is not set names the database, the query need only suit one kind.
        dialects = (settings.dialect,) if address else _DIALECTS
        problems = min((list(_query_problems(settings, query, dialect)) for dialect in dialects), key=len)
    if address is None or not tool.definition.files.needs_databases:
        return problems
    if isinstance(address, Server):
        return problems + [Problem(database.key_place, missing) for missing in [missing_driver(address)] if missing]
    return problems + list(_file_problems(settings, address, can_try=not errors_in(problems)))


def _shape_problems(tool: Declaration) -> Iterator[Problem]:
    written = tool.written.nearest("sql")
    settings, beside = written.entries, tool.written.entries
    if ("query" in settings) == ("tables" in settings):
        has = "both 'query' and 'tables'" if "query" in settings else "neither 'query' nor 'tables'"
        hint = "Give it one: a query that you write, or  tables: [orders]  for the model to write its own."
        yield Problem(written.key_place, f"'{tool.name}' has {has}.", hint)
    elif "readOnly" in settings and "readOnly" in beside and settings["readOnly"].value != beside["readOnly"].value:
        yield Problem(settings["readOnly"].key_place, "'readOnly' is both true and false for this tool.", "Keep one.")
    elif "tables" in settings:
        if tool.writes:
            message = "With 'tables' the model can only read, so 'readOnly: false' cannot apply."
            yield Problem(_read_only(tool).key_place, message, "For a change, write the statement under 'query'.")
        if tool.fixed:
            message = "With 'tables' the model writes the whole query, so 'fixed' could not keep it to some rows."
            hint = "Write a query in place of 'tables', as in  query: select * from orders where email = :email"
            yield Problem(beside["fixed"].key_place, message, hint)
        elif others := [name for name in tool.parameters.get("properties", {}) if name != "query"]:
            message = f"With 'tables' the only parameter is 'query', so '{others[0]}' would go nowhere."
            yield Problem(tool.parameter_place(others[0]), message, "Remove 'parameters'.")


def _read_only(tool: Declaration) -> Setting:
    return tool.written.get("sql", "readOnly") or tool.written.nearest("readOnly")


def _query_problems(settings: SqlSettings, query: Setting, dialect: Dialect) -> Iterator[Problem]:
    tool, code = settings.tool, code_of(settings.query, dialect)
    if braces := list(_BRACES.finditer(settings.query)):
        yield from (_braces_problem(query, match[0], match[1], dialect) for match in braces)
        return
    if not code or code[-1].kind == "unclosed":
        yield Problem(query.place, "A quote or a comment in this query is never closed." if code else "It is empty.")
        return
    if any(token.key == ";" for token in code):
        yield Problem(place_of(query, ";"), "A query is one statement, and this has several.", "Make a tool of each.")
    if (word := writing_word(code)) and not settings.writes:
        message = f"{word.key} changes something, and the connection of '{tool.name}' is read-only."
        hint = "To allow it, add  readOnly: false  to the tool. A person is then asked before each call."
        yield Problem(place_of(query, word.text), message, hint)
    parameters, used = tool.parameters.get("properties", {}), settings.names_bound(dialect)
    if "user" in parameters and "user" in used:
        message = ":user is the person who is asking, so a parameter cannot also be called 'user'."
        yield Problem(tool.parameter_place("user"), message, "Give it another name, such as customer.")
    if unbound := [*_unbound(query, code, [*parameters, *variable_names(tool)], dialect)]:
        yield from unbound
        return
    unused = (name for name in parameters if name not in used)
    for name, problem in zip(unused, unused_parameters(tool, used), strict=True):
        yield replace(problem, hint=f"Write :{name} where it belongs in the query, or remove it.")


def _unbound(query: Setting, code: list[Token], known: list[str], dialect: Dialect) -> Iterator[Problem]:
    """Finds what is meant to take a value, and would not."""
    for token, after in zip(code, [*code[1:], code[-1]], strict=True):
        if token.kind == "placeholder" and token.name not in known:
            place, close = place_of(query, token.text), nearest(token.name, known)
            hint = (
                f"Did you mean :{close[0]}?" if close else f"Add it under 'parameters', or use {listing(known, 'or')}."
            )
            fix = Fix.replacing(place, f":{close[0]}", certain=False) if close and place.text == token.text else None
            yield Problem(place, f"This tool has no parameter or variable called '{token.name}'.", hint, fix)
        elif token.kind == "text" and (inside := re.fullmatch(r"'(%?):(\w+)(%?)'", token.text)) and inside[2] in known:
            hint = f"Write it like this:  {_joined([inside[1], inside[2], inside[3]], dialect)}"
            yield warning(place_of(query, token.text), f"Within quotes, :{inside[2]} is plain text.", hint)
        elif (
            (token.key == "?" and dialect != "postgres")
            or (token.key == "$" and token.end == after.start)
            or (token.key == "%" and after.text == "s" and token.end == after.start)
        ):
            message = "A value is named with a colon here, as in  where month = :month"
            yield Problem(place_of(query, token.text), message)


def _braces_problem(query: Setting, braces: str, name: str, dialect: Dialect) -> Problem:
    def corrected(match: re.Match[str]) -> str:
        return _joined(_BRACES.split(match[0].strip("'")), dialect)

    place = place_of(query, braces)
    line = place.line_text
    # Where YAML's own quotes are single, the ones in the line are not SQL's.
    is_plain = getattr(query.node, "style", "") != "'" and braces in line
    fix = Fix.of_line(place, _BRACES_IN_TEXT.sub(corrected, line), certain=False) if is_plain else None
    message = f"In a query, write :{name} in place of {braces}, with no quotes around it."
    return Problem(
        place, message, "The value is then sent apart from the query, and can never become a part of it.", fix
    )


def _joined(pieces: list[str], dialect: Dialect) -> str:
    """SQL for a text with values in it. Every second piece is a name."""
    parts = [f":{piece}" if at % 2 else f"'{piece}'" for at, piece in enumerate(pieces) if piece]
    return f"concat({', '.join(parts)})" if dialect == "mysql" and len(parts) > 1 else " || ".join(parts)


def _file_problems(settings: SqlSettings, path: Path, *, can_try: bool) -> Iterator[Problem]:
    tool, database = settings.tool, settings.tool.written.nearest("sql", "database")
    definition, real = tool.definition, Path(os.path.realpath(path))
    store = state_folder(definition.root, definition.env) / "store.sqlite"
    if real.parent.name == ".agentrun" or real == Path(os.path.realpath(store)):
        message = "This is agentrun's own store, with everyone's conversations in it, so no tool can use it."
        yield Problem(database.place, message)
    # Asking `files` has the agent loaded again once the file is there. A write to the file must not.
    elif not path.is_file() and definition.files.kind(path) != "file":
        if "://" in database.value or path.exists():
            yield Problem(database.place, f"There is no file {path}.")
        else:
            yield missing_file(database, definition.files)
    elif is_spreadsheet(path) and settings.writes:
        message = "A spreadsheet can only be read, so 'readOnly: false' cannot apply."
        yield Problem(_read_only(tool).key_place, message, "Remove it, or keep the data in a database.")
    elif is_spreadsheet(path) and can_try:
        problems = list(_spreadsheet_problems(settings, path))
        if problems or settings.tables:
            # The model is shown the columns, so an edit must load the agent again.
            definition.files.kind(path)
        yield from problems


def _spreadsheet_problems(settings: SqlSettings, path: Path) -> Iterator[Problem]:
    from runner.formats.tables import TableError
    from runner.tools.sql.spreadsheet import notes_on, workbook_at

    written = settings.tool.written.nearest("sql")
    place = written.entries["database"].place
    try:
        workbook = workbook_at(path, settings.wanted)
    except TableError as error:
        yield Problem(place, str(error))
        return
    notes = [note for table in workbook.tables for note in table.notes]
    notes += [column.note for column in workbook.columns.values() if column.note]
    try:
        notes = notes if settings.tables else notes_on(settings.query, {}, workbook, is_personal=False)
    except SqlError as error:
        columns = listing([f'"{name}"' for _, name in workbook.columns][:40])
        message = str(error).partition(": ")[2]
        hint = f"The columns are {columns}." if "no such column" in message else ""
        yield Problem(written.entries["query"].place, f"This query cannot be run on {path.name}: {message}", hint)
        return
    yield from (warning(place, note) for note in notes)
