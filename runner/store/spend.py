"""What an agent has cost, day by day, over every process that shares the store."""

import datetime

from runner.store.database import Database

_INSERT = "INSERT INTO spend (agent, day, run_id, path, cost_usd)"
_OR_SET = "ON CONFLICT (agent, day, run_id, path) DO UPDATE SET cost_usd ="
_COST_OF = (
    "SELECT COALESCE(MAX(cost_usd), 0) AS cost FROM spend WHERE agent = ? AND day = ? AND run_id = ? AND path = ?"
)
# The day's total has a row of its own, because it is read before every model call, however many runs there were.
_ALL_RUNS = ("", "")


class DailySpend:
    def __init__(self, database: Database, agent: str) -> None:
        self._database, self._agent = database, agent

    async def total(self, day: datetime.date, *, apart_from: tuple[str, str]) -> float:
        whose = (self._agent, day.isoformat())
        sql = f"SELECT ({_COST_OF}) - ({_COST_OF})"
        return max(0.0, float((await self._database.query(sql, (*whose, *_ALL_RUNS, *whose, *apart_from)))[0][0]))

    async def record(self, run_id: str, path: str, day: datetime.date, cost_so_far: float) -> None:
        """Set what a run has spent. It is a total, since a resumed run counts its finished steps again."""
        whose = (self._agent, day.isoformat())
        add = f"""{_INSERT} SELECT ?, ?, ?, ?, ? - cost FROM ({_COST_OF}) AS known WHERE cost < ?
            {_OR_SET} spend.cost_usd + excluded.cost_usd"""
        keep = f"{_INSERT} VALUES (?, ?, ?, ?, ?) {_OR_SET} excluded.cost_usd WHERE excluded.cost_usd > spend.cost_usd"
        await self._database.write(
            (add, (*whose, *_ALL_RUNS, cost_so_far, *whose, run_id, path, cost_so_far)),
            (keep, (*whose, run_id, path, cost_so_far)),
        )
