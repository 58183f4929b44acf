"""The journal of one run."""

import json
from collections.abc import Awaitable, Callable, Collection
from contextvars import ContextVar
from functools import partial
from typing import cast

from runner.core.descriptions import IN_DOUBT
from runner.core.journal import Entry
from runner.core.messages import Json
from runner.core.results import WriteRecord
from runner.core.secrets import redact
from runner.core.serialization import encode
from runner.store.database import Database, Statement

_PUT_STEP = """INSERT INTO steps (run_id, key, input_hash, output, tool_call, if_interrupted) VALUES (?, ?, ?, ?, ?, ?)
    ON CONFLICT (run_id, key) DO UPDATE SET input_hash = excluded.input_hash, output = excluded.output,
    tool_call = excluded.tool_call, if_interrupted = excluded.if_interrupted"""
# Set where nobody waits for the answer. A step's output cannot be had again without paying or acting again.
retry_of_finish: ContextVar[Callable[[Callable[[], Awaitable[int]]], Awaitable[int]] | None] = ContextVar(
    "retry_of_finish", default=None
)


async def _no_rows() -> list[Statement]:
    return []


async def _go_ahead() -> None:
    pass


async def writes_of(database: Database, run_id: str) -> list[WriteRecord]:
    """The writes that a run has started, in that order."""
    sql = "SELECT tool_call, output FROM steps WHERE run_id = ? AND tool_call IS NOT NULL"
    steps = [(*json.loads(call), output) for call, output in await database.query(sql, (run_id,))]
    return [_write_record(call, output) for _, call, output in sorted(steps, key=lambda step: step[0])]


def _write_record(call: Json, output: str | None) -> WriteRecord:
    if output is None:
        ending = {"outcome": "unknown"}
    elif (result := json.loads(output))["is_error"]:
        ending = {"outcome": "unknown" if IN_DOUBT in str(result["value"]) else "failed", "error": result["value"]}
    else:
        ending = {"outcome": "done", "result": result["value"]}
    return cast(WriteRecord, call | ending)


class StoredJournal:
    """A run's journal in the store. Values in `secrets` are redacted in everything that it writes."""

    def __init__(self, database: Database, run_id: str, secrets: Collection[str]) -> None:
        self._database, self._id, self._secrets = database, run_id, secrets
        self.earlier: dict[str, Entry] = {}
        # Other rows that are waiting, which go into the same transaction as a step.
        self.rows_due: Callable[[], Awaitable[list[Statement]]] = _no_rows
        # It may raise, to keep a write from starting.
        self.before_write: Callable[[], Awaitable[None]] = _go_ahead
        # For the key of each write: JSON of its number in the run, and its call.
        self._calls: dict[str, str] = {}

    async def reopen(self) -> None:
        """Read what earlier attempts did, so that it is not done again."""
        rows = await self._database.query("SELECT key, input_hash, output FROM steps WHERE run_id = ?", (self._id,))
        self.earlier = {key: Entry(input_hash, output) for key, input_hash, output in rows}

    @property
    def has_used_a_tool(self) -> bool:
        return any(key.rpartition("/")[2].startswith("tool#") for key in self.earlier)

    def entry(self, key: str) -> Entry | None:
        return self.earlier.get(key)

    def describe_write(self, key: str, call: Json) -> None:
        self._calls[key] = redact(encode([len(self._calls), call]), self._secrets)

    async def writes(self) -> list[WriteRecord]:
        if not self._calls and not self.earlier:
            return []
        # A step from before version 3 says what it was only when it is replayed.
        sql = "UPDATE steps SET tool_call = ? WHERE run_id = ? AND key = ? AND tool_call IS NULL"
        if replayed := [(sql, (call, self._id, key)) for key, call in self._calls.items() if key in self.earlier]:
            await self._database.write(*replayed)
        return await writes_of(self._database, self._id)

    async def start(self, key: str, input_hash: str, if_interrupted: str | None = None) -> bool:
        await self.before_write()
        # An entry may be replaced only by a different call, and only once its own outcome is known.
        sql = f"{_PUT_STEP} WHERE steps.output IS NOT NULL AND steps.input_hash <> excluded.input_hash"
        note = if_interrupted and redact(if_interrupted, self._secrets)
        step = (sql, (self._id, key, input_hash, None, self._calls.get(key), note))
        return bool(await self._database.write(*await self.rows_due(), step, durable=True))

    async def finish(self, key: str, input_hash: str, output: str) -> None:
        step = (_PUT_STEP, (self._id, key, input_hash, redact(output, self._secrets), self._calls.get(key), None))
        write = partial(self._database.write, *await self.rows_due(), step)
        await (retry(write) if (retry := retry_of_finish.get()) else write())
