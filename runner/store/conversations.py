"""The exchanges of a conversation, in the store or only in memory."""

import json
from collections.abc import Collection, Sequence
from typing import Any, Protocol

from runner.core.messages import Message
from runner.core.principal import Principal
from runner.core.secrets import redact
from runner.core.serialization import encode
from runner.store.database import Database

Exchange = Sequence[Message]


class Exchanges(Protocol):
    """Each exchange has a position, which only grows."""

    async def read(self) -> dict[int, Exchange]: ...

    async def add(self, run_id: str, exchange: Exchange, dropping: Collection[int], secrets: Collection[str]) -> None:
        """It replaces what an earlier attempt at the same run left."""


class UnsavedExchanges:
    def __init__(self) -> None:
        self._exchanges: dict[int, Exchange] = {}
        self._position_of: dict[str, int] = {}

    async def read(self) -> dict[int, Exchange]:
        return dict(self._exchanges)

    async def add(self, run_id: str, exchange: Exchange, dropping: Collection[int], secrets: Collection[str]) -> None:
        newest = max(self._exchanges, default=0) + 1
        self._exchanges[newest] = exchange
        for position in (*dropping, self._position_of.get(run_id, 0)):
            self._exchanges.pop(position, None)
        self._position_of[run_id] = newest


class StoredExchanges:
    def __init__(self, database: Database, agent: str, principal: Principal, session: str) -> None:
        """In a channel, everyone in a thread shares its session. Each exchange is still filed under its sender."""
        user, channel = principal.stored_user, principal.channel
        self._database, self._row = database, (f"{agent}@{channel}" if channel else agent, user, session)
        self._this = "agent = ? AND session = ?" if channel else "agent = ? AND user_id = ? AND session = ?"
        self._key: tuple[str, ...] = self._row[::2] if channel else self._row

    async def read(self) -> dict[int, Exchange]:
        return dict(await self._each_with("position"))

    async def senders(self) -> list[str]:
        return [user for user, _ in await self._each_with("user_id")]

    async def with_runs(self) -> list[tuple[str, Exchange]]:
        return await self._each_with("run_id")

    async def _each_with(self, column: str) -> list[tuple[Any, Exchange]]:
        sql = f"SELECT {column}, messages FROM exchanges WHERE {self._this} ORDER BY position"
        return [(key, _exchange(text)) for key, text in await self._database.query(sql, self._key)]

    async def delete(self) -> bool:
        return bool(await self._database.write((f"DELETE FROM exchanges WHERE {self._this}", self._key)))

    async def add(self, run_id: str, exchange: Exchange, dropping: Collection[int], secrets: Collection[str]) -> None:
        # The position is taken inside the transaction, so that turns in two processes both survive.
        insert = f"""INSERT INTO exchanges (agent, user_id, session, position, run_id, messages)
            SELECT ?, ?, ?, COALESCE(MAX(position), 0) + 1, ?, ? FROM exchanges WHERE {self._this}"""
        earlier_attempt = f"""DELETE FROM exchanges WHERE {self._this} AND run_id = ?
            AND position < (SELECT MAX(position) FROM exchanges WHERE {self._this})"""
        delete = f"DELETE FROM exchanges WHERE {self._this} AND position = ?"
        await self._database.write(
            (insert, (*self._row, run_id, redact(encode(exchange), secrets), *self._key)),
            (earlier_attempt, (*self._key, run_id, *self._key)),
            *((delete, (*self._key, position)) for position in dropping),
        )


def _exchange(text: str) -> Exchange:
    return [Message.from_json(message) for message in json.loads(text)]


async def sessions_of(database: Database, agent: str, user: str) -> list[tuple[str, Exchange, str | None]]:
    """The latest 100: each one's name, its first exchange, and when it was last used if a run still tells."""
    sql = """SELECT used.session, messages, used.at FROM (
            SELECT e.session, MIN(position) AS first, MAX(started_at) AS at
            FROM exchanges e LEFT JOIN runs ON runs.id = run_id WHERE e.agent = ? AND e.user_id = ? GROUP BY e.session
        ) AS used JOIN exchanges ON agent = ? AND user_id = ? AND exchanges.session = used.session AND position = first
        ORDER BY COALESCE(used.at, '') DESC LIMIT 100"""
    return [(name, _exchange(text), at) for name, text, at in await database.query(sql, (agent, user) * 2)]
