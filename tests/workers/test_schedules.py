import datetime
import os
from itertools import takewhile
from zoneinfo import ZoneInfo

import pytest
from croniter import croniter

from runner.workers.scheduler import is_due
from tests.diff.test_diff import edit, git, texts


@pytest.mark.parametrize("day", [(3, 29), (10, 25)])
@pytest.mark.parametrize("cron", ["30 1 * * *", "0 30 1 * * *", "0 2 * * *", "0 9-9 * * *", "*/30 * * * *"])
def test_a_change_of_the_clocks_neither_repeats_nor_drops_a_run(day, cron):
    midnight = datetime.datetime(2026, *day, 0, 0, 1, tzinfo=ZoneInfo("Europe/London"))
    ticks = croniter(cron, midnight, second_at_beginning=True).all_next(datetime.datetime)
    ticks = list(takewhile(lambda due: due.day == day[1], ticks))
    meant = [due for due in ticks if is_due({"cron": cron, "timezone": "Europe/London"}, due)]
    assert len(meant) == (len(ticks) if cron.startswith("*") else 1)


def schedule(cron="0 8 * * *", message="Hi", more=""):
    return f"schedule: {{cron: '{cron}', timezone: UTC, message: {message}, {more}}}"


HOOK = "\nchannels: {webhook: {secret: '${SECRET}', allow: ann}}"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("", schedule(), "runs by itself"),
        (schedule(), schedule("* * * * *"), "* * * * *"),
        (schedule() + HOOK, schedule(more="deliverTo: {webhook: press}") + HOOK, "press"),
        (schedule(), schedule(more="user: ann"), "ann"),
        (schedule(), schedule(message="Hello"), None),
        (schedule(), "", None),
    ],
)
def test_a_new_schedule_is_a_new_power(project, monkeypatch, old, new, words):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    git("init", "-q")
    changes = edit(project, old, new)
    assert changes and (words in texts(changes["power"]) if words else "power" not in changes), changes
