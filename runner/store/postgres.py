"""The store in PostgreSQL, shared by any number of machines."""

import asyncio
import atexit
import logging
import re
import threading
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress
from functools import cache, lru_cache, partial
from typing import Any, TypeVar

from runner.core.availability import why_missing
from runner.core.secrets import redact, secrets_within
from runner.store import processes
from runner.store.database import DiskFull, Refill, Statement, StoreError, StoreUnavailable, Tables
from runner.store.migrations import IN_POSTGRES, MIGRATIONS

try:
    import psycopg
    from psycopg import errors

    from runner.store.postgres_pool import Connection, Pool, connect
except ModuleNotFoundError:
    raise StoreError(f"PostgreSQL (AGENTRUN_DATABASE_URL) needs a part that {why_missing('psycopg')}") from None

logger = logging.getLogger(__name__)
# It warns of its own clearing up after an error, which is reported in words anyway.
logging.getLogger("psycopg").setLevel(logging.ERROR)

T = TypeVar("T")

CONNECTIONS = 3
OUTAGE_SECONDS = 120
BEAT_SECONDS, DEAD_AFTER_SECONDS = 2, 15
# After this long without a heartbeat of our own, others may have been held up as we were.
_HELD_UP_SECONDS = DEAD_AFTER_SECONDS - 2 * BEAT_SECONDS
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
# For one transaction only, since behind a pooler the next may be in another session.
_IN_OUR_SCHEMA = "SELECT set_config('search_path', 'agentrun', true)"
_SEEN = """INSERT INTO agentrun.processes VALUES (%s, now())
    ON CONFLICT (name) DO UPDATE SET seen_at = {} RETURNING seen_at"""
# Unlike a SELECT, the second waits for a commit that is still under way.
_NEW_RECEIPT, _LAST_RECEIPT = _SEEN.format("now()"), _SEEN.format("processes.seen_at")
_IS_RECENT = f"seen_at > now() - INTERVAL '{DEAD_AFTER_SECONDS} seconds'"
# A shard is held by a row of its name, which its process keeps recent.
_TAKE_SHARD = f"""INSERT INTO agentrun.processes
    SELECT 'shard ' || number, now() FROM generate_series(0, (SELECT count(*) FROM agentrun.processes)) AS number
    WHERE 'shard ' || number NOT IN (SELECT name FROM agentrun.processes WHERE {_IS_RECENT}) ORDER BY number LIMIT 1
    ON CONFLICT (name) DO UPDATE SET seen_at = now() WHERE NOT processes.{_IS_RECENT} RETURNING name, seen_at"""
_KEEP_SHARD = "UPDATE agentrun.processes SET seen_at = now() WHERE name = %s AND seen_at = %s RETURNING seen_at"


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
        self._pool = Pool(url)
        self._opening, self._is_open = threading.Lock(), False
        self._closed = threading.Event()
        self._grace_ends, self._last_beat = float("-inf"), float("inf")
        self.shard, self._is_away = 0, False
        # Its row in `processes`, as this process last wrote it.
        self._shard_row: tuple[Any, ...] = (None, None)

    async def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        def attempt(connection: Connection) -> list[tuple[Any, ...]]:
            # A pipeline is one transaction, and one round trip.
            with connection.pipeline():
                connection.execute(_IN_OUR_SCHEMA)
                cursor = connection.execute(_ours(sql), _storable(parameters))
            return cursor.fetchall()

        return await self._run(attempt)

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
                    connection.execute(_IN_OUR_SCHEMA)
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
        return bool(rows) and (rows[0][0] or time.monotonic() < self._grace_ends or self._is_held_up())

    async def export(self, names: Sequence[str], write: Callable[[Tables], None]) -> None:
        def attempt(connection: Connection) -> None:
            with connection.transaction(), closing(_tables(connection, names)) as tables:
                connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                connection.execute(_IN_OUR_SCHEMA)
                write(tables)

        await self._run(attempt)

    async def fill(self, tables: Callable[[], Tables], refill: Refill) -> None:
        keep_old = refill.keep_old

        def attempt(connection: Connection) -> None:
            nonlocal keep_old
            with connection.transaction(), closing(tables()) as source:
                connection.execute(_IN_OUR_SCHEMA)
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
        deadline, collisions, has_failed = time.monotonic() + OUTAGE_SECONDS, 0, False
        while True:
            connection, is_lost = None, True
            try:
                with self._pool.connection() as connection:
                    try:
                        self._open(connection)
                        result = work(connection)
                    except errors.ProtocolViolation:
                        # A pooler says this when it has no server, and then hangs up.
                        connection.close()
                        raise
                    finally:
                        is_lost = connection.closed
                self._note_outage(None)
                return result
            except (psycopg.Error, UnicodeError) as error:
                is_outage = is_lost and self._is_open and not self._closed.is_set()
                if is_outage and time.monotonic() < deadline and threading.main_thread().is_alive():
                    # With no connection to lose, it was a new one that failed: the database is out of reach.
                    if connection is None:
                        self._grace_ends = time.monotonic() + DEAD_AFTER_SECONDS
                    # One lost connection is no outage.
                    if has_failed:
                        self._note_outage(error)
                    has_failed = True
                    self._pool.close_idle(0)
                    time.sleep(0.25)
                elif is_outage:
                    raise StoreUnavailable(_unusable(self._url, error).message) from None
                elif not isinstance(error, _COLLISIONS) or (collisions := collisions + 1) > _TRIES_AFTER_COLLISION:
                    raise _unusable(self._url, error) from None

    def _note_outage(self, error: Exception | None) -> None:
        """Logs when one begins, and when it ends."""
        was_away, self._is_away = self._is_away, error is not None
        if error and not was_away:
            logger.warning("%s Work waits for it, for up to %d seconds.", _unusable(self._url, error), OUTAGE_SECONDS)
        elif was_away and not error:
            logger.warning("The database is back.")

    def _open(self, connection: Connection) -> None:
        with self._opening:
            if not self._is_open:
                _migrate(connection)
                self._beat(connection)
                threading.Thread(target=self._keep_beating, daemon=True).start()
                atexit.register(self.close)
                self._is_open = True

    def _keep_beating(self) -> None:
        while not self._closed.wait(BEAT_SECONDS):
            with suppress(StoreError):
                if not self._beat_in_turn():
                    self._persist(self._beat)
            self._pool.close_idle()

    def _beat_in_turn(self) -> bool:
        """Beat as any other call would, to need no connection more. False if all are busy for too long."""
        try:
            beat = self._threads.submit(self._persist, self._beat)
        except RuntimeError:  # The process is ending.
            return self._closed.is_set()
        if wait([beat], BEAT_SECONDS).not_done and beat.cancel():
            return False
        beat.result()
        return True

    def _beat(self, connection: Connection) -> None:
        connection.execute(_NEW_RECEIPT, (processes.this_process(),))
        if kept := connection.execute(_KEEP_SHARD, self._shard_row).fetchone():
            self._shard_row = (self._shard_row[0], *kept)
        else:
            # Until then two processes may have had one shard, which only made them wait for each other.
            while not (taken := connection.execute(_TAKE_SHARD).fetchone()):
                pass
            self._shard_row, self.shard = taken, int(taken[0].split()[1])
        if self._is_held_up():
            self._grace_ends = time.monotonic() + DEAD_AFTER_SECONDS
        self._last_beat = time.monotonic()

    def _is_held_up(self) -> bool:
        """Behind a pooler, an outage may show only as a long wait."""
        return time.monotonic() - self._last_beat > _HELD_UP_SECONDS

    def close(self) -> None:
        """Disconnect and mark this process as gone, so that nobody waits to take its work over."""
        if self._closed.is_set() or not self._is_open:
            return
        self._closed.set()
        self._threads.shutdown(wait=False)
        self._pool.close()
        old = """DELETE FROM agentrun.processes
            WHERE starts_with(name, %s) OR (name = %s AND seen_at = %s) OR seen_at < now() - INTERVAL '1 day'"""
        with suppress(psycopg.Error), connect(self._url, seconds=2) as connection:
            connection.execute(old, (processes.this_process(), *self._shard_row))


def check_postgres(url: str) -> str:
    hint = "Check that address, and that the database is running."
    try:
        with connect(url) as connection:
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
    if isinstance(error, errors.DiskFull):
        return DiskFull(f"The database in AGENTRUN_DATABASE_URL cannot be written: {DiskFull.WORDS}.")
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


def _for_each_table(command: str, connection: Connection) -> None:
    for (table,) in connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'agentrun'").fetchall():
        connection.execute(f"{command} agentrun.{table}")


def _version(connection: Connection) -> int:
    if connection.execute("SELECT 1 FROM pg_tables WHERE schemaname = 'agentrun' AND tablename = 'format'").fetchall():
        return int(connection.execute("SELECT version FROM agentrun.format").fetchall()[0][0])
    return 0


def _migrate(connection: Connection) -> None:
    if _version(connection) == len(MIGRATIONS):
        return
    with connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock(%s)", (_MIGRATION_LOCK,))
        connection.execute(_IN_OUR_SCHEMA)
        _refuse_newer(version := _version(connection))
        if not version:
            connection.execute(_NEW_SCHEMA)
            connection.execute("CREATE TABLE format AS SELECT 0 AS version")
            connection.execute("CREATE TABLE processes (name TEXT PRIMARY KEY, seen_at TIMESTAMPTZ NOT NULL)")
        due = (one for migration in MIGRATIONS[version:] for one in migration)
        for sql in (sql for one in due for sql in IN_POSTGRES.get(one, [one])):
            connection.execute(re.sub(rf"\b(?:{'|'.join(_TYPES)})\b", lambda word: _TYPES[word[0]], sql))
        connection.execute("UPDATE format SET version = %s", (len(MIGRATIONS),))
