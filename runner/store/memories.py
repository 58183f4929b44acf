"""What an agent remembers. A mind is one agent's memories of one user, and every statement names its mind."""

import json
import os
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from runner.core.messages import Json
from runner.core.serialization import encode
from runner.store.database import Database, Statement

_AT_ONCE = 500


class AgentKey(NamedTuple):
    """The two keys that lead to an agent's memories."""

    id: str
    file: str
    # The id was written as `agentId`, rather than taken from a name.
    is_written: bool = False


class ScopeRecord(NamedTuple):
    id: str
    # It changes whenever a copy of the cues would be out of date, other than by lacking the newest.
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
        """An id that is new takes over what its file had, unless one written id replaces another."""
        sql = "SELECT shelf, agent_id FROM memory_keys WHERE key = ?"
        if rows := await self._database.query(sql, (f"id:{self._key.id}",)):
            return str(rows[0][0])
        rows = await self._database.query(sql, (f"file:{self._key.file}",))
        return str(rows[0][0]) if rows and not (self._key.is_written and rows[0][1]) else None

    async def find(self, user: str) -> ScopeRecord | None:
        sql = "SELECT id, epoch, newest, consolidated_at, subjects FROM minds WHERE shelf = ? AND user_id = ?"
        rows = await self._database.query(sql, (self._namespace or await self._find_namespace(), user))
        return next((ScopeRecord(a, b, c, d, json.loads(subjects)) for a, b, c, d, subjects in rows), None)

    async def open(self, user: str, now: float) -> ScopeRecord:
        if self._namespace is None:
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
        """For every user, since one who never comes back has no consolidation of their own."""
        old = "SELECT id FROM minds WHERE shelf = ? AND EXISTS (SELECT 1 FROM memories WHERE mind = id AND at < ?)"
        for (scope,) in await self._database.query(old, (self._namespace, before)):
            await Memories(self._database, scope).delete_before(before)


class Memories:
    """A trace is JSON here. Its fields `origin`, `at`, `type`, `status`, `facts` and `tended_at` are indexed."""

    def __init__(self, database: Database, scope: str) -> None:
        self._database, self._scope = database, scope

    async def add(self, entries: Sequence[tuple[Json, SearchKey]]) -> None:
        """Add memories, less any whose origin is there already. Numbers only grow, whatever is deleted."""
        memory = """INSERT INTO memories SELECT id, newest, ?, ?, ?, ?, ?, ?, ? FROM minds WHERE id = ?
            ON CONFLICT DO NOTHING"""
        search_key = """INSERT INTO cues SELECT mind, number, at, ?, ?, ? FROM memories WHERE mind = ? AND origin = ?
            ON CONFLICT DO NOTHING"""
        statements: list[Statement] = []
        for trace, key in entries:
            statements += [
                ("UPDATE minds SET newest = newest + 1 WHERE id = ?", (self._scope,)),
                (memory, (trace["origin"], trace["at"], trace["type"], *_changing(trace), self._scope)),
                (search_key, (*key, self._scope, trace["origin"])),
            ]
        await self._write(statements)

    async def save(self, traces: Sequence[Json]) -> None:
        # Another process may have retired it since it was read, and that must stand.
        sql = """UPDATE memories SET status = ?, has_facts = ?, tended_at = ?, trace = ?
            WHERE mind = ? AND number = ? AND status <> 'retired'"""
        await self._write([(sql, (*_changing(trace), self._scope, trace["number"])) for trace in traces])

    async def numbered(self, numbers: Sequence[int]) -> list[Json]:
        return await self._among("number", numbers)

    async def from_origins(self, origins: Sequence[str]) -> list[Json]:
        return await self._among("origin", origins)

    async def with_facts(self) -> list[Json]:
        return await self._select("has_facts = 1 ORDER BY at, number")

    async def newest(self, limit: int, since: float) -> list[Json]:
        return await self._select("at >= ? AND status = 'active' ORDER BY at DESC, number DESC LIMIT ?", since, limit)

    async def newest_of_type(self, kind: str, limit: int) -> list[Json]:
        return await self._select("type = ? AND status = 'active' ORDER BY at DESC LIMIT ?", kind, limit)

    async def least_recently_consolidated(self, limit: int) -> list[Json]:
        return await self._select("status <> 'retired' ORDER BY tended_at, number LIMIT ?", limit)

    async def after(self, number: int, limit: int) -> list[Json]:
        return await self._select("number > ? ORDER BY number LIMIT ?", number, limit)

    async def keys_after(self, number: int, limit: int) -> list[tuple[Any, ...]]:
        """Each has its number and its time before the fields of a Cue."""
        sql = "SELECT number, at, words, embedder, vector FROM cues WHERE mind = ? AND number > ? ORDER BY number"
        return await self._database.query(f"{sql} LIMIT ?", (self._scope, number, limit))

    async def lacking_vectors(self, embedder: str, limit: int) -> list[Json]:
        # Unlike <>, each of these two can use the index.
        either = " UNION ALL ".join(f"SELECT number FROM cues WHERE mind = ? AND embedder {sign} ?" for sign in "<>")
        rows = await self._database.query(f"{either} LIMIT ?", (self._scope, embedder, self._scope, embedder, limit))
        return await self.numbered([number for (number,) in rows])

    async def set_vectors(self, embedder: str, vectors: dict[int, bytes]) -> None:
        sql = "UPDATE cues SET embedder = ?, vector = ? WHERE mind = ? AND number = ?"
        await self._write([*((sql, (embedder, v, self._scope, n)) for n, v in vectors.items()), self._new_epoch()])

    async def claim_cycle(self, last: float, now: float) -> bool:
        """Claim a consolidation that is due. Of several processes that try, one succeeds."""
        sql = "UPDATE minds SET consolidated_at = ? WHERE id = ? AND consolidated_at = ?"
        return bool(await self._database.write((sql, (now, self._scope, last))))

    async def set_subjects(self, subjects: list[list[int]]) -> None:
        await self._write([("UPDATE minds SET subjects = ? WHERE id = ?", (encode(subjects), self._scope))])

    async def delete(self, numbers: Collection[int]) -> None:
        await self._delete("number = ?", numbers)

    async def delete_before(self, time: float) -> None:
        await self._delete("at < ?", [time])

    async def _delete(self, condition: str, values: Collection[float]) -> None:
        each = [f"DELETE FROM {table} WHERE mind = ? AND {condition}" for table in ("memories", "cues")]
        await self._write([*((sql, (self._scope, value)) for sql in each for value in values), self._new_epoch()])

    def _new_epoch(self) -> Statement:
        return "UPDATE minds SET epoch = ? WHERE id = ?", (_token(), self._scope)

    async def _write(self, statements: Sequence[Statement]) -> None:
        if statements:
            await self._database.write(*statements)

    async def _among(self, column: str, values: Sequence[object]) -> list[Json]:
        found: list[Json] = []
        for start in range(0, len(values), _AT_ONCE):
            part = values[start : start + _AT_ONCE]
            found += await self._select(f"{column} IN ({', '.join('?' * len(part))})", *part)
        return found

    async def _select(self, rest: str, *parameters: object) -> list[Json]:
        sql = f"SELECT number, trace FROM memories WHERE mind = ? AND {rest}"
        rows = await self._database.query(sql, (self._scope, *parameters))
        return [json.loads(trace) | {"number": number} for number, trace in rows]


def _changing(trace: Json) -> tuple[object, ...]:
    return trace["status"], int(bool(trace["facts"])), trace["tended_at"], encode(trace)
