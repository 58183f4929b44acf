"""The ledger's tables. They hold sums of tokens and money, so that they do not grow with each run.

A call goes into two tables in one transaction. `usage` has it once, under the agent that was asked, for reports.
`spend` has it under each agent that it was made within, overall and for its user, so that a cap reads only a few rows.
"""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from runner.core.usage import Usage
from runner.store.database import Database, Statement

FORGOTTEN, TEST = "[forgotten]", "[test]"
# Long prompts cost more per token, so calls that are priced later are summed only with others of their size.
_TOKENS_A_SIZE = 8000
_KEY = "day, agent, user_id, shard, model, is_priced, size"
_COUNTS = ("calls", "prompt_tokens", "completion_tokens", "cache_read_tokens", "cache_write_tokens", "searches")
_COLUMNS = f"{_KEY}, {', '.join(_COUNTS)}, cost"
# What `usage_in` reads, from rows that are grouped by model, is_priced and size.
SUMS = f"model, is_priced, {', '.join(f'CAST(SUM({name}) AS BIGINT)' for name in _COUNTS)}, SUM(cost)"
# Longer than any cap looks back, in any time zone.
_DAYS_KEPT = {"user": 2, "agent": 33}
# The last day on which this process deleted each store's old rows.
_tidied: WeakKeyDictionary[Database, datetime.date] = WeakKeyDictionary()
# What this process has added to the reports, by agent.
spent_here: dict[str, Usage] = {}


def _add_to(table: str, source: str, scope: str = "") -> str:
    added = ", ".join(f"{name} = {table}.{name} + excluded.{name}" for name in (*_COUNTS, "cost"))
    return f"INSERT INTO {table} ({scope}{_COLUMNS}) {source} ON CONFLICT ({scope}{_KEY}) DO UPDATE SET {added}"


_ADD_USAGE = _add_to("usage", f"VALUES ({', '.join('?' * 14)})")
_ADD_SPEND = _add_to("spend", "VALUES " + ", ".join([f"({', '.join('?' * 15)})"] * 2), "scope, ")


class Sum(NamedTuple):
    day: str
    agent: str
    user: str
    model: str
    calls: int
    usage: Usage
    # In dollars, once it has been priced.
    cache_saving: float | None = None


class Account(NamedTuple):
    """Whom calls are made for. Without `is_reported`, only caps see them."""

    agent: str
    user: str
    is_reported: bool = True


def add_call(
    database: Database, account: Account, agents: Sequence[str], model: str, usage: Usage, day: datetime.date
) -> Iterator[Statement]:
    """Adds one call, made within `agents`. What a provider spent on the side goes under its own model."""
    if day > _tidied.get(database, datetime.date.min):
        _tidied[database] = day
        yield from _without_old_rows(day)
    for other, part in usage.extra.items():
        yield from add_call(database, account, agents, other, part, day)
        if usage.cost_usd is not None:
            usage = replace(usage, cost_usd=usage.cost_usd - (part.cost_usd or 0))
    is_priced, when = usage.cost_usd is not None, day.isoformat()
    # Each process adds to rows of its own, so that none waits for another's commit.
    key = (database.shard, model, int(is_priced), 0 if is_priced else -(-usage.prompt_tokens // _TOKENS_A_SIZE))
    tokens = (usage.prompt_tokens, usage.completion_tokens, usage.cache_read_tokens, usage.cache_write_tokens)
    rest = (*key, 1, *tokens, usage.web_searches, usage.cost_usd or 0)
    for agent in dict.fromkeys([account.agent, *agents]):
        yield _ADD_SPEND, ("agent", when, agent, "", *rest, "user", when, agent, account.user, *rest)
    if account.is_reported:
        part = Usage(*tokens, cost_usd=usage.cost_usd or 0)
        spent_here[account.agent] = spent_here.get(account.agent, Usage(cost_usd=0)) + part
        yield _ADD_USAGE, (when, account.agent, account.user, *rest)


async def paid_in_test(database: Database) -> list[Statement]:
    """Adds what was paid for in a test's own store to another store. Its users are not real, so it is under TEST."""
    paid = "(is_priced = 0 OR cost > 0)"
    spent = await database.query(f"SELECT {_COLUMNS} FROM spend WHERE scope = 'agent' AND {paid}")
    used = await database.query(f"SELECT {_COLUMNS} FROM usage WHERE {paid}")
    return [
        *(
            (_ADD_SPEND, ("agent", day, agent, "", *rest, "user", day, agent, TEST, *rest))
            for day, agent, _, *rest in spent
        ),
        *((_ADD_USAGE, (day, agent, TEST, *rest)) for day, agent, _, *rest in used),
    ]


def _without_old_rows(today: datetime.date) -> Iterator[Statement]:
    for scope, days in _DAYS_KEPT.items():
        first = (today - datetime.timedelta(days)).isoformat()
        yield "DELETE FROM spend WHERE scope = ? AND day < ?", (scope, first)


def without_user(user: str) -> list[Statement]:
    """Removes a user's name. What they spent still counts toward the agent's caps."""
    if user == FORGOTTEN:
        return []
    theirs = f"SELECT {_COLUMNS.replace('user_id', '?')} FROM usage AS theirs WHERE user_id = ?"
    return [
        (_add_to("usage", theirs), (FORGOTTEN, user)),
        ("UPDATE reservations SET user_id = ?, run_id = '' WHERE user_id = ?", (FORGOTTEN, user)),
        *((f"DELETE FROM {rows} user_id = ?", (user,)) for rows in ("usage WHERE", "spend WHERE scope = 'user' AND")),
        ("DELETE FROM spend_alerts WHERE metric = 'maxDailyCostPerUserUSD' AND user_id = ?", (user,)),
    ]


def usage_in(sums: Sequence[Any]) -> tuple[str, int, Usage]:
    """The model, the number of calls and their usage, from the columns of `SUMS`."""
    model, is_priced, calls, sent, got, read, kept, searches, cost = sums
    return model, calls, Usage(sent, got, read, kept, cost if is_priced else None, web_searches=searches)


async def sums_since(database: Database, first_day: str) -> list[Sum]:
    sql = f"SELECT day, agent, user_id, {SUMS} FROM usage WHERE day >= ? GROUP BY {_KEY.replace('shard, ', '')}"
    return [
        Sum(day, agent, user, *usage_in(sums)) for day, agent, user, *sums in await database.query(sql, (first_day,))
    ]
