"""The figures of the Conversations screen, from sums by agent and day that the store's triggers keep."""

from collections.abc import Sequence
from typing import NamedTuple

from runner.store.database import Database
from runner.store.texts import among

_UNITS_A_DOLLAR = 1e10


class Figures(NamedTuple):
    conversations: int
    # Nobody was asked for or took over, and the last message got its answer.
    settled: int
    cost: float
    is_cost_partial: bool


async def figures_since(database: Database, day: str, agents: Sequence[str], reviewed: Sequence[str]) -> Figures:
    """Of the conversations that were last used on that day or later, and that `visible_to_staff` lets through."""
    sql = f"""SELECT SUM(conversations), SUM(settled), SUM(cost), SUM(partly_priced) FROM conversation_sums
        WHERE day >= ? AND agent IN {among(agents)} AND (is_open = 1 OR agent IN {among(reviewed)})"""
    count, settled, cost, partial = (one or 0 for one in (await database.query(sql, (day, *agents, *reviewed)))[0])
    return Figures(count, settled, cost / _UNITS_A_DOLLAR, partial > 0)
