"""Counts a tool's calls for each user and day, and works out `total` and `calls` for its `askWhen`."""

import asyncio
import datetime
import hashlib
from collections.abc import Callable, Collection
from typing import Any, TypedDict

from runner.core.messages import Json, ToolCall, ToolSpec
from runner.core.serialization import encode
from runner.core.text import count
from runner.definitions.yaml.scalars import number_in
from runner.engine.run import Run
from runner.safety.broker import call_details, request_id
from runner.safety.conditions import types_of
from runner.store.call_totals import CALLS, CallTotals, Scope

# Beyond this a sum of floats would lose the cents of smaller calls, for the rest of the day.
_MAX_VALUE = 1e12


class Tally(TypedDict):
    """The day's figures with one call counted. It is journalled, so a resumed run asks exactly as it did before."""

    day: str
    calls: int
    # A parameter is absent if some call had no number for it.
    total: dict[str, float]
    # The same with amounts below zero left out, so that a call for -1000 makes no room for one of 1000.
    positive: dict[str, float]
    # The id of its request for approval, and the entry that takes it out again if its run cannot.
    request: str
    undo: tuple[str, Scope, dict[str, float | None]]


class CallCounter:
    """Counts the calls of one tool. `summed` are the parameters that its condition adds up."""

    def __init__(
        self,
        totals: CallTotals,
        spec: ToolSpec,
        summed: Collection[str],
        agent: str,
        file: str,
        clock: Callable[[], datetime.datetime],
    ) -> None:
        self._totals, self._summed, self._clock, self._place = totals, summed, clock, (spec.name, agent, file)
        self._parameters = spec.parameters
        # Every number is added up, so that a condition which is written at noon counts the morning.
        properties = spec.parameters.get("properties", {})
        self._names = {*summed, *(name for name in properties if types_of(properties[name]) & {"number", "integer"})}

    async def add(self, run: Run, call: ToolCall) -> Tally:
        """Counts the call before it is asked about or run. Of two at once, at least one then sees the other."""

        async def tally() -> Tally:
            scope = Scope(self._clock().date().isoformat(), run.user, *self._place)
            # Within a run they take turns, so that the first is not asked about for the second's sake.
            async with run.ancestry[-1].local(CallCounter, asyncio.Lock):
                await self._totals.add(_entry_id(run, call, "asked"), scope, self._values(call.args))
                sums = await self._totals.read(scope)
            known = {name: sums[name] for name in self._summed if name in sums and not sums[name].unknown}
            details = call_details(call, self._parameters)
            return {
                "day": scope.day,
                "calls": round(sums[CALLS].total) if CALLS in sums else 1,
                "total": {name: one.total for name, one in known.items()},
                "positive": {name: round(one.total - one.negatives, 8) for name, one in known.items()},
                "request": request_id(run, run.peek_key("approval"), "tool", call.name, details),
                "undo": (_entry_id(run, call, "withdrawn"), scope, self._values(call.args)),
            }

        return await run.step("tally", tally, given=(call.name, call.args), decode=lambda stored: stored)

    async def correct(self, run: Run, tally: Tally, asked: ToolCall, args: Json | None) -> None:
        """Takes out a call that will not run as it was asked, and counts the approver's `args` in its place."""
        scope = Scope(tally["day"], run.user, *self._place)
        if args is not None:
            await self._totals.add(_entry_id(run, asked, "edited"), scope, self._values(args))
        await self._totals.add(_entry_id(run, asked, "withdrawn"), scope, self._values(asked.args), sign=-1)

    def describe(self, tally: Tally) -> str:
        """The figures in words, for an approver who would otherwise not see why a small amount needs a yes."""
        sums = "".join(f", with {name} adding up to {total:,.12g}" for name, total in tally["total"].items())
        return f"This makes {count(tally['calls'], 'call')} for this person today{sums}."

    def _values(self, args: Json) -> dict[str, float | None]:
        return {name: _amount(args.get(name)) for name in self._names}


def _amount(value: Any) -> float | None:
    """One that was left out adds nothing. None for what is no number."""
    number = 0 if value is None else number_in(str(value).strip())
    return None if number is None or abs(number) > _MAX_VALUE else float(number)


def _entry_id(run: Run, call: ToolCall, stage: str) -> str:
    return hashlib.sha256(encode([run.idempotency_key, call.name, call.args, stage]).encode()).hexdigest()[:32]
