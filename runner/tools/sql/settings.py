"""The settings of one `sql` tool, and the session that they lead to."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from runner.core.availability import why_missing
from runner.core.extras import how_to_install
from runner.core.principal import USER_VARIABLES
from runner.engine.tool import Tool
from runner.plugin.tool_declaration import Declaration
from runner.tools.sql.address import Server, address_of, is_spreadsheet
from runner.tools.sql.results import Limits
from runner.tools.sql.session import Session, SqlError
from runner.tools.sql.tokens import Dialect, code_of

if TYPE_CHECKING:
    from runner.tools.sql.spreadsheet import Wanted


class SqlSettings:
    def __init__(self, tool: Declaration) -> None:
        self.tool, settings = tool, tool.kind_settings("database")
        self.query: str = settings.get("query", "")
        tables = settings.get("tables", [])
        self.tables: list[str] = [tables] if isinstance(tables, str) else list(dict.fromkeys(tables))
        self.writes = tool.writes is True
        characters = tool.max_result_characters or Tool.max_result_characters
        self.limits = Limits(settings["maxRows"], characters, tool.timeout_seconds)

    @property
    def address(self) -> Server | Path:
        """Raises AddressError."""
        return address_of(self.tool.written.nearest("sql", "database"))

    @property
    def dialect(self) -> Dialect:
        return address.dialect if isinstance(address := self.address, Server) else "sqlite"

    def names_bound(self, dialect: Dialect) -> list[str]:
        return list(dict.fromkeys(one.name for one in code_of(self.query, dialect) if one.kind == "placeholder"))

    @property
    def wanted(self) -> "Wanted":
        from runner.tools.sql.spreadsheet import Wanted

        names = [token.name for token in code_of(self.query, "sqlite") if token.kind in ("word", "quoted")]
        is_personal = bool(self.tool.fixed or {"user", *USER_VARIABLES} & {*self.names_bound("sqlite")})
        return Wanted(tuple(self.tables or dict.fromkeys(names)), not self.tables, is_personal)

    def session(self) -> Session:
        """It has yet to connect. This may import a driver, so it is not for the event loop."""
        address = self.address
        if isinstance(address, Path) and is_spreadsheet(address):
            from runner.tools.sql.spreadsheet import SpreadsheetSession

            return SpreadsheetSession(address, self.wanted, self.limits)
        if isinstance(address, Path):
            from runner.tools.sql.sqlite import SqliteSession

            return SqliteSession(address, self.limits, writes=self.writes)
        if missing := missing_driver(address):
            raise SqlError(missing)
        if address.dialect == "mysql":
            from runner.tools.sql.mysql import MysqlSession

            return MysqlSession(address, self.limits, writes=self.writes)
        from runner.tools.sql.postgres import PostgresSession

        return PostgresSession(address, self.limits, writes=self.writes)


def missing_driver(server: Server) -> str:
    if find_spec("pymysql" if server.dialect == "mysql" else "psycopg"):
        return ""
    if server.dialect == "mysql":
        return f"MySQL and MariaDB need a part that is not installed. {how_to_install('mysql')}"
    return f"PostgreSQL needs a part that {why_missing('psycopg')}"
