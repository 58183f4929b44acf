"""Long-term memories in SQL.

A scope (a row of `minds`) is one agent's memories of one user, and every statement names its scope. A namespace
(`shelf`) groups an agent's scopes, and `cues` holds each memory's search key.
"""

import json
import os
from collections.abc import Callable, Collection, Sequence
from typing import Any, Generic, Literal, NamedTuple, Protocol, TypeVar

from runner.core.messages import Json
from runner.core.serialization import encode
from runner.store.database import Database, Statement

_AT_ONCE = 500

# A faded memory is no longer recalled unasked, but a question still finds it. A retired one is no longer true.
Status = Literal["active", "faded", "retired"]


class StoredMemory(Protocol):
    """The fields of a memory that have a column. The whole of it is stored as JSON."""

    number: int
    origin: str
    at: float
    type: str
    status: Status
    facts: dict[str, list[str]]
    tended_at: float


M = TypeVar("M", bound=StoredMemory)


class AgentKey(NamedTuple):
    """What an agent's memories are found by: its id, or else its file."""

    id: str
    file: str
    # The id was written as `agentId`, rather than taken from a name.
    is_written: bool = False


class ScopeRecord(NamedTuple):
    id: str
    # It changes whenever a cached index would be out of date, other than by lacking the newest.
    epoch: str
    newest: int
    consolidated_at: float
    # The clusters that consolidation has found, each as the numbers of its memories.
    subjects: list[list[int]]


class SearchKey(NamedTuple):
    """What a memory is found by."""

    words: bytes
    embedder: str
    vector: bytes


def _token() -> str:
    return os.urandom(8).hex()


class MemoryScopes:
    def __init__(self, database: Database, key: AgentKey) -> None:
        self._database, self._key = database, key
        self._namespace: str | None = None

    async def _find_namespace(self) -> str | None:
        """Looks up by id, then by file: a new id takes over its file's memories, unless both ids were written."""
        sql = "SELECT shelf, agent_id FROM memory_keys WHERE key = ?"
        if rows := await self._database.query(sql, (f"id:{self._key.id}",)):
            return str(rows[0][0])
        rows = await self._database.query(sql, (f"file:{self._key.file}",))
        return str(rows[0][0]) if rows and not (self._key.is_written and rows[0][1]) else None

    async def find(self, user: str) -> ScopeRecord | None:
        sql = "SELECT id, epoch, newest, consolidated_at, subjects FROM minds WHERE shelf = ? AND user_id = ?"
        rows = await self._database.query(sql, (await self._find_namespace(), user))
        return next((ScopeRecord(a, b, c, d, json.loads(subjects)) for a, b, c, d, subjects in rows), None)

    async def open(self, user: str, now: float) -> ScopeRecord:
        # A restore can put another in its place.
        if self._namespace is None or self._namespace != await self._find_namespace():
            by_id, written = f"id:{self._key.id}", self._key.id if self._key.is_written else ""
            by_file = """INSERT INTO memory_keys SELECT ?, shelf, ? FROM memory_keys WHERE key = ?
                ON CONFLICT (key) DO UPDATE SET shelf = excluded.shelf, agent_id = excluded.agent_id"""
            await self._database.write(
                (
                    "INSERT INTO memory_keys VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                    (by_id, await self._find_namespace() or _token(), written),
                ),
                (by_file, (f"file:{self._key.file}", written, by_id)),
            )
            self._namespace = await self._find_namespace()
        while (scope := await self.find(user)) is None:
            sql = "INSERT INTO minds VALUES (?, ?, ?, ?, 0, ?, '[]') ON CONFLICT DO NOTHING"
            await self._database.write((sql, (_token(), self._namespace, user, _token(), now)))
        return scope

    async def expire(self, before: float) -> None:
        """Deletes old memories of every user, since one who never comes back has no consolidation of their own."""
        old = "SELECT id FROM minds WHERE shelf = ? AND EXISTS (SELECT 1 FROM memories WHERE mind = id AND at < ?)"
        for (scope,) in await self._database.query(old, (self._namespace, before)):
            await self._database.write(*_deletions(scope, "at < ?", [before]))


class Memories(Generic[M]):
    """The memories of one scope. `parse` makes one from its stored JSON."""

    def __init__(self, database: Database, scope: str, parse: Callable[[Json], M]) -> None:
        self._database, self._scope, self._parse = database, scope, parse

    async def add(self, entries: Sequence[tuple[M, SearchKey]]) -> None:
        """Inserts those whose origin is new. Numbers only grow, whatever is deleted."""
        memory = """INSERT INTO memories SELECT id, newest, ?, ?, ?, ?, ?, ?, ? FROM minds WHERE id = ?
            ON CONFLICT DO NOTHING"""
        search_key = """INSERT INTO cues SELECT mind, number, at, ?, ?, ? FROM memories WHERE mind = ? AND origin = ?
            ON CONFLICT DO NOTHING"""
        statements: list[Statement] = []
        for trace, key in entries:
            statements += [
                ("UPDATE minds SET newest = newest + 1 WHERE id = ?", (self._scope,)),
                (memory, (trace.origin, trace.at, trace.type, *_mutable_columns(trace), self._scope)),
                (search_key, (*key, self._scope, trace.origin)),
            ]
        await self._write(statements)

    async def save(self, traces: Sequence[M]) -> None:
        # Another process may have retired it since it was read, and that must stand.
        sql = """UPDATE memories SET status = ?, has_facts = ?, tended_at = ?, trace = ?
            WHERE mind = ? AND number = ? AND status <> 'retired'"""
        await self._write([(sql, (*_mutable_columns(trace), self._scope, trace.number)) for trace in traces])

    async def numbered(self, numbers: Sequence[int]) -> list[M]:
        return await self._among("number", numbers)

    async def from_origins(self, origins: Sequence[str]) -> list[M]:
        return await self._among("origin", origins)

    async def with_facts(self) -> list[M]:
        return await self._select("has_facts = 1 ORDER BY at, number")

    async def newest(self, limit: int, since: float) -> list[M]:
        return await self._select("at >= ? AND status = 'active' ORDER BY at DESC, number DESC LIMIT ?", since, limit)

    async def newest_of_type(self, kind: str, limit: int) -> list[M]:
        return await self._select("type = ? AND status = 'active' ORDER BY at DESC LIMIT ?", kind, limit)

    async def least_recently_consolidated(self, limit: int) -> list[M]:
        return await self._select("status <> 'retired' ORDER BY tended_at, number LIMIT ?", limit)

    async def after(self, number: int, limit: int) -> list[M]:
        return await self._select("number > ? ORDER BY number LIMIT ?", number, limit)

    async def keys_after(self, number: int, limit: int) -> list[tuple[Any, ...]]:
        """Each has its number and its time before the fields of a SearchKey."""
        sql = "SELECT number, at, words, embedder, vector FROM cues WHERE mind = ? AND number > ? ORDER BY number"
        return await self._database.query(f"{sql} LIMIT ?", (self._scope, number, limit))

    async def lacking_vectors(self, embedder: str, limit: int) -> list[M]:
        # Unlike <>, each of these two can use the index.
        either = " UNION ALL ".join(f"SELECT number FROM cues WHERE mind = ? AND embedder {sign} ?" for sign in "<>")
        rows = await self._database.query(f"{either} LIMIT ?", (self._scope, embedder, self._scope, embedder, limit))
        return await self.numbered([number for (number,) in rows])

    async def set_vectors(self, embedder: str, vectors: dict[int, bytes]) -> None:
        sql = "UPDATE cues SET embedder = ?, vector = ? WHERE mind = ? AND number = ?"
        updates = [(sql, (embedder, vector, self._scope, number)) for number, vector in vectors.items()]
        await self._write([*updates, _new_epoch(self._scope)])

    async def claim_cycle(self, last: float, now: float) -> bool:
        """Takes a consolidation that is due. Of several processes that try, one succeeds."""
        sql = "UPDATE minds SET consolidated_at = ? WHERE id = ? AND consolidated_at = ?"
        return bool(await self._database.write((sql, (now, self._scope, last))))

    async def set_subjects(self, subjects: list[list[int]]) -> None:
        await self._write([("UPDATE minds SET subjects = ? WHERE id = ?", (encode(subjects), self._scope))])

    async def delete(self, numbers: Collection[int]) -> None:
        await self._write(_deletions(self._scope, "number = ?", numbers))

    async def _write(self, statements: Sequence[Statement]) -> None:
        if statements:
            await self._database.write(*statements)

    async def _among(self, column: str, values: Sequence[object]) -> list[M]:
        found: list[M] = []
        for start in range(0, len(values), _AT_ONCE):
            part = values[start : start + _AT_ONCE]
            found += await self._select(f"{column} IN ({', '.join('?' * len(part))})", *part)
        return found

    async def _select(self, rest: str, *parameters: object) -> list[M]:
        sql = f"SELECT number, trace FROM memories WHERE mind = ? AND {rest}"
        rows = await self._database.query(sql, (self._scope, *parameters))
        return [self._parse(json.loads(trace) | {"number": number}) for number, trace in rows]


def _mutable_columns(trace: StoredMemory) -> tuple[object, ...]:
    return trace.status, int(bool(trace.facts)), trace.tended_at, encode(trace)


def _new_epoch(scope: str) -> Statement:
    return "UPDATE minds SET epoch = ? WHERE id = ?", (_token(), scope)


def _deletions(scope: str, condition: str, values: Collection[float]) -> list[Statement]:
    each = [f"DELETE FROM {table} WHERE mind = ? AND {condition}" for table in ("memories", "cues")]
    return [*((sql, (scope, value)) for sql in each for value in values), _new_epoch(scope)]
