"""The `launch_agency` tool, which runs a temporary team within a share of the turn's budget."""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, TypedDict, TypeVar, cast

from runner.agencies.launch_request import LAUNCH, LaunchOptions, LaunchRefused, LaunchRequest
from runner.core.messages import Json
from runner.core.results import Result
from runner.core.usage import Usage
from runner.definitions.options import Agencies
from runner.engine.delegation import run_subagent
from runner.engine.model_call import charge
from runner.engine.run import Run, Runnable
from runner.engine.tool import Tool
from runner.safety.limits import remaining

T = TypeVar("T")
_MIN_TOKENS, _MAX_TEXT, _MAX_SUMMARY = 2000, 16_000, 1000
_CUT_SHORT = {"maxDurationMs": "timed_out", "maxTotalTokens": "budget_exhausted", "maxCostUSD": "budget_exhausted"}
_COUNTS = ("promptTokens", "completionTokens", "totalTokens", "costUSD")


class Grant(TypedDict, total=False):
    """A team's limits, or the code and message of a refusal. The journal stores it in this form."""

    maxTotalTokens: int
    maxDurationMs: int
    maxCostUSD: float
    refusal: list[str]


@dataclass
class _Ledger:
    """One turn's launches: what the finished ones spent, and what the running ones may."""

    spent: Usage = field(default_factory=Usage)
    running: dict[str, Grant] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Launcher:
    bounds: Agencies
    offer: LaunchOptions
    build: Callable[[LaunchRequest, Grant], Runnable]
    knows_prices: Callable[[], bool]

    def tool(self) -> Tool:
        return Tool(self.offer.spec(), self._launch, delegates=True, max_result_characters=200_000)

    async def _launch(self, run: Run, args: Json) -> Json:
        # A member may have a launch_agency of its own, so depth is counted in the run.
        above = [depth for one in run.ancestry for depth in one.local(LAUNCH, list[int])]
        if len(above) >= min([self.bounds["maxDepth"], *above]):
            raise LaunchRefused("depth_exceeded", "Teams may not be launched this deep.")
        self.offer.check(request := LaunchRequest.from_args(args))
        ledger = run.local(self, _Ledger)
        child, grant = run.delegate("team"), self._grant(run, ledger, request)
        child.local(LAUNCH, list[int]).append(self.bounds["maxDepth"])
        try:
            if "refusal" not in grant:
                ledger.running[run.path] = grant
            # The grant depends on timing, so a resumed run takes the first one.
            grant = await _journalled(run, "grant", grant, args)
            if "refusal" in grant:
                raise LaunchRefused(*grant["refusal"])
            ledger.running[run.path] = grant
            return await _journalled(run, "report", await self._work(run, child, request, grant, args), args)
        finally:
            ledger.running.pop(run.path, None)
            ledger.spent += child.state.usage

    def _grant(self, run: Run, ledger: _Ledger, request: LaunchRequest) -> Grant:
        bounds = self.bounds
        if len(ledger.running) >= bounds["maxConcurrent"]:
            return {"refusal": ["concurrency_exceeded", f"Only {bounds['maxConcurrent']} may run at once."]}

        def share(metric: Literal["maxTotalTokens", "maxCostUSD"], unspent: float) -> float:
            promised = float(sum(grant.get(metric, 0) for grant in ledger.running.values()))
            return min(unspent - promised, (remaining(run, metric) - promised) * bounds["budgetShare"])

        tokens = share("maxTotalTokens", bounds["maxLaunchTokens"] - ledger.spent.total_tokens)
        cost = share("maxCostUSD", bounds.get("maxLaunchCostUSD", math.inf) - (ledger.spent.cost_usd or 0))
        if tokens < _MIN_TOKENS or cost <= 0:
            return {"refusal": ["budget_unavailable", "Too little of the budget is left for a team."]}
        if request.budget_usd and not self.knows_prices():
            return {"refusal": ["budget_unavailable", "Prices are not known here, so leave budgetUsd out."]}
        grant = Grant(
            maxTotalTokens=int(min(tokens, request.max_tokens or tokens)),
            maxDurationMs=min(request.deadline_ms or bounds["defaultDeadlineMs"], bounds["maxDeadlineMs"]),
        )
        cost = min(cost, request.budget_usd or cost)
        return grant | {"maxCostUSD": cost} if cost < math.inf else grant

    async def _work(self, run: Run, child: Run, request: LaunchRequest, grant: Grant, args: Json) -> Json:
        began, has_run = time.monotonic(), False

        async def work() -> tuple[Json, Usage]:
            nonlocal has_run
            has_run = True
            result = await run_subagent(child, self.build(request, grant), request.goal)
            timing = {"agencyId": run.idempotency_key[:12], "durationMs": round((time.monotonic() - began) * 1000)}
            return _report(result, [seat.role for seat in request.seats]) | timing, child.state.usage

        # A team that was cut short is not replayed: it might get further, and act after its end was reported.
        report, usage = await run.step(
            "work",
            work,
            given=args,
            decode=lambda stored: (stored[0], Usage.from_json(stored[1])),
            keep=lambda outcome: outcome[0]["status"] != "completed",
        )
        if not has_run:
            await charge(child, usage)
        return report


async def _journalled(run: Run, name: str, value: T, given: Json) -> T:
    """`value`, or what it was before the run was resumed."""
    return await run.step(name, lambda: asyncio.sleep(0, value), given=given, decode=lambda stored: cast(T, stored))


def _report(result: Result, roles: list[str]) -> Json:
    kind = result.error.kind if result.error else ""
    seats: list[Json] = []
    for role in roles:
        calls = [call for call in result.agent_calls if call["agent"] == role]
        status, output = (calls[-1]["status"], calls[-1]["output"]) if calls else ("not_run", "")
        usage = {name: sum(call["usage"].get(name, 0) for call in calls) for name in _COUNTS}
        summary = output[:_MAX_SUMMARY]
        seats.append({"role": role, "status": status, "calls": len(calls), "summary": summary, "usage": usage})
    whole = result.usage.to_json()
    own = {name: round(whole.get(name, 0) - sum(seat["usage"][name] for seat in seats), 10) for name in _COUNTS}
    if "costUSD" not in whole:
        for usage in (own, *(seat["usage"] for seat in seats)):
            del usage["costUSD"]
    by_status = {"completed": "completed", "blocked": "cancelled"}
    return {
        "status": _CUT_SHORT.get(kind) or by_status.get(result.status, "failed"),
        **({"reason": result.error.message} if result.error else {}),
        "text": result.text[:_MAX_TEXT],
        "truncated": len(result.text) > _MAX_TEXT,
        "seats": seats,
        "usage": whole,
        "coordinatorUsage": own,
    }
