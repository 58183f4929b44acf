"""The dates that a question names, such as "in March" or "on 4 May 2025"."""

import calendar
import datetime
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from runner.memory.traces import DAY

MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_DAY = r"[0-3]?\d(?!\d)"
_WRITTEN = re.compile(
    r"(?P<lead>\b(?:in|on|of|during|around|last|this|early|late|mid)[ -](?:the )?)?"
    rf"(?:\b(?P<day>{_DAY})(?:st|nd|rd|th)? (?:of )?)?\b(?P<month>{'|'.join(MONTHS)})\b"
    rf"(?: (?P<day_after>{_DAY})(?:st|nd|rd|th)?)?(?:,? ?(?P<year>(?:19|20)\d\d)\b)?",
    re.I | re.ASCII,
)
_ISO = re.compile(r"(?P<lead>\bon )?\b(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)-(?P<day>\d\d)\b")
# People tell of a thing for a while after it, and seldom before.
_DAYS_BEFORE, _DAYS_AFTER = 3, 10
_MAX_PERIODS = 4


class Period(NamedTuple):
    """A day or a month. With no year, it is that of every year."""

    year: int | None
    month: int
    day: int | None

    def span(self, year: int) -> tuple[float, float]:
        start = datetime.datetime(year, self.month, 1, tzinfo=datetime.UTC).timestamp()
        if self.day:
            return start + (self.day - 1) * DAY, start + self.day * DAY
        return start, start + calendar.monthrange(year, self.month)[1] * DAY


def periods_in(question: str) -> tuple[list[Period], str]:
    """The periods, and the question without them."""
    found = []

    def take(match: re.Match[str]) -> str:
        parts = match.groupdict()
        day, year, name = parts["day"] or parts.get("day_after"), parts["year"], parts["month"]
        month = int(name) if name.isdigit() else [one.casefold() for one in MONTHS].index(name.casefold()) + 1
        # "May I ask" and "my friend June" name no month.
        if not (day or year or parts["lead"]) or not 1 <= month <= 12:
            return match[0]
        found.append(Period(int(year) if year else None, month, int(day) if day else None))
        return ""

    rest = _WRITTEN.sub(take, _ISO.sub(take, question))
    return found[:_MAX_PERIODS], " ".join(rest.split()) if found else question


def nearness(times: Any, periods: Sequence[Period]) -> Any:
    """For each time, 1 within one of the periods, falling toward 0 away from them."""
    import numpy as np

    near = np.zeros(len(times))
    if not periods:
        return near
    years = np.unique(times.astype("datetime64[s]").astype("datetime64[Y]").astype(int) + 1970).tolist()
    for period in periods:
        for start, end in map(period.span, [period.year] if period.year else years):
            away = np.maximum((start - times) / _DAYS_BEFORE, (times - end) / _DAYS_AFTER) / DAY
            near = np.maximum(near, np.exp(-np.maximum(away, 0)))
    return near
