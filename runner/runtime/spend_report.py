"""What the ledger says, with prices filled in. Every screen and command that shows spend reads it from here."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

from runner.core.messages import Json
from runner.core.usage import Usage
from runner.models.connect import Plan
from runner.models.costs import cache_saving, priced
from runner.store.database import Database
from runner.store.ledger import settle_lapsed
from runner.store.run_log import entries_of, model_calls_of
from runner.store.spend import declare_price, declared_prices
from runner.store.usage import Sum, sums_since

Prices = Mapping[str, Mapping[str, float]]
# What this process has stored, by store and model.
_kept: WeakKeyDictionary[Database, dict[str, Mapping[str, float]]] = WeakKeyDictionary()


async def priced_sums(database: Database, first_day: str) -> list[Sum]:
    prices = await _prepare(database)
    sums = await sums_since(database, first_day)
    sums = [one._replace(usage=priced(one.model, one.usage, one.calls, prices)) for one in sums]
    return [one._replace(cache_saving=cache_saving(one.model, one.usage, one.calls, prices)) for one in sums]


async def keep_own_prices(database: Database, plans: Sequence[Plan]) -> None:
    """Stores the prices that an agent's files give, since a report needs them to say what a cache saved."""
    kept = _kept.setdefault(database, {})
    for plan in plans:
        if (price := plan.info.price) and kept.get(plan.choice.id) != price:
            await declare_price(database, plan.choice.id, price)
            kept[plan.choice.id] = price


async def spend_by_run(database: Database, run_ids: Sequence[str]) -> dict[str, Usage]:
    """All that each run has cost so far, however it ended, second opinions included."""
    prices = await _prepare(database)
    calls = await model_calls_of(database, run_ids)
    return {run_id: spend_in([_priced(step, prices) for step in calls.get(run_id, ())]) for run_id in run_ids}


async def priced_steps(database: Database, run_id: str) -> list[Json]:
    """The entries of a run's log."""
    prices = await _prepare(database)
    return [_priced(step, prices) for step in (await entries_of(database, run_id)).values()]


def spend_in(steps: Sequence[Json]) -> Usage:
    """The sum over a run's paid calls. A run that made none was free."""
    return sum((usage_of(step["usage"]) for step in steps if is_paid_call(step)), Usage(cost_usd=0))


def is_paid_call(step: Json) -> bool:
    return step["kind"] == "modelCall" and "usage" in step


def usage_of(logged: Json) -> Usage:
    """The reverse of `Usage.to_log`."""
    sent, got, read, kept = (
        logged.get(f"{name}Tokens", 0) for name in ("prompt", "completion", "cacheRead", "cacheWrite")
    )
    extra = {model: usage_of(part) for model, part in logged.get("extraByModel", {}).items()}
    is_floor, searches = logged.get("costIsFloor", False), logged.get("webSearches", 0)
    return Usage(sent, got, read, kept, logged.get("costUSD"), is_floor, searches, extra)


def _priced(step: Json, prices: Prices) -> Json:
    if not is_paid_call(step) or "costUSD" in step["usage"]:
        return step
    usage = priced(step["model"], usage_of(step["usage"]), 1, prices)
    if usage.cost_usd is not None:
        on_the_side = sum(priced(model, part, 1, prices).cost_usd or 0 for model, part in usage.extra.items())
        usage = replace(usage, cost_usd=usage.cost_usd + on_the_side)
    return step | {"usage": usage.to_log()}


async def _prepare(database: Database) -> Prices:
    await settle_lapsed(database)
    return await declared_prices(database)
