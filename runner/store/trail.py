"""The audit trail: one hash chain through the events of every audited run."""

import hashlib
import json
import os
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from runner.core.messages import Json
from runner.store.database import Database, Statement, StoreError

VERSION = 1
# Events about the trail itself.
ERASED, PRUNED = "erased", "pruned"
_SEALED = ("position", "runId", "sequence", "kind", "timestamp", "agent", "definition", "payloadHash", "previousHash")
_FIELDS = (*_SEALED, "chainHash", "salt", "payload")
_JSON_FIELDS = ("definition", "payload")
_COLUMNS = (
    "position, run_id, sequence, kind, at, agent, definition, payload_hash, previous_hash, chain_hash, salt, payload"
)
_PAGE = 1000


class Tip(NamedTuple):
    position: int
    hash: str


def canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), default=repr)


def payload_hash(event: Json) -> str:
    """Hash a payload with a salt that is erased with it, so that what is left cannot confirm a guess."""
    return hashlib.sha256(canonical([event.get("salt"), event.get("payload")]).encode()).hexdigest()


def chain_hash(event: Json) -> str:
    return hashlib.sha256(canonical({name: event.get(name) for name in ("version", *_SEALED)}).encode()).hexdigest()


class Trail:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def tip(self) -> Tip | None:
        """The end of the chain. It is stored apart from the events, so that removing the last ones shows."""
        rows = await self._database.query("SELECT position, chain_hash FROM trail_tip")
        return Tip(*rows[0]) if rows else None

    async def append(self, drafts: Sequence[Json], user: str | None = None) -> list[Json]:
        """Append events. Each draft has runId, sequence, kind, timestamp, agent, definition and payload."""
        salted: list[Json] = [{"version": VERSION, **draft, "salt": os.urandom(16).hex()} for draft in drafts]
        salted = [draft | {"payloadHash": payload_hash(draft)} for draft in salted]
        insert = f"""INSERT INTO trail ({_COLUMNS}, user_id) SELECT {", ".join("?" * (len(_FIELDS) + 1))}
            WHERE EXISTS (SELECT 1 FROM trail_tip WHERE chain_hash = ?)"""
        while old := await self.tip():
            events: list[Json] = []
            new = old
            for draft in salted:
                event: Json = draft | {"position": new.position + 1, "previousHash": new.hash}
                events.append(event)
                event["chainHash"] = chain_hash(event)
                new = Tip(event["position"], event["chainHash"])
            # Of the processes that saw the same tip, one moves it. The others write nothing, and try again.
            move = ("UPDATE trail_tip SET position = ?, chain_hash = ? WHERE chain_hash = ?", (*new, old.hash))
            rows = ([canonical(one[n]) if n in _JSON_FIELDS else one[n] for n in _FIELDS] for one in events)
            if await self._database.write(move, *((insert, (*row, user, new.hash)) for row in rows)):
                return events
        raise StoreError("The audit trail is damaged, so nothing can be added to it. Run  agentrun audit verify")

    async def add_after(self, last: Json, kind: str, payload: Json, user: str) -> None:
        """Append an event about a run from outside it. `last` has its runId, agent, definition and last sequence."""
        about = {name: last[name] for name in ("runId", "agent", "definition")} | {"sequence": last["sequence"] + 1}
        await self.append([about | {"kind": kind, "timestamp": int(time.time() * 1000), "payload": payload}], user)

    async def note_read(self, run_id: str, agent: str, definition: Json, user: str) -> None:
        """Record that the owner's token read a user's run, audited or not. Polling is noted once a minute."""
        unaudited = {"runId": run_id, "agent": agent, "definition": definition, "sequence": -1, "kind": ""}
        last = [unaudited, *await self.of_run(run_id)][-1]
        if last["kind"] != "runRead" or time.time() - last["timestamp"] / 1000 > 60:
            await self.add_after(last, "runRead", {"readBy": "owner", "user": user}, user)

    async def events(self, after: int = 0) -> AsyncIterator[Json]:
        while page := await self._select("position > ?", after, limit=f"LIMIT {_PAGE}"):
            for event in page:
                yield event
            after = page[-1]["position"]

    async def of_run(self, run_id: str) -> list[Json]:
        return await self._select("run_id = ?", run_id)

    async def tips_of_runs(self) -> dict[Tip, str]:
        """Where each run's result says that its events ended."""
        rows = await self._database.query("SELECT id, result FROM runs WHERE result LIKE ?", ('%"tipHash"%',))
        trails = ((run_id, json.loads(result).get("provenanceTrail")) for run_id, result in rows)
        return {Tip(one["tipPosition"], one["tipHash"]): run_id for run_id, one in trails if one and one["tipHash"]}

    async def announce_erasure(self, user: str) -> list[Statement]:
        """Record which payloads will go, and which had been changed by then. Returns what erases them."""
        # Their decisions are filed under whoever asked.
        decisions = await self._select("kind = 'approvalDecided' AND user_id <> ?", user) if user else []
        decided = [one for one in decisions if isinstance(one["payload"], dict) and one["payload"].get("by") == user]
        own = await self._select("user_id = ?", user)
        await self._announce([*own, *decided])
        erase = "UPDATE trail SET user_id = NULL, salt = NULL, payload = NULL WHERE"
        return [
            *((f"{erase} user_id = ? AND position <= ?", (user, last["position"])) for last in own[-1:]),
            *((f"{erase} position = ?", (one["position"],)) for one in decided),
        ]

    async def announce_expiry(self, run_ids: Sequence[str]) -> list[Statement]:
        """The same for runs that are past `keepDays`."""
        theirs = [one for run_id in run_ids for one in await self._select("run_id = ? AND salt IS NOT NULL", run_id)]
        await self._announce(theirs)
        erase = "UPDATE trail SET user_id = NULL, salt = NULL, payload = NULL WHERE position = ?"
        return [(erase, (one["position"],)) for one in theirs]

    async def prune(self, before_ms: int) -> None:
        """Remove old events, from the start of the chain only."""
        first_kept = "SELECT MIN(position) FROM trail WHERE at >= ?"
        sql = f"""SELECT position, chain_hash FROM trail WHERE position < COALESCE(({first_kept}), position + 1)
            ORDER BY position DESC LIMIT 1"""
        for position, last_hash in await self._database.query(sql, (before_ms,)):
            await self._own_event(PRUNED, {"position": position, "chainHash": last_hash})
            await self._database.write(("DELETE FROM trail WHERE position <= ?", (position,)))

    async def _announce(self, theirs: Sequence[Json]) -> None:
        if theirs:
            altered = [event["position"] for event in theirs if payload_hash(event) != event["payloadHash"]]
            await self._own_event(ERASED, {"positions": [event["position"] for event in theirs], "altered": altered})

    async def _own_event(self, kind: str, payload: Json) -> None:
        nobodys = {"runId": "", "sequence": 0, "agent": "", "definition": {}}
        await self.append([{**nobodys, "kind": kind, "timestamp": int(time.time() * 1000), "payload": payload}])

    async def _select(self, condition: str, parameter: str | int, limit: str = "") -> list[Json]:
        sql = f"SELECT {_COLUMNS} FROM trail WHERE {condition} ORDER BY position {limit}"
        rows = await self._database.query(sql, (parameter,))
        events: list[Json] = [{"version": VERSION, **dict(zip(_FIELDS, row, strict=True))} for row in rows]
        for event in events:
            for name in _JSON_FIELDS:
                # What is no longer JSON stays as it is, and fails its hash.
                with suppress(ValueError, TypeError):
                    event[name] = json.loads(event[name])
        return events
