"""Session: one connection for one call, in a thread of its own.

Nothing is pooled. So a reload leaves nothing open, a restarted database needs no recovery, and no call inherits what
another has set.
"""

import asyncio
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, contextmanager
from typing import Any, ClassVar, NamedTuple, TypeVar

from runner.core.descriptions import IN_DOUBT
from runner.core.secrets import HIDDEN
from runner.core.text import count, listing, nearest, shorten
from runner.engine.tool import ToolError
from runner.tools.sql.address import Server
from runner.tools.sql.results import Limits, Rows
from runner.tools.sql.tokens import Dialect

T = TypeVar("T")
CONNECT_SECONDS = 10
_STOP_TRIES, _STOP_PAUSE_SECONDS = 10, 0.2
_UNKNOWN = f"It {IN_DOUBT}, so do not repeat it."
# So that a busy agent cannot use up a server's connections.
_slots = threading.BoundedSemaphore(16)


class SqlError(ToolError):
    """The database failed, or refused."""


class UnreachableError(SqlError):
    """It may answer later."""


class Refusal(SqlError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"Not run: {reason}")


class TableInfo(NamedTuple):
    name: str
    # Each is a name and a type.
    columns: list[tuple[str, str]]
    schema: str = ""
    # Whether the name alone does not lead to it.
    needs_schema: bool = False
    notes: Sequence[str] = ()


class Session(ABC):
    """A subclass's methods block, and raise SqlError."""

    dialect: ClassVar[Dialect]
    # Whether what a statement has done is sure to be undone if it is not committed.
    rolls_back: ClassVar[bool] = True

    def __init__(self, limits: Limits, *, writes: bool) -> None:
        self.limits, self.writes = limits, writes
        self._is_stopped = self._has_begun = self._is_committing = False
        self._commit_lock = threading.Lock()
        # Keeps a connection from being closed while another thread interrupts it.
        self._closing = threading.Lock()

    @abstractmethod
    def connected(self) -> AbstractContextManager[None]:
        """The other methods are called within it. Whatever was not committed is undone at its end."""

    @abstractmethod
    def product(self) -> str:
        """Such as "PostgreSQL 15", which tells the model which SQL to write."""

    @abstractmethod
    def tables(self, names: Sequence[str]) -> list[TableInfo]: ...

    @abstractmethod
    def confined(self, sql: str, tables: Sequence[TableInfo]) -> str:
        """The model's query as it is to be sent. Raises Refusal unless it only reads `tables`."""

    @abstractmethod
    def _execute(self, sql: str, values: Mapping[str, Any] | None, rows: Rows) -> None: ...

    @abstractmethod
    def _commit(self) -> None: ...

    @abstractmethod
    def _interrupt(self) -> None:
        """Has the database stop the statement. It is called from another thread, at any moment, and never raises."""

    def query(self, sql: str, values: Mapping[str, Any] | None = None) -> Rows:
        """Without `values`, the text is sent as it is."""
        rows = Rows(self.limits)
        with self._unless_stopped():
            self._has_begun = True
        try:
            self._execute(sql, values, rows)
        except (UnicodeError, OverflowError):
            raise SqlError("A value has a character, or is a number, that the database cannot take.") from None
        if self.writes:
            with self._unless_stopped():
                self._is_committing = True
            self._commit()
        return rows

    async def run(self, work: Callable[[], T]) -> T:
        """Does `work` while connected. At the time limit, or if the caller is cancelled, the database is stopped."""
        done: Future[T] = Future()

        def in_thread() -> None:
            with _slots:
                if done.set_running_or_notify_cancel():
                    try:
                        with self.connected():
                            result = work()
                        done.set_result(result)
                    except BaseException as error:
                        done.set_exception(error)

        # A daemon, since a connection that is still being made cannot be interrupted and must not hold up Ctrl-C.
        threading.Thread(target=in_thread, name="sql", daemon=True).start()
        try:
            # A little before the tool's own limit, so that the model is told what became of the query.
            async with asyncio.timeout(self.limits.seconds - min(self.limits.seconds / 10, 0.5)):
                return await asyncio.wrap_future(done)
        except TimeoutError:
            await asyncio.to_thread(self._stop, done)
            raise self.too_long() from None
        except asyncio.CancelledError:
            await asyncio.shield(asyncio.to_thread(self._stop, done))
            raise

    def too_long(self) -> SqlError:
        limit = f"the time limit of {count(self.limits.seconds, 'second')}"
        what = f"The query did not finish within {limit}, and was stopped."
        return self.cut_short(what if self._has_begun else f"The database did not answer within {limit}.")

    def cut_short(self, message: str) -> SqlError:
        """An error that also says what became of a write."""
        is_unknown = self._is_committing or (self._has_begun and not self.rolls_back)
        return SqlError(f"{message} {_UNKNOWN if is_unknown else 'Nothing was changed.'}" if self.writes else message)

    @contextmanager
    def _unless_stopped(self) -> Iterator[None]:
        with self._commit_lock:
            if self._is_stopped:
                raise self.too_long()
            yield

    def _stop(self, done: "Future[Any]") -> None:
        with self._commit_lock:
            self._is_stopped = True
        # Again and again, since an interruption that comes just before the statement starts is lost.
        for _ in range(_STOP_TRIES):
            self._interrupt()
            if not self._has_begun or wait([done], _STOP_PAUSE_SECONDS).done:
                return


def unreachable(server: Server, reason: object) -> SqlError:
    text = str(reason).replace(server.password, HIDDEN) if server.password else str(reason)
    return UnreachableError(f"The database cannot be reached: {shorten(text, 400)}")


def refused(reason: str) -> SqlError:
    return SqlError(f"The database refused the query: {shorten(reason, 600)}")


def read_only() -> Refusal:
    return Refusal("the query would change something, and this tool is read-only.")


def other_table(name: str, tables: Sequence[TableInfo]) -> Refusal:
    """It is the same whether or not there is such a table."""
    known = listing(f"{one.schema}.{one.name}" if one.needs_schema else one.name for one in tables)
    return Refusal(f"the table '{shorten(name, 80)}' is not allowed. This tool can read only {known}.")


def table_called(written: str, known: Sequence[TableInfo]) -> TableInfo:
    """The one that an entry of `tables` means. Letter case counts only to tell two apart."""
    name = written.replace('"', "").replace("`", "").strip()
    for fold in (str, str.lower):
        for one in known:
            if fold(name) in map(fold, [f"{one.schema}.{one.name}", *[one.name] * (not one.needs_schema)]):
                return one
    names = [f"{one.schema}.{one.name}" if one.needs_schema else one.name for one in known]
    close = [one for one in names if one.lower().endswith(f".{name.lower()}")] or nearest(name, names)
    hint = f"Did you mean '{close[0]}'?" if close else ""
    raise SqlError(f"The database has no table called '{written}' that this user can read.", hint)
