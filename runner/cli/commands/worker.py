"""`agentrun worker`."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import click

from runner.channels.manager import Switchboard
from runner.cli.arguments import var_option
from runner.cli.host import open_house, tell
from runner.runtime.host import House
from runner.workers.queues import Job, open_queues
from runner.workers.rows import Rows
from runner.workers.scheduler import Timetable

_MOST_RUNS = 2000


@click.command()
@click.argument("paths", nargs=-1)
@var_option
def command(paths: tuple[str, ...], variables: dict[str, Any]) -> None:
    """Take on rows of this project's batches, and run the schedules of the agents under PATHS, until stopped."""
    house, environment = open_house(paths, variables, _MOST_RUNS, only_with="schedule")
    asyncio.run(_work(house, environment.values))


async def _work(house: House, env: Mapping[str, str]) -> None:
    timetable = Timetable(house, env)
    jobs: dict[str, Job] = {
        "rows": Rows(house.root, house.store, timetable.unattended, tell).answer,
        "tick": timetable.tick,
    }
    async with open_queues(house.root, env, house.store, jobs) as queues:
        alone = "" if house.store.is_shared else " on this computer. For other machines, set AGENTRUN_DATABASE_URL"
        tell(f"Ready for batches and schedules{alone}. Press Ctrl-C to stop.")
        duties = house.roster.follow(), timetable.keep_in_step(queues), Switchboard(house, tell).follow()
        with suppress(asyncio.CancelledError):
            await asyncio.gather(*duties, house.keep_time())
        house.is_closing = True
        await timetable.unattended.stop(tell)
