"""The events of triggers: those that wait for their run, and what tells a new one from a repeat."""

import hashlib
import json
import os
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from runner.core.serialization import encode
from runner.store.database import Database, Statement

_INSERT = "INSERT INTO trigger_events (run_id, agent, trigger_name, due_at, content) SELECT ?, ?, ?, ?, ?"


class TriggerEvent(NamedTuple):
    """All that its run needs, so that neither an edit of the trigger nor another machine changes it."""

    agent: str
    trigger: str
    data: Any
    message: str = ""
    # The name and the base64 of each file to attach.
    files: Sequence[tuple[str, str]] = ()
    deliver_to: Mapping[str, str] = {}
    # Why it cannot be run.
    error: str = ""


class TriggerId(NamedTuple):
    agent: str
    name: str


def _key(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def _among(values: Collection[str]) -> str:
    return "({})".format(", ".join("?" * len(values)) or "''")


def _watches(trigger: TriggerId, folder: str) -> Statement:
    sql = """INSERT INTO trigger_folders VALUES (?, ?, ?)
        ON CONFLICT (agent, trigger_name) DO UPDATE SET folder = excluded.folder"""
    return sql, (*trigger, folder)


def _insert(run_id: str, event: TriggerEvent, condition: str, *parameters: object) -> Statement:
    content = encode({"version": 1, "event": event._asdict()})
    return f"{_INSERT} WHERE {condition}", (run_id, event.agent, event.trigger, time.time(), content, *parameters)


class TriggerEvents:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add_delivery(self, event: TriggerEvent, ids: Mapping[str, float]) -> tuple[str, bool]:
        """Store it unless any of its `ids`, each kept for some seconds, is known. Gives its run, and if it is new."""
        run_id, now = os.urandom(8).hex(), time.time()
        keys = {_key(event.agent, event.trigger, one): now + seconds for one, seconds in ids.items()}
        claim = "INSERT INTO trigger_keys VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
        among = f"key IN {_among(keys)}"
        taken = f"SELECT run_id FROM trigger_keys WHERE {among} AND run_id <> ?"
        is_new = await self._database.write(
            (f"DELETE FROM trigger_keys WHERE {among} AND expires_at < ?", (*keys, now)),
            *((claim, (key, run_id, keys[key])) for key in sorted(keys)),
            # A repeat under a new id leaves that id pointing at the first run.
            (
                f"UPDATE trigger_keys SET run_id = ({taken} LIMIT 1) WHERE {among} AND run_id = ? AND EXISTS ({taken})",
                (*keys, run_id) * 3,
            ),
            _insert(run_id, event, f"NOT EXISTS ({taken})", *keys, run_id),
            durable=True,
        )
        first = [] if is_new else await self._database.query(taken, (*keys, run_id))
        return (first[0][0], False) if first else (run_id, True)

    async def file_version(self, agent: str, trigger: str, name: str) -> tuple[str, str] | None:
        """The digest and the run of the last file that was taken under this name."""
        sql = "SELECT digest, run_id FROM trigger_files WHERE key = ?"
        return next(iter(await self._database.query(sql, (_key(agent, trigger, name),))), None)

    async def add_file(self, event: TriggerEvent, name: str, digest: str, *, is_wanted: bool) -> None:
        """Note a file, and store its event if it `is_wanted`. Of several processes that see it, one does so."""
        run_id, key = os.urandom(8).hex(), _key(event.agent, event.trigger, name)
        note = """INSERT INTO trigger_files VALUES (?, ?, ?) ON CONFLICT (key)
            DO UPDATE SET digest = excluded.digest, run_id = excluded.run_id
            WHERE trigger_files.digest <> excluded.digest"""
        noted = "EXISTS (SELECT 1 FROM trigger_files WHERE key = ? AND run_id = ?)"
        stored = [_insert(run_id, event, noted, key, run_id)] if is_wanted else []
        await self._database.write((note, (key, digest, run_id)), *stored, durable=True)

    async def forget_file(self, agent: str, trigger: str, name: str, run_id: str) -> None:
        sql = "DELETE FROM trigger_files WHERE key = ? AND run_id = ?"
        await self._database.write((sql, (_key(agent, trigger, name), run_id)))

    async def triggers_of_folder(self, folder: str) -> list[TriggerId]:
        """Those that have watched it, whether or not they still exist."""
        sql = "SELECT agent, trigger_name FROM trigger_folders WHERE folder = ? ORDER BY agent, trigger_name"
        return [TriggerId(*row) for row in await self._database.query(sql, (folder,))]

    async def note_folder(self, trigger: TriggerId, folder: str) -> None:
        await self._database.write(_watches(trigger, folder))

    async def rename_trigger(self, old: TriggerId, new: TriggerId, folder: str, files: Iterable[str]) -> None:
        """`new` takes over which of these files `old` has taken, and its events whose runs have not begun."""
        # A copy, since a process on another machine may still have the old name.
        copy = """INSERT INTO trigger_files SELECT ?, digest, run_id FROM trigger_files WHERE key = ?
            ON CONFLICT (key) DO UPDATE SET digest = excluded.digest, run_id = excluded.run_id"""
        move = """UPDATE trigger_events SET agent = ?, trigger_name = ? WHERE agent = ? AND trigger_name = ?
            AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = run_id)"""
        await self._database.write(
            *((copy, (_key(*new, name), _key(*old, name))) for name in files),
            (move, (*new, *old)),
            ("DELETE FROM trigger_folders WHERE agent = ? AND trigger_name = ?", old),
            _watches(new, folder),
            durable=True,
        )

    async def count(self, agent: str, trigger: str) -> int:
        sql = "SELECT COUNT(*) FROM trigger_events WHERE agent = ? AND trigger_name = ?"
        return int((await self._database.query(sql, (agent, trigger)))[0][0])

    async def due(self, agents: Collection[str], limit: int) -> list[str]:
        """The runs of the oldest events of these agents."""
        sql = (
            f"SELECT run_id FROM trigger_events WHERE agent IN {_among(agents)} AND due_at <= ? ORDER BY due_at LIMIT ?"
        )
        return [run_id for (run_id,) in await self._database.query(sql, (*agents, time.time(), limit))]

    async def abandoned(self, served: Collection[str], days: int) -> list[str]:
        """The runs of other agents' events that nothing has taken up for so long."""
        sql = f"SELECT run_id FROM trigger_events WHERE agent NOT IN {_among(served)} AND due_at < ?"
        return [run_id for (run_id,) in await self._database.query(sql, (*served, time.time() - days * 24 * 3600))]

    async def find(self, run_id: str) -> TriggerEvent | None:
        rows = await self._database.query("SELECT agent, content FROM trigger_events WHERE run_id = ?", (run_id,))
        # The column follows a rename.
        return TriggerEvent(**json.loads(rows[0][1])["event"])._replace(agent=rows[0][0]) if rows else None

    async def postpone(self, run_id: str, seconds: float) -> None:
        sql = "UPDATE trigger_events SET due_at = ? WHERE run_id = ?"
        await self._database.write((sql, (time.time() + seconds, run_id)))

    async def remove(self, run_id: str, *, scrub: bool) -> None:
        """Its run has what is kept of it. `scrub` also clears the store's files, for text that a guardrail masked."""
        await self._database.write(("DELETE FROM trigger_events WHERE run_id = ?", (run_id,)))
        if scrub:
            await self._database.scrub(quickly=True)

    async def prune(self) -> None:
        await self._database.write(("DELETE FROM trigger_keys WHERE expires_at < ?", (time.time(),)))
