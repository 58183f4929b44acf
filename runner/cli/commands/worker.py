"""`agentrun worker`."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import click

from runner.channels.manager import ChannelManager
from runner.cli.arguments import var_option
from runner.cli.host import log, open_host
from runner.runtime.host import AgentHost
from runner.workers.queues import Job, open_queues
from runner.workers.rows import Rows
from runner.workers.scheduler import Scheduler

_MOST_RUNS = 2000


@click.command()
@click.argument("paths", nargs=-1)
@var_option
def command(paths: tuple[str, ...], variables: dict[str, Any]) -> None:
    """Take on rows of this project's batches, and run the schedules of the agents under PATHS, until stopped."""
    host, environment = open_host(paths, variables, _MOST_RUNS, only_with="schedule")
    asyncio.run(_work(host, environment.values))


async def _work(host: AgentHost, env: Mapping[str, str]) -> None:
    scheduler = Scheduler(host, env)
    jobs: dict[str, Job] = {
        "rows": Rows(host.root, host.store, scheduler.unattended, log).answer,
        "tick": scheduler.tick,
    }
    async with open_queues(host.root, env, host.store, jobs) as queues:
        alone = "" if host.store.is_shared else " on this computer. For other machines, set AGENTRUN_DATABASE_URL"
        log(f"Ready for batches and schedules{alone}. Press Ctrl-C to stop.")
        duties = host.registry.follow(), scheduler.sync(queues), ChannelManager(host, log).follow()
        with suppress(asyncio.CancelledError):
            await asyncio.gather(*duties, host.expire_approvals())
        host.is_closing = True
        await scheduler.unattended.stop(log)
