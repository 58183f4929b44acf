"""The small interface that all stored state goes through."""

from collections.abc import Callable, Generator, Iterable, Sequence
from typing import Any, NamedTuple, Protocol

from runner.core.errors import AgentrunError

Statement = tuple[str, Sequence[Any]]
# Each table's name and rows, which are read as they are asked for.
Tables = Generator[tuple[str, Iterable[Sequence[Any]]], None, None]


class Refill(NamedTuple):
    """What else happens in the transaction that replaces the rows of `tables`, while nobody else can write to them."""

    tables: Sequence[str]
    keep_old: Callable[[Tables], None] | None = None
    before: Sequence[Statement] = ()
    after: Sequence[Statement] = ()


class StoreError(AgentrunError):
    """The store cannot be used."""

    kind = "store"


class StoreUnavailable(StoreError):
    """The store is full or out of reach. What met it is left unfinished, to be carried on when that has passed."""


class DiskFull(StoreUnavailable):
    """The store has no room."""

    # In its message, by which it is still known in a run's result.
    WORDS = "the disk is full"


class Database(Protocol):
    """A SQL database. Parameters are written `?`, and the SQL must suit both SQLite and PostgreSQL."""

    # Other machines may use it too.
    is_shared: bool
    # A small number that no other live process has, once the store is open. Totals and audit chains are split by it.
    shard: int

    async def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]: ...

    async def write(self, *statements: Statement, durable: bool = False) -> int:
        """Run one transaction, and return how many rows its last statement changed. `durable` waits for the disk."""

    async def export(self, names: Sequence[str], write: Callable[[Tables], None]) -> None:
        """Give `write` these tables as they were at one moment. It is called again if the connection breaks."""

    async def fill(self, tables: Callable[[], Tables], refill: Refill) -> None:
        """Put these rows in place of each table's own, all or none."""

    async def scrub(self, *, quickly: bool = False) -> None:
        """Leave no copy of deleted rows in the store's files. `quickly` does only what a turn can wait for."""

    async def is_alive(self, process: str) -> bool:
        """Whether a process still runs. `process` is what `this_process` gave in one that has used this store."""
