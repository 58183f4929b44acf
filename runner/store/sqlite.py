"""The store as one SQLite file, shared safely between processes."""

import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from runner.store.database import Refill, Statement, StoreError, Tables
from runner.store.migrations import MIGRATIONS
from runner.store.processes import is_running_here

_BUSY_SECONDS, _CHECK_SECONDS = 30, 10
_QUICK_SCRUB_MS = 100


class SqliteDatabase:
    """A SQLite store, opened on first use. A statement takes microseconds, so it runs on the caller's thread."""

    is_shared = False

    def __init__(self, folder: Path | None, *, create: bool = True) -> None:
        """Without `create`, a store that does not exist is read as empty. Without a folder, it is in memory."""
        self._create = create and folder is not None
        self._path = folder / "store.sqlite" if folder else Path()
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None

    async def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        with self._connected() as connection:
            return connection.execute(sql, parameters).fetchall()

    async def write(self, *statements: Statement, durable: bool = False) -> int:
        with self._connected() as connection:
            if durable:
                connection.execute("PRAGMA synchronous = FULL")
            try:
                with connection:
                    connection.execute("BEGIN IMMEDIATE")
                    return [connection.execute(sql, parameters).rowcount for sql, parameters in statements][-1]
            finally:
                if durable:
                    connection.execute("PRAGMA synchronous = NORMAL")

    async def scrub(self, *, quickly: bool = False) -> None:
        with self._connected() as connection:
            if quickly:
                # Deleted rows are overwritten, so only the log has them. A reader may keep it for a while longer.
                connection.execute(f"PRAGMA busy_timeout = {_QUICK_SCRUB_MS}")
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                connection.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")
                return
            connection.execute("VACUUM")
            if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise StoreError(f"Another program is reading {self._path}, so it could not be cleaned. Try again.")

    def try_scrub(self, *, rewrite: bool) -> bool:
        """Scrub on a connection of its own, so that reads go on. False if a reader kept the log from being emptied."""
        if not self._path.is_file():
            return True
        try:
            with closing(sqlite3.connect(self._path, timeout=_BUSY_SECONDS, isolation_level=None)) as connection:
                if rewrite:
                    connection.execute("VACUUM")
                # This copies the log's pages without keeping writers out, which leaves little for the next to do.
                connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
                connection.execute(f"PRAGMA busy_timeout = {_QUICK_SCRUB_MS}")
                tries = (connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall() for _ in range(5))
                return any(not rows[0][0] for rows in tries)
        except sqlite3.Error as error:
            raise self._unusable(error) from error

    @property
    def size(self) -> int:
        return self._path.stat().st_size if self._path.is_file() else 0

    async def is_alive(self, process: str) -> bool:
        return is_running_here(process)

    async def export(self, names: Sequence[str], write: Callable[[Tables], None]) -> None:
        with closing(self.read_tables(names)) as tables:
            write(tables)

    async def fill(self, tables: Callable[[], Tables], refill: Refill) -> None:
        self.replace_rows(tables(), refill)

    def read_tables(self, names: Sequence[str]) -> Tables:
        with self.as_of_now() as connection:
            yield from _tables(connection, names)

    def replace_rows(self, tables: Tables, refill: Refill | None = None) -> None:
        refill = refill or Refill(())
        with self._connected() as connection, closing(tables):
            connection.execute("PRAGMA synchronous = FULL")
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                if refill.keep_old:
                    refill.keep_old(_tables(connection, refill.tables))
                for statement in refill.before:
                    connection.execute(*statement)
                for table, rows in tables:
                    connection.execute(f"DELETE FROM {table}")
                    width = len(connection.execute(f"SELECT * FROM {table}").description)
                    connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * width)})", rows)
                for statement in refill.after:
                    connection.execute(*statement)
            connection.execute("PRAGMA synchronous = NORMAL")

    def close(self) -> None:
        """The last connection to close leaves the whole store in its one file."""
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    @contextmanager
    def as_of_now(self) -> Iterator[sqlite3.Connection]:
        """A connection in one read transaction, so that no write shows between its queries."""
        with self._connected() as connection, connection:
            connection.execute("BEGIN")
            yield connection

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                self._connection = self._connection or self._open()
                yield self._connection
            except (sqlite3.Error, OSError) as error:
                raise self._unusable(error) from error

    def check(self) -> str:
        from tempfile import TemporaryFile

        try:
            if not self._path.exists():
                nearest = next(folder for folder in self._path.parents if folder.exists())
                with TemporaryFile(dir=nearest):
                    return f"The first run will make it, as {self._path}"
            with closing(sqlite3.connect(self._path, timeout=_CHECK_SECONDS, isolation_level=None)) as connection:
                connection.execute("BEGIN IMMEDIATE")
                self._refuse_newer(_version(connection))
                # Only a write shows that a file is read-only. Closing rolls it back.
                connection.execute("CREATE TABLE can_be_written (x)")
        except (sqlite3.Error, OSError) as error:
            raise self._unusable(error) from error
        return f"{self._path} can be read and written."

    def _unusable(self, error: sqlite3.Error | OSError) -> StoreError:
        reason = error.strerror if isinstance(error, OSError) else error
        return StoreError(
            f"Conversations and runs are kept in {self._path}, which cannot be used ({reason}). "
            "Set AGENTRUN_HOME to another folder to keep them there instead."
        )

    def _refuse_newer(self, version: int) -> None:
        if version > len(MIGRATIONS):
            raise StoreError(f"{self._path} was written by a newer agentrun. Update this one to open it.")

    def _open(self) -> sqlite3.Connection:
        folder = self._path.parent
        if not self._create and not self._path.is_file():
            self._migrate(empty := sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False))
            weakref.finalize(self, empty.close)
            return empty
        make_private_folder(folder)
        connection = sqlite3.connect(self._path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        weakref.finalize(self, connection.close)
        _use_write_ahead_log(connection)
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA secure_delete = ON")
        self._migrate(connection)
        return connection

    def _migrate(self, connection: sqlite3.Connection) -> None:
        if _version(connection) == len(MIGRATIONS):
            return
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            self._refuse_newer(version := _version(connection))
            for migration in MIGRATIONS[version:]:
                for sql in migration:
                    connection.execute(sql)
            connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def make_private_folder(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # A folder that holds other things is someone else's, and hiding those from git would be a surprise.
    if folder.name == ".agentrun" or not any(folder.iterdir()):
        ignore = folder / ".gitignore"
        if not ignore.exists():
            ignore.write_text("*\n")


def _tables(connection: sqlite3.Connection, names: Sequence[str]) -> Tables:
    for name in names:
        yield name, connection.execute(f"SELECT * FROM {name}")


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    # When two processes create the file at once, this one statement fails instead of waiting its turn.
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
