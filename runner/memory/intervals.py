"""Parses `consolidation.interval`: plain words, an ISO duration or a cron line."""

import datetime
import re
from collections.abc import Callable

_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800, "month": 2592000}
_ADVERBS = {"hourly": "hour", "daily": "day", "nightly": "day", "weekly": "week", "monthly": "month"}
_PLAIN = re.compile(r"(?:every\s+)?(\d{1,6}(?:\.\d+)?)?\s*(min|[smhdw]|second|minute|hour|day|week|month)s?")


def next_after(interval: str) -> Callable[[float], float]:
    """From the time of one consolidation to that of the next. Raises ValueError."""
    written = interval.strip().lower()
    if plain := _PLAIN.fullmatch(_ADVERBS.get(written, written)):
        unit = next(seconds for name, seconds in _SECONDS.items() if name.startswith(plain[2]))
        return lambda last: last + float(plain[1] or 1) * unit
    if written.startswith("p"):
        from pydantic import TypeAdapter

        length = TypeAdapter(datetime.timedelta).validate_python(written.upper())
        return lambda last: last + length.total_seconds()
    from cronsim import CronSim, CronSimError

    def by_cron(last: float) -> float:
        return next(CronSim(interval.strip(), datetime.datetime.fromtimestamp(last))).timestamp()

    try:
        by_cron(datetime.datetime.now().timestamp())
    except (CronSimError, StopIteration) as error:
        raise ValueError(interval) from error
    return by_cron
