"""Caps on spend: how much of each is spent or reserved, over every process that shares the store."""

import datetime
import json
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from runner.core.messages import Json
from runner.core.serialization import encode
from runner.core.usage import Usage
from runner.store.database import Database
from runner.store.usage import SUMS, usage_in

MONTHLY, DAILY, PER_USER = "maxMonthlyCostUSD", "maxDailyCostUSD", "maxDailyCostPerUserUSD"

_SPENT = f"""SELECT {{}}, {SUMS} FROM spend WHERE scope = ? AND day {{}} ? AND agent = ? AND user_id = ?
    GROUP BY model, is_priced, size"""
_HELD = "SELECT {}, NULL, 1, 0, 0, 0, 0, 0, 0, SUM(amount) FROM reservations WHERE agent = ? AND claim <> ?"


class Cap(NamedTuple):
    agent: str
    metric: str
    limit: float
    # The value of `onLimitReached`.
    on_limit: str

    def first_day(self, today: datetime.date) -> datetime.date:
        return today.replace(day=1) if self.metric == MONTHLY else today

    def resets_on(self, today: datetime.date) -> datetime.date:
        return self.first_day(self.first_day(today) + datetime.timedelta(31 if self.metric == MONTHLY else 1))


class Balance(NamedTuple):
    # Each is a model, a number of calls, and their usage, which may have no cost yet.
    sums: list[tuple[str, int, Usage]]
    reserved: float


async def balances(database: Database, caps: Sequence[Cap], user: str, apart_from: str = "") -> list[Balance]:
    """A balance for each cap, without the reservation `apart_from`. One query sees a call as reserved or as spent."""
    parts: list[str] = []
    values: list[str] = []
    for at, cap in enumerate(caps):
        first_day, is_users = cap.first_day(datetime.date.today()).isoformat(), cap.metric == PER_USER
        parts.append(_SPENT.format(at, ">=" if cap.metric == MONTHLY else "="))
        parts.append(_HELD.format(at) + " AND user_id = ?" * is_users)
        values += ["user" if is_users else "agent", first_day, cap.agent, user if is_users else ""]
        values += [cap.agent, apart_from, *[user] * is_users]
    found = [Balance([], 0) for _ in caps]
    for at, *sums in await database.query(" UNION ALL ".join(parts), values):
        if sums[0] is None:
            found[at] = found[at]._replace(reserved=sums[-1] or 0)
        else:
            found[at].sums.append(usage_in(sums))
    return found


async def claim_alert(database: Database, cap: Cap, user: str, percent: int, spent: float) -> bool:
    """Records that a cap is at `percent`. Of all who try in its period, one gets True."""
    today = datetime.date.today()
    row = (cap.resets_on(today).isoformat(), cap.agent, cap.metric, user, cap.limit, percent, spent, time.time())
    insert = "INSERT INTO spend_alerts VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
    past = "DELETE FROM spend_alerts WHERE resets_on < ?", (today.isoformat(),)
    return bool(await database.write(past, (insert, row)))


async def current_alerts(database: Database, limit: int) -> list[Json]:
    """The newest alert of each cap whose period is not over, with those of single users last."""
    names = ("resetsOn", "agent", "metric", "user", "limit", "percent", "value", "at")
    sql = f"""SELECT resets_on, agent, metric, user_id, cap, percent, spent, at FROM spend_alerts WHERE resets_on > ?
        ORDER BY metric = '{PER_USER}', at DESC, percent DESC LIMIT ?"""
    newest: dict[tuple[str, ...], Json] = {}
    for row in await database.query(sql, (datetime.date.today().isoformat(), 2 * limit)):
        newest.setdefault(row[1:4], dict(zip(names, row, strict=True)))
    return list(newest.values())[:limit]


async def declare_price(database: Database, model: str, price: Mapping[str, float]) -> None:
    """Keeps the price that a cap has put on calls which had none, so that reports put the same on them."""
    sql = "INSERT INTO prices VALUES (?, ?) ON CONFLICT (model) DO UPDATE SET price = excluded.price"
    await database.write((sql, (model, encode(dict(price)))))


async def declared_prices(database: Database) -> dict[str, Mapping[str, float]]:
    return {model: json.loads(price) for model, price in await database.query("SELECT model, price FROM prices")}
