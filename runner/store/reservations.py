"""Money that is set aside for the calls in flight. Each has a row of its own for each agent that it is within."""

import datetime
import json
import time
from collections.abc import Sequence

from runner.core.events import RunLogEntry
from runner.core.messages import Json
from runner.core.serialization import encode
from runner.core.usage import Usage
from runner.store import processes
from runner.store.database import Database, Statement
from runner.store.leases import is_live, lease
from runner.store.run_log import insert_entry
from runner.store.usage import Ledger

# For a process that lives on, but could not write when its call ended.
_MAX_SECONDS = 3600
_LAST_POSITION = 2**30


class Reservation:
    def __init__(self, ledger: Ledger, agents: Sequence[str]) -> None:
        self._ledger, self._agents = ledger, list(dict.fromkeys([ledger.agent, *agents]))
        self.claim = processes.new_claim()

    async def make(self, amount: float, likely: Usage, run_id: str, step: Json) -> None:
        """Sets `amount` aside. If this process dies, `likely` is charged, and `step` goes into the run's log."""
        ledger = self._ledger
        call = encode({"agents": self._agents, "isReported": ledger.is_reported, "usage": likely, "step": step})
        sql, rest = "INSERT INTO reservations VALUES (?, ?, ?, ?, ?, ?, ?)", (ledger.user, amount, time.time(), run_id)
        await ledger.database.write(*((sql, (self.claim, agent, *rest, call)) for agent in self._agents))

    async def settle(self, model: str = "", usage: Usage | None = None) -> None:
        """Replaces it with what the call cost, if anything."""
        charge = self._ledger.statements(self._agents, model, usage, datetime.date.today()) if usage else ()
        try:
            await self._ledger.flush(*charge, _release(self.claim))
        finally:
            processes.held.discard(self.claim)


def _release(claim: str) -> Statement:
    return "DELETE FROM reservations WHERE claim = ?", (claim,)


async def settle_lapsed(database: Database) -> None:
    """Charges the calls of dead processes at their likely cost, since the provider may have billed them."""
    made = await database.query("SELECT DISTINCT claim, at FROM reservations")
    lapsed = [claim for claim, at in made if time.time() - at > _MAX_SECONDS or not await is_live(database, claim)]
    if not lapsed:
        return
    async with lease(database, "lapsed reservations"):
        for claim in lapsed:
            sql = "SELECT user_id, at, run_id, call FROM reservations WHERE claim = ? LIMIT 1"
            for user, at, run_id, stored in await database.query(sql, (claim,)):
                call = json.loads(stored)
                agents, step, usage = call["agents"], call["step"], Usage.from_json(call["usage"])
                ledger = Ledger(database, agents[0], user, is_reported=call["isReported"])
                rows = list(ledger.statements(agents, step["model"], usage, datetime.date.fromtimestamp(at)))
                if run_id:
                    data = step | {"stopReason": "aborted", "durationMs": 0, "usage": usage.to_log(), "estimated": True}
                    entry = RunLogEntry(claim.rpartition("/")[2], "modelCall", data, at, step["path"], (), is_new=True)
                    rows.append(insert_entry(run_id, _LAST_POSITION, entry))
                await database.write(*rows, _release(claim))
