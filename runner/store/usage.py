"""Tokens and money, summed by day, agent, user and model, so that the table does not grow with each run."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from runner.core.usage import Usage
from runner.store.database import Database, Statement

FORGOTTEN = "[forgotten]"
# Long prompts cost more per token, so calls that are priced later are summed only with others of their size.
_TOKENS_A_SIZE = 8000
_KEY = "day, agent, user_id, model, is_priced, size"
_SUMS = ("calls", "prompt_tokens", "completion_tokens", "cache_read_tokens", "cache_write_tokens", "searches", "cost")
_INSERT = f"INSERT INTO usage ({_KEY}, {', '.join(_SUMS)})"
_OR_ADD = f"ON CONFLICT ({_KEY}) DO UPDATE SET " + ", ".join(f"{n} = usage.{n} + excluded.{n}" for n in _SUMS)


class Sum(NamedTuple):
    day: str
    agent: str
    user: str
    model: str
    calls: int
    usage: Usage


def add_call(day: str, agent: str, user: str, model: str, usage: Usage) -> Iterator[Statement]:
    """The statements that add one call to the sums. What a provider spent on the side goes under its own model."""
    for other, part in usage.extra.items():
        yield from add_call(day, agent, user, other, part)
        if usage.cost_usd is not None:
            usage = replace(usage, cost_usd=usage.cost_usd - (part.cost_usd or 0))
    is_priced = usage.cost_usd is not None
    key = (day, agent, user, model, int(is_priced), 0 if is_priced else -(-usage.prompt_tokens // _TOKENS_A_SIZE))
    tokens = (usage.prompt_tokens, usage.completion_tokens, usage.cache_read_tokens, usage.cache_write_tokens)
    row = (*key, 1, *tokens, usage.web_searches, usage.cost_usd or 0)
    yield f"{_INSERT} VALUES ({', '.join('?' * len(row))}) {_OR_ADD}", row


def without_user(user: str) -> list[Statement]:
    columns = f"{_KEY.replace('user_id', '?')}, {', '.join(_SUMS)}"
    moved = f"{_INSERT} SELECT {columns} FROM usage AS theirs WHERE user_id = ? {_OR_ADD}"
    return [] if user == FORGOTTEN else [(moved, (FORGOTTEN, user)), ("DELETE FROM usage WHERE user_id = ?", (user,))]


async def sums_since(database: Database, first_day: str) -> list[Sum]:
    rows = await database.query(f"SELECT {_KEY}, {', '.join(_SUMS)} FROM usage WHERE day >= ?", (first_day,))
    return [
        Sum(day, agent, user, model, calls, Usage(sent, got, read, kept, cost if priced else None, False, searches))
        for day, agent, user, model, priced, _, calls, sent, got, read, kept, searches, cost in rows
    ]
