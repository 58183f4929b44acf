"""Personal links. Only a hash of each token is kept."""

import hashlib
import json
import secrets
import time
from collections.abc import Sequence
from typing import NamedTuple

from runner.store.database import Database


class Invite(NamedTuple):
    name: str
    rights: list[str]
    made_at: float
    # None is all of them.
    agents: tuple[str, ...] | None


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


class Invites:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def make(self, name: str, rights: Sequence[str], agents: Sequence[str] | None = None) -> str:
        """Make and return a token, in place of any that this name had."""
        token = secrets.token_hex(24)
        sql = """INSERT INTO invites (name, token_hash, rights, made_at, agents) VALUES (?, ?, ?, ?, ?)
            ON CONFLICT (name) DO UPDATE SET token_hash = excluded.token_hash, rights = excluded.rights,
            made_at = excluded.made_at, agents = excluded.agents"""
        row = name, _hash(token), " ".join(rights), time.time(), None if agents is None else json.dumps(list(agents))
        await self._database.write((sql, row), durable=True)
        return token

    async def revoke(self, name: str) -> bool:
        return bool(await self._database.write(("DELETE FROM invites WHERE name = ?", (name,)), durable=True))

    async def holder_of(self, token: str) -> Invite | None:
        return next(iter(await self._select("WHERE token_hash = ?", _hash(token))), None)

    async def all(self) -> list[Invite]:
        return await self._select("ORDER BY name")

    async def _select(self, rest: str, *parameters: str) -> list[Invite]:
        rows = await self._database.query(f"SELECT name, rights, made_at, agents FROM invites {rest}", parameters)
        return [
            Invite(name, rights.split(), made_at, tuple(json.loads(agents)) if agents else None)
            for name, rights, made_at, agents in rows
        ]
