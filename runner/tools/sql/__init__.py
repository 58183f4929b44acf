"""The `sql` kind: runs the file's query, or the model's own SELECT over some tables, on a database or a spreadsheet."""

import asyncio
import logging
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from runner.core.messages import Json, ToolSpec
from runner.core.principal import USER_VARIABLES
from runner.core.text import count, listing, shorten
from runner.definitions.problems import Problem
from runner.engine.run import Run
from runner.engine.tool import Tool, ToolError
from runner.formats.json_schema import full_schema
from runner.plugin.changes import quote
from runner.plugin.setting_values import quoted_value
from runner.plugin.tool_declaration import Declaration, ToolStartError
from runner.plugin.tool_kind import ToolAction
from runner.tools.placeholders import as_text, values_for
from runner.tools.sql.checks import check
from runner.tools.sql.session import SqlError, TableInfo, UnreachableError
from runner.tools.sql.settings import SqlSettings
from runner.tools.sql.tokens import Dialect, quoted

__all__ = ["actions", "build", "check", "columns", "probe", "read_schema", "schemas"]

# Column names that are common in spreadsheets, and that SQL takes for its own words.
_KEYWORDS = {"order", "group", "from", "to", "user", "table", "index", "check", "desc", "end", "case", "limit", "key"}
_log = logging.getLogger(__name__)


def build(tool: Declaration, schema: str | None = None) -> list[Tool]:
    """`schema` is what `read_schema` gave, if it has been asked already."""
    settings = SqlSettings(tool)

    async def call(run: Run, args: Json) -> Any:
        values = {} if settings.tables else _values(settings, run, args)
        session = await asyncio.to_thread(settings.session)

        def work() -> Any:
            if settings.tables:
                rows = session.query(session.confined(str(args["query"]), session.tables(settings.tables)))
            else:
                rows = session.query(settings.query, values)
            return rows.for_model(is_write=settings.writes, as_data=tool.gives_data)

        return await session.run(work)

    if not settings.tables:
        return [Tool(tool.spec(), call)]
    about = [tool.settings.get("description"), read_schema(tool) if schema is None else schema]
    return [Tool(ToolSpec(tool.name, "\n\n".join(filter(None, about)), schemas(tool)[tool.name]), call)]


def _values(settings: SqlSettings, run: Run, args: Json) -> dict[str, Any]:
    values, parameters = values_for(settings.tool, run, args), settings.tool.parameters.get("properties", {})
    for name in settings.names_bound(settings.dialect):
        if name in ("user", *USER_VARIABLES) and name not in parameters:
            # An id is text, also where --var has read it as a number.
            values[name] = as_text(values.get(name))
            if not values[name].strip():
                raise ToolError("Not run: this tool works only for a person who is signed in.")
    return values


def schemas(tool: Declaration) -> dict[str, Json]:
    if not (tables := SqlSettings(tool).tables):
        return {tool.name: tool.parameters}
    own = tool.parameters.get("properties", {}).get("query", {}).get("description")
    query = {"type": "string", "description": own or f"One SQL SELECT statement, which reads only {listing(tables)}."}
    return {tool.name: full_schema({"query": query})}


def read_schema(tool: Declaration, *, may_be_down: bool = False) -> str:
    """What the model is told of the tables. It connects, unless the file has a query. Raises ToolStartError."""
    settings = SqlSettings(tool)
    if not settings.tables:
        return ""
    try:
        session = settings.session()
        with session.connected():
            tables = [_described(table, session.dialect) for table in session.tables(settings.tables)]
            intro = f"Runs one read-only SELECT, in the SQL of {session.product()}, on these tables:"
    except SqlError as error:
        if not (may_be_down and isinstance(error, UnreachableError)):
            place = tool.written.nearest("sql").key_place
            raise ToolStartError([Problem(place, error.message, error.hint)]) from None
        _log.warning(f"'{tool.name}' in {tool.definition.id} will work once its database answers. {error.message}")
        product = "PostgreSQL" if settings.dialect == "postgres" else "MySQL"
        intro = f"Runs one read-only SELECT, in the SQL of {product}. Select one row to see the columns of a table:"
        tables = [f"- {name}" for name in settings.tables]
    limit = f"It gives at most {count(settings.limits.rows, 'row')}, so count and add up within the query."
    return "\n".join([intro, *tables, limit])


def _described(table: TableInfo, dialect: Dialect) -> str:
    def as_typed(name: str) -> str:
        is_plain = re.fullmatch(r"[a-z_][a-z\d_]*", name, 0 if dialect == "postgres" else re.IGNORECASE)
        return name if is_plain and name.lower() not in _KEYWORDS else quoted(name, dialect)

    name = ".".join(map(as_typed, [table.schema, table.name] if table.needs_schema else [table.name]))
    listed = ", ".join(f"{as_typed(column)} {kind}".strip() for column, kind in table.columns)
    return f"- {name}({listed})"


async def probe(tool: Declaration) -> str:
    settings = SqlSettings(tool)
    address, session = settings.address, settings.session()
    # Connecting for a write would take SQLite's lock.
    session.writes = False
    with session.connected():
        found = [table.name for table in session.tables(settings.tables)]
        works = f"{address.name} can be read" if isinstance(address, Path) else f"{session.product()} answers"
        return works + (f", and has {listing(found)}." if found else ".")


def columns(tool: Declaration) -> dict[str, bool]:
    """The names that show whose data it can look up, as far as they are known without connecting."""
    free = (name for name in tool.parameters.get("properties", {}) if not (tool.is_fixed(name) or tool.writes))
    return dict.fromkeys(SqlSettings(tool).tables or free, False)


def actions(tool: Declaration, written: Json, also_named: Collection[str]) -> list[ToolAction]:
    sql = written["sql"] if isinstance(written["sql"], dict) else {}
    database, tables, query = str(sql.get("database", "")), sql.get("tables"), str(sql.get("query", ""))
    where = quoted_value(database, ("tools", tool.name, "sql", "database"))
    # A variable could say either.
    writes = any(one.get("readOnly", True) is not True for one in (written, sql))
    if tables:
        tables = sorted(map(str, tables if isinstance(tables, list) else [tables]))
        named = f"the table{'s' * (len(tables) > 1)} {listing(map(quote, tables))}"
        words = f"read all of {named} in {where}, with queries that the model writes"
    else:
        words = f"{'write to' if writes else 'read'} the database {where} with the query {quote(shorten(query, 500))}"
    return [ToolAction(tool.name, words, True, writes, identity=(database, tables, query.split(), writes))]
