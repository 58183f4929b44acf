"""`controls`: limits on tokens, cost and time, which bind every call made for one message."""

import asyncio
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from runner.core.events import Event, notice
from runner.core.messages import Message, ToolCall, ToolResult
from runner.core.model import Failure, PricedModel
from runner.core.results import Result
from runner.core.usage import Usage
from runner.definitions.options import Controls
from runner.engine.halt import Halt
from runner.engine.layers import Layer, Next
from runner.engine.run import Run

_WORDS = {
    "maxTotalTokens": "{:,.0f} tokens",
    "maxCostUSD": "${:g}",
    "maxDurationMs": "{:,.0f} milliseconds",
    "maxAgentCalls": "{:,.0f} on calls to agents",
    "maxEmergentAgents": "{:,.0f} new specialists",
}
LIMITS = tuple(_WORDS)
_SAMPLE_TOKENS = 1000


class _LimitReached(Halt):
    budget: "Budget"


class Budget:
    """What one turn has spent, and what its calls in flight seem to be spending."""

    def __init__(self, controls: Controls, clock: asyncio.Timeout) -> None:
        self._limits: dict[str, float] = {
            name: v for name, v in controls.items() if name in LIMITS and isinstance(v, int | float)
        }
        self._on_limit, self._clock = controls["onLimitReached"], clock
        self._tokens, self._cost = 0, 0.0
        self._in_flight: dict[object, tuple[int, float]] = {}
        self._rates: dict[object, tuple[float, float]] = {}
        self._warned: set[str] = set()
        self._counts: Counter[str] = Counter()
        self._people_being_asked = 0
        self._time_left: float | None = None

    async def reserve(self, run: Run, call: object, estimate: Usage, model: PricedModel) -> None:
        if "maxCostUSD" in self._limits:
            read, written = (model.cost(sample) or 0 for sample in (Usage(_SAMPLE_TOKENS), Usage(0, _SAMPLE_TOKENS)))
            self._rates[call] = read / _SAMPLE_TOKENS, written / _SAMPLE_TOKENS
        self.update(run, call, estimate)

    def update(self, run: Run, call: object, estimate: Usage) -> None:
        read, written = self._rates.get(call, (0, 0))
        cost = estimate.prompt_tokens * read + estimate.completion_tokens * written
        self._in_flight[call] = estimate.total_tokens, cost
        self.check(run)

    async def settle(self, run: Run, call: object, usage: Usage) -> None:
        self._in_flight.pop(call, None)
        self._rates.pop(call, None)
        self._tokens, self._cost = self._tokens + usage.total_tokens, self._cost + (usage.cost_usd or 0)

    def count(self, run: Run, metric: str) -> None:
        self._counts[metric] += 1
        self.check(run)

    def check(self, run: Run) -> None:
        for metric, value in self._exceeded():
            self.reach(run, metric, value)

    def left(self, metric: str) -> float:
        """How much of a limit remains. A limit that only warns is infinite."""
        if self._on_limit == "warn":
            return math.inf
        return self._limits.get(metric, math.inf) - self._used().get(metric, 0)

    def _used(self) -> dict[str, float]:
        return {
            "maxTotalTokens": self._tokens + sum(tokens for tokens, _ in self._in_flight.values()),
            "maxCostUSD": self._cost + sum(cost for _, cost in self._in_flight.values()),
            **self._counts,
        }

    def _exceeded(self) -> Iterator[tuple[str, float]]:
        return (
            (name, round(value, 9))
            for name, value in self._used().items()
            if round(value, 9) > self._limits.get(name, value + 1)
        )

    def report(self, run: Run) -> None:
        """Reports limits that the last reply went past, although nothing was cut short."""
        for metric, value in self._exceeded():
            self.reach(run, metric, value, too_late=True)

    def reach(self, run: Run, metric: str, value: float, *, too_late: bool = False) -> None:
        limit = self._limits[metric]
        message = f"The limit of {_WORDS[metric].format(limit)} was reached (controls.{metric})."
        if metric == "maxCostUSD" and not run.may_see_spend:
            message = "The spending limit for one message was reached."
        is_news = metric not in self._warned
        self._warned.add(metric)
        if is_news:
            run.emit(Event("limit-reached", {"metric": metric, "value": value, "limit": limit}))
        if self._on_limit == "warn" or (too_late and self._on_limit == "stop"):
            if is_news:
                run.emit(notice(message))
            return
        halt = _LimitReached("failed" if self._on_limit == "error" else "stopped", Failure(metric, message))
        halt.budget = self
        raise halt

    @contextmanager
    def pause_clock(self) -> Iterator[None]:
        loop, deadline = asyncio.get_running_loop(), self._clock.when()
        if deadline is not None and not self._clock.expired():
            self._time_left = deadline - loop.time()
            self._clock.reschedule(None)
        self._people_being_asked += 1
        try:
            yield
        finally:
            self._people_being_asked -= 1
            if not self._people_being_asked and self._time_left is not None:
                self._clock.reschedule(loop.time() + self._time_left)
                self._time_left = None


def remaining(run: Run, metric: str) -> float:
    """What the tightest limit on the run still allows."""
    capped = run.caps.left() if run.caps and metric == "maxCostUSD" else math.inf
    return min([capped, *(limiter.left(metric) for limiter in run.limiters if isinstance(limiter, Budget))])


class Limits(Layer):
    def __init__(self, controls: Controls) -> None:
        self._controls = controls

    async def turn(self, run: Run, messages: Sequence[Message], proceed: Next[Sequence[Message], Result]) -> Result:
        duration_ms, only_warn = self._controls.get("maxDurationMs"), self._controls["onLimitReached"] == "warn"
        clock = asyncio.timeout(duration_ms / 1000 if duration_ms and not only_warn else None)
        budget, loop = Budget(self._controls, clock), asyncio.get_running_loop()
        began = loop.time()
        try:
            try:
                async with clock:
                    result = await proceed(replace(run, limiters=(*run.limiters, budget)), messages)
            except TimeoutError:
                if clock.expired():
                    budget.reach(run, "maxDurationMs", round((loop.time() - began) * 1000))
                raise
            if duration_ms and only_warn and (elapsed := round((loop.time() - began) * 1000)) > duration_ms:
                budget.reach(run, "maxDurationMs", elapsed)
            budget.report(run)
            return result
        except _LimitReached as halt:
            if halt.budget is not budget:
                raise
            return run.halted(halt)


class WithinLimits(Layer):
    """Stops the run before a tool call once any limit on it has been passed."""

    async def tool(self, run: Run, call: ToolCall, proceed: Next[ToolCall, ToolResult]) -> ToolResult:
        for limiter in run.limiters:
            limiter.check(run)
        if run.caps:
            run.caps.check(run)
        return await proceed(run, call)
