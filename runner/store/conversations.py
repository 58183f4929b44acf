"""Conversations and their exchanges, in the store or only in memory."""

import json
import os
from collections.abc import Collection, Sequence
from typing import Any, Protocol

from runner.core.messages import Message
from runner.core.principal import Principal
from runner.core.secrets import redact
from runner.core.serialization import encode
from runner.store.database import Database

Exchange = Sequence[Message]


class Exchanges(Protocol):
    """A conversation's exchanges. Each has a position, which only grows."""

    async def read(self) -> dict[int, Exchange]: ...

    async def add(self, run_id: str, exchange: Exchange, dropping: Collection[int], secrets: Collection[str]) -> None:
        """Append an exchange in place of any from an earlier attempt at its run, and drop those positions."""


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
    def __init__(self, database: Database, agent: str, principal: Principal, name: str) -> None:
        """In a channel, everyone in a thread shares its conversation. Each exchange is still filed under its sender."""
        self._database, self._sender = database, principal.stored_user
        self._owner_column = "channel" if principal.channel else "user_id"
        self._key = agent, principal.channel or self._sender, name
        self._row = f"agent = ? AND {self._owner_column} = ? AND name = ?"
        self._this = f"conversation_id = (SELECT id FROM conversations WHERE {self._row})"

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
        # The first statement waits for an exchange that is being added, which would otherwise be left behind.
        statements = (
            f"UPDATE conversations SET name = name WHERE {self._row}",
            f"DELETE FROM exchanges WHERE {self._this}",
            f"DELETE FROM conversations WHERE {self._row}",
        )
        return bool(await self._database.write(*((sql, self._key) for sql in statements)))

    async def add(self, run_id: str, exchange: Exchange, dropping: Collection[int], secrets: Collection[str]) -> None:
        columns, started = f"agent, {self._owner_column}, name", "(SELECT started_at FROM runs WHERE id = ?)"
        touch = f"""INSERT INTO conversations (id, {columns}, started_at, used_at)
            VALUES (?, ?, ?, ?, {started}, {started}) ON CONFLICT ({columns}) DO UPDATE SET used_at =
            CASE WHEN conversations.used_at > excluded.used_at THEN conversations.used_at ELSE excluded.used_at END"""
        # The position is taken inside the transaction, so that turns in two processes both survive.
        insert = f"""INSERT INTO exchanges
            SELECT id, (SELECT COALESCE(MAX(position), 0) + 1 FROM exchanges WHERE conversation_id = id), ?, ?, ?
            FROM conversations WHERE {self._row}"""
        earlier_attempt = f"""DELETE FROM exchanges WHERE {self._this} AND run_id = ?
            AND position < (SELECT MAX(position) FROM exchanges WHERE {self._this})"""
        delete = f"DELETE FROM exchanges WHERE {self._this} AND position = ?"
        await self._database.write(
            (touch, (os.urandom(8).hex(), *self._key, run_id, run_id)),
            (insert, (self._sender, run_id, redact(encode(exchange), secrets), *self._key)),
            (earlier_attempt, (*self._key, run_id, *self._key)),
            *((delete, (*self._key, position)) for position in dropping),
        )


def _exchange(text: str) -> Exchange:
    return [Message.from_json(message) for message in json.loads(text)]


async def conversations_of(database: Database, agent: str, user: str) -> list[tuple[str, Exchange, str | None]]:
    """The user's latest 100: each one's name, its first exchange, and when it was last used if that is known."""
    sql = """SELECT name, (SELECT messages FROM exchanges WHERE conversation_id = id ORDER BY position LIMIT 1), used_at
        FROM conversations WHERE agent = ? AND user_id = ? ORDER BY COALESCE(used_at, '') DESC LIMIT 100"""
    return [(name, _exchange(text), at) for name, text, at in await database.query(sql, (agent, user))]
