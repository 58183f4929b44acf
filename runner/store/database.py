"""The small interface that all stored state goes through."""

from collections.abc import Sequence
from typing import Any, Protocol

from runner.core.errors import AgentrunError

Statement = tuple[str, Sequence[Any]]


class StoreError(AgentrunError):
    """The store cannot be used."""

    kind = "store"


class Database(Protocol):
    """A SQL database. Parameters are written `?`, and the SQL must suit both SQLite and PostgreSQL."""

    # Other machines may use it too.
    is_shared: bool

    async def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]: ...

    async def write(self, *statements: Statement, durable: bool = False) -> int:
        """Run one transaction, and return how many rows its last statement changed. `durable` waits for the disk."""

    async def scrub(self, *, quickly: bool = False) -> None:
        """Leave no copy of deleted rows in the store's files. `quickly` does only what a turn can wait for."""

    async def is_alive(self, process: str) -> bool:
        """Whether a process still runs. `process` is what `this_process` gave in one that has used this store."""
