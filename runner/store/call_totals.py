"""Running sums of each user's tool calls in a day, which `total` and `calls` in `askWhen` read."""

import datetime
import json
from collections.abc import Collection, Mapping
from typing import NamedTuple

from runner.store.database import Database

# The name under which the calls themselves are counted. No parameter has it.
CALLS = ""
_KEY = "day, user_id, tool, agent, file, name"
_ADD = f"""INSERT INTO call_totals ({_KEY}, total, negatives, unknown)
    SELECT ?, ?, ?, ?, ?, ?, ?, ?, ? WHERE NOT EXISTS (SELECT 1 FROM counted_calls WHERE id = ?)
    ON CONFLICT ({_KEY}) DO UPDATE SET total = call_totals.total + excluded.total,
    negatives = call_totals.negatives + excluded.negatives, unknown = call_totals.unknown + excluded.unknown"""


class Scope(NamedTuple):
    """Whose calls of which tool. Two tools of one name are the same if they share the agent or the file."""

    day: str
    user: str
    tool: str
    # The agent that the run began with, and the file in which the tool is written.
    agent: str
    file: str


class Total(NamedTuple):
    total: float
    # The part of `total` that is below zero.
    negatives: float
    # How many calls had a value that is no number.
    unknown: int


class CallTotals:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, entry_id: str, scope: Scope, values: Mapping[str, float | None], sign: int = 1) -> None:
        """Adds one call, or with a `sign` of -1 takes it out. However often an id is given, it counts once."""
        rows = (
            (*scope, name, sign * (value or 0), sign * min(value or 0, 0), sign * (value is None), entry_id)
            for name, value in sorted({**values, CALLS: 1}.items())
        )
        # Yesterday stays, since another machine's day may not have ended.
        stale = (datetime.date.fromisoformat(scope.day) - datetime.timedelta(1)).isoformat()
        await self._database.write(
            *((_ADD, row) for row in rows),
            ("INSERT INTO counted_calls VALUES (?, ?) ON CONFLICT DO NOTHING", (entry_id, scope.day)),
            *((f"DELETE FROM {table} WHERE day < ?", (stale,)) for table in ("call_totals", "counted_calls")),
        )

    async def take_out(self, run_id: str, request_ids: Collection[str]) -> None:
        """Takes out the calls that these requests were about, going by the tallies in their run's journal."""
        sql = "SELECT output FROM steps WHERE run_id = ? AND key LIKE ? AND output IS NOT NULL"
        for (output,) in await self._database.query(sql, (run_id, "%/tally#1")):
            if (tally := json.loads(output)).get("request") in request_ids:
                entry_id, scope, values = tally["undo"]
                await self.add(entry_id, Scope(*scope), values, sign=-1)

    async def read(self, scope: Scope) -> dict[str, Total]:
        sql = """SELECT name, SUM(total), SUM(negatives), SUM(unknown) FROM call_totals
            WHERE day = ? AND user_id = ? AND tool = ? AND (agent = ? OR file = ?) GROUP BY name"""
        rows = await self._database.query(sql, scope)
        # Rounded, so that 0.1 and 0.2 do not come to more than 0.3.
        return {name: Total(round(total, 8), round(below, 8), int(unknown)) for name, total, below, unknown in rows}
