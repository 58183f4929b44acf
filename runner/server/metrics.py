"""/metrics, in Prometheus's text format. The only labels are agents' names and fixed words."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import accumulate

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.exposition import generate_latest
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString
from starlette.responses import Response

from runner.core.usage import Usage
from runner.runtime.project_host import ProjectHost
from runner.runtime.run_stats import DURATION_BOUNDS
from runner.store.approvals import Approvals
from runner.store.review import waiting_by_agent
from runner.store.usage import spent_here

_MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
# A series that starts at 1 shows no increase, so an alert would miss the first failure.
_ALWAYS_SHOWN = ("completed", "failed")


async def metrics_response(host: ProjectHost) -> Response:
    approvals = Counter(one.file for one in await Approvals(host.store).pending())
    waiting: dict[str, Mapping[str, int]] = {
        "approvals": approvals,
        "handovers": await waiting_by_agent(host.store),
    }
    return Response(generate_latest(_Figures(host, waiting)), media_type=_MEDIA_TYPE)


class _Figures(Collector):
    def __init__(self, host: ProjectHost, waiting: Mapping[str, Mapping[str, int]]) -> None:
        """`waiting` has a count for each agent's file, under the name of what waits."""
        self._host, self._waiting = host, waiting
        self._files = {name: agent.compiled.definition.id for name, agent in sorted(host.registry.agents.items())}

    def collect(self) -> Iterator[Metric]:
        yield from self._runs()
        yield from self._spend()
        for what, counts in self._waiting.items():
            gauge = GaugeMetricFamily(
                f"agentrun_{what}_waiting", f"The {what} that wait for a person.", labels=["agent"]
            )
            for name, file in self._files.items():
                gauge.add_metric([name], counts.get(file, 0))
            yield gauge

    def _runs(self) -> list[Metric]:
        ended = CounterMetricFamily("agentrun_runs", "Runs that ended or began to wait.", labels=["agent", "status"])
        durations = HistogramMetricFamily("agentrun_run_duration_seconds", "How long they took.", labels=["agent"])
        running = GaugeMetricFamily("agentrun_runs_in_progress", "Runs that are under way.", labels=["agent"])
        for name in self._files:
            stats = self._host.stats[name]
            for status in sorted({*_ALWAYS_SHOWN, *stats.by_status}):
                ended.add_metric([name, status], stats.by_status[status])
            buckets = zip(map(floatToGoString, DURATION_BOUNDS), accumulate(stats.by_duration), strict=True)
            durations.add_metric([name], list(buckets), stats.seconds)
            running.add_metric([name], stats.in_progress)
        return [ended, durations, running]

    def _spend(self) -> list[Metric]:
        tokens = CounterMetricFamily("agentrun_tokens", "Tokens sent to models and received.", labels=["agent", "kind"])
        cost = CounterMetricFamily("agentrun_cost_usd", "The cost of calls whose price is known.", labels=["agent"])
        for name, file in self._files.items():
            usage = spent_here.get(file, Usage())
            tokens.add_metric([name, "prompt"], usage.prompt_tokens)
            tokens.add_metric([name, "completion"], usage.completion_tokens)
            cost.add_metric([name], usage.cost_usd or 0)
        return [tokens, cost]
