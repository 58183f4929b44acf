"""Counts of one agent's runs in this process, for /metrics."""

import bisect
from collections import Counter
from dataclasses import dataclass, field

DURATION_BOUNDS = (0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, float("inf"))


@dataclass
class RunStats:
    in_progress: int = 0
    by_status: Counter[str] = field(default_factory=Counter)
    # How many took longer than the bound before, and no longer than this one.
    by_duration: list[int] = field(default_factory=lambda: [0] * len(DURATION_BOUNDS))
    seconds: float = 0

    def add(self, status: str, seconds: float) -> None:
        self.by_status[status] += 1
        self.by_duration[bisect.bisect_left(DURATION_BOUNDS, seconds)] += 1
        self.seconds += seconds
