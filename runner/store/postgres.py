"""The store in PostgreSQL, shared by any number of machines."""

import asyncio
import atexit
import re
import threading
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import cache, lru_cache, partial
from typing import Any, TypeVar

from runner.core.availability import why_missing
from runner.core.secrets import redact, secrets_within
from runner.store import processes
from runner.store.database import Refill, Statement, StoreError, Tables
from runner.store.migrations import MIGRATIONS

try:
    import psycopg
    from psycopg import errors
except ModuleNotFoundError:
    raise StoreError(f"PostgreSQL (AGENTRUN_DATABASE_URL) needs a part that {why_missing('psycopg')}") from None

T = TypeVar("T")
Connection = psycopg.Connection[tuple[Any, ...]]

CONNECTIONS = 4
OUTAGE_SECONDS = 120
BEAT_SECONDS, DEAD_AFTER_SECONDS = 2, 15
# SQLite takes writes one at a time. Here two may collide, and the loser sees the winner's rows when it tries again.
_COLLISIONS = (errors.UniqueViolation, errors.DeadlockDetected)
_TRIES_AFTER_COLLISION = 5
_TYPES = {
    "INTEGER PRIMARY KEY AUTOINCREMENT": "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
    "BLOB": "BYTEA",
    "TEXT": 'TEXT COLLATE "C"',
}
_NEW_SCHEMA = "CREATE SCHEMA IF NOT EXISTS agentrun"
_MIGRATION_LOCK = 0x6167656E74
_SEEN = "INSERT INTO processes VALUES (%s, now()) ON CONFLICT (name) DO UPDATE SET seen_at = {} RETURNING seen_at"
# Unlike a SELECT, the second waits for a commit that is still under way.
_NEW_RECEIPT, _LAST_RECEIPT = _SEEN.format("now()"), _SEEN.format("processes.seen_at")


@cache
def postgres_at(url: str) -> "PostgresDatabase":
    """The database at that address. Every agent in a process shares its connections."""
    return PostgresDatabase(url)


class PostgresDatabase:
    """A PostgreSQL store. Calls run in threads, to serve any event loop, and wait out a restart of the database."""

    is_shared = True

    def __init__(self, url: str) -> None:
        self._url = url
        self._threads = ThreadPoolExecutor(CONNECTIONS, "store")
        self._own = threading.local()
        self._opening, self._is_open = threading.Lock(), False
        self._all: list[Connection] = []
        self._closed = threading.Event()
        self._grace_ends = float("-inf")

    async def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        return await self._run(lambda connection: connection.execute(_ours(sql), _storable(parameters)).fetchall())

    async def write(self, *statements: Statement, durable: bool = False) -> int:
        """Write, always durably: a process outlives a crash of the database, and goes on from what it wrote."""
        committing: list[tuple[object, int]] = []

        def attempt(connection: Connection) -> int:
            # The connection may break around the commit, so each write leaves a receipt. A transaction's number
            # will not do: after a crash it is given out again.
            writer = (f"{processes.this_process()}#{threading.get_ident()}",)
            if committing and connection.execute(_LAST_RECEIPT, writer).fetchall()[0][0] == committing[-1][0]:
                return committing[-1][1]
            with connection.transaction():
                with connection.pipeline():
                    *_, last = [connection.execute(_ours(sql), _storable(values)) for sql, values in statements]
                    receipt = connection.execute(_NEW_RECEIPT, writer)
                committing.append((receipt.fetchall()[0][0], last.rowcount))
            return last.rowcount

        return await self._run(attempt)

    async def scrub(self, *, quickly: bool = False) -> None:
        if not quickly:
            await self._run(partial(_for_each_table, "VACUUM"))

    async def is_alive(self, process: str) -> bool:
        # Just after an outage, nobody has had the time to show that they are. The server's start does not mark the
        # end of one, since recovery comes after it, so one that this process sat through counts too.
        sql = f"""SELECT GREATEST(seen_at, pg_postmaster_start_time()) > now() - INTERVAL '{DEAD_AFTER_SECONDS} seconds'
            FROM processes WHERE name = ?"""
        rows = await self.query(sql, (process,))
        return bool(rows) and (rows[0][0] or time.monotonic() < self._grace_ends)

    async def export(self, names: Sequence[str], write: Callable[[Tables], None]) -> None:
        def attempt(connection: Connection) -> None:
            with connection.transaction(), closing(_tables(connection, names)) as tables:
                connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                write(tables)

        await self._run(attempt)

    async def fill(self, tables: Callable[[], Tables], refill: Refill) -> None:
        keep_old = refill.keep_old

        def attempt(connection: Connection) -> None:
            nonlocal keep_old
            with connection.transaction(), closing(tables()) as source:
                _lock(connection, refill.tables)
                if keep_old:
                    keep_old(_tables(connection, refill.tables))
                for sql, values in refill.before:
                    connection.execute(_ours(sql), values)
                for table, rows in source:
                    connection.execute(f"DELETE FROM {table}")
                    with connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                        for row in rows:
                            copy.write_row(_storable(row))
                            # Otherwise what the server has not yet taken piles up in memory.
                            while connection.pgconn.flush():
                                time.sleep(0.001)
                for sql, values in refill.after:
                    connection.execute(_ours(sql), values)
                # If the connection breaks around the commit, another try may find the new rows there.
                keep_old = None

        await self._run(attempt)

    async def _run(self, work: Callable[[Connection], T]) -> T:
        future = asyncio.get_running_loop().run_in_executor(self._threads, self._persist, work)
        try:
            return await asyncio.shield(future)
        except asyncio.CancelledError:
            # What the caller writes on its way out must come after this.
            await asyncio.wait([future], timeout=5)
            future.add_done_callback(lambda done: done.exception())
            raise

    def _persist(self, work: Callable[[Connection], T]) -> T:
        deadline, collisions = time.monotonic() + OUTAGE_SECONDS, 0
        while True:
            try:
                return work(self._connection())
            except (psycopg.Error, UnicodeError) as error:
                connection = getattr(self._own, "connection", None)
                is_outage = self._is_open and not self._closed.is_set() and (connection is None or connection.closed)
                if is_outage and time.monotonic() < deadline and threading.main_thread().is_alive():
                    # With no connection to lose, it was a new one that failed: the database is out of reach.
                    if connection is None:
                        self._grace_ends = time.monotonic() + DEAD_AFTER_SECONDS
                    time.sleep(0.25)
                elif not isinstance(error, _COLLISIONS) or (collisions := collisions + 1) > _TRIES_AFTER_COLLISION:
                    raise _unusable(self._url, error) from None

    def _connection(self) -> Connection:
        connection: Connection | None = getattr(self._own, "connection", None)
        if connection and not connection.closed:
            return connection
        self._own.connection = None
        connection = psycopg.connect(
            self._url, autocommit=True, connect_timeout=10, keepalives_idle=10, tcp_user_timeout=30_000
        )
        self._all = [*(one for one in self._all if not one.closed), connection]
        connection.execute("SET search_path = agentrun")
        with self._opening:
            if not self._is_open:
                _migrate(connection)
                _beat(connection)
                threading.Thread(target=self._keep_beating, daemon=True).start()
                atexit.register(self.close)
                self._is_open = True
        self._own.connection = connection
        return connection

    def _keep_beating(self) -> None:
        while not self._closed.wait(BEAT_SECONDS):
            with suppress(StoreError):
                self._persist(_beat)

    def close(self) -> None:
        """Disconnect and mark this process as gone, so that nobody waits to take its work over."""
        if self._closed.is_set() or not self._is_open:
            return
        self._closed.set()
        self._threads.shutdown(wait=False)
        for connection in self._all:
            connection.close()
        old = "DELETE FROM agentrun.processes WHERE starts_with(name, %s) OR seen_at < now() - INTERVAL '1 day'"
        with suppress(psycopg.Error), psycopg.connect(self._url, connect_timeout=2) as connection:
            connection.execute(old, (processes.this_process(),))


def check_postgres(url: str) -> str:
    hint = "Check that address, and that the database is running."
    try:
        with psycopg.connect(url, connect_timeout=10) as connection:
            _refuse_newer(version := _version(connection))
            # What a run would write first, taken back.
            write = "UPDATE agentrun.format SET version = 0 WHERE false" if version else _NEW_SCHEMA
            hint = "Give its user the right to write there."
            with connection.transaction(force_rollback=True):
                connection.execute(write)
            return f"PostgreSQL {connection.info.server_version // 10_000} can be read and written."
    except (psycopg.Error, UnicodeError) as error:
        raise _unusable(url, error, hint) from None


def _unusable(url: str, error: Exception, hint: str = "") -> StoreError:
    reason = redact(str(error).partition("\n")[0], [url, *secrets_within(url)])
    return StoreError(f"The database in AGENTRUN_DATABASE_URL cannot be used ({reason}).", hint)


def _refuse_newer(version: int) -> None:
    if version > len(MIGRATIONS):
        raise StoreError("The database was written by a newer agentrun. Update this one to open it.")


@lru_cache(maxsize=512)
def _ours(sql: str) -> str:
    return sql.replace("%", "%%").replace("?", "%s")


def _storable(values: Sequence[Any]) -> list[Any]:
    """Replace NUL, which PostgreSQL's text cannot hold."""
    return [value.replace("\0", "\ufffd") if isinstance(value, str) else value for value in values]


def _tables(connection: Connection, names: Sequence[str]) -> Tables:
    for name in names:
        with closing(_rows(connection, name)) as rows:
            yield name, rows


def _rows(connection: Connection, table: str) -> Generator[tuple[Any, ...], None, None]:
    """One at a time. The connection is held until this is closed."""
    yield from connection.cursor().stream(f"SELECT * FROM {table}")


def _lock(connection: Connection, tables: Sequence[str]) -> None:
    """Keep writers out. They take tables in any order, so this lets go and begins again before a deadlock is due."""
    connection.execute("SET LOCAL lock_timeout = '300ms'")
    deadline = time.monotonic() + OUTAGE_SECONDS
    while True:
        try:
            with connection.transaction():
                connection.execute(f"LOCK TABLE {', '.join(tables)} IN EXCLUSIVE MODE")
            break
        except errors.LockNotAvailable:
            if time.monotonic() > deadline:
                raise
    connection.execute("SET LOCAL lock_timeout TO DEFAULT")


def _beat(connection: Connection) -> None:
    connection.execute(_NEW_RECEIPT, (processes.this_process(),))


def _for_each_table(command: str, connection: Connection) -> None:
    for (table,) in connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'agentrun'").fetchall():
        connection.execute(f"{command} {table}")


def _version(connection: Connection) -> int:
    if connection.execute("SELECT 1 FROM pg_tables WHERE schemaname = 'agentrun' AND tablename = 'format'").fetchall():
        return int(connection.execute("SELECT version FROM agentrun.format").fetchall()[0][0])
    return 0


def _migrate(connection: Connection) -> None:
    if _version(connection) == len(MIGRATIONS):
        return
    with connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock(%s)", (_MIGRATION_LOCK,))
        _refuse_newer(version := _version(connection))
        if not version:
            connection.execute(_NEW_SCHEMA)
            connection.execute("CREATE TABLE format AS SELECT 0 AS version")
            connection.execute("CREATE TABLE processes (name TEXT PRIMARY KEY, seen_at TIMESTAMPTZ NOT NULL)")
        for sql in (sql for migration in MIGRATIONS[version:] for sql in migration):
            connection.execute(re.sub(rf"\b(?:{'|'.join(_TYPES)})\b", lambda word: _TYPES[word[0]], sql))
        connection.execute("UPDATE format SET version = %s", (len(MIGRATIONS),))
