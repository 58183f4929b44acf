"""`launch_agency`: a temporary team, within a share of the turn's budget."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from runner.agencies.launch_request import LAUNCH, LaunchOptions, LaunchRefused
from runner.core.messages import Json
from runner.core.results import Result
from runner.core.usage import Usage
from runner.definitions.options import Agencies
from runner.engine.delegation import run_subagent
from runner.engine.run import Run, Runnable
from runner.engine.tool import Tool

_MIN_TOKENS, _MAX_TEXT, _MAX_SUMMARY = 2000, 16_000, 1000
_CUT_SHORT = {"maxDurationMs": "timed_out", "maxTotalTokens": "budget_exhausted", "maxCostUSD": "budget_exhausted"}
_COUNTS = ("promptTokens", "completionTokens", "totalTokens", "costUSD")


@dataclass
class _Ledger:
    """One turn's launches: what the finished ones spent, and what the running ones may."""

    spent: Usage = field(default_factory=Usage)
    running: dict[str, Json] = field(default_factory=dict)

    def promised(self, metric: str) -> float:
        return float(sum(limits.get(metric, 0) for limits in self.running.values()))


@dataclass(frozen=True, eq=False)
class Launcher:
    bounds: Agencies
    offer: LaunchOptions
    # From the arguments and the team's limits.
    build: Callable[[Json, Json], Runnable]
    # What the run's own limits leave of a metric.
    left: Callable[[Run, str], float]
    knows_prices: Callable[[], bool]

    def tool(self) -> Tool:
        return Tool(self.offer.spec(), self._launch, delegates=True, max_result_characters=200_000)

    async def _launch(self, run: Run, args: Json) -> Json:
        # A member may have a launch_agency of its own, so depth is counted in the run.
        above = list(_depths_allowed(run))
        if len(above) >= min([self.bounds["maxDepth"], *above]):
            raise LaunchRefused("depth_exceeded", "Teams may not be launched this deep.")
        self.offer.check(args)
        ledger: _Ledger = run.notes.setdefault(self, _Ledger())
        child, grant = run.delegate("team"), self._grant(run, ledger, args)
        child.notes[LAUNCH] = self.bounds["maxDepth"]
        try:
            if "refusal" not in grant:
                ledger.running[run.path] = grant
            # The grant depends on timing, so a resumed run takes the first one.
            grant = await _settled(run, "grant", grant, args)
            if "refusal" in grant:
                raise LaunchRefused(*grant["refusal"])
            ledger.running[run.path] = grant
            return await _settled(run, "report", await self._work(run, child, args, grant), args)
        finally:
            ledger.running.pop(run.path, None)
            ledger.spent += child.state.usage

    def _grant(self, run: Run, ledger: _Ledger, args: Json) -> Json:
        bounds = self.bounds
        if len(ledger.running) >= bounds["maxConcurrent"]:
            return {"refusal": ["concurrency_exceeded", f"Only {bounds['maxConcurrent']} may run at once."]}

        def most(metric: str, unspent: float) -> float:
            promised = ledger.promised(metric)
            return min(unspent - promised, (self.left(run, metric) - promised) * bounds["budgetShare"])

        tokens = most("maxTotalTokens", bounds["maxLaunchTokens"] - ledger.spent.total_tokens)
        cost = most("maxCostUSD", bounds.get("maxLaunchCostUSD", math.inf) - (ledger.spent.cost_usd or 0))
        if tokens < _MIN_TOKENS or cost <= 0:
            return {"refusal": ["budget_unavailable", "Too little of the budget is left for a team."]}
        if "budgetUsd" in args and not self.knows_prices():
            return {"refusal": ["budget_unavailable", "Prices are not known here, so leave budgetUsd out."]}
        cost = min(cost, args.get("budgetUsd", cost))
        return {
            "maxTotalTokens": int(min(tokens, args.get("maxTokens", tokens))),
            "maxDurationMs": min(args.get("deadlineMs", bounds["defaultDeadlineMs"]), bounds["maxDeadlineMs"]),
            **({"maxCostUSD": cost} if cost < math.inf else {}),
        }

    async def _work(self, run: Run, child: Run, args: Json, limits: Json) -> Json:
        began, has_run = time.monotonic(), False

        async def work() -> tuple[Json, Usage]:
            nonlocal has_run
            has_run = True
            result = await run_subagent(child, self.build(args, limits), args["goal"])
            timing = {"agencyId": run.idempotency_key[:12], "durationMs": round((time.monotonic() - began) * 1000)}
            return _report(result, [seat["role"] for seat in args["seats"]]) | timing, child.state.usage

        # A team that was cut short is not replayed: it might get further, and act after its end was reported.
        report, usage = await run.step(
            "work",
            work,
            given=args,
            decode=lambda stored: (stored[0], Usage.from_json(stored[1])),
            keep=lambda outcome: outcome[0]["status"] != "completed",
        )
        if not has_run:
            child.charge(usage)
            for limiter in run.limiters:
                await limiter.settle(run, child.path, usage, background=False)
        return report


async def _settled(run: Run, name: str, value: Json, given: Json) -> Json:
    """`value`, or what it was before the run was resumed."""

    async def now() -> Json:
        return value

    return await run.step(name, now, given=given, decode=dict)


def _depths_allowed(run: Run | None) -> Iterator[int]:
    while run:
        if LAUNCH in run.notes:
            yield run.notes[LAUNCH]
        run = run.parent


def _report(result: Result, roles: list[str]) -> Json:
    kind = result.error.kind if result.error else ""
    seats: list[Json] = []
    for role in roles:
        calls = [call for call in result.agent_calls if call["agent"] == role]
        last = calls[-1] if calls else {"status": "not_run", "output": ""}
        usage = {name: sum(call["usage"].get(name, 0) for call in calls) for name in _COUNTS}
        summary = last["output"][:_MAX_SUMMARY]
        seats.append({"role": role, "status": last["status"], "calls": len(calls), "summary": summary, "usage": usage})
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
